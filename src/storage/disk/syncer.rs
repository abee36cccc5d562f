//! Syncing files on a thread of its own, so that they reach the disk while the next rows are still being encoded.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::run::{IoContext, Monitor, Result, lock};

/// A growing file is handed to the disk after each stretch of this size, so that little is left to wait for at the end.
const STRETCH: u64 = 16 << 20;
/// On Linux, files past this many are synced all at once, which is far quicker for thousands of small ones.
const SYNCED_ONE_BY_ONE: usize = if cfg!(target_os = "linux") { 8 } else { usize::MAX };

pub struct Syncer {
    /// Taken when the last file is closed.
    queue: Mutex<Option<SyncQueue>>,
    outcome: Receiver<io::Result<()>>,
    folder: PathBuf,
}

#[derive(Clone)]
pub struct SyncQueue {
    files: Sender<Arc<File>>,
    closed: Arc<AtomicUsize>,
}

impl Syncer {
    pub fn new(folder: &Path) -> Self {
        let ((files, waiting), (done, outcome)) = (bounded::<Arc<File>>(SYNCED_ONE_BY_ONE.min(16)), bounded(1));
        // The system reports a failed write to one sync only, so the first error is kept.
        thread::spawn(move || done.send(waiting.iter().map(|file| file.sync_data()).fold(Ok(()), Result::and)));
        Self { queue: Mutex::new(Some(SyncQueue { files, closed: Arc::default() })), outcome, folder: folder.into() }
    }

    pub fn queue(&self) -> io::Result<SyncQueue> {
        lock(&self.queue).clone().ok_or_else(|| io::Error::other("the output is already finished"))
    }

    /// Waits until every closed file is on the disk.
    pub fn finish(&self, monitor: &Monitor) -> Result<()> {
        let Some(SyncQueue { files, closed }) = lock(&self.queue).take() else { return Ok(()) };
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

impl SyncQueue {
    /// A file in the system's cache now has `bytes`.
    pub fn grown(&self, file: &Arc<File>, bytes: u64) {
        if bytes.is_multiple_of(STRETCH) {
            self.start_if_idle(file.clone());
        }
    }

    /// `much_is_cached` says that it is worth starting on now, even if all files are synced at the end.
    pub fn closed(&self, file: Arc<File>, much_is_cached: bool) {
        if self.closed.fetch_add(1, Ordering::Relaxed) < SYNCED_ONE_BY_ONE {
            drop(self.files.send(file));
        } else if much_is_cached {
            self.start_if_idle(file);
        }
    }

    fn start_if_idle(&self, file: Arc<File>) {
        if self.files.is_empty() {
            drop(self.files.try_send(file));
        }
    }
}

/// Makes the names in a folder last through a power cut, on systems where a folder can be synced.
pub(super) fn sync_folder(folder: &Path) {
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}
