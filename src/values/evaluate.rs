//! Running a `--where` condition on Arrow columns, with SQL's rules for nulls.

use std::sync::Arc;

use arrow_arith::boolean::{and_kleene, is_null, not, or_kleene};
use arrow_array::{Array, ArrayRef, BooleanArray, Datum, RecordBatch, Scalar, StringArray};
use arrow_ord::cmp;
use arrow_schema::DataType;

use super::cast::{Caster, arrow_cast, widened};
use super::condition::{Comparison, Condition, Operand};
use super::{as_text, names, type_name};
use crate::job::DecimalSeparator;
use crate::run::{Error, Result};

impl Condition {
    /// For each row: true, false, or null where it is unknown.
    pub(crate) fn evaluate(&self, batch: &RecordBatch, caster: &Caster) -> Result<BooleanArray> {
        let all = |value: bool| BooleanArray::from(vec![value; batch.num_rows()]);
        let parts = |parts: &[Self], start: bool| {
            let join = if start { and_kleene } else { or_kleene };
            parts
                .iter()
                .try_fold(all(start), |so_far, part| Ok::<_, Error>(join(&so_far, &part.evaluate(batch, caster)?)?))
        };
        match self {
            Self::Any(any) => parts(any, false),
            Self::All(every) => parts(every, true),
            Self::Not(inner) => Ok(not(&inner.evaluate(batch, caster)?)?),
            Self::IsNull(operand) => Ok(is_null(&values(operand, batch)?)?),
            Self::Like { text, pattern, any_case } => {
                let letters = |text: &str| {
                    if *any_case { text.to_lowercase().chars().collect() } else { text.chars().collect::<Vec<_>>() }
                };
                let pattern = letters(pattern);
                Ok(as_text(&values(text, batch)?)?.iter().map(|text| Some(like(&letters(text?), &pattern))).collect())
            }
            Self::Compare(left @ Operand::Column(_), comparison, right) => {
                compare(left, *comparison, right, batch, caster)
            }
            Self::Compare(left, comparison, right) => compare(right, comparison.mirrored(), left, batch, caster),
        }
    }
}

impl Comparison {
    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            same => same,
        }
    }

    fn apply(self, left: &dyn Datum, right: &dyn Datum) -> Result<BooleanArray, arrow_schema::ArrowError> {
        [cmp::eq, cmp::neq, cmp::lt, cmp::lt_eq, cmp::gt, cmp::gt_eq][self as usize](left, right)
    }
}

fn invalid(value: &str, reason: String) -> Error {
    Error::InvalidOption { option: "where", value: value.into(), reason }
}

fn values(operand: &Operand, batch: &RecordBatch) -> Result<ArrayRef> {
    let repeated = |text: Option<&str>| Arc::new(StringArray::from(vec![text; batch.num_rows()]));
    match operand {
        Operand::Column(name) => {
            let columns: Vec<&String> = batch.schema_ref().fields().iter().map(|field| field.name()).collect();
            Ok(batch.column(names::column(&columns, name, "to filter by")?).clone())
        }
        Operand::Text(text) => Ok(repeated(Some(text))),
        Operand::Number(number) => arrow_cast(&*repeated(Some(number)), &DataType::Float64),
        Operand::Null => Ok(repeated(None)),
    }
}

fn compare(
    left: &Operand,
    comparison: Comparison,
    right: &Operand,
    batch: &RecordBatch,
    caster: &Caster,
) -> Result<BooleanArray> {
    let column = values(left, batch)?;
    let held = column.data_type();
    let mismatch =
        |value: &str, other: &str| invalid(value, format!("{} cannot be compared with {other}", type_name(held)));
    let compared = match right {
        Operand::Null => return Err(invalid("NULL", "nothing equals NULL; use IS NULL".into())),
        Operand::Number(number) if *held == DataType::Utf8 => {
            return Err(mismatch(number, &format!("a number; write '{number}'")));
        }
        Operand::Text(literal) | Operand::Number(literal) => {
            // A value that the column's own type cannot hold, such as 1.5 for integers, is compared in a wider one.
            let wider = match held {
                DataType::Date32 => DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, None),
                _ if held.is_numeric() => DataType::Float64,
                _ => held.clone(),
            };
            let text: ArrayRef = Arc::new(StringArray::from(vec![literal.as_str()]));
            // The language's own numbers have a point, whatever the table's have.
            let decimal_separator =
                if matches!(right, Operand::Number(_)) { DecimalSeparator::Point } else { caster.decimal_separator };
            let caster = Caster { decimal_separator, zone: caster.zone.clone() };
            let read = |to: &DataType| {
                caster.cast(&text, to, None).ok().filter(|(value, misfits)| misfits.is_empty() && value.is_valid(0))
            };
            let (value, _) = read(held).or_else(|| read(&wider)).ok_or_else(|| mismatch(literal, "it"))?;
            comparison
                .apply(&unsigned_zero(arrow_cast(&column, value.data_type())?)?, &Scalar::new(unsigned_zero(value)?))
        }
        Operand::Column(name) => {
            let other = values(right, batch)?;
            let numbers = held.is_numeric() && other.data_type().is_numeric();
            let common = match widened(held, other.data_type()) {
                DataType::Utf8 if numbers => DataType::Float64,
                DataType::Utf8 if held != other.data_type() => {
                    return Err(mismatch(name, &type_name(other.data_type())));
                }
                common => common,
            };
            comparison
                .apply(&unsigned_zero(arrow_cast(&column, &common)?)?, &unsigned_zero(arrow_cast(&other, &common)?)?)
        }
    };
    compared.map_err(|_| mismatch("", "anything"))
}

/// Arrow orders -0 below 0, and SQL does not.
fn unsigned_zero(array: ArrayRef) -> Result<ArrayRef> {
    match array.data_type().is_floating() {
        true => Ok(arrow_arith::numeric::add(
            &array,
            &Scalar::new(arrow_cast(&arrow_array::Int8Array::from(vec![0]), array.data_type())?),
        )?),
        false => Ok(array),
    }
}

/// Whether `text` matches a pattern in which `%` is any run of characters and `_` is any one.
fn like(text: &[char], pattern: &[char]) -> bool {
    let (mut at, mut step, mut retry) = (0, 0, None);
    while at < text.len() {
        match (pattern.get(step), retry) {
            (Some('%'), _) => (step, retry) = (step + 1, Some((at, step + 1))),
            (Some(wanted), _) if *wanted == '_' || *wanted == text[at] => (at, step) = (at + 1, step + 1),
            (_, Some((from, after))) => (at, step, retry) = (from + 1, after, Some((from + 1, after))),
            (_, None) => return false,
        }
    }
    pattern[step..].iter().all(|rest| *rest == '%')
}

#[cfg(test)]
mod tests {
    use arrow_array::{Date32Array, Float64Array, Int32Array};

    use super::*;

    fn kept(text: &str) -> Result<Vec<usize>, String> {
        let batch = RecordBatch::try_from_iter([
            ("n", Arc::new(Int32Array::from(vec![Some(1), Some(2), None, Some(4)])) as ArrayRef),
            ("h", Arc::new(Float64Array::from(vec![-0.0, 2.0, 2.5, 3.0]))),
            ("land use", Arc::new(StringArray::from(vec!["Park", "park's", "road", ""]))),
            ("day", Arc::new(Date32Array::from(vec![0, 1, 2, 3]))),
        ]);
        let caster = Caster::default();
        let mask = Condition::parse(text)?.evaluate(&batch.unwrap(), &caster).map_err(|error| error.to_string())?;
        Ok((0..4).filter(|row| mask.is_valid(*row) && mask.value(*row)).collect())
    }

    #[test]
    fn conditions_follow_sql() {
        let cases: [(&str, &[usize]); 10] = [
            ("n > 1.5", &[1, 3]),
            ("NOT n = 1", &[1, 3]),
            ("n IS NULL or 2 >= N and h = 0", &[0, 2]),
            ("n not in (1, 4)", &[1]),
            ("n = h", &[1]),
            ("h between 2 and 2.5", &[1, 2]),
            ("\"land use\" ILIKE 'p_rk%'", &[0, 1]),
            ("\"land use\" = 'park''s'", &[1]),
            ("day >= DATE '1970-01-03'", &[2, 3]),
            ("day < '1970-01-02 12:00'", &[0, 1]),
        ];
        for (text, rows) in cases {
            assert_eq!(kept(text).as_deref(), Ok(rows), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let deep = "(".repeat(100_000);
        let cases = [
            ("n >", "at the end"),
            ("size > 1", "'size'"),
            ("n = 'x'", "int32"),
            ("upper(n) = 1", "functions"),
            ("n = 1; drop", ";"),
            (&deep, "limit"),
        ];
        for (text, words) in cases {
            assert!(kept(text).unwrap_err().contains(words), "{words}");
        }
    }

    #[test]
    fn any_soup_of_tokens_is_answered_or_refused() {
        let words = [
            "n", "h", "day", "'a'", "1", "-", "(", ")", ",", "=", "<", "not", "in", "and", "or", "is", "null", "like",
            "\"", "é",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        let soups = (0..5000)
            .map(|_| (0..random.usize(1..6)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" "));
        let outcomes: Vec<_> = soups.map(|soup| kept(&soup)).collect();
        assert!(outcomes.iter().any(Result::is_ok));
        assert!(outcomes.iter().all(|outcome| !outcome.as_ref().is_err_and(|error| error.contains("internal"))));
    }
}
