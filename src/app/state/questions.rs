//! What the sample of an output gives reason to ask before it is converted, whether or not its layer is selected.

use geoparquet_writer::plan::Estimate;
use geoparquet_writer::run::{NoteKind, Remedy};
use geoparquet_writer::{Error, Job};

use super::State;
use super::problems::{Cure, Trouble};
use crate::map::{Doubt, Scene};

const CHOOSE_A_CRS: &str = "Choose the one that its coordinates are in. This does not reproject them.";

#[derive(Clone)]
pub struct Questions {
    /// The indices of the source and the layer, for each layer of the output.
    pub places: Vec<(usize, usize)>,
    /// The job that they are about, which the form may no longer be.
    job: Job,
    /// Begins a sentence about this output, where its job has several.
    prefix: String,
    /// The origin of the layer that has a bad row.
    bad_layer: Option<String>,
    /// Worst first, each with whether a finished job's notes would say it too.
    asked: Vec<(Trouble, bool)>,
}

impl Questions {
    /// `None` if there is nothing to ask.
    pub fn of(
        job: &Job,
        places: Vec<(usize, usize)>,
        prefix: String,
        estimate: &Estimate,
        scene: Option<&Scene>,
    ) -> Option<Self> {
        // After reprojecting, the scene is in another CRS than the source's.
        let mut doubt = scene.filter(|_| job.options.shape.to_crs.is_none()).and_then(|scene| doubt(estimate, scene));
        // Swapped axes also put latitudes out of range, which another CRS would not cure.
        let mut asked = Vec::from_iter(doubt.take_if(|doubt| doubt.cure == Cure::SwapAxes).map(|doubt| (doubt, false)));
        asked.extend(from_notes(estimate).map(|trouble| (trouble, true)));
        let asks_for_a_crs = asked.iter().any(|(trouble, _)| trouble.cure == Cure::Remedy(Remedy::SetSourceCrs));
        asked.extend(doubt.filter(|_| !asks_for_a_crs).map(|doubt| (doubt, false)));
        let bad_layer = match &estimate.first_bad {
            Some(Error::BadRow { origin, .. }) if !job.options.read.skip_bad_rows => Some(origin.clone()),
            _ => None,
        };
        (bad_layer.is_some() || !asked.is_empty()).then(|| Self { places, job: job.clone(), prefix, bad_layer, asked })
    }

    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.asked.iter().map(|(trouble, _)| trouble)
    }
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
                NoteKind::UnknownCrs | NoteKind::NotDegrees => format!("The source has no CRS. {CHOOSE_A_CRS}"),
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
    /// What the list of sources says of a ticked layer that has a question open.
    pub fn flag_of(&self, place: (usize, usize)) -> Option<&'static str> {
        let source = &self.sources[place.0];
        let state = Some(&source.layers[place.1]).filter(|state| state.ticked)?;
        let questions = self.preview.questions.iter().find(|questions| questions.places.contains(&place));
        let facts = [
            (state.undecodable().is_some() && !source.options.read.skip_bad_rows, "Check the text"),
            (questions.is_some_and(|of| of.bad_layer.as_ref() == Some(&state.entry.origin)), "Has bad rows"),
            (state.lacks_coordinates(), "No coordinates"),
            (state.lacks_crs(), "No CRS"),
        ];
        facts.into_iter().find_map(|(holds, flag)| holds.then_some(flag)).or_else(|| {
            Some(match questions?.troubles().find(|trouble| !self.is_dismissed(place, trouble))?.cure {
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
        for questions in self.preview.questions.iter().filter(|questions| questions.job == *job) {
            let is_answered = |doubt| self.is_dismissed(questions.places[0], doubt);
            let open = questions.asked.iter().filter(|(doubt, is_noted)| !is_noted && !is_answered(doubt));
            doubts.extend(open.map(|(doubt, _)| format!("{}{}", questions.prefix, doubt.text)));
        }
        doubts
    }
}
