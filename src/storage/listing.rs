//! Listing folders.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::format::record::{Record, is_parquet};
use crate::run::{IoContext, Result};

pub struct Entry {
    pub path: PathBuf,
    /// Relative to the folder that was walked, with `/`.
    pub relative: String,
    /// Of the entry itself, and not of what it links to.
    pub metadata: fs::Metadata,
}

/// Everything under `root` by name, but for the folders that `enter` goes into. Links are listed, never entered.
pub fn walk(root: &Path, enter: &dyn Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
    let (mut folders, mut found) = (vec![(root.to_path_buf(), String::new())], Vec::new());
    while let Some((folder, prefix)) = folders.pop() {
        for entry in fs::read_dir(&folder).reading(&folder)? {
            let entry = entry.reading(&folder)?;
            // Another writer may remove a file between the listing and the look at it.
            let Ok(metadata) = entry.metadata() else { continue };
            let entry = Entry {
                path: entry.path(),
                relative: format!("{prefix}{}", entry.file_name().to_string_lossy()),
                metadata,
            };
            if entry.metadata.is_dir() && enter(&entry) {
                folders.push((entry.path, entry.relative + "/"));
            } else {
                found.push(entry);
            }
        }
    }
    found.sort_by(|a, b| a.relative.cmp(&b.relative));
    Ok(found)
}

impl Entry {
    pub fn name(&self) -> &str {
        self.relative.rsplit('/').next().unwrap_or_default()
    }

    /// Whether readers of datasets pass over it.
    fn is_skipped(&self) -> bool {
        self.name().starts_with('.') || self.name().starts_with('_') && !self.name().contains('=')
    }
}

/// The Parquet files that make up a dataset, without those that an unfinished commit has made void.
pub fn dataset_files(dataset: &Path) -> Result<Vec<Entry>> {
    let pending = Record::read(dataset)?.and_then(|record| record.pending);
    let void: HashSet<&String> = pending.iter().flat_map(|commit| commit.void_files(dataset)).collect();
    let mut files = walk(dataset, &|folder| !folder.is_skipped())?;
    files.retain(|file| is_parquet(file.name()) && !file.is_skipped() && !void.contains(&file.relative));
    Ok(files)
}

/// The folder part of a relative path, which is empty at the top.
pub fn folder_of(relative: &str) -> &str {
    relative.rsplit_once('/').map_or("", |(folder, _)| folder)
}
