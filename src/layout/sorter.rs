//! The one spill mechanism, for sorting and partitioning alike.
//!
//! Rows are held until the memory budget is reached, and then written to the spill file as a run. A run is sorted at
//! once if it can be. Hilbert and KD-tree keys depend on all rows, so such runs are written as they are and sorted
//! at the end. Then the runs are merged, in several passes if their blocks would not fit at once.

use std::path::PathBuf;
use std::sync::Arc;

use super::Partitions;
use super::cutter::{Cutter, PieceSink, Tag};
use super::merge::Merge;
use super::order::{Entry, Held, Order, Sorted};
use super::spill::{Block, Run, RunWriter};
use crate::geometry::Rect;
use crate::run::{Result, Stage, Workers};
use crate::storage::SpillFile;
use crate::values::Rows;

/// With blocks this small a part of the budget, over a hundred runs merge in one pass.
const BLOCKS_IN_BUDGET: usize = 512;

pub struct Sorter {
    order: Order,
    budget: usize,
    held: Vec<Held>,
    held_bytes: usize,
    /// Around the centres of all rows so far.
    extent: Rect,
    runs: Vec<Run>,
    file: Option<Arc<SpillFile>>,
    folder: PathBuf,
    subject: String,
    workers: Workers,
}

/// All rows, ready to be handed on in order.
pub enum Ordered {
    InMemory(Sorted),
    Spilled(Merge),
}

impl Ordered {
    pub fn pieces(self, cutter: Cutter, sink: PieceSink) -> Result<()> {
        match self {
            Self::InMemory(sorted) => sorted.pieces(cutter, sink),
            Self::Spilled(merge) => merge.pieces(cutter, sink),
        }
    }
}

impl Sorter {
    pub fn new(order: Order, budget: usize, folder: PathBuf, subject: &str, workers: &Workers) -> Self {
        let (held, held_bytes, extent, runs, file) = Default::default();
        Self {
            order,
            budget,
            held,
            held_bytes,
            extent,
            runs,
            file,
            folder,
            subject: subject.into(),
            workers: workers.clone(),
        }
    }

    fn needs_all_rows(&self, partitions: &Partitions) -> bool {
        self.order == Order::Hilbert || partitions.keys().has_tree()
    }

    pub fn push(&mut self, mut rows: Rows, tuples: Vec<u32>, partitions: &mut Partitions) -> Result<()> {
        let centre = |rect: &Rect| rect.centre().unwrap_or([f64::NAN; 2]);
        let centres: Vec<[f64; 2]> =
            if self.needs_all_rows(partitions) { rows.boxes[0].iter().map(centre).collect() } else { Vec::new() };
        centres.iter().for_each(|[x, y]| self.extent.add(*x, *y));
        rows.boxes.fill_with(Vec::new);
        let sort_values = if let Order::Column(index) = self.order {
            rows.batch.column(index).get_array_memory_size() + 16 * rows.len()
        } else {
            0
        };
        let bytes =
            rows.memory() + rows.len() * (4 + size_of::<Entry>()) + size_of_val(centres.as_slice()) + sort_values;
        if self.held_bytes + bytes > self.budget && !self.held.is_empty() {
            let run =
                if self.needs_all_rows(partitions) { self.spill_as_held()? } else { self.spill_sorted(partitions)? };
            self.runs.push(run);
        }
        self.held_bytes += bytes;
        self.held.extend((!rows.is_empty()).then_some(Held { rows: rows.into(), partitions: tuples, centres }));
        Ok(())
    }

    pub fn finish(mut self, partitions: &mut Partitions) -> Result<Ordered> {
        self.workers.monitor.report(Stage::Sorting, &self.subject, 0, None);
        partitions.grow_trees();
        let Some(file) = self.file.clone() else { return self.sort(partitions).map(Ordered::InMemory) };
        let last = self.spill_sorted(partitions)?;
        if self.needs_all_rows(partitions) {
            let (total, mut done) = (self.runs.iter().flatten().map(|block| block.rows as u64).sum::<u64>(), 0);
            for run in std::mem::take(&mut self.runs) {
                self.workers.monitor.report(Stage::Sorting, &self.subject, done, Some(done as f64 / total as f64));
                done += run.iter().map(|block| block.rows as u64).sum::<u64>();
                let file = file.clone();
                let load = move |block: Block| {
                    block.take(&file).map(|(rows, tags, centres)| Held {
                        rows,
                        partitions: tags.iter().map(|tag| tag.partition).collect(),
                        centres,
                    })
                };
                self.held = self.workers.map(run, load).collect::<Result<_>>()?;
                let sorted = self.spill_sorted(partitions)?;
                self.runs.push(sorted);
            }
        }
        self.runs.push(last);
        self.merge_until_one_pass_is_left(&file)?;
        Ok(Ordered::Spilled(Merge { runs: self.runs, order: self.order, file, workers: self.workers }))
    }

    fn merge_until_one_pass_is_left(&mut self, file: &Arc<SpillFile>) -> Result<()> {
        let room = self.budget / 2;
        while self.runs.len() > 2 && self.runs.iter().map(Merge::memory_of).sum::<usize>() > room {
            let mut waiting = std::mem::take(&mut self.runs).into_iter().peekable();
            while waiting.peek().is_some() {
                let (mut runs, mut memory) = (Vec::new(), 0);
                while let Some(run) = waiting.next_if(|run| runs.len() < 2 || memory + Merge::memory_of(run) <= room) {
                    memory += Merge::memory_of(&run);
                    runs.push(run);
                }
                let merged = self.write_run(Ordered::Spilled(Merge {
                    runs,
                    order: self.order,
                    file: file.clone(),
                    workers: self.workers.clone(),
                }))?;
                self.runs.push(merged);
            }
        }
        Ok(())
    }

    fn take_held(&mut self) -> Vec<Held> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }

    fn sort(&mut self, partitions: &mut Partitions) -> Result<Sorted> {
        let (mut held, order, extent) = (self.take_held(), self.order, self.extent);
        for held in &mut held {
            self.workers.monitor.check()?;
            partitions.resolve(&held.centres, &mut held.partitions)?;
        }
        self.workers.spawn(move || Sorted::new(held, order, &extent)).wait()
    }

    fn file(&mut self) -> Result<Arc<SpillFile>> {
        let file = self.file.take().map_or_else(|| SpillFile::create(&self.folder).map(Arc::new), Ok)?;
        Ok(self.file.insert(file).clone())
    }

    fn spill_sorted(&mut self, partitions: &mut Partitions) -> Result<Run> {
        let sorted = self.sort(partitions)?;
        self.write_run(Ordered::InMemory(sorted))
    }

    fn write_run(&mut self, rows: Ordered) -> Result<Run> {
        let file = self.file()?;
        let mut writer = RunWriter::new(&file, &self.workers);
        rows.pieces(Cutter::blocks((self.budget / BLOCKS_IN_BUDGET).clamp(32 << 10, 8 << 20)), &mut |piece| {
            writer.push_piece(piece)
        })?;
        writer.finish()
    }

    fn spill_as_held(&mut self) -> Result<Run> {
        let (file, held) = (self.file()?, self.take_held());
        let mut writer = RunWriter::new(&file, &self.workers);
        for Held { rows, partitions, centres } in held {
            writer.push(rows.memory(), move |file| {
                Block::write(
                    file,
                    &rows,
                    &partitions.iter().map(|tuple| Tag::new(*tuple, 0)).collect::<Vec<_>>(),
                    &centres,
                )
            })?;
        }
        writer.finish()
    }
}
