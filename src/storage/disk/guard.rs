//! What is at a destination on the disk, and what may never be replaced.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use super::super::{Existing, TargetKind};
use super::walk;
use crate::run::{Error, Result, address};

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
    let lies_in_target = |path: &Path| with_folders_above(path).iter().any(|path| is_target(path));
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

/// A path and every folder that holds it, both as it is spelled and where its links lead.
fn with_folders_above(path: &Path) -> Vec<PathBuf> {
    let spellings = [path.canonicalize(), std::path::absolute(path)];
    spellings.iter().flatten().flat_map(|path| path.ancestors()).map(PathBuf::from).collect()
}

/// Many sources and their folders, so that each of many targets need not be compared with each of them.
pub struct Surroundings {
    hasher: RandomState,
    /// Hashed, since a handle keeps its file open.
    files: HashSet<u64>,
}

impl Surroundings {
    pub fn of(sources: &[PathBuf]) -> Self {
        let (hasher, paths): (_, HashSet<PathBuf>) =
            (RandomState::new(), sources.iter().flat_map(|source| with_folders_above(source)).collect());
        let files = paths.iter().flat_map(same_file::Handle::from_path).map(|file| hasher.hash_one(file)).collect();
        Self { hasher, files }
    }

    /// False only if `target` is surely neither a source nor above one.
    pub fn may_hold(&self, target: &Path) -> bool {
        let is_known = |file| self.files.contains(&self.hasher.hash_one(file));
        address::is_url(target) || same_file::Handle::from_path(target).is_ok_and(is_known)
    }
}
