//! Reading a file in a bucket by blocks. Parquet is read a page at a time, and a request for each would be slow.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::run::lock;
use crate::storage::RemoteFile;

const BLOCK_BYTES: u64 = 4 << 20;
/// The file's end is a small block of its own, since often only the footer is wanted.
const TAIL_BYTES: u64 = 256 << 10;
/// Each column of a row group reads from a place of its own.
const KEPT_BLOCKS: usize = 32;

/// Filled by the first thread that wants it, while others wait.
type Block = Arc<Mutex<Option<Bytes>>>;

pub struct Blocks {
    file: Arc<dyn RemoteFile>,
    pub size: u64,
    /// By their starts, the last used first.
    kept: Mutex<VecDeque<(u64, Block)>>,
}

impl Blocks {
    pub fn new(file: Arc<dyn RemoteFile>, size: u64) -> Self {
        Self { file, size, kept: Mutex::default() }
    }

    fn range_around(&self, offset: u64) -> Range<u64> {
        let (tail, start) = (self.size.saturating_sub(TAIL_BYTES), offset - offset % BLOCK_BYTES);
        if offset >= tail { tail..self.size } else { start..tail.min(start + BLOCK_BYTES) }
    }

    /// Reads some bytes from `offset`, and none only at the end.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if offset >= self.size {
            return Ok(0);
        }
        let (range, mut kept) = (self.range_around(offset), lock(&self.kept));
        let known = kept.iter().position(|(start, _)| *start == range.start).and_then(|at| kept.remove(at));
        let block = known.unwrap_or_default().1;
        kept.push_front((range.start, block.clone()));
        kept.truncate(KEPT_BLOCKS);
        drop(kept);
        let mut block = lock(&block);
        let bytes = block.take().map_or_else(|| self.file.read(range.clone()), Ok)?;
        io::Read::read(&mut block.insert(bytes).get((offset - range.start) as usize..).unwrap_or_default(), buffer)
    }
}
