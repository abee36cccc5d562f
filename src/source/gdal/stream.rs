//! GDAL's Arrow stream, for a GeoPackage whose pages cannot be read directly: one in an archive, or one that is open
//! for editing. It is several times quicker than features.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use super::super::reader::{CHUNK_BYTES, Form, RawBatch, RawColumn};
use super::GdalReader;
use super::columns::form_of;
use crate::ffi::{self, FieldKind};
use crate::run::{Emit, Error, Place, Result, Revision, Task};
use crate::values::Faults;

/// Below this the stream's threads and buffers cost more than they save.
const FEWEST_ROWS: u64 = 2000;
/// The stream has failed on wider tables.
const MOST_COLUMNS: usize = 120;

/// Whether the stream is known to give this layer's values unchanged, on the running GDAL.
pub fn is_right_for(reader: &GdalReader) -> bool {
    let keeps = |field: &ffi::FieldInfo| match field.kind {
        FieldKind::Boolean => ffi::gdal_version() >= 3_080_300,
        // It labels zoneless times UTC, and in any mode cuts them to milliseconds.
        FieldKind::DateTime | FieldKind::Time => false,
        // It would round the doubles that such a column may hold.
        FieldKind::Float32 => false,
        // It gives coded values as a dictionary of their labels.
        _ => field.labels.is_none(),
    };
    let driver_streams = reader.source.handles.driver == "GPKG" && reader.loose.is_some() && reader.key.is_some();
    driver_streams
        && reader.rows >= Some(FEWEST_ROWS)
        && reader.fields.len() <= MOST_COLUMNS
        && reader.fields.iter().all(keeps)
}

/// Reads the layer. At any error or warning it gives up, and the general reader says what and where.
pub fn read(reader: &Arc<GdalReader>, emit: Emit<RawBatch>) -> Result<()> {
    let give_up = |cause: String| {
        log::info!("leaving the Arrow stream of {}: {cause}", reader.name);
        Error::Revise(Revision::Reader)
    };
    reader.source.handles.with(|dataset| {
        let mut layer = dataset.layer(reader.source.index).map_err(give_up)?;
        layer.seek(0);
        let options = [format!("MAX_FEATURES_IN_BATCH={}", reader.rows_in(8 * CHUNK_BYTES, 65_536))];
        let mut first = 0;
        for batch in layer.arrow_stream(&options).map_err(give_up)? {
            let (batch, messages, reader) = (batch.map_err(give_up)?, ffi::take_messages(), reader.clone());
            messages.failure.into_iter().chain(messages.warnings).try_for_each(|cause| Err(give_up(cause)))?;
            let from = first;
            first += batch.num_rows() as u64;
            emit(Task::new(batch.get_array_memory_size(), move || {
                raw(&reader, &batch, from).ok_or(Error::Revise(Revision::Reader))
            }))?;
        }
        match ffi::take_failure() {
            Some(cause) => Err(give_up(cause)),
            None if Some(first) != reader.rows => Err(give_up("the count of rows differs".into())),
            None => Ok(()),
        }
    })
}

/// The batch, if it has the expected columns and their text is UTF-8.
fn raw(reader: &GdalReader, batch: &RecordBatch, first: u64) -> Option<RawBatch> {
    let (attributes, geometries) = batch.columns().split_at_checked(1 + reader.fields.len())?;
    let kinds = std::iter::once(FieldKind::Int64).chain(reader.fields.iter().map(|field| field.kind));
    let column = |(array, kind): (&Arc<dyn Array>, FieldKind)| {
        let declared = if let Form::Typed(declared) = form_of(kind) { declared } else { DataType::Utf8 };
        (*array.data_type() == declared && (kind != FieldKind::Text || array.to_data().validate_full().is_ok()))
            .then(|| RawColumn::Typed(array.clone()))
    };
    let rows = batch.num_rows() as u64;
    Some(RawBatch {
        columns: attributes.iter().zip(kinds).map(column).collect::<Option<_>>()?,
        geometries: geometries
            .iter()
            .map(|wkb| wkb.as_binary_opt().cloned())
            .collect::<Option<Vec<_>>>()
            .filter(|all| all.len() == reader.geometry_count)?,
        faults: Faults::new(Place::Feature, first + 1..=first + rows),
        share: rows as f64 / reader.rows? as f64,
        ..RawBatch::default()
    })
}
