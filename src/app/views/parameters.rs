//! The parameters: the main ones always in sight, and the rest folded away beneath them.

use eframe::egui::{Frame, Margin, RichText, ScrollArea, Ui};
use geoparquet_writer::job::{Group, SETTINGS, Setting, Sort};

use super::fields;
use crate::look::tokens::{GAP, PAD, SMALL, palette};
use crate::look::{icons, kit};
use crate::state::{State, Tab};

/// Settings that have a place of their own. Layers are ticked, and agreeing to overwrite is force.
const SHOWN_ELSEWHERE: [&str; 11] = [
    "compression",
    "compression-level",
    "format-version",
    "partitioned",
    "partition-type",
    "partition-by",
    "overwrite",
    "append",
    "force",
    "layer",
    "merge",
];

pub const FOLDS: [(&str, &[Group]); 7] = [
    ("Coordinates", &[Group::Coordinates]),
    ("Filter", &[Group::Filter]),
    ("Columns", &[Group::Columns]),
    ("Reading", &[Group::Source]),
    ("Dataset", &[Group::Dataset, Group::ExistingData]),
    ("Cloud", &[Group::Cloud]),
    ("Advanced", &[Group::Writer, Group::Tuning, Group::Resources]),
];

pub fn show(ui: &mut Ui, state: &mut State) {
    let padded = Frame::new().inner_margin(Margin::symmetric(PAD, 0));
    padded.show(ui, |ui| main(ui, state));
    ui.separator();
    ScrollArea::vertical().id_salt("folds").auto_shrink(false).show(ui, |ui| {
        padded.show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (title, groups) in FOLDS {
                let settings = || {
                    SETTINGS
                        .iter()
                        .filter(|setting| groups.contains(&setting.group) && !SHOWN_ELSEWHERE.contains(&setting.name))
                };
                let is_set = |setting: &&Setting| {
                    !setting.is_default(state.options_of(setting)) && state.value(setting.name) != ["hilbert"]
                };
                kit::fold(ui, title, settings().filter(is_set).count(), |ui| {
                    if groups == [Group::Cloud] {
                        super::cloud::connection_test(ui, state);
                    }
                    settings().for_each(|setting| fields::show(ui, state, setting.name))
                });
            }
        });
    });
}

fn main(ui: &mut Ui, state: &mut State) {
    const LEVEL_WIDTH: f32 = 52.0;
    fields::labelled(ui, state, "compression", |ui, state| {
        fields::editor(ui, state, "compression", ui.available_width() - LEVEL_WIDTH - GAP);
        fields::editor(ui, state, "compression-level", LEVEL_WIDTH);
    });
    fields::problem(ui, state, "compression-level");
    fields::show(ui, state, "format-version");
    let in_order = state.form.options.sort == Some(Sort::Hilbert);
    if kit::check(ui, in_order, "Spatial order", true)
        .on_hover_text("Stores nearby rows together, which makes queries by area quick.")
        .clicked()
    {
        state.set("sort", if in_order { &[][..] } else { &["hilbert"] });
    }
    fields::switch(ui, state, "partitioned");
    fields::show(ui, state, "partition-type");
    super::keys::show(ui, state);
    if let Some(estimate) = state.focus().map(|focus| &focus.estimate).filter(|_| state.form.options.is_dataset()) {
        let largest = estimate.folders.iter().max_by_key(|folder| folder.rows);
        let path = largest.map(|folder| estimate.output.part_path(&folder.path, 0)).unwrap_or_default();
        kit::line(ui, RichText::new(path).monospace().size(SMALL - 0.5).color(palette(ui).muted));
        if estimate.notes.iter().any(super::output::is_poor_layout) {
            let warned = ui.horizontal(|ui| {
                ui.spacing_mut().interact_size.y = 0.0;
                kit::icon(ui, icons::TRIANGLE_ALERT, palette(ui).warning);
                kit::link(ui, "See what is poor in this layout").clicked()
            });
            state.tab = if warned.inner { Tab::Output } else { state.tab };
        }
    }
    ui.horizontal(|ui| {
        (ui.spacing_mut().item_spacing.x, ui.spacing_mut().interact_size.y) = (3.0 * GAP, 0.0);
        ["overwrite", "append"].into_iter().for_each(|name| fields::switch(ui, state, name));
    });
}
