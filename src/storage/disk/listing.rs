//! Listing folders.

use std::fs;
use std::path::{Path, PathBuf};

use super::super::StoredFile;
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
}

impl From<Entry> for StoredFile {
    fn from(Entry { path, relative, metadata }: Entry) -> Self {
        Self { path, relative, bytes: metadata.len(), version: format!("{:?}", metadata.modified().ok()), remote: None }
    }
}
