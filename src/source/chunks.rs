//! Cutting a stream into chunks of whole records, for formats whose records must be found in order.
//!
//! Finding them is too much work for one thread to keep many busy. So in a plain file all threads work ahead, each
//! from a place where a record seems to start. Such a chunk is used only if the one before it ends at that very place,
//! which proves the guess. What lies between is cut in order.

use std::io::{self, Read};
use std::iter::Peekable;

use super::{Input, input};
use crate::run::{Error, InOrder, Result, Task, Workers, limits};

/// How far a guess looks for a record's start: first a little, then further.
const GUESS_BYTES: [u64; 2] = [8 << 10, 128 << 10];
/// At most this much is held in chunks that wait to be proved.
const BYTES_AHEAD: usize = 32 << 20;
/// After this many wrong guesses in a row, the rest of the file is cut in order.
const MOST_MISSES: usize = 16;

/// What finds a format's records, with all that it must remember from one chunk to the next.
pub trait Scanner: Clone + PartialEq + Send + Sync + 'static {
    type Found: Send + 'static;

    /// The length of the whole records at the start of `bytes`, and what they are. Nothing follows if `ended`.
    fn scan(&mut self, bytes: &[u8], ended: bool) -> (usize, Self::Found);

    /// Where a record probably starts in `bytes`, which come from the middle of the stream.
    fn guess_start(&self, bytes: &[u8]) -> Option<usize>;
}

pub enum Feed {
    File(input::Stream),
    Stream(Box<dyn Read>),
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read(buffer),
            Self::Stream(stream) => stream.read(buffer),
        }
    }
}

/// The part of a stream that is read and not yet taken.
pub struct Window {
    feed: Feed,
    pub bytes: Vec<u8>,
    pub ended: bool,
}

impl Window {
    pub fn new(feed: Feed) -> Self {
        Self { feed, bytes: Vec::new(), ended: false }
    }

    /// Reads until the window holds `wanted` bytes or the stream ends.
    pub fn fill(&mut self, wanted: usize) -> io::Result<()> {
        let mut filled = self.bytes.len();
        self.bytes.resize(wanted.max(filled), 0);
        while filled < wanted && !self.ended {
            let count = self.feed.read(&mut self.bytes[filled..])?;
            (filled, self.ended) = (filled + count, count == 0);
        }
        self.bytes.truncate(filled);
        Ok(())
    }

    /// Takes the first `length` bytes out. Only the rest is copied.
    fn cut(&mut self, length: usize) -> Vec<u8> {
        let rest = self.bytes.split_off(length);
        std::mem::replace(&mut self.bytes, rest)
    }
}

pub struct Chunk<Found> {
    pub bytes: Vec<u8>,
    pub found: Found,
    /// Whether the stream ends with it.
    pub last: bool,
}

/// A chunk that was cut from a guessed start.
struct Guessed<S: Scanner> {
    start: u64,
    chunk: Chunk<S::Found>,
    /// The scanner as it was assumed to be at the start, and as the chunk left it.
    scanners: [S; 2],
}

pub struct Chunks<S: Scanner> {
    origin: String,
    window: Window,
    scanner: S,
    size: usize,
    given: usize,
    ahead: Option<Peekable<InOrder<Option<Guessed<S>>>>>,
    misses: usize,
}

impl<S: Scanner> Chunks<S> {
    /// Chunks have about `size` bytes, unless a record is longer.
    pub fn new(origin: impl ToString, feed: Feed, scanner: S, size: usize) -> Self {
        Self { origin: origin.to_string(), window: Window::new(feed), scanner, size, given: 0, ahead: None, misses: 0 }
    }

    /// `place` says where the next record is, should it be past the limit.
    pub fn next(&mut self, place: impl Fn() -> String) -> Result<Option<Chunk<S::Found>>> {
        // The first chunk shows how the others will find the scanner, and is often all that is wanted.
        if self.given == 1 && !self.window.ended {
            self.ahead = self.work_ahead()?.map(Iterator::peekable);
        }
        self.given += 1;
        while !self.window.ended {
            let wanted = match self.next_guess()? {
                Some(0) => return Ok(self.take_guess()),
                Some(distance) => distance,
                None => self.size,
            };
            // A record larger than the window is scanned again with each refill, so the window doubles.
            let wanted = wanted.max(2 * self.window.bytes.len()).min(limits::VALUE_BYTES);
            self.window.fill(wanted).map_err(|cause| Error::unreadable(&self.origin, cause))?;
            let (length, found) = self.scanner.scan(&self.window.bytes, self.window.ended);
            if length > 0 || self.window.ended {
                return Ok(Some(Chunk { bytes: self.window.cut(length), found, last: self.window.ended }));
            } else if wanted == limits::VALUE_BYTES {
                let origin = format!("{}, {},", self.origin, place());
                return Err(Error::PastLimit { origin, limit: limits::VALUE_BYTES, what: "bytes" });
            }
        }
        Ok(None)
    }

    fn work_ahead(&self) -> Result<Option<InOrder<Option<Guessed<S>>>>> {
        let (Feed::File(input::Stream { input, offset: from }), Some(workers)) =
            (&self.window.feed, Workers::of_this_producer())
        else {
            return Ok(None);
        };
        if !input.seeks_quickly() {
            return Ok(None);
        }
        let (input, scanner, size, end) = (input.clone(), self.scanner.clone(), self.size as u64, input.size()?);
        let places = (*from..end.saturating_sub(size)).step_by(self.size);
        let mut tasks = places.map(move |place| {
            let (input, scanner) = (input.clone(), scanner.clone());
            Task::new(size as usize, move || Ok(Guessed::between(&input, &scanner, [place, place + size], end)))
        });
        Ok(Some(workers.in_order(BYTES_AHEAD, move |_, emit| tasks.try_for_each(emit))))
    }

    /// How far it is from the window's start to the next guess that may still prove right.
    fn next_guess(&mut self) -> Result<Option<usize>> {
        let Feed::File(input::Stream { offset: read, .. }) = self.window.feed else { return Ok(None) };
        let position = read - self.window.bytes.len() as u64;
        while let Some(ahead) = &mut self.ahead {
            if let Some(Ok(Some(guess))) = ahead.peek()
                && (guess.start == position && guess.scanners[0] == self.scanner || guess.start > read)
            {
                return Ok(Some((guess.start - position) as usize));
            }
            self.misses += 1;
            if ahead.next().transpose()?.is_none() || self.misses == MOST_MISSES {
                self.ahead = None;
            }
        }
        Ok(None)
    }

    fn take_guess(&mut self) -> Option<Chunk<S::Found>> {
        let Guessed { start, chunk, scanners: [_, scanner] } = self.ahead.as_mut()?.next()?.ok()??;
        if let Feed::File(file) = &mut self.window.feed {
            file.offset = start + chunk.bytes.len() as u64;
        }
        (self.window.bytes, self.scanner, self.misses) = (Vec::new(), scanner, 0);
        Some(chunk)
    }
}

impl<S: Scanner> Guessed<S> {
    /// The chunk between the records that seem to start after two places. Neighbours make the same guess at the place
    /// that they share. A read that fails here will fail again in order, and be reported there.
    fn between(input: &Input, assumed: &S, places: [u64; 2], file_end: u64) -> Option<Self> {
        let read = |start: u64, end: u64| input.read(std::slice::from_ref(&(start..end.min(file_end)))).ok();
        let guess = |place: u64| {
            GUESS_BYTES.iter().find_map(|bytes| Some(place + assumed.guess_start(&read(place, place + bytes)?)? as u64))
        };
        let start = guess(places[0])?;
        let (mut bytes, mut scanner) = (read(start, guess(places[1])?.max(start))?, assumed.clone());
        let (length, found) = scanner.scan(&bytes, false);
        bytes.truncate(length);
        let (chunk, scanners) = (Chunk { bytes, found, last: false }, [assumed.clone(), scanner]);
        (length > 0).then_some(Self { start, chunk, scanners })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Location;
    use super::*;
    use crate::run::Monitor;

    /// A record is a byte that gives its length, and then as many bytes. The guess is only sometimes right.
    #[derive(Clone, PartialEq)]
    struct Counted;

    impl Scanner for Counted {
        type Found = (usize, bool);

        fn scan(&mut self, bytes: &[u8], _: bool) -> (usize, Self::Found) {
            let ends = std::iter::successors(Some(0), |at| Some(at + 1 + usize::from(*bytes.get(*at)?)));
            let (records, length) = ends.take_while(|end| *end <= bytes.len()).enumerate().last().unwrap();
            (length, (records, Workers::of_this_producer().is_none()))
        }

        fn guess_start(&self, bytes: &[u8]) -> Option<usize> {
            bytes.iter().position(|byte| *byte < 40)
        }
    }

    #[test]
    fn wrong_guesses_change_nothing() {
        let (workers, file) =
            (Workers::new(Some(3), &Monitor::default()).unwrap(), tempfile::NamedTempFile::new().unwrap());
        for (seed, least_filler) in (0..40).zip([40, 30, 0, 20].into_iter().cycle()) {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), Vec::new());
            for _ in 0..500 {
                let length = if random.u8(..50) == 0 { 200 } else { random.u8(..40) };
                bytes.extend([length].into_iter().chain((0..length).map(|_| random.u8(least_filler..))));
            }
            std::fs::write(&file, &bytes).unwrap();
            let (input, size) = (Location::on_disk(file.path()).open().unwrap(), random.usize(30..400));
            let chunks = workers.in_order(usize::MAX, move |_, emit| {
                let mut chunks = Chunks::new("", Feed::File(input.stream_from(0)), Counted, size);
                std::iter::from_fn(|| chunks.next(String::new).unwrap())
                    .try_for_each(|chunk| emit(Task::ready(0, chunk)))
            });
            let chunks: Vec<_> = chunks.map(Result::unwrap).collect();
            assert_eq!(chunks.iter().flat_map(|chunk| chunk.bytes.clone()).collect::<Vec<_>>(), bytes, "seed {seed}");
            assert_eq!(chunks.iter().map(|chunk| chunk.found.0).sum::<usize>(), 500, "seed {seed}");
            let cut_ahead = chunks.iter().filter(|chunk| chunk.found.1).count();
            assert!(
                least_filler < 40 || cut_ahead * 3 > chunks.len() * 2,
                "seed {seed}: {cut_ahead} of {}",
                chunks.len()
            );
        }
    }
}
