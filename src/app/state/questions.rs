//! What a layer's sample gives reason to ask before it is converted, whether or not the layer is selected.

use geoparquet_writer::Job;
use geoparquet_writer::job::ReadOptions;
use geoparquet_writer::plan::Estimate;
use geoparquet_writer::run::{NoteKind, Remedy};

use super::State;
use super::layers::Place;
use super::problems::{Cure, Trouble, origin_of};
use crate::map::{Doubt, Scene};

const CHOOSE_A_CRS: &str = "Choose the one that its coordinates are in. This does not reproject them.";

#[derive(Clone)]
pub struct Questions {
    pub place: Place,
    /// The options that it was read with, which the form may no longer have.
    read: ReadOptions,
    has_bad_row: bool,
    /// Worst first, each with whether a finished job's notes would say it too.
    asked: Vec<(Trouble, bool)>,
}

impl Questions {
    /// `estimate` and `scene` are of the layer alone, in its own CRS.
    pub fn of(job: &Job, place: Place, estimate: &Estimate, scene: Option<&Scene>) -> Self {
        let mut doubt = scene.and_then(|scene| doubt(estimate, scene));
        // Swapped axes also put latitudes out of range, which another CRS would not cure.
        let mut asked = Vec::from_iter(doubt.take_if(|doubt| doubt.cure == Cure::SwapAxes).map(|doubt| (doubt, false)));
        asked.extend(from_notes(estimate).map(|trouble| (trouble, true)));
        let asks_for_a_crs = asked.iter().any(|(trouble, _)| trouble.cure == Cure::Remedy(Remedy::SetSourceCrs));
        asked.extend(doubt.filter(|_| !asks_for_a_crs).map(|doubt| (doubt, false)));
        let read = job.options.read.clone();
        Self { place, has_bad_row: estimate.first_bad.is_some() && !read.skip_bad_rows, read, asked }
    }
}

pub fn no_crs() -> String {
    format!("The source has no CRS. {CHOOSE_A_CRS}")
}

fn doubt(estimate: &Estimate, scene: &Scene) -> Option<Trouble> {
    let crs = estimate.output.schema.geometries.first()?.crs.as_ref()?;
    let of_crs =
        |sign: String| (sign + " If the CRS is wrong, choose the right one.", Cure::Remedy(Remedy::SetSourceCrs));
    let (text, cure) = match scene.doubt.as_ref()? {
        Doubt::LooksLikeDegrees => of_crs(format!("The coordinates look like degrees, but {crs} is not in degrees.")),
        Doubt::FarFromItsArea => of_crs(format!("The rows lie far outside the area that {crs} is made for.")),
        Doubt::Swapped(country) => (
            format!(
                "X and Y may be swapped. The rows are away from any mainland, and the other way round they would be in or near {country}."
            ),
            Cure::SwapAxes,
        ),
    };
    Some(Trouble { text, stops_job: false, cure })
}

fn from_notes(estimate: &Estimate) -> impl Iterator<Item = Trouble> {
    let asks = |remedy: &Remedy| {
        matches!(remedy, Remedy::SetSourceCrs | Remedy::SetDateFormat(_) | Remedy::SetDecimalSeparator)
    };
    estimate.notes.iter().filter_map(move |note| {
        Some(Trouble {
            cure: Cure::Remedy(note.remedy().filter(asks)?),
            text: match note.kind {
                NoteKind::UnknownCrs | NoteKind::NotDegrees => no_crs(),
                NoteKind::OutOfRange => {
                    format!("The CRS is in degrees, but some coordinates are too large for that. {CHOOSE_A_CRS}")
                }
                _ => format!("{note}."),
            },
            stops_job: false,
        })
    })
}

impl State {
    fn questions_at(&self, place: Place) -> Option<&Questions> {
        self.preview.questions.iter().find(|questions| questions.place == place)
    }

    /// The open questions about a ticked layer, each with whether a job's notes would say it too.
    fn open_questions(&self, place: Place) -> impl Iterator<Item = &(Trouble, bool)> {
        let state = self.layer_at(place).filter(|state| state.ticked && state.layer.is_ok());
        let asked = self.questions_at(place).into_iter().flat_map(|questions| &questions.asked);
        asked.filter(move |(trouble, _)| state.is_some_and(|state| !state.dismissed.contains(&trouble.text)))
    }

    pub(super) fn questions_about(&self, place: Place) -> impl Iterator<Item = &Trouble> {
        self.open_questions(place).map(|(trouble, _)| trouble)
    }

    /// What the list of sources says of a ticked layer that has a question open.
    pub fn flag_of(&self, place: Place) -> Option<&'static str> {
        let state = self.layer_at(place).filter(|state| state.ticked)?;
        let has_failed = self.failure_of(&self.sources[place.0]).and_then(origin_of) == Some(&state.entry.origin);
        let facts = [
            (state.undecodable().is_some() && !self.sources[place.0].options.read.skip_bad_rows, "Check the text"),
            (has_failed || self.questions_at(place).is_some_and(|questions| questions.has_bad_row), "Has bad rows"),
            (state.lacks_coordinates(), "No coordinates"),
            (state.lacks_crs(), "No CRS"),
        ];
        facts.into_iter().find_map(|(holds, flag)| holds.then_some(flag)).or_else(|| {
            Some(match self.questions_about(place).next()?.cure {
                Cure::SwapAxes => "Check X and Y",
                Cure::Remedy(Remedy::SetDateFormat(_)) => "Check the dates",
                Cure::Remedy(Remedy::SetDecimalSeparator) => "Check the numbers",
                _ => "Check the CRS",
            })
        })
    }

    /// The unanswered doubts about where a job's rows lie, for its result to repeat.
    pub(super) fn doubts_about(&self, job: &Job) -> Vec<String> {
        let mut doubts = Vec::new();
        for Questions { place, read, .. } in &self.preview.questions {
            let Some((state, source)) = self.layer_at(*place).zip(self.sources.get(place.0)) else { continue };
            let is_alone = job.sources.len() == 1 && source.layers.len() == 1;
            let prefix = if is_alone { String::new() } else { format!("{}: ", state.title) };
            if job.sources.contains(&source.path) && *read == job.options.read {
                let unnoted = self.open_questions(*place).filter(|(_, is_noted)| !is_noted);
                doubts.extend(unnoted.map(|(doubt, _)| format!("{prefix}{}", doubt.text)));
            }
        }
        doubts
    }
}
