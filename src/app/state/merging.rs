//! Giving the sources of a merge one set of options, as one job needs, without changing how any layer is read.

use geoparquet_writer::Options;
use geoparquet_writer::job::{LayerOption, Scope, Setting};
use geoparquet_writer::source::LayerEntry;

use super::State;
use super::form::setting;
use super::sources::Source;

impl State {
    /// Turns the values that the sources differ in into options for their layers, once those are known.
    pub(super) fn unify_reading(&mut self) {
        let Some(first) = self.sources.first() else { return };
        let differs = |setting: &&Setting| {
            let value = setting.get(&first.options);
            self.sources.iter().any(|source| setting.get(&source.options) != value)
        };
        let is_unknown = |source: &Source| source.is_opening() || source.layers.is_empty();
        let differing = Vec::from_iter(LayerOption::SETTINGS.into_iter().map(setting).filter(differs));
        if differing.is_empty() && !differs(&setting("layer-option")) || self.sources.iter().any(is_unknown) {
            return;
        }
        let layers = || self.sources.iter().flat_map(|source| source.layers.iter().map(move |state| (source, state)));
        let mut all = Vec::new();
        for ((source, state), layer) in
            layers().zip(LayerEntry::distinct_names(layers().map(|(_, state)| &state.entry)))
        {
            let chosen = differing.iter().filter(|setting| !setting.is_default(&source.options));
            let chosen = chosen.filter_map(|setting| Some((setting.name, setting.get(&source.options).pop()?)));
            let own = source.options.read.layer_options.iter().filter(|own| state.entry.is_meant_by(&own.layer));
            let values = chosen.chain(own.map(|own| (own.setting, own.value.clone())));
            all.extend(values.map(|(setting, value)| LayerOption { layer: layer.clone(), setting, value }));
        }
        for Source { options, .. } in &mut self.sources {
            differing.iter().for_each(|setting| drop(setting.set(options, &[])));
            options.read.layer_options.clone_from(&all);
        }
    }

    /// Gives all sources the columns and the filter of the selected one, if they have chosen none themselves.
    pub(super) fn share_shaping(&mut self) {
        let Some(shared) = self.selected_source().map(|source| source.options.clone()) else { return };
        let unshaped = Options { read: shared.read.clone(), ..Options::default() }.to_table(&[Scope::Source]);
        if self
            .sources
            .iter()
            .all(|source| source.options == shared || source.options.to_table(&[Scope::Source]) == unshaped)
        {
            self.sources.iter_mut().for_each(|source| source.options = shared.clone());
        }
    }

    /// Forgets the options for the layers of sources that have left a merge.
    pub(super) fn forget_layers_of(&mut self, removed: &[Source]) {
        let has = |sources: &[Source], own: &LayerOption| {
            sources.iter().flat_map(|source| &source.layers).any(|state| state.entry.is_meant_by(&own.layer))
        };
        let Some(shared) = self.sources.first().map(|source| &source.options.read.layer_options) else { return };
        let gone = Vec::from_iter(shared.iter().filter(|own| has(removed, own) && !has(&self.sources, own)).cloned());
        self.sources.iter_mut().for_each(|source| source.options.read.layer_options.retain(|own| !gone.contains(own)));
    }
}
