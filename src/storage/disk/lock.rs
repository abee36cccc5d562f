//! Lock files. The system releases one however its process ends, which is how a dead run is told from a live one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// A held lock, whose file goes with it.
pub struct LockFile {
    path: PathBuf,
    _file: File,
}

impl LockFile {
    /// Takes the lock at `path`, or gives `None` if another run has it. The file is made only if `create` is set.
    pub fn try_take(path: &Path, create: bool) -> io::Result<Option<Self>> {
        let file = File::options().read(true).write(true).create(create).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Without locks, as on some network disks, a run may go ahead but cannot prove that another is dead.
            Err(TryLockError::Error(_)) if create => {}
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
        // The last holder may have removed the file between our opening and our locking it.
        let ours = same_file::Handle::from_file(file.try_clone()?)?;
        let current = same_file::Handle::from_path(path).is_ok_and(|current| current == ours);
        Ok(current.then(|| Self { path: path.into(), _file: file }))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}
