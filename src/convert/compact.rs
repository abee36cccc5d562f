//! Compaction: a conversion of each partition's files into as few as the size limit allows, committed as one change.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use super::pipeline::Run;
use super::publish::unique_names;
use crate::encode::Encoder;
use crate::format::record::{Commit, Record};
use crate::format::{Footer, StoredKey};
use crate::job::{Options, Partitioning, Sort};
use crate::plan::{KnownDataset, Output};
use crate::run::{Error, IoContext, Monitor, NoteKind, Report, Result, Stage, Workers, guarded};
use crate::source::{Catalog, Layer, Location};
use crate::storage::{Change, DatasetLock, Entry, Staging, TargetKind, dataset_files, folder_of};

/// A file within this share of the size limit is left alone.
const TOLERANCE: f64 = 0.05;

fn known(dataset: &Path) -> Result<KnownDataset> {
    let path = dataset.canonicalize().reading(dataset)?;
    KnownDataset::at(&path)?.ok_or_else(|| Error::NotVectorData {
        origin: dataset.display().to_string(),
        cause: "it is not a folder of Parquet files".into(),
    })
}

/// The options that a dataset was written with, which a compaction starts from.
pub fn compaction_options(dataset: &Path) -> Result<Options> {
    known(dataset)?.options()
}

/// Merges and splits each partition's files toward the size and row limits of `options`, whose writer parameters and
/// order also apply. The layout and the GeoParquet version stay the dataset's.
pub fn compact(dataset: &Path, options: &Options, monitor: &Monitor) -> Result<Report> {
    options.check()?;
    crate::geometry::check_install()?;
    let workers = Workers::new(options.resources.threads, monitor)?;
    guarded(|| run(&known(dataset)?, options, &workers))
}

fn run(dataset: &KnownDataset, options: &Options, workers: &Workers) -> Result<Report> {
    let (started, path) = (Instant::now(), &dataset.path);
    // Listed under the lock, so that no file of an append under way is among them.
    let files =
        DatasetLock::take(path, &workers.monitor).and_then(|lock| lock.recover().and_then(|_| dataset_files(path)))?;
    let mut partitions = BTreeMap::<String, Vec<Entry>>::new();
    files.into_iter().for_each(|file| partitions.entry(folder_of(&file.relative).into()).or_default().push(file));
    let staging = Staging::begin(path.parent().unwrap_or(path))?;
    let (run, limits) = (Run::new(&staging, workers), options.partition.clone().unwrap_or_default());
    let (mut report, mut staged, mut names, mut removed) = (Report::default(), Vec::new(), Vec::new(), Vec::new());
    for (number, (folder, files)) in partitions.into_iter().enumerate() {
        let footers = files.iter().map(|file| summary(&file.path)).collect::<Result<Vec<_>>>()?;
        if is_compact(&files, &footers, &limits) {
            continue;
        }
        let built = run.build(number, partition_output(dataset, &folder, &files, footers[0].1.clone(), options)?)?;
        built.check(workers)?;
        staged.extend(built.files.iter().map(|file| built.staged.building(file)));
        names.extend(built.files.iter().map(|file| Path::new(&folder).join(file).to_string_lossy().replace('\\', "/")));
        report.add(Report { source_bytes: files.iter().map(|file| file.metadata.len()).sum(), ..built.report });
        removed.extend(files);
    }
    workers.monitor.report(Stage::Publishing, "", report.rows_written, None);
    run.finish()?;
    if removed.is_empty() {
        report.notes.state(NoteKind::NothingToCompact);
    } else {
        let lock = DatasetLock::take(path, &workers.monitor)?;
        lock.recover()?;
        let unchanged = |file: &Entry| {
            file.path.symlink_metadata().is_ok_and(|now| {
                now.len() == file.metadata.len() && now.modified().ok() == file.metadata.modified().ok()
            })
        };
        let now = KnownDataset::at(path)?
            .filter(|_| removed.iter().all(unchanged))
            .ok_or_else(|| Error::ChangedMeanwhile(path.clone()))?;
        let commit = Commit {
            added: unique_names(&names),
            removed: removed.into_iter().map(|file| file.relative).collect(),
            batch: None,
            shape: now.shape.clone(),
        };
        report.files.iter_mut().zip(&commit.added).for_each(|(file, name)| file.path = path.join(name));
        lock.commit(Record { shape: now.shape, batches: now.batches, pending: None }, Change { commit, staged })?;
    }
    Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
}

/// A file's rows, and the keys that its folders hold.
fn summary(file: &Path) -> Result<(u64, Vec<StoredKey>)> {
    let input = Location::on_disk(file).open()?;
    Footer::read(&input).map(|footer| (footer.rows(), footer.hive_keys())).map_err(|cause| input.failed(cause))
}

/// Whether no file is past a limit, and at most one is short of both.
fn is_compact(files: &[Entry], footers: &[(u64, Vec<StoredKey>)], limits: &Partitioning) -> bool {
    let most_rows = limits.max_file_rows.map_or(u64::MAX, |rows| rows as u64);
    let fills = || {
        files
            .iter()
            .zip(footers)
            .map(|(file, (rows, _))| (file.metadata.len() as f64 / limits.max_file_size.0 as f64, *rows))
    };
    let too_large = fills().any(|(fill, rows)| fill > 1.0 + TOLERANCE && rows > 1 || rows > most_rows);
    !too_large && fills().filter(|(fill, rows)| *fill < 1.0 - TOLERANCE && *rows < most_rows).count() <= 1
}

/// The plan for one partition: its files' own columns, under their own names.
fn partition_output(
    dataset: &KnownDataset,
    folder: &str,
    files: &[Entry],
    hive_keys: Vec<StoredKey>,
    asked: &Options,
) -> Result<Output> {
    let (own, target) = (dataset.options()?, dataset.path.join(folder));
    let mut options = Options {
        write: asked.write.clone(),
        sort: asked.sort.clone(),
        resources: asked.resources.clone(),
        ..Options::default()
    };
    options.partition = Some(Partitioning { keys: Vec::new(), ..asked.partition.clone().unwrap_or_default() });
    (options.write.geoparquet_version, options.write.no_bbox) = (own.write.geoparquet_version, own.write.no_bbox);
    options.read.no_geometry = dataset.shape.geometries.is_empty();
    let layer =
        Layer::open(&Catalog::of_partition(&target, files.iter().map(|file| file.path.clone()).collect()), &options)?;
    options.sort =
        options.sort.filter(|sort| !matches!(sort, Sort::Column(name) if dataset.shape.levels.contains(name)));
    let mut output = Output::new(
        if folder.is_empty() { "dataset".into() } else { folder.into() },
        target,
        TargetKind::Dataset,
        vec![layer],
        &options,
    )?;
    // The rows' columns are already as the files have them, so only the footer needs the keys and the stored names.
    let mut stored = output.schema.clone();
    stored
        .geometries
        .iter_mut()
        .zip(&output.layers[0].geometries)
        .for_each(|(column, source)| column.name.clone_from(&source.name));
    stored
        .coverings
        .iter_mut()
        .zip(&dataset.shape.geometries)
        .for_each(|(name, known)| name.clone_from(known.covering.as_ref().unwrap_or(&name.clone())));
    output.encoder = Encoder::with_described_keys(&stored, &options.write, hive_keys)?;
    output.notes = Default::default();
    Ok(output)
}
