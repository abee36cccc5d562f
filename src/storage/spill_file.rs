//! The one file that spilled rows wait in. It has no name, so it vanishes however the process ends.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::run::{IoContext, Result, lock};

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    offset: u64,
    pub length: usize,
}

pub struct SpillFile {
    file: File,
    end: Mutex<u64>,
    folder: PathBuf,
}

impl SpillFile {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).writing(folder)?;
        Ok(Self { file, end: Mutex::default(), folder: folder.into() })
    }

    pub fn append(&self, bytes: &[u8]) -> Result<Extent> {
        let mut end = lock(&self.end);
        let extent = Extent { offset: *end, length: bytes.len() };
        (&self.file).seek(SeekFrom::Start(*end)).and_then(|_| (&self.file).write_all(bytes)).writing(&self.folder)?;
        // Extents start on a block, so that each can be given back to the disk whole.
        *end = (*end + bytes.len() as u64).next_multiple_of(4096);
        Ok(extent)
    }

    /// Reads an extent for the last time, and gives its space back where the system can.
    pub fn take(&self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        // On Windows a positioned read moves the cursor that `append` relies on.
        let _writers_wait = cfg!(windows).then(|| lock(&self.end));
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

/// Fills `buffer` from `offset`, while other threads read the same file elsewhere.
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset);
    #[cfg(windows)]
    {
        let mut filled = 0;
        while filled < buffer.len() {
            match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], offset + filled as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => filled += count,
            }
        }
        Ok(())
    }
}
