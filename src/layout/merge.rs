//! Merging sorted runs from the spill file.

use std::sync::Arc;

use super::cutter::{Cutter, Gatherer, PieceSink, Slot, Tag};
use super::order::Order;
use super::spill::{Block, Run};
use crate::run::{Pending, Result, Workers};
use crate::storage::SpillFile;
use crate::values::Rows;

/// Runs in the source's order, which decides between equal rows.
pub struct Merge {
    pub runs: Vec<Run>,
    pub order: Order,
    pub file: Arc<SpillFile>,
    pub workers: Workers,
}

struct Loaded {
    rows: Arc<Rows>,
    tags: Vec<Tag>,
    values: Option<arrow_row::Rows>,
}

/// A place in one run, with its next block already being read.
struct Cursor {
    blocks: std::vec::IntoIter<Block>,
    ahead: Option<Pending<Loaded>>,
    current: Loaded,
    row: usize,
    slot: Slot,
}

impl Merge {
    /// The memory that merging a run takes.
    pub fn memory_of(run: &Run) -> usize {
        2 * run.iter().map(Block::bytes).max().unwrap_or(0)
    }

    fn load(&self, block: Option<Block>) -> Option<Pending<Loaded>> {
        let (block, file, order) = (block?, self.file.clone(), self.order);
        Some(self.workers.spawn(move || {
            block.take(&file).and_then(|(rows, tags, _)| Ok(Loaded { values: order.values(&rows)?, rows, tags }))
        }))
    }

    pub fn pieces(mut self, mut cutter: Cutter, sink: PieceSink) -> Result<()> {
        let mut cursors = Vec::new();
        for mut blocks in std::mem::take(&mut self.runs).into_iter().map(Vec::into_iter) {
            if let Some(current) = self.load(blocks.next()).map(Pending::wait).transpose()? {
                cursors.push(Cursor { ahead: self.load(blocks.next()), blocks, current, row: 0, slot: None });
            }
        }
        // A binary heap of each run's next rank and its index. `BinaryHeap` cannot look into the cursors to break a tie.
        let mut heap: Vec<(u128, usize)> =
            cursors.iter().enumerate().map(|(run, cursor)| (cursor.current.tags[0].rank(), run)).collect();
        (0..heap.len()).rev().for_each(|at| sift_down(&mut heap, at, &cursors));
        let mut gatherer = Gatherer::default();
        while let Some(&(_, run)) = heap.first() {
            let cursor = &mut cursors[run];
            let (tag, size) = (cursor.current.tags[cursor.row], cursor.current.rows.sizes[cursor.row]);
            if cutter.starts_piece(tag.partition, size) {
                gatherer.take().into_iter().try_for_each(&mut *sink)?;
            }
            gatherer.push(&cursor.current.rows, &mut cursor.slot, cursor.row as u32, size);
            gatherer.tags.push(tag);
            cursor.row += 1;
            if let Some(next) = cursor.ahead.take_if(|_| cursor.row == cursor.current.tags.len()) {
                (cursor.current, cursor.ahead, cursor.row, cursor.slot) =
                    (next.wait()?, self.load(cursor.blocks.next()), 0, None);
            }
            match cursor.current.tags.get(cursor.row) {
                Some(next) => heap[0].0 = next.rank(),
                None => _ = heap.swap_remove(0),
            }
            sift_down(&mut heap, 0, &cursors);
        }
        gatherer.take().into_iter().try_for_each(sink)
    }
}

#[inline]
fn sift_down(heap: &mut [(u128, usize)], mut at: usize, cursors: &[Cursor]) {
    let value = |run: usize| cursors[run].current.values.as_ref().map(|values| values.row(cursors[run].row));
    let before =
        |a: (u128, usize), b: (u128, usize)| if a.0 == b.0 { (value(a.1), a.1) < (value(b.1), b.1) } else { a.0 < b.0 };
    while 2 * at + 1 < heap.len() {
        let left = 2 * at + 1;
        let child = left + usize::from(left + 1 < heap.len() && before(heap[left + 1], heap[left]));
        if !before(heap[child], heap[at]) {
            break;
        }
        heap.swap(at, child);
        at = child;
    }
}
