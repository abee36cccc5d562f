//! A file fetched to a temporary folder, with the parts that belong beside it, and then read like any other.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{
    CONTENT_DISPOSITION, CONTENT_TYPE, ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use url::Url;

use super::super::catalog::relist;
use super::super::discover::parts_of;
use super::super::{Catalog, LayerEntry, Location, SUFFIXES};
use super::http;
use crate::format::folders::file_name;
use crate::job::{Options, ReadOptions};
use crate::run::{Error, IoContext, Result, address, lock};
use crate::storage::{Store, StoredFile};

/// Downloads that some layer still holds. The window opens a source anew at each change of its options.
static HELD: Mutex<Vec<(Url, Weak<Download>)>> = Mutex::new(Vec::new());

pub struct Download {
    pub file: PathBuf,
    /// The headers that ask the server whether the file has changed.
    unchanged: HeaderMap,
    _folder: tempfile::TempDir,
}

fn new_folder() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("gpw-download-").tempdir().writing(&std::env::temp_dir())
}

impl Download {
    /// Its layers, which keep the folder for as long as they last.
    pub fn entries(self: Arc<Self>, shown: &Location, options: &Options) -> Result<Vec<LayerEntry>> {
        let head = Location::on_disk(&self.file).open()?.head(200)?.trim_ascii_start().to_ascii_lowercase();
        if head.is_empty() {
            return Err(Error::unreadable(shown, "it is empty"));
        } else if head.starts_with(b"<!doctype html") || head.starts_with(b"<html") {
            return Err(Error::unreadable(shown, "the server sent a web page, such as a login form, and not the data"));
        }
        // A layer's own options know it by its address, and not by that of the copy.
        let list = |read: &ReadOptions| {
            let options =
                Options { read: ReadOptions { layer_options: Vec::new(), ..read.clone() }, ..options.clone() };
            let entries = Catalog::list(std::slice::from_ref(&self.file), None, &options)?.entries;
            Ok(Vec::from_iter(entries.into_iter().map(|entry| entry.fetched_from(shown, &self.file, self.clone()))))
        };
        let mut entries = list(&options.read)?;
        relist(&mut entries, &options.read, list).map(|()| entries)
    }
}

pub fn from_store(file: &StoredFile, store: &dyn Store) -> Result<Arc<Download>> {
    let folder = new_folder()?;
    let copy = Location::of(file).copy_to(&folder.path().join(file_name(&file.relative)))?.disk;
    for suffix in parts_of(&copy) {
        let part = store.file(&file.path.with_extension(&suffix))?;
        part.map(|part| Location::of(&part).copy_to(&copy.with_extension(suffix))).transpose()?;
    }
    Ok(Arc::new(Download { file: copy, unchanged: HeaderMap::new(), _folder: folder }))
}

pub fn from_web(url: &Url, shown: &Location) -> Result<Arc<Download>> {
    let held = lock(&HELD).iter().filter(|(known, _)| known == url).find_map(|(_, download)| download.upgrade());
    let (folder, failed) = (new_folder()?, |cause: String| Error::unreadable(shown, cause));
    let saved = http::get(url, held.as_ref().map(|held| held.unchanged.clone()).unwrap_or_default(), |mut answer| {
        if !answer.status().is_success() {
            return Ok(Err((answer.status(), http::refusal(&answer))));
        }
        let question = |(told, asked)| Some((asked, answer.headers().get(told)?.clone()));
        let unchanged =
            [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)].into_iter().filter_map(question).collect();
        let file = folder.path().join(name_of(&answer, &shown.disk));
        io::copy(&mut answer, &mut File::create(&file)?).map(|_| Ok((file, unchanged)))
    });
    let (file, unchanged) = match (saved.map_err(failed)?, held) {
        (Err((StatusCode::NOT_MODIFIED, _)), Some(held)) => return Ok(held),
        (saved, _) => saved.map_err(|(_, cause)| failed(cause))?,
    };
    let parts = parts_of(Path::new(url.path()));
    for suffix in &parts {
        let mut part = url.clone();
        part.set_path(&Path::new(url.path()).with_extension(suffix).to_string_lossy());
        let save = |mut answer: Response| match answer.status() {
            // A bucket that may not be listed answers so for a file that is not there.
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => Ok(Ok(())),
            status if status.is_success() => {
                io::copy(&mut answer, &mut File::create(file.with_extension(suffix))?).map(|_| Ok(()))
            }
            _ => Ok(Err(http::refusal(&answer))),
        };
        http::get(&part, HeaderMap::new(), save)
            .flatten()
            .map_err(|cause| failed(format!("its .{suffix} file: {cause}")))?;
    }
    let (download, mut held) = (Arc::new(Download { file, unchanged, _folder: folder }), lock(&HELD));
    held.retain(|(known, download)| known != url && download.strong_count() > 0);
    // Only the main file is asked about, so one with parts is fetched anew.
    held.extend(parts.is_empty().then(|| (url.clone(), Arc::downgrade(&download))));
    Ok(download)
}

/// The address's own name if that tells the format, or else the name or the type that the server gives.
fn name_of(answer: &Response, url: &Path) -> String {
    const TYPES: [(&str, &str); 8] = [
        ("spreadsheetml", "xlsx"),
        ("kmz", "kmz"),
        ("kml", "kml"),
        ("gzip", "gz"),
        ("zip", "zip"),
        ("csv", "csv"),
        ("geopackage", "gpkg"),
        ("json", "json"),
    ];
    let header = |name| answer.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let offered = header(CONTENT_DISPOSITION).split(';').find_map(|part| part.trim().strip_prefix("filename="));
    let typed = TYPES.iter().find(|(word, _)| header(CONTENT_TYPE).contains(word));
    let own = address::name(url);
    let others =
        [offered.map(|name| name.trim_matches('"').into()), typed.map(|(_, suffix)| format!("{own}.{suffix}"))];
    let mut names = std::iter::once(own.clone()).chain(others.into_iter().flatten());
    file_name(&names.find(|name| SUFFIXES.contains(&Location::on_disk(name).suffix().as_str())).unwrap_or(own))
}
