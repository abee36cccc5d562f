//! Which file a row goes to, and in what order.
//!
//! Without keys or a sort, rows are cut into groups as they come. Otherwise the [`sorter`] orders them by partition
//! and then by the sort key, so that one file is open at a time and each partition is written in one go.

mod advice;
mod cutter;
mod kdtree;
mod keys;
mod merge;
mod order;
mod partitions;
mod sorter;
mod spill;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::advice::file_advice;
use self::cutter::{Cutter, Gatherer, Piece};
pub(crate) use self::keys::{BatchKeys, Keys};
pub(crate) use self::order::Order;
pub(crate) use self::partitions::Partitions;
use self::sorter::Sorter;
use crate::job::Options;
use crate::run::{MemoryShares, Result, Workers};
use crate::values::{Group, Rows};

/// Where finished groups go, in order.
pub(crate) type GroupSink<'a> = &'a mut dyn FnMut(Group) -> Result<()>;

pub(crate) struct Layout {
    partitions: Partitions,
    cutter: Cutter,
    flow: Flow,
}

enum Flow {
    Streaming(Gatherer),
    Sorting(Box<Sorter>),
}

impl Layout {
    /// Spill files go in `spill_folder`. `subject` names the rows in progress reports.
    pub fn new(
        partitions: Partitions,
        order: Order,
        options: &Options,
        spill_folder: PathBuf,
        subject: &str,
        workers: &Workers,
    ) -> Self {
        let file_rows = options.partition.as_ref().and_then(|partition| partition.max_file_rows);
        let cutter = Cutter::groups(options.write.row_group_rows, options.write.row_group_size.0 as usize, file_rows);
        let flow = match partitions.keys().is_empty() && order == Order::Source {
            true => Flow::Streaming(Gatherer::default()),
            false => Flow::Sorting(
                Sorter::new(
                    order,
                    MemoryShares::of(options.resources.memory.0).holding,
                    spill_folder,
                    subject,
                    workers,
                )
                .into(),
            ),
        };
        Self { partitions, cutter, flow }
    }

    /// Whether every row must be read before the first is written.
    pub fn holds_rows(&self) -> bool {
        matches!(self.flow, Flow::Sorting(_))
    }

    pub fn push(&mut self, rows: Rows, keys: BatchKeys, sink: GroupSink) -> Result<()> {
        match &mut self.flow {
            Flow::Sorting(sorter) => {
                let tuples = self.partitions.register(&rows, keys)?;
                sorter.push(rows, tuples, &mut self.partitions)
            }
            Flow::Streaming(gatherer) => {
                let (rows, mut slot) = (Arc::new(rows), None);
                for (row, size) in rows.sizes.iter().enumerate() {
                    if self.cutter.starts_piece(0, *size) {
                        gatherer.take().into_iter().try_for_each(|piece| sink(piece.into_group("".into())))?;
                    }
                    gatherer.push(&rows, &mut slot, row as u32, *size);
                }
                Ok(())
            }
        }
    }

    /// Hands over the remaining groups, and gives back what is known of the partitions.
    pub fn finish(mut self, sink: GroupSink) -> Result<Partitions> {
        match self.flow {
            Flow::Streaming(mut gatherer) => {
                gatherer.take().into_iter().try_for_each(|piece| sink(piece.into_group("".into())))?
            }
            Flow::Sorting(sorter) => {
                let sorted = sorter.finish(&mut self.partitions)?;
                sorted.pieces(self.cutter, &mut |piece: Piece| {
                    let folder = self.partitions.folder(piece.tags[0].partition);
                    sink(piece.into_group(folder))
                })?;
            }
        }
        Ok(self.partitions)
    }
}
