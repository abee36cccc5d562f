//! Compare codecs: the size and the time of each, side by side.

use eframe::egui::{Align, Layout, Ui, vec2};
use geoparquet_writer::job::Word;
use geoparquet_writer::run::units::{duration, size};

use crate::look::kit;
use crate::look::tokens::{GAP, ROW, SMALL, palette};
use crate::state::State;
use crate::state::form::choice_label;

const NAME_WIDTH: f32 = 70.0;
const FIGURE_WIDTH: f32 = 70.0;

pub fn show(ui: &mut Ui, state: &mut State) {
    kit::card(ui, |ui| {
        let start = |ui: &mut Ui, state: &mut &mut State| {
            if ui
                .add_enabled_ui(state.focus().is_some() && !state.is_comparing(), |ui| {
                    kit::button(ui, "Compare codecs")
                })
                .inner
                .clicked()
            {
                state.compare_codecs();
            }
        };
        kit::split_row(ui, 28.0, &mut &mut *state, start, |ui, state| {
            let hint = if state.is_comparing() {
                "Trying each on a sample…"
            } else if state.codecs.is_empty() {
                "Compare size and speed on a sample"
            } else {
                "Click one to use it"
            };
            kit::line(ui, kit::muted(ui, hint));
        });
        if !state.codecs.is_empty() {
            chart(ui, state);
        }
    });
}

fn chart(ui: &mut Ui, state: &mut State) {
    let (trials, colours) = (state.codecs.clone(), palette(ui));
    let (largest, slowest) = trials
        .iter()
        .fold((1.0f64, 1e-9f64), |(bytes, seconds), trial| (bytes.max(trial.bytes as f64), seconds.max(trial.seconds)));
    let bar = (ui.available_width() - 12.0 - NAME_WIDTH - 2.0 * FIGURE_WIDTH - 4.0 * GAP) / 2.0;
    let cell = |ui: &mut Ui, width: f32, add: &dyn Fn(&mut Ui)| {
        drop(ui.allocate_ui_with_layout(vec2(width, 18.0), Layout::left_to_right(Align::Center), |ui| {
            (ui.set_min_width(width), add(ui))
        }))
    };
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.horizontal(|ui| {
        ui.add_space(6.0);
        [("Codec", NAME_WIDTH), ("Size", bar + FIGURE_WIDTH + GAP), ("Time to encode", bar)]
            .into_iter()
            .for_each(|(title, width)| cell(ui, width, &|ui| kit::caption(ui, title)));
    });
    for trial in trials {
        let (codec, level) =
            (trial.compression.codec().to_word(), trial.compression.level().map(|level| level.to_string()));
        let name = format!("{} {}", choice_label(&codec), level.clone().unwrap_or_default());
        let row = kit::list_row(
            ui,
            &format!("Use {}", name.trim()),
            ROW,
            trial.compression == state.form.options.write.compression,
            |ui| {
                cell(ui, NAME_WIDTH, &|ui| drop(ui.label(&name)));
                for (share, figure, colour) in [
                    (trial.bytes as f64 / largest, size(trial.bytes), colours.series(0)),
                    (trial.seconds / slowest, duration(trial.seconds), colours.series(1)),
                ] {
                    kit::meter(ui, bar, share as f32, colour);
                    cell(ui, FIGURE_WIDTH, &|ui| drop(ui.label(kit::muted(ui, &figure).size(SMALL))));
                }
            },
        );
        if row.clicked() {
            state.set("compression", &[codec]);
            state.set("compression-level", level.as_slice());
        }
    }
}
