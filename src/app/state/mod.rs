//! Everything that the window knows and decides. Nothing here draws or knows egui, so it is tested without a window.

pub mod background;
pub mod blocker;
pub mod check;
pub mod cloud;
pub mod commands;
pub mod converting;
mod corrections;
mod errands;
pub mod form;
pub mod jobs;
pub mod keys;
pub mod layers;
mod merging;
pub mod picker;
mod polling;
pub mod presets;
pub mod preview;
pub mod problems;
mod questions;
pub mod queue;
pub mod remembered;
mod runner;
pub mod snippets;
pub mod sources;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use geoparquet_writer::geometry::KnownCrs;
use geoparquet_writer::job::{Scope, WriteMode};
use geoparquet_writer::plan::CodecTrial;
use geoparquet_writer::run::address;
use geoparquet_writer::{Job, Options, Result};

use self::background::{Background, Wake, discard};
use self::cloud::Cloud;
use self::converting::Checked;
use self::errands::Errands;
use self::form::Form;
use self::jobs::Destination;
use self::layers::{LayerState, Place};
use self::picker::{Answer, Pick};
use self::presets::PresetList;
use self::preview::{Focus, Preview, TableColumn};
use self::queue::Queue;
use self::remembered::Remembered;
use self::sources::Source;

/// The folders and services around the window, which tests replace.
#[derive(Clone)]
pub struct Places {
    pub config: PathBuf,
    pub cache: PathBuf,
    /// Where the sample's output goes.
    pub documents: PathBuf,
    pub has_dialogs: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Map,
    Table,
    Columns,
    Output,
    Result,
    /// The facts and validation of a source that is GeoParquet.
    File,
}

impl Tab {
    pub fn title(self) -> &'static str {
        ["Map", "Table", "Columns", "Output", "Result", "GeoParquet"][self as usize]
    }
}

pub enum Dialog {
    Overwrite(Checked),
    Quit,
    /// Whether this job of the queue may take the place of sources that are not yet converted.
    EditJob(Box<Job>, Option<geoparquet_writer::Error>),
    SavePreset {
        name: String,
        with_source: bool,
        error: Option<String>,
    },
    Presets(PresetEdit),
    Path {
        pick: Pick,
        text: String,
        no_dialog: bool,
        /// Whether the path as it was entered is a file that would be replaced.
        is_taken: bool,
    },
    Url {
        address: String,
        password: String,
    },
    /// A search for the value of this setting.
    Crs(&'static str),
    About {
        versions: String,
        notices: Vec<String>,
    },
    Message {
        title: String,
        text: String,
    },
}

#[derive(Default)]
pub struct PresetEdit {
    /// A preset's name, and its new one as typed so far.
    pub renaming: Option<(String, String)>,
    /// The preset whose deletion waits for a second click.
    pub deleting: Option<String>,
    pub error: Option<String>,
}

/// What only the toolkit can do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Copy(String),
    Reveal(PathBuf),
    Close,
}

#[derive(Default)]
pub struct CrsSearch {
    pub query: String,
    pub found: Vec<KnownCrs>,
    searching: Option<Background<Vec<KnownCrs>>>,
}

pub struct State {
    pub sources: Vec<Source>,
    pub selected: Option<Place>,
    pub form: Form,
    pub destination: Destination,
    pub preview: Preview,
    pub codecs: Vec<CodecTrial>,
    pub crs_search: CrsSearch,
    pub queue: Queue,
    pub cloud: Cloud,
    pub presets: PresetList,
    pub remembered: Remembered,
    pub tab: Tab,
    pub dialog: Option<Dialog>,
    pub message: Option<(String, Instant)>,
    pub effects: Vec<Effect>,
    pub quitting: bool,
    /// The setting whose cure is to reach the layers like the selected one.
    pub spreading: Option<&'static str>,
    pub wake: Wake,
    places: Places,
    /// When the sources and the preview should next follow the form.
    due: Option<Instant>,
    previewing: Option<Background<Preview>>,
    /// Whether the preview's error is that of the form as it is now.
    planned: bool,
    /// Whether the sources know more than the preview does.
    preview_lags: bool,
    /// The layers that an opened job names, until its sources are open.
    named_layers: Vec<String>,
    no_drafts: Option<String>,
    comparing: Option<Background<Vec<CodecTrial>>>,
    picking: Option<Background<Answer>>,
    wants_convert: bool,
    checking: Option<Background<Checked>>,
    installing: Option<Background<()>>,
    errands: Errands,
    /// The layer whose encoding is chosen but not yet confirmed, with its text.
    trying: Option<(Place, Vec<u8>)>,
    /// The error of a job that was opened to be fixed, which a sample may not meet, and its source's options then.
    failure: Option<(geoparquet_writer::Error, Options)>,
}

impl State {
    pub fn new(places: Places, wake: Wake) -> Self {
        let (remembered, options) = Remembered::load(&places.config);
        let dialog = remembered.unreadable.as_ref().map(|error| Dialog::Message {
            title: "The settings cannot be read".into(),
            text: problems::worded(error),
        });
        Self {
            sources: Vec::new(),
            selected: None,
            form: Form::new(options),
            destination: Destination::default(),
            preview: Preview::default(),
            codecs: Vec::new(),
            crs_search: CrsSearch::default(),
            queue: Queue::default(),
            cloud: Cloud::default(),
            presets: PresetList::new(&places.config),
            remembered,
            tab: Tab::Map,
            dialog,
            message: None,
            effects: Vec::new(),
            quitting: false,
            spreading: None,
            trying: None,
            installing: Some(Background::start(&wake, |_| geoparquet_writer::geometry::check_install())),
            wake,
            places,
            due: None,
            previewing: None,
            planned: false,
            preview_lags: false,
            named_layers: Vec::new(),
            no_drafts: None,
            comparing: None,
            picking: None,
            wants_convert: false,
            checking: None,
            errands: Errands::default(),
            failure: None,
        }
    }

    pub fn selected_source(&self) -> Option<&Source> {
        self.sources.get(self.selected?.0)
    }

    pub fn selected_layer(&self) -> Option<&LayerState> {
        self.layer_at(self.selected?)
    }

    fn layer_at(&self, (source, layer): Place) -> Option<&LayerState> {
        self.sources.get(source)?.layers.get(layer)
    }

    /// The preview of the selected layer.
    pub fn focus(&self) -> Option<&Focus> {
        self.preview.focus.as_deref().filter(|focus| {
            Some(focus.place) == self.selected
                && self.selected_layer().is_some_and(|state| state.layer.is_ok() && state.ticked)
        })
    }

    /// The selected layer's columns, by the source's names.
    pub fn source_columns(&self) -> Vec<String> {
        match self.selected_layer().map(|state| &state.layer) {
            Some(Ok(layer)) => layer.column_names().into_iter().map(String::from).collect(),
            Some(Err(geoparquet_writer::Error::NoCoordinates { columns, .. })) => columns.clone(),
            _ => Vec::new(),
        }
    }

    /// The selected table's first rows as they are in the source, if its coordinates had to be asked for.
    pub fn source_rows(&self) -> &[TableColumn] {
        self.selected_layer().and_then(|state| state.first_rows.as_deref()).unwrap_or_default()
    }

    pub fn tabs(&self) -> Vec<Tab> {
        let is_parquet = self.selected_source().is_some_and(|source| source.parquet.is_some());
        let of_source =
            [Tab::Map, Tab::Table, Tab::Columns, Tab::Output].into_iter().filter(|_| !self.sources.is_empty());
        of_source
            .chain((!self.sources.is_empty() || !self.queue.entries.is_empty()).then_some(Tab::Result))
            .chain(is_parquet.then_some(Tab::File))
            .collect()
    }

    /// Opens sources, or a job file.
    pub fn open_paths(&mut self, paths: Vec<PathBuf>) {
        let absolute =
            |path: PathBuf| std::path::absolute(&path).ok().filter(|_| !address::is_url(&path)).unwrap_or(path);
        let paths: Vec<PathBuf> = paths.into_iter().map(absolute).collect();
        if let Some(job) = paths.iter().find(|path| path.extension().is_some_and(|suffix| suffix == "toml")) {
            return self.open_job(job.clone());
        }
        self.remove_sources(|_, source| source.queued);
        // Dropping all of a Shapefile's files at once means the one Shapefile.
        let is_part = |path: &PathBuf| geoparquet_writer::source::is_part_of_another(path, &paths);
        let mut places: HashMap<PathBuf, usize> =
            self.sources.iter().map(|source| source.path.clone()).zip(0..).collect();
        let mut options = Options::default();
        options.adopt(&self.form.options, &[Scope::Source]);
        let open = |path: &PathBuf| {
            *places.entry(path.clone()).or_insert_with(|| {
                self.remembered.opened(path);
                self.sources.push(Source::new(path.clone(), options.clone(), Vec::new()));
                self.sources.len() - 1
            })
        };
        if let Some(last) = paths.iter().filter(|path| !is_part(path)).map(open).reduce(|_, later| later) {
            self.select(last, 0);
        }
        self.tab = Tab::Map;
    }

    /// Fills the form from a job. Consent to overwrite is never carried over.
    pub fn load_job(&mut self, job: Job) {
        self.remove_sources(|_, _| true);
        let mut own = Options::default();
        own.adopt(&job.options, &[Scope::Source]);
        self.sources = job
            .sources
            .into_iter()
            .map(|path| Source::new(path, own.clone(), job.options.read.layers.clone()))
            .collect();
        self.form = Form::new(job.options);
        self.form.options.adopt(&Options::default(), &[Scope::Source, Scope::Consent]);
        self.named_layers = std::mem::take(&mut self.form.options.read.layers);
        self.destination.choose(&job.output);
        self.tab = Tab::Map;
        self.select(0, 0);
    }

    pub fn remove_sources(&mut self, remove: impl Fn(usize, &Source) -> bool) {
        let mut index = 0..;
        let removed: Vec<Source> =
            self.sources.extract_if(.., |source| remove(index.next().unwrap_or(0), source)).collect();
        if removed.is_empty() {
            return;
        }
        // Another source must not be aimed at the output of one that is gone.
        let output = self.destination.path();
        let appends = self.form.options.existing.mode == WriteMode::Append;
        self.destination.chosen &=
            appends || !removed.iter().any(|source| output.file_stem().is_some_and(|stem| *stem == *source.stem()));
        self.forget_layers_of(&removed);
        discard((removed, std::mem::take(&mut self.preview)));
        (self.selected, self.named_layers) = ((!self.sources.is_empty()).then_some((0, 0)), Vec::new());
        self.form.forget_drafts();
        (self.failure, self.trying, self.spreading) = (None, None, None);
        if self.sources.is_empty() && !appends {
            // A preset is chosen to serve many sources.
            if self.preset_name().is_none() {
                self.form.forget_columns();
            }
            self.destination = Destination::default();
        }
        self.form.options.existing.batch_id = None;
        self.touch();
    }

    pub fn select(&mut self, source: usize, layer: usize) {
        if self.selected.replace((source, layer)).map(|(before, _)| before) != Some(source) {
            self.form.forget_drafts();
        }
        self.spreading = None;
        if self.tab == Tab::Result || !self.tabs().contains(&self.tab) {
            self.tab = Tab::Map;
        }
        self.touch();
    }

    /// Ticks one layer of a source, or all.
    pub fn tick(&mut self, source: usize, layer: Option<usize>, ticked: bool) {
        let layers = self.sources[source].layers.iter_mut().enumerate();
        layers.filter(|(at, _)| layer.is_none_or(|layer| layer == *at)).for_each(|(_, state)| state.ticked = ticked);
        self.touch();
    }

    pub fn type_destination(&mut self, text: String) {
        self.destination = Destination { text, chosen: true };
        self.touch_soon();
    }

    pub fn search_crs(&mut self, query: String) {
        let wanted = query.clone();
        let searching = (!query.trim().is_empty())
            .then(|| Background::start(&self.wake, move |_| Ok(KnownCrs::search(&wanted, 40))));
        self.crs_search = CrsSearch {
            query,
            found: if searching.is_some() { std::mem::take(&mut self.crs_search.found) } else { Vec::new() },
            searching,
        };
    }

    pub fn compare_codecs(&mut self) {
        let Some(estimate) = self.focus().map(|focus| focus.estimate.clone()) else { return };
        self.comparing = Some(Background::in_steps(&self.wake, move |monitor, show| {
            preview::compare_codecs(&estimate, monitor, show)
        }));
    }

    pub fn is_comparing(&self) -> bool {
        self.comparing.is_some()
    }

    pub fn say(&mut self, text: String) {
        self.message = Some((text, Instant::now()));
    }

    /// Shows a failure in a dialog.
    fn report<T>(&mut self, title: &str, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| {
                self.dialog = Some(Dialog::Message { title: title.into(), text: problems::worded(&error) })
            })
            .ok()
    }

    fn remember_soon(&mut self) {
        let (remembered, config, options) =
            (self.remembered.clone(), self.places.config.clone(), self.form.options.clone());
        self.errand(
            move || remembered.save(&config, &options),
            |_, saved| saved.unwrap_or_else(|error| log::warn!("{error}")),
        );
    }

    /// Saves the settings, and waits for that and for whatever else is being saved.
    pub fn remember(&mut self) {
        self.finish_errands();
        self.remember_soon();
        self.finish_errands();
    }
}
