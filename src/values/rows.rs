//! Rows in their final shape, as they pass from shaping through layout to encoding.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, NullArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema};

use super::gather::Route;
use crate::geometry::Rect;
use crate::run::Result;

#[derive(Clone, Debug)]
pub struct Rows {
    /// The attributes, then the geometry columns as WKB.
    pub batch: RecordBatch,
    /// For each geometry column, each row's box, so that no later stage parses the WKB again. Rows that wait to be
    /// sorted give theirs up, since measuring a geometry that was just gathered costs less than holding its box.
    pub boxes: Vec<Vec<Rect>>,
    /// The bytes of each row's values, which depend on nothing but the values.
    pub(crate) sizes: Vec<u32>,
}

impl Rows {
    pub(crate) fn new(batch: RecordBatch, boxes: Vec<Vec<Rect>>) -> Self {
        let fixed: usize = batch.columns().iter().map(|column| column.data_type().primitive_width().unwrap_or(4)).sum();
        let mut sizes = vec![(fixed + 16 * boxes.len()) as u32; batch.num_rows()];
        for column in batch.columns().iter().filter(|column| !column.data_type().is_primitive()) {
            let mut add = |row: usize, bytes: usize| sizes[row] = sizes[row].saturating_add(bytes as u32);
            match flat_offsets(column) {
                Some(offsets) => {
                    offsets.windows(2).enumerate().for_each(|(row, ends)| add(row, (ends[1] - ends[0]) as usize))
                }
                None => (0..column.len()).for_each(|row| add(row, value_bytes(column, row..row + 1))),
            }
        }
        Self { batch, boxes, sizes }
    }

    pub fn len(&self) -> usize {
        self.batch.num_rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The primary geometry column, where there is one.
    pub fn geometry(&self) -> Option<&arrow_array::BinaryArray> {
        self.batch.columns().get(self.batch.num_columns() - self.boxes.len())?.as_binary_opt()
    }

    /// Gives up the values of these columns, which keep their places. The rows' sizes stay as they were.
    pub(crate) fn release(&mut self, unused: &[usize]) -> Result<()> {
        if !unused.is_empty() {
            let (mut fields, mut columns) = (self.batch.schema().fields().to_vec(), self.batch.columns().to_vec());
            for at in unused {
                fields[*at] = Field::new(fields[*at].name(), DataType::Null, true).into();
                columns[*at] = Arc::new(NullArray::new(self.len()));
            }
            self.batch = RecordBatch::try_new(Schema::new(fields).into(), columns)?;
        }
        Ok(())
    }

    /// About how much memory the rows hold.
    pub(crate) fn memory(&self) -> usize {
        let values: usize = self.sizes.iter().map(|size| *size as usize).sum();
        // Columns read back from a spill share one buffer, which Arrow would count once for each.
        self.batch.get_array_memory_size().min(values * 2 + 256 * self.batch.num_columns())
            + self.len() * 4
            + self.boxes.iter().map(|boxes| size_of_val(boxes.as_slice())).sum::<usize>()
    }
}

fn flat_offsets(array: &dyn Array) -> Option<&[i32]> {
    array
        .as_string_opt::<i32>()
        .map(|text| text.value_offsets())
        .or(array.as_binary_opt::<i32>().map(|bytes| bytes.value_offsets()))
}

fn value_bytes(array: &dyn Array, rows: Range<usize>) -> usize {
    let within = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match array.data_type() {
        DataType::Utf8 | DataType::Binary => {
            flat_offsets(array).map_or(0, |offsets| within(offsets).len() + 4 * rows.len())
        }
        DataType::List(_) => {
            value_bytes(array.as_list::<i32>().values(), within(array.as_list::<i32>().value_offsets()))
        }
        DataType::Map(..) => value_bytes(array.as_map().entries(), within(array.as_map().value_offsets())),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|child| value_bytes(child, rows.clone())).sum(),
        DataType::FixedSizeList(_, size) => {
            value_bytes(array.as_fixed_size_list().values(), rows.start * *size as usize..rows.end * *size as usize)
        }
        DataType::FixedSizeBinary(size) => rows.len() * *size as usize,
        other => rows.len() * other.primitive_width().unwrap_or(1),
    }
}

/// Rows by the index of their batch and their index in it.
pub(crate) type Picks = Vec<(u32, u32)>;

/// Some rows of some batches, in any order. Nothing is copied until a column is gathered.
#[derive(Clone)]
pub(crate) struct Selection {
    pub batches: Arc<[Arc<Rows>]>,
    pub picks: Picks,
}

pub(crate) struct Stretch {
    pub rows: Range<usize>,
    route: Option<Route>,
}

impl Selection {
    pub fn len(&self) -> usize {
        self.picks.len()
    }

    pub fn part(&self, rows: Range<usize>) -> Self {
        Self { batches: self.batches.clone(), picks: self.picks[rows].to_vec() }
    }

    pub fn sizes_from(&self, start: usize) -> impl Iterator<Item = usize> {
        self.picks[start..].iter().map(|&(batch, row)| self.batches[batch as usize].sizes[row as usize] as usize)
    }

    /// Whether the rows seem to be in their batches' own order.
    pub fn lies_together(&self) -> bool {
        self.picks.windows(2).take(16).filter(|pair| pair[1] != (pair[0].0, pair[0].1 + 1)).count() <= 1
    }

    /// The boxes of geometry column `geometry` for some of the rows, if the rows still have them.
    pub fn boxes(&self, geometry: usize, rows: Range<usize>) -> Option<Vec<Rect>> {
        self.picks[rows]
            .iter()
            .map(|&(batch, row)| self.batches[batch as usize].boxes[geometry].get(row as usize).copied())
            .collect()
    }

    /// The way to fetch some of the rows, which must be at least one.
    pub fn stretch(&self, rows: Range<usize>) -> Stretch {
        let picks = &self.picks[rows.clone()];
        let (batch, first) = picks[0];
        let in_one_piece = picks.iter().zip(first..).all(|(pick, row)| *pick == (batch, row));
        Stretch { route: (!in_one_piece).then(|| Route::new(picks, self.batches.len())), rows }
    }

    /// One column's values for a stretch. Rows that lie together are not copied.
    pub fn column(&self, column: usize, stretch: &Stretch) -> Result<ArrayRef> {
        let (batch, first) = self.picks[stretch.rows.start];
        match &stretch.route {
            None => Ok(self.batches[batch as usize].batch.column(column).slice(first as usize, stretch.rows.len())),
            Some(route) => {
                route.gather(&self.batches.iter().map(|rows| rows.batch.column(column).as_ref()).collect::<Vec<_>>())
            }
        }
    }

    /// The rows, at least one, as a batch of their own without boxes.
    pub fn gather(&self) -> Result<Rows> {
        let (like, all) = (&self.batches[0], self.stretch(0..self.len()));
        let columns = (0..like.batch.num_columns()).map(|column| self.column(column, &all)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.len()));
        Ok(Rows {
            batch: RecordBatch::try_new_with_options(like.batch.schema(), columns, &options)?,
            boxes: vec![Vec::new(); like.boxes.len()],
            sizes: self.sizes_from(0).map(|size| size as u32).collect(),
        })
    }
}

/// The rows of one row group, and the partition folder that they go to.
pub(crate) struct Group {
    pub folder: Arc<str>,
    pub rows: Selection,
    /// Of their values.
    pub bytes: usize,
}
