//! A layer before it is opened, and the names that a job can mean it by.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Location;
use super::checksums::Checksums;
use super::reader::RawLayer;
use crate::format::folders::file_name;
use crate::run::Result;
use crate::values::names;

/// A layer that is known by name, but not yet opened.
#[derive(Clone)]
pub struct LayerEntry {
    pub name: String,
    /// The file, folder or archive on disk that holds it.
    pub path: PathBuf,
    /// Its file, with the layer's name if the file has several, for messages.
    pub origin: String,
    /// The size of its files, shared evenly between the layers that they hold.
    pub bytes: u64,
    /// The name of its output, which is the same whichever other layers are chosen.
    pub file_name: String,
    /// Its file and any place in that, as one path, whose end tells it apart from layers of the same name.
    pub(super) locator: String,
    /// Another name that it answers to.
    pub(super) alias: Option<String>,
    /// A sheet of remarks beside a workbook's tables, which is converted only if it is named.
    pub(super) remarks: bool,
    /// Which of the job's sources it comes from.
    pub(super) source: usize,
    pub(super) doubtful: bool,
    pub(super) checksums: Option<Checksums>,
    pub(super) open: Arc<dyn Fn() -> Result<RawLayer> + Send + Sync>,
}

impl LayerEntry {
    pub(super) fn new(
        location: &Location,
        name: String,
        open: impl Fn() -> Result<RawLayer> + Send + Sync + 'static,
    ) -> Self {
        let (path, origin) = (location.disk.clone(), location.to_string());
        let locator = match location.inner_path() {
            "" => slashed(&path),
            inner => format!("{}/{inner}", slashed(&path)),
        };
        Self {
            file_name: file_name(&name),
            locator,
            name,
            path,
            origin,
            bytes: 0,
            alias: None,
            remarks: false,
            source: 0,
            doubtful: false,
            checksums: None,
            open: Arc::new(open),
        }
    }

    pub(super) fn marked_as_remarks(self, remarks: bool) -> Self {
        Self { remarks, ..self }
    }

    pub(super) fn also_named(self, alias: Option<String>) -> Self {
        Self { alias, ..self }
    }

    pub(super) fn of_size(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }

    /// The layer of a `copy` of what is at `url`. It holds on to `keeper`, which keeps the copy.
    pub(super) fn fetched_from(self, url: &Location, copy: &Path, keeper: impl Send + Sync + 'static) -> Self {
        let origin = self.origin.replace(&copy.display().to_string(), &url.to_string());
        let locator = self.locator.replace(&slashed(copy), &url.to_string());
        let open = self.open.clone();
        Self { path: url.disk.clone(), origin, locator, open: Arc::new(move || (&keeper, open()).1), ..self }
    }

    /// Whether a job can mean it by this name, in any letter case.
    pub fn answers_to(&self, name: &str) -> bool {
        self.is_meant_by(name) || self.names().any(|own| names::folded(own) == names::folded(name))
    }

    /// Whether this is exactly its name, or the end of its path, which tells apart files of one name.
    pub fn is_meant_by(&self, layer: &str) -> bool {
        let is_whole = |folder: &str| folder.is_empty() || folder.ends_with('/');
        self.name == layer || self.locator.strip_suffix(layer).is_some_and(is_whole)
    }

    /// For each entry, the shortest text that means it and none of the others.
    pub fn distinct_names<'a>(entries: impl Iterator<Item = &'a Self>) -> Vec<String> {
        let spellings = |entry: &'a Self| {
            let starts = entry.locator.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
            let ends = starts.map(|at| &entry.locator[at..]).filter(|end| *end != entry.name && !end.is_empty());
            std::iter::once(entry.name.as_str()).chain(ends)
        };
        let (entries, mut uses) = (Vec::from_iter(entries), HashMap::<&str, usize>::new());
        entries.iter().copied().flat_map(spellings).for_each(|text| *uses.entry(text).or_default() += 1);
        let name = |entry: &'a Self| spellings(entry).find(|text| uses[text] == 1).unwrap_or(&entry.name).into();
        entries.into_iter().map(name).collect()
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.alias)
    }

    /// Whether a job that names no layers takes it.
    pub fn is_taken_by_default(&self) -> bool {
        !self.remarks
    }
}

/// With `/` on every system, so that a job names a layer alike on all.
fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
