//! Encoding one column of one row group.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashSet;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float32Array, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use super::properties::{ColumnOptions, root_type};
use crate::format::{FileSchema, Summary};
use crate::geometry::Rect;
use crate::job::WriteOptions;
use crate::run::{Monitor, Result};
use crate::values::Selection;

/// Values go to the writer in slices of this many rows, counted from the group's start. The writer ends pages only
/// between slices, so pages do not depend on how the source was cut.
pub const SLICE_ROWS: usize = 1024;
/// Scattered rows are gathered this many at a time, and the first so many decide on a dictionary.
const GATHERED_ROWS: usize = 4 * SLICE_ROWS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// With its index among the rows' columns.
    Attribute(usize),
    /// With its index among the rows' columns, and among the geometries. `measures_extent` is set if it has no box column to do that.
    Geometry {
        column: usize,
        geometry: usize,
        measures_extent: bool,
    },
    Boxes {
        column: usize,
        geometry: usize,
    },
}

pub struct ColumnEncoder {
    pub role: Role,
    field: FieldRef,
    dictionary: Option<bool>,
    /// Without a dictionary, then with one.
    factories: [ArrowRowGroupWriterFactory; 2],
}

pub struct EncodedColumn {
    /// One for each leaf of the column.
    pub chunks: Vec<ArrowColumnChunk>,
    pub summary: Summary,
}

impl ColumnEncoder {
    pub fn new(
        role: Role,
        field: FieldRef,
        stored: TypePtr,
        own: &ColumnOptions,
        options: &WriteOptions,
    ) -> Result<Self> {
        // Delta encodings of fixed-length values are too new for some readers, and gain little on WKB.
        let plain = !matches!(role, Role::Attribute(_))
            || !matches!(field.data_type(), DataType::Utf8 | DataType::Timestamp(..) | DataType::Date32)
                && !field.data_type().is_integer();
        let factory = |dictionary| -> Result<_> {
            let writer = SerializedFileWriter::new(
                std::io::sink(),
                root_type(vec![stored.clone()])?,
                own.properties(options, dictionary, plain)?.into(),
            )?;
            Ok(ArrowRowGroupWriterFactory::new(&writer, Schema::new(vec![field.clone()]).into()))
        };
        Ok(Self { role, dictionary: own.dictionary, factories: [factory(false)?, factory(true)?], field })
    }

    pub fn encode(&self, rows: &Selection, monitor: &Monitor) -> Result<EncodedColumn> {
        let (mut writers, mut summary) = (Vec::new(), Summary::default());
        // Rows that lie together are only sliced, so short steps copy least where they cross from batch to batch.
        let step = if rows.lies_together() { SLICE_ROWS } else { GATHERED_ROWS };
        let mut start = 0;
        while start < rows.len() {
            let end = rows.len().min(start + if start == 0 { GATHERED_ROWS } else { step });
            let values = self.values(rows, start..end, &mut summary)?;
            if start == 0 {
                writers = self.factories
                    [usize::from(self.dictionary.unwrap_or_else(|| repeats_enough(&values, rows.len())))]
                .create_column_writers(0)?;
            }
            for from in (0..values.len()).step_by(SLICE_ROWS) {
                monitor.check()?;
                let leaves = compute_leaves(&self.field, &values.slice(from, SLICE_ROWS.min(values.len() - from)))?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            start = end;
        }
        Ok(EncodedColumn {
            chunks: writers.into_iter().map(|writer| writer.close()).collect::<Result<_, _>>()?,
            summary,
        })
    }

    fn values(&self, rows: &Selection, range: Range<usize>, summary: &mut Summary) -> Result<ArrayRef> {
        match self.role {
            Role::Attribute(column) => rows.column(column, range),
            Role::Geometry { column, geometry, measures_extent } => {
                if measures_extent {
                    summary.rect.join(&Rect::around(&rows.boxes(geometry, range.clone())));
                }
                let values = rows.column(column, range)?;
                values.as_binary::<i32>().iter().flatten().for_each(|wkb| summary.kinds.add_wkb(wkb));
                Ok(values)
            }
            Role::Boxes { column, geometry } => {
                let boxes = rows.boxes(geometry, range.clone());
                summary.rect.join(&Rect::around(&boxes));
                // Only a row without a box can be null.
                let is_valid = |(rect, (batch, row)): (&Rect, &(u32, u32))| {
                    !rect.is_empty() || rows.batches[*batch as usize].batch.column(column).is_valid(*row as usize)
                };
                let nulls = boxes
                    .iter()
                    .any(Rect::is_empty)
                    .then(|| boxes.iter().zip(&rows.picks[range]).map(is_valid).collect::<NullBuffer>());
                let rounded: Vec<[f32; 4]> = boxes.iter().map(Rect::rounded_outward).collect();
                let side = |side: usize| {
                    Arc::new(Float32Array::from_iter_values(rounded.iter().map(|sides| sides[side]))) as ArrayRef
                };
                Ok(Arc::new(StructArray::try_new(FileSchema::box_sides(), (0..4).map(side).collect(), nulls)?))
            }
        }
    }
}

/// Whether a group of `rows` that starts with `sample` has few enough distinct values to gain from a dictionary.
///
/// Among n values drawn from d distinct ones, about n² / 2d repeat an earlier one. A dictionary pays when d is under
/// half the rows.
fn repeats_enough(sample: &ArrayRef, rows: usize) -> bool {
    let present = (0..sample.len()).filter(|row| sample.is_valid(*row));
    let distinct = if let Some(text) = sample.as_string_opt::<i32>() {
        text.iter().flatten().collect::<AHashSet<_>>().len()
    } else if let Some(bytes) = sample.as_binary_opt::<i32>() {
        bytes.iter().flatten().collect::<AHashSet<_>>().len()
    } else if let Some(width) = sample.data_type().primitive_width() {
        let data = sample.to_data();
        let bytes = &data.buffers()[0][data.offset() * width..];
        present.clone().map(|row| &bytes[row * width..][..width]).collect::<AHashSet<_>>().len()
    } else {
        return true;
    };
    let count = present.count();
    (count - distinct) * rows >= count * sample.len().min(rows / 2)
}
