//! The files and folders that will be written.

use eframe::egui::{Color32, RichText, Ui, vec2};
use geoparquet_writer::job::Word;
use geoparquet_writer::plan::Estimate;
use geoparquet_writer::run::units::{counted, grouped, size};
use geoparquet_writer::run::{Note, NoteKind};

use super::sidebar::rounded;
use crate::look::icons;
use crate::look::kit::{self, Tone};
use crate::look::tokens::palette;
use crate::state::State;
use crate::state::blocker::Obstacle;
use crate::state::preview::OutputPreview;

const LISTED_OUTPUTS: usize = 100;
const LISTED_FOLDERS: usize = 12;

pub fn show(ui: &mut Ui, state: &mut State) {
    if state.preview.outputs.is_empty() || state.blocker().is_some_and(|blocker| blocker.kind == Obstacle::Fault) {
        return kit::placeholder(
            ui,
            if state.is_settled() { "Nothing can be written until the problem is solved." } else { "Reading…" },
        );
    }
    kit::page(ui, "output", |ui| {
        if let (Some((bytes, files)), Some(focus)) = (state.preview.totals(), state.focus()) {
            let (output, source_bytes) =
                (&focus.estimate.output, state.preview.outputs.iter().map(|output| output.source_bytes).sum());
            let (format, version) = match output.schema.geometries.is_empty() {
                true => ("Format", "Parquet".into()),
                false => ("GeoParquet", output.schema.version.to_string()),
            };
            let codec = crate::state::form::choice_label(&output.options.write.compression.codec().to_word());
            kit::figures(
                ui,
                &[
                    ("Size", format!("≈ {}", size(bytes)), format!("from {}", size(source_bytes))),
                    ("Files", grouped(files), "to be written".into()),
                    (format, version, format!("compression: {codec}")),
                ],
            );
        }
        let all = state.focus().into_iter().flat_map(|focus| focus.estimate.notes.iter().cloned());
        let (on_layout, others): (Vec<Note>, Vec<Note>) = all.partition(is_poor_layout);
        notes(ui, &on_layout, state.ticked_layers());
        kit::card(ui, |ui| tree(ui, &state.preview.outputs));
        notes(ui, &others, state.ticked_layers());
        super::codecs::show(ui, state);
    });
}

pub fn is_poor_layout(note: &Note) -> bool {
    use NoteKind::*;
    matches!(note.kind, TinyFiles { .. } | LargeFooter { .. } | NumericLookingKey { .. } | NullKey { .. })
}

pub fn notes(ui: &mut Ui, notes: &[Note], layers: usize) {
    const LISTED: usize = 40;
    let notes = Note::labelled(notes, layers);
    for (layer, note) in notes.iter().take(LISTED) {
        kit::remark(
            ui,
            if is_poor_layout(note) || note.remedy().is_some() { Tone::Warning } else { Tone::Neutral },
            &format!("{layer}{note}."),
            |_| {},
        );
    }
    if notes.len() > LISTED {
        ui.label(kit::muted(ui, format!("and {}", counted((notes.len() - LISTED) as u64, "more note"))));
    }
}

fn tree(ui: &mut Ui, outputs: &[OutputPreview]) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let parent = outputs[0].target.parent().unwrap_or(&outputs[0].target);
    entry(ui, 0, icons::FOLDER_OPEN, None, kit::muted(ui, parent.display().to_string()), None);
    for output in outputs.iter().take(LISTED_OUTPUTS) {
        let name = output
            .target
            .strip_prefix(parent)
            .map_or_else(|_| geoparquet_writer::run::address::name(&output.target), |path| path.display().to_string());
        let figures = output.estimate.as_ref().map(|estimate| (estimate.rows, estimate.bytes, estimate.complete));
        entry(ui, 1, if output.is_dataset { icons::FOLDER } else { icons::FILE }, None, kit::strong(name), figures);
        output.estimate.iter().filter(|_| output.is_dataset).for_each(|estimate| folders(ui, estimate));
    }
    rest(ui, 1, outputs.len().saturating_sub(LISTED_OUTPUTS), "more output");
}

fn folders(ui: &mut Ui, estimate: &Estimate) {
    let mut above: Vec<&str> = Vec::new();
    for (index, folder) in estimate.folders.iter().enumerate().take(LISTED_FOLDERS) {
        let names: Vec<&str> = folder.path.split('/').filter(|name| !name.is_empty()).collect();
        let (shared, figures) = (
            names.iter().zip(&above).take_while(|(a, b)| a == b).count(),
            Some((folder.rows, folder.bytes, estimate.complete)),
        );
        for (depth, name) in names.iter().enumerate().skip(shared) {
            let is_leaf = depth + 1 == names.len();
            entry(
                ui,
                depth + 2,
                icons::FOLDER,
                is_leaf.then(|| palette(ui).series(index)),
                RichText::new(*name),
                figures.filter(|_| is_leaf),
            );
        }
        if index == 0 {
            let [first, last] = [0, folder.files.saturating_sub(1)].map(|number| estimate.output.part_path("", number));
            let files = if first == last { first } else { format!("{first} to {last}") };
            entry(ui, names.len() + 2, icons::FILE, None, kit::muted(ui, files), None);
        }
        above = names;
    }
    rest(ui, 2, estimate.folders.len().saturating_sub(LISTED_FOLDERS), "more folder");
}

fn rest(ui: &mut Ui, depth: usize, count: usize, what: &str) {
    if count > 0 {
        entry(ui, depth, "", None, kit::muted(ui, format!("and {}", counted(count as u64, what))), None);
    }
}

/// A line of the tree. `figures` are its rows, its bytes, and whether the rows are counted.
fn entry(
    ui: &mut Ui,
    depth: usize,
    glyph: &str,
    colour: Option<Color32>,
    name: RichText,
    figures: Option<(u64, u64, bool)>,
) {
    let column = |ui: &mut Ui, width: f32, text: String| {
        ui.allocate_ui_with_layout(vec2(width, 24.0), *ui.layout(), |ui| {
            (ui.set_min_width(width), ui.label(kit::muted(ui, text)))
        });
    };
    let numbers = |ui: &mut Ui, (): &mut ()| {
        if let Some((rows, bytes, exact)) = figures {
            column(ui, 56.0, size(bytes));
            column(ui, 0.0, if exact { counted(rows, "row") } else { format!("≈ {}", counted(rounded(rows), "row")) });
        }
    };
    kit::split_row(ui, 24.0, &mut (), numbers, |ui, ()| {
        ui.add_space(16.0 * depth.min(8) as f32);
        kit::icon(ui, glyph, colour.unwrap_or(palette(ui).muted));
        kit::line(ui, name);
    });
}
