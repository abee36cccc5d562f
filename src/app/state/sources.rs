//! The sources in the window, each with its own reading options.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use geoparquet_writer::inspect::{ParquetFacts, Validation};
use geoparquet_writer::job::{CloudOptions, Pair, ReadOptions};
use geoparquet_writer::plan::{Sample, file_names};
use geoparquet_writer::run::address;
use geoparquet_writer::source::{Catalog, Layer, LayerEntry};
use geoparquet_writer::{Error, Monitor, Options, Result, validate};

use super::background::{Background, Wake, discard, poll};
use super::layers::{LayerState, undecodable};

pub struct Source {
    pub path: PathBuf,
    /// Only its settings of `Scope::Source` are its own. The way to a bucket is the form's.
    pub options: Options,
    pub layers: Vec<LayerState>,
    /// Why it has no layers.
    pub error: Option<Error>,
    /// Whether it has been sent to the queue, so that the next source takes its place.
    pub queued: bool,
    /// For a Parquet file or dataset.
    pub parquet: Option<ParquetState>,
    /// The folder that holds it, which for a wildcard or a file in an archive is known only once it is open.
    pub folder: Option<PathBuf>,
    /// The layers to tick once they are known. Empty means the usual ones.
    wanted: Vec<String>,
    opening: Option<Background<Opened>>,
    opened_with: Option<OpeningOptions>,
    /// Looks for undecodable text in the layers that are not sampled, once one layer has had some.
    probing: Option<Background<HashMap<String, Vec<u8>>>>,
    is_probed: bool,
}

/// The options that a layer's columns and rows depend on.
type OpeningOptions = (ReadOptions, Vec<String>, Option<CloudOptions>);

struct Opened {
    layers: Vec<LayerState>,
    parquet: Option<ParquetFacts>,
    folder: Option<PathBuf>,
}

pub struct ParquetState {
    pub facts: ParquetFacts,
    pub validation: Option<Result<Validation>>,
    validating: Option<Background<Validation>>,
}

impl Source {
    pub fn new(path: PathBuf, options: Options, wanted: Vec<String>) -> Self {
        let (layers, error, queued, parquet, opening, opened_with, probing, is_probed) = Default::default();
        let folder = path.parent().filter(|_| !address::is_url(&path)).map(PathBuf::from);
        Self { path, options, folder, layers, error, queued, parquet, wanted, opening, opened_with, probing, is_probed }
    }

    pub fn name(&self) -> String {
        address::name(&self.path)
    }

    /// Its name without suffixes such as `.gdb.zip`.
    pub fn stem(&self) -> String {
        let mut name = PathBuf::from(self.name());
        while name.extension().is_some_and(|suffix| {
            geoparquet_writer::source::SUFFIXES.iter().any(|known| suffix.eq_ignore_ascii_case(known))
        }) {
            name.set_extension("");
        }
        let stem = name.to_string_lossy().replace(['*', '?'], "");
        if address::is_url(&self.path) { file_names(&[stem]).remove(0) } else { stem }
    }

    fn opening_options(&self) -> OpeningOptions {
        let typed = self.options.shape.types.iter().map(|Pair { name, .. }| name.clone()).collect();
        (self.options.read.clone(), typed, address::in_bucket(&self.path).map(|_| self.options.cloud.clone()))
    }

    pub fn is_opening(&self) -> bool {
        self.opening.is_some() || self.opened_with.as_ref() != Some(&self.opening_options())
    }

    /// Whether a thread is opening it now. Others may wait their turn.
    pub fn has_a_thread(&self) -> bool {
        self.opening.is_some()
    }

    pub fn is_broken(&self) -> bool {
        self.error.is_some() || self.ticked().any(|state| state.layer.is_err())
    }

    pub fn is_busy(&self) -> bool {
        self.is_opening()
            || self.probing.is_some()
            || self.layers.iter().any(LayerState::is_sampling)
            || self.parquet.as_ref().is_some_and(ParquetState::is_validating)
    }

    pub fn ticked(&self) -> impl Iterator<Item = &LayerState> {
        self.layers.iter().filter(|layer| layer.ticked)
    }

    /// The names for `--layer`: none where the usual layers are ticked.
    pub fn chosen_layers(&self) -> Vec<String> {
        let usual = self.layers.iter().all(|layer| layer.ticked == layer.entry.is_taken_by_default());
        self.ticked().filter(|_| !usual).map(|layer| layer.title.clone()).collect()
    }

    /// Reads it from the disk again.
    pub fn reload(&mut self) {
        (self.opened_with, self.queued, self.probing, self.is_probed) = (None, false, None, false);
        self.layers.iter_mut().for_each(|state| state.garbled = None);
    }

    /// Opens it, if it is new or its options have changed.
    pub fn refresh(&mut self, wake: &Wake) {
        if self.opened_with.replace(self.opening_options()) == self.opened_with {
            return;
        }
        let (path, mut options) = (self.path.clone(), self.options.clone());
        // Half a pair of coordinate columns is a choice under way, not yet a mistake.
        if options.read.x.is_none() || options.read.y.is_none() {
            (options.read.x, options.read.y) = (None, None);
        }
        self.opening = Some(Background::start(wake, move |monitor| open(&path, &options, monitor)));
    }

    /// Takes in what its threads have done, and says whether anything changed.
    pub fn poll(&mut self, wake: &Wake) -> bool {
        let changed = self.layers.iter_mut().fold(false, |changed, layer| layer.poll() | changed) | self.probe(wake);
        if let Some(parquet) = &mut self.parquet {
            parquet.validation = poll(&mut parquet.validating).or(parquet.validation.take());
        }
        match poll(&mut self.opening) {
            Some(Ok(opened)) => self.take(opened, wake),
            Some(Err(error)) => {
                // The ticks come back once it opens again.
                if !self.layers.is_empty() {
                    self.wanted = self.chosen_layers();
                }
                discard(std::mem::take(&mut self.layers));
                self.error = Some(error);
            }
            None => return changed,
        }
        true
    }

    /// Starts or ends the search for undecodable text, and says whether it has ended.
    fn probe(&mut self, wake: &Wake) -> bool {
        if !self.is_probed && self.layers.iter().any(|state| state.garbled.is_some()) && !self.is_opening() {
            let unknown = self.layers.iter().filter(|state| state.sample.is_none() && !state.is_sampling());
            let layers = Vec::from_iter(unknown.filter_map(|state| state.layer.clone().ok()));
            let search = move |monitor: &Monitor| {
                let garbled = |layer: Arc<Layer>| {
                    let sample = Sample::take((*layer).clone(), monitor, &mut |_| {}).ok()?;
                    Some((layer.entry.origin.clone(), undecodable(&sample.first_bad?)?))
                };
                Ok(layers.into_iter().filter_map(garbled).collect())
            };
            (self.probing, self.is_probed) = (Some(Background::start(wake, search)), true);
        }
        let Some(Ok(mut found)) = poll(&mut self.probing) else { return false };
        for state in self.layers.iter_mut().filter(|state| state.garbled.is_none()) {
            state.garbled = found.remove(&state.entry.origin);
        }
        true
    }

    fn take(&mut self, opened: Opened, wake: &Wake) {
        let old = std::mem::take(&mut self.layers);
        let earlier: HashMap<_, _> = old.iter().map(|old| ((&old.entry.name, &old.entry.origin), old)).collect();
        let state = |mut new: LayerState| {
            match earlier.get(&(&new.entry.name, &new.entry.origin)) {
                Some(old) => {
                    (new.ticked, new.dismissed) = (old.ticked, old.dismissed.clone());
                    new.garbled = old.garbled.clone().or(new.garbled);
                    new.first_rows = new.first_rows.or(old.first_rows.clone());
                }
                None if self.wanted.is_empty() => {}
                None => new.ticked = self.wanted.iter().any(|name| new.entry.answers_to(name)),
            }
            new
        };
        (self.layers, self.error) = (opened.layers.into_iter().map(state).collect(), None);
        discard(old);
        self.folder = opened.folder;
        if self.parquet.as_ref().map(|parquet| &parquet.facts) != opened.parquet.as_ref() {
            self.parquet = opened.parquet.map(|facts| ParquetState { facts, validation: None, validating: None });
            // Reading all of a bucket's dataset costs money, and so waits to be asked for.
            if !address::is_url(&self.path) {
                self.validate(wake);
            }
        }
    }

    pub fn validate(&mut self, wake: &Wake) {
        let (path, cloud) = (self.path.clone(), self.options.cloud.clone());
        if let Some(parquet) = &mut self.parquet {
            parquet.validating = Some(Background::start(wake, move |monitor| validate(&path, &cloud, monitor)));
        }
    }
}

impl ParquetState {
    pub fn is_validating(&self) -> bool {
        self.validating.is_some()
    }
}

fn open(path: &Path, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let catalog = Catalog::list(&[path.into()], None, options)?;
    let layers = catalog.open_all(options, monitor)?;
    let is_geoparquet = matches!(layers.as_slice(), [Ok(layer)] if layer.format() == "GeoParquet");
    let titles = LayerEntry::distinct_names(catalog.entries.iter());
    let layers = catalog.entries.into_iter().zip(titles).zip(layers);
    let layers = layers.map(|((entry, title), layer)| LayerState::new(entry, title, layer, options));
    Ok(Opened {
        layers: layers.collect(),
        folder: path.ancestors().skip(1).find(|folder| !address::is_url(path) && folder.is_dir()).map(PathBuf::from),
        parquet: is_geoparquet.then(|| ParquetFacts::of(path, &options.cloud).ok()).flatten(),
    })
}
