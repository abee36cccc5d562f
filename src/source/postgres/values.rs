//! PostgreSQL's types, and their values in its binary form.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, ListArray, PrimitiveArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use postgres::types::{FromSql, Kind, Type};

/// From 1970 to 2000, where PostgreSQL's dates start.
const EPOCH_DAYS: i32 = 10_957;
const DAY_MICROS: i64 = 86_400_000_000;
/// The scales that a numeric without a declared one is tried at, before it becomes text.
const OPEN_SCALES: [i8; 2] = [9, 20];

/// The form in which a column is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Sent {
    /// In binary, to be read as this type.
    Plain(DataType),
    /// A numeric of any precision, at this one of [`OPEN_SCALES`].
    OpenNumeric(usize),
    /// As the server's own text for it.
    Text,
    /// An array of one dimension.
    List(Box<Sent>),
    /// An array of any shape, as JSON text.
    Json,
}

impl Sent {
    pub fn of(declared: &Type, modifier: i32) -> Self {
        let timestamp = |zone: Option<&str>| DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
        Self::Plain(match (declared.kind(), declared.name()) {
            (Kind::Array(item), _) => return Self::List(Self::of(item, modifier).into()),
            (Kind::Domain(base), _) => return Self::of(base, -1),
            _ if declared.schema() != "pg_catalog" => return Self::Text,
            (_, "bool") => DataType::Boolean,
            (_, "int2") => DataType::Int16,
            (_, "int4") => DataType::Int32,
            (_, "int8") => DataType::Int64,
            (_, "float4") => DataType::Float32,
            (_, "float8") => DataType::Float64,
            (_, "bytea") => DataType::Binary,
            (_, "date") => DataType::Date32,
            (_, "time") => DataType::Time64(TimeUnit::Microsecond),
            (_, "timestamp") => timestamp(None),
            (_, "timestamptz") => timestamp(Some("UTC")),
            (_, "numeric") => match ((modifier - 4) >> 16, (modifier - 4) & 0xFFFF) {
                (digits @ 1..=38, scale) if scale <= digits => DataType::Decimal128(digits as u8, scale as i8),
                _ => return Self::OpenNumeric(0),
            },
            _ => return Self::Text,
        })
    }

    /// The next form to try, for a column with a value that this one cannot hold.
    pub fn widened(&self) -> Self {
        match self {
            Self::OpenNumeric(step) if step + 1 < OPEN_SCALES.len() => Self::OpenNumeric(step + 1),
            Self::List(item) if item.widened() != Self::Text => Self::List(item.widened().into()),
            Self::List(_) => Self::Json,
            _ => Self::Text,
        }
    }

    pub fn expression(&self, column: &str) -> String {
        match self {
            Self::Text => format!("{column}::text"),
            Self::List(item) if **item == Self::Text => format!("{column}::text[]"),
            Self::Json => format!("to_json({column})::text"),
            _ => column.into(),
        }
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Plain(data_type) => data_type.clone(),
            Self::OpenNumeric(step) => DataType::Decimal128(38, OPEN_SCALES[*step]),
            Self::Text | Self::Json => DataType::Utf8,
            Self::List(item) => DataType::List(Arc::new(Field::new("element", item.data_type(), true))),
        }
    }

    /// `None` if some value does not fit.
    pub fn decode(&self, cells: &[Option<&[u8]>]) -> Option<ArrayRef> {
        let data_type = self.data_type();
        let micros = |cell: &[u8]| Some(i64::from_be_bytes(cell.try_into().ok()?));
        match (self, &data_type) {
            (Self::List(item), DataType::List(field)) => {
                let (mut items, mut lengths) = (Vec::new(), Vec::new());
                for cell in cells {
                    lengths.push(cell.map_or(Some(0), |cell| read_array(cell, &mut items))?);
                }
                let nulls = NullBuffer::from_iter(cells.iter().map(Option::is_some));
                Some(Arc::new(ListArray::new(
                    field.clone(),
                    OffsetBuffer::from_lengths(lengths),
                    item.decode(&items)?,
                    Some(nulls),
                )))
            }
            (_, DataType::Boolean) => {
                Some(Arc::new(BooleanArray::from_iter(cells.iter().map(|cell| cell.map(|cell| cell != [0])))))
            }
            (_, DataType::Int16) => {
                numbers::<Int16Type>(cells, data_type, |cell| Some(i16::from_be_bytes(cell.try_into().ok()?)))
            }
            (_, DataType::Int32) => {
                numbers::<Int32Type>(cells, data_type, |cell| Some(i32::from_be_bytes(cell.try_into().ok()?)))
            }
            (_, DataType::Int64) => numbers::<Int64Type>(cells, data_type, micros),
            (_, DataType::Float32) => {
                numbers::<Float32Type>(cells, data_type, |cell| Some(f32::from_be_bytes(cell.try_into().ok()?)))
            }
            (_, DataType::Float64) => {
                numbers::<Float64Type>(cells, data_type, |cell| Some(f64::from_be_bytes(cell.try_into().ok()?)))
            }
            // The least and the greatest number stand for the infinities. The greatest overflows here.
            (_, DataType::Date32) => numbers::<Date32Type>(cells, data_type, |cell| {
                Some(i32::from_be_bytes(cell.try_into().ok()?))
                    .filter(|days| *days != i32::MIN)?
                    .checked_add(EPOCH_DAYS)
            }),
            (_, DataType::Timestamp(..)) => numbers::<TimestampMicrosecondType>(cells, data_type, |cell| {
                micros(cell).filter(|micros| *micros != i64::MIN)?.checked_add(i64::from(EPOCH_DAYS) * DAY_MICROS)
            }),
            (_, DataType::Time64(_)) => numbers::<Time64MicrosecondType>(cells, data_type, |cell| {
                micros(cell).filter(|micros| *micros < DAY_MICROS)
            }),
            (_, &DataType::Decimal128(digits, scale)) => numbers::<Decimal128Type>(cells, data_type, |cell| {
                scaled(cell, scale).filter(|value| value.unsigned_abs() < 10u128.pow(digits.into()))
            }),
            (_, DataType::Binary) => Some(Arc::new(BinaryArray::from_iter(cells))),
            _ => Some(Arc::new(StringArray::try_from_binary(BinaryArray::from_iter(cells)).ok()?)),
        }
    }
}

fn numbers<T: ArrowPrimitiveType>(
    cells: &[Option<&[u8]>],
    data_type: DataType,
    read: impl Fn(&[u8]) -> Option<T::Native>,
) -> Option<ArrayRef> {
    let values = cells.iter().map(|cell| cell.map_or(Some(T::Native::default()), &read)).collect::<Option<Vec<_>>>()?;
    let nulls = Some(NullBuffer::from_iter(cells.iter().map(Option::is_some))).filter(|nulls| nulls.null_count() > 0);
    Some(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type)))
}

/// A numeric times ten to the `scale`, if that is a whole number. Its digits are in base 10,000.
fn scaled(cell: &[u8], scale: i8) -> Option<i128> {
    let mut words = cell.as_chunks().0.iter().map(|word| i16::from_be_bytes(*word));
    let (_count, weight, sign, _shown) = (words.next()?, words.next()?, words.next()?, words.next()?);
    let mut sum = 0i128;
    for (place, digit) in words.enumerate().filter(|(_, digit)| *digit != 0) {
        let exponent = 4 * (i32::from(weight) - place as i32) + i32::from(scale);
        let (digit, power) = (i128::from(digit), 10i128.checked_pow(exponent.unsigned_abs())?);
        sum = sum.checked_add(if exponent >= 0 {
            digit.checked_mul(power)?
        } else {
            (digit % power == 0).then(|| digit / power)?
        })?;
    }
    // Any other sign is NaN or an infinity.
    [(0, sum), (0x4000, -sum)].into_iter().find(|(known, _)| *known == sign).map(|(_, value)| value)
}

/// Takes a value, which follows its length, off the front of `bytes`.
#[inline]
pub fn next<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(i32::from_be_bytes(*bytes.split_off(..4)?.first_chunk()?)) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_null) => Some(None),
    }
}

/// Adds the items of an array with at most one dimension, and counts them.
fn read_array<'a>(mut cell: &'a [u8], items: &mut Vec<Option<&'a [u8]>>) -> Option<usize> {
    let (dimensions, before) = (u32::from_be_bytes(*cell.first_chunk()?) as usize, items.len());
    cell.split_off(..12 + 8 * Some(dimensions).filter(|dimensions| *dimensions <= 1)?)?;
    while !cell.is_empty() {
        items.push(next(&mut cell)?);
    }
    Some(items.len() - before)
}

/// A value of any type, as it was sent.
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
