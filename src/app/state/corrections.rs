//! Correcting how the selected layer is read, without spoiling the layers that share its options.

use geoparquet_writer::job::{LayerOption, Word};
use geoparquet_writer::run::Remedy;

use super::problems::{Cure, Garbled, Trouble};
use super::sources::LayerState;
use super::{State, Tab};

/// Tables with the same columns have their coordinates in the same ones, so these spread unasked.
const COORDINATES: [&str; 4] = ["x", "y", "wkt", "no-geometry"];

impl State {
    /// The layers that are read with the selected source's options. A merge has one set for all its sources.
    fn neighbours(&self) -> impl Iterator<Item = &LayerState> {
        let (selected, merged) = (self.selected.map(|(source, _)| source), self.form.options.shape.merge);
        let sources = self.sources.iter().enumerate().filter(move |(at, _)| merged || Some(*at) == selected);
        sources.flat_map(|(_, source)| &source.layers)
    }

    /// Those that the source's value of a setting would change.
    fn in_reach(&self, setting: &str) -> impl Iterator<Item = &LayerState> {
        let reaches_all = setting != "missing-crs";
        self.neighbours().filter(move |state| reaches_all || state.states_no_crs())
    }

    /// Whether another layer has the selected one's need for a setting. Not known of one that was never sampled.
    fn is_alike(&self, setting: &str, other: &LayerState) -> Option<bool> {
        let own = self.selected_layer()?;
        match setting {
            "missing-crs" => Some(true),
            "encoding" => other.garbled.as_ref().map(|_| true).or(other.sample.as_ref().map(|_| false)),
            "decimal-separator" => Some(other.layer.as_ref().ok()?.columns.iter().any(|column| column.ambiguous)),
            "source-crs" | "swap-xy" => Some(self.form.options.shape.merge),
            _ => Some(own.asked_columns().next().is_some() && own.asked_columns().eq(other.asked_columns())),
        }
    }

    /// A merge's map shows all its layers, so what moves one is seen to move them all.
    fn spreads_unasked(&self, setting: &str) -> bool {
        COORDINATES.contains(&setting)
            || self.form.options.shape.merge && ["source-crs", "missing-crs", "swap-xy"].contains(&setting)
    }

    /// Whether the user can choose to give other layers the same value.
    pub fn may_spread(&self, setting: &str) -> bool {
        let alike = || self.in_reach(setting).map(|other| self.is_alike(setting, other));
        let is_not_alone = alike().filter(|alike| *alike == Some(true)).nth(1).is_some()
            || alike().nth(1).is_some() && alike().all(|alike| alike != Some(false));
        is_not_alone && !self.spreads_unasked(setting)
    }

    /// Says which setting's cure reaches the layers like the selected one. An encoding under trial follows at once.
    pub fn spread(&mut self, setting: Option<&'static str>) {
        let is_trying = self.trying.as_ref().is_some_and(|(place, _)| Some(*place) == self.selected);
        let tried = self.correction("encoding").filter(|_| is_trying);
        tried.iter().for_each(|_| self.correct("encoding", None));
        self.spreading = setting;
        tried.iter().for_each(|tried| self.correct("encoding", Some(tried)));
    }

    fn layer_options(&self) -> &[LayerOption] {
        self.selected_source().map_or(&[], |source| &source.options.read.layer_options)
    }

    fn own_value(&self, setting: &str, state: &LayerState) -> Option<String> {
        let is_its = |own: &&LayerOption| own.setting == setting && state.entry.is_meant_by(&own.layer);
        self.layer_options().iter().rfind(is_its).map(|own| own.value.clone())
    }

    /// The value that the selected layer is read with: its own, or else its source's.
    pub fn correction(&self, setting: &str) -> Option<String> {
        self.selected_layer().and_then(|state| self.own_value(setting, state)).or_else(|| self.value(setting).pop())
    }

    /// Sets a value for the selected layer, and for those like it if it spreads. If that is all, the source gets it.
    pub fn correct(&mut self, setting: &'static str, value: Option<&str>) {
        let Some(selected) = self.selected_layer() else { return self.set(setting, value.as_slice()) };
        let spreads = self.spreads_unasked(setting) || self.spreading == Some(setting);
        // A layer that was given another value keeps it.
        let before = self.own_value(setting, selected);
        let is_open = |other: &LayerState| spreads && [&None, &before].contains(&&self.own_value(setting, other));
        let (taking, others): (Vec<_>, Vec<_>) = self.in_reach(setting).partition(|other| {
            std::ptr::eq(*other, selected) || is_open(other) && self.is_alike(setting, other) == Some(true)
        });
        let is_for_all = others.iter().all(|other| is_open(other) && self.is_alike(setting, other).is_none());
        let is_replaced = |own: &&LayerOption| {
            own.setting == setting && taking.iter().any(|state| state.entry.is_meant_by(&own.layer))
        };
        let mut words = Vec::from_iter(self.layer_options().iter().filter(|own| !is_replaced(own)).map(Word::to_word));
        if let Some(value) = value.filter(|_| !is_for_all) {
            let own = |state: &&LayerState| LayerOption { layer: self.name_of(state), setting, value: value.into() };
            words.extend(taking.iter().map(|state| own(state).to_word()));
        }
        self.set("layer-option", &words);
        if is_for_all {
            self.set(setting, value.as_slice());
        }
    }

    /// What a job knows this layer and no other by.
    fn name_of(&self, state: &LayerState) -> String {
        let mut namesakes = self.neighbours().filter(|other| other.entry.name == state.entry.name);
        if namesakes.nth(1).is_some() { state.entry.origin.clone() } else { state.entry.name.clone() }
    }

    /// The setting that cures a problem, if it is one that a layer can have its own value of.
    pub fn setting_for(&self, trouble: &Trouble) -> Option<&'static str> {
        match trouble.cure {
            Cure::Encoding(_) => Some("encoding"),
            Cure::Remedy(Remedy::SetSourceCrs) => Some(self.crs_setting()),
            Cure::Remedy(Remedy::SetDecimalSeparator) => Some("decimal-separator"),
            _ => None,
        }
    }

    fn crs_setting(&self) -> &'static str {
        let alone = self.sources.len() == 1 && self.sources[0].layers.len() == 1;
        let has_none = self.selected_layer().is_some_and(LayerState::states_no_crs);
        if has_none && !alone && self.correction("source-crs").is_none() { "missing-crs" } else { "source-crs" }
    }

    pub fn correct_crs(&mut self, crs: &str) {
        self.correct(self.crs_setting(), Some(crs));
    }

    /// Reads the layer that this text is from in an encoding, and keeps the choice open.
    pub fn try_encoding(&mut self, encoding: &str, garbled: &Garbled) {
        // A merge, and a job that failed, show the text of any of their layers.
        let places = self.sources.iter().enumerate().filter_map(|(at, source)| {
            Some((at, source.layers.iter().position(|state| state.entry.origin == garbled.origin)?))
        });
        self.selected = places.min_by_key(|place| Some(*place) != self.selected).or(self.selected);
        self.trying = self.selected.map(|place| (place, garbled.clone()));
        self.correct("encoding", Some(encoding));
        self.tab = Tab::Table;
    }

    /// The columns that the selected layer's points are made of, if it is a table.
    pub fn x_and_y(&self) -> Option<[String; 2]> {
        Some(self.selected_layer()?.layer.as_ref().ok()?.x_and_y()?.map(String::from))
    }

    pub fn swap_x_and_y(&mut self) {
        let is_swapped = self.correction("swap-xy").is_some_and(|value| value == "true");
        match self.x_and_y().filter(|_| !is_swapped && self.neighbours().nth(1).is_none()) {
            Some([x, y]) => [("x", y), ("y", x)].into_iter().for_each(|(axis, name)| self.correct(axis, Some(&name))),
            None if is_swapped => self.correct("swap-xy", self.is_on("swap-xy").then_some("false")),
            None => self.correct("swap-xy", Some("true")),
        }
    }
}
