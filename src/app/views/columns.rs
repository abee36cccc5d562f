//! Ticking, renaming and retyping the selected layer's columns.

use eframe::egui::{self, Align, Frame, Layout, ScrollArea, Ui, vec2};
use geoparquet_writer::job::ColumnType;
use geoparquet_writer::run::NoteKind;
use geoparquet_writer::values::{Column, type_name};

use crate::look::kit;
use crate::look::tokens::{CONTROL, GAP};
use crate::state::State;

/// The shares of a row that its name, new name, type and example take.
const SHARES: [f32; 4] = [0.27, 0.25, 0.24, 0.24];

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(layer) = state.selected_layer().and_then(|layer| layer.layer.clone().ok()) else {
        return super::nothing_to_show(ui, state);
    };
    if layer.columns.is_empty() {
        return kit::placeholder(ui, "This layer has no columns besides its geometry.");
    }
    Frame::new().inner_margin(egui::Margin { left: 16, right: 4, top: 8, bottom: 0 }).show(ui, |ui| {
        let widths = SHARES.map(|share| (ui.available_width().min(1100.0) - 16.0 - 4.0 * GAP - 16.0) * share);
        ui.spacing_mut().item_spacing.y = 4.0;
        if state.selected_source().is_some_and(|source| source.ticked().nth(1).is_some()) {
            kit::line(ui, kit::muted(ui, "A change applies to every layer of this source that has the column."));
        }
        let notes = state.focus().into_iter().flat_map(|focus| focus.estimate.notes.iter());
        let clash =
            notes.filter(|note| matches!(note.kind, NoteKind::Renamed { .. })).map(|note| format!("{note}.")).next();
        if let Some(clash) = clash {
            // Below the rows, so that the one being typed in stays where it is.
            egui::Panel::bottom("clash")
                .frame(Frame::new().inner_margin(8))
                .show(ui, |ui| kit::remark(ui, kit::Tone::Warning, &clash, |_| {}));
        }
        let kept = state.kept_columns();
        ui.horizontal(|ui| {
            if kit::check(ui, kept.contains(&true), "Keep all columns", false).clicked() {
                state.keep_columns(0..kept.len(), kept.contains(&false));
            }
            ["Column", "Rename to", "Type", "Example"]
                .into_iter()
                .zip(widths)
                .for_each(|(title, width)| cell(ui, width, |ui| kit::caption(ui, title)));
        });
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, CONTROL, layer.columns.len(), |ui, rows| {
            rows.for_each(|index| {
                drop(ui.push_id(index, |ui| {
                    ui.horizontal(|ui| row(ui, state, index, &layer.columns[index], kept[index], widths))
                }))
            });
        });
    });
}

fn cell(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(vec2(width, CONTROL), Layout::left_to_right(Align::Center), |ui| {
        (ui.set_min_width(width), add(ui))
    });
}

fn row(ui: &mut Ui, state: &mut State, index: usize, column: &Column, kept: bool, widths: [f32; 4]) {
    let name = column.field.name();
    if kit::check(ui, kept, &format!("Keep {name}"), false).clicked() {
        state.keep_columns(index..index + 1, !kept);
    }
    if !kept {
        ui.disable();
    }
    cell(ui, widths[0], |ui| drop(kit::line(ui, kit::strong(name))));
    cell(ui, widths[1], |ui| {
        let mut text = state.value_for_column("rename", name).unwrap_or_default();
        if kit::text_field(ui, &format!("Rename {name}"), &mut text, "", false, false).changed() {
            state.rename_column(name, Some(text.as_str()).filter(|text| !text.trim().is_empty()));
        }
    });
    cell(ui, widths[2], |ui| {
        let (chosen, own) = (state.value_for_column("type", name), type_name(column.field.data_type()));
        let dates = [("date, day first", true), ("date, month first", false)].into_iter().filter(|_| own == "text");
        let dates = dates.map(|(label, day_first)| (label.to_string(), Some(state.date_type(name, day_first))));
        let as_it_is = (if chosen.is_some() { "As in the source".into() } else { own.clone() }, None);
        let others = ColumnType::NAMES
            .into_iter()
            .filter(|word| chosen.is_some() || *word != own)
            .map(|word| (word.to_string(), Some(word.to_string())));
        let items = std::iter::once(as_it_is).chain(others).chain(dates);
        if let (_, Some(wanted)) =
            kit::select(ui, &format!("Type of {name}"), chosen.as_ref().unwrap_or(&own), widths[2], items)
        {
            state.set_for_column("type", name, wanted.as_deref());
        }
    });
    let example = state.selected_layer().and_then(|layer| layer.sample.as_ref()?.example(index));
    cell(ui, widths[3], |ui| drop(kit::line(ui, kit::muted(ui, example.unwrap_or_default()))));
}
