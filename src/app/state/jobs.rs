//! From the form to jobs: the destination, and one job for each source, so that one failure stops no other.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use geoparquet_writer::job::Scope;
use geoparquet_writer::plan::{Sample, file_names, names_a_file};
use geoparquet_writer::run::address;
use geoparquet_writer::source::{Layer, LayerEntry};
use geoparquet_writer::{Job, Options, Result};

use super::State;
use super::layers::{LayerState, Place};
use super::sources::Source;

#[derive(Default)]
pub struct Destination {
    pub text: String,
    /// Whether the user chose it. Until then it follows the sources.
    pub chosen: bool,
}

impl Destination {
    pub fn choose(&mut self, path: &Path) {
        (self.text, self.chosen) = (path.display().to_string(), true);
    }

    pub fn path(&self) -> PathBuf {
        typed_path(&self.text)
    }

    /// A dataset is a folder, and so loses a file's suffix.
    pub fn follow_kind(&mut self, dataset: bool) {
        if dataset && names_a_file(&self.path()) {
            self.text = Path::new(self.text.trim()).with_extension("").display().to_string();
        }
    }
}

/// A path as people type and paste it: perhaps in quotes, perhaps from `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let path = Path::new(text.trim().trim_matches('"'));
    let from_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    from_home.map_or(path.into(), |(rest, home)| home.join(rest))
}

/// A job, with the layers that the window has already opened for it.
#[derive(Clone)]
pub struct Draft {
    pub label: String,
    pub job: Job,
    pub layers: Vec<DraftLayer>,
}

#[derive(Clone)]
pub struct DraftLayer {
    pub place: Place,
    pub layer: Arc<Layer>,
    pub sample: Option<Arc<Sample>>,
}

impl Draft {
    pub fn opened(&self) -> Vec<Layer> {
        self.layers.iter().map(|draft| (*draft.layer).clone()).collect()
    }
}

impl State {
    fn taken_sources(&self) -> Vec<(usize, &Source)> {
        self.sources.iter().enumerate().filter(|(_, source)| source.ticked().next().is_some()).collect()
    }

    /// Turns a destination that is one file into the folder of that name.
    pub fn save_to_a_folder(&mut self) {
        self.destination.follow_kind(true);
        self.touch();
    }

    pub fn ticked_layers(&self) -> usize {
        self.sources.iter().map(|source| source.ticked().count()).sum()
    }

    /// Whether the destination is one file.
    pub fn writes_one_file(&self) -> bool {
        !self.form.options.is_dataset() && (self.form.options.shape.merge || self.ticked_layers() <= 1)
    }

    /// A destination beside the first source that is none of the sources.
    pub(super) fn usual_destination(&self) -> Option<PathBuf> {
        let (taken, first) = (self.taken_sources(), self.sources.first()?);
        let name = match taken.as_slice() {
            [(_, source)] if source.layers.len() > 1 && self.ticked_layers() == 1 => {
                source.ticked().next()?.entry.file_name.clone()
            }
            [_, _, ..] => if self.form.options.shape.merge { "merged" } else { "parquet" }.into(),
            _ => taken.first().map_or(first, |(_, source)| source).stem(),
        };
        let is_the_user_s = |folder: &&Path| !folder.starts_with(&self.places.cache);
        let folder = first.folder.as_deref().filter(is_the_user_s).unwrap_or(&self.places.documents);
        let path = |ending: &str| {
            folder.join(format!("{name}{ending}{}", if self.writes_one_file() { ".parquet" } else { "" }))
        };
        let is_free = |path: &PathBuf| !self.sources.iter().any(|source| source.path.starts_with(path));
        [path(""), path(if self.writes_one_file() { "_rewritten" } else { "_parquet" })].into_iter().find(is_free)
    }

    /// The options of a job for these sources, whose own options are those of the first.
    fn options_for(&self, sources: &[&Source]) -> Options {
        let mut options = self.form.options.clone();
        options.adopt(&sources[0].options, &[Scope::Source]);
        options.read.layers = sources[0].chosen_layers();
        // A name that no open layer has is a mistake, which the job is to point out.
        options.read.layer_options.retain(|own| {
            let is_meant = |state: &LayerState| state.entry.is_meant_by(&own.layer);
            sources.iter().any(|source| source.ticked().any(is_meant))
                || !self.sources.iter().any(|source| source.layers.iter().any(is_meant))
        });
        options
    }

    /// All sources as one job, which needs their own options to agree.
    pub fn one_job(&self) -> Result<Job, String> {
        let taken = self.taken_sources();
        let (_, first) = taken.first().ok_or("No layer is ticked")?;
        let own = |source: &Source| source.options.to_table(&[Scope::Source]);
        if let Some((_, other)) = taken.iter().find(|(_, source)| own(source) != own(first)) {
            return Err(format!(
                "{} and {} are read with different options, so they cannot be one job",
                first.name(),
                other.name()
            ));
        }
        let mut options = self.options_for(&Vec::from_iter(taken.iter().map(|(_, source)| *source)));
        if taken.iter().any(|(_, source)| !source.chosen_layers().is_empty()) {
            let layers = || taken.iter().flat_map(|(_, source)| &source.layers);
            let names = LayerEntry::distinct_names(layers().map(|state| &state.entry));
            options.read.layers =
                layers().zip(names).filter_map(|(state, name)| state.ticked.then_some(name)).collect();
        }
        Ok(Job {
            sources: taken.iter().map(|(_, source)| source.path.clone()).collect(),
            output: self.destination.path(),
            options,
        })
    }

    /// The jobs that Convert would queue, or why there are none. Layers that did not open are left out of the drafts.
    pub fn drafts(&self) -> Result<Vec<Draft>, String> {
        let (taken, destination) = (self.taken_sources(), self.destination.path());
        let layers_of = |(at, source): &(usize, &Source)| {
            let ticked = source.layers.iter().enumerate().filter(|(_, state)| state.ticked);
            ticked
                .filter_map(|(index, state)| {
                    Some(DraftLayer {
                        place: (*at, index),
                        layer: state.layer.clone().ok()?,
                        sample: state.sample.clone(),
                    })
                })
                .collect::<Vec<_>>()
        };
        let alone = |source: &Source| {
            Some(source.ticked().collect::<Vec<_>>())
                .filter(|ticked| ticked.len() == 1)
                .map(|ticked| ticked[0].entry.name.clone())
        };
        let labels: Vec<String> = taken
            .iter()
            .map(|(_, source)| alone(source).filter(|_| source.layers.len() > 1).unwrap_or_else(|| source.stem()))
            .collect();
        if taken.len() <= 1
            || self.form.options.shape.merge
            || names_a_file(&destination) && !self.form.options.is_dataset()
        {
            let job = self.one_job()?;
            let label = if taken.len() > 1 { format!("{} sources", taken.len()) } else { labels[0].clone() };
            return Ok(vec![Draft { label, job, layers: taken.iter().flat_map(layers_of).collect() }]);
        }
        let mut uses: HashMap<&String, usize> = HashMap::new();
        labels.iter().for_each(|label| *uses.entry(label).or_default() += 1);
        let appends = self.form.options.existing.mode.joins_dataset();
        let draft = |((taken, label), name): ((&(usize, &Source), &String), String)| {
            let (source, mut options) = (taken.1, self.options_for(&[taken.1]));
            let suffix = if alone(source).is_some() && !options.is_dataset() { ".parquet" } else { "" };
            // Sources that join one dataset are separate appends, and each needs an id of its own.
            options.existing.batch_id.iter_mut().for_each(|id| *id = format!("{id}/{name}"));
            let output = if appends { destination.clone() } else { address::join(&destination, &(name + suffix)) };
            Draft {
                label: if uses[label] > 1 { source.name() } else { label.clone() },
                job: Job { sources: vec![source.path.clone()], output, options },
                layers: layers_of(taken),
            }
        };
        match self.form.options.existing.mode {
            geoparquet_writer::job::WriteMode::OverwritePartitions => {
                Err("To replace partitions from several sources, merge them".into())
            }
            _ => Ok(taken.iter().zip(&labels).zip(file_names(&labels)).map(draft).collect()),
        }
    }
}
