//! What stands in the way of converting, and the problems to show with their cures.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use geoparquet_writer::Error;
use geoparquet_writer::run::{Problem, Remedy, address};

use super::State;
use super::form::sentence;
use super::questions::Questions;
use super::queue::Status;

/// How the reason ends for an output that exists. The footer makes a link of it.
pub const OVERWRITE: &str = "overwrite it";

const NO_COORDINATES: &str = "No coordinates were found. Choose X and Y, or WKT.";
const NO_ENCODING: &str = "Some of the text cannot be read until its encoding is known.";

/// Why Convert is disabled.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub reason: String,
    pub kind: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// Nothing is wrong, but there is nothing to do.
    Idle,
    /// The output is already there.
    Exists,
    Fault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub text: String,
    /// Whether the job would fail, and not only say something.
    pub stops_job: bool,
    pub cure: Cure,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cure {
    None,
    RemoveSource,
    Coordinates,
    SwapAxes,
    /// A partition key that the layer has no column for.
    RemoveKey(String),
    Encoding(Garbled),
    /// The destination is a dataset.
    Append,
    Remedy(Remedy),
}

/// Text to try encodings on.
#[derive(Clone, Debug, PartialEq)]
pub struct Garbled {
    pub origin: String,
    pub bytes: Vec<u8>,
}

impl Trouble {
    pub(super) fn of(error: &Error, otherwise: Cure) -> Self {
        let cure = match error {
            Error::NoCoordinates { .. } => Cure::Coordinates,
            _ => undecodable(error).map(Cure::Encoding).or(error.remedy().map(Cure::Remedy)).unwrap_or(otherwise),
        };
        let text = match &cure {
            Cure::Coordinates => NO_COORDINATES.into(),
            Cure::Encoding(_) => NO_ENCODING.into(),
            _ => worded(error),
        };
        Self { text, stops_job: true, cure }
    }
}

fn undecodable(error: &Error) -> Option<Garbled> {
    let Error::BadRow { origin, row } = error else { return None };
    let Problem::Undecodable { bytes, .. } = &row.problem else { return None };
    Some(Garbled { origin: origin.clone(), bytes: bytes.clone() })
}

/// An error as a sentence, with a setting under its label.
pub fn worded(error: &Error) -> String {
    let text = match error {
        Error::InvalidOption { option, value, reason } => {
            format!("{}: '{value}' is not valid: {reason}", super::form::setting(option).label)
        }
        other => other.to_string(),
    };
    sentence(text.trim_end_matches('.')) + "."
}

impl State {
    /// A source that is still opening is no blocker: Convert waits for it.
    pub fn blocker(&self) -> Option<Blocker> {
        let unreadable = || {
            let broken = |source: &&super::sources::Source| !source.is_opening() && source.is_broken();
            self.sources.iter().find(broken).map(|source| format!("{} needs attention first", source.name()))
        };
        let needs_an_encoding = || {
            let [source] = self.sources.as_slice() else { return None };
            let state =
                source.ticked().find(|state| !source.options.read.skip_bad_rows && state.undecodable().is_some())?;
            Some(format!("Choose the encoding of {} first", state.entry.name))
        };
        let opening = self.sources.iter().any(super::sources::Source::is_opening);
        let (kind, reason) = if self.sources.is_empty() {
            (Obstacle::Idle, "Open a source to begin".into())
        } else if let Some((label, problem)) = self.form.first_problem() {
            (Obstacle::Fault, format!("{label}: {problem}"))
        } else if let Some(reason) = unreadable().or(self.no_drafts.clone().filter(|_| !opening)) {
            (Obstacle::Fault, reason)
        } else if let Some(label) = self.already_appended() {
            (Obstacle::Idle, format!("{label} is added. To add its rows a second time, reload the sources"))
        } else if let Some(reason) = needs_an_encoding().filter(|_| !opening) {
            (Obstacle::Fault, reason)
        } else {
            match self.preview.error.as_ref().filter(|_| !opening && self.is_planned())? {
                // The overwrite question names these files, and agreeing to it counts as force.
                Error::ForeignFiles { .. } => return None,
                Error::Exists(path) => {
                    (Obstacle::Exists, format!("{}, change the name or {OVERWRITE}", self.taken(path)))
                }
                Error::InsideDataset(dataset) => (Obstacle::Fault, format!("{} is a dataset", address::name(dataset))),
                error => (Obstacle::Fault, worded(error)),
            }
        };
        Some(Blocker { reason, kind })
    }

    /// Begins the sentence about an output that exists, which this window may just have saved with others.
    fn taken(&self, path: &Path) -> String {
        let reports = self.queue.entries.iter().filter_map(|entry| match &entry.status {
            Status::Done(report) => Some(report),
            _ => None,
        });
        let saved: HashSet<&Path> = reports.flat_map(|report| &report.outputs).map(PathBuf::as_path).collect();
        // The destination above shows a long name, which here would leave no room for the rest.
        let name = Some(address::name(path)).filter(|name| name.chars().count() <= 20).unwrap_or("The output".into());
        let folder = self.destination.path();
        match (saved.contains(path), saved.iter().filter(|other| other.parent() == Some(&folder)).count()) {
            (false, _) => format!("{name} is already there. To convert"),
            (true, ..2) => format!("{name} is saved. To convert again"),
            (true, all) => format!("{all} outputs are saved. To convert again"),
        }
    }

    fn trouble_with_plan(&self, error: &Error) -> Trouble {
        let is_the_destination = matches!(error, Error::InsideDataset(dataset) if *dataset == self.destination.path());
        if is_the_destination && !self.is_on("append") {
            return Trouble::of(error, Cure::Append);
        }
        let mut trouble = Trouble::of(error, self.key_at_fault(error).map_or(Cure::None, Cure::RemoveKey));
        // The dataset's keys and columns are nowhere in the form, so it must be named.
        if self.is_on("append") {
            trouble.text =
                format!("The rows cannot be appended to {}. {}", address::name(&self.destination.path()), trouble.text);
        }
        trouble
    }

    /// The problems of the selected source and layer, worst first.
    pub fn troubles(&self) -> Vec<Trouble> {
        let Some(source) = self.selected_source() else { return Vec::new() };
        let state = self.selected_layer();
        let mut found = Vec::from_iter(source.error.iter().map(|error| Trouble::of(error, Cure::RemoveSource)));
        found.extend(
            state.and_then(|state| state.layer.as_ref().err()).map(|error| Trouble::of(error, Cure::RemoveSource)),
        );
        if !source.options.read.skip_bad_rows && found.is_empty() {
            // A merge's first bad row may be another layer's.
            let own = state
                .and_then(|state| Some(Garbled { origin: state.entry.origin.clone(), bytes: state.undecodable()? }));
            let own = own.map(|own| Trouble { text: NO_ENCODING.into(), stops_job: true, cure: Cure::Encoding(own) });
            let first = self.focus().and_then(|focus| focus.estimate.first_bad.as_ref());
            found.extend(own.or(first.map(|error| Trouble::of(error, Cure::None))));
        }
        if state.is_some_and(|state| state.ticked && state.layer.is_ok() && state.lacks_coordinates()) {
            found.push(Trouble { text: NO_COORDINATES.into(), stops_job: false, cure: Cure::Coordinates });
        }
        let failure = self.failure.as_ref().filter(|(_, options)| found.is_empty() && *options == source.options);
        found.extend(failure.map(|(error, _)| Trouble::of(error, Cure::None)));
        let planned = self
            .preview
            .error
            .as_ref()
            .filter(|error| found.is_empty() && !matches!(error, Error::Exists(_) | Error::ForeignFiles { .. }));
        found.extend(planned.map(|error| self.trouble_with_plan(error)));
        if let Some((_, garbled)) = self.trying.as_ref().filter(|(place, _)| Some(*place) == self.selected)
            && !found.iter().any(|trouble| matches!(trouble.cure, Cure::Encoding(_)))
        {
            let (text, cure) = ("Check that the text reads correctly.".into(), Cure::Encoding(garbled.clone()));
            found.insert(
                found.iter().take_while(|trouble| trouble.stops_job).count(),
                Trouble { text, stops_job: false, cure },
            );
        }
        for trouble in &mut found {
            // What a wrong encoding has made of the text is no use for trying another.
            if let Cure::Encoding(garbled) = &mut trouble.cure
                && let Some(first) =
                    state.filter(|state| state.entry.origin == garbled.origin).and_then(|state| state.garbled.as_ref())
                && std::str::from_utf8(&garbled.bytes).is_ok()
            {
                garbled.bytes.clone_from(first);
            }
        }
        let questions = self.focus().and_then(|focus| focus.questions.as_ref());
        found.extend(questions.into_iter().flat_map(Questions::troubles).cloned());
        found.retain(|trouble| !self.selected.is_some_and(|place| self.is_dismissed(place, trouble)));
        // The list of sources already says where the file is.
        let folder = source
            .path
            .parent()
            .map(|folder| format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR))
            .filter(|folder| folder.len() > 1 && !address::is_url(&source.path));
        found
            .iter_mut()
            .zip(folder.iter().cycle())
            .for_each(|(trouble, folder)| trouble.text = trouble.text.replace(folder, ""));
        found
    }

    /// Stops showing a problem of the selected output that does not stop the job.
    pub fn dismiss(&mut self, trouble: &Trouble) {
        if let Cure::Encoding(_) = trouble.cure {
            self.trying = None;
            return;
        }
        let questions = self.focus().and_then(|focus| focus.questions.as_ref());
        for (source, layer) in questions.map(|questions| questions.places.clone()).unwrap_or_default() {
            let state = self.sources.get_mut(source).and_then(|source| source.layers.get_mut(layer));
            state.into_iter().for_each(|state| state.dismissed.push(trouble.text.clone()));
        }
    }

    pub(super) fn is_dismissed(&self, (source, layer): (usize, usize), trouble: &Trouble) -> bool {
        let state = self.sources.get(source).and_then(|source| source.layers.get(layer));
        !trouble.stops_job && state.is_some_and(|state| state.dismissed.contains(&trouble.text))
    }

    /// The type that reads a column's dates with the day or the month first, by the look of its first value.
    pub fn date_type(&self, column: &str, day_first: bool) -> String {
        let example = self
            .source_columns()
            .iter()
            .position(|name| name == column)
            .and_then(|at| self.selected_layer()?.sample.as_ref()?.example(at));
        date_type(&example.unwrap_or_default(), day_first)
    }
}

fn date_type(example: &str, day_first: bool) -> String {
    let separator = example.chars().find(|c| "./-".contains(*c)).unwrap_or('/');
    let date = if day_first { ["%d", "%m", "%Y"] } else { ["%m", "%d", "%Y"] }.join(&separator.to_string());
    let (hour, half) = if example.to_uppercase().ends_with('M') { ("%I", " %p") } else { ("%H", "") };
    match example.matches(':').count() {
        0 => format!("date:{date}"),
        1 => format!("timestamp:{date} {hour}:%M{half}"),
        _ => format!("timestamp:{date} {hour}:%M:%S%.f{half}"),
    }
}

#[cfg(test)]
mod tests {
    use super::date_type;

    #[test]
    fn a_date_s_pattern_follows_its_look() {
        assert_eq!(date_type("01.02.2024", true), "date:%d.%m.%Y");
        assert_eq!(date_type("1/2/2024 3:04 PM", false), "timestamp:%m/%d/%Y %I:%M %p");
    }
}
