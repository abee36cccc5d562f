//! SQLite's records as columns. `None` means a value that its column's declared type cannot hold, or damage.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Int64Array, PrimitiveArray};

use super::super::super::reader::{RawBatch, RawColumn};
use super::super::GdalReader;
use super::super::columns::as_float32;
use super::pages::{Database, Row, varint};
use super::{PlainTable, Stored};
use crate::ffi::FieldKind;
use crate::geometry::{NullRows, WkbBuilder};
use crate::run::Place;
use crate::values::{Cells, Faults, Span};

/// A value's serial type, which gives its kind and length, and where it starts.
#[derive(Clone, Copy, Default)]
struct Value {
    serial: u32,
    start: u32,
}

const NULL: u32 = 0;
const REAL: u32 = 7;

impl Value {
    #[inline]
    fn length(self) -> usize {
        [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0]
            .get(self.serial as usize)
            .copied()
            .unwrap_or_else(|| (self.serial as usize - 12) / 2)
    }

    /// Text or a blob.
    #[inline]
    fn span(self) -> Option<Span> {
        match self.serial {
            NULL => Some(Span::NULL),
            12.. => Some(Span::new(self.start as usize, self.start as usize + self.length())),
            _ => None,
        }
    }

    /// The value's bytes as a signed big-endian number. Eight more bytes always follow the last record.
    #[inline]
    fn bits(self, bytes: &[u8]) -> Option<i64> {
        Some(i64::from_be_bytes(*bytes.get(self.start as usize..)?.first_chunk()?) >> (64 - 8 * self.length()))
    }

    #[inline]
    fn integer(self, bytes: &[u8]) -> Option<i64> {
        match self.serial {
            1..=6 => self.bits(bytes),
            8 | 9 => Some(i64::from(self.serial) - 8),
            _ => None,
        }
    }

    /// SQLite stores a whole number in a column of reals as an integer.
    #[inline]
    fn real(self, bytes: &[u8]) -> Option<f64> {
        if self.serial == REAL {
            self.bits(bytes).map(|bits| f64::from_bits(bits as u64))
        } else {
            self.integer(bytes).filter(|whole| crate::values::numbers::fits_a_double(*whole)).map(|whole| whole as f64)
        }
    }
}

pub fn can_read(kind: FieldKind) -> bool {
    use FieldKind::*;
    matches!(kind, Boolean | Int16 | Int32 | Int64 | Float32 | Float64 | Text | Binary | Date | DateTime)
}

pub fn decode(reader: &GdalReader, table: &PlainTable, database: &Database, leaves: &[u32]) -> Option<RawBatch> {
    let (rows, mut bytes) = database.rows(leaves)?;
    let mut values = vec![vec![Value::default(); rows.len()]; table.columns.len()];
    for (row, Row { record, .. }) in rows.iter().enumerate() {
        let (mut at, mut count) = (record.start, 0);
        let header = &bytes
            [..record.start.checked_add(varint(&bytes, &mut at)?.try_into().ok()?).filter(|end| *end <= record.end)?];
        let mut start = header.len();
        while at < header.len() {
            let value = Value { serial: varint(header, &mut at)?.try_into().ok()?, start: start as u32 };
            (values.get_mut(count)?[row], count, start) = (value, count + 1, start + value.length());
        }
        if start != record.end || count < table.fewest_columns {
            return None;
        }
    }
    bytes.extend([0; 8]);
    let (bytes, mut batch) = (
        Arc::new(bytes),
        RawBatch { faults: Faults::new(Place::Feature, rows.iter().map(|row| row.key as u64)), ..RawBatch::default() },
    );
    let mut fields: Vec<Option<RawColumn>> = reader.fields.iter().map(|_| None).collect();
    for (stored, values) in table.columns.iter().zip(&values) {
        match *stored {
            Stored::Key if values.iter().all(|value| value.serial == NULL) => {}
            Stored::Key => return None,
            Stored::Geometry => batch.geometries.push(geometries(values, &bytes)?),
            Stored::Field(index) => fields[index] = Some(column(reader.fields[index].kind, values, &bytes)?),
        }
    }
    let keys = RawColumn::Typed(Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.key))));
    Some(RawBatch { columns: std::iter::once(Some(keys)).chain(fields).collect::<Option<_>>()?, ..batch })
}

fn column(kind: FieldKind, values: &[Value], bytes: &Arc<Vec<u8>>) -> Option<RawColumn> {
    fn numbers<T: ArrowPrimitiveType>(values: &[Value], read: impl Fn(Value) -> Option<T::Native>) -> Option<ArrayRef> {
        let (mut numbers, mut nulls) = (Vec::with_capacity(values.len()), NullRows::default());
        for value in values {
            nulls.append(value.serial != NULL);
            numbers.push(if value.serial == NULL { Default::default() } else { read(*value)? });
        }
        Some(Arc::new(PrimitiveArray::<T>::new(numbers.into(), nulls.finish())))
    }
    let cells =
        || Some(Cells { bytes: bytes.clone(), spans: values.iter().map(|value| value.span()).collect::<Option<_>>()? });
    let truth = |value: &Value| {
        if value.serial == NULL {
            Some(None)
        } else {
            value.integer(bytes).filter(|bit| (0..=1).contains(bit)).map(|bit| Some(bit == 1))
        }
    };
    Some(RawColumn::Typed(match kind {
        FieldKind::Boolean => Arc::new(values.iter().map(truth).collect::<Option<BooleanArray>>()?),
        FieldKind::Int16 => numbers::<Int16Type>(values, |value| value.integer(bytes)?.try_into().ok())?,
        FieldKind::Int32 => numbers::<Int32Type>(values, |value| value.integer(bytes)?.try_into().ok())?,
        FieldKind::Int64 => numbers::<Int64Type>(values, |value| value.integer(bytes))?,
        FieldKind::Float32 => numbers::<Float32Type>(values, |value| as_float32(value.real(bytes)?))?,
        FieldKind::Float64 => numbers::<Float64Type>(values, |value| value.real(bytes))?,
        FieldKind::Binary => Arc::new(cells()?.iter().collect::<BinaryArray>()),
        _ => return cells().map(RawColumn::Text),
    }))
}

/// GeoPackage puts a header and perhaps a box before the WKB.
fn geometries(values: &[Value], bytes: &[u8]) -> Option<BinaryArray> {
    const EXTENDED: u8 = 0x20;
    let wkb = |value: &Value| match value.span()?.get(bytes) {
        None => Some(None),
        Some(blob @ [b'G', b'P', 0, flags, ..]) if flags & EXTENDED == 0 => {
            blob.get(8 + [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7))?..).map(Some)
        }
        Some(_) => None,
    };
    let geometries: Vec<Option<&[u8]>> = values.iter().map(wkb).collect::<Option<_>>()?;
    let mut builder = WkbBuilder::with_capacity(values.len(), geometries.iter().flatten().map(|wkb| wkb.len()).sum());
    for wkb in geometries {
        builder.bytes.extend_from_slice(wkb.unwrap_or_default());
        builder.end_row(wkb.is_some());
    }
    Some(builder.finish())
}
