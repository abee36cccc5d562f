//! Gathering the values of GDAL's fields into columns.

use std::io::Write;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, BinaryBuilder, Float64Builder, Int64Builder, ListBuilder, StringBuilder};
use arrow_schema::{DataType, Field};

use super::super::reader::{Form, RawColumn};
use crate::ffi::{FieldKind, FieldValue, Moment};
use crate::run::{Error, Result, Revision, limits};
use crate::values::cast::arrow_cast;
use crate::values::{CellsBuilder, Dialect, Reading, times};

pub fn form_of(kind: FieldKind) -> Form {
    let list = |item| DataType::List(Arc::new(Field::new("element", item, true)));
    Form::Typed(match kind {
        FieldKind::Text => return Form::Text(Dialect::Text),
        // Whether they have offsets is known only from the values.
        FieldKind::DateTime => return Form::Text(Dialect::Timestamp),
        FieldKind::Boolean => DataType::Boolean,
        FieldKind::Int16 => DataType::Int16,
        FieldKind::Int32 => DataType::Int32,
        FieldKind::Int64 => DataType::Int64,
        FieldKind::Float32 => DataType::Float32,
        FieldKind::Float64 => DataType::Float64,
        FieldKind::Binary => DataType::Binary,
        FieldKind::Date => DataType::Date32,
        FieldKind::Time => Reading::Time.data_type(),
        FieldKind::BooleanList => list(DataType::Boolean),
        FieldKind::Int32List => list(DataType::Int32),
        FieldKind::Int64List => list(DataType::Int64),
        FieldKind::Float64List => list(DataType::Float64),
        FieldKind::TextList => list(DataType::Utf8),
    })
}

/// The 32-bit float that is this double, or that is written with the same digits.
pub fn as_float32(value: f64) -> Option<f32> {
    let short = value as f32;
    (f64::from(short) == value || value.is_nan() || short.to_string().parse() == Ok(value)).then_some(short)
}

/// Holds values in the widest type of their sort. They take their declared type at the end.
enum Values {
    Integers(Int64Builder),
    Reals(Float64Builder),
    Text(CellsBuilder),
    Binary(BinaryBuilder),
    IntegerLists(ListBuilder<Int64Builder>),
    RealLists(ListBuilder<Float64Builder>),
    TextLists(ListBuilder<StringBuilder>),
}

pub struct ColumnBuilder {
    pub kind: FieldKind,
    values: Values,
}

impl ColumnBuilder {
    pub fn new(kind: FieldKind) -> Self {
        use FieldKind::*;
        let values = match kind {
            Boolean | Int16 | Int32 | Int64 | Date | Time => Values::Integers(Int64Builder::with_capacity(0)),
            Float32 | Float64 => Values::Reals(Float64Builder::with_capacity(0)),
            Text | DateTime => Values::Text(CellsBuilder::default()),
            Binary => Values::Binary(BinaryBuilder::new()),
            BooleanList | Int32List | Int64List => Values::IntegerLists(ListBuilder::default()),
            Float64List => Values::RealLists(ListBuilder::default()),
            TextList => Values::TextLists(ListBuilder::default()),
        };
        Self { kind, values }
    }

    /// Adds a value and gives its size, or adds a null and says what is wrong with the value.
    #[inline]
    pub fn push(&mut self, value: FieldValue) -> Result<usize, String> {
        let mut bytes = 8;
        match (&mut self.values, value) {
            (_, FieldValue::Bytes(value)) if value.len() > limits::VALUE_BYTES => {
                return self.refuse("is larger than the limit of 1 GB".into());
            }
            (Values::Integers(column), FieldValue::Integer(value)) => column.append_value(value),
            (Values::Reals(column), FieldValue::Real(value)) => column.append_value(value),
            (Values::Text(column), FieldValue::Bytes(value)) => (bytes, _) = (value.len(), column.push(Some(value))),
            (Values::Binary(column), FieldValue::Bytes(value)) => {
                (bytes, _) = (value.len(), column.append_value(value))
            }
            (Values::Text(column), FieldValue::Moment(moment)) => column.write(|out| drop(write_moment(&moment, out))),
            (Values::Integers(column), FieldValue::Moment(Moment { hour, minute, milliseconds, .. }))
                if self.kind == FieldKind::Time =>
            {
                column.append_value(i64::from((hour * 60 + minute) * 60_000 + milliseconds) * 1000);
            }
            (Values::Integers(column), FieldValue::Moment(Moment { date: [year, month, day], .. })) => {
                match times::days(year, month, day) {
                    Some(days) => column.append_value(days.into()),
                    None => return self.refuse(format!("holds {year:04}-{month:02}-{day:02}, which is not a date")),
                }
            }
            (Values::IntegerLists(column), FieldValue::Int32s(items)) => {
                (bytes, _) = (8 * items.len(), column.append_value(items.iter().map(|item| Some(i64::from(*item)))))
            }
            (Values::IntegerLists(column), FieldValue::Int64s(items)) => {
                (bytes, _) = (8 * items.len(), column.append_value(items.iter().copied().map(Some)))
            }
            (Values::RealLists(column), FieldValue::Reals(items)) => {
                (bytes, _) = (8 * items.len(), column.append_value(items.iter().copied().map(Some)))
            }
            (Values::TextLists(column), FieldValue::Texts(items)) => {
                match items.iter().map(|item| str::from_utf8(item).map(Some)).collect::<Result<Vec<_>, _>>() {
                    Ok(texts) => (bytes, _) = (items.iter().map(|item| item.len()).sum(), column.append_value(texts)),
                    Err(_) => return self.refuse("holds text that is not UTF-8".into()),
                }
            }
            _ => self.push_null(),
        }
        Ok(bytes)
    }

    fn refuse(&mut self, cause: String) -> Result<usize, String> {
        self.push_null();
        Err(cause)
    }

    fn push_null(&mut self) {
        match &mut self.values {
            Values::Integers(column) => column.append_null(),
            Values::Reals(column) => column.append_null(),
            Values::Text(column) => column.push(None),
            Values::Binary(column) => column.append_null(),
            Values::IntegerLists(column) => column.append_null(),
            Values::RealLists(column) => column.append_null(),
            Values::TextLists(column) => column.append_null(),
        }
    }

    pub fn finish(self) -> Result<RawColumn> {
        let mut builder: Box<dyn ArrayBuilder> = match self.values {
            Values::Text(cells) => return Ok(RawColumn::Text(cells.finish())),
            Values::Integers(column) => Box::new(column),
            Values::Reals(column)
                if self.kind == FieldKind::Float32
                    && column.values_slice().iter().any(|value| as_float32(*value).is_none()) =>
            {
                return Err(Error::Revise(Revision::Reader));
            }
            Values::Reals(column) => Box::new(column),
            Values::Binary(column) => Box::new(column),
            Values::IntegerLists(column) => Box::new(column),
            Values::RealLists(column) => Box::new(column),
            Values::TextLists(column) => Box::new(column),
        };
        let array = builder.finish();
        Ok(RawColumn::Typed(if let Form::Typed(declared) = form_of(self.kind) {
            arrow_cast(&array, &declared)?
        } else {
            array
        }))
    }
}

fn write_moment(moment: &Moment, out: &mut Vec<u8>) -> std::io::Result<()> {
    let Moment { date: [year, month, day], hour, minute, milliseconds, offset_minutes } = moment;
    write!(
        out,
        "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{:02}.{:03}",
        milliseconds / 1000,
        milliseconds % 1000
    )?;
    offset_minutes.map_or(Ok(()), |offset| {
        write!(out, "{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, offset.abs() / 60, offset.abs() % 60)
    })
}
