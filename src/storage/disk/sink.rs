//! Writing one file in large blocks, which other threads take to the disk while the next are filled.
//!
//! On Linux the blocks pass by the system's cache. Filling that cache takes one thread at a time for each file, and
//! up to a quarter of a job's processor time, for bytes that must reach the disk before the job ends anyway.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crossbeam_channel::{Receiver, bounded};

use super::super::Sink;
use super::super::positioned::write_at;
use super::syncer::SyncQueue;

const BLOCK_BYTES: usize = 1 << 20;
/// Enough to keep a disk busy while the thread that fills them waits for a core.
const BLOCKS_UNDER_WAY: usize = 8;
/// A write that passes by the cache must start on a page of memory.
const PAGE_BYTES: usize = 4096;

/// These mostly wait for the disk, so they are no part of a job's `--threads`.
static WRITERS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(4).thread_name(|at| format!("disk-{at}")).build());

pub struct FileSink {
    file: Arc<File>,
    path: PathBuf,
    /// A second handle, opened with the first full block where the system has one that passes by its cache.
    uncached: Option<Arc<File>>,
    block: Block,
    /// Where `block` belongs.
    offset: u64,
    /// Each gives its block back, to be filled again.
    under_way: VecDeque<Receiver<io::Result<Block>>>,
    syncs: SyncQueue,
}

struct Block {
    memory: Vec<u8>,
    /// The bytes before its first page.
    skipped: usize,
}

impl Block {
    fn new() -> Self {
        let mut memory = Vec::<u8>::with_capacity(BLOCK_BYTES + PAGE_BYTES);
        let skipped = memory.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        memory.resize(skipped, 0);
        Self { memory, skipped }
    }

    fn bytes(&self) -> &[u8] {
        &self.memory[self.skipped..]
    }
}

impl FileSink {
    /// Makes a new file, and the folders above it.
    pub fn create(path: PathBuf, syncs: SyncQueue) -> io::Result<Self> {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let file = Arc::new(File::create_new(&path)?);
        Ok(Self { file, path, uncached: None, block: Block::new(), offset: 0, under_way: VecDeque::new(), syncs })
    }

    fn send_block(&mut self) -> io::Result<()> {
        if self.offset == 0 {
            self.uncached = open_uncached(&self.path).map(Arc::new);
        }
        let free = if self.under_way.len() < BLOCKS_UNDER_WAY { None } else { self.oldest_block()? };
        let mut full = std::mem::replace(&mut self.block, free.unwrap_or_else(Block::new));
        let (file, uncached, offset, (done, outcome)) =
            (self.file.clone(), self.uncached.clone(), self.offset, bounded(1));
        WRITERS.as_ref().map_err(io::Error::other)?.spawn_fifo(move || {
            // Some file systems open such a handle, and then refuse its writes.
            let written = uncached
                .map(|uncached| write_at(&uncached, offset, full.bytes()))
                .filter(|written| !written.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::InvalidInput))
                .unwrap_or_else(|| write_at(&file, offset, full.bytes()));
            full.memory.truncate(full.skipped);
            // Before anyone is told, since Windows cannot move a folder with an open file in it.
            drop(file);
            drop(done.send(written.map(|()| full)));
        });
        self.under_way.push_back(outcome);
        self.offset += BLOCK_BYTES as u64;
        if self.uncached.is_none() {
            self.syncs.grown(&self.file, self.offset);
        }
        Ok(())
    }

    /// Waits until the oldest block under way is written.
    fn oldest_block(&mut self) -> io::Result<Option<Block>> {
        self.under_way.pop_front().map(|outcome| outcome.recv().map_err(io::Error::other)?).transpose()
    }
}

#[cfg(target_os = "linux")]
fn open_uncached(path: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags, open};
    open(path, OFlags::WRONLY | OFlags::DIRECT | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn open_uncached(_: &Path) -> Option<File> {
    None
}

impl Write for FileSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.bytes().len() == BLOCK_BYTES {
            self.send_block()?;
        }
        let count = bytes.len().min(BLOCK_BYTES - self.block.bytes().len());
        self.block.memory.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for FileSink {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        while self.oldest_block()?.is_some() {}
        write_at(&self.file, self.offset, self.block.bytes())?;
        self.syncs.closed(self.file, self.uncached.is_none() && self.offset > 0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::syncer::Syncer;
    use super::*;

    #[test]
    fn a_closed_file_holds_what_was_written_wherever_its_blocks_end() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let (syncer, mut bytes) = (Syncer::new(folder.path()), vec![0; (BLOCKS_UNDER_WAY + 3) * BLOCK_BYTES]);
        random.fill(&mut bytes);
        for length in [0, 1, BLOCK_BYTES, BLOCK_BYTES + 1, bytes.len() - 7, bytes.len()] {
            let path = folder.path().join(length.to_string());
            let mut sink = Box::new(FileSink::create(path.clone(), syncer.queue().unwrap()).unwrap());
            let step = random.usize(1000..3 * BLOCK_BYTES);
            bytes[..length].chunks(step).for_each(|part| sink.write_all(part).unwrap());
            sink.close().unwrap();
            assert!(fs::read(path).unwrap() == bytes[..length], "{length} bytes");
        }
        syncer.finish(&crate::Monitor::default()).unwrap();
    }
}
