//! Files inside archives, through GDAL's virtual file system.

use std::io::{self, Read, Seek, SeekFrom};

use super::{c_string, take_failure};

pub struct VirtualFile(*mut gdal_sys::VSILFILE);

// SAFETY: the handle has no ties to the thread that opened it.
unsafe impl Send for VirtualFile {}

impl VirtualFile {
    pub fn open(path: &str) -> io::Result<Self> {
        take_failure();
        // SAFETY: both arguments are C strings.
        let handle = unsafe { gdal_sys::VSIFOpenExL(c_string(path).as_ptr(), c"rb".as_ptr(), 1) };
        if handle.is_null() { Err(failure("it cannot be opened")) } else { Ok(Self(handle)) }
    }

    /// The paths of all files under a virtual folder, relative to it.
    pub fn list(folder: &str) -> Vec<String> {
        let paths = gdal::vsi::read_dir(folder, true).unwrap_or_default();
        paths.iter().map(|path| path.to_string_lossy().into_owned()).filter(|path| !path.ends_with('/')).collect()
    }
}

fn failure(otherwise: &str) -> io::Error {
    io::Error::other(take_failure().unwrap_or(otherwise.into()))
}

impl Read for VirtualFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        take_failure();
        // SAFETY: the handle is open, and GDAL writes at most `buffer.len()` bytes.
        let count = unsafe { gdal_sys::VSIFReadL(buffer.as_mut_ptr().cast(), 1, buffer.len(), self.0) };
        // A damaged or cut-off archive only logs its error, and reads short.
        take_failure().map_or(Ok(count), |cause| Err(io::Error::other(format!("the archive is damaged ({cause})"))))
    }
}

impl Seek for VirtualFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        const SEEK_SET: i32 = 0;
        const SEEK_END: i32 = 2;
        // SAFETY: the handle is open.
        unsafe {
            let target = match to {
                SeekFrom::Start(offset) => offset,
                SeekFrom::Current(step) => gdal_sys::VSIFTellL(self.0).saturating_add_signed(step),
                SeekFrom::End(step) => {
                    gdal_sys::VSIFSeekL(self.0, 0, SEEK_END);
                    gdal_sys::VSIFTellL(self.0).saturating_add_signed(step)
                }
            };
            let arrived = gdal_sys::VSIFTellL(self.0) == target || gdal_sys::VSIFSeekL(self.0, target, SEEK_SET) == 0;
            if arrived { Ok(target) } else { Err(failure("it is cut off")) }
        }
    }
}

impl Drop for VirtualFile {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { gdal_sys::VSIFCloseL(self.0) };
    }
}
