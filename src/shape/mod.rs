//! From a source's batches to rows in their final shape: select, rename, cast, filter, reproject, merge.
//!
//! Rows keep their indices through every step, and those that fail or are filtered out go in one pass at the end.

mod geometry;
mod merge;
mod projection;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{DataType, Field, SchemaRef};

use self::geometry::GeometryShaper;
pub(crate) use self::merge::{for_old_readers, union};
pub(crate) use self::projection::{Projection, SourceShape, check_names};
use crate::format::FileSchema;
use crate::geometry::Rect;
use crate::job::{GeoParquetVersion, Options};
use crate::run::{BadRow, Error, NoteKind, Notes, Problem, Result, Revision};
use crate::values::{Batch, Rows, names, numbers, type_name};

/// Shapes the batches of one layer for one output.
pub(crate) struct Shaper {
    projection: Projection,
    /// For each attribute of the output, the projection's column that fills it.
    sources: Vec<Option<usize>>,
    /// For each geometry column of the output, the layer's that fills it.
    geometries: Vec<Option<GeometryShaper>>,
    schema: SchemaRef,
    /// Whether a column whose type cannot hold a value may become text.
    may_widen: bool,
}

pub(crate) struct Shaped {
    pub rows: Rows,
    pub bad: Vec<BadRow>,
    pub filtered: usize,
    pub share: f64,
    pub notes: Notes,
}

impl Shaper {
    pub fn new(projection: Projection, output: &FileSchema, options: &Options) -> Result<Self> {
        let own: Vec<&String> = projection.columns.iter().map(|column| column.field.name()).collect();
        let sources = output.attributes.iter().map(|field| names::position(&own, field.name())).collect();
        let geometry = |(at, column): (usize, &crate::geometry::GeometryColumn)| {
            let found = projection.geometries.iter().enumerate().find(|(own, geometry)| {
                if at == 0 { *own == 0 } else { *own > 0 && geometry.output.name == column.name }
            });
            found
                .map(|(_, geometry)| {
                    GeometryShaper::new(
                        geometry,
                        &projection,
                        output.version == GeoParquetVersion::V2_0,
                        &options.shape,
                    )
                })
                .transpose()
        };
        let geometries = output.geometries.iter().enumerate().map(geometry).collect::<Result<_>>()?;
        let may_widen = options.shape.merge && !options.existing.mode.joins_dataset();
        Ok(Self { projection, sources, geometries, schema: output.rows(), may_widen })
    }

    pub fn apply(&self, mut batch: Batch) -> Result<Shaped> {
        let count = batch.faults.rows();
        let mut scanned = Vec::with_capacity(self.geometries.len());
        for shaper in &self.geometries {
            scanned.push(shaper.as_ref().map(|shaper| shaper.scan(&mut batch)));
        }
        let mut keep = self.projection.cast_and_filter(&mut batch, scanned.first().and_then(Option::as_ref))?;
        let mut columns = Vec::with_capacity(self.schema.fields().len());
        for (field, source) in self.schema.fields().iter().zip(&self.sources) {
            columns.push(match source {
                Some(source) => {
                    let values = self.projection.values(*source, &mut batch)?;
                    self.conform(values, field, &keep, &mut batch)?
                }
                None => new_null_array(field.data_type(), count),
            });
        }
        let mut boxes = Vec::with_capacity(scanned.len());
        for (shaper, scanned) in self.geometries.iter().zip(scanned) {
            let finished = shaper
                .as_ref()
                .zip(scanned)
                .map(|(shaper, scanned)| shaper.finish(scanned, &keep, &mut batch))
                .transpose()?;
            let (wkb, rects) = finished.map_or_else(
                || (new_null_array(&DataType::Binary, count), vec![Rect::EMPTY; count]),
                |done| (Arc::new(done.wkb) as ArrayRef, done.boxes),
            );
            columns.push(wkb);
            boxes.push(rects);
        }
        let (marked, bad) = batch.faults.finish();
        marked.iter().for_each(|row| keep[*row] = false);
        let mut records = RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(count)),
        )?;
        if keep.contains(&false) {
            for rects in &mut boxes {
                *rects = rects.iter().zip(&keep).filter(|(_, keep)| **keep).map(|(rect, _)| *rect).collect();
            }
            records = arrow_select::filter::filter_record_batch(&records, &BooleanArray::from(keep))?;
        }
        let filtered = count - marked.len() - records.num_rows();
        Ok(Shaped { rows: Rows::new(records, boxes), bad, filtered, share: batch.share, notes: batch.notes })
    }

    /// Gives a column the output's type, which differs in a merge, in an append, and for old readers.
    fn conform(&self, values: ArrayRef, field: &Field, keep: &[bool], batch: &mut Batch) -> Result<ArrayRef> {
        let (cast, mut misfits) = self.projection.cast(field.name(), &values, field.data_type(), None)?;
        // Nobody asked for this cast, so it must not make 7 of `007`.
        if let Some(texts) = values.as_string_opt::<i32>().filter(|_| field.data_type().is_numeric()) {
            let is_code = |row: &usize| numbers::is_code(texts.value(*row).trim().as_bytes());
            misfits.extend((0..values.len()).filter(is_code));
        }
        misfits.retain(|row| keep[*row]);
        if !misfits.is_empty()
            && self.projection.old_readers
            && merge::old_type(values.data_type()) == *field.data_type()
        {
            batch.notes.count(misfits.len(), || NoteKind::NanosecondsCut { column: field.name().clone() });
        } else if !misfits.is_empty() && self.may_widen {
            return Err(Error::Revise(Revision::Widening(field.name().clone())));
        } else {
            misfits.into_iter().for_each(|row| {
                batch.faults.mark(row, Problem::wrong_type(field.name(), &values, row, &type_name(field.data_type())))
            });
        }
        Ok(cast)
    }

    /// What the reprojection of the primary geometry does to rows that end up in `extent`.
    pub fn reprojection_notes(&self, extent: &Rect) -> Result<Notes> {
        let transform = self.geometries.first().and_then(|shaper| shaper.as_ref()?.transform.as_ref());
        transform.zip(extent.centre()).map_or(Ok(Notes::default()), |(transform, centre)| transform.notes(centre))
    }
}
