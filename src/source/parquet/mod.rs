//! Parquet and GeoParquet, as one file or as a dataset. Row groups are read on all threads.

mod intervals;
mod keys;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, RecordBatch, UInt32Array, new_null_array};
use arrow_schema::{DataType, Field};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

pub use self::keys::Keys;
use super::coordinates::is_geometry_name;
use super::reader::{CHUNK_BYTES, Form, RawBatch, RawColumn, RawField, RawLayer, Reader, Scan, Traits};
use super::{Input, LayerEntry, Location};
use crate::format::{Footer, StoredGeometry};
use crate::geometry::{Crs, GeometryColumn};
use crate::run::{Emit, Error, NoteKind, Notes, Place, Problem, Result, Task};
use crate::values::Faults;
use crate::values::cast::{Caster, arrow_cast, widened};
use crate::values::type_name;

/// A row group up to this size is one task. A larger one is read in pieces, in order.
const GROUP_TASK_BYTES: i64 = 32 << 20;

pub fn entry(root: &Location, files: Vec<Location>, keys: Keys) -> LayerEntry {
    let (name, location) = (if keys == Keys::Described { root.stem() } else { root.name() }, root.clone());
    LayerEntry::new(root, name, move || open(&location, &files, keys))
}

/// A file's footer, its geometry columns and the names of its intervals. Without metadata, a binary column named like
/// a geometry counts as one.
fn describe(input: &Input) -> Result<(Footer, Vec<StoredGeometry>, Vec<String>)> {
    let mut footer = Footer::read(input).map_err(|cause| input.failed(cause))?;
    let intervals = intervals::read_as_bytes(&mut footer).map_err(|cause| input.failed(cause))?;
    let mut geometries = footer.geometries().map_err(|cause| input.failed(cause))?;
    if geometries.is_empty() && !footer.is_ours() {
        let fields = footer.reader.schema().fields().iter().enumerate();
        let likely = fields
            .filter(|(_, field)| {
                *field.data_type() == DataType::Binary
                    && is_geometry_name(field.name())
                    && !field.name().eq_ignore_ascii_case("shape")
            })
            .take(1);
        let column = |field: &Field| GeometryColumn { name: field.name().clone(), ..GeometryColumn::default() };
        geometries.extend(likely.map(|(index, field)| StoredGeometry {
            column: column(field),
            index,
            encoding: "WKB".into(),
            covering: None,
            measured: false,
        }));
    }
    Ok((footer, geometries, intervals))
}

fn open(root: &Location, files: &[Location], keys: Keys) -> Result<RawLayer> {
    let (mut fields, mut geometries, mut counts) = (Vec::<Field>::new(), Vec::<GeometryColumn>::new(), Vec::new());
    let (mut traits, mut stored_keys, mut notes) =
        (Traits { table: true, ..Traits::default() }, None, Notes::default());
    for file in files {
        let (footer, stored, intervals) = describe(&file.open()?)?;
        let is_derived = |field: &Field| {
            stored.iter().any(|geometry| {
                geometry.column.name == *field.name() || geometry.covering.as_ref() == Some(field.name())
            })
        };
        let mut known = position_finder(fields.iter().map(|field| field.name().clone()).collect());
        for field in footer.reader.schema().fields().iter().filter(|field| !is_derived(field)) {
            let mut data_type = Footer::read_type(field.data_type());
            if intervals.contains(field.name()) {
                data_type = DataType::Utf8;
                notes.state(NoteKind::Retyped {
                    column: field.name().clone(),
                    from: "interval".into(),
                    to: "text".into(),
                });
            }
            match known(field.name()).map(|at| &mut fields[at]) {
                Some(known) => known.set_data_type(widened(known.data_type(), &data_type)),
                None => fields.push(field.as_ref().clone().with_data_type(data_type)),
            }
        }
        for StoredGeometry { column, measured, .. } in stored {
            (traits.measured, traits.table) = (traits.measured || measured, false);
            match geometries.iter().find(|known| known.name == column.name) {
                Some(known) if !Crs::agree(known.crs.as_ref(), column.crs.as_ref()) || known.edges != column.edges => {
                    let [first, other] = [known, &column].map(|column| Crs::label(column.crs.as_ref()));
                    return Err(Error::unreadable(
                        file,
                        format!("its CRS ({other}) or edges differ from those of the files before it ({first})"),
                    ));
                }
                Some(_) => {}
                None => geometries.push(column),
            }
        }
        stored_keys = stored_keys.or(footer.is_ours().then(|| footer.hive_keys()));
        counts.push(footer.rows());
    }
    if files.is_empty() {
        return Err(Error::NotVectorData { origin: root.to_string(), cause: "the dataset has no files".into() });
    }
    let mut columns: Vec<(Field, Option<ArrayRef>)> = fields.into_iter().map(|field| (field, None)).collect();
    for key in keys.columns(root, files, stored_keys, &mut notes)? {
        if !columns.iter().any(|(field, _)| *field.name() == key.name) {
            columns.insert(
                key.position.min(columns.len()),
                (Field::new(key.name, key.values.data_type().clone(), true), Some(key.values)),
            );
        }
    }
    let raw = |(field, _): &(Field, _)| {
        let own = field
            .metadata()
            .iter()
            .filter(|(key, _)| !key.starts_with("ARROW:extension") && !key.starts_with("PARQUET:"));
        RawField {
            metadata: own.map(|(key, value)| (key.clone(), value.clone())).collect(),
            ..RawField::new(field.name(), Form::Typed(field.data_type().clone()))
        }
    };
    let (fields, rows) = (columns.iter().map(raw).collect(), counts.iter().sum());
    let reader = ParquetReader {
        files: files.to_vec(),
        columns,
        geometries: geometries.iter().map(|column| column.name.clone()).collect(),
        rows,
    };
    let format = if geometries.is_empty() { "Parquet" } else { "GeoParquet" };
    Ok(RawLayer { geometries, rows: Some(rows), notes, traits, ..RawLayer::new(format, fields, reader) })
}

/// Finds the positions of names, each only once, so that two columns of one name stay apart.
fn position_finder(names: Vec<String>) -> impl FnMut(&str) -> Option<usize> {
    let mut all = HashMap::<String, VecDeque<usize>>::new();
    names.into_iter().enumerate().for_each(|(at, name)| all.entry(name).or_default().push_back(at));
    move |name| all.get_mut(name)?.pop_front()
}

struct ParquetReader {
    files: Vec<Location>,
    /// A key's column comes with its value for each file.
    columns: Vec<(Field, Option<ArrayRef>)>,
    geometries: Vec<String>,
    rows: u64,
}

/// An open file of the layer.
struct Part {
    reader: Arc<ParquetReader>,
    index: usize,
    input: Input,
    footer: Footer,
    geometries: Vec<StoredGeometry>,
    intervals: Vec<String>,
}

impl Reader for ParquetReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let (stretches, mut first) = (scan.ranges(self.rows), 0);
        for (index, file) in self.files.iter().enumerate() {
            let input = file.open()?;
            let (footer, geometries, intervals) = describe(&input)?;
            let part = Arc::new(Part { reader: self.clone(), index, input, footer, geometries, intervals });
            for (group, metadata) in part.footer.reader.metadata().row_groups().iter().enumerate() {
                let rows = metadata.num_rows().max(0) as u64;
                // A sample takes its share of each group from the group's start, which needs no skipping.
                let wanted: u64 = stretches
                    .iter()
                    .map(|range| range.end.min(first + rows).saturating_sub(range.start.max(first)))
                    .sum();
                // Dictionary-encoded text is far larger once read.
                let unencoded: i64 = metadata
                    .columns()
                    .iter()
                    .map(|column| column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size()))
                    .sum();
                let bytes = unencoded.max(metadata.num_rows().saturating_mul(8 * metadata.num_columns() as i64)).max(1);
                if wanted > 0 && bytes <= GROUP_TASK_BYTES && part.input.seeks_quickly() {
                    let part = part.clone();
                    emit(Task::new(bytes as usize, move || {
                        part.batches(group, wanted, wanted)?
                            .next()
                            .map_or(Err(part.input.failed("a row group is empty")), |batch| part.raw(batch?, first))
                    }))?;
                } else if wanted > 0 {
                    let (piece, mut at) =
                        ((rows as f64 * (4 * CHUNK_BYTES) as f64 / bytes as f64).max(1.0) as u64, first);
                    for batch in part.batches(group, wanted, piece)? {
                        let (batch, part, from) = (batch?, part.clone(), at);
                        at += batch.num_rows() as u64;
                        emit(Task::new(batch.get_array_memory_size(), move || part.raw(batch, from)))?;
                    }
                }
                first += rows;
            }
        }
        Ok(())
    }
}

impl Part {
    /// The first `rows` rows of a group, without the covering columns. Fewer than that is an error.
    fn batches(&self, group: usize, rows: u64, batch_rows: u64) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let fields = self.footer.reader.schema().fields();
        let wanted = (0..fields.len()).filter(|index| {
            !self.geometries.iter().any(|geometry| geometry.covering.as_ref() == Some(fields[*index].name()))
        });
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.input.clone(), self.footer.reader.clone());
        let builder = builder
            .with_projection(ProjectionMask::roots(self.footer.reader.parquet_schema(), wanted))
            .with_row_groups(vec![group]);
        let damaged = move |cause: &dyn std::fmt::Display| {
            self.input.failed(format!("row group {} is damaged ({cause})", group + 1))
        };
        let mut batches = builder
            .with_limit(rows as usize)
            .with_batch_size(batch_rows as usize)
            .build()
            .map_err(|cause| damaged(&cause))?;
        let mut left = rows;
        Ok(std::iter::from_fn(move || {
            let expected = std::num::NonZero::new(left.min(batch_rows))?.get();
            left -= expected;
            Some(match batches.next() {
                Some(Err(cause)) => Err(damaged(&cause)),
                Some(Ok(batch)) if batch.num_rows() as u64 == expected => Ok(batch),
                _ => Err(damaged(&"it has fewer rows than its footer says")),
            })
        }))
    }

    fn raw(&self, batch: RecordBatch, first: u64) -> Result<RawBatch> {
        let rows = batch.num_rows();
        let mut raw = RawBatch {
            faults: Faults::new(Place::Row, first + 1..=first + rows as u64),
            share: rows as f64 / self.reader.rows as f64,
            ..RawBatch::default()
        };
        let mut position =
            position_finder(batch.schema_ref().fields().iter().map(|field| field.name().clone()).collect());
        for (field, key) in &self.reader.columns {
            let array = match (key, position(field.name()).map(|at| batch.column(at))) {
                (Some(values), _) => {
                    arrow_select::take::take(values, &UInt32Array::from_value(self.index as u32, rows), None)?
                }
                (None, Some(array)) if self.intervals.contains(field.name()) => intervals::as_text(array),
                (None, Some(array)) if Footer::read_type(array.data_type()) == *field.data_type() => {
                    arrow_cast(array, field.data_type())?
                }
                (None, Some(array)) => {
                    let (cast, misfits) = Caster::default().cast(array, field.data_type(), None)?;
                    misfits.into_iter().for_each(|row| {
                        raw.faults
                            .mark(row, Problem::wrong_type(field.name(), array, row, &type_name(field.data_type())))
                    });
                    cast
                }
                (None, None) => new_null_array(field.data_type(), rows),
            };
            raw.columns.push(RawColumn::Typed(array));
        }
        for name in &self.reader.geometries {
            let stored =
                self.geometries.iter().find(|geometry| geometry.column.name == *name).zip(batch.column_by_name(name));
            let wkb = stored
                .map(|(geometry, values)| geometry.wkb(values))
                .transpose()
                .map_err(|cause| self.input.failed(cause))?;
            raw.geometries.push(wkb.unwrap_or_else(|| BinaryArray::new_null(rows)));
        }
        Ok(raw)
    }
}
