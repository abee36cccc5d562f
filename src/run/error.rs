//! What can go wrong. An error says where and why; its [`Remedy`] is worded by each front, as a flag or a button.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::units::{counted, grouped};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cancelled; nothing was written")]
    Cancelled,
    #[error("'{value}' is not valid for {option}: {reason}")]
    InvalidOption { option: &'static str, value: String, reason: String },
    /// Options that are each valid, but make no sense together or for this job.
    #[error("{0}")]
    Usage(String),
    #[error(
        "{} is a dataset, and can hold nothing else. Choose another folder, or append one layer or a merge of several",
        super::address::shown(.0)
    )]
    InsideDataset(PathBuf),
    #[error("{} {reason}", path.display())]
    StoredFile { path: PathBuf, reason: String },
    #[error("there is no preset named '{name}'; the presets are {}", listed(known))]
    NoSuchPreset { name: String, known: Vec<String> },
    #[error("the installation is broken, so nothing can be converted: {0}")]
    BrokenInstall(String),

    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    #[error("{origin} holds no vector data in a format that can be read{}", after_colon(cause))]
    NotVectorData { origin: String, cause: String },
    #[error("cannot read {origin}: {cause}")]
    Unreadable { origin: String, cause: String },
    #[error("{origin} has no .{part} file beside it, which holds its {holds}")]
    MissingPart { origin: String, part: &'static str, holds: &'static str },
    #[error("the CRS of {origin} cannot be understood: {cause}")]
    UnreadableCrs { origin: String, cause: String },
    #[error("{origin}, {}: {}", row.place, row.problem)]
    BadRow { origin: String, row: Box<BadRow> },
    #[error("{origin} is past the limit of {} {what}", grouped(*limit as u64))]
    PastLimit { origin: String, limit: usize, what: &'static str },
    #[error("{origin} has no columns that look like coordinates; its columns are {}", listed(columns))]
    NoCoordinates { origin: String, columns: Vec<String> },
    #[error("one file holds one layer, but there are {}: {}", layers.len(), listed(layers))]
    SeveralLayers { layers: Vec<String> },
    #[error("there is no layer named '{name}'; the layers are {}", listed(known))]
    NoSuchLayer { name: String, known: Vec<String> },
    #[error("there is no column named '{name}' {purpose}; the columns are {}", listed(known))]
    NoSuchColumn { name: String, purpose: &'static str, known: Vec<String> },
    #[error("{origin} has no known CRS, which {purpose} needs")]
    CrsNeeded { origin: String, purpose: String },
    #[error("'{without}' has no CRS, but the source CRS would also replace the {own} that '{with}' has")]
    CrsForSome { without: String, with: String, own: String },
    #[error("the layers to merge differ in CRS: {first} and {second}")]
    CrsDiffers { first: String, second: String },
    #[error("{origin} has measures (M), which GeoParquet {version} cannot hold")]
    Measures { origin: String, version: String },
    #[error("cannot partition by {key}: {reason}. Try {instead}")]
    UnsuitableKey { key: String, reason: String, instead: String },
    #[error("partitioning by {key} makes over {}. Try {instead}", counted(*limit as u64, "folder"))]
    TooManyFolders { key: String, limit: usize, instead: String },

    #[error("{} already exists", .0.display())]
    Exists(PathBuf),
    #[error("{} holds other datasets or files that are not Parquet, such as {}", path.display(), listed(names))]
    ForeignFiles { path: PathBuf, names: Vec<String> },
    #[error("the job has no rows, and would replace the dataset {} with an empty one", .0.display())]
    EmptyReplacement(PathBuf),
    #[error("{} is never replaced: {reason}", path.display())]
    Protected { path: PathBuf, reason: &'static str },
    #[error("{} is open in another program{}", path.display(), kept_at(kept))]
    InUse { path: PathBuf, kept: Option<PathBuf> },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: String },
    #[error("cannot add to {}: {reason}", path.display())]
    DatasetDiffers { path: PathBuf, reason: String },
    #[error("cannot add to {}: the new rows {} {}", path.display(), if *added { "add the columns" } else { "lack the columns" }, listed(columns))]
    ColumnsDiffer { path: PathBuf, columns: Vec<String>, added: bool },
    #[error("{} was changed by another writer during this job, and was left as that writer made it", .0.display())]
    ChangedMeanwhile(PathBuf),
    #[error("{} failed its check after writing: {cause}", path.display())]
    FailedVerification { path: PathBuf, cause: String },
    #[error("{cause}. By then {} had been written", written.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "))]
    PartlyDone { written: Vec<PathBuf>, cause: Box<Error> },

    #[error("there are no usable AWS credentials: {0}")]
    NoCredentials(String),
    #[error("{} is the root of a bucket, where a dataset would own every object", .0.display())]
    BucketRoot(PathBuf),
    #[error("the store of {} has no conditional writes, without which an append or a compaction could lose rows", .0.display())]
    NoConditionalWrites(PathBuf),
    #[error("the Glue table {0} already exists")]
    TableExists(String),
    #[error("cannot register the Glue table {table}: {cause}")]
    Unregistered { table: String, cause: String },

    /// The first rows misled the plan. A conversion handles this itself, by running again.
    #[doc(hidden)]
    #[error("the source changed while it was read")]
    Revise(Revision),
    #[error("internal error: {0}")]
    Internal(String),
}

/// What a plan guessed wrongly.
#[derive(Clone, Debug, PartialEq)]
pub enum Revision {
    /// A value does not fit its column's type, or a column came late.
    Types,
    /// The reader met something that another reader, or another start, must handle.
    Reader,
    Measures,
    /// Coordinates that were assumed to be degrees are not.
    NotDegrees,
    /// A merged column cannot hold this layer's values exactly.
    Widening(String),
    /// Text that is cast to numbers has decimal commas in this column of the layer.
    DecimalCommas(String),
}

impl Revision {
    /// A layer may need one of these for each of its columns.
    pub(crate) fn is_of_one_column(&self) -> bool {
        matches!(self, Self::Widening(_) | Self::DecimalCommas(_))
    }
}

/// What the user can do about an error or a note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    Overwrite,
    Force,
    ChooseLayers,
    ChooseCoordinates,
    SetSourceCrs,
    SetMissingCrs,
    SetTargetCrs,
    SetEncoding,
    SetType(String),
    SetDateFormat(String),
    SetDecimalSeparator,
    SetTimezone,
    SetHeaderRow,
    DropMeasures,
    SkipBadRows,
    AllowSchemaChange,
    RaiseFolderLimit,
    ChooseProfile,
    ReplaceTable,
}

impl Error {
    pub fn remedy(&self) -> Option<Remedy> {
        Some(match self {
            Self::Exists(_) => Remedy::Overwrite,
            Self::ForeignFiles { .. } | Self::EmptyReplacement(_) | Self::BucketRoot(_) => Remedy::Force,
            Self::NoCredentials(_) => Remedy::ChooseProfile,
            Self::TableExists(_) => Remedy::ReplaceTable,
            Self::SeveralLayers { .. } => Remedy::ChooseLayers,
            Self::NoCoordinates { .. } => Remedy::ChooseCoordinates,
            Self::CrsNeeded { .. } | Self::UnreadableCrs { .. } => Remedy::SetSourceCrs,
            Self::CrsForSome { .. } => Remedy::SetMissingCrs,
            Self::CrsDiffers { .. } => Remedy::SetTargetCrs,
            Self::Measures { .. } => Remedy::DropMeasures,
            Self::ColumnsDiffer { .. } => Remedy::AllowSchemaChange,
            Self::TooManyFolders { .. } => Remedy::RaiseFolderLimit,
            Self::MissingPart { part: "dbf", .. } => Remedy::SkipBadRows,
            Self::BadRow { row, .. } => match &row.problem {
                Problem::Undecodable { .. } => Remedy::SetEncoding,
                Problem::AmbiguousSeparator { .. } => Remedy::SetDecimalSeparator,
                Problem::OutOfRange { .. } | Problem::Unprojectable { .. } => Remedy::SetSourceCrs,
                _ => Remedy::SkipBadRows,
            },
            _ => return None,
        })
    }

    /// Whether the request was wrong, rather than the data or the disk.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::InvalidOption { .. } | Self::Usage(_) | Self::InsideDataset(_) | Self::NoSuchPreset { .. })
    }

    /// Whether a job that failed in this way has written nothing.
    pub fn left_nothing(&self) -> bool {
        !matches!(self, Self::InUse { kept: Some(_), .. } | Self::PartlyDone { .. })
    }

    /// This error, from a job that had already published some outputs.
    pub(crate) fn after(self, written: &[PathBuf]) -> Self {
        if written.is_empty() { self } else { Self::PartlyDone { written: written.into(), cause: self.into() } }
    }

    pub(crate) fn unreadable(origin: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::Unreadable { origin: origin.to_string(), cause: cause.to_string() }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(cause: arrow_schema::ArrowError) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(cause: parquet::errors::ParquetError) -> Self {
        Self::Internal(cause.to_string())
    }
}

/// A row that cannot be converted faithfully.
#[derive(Clone, Debug, PartialEq)]
pub struct BadRow {
    pub place: Place,
    pub problem: Problem,
    /// More than one when everything from this row on is lost, as in a cut-off file.
    pub rows: u64,
}

/// Where a row is in its source, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Header,
    Row(u64),
    Line(u64),
    Feature(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Header => write!(out, "column names"),
            Self::Row(number) => write!(out, "row {number}"),
            Self::Line(number) => write!(out, "line {number}"),
            Self::Feature(number) => write!(out, "feature {number}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("{0}")]
    Damaged(String),
    #[error("the text '{}' in column '{column}' is not {encoding}", super::units::excerpt(bytes))]
    Undecodable { column: String, encoding: String, bytes: Vec<u8> },
    #[error("'{value}' in column '{column}' is not a coordinate")]
    NotACoordinate { column: String, value: String },
    #[error("the separator of '{value}' in column '{column}' could mark decimals or thousands")]
    AmbiguousSeparator { column: String, value: String },
    #[error("{value} in column '{column}' is out of range for a {axis}")]
    OutOfRange { column: String, value: f64, axis: &'static str },
    #[error("'{value}' in column '{column}' cannot be written as {wanted} without loss")]
    WrongType { column: String, value: String, wanted: String },
    #[error("the geometry {0}")]
    Geometry(String),
    #[error("the point ({x}, {y}) cannot be transformed to {crs}")]
    Unprojectable { x: f64, y: f64, crs: String },
}

/// Names an I/O failure's file.
pub(crate) trait IoContext<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::Missing(path.into()),
            _ => Error::unreadable(path.display(), plain(&cause)),
        })
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Unwritable { path: path.into(), cause: plain(&cause) })
    }
}

/// The innermost cause of another library's error, which is the one that says what happened.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    super::address::scrubbed(root.to_string().split(" (os error").next().unwrap_or_default())
}

fn plain(cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::StorageFull => "the disk is full".into(),
        io::ErrorKind::FileTooLarge => "the file is larger than this disk or account allows".into(),
        io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => "a file is where a folder should be".into(),
        _ => cause.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
}

/// Names for a message, cut short when there are many.
pub(crate) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 40;
    let mut text = names.iter().take(SHOWN).map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => text.push_str("none"),
        count if count > SHOWN => text.push_str(&format!(" and {} more", count - SHOWN)),
        _ => {}
    }
    text
}

fn after_colon(cause: &str) -> String {
    if cause.is_empty() { String::new() } else { format!(": {cause}") }
}

fn kept_at(kept: &Option<PathBuf>) -> String {
    match kept {
        Some(path) => format!(", so the finished output was kept as {}", path.display()),
        None => "; close it there first".into(),
    }
}
