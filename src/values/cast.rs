//! Changing a column's type without loss, and naming types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, make_array, new_null_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, TimeUnit};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use super::numbers::{self, COMMAS, Notation, POINTS};
use super::times::DateOrder;
use super::{Cells, Decoder, Dialect, Reading, Rules};
use crate::job::{ColumnType, DecimalSeparator};
use crate::run::units::excerpt;
use crate::run::{Problem, Result};

/// A type's name for people, as `--type` spells it where it can.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Utf8 => "text".into(),
        DataType::Float64 => "double".into(),
        DataType::Date32 => "date".into(),
        DataType::Time32(_) | DataType::Time64(_) => "time".into(),
        DataType::Timestamp(unit, zone) => {
            format!(
                "timestamp{}{}",
                zone.as_ref().map_or("", |_| "tz"),
                if *unit == TimeUnit::Nanosecond { " (ns)" } else { "" }
            )
        }
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            format!("decimal:{precision},{scale}")
        }
        DataType::List(item) | DataType::FixedSizeList(item, _) => format!("list of {}", type_name(item.data_type())),
        DataType::Struct(_) => "struct".into(),
        DataType::Map(..) => "map".into(),
        other => other.to_string().to_lowercase(),
    }
}

impl ColumnType {
    pub(crate) fn data_type(&self) -> DataType {
        let timestamp = |zoned| Reading::Timestamp { order: DateOrder::Iso, zoned, nanos: false }.data_type();
        match self {
            Self::Text => DataType::Utf8,
            Self::Boolean => DataType::Boolean,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::Date(_) => DataType::Date32,
            Self::Time => Reading::Time.data_type(),
            Self::Timestamp(_) => timestamp(false),
            Self::TimestampTz(_) => timestamp(true),
        }
    }

    pub(crate) fn pattern(&self) -> Option<&str> {
        match self {
            Self::Date(pattern) | Self::Timestamp(pattern) | Self::TimestampTz(pattern) => pattern.as_deref(),
            _ => None,
        }
    }
}

/// `data_type` with `change` applied to it and to every type inside it. List children are named `element`.
pub fn map_types(data_type: &DataType, change: &impl Fn(DataType) -> DataType) -> DataType {
    let child = |field: &Field| field.clone().with_data_type(map_types(field.data_type(), change));
    change(match data_type {
        DataType::List(item) | DataType::LargeList(item) => DataType::List(Arc::new(child(item).with_name("element"))),
        DataType::FixedSizeList(item, size) => {
            DataType::FixedSizeList(Arc::new(child(item).with_name("element")), *size)
        }
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| child(field)).collect()),
        DataType::Map(entries, sorted) => DataType::Map(Arc::new(child(entries)), *sorted),
        other => other.clone(),
    })
}

/// Arrow formats and casts zones only as offsets. Instants stay the same under any zone's name.
fn as_offset(data_type: &DataType) -> DataType {
    map_types(data_type, &|inner| match inner {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(unit, Some("+00:00".into())),
        other => other,
    })
}

/// Arrow's own cast, unchecked, for any zone's name.
pub fn arrow_cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let relabelled = |array: &dyn Array, to: &DataType| match array.data_type() == to {
        true => Ok(make_array(array.to_data())),
        false => arrow_cast::cast(array, to),
    };
    let plain = relabelled(array, &as_offset(array.data_type()))?;
    Ok(relabelled(&relabelled(&plain, &as_offset(to))?, to)?)
}

/// Every value as text: dates and times in ISO 8601, instants in UTC, binary in hexadecimal.
pub fn as_text(array: &dyn Array) -> Result<StringArray> {
    if let Some(text) = array.as_string_opt::<i32>() {
        return Ok(text.clone());
    }
    let array = arrow_cast(array, &as_offset(array.data_type()))?;
    let formatter = ArrayFormatter::try_new(&array, &FormatOptions::new().with_null("null").with_quoted_strings(true))?;
    let nulls = array.logical_nulls();
    let text = |row| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| formatter.value(row).try_to_string()).transpose()
    };
    Ok((0..array.len()).map(text).collect::<Result<_, _>>()?)
}

/// The narrowest type that holds the values of both. Integers in a double must still be checked one by one.
pub fn widened(a: &DataType, b: &DataType) -> DataType {
    use DataType::*;
    let bits = |integer: &DataType| {
        integer.primitive_width().unwrap_or(8) * if integer.is_unsigned_integer() { 16 } else { 8 }
    };
    match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_integer() && b.is_integer() => match bits(a).max(bits(b)) {
            ..=32 => Int32,
            64 => Int64,
            _ => Decimal128(20, 0),
        },
        _ if [a, b].iter().all(|number| number.is_integer() || number.is_floating()) => Float64,
        (&Decimal128(p, s), &Decimal128(q, t)) if (p as i8 - s).max(q as i8 - t) + s.max(t) <= 38 => {
            Decimal128(((p as i8 - s).max(q as i8 - t) + s.max(t)) as u8, s.max(t))
        }
        (Date32, local @ Timestamp(_, None)) | (local @ Timestamp(_, None), Date32) => local.clone(),
        (Timestamp(u, zone), Timestamp(v, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*u.max(v), zone.clone())
        }
        (List(x), List(y)) => List(Arc::new(Field::new("element", widened(x.data_type(), y.data_type()), true))),
        _ => Utf8,
    }
}

/// How text is read when it is cast.
#[derive(Clone, Debug)]
pub struct Caster {
    pub zone: TimeZone,
    pub decimal_separator: DecimalSeparator,
}

impl Default for Caster {
    fn default() -> Self {
        Self { zone: TimeZone::UTC, decimal_separator: DecimalSeparator::Auto }
    }
}

impl Problem {
    /// A value that a cast could not keep.
    pub(crate) fn wrong_type(column: &str, array: &dyn Array, row: usize, wanted: &str) -> Self {
        let value = as_text(&array.slice(row, 1)).map(|text| excerpt(text.value(0).as_bytes())).unwrap_or_default();
        Self::WrongType { column: column.into(), value, wanted: wanted.into() }
    }
}

impl Caster {
    /// Whether some text can only be a number with a decimal comma. The point in the same column's `1.234` then
    /// groups thousands, which holds for the whole column and so is for the plan to decide.
    pub fn finds_decimal_commas(&self, array: &dyn Array, to: &DataType) -> bool {
        let needs_comma =
            |cell: &str| cell.contains(',') && fitting(cell, POINTS).is_none() && fitting(cell, COMMAS).is_some();
        self.decimal_separator == DecimalSeparator::Auto
            && to.is_numeric()
            && array.as_string_opt::<i32>().is_some_and(|text| text.iter().flatten().any(needs_comma))
    }

    /// The array as `to`, and the rows that `to` cannot hold exactly.
    pub fn cast(&self, array: &ArrayRef, to: &DataType, pattern: Option<&str>) -> Result<(ArrayRef, Vec<usize>)> {
        let from = array.data_type();
        if from == to {
            return Ok((array.clone(), Vec::new()));
        } else if array.logical_null_count() == array.len() {
            return Ok((new_null_array(to, array.len()), Vec::new()));
        } else if *to == DataType::Utf8 {
            return Ok((Arc::new(as_text(array)?), Vec::new()));
        }
        let zoned = |data_type: &DataType| matches!(data_type, DataType::Timestamp(_, Some(_)));
        if *from == DataType::Utf8
            || pattern.is_some()
            || zoned(from) != zoned(to)
            || from.is_temporal() != to.is_temporal()
        {
            return self.parse(&as_text(array)?, to, pattern);
        }
        if !arrow_cast::can_cast_types(from, to) || !arrow_cast::can_cast_types(to, from) {
            return Ok((
                new_null_array(to, array.len()),
                (0..array.len()).filter(|row| array.is_valid(*row)).collect(),
            ));
        }
        let cast = arrow_cast(array, to)?;
        let back = arrow_cast(&cast, from)?;
        let compare = arrow_ord::ord::make_comparator(array, &back, Default::default())?;
        Ok((cast, (0..array.len()).filter(|row| compare(*row, *row).is_ne()).collect()))
    }

    fn parse(&self, text: &StringArray, to: &DataType, pattern: Option<&str>) -> Result<(ArrayRef, Vec<usize>)> {
        let order = DateOrder::YearFirst;
        let reading = match to {
            DataType::Boolean => Reading::Boolean,
            DataType::Float64 | DataType::Float32 => Reading::Double(Notation::Point),
            DataType::Date32 => Reading::Date(order),
            DataType::Time32(_) | DataType::Time64(_) => Reading::Time,
            DataType::Timestamp(unit, zone) => {
                Reading::Timestamp { order, zoned: zone.is_some(), nanos: *unit == TimeUnit::Nanosecond }
            }
            _ if to.is_numeric() => return self.parse_exact_numbers(text, to),
            _ => {
                return Ok((
                    new_null_array(to, text.len()),
                    (0..text.len()).filter(|row| text.is_valid(*row)).collect(),
                ));
            }
        };
        let plain = |cell: &str| match pattern {
            Some(pattern) => iso_text(cell.trim(), pattern, *to != DataType::Date32),
            None if to.is_numeric() => self.with_point(cell),
            None => cell.into(),
        };
        let cells: Cells = text.iter().map(|cell| cell.map(plain)).collect();
        let built =
            Rules { decoder: Decoder::Utf8, zone: self.zone.clone() }.build("", &cells, Dialect::Double, &reading);
        if *to == DataType::Float32 {
            return Ok((arrow_cast(&built.array, to)?, built.misfits));
        }
        let (array, misfits) = self.cast(&built.array, to, None)?;
        Ok((array, [built.misfits, misfits].concat()))
    }

    /// Integers and decimals, which never pass through a double.
    fn parse_exact_numbers(&self, text: &StringArray, to: &DataType) -> Result<(ArrayRef, Vec<usize>)> {
        let scale = match to {
            DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => *scale.max(&0) as usize,
            _ => 0,
        };
        let present = |cell: &&str| !cell.trim().is_empty() && !Dialect::Table.is_marker(cell.trim().as_bytes());
        let exact = |cell: &str| {
            let number = self.with_point(cell);
            let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
            let fraction = fraction.trim_end_matches('0');
            let fits = fraction.len() <= scale && numbers::is_whole(format!("{whole}{fraction}").as_bytes());
            fits.then(|| if fraction.is_empty() { whole.into() } else { format!("{whole}.{fraction}") })
        };
        let plain: StringArray = text.iter().map(|cell| exact(cell.filter(present)?)).collect();
        let array = arrow_cast(&plain, to)?;
        let misfits = (0..text.len())
            .filter(|row| array.is_null(*row) && text.is_valid(*row) && present(&text.value(*row)))
            .collect();
        Ok((array, misfits))
    }

    /// A number with a decimal point and no group marks. One that could be read two ways is left to fail.
    fn with_point(&self, cell: &str) -> String {
        let read = |notations| numbers::with_point(&numbers::plain(cell.trim().as_bytes()), fitting(cell, notations)?);
        let (point, comma) = (read(POINTS), read(COMMAS));
        let number = match self.decimal_separator {
            DecimalSeparator::Point => point,
            DecimalSeparator::Comma => comma,
            DecimalSeparator::Auto if cell.contains(',') => point.xor(comma),
            DecimalSeparator::Auto => point.or(comma),
        };
        number.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_else(|| cell.trim().into())
    }
}

/// The first of the notations that a cell can be read in.
fn fitting(cell: &str, notations: [Notation; 2]) -> Option<Notation> {
    notations.into_iter().find(|notation| notation.fits(cell.trim().as_bytes()))
}

/// A date or time read by a `strftime` pattern, in ISO 8601. Text that does not match is marked so that it fails.
fn iso_text(cell: &str, pattern: &str, with_clock: bool) -> String {
    let parsed = strtime::parse(pattern, cell).ok().and_then(|parts| {
        if let Ok(instant) = parts.to_timestamp() {
            return Some(instant.to_string());
        }
        let at = parts.to_datetime().ok()?;
        Some(if with_clock || at.time() != jiff::civil::Time::midnight() {
            at.to_string()
        } else {
            at.date().to_string()
        })
    });
    let missing = cell.is_empty() || Dialect::Table.is_marker(cell.as_bytes());
    parsed.unwrap_or_else(|| if missing { String::new() } else { "?".into() })
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float64Array, Int64Array};

    use super::*;

    fn cast(array: impl Array + 'static, to: DataType, pattern: Option<&str>) -> (Vec<String>, Vec<usize>) {
        let (array, misfits) = Caster::default().cast(&(Arc::new(array) as ArrayRef), &to, pattern).unwrap();
        (as_text(&array).unwrap().iter().map(|text| text.unwrap_or("-").into()).collect(), misfits)
    }

    #[test]
    fn a_cast_that_would_lose_something_names_the_row() {
        assert_eq!(cast(Float64Array::from(vec![1.0, 1.5]), DataType::Int64, None).1, [1]);
        assert_eq!(cast(Int64Array::from(vec![1, (1 << 53) + 1]), DataType::Float64, None).1, [1]);
        let (values, misfits) =
            cast(StringArray::from(vec!["007", "1,50", "1.2345", "NA", "1,234"]), DataType::Decimal128(9, 2), None);
        assert_eq!((values, misfits), (["7.00", "1.50", "-", "-", "-"].map(String::from).into(), vec![2, 4]));
    }

    #[test]
    fn dates_are_read_by_their_pattern() {
        let (values, misfits) =
            cast(StringArray::from(vec!["01/02/2024", "2024-02-01", ""]), DataType::Date32, Some("%d/%m/%Y"));
        assert_eq!((values, misfits), (["2024-02-01", "-", "-"].map(String::from).into(), vec![1]));
    }
}
