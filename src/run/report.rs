//! What a finished job did.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::{BadRow, Notes};

/// How many skipped rows a report lists. All are counted.
const LISTED_ROWS: usize = 1000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub rows_read: u64,
    pub rows_written: u64,
    /// Unreadable rows, passed over because the job allows it.
    pub rows_skipped: u64,
    /// Rows that a filter left out.
    pub rows_filtered: u64,
    pub source_bytes: u64,
    pub seconds: f64,
    /// The files or datasets that the job made or added to.
    #[serde(skip)]
    pub outputs: Vec<PathBuf>,
    /// How many layers it read.
    #[serde(skip)]
    pub layers: usize,
    pub files: Vec<FileReport>,
    /// The first thousand skipped rows.
    pub skipped: Vec<SkippedRow>,
    pub notes: Notes,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FileReport {
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub rows: u64,
    pub bytes: u64,
    /// West, south, east and north of the primary geometry.
    pub bbox: Option<[f64; 4]>,
    pub row_groups: usize,
    pub footer_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct SkippedRow {
    pub source: String,
    pub place: String,
    pub cause: String,
}

impl Report {
    pub fn bytes_written(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// The counts of rows that were not written, each with the reason.
    pub fn left_out(&self) -> impl Iterator<Item = (u64, &'static str)> {
        [(self.rows_filtered, "filtered out"), (self.rows_skipped, "skipped")].into_iter().filter(|(rows, _)| *rows > 0)
    }

    /// Takes in the report of another part of the job.
    pub(crate) fn add(&mut self, part: Self) {
        self.rows_read += part.rows_read;
        self.rows_written += part.rows_written;
        self.rows_skipped += part.rows_skipped;
        self.rows_filtered += part.rows_filtered;
        self.source_bytes += part.source_bytes;
        self.files.extend(part.files);
        self.skipped.extend(part.skipped.into_iter().take(LISTED_ROWS - self.skipped.len()));
        self.notes.extend(part.notes);
    }

    pub(crate) fn skip(&mut self, source: &str, row: &BadRow) {
        self.rows_skipped += row.rows;
        if self.skipped.len() < LISTED_ROWS {
            let (place, cause) = (row.place.to_string(), row.problem.to_string());
            self.skipped.push(SkippedRow { source: source.into(), place, cause });
        }
    }
}

pub(crate) fn lossy_path<S: Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}
