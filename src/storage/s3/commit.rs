//! Changing a dataset in a bucket. Writers take turns by conditional writes of its record.
//!
//! 1. Write the commit, with the ids of its uploads, into the record as `pending`. Other writers now wait.
//! 2. Complete the uploads. The commit counts once the last is there.
//! 3. Write the outcome, with only the files that must go still pending. Then delete those, and clear it.
//!
//! A commit that stands still for [`LEASE`] is ended by whoever waits. That writer first aborts its uploads, so that
//! an owner who was only slow can add nothing more. No file is deleted before the decision is in the record.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::multipart::MultipartStore;
use object_store::{Error::*, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use super::super::{Change, Staged, Turn, unique_mark};
use super::stage::Uploads;
use super::transport::{explain, wait};
use super::{Bucket, PROBE, key_of, unwritable};
use crate::format::record::{Commit, RECORD_NAME, Record, is_parquet};
use crate::run::{Error, Result, address};

const LEASE: Duration = Duration::from_secs(20);

/// A dataset's record as it was last seen.
#[derive(Clone)]
struct Ledger<'a> {
    bucket: &'a Bucket,
    dataset: PathBuf,
    conditional: bool,
    /// `None` while there is no record.
    version: Option<UpdateVersion>,
}

pub struct BucketTurn<'a> {
    stage: &'a Uploads,
    ledger: Ledger<'a>,
    /// `None` if there is none, or it is damaged.
    record: Option<Record>,
}

impl<'a> BucketTurn<'a> {
    pub fn take(stage: &'a Uploads, dataset: &Path) -> Result<Self> {
        let mut ledger = Ledger {
            bucket: &stage.link.bucket,
            dataset: dataset.into(),
            conditional: stage.conditional,
            version: None,
        };
        let (mut since, mut pause) = (Instant::now(), Duration::from_millis(10));
        loop {
            let before = ledger.version.clone();
            let record = ledger.read()?;
            if ledger.version != before {
                since = Instant::now();
            }
            match record {
                Some(record)
                    if record
                        .pending
                        .as_ref()
                        .is_some_and(|commit| commit.added.is_empty() || since.elapsed() > LEASE) =>
                {
                    ledger.end(record)?;
                }
                Some(Record { pending: Some(_), .. }) => std::thread::sleep(pause),
                record => return Ok(Self { stage, ledger, record }),
            }
            pause = (pause * 3 / 2).min(Duration::from_millis(500));
            stage.link.monitor.check()?;
        }
    }

    fn apply(&self, mut record: Record, change: Change, replaces: bool) -> Result<Option<Vec<PathBuf>>> {
        let (mut ledger, Change { added, removed, batch, shape }) = (self.ledger.clone(), change);
        let uploads = added.iter().map(|(output, name)| self.stage.upload(output, name)).collect::<Result<Vec<_>>>()?;
        let added = uploads.iter().map(|upload| address::relative(&upload.path, &ledger.dataset)).collect();
        let ids = uploads.iter().filter_map(|upload| wait(upload.id.clone()).ok()).collect();
        record.pending = Some(Commit { added, removed, batch, shape, replaces, uploads: ids });
        if !ledger.write(&record)? {
            return Ok(None);
        }
        let (bucket, mut renewed) = (ledger.bucket, Instant::now());
        let mut completions = stream::iter(&uploads)
            .map(|upload| upload.complete(bucket, None))
            .buffer_unordered(bucket.options.concurrency);
        let mut outcome = Ok(());
        while outcome.is_ok() {
            match wait(async { tokio::time::timeout(LEASE / 4, completions.next()).await }) {
                Ok(None) => break,
                Ok(Some(completed)) => outcome = completed,
                Err(_still_waiting) => {}
            }
            if renewed.elapsed() > LEASE / 4 {
                (renewed, _) = (Instant::now(), ledger.write(&record));
            }
        }
        drop(completions);
        let paths = uploads.iter().map(|upload| upload.path.clone()).collect();
        match outcome {
            Ok(()) => {
                let void = record.settle(|_| true);
                ledger.conclude(record, void).map_err(|cause| cause.after(&[ledger.dataset.clone()]))?;
                Ok(Some(paths))
            }
            // The one that failed may have gone through unheard. If the store is gone, the next writer finds out.
            Err(error) => {
                if ledger.end(record) == Ok(true) {
                    Ok(Some(paths))
                } else {
                    Err(error)
                }
            }
        }
    }
}

impl Turn for BucketTurn<'_> {
    fn replace(
        &self,
        output: &Staged,
        names: &[String],
        record: Record,
        overwrite: bool,
    ) -> Result<Option<Vec<PathBuf>>> {
        let (bucket, dataset) = (self.ledger.bucket, &self.ledger.dataset);
        if !overwrite && !bucket.files(dataset)?.is_empty() {
            let mut now = self.ledger.clone();
            let is_first = now.read().map(|_| now.version == self.ledger.version)?;
            return if is_first { Err(Error::Exists(dataset.clone())) } else { Ok(None) };
        }
        let old =
            bucket.list(dataset)?.into_iter().map(|(name, _)| name).filter(|name| overwrite && name != RECORD_NAME);
        let (removed, side_files): (Vec<_>, Vec<_>) = old.partition(|name| is_parquet(name));
        let added = names.iter().map(|name| (output.clone(), name.clone())).collect();
        let change = Change { added, removed, batch: record.batches.first().cloned(), shape: record.shape };
        let paths = self.apply(self.record.clone().unwrap_or_default(), change, true)?;
        paths
            .iter()
            .try_for_each(|_| self.ledger.delete(&side_files))
            .map_err(|cause| cause.after(std::slice::from_ref(dataset)))?;
        Ok(paths)
    }

    fn commit(&self, record: Record, change: Change) -> Result<Option<Vec<PathBuf>>> {
        self.apply(record, change, false)
    }
}

impl Ledger<'_> {
    fn path(&self) -> PathBuf {
        address::join(&self.dataset, RECORD_NAME)
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let stored = self.bucket.record(&self.dataset)?;
        self.version = stored.as_ref().map(|(_, object)| UpdateVersion { e_tag: object.e_tag.clone(), version: None });
        Ok(stored.and_then(|(bytes, _)| Record::parse(&bytes, &self.path()).ok()))
    }

    /// Writes the record, unless another writer has since it was last seen.
    fn write(&mut self, record: &Record) -> Result<bool> {
        let mark = Some(unique_mark());
        let text = Record { mark: mark.clone(), ..record.clone() }.text();
        let mode = if self.conditional {
            self.version.clone().map_or(PutMode::Create, PutMode::Update)
        } else {
            PutMode::Overwrite
        };
        match wait(self.bucket.creator.put_opts(&key_of(&self.path())?, text.into(), mode.into())) {
            Ok(put) => self.version = Some(UpdateVersion { e_tag: put.e_tag, version: None }),
            // If the first answer was lost, the repeated request fails on our own write.
            Err(Precondition { .. } | AlreadyExists { .. }) => {
                let mut now = self.clone();
                if now.read()?.is_none_or(|stored| stored.mark != mark) {
                    return Ok(false);
                }
                *self = now;
            }
            Err(cause) => return Err(unwritable(&self.dataset, cause)),
        }
        Ok(true)
    }

    /// Finishes or undoes the record's pending commit, and says whether it landed.
    fn end(&mut self, mut record: Record) -> Result<bool> {
        let commit = record.pending.clone().unwrap_or_default();
        let aborts = commit.added.iter().zip(&commit.uploads).map(async |(name, id)| {
            match self.bucket.client.abort_multipart(&key_of(&address::join(&self.dataset, name))?, id).await {
                Ok(()) | Err(NotFound { .. }) => Ok(()),
                Err(cause) => Err(unwritable(&self.dataset, cause)),
            }
        });
        wait(stream::iter(aborts).buffer_unordered(self.bucket.options.concurrency).try_collect::<()>())?;
        let listed = if commit.added.is_empty() { Vec::new() } else { self.bucket.list(&self.dataset)? };
        let present: HashSet<String> = listed.into_iter().map(|(name, _)| name).collect();
        let void = record.settle(|name| present.contains(name));
        self.conclude(record, void).map(|()| commit.added.iter().all(|name| present.contains(name)))
    }

    /// Stores a settled record, and deletes the files that are no part of it. A writer that comes between does the rest.
    fn conclude(&mut self, record: Record, void: Vec<String>) -> Result<()> {
        let deleting = Commit { removed: void.clone(), shape: record.shape.clone(), ..Commit::default() };
        if void.is_empty() || self.write(&Record { pending: Some(deleting), ..record.clone() })? {
            self.delete(&void)?;
            self.write(&record)?;
        }
        Ok(())
    }

    fn delete(&self, names: &[String]) -> Result<()> {
        let keys = names.iter().map(|name| key_of(&address::join(&self.dataset, name))).collect::<Result<Vec<_>>>()?;
        let deletions = self.bucket.client.delete_stream(stream::iter(keys).map(Ok).boxed());
        wait(deletions.map_ok(drop).try_collect()).map_err(|cause| unwritable(&self.dataset, cause))
    }
}

/// Some stores refuse conditional writes, and some ignore the condition, so both kinds are tried on an object of our own.
pub fn has_conditional_writes(bucket: &Bucket, folder: &Path) -> Result<bool> {
    let key = key_of(&address::join(folder, &format!("{PROBE}{}", unique_mark())))?;
    let is_refused = async |mode: PutMode| match bucket.client.put_opts(&key, "2".into(), mode.into()).await {
        Err(Precondition { .. } | AlreadyExists { .. }) => Ok(true),
        Err(cause)
            if !["NotImplemented", "501", "InvalidArgument"].iter().any(|code| explain(&cause).contains(code)) =>
        {
            Err(cause)
        }
        _ => Ok(false),
    };
    let probe = async {
        bucket.client.put(&key, "1".into()).await?;
        let stale = UpdateVersion { e_tag: Some("\"00000000000000000000000000000000\"".into()), version: None };
        let outcome =
            async { Ok(is_refused(PutMode::Create).await? && is_refused(PutMode::Update(stale)).await?) }.await;
        // A role that may only add objects leaves this one behind, where readers pass over it.
        drop(bucket.client.delete(&key).await);
        outcome
    };
    wait(probe).map_err(|cause| unwritable(folder, cause))
}
