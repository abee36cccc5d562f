//! Finding a column's type from its text: each cell rules out the readings that do not fit it.

use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};

use super::numbers::{self, Notation, Strictness};
use super::times::{self, DateOrder, Moment};
use super::{Cells, json};
use crate::job::DecimalSeparator;
use crate::run::TextReason;

/// What a source says about a column of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// It is text, and only needs decoding.
    Text,
    /// A table's cells, which may be anything.
    Table,
    /// JSON values.
    Json,
    // Declared types, which widen if the values demand it.
    Boolean,
    Int32,
    Int64,
    Double,
    Date,
    Time,
    Timestamp,
}

/// How a column's cells are read.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// No value has been seen. The column is text if none comes.
    Blank,
    Text,
    Boolean,
    Int32,
    Int64,
    Double(Notation),
    Date(DateOrder),
    Time,
    Timestamp {
        order: DateOrder,
        zoned: bool,
        nanos: bool,
    },
    List(Box<Reading>),
}

impl Reading {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Blank | Self::Text => DataType::Utf8,
            Self::Boolean => DataType::Boolean,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Double(_) => DataType::Float64,
            Self::Date(_) => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp { zoned, nanos, .. } => DataType::Timestamp(
                if *nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
                zoned.then(|| "UTC".into()),
            ),
            Self::List(item) => DataType::List(Arc::new(Field::new("element", item.data_type(), true))),
        }
    }
}

impl Dialect {
    pub(super) fn is_declared(self) -> bool {
        !matches!(self, Self::Text | Self::Table | Self::Json)
    }

    #[inline]
    pub(super) fn strictness(self) -> Strictness {
        if self.is_declared() { Strictness::Declared } else { Strictness::Codes }
    }

    /// Whether a cell that is no number or date stands for a missing one.
    pub fn is_marker(self, cell: &[u8]) -> bool {
        self != Self::Json
            && ["NA", "N/A", "NULL", "#N/A"].iter().any(|marker| marker.as_bytes().eq_ignore_ascii_case(cell))
    }

    #[inline]
    pub(super) fn boolean(self, cell: &[u8]) -> Option<bool> {
        let is = |words: &[&str]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell));
        let words = if self.is_declared() { 5 } else { 1 };
        is(&["true", "t", "y", "yes", "1"][..words])
            .then_some(true)
            .or(is(&["false", "f", "n", "no", "0"][..words]).then_some(false))
    }

    #[inline]
    pub(super) fn moment(self, cell: &[u8], order: DateOrder) -> Option<Moment> {
        match self {
            Self::Json => times::moment(json::quoted(cell)?, order),
            Self::Table | Self::Text => times::moment(cell, order),
            _ => times::compact_date(cell).or_else(|| times::moment(cell, order)),
        }
    }

    pub(super) fn time(self, cell: &[u8]) -> Option<i64> {
        match self {
            Self::Json => times::time_of_day(json::quoted(cell).filter(|text| text.get(2) == Some(&b':'))?, true),
            _ => times::time_of_day(cell, !self.is_declared()),
        }
    }
}

// The readings that a cell can fit.
const BOOLEAN: u16 = 1;
const INT32: u16 = 1 << 1;
const INT64: u16 = 1 << 2;
const POINT: u16 = 1 << 3;
const COMMA: u16 = 1 << 4;
const GROUPED_POINT: u16 = 1 << 5;
const GROUPED_COMMA: u16 = 1 << 6;
const ISO: u16 = 1 << 7;
const YEAR_FIRST: u16 = 1 << 8;
const DAY_FIRST: u16 = 1 << 9;
const MONTH_FIRST: u16 = 1 << 10;
const TIME: u16 = 1 << 11;
/// A JSON string, which decides whether a list is one of text.
const STRING: u16 = 1 << 12;

const POINTS: u16 = POINT | GROUPED_POINT;
const COMMAS: u16 = COMMA | GROUPED_COMMA;
const NOTATIONS: [(u16, Notation); 4] = [
    (POINT, Notation::Point),
    (COMMA, Notation::Comma),
    (GROUPED_POINT, Notation::GroupedPoint),
    (GROUPED_COMMA, Notation::GroupedComma),
];
const ORDERS: [(u16, DateOrder); 4] = [
    (ISO, DateOrder::Iso),
    (YEAR_FIRST, DateOrder::YearFirst),
    (DAY_FIRST, DateOrder::DayFirst),
    (MONTH_FIRST, DateOrder::MonthFirst),
];

// What some cell was seen to be.
const VALUE: u16 = 1;
const MARKER: u16 = 1 << 1;
const CLOCK: u16 = 1 << 2;
const ZONED: u16 = 1 << 3;
const NANOS: u16 = 1 << 4;
/// Too far from 1970 to count in nanoseconds.
const DISTANT: u16 = 1 << 5;
const LIST: u16 = 1 << 6;
const SCALAR: u16 = 1 << 7;
const LONG_INTEGER: u16 = 1 << 8;
/// A number with a separator in it.
const SEPARATOR: u16 = 1 << 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    dialect: Dialect,
    fits: u16,
    seen: u16,
    /// Cells that looked like numbers or dates, less those that did not.
    balance: i64,
    misfits: bool,
}

impl Evidence {
    pub fn new(dialect: Dialect, separator: DecimalSeparator) -> Self {
        let notations = match separator {
            DecimalSeparator::Auto => POINTS | COMMAS,
            DecimalSeparator::Point => POINTS,
            DecimalSeparator::Comma => COMMAS,
        };
        let (fits, seen) = match dialect {
            Dialect::Text => (0, VALUE),
            Dialect::Table => (BOOLEAN | INT64 | notations | YEAR_FIRST | DAY_FIRST | MONTH_FIRST | TIME, 0),
            Dialect::Json => (BOOLEAN | INT64 | POINT | ISO | TIME | STRING, 0),
            Dialect::Boolean => (BOOLEAN | INT64, VALUE),
            Dialect::Int32 => (INT32 | INT64 | POINT | COMMA, VALUE),
            Dialect::Int64 => (INT64 | POINT | COMMA, VALUE),
            Dialect::Double => (POINT | COMMA, VALUE),
            Dialect::Date => (YEAR_FIRST, VALUE),
            Dialect::Time => (TIME, VALUE),
            Dialect::Timestamp => (YEAR_FIRST, VALUE | CLOCK),
        };
        Self { dialect, fits, seen, balance: 0, misfits: false }
    }

    pub fn observe(&mut self, cells: &Cells) {
        // Once the column is text, a few more cells tell whether that is worth a note.
        let mut patience = if self.dialect == Dialect::Text { 0 } else { 100 };
        for cell in cells.iter().flatten().map(<[u8]>::trim_ascii).filter(|cell| !cell.is_empty()) {
            if patience == 0 {
                break;
            }
            patience -= usize::from(self.fits == 0);
            match (self.dialect == Dialect::Json).then(|| json::items(cell)).flatten() {
                Some(items) => {
                    self.seen |= LIST;
                    items.into_iter().flatten().for_each(|item| self.observe_value(item));
                }
                None => {
                    self.seen |= SCALAR;
                    self.observe_value(cell);
                }
            }
        }
    }

    fn observe_value(&mut self, cell: &[u8]) {
        let (dialect, strictness) = (self.dialect, self.dialect.strictness());
        let mut fits = if dialect.boolean(cell).is_some() { BOOLEAN } else { 0 };
        let mut seen = VALUE;
        if let Some(whole) = numbers::integer(cell, strictness) {
            fits |= INT64 | if i32::try_from(whole).is_ok() { INT32 } else { 0 };
            match numbers::fits_a_double(whole) {
                true => fits |= POINTS | COMMAS,
                false => seen |= LONG_INTEGER,
            }
        } else if dialect.is_marker(cell) {
            self.seen |= MARKER;
            return;
        } else if numbers::is_whole(cell) {
            seen |= if cell.len() > 18 { LONG_INTEGER } else { 0 };
        } else {
            for (bit, notation) in NOTATIONS.into_iter().filter(|(bit, _)| self.fits & bit != 0 || *bit == POINT) {
                match numbers::double(cell, notation, strictness) {
                    // `Nan` alone is a town, so such words only count beside other numbers.
                    Some(value) if !value.is_finite() && dialect == Dialect::Table => {
                        (fits, seen) = (fits | bit, MARKER)
                    }
                    Some(_) if cell.iter().any(|byte| b".,".contains(byte)) => {
                        (fits, seen) = (fits | bit, seen | SEPARATOR)
                    }
                    Some(_) => fits |= bit,
                    None => {}
                }
            }
        }
        for (bit, order) in ORDERS.into_iter().filter(|(bit, _)| self.fits & bit != 0) {
            if let Some(moment) = dialect.moment(cell, order) {
                fits |= bit;
                seen |= moment.clock.map_or(0, |nanos| if nanos % 1000 == 0 { CLOCK } else { CLOCK | NANOS });
                seen |= moment.offset_seconds.map_or(0, |_| ZONED);
                seen |= if moment.days.abs() > 106_000 { DISTANT } else { 0 };
            }
        }
        fits |= if self.fits & TIME != 0 && dialect.time(cell).is_some() { TIME } else { 0 };
        let typed = fits != 0 || numbers::is_whole(cell);
        self.balance += if typed { 1 } else { -1 };
        self.misfits |= !typed;
        self.fits &= fits | if json::quoted(cell).is_some() { STRING } else { 0 };
        self.seen |= seen;
    }

    pub fn join(&mut self, other: &Self) {
        self.fits &= other.fits;
        self.seen |= other.seen;
        self.balance += other.balance;
        self.misfits |= other.misfits;
    }

    /// Whether every cell was empty.
    pub fn saw_nothing(&self) -> bool {
        self.seen == 0
    }

    /// The reading that fits every cell, and why it is text where the cells look like more.
    pub fn reading(&self, convention: Convention) -> (Reading, Option<TextReason>) {
        let has = |flags: u16| self.seen & flags == flags;
        if has(LIST) {
            let item = match self.scalar(convention).0 {
                item @ (Reading::Blank | Reading::Boolean | Reading::Int64 | Reading::Double(_)) => Some(item),
                _ => (self.fits & STRING != 0).then_some(Reading::Text),
            };
            return (item.filter(|_| !has(SCALAR)).map_or(Reading::Text, |item| Reading::List(item.into())), None);
        }
        self.scalar(convention)
    }

    fn scalar(&self, convention: Convention) -> (Reading, Option<TextReason>) {
        let (fits, has) = (|bits: u16| self.fits & bits != 0, |flags: u16| self.seen & flags == flags);
        let first = |bits: u16| {
            NOTATIONS.into_iter().find(|(bit, _)| fits(bit & bits)).map(|(_, notation)| Reading::Double(notation))
        };
        let text = |reason| (Reading::Text, Some(reason));
        let reading = if !has(VALUE) {
            Reading::Blank
        } else if let Some((_, reading)) =
            [(BOOLEAN, Reading::Boolean), (INT32, Reading::Int32), (INT64, Reading::Int64)]
                .into_iter()
                .find(|(bit, _)| fits(*bit))
        {
            reading
        } else if let (Some(point), Some(comma), true) = (first(POINTS), first(COMMAS), has(SEPARATOR)) {
            // Every cell is like 1.234, or every cell like 1,234.
            match (convention, fits(POINT)) {
                (Convention::Point, _) | (Convention::Unknown, true) => point,
                (Convention::Comma | Convention::LikelyComma, false) => comma,
                _ => return text(TextReason::AmbiguousNumbers),
            }
        } else if let Some(double) = first(POINTS | COMMAS) {
            double
        } else if let Some((bit, order)) = ORDERS.into_iter().find(|(bit, _)| fits(*bit)) {
            match (bit == DAY_FIRST && fits(MONTH_FIRST), has(CLOCK)) {
                (true, _) => return text(TextReason::AmbiguousDates),
                _ if has(NANOS | DISTANT) => return text(TextReason::MixedValues),
                (_, true) => Reading::Timestamp { order, zoned: has(ZONED), nanos: has(NANOS) },
                (_, false) => Reading::Date(order),
            }
        } else if fits(TIME) {
            Reading::Time
        } else if has(LONG_INTEGER) && !self.misfits {
            return text(TextReason::LongIntegers);
        } else if self.dialect.is_declared() || self.dialect == Dialect::Table && self.misfits && self.balance >= 0 {
            return text(TextReason::MixedValues);
        } else {
            Reading::Text
        };
        (reading, None)
    }
}

/// What the rest of a table says about its decimal separator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Point,
    Comma,
    /// No number tells, but the cells are separated by semicolons.
    LikelyComma,
    Unknown,
}

/// `degrees` are the indices of the columns of longitude and latitude, where a point never marks thousands.
pub fn convention_of(columns: &[Evidence], degrees: &[usize], semicolons: bool) -> Convention {
    let has_points = |at: &usize| columns[*at].seen & SEPARATOR != 0 && columns[*at].fits & POINT != 0;
    let only = |ours: u16, theirs: u16| {
        columns
            .iter()
            .any(|column| column.seen & SEPARATOR != 0 && column.fits & ours != 0 && column.fits & theirs == 0)
    };
    match (only(POINTS, COMMAS) || degrees.iter().any(has_points), only(COMMAS, POINTS)) {
        (true, false) => Convention::Point,
        (false, true) => Convention::Comma,
        (false, false) if semicolons => Convention::LikelyComma,
        _ => Convention::Unknown,
    }
}

/// The type of a few values that stand outside any table, such as folder names. `007` stays text.
pub fn inferred(texts: &arrow_array::StringArray) -> DataType {
    let mut evidence = Evidence::new(Dialect::Table, DecimalSeparator::Point);
    evidence.observe(&texts.iter().collect());
    let has_markers = texts.iter().flatten().any(|text| text.is_empty() || Dialect::Table.is_marker(text.as_bytes()));
    match evidence.reading(Convention::Unknown).0 {
        reading @ (Reading::Int64
        | Reading::Boolean
        | Reading::Double(Notation::Point)
        | Reading::Date(DateOrder::YearFirst))
            if !has_markers =>
        {
            reading.data_type()
        }
        _ => DataType::Utf8,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(dialect: Dialect, cells: &[&str]) -> (Reading, Option<TextReason>) {
        let mut evidence = Evidence::new(dialect, DecimalSeparator::Auto);
        evidence.observe(&cells.iter().map(Some).collect());
        evidence.reading(Convention::Unknown)
    }

    #[test]
    fn a_table_s_columns_get_the_narrowest_type_that_loses_nothing() {
        let table = |cells: &[&str]| found(Dialect::Table, cells);
        assert_eq!(table(&["1", " 2 ", "NA", ""]), (Reading::Int64, None));
        assert_eq!(table(&["1", "2,5", "NaN"]), (Reading::Double(Notation::Comma), None));
        assert_eq!(table(&["90210", "01234"]), (Reading::Text, None));
        assert_eq!(table(&["NA", "Nan"]), (Reading::Blank, None));
        assert_eq!(table(&["01/02/2024", "13/02/2024"]), (Reading::Date(DateOrder::DayFirst), None));
        assert_eq!(table(&["01/02/2024"]), (Reading::Text, Some(TextReason::AmbiguousDates)));
        assert_eq!(table(&["1,234", "5"]), (Reading::Text, Some(TextReason::AmbiguousNumbers)));
        assert_eq!(table(&["9007199254740993", "0.5"]), (Reading::Text, Some(TextReason::LongIntegers)));
        assert_eq!(table(&["1", "2", "about 3"]), (Reading::Text, Some(TextReason::MixedValues)));
    }

    #[test]
    fn json_strings_become_dates_only_in_iso_form_and_never_numbers() {
        let json = |cells: &[&str]| found(Dialect::Json, cells).0;
        assert_eq!(
            [json(&["\"12\""]), json(&["\"2024/01/31\""]), json(&["[1]", "2"]), json(&["[1, \"a\"]"])],
            [const { Reading::Text }; 4]
        );
        assert_eq!(json(&["\"2024-01-31\""]), Reading::Date(DateOrder::Iso));
        assert_eq!(json(&["[1, null]", "[]", "[2.5]"]), Reading::List(Reading::Double(Notation::Point).into()));
    }

    #[test]
    fn declared_types_widen() {
        assert_eq!(found(Dialect::Int32, &[]).0, Reading::Int32);
        assert_eq!(found(Dialect::Int32, &["007", "3000000000"]).0, Reading::Int64);
        assert_eq!(found(Dialect::Int64, &["1", "1.5"]).0, Reading::Double(Notation::Point));
        assert_eq!(found(Dialect::Date, &["20240131", "20241345"]), (Reading::Text, Some(TextReason::MixedValues)));
    }
}
