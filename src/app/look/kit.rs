//! The widgets that all views are built from. Each has a name for screen readers, and shows keyboard focus.

use eframe::egui::accesskit::Role;
use eframe::egui::{
    self, Align, Align2, Button, Color32, FontId, Frame, Label, Layout, Margin, Rect, Response, RichText, Sense,
    Stroke, StrokeKind, TextEdit, Ui, WidgetInfo, vec2,
};

use super::icons;
pub use super::select::select;
use super::tokens::{self, BODY, CONTROL, GAP, LABEL, PAD, RADIUS, SMALL, palette, strong_font};

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).font(strong_font(BODY))
}

pub fn muted(ui: &Ui, text: impl Into<String>) -> RichText {
    RichText::new(text).color(palette(ui).muted)
}

/// One line, cut short with the whole of it in a tooltip.
pub fn line(ui: &mut Ui, text: impl Into<egui::WidgetText>) -> Response {
    ui.add(Label::new(text).truncate())
}

pub fn paragraph(ui: &mut Ui, text: impl Into<egui::WidgetText>) -> Response {
    ui.add(Label::new(text).wrap())
}

pub fn caption(ui: &mut Ui, text: &str) {
    ui.label(
        RichText::new(text.to_uppercase())
            .font(strong_font(SMALL - 0.5))
            .extra_letter_spacing(0.6)
            .color(palette(ui).muted),
    );
}

pub fn icon(ui: &mut Ui, glyph: &str, colour: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(16.0, 16.0), Sense::hover());
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, FontId::proportional(15.0), colour);
    response
}

fn focus_ring(ui: &Ui, response: &Response, rect: Rect) {
    if response.has_focus() {
        ui.painter().rect_stroke(rect.expand(1.0), RADIUS + 1, Stroke::new(2.0, palette(ui).text), StrokeKind::Outside);
    }
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
}

/// While no control has the keyboard, it rests here, so that Tab goes to what comes next and not to the first menu.
pub fn keyboard_start(ui: &Ui, name: &str) {
    let id = egui::Id::unique("keyboard start");
    let (focused, in_dialog) = ui.memory(|memory| (memory.focused(), memory.top_modal_layer().is_some()));
    let moves_on = ui.input(|input| input.key_pressed(egui::Key::Tab));
    if focused.map_or(!moves_on, |focused| focused == id) && !in_dialog {
        let place =
            ui.interact(Rect::from_min_size(ui.cursor().min, vec2(1.0, 1.0)), id, Sense::focusable_noninteractive());
        place.widget_info(|| WidgetInfo::labeled(Role::Label, true, name));
        if focused.is_none() {
            place.request_focus();
        }
    }
}

pub(super) fn finish(ui: &Ui, response: Response, name: &str) -> Response {
    focus_ring(ui, &response, response.rect);
    response.accessible_name(name)
}

pub fn button(ui: &mut Ui, text: &str) -> Response {
    let response = ui.button(text);
    finish(ui, response, text)
}

pub fn button_with(ui: &mut Ui, glyph: &str, text: &str) -> Response {
    let response = ui.add(Button::new((glyph, text)).gap(6.0));
    finish(ui, response, text)
}

/// A button without text, whose `name` is its tooltip.
pub fn icon_button(ui: &mut Ui, glyph: &str, name: &str) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(24.0, 24.0), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), name));
    if response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, palette(ui).hover);
    }
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, FontId::proportional(15.0), palette(ui).muted);
    focus_ring(ui, &response, rect);
    response.on_hover_text(name)
}

fn filled(ui: &mut Ui, text: &str, hint: &str, fill: Color32, height: f32) -> Response {
    let (fill, on_fill) =
        if ui.is_enabled() { (fill, palette(ui).on_accent) } else { (palette(ui).field_line, palette(ui).text) };
    let mut button =
        Button::new(strong(text).color(on_fill)).fill(fill).stroke(Stroke::NONE).min_size(vec2(0.0, height));
    if !hint.is_empty() {
        button = button.right_text(RichText::new(hint).size(SMALL).color(on_fill.gamma_multiply(0.8))).gap(12.0);
    }
    let response = ui.scope(|ui| {
        ui.spacing_mut().button_padding.x = 16.0;
        ui.add(button)
    });
    if response.inner.hovered() {
        ui.painter().rect_filled(response.inner.rect, RADIUS, Color32::from_white_alpha(22));
    }
    finish(ui, response.inner, text)
}

pub fn primary(ui: &mut Ui, text: &str) -> Response {
    filled(ui, text, "", palette(ui).accent, CONTROL)
}

pub fn danger(ui: &mut Ui, text: &str) -> Response {
    filled(ui, text, "", palette(ui).danger, CONTROL)
}

/// The window's one main button, with its shortcut.
pub fn main_button(ui: &mut Ui, text: &str, shortcut: &str) -> Response {
    filled(ui, text, shortcut, palette(ui).accent, 40.0)
}

pub fn link(ui: &mut Ui, text: &str) -> Response {
    let response =
        ui.add(Label::new(RichText::new(text).color(palette(ui).accent).underline()).sense(Sense::click()).extend());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), text));
    focus_ring(ui, &response, response.rect);
    response.on_hover_cursor(egui::CursorIcon::PointingHand)
}

/// A checkbox, with `name` written beside it if `labelled`. Says whether it was toggled.
pub fn check(ui: &mut Ui, on: bool, name: &str, labelled: bool) -> Response {
    const BOX: f32 = 16.0;
    let colours = palette(ui);
    let text = labelled.then(|| ui.painter().layout_no_wrap(name.into(), FontId::proportional(BODY), colours.text));
    let (rect, response) =
        ui.allocate_exact_size(vec2(BOX + text.as_ref().map_or(0.0, |text| GAP + text.size().x), 22.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, ui.is_enabled(), on, name));
    let square = Align2::LEFT_CENTER.align_size_within_rect(vec2(BOX, BOX), rect);
    let outline = if on || response.hovered() { colours.accent } else { colours.muted.gamma_multiply(0.7) };
    ui.painter().rect(
        square,
        4,
        if on { colours.accent } else { colours.field },
        Stroke::new(1.0, outline),
        StrokeKind::Inside,
    );
    if on {
        let tick = [vec2(4.0, 8.2), vec2(6.8, 11.0), vec2(12.0, 5.2)].map(|offset| square.min + offset);
        ui.painter().line(tick.into(), Stroke::new(1.8, colours.on_accent));
    }
    text.into_iter().for_each(|text| {
        ui.painter().galley(square.right_center() + vec2(GAP, -text.size().y / 2.0), text, colours.text)
    });
    focus_ring(ui, &response, square);
    response
}

/// A row of choices, of which one is on. Gives the index of one that is clicked.
pub fn segmented(ui: &mut Ui, name: &str, choices: &[String], current: usize) -> (Response, Option<usize>) {
    let (colours, mut chosen) = (palette(ui), None);
    let (whole, response) = ui.allocate_exact_size(vec2(ui.available_width(), CONTROL), Sense::hover());
    ui.painter().rect(whole, RADIUS, colours.field, Stroke::new(1.0, colours.field_line), StrokeKind::Inside);
    let (inner, width) = (whole.shrink(3.0), (whole.width() - 6.0) / choices.len() as f32);
    let all = choices.iter().enumerate().fold(response, |all, (index, choice)| {
        let (rect, on) = (
            Rect::from_min_size(inner.min + vec2(width * index as f32, 0.0), vec2(width, inner.height())),
            index == current,
        );
        let response = ui.interact(rect, ui.scope_id().with((name, index)), Sense::click());
        response
            .widget_info(|| WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), on, format!("{name} {choice}")));
        if on || response.hovered() {
            ui.painter().rect_filled(rect, RADIUS - 2, if on { colours.accent_wash } else { colours.hover });
        }
        let (font, colour) =
            if on { (strong_font(BODY), colours.accent) } else { (FontId::proportional(BODY), colours.text) };
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, choice, font, colour);
        focus_ring(ui, &response, rect);
        chosen = chosen.or(response.clicked().then_some(index));
        all | response
    });
    (all, chosen)
}

pub fn tab(ui: &mut Ui, title: &str, on: bool) -> Response {
    let colours = palette(ui);
    let text = ui.painter().layout_no_wrap(title.into(), strong_font(BODY), Color32::PLACEHOLDER);
    let (rect, response) = ui.allocate_exact_size(vec2(text.size().x + 16.0, 38.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, on, title));
    ui.painter().galley(
        rect.center() - text.size() / 2.0,
        text,
        if on {
            colours.accent
        } else if response.hovered() {
            colours.text
        } else {
            colours.muted
        },
    );
    if on {
        ui.painter().hline(rect.x_range(), rect.bottom() - 1.0, Stroke::new(2.0, colours.accent));
    }
    focus_ring(ui, &response, rect.shrink2(vec2(3.0, 7.0)));
    response
}

/// A text field that fills the row. With `lines` it takes one value a line.
pub fn text_field(ui: &mut Ui, name: &str, text: &mut String, hint: &str, wrong: bool, lines: bool) -> Response {
    let field = if lines { TextEdit::multiline(text).desired_rows(1) } else { TextEdit::singleline(text) };
    styled_field(ui, name, field, hint, wrong)
}

pub fn password_field(ui: &mut Ui, name: &str, text: &mut String) -> Response {
    styled_field(ui, name, TextEdit::singleline(text).password(true), name, false)
}

fn styled_field(ui: &mut Ui, name: &str, field: TextEdit, hint: &str, wrong: bool) -> Response {
    let hint = RichText::new(hint).color(palette(ui).muted.gamma_multiply(0.8));
    let response =
        ui.add(field.id_salt(name).hint_text(hint).desired_width(ui.available_width()).margin(Margin::symmetric(8, 6)));
    if wrong {
        ui.painter().rect_stroke(response.rect, RADIUS, Stroke::new(1.5, palette(ui).danger), StrokeKind::Inside);
    }
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
    response.accessible_name(name)
}

/// A label of the common width, then its field.
pub fn field_row<R>(ui: &mut Ui, label: &str, tooltip: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let row = ui.horizontal_top(|ui| {
        ui.allocate_ui_with_layout(vec2(LABEL, CONTROL), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(vec2(LABEL, CONTROL));
            // The field carries the name, so the text beside it is only drawn.
            let galley = ui.painter().layout(label.into(), FontId::proportional(BODY), palette(ui).text, LABEL);
            let (rect, response) = ui.allocate_exact_size(galley.size(), Sense::hover());
            ui.painter().galley(rect.min, galley, palette(ui).text);
            response.on_hover_text(tooltip).on_disabled_hover_text(tooltip);
        });
        add(ui)
    });
    row.inner
}

/// A value beside its name, in a list of such.
pub fn fact(ui: &mut Ui, name: &str, value: &str) {
    const NAME_WIDTH: f32 = 84.0;
    ui.horizontal_top(|ui| {
        let width = ui.label(muted(ui, name)).rect.width();
        ui.add_space(NAME_WIDTH - width);
        paragraph(ui, value);
    });
}

/// A row with `right` at its end, and `left` in the room that remains. `right` is laid out from the right.
pub fn split_row<S>(
    ui: &mut Ui,
    height: f32,
    shared: &mut S,
    right: impl FnOnce(&mut Ui, &mut S),
    left: impl FnOnce(&mut Ui, &mut S),
) {
    ui.allocate_ui_with_layout(vec2(ui.available_width(), height), Layout::right_to_left(Align::Center), |ui| {
        ui.set_min_height(height);
        right(ui, shared);
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| left(ui, shared));
    });
}

/// A heading that folds its content away. `badge` counts what is set inside.
pub fn fold(ui: &mut Ui, title: &str, badge: usize, add: impl FnOnce(&mut Ui)) {
    let (colours, id) = (palette(ui), ui.scope_id().with(title));
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), CONTROL), Sense::click());
    let open = ui.data(|data| data.get_temp(id).unwrap_or(false)) != response.clicked();
    ui.data_mut(|data| data.insert_temp(id, open));
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, open, format!("{title} options")));
    if response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, colours.hover);
    }
    ui.painter().text(
        rect.left_center(),
        Align2::LEFT_CENTER,
        if open { icons::CHEVRON_DOWN } else { icons::CHEVRON_RIGHT },
        FontId::proportional(15.0),
        colours.muted,
    );
    ui.painter().text(
        rect.left_center() + vec2(24.0, 0.0),
        Align2::LEFT_CENTER,
        title,
        strong_font(BODY),
        colours.text,
    );
    if badge > 0 {
        ui.painter().text(
            rect.right_center() - vec2(GAP, 0.0),
            Align2::RIGHT_CENTER,
            format!("{badge} set"),
            FontId::proportional(SMALL),
            colours.accent,
        );
    }
    focus_ring(ui, &response, rect.shrink(3.0));
    if open {
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = GAP - 2.0;
            add(ui);
            ui.add_space(GAP);
        });
    }
}

/// A row of a list that can be selected. What `add` puts on it takes its own clicks.
pub fn list_row(ui: &mut Ui, name: &str, height: f32, selected: bool, add: impl FnOnce(&mut Ui)) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, selected, name));
    if selected || response.contains_pointer() {
        ui.painter().rect_filled(rect, RADIUS, if selected { palette(ui).accent_wash } else { palette(ui).hover });
    }
    focus_ring(ui, &response, rect.shrink(3.0));
    // Made even when out of sight, or the ids of the rows below would shift and lose the keyboard.
    let inside = egui::UiBuilder::new().id_salt(response.id).max_rect(rect.shrink2(vec2(6.0, 0.0)));
    let mut inside = ui.new_child(inside.layout(Layout::left_to_right(Align::Center)));
    if ui.is_rect_visible(rect) {
        add(&mut inside);
    }
    response
}

pub fn card<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new()
        .fill(palette(ui).surface)
        .stroke(Stroke::new(1.0, palette(ui).line))
        .corner_radius(RADIUS + 2)
        .inner_margin(PAD);
    frame.show(ui, |ui| (ui.set_width(ui.available_width()), add(ui)).1).inner
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Neutral,
    Warning,
    Danger,
}

impl Tone {
    /// Its icon, the icon's colour, and a background.
    pub fn look(self, ui: &Ui) -> (&'static str, Color32, Color32) {
        let colours = palette(ui);
        match self {
            Self::Good => (icons::CIRCLE_CHECK, colours.good, colours.chrome),
            Self::Neutral => (icons::INFO, colours.muted, colours.chrome),
            Self::Warning => (icons::TRIANGLE_ALERT, colours.warning, colours.warning_wash),
            Self::Danger => (icons::CIRCLE_ALERT, colours.danger, colours.danger_wash),
        }
    }
}

/// An icon, with wrapped text and whatever `add` puts under it.
pub fn remark(ui: &mut Ui, tone: Tone, text: &str, add: impl FnOnce(&mut Ui)) {
    ui.horizontal_top(|ui| {
        let (glyph, colour, _) = tone.look(ui);
        icon(ui, glyph, colour);
        ui.vertical(|ui| (ui.add(Label::new(text).wrap().selectable(tone == Tone::Danger)), add(ui)));
    });
}

/// A remark on a tinted ground.
pub fn banner(ui: &mut Ui, tone: Tone, text: &str, add: impl FnOnce(&mut Ui)) {
    Frame::new().fill(tone.look(ui).2).corner_radius(RADIUS + 2).inner_margin(PAD).show(ui, |ui| {
        ui.set_width(ui.available_width());
        remark(ui, tone, text, add);
    });
}

/// A bar that is filled to `fraction`.
pub fn meter(ui: &mut Ui, width: f32, fraction: f32, colour: Color32) {
    let (rect, _) = ui.allocate_exact_size(vec2(width, 6.0), Sense::hover());
    ui.painter().rect_filled(rect, 3, palette(ui).line);
    ui.painter().rect_filled(
        rect.with_max_x(rect.left() + (width * fraction.clamp(0.0, 1.0)).max(if fraction > 0.0 { 4.0 } else { 0.0 })),
        3,
        colour,
    );
}

/// Figures side by side, each under its name.
pub fn figures(ui: &mut Ui, figures: &[(&str, String, String)]) {
    ui.columns(figures.len(), |columns| {
        for (ui, (name, value, detail)) in columns.iter_mut().zip(figures) {
            card(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 3.0;
                caption(ui, name);
                line(ui, RichText::new(value).font(strong_font(tokens::TITLE + 2.0)));
                line(ui, muted(ui, detail).size(SMALL));
            });
        }
    });
}

/// A message in the middle of an otherwise empty view.
pub fn placeholder(ui: &mut Ui, text: &str) {
    ui.centered_and_justified(|ui| paragraph(ui, muted(ui, text)));
}

/// A view's content, padded, scrolling, and no wider than is easy to read.
pub fn page(ui: &mut Ui, name: &str, add: impl FnOnce(&mut Ui)) {
    const WIDEST: f32 = 1100.0;
    egui::ScrollArea::vertical().id_salt(name).auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(16).show(ui, |ui| {
            ui.set_width(ui.available_width().min(WIDEST));
            ui.spacing_mut().item_spacing.y = 10.0;
            add(ui);
        });
    });
}
