//! Files to read: on disk, inside an archive or in a bucket.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};

use super::blocks::Blocks;
use crate::ffi::VirtualFile;
use crate::run::{Error, IoContext, Result, Task, lock};
use crate::storage::{RemoteFile, StoredFile, read_at};

#[derive(Clone, Debug)]
pub struct Location {
    /// The file or folder itself, or the archive that holds it.
    pub disk: PathBuf,
    /// Inside an archive: GDAL's path to it, and its path there.
    inside: Option<(String, String)>,
    /// In a bucket: the way to read it, and its size.
    remote: Option<(Arc<dyn RemoteFile>, u64)>,
}

impl Location {
    pub fn on_disk(path: impl Into<PathBuf>) -> Self {
        Self { disk: path.into(), inside: None, remote: None }
    }

    pub fn of(file: &StoredFile) -> Self {
        Self { remote: file.remote.clone().map(|remote| (remote, file.bytes)), ..Self::on_disk(&file.path) }
    }

    /// The top of this archive, as GDAL's `handler`, such as `vsizip`, sees it.
    pub fn as_archive(&self, handler: &str) -> Result<Self> {
        let path = self.gdal_path()?;
        // GDAL finds the end of an archive's path by its suffix, which a folder above it may share.
        let path = if handler == "vsigzip" || path.contains(['{', '}']) && self.inside.is_none() {
            path
        } else {
            format!("{{{path}}}")
        };
        Ok(Self { inside: Some((format!("/{handler}/{path}"), self.inner_path().into())), ..self.clone() })
    }

    /// The paths in this archive in order, without hidden files.
    pub fn member_paths(&self) -> Result<Vec<String>> {
        let mut paths = VirtualFile::list(&self.gdal_path()?);
        paths.retain(|path| !path.split('/').any(|part| part.starts_with('.') || part == "__MACOSX"));
        paths.sort();
        Ok(paths)
    }

    /// An entry of this archive.
    pub fn member(&self, relative: &str) -> Result<Self> {
        let inner = format!("{}/{relative}", self.inner_path()).trim_start_matches('/').into();
        Ok(Self { inside: Some((format!("{}/{relative}", self.gdal_path()?), inner)), ..self.clone() })
    }

    pub(super) fn inner_path(&self) -> &str {
        self.inside.as_ref().map_or("", |(_, inner)| inner)
    }

    pub fn is_on_disk(&self) -> bool {
        self.inside.is_none()
    }

    fn is_gzipped(&self) -> bool {
        self.inside.as_ref().is_some_and(|(path, _)| path.starts_with("/vsigzip/"))
    }

    /// Always absolute, so that GDAL takes no name for a connection string or for the data itself.
    pub fn gdal_path(&self) -> Result<String> {
        match &self.inside {
            Some((path, _)) => Ok(path.clone()),
            None => {
                let path = std::path::absolute(&self.disk).reading(&self.disk)?;
                path.into_os_string()
                    .into_string()
                    .map_err(|_| Error::unreadable(self, "GDAL needs a path that is Unicode; rename it"))
            }
        }
    }

    /// The file's name, without `.gz` once that is unpacked.
    pub fn name(&self) -> String {
        let path = if self.inner_path().is_empty() { self.disk.clone() } else { self.inner_path().into() };
        let path = if path.file_name().is_none() { path.canonicalize().unwrap_or(path) } else { path };
        if self.is_gzipped() { path.file_stem() } else { path.file_name() }.unwrap_or_default().to_string_lossy().into()
    }

    pub fn stem(&self) -> String {
        Path::new(&self.name()).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// In small letters, without its dot.
    pub fn suffix(&self) -> String {
        Path::new(&self.name()).extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// Copies the file to `path` on the disk.
    pub fn copy_to(&self, path: &Path) -> Result<Self> {
        let mut bytes = io::BufReader::with_capacity(1 << 20, self.open()?.stream_from(0));
        File::create(path).and_then(|mut file| io::copy(&mut bytes, &mut file)).writing(path)?;
        Ok(Self::on_disk(path))
    }

    pub fn open(&self) -> Result<Input> {
        let handle = match (&self.inside, self.remote.clone()) {
            (None, Some((file, size))) => Handle::Remote(Blocks::new(file, size)),
            (None, None) => Handle::Disk(File::open(&self.disk).reading(&self.disk)?),
            (Some((path, _)), _) => {
                Handle::Packed(Mutex::new(VirtualFile::open(path).map_err(|cause| Error::unreadable(self, cause))?))
            }
        };
        Ok(Input { handle: Arc::new(handle), location: Arc::new(self.clone()) })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.inner_path() {
            "" => write!(out, "{}", self.disk.display()),
            inner => write!(out, "{inner} in {}", self.disk.display()),
        }
    }
}

enum Handle {
    Disk(File),
    Packed(Mutex<VirtualFile>),
    Remote(Blocks),
}

/// An open file that any thread may read at any place.
#[derive(Clone)]
pub struct Input {
    handle: Arc<Handle>,
    location: Arc<Location>,
}

impl Input {
    pub fn size(&self) -> Result<u64> {
        let size = match &*self.handle {
            Handle::Disk(file) => file.metadata().map(|metadata| metadata.len()),
            Handle::Packed(file) => lock(file).seek(SeekFrom::End(0)),
            Handle::Remote(blocks) => Ok(blocks.size),
        };
        size.map_err(|cause| self.failed(cause))
    }

    /// Like [`Input::size`], but without unpacking a gzipped file to learn it.
    pub fn rough_size(&self) -> Result<u64> {
        const USUAL_RATIO: u64 = 5;
        match self.location.is_gzipped() {
            true => Ok(self.location.disk.metadata().reading(&self.location.disk)?.len() * USUAL_RATIO),
            false => self.size(),
        }
    }

    pub fn modified(&self) -> Option<std::time::SystemTime> {
        if let Handle::Disk(file) = &*self.handle { file.metadata().ok()?.modified().ok() } else { None }
    }

    /// Whether reading out of order costs no more than reading in order.
    pub fn seeks_quickly(&self) -> bool {
        !matches!(*self.handle, Handle::Packed(_))
    }

    pub fn failed(&self, cause: impl fmt::Display) -> Error {
        Error::unreadable(&self.location, cause)
    }

    /// The bytes of these ranges, end to end.
    pub fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<u8>> {
        // With room for the padding that a reader of whole words adds.
        let length = ranges.iter().map(|range| (range.end - range.start) as usize).sum();
        let mut bytes = Vec::with_capacity(length + 8);
        bytes.resize(length, 0);
        let mut rest = bytes.as_mut_slice();
        for range in ranges {
            let buffer = rest.split_off_mut(..(range.end - range.start) as usize).unwrap_or_default();
            let outcome = match &*self.handle {
                Handle::Disk(file) => read_at(file, range.start, buffer),
                _ => self.stream_from(range.start).read_exact(buffer),
            };
            outcome.map_err(|cause| {
                if cause.kind() == io::ErrorKind::UnexpectedEof {
                    self.failed("it is cut off")
                } else {
                    self.failed(cause)
                }
            })?;
        }
        Ok(bytes)
    }

    /// A task that gives the bytes of these ranges. An archive is unpacked now, in order; a disk is read by the task.
    pub fn read_later(&self, ranges: Vec<Range<u64>>) -> Result<Task<Vec<u8>>> {
        let (input, bytes) = (self.clone(), ranges.iter().map(|range| (range.end - range.start) as usize).sum());
        Ok(if self.seeks_quickly() {
            Task::new(bytes, move || input.read(&ranges))
        } else {
            Task::ready(bytes, self.read(&ranges)?)
        })
    }

    /// Up to `length` bytes from the start.
    pub fn head(&self, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream_from(0).take(length).read_to_end(&mut bytes).map_err(|cause| self.failed(cause))?;
        Ok(bytes)
    }

    /// Reads on from `offset`. Other readers of the same file do not disturb it.
    pub fn stream_from(&self, offset: u64) -> Stream {
        Stream { input: self.clone(), offset }
    }
}

/// Ranges with those that follow each other joined.
pub fn joined<'a>(ranges: impl IntoIterator<Item = &'a Range<u64>>) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => joined.push(range.clone()),
        }
    }
    joined
}

pub struct Stream {
    pub input: Input,
    pub offset: u64,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &*self.input.handle {
            #[cfg(unix)]
            Handle::Disk(file) => std::os::unix::fs::FileExt::read_at(file, buffer, self.offset)?,
            #[cfg(windows)]
            Handle::Disk(file) => std::os::windows::fs::FileExt::seek_read(file, buffer, self.offset)?,
            Handle::Packed(file) => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(self.offset))?;
                file.read(buffer)?
            }
            Handle::Remote(blocks) => blocks.read_at(self.offset, buffer)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.size().unwrap_or(0)
    }
}

impl ChunkReader for Input {
    type T = io::BufReader<Stream>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(io::BufReader::with_capacity(1024, self.stream_from(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let range = start..start.saturating_add(length as u64);
        // A damaged footer may ask for any length, which must not become an allocation.
        if range.end > self.len() {
            return Err(parquet::errors::ParquetError::EOF("the file is cut off".into()));
        }
        self.read(&[range]).map(Bytes::from).map_err(|error| parquet::errors::ParquetError::General(error.to_string()))
    }
}
