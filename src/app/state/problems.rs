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

/// Why Convert is disabled.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub reason: String,
    /// Whether it is only that the output is already there.
    pub exists: bool,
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
    /// With the bytes to try encodings on.
    Encoding(Vec<u8>),
    Remedy(Remedy),
}

impl Trouble {
    pub(super) fn of(error: &Error, otherwise: Cure) -> Self {
        let cure = match error {
            Error::NoCoordinates { .. } => Cure::Coordinates,
            _ => undecodable(error).map(Cure::Encoding).or(error.remedy().map(Cure::Remedy)).unwrap_or(otherwise),
        };
        let text = match &cure {
            Cure::Coordinates => "No coordinates were found. Choose X and Y, or WKT.".into(),
            Cure::Encoding(_) => "Some of the text cannot be read until its encoding is known.".into(),
            _ => worded(error),
        };
        Self { text, stops_job: true, cure }
    }
}

fn undecodable(error: &Error) -> Option<Vec<u8>> {
    let Error::BadRow { row, .. } = error else { return None };
    if let Problem::Undecodable { bytes, .. } = &row.problem { Some(bytes.clone()) } else { None }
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
            let (source, bad) = (self.selected_source()?, self.focus()?.estimate.first_bad.as_ref()?);
            undecodable(bad).filter(|_| self.sources.len() == 1 && !source.options.read.skip_bad_rows)
        };
        let opening = self.sources.iter().any(super::sources::Source::is_opening);
        let reason = if self.sources.is_empty() {
            "Open a source to begin".into()
        } else if let Some((label, problem)) = self.form.first_problem() {
            format!("{label}: {problem}")
        } else if let Some(reason) = unreadable().or(self.no_drafts.clone().filter(|_| !opening)) {
            reason
        } else if let Some(label) = self.already_appended() {
            format!("{label} is already added. To add its rows a second time, reload the sources")
        } else if self.is_planned() && needs_an_encoding().is_some() {
            "Choose the text's encoding first".into()
        } else {
            return match self.preview.error.as_ref().filter(|_| !opening && self.is_planned())? {
                // The overwrite question names these files, and agreeing to it counts as force.
                Error::ForeignFiles { .. } => None,
                Error::Exists(path) => Some(Blocker {
                    reason: format!("{}, change the name or {OVERWRITE}", self.taken(path)),
                    exists: true,
                }),
                error => Some(Blocker { reason: worded(error), exists: false }),
            };
        };
        Some(Blocker { reason, exists: false })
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
        let estimate = self.focus().map(|focus| &focus.estimate);
        let bad =
            estimate.and_then(|estimate| estimate.first_bad.clone()).filter(|_| !source.options.read.skip_bad_rows);
        found.extend(bad.map(|error| Trouble::of(&error, Cure::None)));
        let failure = self.failure.as_ref().filter(|(_, options)| found.is_empty() && *options == source.options);
        found.extend(failure.map(|(error, _)| Trouble::of(error, Cure::None)));
        let planned = self
            .preview
            .error
            .as_ref()
            .filter(|error| found.is_empty() && !matches!(error, Error::Exists(_) | Error::ForeignFiles { .. }));
        found.extend(planned.map(|error| self.trouble_with_plan(error)));
        if let Some(bytes) = source
            .undecodable
            .clone()
            .filter(|_| !found.iter().any(|trouble| matches!(trouble.cure, Cure::Encoding(_))))
        {
            found.push(Trouble {
                text: "Check in the table that the text reads correctly.".into(),
                stops_job: false,
                cure: Cure::Encoding(bytes),
            });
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
        if let (Cure::Encoding(_), Some((source, _))) = (&trouble.cure, self.selected) {
            self.sources[source].undecodable = None;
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
