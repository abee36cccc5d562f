//! Modal dialogs.

use eframe::egui::{self, Align, Frame, Id, Layout, Modal, Response, RichText, ScrollArea, TextureHandle, Ui, vec2};
use geoparquet_writer::run::units::{counted, size};

use super::{cloud, cures, presets};
use crate::look::kit::{self, Tone};
use crate::look::tokens::SMALL;
use crate::state::converting::Checked;
use crate::state::picker::Pick;
use crate::state::{Dialog, State};

const WIDTH: f32 = 480.0;

pub fn show(ui: &Ui, state: &mut State, logo: &TextureHandle) {
    // Taken out while it is drawn, so that it can call the state, and put back unless it closed or another took its place.
    let Some(mut dialog) = state.dialog.take() else { return };
    let title = match &dialog {
        Dialog::Overwrite(checked) if checked.replaces_only_partitions() => "Replace partitions?",
        Dialog::Overwrite(_) => "Overwrite existing data?",
        Dialog::Quit => "Quit while converting?",
        Dialog::EditJob(..) => "Close the open sources?",
        Dialog::SavePreset { .. } => "Save as preset",
        Dialog::Presets(_) => "Your presets",
        Dialog::Path { pick, .. } => pick.title(),
        Dialog::Url { .. } => "Add a URL or a database",
        Dialog::Crs(_) => "Choose a CRS",
        Dialog::About { .. } => crate::TITLE,
        Dialog::Message { title, .. } => title,
    };
    let (title, mut agreed) = (title.to_string(), false);
    let modal = Modal::new(Id::unique(&title)).frame(Frame::window(ui.style())).show(ui.ctx(), |ui| {
        ui.set_width(if matches!(dialog, Dialog::About { .. }) { WIDTH + 160.0 } else { WIDTH });
        ui.spacing_mut().item_spacing.y = 12.0;
        ui.heading(&title);
        match &mut dialog {
            Dialog::Overwrite(checked) => overwrite(ui, checked, &mut agreed),
            Dialog::Quit => quit(ui, state),
            Dialog::EditJob(..) => edit_job(ui, &mut agreed),
            Dialog::SavePreset { name, with_source, error } => presets::save(ui, state, name, with_source, error),
            Dialog::Presets(edit) => presets::manage(ui, state, edit),
            Dialog::Path { pick, text, no_dialog, is_taken } => path(ui, state, pick, text, *no_dialog, is_taken),
            Dialog::Url { address, password } => cloud::add_url(ui, state, address, password),
            Dialog::Crs(name) => {
                let chosen = cures::crs_search(ui, state, 10.5, true).inspect(|code| state.set(name, &[code]));
                chosen.is_none() && !close_button(ui, "Cancel")
            }
            Dialog::About { versions, notices } => about(ui, logo, versions, notices),
            Dialog::Message { text, .. } => {
                kit::paragraph(ui, text.as_str());
                !close_button(ui, "Close")
            }
        }
    });
    match dialog {
        Dialog::Overwrite(checked) if agreed => state.enqueue(checked),
        Dialog::EditJob(job, failure) if agreed => state.mend_job(*job, failure),
        dialog if modal.inner && !modal.should_close() => state.dialog = state.dialog.take().or(Some(dialog)),
        _ => {}
    }
}

/// Gives a widget the keyboard, unless something else in its dialog has it.
pub fn focus_first(ui: &Ui, widget: &Response) {
    let focused = ui.memory(|memory| memory.focused()).and_then(|id| ui.ctx().read_response(id));
    if focused.is_none_or(|focused| focused.layer_id != ui.layer_id()) && !widget.lost_focus() {
        widget.request_focus();
    }
}

pub fn entered(ui: &Ui, field: &Response) -> bool {
    field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter))
}

fn right_aligned<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.add_space(4.0);
    ui.allocate_ui_with_layout(vec2(ui.available_width(), 28.0), Layout::right_to_left(Align::Center), add).inner
}

/// A confirming button and Cancel. Says which of the two was pressed.
pub fn buttons(ui: &mut Ui, confirm: impl FnOnce(&mut Ui) -> Response, cancel_is_default: bool) -> (bool, bool) {
    right_aligned(ui, |ui| {
        let (confirm, cancel) = (confirm(ui), kit::button(ui, "Cancel"));
        if cancel_is_default {
            focus_first(ui, &cancel);
        }
        (confirm.clicked(), cancel.clicked())
    })
}

fn close_button(ui: &mut Ui, text: &str) -> bool {
    let button = right_aligned(ui, |ui| kit::button(ui, text));
    focus_first(ui, &button);
    button.clicked()
}

fn overwrite(ui: &mut Ui, checked: &Checked, agreed: &mut bool) -> bool {
    let partly = checked.replaces_only_partitions();
    ui.label(if partly {
        "The partitions that the new rows fall in will be deleted from:"
    } else {
        "Once the new output is complete, it replaces all of this:"
    });
    ScrollArea::vertical().max_height(260.0).min_scrolled_height(260.0).show(ui, |ui| {
        for existing in checked.replaced().take(100) {
            kit::card(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 4.0;
                kit::paragraph(ui, kit::strong(existing.path.display().to_string()));
                let kinds = if partly {
                    " in the whole dataset"
                } else if existing.foreign == 0 && existing.files > 1 {
                    ": Parquet and its side files, and nothing else"
                } else {
                    ""
                };
                ui.label(kit::muted(
                    ui,
                    format!("{}, {}{kinds}", counted(existing.files, "file"), size(existing.bytes)),
                ));
                if existing.foreign > 0 && !partly {
                    let more = if existing.foreign > existing.foreign_names.len() as u64 { " and more" } else { "" };
                    kit::remark(
                        ui,
                        Tone::Danger,
                        &format!(
                            "This also deletes what is not part of the dataset: {}{more}",
                            existing.foreign_names.join(", ")
                        ),
                        |_| {},
                    );
                }
            });
        }
    });
    let unlisted = checked.replaced().count().saturating_sub(100);
    if unlisted > 0 {
        ui.label(format!("And {}.", counted(unlisted as u64, "more output")));
    }
    ui.label(kit::strong("This cannot be undone."));
    let cancelled;
    (*agreed, cancelled) = buttons(ui, |ui| kit::danger(ui, if partly { "Replace" } else { "Overwrite" }), true);
    !cancelled
}

fn edit_job(ui: &mut Ui, agreed: &mut bool) -> bool {
    kit::paragraph(
        ui,
        "This job takes the place of the sources and parameters in the form, which are not yet converted.",
    );
    let cancelled;
    (*agreed, cancelled) = buttons(ui, |ui| kit::primary(ui, "Close them and edit"), true);
    !cancelled
}

fn quit(ui: &mut Ui, state: &mut State) -> bool {
    kit::paragraph(
        ui,
        format!(
            "Quitting cancels {}. What is at their destinations stays as it was.",
            counted(state.queue.unfinished() as u64, "unfinished job")
        ),
    );
    let (confirmed, cancelled) = buttons(ui, |ui| kit::danger(ui, "Quit anyway"), true);
    if confirmed {
        state.quit();
    }
    !confirmed && !cancelled
}

fn path(ui: &mut Ui, state: &mut State, pick: &Pick, text: &mut String, no_dialog: bool, is_taken: &mut bool) -> bool {
    if no_dialog {
        kit::remark(
            ui,
            Tone::Neutral,
            "This system has no file dialog, so type the path. On Linux, installing zenity or a desktop portal gives it one.",
            |_| {},
        );
    }
    let field = kit::text_field(
        ui,
        "Path",
        text,
        if *pick == Pick::Sources { "A file, a folder, or a wildcard such as tiles/*.shp" } else { "Path" },
        false,
        false,
    );
    let submitted = entered(ui, &field);
    focus_first(ui, &field);
    *is_taken &= !field.changed();
    let button = |ui: &mut Ui| if *is_taken { kit::danger(ui, "Replace that file") } else { kit::primary(ui, "OK") };
    let (confirmed, cancelled) = buttons(ui, button, false);
    if (confirmed || submitted && !*is_taken) && !text.trim().is_empty() {
        state.typed(pick.clone(), text.clone(), no_dialog, *is_taken);
        return false;
    }
    !cancelled
}

fn about(ui: &mut Ui, logo: &TextureHandle, versions: &str, notices: &[String]) -> bool {
    ui.horizontal(|ui| {
        ui.add(egui::Image::new((logo.id(), vec2(56.0, 56.0))).alt_text(crate::TITLE));
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            ui.label(format!("Version {}", env!("CARGO_PKG_VERSION")));
            ui.label(kit::muted(ui, versions));
            ui.label(kit::muted(ui, "Under the MIT or the Apache 2.0 licence, at your choice."));
        });
    });
    kit::card(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::both().max_height(280.0).min_scrolled_height(280.0).auto_shrink([false, true]).show_rows(
            ui,
            14.0,
            notices.len(),
            |ui, rows| {
                notices[rows].iter().for_each(|line| {
                    drop(
                        ui.add(
                            egui::Label::new(RichText::new(line).monospace().size(SMALL - 0.5).line_height(Some(14.0)))
                                .extend(),
                        ),
                    )
                });
            },
        );
    });
    !close_button(ui, "Close")
}
