//! Blocks of rows in the spill file: their centres if they are not yet sorted, their tags and sizes, then their columns as an Arrow stream.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;

use super::cutter::{Piece, Tag};
use crate::run::{Error, Pending, Result, Workers};
use crate::storage::{Extent, SpillFile};
use crate::values::Rows;

/// Arrow reads buffers in place only if they start on such a boundary.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy)]
pub struct Block {
    extent: Extent,
    pub rows: usize,
    geometries: usize,
    has_centres: bool,
}

pub type Contents = (Arc<Rows>, Vec<Tag>, Vec<[f64; 2]>);

/// Blocks that belong together, in order.
pub type Run = Vec<Block>;

impl Block {
    pub fn write(file: &SpillFile, rows: &Rows, tags: &[Tag], centres: &[[f64; 2]]) -> Result<Self> {
        let mut bytes = Vec::with_capacity(rows.memory() + size_of_val(tags) + size_of_val(centres) + 4096);
        bytes.extend_from_slice(bytemuck::cast_slice(centres));
        bytes.extend_from_slice(bytemuck::cast_slice(tags));
        bytes.extend_from_slice(bytemuck::cast_slice(&rows.sizes));
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        let mut stream = StreamWriter::try_new(&mut bytes, rows.batch.schema_ref())?;
        stream.write(&rows.batch).and_then(|()| stream.finish())?;
        Ok(Self {
            extent: file.append(&bytes)?,
            rows: rows.len(),
            geometries: rows.boxes.len(),
            has_centres: !centres.is_empty(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.extent.length
    }

    /// Reads the block, which can be done once.
    pub fn take(self, file: &SpillFile) -> Result<Contents> {
        let mut buffer = MutableBuffer::from_len_zeroed(self.extent.length);
        file.take(self.extent, &mut buffer)?;
        let mut rest = buffer.as_slice();
        let mut next = |item_bytes: usize| rest.split_off(..self.rows * item_bytes).unwrap_or_default();
        let centres = if self.has_centres { bytemuck::cast_slice(next(16)).to_vec() } else { Vec::new() };
        let (tags, sizes) =
            (bytemuck::cast_slice(next(size_of::<Tag>())).to_vec(), bytemuck::cast_slice(next(4)).to_vec());
        let start = (self.extent.length - rest.len()).next_multiple_of(ALIGNMENT);
        let batch = StreamDecoder::new()
            .decode(&mut Buffer::from(buffer).slice(start))?
            .ok_or(Error::Internal("a spilled block is empty".into()))?;
        Ok((Arc::new(Rows { batch, boxes: vec![Vec::new(); self.geometries], sizes }), tags, centres))
    }
}

/// Writes a run, with its blocks made on all threads.
pub struct RunWriter<'a> {
    file: &'a Arc<SpillFile>,
    workers: &'a Workers,
    pending: VecDeque<(Pending<Block>, usize)>,
    run: Run,
}

impl<'a> RunWriter<'a> {
    /// Blocks being made are copies of rows that are still held, so few may be under way.
    const BYTES_IN_FLIGHT: usize = 32 << 20;

    pub fn new(file: &'a Arc<SpillFile>, workers: &'a Workers) -> Self {
        Self { file, workers, pending: VecDeque::new(), run: Vec::new() }
    }

    /// Adds a block of about `bytes`, which `make` makes.
    pub fn push(
        &mut self,
        bytes: usize,
        make: impl FnOnce(&SpillFile) -> Result<Block> + Send + 'static,
    ) -> Result<()> {
        while self.pending.len() > 2 * self.workers.threads()
            || !self.pending.is_empty()
                && self.pending.iter().map(|(_, bytes)| bytes).sum::<usize>() + bytes > Self::BYTES_IN_FLIGHT
        {
            self.run.extend(self.pending.pop_front().map(|(block, _)| block.wait()).transpose()?);
        }
        let file = self.file.clone();
        self.pending.push_back((self.workers.spawn(move || make(&file)), bytes));
        Ok(())
    }

    pub fn push_piece(&mut self, piece: Piece) -> Result<()> {
        self.push(piece.bytes, move |file| Block::write(file, &piece.rows.gather()?, &piece.tags, &[]))
    }

    pub fn finish(mut self) -> Result<Run> {
        self.pending.into_iter().try_for_each(|(block, _)| block.wait().map(|block| self.run.push(block)))?;
        Ok(self.run)
    }
}
