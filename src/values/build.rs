//! Reading a column's cells into an Arrow array.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Float64Type, Int32Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
    TimestampNanosecondType,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, PrimitiveArray, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::Field;
use jiff::tz::TimeZone;

use super::times::DateOrder;
use super::{Cells, Decoder, Dialect, Reading, Span, json, numbers};
use crate::geometry::NullRows;
use crate::run::{NoteKind, Notes, TextReason};

/// What reading cells depends on, besides the cells.
#[derive(Clone, Debug)]
pub struct Rules {
    pub decoder: Decoder,
    /// For times without an offset, in a column that also has offsets.
    pub zone: TimeZone,
}

/// An array, with nulls in the rows that could not be read.
pub struct Built {
    pub array: ArrayRef,
    /// Rows that do not fit the reading.
    pub misfits: Vec<usize>,
    /// Rows whose bytes are not in the encoding.
    pub undecodable: Vec<usize>,
    pub notes: Notes,
}

impl Rules {
    pub fn build(&self, column: &str, cells: &Cells, dialect: Dialect, reading: &Reading) -> Built {
        let mut builder =
            Builder { rules: self, dialect, misfits: Vec::new(), undecodable: Vec::new(), counts: Counts::default() };
        let array = builder.array(cells, reading);
        let (counts, mut notes, column) = (builder.counts, Notes::default(), || column.to_string());
        notes.count(counts.markers, || NoteKind::NullMarkers { column: column() });
        notes.count(counts.extra_digits, || NoteKind::ExtraDigits { column: column() });
        notes.count(counts.zoneless, || NoteKind::ZoneAssumed {
            column: column(),
            zone: self.zone.iana_name().unwrap_or("UTC").into(),
        });
        notes.count(counts.stringified, || NoteKind::KeptAsText { column: column(), reason: TextReason::MixedValues });
        Built { array, misfits: builder.misfits, undecodable: builder.undecodable, notes }
    }
}

#[derive(Default)]
struct Counts {
    markers: usize,
    extra_digits: usize,
    zoneless: usize,
    /// JSON numbers and booleans in a column that also has strings.
    stringified: usize,
}

struct Builder<'a> {
    rules: &'a Rules,
    dialect: Dialect,
    misfits: Vec<usize>,
    undecodable: Vec<usize>,
    counts: Counts,
}

impl Builder<'_> {
    fn array(&mut self, cells: &Cells, reading: &Reading) -> ArrayRef {
        let (dialect, strictness) = (self.dialect, self.dialect.strictness());
        match *reading {
            Reading::Text => self.text(cells),
            Reading::Blank => {
                let word = |cell: &[u8]| {
                    dialect == Dialect::Table && fast_float2::parse(cell).is_ok_and(|value: f64| !value.is_finite())
                };
                let value = |cell: &[u8]| !(cell.is_empty() || dialect.is_marker(cell) || word(cell));
                self.misfits.extend(cells.iter().position(|cell| cell.is_some_and(|cell| value(cell.trim_ascii()))));
                self.text(cells)
            }
            Reading::Boolean => {
                let values =
                    cells.iter().enumerate().map(|(row, cell)| self.read(row, cell, |cell, _| dialect.boolean(cell)));
                Arc::new(values.collect::<BooleanArray>())
            }
            Reading::Int32 => {
                Arc::new(self.values::<Int32Type>(cells, |cell, _| numbers::integer(cell, strictness)?.try_into().ok()))
            }
            Reading::Int64 => Arc::new(self.values::<Int64Type>(cells, |cell, _| numbers::integer(cell, strictness))),
            Reading::Double(notation) => Arc::new(self.values::<Float64Type>(cells, |cell, counts| {
                // A .dbf file pads its numbers with a double's own noise.
                counts.extra_digits += usize::from(!dialect.is_declared() && numbers::has_extra_digits(cell));
                numbers::double(cell, notation, strictness)
            })),
            Reading::Date(order) => Arc::new(self.values::<Date32Type>(cells, |cell, _| {
                dialect.moment(cell, order).filter(|at| at.clock.is_none()).map(|at| at.days)
            })),
            Reading::Time => Arc::new(self.values::<Time64MicrosecondType>(cells, |cell, _| dialect.time(cell))),
            Reading::Timestamp { order, zoned, nanos: true } => Arc::new(
                self.timestamps::<TimestampNanosecondType>(cells, order, zoned, 1).with_data_type(reading.data_type()),
            ),
            Reading::Timestamp { order, zoned, nanos: false } => Arc::new(
                self.timestamps::<TimestampMicrosecondType>(cells, order, zoned, 1000)
                    .with_data_type(reading.data_type()),
            ),
            Reading::List(ref item) => self.lists(cells, item),
        }
    }

    #[inline]
    fn read<T>(
        &mut self,
        row: usize,
        cell: Option<&[u8]>,
        parse: impl Fn(&[u8], &mut Counts) -> Option<T>,
    ) -> Option<T> {
        let cell = cell?.trim_ascii();
        let value = parse(cell, &mut self.counts);
        match value {
            None if self.dialect.is_marker(cell) => self.counts.markers += 1,
            None if !cell.is_empty() => self.misfits.push(row),
            _ => {}
        }
        value
    }

    #[inline]
    fn values<T: ArrowPrimitiveType>(
        &mut self,
        cells: &Cells,
        parse: impl Fn(&[u8], &mut Counts) -> Option<T::Native>,
    ) -> PrimitiveArray<T> {
        let mut nulls = NullRows::default();
        let values = cells.iter().enumerate().map(|(row, cell)| {
            let value = self.read(row, cell, &parse);
            nulls.append(value.is_some());
            value.unwrap_or_default()
        });
        PrimitiveArray::new(values.collect::<Vec<_>>().into(), nulls.finish())
    }

    fn timestamps<T: ArrowPrimitiveType<Native = i64>>(
        &mut self,
        cells: &Cells,
        order: DateOrder,
        zoned: bool,
        tick: i64,
    ) -> PrimitiveArray<T> {
        let (dialect, zone) = (self.dialect, &self.rules.zone);
        self.values(cells, |cell, counts| {
            let moment = dialect.moment(cell, order).filter(|moment| moment.clock.unwrap_or(0) % tick == 0)?;
            counts.zoneless += usize::from(zoned && moment.offset_seconds.is_none());
            let nanos = if zoned {
                moment.instant_nanos(zone)?
            } else {
                moment.offset_seconds.is_none().then(|| moment.local_nanos())?
            };
            (nanos / i128::from(tick)).try_into().ok()
        })
    }

    fn text(&mut self, cells: &Cells) -> ArrayRef {
        let mut bytes = Vec::with_capacity(cells.iter().flatten().map(<[u8]>::len).sum());
        let (mut ends, mut nulls) = (Vec::with_capacity(cells.len() + 1), NullRows::default());
        ends.push(0);
        for (row, cell) in cells.iter().enumerate() {
            match cell {
                Some(cell) if self.dialect == Dialect::Json => {
                    let has_no_other_type =
                        matches!(cell[0], b'"' | b'[' | b'{') || cell.len() > 18 && numbers::is_whole(cell);
                    self.counts.stringified += usize::from(!has_no_other_type);
                    if !json::write_text(cell, &mut bytes) {
                        self.undecodable.push(row);
                    }
                }
                Some(cell) => bytes.extend_from_slice(cell),
                None => {}
            }
            nulls.append(cell.is_some());
            ends.push(bytes.len() as i32);
        }
        let (ends, bytes, nulls) = (OffsetBuffer::new(ends.into()), Buffer::from(bytes), nulls.finish());
        // Most text needs no recoding, which one pass over the whole column proves.
        let decoder = &self.rules.decoder;
        if let Some(Ok(text)) =
            decoder.keeps(&bytes).then(|| StringArray::try_new(ends.clone(), bytes.clone(), nulls.clone()))
        {
            return Arc::new(text);
        }
        let raw = BinaryArray::new(ends, bytes, nulls);
        let decoded = raw.iter().enumerate().map(|(row, cell)| {
            let text = decoder.decode(cell?);
            self.undecodable.extend(text.is_none().then_some(row));
            text
        });
        Arc::new(decoded.collect::<StringArray>())
    }

    fn lists(&mut self, cells: &Cells, item: &Reading) -> ArrayRef {
        let mut items = Cells { bytes: cells.bytes.clone(), spans: Vec::new() };
        let (mut ends, mut nulls) = (vec![0], NullRows::default());
        let mut misfits = Vec::new();
        for (row, cell) in cells.iter().enumerate() {
            let fitting = |list: &Vec<Option<&[u8]>>| {
                *item != Reading::Text || list.iter().flatten().all(|text| json::quoted(text).is_some())
            };
            let list = cell.and_then(json::items).filter(fitting);
            misfits.extend((cell.is_some() && list.is_none()).then_some(row));
            nulls.append(list.is_some());
            items.spans.extend(
                list.into_iter().flatten().map(|text| text.map_or(Span::NULL, |text| Span::of(text, &cells.bytes))),
            );
            ends.push(items.len() as i32);
        }
        let values = self.array(&items, item);
        for rows in [&mut self.misfits, &mut self.undecodable] {
            rows.iter_mut().for_each(|at| *at = ends.partition_point(|end| *end as usize <= *at) - 1);
        }
        self.misfits.extend(misfits);
        let field = Arc::new(Field::new("element", item.data_type(), true));
        Arc::new(ListArray::new(field, OffsetBuffer::new(ends.into()), values, nulls.finish()))
    }
}
