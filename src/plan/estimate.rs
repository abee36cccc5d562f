//! What an output will be like, from running a sample of its rows through the real stages.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::{Output, Sample};
use crate::encode::Encoder;
use crate::job::{Codec, Compression, Key, Options, Size, Word, WriteOptions};
use crate::layout::{Keys, Layout, Partitions, file_advice};
use crate::run::{BadRow, Error, Monitor, Notes, Result, Workers};
use crate::values::{Group, Rows, Selection};

/// Slow codecs are tried on no more than this.
const TRIAL_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub struct Estimate {
    /// The output, with any guess corrected that the samples contradicted.
    pub output: Output,
    pub rows: u64,
    pub bytes: u64,
    /// Whether every row was in the samples.
    pub complete: bool,
    /// By path. A single file has one, with an empty path. Rare partitions may be missing.
    pub folders: Vec<FolderEstimate>,
    /// The first rows, as they will be written.
    pub head: Option<Rows>,
    /// Notes on the layers, the sampled rows and the layout. Their counts are those of the samples.
    pub notes: Notes,
    /// The first sampled row that cannot be converted, with its source.
    pub first_bad: Option<Error>,
    groups: Vec<(usize, Selection)>,
    /// The rows that each sampled row stands for.
    scale: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FolderEstimate {
    pub path: String,
    pub rows: u64,
    pub bytes: u64,
    pub files: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CodecTrial {
    pub compression: Compression,
    pub bytes: u64,
    /// To encode, on all threads. Reading comes on top.
    pub seconds: f64,
}

impl Output {
    /// Estimates the output from fresh samples.
    pub fn estimate(&self, monitor: &Monitor) -> Result<Estimate> {
        let samples = self
            .layers
            .iter()
            .map(|layer| Sample::take(layer.clone(), monitor, &mut |_| {}))
            .collect::<Result<Vec<_>>>()?;
        let layers = samples.iter().map(|sample| sample.layer.clone()).collect();
        let dataset = self.dataset.clone();
        let mut output = Self::new(self.name.clone(), self.target.clone(), self.kind, layers, dataset, &self.options)?;
        output.existing.clone_from(&self.existing);
        output.estimate_from(samples, monitor)
    }

    /// Estimates the output from one sample for each of its layers.
    pub fn estimate_from(&self, mut samples: Vec<Sample>, monitor: &Monitor) -> Result<Estimate> {
        let workers = Workers::new(self.options.resources.threads, monitor)?;
        let (output, shaped) = self.clone().shape_samples(&mut samples, &workers)?;
        let (total, sampled) = (
            samples.iter().map(|sample| sample.total_rows).sum::<u64>(),
            samples.iter().map(Sample::rows).sum::<usize>(),
        );
        let (head, first_bad, groups, folders) = Default::default();
        let mut estimate = Estimate {
            rows: 0,
            bytes: 0,
            complete: total <= sampled as u64,
            folders,
            head,
            notes: output.notes.clone(),
            first_bad,
            groups,
            scale: total as f64 / sampled.max(1) as f64,
            output,
        };
        let mut batches = Vec::new();
        for (sample, shaped) in samples.iter().zip(shaped) {
            let mut notes = sample.notes.clone();
            let bad = sample.first_bad.iter().chain(shaped.iter().flat_map(|batch| &batch.bad)).next();
            let as_error =
                |row: &BadRow| Error::BadRow { origin: sample.layer.entry.origin.clone(), row: row.clone().into() };
            estimate.first_bad = estimate.first_bad.or(bad.map(as_error));
            let mut shaped = shaped.into_iter();
            estimate.head = estimate.head.or(shaped.next().map(|first| first.rows));
            for batch in shaped {
                notes.extend(batch.notes);
                batches.push(batch.rows);
            }
            estimate.notes.extend(notes.of_layer(&sample.layer.entry.name));
        }
        estimate.lay_out(batches, &workers)?;
        estimate.measure(&workers).map(|()| estimate)
    }
}

impl Estimate {
    fn lay_out(&mut self, batches: Vec<Rows>, workers: &Workers) -> Result<()> {
        let mut options = Options {
            resources: crate::job::Resources { memory: Size(u64::MAX / 2), ..Default::default() },
            ..self.output.options.clone()
        };
        let mut partitions = self.output.partitions();
        if let Some(partition) =
            options.partition.as_mut().filter(|_| self.output.keys.has_tree() && self.output.dataset.is_none())
        {
            // A cell holds fewer of the sample's rows than of the whole.
            let scaled = |key: &Key| {
                if let Key::KdTree { rows } = key {
                    Key::KdTree { rows: (*rows as f64 / self.scale).round().max(1.0) as usize }
                } else {
                    key.clone()
                }
            };
            partition.keys = self.output.keys.keys.iter().map(|key| scaled(key).to_word()).collect();
            let partition = partition.clone();
            partitions = Partitions::new(
                Keys::resolve(&options, &self.output.schema, &self.output.name)?.into(),
                &partition,
                Vec::new(),
                Vec::new(),
            );
        }
        let (keys, mut groups) = (self.output.keys.clone(), Vec::<Group>::new());
        let mut layout =
            Layout::new(partitions, self.output.order, &options, std::env::temp_dir(), &self.output.name, workers);
        let mut sink = |group| {
            groups.push(group);
            Ok(())
        };
        for batch in workers.map(batches, move |rows| Ok((keys.of_batch(&rows)?, rows))) {
            let (keys, rows) = batch?;
            layout.push(rows, keys, &mut sink)?;
        }
        self.notes.extend(layout.finish(&mut sink)?.advice(&self.output.schema).of_layer(&self.output.name));
        let mut folders = BTreeMap::<Arc<str>, (usize, usize)>::new();
        for group in &groups {
            let (rows, bytes) = folders.entry(group.folder.clone()).or_default();
            (*rows, *bytes) = (*rows + group.rows.len(), *bytes + group.bytes);
        }
        let numbers: BTreeMap<&Arc<str>, usize> = folders.keys().zip(0..).collect();
        self.groups = groups.iter().map(|group| (numbers[&group.folder], group.rows.clone())).collect();
        // Until they are measured, the folders' bytes are those of their values.
        let scaled = |count: usize| (count as f64 * self.scale).round() as u64;
        self.folders = folders
            .iter()
            .map(|(path, (rows, bytes))| FolderEstimate {
                path: path.to_string(),
                rows: scaled(*rows),
                bytes: scaled(*bytes),
                files: 1,
            })
            .collect();
        self.rows = scaled(folders.values().map(|(rows, _)| rows).sum());
        Ok(())
    }

    /// Turns the folders' value bytes into file sizes.
    fn measure(&mut self, workers: &Workers) -> Result<()> {
        let (write, limits) = (&self.output.options.write, self.output.file_limits());
        let (density, group_footer, _) = self.encode(write, workers)?;
        let empty = self.output.encoder.empty_file_bytes();
        if self.folders.is_empty() {
            self.folders.push(FolderEstimate { files: 1, ..FolderEstimate::default() });
        }
        let (mut sizes, mut largest_footer) = (Vec::new(), 0);
        for folder in &mut self.folders {
            let groups =
                folder.rows.div_ceil(write.row_group_rows as u64).max(folder.bytes.div_ceil(write.row_group_size.0));
            let data = (folder.bytes as f64 * density) as u64;
            folder.files = data.div_ceil(limits.bytes).max(folder.rows.div_ceil(limits.rows as u64)).max(1);
            let footers = groups.max(folder.files.min(folder.rows)) * group_footer + folder.files * empty;
            (folder.bytes, largest_footer) = (data + footers, largest_footer.max(footers / folder.files));
            sizes.extend(std::iter::repeat_n(folder.bytes / folder.files, folder.files.min(1_000_000) as usize));
        }
        self.bytes = self.folders.iter().map(|folder| folder.bytes).sum();
        self.notes.extend(file_advice(sizes, largest_footer).of_layer(&self.output.name));
        Ok(())
    }

    /// Encodes sampled rows as one group of a real group's length. Gives the bytes written and the seconds taken for
    /// each byte of values, and between them what a group adds to the footer.
    fn encode(&self, write: &WriteOptions, workers: &Workers) -> Result<(f64, u64, f64)> {
        let Some((_, first)) = self.groups.first() else { return Ok((0.0, 0, 0.0)) };
        let slow = write.compression.level().is_some_and(|level| level > 9 || write.compression.codec() != Codec::Zstd);
        let usual_rows = (self.rows as usize / self.folders.len().max(1)).clamp(1, write.row_group_rows);
        // Sorted groups share their batches, so the rows of several small partitions can be tried as one.
        let picks = self
            .groups
            .iter()
            .filter(|(_, rows)| Arc::ptr_eq(&rows.batches, &first.batches))
            .flat_map(|(_, rows)| rows.picks.iter().copied());
        let mut rows = Selection { batches: first.batches.clone(), picks: picks.take(usual_rows).collect() };
        let sums = rows.sizes_from(0).scan(0, |sum, size| Some(std::mem::replace(sum, *sum + size)));
        let count = sums.take_while(|before| !slow || *before < TRIAL_BYTES).count();
        rows.picks.truncate(count);
        let (bytes, started) = (rows.sizes_from(0).sum::<usize>().max(1) as f64, Instant::now());
        let group = Encoder::new(&self.output.schema, write)?.start(&rows, 0, workers).wait()?;
        Ok((group.data_bytes() as f64 / bytes, group.footer_bytes(), started.elapsed().as_secs_f64() / bytes))
    }

    pub fn files(&self) -> u64 {
        self.folders.iter().map(|folder| folder.files).sum()
    }

    /// Every sampled row, as the index of its folder, its batch, and its index in that.
    pub fn sampled_rows(&self) -> impl Iterator<Item = (usize, &Arc<Rows>, usize)> {
        self.groups.iter().flat_map(|(folder, rows)| {
            rows.picks.iter().map(|(batch, row)| (*folder, &rows.batches[*batch as usize], *row as usize))
        })
    }

    /// The size and time of the whole output with another codec.
    pub fn try_codec(&self, compression: Compression, monitor: &Monitor) -> Result<CodecTrial> {
        let workers = Workers::new(self.output.options.resources.threads, monitor)?;
        let (density, _, pace) =
            self.encode(&WriteOptions { compression, ..self.output.options.write.clone() }, &workers)?;
        let value_bytes =
            self.groups.iter().flat_map(|(_, rows)| rows.sizes_from(0)).sum::<usize>() as f64 * self.scale;
        let bytes = (value_bytes * density) as u64 + self.files() * self.output.encoder.empty_file_bytes();
        Ok(CodecTrial { compression, bytes, seconds: value_bytes * pace / workers.threads() as f64 })
    }
}
