//! Correcting how the selected layer is read, without spoiling the layers that share its options.

use geoparquet_writer::job::{LayerOption, Word};
use geoparquet_writer::run::Remedy;
use geoparquet_writer::source::LayerEntry;

use super::layers::{LayerState, Place};
use super::problems::{Cure, Trouble};
use super::{State, Tab};

/// Tables with the same columns have their coordinates in the same ones, so these spread unasked.
const COORDINATES: [&str; 4] = ["x", "y", "wkt", "no-geometry"];

impl State {
    /// The layers that are read with the selected source's options. A merge has one set for all its sources.
    pub(super) fn neighbours(&self) -> impl Iterator<Item = (Place, &LayerState)> {
        let (selected, merged) = (self.selected.map(|(source, _)| source), self.form.options.shape.merge);
        let sources = self.sources.iter().enumerate().filter(move |(at, _)| merged || Some(*at) == selected);
        sources
            .flat_map(|(at, source)| source.layers.iter().enumerate().map(move |(index, state)| ((at, index), state)))
    }

    /// Whether another layer is known to need a setting as the selected one does.
    fn is_alike(&self, setting: &str, (place, other): (Place, &LayerState)) -> bool {
        let Some(own) = self.selected_layer().filter(|_| Some(place) != self.selected) else { return false };
        let is_asked = |cure: Cure| self.questions_about(place).next().is_some_and(|first| first.cure == cure);
        match setting {
            "missing-crs" => other.came_without_crs(),
            "source-crs" => is_asked(Cure::Remedy(Remedy::SetSourceCrs)) && other.crs() == own.crs(),
            "swap-xy" => is_asked(Cure::SwapAxes),
            "decimal-separator" => is_asked(Cure::Remedy(Remedy::SetDecimalSeparator)),
            "encoding" => other.garbled.is_some(),
            _ => own.asked_columns().next().is_some() && own.asked_columns().eq(other.asked_columns()),
        }
    }

    /// The setting that cures a problem, if the user can choose to give other layers the same value.
    pub fn shared_setting(&self, trouble: &Trouble) -> Option<&'static str> {
        let setting = match trouble.cure {
            Cure::Encoding(_) => "encoding",
            Cure::SwapAxes => "swap-xy",
            Cure::Remedy(Remedy::SetSourceCrs) => self.crs_setting(),
            Cure::Remedy(Remedy::SetDecimalSeparator) => "decimal-separator",
            _ => return None,
        };
        self.neighbours().any(|other| self.is_alike(setting, other)).then_some(setting)
    }

    /// Says which setting's cure reaches the layers like the selected one. An encoding under trial follows at once.
    pub fn spread(&mut self, setting: Option<&'static str>) {
        let tried = self.correction("encoding").filter(|_| self.text_on_trial().is_some());
        tried.iter().for_each(|_| self.correct("encoding", None));
        self.spreading = setting;
        tried.iter().for_each(|tried| self.correct("encoding", Some(tried)));
    }

    fn layer_options(&self) -> &[LayerOption] {
        self.selected_source().map_or(&[], |source| &source.options.read.layer_options)
    }

    /// The options that are for the selected layer alone.
    pub fn own_options(&self) -> Vec<LayerOption> {
        let is_its =
            |own: &&LayerOption| self.selected_layer().is_some_and(|state| state.entry.is_meant_by(&own.layer));
        self.layer_options().iter().filter(is_its).cloned().collect()
    }

    fn own_value(&self, setting: &str, state: &LayerState) -> Option<&String> {
        let is_its = |own: &&LayerOption| own.setting == setting && state.entry.is_meant_by(&own.layer);
        self.layer_options().iter().rfind(is_its).map(|own| &own.value)
    }

    /// The value that the selected layer is read with: its own, or else its source's.
    pub fn correction(&self, setting: &str) -> Option<String> {
        let own = self.selected_layer().and_then(|state| self.own_value(setting, state));
        own.cloned().or_else(|| self.value(setting).pop())
    }

    /// Sets a value for the selected layer, and for those like it if it spreads. If that is all, the source gets it.
    pub fn correct(&mut self, setting: &'static str, value: Option<&str>) {
        let spreads = COORDINATES.contains(&setting) || self.spreading == Some(setting);
        // A layer that was given another value keeps it.
        let before = self.selected_layer().and_then(|state| self.own_value(setting, state));
        let takes = |other: (Place, &LayerState)| {
            Some(other.0) == self.selected
                || spreads
                    && self.is_alike(setting, other)
                    && [None, before].contains(&self.own_value(setting, other.1))
        };
        let names = LayerEntry::distinct_names(self.neighbours().map(|(_, state)| &state.entry));
        let taking = Vec::from_iter(self.neighbours().zip(&names).filter(|(other, _)| takes(*other)));
        let is_for_all = taking.len() == names.len();
        let is_replaced = |own: &&LayerOption| {
            own.setting == setting && taking.iter().any(|((_, state), _)| state.entry.is_meant_by(&own.layer))
        };
        let mut words = Vec::from_iter(self.layer_options().iter().filter(|own| !is_replaced(own)).map(Word::to_word));
        if let Some(value) = value.filter(|_| !is_for_all) {
            let own = |name: &String| LayerOption { layer: name.clone(), setting, value: value.into() };
            words.extend(taking.iter().map(|(_, name)| own(name).to_word()));
        }
        self.set("layer-option", &words);
        if is_for_all {
            self.set(setting, value.as_slice());
        }
    }

    fn crs_setting(&self) -> &'static str {
        let alone = self.sources.len() == 1 && self.sources[0].layers.len() == 1;
        let has_none = self.selected_layer().is_some_and(LayerState::came_without_crs);
        if has_none && !alone && self.correction("source-crs").is_none() { "missing-crs" } else { "source-crs" }
    }

    pub fn correct_crs(&mut self, crs: &str) {
        self.correct(self.crs_setting(), Some(crs));
    }

    /// Reads the selected layer in an encoding, and keeps the choice open.
    pub fn try_encoding(&mut self, encoding: &str, bytes: &[u8]) {
        self.trying = self.selected.map(|place| (place, bytes.into()));
        self.correct("encoding", Some(encoding));
        self.tab = Tab::Table;
    }

    /// The selected layer's text, while its encoding is chosen but not yet confirmed.
    pub(super) fn text_on_trial(&self) -> Option<&Vec<u8>> {
        self.trying.as_ref().filter(|(place, _)| Some(*place) == self.selected).map(|(_, bytes)| bytes)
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
