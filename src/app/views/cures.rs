//! Problems, each with its cure on the spot.

use eframe::egui::{self, Frame, Margin, Panel, ScrollArea, Ui};
use geoparquet_writer::run::Remedy;
use geoparquet_writer::run::units::excerpt;
use geoparquet_writer::values::Decoder;

use super::fields;
use crate::look::icons;
use crate::look::kit::{self, Tone};
use crate::look::tokens::{PAD, ROW, SMALL};
use crate::map::Doubt;
use crate::state::form::setting;
use crate::state::layers::LayerState;
use crate::state::problems::{Cure, Trouble};
use crate::state::{Dialog, State};

const ENCODINGS: [(&str, &str); 16] = [
    ("windows-1252", "Western European"),
    ("shift_jis", "Japanese"),
    ("gbk", "Chinese, simplified"),
    ("big5", "Chinese, traditional"),
    ("euc-kr", "Korean"),
    ("windows-1251", "Cyrillic"),
    ("windows-1250", "Central European"),
    ("windows-1253", "Greek"),
    ("windows-1254", "Turkish"),
    ("windows-1255", "Hebrew"),
    ("windows-1256", "Arabic"),
    ("windows-1257", "Baltic"),
    ("windows-874", "Thai"),
    ("euc-jp", "Japanese, Unix"),
    ("cp850", "Western, DOS"),
    ("cp866", "Cyrillic, DOS"),
];

/// Shows the worst problem with its cure, and names the next. That gets its turn when this is cured or dismissed.
pub fn show(ui: &mut Ui, state: &mut State, troubles: &[Trouble]) {
    let Some(trouble) = troubles.first() else { return cured(ui, state) };
    Panel::top("cure").frame(Frame::new().inner_margin(Margin::same(PAD - 4))).show(ui, |ui| {
        kit::keyboard_start(ui, &trouble.text);
        banner(ui, state, trouble, troubles.get(1))
    });
}

/// The cures that are for the selected layer alone, each of which can be taken back.
fn cured(ui: &mut Ui, state: &mut State) {
    let options = state.own_options();
    if options.is_empty() {
        return;
    }
    Panel::top("cured").frame(Frame::new().inner_margin(Margin::symmetric(PAD, 6))).show(ui, |ui| {
        ui.horizontal_wrapped(|ui| {
            ui.label(kit::muted(ui, "For this layer"));
            for own in options {
                let label = setting(own.setting).label;
                let text = if own.value == "true" {
                    label.into()
                } else {
                    format!("{label}: {}", excerpt(own.value.as_bytes()))
                };
                if kit::button_with(ui, icons::X, &text).on_hover_text("Takes this back.").clicked() {
                    state.correct(own.setting, None);
                }
            }
        });
    });
}

fn banner(ui: &mut Ui, state: &mut State, trouble: &Trouble, next: Option<&Trouble>) {
    kit::banner(ui, if trouble.stops_job { Tone::Danger } else { Tone::Warning }, &trouble.text, |ui| {
        let pickers = |ui: &mut Ui, state: &mut State| {
            ["x", "y", "wkt"].into_iter().for_each(|name| narrow(ui, |ui| fields::coordinate(ui, state, name)))
        };
        match &trouble.cure {
            Cure::Coordinates => pickers(ui, state),
            // Bad rows right after choosing columns mostly mean that the wrong one was chosen.
            Cure::Remedy(Remedy::SkipBadRows) if state.correction("x").or(state.correction("wkt")).is_some() => {
                pickers(ui, state)
            }
            Cure::Encoding(bytes) => encodings(ui, state, trouble, bytes),
            Cure::Remedy(Remedy::SetSourceCrs) => {
                crs_search(ui, state, 4.5, false).into_iter().for_each(|code| state.correct_crs(&code))
            }
            _ => {}
        }
        let actions = actions(state, trouble);
        let shared = state.shared_setting(trouble);
        if !actions.is_empty() || shared.is_some() {
            ui.horizontal_wrapped(|ui| {
                actions
                    .into_iter()
                    .filter(|(label, _)| kit::button(ui, label).clicked())
                    .for_each(|(_, act)| act(state));
                shared.into_iter().for_each(|setting| spread(ui, state, setting));
            });
        }
        if let Some(gist) = next.and_then(|next| next.text.split_inclusive(". ").next()) {
            kit::line(ui, kit::strong(format!("Next: {gist}")));
        }
    });
}

fn spread(ui: &mut Ui, state: &mut State, setting: &'static str) {
    let on = state.spreading == Some(setting);
    let label =
        if setting == "missing-crs" { "For all layers without a CRS" } else { "For all layers with this problem" };
    if kit::check(ui, on, label, true).clicked() {
        state.spread((!on).then_some(setting));
    }
}

fn narrow(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ui.allocate_ui(egui::vec2(ui.available_width().min(400.0), 0.0), add);
}

/// Whether the layer's coordinates would fit on the globe, though its CRS is unknown or is not in degrees.
fn could_be_degrees(state: &State) -> bool {
    let Some(scene) = state.focus().and_then(|focus| focus.scene.as_ref()) else { return false };
    let fits =
        |bounds: [f64; 4]| bounds.into_iter().zip([180.0, 90.0, 180.0, 90.0]).all(|(edge, most)| edge.abs() <= most);
    scene.doubt == Some(Doubt::LooksLikeDegrees) || !scene.in_degrees && scene.extent.bounds().is_some_and(fits)
}

type Action = (&'static str, Box<dyn FnOnce(&mut State)>);

/// The buttons that cure a problem.
fn actions(state: &State, trouble: &Trouble) -> Vec<Action> {
    let set = |label, name: &'static str, word: &'static str| -> Action {
        (label, Box::new(move |state| state.set(name, &[word])))
    };
    let correct = |label, name: &'static str, word: &'static str| -> Action {
        (label, Box::new(move |state| state.correct(name, Some(word))))
    };
    let has_bad_row = state.focus().is_some_and(|focus| focus.estimate.first_bad.is_some());
    let mut actions: Vec<Action> = match &trouble.cure {
        Cure::Coordinates => return vec![correct("It has no coordinates", "no-geometry", "true")],
        &Cure::Show((source, layer)) => vec![("Go to that layer", Box::new(move |state| state.select(source, layer)))],
        Cure::Append => vec![("Append to it", Box::new(|state| state.switch("append", true)))],
        Cure::SwapAxes => vec![("Swap them", Box::new(State::swap_x_and_y))],
        Cure::RemoveKey(key) => {
            let key = key.clone();
            vec![("Remove this partition key", Box::new(move |state| state.remove_key(&key)))]
        }
        Cure::RemoveSource if state.selected_source().is_some_and(|source| source.layers.len() > 1) => {
            vec![(
                "Leave this layer out",
                Box::new(|state| {
                    state.selected.into_iter().for_each(|(source, layer)| state.tick(source, Some(layer), false))
                }),
            )]
        }
        Cure::RemoveSource => vec![(
            "Remove it",
            Box::new(|state| {
                state.selected.into_iter().for_each(|(selected, _)| state.remove_sources(|index, _| index == selected))
            }),
        )],
        Cure::Remedy(Remedy::SkipBadRows) => vec![set("Skip the rows that cannot be read", "skip-bad-rows", "true")],
        Cure::Remedy(Remedy::SetSourceCrs) if could_be_degrees(state) => {
            vec![("It is longitude and latitude (WGS 84)", Box::new(|state| state.correct_crs("EPSG:4326")))]
        }
        // A latitude that is out of range is often a longitude.
        Cure::Remedy(Remedy::SetSourceCrs) if has_bad_row && state.x_and_y().is_some() => {
            vec![("X and Y are swapped", Box::new(State::swap_x_and_y))]
        }
        Cure::Remedy(Remedy::SetMissingCrs) => vec![(
            "Use it only where the CRS is missing",
            Box::new(|state| {
                state.set("missing-crs", &state.value("source-crs"));
                state.set::<&str>("source-crs", &[]);
            }),
        )],
        Cure::Remedy(Remedy::DropMeasures) => {
            vec![set("Drop the measures", "drop-m", "true"), set("Write GeoParquet 2.0", "geoparquet-version", "2.0")]
        }
        Cure::Remedy(Remedy::SetDecimalSeparator) => vec![
            correct("1,234 is over a thousand", "decimal-separator", "point"),
            correct("1,234 is under two", "decimal-separator", "comma"),
        ],
        Cure::Remedy(Remedy::AllowSchemaChange) => vec![set("Allow the columns to differ", "schema-change", "full")],
        Cure::Remedy(Remedy::SetTargetCrs) => vec![
            set("Reproject all to WGS 84", "to-crs", "EPSG:4326"),
            ("Choose another CRS…", Box::new(|state| state.dialog = Some(Dialog::Crs("to-crs")))),
        ],
        Cure::Remedy(Remedy::ChooseLayers) => vec![
            ("Save to a folder", Box::new(State::save_to_a_folder)),
            ("Merge them", Box::new(|state| state.switch("merge", true))),
        ],
        Cure::Remedy(Remedy::SetDateFormat(column)) => {
            let read = |label, day_first| -> Action {
                let (column, wanted) = (column.clone(), state.date_type(column, day_first));
                (label, Box::new(move |state| state.set_for_column("type", &column, Some(&wanted))))
            };
            vec![read("The day is first", true), read("The month is first", false)]
        }
        _ => Vec::new(),
    };
    let (kept, label) = (
        trouble.clone(),
        match trouble.cure {
            Cure::Encoding(_) => "It reads correctly",
            Cure::Remedy(Remedy::SetSourceCrs) if state.selected_layer().is_some_and(LayerState::lacks_crs) => {
                "Keep it unknown"
            }
            Cure::Remedy(Remedy::SetSourceCrs) => "Keep this CRS",
            Cure::SwapAxes => "They are right as they are",
            _ => "Keep it as text",
        },
    );
    actions.extend((!trouble.stops_job).then(|| -> Action { (label, Box::new(move |state| state.dismiss(&kept))) }));
    actions
}

/// The encodings that can decode the bytes, each with what it makes of them. Choosing one again confirms it.
fn encodings(ui: &mut Ui, state: &mut State, trouble: &Trouble, bytes: &[u8]) {
    let current = state.correction("encoding");
    ui.label("Which of these reads correctly?");
    // Once there are rows to check, they need the room.
    let height = ROW * if state.focus().is_some_and(|focus| focus.estimate.rows > 0) { 4.5 } else { 10.5 };
    let last_height = egui::Id::unique("height of the encodings");
    let is_resized = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(last_height), height)) != height;
    ScrollArea::vertical().id_salt("encodings").max_height(height).min_scrolled_height(height).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (name, script) in ENCODINGS {
            let Some(text) =
                Decoder::named(name).ok().and_then(|decoder| Some(excerpt(decoder.decode(bytes)?.as_bytes())))
            else {
                continue;
            };
            let is_chosen = current.as_deref() == Some(name);
            let row = choice(ui, &format!("{script} ({name})"), &text, &format!("{script} · {name}"), is_chosen);
            if is_chosen && is_resized || row.clicked() {
                row.scroll_to_me(Some(egui::Align::Center));
            }
            match row.clicked() {
                true if is_chosen && !trouble.stops_job => state.dismiss(trouble),
                true => state.try_encoding(name, bytes),
                false => {}
            }
        }
    });
}

/// A row to choose, with a detail at its end.
fn choice(ui: &mut Ui, name: &str, text: &str, detail: &str, selected: bool) -> egui::Response {
    kit::list_row(ui, name, ROW, selected, |ui| {
        kit::split_row(
            ui,
            ROW,
            &mut (),
            |ui, ()| drop(ui.label(kit::muted(ui, detail).size(SMALL))),
            |ui, ()| drop(kit::line(ui, text)),
        )
    })
}

/// A search of PROJ's database. Gives the code of a system once it is chosen.
pub fn crs_search(ui: &mut Ui, state: &mut State, rows: f32, takes_focus: bool) -> Option<String> {
    let mut query = state.crs_search.query.clone();
    let field = kit::text_field(
        ui,
        "Search for a CRS",
        &mut query,
        "Search by name, country or code, such as British National Grid or 27700",
        false,
        false,
    );
    if field.changed() {
        state.search_crs(query);
    }
    let entered = super::dialogs::entered(ui, &field);
    if takes_focus {
        super::dialogs::focus_first(ui, &field);
    }
    let mut chosen = state.crs_search.found.first().filter(|_| entered).map(|crs| crs.code.clone());
    if !state.crs_search.found.is_empty() {
        ScrollArea::vertical().id_salt("systems").max_height(ROW * rows).min_scrolled_height(ROW * rows).show(
            ui,
            |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                let clicked = state
                    .crs_search
                    .found
                    .iter()
                    .enumerate()
                    // The first is marked, since Enter takes it.
                    .filter(|(at, crs)| {
                        choice(ui, &format!("{} {}", crs.code, crs.name), &crs.name, &crs.code, *at == 0).clicked()
                    })
                    .last();
                chosen = clicked.map(|(_, crs)| crs.code.clone()).or(chosen.take());
            },
        );
    } else if !state.crs_search.query.trim().is_empty() && state.is_settled() {
        ui.label(kit::muted(ui, "No CRS has that in its name, area or code."));
    }
    chosen.inspect(|_| state.search_crs(String::new()))
}
