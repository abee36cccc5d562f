//! A dataset's partition keys: a list to add one from, and those chosen, outermost first.

use eframe::egui::{ScrollArea, Ui, vec2};
use geoparquet_writer::job::{Key, Word};

use super::fields;
use crate::look::tokens::{CONTROL, palette};
use crate::look::{icons, kit};
use crate::state::State;
use crate::state::form::sentence;
use crate::state::keys::{AreaKey, key_title};

/// Three rows and a half, so that a fourth is seen to be there.
const TALLEST: f32 = 3.5 * (CONTROL + 4.0);

pub fn show(ui: &mut Ui, state: &mut State) {
    let (before, mut keys) = (state.value("partition-by"), state.value("partition-by"));
    fields::labelled(ui, state, "partition-by", |ui, state| {
        let prompt = if keys.is_empty() { "Choose a key" } else { "Add another key" };
        let (response, chosen) = kit::select(ui, "Partition by", prompt, ui.available_width(), choices(state, ""));
        response
            .on_hover_text("Makes a folder for each value, date or area. A further key makes folders inside those.")
            .on_disabled_hover_text("Only for a partitioned dataset.");
        keys.extend(chosen);
    });
    // The whole width is theirs, since a key's name is often long.
    if !before.is_empty() {
        ScrollArea::vertical().id_salt("keys").max_height(TALLEST).min_scrolled_height(TALLEST).show(ui, |ui| {
            ui.spacing_mut().item_spacing = vec2(4.0, 4.0);
            let mut numbers = 1..;
            keys.retain_mut(|key| row(ui, state, numbers.next().unwrap_or_default(), key));
        });
    }
    if keys != before {
        state.set("partition-by", &keys);
    }
}

/// The keys that are not in use, or that are `own`. They are worked out only while a list is open.
fn choices(state: &State, own: &str) -> impl Iterator<Item = (String, String)> {
    let used = state.value("partition-by");
    let suitable = std::iter::once_with(|| state.suitable_keys()).flatten();
    suitable.filter(move |key| key == own || !used.contains(key)).map(|key| (key_title(&key), key))
}

/// Says whether the key is kept.
fn row(ui: &mut Ui, state: &State, number: usize, key: &mut String) -> bool {
    const REMOVE_WIDTH: f32 = 28.0;
    let (word, title) = (key.clone(), key_title(key));
    let kept = ui.horizontal(|ui| {
        kit::icon(ui, icons::FOLDER, palette(ui).muted);
        let (name, width) = (format!("Partition key {number}"), ui.available_width() - REMOVE_WIDTH);
        if let (_, Some(chosen)) = kit::select(ui, &name, &title, width, choices(state, &word))
            && key_title(&chosen) != title
        {
            *key = chosen;
        }
        !kit::icon_button(ui, icons::X, &format!("Remove key {number}")).clicked()
    });
    if let Some((kind, typed)) = AreaKey::of(&word) {
        let (mut typed, problem) = (typed.to_string(), Key::from_word(&word).err());
        ui.horizontal(|ui| {
            ui.add_space(20.0);
            let name = format!("{} of key {number}", sentence(kind.unit));
            let field = ui.allocate_ui(vec2(76.0, CONTROL), |ui| {
                kit::text_field(ui, &name, &mut typed, "", problem.is_some(), false)
            });
            if field.inner.changed() {
                *key = kind.word(&typed);
            }
            kit::line(ui, kit::muted(ui, kind.unit));
        });
        problem.into_iter().for_each(|problem| fields::flag(ui, &problem));
    }
    kept.inner
}
