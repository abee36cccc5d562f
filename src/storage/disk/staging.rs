//! Building output under a hidden name beside its target, and moving it into place in one step.
//!
//! A run owns one folder, `.gpw-stage-XXXXXX`, with its `lock`, the output under `new/`, and under `old/` whatever
//! it has just replaced. The folder goes when the run ends. The next run clears one whose lock nobody holds.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::super::{Staged, TargetKind};
use super::lock::LockFile;
use super::syncer::sync_folder;
use crate::run::{Error, IoContext, Result};

const PREFIX: &str = ".gpw-stage-";

pub struct Staging {
    folder: PathBuf,
    lock: Option<LockFile>,
    /// Parent folders that this run made, innermost first. They go again if they stay empty.
    made: Vec<PathBuf>,
}

impl Staging {
    /// Clears what dead runs left in `parent`, and starts a stage there.
    pub fn begin(parent: &Path) -> Result<Self> {
        let made = parent.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect();
        let mut staging = Self { folder: PathBuf::new(), lock: None, made };
        Self::clear_dead(parent);
        for _ in 0..100 {
            fs::create_dir_all(parent).writing(parent)?;
            let made = tempfile::Builder::new()
                .prefix(PREFIX)
                .disable_cleanup(true)
                .make_in(parent, |path| fs::create_dir(path));
            let folder = made.map_err(|cause| io::Error::from(cause.kind())).writing(parent)?.path().to_path_buf();
            // Until it is locked the folder looks dead, and another run may clear it.
            match LockFile::try_take(&folder.join("lock"), true) {
                Ok(Some(lock)) => {
                    (staging.folder, staging.lock) = (folder, Some(lock));
                    return Ok(staging);
                }
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    drop(fs::remove_dir_all(folder));
                    return Err(cause).writing(parent);
                }
                _ => {}
            }
        }
        Err(Error::Unwritable { path: parent.into(), cause: "another program keeps removing new folders there".into() })
    }

    /// Puts back what a run killed between two renames had moved aside, and removes the rest of its stage.
    pub fn clear_dead(parent: &Path) {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| {
            entry.file_name().to_string_lossy().starts_with(PREFIX) && entry.file_type().is_ok_and(|kind| kind.is_dir())
        }) {
            match LockFile::try_take(&entry.path().join("lock"), false) {
                Ok(Some(lock)) => clear(&entry.path(), lock),
                _ => drop(fs::remove_dir(entry.path())),
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder in which an output is built.
    pub fn root(&self, output: &Staged) -> PathBuf {
        self.folder.join("new").join(output.number.to_string())
    }

    /// Where a file of an output is written. It has no `.parquet` suffix yet, since wildcards see hidden folders.
    pub fn building(&self, output: &Staged, file: &str) -> PathBuf {
        self.root(output).join(format!("{}.unfinished", file.strip_suffix(".parquet").unwrap_or("file")))
    }

    pub fn clear_output(&self, output: &Staged) -> Result<()> {
        let root = self.root(output);
        if root.exists() {
            fs::remove_dir_all(&root).writing(&output.target)?;
        }
        fs::create_dir_all(&root).writing(&output.target)
    }

    /// Gives the `files` of an output their names, and moves it to its target.
    pub fn publish(&self, output: &Staged, files: &[String], replace: bool) -> Result<()> {
        let target = &output.target;
        let built = match output.kind {
            TargetKind::File => self.building(output, ""),
            TargetKind::Dataset => {
                files
                    .iter()
                    .try_for_each(|file| fs::rename(self.building(output, file), self.root(output).join(file)))
                    .writing(target)?;
                self.root(output)
            }
        };
        let moved = match target.symlink_metadata() {
            Err(_) => rename_new(&built, target),
            Ok(_) if !replace && super::guard::existing(target, output.kind)?.is_some() => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Ok(_) if output.kind == TargetKind::File => fs::rename(&built, target),
            Ok(_) => exchange(&built, target).or_else(|_| self.swap_in_two_steps(&built, target)),
        };
        match moved {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty) => {
                Err(Error::Exists(target.clone()))
            }
            // Windows says "access denied" or "sharing violation" for a target that is open.
            Err(cause) if cfg!(windows) && matches!(cause.raw_os_error(), Some(5 | 32)) => {
                Err(keep_beside(&built, target))
            }
            other => other.writing(target),
        }
    }

    fn swap_in_two_steps(&self, built: &Path, target: &Path) -> io::Result<()> {
        let aside = self.folder.join("old").join(target.file_name().unwrap_or_default());
        fs::create_dir_all(self.folder.join("old"))?;
        fs::rename(target, &aside)?;
        fs::rename(built, target).inspect_err(|_| drop(fs::rename(&aside, target)))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let Some(lock) = self.lock.take() {
            // What was published must last through a power cut before what it replaced is deleted.
            sync_folder(self.folder.parent().unwrap_or(&self.folder));
            clear(&self.folder, lock);
        }
        self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

fn clear(stage: &Path, lock: LockFile) {
    for old in fs::read_dir(stage.join("old")).into_iter().flatten().flatten() {
        let target = stage.with_file_name(old.file_name());
        if target.symlink_metadata().is_err() && fs::rename(old.path(), target).is_err() {
            // The only copy of the old data is in here, so the stage stays, with its lock file, for another try.
            return std::mem::forget(lock);
        }
    }
    ["new", "old"].iter().for_each(|part| drop(fs::remove_dir_all(stage.join(part))));
    drop(lock);
    drop(fs::remove_dir(stage));
}

/// Keeps finished output whose target is held open, under a free name beside it.
fn keep_beside(built: &Path, target: &Path) -> Error {
    let (stem, suffix) =
        (target.file_stem().unwrap_or_default().to_string_lossy(), target.extension().map(OsStr::to_string_lossy));
    let name = |number| {
        format!("{stem} (new {number}){}", suffix.as_ref().map_or(String::new(), |suffix| format!(".{suffix}")))
    };
    let kept = (1..100).map(|number| target.with_file_name(name(number))).find(|path| rename_new(built, path).is_ok());
    Error::InUse { path: target.into(), kept }
}

/// Renames without replacing anything.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if rename_with(from, to, rustix::fs::RenameFlags::NOREPLACE).is_ok() {
        return Ok(());
    }
    if to.symlink_metadata().is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename_with(from: &Path, to: &Path, flags: rustix::fs::RenameFlags) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(rustix::fs::CWD, from, rustix::fs::CWD, to, flags)?)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    rename_with(a, b, rustix::fs::RenameFlags::EXCHANGE)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        super::super::walk(folder, &|_| false).unwrap().into_iter().map(|entry| entry.relative).collect()
    }

    #[test]
    fn a_kill_between_two_renames_is_undone_and_a_live_run_is_left_alone() {
        let parent = tempfile::tempdir().unwrap();
        let live = Staging::begin(parent.path()).unwrap();
        let dead = parent.path().join(".gpw-stage-dead");
        for file in ["lock", "old/towns/part-00000.parquet", "new/0/part-00000.parquet"] {
            fs::create_dir_all(dead.join(file).parent().unwrap()).unwrap();
            fs::write(dead.join(file), file).unwrap();
        }
        Staging::clear_dead(parent.path());
        assert_eq!(
            fs::read_to_string(parent.path().join("towns/part-00000.parquet")).unwrap(),
            "old/towns/part-00000.parquet"
        );
        assert!(live.folder().exists() && !dead.exists());
        drop(live);
        assert_eq!(names(parent.path()), ["towns"]);
    }

    #[test]
    fn parents_made_for_a_failed_run_go_again() {
        let parent = tempfile::tempdir().unwrap();
        drop(Staging::begin(&parent.path().join("a/b")).unwrap());
        assert!(names(parent.path()).is_empty());
    }
}
