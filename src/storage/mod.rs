//! Where output goes: staging it unseen, publishing it whole, and changing a dataset safely.
//!
//! [`Store`], [`Stage`] and [`Turn`] are all that the rest of the library knows of it. `disk` and `s3` implement them.

mod contents;
mod disk;
mod existing;
mod positioned;
#[cfg(feature = "cloud")]
pub(crate) mod s3;
mod spill_file;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::contents::{Contents, RemoteFile, StoredFile, folder_of};
pub(crate) use self::disk::{Disk, Surroundings, walk};
pub use self::existing::Existing;
pub(crate) use self::existing::TargetKind;
pub(crate) use self::positioned::read_at;
pub(crate) use self::spill_file::{Extent, SpillFile};
use crate::format::record::{DatasetShape, Record};
use crate::job::{CloudOptions, Options};
use crate::run::{Error, Monitor, Result, address};

/// The store that holds `path`. For a bucket this finds the credentials.
pub(crate) fn store_of(path: &Path, cloud: &CloudOptions) -> Result<Arc<dyn Store>> {
    let refuse = |reason: &str| Err(Error::Usage(format!("{} {reason}", address::shown(path))));
    match address::in_bucket(path) {
        #[cfg(feature = "cloud")]
        Some(_) => Ok(s3::Bucket::connect(path, cloud)?),
        #[cfg(not(feature = "cloud"))]
        Some(_) => (cloud, refuse("is in S3, which this build leaves out")).1,
        None if address::is_url(path) => refuse("is neither on a disk nor an s3:// address"),
        None => Ok(Arc::new(Disk)),
    }
}

pub(crate) trait Store: Send + Sync {
    /// `path` as all writers name it: absolute, and with `resolve` free of links.
    fn locate(&self, path: &Path, resolve: bool) -> Result<PathBuf>;

    /// What is at `path`. An empty folder counts as nothing.
    fn existing(&self, path: &Path, kind: TargetKind) -> Result<Option<Existing>>;

    /// Refuses a target that the job may never change.
    fn protect(&self, target: &Path, sources: &[PathBuf], options: &Options) -> Result<()>;

    /// The file at `path`, if it is one.
    fn file(&self, path: &Path) -> Result<Option<StoredFile>>;

    /// The dataset at `path`, if it is a folder.
    fn contents(&self, path: &Path) -> Result<Option<Contents>>;

    /// Whether writers of a dataset at `path` can take turns. A bucket is tried with a small object.
    fn takes_turns(&self, path: &Path) -> Result<bool>;

    /// Starts a stage for targets that lie beside `target`. `joins` says that they add to datasets.
    fn stage(
        self: Arc<Self>,
        target: &Path,
        joins: bool,
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Box<dyn Stage>>;

    /// The Parquet file at `path`, or the files of the dataset there.
    fn parquet_files(&self, path: &Path) -> Result<Vec<StoredFile>> {
        if let Some(file) = self.file(path)? {
            return Ok(vec![file]);
        }
        let files = self.contents(path)?.ok_or_else(|| Error::Missing(path.into()))?.files;
        let cause = "there are no Parquet files in it".into();
        (!files.is_empty()).then_some(files).ok_or(Error::NotVectorData { origin: path.display().to_string(), cause })
    }
}

/// Outputs that no reader sees yet. Dropping it removes whatever was not published.
pub(crate) trait Stage: Sync {
    /// A folder on this machine for rows that do not fit in memory.
    fn scratch(&self) -> &Path;

    /// Starts an output, and discards any earlier try at it.
    fn begin(&self, output: &Staged) -> Result<()>;

    /// Starts a file of the output. A single file's name is empty.
    fn create(&self, output: &Staged, name: &str) -> io::Result<Box<dyn Sink>>;

    /// Where a closed file can be read back, in a job that verifies.
    fn readable(&self, output: &Staged, name: &str) -> PathBuf;

    /// Waits until every closed file is stored.
    fn flush(&self) -> Result<()>;

    /// Publishes an output that is one file.
    fn publish(&self, output: &Staged, replace: bool) -> Result<()>;

    /// Waits for a dataset's other writers, and finishes or undoes what a killed one left.
    fn turn<'a>(&'a self, dataset: &Path) -> Result<Box<dyn Turn + 'a>>;
}

pub(crate) trait Sink: Write + Send {
    fn close(self: Box<Self>) -> io::Result<()>;
}

/// A writer's turn at a dataset, which need not exist yet.
///
/// Both changes give the new files' paths. They give `None` if another writer came first, and nothing was done: the
/// caller takes a new turn and decides again.
pub(crate) trait Turn {
    /// Makes the output's files the whole dataset. Anything that is there already is an error, unless `overwrite`.
    fn replace(
        &self,
        output: &Staged,
        names: &[String],
        record: Record,
        overwrite: bool,
    ) -> Result<Option<Vec<PathBuf>>>;

    /// Changes the dataset, whose record is `record` until the change lands.
    fn commit(&self, record: Record, change: Change) -> Result<Option<Vec<PathBuf>>>;
}

/// One output, file or dataset, while it is being built.
#[derive(Clone, Debug)]
pub(crate) struct Staged {
    /// Among the outputs of its stage.
    pub number: usize,
    pub target: PathBuf,
    pub kind: TargetKind,
}

impl Staged {
    /// Where a file of the output belongs.
    pub fn path_of(&self, name: &str) -> PathBuf {
        address::join(&self.target, name)
    }
}

pub(crate) struct Change {
    /// Files of the stage, which get names that no other commit has.
    pub added: Vec<(Staged, String)>,
    /// Relative to the dataset.
    pub removed: Vec<String>,
    pub batch: Option<String>,
    pub shape: DatasetShape,
}

/// Text that no other call gives, and that sorts by time.
fn unique_mark() -> String {
    use std::hash::{BuildHasher, RandomState};
    let (now, random) = (jiff::Timestamp::now(), RandomState::new().hash_one(std::process::id()) as u32);
    format!("{}{:03}-{random:08x}", now.strftime("%Y%m%dT%H%M%S"), now.subsec_millisecond())
}
