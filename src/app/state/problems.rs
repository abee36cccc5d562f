//! The problems to show, each with its cure.

use geoparquet_writer::Error;
use geoparquet_writer::run::{Remedy, address};

use super::State;
use super::form::sentence;
use super::layers::{Place, undecodable};
use super::questions::no_crs;
use super::sources::Source;

const NO_COORDINATES: &str = "No coordinates were found. Choose X and Y, or WKT.";
const CHECK_THE_TEXT: &str = "Check that the text reads correctly.";
const NO_ENCODING: &str = "Some of the text cannot be read until its encoding is known.";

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
    /// The problem is another layer's, and is cured there.
    Show(Place),
    /// The destination is a dataset.
    Append,
    Remedy(Remedy),
}

impl Trouble {
    fn of(error: &Error, otherwise: Cure) -> Self {
        let cure = match error {
            Error::NoCoordinates { .. } => Some(Cure::Coordinates),
            Error::BadRow { row, .. } => undecodable(row).map(Cure::Encoding),
            _ => None,
        };
        let cure = cure.or(error.remedy().map(Cure::Remedy)).unwrap_or(otherwise);
        let text = match &cure {
            Cure::Coordinates => NO_COORDINATES.into(),
            Cure::Encoding(_) => NO_ENCODING.into(),
            _ => worded(error),
        };
        Self { text, stops_job: true, cure }
    }
}

/// The layer that a bad row is in.
pub(super) fn origin_of(error: &Error) -> Option<&String> {
    if let Error::BadRow { origin, .. } = error { Some(origin) } else { None }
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
    /// The bad row of a job that was opened to be fixed, until the source's options are changed.
    pub(super) fn failure_of(&self, source: &Source) -> Option<&Error> {
        self.failure.as_ref().filter(|(_, options)| *options == source.options).map(|(error, _)| error)
    }

    /// A merge, and a job that failed, may have a bad row in any of their layers.
    fn trouble_with_row(&self, error: &Error) -> Trouble {
        let at_fault = self.neighbours().find(|(_, state)| origin_of(error) == Some(&state.entry.origin));
        match at_fault.filter(|(place, _)| Some(*place) != self.selected && error.remedy() != Some(Remedy::SkipBadRows))
        {
            Some((place, _)) => Trouble { text: worded(error), stops_job: true, cure: Cure::Show(place) },
            None => Trouble::of(error, Cure::None),
        }
    }

    fn trouble_with_plan(&self, error: &Error) -> Trouble {
        let lacking = self.neighbours().filter(|(_, state)| state.ticked && state.lacks_crs());
        let lacking = lacking.map(|(place, _)| place).min_by_key(|place| Some(*place) != self.selected);
        match lacking.filter(|_| matches!(error, Error::CrsNeeded { .. } | Error::CrsDiffers { .. })) {
            Some(place) if Some(place) == self.selected => {
                return Trouble { text: no_crs(), stops_job: true, cure: Cure::Remedy(Remedy::SetSourceCrs) };
            }
            Some(place) => return Trouble { text: worded(error), stops_job: true, cure: Cure::Show(place) },
            // The layer is another source's.
            None if matches!(error, Error::CrsNeeded { .. }) => {
                return Trouble { text: worded(error), stops_job: true, cure: Cure::None };
            }
            None => {}
        }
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
        let skips = source.options.read.skip_bad_rows;
        if let Some(state) = state.filter(|state| state.ticked && state.layer.is_ok()) {
            let own = state.undecodable().filter(|_| !skips).map(|bytes| (NO_ENCODING, true, Cure::Encoding(bytes)));
            let tried = self.text_on_trial().map(|bytes| (CHECK_THE_TEXT, false, Cure::Encoding(bytes.clone())));
            let bare = state.lacks_coordinates().then_some((NO_COORDINATES, false, Cure::Coordinates));
            let own = own.or(tried).into_iter().chain(bare);
            found.extend(own.map(|(text, stops_job, cure)| Trouble { text: text.into(), stops_job, cure }));
        }
        if found.is_empty() {
            let bad = self.focus().and_then(|focus| focus.estimate.first_bad.as_ref()).filter(|_| !skips);
            let planned = self.preview.error.as_ref();
            let planned = planned.filter(|error| !matches!(error, Error::Exists(_) | Error::ForeignFiles { .. }));
            let bad = bad.or(self.failure_of(source)).map(|error| self.trouble_with_row(error));
            found.extend(bad.or_else(|| planned.map(|error| self.trouble_with_plan(error))));
        }
        for trouble in &mut found {
            // What a wrong encoding has made of the text is no use for trying another.
            if let (Cure::Encoding(bytes), Some(first)) =
                (&mut trouble.cure, state.and_then(|state| state.garbled.as_ref()))
                && std::str::from_utf8(bytes).is_ok()
            {
                bytes.clone_from(first);
            }
        }
        let questions = self.selected.into_iter().flat_map(|place| self.questions_about(place));
        let new = Vec::from_iter(questions.filter(|new| found.iter().all(|known| known.text != new.text)).cloned());
        found.extend(new);
        // Swapped axes also make rows fail as a wrong CRS would.
        if found.first().is_some_and(|first| first.cure == Cure::Remedy(Remedy::SetSourceCrs)) {
            found.sort_by_key(|trouble| trouble.cure != Cure::SwapAxes);
        }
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

    /// Stops showing a problem of the selected layer that does not stop the job.
    pub fn dismiss(&mut self, trouble: &Trouble) {
        let state = self.selected.and_then(|(source, layer)| self.sources.get_mut(source)?.layers.get_mut(layer));
        match trouble.cure {
            Cure::Encoding(_) => {
                self.trying = None;
                self.touch();
            }
            _ => state.into_iter().for_each(|state| state.dismissed.push(trouble.text.clone())),
        }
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
