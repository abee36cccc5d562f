//! Writing files so that they reach the disk while the next rows are still being encoded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::super::Sink;
use crate::run::{IoContext, Monitor, Result, lock};

/// A growing file is handed to the disk after each stretch of this size, so that little is left to wait for at the end.
const STRETCH: usize = 16 << 20;
/// On Linux, files past this many are synced all at once, which is far quicker for thousands of small ones.
const SYNCED_ONE_BY_ONE: usize = if cfg!(target_os = "linux") { 8 } else { usize::MAX };

/// Syncs files on a thread of its own.
pub struct Syncer {
    /// Taken when the last file is closed.
    queue: Mutex<Option<Queue>>,
    outcome: Receiver<io::Result<()>>,
    folder: PathBuf,
}

#[derive(Clone)]
struct Queue {
    files: Sender<Arc<File>>,
    closed: Arc<AtomicUsize>,
}

impl Syncer {
    pub fn new(folder: &Path) -> Self {
        let ((files, waiting), (done, outcome)) = (bounded::<Arc<File>>(SYNCED_ONE_BY_ONE.min(16)), bounded(1));
        // The system reports a failed write to one sync only, so the first error is kept.
        thread::spawn(move || done.send(waiting.iter().map(|file| file.sync_data()).fold(Ok(()), Result::and)));
        Self { queue: Mutex::new(Some(Queue { files, closed: Arc::default() })), outcome, folder: folder.into() }
    }

    /// Makes a new file, and the folders above it.
    pub fn create(&self, path: &Path) -> io::Result<FileSink> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let queue = lock(&self.queue).clone().ok_or_else(|| io::Error::other("the output is already finished"))?;
        Ok(FileSink { file: Arc::new(File::create_new(path)?), unsynced: 0, queue })
    }

    /// Waits until every closed file is on the disk.
    pub fn finish(&self, monitor: &Monitor) -> Result<()> {
        let Some(Queue { files, closed }) = lock(&self.queue).take() else { return Ok(()) };
        drop(files);
        monitor.receive(&self.outcome)?.unwrap_or(Ok(())).writing(&self.folder)?;
        #[cfg(target_os = "linux")]
        if closed.load(Ordering::Relaxed) > SYNCED_ONE_BY_ONE {
            File::open(&self.folder).and_then(|folder| Ok(rustix::fs::syncfs(folder)?)).writing(&self.folder)?;
        }
        drop(closed);
        Ok(())
    }
}

pub struct FileSink {
    file: Arc<File>,
    unsynced: usize,
    queue: Queue,
}

impl Sink for FileSink {
    fn close(self: Box<Self>) -> io::Result<()> {
        if self.queue.closed.fetch_add(1, Ordering::Relaxed) < SYNCED_ONE_BY_ONE {
            drop(self.queue.files.send(self.file));
        } else if self.unsynced >= STRETCH / 16 {
            self.start_sync();
        }
        Ok(())
    }
}

impl FileSink {
    fn start_sync(&self) {
        if self.queue.files.is_empty() {
            drop(self.queue.files.try_send(self.file.clone()));
        }
    }
}

impl Write for FileSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = (&*self.file).write(bytes)?;
        self.unsynced += written;
        if self.unsynced >= STRETCH {
            self.unsynced = 0;
            self.start_sync();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes the names in a folder last through a power cut, on systems where a folder can be synced.
pub(super) fn sync_folder(folder: &Path) {
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}
