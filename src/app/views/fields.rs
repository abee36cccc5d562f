//! A field for any setting, made from its entry in the catalogue.

use eframe::egui::{Response, RichText, Ui};
use geoparquet_writer::job::{Input, Setting};
use geoparquet_writer::run::units::excerpt;

use crate::look::tokens::{CONTROL, GAP, SMALL, palette};
use crate::look::{icons, kit};
use crate::state::form::{choice_label, sentence, setting};
use crate::state::{Dialog, State};

const AUTOMATIC: &str = "Automatic";

/// A setting's tooltip: its help, or why it does not apply.
fn tooltip(state: &State, setting: &Setting) -> String {
    format!("{}.", state.why_disabled(setting.name).unwrap_or(setting.help))
}

fn explain(response: Response, tooltip: &str) -> Response {
    response.on_hover_text(tooltip).on_disabled_hover_text(tooltip)
}

/// The setting's label and field, with what is wrong with its value under it.
pub fn show(ui: &mut Ui, state: &mut State, name: &str) {
    let setting = setting(name);
    match setting.input() {
        Input::Switch => switch(ui, state, name),
        _ => labelled(ui, state, name, |ui, state| editor(ui, state, name, ui.available_width())),
    }
    problem(ui, state, name);
}

pub fn labelled(ui: &mut Ui, state: &mut State, name: &str, add: impl FnOnce(&mut Ui, &mut State)) {
    let (setting, enabled) = (setting(name), state.why_disabled(name).is_none());
    ui.add_enabled_ui(enabled, |ui| kit::field_row(ui, setting.label, &tooltip(state, setting), |ui| add(ui, state)));
}

pub fn problem(ui: &mut Ui, state: &State, name: &str) {
    state.form.problem(name).into_iter().for_each(|problem| flag(ui, problem));
}

/// What is wrong with the value above.
pub fn flag(ui: &mut Ui, problem: &str) {
    kit::paragraph(ui, RichText::new(format!("{}.", sentence(problem))).size(SMALL).color(palette(ui).danger));
}

pub fn switch(ui: &mut Ui, state: &mut State, name: &str) {
    let (setting, on) = (setting(name), state.is_on(name));
    let response =
        ui.add_enabled_ui(state.why_disabled(name).is_none(), |ui| kit::check(ui, on, setting.label, true)).inner;
    if explain(response, &tooltip(state, setting)).clicked() {
        state.switch(name, !on);
    }
}

/// The field alone, as wide as `width`.
pub fn editor(ui: &mut Ui, state: &mut State, name: &str, width: f32) {
    let (setting, value) = (setting(name), state.value(name).pop());
    let (tooltip, enabled) = (tooltip(state, setting), state.why_disabled(name).is_none());
    let (response, chosen) = match setting.input() {
        Input::Choice(choices) if choices.len() == 2 => {
            let current = choices.iter().position(|choice| Some(*choice) == value.as_deref()).unwrap_or(0);
            let (response, chosen) = kit::segmented(
                ui,
                setting.label,
                &choices.iter().map(|word| choice_label(word)).collect::<Vec<_>>(),
                current,
            );
            (response, chosen.map(|index| vec![choices[index].to_string()]))
        }
        Input::Choice(choices) => kit::select(
            ui,
            setting.label,
            &choice_label(&value.unwrap_or_default()),
            width,
            choices.iter().map(|word| (choice_label(word), vec![word.to_string()])),
        ),
        _ if setting.placeholder == "PROFILE" => {
            let profiles = state.cloud.profiles(&state.wake).iter().map(|name| (name.clone(), vec![name.clone()]));
            let items = std::iter::once((AUTOMATIC.into(), Vec::new())).chain(profiles);
            kit::select(ui, setting.label, &value.unwrap_or(AUTOMATIC.into()), width, items)
        }
        _ if setting.placeholder.ends_with("COLUMN") && setting.input() == Input::Text => {
            column_list(ui, state, name, value, width)
        }
        input => {
            let is_crs = setting.placeholder == "CRS";
            let (mut text, wrong) = (state.text(name), state.form.problem(name).is_some());
            let field =
                ui.allocate_ui(eframe::egui::vec2(width - if is_crs { 24.0 + GAP } else { 0.0 }, CONTROL), |ui| {
                    ui.add_enabled_ui(enabled, |ui| {
                        kit::text_field(
                            ui,
                            setting.label,
                            &mut text,
                            &hint(setting),
                            wrong,
                            input == Input::List || ["where", "sql"].contains(&name),
                        )
                    })
                    .inner
                });
            if field.inner.changed() {
                state.type_text(name, if name == "where" { text.replace('\n', " ") } else { text });
            }
            if is_crs && kit::icon_button(ui, icons::SEARCH, &format!("Search for {}", setting.label)).clicked() {
                state.search_crs(String::new());
                state.dialog = Some(Dialog::Crs(setting.name));
            }
            (field.inner, None)
        }
    };
    explain(response, &tooltip);
    chosen.into_iter().for_each(|words| state.set(name, &words));
}

/// A banner's list of the columns to take a coordinate from, which leaves unlike layers alone.
pub fn coordinate(ui: &mut Ui, state: &mut State, name: &'static str) {
    labelled(ui, state, name, |ui, state| {
        let (_, chosen) = column_list(ui, state, name, state.correction(name), ui.available_width());
        chosen.into_iter().for_each(|words| state.correct(name, words.first().map(String::as_str)));
    });
}

fn column_list(
    ui: &mut Ui,
    state: &State,
    name: &str,
    value: Option<String>,
    width: f32,
) -> (Response, Option<Vec<String>>) {
    let (unset, mut columns) = if name == "sort" {
        ("Source order", written_columns(state))
    } else {
        (
            if state.selected_layer().is_some_and(|state| state.layer.is_err() || state.lacks_coordinates()) {
                "Choose a column"
            } else {
                AUTOMATIC
            },
            state.source_columns(),
        )
    };
    columns.splice(..0, (name == "sort").then(|| "hilbert".into()));
    let example = |word: &str| {
        let column = state.source_rows().iter().find(|column| name != "sort" && column.name == word)?;
        Some(format!("{word}  ·  {}", excerpt(column.values.iter().flatten().next()?.as_bytes())))
    };
    let label = |word: &str| {
        if word == "hilbert" { "Spatial order".into() } else { example(word).unwrap_or(word.into()) }
    };
    let items = std::iter::once((unset.to_string(), Vec::new()))
        .chain(columns.iter().map(|column| (label(column), vec![column.clone()])));
    kit::select(ui, setting(name).label, &value.map_or(unset.into(), |word| label(&word)), width, items)
}

fn hint(setting: &Setting) -> String {
    let examples = [
        ("compression-level", "Level"),
        ("source-crs", "From the source"),
        ("missing-crs", "Unknown"),
        ("to-crs", "Unchanged"),
        ("where", "height > 10"),
        ("encoding", "From the source"),
        ("timezone", "UTC"),
        ("threads", "All cores"),
        ("temp-dir", "Beside the output"),
        ("header-row", AUTOMATIC),
        ("s3-endpoint", AUTOMATIC),
        ("s3-role-arn", "None"),
        ("s3-region", AUTOMATIC),
        ("s3-acl", "The bucket's own"),
        ("sql", "SELECT * FROM roads"),
        ("max-file-rows", "No limit"),
        ("bloom-ndv", "Rows per group"),
        ("null-partition", "The usual name"),
        ("batch-id", "None"),
        ("layer-option", "roads:encoding=gbk"),
    ];
    let example = examples.into_iter().find(|(name, _)| *name == setting.name).map(|(_, hint)| hint.to_string());
    example.or(setting.default().pop()).unwrap_or_else(|| setting.placeholder.to_lowercase())
}

/// The selected layer's columns, by the names that they are written under.
pub fn written_columns(state: &State) -> Vec<String> {
    state.focus().map_or_else(
        || state.source_columns(),
        |focus| focus.estimate.output.schema.attribute_names().into_iter().map(String::from).collect(),
    )
}
