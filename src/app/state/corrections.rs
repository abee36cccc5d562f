//! Correcting a layer's CRS, encoding or axes, without spoiling the other layers that are read with the same options.

use geoparquet_writer::Error;
use geoparquet_writer::run::Problem;

use super::sources::LayerState;
use super::{State, Tab};

impl State {
    /// The layers that a setting of the selected source reaches. A merge has one set for all its sources.
    fn layers_in_reach(&self) -> impl Iterator<Item = &LayerState> {
        let (selected, merged) = (self.selected.map(|(source, _)| source), self.is_on("merge"));
        let sources = self.sources.iter().enumerate().filter(move |(at, _)| merged || Some(*at) == selected);
        sources.flat_map(|(_, source)| &source.layers)
    }

    /// Whether its options also reach layers that are not on its map.
    fn has_unseen_neighbours(&self) -> bool {
        !self.is_on("merge") && self.layers_in_reach().nth(1).is_some()
    }

    fn layer_name(&self) -> String {
        self.selected_layer().map(|state| state.entry.name.clone()).unwrap_or_default()
    }

    /// The setting that takes a CRS for the selected layer.
    fn crs_setting(&self) -> &'static str {
        let alone = self.sources.len() == 1 && self.sources[0].layers.len() == 1;
        let has_none = self.selected_layer().is_some_and(LayerState::states_no_crs) && !self.is_on("source-crs");
        match self.value_for_name("layer-crs", &self.layer_name()) {
            None if has_none && !alone => "missing-crs",
            None if !self.has_unseen_neighbours() => "source-crs",
            _ => "layer-crs",
        }
    }

    /// Whether a CRS for the selected layer is also taken by others that have none.
    pub fn crs_is_for_several(&self) -> bool {
        let mut others = self.layers_in_reach().filter(|state| state.ticked && state.states_no_crs());
        self.crs_setting() == "missing-crs" && others.nth(1).is_some()
    }

    pub fn correct_crs(&mut self, crs: &str) {
        match self.crs_setting() {
            "layer-crs" => self.set_for_name("layer-crs", &self.layer_name(), Some(crs)),
            setting => self.set(setting, &[crs]),
        }
    }

    pub fn chosen_encoding(&self) -> Option<String> {
        self.value_for_name("layer-encoding", &self.layer_name()).or_else(|| self.value("encoding").pop())
    }

    /// Reads in an encoding whichever layers need one, and keeps the choice open.
    pub fn try_encoding(&mut self, encoding: &str, bytes: &[u8]) {
        self.selected.into_iter().for_each(|(source, _)| self.sources[source].undecodable = Some(bytes.into()));
        let tried = self.value_for_name("layer-encoding", &self.layer_name());
        let needs_it = |state: &&LayerState| match &tried {
            Some(_) => self.value_for_name("layer-encoding", &state.entry.name) == tried,
            None => is_undecodable(state),
        };
        // Few layers are sampled. While none is known to read well, the rest are likely to be like this one.
        let reads_well = |state: &LayerState| state.sample.is_some() && !needs_it(&state);
        let is_for_some = tried.is_some() || !self.is_on("encoding") && self.layers_in_reach().any(reads_well);
        let names = Vec::from_iter(self.layers_in_reach().filter(needs_it).map(|state| state.entry.name.clone()));
        match is_for_some {
            true => names.iter().for_each(|name| self.set_for_name("layer-encoding", name, Some(encoding))),
            false => self.set("encoding", &[encoding]),
        }
        self.tab = Tab::Table;
    }

    /// The columns that the selected layer's points are made of, if it is a table.
    pub fn x_and_y(&self) -> Option<[String; 2]> {
        Some(self.selected_layer()?.layer.as_ref().ok()?.x_and_y()?.map(String::from))
    }

    pub fn swap_x_and_y(&mut self) {
        let (name, mut layers) = (self.layer_name(), self.value("swap-xy-in"));
        let was_listed = layers.extract_if(.., |listed| *listed == name).count() > 0;
        if self.is_on("swap-xy") {
            self.switch("swap-xy", false);
        } else if was_listed || self.has_unseen_neighbours() {
            layers.extend((!was_listed).then_some(name));
            self.set("swap-xy-in", &layers);
        } else if let Some([x, y]) = self.x_and_y() {
            self.set("x", &[y]);
            self.set("y", &[x]);
        } else {
            self.switch("swap-xy", true);
        }
    }
}

fn is_undecodable(state: &LayerState) -> bool {
    let bad = match &state.layer {
        Err(Error::BadRow { row, .. }) => Some(&**row),
        _ => state.sample.as_ref().and_then(|sample| sample.first_bad.as_ref()),
    };
    bad.is_some_and(|row| matches!(row.problem, Problem::Undecodable { .. }))
}
