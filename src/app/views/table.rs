//! The first rows, as they will be written.

use arrow_array::Array;
use eframe::egui::{Align, Frame, Layout, Margin, Panel, RichText, ScrollArea, Ui};
use egui_extras::{Column, TableBuilder};
use geoparquet_writer::run::units::{counted, excerpt};

use crate::look::kit;
use crate::look::tokens::{GAP, PAD, SMALL};
use crate::state::State;
use crate::state::preview::{TABLE_COLUMNS, TableColumn};

pub fn show(ui: &mut Ui, state: &State) {
    let Some(focus) = state.focus() else { return super::nothing_to_show(ui, state) };
    let Some(rows) = focus.table.first().map(|column| column.values.len()).filter(|rows| *rows > 0) else {
        return kit::placeholder(
            ui,
            if focus.estimate.first_bad.is_some() {
                "The first rows cannot be read."
            } else if focus.estimate.rows == 0 {
                "There are no rows to write."
            } else {
                "None of the first rows passes the filter."
            },
        );
    };
    let (schema, all) = (&focus.estimate.output.schema, rows as u64 == focus.estimate.rows);
    let which =
        format!("{} {}, as they will be written", if all { "All" } else { "The first" }, counted(rows as u64, "row"));
    grid(ui, &focus.table, schema.attributes.len() + schema.geometries.len(), &which);
}

/// A table's rows as they are, to choose its coordinates by.
pub fn show_source(ui: &mut Ui, columns: &[TableColumn]) {
    grid(ui, &columns[..columns.len().min(TABLE_COLUMNS)], columns.len(), "The first rows of the source");
}

/// Some of a layer's columns, above a line that says `which` rows they hold.
fn grid(ui: &mut Ui, columns: &[TableColumn], width_in_all: usize, which: &str) {
    let (rows, hidden) = (columns.first().map_or(0, |column| column.values.len()), width_in_all - columns.len());
    let more =
        if hidden > 0 { format!("; {} not shown", counted(hidden as u64, "more column")) } else { String::new() };
    Panel::bottom("table facts")
        .frame(Frame::new().inner_margin(Margin::symmetric(PAD, 7)))
        .show(ui, |ui| kit::line(ui, kit::muted(ui, format!("{which}{more}"))));
    ScrollArea::horizontal().auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(Margin::symmetric(PAD, 0)).show(ui, |ui| {
            ui.spacing_mut().item_spacing = eframe::egui::vec2(2.0 * GAP + 2.0, 0.0);
            let shape: Vec<(&String, u32)> =
                columns.iter().map(|column| (&column.name, width(column) as u32)).collect();
            let table = TableBuilder::new(ui)
                .id_salt(&shape)
                .striped(true)
                .auto_shrink(false)
                .cell_layout(Layout::left_to_right(Align::Center));
            let table = shape.iter().fold(table, |table, (_, width)| {
                table.column(Column::initial(*width as f32).at_least(40.0).clip(true).resizable(true))
            });
            let table = table.header(46.0, |mut header| {
                columns.iter().for_each(|column| drop(header.col(|ui| heading(ui, column))))
            });
            table.body(|body| {
                body.rows(24.0, rows, |mut row| {
                    let index = row.index();
                    columns.iter().for_each(|column| drop(row.col(|ui| cell(ui, column, index))));
                });
            });
        });
    });
}

fn width(column: &TableColumn) -> f32 {
    let letters = |text: &str| text.chars().take(50).map(|c| if c.len_utf8() > 2 { 2 } else { 1 }).sum::<usize>();
    let longest = column
        .values
        .iter()
        .take(30)
        .flatten()
        .chain([column.name.as_str(), &column.type_name])
        .map(letters)
        .max()
        .unwrap_or(0);
    (longest as f32 * 7.6 + 8.0).clamp(48.0, 280.0)
}

fn heading(ui: &mut Ui, column: &TableColumn) {
    ui.with_layout(Layout::top_down(if column.is_number { Align::Max } else { Align::Min }), |ui| {
        ui.add_space(7.0);
        kit::line(ui, kit::strong(&column.name));
        kit::line(ui, kit::muted(ui, &column.type_name).size(SMALL));
    });
}

fn cell(ui: &mut Ui, column: &TableColumn, row: usize) {
    if ui.is_rect_visible(ui.max_rect()) {
        let text = if column.values.is_valid(row) {
            RichText::new(excerpt(column.values.value(row).as_bytes()))
        } else {
            kit::muted(ui, "null").italics()
        };
        ui.with_layout(
            if column.is_number { Layout::right_to_left(Align::Center) } else { Layout::left_to_right(Align::Center) },
            |ui| kit::line(ui, text),
        );
    }
}
