//! Asking for paths: by the system's dialog, or by typing where there is none.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use geoparquet_writer::source::SUFFIXES;
use rfd::FileDialog;

use super::background::{Background, poll};
use super::jobs::typed_path;
use super::{Dialog, State};

/// A dialog that does not exist answers at once, as if it were cancelled. Nobody cancels one this quickly.
const NO_DIALOG_WITHIN: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    Sources,
    SourceFolder,
    OutputFile,
    OutputFolder,
    Job,
    NewJob,
    Preset,
    /// Where to export the preset with this name.
    NewPreset(String),
}

/// What was asked, and the answer. `None` means that no dialog appeared.
pub type Answer = (Pick, Option<Vec<PathBuf>>);

impl Pick {
    pub fn title(&self) -> &'static str {
        match self {
            Self::Sources | Self::SourceFolder => "Open a source",
            Self::OutputFile | Self::OutputFolder => "Save to",
            Self::Job => "Open a job",
            Self::NewJob => "Save the job",
            Self::Preset => "Import a preset",
            Self::NewPreset(_) => "Export the preset",
        }
    }

    /// Where a job or a preset is written when this path is chosen for it.
    pub fn as_toml(path: &std::path::Path) -> PathBuf {
        if path.extension().is_none() { path.with_extension("toml") } else { path.into() }
    }

    fn ask(&self, near: PathBuf) -> Vec<PathBuf> {
        let dialog = FileDialog::new().set_title(self.title()).set_directory(near.parent().unwrap_or(&near));
        let named =
            |suffix: &str| near.with_extension(suffix).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let any_case: Vec<String> =
            SUFFIXES.iter().flat_map(|suffix| [suffix.to_string(), suffix.to_uppercase()]).collect();
        Vec::from_iter(match self {
            Self::Sources => {
                return dialog
                    .add_filter("Vector data", &any_case)
                    .add_filter("All files", &["*"])
                    .pick_files()
                    .unwrap_or_default();
            }
            Self::SourceFolder | Self::OutputFolder => dialog.pick_folder(),
            Self::OutputFile => {
                dialog.add_filter("GeoParquet", &["parquet", "geoparquet"]).set_file_name(named("parquet")).save_file()
            }
            Self::Job | Self::Preset => dialog.add_filter("TOML", &["toml"]).pick_file(),
            Self::NewJob => dialog.add_filter("Job", &["toml"]).set_file_name(named("toml")).save_file(),
            Self::NewPreset(name) => dialog
                .add_filter("Preset", &["toml"])
                .set_file_name(geoparquet_writer::plan::file_names(std::slice::from_ref(name)).remove(0) + ".toml")
                .save_file(),
        })
    }
}

impl State {
    pub fn pick(&mut self, pick: Pick) {
        if !self.places.has_dialogs {
            return self.ask_for_path(pick, true);
        }
        let near =
            Some(self.destination.path()).filter(|path| path.is_absolute()).or(self.remembered.recent.first().cloned());
        let near = near.unwrap_or_else(|| self.places.documents.join("output"));
        self.picking.get_or_insert_with(|| {
            Background::start(&self.wake, move |_| {
                let (started, paths) = (Instant::now(), pick.ask(near));
                Ok((pick, Some(paths).filter(|paths| !paths.is_empty() || started.elapsed() > NO_DIALOG_WITHIN)))
            })
        });
    }

    pub(super) fn ask_for_path(&mut self, pick: Pick, no_dialog: bool) {
        self.dialog = Some(Dialog::Path { pick, text: String::new(), no_dialog, is_taken: false });
    }

    pub(super) fn poll_picker(&mut self) {
        match poll(&mut self.picking) {
            Some(Ok((pick, Some(paths)))) => self.picked(pick, paths),
            Some(Ok((pick, None))) => self.ask_for_path(pick, true),
            _ => {}
        }
    }

    /// Takes a typed path. Like the system's dialog, it asks before a job or a preset replaces a file.
    pub fn typed(&mut self, pick: Pick, text: String, no_dialog: bool, may_replace: bool) {
        let path = typed_path(&text);
        if may_replace || !matches!(pick, Pick::NewJob | Pick::NewPreset(_)) {
            return self.picked(pick, vec![path]);
        }
        let file = Pick::as_toml(&path);
        self.errand(
            move || Ok(file.is_file()),
            move |state, is_taken| match is_taken {
                Ok(false) => state.picked(pick, vec![path]),
                _ => state.dialog = Some(Dialog::Path { pick, text, no_dialog, is_taken: true }),
            },
        );
    }

    /// Makes the destination whatever `place` gives, which may look at the disk.
    fn save_to(&mut self, place: impl FnOnce() -> PathBuf + Send + 'static) {
        self.errand(
            || Ok(place()),
            |state, place| {
                place.into_iter().for_each(|place| state.destination.choose(&place));
                state.touch();
            },
        );
    }

    fn picked(&mut self, pick: Pick, paths: Vec<PathBuf>) {
        let Some(first) = paths.first().cloned() else { return };
        match pick {
            Pick::Sources | Pick::SourceFolder => self.open_paths(paths),
            Pick::OutputFile if first.extension().is_none() => {
                self.save_to(move || if first.is_dir() { first } else { first.with_extension("parquet") })
            }
            // A dataset owns its folder, so it goes inside one that is already in use.
            Pick::OutputFolder if self.form.options.partition.is_some() && self.ticked_layers() == 1 => {
                let name = self.sources.first().map(super::sources::Source::stem).unwrap_or_default();
                self.save_to(move || if holds_other_things(&first) { first.join(name) } else { first })
            }
            Pick::OutputFile | Pick::OutputFolder => self.destination.choose(&first),
            Pick::Job => self.open_job(first),
            Pick::NewJob => self.save_job(Pick::as_toml(&first)),
            Pick::Preset => self.import_preset(first),
            Pick::NewPreset(name) => self.export_preset(name, Pick::as_toml(&first)),
        }
        self.touch();
    }
}

fn holds_other_things(folder: &std::path::Path) -> bool {
    let names: Vec<String> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .take(1000)
        .map(|entry| entry.file_name().to_string_lossy().into())
        .collect();
    !names.is_empty()
        && !names.iter().any(|name| name.starts_with("_geoparquet") || name.starts_with("part-") || name.contains('='))
}
