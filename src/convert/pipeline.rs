//! Building one output: source, shape, layout, encode. If its rows contradict the plan, it is planned and built again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::encode::{self, Destination, Encoder, WrittenFile};
use crate::format::FileSchema;
use crate::format::record::CellTree;
use crate::geometry::Rect;
use crate::job::WriteMode;
use crate::layout::{GroupSink, Layout, Order, Partitions, file_advice};
use crate::plan::{MOST_REVISIONS, Output};
use crate::run::{Error, MemoryShares, Notes, Report, Result, Stage, Workers};
use crate::source::Scan;
use crate::storage::{self, Disk, Staged, Store};

/// What the outputs of one job share while they are built.
pub struct Run<'a> {
    pub store: &'a dyn Store,
    pub stage: &'a dyn storage::Stage,
    pub workers: &'a Workers,
}

/// An output that is whole, under its hidden name.
pub struct Built {
    pub output: Output,
    pub staged: Staged,
    /// The names of the report's files within the output.
    pub files: Vec<String>,
    pub trees: Vec<CellTree>,
    pub report: Report,
}

/// One try at an output.
struct Attempt<'a> {
    output: &'a Output,
    workers: &'a Workers,
    report: Report,
    /// The layer being read.
    layer: usize,
}

impl Run<'_> {
    pub fn build(&self, number: usize, mut output: Output) -> Result<Built> {
        let mut revisions = vec![0; output.layers.len()];
        loop {
            let staged = Staged { number, target: output.target.clone(), kind: output.kind };
            self.stage.begin(&staged)?;
            let mut attempt = Attempt { output: &output, workers: self.workers, report: Report::default(), layer: 0 };
            match attempt.write(&staged, self) {
                Err(Error::Revise(revision)) => {
                    let layer = attempt.layer;
                    log::info!("reading {} again: {revision:?}", output.layers[layer].entry.origin);
                    revisions[layer] += usize::from(!revision.is_of_one_column());
                    if revisions[layer] > MOST_REVISIONS {
                        return Err(Error::unreadable(
                            &output.layers[layer].entry.origin,
                            "it keeps changing while it is read",
                        ));
                    }
                    output = output.revised(layer, &revision, self.workers)?;
                }
                outcome => {
                    let (partitions, written) = outcome?;
                    let mut report = attempt.report;
                    let files = written.iter().map(|file| file.name.clone()).collect();
                    report.files = written.into_iter().map(|file| file.report).collect();
                    let mut advice = partitions.advice(&output.schema);
                    advice.extend(file_advice(
                        report.files.iter().map(|file| file.bytes).collect(),
                        report.files.iter().map(|file| file.footer_bytes).max().unwrap_or(0),
                    ));
                    report.notes.extend(advice.of_layer(&output.name));
                    return Ok(Built { trees: partitions.trees().to_vec(), output, staged, files, report });
                }
            }
        }
    }

    /// Waits until all of these rows are stored.
    pub fn finish(&self, rows: u64) -> Result<()> {
        self.workers.monitor.report(Stage::Publishing, "", rows, None);
        self.stage.flush()?;
        self.workers.monitor.check()
    }
}

impl Attempt<'_> {
    fn write(&mut self, staged: &Staged, run: &Run) -> Result<(Partitions, Vec<WrittenFile>)> {
        let (output, workers) = (self.output, self.workers);
        let spill_folder = output.options.resources.temp_dir.clone().unwrap_or_else(|| run.stage.scratch().into());
        let mut layout =
            Layout::new(output.partitions(), output.order, &output.options, spill_folder, &output.name, workers);
        // Once all rows are held, progress is that of writing them.
        let (held, written) = (AtomicU64::new(0), AtomicU64::new(0));
        let on_rows = |rows: usize| {
            let (done, total) =
                (written.fetch_add(rows as u64, Ordering::Relaxed) + rows as u64, held.load(Ordering::Relaxed));
            if total > 0 {
                workers.monitor.report(Stage::Writing, &output.name, done, Some(done as f64 / total as f64));
            }
        };
        let destination = Destination { staged, stage: run.stage, limits: output.file_limits(), on_rows: &on_rows };
        self.report.notes = output.notes.clone();
        let (partitions, mut files) = encode::write(
            &output.encoder,
            destination,
            MemoryShares::of(output.options.resources.memory.0).encoding,
            workers,
            |sink| {
                (0..output.layers.len()).try_for_each(|layer| self.read(layer, &mut layout, sink))?;
                held.store(if layout.holds_rows() { self.report.rows_written } else { 0 }, Ordering::Relaxed);
                layout.finish(sink)
            },
        )?;
        if files.is_empty() {
            // No folder holds the keys of a file without rows, so it keeps their columns.
            let schema = FileSchema { hive_keys: Vec::new(), ..output.schema.clone() };
            files = destination.write_empty(&Encoder::new(&schema, &output.options.write)?, workers)?;
        }
        let in_files: u64 = files.iter().map(|file| file.report.rows).sum();
        if in_files != self.report.rows_written {
            return Err(Error::Internal(format!(
                "{} rows were read, but {in_files} were written",
                self.report.rows_written
            )));
        }
        Ok((partitions, files))
    }

    fn read(&mut self, index: usize, layout: &mut Layout, sink: GroupSink) -> Result<()> {
        self.layer = index;
        let (output, report) = (self.output, &mut self.report);
        let (layer, shaper, keys) = (output.layers[index].clone(), output.shapers[index].clone(), output.keys.clone());
        // A Hive key goes in the folder's name, so its values need not wait with the rows.
        let in_path = output.schema.hive_keys.iter().map(|key| key.position);
        let unused: Arc<[usize]> = in_path.filter(|at| output.order != Order::Column(*at)).collect();
        let in_flight = MemoryShares::of(output.options.resources.memory.0).reading;
        let batches = layer.batches(Scan::All, (self.workers, in_flight), move |batch| {
            let mut shaped = shaper.apply(batch)?;
            let keys = keys.of_batch(&shaped.rows)?;
            shaped.rows.release(&unused).map(|()| (keys, shaped))
        });
        let (entry, stage) =
            (&output.layers[index].entry, if layout.holds_rows() { Stage::Reading } else { Stage::Converting });
        let (mut notes, mut done, mut first_boxes) = (Notes::default(), 0.0, Rect::EMPTY);
        for batch in batches {
            let (keys, shaped) = batch?;
            for row in &shaped.bad {
                if !output.options.read.skip_bad_rows {
                    return Err(Error::BadRow { origin: entry.origin.clone(), row: row.clone().into() });
                }
                report.skip(&entry.origin, row);
            }
            report.rows_written += shaped.rows.len() as u64;
            report.rows_filtered += shaped.filtered as u64;
            report.rows_read = report.rows_written + report.rows_filtered + report.rows_skipped;
            if first_boxes.is_empty() {
                first_boxes = shaped
                    .rows
                    .boxes
                    .iter()
                    .take(1)
                    .flatten()
                    .find(|rect| !rect.is_empty())
                    .copied()
                    .unwrap_or_default();
            }
            notes.extend(shaped.notes);
            done += shaped.share;
            self.workers.monitor.report(
                stage,
                &entry.name,
                report.rows_read,
                (done > 0.0).then(|| (index as f64 + done.min(1.0)) / output.layers.len() as f64),
            );
            layout.push(shaped.rows, keys, sink)?;
        }
        notes.extend(output.shapers[index].reprojection_notes(&first_boxes)?);
        report.notes.extend(notes.of_layer(&entry.name));
        Ok(())
    }
}

impl Built {
    /// The checks that need the finished output, and must pass before anything is published.
    pub fn check(&self, run: &Run) -> Result<()> {
        let (output, existing) = (&self.output, &self.output.options.existing);
        let empties_a_dataset = output.is_dataset()
            && self.report.rows_written == 0
            && existing.mode == WriteMode::Overwrite
            && !existing.force;
        if empties_a_dataset && run.store.existing(&output.target, output.kind)?.is_some() {
            return Err(Error::EmptyReplacement(output.target.clone()));
        }
        for (name, file) in self.files.iter().zip(&self.report.files).filter(|_| output.options.write.verify) {
            let failed = |cause| Error::FailedVerification { path: file.path.clone(), cause };
            let copy = Disk.parquet_files(&run.stage.readable(&self.staged, name))?;
            let found = crate::inspect::validate_files(copy, !output.schema.geometries.is_empty(), run.workers)?;
            found.errors.first().map_or(Ok(()), |finding| Err(failed(finding.message.clone())))?;
            (found.rows == file.rows)
                .then_some(())
                .ok_or_else(|| failed(format!("it has {} rows, not {}", found.rows, file.rows)))?;
        }
        Ok(())
    }
}
