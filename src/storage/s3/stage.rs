//! Files as multipart uploads, whose parts leave while the next rows are encoded.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, StreamExt, stream};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::task::JoinSet;

use super::super::{Sink, Stage, Staged, Turn, unique_mark};
use super::commit::BucketTurn;
use super::transport::{RUNTIME, explain, wait};
use super::{Bucket, key_of, unwritable};
use crate::format::folders::marked;
use crate::job::Options;
use crate::run::{self, Budget, Error, IoContext, MemoryShares, Monitor, Result, lock};

/// S3 takes 10,000 parts. From this one on they double every 500, so that a file of any size fits.
const PARTS_OF_ONE_SIZE: usize = 5000;
/// A server that is gone is given this long to take back a failed job's uploads.
const CLEANING_PATIENCE: Duration = Duration::from_secs(5);

pub struct Uploads {
    pub(super) link: Arc<Link>,
    /// Whether the store has conditional writes.
    pub(super) conditional: bool,
    /// In the name of each file of a dataset.
    mark: String,
    /// By the output's number and the file's name in it.
    files: Mutex<HashMap<(usize, String), Arc<Upload>>>,
    /// These include the uploads of tries that were given up.
    started: Mutex<Vec<Arc<Upload>>>,
    scratch: tempfile::TempDir,
    keeps_copies: bool,
}

/// What the stage shares with its open file and with the parts under way.
pub(super) struct Link {
    pub bucket: Arc<Bucket>,
    pub monitor: Monitor,
    budget: Arc<Budget>,
    parts: Mutex<JoinSet<()>>,
    sent: AtomicU64,
    failure: OnceLock<Error>,
}

pub(super) struct Upload {
    pub path: PathBuf,
    key: Key,
    pub id: Shared<BoxFuture<'static, Result<String, String>>>,
    parts: Mutex<Vec<(usize, PartId)>>,
    bytes: AtomicU64,
    is_complete: AtomicBool,
}

impl Uploads {
    pub fn new(bucket: Arc<Bucket>, conditional: bool, options: &Options, monitor: &Monitor) -> Result<Self> {
        let folder = options.resources.temp_dir.clone().unwrap_or_else(crate::job::cache_folder);
        let scratch = fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder)).writing(&folder)?;
        let budget = Budget::new(MemoryShares::of(options.resources.memory.0).uploading, bucket.options.concurrency);
        let (parts, sent, failure, files, started) = Default::default();
        let link = Arc::new(Link { bucket, monitor: monitor.clone(), budget, parts, sent, failure });
        Ok(Self { link, conditional, mark: unique_mark(), files, started, scratch, keeps_copies: options.write.verify })
    }

    pub(super) fn upload(&self, output: &Staged, name: &str) -> Result<Arc<Upload>> {
        let upload = lock(&self.files).get(&(output.number, name.into())).cloned();
        upload.ok_or_else(|| Error::Internal(format!("'{name}' was never uploaded")))
    }
}

impl Stage for Uploads {
    fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn begin(&self, output: &Staged) -> Result<()> {
        lock(&self.files).retain(|(number, _), _| *number != output.number);
        Ok(())
    }

    fn create(&self, output: &Staged, name: &str) -> io::Result<Box<dyn Sink>> {
        let path = output.path_of(&marked(name, &self.mark));
        let key = key_of(&path).map_err(io::Error::other)?;
        let (bucket, named) = (self.link.bucket.clone(), key.clone());
        let id = async move { bucket.creator.create_multipart(&named).await.map_err(|cause| explain(&cause)) };
        let (parts, bytes, is_complete) = Default::default();
        let upload = Arc::new(Upload { path, key, id: id.boxed().shared(), parts, bytes, is_complete });
        lock(&self.files).insert((output.number, name.into()), upload.clone());
        let copy = self.readable(output, name);
        let copy = self
            .keeps_copies
            .then(|| fs::create_dir_all(copy.parent().unwrap_or(&copy)).and_then(|()| File::create(&copy)));
        lock(&self.started).push(upload.clone());
        Ok(Box::new(PartWriter {
            link: self.link.clone(),
            upload,
            part: Vec::new(),
            number: 0,
            copy: copy.transpose()?,
        }))
    }

    fn readable(&self, output: &Staged, name: &str) -> PathBuf {
        self.scratch().join(format!("{}/{name}.copy", output.number))
    }

    fn flush(&self) -> Result<()> {
        let (link, mut parts) = (&self.link, lock(&self.link.parts));
        while !parts.is_empty() && link.failure.get().is_none() {
            link.monitor.check()?;
            let done =
                link.monitor.uploaded.load(Ordering::Relaxed) as f64 / link.sent.load(Ordering::Relaxed).max(1) as f64;
            link.monitor.report(run::Stage::Uploading, "", 0, Some(done));
            if let Ok(Some(Err(panic))) =
                wait(async { tokio::time::timeout(Duration::from_millis(40), parts.join_next()).await })
            {
                return Err(Error::Internal(panic.to_string()));
            }
        }
        link.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn publish(&self, output: &Staged, replace: bool) -> Result<()> {
        match self.link.bucket.head(&output.target)? {
            Some(_) if !replace => Err(Error::Exists(output.target.clone())),
            before => wait(self.upload(output, "")?.complete(&self.link.bucket, before)),
        }
    }

    fn turn<'a>(&'a self, dataset: &Path) -> Result<Box<dyn Turn + 'a>> {
        Ok(Box::new(BucketTurn::take(self, dataset)?))
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        let (client, started) = (&self.link.bucket.client, std::mem::take(&mut *lock(&self.started)));
        lock(&self.link.parts).abort_all();
        let unfinished = started.iter().filter(|upload| !upload.is_complete.load(Ordering::Relaxed));
        let mut aborts = stream::iter(unfinished)
            .map(async |upload| client.abort_multipart(&upload.key, &upload.id.clone().await.ok()?).await.ok())
            .buffer_unordered(self.link.bucket.options.concurrency);
        wait(async { while let Ok(Some(_)) = tokio::time::timeout(CLEANING_PATIENCE, aborts.next()).await {} });
    }
}

impl Upload {
    /// Makes the object appear. `before` is what was there.
    pub async fn complete(&self, bucket: &Bucket, before: Option<ObjectMeta>) -> Result<()> {
        let id = self.id.clone().await.map_err(|cause| Error::Unwritable { path: self.path.clone(), cause })?;
        let mut parts = lock(&self.parts).clone();
        parts.sort_by_key(|(number, _)| *number);
        let parts = parts.into_iter().map(|(_, part)| part).collect();
        if let Err(cause) = bucket.client.complete_multipart(&self.key, &id, parts).await {
            // If the first answer was lost, the repeated request finds the upload gone and the object there.
            let is_ours = |now: ObjectMeta| now.size == self.bytes.load(Ordering::Relaxed) && Some(now) != before;
            if !(matches!(cause, object_store::Error::NotFound { .. }) || explain(&cause).contains("NoSuchUpload"))
                || !bucket.client.head(&self.key).await.is_ok_and(is_ours)
            {
                return Err(unwritable(&self.path, cause));
            }
        }
        self.is_complete.store(true, Ordering::Relaxed);
        Ok(())
    }
}

struct PartWriter {
    link: Arc<Link>,
    upload: Arc<Upload>,
    part: Vec<u8>,
    number: usize,
    /// What `--verify` reads, since an upload cannot be read before it is complete.
    copy: Option<File>,
}

impl PartWriter {
    fn part_size(&self) -> usize {
        let doublings = self.number.saturating_sub(PARTS_OF_ONE_SIZE).div_ceil(500).min(10);
        ((self.link.bucket.options.part_size.0 as usize) << doublings).min(1 << 30)
    }

    /// Waits for room, and starts sending the part.
    fn send(&mut self) -> io::Result<()> {
        let (link, upload, number) = (self.link.clone(), self.upload.clone(), self.number);
        let (part, permit) = (std::mem::take(&mut self.part), link.budget.take(self.part_size(), &link.monitor));
        let length = part.len() as u64;
        if let Some(Error::Unwritable { cause, .. }) = link.failure.get() {
            return Err(io::Error::other(cause.clone()));
        }
        // A cancel is reported by the committer's next look at its monitor.
        let Ok(permit) = permit else { return Ok(()) };
        self.copy.iter_mut().try_for_each(|copy| copy.write_all(&part))?;
        self.number += 1;
        link.sent.fetch_add(length, Ordering::Relaxed);
        upload.bytes.fetch_add(length, Ordering::Relaxed);
        let task = async move {
            let put = async {
                let id = upload.id.clone().await?;
                link.bucket
                    .client
                    .put_part(&upload.key, &id, number, part.into())
                    .await
                    .map_err(|cause| explain(&cause))
            };
            match put.await {
                Ok(part) => lock(&upload.parts).push((number, part)),
                Err(cause) => drop(link.failure.set(Error::Unwritable { path: upload.path.clone(), cause })),
            }
            link.monitor.uploaded.fetch_add(length, Ordering::Relaxed);
            drop(permit);
        };
        lock(&self.link.parts).spawn_on(task, RUNTIME.handle());
        Ok(())
    }
}

impl Write for PartWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == self.part_size() {
            self.send()?;
            self.part.reserve_exact(self.part_size());
        }
        let taken = bytes.len().min(self.part_size() - self.part.len());
        self.part.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for PartWriter {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.send()
    }
}
