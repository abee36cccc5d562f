//! A source that is GeoParquet: its facts, its validation, and what can be done with it.

use eframe::egui::Ui;
use geoparquet_writer::geometry::{Crs, Rect};
use geoparquet_writer::run::units::{counted, grouped, size};

use crate::look::kit::{self, Tone};
use crate::state::State;
use crate::state::form::choice_label;
use crate::state::problems::worded;

type Offer = (&'static str, &'static str, fn(&mut State, std::path::PathBuf));

const OFFERS: [Offer; 3] = [
    ("Rewrite", "Write a copy with ZSTD and spatial order, or with any parameters.", |state, _| state.rewrite()),
    ("Append to it", "Add the rows of other sources, in this dataset's layout.", State::append_to),
    ("Compact", "Merge each partition's small files, and split oversized ones.", State::compact),
];

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some((path, parquet)) =
        state.selected_source().and_then(|source| Some((source.path.clone(), source.parquet.as_ref()?)))
    else {
        return;
    };
    let (facts, mut chosen, mut validates) = (&parquet.facts, None, false);
    let total = |of: fn(&geoparquet_writer::inspect::FileFacts) -> u64| facts.files.iter().map(of).sum::<u64>();
    kit::page(ui, "parquet", |ui| {
        let codecs = facts
            .codecs
            .iter()
            .map(|codec| if codec == "uncompressed" { codec.clone() } else { choice_label(codec) })
            .collect::<Vec<_>>()
            .join(", ");
        kit::figures(
            ui,
            &[
                (
                    "Rows",
                    grouped(total(|file| file.rows)),
                    format!("in {}", counted(total(|file| file.row_groups as u64), "row group")),
                ),
                (
                    "Size",
                    size(total(|file| file.bytes)),
                    format!("{}, {codecs}", counted(facts.files.len() as u64, "file")),
                ),
                (
                    "GeoParquet",
                    Some(facts.geoparquet_versions.join(", "))
                        .filter(|text| !text.is_empty())
                        .unwrap_or("No metadata".into()),
                    format!("in Parquet format {}", facts.format_versions.join(", ")),
                ),
            ],
        );
        let crs = state.selected_layer().and_then(|state| state.layer.as_ref().ok()?.geometries.first()?.crs.as_ref());
        let boxes: Vec<Rect> = facts.files.iter().filter_map(|file| file.bbox).map(Rect::from_bounds).collect();
        let extent = Rect::around(&boxes)
            .bounds()
            .map(|sides| super::map::ranges(sides, if crs.is_some_and(Crs::is_in_degrees) { 4 } else { 1 }));
        let folders = facts.files.first().and_then(|file| file.path.parent()?.strip_prefix(&path).ok());
        let lines = [
            ("CRS", Some(crs.map_or("Unknown".into(), super::map::crs_text))),
            ("Extent", extent),
            (
                "Folders",
                folders.filter(|path| path.iter().next().is_some()).map(|path| format!("Such as {}", path.display())),
            ),
            ("Written by", Some(facts.writers.join(", "))),
        ];
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            for (name, value) in lines.into_iter().filter_map(|(name, value)| Some((name, value?))) {
                kit::fact(ui, name, &value);
            }
        });
        match &parquet.validation {
            None if parquet.is_validating() => kit::remark(ui, Tone::Neutral, "Validating…", |_| {}),
            None => validates = kit::button(ui, "Download and validate every row").clicked(),
            Some(Ok(validation)) => super::result::validation(ui, validation),
            Some(Err(error)) => kit::remark(ui, Tone::Danger, &worded(error), |_| {}),
        }
        let is_dataset = facts.files.iter().all(|file| file.path != path);
        kit::card(ui, |ui| {
            for (index, (name, about, act)) in OFFERS.into_iter().enumerate() {
                let applies = index == 0 || is_dataset;
                let button = |ui: &mut Ui, (): &mut ()| {
                    chosen =
                        ui.add_enabled_ui(applies, |ui| kit::button(ui, name)).inner.clicked().then_some(act).or(chosen)
                };
                kit::split_row(ui, 34.0, &mut (), button, |ui, ()| {
                    drop(kit::paragraph(
                        ui,
                        kit::muted(ui, if applies { about } else { "Only for a dataset, which is a folder of files." }),
                    ))
                });
            }
        });
    });
    if let Some((source, _)) = state.selected.filter(|_| validates) {
        state.sources[source].validate(&state.wake);
    }
    chosen.into_iter().for_each(|act| act(state, path.clone()));
}
