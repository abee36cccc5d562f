//! What is already at a destination, and what may never be replaced.

use std::path::{Path, PathBuf};

use super::walk;
use crate::format::record::{RECORD_NAME, is_parquet};
use crate::run::{Error, Result};

/// How many files that are not Parquet are named.
const NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    File,
    Dataset,
}

/// What overwriting a destination would remove.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Existing {
    pub path: PathBuf,
    pub files: u64,
    pub bytes: u64,
    /// How many are neither Parquet files nor their usual side files.
    pub foreign: u64,
    /// The first few of those.
    pub foreign_names: Vec<String>,
}

impl Existing {
    /// What is at `path`. An empty folder counts as nothing.
    pub(crate) fn at(path: &Path, kind: TargetKind) -> Result<Option<Self>> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
        let mut found = Self { path: path.into(), ..Self::default() };
        let refuse = |reason| Err(Error::Protected { path: path.into(), reason });
        match kind {
            TargetKind::File if path.is_dir() => return refuse("it is a folder, and the output is a file"),
            TargetKind::Dataset if path.exists() && !path.is_dir() => {
                return refuse("it is a file, and the output is a folder");
            }
            // Only the link itself would go.
            _ if metadata.is_symlink() => found.files = 1,
            TargetKind::File if !metadata.is_file() => return refuse("it is not an ordinary file"),
            TargetKind::File => (found.files, found.bytes) = (1, metadata.len()),
            TargetKind::Dataset => {
                for entry in walk(path, &|_| true)? {
                    found.files += 1;
                    found.bytes += entry.metadata.len();
                    if !belongs_in_a_dataset(entry.name()) {
                        found.foreign += 1;
                        found.foreign_names.extend((found.foreign_names.len() < NAMED).then_some(entry.relative));
                    }
                }
            }
        }
        Ok((found.files > 0).then_some(found))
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
            let inside = if self.path.is_dir() { walk(&self.path, &|_| true)? } else { Vec::new() };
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

/// Refuses to replace a source, a folder that holds one, the home folder or a root.
pub fn protect(target: &Path, sources: &[PathBuf]) -> Result<()> {
    let refuse = |reason| Err(Error::Protected { path: target.into(), reason });
    // Compared as files, not as text, so that links, `..` and letter case cannot hide one.
    let Ok(handle) = same_file::Handle::from_path(target) else { return Ok(()) };
    let is_target = |path: &Path| same_file::Handle::from_path(path).is_ok_and(|other| other == handle);
    let lies_in_target = |path: &Path| {
        [path.canonicalize(), std::path::absolute(path)]
            .iter()
            .flatten()
            .flat_map(|path| path.ancestors())
            .any(is_target)
    };
    if target.canonicalize().is_ok_and(|path| path.parent().is_none()) {
        refuse("it is the root of a disk")
    } else if directories::BaseDirs::new().is_some_and(|folders| lies_in_target(folders.home_dir())) {
        refuse("it is the home folder, or holds it")
    } else if sources.iter().any(|source| is_target(source)) {
        refuse("it is a source of this job")
    } else if target.is_dir() && sources.iter().any(|source| lies_in_target(source)) {
        refuse("it holds a source of this job")
    } else {
        Ok(())
    }
}
