//! Compaction: a conversion of each partition's files into as few as the size limit allows, committed as one change.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::pipeline::Run;
use crate::encode::Encoder;
use crate::format::{Footer, StoredKey};
use crate::job::{CloudOptions, Options, Partitioning, Sort};
use crate::plan::{KnownDataset, Output};
use crate::run::{Error, Monitor, NoteKind, Report, Result, Workers, address, guarded};
use crate::source::{Catalog, Layer, Location};
use crate::storage::{Change, Staged, Store, StoredFile, TargetKind, folder_of, store_of};

/// A file within this share of the size limit is left alone.
const TOLERANCE: f64 = 0.05;

/// The options that a dataset was written with, which a compaction starts from.
pub fn compaction_options(dataset: &Path, cloud: &CloudOptions) -> Result<Options> {
    let options = KnownDataset::expected_at(dataset, &*store_of(dataset, cloud)?)?.options()?;
    Ok(Options { cloud: cloud.clone(), ..options })
}

/// Merges and splits each partition's files toward the size and row limits of `options`, whose writer parameters and
/// order also apply. The layout and the GeoParquet version stay the dataset's.
pub fn compact(dataset: &Path, options: &Options, monitor: &Monitor) -> Result<Report> {
    options.check()?;
    crate::geometry::check_install()?;
    let workers = Workers::new(options.resources.threads, monitor)?;
    guarded(|| run(dataset, store_of(dataset, &options.cloud)?, options, &workers))
}

fn run(dataset: &Path, store: Arc<dyn Store>, options: &Options, workers: &Workers) -> Result<Report> {
    let (started, dataset) = (Instant::now(), KnownDataset::expected_at(dataset, &*store)?);
    let (path, limits) = (&dataset.path, options.partition.clone().unwrap_or_default());
    let stage = store.clone().stage(path, true, options, &workers.monitor)?;
    let run = Run { store: &*store, stage: &*stage, workers };
    // Listed in our turn, so that no file of an append under way is among them.
    let listed = stage.turn(path).and_then(|_turn| store.contents(path))?;
    let mut partitions = BTreeMap::<String, Vec<StoredFile>>::new();
    for file in listed.into_iter().flat_map(|contents| contents.files) {
        partitions.entry(folder_of(&file.relative).into()).or_default().push(file);
    }
    let (mut report, mut added, mut removed) = (Report::default(), Vec::new(), Vec::new());
    for (number, (folder, files)) in partitions.into_iter().enumerate() {
        let footers = workers.map(files.clone(), |file| summary(&file)).collect::<Result<Vec<_>>>()?;
        if is_compact(&files, &footers, &limits) {
            continue;
        }
        let built = run.build(number, partition_output(&dataset, &folder, &files, footers[0].1.clone(), options)?)?;
        built.check(&run)?;
        added.extend(built.files.into_iter().map(|name| (built.staged.clone(), name)));
        report.add(Report { source_bytes: files.iter().map(|file| file.bytes).sum(), ..built.report });
        removed.extend(files);
    }
    run.finish(report.rows_written)?;
    if removed.is_empty() {
        report.notes.state(NoteKind::NothingToCompact);
    } else {
        let paths = commit(&run, path, &added, &removed)?;
        report.files.iter_mut().zip(paths).for_each(|(file, path)| file.path = path);
    }
    Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
}

/// Swaps the files, unless another writer has meanwhile changed any of the old ones.
fn commit(run: &Run, path: &Path, added: &[(Staged, String)], removed: &[StoredFile]) -> Result<Vec<PathBuf>> {
    let changed = || Error::ChangedMeanwhile(path.into());
    loop {
        let turn = run.stage.turn(path)?;
        let contents = run.store.contents(path)?.ok_or_else(changed)?;
        let present: HashSet<_> =
            contents.files.iter().map(|file| (&file.relative, file.bytes, &file.version)).collect();
        let unchanged = removed.iter().all(|file| present.contains(&(&file.relative, file.bytes, &file.version)));
        let now = KnownDataset::of(path, &contents)?.filter(|_| unchanged).ok_or_else(changed)?;
        let removed = removed.iter().map(|file| file.relative.clone()).collect();
        let change = Change { added: added.into(), removed, batch: None, shape: now.shape.clone() };
        if let Some(paths) = turn.commit(now.into_record(), change)? {
            return Ok(paths);
        }
    }
}

/// A file's rows, and the keys that its folders hold.
fn summary(file: &StoredFile) -> Result<(u64, Vec<StoredKey>)> {
    let input = Location::of(file).open()?;
    Footer::read(&input).map(|footer| (footer.rows(), footer.hive_keys())).map_err(|cause| input.failed(cause))
}

/// Whether no file is past a limit, and at most one is short of both.
fn is_compact(files: &[StoredFile], footers: &[(u64, Vec<StoredKey>)], limits: &Partitioning) -> bool {
    let most_rows = limits.max_file_rows.map_or(u64::MAX, |rows| rows as u64);
    let fills = || {
        files.iter().zip(footers).map(|(file, (rows, _))| (file.bytes as f64 / limits.max_file_size.0 as f64, *rows))
    };
    let too_large = fills().any(|(fill, rows)| fill > 1.0 + TOLERANCE && rows > 1 || rows > most_rows);
    !too_large && fills().filter(|(fill, rows)| *fill < 1.0 - TOLERANCE && *rows < most_rows).count() <= 1
}

/// The plan for one partition: its files' own columns, under their own names.
fn partition_output(
    dataset: &KnownDataset,
    folder: &str,
    files: &[StoredFile],
    hive_keys: Vec<StoredKey>,
    asked: &Options,
) -> Result<Output> {
    let (own, target) = (dataset.options()?, address::join(&dataset.path, folder));
    let mut options = Options {
        write: asked.write.clone(),
        sort: asked.sort.clone(),
        resources: asked.resources.clone(),
        ..Options::default()
    };
    options.partition = Some(Partitioning { keys: Vec::new(), ..asked.partition.clone().unwrap_or_default() });
    (options.write.geoparquet_version, options.write.no_bbox) = (own.write.geoparquet_version, own.write.no_bbox);
    options.read.no_geometry = dataset.shape.geometries.is_empty();
    let layer = Layer::open(&Catalog::of_partition(&target, files), &options)?;
    options.sort =
        options.sort.filter(|sort| !matches!(sort, Sort::Column(name) if dataset.shape.levels.contains(name)));
    let mut output = Output::new(
        if folder.is_empty() { "dataset".into() } else { folder.into() },
        target,
        TargetKind::Dataset,
        vec![layer],
        None,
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
