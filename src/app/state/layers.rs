//! A layer in the window: its tick, its sample, and what it is known to need.

use std::sync::Arc;

use geoparquet_writer::geometry::Crs;
use geoparquet_writer::plan::Sample;
use geoparquet_writer::run::{BadRow, Problem};
use geoparquet_writer::source::{Layer, LayerEntry};
use geoparquet_writer::{Error, Monitor, Options, Result};

use super::background::{Background, Wake, discard, poll};
use super::preview::TableColumn;

/// The indices of a source and of one of its layers.
pub type Place = (usize, usize);

pub struct LayerState {
    pub entry: LayerEntry,
    /// Its name, or the end of its path where another layer has that name.
    pub title: String,
    pub ticked: bool,
    pub layer: Result<Arc<Layer>>,
    pub sample: Option<Arc<Sample>>,
    /// The first text that could not be decoded, to try encodings on. It outlasts its cure.
    pub garbled: Option<Vec<u8>>,
    /// To choose coordinates by: its first rows, if it is a table that has had none.
    pub first_rows: Option<Arc<[TableColumn]>>,
    /// The texts of the questions that were answered with "keep it".
    pub dismissed: Vec<String>,
    sampling: Option<Background<Sample>>,
}

impl LayerState {
    pub(super) fn new(entry: LayerEntry, title: String, layer: Result<Layer>, options: &Options) -> Self {
        let (ticked, layer) = (entry.is_taken_by_default(), layer.map(Arc::new));
        let (sample, garbled, first_rows, dismissed, sampling) = Default::default();
        let mut state = Self { entry, title, ticked, layer, sample, garbled, first_rows, dismissed, sampling };
        state.first_rows = state.lacks_coordinates().then(|| self::first_rows(&state.entry, options)).flatten();
        state.garbled = state.undecodable();
        state
    }

    pub fn lacks_coordinates(&self) -> bool {
        self.layer
            .as_ref()
            .map_or_else(|error| matches!(error, Error::NoCoordinates { .. }), |layer| layer.lacks_coordinates())
    }

    /// The columns that coordinates were asked for among.
    pub fn asked_columns(&self) -> impl Iterator<Item = &String> {
        self.first_rows.iter().flat_map(|columns| columns.iter()).map(|column| &column.name)
    }

    /// The first text that cannot be decoded as it is read now.
    pub fn undecodable(&self) -> Option<Vec<u8>> {
        match (&self.layer, &self.sample) {
            (Err(Error::BadRow { row, .. }), _) => undecodable(row),
            (Ok(layer), None) => self.garbled.clone().filter(|_| !layer.has_chosen_encoding()),
            (_, sample) => undecodable(sample.as_ref()?.first_bad.as_ref()?),
        }
    }

    pub fn is_sampling(&self) -> bool {
        self.sampling.is_some()
    }

    /// Starts sampling it, unless that is done or under way.
    pub fn start_sampling(&mut self, wake: &Wake) {
        if let (Ok(layer), None, None) = (self.layer.clone(), &self.sample, &self.sampling) {
            let work = move |monitor: &Monitor, show: &dyn Fn(Sample)| {
                Sample::take((*layer).clone(), monitor, &mut |early| show(early.clone()))
            };
            self.sampling = Some(Background::in_steps(wake, work));
        }
    }

    pub(super) fn poll(&mut self) -> bool {
        match poll(&mut self.sampling) {
            Some(Ok(sample)) => {
                self.layer = Ok(Arc::new(sample.layer.clone()));
                self.sample.replace(Arc::new(sample)).into_iter().for_each(discard);
            }
            Some(Err(error)) => self.layer = Err(error),
            None => return false,
        }
        self.garbled = self.garbled.take().or_else(|| self.undecodable());
        true
    }

    /// Whether it is ticked, and has a problem or may have shapes.
    pub fn has_something_to_show(&self) -> bool {
        let is_blank = |layer: &Arc<Layer>| layer.geometries.is_empty() || layer.rows() == Some(0);
        self.ticked && !self.layer.as_ref().is_ok_and(is_blank)
    }

    pub fn crs(&self) -> Option<&Crs> {
        self.layer.as_ref().ok()?.crs()
    }

    /// Whether the source itself gives it no CRS, whatever the options do.
    pub fn came_without_crs(&self) -> bool {
        self.lacks_crs() || self.layer.as_ref().is_ok_and(|layer| layer.crs().is_some() && !layer.has_own_crs())
    }

    pub fn lacks_crs(&self) -> bool {
        self.layer.as_ref().is_ok_and(|layer| layer.geometries.iter().any(|geometry| geometry.crs.is_none()))
    }

    /// Its rows, and whether that is a count and not an estimate.
    pub fn rows(&self) -> Option<(u64, bool)> {
        let sampled = self.sample.as_ref().map(|sample| (sample.total_rows, sample.counted));
        sampled.or_else(|| Some((self.layer.as_ref().ok()?.rows()?, true)))
    }
}

/// The first rows of a table whose coordinates are not yet chosen.
fn first_rows(entry: &LayerEntry, options: &Options) -> Option<Arc<[TableColumn]>> {
    const ROWS: usize = 100;
    let (mut plain, stop, mut early) = (options.clone(), Monitor::default(), None);
    plain.read.no_geometry = true;
    let whole = Sample::take(Layer::open(entry, &plain).ok()?, &stop, &mut |first| {
        early = Some(first.clone());
        stop.cancel();
    });
    let sample = whole.ok().or(early)?;
    let columns = sample.layer.column_names().into_iter().zip(sample.first_rows());
    columns.map(|(name, values)| TableColumn::of(name, &values.slice(0, values.len().min(ROWS))).ok()).collect()
}

/// The text that makes a row bad, if it is that.
pub fn undecodable(row: &BadRow) -> Option<Vec<u8>> {
    if let Problem::Undecodable { bytes, .. } = &row.problem { Some(bytes.clone()) } else { None }
}
