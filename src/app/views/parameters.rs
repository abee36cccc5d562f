//! The parameters: the main ones always in sight, and the rest folded away beneath them.

use eframe::egui::{Frame, Margin, RichText, ScrollArea, Ui};
use geoparquet_writer::job::{Group, Key, SETTINGS, Setting, Sort, TimeUnit, Word};

use super::fields;
use crate::look::tokens::{CONTROL, GAP, PAD, SMALL, palette};
use crate::look::{icons, kit};
use crate::state::State;

/// Settings that have a place of their own. Layers are ticked, and agreeing to overwrite is force.
const SHOWN_ELSEWHERE: [&str; 10] = [
    "compression",
    "compression-level",
    "format-version",
    "partitioned",
    "partition-type",
    "partition-by",
    "overwrite",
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
    fields::labelled(ui, state, "partition-by", keys);
    if let Some(estimate) = state.focus().map(|focus| &focus.estimate).filter(|_| state.is_on("partitioned")) {
        let largest = estimate.folders.iter().max_by_key(|folder| folder.rows);
        let path = largest.map(|folder| estimate.output.part_path(&folder.path, 0)).unwrap_or_default();
        kit::line(ui, RichText::new(path).monospace().size(SMALL - 0.5).color(palette(ui).muted));
    }
    fields::switch(ui, state, "overwrite");
}

/// The keys, outermost first, and a list to add another from.
fn keys(ui: &mut Ui, state: &mut State) {
    const MOST_SHOWN: f32 = 3.5;
    let (before, mut keys) = (state.value("partition-by"), state.value("partition-by"));
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing = eframe::egui::vec2(2.0, 4.0);
        if !keys.is_empty() {
            ScrollArea::vertical()
                .id_salt("keys")
                .max_height(32.0 * MOST_SHOWN)
                .min_scrolled_height(32.0 * MOST_SHOWN)
                .show(ui, |ui| {
                    let mut index = 0;
                    keys.retain_mut(|key| {
                        index += 1;
                        let row = ui.horizontal(|ui| {
                            ui.allocate_ui(eframe::egui::vec2(ui.available_width() - 26.0, CONTROL), |ui| {
                                kit::text_field(ui, &format!("Partition key {index}"), key, "", false, false)
                            });
                            !kit::icon_button(ui, icons::X, &format!("Remove key {index}")).clicked()
                        });
                        row.inner
                    });
                });
        }
        let prompt = if keys.is_empty() { "Choose a key" } else { "Add another key" };
        let (response, chosen) = kit::select(
            ui,
            "Partition by",
            prompt,
            ui.available_width(),
            suggestions(state).into_iter().filter(|(_, key)| !before.contains(key)),
        );
        response
            .on_hover_text(format!("{}.", crate::state::form::setting("partition-by").help))
            .on_disabled_hover_text("Only for a partitioned dataset.");
        keys.extend(chosen);
    });
    if keys != before {
        state.set("partition-by", &keys);
    }
}

/// Keys that suit the selected layer, each with its description.
fn suggestions(state: &State) -> Vec<(String, String)> {
    let Some(schema) = state.focus().map(|focus| &focus.estimate.output.schema) else { return Vec::new() };
    let (mut dated, mut plain) = (Vec::new(), Vec::new());
    for field in schema.attributes.iter().filter(|field| !field.data_type().is_nested()).take(200) {
        match field.data_type() {
            arrow_schema::DataType::Date32 | arrow_schema::DataType::Timestamp(..) => {
                let by =
                    |unit| (format!("{} by {unit}", field.name()), Key::Time(unit, field.name().clone()).to_word());
                dated.extend([TimeUnit::Year, TimeUnit::Month, TimeUnit::Day].map(by));
            }
            other if other.is_floating() || *other == arrow_schema::DataType::Binary => {}
            _ => plain.push((field.name().clone(), field.name().clone())),
        }
    }
    let spatial = [
        ("Area: balanced cells", "kdtree:100000"),
        ("Area: H3 hexagons", "h3:3"),
        ("Area: map tiles (quadkey)", "quadkey:6"),
        ("Area: world grid (z2)", "z2:8"),
    ];
    let spatial =
        spatial.into_iter().filter(|_| !schema.geometries.is_empty()).map(|(label, key)| (label.into(), key.into()));
    dated.into_iter().chain(plain).chain(spatial).collect()
}
