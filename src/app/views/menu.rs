//! The menus and their shortcuts.

use eframe::egui::{self, Align, Button, Key, KeyboardShortcut, Layout, Modifiers, Ui};

use crate::state::commands::Command;
use crate::state::remembered::Theme;
use crate::state::{State, Tab};

const TABS: [Tab; 6] = [Tab::Map, Tab::Table, Tab::Columns, Tab::Output, Tab::Result, Tab::File];

/// Those with Shift come first, since a shortcut without it also matches a press with it.
fn shortcuts() -> impl Iterator<Item = (KeyboardShortcut, Command)> {
    let shifted = [
        (Key::O, Command::AddFolder),
        (Key::S, Command::ChooseDestination),
        (Key::K, Command::CopyCommandLine),
        (Key::P, Command::ManagePresets),
    ];
    let plain = [
        (Key::O, Command::AddFiles),
        (Key::L, Command::AddByPath),
        (Key::D, Command::AddUrl),
        (Key::J, Command::OpenJob),
        (Key::S, Command::SaveJob),
        (Key::R, Command::ReloadSources),
        (Key::N, Command::ClearSources),
        (Key::P, Command::SavePreset),
        (Key::Enter, Command::Convert),
        (Key::Period, Command::CancelJob),
        (Key::Q, Command::Quit),
    ];
    let tabs =
        [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6].into_iter().zip(TABS.map(Command::Show));
    let with = |modifiers| move |(key, command)| (KeyboardShortcut::new(modifiers, key), command);
    shifted
        .into_iter()
        .map(with(Modifiers::COMMAND | Modifiers::SHIFT))
        .chain(plain.into_iter().chain(tabs).map(with(Modifiers::COMMAND)))
}

pub fn shortcut_text(ui: &Ui, command: &Command) -> String {
    shortcuts()
        .find(|(_, known)| known == command)
        .map(|(shortcut, _)| ui.ctx().format_shortcut(&shortcut))
        .unwrap_or_default()
}

pub fn take_shortcuts(ui: &Ui, state: &mut State) {
    shortcuts()
        .filter(|(shortcut, _)| ui.input_mut(|input| input.consume_shortcut(shortcut)))
        .for_each(|(_, command)| state.run(command));
}

/// Whether the keyboard is in this menu or one beside it, or is on its way out by a click.
fn has_the_keyboard(ui: &Ui) -> bool {
    let Some(focused) = ui.memory(|memory| memory.focused()) else { return true };
    ui.ctx().read_response(focused).is_none_or(|focused| focused.layer_id.order == ui.layer_id().order)
}

pub fn items(ui: &mut Ui, state: &mut State, groups: &[&[Command]]) {
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    for (index, group) in groups.iter().filter(|group| !group.is_empty()).enumerate() {
        if index > 0 {
            ui.separator();
        }
        for command in *group {
            let on = *command == Command::SetTheme(state.remembered.theme);
            let button = Button::new(command.label())
                .shortcut_text(if on { crate::look::icons::CHECK.into() } else { shortcut_text(ui, command) })
                .gap(24.0);
            let button = ui.add_enabled(state.can(command), button).accessible_name(command.label());
            if button.enabled() && !has_the_keyboard(ui) {
                button.request_focus();
            }
            if button.clicked() {
                state.run(command.clone());
                ui.close();
            }
        }
    }
}

pub fn show(ui: &mut Ui, state: &mut State) {
    use Command::*;
    egui::MenuBar::new().ui(ui, |ui| {
        (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (0.0, 10.0);
        let file = ui.menu_button("File", |ui| {
            let recent: Vec<Command> = state.remembered.recent.iter().cloned().map(AddRecent).collect();
            items(ui, state, &[&[AddFiles, AddFolder, AddByPath, AddUrl, OpenSample]]);
            ui.add_enabled_ui(!recent.is_empty(), |ui| {
                ui.menu_button("Open recent", |ui| items(ui, state, &[&recent]))
            });
            ui.separator();
            items(
                ui,
                state,
                &[
                    &[ReloadSources, ClearSources],
                    &[OpenJob, SaveJob, CopyCommandLine],
                    &[ChooseDestination, Convert, CancelJob],
                    &[Quit],
                ],
            );
        });
        if state.dialog.is_none() && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::F10)) {
            file.response.request_focus();
        }
        ui.menu_button("Presets", |ui| items(ui, state, &[&[SavePreset, ManagePresets, ImportPreset]]));
        ui.menu_button("View", |ui| {
            items(ui, state, &[&TABS.map(Show), &[Theme::System, Theme::Light, Theme::Dark].map(SetTheme)]);
            ui.separator();
            egui::gui_zoom::zoom_menu_buttons(ui);
        });
        ui.menu_button("Help", |ui| items(ui, state, &[&[ShowLog, About]]));
        if !state.tabs().is_empty() {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.reset_style();
                super::presets::chooser(ui, state);
            });
        }
    });
}
