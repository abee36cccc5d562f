//! A job of the queue: its progress, its result or its error.

use eframe::egui::{self, Frame, RichText, Ui};
use geoparquet_writer::inspect::Validation;
use geoparquet_writer::run::Remedy;
use geoparquet_writer::run::units::{counted, duration, grouped, size};
use geoparquet_writer::{Error, Report};

use super::map::MapView;
use crate::look::icons;
use crate::look::kit::{self, Tone};
use crate::look::tokens::{DISPLAY, RADIUS, SMALL, palette, strong_font};
use crate::state::check::Check;
use crate::state::problems::worded;
use crate::state::queue::{Entry, Status};
use crate::state::snippets::snippets;
use crate::state::{Effect, State};

const LISTED: usize = 10;

/// What a click in this view asks for, which waits until the entry is no longer borrowed.
enum Ask {
    Cancel,
    Edit,
    TryAgain { skip_bad_rows: bool },
    Reveal(std::path::PathBuf),
    Copy(String, &'static str),
}

pub fn show(ui: &mut Ui, state: &mut State, map: &mut MapView) {
    let Some((index, entry)) = state.queue.shown.and_then(|index| Some((index, state.queue.entries.get(index)?)))
    else {
        return kit::placeholder(ui, "Press Convert, and the result appears here.");
    };
    let mut ask = None;
    kit::page(ui, "result", |ui| {
        ask = match &entry.status {
            Status::Waiting | Status::Running => under_way(ui, state, entry),
            Status::Failed(error) => failed(ui, entry, error),
            Status::Done(report) => done(ui, state, entry, report, map),
        }
    });
    match ask {
        Some(Ask::Cancel) => state.queue.cancel(index),
        Some(Ask::Edit) => state.edit_job(index),
        Some(Ask::TryAgain { skip_bad_rows }) => state.try_again(index, skip_bad_rows),
        Some(Ask::Reveal(path)) => state.effects.push(Effect::Reveal(path)),
        Some(Ask::Copy(text, what)) => state.copy(text, what),
        None => {}
    }
}

fn title(ui: &mut Ui, text: &str, entry: &Entry) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        kit::line(ui, RichText::new(text).font(strong_font(DISPLAY - 2.0)));
        kit::line(ui, kit::muted(ui, entry.work.output().display().to_string()));
    });
}

fn under_way(ui: &mut Ui, state: &State, entry: &Entry) -> Option<Ask> {
    if matches!(entry.status, Status::Waiting) {
        title(ui, &format!("Waiting: {}", entry.label), entry);
    } else {
        let pace = state.queue.pace();
        let subject = Some(&pace.progress.subject)
            .filter(|subject| !subject.is_empty() && !subject.contains(['/', '\\']))
            .unwrap_or(&entry.label);
        title(ui, &format!("{}: {subject}", pace.progress.stage), entry);
        kit::meter(ui, ui.available_width(), pace.progress.fraction.unwrap_or(0.0) as f32, palette(ui).accent);
        let rate = pace.rows_per_second.map_or("…".into(), |rate| grouped(super::sidebar::rounded(rate as u64)));
        let done = pace.progress.fraction.map_or(String::new(), |done| format!("{:.0}% of this stage", done * 100.0));
        let left =
            pace.seconds_left.map_or("…".into(), |seconds| duration(seconds.max(1.0).round()).replace(".0", ""));
        let mut figures = vec![
            ("Rows", grouped(pace.progress.rows), done),
            ("Speed", rate, "rows a second".into()),
            ("Time left", left, "in this stage".into()),
        ];
        figures
            .extend(entry.work.is_in_a_bucket().then(|| ("Uploaded", size(pace.progress.uploaded), "so far".into())));
        kit::figures(ui, &figures);
    }
    kit::button(ui, "Cancel").clicked().then_some(Ask::Cancel)
}

fn failed(ui: &mut Ui, entry: &Entry, error: &Error) -> Option<Ask> {
    let cancelled = *error == Error::Cancelled;
    title(ui, &format!("{}: {}", if cancelled { "Cancelled" } else { "Failed" }, entry.label), entry);
    if !cancelled {
        kit::banner(ui, Tone::Danger, &worded(error), |_| {});
    }
    if error.left_nothing() {
        kit::paragraph(ui, kit::muted(ui, "This job wrote nothing, and what was at its destination is untouched."));
    }
    let row = ui.horizontal_wrapped(|ui| {
        let can_skip = matches!(error, Error::BadRow { .. }) && error.remedy() == Some(Remedy::SkipBadRows);
        let skips = can_skip && entry.can_try_again() && kit::primary(ui, "Skip bad rows and try again").clicked();
        let needs_encoding = error.remedy() == Some(Remedy::SetEncoding) && entry.can_be_edited();
        if needs_encoding && kit::primary(ui, "Choose the encoding").clicked() {
            return Some(Ask::Edit);
        }
        let repeats = entry.can_try_again() && kit::button(ui, "Try again").clicked();
        edit(ui, entry).or((skips || repeats).then_some(Ask::TryAgain { skip_bad_rows: skips }))
    });
    row.inner
}

fn edit(ui: &mut Ui, entry: &Entry) -> Option<Ask> {
    let button = |ui: &mut Ui| {
        kit::button_with(ui, icons::PENCIL, "Edit this job")
            .on_hover_text("Puts its sources and parameters back in the form, in place of those that are there.")
    };
    (entry.can_be_edited() && button(ui).clicked()).then_some(Ask::Edit)
}

fn done(ui: &mut Ui, state: &State, entry: &Entry, report: &Report, map: &mut MapView) -> Option<Ask> {
    title(ui, &format!("Done: {}", entry.label), entry);
    let rows_in =
        Some(report.left_out().map(|(rows, why)| format!("{} {why}", grouped(rows))).collect::<Vec<_>>().join(", "))
            .filter(|text| !text.is_empty());
    kit::figures(
        ui,
        &[
            (
                "Rows written",
                grouped(report.rows_written),
                rows_in.unwrap_or(format!("of {} read", grouped(report.rows_read))),
            ),
            (
                "Size",
                size(report.bytes_written()),
                format!("{}, from {}", counted(report.files.len() as u64, "file"), size(report.source_bytes)),
            ),
            ("Time", duration(report.seconds), "from start to finish".into()),
        ],
    );
    let shown = if let [only] = report.files.as_slice() { &only.path } else { entry.work.output() };
    let actions = ui.horizontal(|ui| {
        let ask = if entry.work.is_in_a_bucket() {
            let copy = kit::button_with(ui, icons::COPY, "Copy the address");
            copy.clicked().then(|| Ask::Copy(shown.display().to_string(), "the address"))
        } else {
            kit::button_with(ui, icons::FOLDER_OPEN, "Show in folder").clicked().then(|| Ask::Reveal(shown.clone()))
        };
        edit(ui, entry).or(ask)
    });
    let mut ask = actions.inner;
    entry.doubts.iter().for_each(|doubt| kit::remark(ui, Tone::Warning, doubt, |_| {}));
    entry.work.effect().into_iter().for_each(|effect| kit::remark(ui, Tone::Neutral, effect, |_| {}));
    report
        .skipped
        .iter()
        .take(LISTED)
        .for_each(|row| kit::remark(ui, Tone::Warning, &format!("Skipped {}: {}.", row.place, row.cause), |_| {}));
    if report.skipped.len() > LISTED
        && kit::link(ui, &format!("Copy the list of {}", counted(report.skipped.len() as u64, "skipped row"))).clicked()
    {
        ask = Some(Ask::Copy(
            report.skipped.iter().map(|row| format!("{}\t{}\t{}\n", row.source, row.place, row.cause)).collect(),
            "the skipped rows",
        ));
    }
    match &entry.check {
        None if entry.work.is_in_a_bucket() => {
            kit::remark(ui, Tone::Good, "Uploaded, with a checksum on every part.", |_| {})
        }
        None => kit::remark(
            ui,
            Tone::Neutral,
            if state.queue.is_busy() { "It will be validated when the queue is done." } else { "Validating…" },
            |_| {},
        ),
        Some(Err(error)) => {
            kit::remark(ui, Tone::Warning, &format!("It could not be validated. {}", worded(error)), |_| {})
        }
        Some(Ok(check)) if check.validation.files > 0 => {
            validation(ui, &check.validation);
            let crs = check.largest.crs.as_ref().filter(|_| report.outputs.len() == 1 && !entry.has_doubtful_crs());
            crs.into_iter().for_each(|crs| {
                kit::remark(ui, Tone::Good, &format!("Its CRS is {}.", super::map::crs_text(crs)), |_| {})
            });
        }
        Some(Ok(_)) => {}
    }
    super::output::notes(ui, &report.notes, report.layers);
    if let Some(Ok(Check { largest, .. })) = &entry.check
        && largest.boxes.len() > 1
    {
        let focus = state.focus().filter(|focus| focus.estimate.output.target == largest.output);
        map.show_boxes(ui, largest, focus.and_then(|focus| focus.scene.as_ref()), &state.wake);
    }
    for (tool, code) in snippets(&entry.work, report) {
        let copy = |ui: &mut Ui, ask: &mut Option<Ask>| {
            *ask = kit::icon_button(ui, icons::COPY, &format!("Copy the code for {tool}"))
                .clicked()
                .then(|| Ask::Copy(code.clone(), "the code"))
                .or(ask.take())
        };
        Frame::new()
            .fill(palette(ui).chrome)
            .corner_radius(RADIUS + 2)
            .inner_margin(egui::Margin { left: 12, right: 6, top: 4, bottom: 10 })
            .show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                kit::split_row(ui, 24.0, &mut ask, copy, |ui, _| kit::caption(ui, &format!("Open it in {tool}")));
                ui.add(egui::Label::new(RichText::new(&code).monospace().size(SMALL)).wrap().selectable(true));
            });
    }
    ask
}

pub fn validation(ui: &mut Ui, validation: &Validation) {
    let read = format!("{} in {}", counted(validation.rows, "row"), counted(validation.files as u64, "file"));
    match validation.is_valid() {
        true => kit::remark(ui, Tone::Good, &format!("Valid GeoParquet: checked {read}."), |_| {}),
        false => kit::remark(ui, Tone::Danger, &format!("Not valid GeoParquet: checked {read}."), |_| {}),
    }
    validation
        .errors
        .iter()
        .take(LISTED)
        .for_each(|finding| kit::remark(ui, Tone::Danger, &finding.to_string(), |_| {}));
    validation.advice.iter().take(LISTED).for_each(|finding| {
        kit::remark(ui, Tone::Neutral, &format!("{}.", crate::state::form::sentence(&finding.message)), |_| {})
    });
}
