//! The one file that spilled rows wait in. It has no name, so it vanishes however the process ends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::positioned::{read_at, write_at};
use crate::run::{IoContext, Result};

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    offset: u64,
    pub length: usize,
}

pub struct SpillFile {
    file: File,
    end: AtomicU64,
    folder: PathBuf,
}

impl SpillFile {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).writing(folder)?;
        Ok(Self { file, end: AtomicU64::new(0), folder: folder.into() })
    }

    pub fn append(&self, bytes: &[u8]) -> Result<Extent> {
        // Extents start on a block, so that each can be given back to the disk whole.
        let offset = self.end.fetch_add((bytes.len() as u64).next_multiple_of(4096), Ordering::Relaxed);
        write_at(&self.file, offset, bytes).writing(&self.folder)?;
        Ok(Extent { offset, length: bytes.len() })
    }

    /// Reads an extent for the last time, and gives its space back where the system can.
    pub fn take(&self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        read_at(&self.file, extent.offset, buffer).reading(&self.folder)?;
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let length = (extent.length as u64).next_multiple_of(4096);
            let _only_saves_space =
                fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, extent.offset, length);
        }
        Ok(())
    }
}
