//! Checking an archive against its own checksums. GDAL, which unpacks it, lets most damaged files pass.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::Location;
use crate::run::{Error, IoContext, Monitor, Result, lock};

const GZIP_FIRST_BYTE: u8 = 0x1f;

/// The files that have passed among a job's sources, each by its archive and its index there.
pub type Passed = Arc<Mutex<HashSet<(PathBuf, usize)>>>;

/// The check of the files that one source has in an archive.
#[derive(Clone)]
pub struct Checksums {
    location: Location,
    passed: Passed,
}

impl Checksums {
    /// `None` unless it is a ZIP file, or lies in one or in a gzipped file.
    pub fn of(location: &Location, passed: &Passed) -> Option<Self> {
        let is_zip = ["kmz", "xlsx", "xlsm", "xlsb", "ods"].contains(&location.suffix().as_str());
        (is_zip || !location.is_on_disk()).then(|| Self { location: location.clone(), passed: passed.clone() })
    }

    pub fn verify(&self, monitor: &Monitor) -> Result<()> {
        let path = &self.location.disk;
        let mut file = BufReader::new(File::open(path).reading(path)?);
        if file.fill_buf().reading(path)?.starts_with(b"PK") {
            return self.verify_zip(file, monitor);
        }
        self.once(0, || {
            // A gzip file may be several in a row, and may end in padding.
            while file.fill_buf().reading(path)?.starts_with(&[GZIP_FIRST_BYTE]) {
                self.unpack(flate2::bufread::GzDecoder::new(&mut file), "its contents", monitor)?;
            }
            Ok(())
        })
    }

    fn once(&self, index: usize, check: impl FnOnce() -> Result<()>) -> Result<()> {
        let file = (self.location.disk.clone(), index);
        if !lock(&self.passed).contains(&file) {
            check()?;
            lock(&self.passed).insert(file);
        }
        Ok(())
    }

    /// What this library cannot open is left to GDAL alone.
    fn verify_zip(&self, file: BufReader<File>, monitor: &Monitor) -> Result<()> {
        let Ok(mut archive) = zip::ZipArchive::new(file) else { return Ok(()) };
        let own = self.location.inner_path();
        let stem = own.rfind('.').map_or(own, |dot| &own[..=dot]).to_lowercase();
        for index in 0..archive.len() {
            let name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().replace('\\', "/");
            // Its parts, or the archive inside that holds it. Other names than ASCII may be spelled in two ways.
            let is_own =
                name.to_lowercase().starts_with(&stem) || own.starts_with(&name) || !name.is_ascii() && !own.is_ascii();
            if is_own {
                let what = format!("'{name}'");
                self.once(index, || archive.by_index(index).map_or(Ok(()), |file| self.unpack(file, &what, monitor)))?;
            }
        }
        Ok(())
    }

    /// The libraries compare the checksum at the end.
    fn unpack(&self, mut packed: impl Read, what: &str, monitor: &Monitor) -> Result<()> {
        loop {
            monitor.check()?;
            match io::copy(&mut packed.by_ref().take(4 << 20), &mut io::sink()) {
                Ok(0) => return Ok(()),
                Ok(_) => {}
                Err(cause) => {
                    let cause = format!("the archive is damaged or cut off in {what} ({cause})");
                    return Err(Error::unreadable(self.location.disk.display(), cause));
                }
            }
        }
    }
}
