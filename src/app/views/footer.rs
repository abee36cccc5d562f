//! The destination, the estimate, and Convert.

use eframe::egui::{self, Align, Layout, RichText, Ui, vec2};
use geoparquet_writer::run::units::{counted, size};

use super::menu::shortcut_text;
use crate::look::tokens::{CONTROL, GAP, palette};
use crate::look::{icons, kit};
use crate::state::State;
use crate::state::blocker::{Blocker, OVERWRITE, Obstacle};
use crate::state::commands::Command;

const HEIGHT: f32 = 54.0;
/// A smaller saving is not worth a hint.
const WORTH_A_HINT: f64 = 0.9;

pub fn show(ui: &mut Ui, state: &mut State) {
    let blocker = state.blocker();
    // Laid out from the left, so that Tab reaches the destination before Convert.
    ui.horizontal(|ui| {
        let buttons = egui::Id::unique("footer buttons");
        let width = ui.available_width() - ui.data(|data| data.get_temp(buttons)).unwrap_or(220.0) - 3.0 * GAP;
        ui.allocate_ui_with_layout(vec2(width, HEIGHT), Layout::top_down(Align::Min), |ui| {
            ui.set_min_size(vec2(width, HEIGHT));
            (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (6.0, 18.0);
            destination(ui, state);
            ui.horizontal(|ui| (ui.add_space(60.0), status(ui, state, blocker.as_ref())));
        });
        ui.add_space(2.0 * GAP);
        let row = ui.allocate_ui_with_layout(vec2(0.0, HEIGHT), Layout::left_to_right(Align::Center), |ui| {
            if ui
                .add_enabled_ui(state.can(&Command::CopyCommandLine), |ui| {
                    kit::button_with(ui, icons::TERMINAL, &Command::CopyCommandLine.label())
                        .on_hover_text("The line of gpw that repeats this job.")
                })
                .inner
                .clicked()
            {
                state.run(Command::CopyCommandLine);
            }
            let convert = ui
                .add_enabled_ui(blocker.is_none(), |ui| {
                    kit::main_button(ui, "Convert", &shortcut_text(ui, &Command::Convert))
                })
                .inner;
            if convert.on_disabled_hover_text(blocker.as_ref().map_or("", |blocker| &blocker.reason)).clicked() {
                state.run(Command::Convert);
            }
        });
        ui.data_mut(|data| data.insert_temp(buttons, row.response.rect.width()));
    });
}

fn destination(ui: &mut Ui, state: &mut State) {
    const BROWSE_WIDTH: f32 = 84.0;
    ui.allocate_ui_with_layout(vec2(ui.available_width(), CONTROL), Layout::left_to_right(Align::Center), |ui| {
        ui.spacing_mut().interact_size.y = CONTROL;
        let (rect, _) = ui.allocate_exact_size(vec2(52.0, CONTROL), egui::Sense::hover());
        ui.painter().text(
            rect.left_center(),
            egui::Align2::LEFT_CENTER,
            "Save to",
            crate::look::tokens::strong_font(crate::look::tokens::BODY),
            palette(ui).text,
        );
        let mut text = state.destination.text.clone();
        let field = ui.allocate_ui(vec2(ui.available_width() - BROWSE_WIDTH - GAP, CONTROL), |ui| {
            kit::text_field(ui, "Save to", &mut text, "A .parquet file, a folder, or s3://bucket/folder", false, false)
        });
        if field.inner.changed() {
            state.type_destination(text);
        }
        if kit::button(ui, "Browse…").clicked() {
            state.run(Command::ChooseDestination);
        }
    });
}

fn status(ui: &mut Ui, state: &mut State, blocker: Option<&Blocker>) {
    match (blocker, state.preview.totals()) {
        _ if state.is_asking_the_bucket() => {
            ui.label(kit::muted(ui, "Looking at what the bucket holds…"));
            if kit::link(ui, "Stop looking").clicked() {
                state.stop_asking();
            }
        }
        (Some(Blocker { reason, kind: Obstacle::Exists }), _) => {
            ui.spacing_mut().item_spacing.x = 4.0;
            const LINKS_WIDTH: f32 = 150.0;
            ui.scope(|ui| {
                ui.set_max_width(ui.available_width() - LINKS_WIDTH);
                kit::line(ui, kit::muted(ui, reason.trim_end_matches(OVERWRITE).trim_end()));
            });
            if kit::link(ui, OVERWRITE).clicked() {
                state.switch("overwrite", true);
            }
            if state.form.options.is_dataset() && (ui.label(kit::muted(ui, "or")), kit::link(ui, "append")).1.clicked()
            {
                state.switch("append", true);
            }
        }
        (Some(blocker), _) => drop(kit::line(
            ui,
            RichText::new(&blocker.reason).color(if blocker.kind == Obstacle::Idle {
                palette(ui).muted
            } else {
                palette(ui).danger
            }),
        )),
        (None, Some((bytes, files))) => {
            let verb = if state.is_on("append") { "Appends about" } else { "About" };
            ui.label(kit::muted(ui, format!("{verb} {} in {}", size(bytes), counted(files, "file"))));
            let smaller = state
                .preview
                .zstd_share
                .filter(|share| *share < WORTH_A_HINT)
                .map(|share| size((bytes as f64 * share) as u64));
            if smaller.is_some_and(|smaller| kit::link(ui, &format!("Use ZSTD to make it about {smaller}")).clicked()) {
                state.set("compression", &["zstd"]);
            }
        }
        (None, None) => drop(ui.label(kit::muted(ui, if state.is_settled() { "" } else { "Estimating the size…" }))),
    }
}
