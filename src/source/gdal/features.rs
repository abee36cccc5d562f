//! The general reader: one feature at a time, with GDAL's error state checked after each.

use std::sync::Arc;

use super::super::reader::{CHUNK_BYTES, REST_IS_LOST, RawBatch, Scan};
use super::columns::ColumnBuilder;
use super::quirks::label_of;
use super::sqlite::LooseTable;
use super::{GdalReader, MAPINFO, Route, SHAPEFILE, warnings};
use crate::ffi::{self, Feature, FieldKind, FieldValue, Layer};
use crate::geometry::WkbBuilder;
use crate::geometry::repair::from_hex;
use crate::run::{Emit, Error, Place, Problem, Result, Revision, Task};
use crate::values::Faults;

const CHUNK_ROWS: u64 = 8192;
/// A range of rows that turns out this large is not safe to hold at once.
const RANGE_BYTES: usize = 256 << 20;
/// After this many failures in a row, the rest of the layer is given up.
const MOST_FAILURES: u64 = 100;

struct BatchBuilder<'a> {
    reader: &'a GdalReader,
    key: Option<ColumnBuilder>,
    /// Each with its place among the columns that SQLite gives as text, if it is one of them.
    columns: Vec<(ColumnBuilder, Option<usize>)>,
    geometries: Vec<WkbBuilder>,
    faults: Faults,
    bytes: usize,
}

impl<'a> BatchBuilder<'a> {
    fn new(reader: &'a GdalReader) -> Self {
        let column = |(index, info): (usize, &ffi::FieldInfo)| {
            let text = reader
                .loose
                .as_ref()
                .and_then(|table| table.as_text.iter().position(|field| *field == index))
                .filter(|_| reader.is_read_as_text(index));
            (ColumnBuilder::new(if text.is_some() { FieldKind::Text } else { info.kind }), text)
        };
        Self {
            reader,
            key: reader.key.as_ref().map(|_| ColumnBuilder::new(FieldKind::Int64)),
            columns: reader.fields.iter().enumerate().map(column).collect(),
            geometries: (0..reader.geometry_count).map(|_| WkbBuilder::with_capacity(0, 0)).collect(),
            faults: Faults::new(Place::Feature, []),
            bytes: 0,
        }
    }

    fn push(&mut self, number: u64, mut feature: Feature, mut texts: Option<Feature>) {
        let row = self.faults.push(number);
        self.key.iter_mut().for_each(|key| drop(key.push(FieldValue::Integer(feature.id()))));
        for (index, (column, text)) in self.columns.iter_mut().enumerate() {
            let mut unpacked = Vec::new();
            let value = match text.zip(texts.as_mut()) {
                Some((at, texts)) => match texts.value(at, FieldKind::Text) {
                    FieldValue::Bytes([b'x', hex @ ..])
                        if self.reader.loose.as_ref().is_some_and(|table| table.in_hex.contains(&index)) =>
                    {
                        unpacked = from_hex(hex).unwrap_or_default();
                        FieldValue::Bytes(&unpacked)
                    }
                    text => text,
                },
                None => match self.reader.mended.get(index).copied().flatten() {
                    Some(how) => how.value(&self.reader.source, &mut feature, (index, column.kind), &mut unpacked),
                    None => feature.value(index, column.kind),
                },
            };
            match column.push(value) {
                Ok(bytes) => self.bytes += bytes + 8,
                Err(cause) => self.faults.mark(
                    row,
                    Problem::Damaged(format!(
                        "column '{}' {cause}",
                        String::from_utf8_lossy(&self.reader.fields[index].name)
                    )),
                ),
            }
        }
        for (index, wkb) in self.geometries.iter_mut().enumerate() {
            let before = wkb.bytes.len();
            let present = feature.write_geometry(index, &mut wkb.bytes);
            self.bytes += wkb.bytes.len() - before;
            self.faults.end_geometry(row, wkb, Ok(present));
        }
    }

    fn finish(self, share: f64) -> Result<RawBatch> {
        let columns = self
            .key
            .into_iter()
            .chain(self.columns.into_iter().map(|(column, _)| column))
            .map(ColumnBuilder::finish)
            .collect::<Result<_>>()?;
        let geometries = self.geometries.into_iter().map(WkbBuilder::finish).collect();
        Ok(RawBatch { columns, geometries, faults: self.faults, share, notes: warnings(), ..RawBatch::default() })
    }
}

/// A place in a layer, and in the texts that go with it.
struct Cursor<'a> {
    reader: &'a GdalReader,
    layer: Layer<'a>,
    texts: Option<Layer<'a>>,
    /// How many features have been read or lost, from the layer's start.
    position: u64,
    /// The share of an interleaved stream that is read.
    done: f64,
    failures: u64,
    ended: bool,
}

impl<'a> Cursor<'a> {
    fn new(reader: &'a GdalReader, dataset: &'a ffi::Dataset) -> Result<Self> {
        let failed = |cause| Error::unreadable(&reader.source.handles.origin, cause);
        let mut layer = reader.source.layer(dataset)?;
        let texts = reader
            .loose
            .as_ref()
            .and_then(|table| table.texts_query.as_ref())
            .map(|sql| dataset.query(sql))
            .transpose()
            .map_err(failed)?;
        reader.guessed.keys().for_each(|field| layer.read_as_text(*field));
        if reader.loose.is_some() && reader.source.handles.driver == "SQLite" {
            // GDAL would fail on the values that are read as text for that very reason.
            let as_text = reader.fields.iter().enumerate().filter(|(index, _)| reader.is_read_as_text(*index));
            let known = layer.fields().len();
            let names = as_text
                .filter(|(index, _)| *index < known)
                .map(|(_, field)| String::from_utf8_lossy(&field.name).into());
            layer.ignore(&names.collect::<Vec<_>>());
        }
        match reader.route {
            Route::Interleaved => layer.restart_interleaved(),
            _ => drop(layer.seek(0)),
        }
        Ok(Self { reader, layer, texts, position: 0, done: 0.0, failures: 0, ended: false })
    }

    fn seek(&mut self, position: u64) -> Result<()> {
        (self.position, self.ended) = (position, false);
        self.layer.seek(position).then_some(()).ok_or(Error::Revise(Revision::Reader))
    }

    /// Reads up to the feature at `end`, or until the batch holds `most_bytes`.
    fn batch(&mut self, end: u64, most_bytes: usize) -> Result<RawBatch> {
        let (mut batch, start, done) = (BatchBuilder::new(self.reader), self.position, self.done);
        let driver = self.reader.source.handles.driver.as_str();
        while self.position < end && batch.bytes < most_bytes && !self.ended {
            let feature = match self.reader.route {
                Route::Interleaved => {
                    self.layer.next_interleaved().map(|(feature, done)| (feature, self.done = done).0)
                }
                _ => self.layer.next_feature(),
            };
            // A Shapefile's deleted rows are passed over, but count in its ranges.
            let at =
                feature.as_ref().filter(|_| driver == SHAPEFILE).map_or(self.position, |feature| feature.id() as u64);
            match (feature, ffi::take_failure()) {
                _ if at >= end => {
                    self.position = end;
                    self.layer.seek(end);
                    break;
                }
                (Some(mut feature), None) => {
                    if driver == MAPINFO && self.reader.mended.is_empty() && label_of(feature.style()).is_some() {
                        return Err(Error::Revise(Revision::Reader));
                    }
                    self.failures = 0;
                    batch.push(at + 1, feature, self.texts.as_mut().and_then(Layer::next_feature));
                }
                (Some(_), Some(_)) if self.reader.loose.as_ref().is_some_and(LooseTable::is_unchecked) => {
                    return Err(Error::Revise(Revision::Reader));
                }
                (Some(_), Some(cause)) => {
                    self.texts.iter_mut().for_each(|texts| drop(texts.next_feature()));
                    batch.faults.lose(at + 1, 1, cause);
                }
                (None, Some(cause)) => {
                    // Only these drivers go on from the next row. Others would repeat the error or start over.
                    self.failures += 1;
                    self.ended =
                        self.failures >= MOST_FAILURES || !matches!(driver, SHAPEFILE | "OpenFileGDB" | "GeoJSONSeq");
                    let left = self
                        .reader
                        .rows
                        .unwrap_or(0)
                        .min(if self.reader.route == Route::Ranges { end } else { u64::MAX })
                        .saturating_sub(at);
                    let rest = if self.ended && left == 0 { REST_IS_LOST } else { "" };
                    let cause = cause + rest;
                    batch.faults.lose(at + 1, if self.ended { left.max(1) } else { 1 }, cause);
                }
                (None, None) => {
                    self.ended = true;
                    // These drivers' counts are exact, and they end without a word when rows are missing.
                    if let Some(rows) = self.reader.rows.filter(|rows| {
                        at < *rows
                            && (matches!(driver, "FlatGeobuf" | "OpenFileGDB" | "WFS")
                                || self.reader.source.beside.records.is_some())
                    }) {
                        if driver == "WFS" {
                            let cure =
                                format!("If it gives {at} at a time, set the variable OGR_WFS_PAGE_SIZE to that");
                            let cause = format!("it gave {at} of its {rows} features, and no more. {cure}");
                            return Err(crate::run::Error::unreadable(&self.reader.source.handles.origin, cause));
                        }
                        batch.faults.lose(at + 1, rows.min(end.max(at + 1)) - at, "it ends before its last feature");
                    }
                    break;
                }
            }
            self.position = at + 1;
        }
        let share =
            self.reader.rows.map_or(self.done - done, |rows| (self.position - start) as f64 / rows.max(1) as f64);
        batch.finish(share)
    }
}

pub fn read_serially(reader: &Arc<GdalReader>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
    reader.source.handles.with(|dataset| {
        let mut cursor = Cursor::new(reader, dataset)?;
        let stretches = scan.ranges(reader.rows.unwrap_or(0));
        let by_key = reader.loose.as_ref().zip(reader.key.as_ref()).filter(|_| stretches.len() > 1);
        if let Some(filters) = by_key.and_then(|(table, key)| table.stretch_filters(dataset, key, &stretches)) {
            return filters.into_iter().try_for_each(|(filter, texts)| {
                cursor.texts = texts.and_then(|sql| dataset.query(&sql).ok());
                cursor.layer.filter(Some(&filter));
                (cursor.position, cursor.ended) = (0, false);
                let batch = cursor.batch(stretches[0].end, 16 * CHUNK_BYTES);
                cursor.layer.filter(None);
                emit(Task::ready(CHUNK_BYTES, batch?))
            });
        }
        while !cursor.ended {
            let batch = cursor.batch(cursor.position + CHUNK_ROWS, CHUNK_BYTES.max(reader.fields.len() * 8192))?;
            let bytes = batch.geometries.iter().map(|wkb| wkb.value_data().len()).sum::<usize>();
            emit(Task::ready(bytes.max(2 * CHUNK_BYTES), batch))?;
        }
        Ok(())
    })
}

pub fn read_ranges(reader: &Arc<GdalReader>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
    let step = reader.rows_in(4 * CHUNK_BYTES, CHUNK_ROWS);
    let pieces = scan
        .ranges(reader.rows.unwrap_or(0))
        .into_iter()
        .flat_map(|rows| rows.clone().step_by(step as usize).map(move |start| start..rows.end.min(start + step)));
    pieces.into_iter().try_for_each(|rows| {
        let reader = reader.clone();
        emit(Task::new(4 * CHUNK_BYTES, move || {
            reader.source.handles.with(|dataset| {
                let mut cursor = Cursor::new(&reader, dataset)?;
                cursor.seek(rows.start)?;
                let batch = cursor.batch(rows.end, RANGE_BYTES)?;
                if cursor.ended || cursor.position >= rows.end {
                    Ok(batch)
                } else {
                    Err(Error::Revise(Revision::Reader))
                }
            })
        }))
    })
}
