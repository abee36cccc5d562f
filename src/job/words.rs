//! The values that options take, each with the one spelling that flags, presets and the window share.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::run::units::grouped;

/// A value that is written as one word.
pub trait Word: Sized {
    /// Every spelling, where there are few.
    const CHOICES: &'static [&'static str] = &[];

    /// Reads a word, or says what is wrong with it.
    fn from_word(word: &str) -> Result<Self, String>;
    fn to_word(&self) -> String;
}

/// Declares an enum whose variants are plain words. The first is the default.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $first:ident = $first_word:literal $(, $variant:ident = $word:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { #[default] $first, $($variant),* }

        impl Word for $name {
            const CHOICES: &'static [&'static str] = &[$first_word, $($word),*];

            fn from_word(word: &str) -> Result<Self, String> {
                let index = Self::CHOICES.iter().position(|choice| choice.eq_ignore_ascii_case(word.trim()));
                index.map(|index| [Self::$first, $(Self::$variant),*][index]).ok_or_else(|| one_of(Self::CHOICES))
            }

            fn to_word(&self) -> String {
                Self::CHOICES[*self as usize].into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(Self::CHOICES[*self as usize])
            }
        }
    };
}

choice!(Codec { Uncompressed = "uncompressed", Zstd = "zstd", Snappy = "snappy", Gzip = "gzip", Brotli = "brotli", Lz4 = "lz4" });
choice!(/** The version of the Parquet format. */ FormatVersion { V2 = "2.0", V1 = "1.0" });
choice!(GeoParquetVersion { Auto = "auto", V1_0 = "1.0", V1_1 = "1.1", V2_0 = "2.0" });
choice!(/** How partition folders are named. */ FolderStyle { Hive = "hive", Directory = "directory" });
choice!(Statistics { Page = "page", Chunk = "chunk", None = "none" });
choice!(/** Whether appended rows may add columns (backward), lack them (forward), or both. */
    SchemaChange { None = "none", Backward = "backward", Forward = "forward", Full = "full" });
choice!(/** What a coded-value domain gives. */ Domains { Codes = "codes", Labels = "labels", Both = "both" });
choice!(ReaderChoice { Auto = "auto", Gdal = "gdal" });
choice!(DecimalSeparator { Auto = "auto", Point = "point", Comma = "comma" });
choice!(Delimiter { Auto = "auto", Comma = "comma", Semicolon = "semicolon", Tab = "tab", Pipe = "pipe", Space = "space" });
choice!(IfTableExists { Fail = "fail", Skip = "skip", Replace = "replace" });
choice!(/** The engine that a `CREATE TABLE` statement is for. */ SqlDialect { Hive = "hive", Athena = "athena", Trino = "trino" });
choice!(OnOff { On = "on", Off = "off" });
choice!(TimeUnit { Year = "year", Month = "month", Day = "day", Hour = "hour" });

pub(super) fn one_of(choices: &[&str]) -> String {
    format!("use one of {}", choices.join(", "))
}

pub(super) fn within<T: Copy + PartialOrd + TryInto<u64>>(value: T, range: RangeInclusive<T>) -> Result<T, String> {
    let shown = |bound: &T| grouped((*bound).try_into().unwrap_or_default());
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(format!("use {} to {}", shown(range.start()), shown(range.end())))
    }
}

impl Word for String {
    fn from_word(word: &str) -> Result<Self, String> {
        if word.contains('\0') { Err("it holds a NUL character".into()) } else { Ok(word.into()) }
    }

    fn to_word(&self) -> String {
        self.clone()
    }
}

impl Word for PathBuf {
    fn from_word(word: &str) -> Result<Self, String> {
        Ok(word.into())
    }

    fn to_word(&self) -> String {
        self.to_string_lossy().into()
    }
}

impl Word for usize {
    fn from_word(word: &str) -> Result<Self, String> {
        let word = word.trim();
        let parsed = word.replace([',', '_'], "").parse().ok();
        // Commas only group thousands: `1,5` is not fifteen.
        parsed
            .filter(|number| !word.contains(',') || grouped(*number as u64) == word)
            .ok_or("use a whole number".into())
    }

    fn to_word(&self) -> String {
        self.to_string()
    }
}

impl Word for f64 {
    fn from_word(word: &str) -> Result<Self, String> {
        word.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or("use a number".into())
    }

    fn to_word(&self) -> String {
        self.to_string()
    }
}

/// A number of bytes, written like `64k`, `64MB` or `1GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

const SIZE_UNITS: [(&str, u64); 9] = [
    ("TB", 1_000_000_000_000),
    ("TiB", 1 << 40),
    ("GB", 1_000_000_000),
    ("GiB", 1 << 30),
    ("MB", 1_000_000),
    ("MiB", 1 << 20),
    ("kB", 1_000),
    ("KiB", 1 << 10),
    ("B", 1),
];

impl Word for Size {
    fn from_word(word: &str) -> Result<Self, String> {
        let word = word.trim();
        let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
        let named = |name: &str| name.eq_ignore_ascii_case(unit) || name[..name.len() - 1].eq_ignore_ascii_case(unit);
        match (f64::from_word(number), SIZE_UNITS.iter().find(|(name, _)| named(name))) {
            (Ok(number), Some((_, bytes))) if number >= 0.0 => Ok(Self((number * *bytes as f64).round() as u64)),
            _ => Err("use a size such as 64k, 128MB or 1GiB".into()),
        }
    }

    fn to_word(&self) -> String {
        let (unit, bytes) = SIZE_UNITS.into_iter().find(|(_, bytes)| self.0.is_multiple_of(*bytes)).unwrap_or(("B", 1));
        format!("{}{unit}", self.0 / bytes)
    }
}

impl Codec {
    /// The levels that the codec takes, and the usual one.
    pub fn levels(self) -> Option<(RangeInclusive<usize>, usize)> {
        match self {
            Self::Zstd => Some((1..=22, 3)),
            Self::Gzip => Some((1..=9, 6)),
            Self::Brotli => Some((0..=11, 5)),
            Self::Uncompressed | Self::Snappy | Self::Lz4 => None,
        }
    }
}

/// A codec with a level that it accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compression {
    codec: Codec,
    level: Option<usize>,
}

impl Compression {
    /// The codec at its usual level.
    pub fn new(codec: Codec) -> Self {
        Self { codec, level: codec.levels().map(|(_, usual)| usual) }
    }

    pub fn with_level(self, level: usize) -> Result<Self, String> {
        let (levels, _) =
            self.codec.levels().ok_or(format!("{} has no levels; zstd, gzip and brotli have", self.codec))?;
        let level = within(level, levels).map_err(|range| format!("for {}, {range}", self.codec))?;
        Ok(Self { level: Some(level), ..self })
    }

    pub fn codec(self) -> Codec {
        self.codec
    }

    pub fn level(self) -> Option<usize> {
        self.level
    }
}

impl Word for Compression {
    fn from_word(word: &str) -> Result<Self, String> {
        match word.split_once(':') {
            Some((codec, level)) => Self::new(Codec::from_word(codec)?).with_level(usize::from_word(level)?),
            None => Codec::from_word(word).map(Self::new),
        }
    }

    fn to_word(&self) -> String {
        self.level.map_or(self.codec.to_word(), |level| format!("{}:{level}", self.codec))
    }
}

/// `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair<T> {
    pub name: String,
    pub value: T,
}

impl<T: Word> Word for Pair<T> {
    fn from_word(word: &str) -> Result<Self, String> {
        // A name may hold `=` itself, so the first split that gives a valid value counts.
        let mut outcome = Err("write it as NAME=VALUE".to_string());
        for (at, _) in word.match_indices('=').filter(|(at, _)| *at > 0) {
            let name = String::from_word(&word[..at])?;
            outcome = T::from_word(&word[at + 1..]).map(|value| Self { name, value });
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn to_word(&self) -> String {
        format!("{}={}", self.name, self.value.to_word())
    }
}

/// A box to filter by. West above east crosses the antimeridian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub west: f64,
    pub south: f64,
    pub east: f64,
    pub north: f64,
}

impl Word for Window {
    fn from_word(word: &str) -> Result<Self, String> {
        match word.split(',').map(f64::from_word).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok(&[west, south, east, north]) if south <= north => Ok(Self { west, south, east, north }),
            Ok([_, _, _, _]) => Err("south is above north".into()),
            _ => Err("use four numbers: west,south,east,north".into()),
        }
    }

    fn to_word(&self) -> String {
        format!("{},{},{},{}", self.west, self.south, self.east, self.north)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Along a Hilbert curve over the data's extent.
    Hilbert,
    Column(String),
}

impl Word for Sort {
    fn from_word(word: &str) -> Result<Self, String> {
        if word.eq_ignore_ascii_case("hilbert") { Ok(Self::Hilbert) } else { String::from_word(word).map(Self::Column) }
    }

    fn to_word(&self) -> String {
        match self {
            Self::Hilbert => "hilbert".into(),
            Self::Column(name) => name.clone(),
        }
    }
}

/// What decides a row's folder. A job holds keys as text, since a column named `day:x` wins over this reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Column(String),
    Time(TimeUnit, String),
    Z2 { bits: usize },
    Quadkey { zoom: usize },
    H3 { resolution: usize },
    KdTree { rows: usize },
}

impl Word for Key {
    fn from_word(word: &str) -> Result<Self, String> {
        let (kind, argument) = word.split_once(':').unwrap_or_default();
        let number = |range| usize::from_word(argument).and_then(|number| within(number, range));
        Ok(match kind.to_ascii_lowercase().as_str() {
            "z2" => match number(2..=32)? {
                bits if bits % 2 == 0 => Self::Z2 { bits },
                _ => return Err("use an even number of bits".into()),
            },
            "quadkey" => Self::Quadkey { zoom: number(1..=23)? },
            "h3" => Self::H3 { resolution: number(0..=15)? },
            "kdtree" => Self::KdTree { rows: number(1..=1_000_000_000)? },
            _ => TimeUnit::from_word(kind).map_or(Self::Column(word.into()), |unit| Self::Time(unit, argument.into())),
        })
    }

    fn to_word(&self) -> String {
        match self {
            Self::Column(name) => name.clone(),
            Self::Time(unit, column) => format!("{unit}:{column}"),
            Self::Z2 { bits } => format!("z2:{bits}"),
            Self::Quadkey { zoom } => format!("quadkey:{zoom}"),
            Self::H3 { resolution } => format!("h3:{resolution}"),
            Self::KdTree { rows } => format!("kdtree:{rows}"),
        }
    }
}

/// A type to write a column as. Dates and times may carry a `strftime` pattern to read their text by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Boolean,
    Int32,
    Int64,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date(Option<String>),
    Time,
    /// A local time, with no zone.
    Timestamp(Option<String>),
    /// An instant.
    TimestampTz(Option<String>),
}

impl ColumnType {
    /// The types that need no argument.
    pub const NAMES: [&str; 9] =
        ["text", "boolean", "int32", "int64", "double", "date", "time", "timestamp", "timestamptz"];
}

impl Word for ColumnType {
    fn from_word(word: &str) -> Result<Self, String> {
        let (name, argument) = word.split_once(':').map_or((word, None), |(name, rest)| (name, Some(rest.to_string())));
        Ok(match (name.trim().to_ascii_lowercase().as_str(), argument) {
            ("text" | "string" | "str" | "utf8" | "varchar", None) => Self::Text,
            ("boolean" | "bool", None) => Self::Boolean,
            ("int32", None) => Self::Int32,
            ("int64" | "int" | "integer" | "bigint", None) => Self::Int64,
            ("double" | "float" | "float64" | "real", None) => Self::Double,
            ("time", None) => Self::Time,
            ("date", pattern) => Self::Date(pattern),
            ("timestamp" | "datetime", pattern) => Self::Timestamp(pattern),
            ("timestamptz", pattern) => Self::TimestampTz(pattern),
            ("decimal", Some(digits)) => {
                let (precision, scale) = digits.split_once(',').unwrap_or((&digits, "0"));
                let precision = within(usize::from_word(precision)?, 1..=38)?;
                Self::Decimal {
                    precision: precision as u8,
                    scale: within(usize::from_word(scale)?, 0..=precision)? as u8,
                }
            }
            _ => return Err(one_of(&Self::NAMES) + ", date:PATTERN, timestamp:PATTERN, decimal:DIGITS,SCALE"),
        })
    }

    fn to_word(&self) -> String {
        let with = |name: &str, pattern: &Option<String>| {
            pattern.as_ref().map_or(name.into(), |text| format!("{name}:{text}"))
        };
        match self {
            Self::Text => "text".into(),
            Self::Boolean => "boolean".into(),
            Self::Int32 => "int32".into(),
            Self::Int64 => "int64".into(),
            Self::Double => "double".into(),
            Self::Time => "time".into(),
            Self::Decimal { precision, scale } => format!("decimal:{precision},{scale}"),
            Self::Date(pattern) => with("date", pattern),
            Self::Timestamp(pattern) => with("timestamp", pattern),
            Self::TimestampTz(pattern) => with("timestamptz", pattern),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_decimal_and_binary_units() {
        let bytes = |word| Size::from_word(word).map(|size| size.0);
        assert_eq!(
            [bytes("64k"), bytes("1.5 mb"), bytes("1GiB"), bytes("12")],
            [64_000, 1_500_000, 1 << 30, 12].map(Ok)
        );
        assert!(bytes("12 parsecs").is_err() && bytes("-1MB").is_err());
        assert_eq!([Size(128_000_000).to_word(), Size(4 << 20).to_word()], ["128MB", "4MiB"]);
    }

    #[test]
    fn a_comma_in_a_count_only_groups_thousands() {
        assert_eq!(usize::from_word("100,000"), Ok(100_000));
        assert!(usize::from_word("1,5").is_err());
    }

    #[test]
    fn a_pair_s_name_may_hold_an_equals_sign() {
        let pair = Pair::<ColumnType>::from_word("a=b=date:%d/%m/%Y").unwrap();
        assert_eq!((pair.name.as_str(), pair.value), ("a=b", ColumnType::Date(Some("%d/%m/%Y".into()))));
    }
}
