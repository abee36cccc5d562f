//! The sources with their layers, and the queue.

use eframe::egui::{self, Align, Color32, FontId, Frame, Layout, Panel, RichText, ScrollArea, Ui};
use geoparquet_writer::Error;
use geoparquet_writer::run::NoteKind;
use geoparquet_writer::run::units::{counted, grouped};

use super::menu;
use crate::look::tokens::{ROW, SMALL, palette};
use crate::look::{icons, kit};
use crate::state::commands::Command;
use crate::state::layers::LayerState;
use crate::state::queue::Status;
use crate::state::{State, Tab};

const SOURCE_ROW: f32 = 44.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    ui.spacing_mut().item_spacing = egui::vec2(6.0, 2.0);
    if !state.queue.entries.is_empty() {
        let height = (44.0 + (ROW + 4.0) * state.queue.entries.len() as f32).min(ui.available_height() * 0.45);
        Panel::bottom("queue").resizable(false).exact_size(height).frame(Frame::new()).show(ui, |ui| queue(ui, state));
    }
    heading(ui, "Sources", |ui| {
        let add = kit::button_with(ui, icons::PLUS, "Add");
        egui::Popup::menu(&add).show(|ui| {
            menu::items(ui, state, &[&[Command::AddFiles, Command::AddFolder, Command::AddByPath, Command::AddUrl]])
        });
    });
    ScrollArea::vertical().id_salt("sources").auto_shrink(false).show(ui, |ui| {
        let removed = (0..state.sources.len()).filter(|index| source(ui, state, *index)).last();
        state.remove_sources(|index, _| Some(index) == removed);
        if state.ticked_layers() > 1 || state.is_on("merge") {
            ui.add_space(6.0);
            ui.horizontal(|ui| (ui.add_space(6.0), super::fields::switch(ui, state, "merge")));
        }
    });
}

fn heading(ui: &mut Ui, title: &str, action: impl FnOnce(&mut Ui)) {
    kit::split_row(ui, 38.0, &mut (), |ui, ()| action(ui), |ui, ()| (ui.add_space(6.0), kit::caption(ui, title)).0);
}

fn rows_text(layer: &LayerState) -> Option<String> {
    layer.rows().map(|(rows, exact)| if exact { grouped(rows) } else { format!("≈ {}", grouped(rounded(rows))) })
}

/// To two figures, which is all that an estimate is worth.
pub fn rounded(rows: u64) -> u64 {
    let step = 10u64.pow(rows.max(1).ilog10().saturating_sub(1));
    (rows + step / 2) / step * step
}

fn as_many_as_fit(ui: &Ui, details: &[String]) -> String {
    let fits = |text: &String| {
        let galley = ui.painter().layout_no_wrap(text.clone(), FontId::proportional(SMALL), Color32::PLACEHOLDER);
        galley.size().x <= ui.available_width()
    };
    let texts = (1..=details.len()).map(|count| details[..count].join(" · "));
    texts.reduce(|shorter, longer| if fits(&longer) { longer } else { shorter }).unwrap_or_default()
}

/// Draws a source, and says whether it is to be removed.
fn source(ui: &mut Ui, state: &mut State, index: usize) -> bool {
    let (source, colours, mut remove, mut tick_all) = (&state.sources[index], palette(ui), false, None);
    let (name, several, ticked) = (source.name(), source.layers.len() > 1, source.ticked().count());
    let mut flags = (0..source.layers.len()).filter_map(|layer| state.flag_of((index, layer)));
    let (is_broken, flag) = (source.is_broken(), flags.next());
    let (glyph, icon_colour, text_colour) = match (is_broken, flag.is_some()) {
        (true, _) => (icons::CIRCLE_ALERT, colours.danger, colours.danger),
        (_, true) => (icons::TRIANGLE_ALERT, colours.warning, colours.warning),
        _ => (icons::LAYERS, colours.accent, colours.muted),
    };
    // The most telling come first, since the last may find no room.
    let mut details: Vec<String> = match source.layers.as_slice() {
        [] if source.is_opening() => vec!["Opening…".into()],
        _ if is_broken => vec!["Needs attention".into()],
        [only] => {
            let rows = rows_text(only).map(|rows| format!("{rows} {}", if rows == "1" { "row" } else { "rows" }));
            rows.into_iter().chain(only.layer.iter().map(|layer| layer.format().into())).collect()
        }
        layers => vec![format!("{ticked} of {}", counted(layers.len() as u64, "layer"))],
    };
    flag.filter(|_| !is_broken).into_iter().for_each(|flag| details.insert(0, flag.into()));
    let selected = state.selected.is_some_and(|(at, _)| at == index) && !several;
    let row = kit::list_row(ui, &format!("Source {name}"), SOURCE_ROW, selected, |ui| {
        if several {
            tick_all = kit::check(ui, ticked > 0, &format!("All layers of {name}"), false)
                .clicked()
                .then_some(ticked < source.layers.len());
        } else {
            kit::icon(ui, glyph, icon_colour);
        }
        kit::split_row(
            ui,
            SOURCE_ROW,
            &mut (),
            |ui, ()| remove = kit::icon_button(ui, icons::X, &format!("Remove {name}")).clicked(),
            |ui, ()| {
                ui.with_layout(Layout::top_down(Align::Min), |ui| {
                    ui.add_space(6.0);
                    kit::line(ui, kit::strong(&name));
                    kit::line(ui, RichText::new(as_many_as_fit(ui, &details)).size(SMALL).color(text_colour));
                });
            },
        );
    });
    if row.on_hover_text(geoparquet_writer::run::address::shown(&source.path)).clicked() {
        state.select(index, 0);
    }
    tick_all.into_iter().for_each(|on| state.tick(index, None, on));
    (0..state.sources[index].layers.len()).filter(|_| several).for_each(|layer| layer_row(ui, state, index, layer));
    remove
}

fn layer_row(ui: &mut Ui, state: &mut State, source: usize, index: usize) {
    let (layer, mut toggled) = (&state.sources[source].layers[index], false);
    let (name, ticked) = (&layer.title, layer.ticked);
    let row = kit::list_row(ui, &format!("Layer {name}"), ROW, state.selected == Some((source, index)), |ui| {
        ui.add_space(14.0);
        toggled = kit::check(ui, ticked, &format!("Convert {name}"), false).clicked();
        let status = |ui: &mut Ui, (): &mut ()| match (&layer.layer, state.flag_of((source, index))) {
            (Err(_), _) => drop(kit::icon(ui, icons::CIRCLE_ALERT, palette(ui).danger)),
            (_, Some(flag)) => drop(ui.label(RichText::new(flag).size(SMALL).color(palette(ui).warning))),
            _ => drop(ui.label(kit::muted(ui, rows_text(layer).unwrap_or_default()).size(SMALL))),
        };
        kit::split_row(ui, ROW, &mut (), status, |ui, ()| {
            drop(kit::line(ui, if ticked { RichText::new(name) } else { kit::muted(ui, name) }))
        });
    });
    if toggled {
        state.tick(source, Some(index), !ticked);
    }
    if row.clicked() || toggled && !ticked {
        state.select(source, index);
    }
}

fn queue(ui: &mut Ui, state: &mut State) {
    let left = state.queue.unfinished();
    let title = match (left, state.queue.failed()) {
        (2.., _) => format!("Queue · {} left", grouped(left as u64)),
        (_, failed @ 1..) => format!("Queue · {} failed", grouped(failed as u64)),
        _ => "Queue".into(),
    };
    heading(ui, &title, |ui| {
        // Always there, so that the other never slides under the pointer.
        let clear = ui.add_enabled_ui(left < state.queue.entries.len(), |ui| {
            kit::icon_button(ui, icons::TRASH, "Clear finished jobs")
        });
        if clear.inner.clicked() {
            state.queue.clear_finished();
        }
        if left > 1 && kit::icon_button(ui, icons::CIRCLE_SLASH, "Cancel all jobs").clicked() {
            state.queue.cancel_all();
        }
    });
    let list = ScrollArea::vertical().id_salt("queue").auto_shrink(false).min_scrolled_height(0.0);
    let last_shown = egui::Id::unique("last shown job");
    let has_moved = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(last_shown), state.queue.shown))
        != state.queue.shown;
    list.animated(false).show(ui, |ui| {
        for index in 0..state.queue.entries.len() {
            let (entry, colours) = (&state.queue.entries[index], palette(ui));
            let (glyph, colour, word) = match &entry.status {
                Status::Waiting => (icons::CLOCK, colours.muted, "waiting".into()),
                Status::Running => (
                    icons::PLAY,
                    colours.accent,
                    state
                        .queue
                        .pace()
                        .progress
                        .fraction
                        .map_or("running".into(), |done| format!("{:.0}%", done * 100.0)),
                ),
                Status::Done(report) if report.rows_skipped > 0 => {
                    (icons::TRIANGLE_ALERT, colours.warning, format!("{} skipped", grouped(report.rows_skipped)))
                }
                Status::Done(report) if report.notes.iter().any(|note| note.kind == NoteKind::UnknownCrs) => {
                    (icons::TRIANGLE_ALERT, colours.warning, "done, no CRS".into())
                }
                Status::Done(_) if entry.has_doubtful_crs() => {
                    (icons::TRIANGLE_ALERT, colours.warning, "check the CRS".into())
                }
                Status::Done(_) => (icons::CIRCLE_CHECK, colours.good, "done".into()),
                Status::Failed(Error::Cancelled) => (icons::CIRCLE_SLASH, colours.muted, "cancelled".into()),
                Status::Failed(_) => (icons::CIRCLE_ALERT, colours.danger, String::from("failed")),
            };
            let row = kit::list_row(
                ui,
                &format!("Job {}: {word}", entry.label),
                ROW + 2.0,
                state.tab == Tab::Result && state.queue.shown == Some(index),
                |ui| {
                    kit::icon(ui, glyph, colour);
                    kit::split_row(
                        ui,
                        ROW,
                        &mut (),
                        |ui, ()| drop(ui.label(RichText::new(&word).size(SMALL).color(colour))),
                        |ui, ()| drop(kit::line(ui, entry.title())),
                    );
                },
            );
            if has_moved && state.queue.shown == Some(index) {
                row.scroll_to_me(None);
            }
            if row.clicked() {
                (state.queue.shown, state.tab) = (Some(index), Tab::Result);
            }
        }
    });
}
