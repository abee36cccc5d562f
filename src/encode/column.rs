//! Encoding the columns of one row group.

use std::sync::Arc;

use ahash::AHashSet;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float32Array, StructArray};
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use super::properties::{ColumnOptions, root_type};
use crate::format::{FileSchema, Summary};
use crate::geometry::{Edges, Rect, wkb};
use crate::job::WriteOptions;
use crate::run::{Monitor, Result};
use crate::values::{Selection, Stretch};

/// Values go to the writer in slices of this many rows, counted from the group's start. The writer ends pages only
/// between slices, so pages do not depend on how the source was cut.
pub const SLICE_ROWS: usize = 1024;
/// So many of a group's first rows decide on a dictionary.
const SAMPLED_ROWS: usize = 4 * SLICE_ROWS;
/// Scattered rows are gathered about this many bytes at a time: enough that several come from each page of memory.
const GATHERED_BYTES: usize = 6 << 20;

/// How one column of the file is written.
pub struct ColumnFormat {
    field: FieldRef,
    dictionary: Option<bool>,
    /// Without a dictionary, then with one.
    factories: [ArrowRowGroupWriterFactory; 2],
}

impl ColumnFormat {
    pub fn new(field: FieldRef, stored: TypePtr, own: &ColumnOptions, options: &WriteOptions) -> Result<Self> {
        // Delta encodings of fixed-length values are too new for some readers, and gain little on WKB.
        let delta = field.data_type().is_integer()
            || matches!(field.data_type(), DataType::Utf8 | DataType::Timestamp(..) | DataType::Date32);
        let factory = |dictionary| -> Result<_> {
            let properties = own.properties(options, dictionary, !delta)?;
            let writer =
                SerializedFileWriter::new(std::io::sink(), root_type(vec![stored.clone()])?, properties.into())?;
            Ok(ArrowRowGroupWriterFactory::new(&writer, Schema::new(vec![field.clone()]).into()))
        };
        Ok(Self { dictionary: own.dictionary, factories: [factory(false)?, factory(true)?], field })
    }

    /// Writes the next values of a group of `rows` rows. The first values make the `writers`, one for each leaf.
    fn write(
        &self,
        values: &ArrayRef,
        rows: usize,
        writers: &mut Vec<ArrowColumnWriter>,
        monitor: &Monitor,
    ) -> Result<()> {
        if writers.is_empty() {
            let values = &values.slice(0, SAMPLED_ROWS.min(values.len()));
            *writers = self.factories[usize::from(self.dictionary.unwrap_or_else(|| repeats_enough(values, rows)))]
                .create_column_writers(0)?;
        }
        (0..values.len()).step_by(SLICE_ROWS).try_for_each(|from| {
            monitor.check()?;
            let leaves = compute_leaves(&self.field, &values.slice(from, SLICE_ROWS.min(values.len() - from)))?;
            Ok(writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?)
        })
    }
}

/// One column of the rows, with the column of boxes that is made from it if it is a geometry.
pub struct ColumnEncoder {
    /// Among the rows' columns.
    pub index: usize,
    pub format: ColumnFormat,
    /// For a geometry: its index among the geometries, and its edges.
    pub geometry: Option<(usize, Edges)>,
    pub boxes: Option<ColumnFormat>,
}

pub struct EncodedColumn {
    /// One for each leaf.
    pub chunks: Vec<ArrowColumnChunk>,
    pub box_chunks: Vec<ArrowColumnChunk>,
    pub summary: Summary,
}

impl ColumnEncoder {
    pub fn encode(&self, rows: &Selection, stretches: &[Stretch], monitor: &Monitor) -> Result<EncodedColumn> {
        let (mut writers, mut box_writers, mut summary) = (Vec::new(), Vec::new(), Summary::default());
        for stretch in stretches {
            let values = rows.column(self.index, stretch)?;
            self.format.write(&values, rows.len(), &mut writers, monitor)?;
            let Some((geometry, edges)) = self.geometry else { continue };
            let column = values.as_binary::<i32>();
            let measure = |bytes: Option<&[u8]>| {
                bytes.and_then(|bytes| Some(edges.box_of(bytes, wkb::scan(bytes).ok()?.rect))).unwrap_or_default()
            };
            let boxes =
                rows.boxes(geometry, stretch.rows.clone()).unwrap_or_else(|| column.iter().map(measure).collect());
            column.iter().flatten().for_each(|bytes| summary.kinds.add_wkb(bytes));
            summary.rect.join(&Rect::around(&boxes));
            if let Some(format) = &self.boxes {
                let rounded: Vec<[f32; 4]> = boxes.iter().map(Rect::rounded_outward).collect();
                let side = |side: usize| {
                    Arc::new(Float32Array::from_iter_values(rounded.iter().map(|sides| sides[side]))) as ArrayRef
                };
                let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
                let covering: ArrayRef =
                    Arc::new(StructArray::try_new(FileSchema::box_sides(), (0..4).map(side).collect(), nulls)?);
                format.write(&covering, rows.len(), &mut box_writers, monitor)?;
            }
        }
        let close = |writers: Vec<ArrowColumnWriter>| {
            writers.into_iter().map(ArrowColumnWriter::close).collect::<Result<_, _>>()
        };
        Ok(EncodedColumn { chunks: close(writers)?, box_chunks: close(box_writers)?, summary })
    }
}

/// Rows that lie together are only sliced, so short steps copy least where they cross from batch to batch.
pub fn stretches(rows: &Selection, bytes: usize) -> Vec<Stretch> {
    let gathered = (GATHERED_BYTES / bytes.div_ceil(rows.len()).max(1)).next_multiple_of(SLICE_ROWS).max(SAMPLED_ROWS);
    let (first, step) = if rows.lies_together() { (SAMPLED_ROWS, SLICE_ROWS) } else { (gathered, gathered) };
    let later = (first..rows.len()).step_by(step).map(|start| start..rows.len().min(start + step));
    std::iter::once(0..rows.len().min(first)).chain(later).map(|range| rows.stretch(range)).collect()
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
