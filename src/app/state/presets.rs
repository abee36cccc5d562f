//! Presets in the window.

use std::path::{Path, PathBuf};

use geoparquet_writer::job::{Preset, Presets, SETTINGS, Scope};
use geoparquet_writer::{Options, Result};

use super::problems::worded;
use super::{Dialog, State};

pub struct PresetList {
    store: Presets,
    pub list: Vec<Preset>,
    /// The one last chosen or saved, with its options.
    current: Option<(String, Options)>,
}

impl PresetList {
    pub fn new(config: &Path) -> Self {
        let store = Presets::under(config);
        Self { list: store.list(), store, current: None }
    }
}

impl State {
    /// The form as a preset would hold it.
    fn preset_options(&self) -> Options {
        let mut options = Options::default();
        options.adopt(&self.form.options, &Preset::SCOPES);
        self.selected_source().into_iter().for_each(|source| options.adopt(&source.options, &[Scope::Source]));
        options
    }

    /// The name of the preset that the form's output settings amount to, if any.
    pub fn preset_name(&self) -> Option<&str> {
        let stored = |options: &Options| options.to_table(&[Scope::Writer, Scope::Output]);
        let form = stored(&self.form.options);
        let current = self.presets.current.iter().map(|(name, options)| (name, options));
        let listed = self.presets.list.iter().filter_map(|preset| Some((&preset.name, preset.options.as_ref().ok()?)));
        current
            .chain(listed)
            .find(|(_, options)| stored(&self.with_connection(options)) == form)
            .map(|(name, _)| name.as_str())
    }

    /// A preset that says nothing of the cloud must not send the job to another store.
    fn with_connection(&self, preset: &Options) -> Options {
        let cloud = if preset.cloud == Default::default() { &self.form.options.cloud } else { &preset.cloud };
        Options { cloud: cloud.clone(), ..preset.clone() }
    }

    /// Reads the preset afresh, since `gpw` may have changed it, and fills the form from it.
    pub fn apply_preset(&mut self, name: &str) {
        let name = name.to_string();
        self.with_presets(
            move |store| Ok((store.load(&name)?, name)),
            |state, loaded| {
                if let Some((preset, name)) = state.report("The preset cannot be used", loaded) {
                    state.adopt_preset(&name, preset);
                }
            },
        );
    }

    fn adopt_preset(&mut self, name: &str, preset: Options) {
        let before =
            self.presets.current.replace((name.into(), preset.clone())).map(|(_, options)| options).unwrap_or_default();
        self.form.options.adopt(&self.with_connection(&preset), &[Scope::Writer, Scope::Output]);
        // A source keeps its own cures: only what this preset or the last one says about sources changes.
        for setting in SETTINGS.iter().filter(|setting| setting.scope == Scope::Source) {
            for options in self.sources.iter_mut().map(|source| &mut source.options).chain([&mut self.form.options]) {
                if !setting.is_default(&preset) || setting.get(options) == setting.get(&before) {
                    drop(setting.set(options, &setting.get(&preset)));
                }
            }
        }
        self.destination.follow_kind(self.form.options.is_dataset());
        self.form.forget_drafts();
        self.touch();
    }

    /// An errand to the stored presets, which also lists them again.
    fn with_presets<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Presets) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T>) + Send + 'static,
    ) {
        let store = self.presets.store.clone();
        self.errand(
            move || Ok((work(&store), store.list())),
            |state, outcome| {
                let outcome = outcome.and_then(|(outcome, list)| (state.presets.list = list, outcome).1);
                then(state, outcome)
            },
        );
    }

    /// Saves the form. `with_source` also keeps how the selected source is read, its columns and its filter.
    /// If that fails, the dialog comes back with the reason.
    pub fn save_preset(&mut self, name: &str, with_source: bool) {
        let (name, mut options) = (name.trim().to_string(), self.preset_options());
        if !with_source {
            options.adopt(&Options::default(), &[Scope::Source]);
        }
        let preset = (name.clone(), options);
        self.with_presets(
            move |store| store.save(&preset.0, &preset.1).map(|()| preset),
            move |state, saved| match saved {
                Ok(preset) => {
                    state.presets.current = Some(preset);
                    state.say(format!("Saved the preset '{name}'"));
                }
                Err(error) => {
                    state.dialog = Some(Dialog::SavePreset { name, with_source, error: Some(worded(&error)) })
                }
            },
        );
    }

    pub fn has_source_settings(&self) -> bool {
        !self.preset_options().to_table(&[Scope::Source]).is_empty()
    }

    /// Renames a preset, or deletes it if there is no new name.
    pub fn replace_preset(&mut self, name: &str, new_name: Option<&str>) {
        let (name, new_name) = (name.to_string(), new_name.map(|name| name.trim().to_string()));
        let change = move |store: &Presets| {
            new_name.as_ref().map_or_else(|| store.delete(&name), |new_name| store.rename(&name, new_name))?;
            Ok((name, new_name))
        };
        self.with_presets(change, |state, changed| {
            if let Ok((name, new_name)) = &changed
                && let Some((_, options)) = state.presets.current.take_if(|(current, _)| current == name)
            {
                state.presets.current = new_name.clone().zip(Some(options));
            }
            match &mut state.dialog {
                Some(Dialog::Presets(edit)) => edit.error = changed.err().map(|error| worded(&error)),
                _ => _ = state.report("The preset cannot be changed", changed),
            }
        });
    }

    pub(super) fn import_preset(&mut self, path: PathBuf) {
        self.with_presets(
            move |store| store.import(&path),
            |state, imported| {
                if let Some(name) = state.report("The preset cannot be imported", imported) {
                    state.apply_preset(&name);
                    state.say(format!("Imported the preset '{name}'"));
                }
            },
        );
    }

    pub(super) fn export_preset(&mut self, name: String, path: PathBuf) {
        self.with_presets(
            move |store| store.export(&name, &path).map(|()| name),
            |state, exported| {
                if let Some(name) = state.report("The preset cannot be exported", exported) {
                    state.say(format!("Exported the preset '{name}'"));
                }
            },
        );
    }

    pub(super) fn manage_presets(&mut self) {
        self.with_presets(|_| Ok(()), |_, _| {});
        self.dialog = Some(Dialog::Presets(Default::default()));
    }
}
