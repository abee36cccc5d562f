//! What the form would write: its plans, their estimates, and the selected layer as a map and a table.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use geoparquet_writer::job::{Codec, Compression};
use geoparquet_writer::plan::{CodecTrial, Estimate, Output};
use geoparquet_writer::values::{as_text, type_name};
use geoparquet_writer::{Error, Job, Monitor, Plan, Result};

use super::jobs::{Draft, DraftLayer};
use super::layers::Place;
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
    /// For each sampled layer.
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
    pub place: Place,
    pub estimate: Arc<Estimate>,
    pub scene: Option<Arc<Scene>>,
    pub table: Vec<TableColumn>,
}

pub struct TableColumn {
    pub name: String,
    pub type_name: String,
    pub is_number: bool,
    pub values: StringArray,
}

/// An output to estimate.
struct Step<'a> {
    draft: &'a Draft,
    layers: &'a [DraftLayer],
    output: Output,
    /// Among the preview's outputs, if it is one that would be written.
    index: Option<usize>,
    /// Whether the map and the table may show it.
    shows: bool,
    /// Whether it is one layer as it is read, and so can be asked about.
    asks: bool,
}

impl Preview {
    /// Plans the drafts and estimates their outputs, the selected one first. `show` gets each step.
    /// With `apart`, the selected layer is shown without those that it is merged with.
    pub fn make(
        drafts: Vec<Draft>,
        selected: Option<Place>,
        apart: bool,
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
            let (shape, is_planned) = (&draft.job.options.shape, plan.is_ok());
            let is_as_read = is_planned && shape.to_crs.is_none() && (!shape.merge || draft.layers.len() == 1);
            let mut layers = draft.layers.as_slice();
            for output in plan.map(|plan| plan.outputs).unwrap_or_default() {
                let own = layers.split_off(..output.layers.len()).unwrap_or_default();
                let (target, is_dataset) = (output.target.clone(), output.is_dataset());
                let source_bytes = output.layers.iter().map(|layer| layer.entry.bytes).sum();
                let (index, shows) = (Some(preview.outputs.len()), is_as_read || !apart);
                work.push(Step { draft, layers: own, output, index, shows, asks: is_as_read });
                preview.outputs.push(OutputPreview { target, is_dataset, source_bytes, estimate: None });
            }
            // A merge or a reprojection hides which layer's CRS is wrong, so each is also looked at as it is read.
            let alone = (!is_as_read).then(|| Plan::preview(&as_read(&draft.job), draft.opened()).ok()).flatten();
            for (output, layers) in alone.into_iter().flat_map(|plan| plan.outputs).zip(draft.layers.chunks(1)) {
                work.push(Step { draft, layers, output, index: None, shows: apart || !is_planned, asks: true });
            }
        }
        show(preview.clone());
        work.sort_by_key(|step| step.layers.iter().all(|layer| Some(layer.place) != selected));
        for step in work {
            let focused = selected.filter(|place| step.layers.iter().any(|layer| layer.place == *place));
            match preview.take(step, focused, monitor) {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                outcome => preview.error = preview.error.or(outcome.err()),
            }
            focused.into_iter().for_each(|_| show(preview.clone()));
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

    fn take(&mut self, step: Step, focused: Option<Place>, monitor: &Monitor) -> Result<()> {
        let Some(samples) = step.layers.iter().map(|layer| layer.sample.as_deref().cloned()).collect() else {
            return Ok(());
        };
        let estimate = Arc::new(step.output.estimate_from(samples, monitor)?);
        step.index.into_iter().for_each(|index| self.outputs[index].estimate = Some(estimate.clone()));
        let focused = focused.filter(|_| step.shows);
        let scene = (step.asks || focused.is_some()).then(|| Scene::of(&estimate)).flatten();
        if step.asks {
            self.questions.push(Questions::of(&step.draft.job, step.layers[0].place, &estimate, scene.as_ref()));
        }
        if let Some(place) = focused {
            let (scene, table) = (scene.map(Arc::new), table(&estimate)?);
            self.focus = Some(Arc::new(Focus { place, estimate, scene, table }));
        }
        Ok(())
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

fn as_read(job: &Job) -> Job {
    let mut plain = without_layout(job);
    (plain.options.shape.merge, plain.options.shape.to_crs) = (false, None);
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
