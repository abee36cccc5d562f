//! Changing a dataset in place, so that a kill at any point leaves each row in it exactly once.
//!
//! Writers take turns through a lock file beside the dataset. A change is written into the record before its first
//! step, and counts from the moment that its last new file is in place. Whoever takes the lock next finishes a change
//! that counts, and undoes one that does not.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use super::super::folder_of;
use super::lock::LockFile;
use super::staging::rename_new;
use super::syncer::sync_folder;
use crate::format::record::{Commit, RECORD_NAME, Record};
use crate::job::write_atomically;
use crate::run::{IoContext, Monitor, Result};

/// The right to change or replace a dataset, which need not exist yet.
pub struct DatasetLock {
    pub dataset: PathBuf,
    _lock: LockFile,
}

impl DatasetLock {
    /// Waits for the dataset's other writers.
    pub fn take(dataset: &Path, monitor: &Monitor) -> Result<Self> {
        let name = dataset.file_name().unwrap_or_default().to_string_lossy();
        // Beside the dataset, since Windows cannot rename a folder that holds an open file.
        let path = dataset.with_file_name(format!(".gpw-lock-{}", &name[..name.floor_char_boundary(200)]));
        loop {
            match LockFile::try_take(&path, true) {
                Ok(Some(lock)) => return Ok(Self { dataset: dataset.into(), _lock: lock }),
                // Windows refuses to open a lock file that is being removed.
                Err(cause) if !(cfg!(windows) && path.exists()) => return Err(cause).writing(dataset),
                _ => monitor.check().map(|()| thread::sleep(Duration::from_millis(5)))?,
            }
        }
    }

    /// Finishes or undoes a commit that was cut short, and gives the record as it then stands.
    pub fn recover(&self) -> Result<Option<Record>> {
        let record = self.dataset.is_dir().then(|| Record::read(&self.dataset)).transpose()?.flatten();
        record.map(|record| self.settle(record, &mut || Ok(()))).transpose()
    }

    /// `staged` holds a file for each that the commit adds.
    pub fn commit(&self, record: Record, commit: Commit, staged: &[PathBuf]) -> Result<()> {
        self.commit_in_steps(record, commit, staged, &mut || Ok(())).inspect_err(|_| drop(self.recover()))
    }

    /// `before_step` runs before each change to the disk, which lets a test stop at every one.
    fn commit_in_steps(
        &self,
        mut record: Record,
        commit: Commit,
        staged: &[PathBuf],
        before_step: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        record.pending = Some(commit.clone());
        before_step()?;
        self.write(&record)?;
        for (staged, added) in staged.iter().zip(&commit.added) {
            let path = self.dataset.join(added);
            before_step()?;
            fs::create_dir_all(self.dataset.join(folder_of(added)))
                .and_then(|()| rename_new(staged, &path))
                .writing(&path)?;
        }
        self.sync_folders(&commit.added);
        self.settle(record, before_step).map(drop).map_err(|cause| cause.after(std::slice::from_ref(&self.dataset)))
    }

    fn settle(&self, mut record: Record, before_step: &mut dyn FnMut() -> Result<()>) -> Result<Record> {
        if record.pending.is_none() {
            return Ok(record);
        }
        let void = record.settle(|file| self.dataset.join(file).is_file());
        for file in &void {
            let path = self.dataset.join(file);
            before_step()?;
            fs::remove_file(&path)
                .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
                .writing(&path)?;
            path.ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.dataset)
                .for_each(|folder| drop(fs::remove_dir(folder)));
        }
        self.sync_folders(&void);
        before_step()?;
        self.write(&record).map(|()| record)
    }

    fn write(&self, record: &Record) -> Result<()> {
        // A writer that was killed while saving the record left its draft.
        let drafts = fs::read_dir(&self.dataset)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(".gpw-draft-"));
        drafts.for_each(|draft| drop(fs::remove_file(draft.path())));
        write_atomically(&self.dataset.join(RECORD_NAME), &record.text()).map(|()| sync_folder(&self.dataset))
    }

    fn sync_folders(&self, files: &[String]) {
        let folders: std::collections::BTreeSet<&Path> =
            files.iter().flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
        folders.into_iter().for_each(|folder| sync_folder(&self.dataset.join(folder)));
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::{Staged, Store, StoredFile, TargetKind};
    use super::super::{Disk, Staging, walk};
    use super::*;
    use crate::run::Error;

    /// A dataset in which each file holds a few one-letter rows.
    struct Letters(tempfile::TempDir);

    impl Letters {
        fn new() -> Self {
            let letters = Self(tempfile::tempdir().unwrap());
            for (file, rows) in [("k=1/a.parquet", "a"), ("k=1/b.parquet", "b"), ("k=2/c.parquet", "c")] {
                write_atomically(&letters.path().join(file), rows).unwrap();
            }
            letters
        }

        fn path(&self) -> PathBuf {
            self.0.path().join("letters")
        }

        fn rows(files: Vec<StoredFile>) -> String {
            let parquet = files.iter().filter(|file| file.relative.ends_with(".parquet"));
            let mut rows: Vec<char> =
                parquet.flat_map(|file| fs::read_to_string(&file.path).unwrap().chars().collect::<Vec<_>>()).collect();
            rows.sort_unstable();
            rows.into_iter().collect()
        }

        /// Commits, dying before step number `stop`. Says whether it got through.
        fn commit(&self, added: &[(&str, &str)], removed: &[&str], stop: usize) -> bool {
            let staging = Staging::begin(self.0.path()).unwrap();
            let output = Staged { number: 0, target: self.path(), kind: TargetKind::Dataset };
            added.iter().for_each(|(file, rows)| write_atomically(&staging.building(&output, file), rows).unwrap());
            let added: Vec<String> = added.iter().map(|(file, _)| file.to_string()).collect();
            let commit = Commit {
                added: added.clone(),
                removed: removed.iter().map(|file| file.to_string()).collect(),
                batch: Some("one".into()),
                ..Commit::default()
            };
            let lock = DatasetLock::take(&self.path(), &Monitor::default()).unwrap();
            lock.commit_in_steps(
                Record::default(),
                commit,
                &added.iter().map(|file| staging.building(&output, file)).collect::<Vec<_>>(),
                &mut die_at(stop),
            )
            .is_ok()
        }
    }

    fn die_at(stop: usize) -> impl FnMut() -> Result<()> {
        let mut steps = 0..stop;
        move || steps.next().map(drop).ok_or(Error::Cancelled)
    }

    /// Stops the commit at every step, and then its recovery at every step.
    fn survives_every_kill(added: &[(&str, &str)], removed: &[&str], after: &str) {
        let mut outcomes = std::collections::BTreeSet::new();
        for (stop, recovery_stop) in (0..10).flat_map(|stop| (0..6).map(move |again| (stop, again))) {
            let dataset = Letters::new();
            let finished = dataset.commit(added, removed, stop);
            let seen = Letters::rows(Disk.contents(&dataset.path()).unwrap().unwrap().files);
            let lock = DatasetLock::take(&dataset.path(), &Monitor::default()).unwrap();
            Record::read(&dataset.path())
                .unwrap()
                .into_iter()
                .for_each(|record| drop(lock.settle(record, &mut die_at(recovery_stop))));
            let record = lock.recover().unwrap().unwrap_or_default();
            let landed = record.batches == ["one"];
            let on_disk =
                Letters::rows(walk(&dataset.path(), &|_| true).unwrap().into_iter().map(StoredFile::from).collect());
            assert_eq!(on_disk, if landed { after } else { "abc" }, "stopped at {stop}, then {recovery_stop}");
            assert!(seen == on_disk && record.pending.is_none() && (landed || !finished));
            outcomes.insert((landed, finished));
        }
        assert_eq!(outcomes.len(), 3, "undone, finished by the next run, and finished at once");
    }

    #[test]
    fn an_append_survives_a_kill_at_every_step() {
        survives_every_kill(&[("k=1/x.parquet", "x"), ("k=3/y.parquet", "y"), ("k=3/z.parquet", "z")], &[], "abcxyz");
    }

    #[test]
    fn a_compaction_survives_a_kill_at_every_step() {
        survives_every_kill(
            &[("k=1/ab.parquet", "ab"), ("k=2/c2.parquet", "c")],
            &["k=1/a.parquet", "k=1/b.parquet", "k=2/c.parquet"],
            "abc",
        );
    }

    #[test]
    fn replacing_partitions_survives_a_kill_at_every_step() {
        survives_every_kill(&[("k=1/x.parquet", "x")], &["k=1/a.parquet", "k=1/b.parquet"], "cx");
    }
}
