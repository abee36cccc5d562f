//! What is at a destination on the disk, and what may never be replaced.

use std::path::{Path, PathBuf};

use super::super::{Existing, TargetKind};
use super::walk;
use crate::run::{Error, Result};

pub fn existing(path: &Path, kind: TargetKind) -> Result<Option<Existing>> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
    let mut found = Existing::nothing_at(path);
    match kind {
        _ if path.exists() && path.is_dir() != (kind == TargetKind::Dataset) => return Err(kind.clash(path)),
        // Only the link itself would go.
        _ if metadata.is_symlink() => found.files = 1,
        TargetKind::File if !metadata.is_file() => {
            return Err(Error::Protected { path: path.into(), reason: "it is not an ordinary file" });
        }
        TargetKind::File => (found.files, found.bytes) = (1, metadata.len()),
        TargetKind::Dataset => {
            walk(path, &|_| true)?.iter().for_each(|entry| found.add(&entry.relative, entry.metadata.len()))
        }
    }
    Ok((found.files > 0).then_some(found))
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
