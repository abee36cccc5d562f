//! Choosing, saving and managing presets.

use eframe::egui::{self, RichText, ScrollArea, Ui};

use super::dialogs::{buttons, entered, focus_first};
use crate::look::icons;
use crate::look::kit::{self, Tone};
use crate::look::tokens::{SMALL, palette};
use crate::state::commands::Command;
use crate::state::picker::Pick;
use crate::state::problems::worded;
use crate::state::{PresetEdit, State};

/// The list and the button in the menu bar, laid out from the right.
pub fn chooser(ui: &mut Ui, state: &mut State) {
    ui.add_space(6.0);
    if kit::button(ui, "Save…").accessible_name("Save preset").clicked() {
        state.run(Command::SavePreset);
    }
    let names = state.presets.list.iter().map(|preset| (preset.name.clone(), preset.name.clone()));
    let chosen =
        ui.allocate_ui_with_layout(egui::vec2(200.0, 28.0), egui::Layout::left_to_right(egui::Align::Center), |ui| {
            kit::select(ui, "Preset", state.preset_name().unwrap_or("Custom"), 200.0, names).1
        });
    chosen.inner.into_iter().for_each(|name| state.apply_preset(&name));
    ui.label(kit::muted(ui, "Preset")).accessible_name("Presets:");
}

/// Says whether the dialog stays open.
pub fn save(ui: &mut Ui, state: &mut State, name: &mut String, with_source: &mut bool, error: &Option<String>) -> bool {
    kit::paragraph(
        ui,
        kit::muted(ui, "A preset keeps the parameters, for the window and for gpw. It never keeps paths or Overwrite."),
    );
    let field = kit::text_field(ui, "Preset name", name, "Name", error.is_some(), false);
    let submitted = entered(ui, &field);
    focus_first(ui, &field);
    if state.has_source_settings()
        && kit::check(ui, *with_source, "Also keep this source's CRS, encoding, columns and filter", true).clicked()
    {
        *with_source = !*with_source;
    }
    error.iter().for_each(|error| kit::remark(ui, Tone::Danger, error, |_| {}));
    let replaces =
        state.presets.list.iter().any(|preset| !preset.built_in && preset.name.eq_ignore_ascii_case(name.trim()));
    let (confirmed, cancelled) = buttons(ui, |ui| kit::primary(ui, if replaces { "Replace" } else { "Save" }), false);
    if confirmed || submitted {
        state.save_preset(name, *with_source);
        return false;
    }
    !cancelled
}

/// Says whether the dialog stays open.
pub fn manage(ui: &mut Ui, state: &mut State, edit: &mut PresetEdit) -> bool {
    ScrollArea::vertical().max_height(360.0).min_scrolled_height(360.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing = egui::vec2(4.0, 2.0);
        for preset in state.presets.list.clone() {
            ui.push_id(&preset.name, |ui| row(ui, state, edit, &preset));
        }
    });
    edit.error.iter().for_each(|error| kit::remark(ui, Tone::Danger, error, |_| {}));
    let mut open = true;
    kit::split_row(
        ui,
        28.0,
        &mut (),
        |ui, ()| open = !kit::primary(ui, "Close").clicked(),
        |ui, ()| {
            if kit::button_with(ui, icons::FILE_DOWN, "Import…").clicked() {
                state.run(Command::ImportPreset);
            }
        },
    );
    open
}

fn row(ui: &mut Ui, state: &mut State, edit: &mut PresetEdit, preset: &geoparquet_writer::job::Preset) {
    let name = &preset.name;
    if let Some((_, new_name)) = edit.renaming.as_mut().filter(|(old, _)| old == name) {
        let field = kit::text_field(ui, "New name", new_name, "", false, false);
        if entered(ui, &field) || field.clicked_elsewhere() && !field.gained_focus() && field.lost_focus() {
            state.replace_preset(name, Some(new_name));
            edit.renaming = None;
        } else if !field.has_focus() {
            field.request_focus();
        }
        return;
    }
    let actions = |ui: &mut Ui, edit: &mut &mut PresetEdit| {
        if edit.deleting.as_ref() == Some(name) {
            if kit::danger(ui, "Delete").clicked() {
                state.replace_preset(name, None);
                edit.deleting = None;
            }
            edit.deleting.take_if(|_| kit::button(ui, "Keep").clicked());
            return;
        }
        if preset.options.is_ok() && kit::icon_button(ui, icons::UPLOAD, &format!("Export {name}")).clicked() {
            state.pick(Pick::NewPreset(name.clone()));
        }
        if !preset.built_in && kit::icon_button(ui, icons::TRASH, &format!("Delete {name}")).clicked() {
            edit.deleting = Some(name.clone());
        }
        if !preset.built_in && kit::icon_button(ui, icons::PENCIL, &format!("Rename {name}")).clicked() {
            edit.renaming = Some((name.clone(), name.clone()));
        }
    };
    kit::split_row(ui, 40.0, &mut &mut *edit, actions, |ui, _| {
        ui.vertical(|ui| {
            ui.add_space(3.0);
            kit::line(ui, kit::strong(name));
            let (detail, colour) = match &preset.options {
                Ok(options) => (
                    Some(options.flags().join(" ")).filter(|flags| !flags.is_empty()).unwrap_or("The defaults".into()),
                    palette(ui).muted,
                ),
                Err(geoparquet_writer::Error::StoredFile { reason, .. }) => {
                    (format!("This preset {reason}"), palette(ui).danger)
                }
                Err(error) => (worded(error), palette(ui).danger),
            };
            kit::line(ui, RichText::new(detail).size(SMALL).color(colour));
        });
    });
}
