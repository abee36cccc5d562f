//! Cutting a stream of rows into pieces, by rows and value bytes alone, so that threads and memory change nothing.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::values::{Group, Picks, Rows, Selection};

/// What a row is ordered by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Tag {
    pub partition: u32,
    /// The start of the Hilbert key or of a column's sort key: its high half, then its low half.
    pub key: [u32; 2],
}

impl Tag {
    pub fn new(partition: u32, key: u64) -> Self {
        Self { partition, key: [(key >> 32) as u32, key as u32] }
    }

    #[inline]
    pub fn rank(self) -> u128 {
        u128::from(self.partition) << 64 | u128::from(self.key[0]) << 32 | u128::from(self.key[1])
    }
}

pub struct Piece {
    pub rows: Selection,
    /// One for each row of a spill's block, and at least the first row's for a sorted row group.
    pub tags: Vec<Tag>,
    pub bytes: usize,
}

pub type PieceSink<'a> = &'a mut dyn FnMut(Piece) -> crate::Result<()>;

impl Piece {
    pub fn into_group(self, folder: Arc<str>) -> Group {
        Group { folder, rows: self.rows, bytes: self.bytes }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cutter {
    most_rows: usize,
    most_bytes: usize,
    /// Pieces end with their partition, and where a file must end. Absent for the blocks of a spill.
    file_rows: Option<usize>,
    partition: u32,
    rows: usize,
    bytes: usize,
    rows_in_file: usize,
}

impl Cutter {
    pub fn groups(most_rows: usize, most_bytes: usize, file_rows: Option<usize>) -> Self {
        Self { most_rows, most_bytes, file_rows: Some(file_rows.unwrap_or(usize::MAX)), ..Self::default() }
    }

    pub fn blocks(most_bytes: usize) -> Self {
        Self { most_rows: usize::MAX, most_bytes, ..Self::default() }
    }

    pub fn cuts_blocks(&self) -> bool {
        self.file_rows.is_none()
    }

    /// Takes the next row, and says whether a piece ends before it.
    #[inline]
    pub fn starts_piece(&mut self, partition: u32, size: u32) -> bool {
        let new_file = self.file_rows.is_some_and(|most| partition != self.partition || self.rows_in_file == most);
        let ends =
            self.rows > 0 && (new_file || self.rows == self.most_rows || self.bytes + size as usize > self.most_bytes);
        if ends {
            (self.rows, self.bytes) = (0, 0);
        }
        self.rows_in_file = if new_file { 1 } else { self.rows_in_file + 1 };
        (self.partition, self.rows, self.bytes) = (partition, self.rows + 1, self.bytes + size as usize);
        ends
    }
}

/// Where a gatherer holds a batch: the number of the piece, and the batch's index in it.
pub type Slot = Option<(usize, u32)>;

/// Collects rows of passing batches into a piece that keeps only those batches alive.
#[derive(Default)]
pub struct Gatherer {
    number: usize,
    batches: Vec<Arc<Rows>>,
    picks: Picks,
    pub tags: Vec<Tag>,
    bytes: usize,
}

impl Gatherer {
    #[inline]
    pub fn push(&mut self, batch: &Arc<Rows>, slot: &mut Slot, row: u32, size: u32) {
        let index = match *slot {
            Some((number, index)) if number == self.number => index,
            _ => {
                self.batches.push(batch.clone());
                slot.insert((self.number, self.batches.len() as u32 - 1)).1
            }
        };
        self.picks.push((index, row));
        self.bytes += size as usize;
    }

    pub fn take(&mut self) -> Option<Piece> {
        let next = Self { number: self.number + 1, picks: Vec::with_capacity(self.picks.len()), ..Self::default() };
        let Self { batches, picks, tags, bytes, .. } = std::mem::replace(self, next);
        (!picks.is_empty()).then(|| Piece { rows: Selection { batches: batches.into(), picks }, tags, bytes })
    }
}
