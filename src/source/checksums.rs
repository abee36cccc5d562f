//! Checking an archive against its own checksums. GDAL, which unpacks it, lets most damaged files pass.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::{Arc, OnceLock};

use super::Location;
use crate::run::{Error, IoContext, Monitor, Result};

/// The check of the files that one source has in an archive, which is made once for all its layers.
#[derive(Clone)]
pub struct Checksums {
    location: Location,
    passed: Arc<OnceLock<()>>,
}

impl Checksums {
    /// `None` unless it is a ZIP file, or lies in one or in a gzipped file.
    pub fn of(location: &Location) -> Option<Self> {
        let may_be_packed =
            !location.is_on_disk() || ["kmz", "xlsx", "xlsm", "xlsb", "ods"].contains(&location.suffix().as_str());
        may_be_packed.then(|| Self { location: location.clone(), passed: Arc::default() })
    }

    pub fn verify(&self, monitor: &Monitor) -> Result<()> {
        if self.passed.get().is_some() {
            return Ok(());
        }
        let path = &self.location.disk;
        let file = BufReader::new(File::open(path).reading(path)?);
        match Location::on_disk(path).open()?.head(2)?.as_slice() {
            b"PK" => self.verify_zip(file, monitor)?,
            [0x1f, 0x8b] => self.unpack(flate2::bufread::MultiGzDecoder::new(file), "its contents", monitor)?,
            _ => {}
        }
        self.passed.get_or_init(|| ());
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
            if is_own && let Ok(member) = archive.by_index(index) {
                self.unpack(member, &format!("'{name}'"), monitor)?;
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
