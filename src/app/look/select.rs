//! The kit's list to choose from, which also takes typing.

use eframe::egui::{self, Align2, ComboBox, FontId, Rect, Response, Ui, vec2};

use super::icons;
use super::kit::finish;
use super::tokens::{CONTROL, palette};

/// A list to choose from, as wide as `width`. Gives the value of the item that is clicked.
pub fn select<T>(
    ui: &mut Ui,
    name: &str,
    shown: &str,
    width: f32,
    items: impl IntoIterator<Item = (String, T)>,
) -> (Response, Option<T>) {
    let chevron = |ui: &Ui, rect: Rect, _: &egui::style::WidgetVisuals, _| {
        ui.painter().text(
            rect.center(),
            Align2::CENTER_CENTER,
            icons::CHEVRON_DOWN,
            FontId::proportional(14.0),
            palette(ui).muted,
        );
    };
    let list = ui.allocate_ui(vec2(width, CONTROL), |ui| {
        ComboBox::from_id_salt(name).selected_text(shown).width(width).truncate().icon(chevron).show_ui(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            let items: Vec<(String, T)> = items.into_iter().collect();
            let place = |is_it: &dyn Fn(&str) -> bool| items.iter().position(|(label, _)| is_it(label));
            let focused = ui.memory(|memory| memory.focused()).and_then(|id| ui.ctx().read_response(id));
            // The keyboard goes on inside the list.
            let enters = focused.is_some_and(|focused| focused.layer_id != ui.layer_id());
            let wanted = match typed_ahead(ui) {
                Some(typed) => place(&|label| label.to_lowercase().starts_with(&typed))
                    .or_else(|| place(&|label| label.to_lowercase().contains(&typed))),
                None => enters.then(|| place(&|label| label == shown).unwrap_or(0)),
            };
            let item = |(index, (label, value)): (usize, (String, T))| {
                let response = ui.selectable_label(label == shown, &label);
                if wanted == Some(index) {
                    response.request_focus();
                }
                if wanted == Some(index) || response.gained_focus() {
                    response.scroll_to_me(None);
                }
                response.clicked().then(|| (value, ui.close()).0)
            };
            items.into_iter().enumerate().filter_map(item).last()
        })
    });
    let (response, chosen) = (list.inner.response, list.inner.inner.flatten());
    if chosen.is_some() && !ui.input(|input| input.pointer.any_click()) {
        response.request_focus();
    }
    (finish(ui, response, name), chosen)
}

/// If a letter has just been typed into an open list, all that was typed without a pause, in small letters.
fn typed_ahead(ui: &Ui) -> Option<String> {
    const PAUSE_SECONDS: f64 = 1.0;
    let letters =
        |event: &egui::Event| if let egui::Event::Text(text) = event { Some(text.to_lowercase()) } else { None };
    let (typed, now): (String, f64) = ui.input(|input| (input.events.iter().filter_map(letters).collect(), input.time));
    let earlier =
        ui.data(|data| data.get_temp::<(String, f64)>(ui.scope_id())).filter(|(_, at)| now - at < PAUSE_SECONDS);
    let sought = earlier.map(|(start, _)| start).unwrap_or_default() + &typed;
    if typed.is_empty() || sought.trim().is_empty() {
        return None;
    }
    // Within a name, a space is no click.
    ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, egui::Key::Space));
    ui.data_mut(|data| data.insert_temp(ui.scope_id(), (sought.clone(), now)));
    Some(sought)
}
