//! Planning: opening the sources, and resolving names, CRSs, paths and what would be replaced, without writing.
//!
//! `--dry-run`, the window's preview and its overwrite question all show one [`Plan`], which is then what runs.

mod dataset;
mod estimate;
mod output;
mod sample;

use std::path::{Path, PathBuf};

pub(crate) use self::dataset::{KnownDataset, admit};
pub use self::estimate::{CodecTrial, Estimate, FolderEstimate};
pub use self::output::Output;
pub use self::sample::Sample;
use crate::format::folders::file_name;
use crate::job::{Job, Options, WriteMode};
use crate::run::{Error, IoContext, Monitor, Notes, Result, Workers};
use crate::shape::check_names;
use crate::source::{Catalog, Layer};
use crate::storage::{Existing, TargetKind, protect};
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
}

impl Plan {
    pub fn new(job: &Job, monitor: &Monitor) -> Result<Self> {
        Self::open(job, &Workers::new(job.options.resources.threads, monitor)?)
    }

    pub(crate) fn open(job: &Job, workers: &Workers) -> Result<Self> {
        check(job)?;
        workers.monitor.report(crate::run::Stage::Opening, &job.sources[0].display().to_string(), 0, None);
        let listing = job.clone();
        let catalog = workers
            .spawn(move || Catalog::list(&listing.sources, Some(&listing.output), &listing.options.read))
            .wait()?;
        let (entries, notes) = catalog.choose(&job.options.read.layers)?;
        check_layer_count(job, entries.iter().map(|entry| &entry.name))?;
        let layers = Catalog::open(&entries, &job.options, workers)?
            .into_iter()
            .map(|layer| layer?.decided(workers))
            .collect::<Result<_>>()?;
        Ok(Self { notes, ..Self::of_layers(job, layers)? })
    }

    /// Plans a job on layers that are already open, which is quick enough to do at each change of a form.
    pub fn of_layers(job: &Job, layers: Vec<Layer>) -> Result<Self> {
        check(job)?;
        check_layer_count(job, layers.iter().map(|layer| &layer.entry.name))?;
        check_names(&layers.iter().map(output::shape_of).collect::<Vec<_>>(), &job.options.shape)?;
        let sources: Vec<PathBuf> = layers.iter().map(|layer| layer.entry.path.clone()).collect();
        let destination = destination(&job.output, &job.options)?;
        let groups: Vec<Vec<Layer>> =
            if job.options.shape.merge { vec![layers] } else { layers.into_iter().map(|layer| vec![layer]).collect() };
        let alone = groups.len() == 1;
        let names: Vec<String> = groups
            .iter()
            .map(|layers| if layers.len() == 1 { layers[0].entry.name.clone() } else { "merged".into() })
            .collect();
        let files = file_names(&names);
        let mut outputs = Vec::new();
        for ((layers, name), file) in groups.into_iter().zip(names).zip(files) {
            let (target, kind) = match job.options.is_dataset() {
                true => (if alone { destination.clone() } else { destination.join(file) }, TargetKind::Dataset),
                false if names_a_file(&destination) => (destination.clone(), TargetKind::File),
                false => (destination.join(file + ".parquet"), TargetKind::File),
            };
            if job.options.existing.mode != WriteMode::Append {
                protect(&target, &sources)?;
            }
            let mut output = Output::new(name, target, kind, layers, &job.options)?;
            output.existing = Existing::at(&output.target, kind)?;
            outputs.push(output);
        }
        Ok(Self { job: job.clone(), outputs, notes: Notes::default() })
    }

    /// What the job would destroy, wholly or in part.
    pub fn replaced(&self) -> Vec<&Existing> {
        let replaces = matches!(self.job.options.existing.mode, WriteMode::Overwrite | WriteMode::OverwritePartitions);
        self.outputs.iter().filter(|_| replaces).filter_map(|output| output.existing.as_ref()).collect()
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
        _ if job.output.to_string_lossy().contains("://") => {
            Err(Error::Usage(format!("{} is a URL, and the destination must be on a disk", job.output.display())))
        }
        _ => Ok(()),
    }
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

/// The output as an absolute path that ends in a name.
fn destination(output: &Path, options: &Options) -> Result<PathBuf> {
    // Writers of one dataset must agree on its lock, by whichever link they reach it.
    let resolve = output.file_name().is_none() || options.existing.mode.joins_dataset();
    let absolute = output
        .canonicalize()
        .ok()
        .filter(|_| resolve)
        .map_or_else(|| std::path::absolute(output), Ok)
        .writing(output)?;
    let absolute: PathBuf = absolute.components().collect();
    // Windows gives resolved paths a prefix that other programs do not expect.
    let plain = absolute
        .to_str()
        .and_then(|text| text.strip_prefix(r"\\?\"))
        .filter(|rest| cfg!(windows) && !rest.starts_with("UNC"));
    Ok(plain.map_or(absolute.clone(), PathBuf::from))
}
