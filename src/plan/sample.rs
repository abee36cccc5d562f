//! Rows from across a layer, for previews and estimates.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray};

use super::{MOST_REVISIONS, Output};
use crate::run::{BadRow, Error, Monitor, Notes, Result, Workers};
use crate::source::{Layer, Scan};
use crate::values::Batch;

/// About one row group, so that dictionaries and codecs behave as they will on the whole.
const MOST_ROWS: usize = 130_000;
const MOST_BYTES: usize = 64 << 20;
/// The first rows stay as they are, to be shown as a table.
const HEAD_ROWS: usize = 1000;

#[derive(Clone)]
pub struct Sample {
    /// The layer, with any types that the sample corrected.
    pub layer: Layer,
    /// The layer's rows: its own count, or else as the sample suggests.
    pub total_rows: u64,
    /// Whether `total_rows` is a count.
    pub counted: bool,
    /// The first row that could not be read, if the sample met one.
    pub first_bad: Option<BadRow>,
    pub notes: Notes,
    head: Option<Batch>,
    batches: Vec<Batch>,
}

impl Sample {
    /// Samples a layer. `early` gets the sample as it grows, where a source cannot seek and is slow to read.
    pub fn take(layer: Layer, monitor: &Monitor, early: &mut dyn FnMut(&Self)) -> Result<Self> {
        let (workers, mut layer) = (Workers::new(None, monitor)?, layer);
        for _ in 0..MOST_REVISIONS {
            match Self::read(layer.clone(), &workers, early) {
                Err(Error::Revise(revision)) => layer = layer.revised(&revision, &workers)?,
                outcome => return outcome,
            }
        }
        Err(Error::unreadable(&layer.entry.origin, "it keeps changing"))
    }

    fn read(layer: Layer, workers: &Workers, early: &mut dyn FnMut(&Self)) -> Result<Self> {
        const EARLY_EVERY: std::time::Duration = std::time::Duration::from_millis(400);
        let mut sample = Self {
            layer,
            total_rows: 0,
            counted: false,
            first_bad: None,
            notes: Notes::default(),
            head: None,
            batches: Vec::new(),
        };
        let (mut seen, mut share, mut stride, mut shown) = (0, 0.0, 1, std::time::Instant::now());
        for batch in sample.layer.clone().batches(Scan::Sample, (workers, MOST_BYTES), Ok) {
            let mut batch = batch?;
            let (rows, (marked, bad)) = (batch.faults.rows(), batch.faults.clone().finish());
            // A stretch from the middle of a text may start inside a quoted value, so only the first rows are believed.
            sample.first_bad =
                sample.first_bad.or(bad.into_iter().next().filter(|_| seen == 0 || sample.layer.format() != "CSV"));
            sample.notes.extend(std::mem::take(&mut batch.notes));
            let good = |row: usize| marked.binary_search(&row).is_err();
            if sample.head.is_none() {
                sample.head = Some(kept(&batch, |row| row < HEAD_ROWS && good(row))?);
            }
            sample.batches.push(kept(&batch, |row| (seen + row) % stride == 0 && good(row))?);
            (seen, share) = (seen + rows, share + batch.share);
            while sample.rows() > MOST_ROWS
                || sample.rows() > 100 && sample.batches.iter().map(memory).sum::<usize>() > MOST_BYTES
            {
                let mut index = 0..;
                sample.batches = sample
                    .batches
                    .iter()
                    .map(|batch| kept(batch, |_| index.next().unwrap_or(0) % 2 == 0))
                    .collect::<Result<_>>()?;
                sample.batches.retain(|batch| batch.faults.rows() > 0);
                stride *= 2;
            }
            sample.counted = sample.layer.rows().is_some();
            sample.total_rows = sample.layer.rows().unwrap_or(if share > 0.0 && share < 1.0 {
                (seen as f64 / share) as u64
            } else {
                seen as u64
            });
            if shown.elapsed() > EARLY_EVERY {
                early(&sample);
                shown = std::time::Instant::now();
            }
        }
        // Headers and brackets are in no batch's share, and a sample that skips anything skips far more.
        if share == 0.0 || share > 0.7 || sample.layer.entry.bytes <= 1 << 20 && !sample.counted {
            (sample.total_rows, sample.counted) = (seen as u64, true);
        }
        Ok(sample)
    }

    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.faults.rows()).sum()
    }

    /// The first rows as they are read: an array for each of the layer's columns.
    pub fn first_rows(&self) -> &[arrow_array::ArrayRef] {
        self.head.as_ref().map_or(&[], |head| &head.columns)
    }

    /// The first value of a column that is not null, as text.
    pub fn example(&self, column: usize) -> Option<String> {
        let values = self.first_rows().get(column)?;
        let row = (0..values.len()).find(|row| values.is_valid(*row))?;
        crate::values::as_text(&values.slice(row, 1))
            .ok()
            .map(|text| crate::run::units::excerpt(text.value(0).as_bytes()))
    }
}

fn memory(batch: &Batch) -> usize {
    batch
        .columns
        .iter()
        .map(|column| column.get_array_memory_size())
        .chain(batch.geometries.iter().map(Array::get_array_memory_size))
        .sum()
}

fn kept(batch: &Batch, mut keep: impl FnMut(usize) -> bool) -> Result<Batch> {
    let mask: BooleanArray = (0..batch.faults.rows()).map(|row| Some(keep(row))).collect();
    let filter = arrow_select::filter::FilterBuilder::new(&mask).build();
    Ok(Batch {
        columns: batch.columns.iter().map(|column| filter.filter(column)).collect::<Result<_, _>>()?,
        geometries: batch
            .geometries
            .iter()
            .map(|column| Ok(filter.filter(column)?.as_binary().clone()))
            .collect::<Result<_>>()?,
        faults: batch.faults.of_rows(&mask),
        share: 0.0,
        notes: Notes::default(),
    })
}

impl Output {
    /// The output with its guesses corrected by samples of its layers, and their rows as they will be written: for
    /// each layer its first rows, then the batches of its sample.
    pub(super) fn shape_samples(
        mut self,
        samples: &mut [Sample],
        workers: &Workers,
    ) -> Result<(Self, Vec<Vec<crate::shape::Shaped>>)> {
        for _ in 0..MOST_REVISIONS + self.schema.attributes.len() {
            let mut shaped = Vec::new();
            for (index, sample) in samples.iter_mut().enumerate() {
                let types = |layer: &Layer| {
                    layer.columns.iter().map(|column| column.field.data_type().clone()).collect::<Vec<_>>()
                };
                if types(&sample.layer) != types(&self.layers[index]) {
                    *sample = Sample::take(self.layers[index].clone(), &workers.monitor, &mut |_| {})?;
                }
                let shaper = self.shapers[index].clone();
                match workers
                    .map(sample.head.iter().chain(&sample.batches).cloned().collect(), move |batch| shaper.apply(batch))
                    .collect()
                {
                    Err(Error::Revise(revision)) => {
                        self = self.revised(index, &revision, workers)?;
                        break;
                    }
                    batches => shaped.push(batches?),
                }
            }
            if shaped.len() == samples.len() {
                return Ok((self, shaped));
            }
        }
        Err(Error::unreadable(&self.name, "it keeps changing"))
    }
}
