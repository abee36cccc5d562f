//! What the form would write: its plans, their estimates, and the selected layer as a map and a table.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use geoparquet_writer::job::{Codec, Compression};
use geoparquet_writer::plan::{CodecTrial, Estimate, Output};
use geoparquet_writer::run::address;
use geoparquet_writer::values::{as_text, type_name};
use geoparquet_writer::{Error, Job, Monitor, Plan, Result};

use super::jobs::Draft;
use super::questions::Questions;
use crate::map::Scene;

/// A table wider than this shows only its first columns.
pub const TABLE_COLUMNS: usize = 60;

#[derive(Clone, Default)]
pub struct Preview {
    /// The first reason that a job cannot run.
    pub error: Option<Error>,
    pub outputs: Vec<OutputPreview>,
    /// The output that holds the selected layer.
    pub focus: Option<Arc<Focus>>,
    /// For each sampled output that has any.
    pub(super) questions: Vec<Questions>,
    /// What ZSTD would make of the outputs, while they are uncompressed.
    pub zstd_share: Option<f64>,
    /// Whether the estimates are all made.
    pub settled: bool,
}

#[derive(Clone)]
pub struct OutputPreview {
    pub target: PathBuf,
    pub is_dataset: bool,
    pub source_bytes: u64,
    pub estimate: Option<Arc<Estimate>>,
}

pub struct Focus {
    /// The indices of the source and the layer that it was made for.
    pub place: (usize, usize),
    pub estimate: Arc<Estimate>,
    pub scene: Option<Arc<Scene>>,
    pub table: Vec<TableColumn>,
    pub(super) questions: Option<Questions>,
}

pub struct TableColumn {
    pub name: String,
    pub type_name: String,
    pub is_number: bool,
    pub values: StringArray,
}

impl Preview {
    /// Plans the drafts and estimates their outputs, the selected one first. `show` gets each step.
    pub fn make(
        drafts: Vec<Draft>,
        selected: Option<(usize, usize)>,
        monitor: &Monitor,
        show: &dyn Fn(Self),
    ) -> Result<Self> {
        let (mut preview, mut work) = (Self::default(), Vec::new());
        for draft in drafts.iter().filter(|draft| !draft.layers.is_empty()) {
            let plan = Plan::preview(&draft.job, draft.opened());
            preview.error = preview
                .error
                .or(plan.as_ref().map_or_else(|error| Some(error.clone()), |plan| plan.check_consent().err()));
            // The rows can be shown even while the destination or a key is wrong.
            let plan = plan.or_else(|_| Plan::preview(&without_layout(&draft.job), draft.opened()));
            let outputs = plan.map(|plan| plan.outputs).unwrap_or_default();
            let (mut layers, are_several) = (draft.layers.iter(), outputs.len() > 1);
            for output in outputs {
                let own: Vec<_> = layers.by_ref().take(output.layers.len()).collect();
                let source_bytes = output.layers.iter().map(|layer| layer.entry.bytes).sum();
                let prefix = if are_several { format!("{}: ", address::name(&output.target)) } else { String::new() };
                work.push((preview.outputs.len(), &draft.job, prefix, own, output.clone()));
                preview.outputs.push(OutputPreview {
                    target: output.target.clone(),
                    is_dataset: output.is_dataset(),
                    source_bytes,
                    estimate: None,
                });
            }
        }
        show(preview.clone());
        work.sort_by_key(|(.., layers, _)| layers.iter().all(|layer| Some(layer.place) != selected));
        for (index, job, prefix, layers, output) in work {
            let Some(samples) = layers.iter().map(|layer| layer.sample.as_deref().cloned()).collect() else { continue };
            let estimate = match Output::estimate_from(&output, samples, monitor) {
                Ok(estimate) => Arc::new(estimate),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                Err(error) => {
                    preview.error = preview.error.or(Some(error));
                    continue;
                }
            };
            preview.outputs[index].estimate = Some(estimate.clone());
            let (places, scene) = (Vec::from_iter(layers.iter().map(|layer| layer.place)), Scene::of(&estimate));
            let focused = selected.filter(|place| places.contains(place));
            let questions = Questions::of(job, places, prefix, &estimate, scene.as_ref());
            preview.questions.extend(questions.clone());
            if let Some(place) = focused {
                let (scene, table) = (scene.map(Arc::new), table(&estimate)?);
                preview.focus = Some(Arc::new(Focus { place, estimate, scene, table, questions }));
                show(preview.clone());
            }
        }
        let estimates = preview.outputs.iter().filter_map(|output| output.estimate.as_ref());
        let (mut plain, mut packed) = (0, 0);
        for estimate in estimates.filter(|known| known.output.options.write.compression.codec() == Codec::Uncompressed)
        {
            plain += estimate.bytes;
            packed += estimate.try_codec(Compression::new(Codec::Zstd), monitor)?.bytes;
        }
        preview.zstd_share = (plain > 0).then(|| packed as f64 / plain as f64);
        Ok(Self { settled: true, ..preview })
    }

    /// The bytes and files of all outputs. Those that were not sampled are taken to be like those that were.
    pub fn totals(&self) -> Option<(u64, u64)> {
        let known = || self.outputs.iter().filter_map(|output| Some((output.source_bytes, output.estimate.as_ref()?)));
        known().next()?;
        let ratio = known().map(|(_, estimate)| estimate.bytes as f64).sum::<f64>()
            / known().map(|(source, _)| source.max(1) as f64).sum::<f64>();
        let size = |output: &OutputPreview| {
            output
                .estimate
                .as_ref()
                .map_or(((output.source_bytes as f64 * ratio) as u64, 1), |estimate| (estimate.bytes, estimate.files()))
        };
        Some(self.outputs.iter().map(size).fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1)))
    }
}

fn without_layout(job: &Job) -> Job {
    let mut plain = Job { output: std::env::temp_dir().join("geoparquet-writer-preview"), ..job.clone() };
    let options = &mut plain.options;
    (options.partition, options.sort, options.existing, options.write, options.cloud) = Default::default();
    plain
}

impl TableColumn {
    pub fn of(name: &str, array: &ArrayRef) -> Result<Self> {
        let held = array.data_type();
        Ok(Self {
            name: name.into(),
            type_name: type_name(held),
            is_number: held.is_numeric(),
            values: as_text(array)?,
        })
    }
}

fn table(estimate: &Estimate) -> Result<Vec<TableColumn>> {
    let Some(head) = &estimate.head else { return Ok(Vec::new()) };
    let width = estimate.output.schema.attributes.len();
    let shown = (0..head.batch.num_columns()).filter(|at| *at < TABLE_COLUMNS || *at >= width);
    let column = |at: usize| {
        let (name, array) = (head.batch.schema_ref().field(at).name(), head.batch.column(at));
        let Some(wkb) = array.as_binary_opt::<i32>().filter(|_| at >= width) else {
            return TableColumn::of(name, array);
        };
        let values = wkb.iter().map(|wkb| wkb.map(crate::map::describe)).collect();
        Ok(TableColumn { name: name.clone(), type_name: "geometry".into(), is_number: false, values })
    };
    shown.map(column).collect()
}

/// Tries the usual codecs on a sample, quickest first. `show` gets the list as it grows.
pub fn compare_codecs(
    estimate: &Estimate,
    monitor: &Monitor,
    show: &dyn Fn(Vec<CodecTrial>),
) -> Result<Vec<CodecTrial>> {
    use Codec::*;
    let mut trials = Vec::new();
    for (codec, level) in [
        (Uncompressed, None),
        (Lz4, None),
        (Snappy, None),
        (Zstd, Some(3)),
        (Zstd, Some(9)),
        (Gzip, None),
        (Brotli, None),
        (Zstd, Some(19)),
    ] {
        let usual = Compression::new(codec);
        trials
            .push(estimate.try_codec(level.and_then(|level| usual.with_level(level).ok()).unwrap_or(usual), monitor)?);
        show(trials.clone());
    }
    Ok(trials)
}
