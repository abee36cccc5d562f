//! The record that lies in a dataset's folder: its layout, its columns, the batches that have landed, and a commit
//! that is under way.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::geometry::Edges;
use crate::run::{Error, IoContext, Result};

/// Readers skip names that start with `_`.
pub const RECORD_NAME: &str = "_geoparquet_writer.json";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub shape: DatasetShape,
    /// The ids of the appends that have landed.
    pub batches: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<Commit>,
    /// In a bucket, new with each write, so that no two versions of the record are alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
}

/// What every file of a dataset has in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetShape {
    /// The layout and the writer's parameters, by their flags' names.
    pub options: toml::Table,
    /// The folders' key names, outermost first.
    pub levels: Vec<String>,
    pub geoparquet_version: String,
    pub columns: Vec<RecordedColumn>,
    pub geometries: Vec<RecordedGeometry>,
    /// The cells of a KD-tree key, so that rows added later fall into the same ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trees: Vec<CellTree>,
}

/// A KD-tree over the rows of one parent folder. A part of `n` cells is cut into `n / 2` cells and the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellTree {
    /// The values of the keys above it.
    pub within: Vec<Option<String>>,
    /// Each cut's axis, 0 for x or 1 for y, and place, with a part's own cut before those of its halves.
    pub cuts: Vec<(u8, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedColumn {
    pub name: String,
    /// The Arrow type, as Arrow spells it. Absent for another tool's Hive key, whose type no file states.
    #[serde(rename = "type")]
    pub data_type: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedGeometry {
    pub name: String,
    pub crs: Option<Value>,
    pub epoch: Option<f64>,
    pub edges: Edges,
    pub covering: Option<String>,
}

/// A change to a dataset, written down before its first step. Paths are relative to the dataset, with `/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub batch: Option<String>,
    pub shape: DatasetShape,
    /// Whether it replaces the whole dataset, whose batches are then forgotten.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces: bool,
    /// In a bucket, the id of the upload of each added file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uploads: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl Record {
    /// The record in a folder, if it has one.
    pub fn read(dataset: &Path) -> Result<Option<Self>> {
        let path = dataset.join(RECORD_NAME);
        match std::fs::read(&path).reading(&path) {
            Err(Error::Missing(_)) => Ok(None),
            bytes => Self::parse(&bytes?, &path).map(Some),
        }
    }

    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let refuse = |reason: String| Error::StoredFile { path: path.into(), reason };
        let damaged = |cause: serde_json::Error| refuse(format!("is damaged: {cause}"));
        let stored: Versioned<Value> = serde_json::from_slice(bytes).map_err(damaged)?;
        if stored.format > FORMAT {
            return Err(refuse(format!("was written by a newer version (format {})", stored.format)));
        }
        let record: Self = serde_json::from_value(stored.content).map_err(damaged)?;
        // Recovery deletes the files that a commit names, so none may lie outside the dataset.
        let inside = |file: &String| {
            Path::new(file).components().all(|part| matches!(part, std::path::Component::Normal(_))) && is_parquet(file)
        };
        match record
            .pending
            .iter()
            .flat_map(|commit| commit.added.iter().chain(&commit.removed))
            .find(|file| !inside(file))
        {
            Some(file) => Err(refuse(format!("is damaged: '{file}' is not a file of the dataset"))),
            None => Ok(record),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(&Versioned { format: FORMAT, content: self }).unwrap_or_default() + "\n"
    }

    /// Ends the pending commit, which counts if each of its new files `is_there`. Gives the files that are then no
    /// part of the dataset.
    pub fn settle(&mut self, is_there: impl Fn(&String) -> bool) -> Vec<String> {
        match self.pending.take() {
            Some(commit) if commit.added.iter().all(is_there) => {
                self.batches.retain(|_| !commit.replaces);
                self.batches.extend(commit.batch);
                self.shape = commit.shape;
                commit.removed
            }
            unfinished => unfinished.map(|commit| commit.added).unwrap_or_default(),
        }
    }
}

/// Whether a name ends like that of a Parquet file, in any letter case.
pub fn is_parquet(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".parquet", ".geoparquet", ".parq"].iter().any(|suffix| name.ends_with(suffix))
}
