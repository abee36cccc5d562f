//! Planning: opening the sources, and resolving names, CRSs, paths and what would be replaced, without writing.
//!
//! A run, `--dry-run`, the window's preview and its overwrite question each make a [`Plan`] by the same steps.

mod dataset;
mod estimate;
mod output;
mod sample;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::dataset::{KnownDataset, admit};
pub use self::estimate::{CodecTrial, Estimate, FolderEstimate};
pub use self::output::Output;
pub use self::sample::Sample;
use crate::format::folders::file_name;
use crate::format::record::RECORD_NAME;
use crate::geometry::Crs;
use crate::job::{Job, WriteMode};
use crate::run::{Error, Monitor, Notes, Result, Workers, address};
use crate::shape::check_names;
use crate::source::{Catalog, Layer};
use crate::storage::{Existing, Store, Surroundings, TargetKind, store_of};
use crate::values::names::UniqueNames;

/// Each revision settles something for good, so a layer that needs more than this is being changed as it is read.
pub(crate) const MOST_REVISIONS: usize = 8;

#[derive(Clone)]
pub struct Plan {
    pub job: Job,
    /// The files or datasets to write, which all lie in one folder.
    pub outputs: Vec<Output>,
    /// Notes on the job as a whole.
    pub notes: Notes,
    /// Absent in a preview of a job that writes to a bucket.
    pub(crate) store: Option<Arc<dyn Store>>,
}

impl Plan {
    pub fn new(job: &Job, monitor: &Monitor) -> Result<Self> {
        Self::open(job, &Workers::new(job.options.resources.threads, monitor)?)
    }

    pub(crate) fn open(job: &Job, workers: &Workers) -> Result<Self> {
        check(job)?;
        workers.monitor.report(crate::run::Stage::Opening, &address::shown(&job.sources[0]), 0, None);
        // On the pool, so that a cancel need not wait for a slow disk or server.
        let (listing, planning) = (job.clone(), job.clone());
        let store = workers.spawn(move || {
            let store = store_of(&listing.output, &listing.options.cloud)?;
            Ok((store, Catalog::list(&listing.sources, Some(&listing.output), &listing.options)?))
        });
        let (store, catalog) = store.wait()?;
        let (entries, notes) = catalog.choose(&job.options.read.layers)?;
        check_layer_count(job, entries.iter().map(|entry| &entry.name))?;
        let layers = Catalog::open(&entries, &job.options, workers)?
            .into_iter()
            .map(|layer| layer?.decided(workers))
            .collect::<Result<_>>()?;
        Ok(Self { notes, ..workers.spawn(move || Self::in_store(&planning, layers, Some(store))).wait()? })
    }

    /// Plans a job on layers that are already open.
    pub fn of_layers(job: &Job, layers: Vec<Layer>) -> Result<Self> {
        check(job)?;
        Self::in_store(job, layers, Some(store_of(&job.output, &job.options.cloud)?))
    }

    /// Like [`Plan::of_layers`], but never asks a bucket what it holds, and so can follow each key that is typed.
    pub fn preview(job: &Job, layers: Vec<Layer>) -> Result<Self> {
        match address::in_bucket(&job.output) {
            Some(_) => check(job).and_then(|()| Self::in_store(job, layers, None)),
            None => Self::of_layers(job, layers),
        }
    }

    fn in_store(job: &Job, layers: Vec<Layer>, store: Option<Arc<dyn Store>>) -> Result<Self> {
        let joins = job.options.existing.mode.joins_dataset();
        check_layer_count(job, layers.iter().map(|layer| &layer.entry.name))?;
        check_names(&layers.iter().map(output::shape_of).collect::<Vec<_>>(), &job.options.shape)?;
        Catalog::check_layer_options(layers.iter().map(|layer| &layer.entry), &job.options.read)?;
        check_crs_is_meant_for_all(&layers)?;
        let sources: Vec<PathBuf> = layers.iter().map(|layer| layer.entry.path.clone()).collect();
        // Writers of one dataset must agree on its lock, by whichever link they reach it.
        let destination = store.as_ref().map_or(Ok(job.output.clone()), |store| store.locate(&job.output, joins))?;
        let groups: Vec<Vec<Layer>> =
            if job.options.shape.merge { vec![layers] } else { layers.into_iter().map(|layer| vec![layer]).collect() };
        let alone = groups.len() == 1;
        let name_of = |layers: &Vec<Layer>| match layers.as_slice() {
            [only] => (only.entry.name.clone(), only.entry.file_name.clone()),
            _ => ("merged".into(), "merged".into()),
        };
        let (names, files): (Vec<String>, Vec<String>) = groups.iter().map(name_of).unzip();
        let files = UniqueNames::default().claim_all(&files);
        let mut outputs = Vec::new();
        for ((layers, name), file) in groups.into_iter().zip(names).zip(files) {
            let (target, kind) = match job.options.is_dataset() {
                true => {
                    (if alone { destination.clone() } else { address::join(&destination, &file) }, TargetKind::Dataset)
                }
                false if names_a_file(&destination) => (destination.clone(), TargetKind::File),
                false => (address::join(&destination, &(file + ".parquet")), TargetKind::File),
            };
            let (mut existing, mut dataset) = (None, None);
            if let Some(store) = &store {
                store.protect(&target, &sources, &job.options)?;
                existing = store.existing(&target, kind)?;
                dataset = joins.then(|| KnownDataset::at(&target, &**store)).transpose()?.flatten().map(Arc::new);
            }
            let mut output = Output::new(name, target, kind, layers, dataset, &job.options)?;
            output.existing = existing;
            outputs.push(output);
        }
        store.iter().try_for_each(|store| check_not_in_a_dataset(&outputs[0].target, &**store))?;
        if job.options.cloud.glue_table.is_some()
            && !(alone && job.options.is_dataset() && address::in_bucket(&job.output).is_some())
        {
            return Err(Error::Usage("a Glue table needs one partitioned dataset in S3".into()));
        }
        Ok(Self { job: job.clone(), outputs, notes: Notes::default(), store })
    }

    /// What the job would destroy, wholly or in part.
    pub fn replaced(&self) -> Vec<&Existing> {
        let replaces = matches!(self.job.options.existing.mode, WriteMode::Overwrite | WriteMode::OverwritePartitions);
        self.outputs.iter().filter(|_| replaces).filter_map(|output| output.existing.as_ref()).collect()
    }

    /// Fails if any of the jobs would replace one of these sources, which other jobs are to read.
    pub fn spare(plans: &[Self], sources: &[PathBuf]) -> Result<()> {
        let surroundings = Surroundings::of(sources);
        for (plan, store) in plans.iter().filter_map(|plan| Some((plan, plan.store.as_ref()?))) {
            let mut targets = plan.outputs.iter().map(|output| &output.target).filter(|at| surroundings.may_hold(at));
            targets.try_for_each(|target| store.protect(target, sources, &plan.job.options))?;
        }
        Ok(())
    }

    /// Fails unless the job has the consent that the data at its destination calls for.
    pub fn check_consent(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|output| output.check_consent(output.existing.as_ref()))
    }
}

fn check(job: &Job) -> Result<()> {
    job.options.check()?;
    match (job.sources.is_empty(), job.output.as_os_str().is_empty()) {
        (true, _) => Err(Error::Usage("there is no source to convert".into())),
        (_, true) => Err(Error::Usage("there is no destination to write to".into())),
        _ => Ok(()),
    }
}

/// A CRS that is given for the layers without one would mislabel those that have their own.
fn check_crs_is_meant_for_all(layers: &[Layer]) -> Result<()> {
    let Some(without) = layers.iter().find(|layer| !layer.geometries.is_empty() && layer.own_crs.is_none()) else {
        return Ok(());
    };
    let mut unnamed = layers.iter().filter(|layer| layer.option_for("source-crs") == "source-crs");
    let Some((with, own)) = unnamed.find_map(|layer| Some((layer, layer.replaced_crs()?))) else { return Ok(()) };
    Err(Error::CrsForSome {
        without: without.entry.name.clone(),
        with: with.entry.name.clone(),
        own: Crs::label(Some(own)),
    })
}

fn check_not_in_a_dataset(target: &Path, store: &dyn Store) -> Result<()> {
    // Above a bucket's root lies only its scheme.
    let mut folders =
        target.ancestors().skip(1).take_while(|folder| address::is_url(folder) == address::is_url(target));
    let Some(dataset) = folders.find(|folder| matches!(store.file(&address::join(folder, RECORD_NAME)), Ok(Some(_))))
    else {
        return Ok(());
    };
    Err(Error::InsideDataset(dataset.into()))
}

fn check_layer_count<'a>(job: &Job, names: impl ExactSizeIterator<Item = &'a String>) -> Result<()> {
    match names.len() {
        0 => Err(Error::Usage("no layer is chosen".into())),
        2.. if names_a_file(&job.output) && !job.options.shape.merge && !job.options.is_dataset() => {
            Err(Error::SeveralLayers { layers: names.cloned().collect() })
        }
        _ => Ok(()),
    }
}

/// Names for layers that every disk accepts, and that differ from each other.
pub fn file_names(layers: &[String]) -> Vec<String> {
    UniqueNames::default().claim_all(&layers.iter().map(|name| file_name(name)).collect::<Vec<_>>())
}

/// Whether an output path is that of one file, and not of a folder.
pub fn names_a_file(output: &Path) -> bool {
    output
        .extension()
        .is_some_and(|suffix| suffix.eq_ignore_ascii_case("parquet") || suffix.eq_ignore_ascii_case("geoparquet"))
}
