//! Open handles on one dataset. A handle serves one thread at a time, and some formats are parsed whole to open.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::super::Location;
use crate::ffi::{self, Dataset};
use crate::job::{ReadOptions, Word};
use crate::run::{Error, NoteKind, Notes, Result, lock};

/// Handles kept open across all datasets, so that a job with a thousand files stays within the system's limit.
const MOST_IDLE: usize = 24;
static IDLE: AtomicUsize = AtomicUsize::new(0);

/// These keep drivers from writing beside a source or reaching the network.
const OPEN_OPTIONS: [&str; 2] = ["WRITE_GFS=NO", "DOWNLOAD_SCHEMA=NO"];

pub struct Handles {
    pub origin: String,
    pub driver: String,
    /// Its path, unless it is inside an archive.
    pub on_disk: Option<std::path::PathBuf>,
    /// The size of the dataset's file or folder.
    pub bytes: u64,
    /// What GDAL said on opening it.
    pub notes: Notes,
    path: String,
    options: Vec<String>,
    idle: Mutex<Vec<Dataset>>,
    _copy: Option<tempfile::TempDir>,
}

impl Handles {
    pub fn open(
        location: &Location,
        origin: &Location,
        extra: &[&str],
        copy: Option<tempfile::TempDir>,
        read: &ReadOptions,
    ) -> Result<Arc<Self>> {
        let mut options: Vec<String> = extra.iter().map(|option| option.to_string()).collect();
        let mut path = location.gdal_path()?;
        if is_at_rest_in_wal_mode(location) {
            match location.suffix() == "gpkg" {
                true => options.push("IMMUTABLE=YES".into()),
                false => {
                    path =
                        format!("file:{}?immutable=1", path.replace('%', "%25").replace('?', "%3f").replace('#', "%23"))
                }
            }
        }
        Self::connect(path, location, origin, options, copy, read)
    }

    /// Opens what GDAL knows as `path`.
    pub fn connect(
        path: String,
        location: &Location,
        origin: &Location,
        extra: Vec<String>,
        copy: Option<tempfile::TempDir>,
        read: &ReadOptions,
    ) -> Result<Arc<Self>> {
        // GDAL takes the first of two options with one name, so the user's come first.
        let options: Vec<String> =
            read.open_options.iter().map(Word::to_word).chain(extra).chain(OPEN_OPTIONS.map(String::from)).collect();
        let origin = origin.to_string();
        let dataset = Dataset::open(&path, None, &options).map_err(|cause| match cause.is_empty() {
            true => Error::NotVectorData { origin: origin.clone(), cause },
            false => Error::unreadable(&origin, cause),
        })?;
        // A driver that loads everything on opening may log an error and go on with what it has.
        let failure = ffi::take_failure();
        let mut notes = super::warnings();
        let has_a_row = |index: usize| dataset.layer(index).is_ok_and(|mut layer| layer.next_feature().is_some());
        match failure {
            Some(cause) if !read.skip_bad_rows || !dataset.public_layers().into_iter().any(has_a_row) => {
                return Err(Error::unreadable(origin, cause));
            }
            Some(cause) => {
                notes.count(1, || NoteKind::ReaderWarning { message: cause + "; rows or layers may be missing" })
            }
            None => {}
        }
        let (driver, bytes) = (dataset.driver(), super::super::catalog::size_on_disk(&location.disk));
        let handles = Self {
            origin,
            driver,
            on_disk: location.is_on_disk().then(|| location.disk.canonicalize().unwrap_or(location.disk.clone())),
            bytes,
            notes,
            path,
            options,
            idle: Mutex::default(),
            _copy: copy,
        };
        handles.put_back(dataset);
        Ok(Arc::new(handles))
    }

    /// The index and the name of each layer.
    pub fn layers(&self) -> Result<Vec<(usize, String)>> {
        self.with(|dataset| {
            let named = |index| dataset.layer(index).map(|layer| (index, layer.name()));
            let layers = dataset.public_layers().into_iter().map(named).collect::<Result<_, _>>();
            layers.map_err(|cause| Error::unreadable(&self.origin, cause))
        })
    }

    /// Runs `work` with a handle that no other thread has.
    pub fn with<T>(&self, work: impl FnOnce(&Dataset) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).pop().inspect(|_| _ = IDLE.fetch_sub(1, Ordering::Relaxed));
        let dataset = idle
            .map_or_else(|| Dataset::open(&self.path, Some(&self.driver), &self.options), Ok)
            .map_err(|cause| Error::unreadable(&self.origin, cause))?;
        ffi::take_messages();
        let outcome = work(&dataset);
        self.put_back(dataset);
        outcome
    }

    fn put_back(&self, dataset: Dataset) {
        if IDLE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |idle| (idle < MOST_IDLE).then_some(idle + 1))
            .is_ok()
        {
            lock(&self.idle).push(dataset);
        }
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        IDLE.fetch_sub(lock(&self.idle).drain(..).count(), Ordering::Relaxed);
    }
}

/// Whether it is a SQLite file in write-ahead mode with no log beside it. Opening one as usual would make a log.
fn is_at_rest_in_wal_mode(location: &Location) -> bool {
    let mut log = location.disk.clone().into_os_string();
    log.push("-wal");
    let head = location.open().and_then(|input| input.head(20)).unwrap_or_default();
    location.is_on_disk()
        && head.starts_with(b"SQLite format 3")
        && head.get(18) == Some(&2)
        && !std::path::Path::new(&log).exists()
}
