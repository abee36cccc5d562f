//! What a dataset holds, in any store.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::format::record::{Record, is_parquet};

#[derive(Clone, Debug)]
pub struct StoredFile {
    pub path: PathBuf,
    /// Within its dataset, with `/`.
    pub relative: String,
    pub bytes: u64,
    /// Changes when the file is replaced.
    pub version: String,
    /// The way to read it, unless it is on a disk.
    pub remote: Option<Arc<dyn RemoteFile>>,
}

pub trait RemoteFile: Send + Sync + std::fmt::Debug {
    fn read(&self, range: Range<u64>) -> std::io::Result<bytes::Bytes>;
}

pub struct Contents {
    /// With a commit that was cut short counted in or out.
    pub record: Option<Record>,
    /// The Parquet files that make it up, by name.
    pub files: Vec<StoredFile>,
}

impl Contents {
    /// Leaves out of `files` those that readers pass over, and those that an unfinished commit has made void.
    pub(super) fn new(mut record: Option<Record>, mut files: Vec<StoredFile>) -> Self {
        let present: HashSet<&String> = files.iter().map(|file| &file.relative).collect();
        let void: HashSet<String> =
            record.iter_mut().flat_map(|record| record.settle(|file| present.contains(file))).collect();
        files.retain(|file| {
            is_parquet(&file.relative) && !file.relative.split('/').any(is_skipped) && !void.contains(&file.relative)
        });
        files.sort_by(|a, b| a.relative.cmp(&b.relative));
        Self { record, files }
    }
}

/// Whether readers of datasets pass over a file or a folder of this name.
pub(super) fn is_skipped(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// The folder part of a relative path, which is empty at the top.
pub fn folder_of(relative: &str) -> &str {
    relative.rsplit_once('/').map_or("", |(folder, _)| folder)
}
