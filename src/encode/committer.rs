//! Appending encoded groups to files in order, and starting a new file at a partition's end or at a limit.

use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::file::FileWriter;
use super::group::{EncodedGroup, Encoder, Encoding};
use crate::format::folders::part_path;
use crate::run::{FileReport, IoContext, Permit, Result, Workers};
use crate::storage::{Sink, Stage, Staged, TargetKind};
use crate::values::{Group, Selection};

/// A file this near its size limit is full, and one may pass the limit by as much. Both keep within 5%.
const TOLERANCE: f64 = 0.025;

#[derive(Clone, Copy)]
pub struct FileLimits {
    pub rows: usize,
    pub bytes: u64,
}

impl FileLimits {
    pub const NONE: Self = Self { rows: usize::MAX, bytes: u64::MAX / 4 };
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub staged: &'a Staged,
    pub stage: &'a dyn Stage,
    pub limits: FileLimits,
    /// Told of the rows of each group that is written.
    pub on_rows: &'a (dyn Fn(usize) + Sync),
}

pub struct WrittenFile {
    /// Relative to the dataset, with `/`. Empty for a single file.
    pub name: String,
    pub report: FileReport,
}

struct Committer<'a> {
    encoder: &'a Arc<Encoder>,
    to: Destination<'a>,
    workers: &'a Workers,
    empty_file_bytes: u64,
    folder: Arc<str>,
    /// Of the next file in the folder.
    number: u64,
    open: Option<(String, FileWriter<'a, Box<dyn Sink>>)>,
    written: Vec<WrittenFile>,
}

pub fn run(
    encoder: &Arc<Encoder>,
    to: Destination,
    queue: &Receiver<(Group, Encoding, Permit)>,
    workers: &Workers,
) -> Result<Vec<WrittenFile>> {
    let mut committer = Committer::new(encoder, to, workers);
    while let Some((group, encoding, _permit)) = workers.monitor.receive(queue)? {
        if group.folder != committer.folder {
            committer.close()?;
            (committer.folder, committer.number) = (group.folder, 0);
        }
        committer.commit(&group.rows, group.bytes, encoding.wait()?)?;
    }
    workers.monitor.check()?;
    committer.close().map(|()| committer.written)
}

impl Destination<'_> {
    /// Writes a file that has all the columns and no rows.
    pub fn write_empty(self, encoder: &Arc<Encoder>, workers: &Workers) -> Result<Vec<WrittenFile>> {
        let mut committer = Committer::new(encoder, self, workers);
        committer.start_file()?;
        committer.close().map(|()| committer.written)
    }
}

impl<'a> Committer<'a> {
    fn new(encoder: &'a Arc<Encoder>, to: Destination<'a>, workers: &'a Workers) -> Self {
        let empty_file_bytes = if to.staged.kind == TargetKind::Dataset { encoder.empty_file_bytes() } else { 0 };
        Self { encoder, to, workers, empty_file_bytes, folder: "".into(), number: 0, open: None, written: Vec::new() }
    }

    /// The rows and bytes that the open file, or else a new one, has room for.
    fn room(&self) -> (usize, f64) {
        let (rows, bytes) = self.open.as_ref().map_or((0, 0), |(_, file)| (file.rows, file.grown_bytes()));
        (self.to.limits.rows - rows, self.to.limits.bytes as f64 - (bytes + self.empty_file_bytes) as f64)
    }

    fn slack(&self) -> f64 {
        self.to.limits.bytes as f64 * TOLERANCE
    }

    /// Appends a group. Only one that crosses a file's limit is cut and encoded again.
    fn commit(&mut self, rows: &Selection, value_bytes: usize, whole: EncodedGroup) -> Result<()> {
        let mut density = size(&whole) / value_bytes.max(1) as f64;
        let (mut whole, mut start) = (Some(whole), 0);
        while start < rows.len() {
            if self.room().0 == 0 || self.room().1 < self.slack() {
                self.close()?;
            }
            let (room_rows, room_bytes) = self.room();
            let fitting =
                whole.take().filter(|whole| whole.rows <= room_rows && size(whole) <= room_bytes + self.slack());
            let head = fitting.map_or_else(|| self.head_that_fills(rows, start, &mut density), Ok)?;
            if size(&head) > room_bytes + self.slack() && self.open.is_some() {
                self.close()?;
            }
            start += head.rows;
            self.append(head)?;
        }
        Ok(())
    }

    /// Encodes as many of the rows from `start` as fill the file, and at least one. `density` is the encoded size of a
    /// byte of values, which each try corrects.
    fn head_that_fills(&self, rows: &Selection, start: usize, density: &mut f64) -> Result<EncodedGroup> {
        let (room_rows, room_bytes) = self.room();
        let (mut fewest, mut most, mut best) = (1, room_rows.min(rows.len() - start), None);
        loop {
            let sums =
                rows.sizes_from(start).take(most).scan(0, |sum, size| Some(*sum + size).inspect(|next| *sum = *next));
            let count = sums.take_while(|sum| *sum as f64 * *density <= room_bytes).count().clamp(fewest, most);
            let part = rows.part(start..start + count);
            let value_bytes = part.sizes_from(0).sum();
            let head = self.encoder.start(&part, value_bytes, self.workers).wait()?;
            *density = size(&head) / value_bytes.max(1) as f64;
            let excess = size(&head) - room_bytes;
            if excess.abs() <= self.slack() || excess < 0.0 && count == most {
                return Ok(head);
            } else if excess < 0.0 {
                (fewest, best) = (count + 1, Some(head));
            } else if count == fewest {
                return Ok(best.unwrap_or(head));
            } else {
                most = count - 1;
            }
        }
    }

    fn start_file(&mut self) -> Result<()> {
        let name = match self.to.staged.kind {
            TargetKind::File => String::new(),
            TargetKind::Dataset => part_path(&self.folder, self.number),
        };
        let file = self.to.stage.create(self.to.staged, &name).and_then(|sink| FileWriter::new(self.encoder, sink));
        self.open = Some((name.clone(), file.writing(&self.to.staged.path_of(&name))?));
        self.number += 1;
        Ok(())
    }

    fn append(&mut self, group: EncodedGroup) -> Result<()> {
        if self.open.is_none() {
            self.start_file()?;
        }
        (self.to.on_rows)(group.rows);
        self.open.as_mut().map_or(Ok(()), |(name, file)| file.append(group).writing(&self.to.staged.path_of(name)))
    }

    fn close(&mut self) -> Result<()> {
        let Some((name, file)) = self.open.take() else { return Ok(()) };
        let path = self.to.staged.path_of(&name);
        let (sink, report) = file.close().writing(&path)?;
        sink.close().writing(&path)?;
        self.written.push(WrittenFile { name, report: FileReport { path, ..report } });
        Ok(())
    }
}

fn size(group: &EncodedGroup) -> f64 {
    (group.data_bytes() + group.footer_bytes()) as f64
}
