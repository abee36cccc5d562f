//! Adding a URL or a database, and testing the way to a bucket.

use eframe::egui::{Grid, RichText, Ui};

use super::dialogs::{buttons, entered, focus_first};
use crate::look::kit::{self, Tone};
use crate::look::tokens::SMALL;
use crate::state::State;
use crate::state::cloud::{is_database, source_at};
use crate::state::problems::worded;

const KINDS: [(&str, &str); 6] = [
    ("PostGIS", "postgresql://user@host:5432/database"),
    ("ArcGIS", "https://host/…/FeatureServer/0"),
    ("OGC API", "https://host/…/collections/name"),
    ("WFS", "https://host/…?service=WFS"),
    ("A file", "https://host/…/roads.zip"),
    ("S3", "s3://bucket/folder"),
];

/// Says whether the dialog stays open.
pub fn add_url(ui: &mut Ui, state: &mut State, address: &mut String, password: &mut String) -> bool {
    let field = kit::text_field(ui, "Address", address, "Paste an address", false, false);
    let mut submitted = entered(ui, &field);
    focus_first(ui, &field);
    if is_database(address) {
        let field = kit::password_field(ui, "Password", password);
        submitted |= entered(ui, &field);
    }
    kit::card(ui, |ui| {
        ui.spacing_mut().interact_size.y = 16.0;
        Grid::new("kinds").spacing([16.0, 4.0]).show(ui, |ui| {
            for (kind, example) in KINDS {
                ui.label(RichText::new(kind).size(SMALL));
                ui.label(kit::muted(ui, example).monospace().size(SMALL));
                ui.end_row();
            }
        });
    });
    kit::paragraph(ui, kit::muted(ui, "Passwords and tokens are never saved, logged or copied.").size(SMALL));
    let source = source_at(address, password);
    let (confirmed, cancelled) =
        buttons(ui, |ui| ui.add_enabled_ui(source.is_some(), |ui| kit::primary(ui, "Add")).inner, false);
    let Some(source) = source.filter(|_| confirmed || submitted) else { return !cancelled };
    state.open_paths(vec![source]);
    false
}

pub fn connection_test(ui: &mut Ui, state: &mut State) {
    let test = ui.add_enabled_ui(!state.cloud.is_testing(), |ui| kit::button(ui, "Test connection")).inner;
    if test.on_hover_text("Lists the destination, and writes and deletes one small object there.").clicked() {
        state.test_connection();
    }
    let (tone, text) = match state.connection_outcome() {
        _ if state.cloud.is_testing() => (Tone::Neutral, "Testing…".into()),
        Some(Ok(true)) => (Tone::Good, "The destination can be written to.".into()),
        Some(Ok(false)) => (Tone::Warning, "It can be written to, but this store cannot take appends.".into()),
        Some(Err(error)) => (Tone::Danger, worded(error)),
        None => return,
    };
    kit::remark(ui, tone, &text, |_| {});
}
