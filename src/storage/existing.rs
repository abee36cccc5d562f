//! What is already at a destination.

use std::path::{Path, PathBuf};

use crate::format::record::{RECORD_NAME, is_parquet};
use crate::run::{Error, Result};

/// How many foreign files are named.
const NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    File,
    Dataset,
}

impl TargetKind {
    /// The refusal to write this kind where the other is.
    pub(super) fn clash(self, path: &Path) -> Error {
        let reason = match self {
            Self::File => "it is a folder, and the output is a file",
            Self::Dataset => "it is a file, and the output is a folder",
        };
        Error::Protected { path: path.into(), reason }
    }
}

/// What overwriting a destination would remove.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Existing {
    pub path: PathBuf,
    pub files: u64,
    pub bytes: u64,
    /// How many are other datasets, or neither Parquet files nor their usual side files.
    pub foreign: u64,
    /// The first few of those.
    pub foreign_names: Vec<String>,
}

impl Existing {
    pub(super) fn nothing_at(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Counts a file in a dataset's folder.
    pub(super) fn add(&mut self, relative: &str, bytes: u64) {
        (self.files, self.bytes) = (self.files + 1, self.bytes + bytes);
        // A record further down is that of another dataset, such as a sibling layer's.
        let other_dataset = relative.strip_suffix(RECORD_NAME).filter(|folder| folder.ends_with('/'));
        if other_dataset.is_some() || !belongs_in_a_dataset(relative.rsplit('/').next().unwrap_or(relative)) {
            self.foreign += 1;
            self.foreign_names
                .extend((self.foreign_names.len() < NAMED).then(|| other_dataset.unwrap_or(relative).into()));
        }
    }

    /// Fails if another program holds the file open in a way that blocks replacing it. Only Windows does that.
    pub(crate) fn check_not_in_use(&self) -> Result<()> {
        #[cfg(windows)]
        {
            use std::os::windows::fs::OpenOptionsExt;
            const DELETE: u32 = 0x0001_0000;
            const SHARING_VIOLATION: i32 = 32;
            let held = |path: &PathBuf| {
                std::fs::File::options()
                    .access_mode(DELETE)
                    .open(path)
                    .is_err_and(|cause| cause.raw_os_error() == Some(SHARING_VIOLATION))
            };
            let inside = if self.path.is_dir() { super::walk(&self.path, &|_| true)? } else { Vec::new() };
            if let Some(path) = inside.into_iter().map(|entry| entry.path).chain([self.path.clone()]).find(held) {
                return Err(Error::InUse { path, kept: None });
            }
        }
        Ok(())
    }
}

fn belongs_in_a_dataset(name: &str) -> bool {
    const SIDE_FILES: [&str; 8] = [
        RECORD_NAME,
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        ".DS_Store",
        "Thumbs.db",
        "desktop.ini",
        ".directory",
    ];
    let markers = ["_started_", "_committed_", "._", ".gpw-"];
    is_parquet(name)
        || SIDE_FILES.contains(&name)
        || name.ends_with(".crc")
        || markers.iter().any(|start| name.starts_with(start))
}
