//! A column of geometries: what is known about it, and how one is built.

use arrow_array::BinaryArray;
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use serde::{Deserialize, Serialize};

use super::Crs;

/// What a line between two vertices follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edges {
    #[default]
    Planar,
    Spherical,
    Vincenty,
    Thomas,
    Andoyer,
    Karney,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeometryColumn {
    pub name: String,
    /// `None` when it is unknown.
    pub crs: Option<Crs>,
    pub edges: Edges,
}

impl GeometryColumn {
    pub(crate) fn planar(crs: Option<Crs>) -> Self {
        Self { name: "geometry".into(), crs, edges: Edges::Planar }
    }
}

/// The nulls of a column being built. Noting only those costs less for each row than Arrow's builder does.
#[derive(Default)]
pub(crate) struct NullRows {
    rows: usize,
    null: Vec<u32>,
}

impl NullRows {
    #[inline(always)]
    pub fn append(&mut self, valid: bool) {
        if !valid {
            self.null.push(self.rows as u32);
        }
        self.rows += 1;
    }

    pub fn finish(self) -> Option<NullBuffer> {
        let mut valid = (!self.null.is_empty()).then(|| BooleanBufferBuilder::new(self.rows))?;
        valid.append_n(self.rows, true);
        self.null.iter().for_each(|row| valid.set_bit(*row as usize, false));
        Some(valid.finish().into())
    }
}

/// Builds a column from WKB that is written straight into `bytes`.
pub(crate) struct WkbBuilder {
    pub bytes: Vec<u8>,
    offsets: Vec<i32>,
    nulls: NullRows,
}

impl WkbBuilder {
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes), offsets, nulls: NullRows::default() }
    }

    /// Ends a row, and says whether it is kept. What was written for a row that is not `present` is dropped, and so
    /// is a geometry past the limit of one value or past what the column's offsets can count.
    #[inline]
    pub fn end_row(&mut self, present: bool) -> bool {
        let start = self.offsets[self.offsets.len() - 1] as usize;
        let fits = self.bytes.len() - start <= crate::run::limits::VALUE_BYTES && self.bytes.len() <= i32::MAX as usize;
        if !(present && fits) {
            self.bytes.truncate(start);
        }
        self.offsets.push(self.bytes.len() as i32);
        self.nulls.append(present && fits);
        fits
    }

    pub fn finish(mut self) -> BinaryArray {
        // Rows may be held for a sort, where spare room counts against the memory budget.
        if self.bytes.capacity() - self.bytes.len() > self.bytes.len() / 32 {
            self.bytes = self.bytes.clone();
        }
        BinaryArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), self.nulls.finish())
    }
}
