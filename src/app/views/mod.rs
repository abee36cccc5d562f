//! Drawing the state, a file for each part of the window. Views read the state and call its methods.

mod cloud;
mod codecs;
mod columns;
mod cures;
mod dialogs;
mod fields;
mod footer;
mod keys;
mod map;
mod menu;
mod output;
mod parameters;
mod parquet;
mod presets;
mod result;
mod sidebar;
mod table;
mod welcome;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use eframe::egui::{self, Align2, CentralPanel, Frame, Id, Margin, Panel, ThemePreference, Ui, ViewportCommand, vec2};

#[cfg(test)]
pub use self::parameters::FOLDS;
use crate::look::kit;
use crate::look::tokens::{self, PAD, palette};
use crate::state::commands::Command;
use crate::state::problems::Trouble;
use crate::state::remembered::Theme;
use crate::state::{Effect, Places, State, Tab};

/// A frame that takes longer than this to build is logged.
const FRAME_BUDGET: Duration = Duration::from_millis(16);
const DESKTOP_BARS: f32 = 90.0;

pub struct Window {
    pub state: State,
    pub map: map::MapView,
    logo: egui::TextureHandle,
}

impl Window {
    pub fn new(context: &egui::Context, places: Places, sources: Vec<PathBuf>) -> Self {
        tokens::install(context);
        let waker = context.clone();
        let mut state = State::new(places, Arc::new(move || waker.request_repaint()));
        state.open_paths(sources);
        context.set_zoom_factor(state.remembered.zoom.unwrap_or(1.0).clamp(0.5, 4.0));
        let icon = eframe::icon_data::from_png_bytes(crate::ICON).unwrap_or_default();
        let logo = egui::ColorImage::from_rgba_unmultiplied([icon.width as usize, icon.height as usize], &icon.rgba);
        Self {
            state,
            map: map::MapView::default(),
            logo: context.load_texture(
                "logo",
                logo,
                egui::TextureOptions::LINEAR.with_mipmap_mode(Some(egui::TextureFilter::Linear)),
            ),
        }
    }

    fn take_input(&mut self, ui: &Ui) {
        let state = &mut self.state;
        let (dropped, closing, size) = ui.input(|input| {
            let dropped: Vec<PathBuf> = input.raw.dropped_files.iter().map(|file| file.path().into()).collect();
            (dropped, input.viewport().close_requested(), input.content_rect().size())
        });
        if !dropped.is_empty() {
            state.open_paths(dropped);
        }
        if closing && state.queue.is_busy() {
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
            state.request_quit();
        }
        // On a small screen, the title bar and the task bar would push Convert out of sight.
        let screen = ui.input(|input| input.viewport().monitor_size).filter(|_| ui.ctx().cumulative_frame_nr() == 0);
        if screen.is_some_and(|screen| screen.y < size.y + DESKTOP_BARS) {
            ui.ctx().send_viewport_cmd(ViewportCommand::Maximized(true));
        }
        let zoom = ui.ctx().zoom_factor();
        (state.remembered.window_size, state.remembered.zoom) = (Some((size * zoom).into()), Some(zoom));
        if state.dialog.is_none() {
            menu::take_shortcuts(ui, state);
        }
    }

    fn draw(&mut self, ui: &mut Ui) {
        let (colours, state) = (palette(ui), &mut self.state);
        let troubles = if state.tab == Tab::Result { Vec::new() } else { state.troubles() };
        let bar = |x, y| Frame::new().fill(colours.chrome).inner_margin(Margin::symmetric(x, y));
        // The side panels grow a little with the window, and the middle takes the rest.
        let side =
            |least: f32| (least + (ui.available_width() - tokens::SMALLEST_WINDOW[0]) * 0.07).clamp(least, least * 1.5);
        let (left, right) = (side(212.0), side(316.0));
        Panel::top("menu").frame(bar(6, 5)).show(ui, |ui| menu::show(ui, state));
        if !state.tabs().is_empty() {
            Panel::bottom("footer").frame(bar(PAD, 10)).show(ui, |ui| footer::show(ui, state));
            Panel::left("sources")
                .resizable(false)
                .exact_size(left)
                .frame(bar(8, 6))
                .show(ui, |ui| sidebar::show(ui, state));
            Panel::right("parameters").resizable(false).exact_size(right).frame(bar(0, PAD)).show(ui, |ui| {
                if troubles.is_empty() && state.tab != Tab::Result {
                    kit::keyboard_start(ui, "Parameters");
                }
                parameters::show(ui, state)
            });
        }
        CentralPanel::default().frame(Frame::new().fill(colours.surface)).show(ui, |ui| self.middle(ui, &troubles));
        dialogs::show(ui, &mut self.state, &self.logo);
        self.message(ui);
        welcome::drop_target(ui);
    }

    fn middle(&mut self, ui: &mut Ui, troubles: &[Trouble]) {
        let (tabs, state) = (self.state.tabs(), &mut self.state);
        let Some(tab) = tabs.iter().find(|tab| **tab == state.tab).or(tabs.first()).copied() else {
            return welcome::show(ui, state, &self.logo);
        };
        Panel::top("tabs").frame(Frame::new().inner_margin(Margin::symmetric(8, 0))).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 4.0;
                for other in tabs {
                    if kit::tab(ui, other.title(), other == tab).clicked() {
                        state.run(Command::Show(other));
                    }
                }
            });
        });
        match tab {
            Tab::Result => kit::keyboard_start(ui, "The job's result"),
            _ => cures::show(ui, state, troubles),
        }
        match tab {
            Tab::Map => self.map.show_layer(ui, state),
            Tab::Table => table::show(ui, state),
            Tab::Columns => columns::show(ui, state),
            Tab::Output => output::show(ui, state),
            Tab::Result => result::show(ui, state, &mut self.map),
            Tab::File => parquet::show(ui, state),
        }
    }

    fn message(&self, ui: &Ui) {
        let Some((text, _)) = &self.state.message else { return };
        egui::Area::new(Id::unique("message"))
            .anchor(Align2::CENTER_BOTTOM, vec2(0.0, -96.0))
            .order(egui::Order::Tooltip)
            .interactable(false)
            .show(ui.ctx(), |ui| {
                Frame::popup(ui.style()).fill(palette(ui).text).inner_margin(Margin::symmetric(14, 9)).show(ui, |ui| {
                    ui.add(egui::Label::new(egui::RichText::new(text).color(palette(ui).surface)).extend());
                });
            });
    }

    fn carry_out_effects(&mut self, context: &egui::Context) {
        for effect in self.state.effects.drain(..) {
            match effect {
                Effect::Copy(text) => context.copy_text(text),
                Effect::Close => context.send_viewport_cmd(ViewportCommand::Close),
                // A file manager may take its time to answer.
                Effect::Reveal(path) => drop(std::thread::spawn(move || {
                    opener::reveal(&path).unwrap_or_else(|cause| log::warn!("cannot show {}: {cause}", path.display()))
                })),
            }
        }
        context.set_theme(match self.state.remembered.theme {
            Theme::System => ThemePreference::System,
            Theme::Light => ThemePreference::Light,
            Theme::Dark => ThemePreference::Dark,
        });
    }
}

impl eframe::App for Window {
    /// Also runs while the window is hidden, so that the queue goes on.
    fn logic(&mut self, context: &egui::Context, _: &mut eframe::Frame) {
        self.state.poll().into_iter().for_each(|wait| context.request_repaint_after(wait));
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let started = Instant::now();
        // Without a graphics card, an animation's frames would take their time from the job.
        let animation_time = if self.state.queue.is_busy() { 0.0 } else { tokens::ANIMATION_SECONDS };
        if ui.style().animation_time != animation_time {
            ui.ctx().all_styles_mut(|style| style.animation_time = animation_time);
        }
        self.take_input(ui);
        self.draw(ui);
        self.state.poll().into_iter().for_each(|wait| ui.ctx().request_repaint_after(wait));
        self.carry_out_effects(ui.ctx());
        if started.elapsed() > FRAME_BUDGET {
            log::info!("frame {} took {:.1?} to build", ui.ctx().cumulative_frame_nr(), started.elapsed());
        }
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.state.remember();
    }
}

/// What a view shows while the selected layer has no preview.
fn nothing_to_show(ui: &mut Ui, state: &State) {
    if state.selected_layer().is_some_and(|state| state.layer.is_err() || state.lacks_coordinates())
        && !state.source_rows().is_empty()
    {
        return table::show_source(ui, state.source_rows());
    }
    kit::placeholder(
        ui,
        match state.selected_layer() {
            Some(layer) if !layer.ticked => "This layer is not ticked, so it will not be converted.",
            _ if !state.is_settled() => "Reading…",
            _ if !state.troubles().is_empty() => "The preview appears once the problem above is solved.",
            _ => "There is nothing to show yet.",
        },
    );
}
