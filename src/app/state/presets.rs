//! Presets in the window.

use std::path::Path;

use geoparquet_writer::job::{Preset, Presets, SETTINGS, Scope};
use geoparquet_writer::{Options, Result};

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

    pub fn apply_preset(&mut self, name: &str) {
        let loaded = self.presets.store.load(name);
        let Some(preset) = self.report("The preset cannot be used", loaded) else { return };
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

    /// Changes the stored presets, and says whether that worked.
    fn change_presets<T>(&mut self, change: impl FnOnce(&Presets) -> Result<T>) -> Result<T> {
        let outcome = change(&self.presets.store);
        self.presets.list = self.presets.store.list();
        outcome
    }

    /// Saves the form. `with_source` also keeps how the selected source is read, its columns and its filter.
    pub fn save_preset(&mut self, name: &str, with_source: bool) -> Result<()> {
        let mut options = self.preset_options();
        if !with_source {
            options.adopt(&Options::default(), &[Scope::Source]);
        }
        self.change_presets(|store| store.save(name, &options))?;
        self.presets.current = Some((name.trim().into(), options));
        self.say(format!("Saved the preset '{}'", name.trim()));
        Ok(())
    }

    pub fn has_source_settings(&self) -> bool {
        !self.preset_options().to_table(&[Scope::Source]).is_empty()
    }

    pub fn rename_preset(&mut self, name: &str, new_name: &str) -> Result<()> {
        self.change_presets(|store| store.rename(name, new_name))?;
        self.presets
            .current
            .iter_mut()
            .filter(|(current, _)| current == name)
            .for_each(|(current, _)| *current = new_name.trim().into());
        Ok(())
    }

    pub fn delete_preset(&mut self, name: &str) -> Result<()> {
        self.presets.current.take_if(|(current, _)| current == name);
        self.change_presets(|store| store.delete(name))
    }

    pub(super) fn import_preset(&mut self, path: &Path) {
        let imported = self.change_presets(|store| store.import(path));
        if let Some(name) = self.report("The preset cannot be imported", imported) {
            self.apply_preset(&name);
            self.say(format!("Imported the preset '{name}'"));
        }
    }

    pub(super) fn export_preset(&mut self, name: &str, path: &Path) {
        let exported = self.presets.store.export(name, path);
        if self.report("The preset cannot be exported", exported).is_some() {
            self.say(format!("Exported the preset '{name}'"));
        }
    }

    pub(super) fn manage_presets(&mut self) {
        self.presets.list = self.presets.store.list();
        self.dialog = Some(Dialog::Presets(Default::default()));
    }
}
