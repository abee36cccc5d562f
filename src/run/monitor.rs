//! Watching and stopping long work.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::{Error, Result};

/// How long a waiting thread goes without looking at the cancel flag.
pub(super) const POLL: Duration = Duration::from_millis(40);

/// What a job is busy with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Opening,
    /// Reading a whole source to settle its column types.
    Surveying,
    /// Reading and writing at once.
    Converting,
    /// Reading rows that must be sorted or partitioned before any is written.
    Reading,
    Sorting,
    Writing,
    Validating,
    /// Waiting for the last parts to reach a bucket.
    Uploading,
    Publishing,
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Opening => "Opening",
            Self::Surveying => "Finding column types",
            Self::Converting => "Converting",
            Self::Reading => "Reading",
            Self::Sorting => "Sorting",
            Self::Writing => "Writing",
            Self::Validating => "Validating",
            Self::Uploading => "Uploading",
            Self::Publishing => "Finishing",
        })
    }
}

/// How far the current stage has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub stage: Stage,
    /// The layer or file in hand.
    pub subject: String,
    pub rows: u64,
    /// From 0 to 1, where the total is known.
    pub fraction: Option<f64>,
    /// The bytes that have reached a bucket.
    pub uploaded: u64,
}

/// A progress sink and a cancel flag. Clones share both.
#[derive(Clone, Default)]
pub struct Monitor {
    /// This monitor's own flag comes last, after those of the work that it is part of.
    flags: Flags,
    pub(crate) uploaded: Arc<AtomicU64>,
    sink: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

#[derive(Clone)]
struct Flags(Vec<Arc<AtomicBool>>);

impl Default for Flags {
    fn default() -> Self {
        Self(vec![Arc::default()])
    }
}

impl Monitor {
    /// A monitor that calls `sink`, from any thread, as work advances.
    pub fn new(sink: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { sink: Some(Arc::new(sink)), ..Self::default() }
    }

    /// Asks the work to stop. It then returns [`Error::Cancelled`] and leaves nothing behind.
    pub fn cancel(&self) {
        if let Some(flag) = self.flags.0.last() {
            flag.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.flags.0.iter().any(|flag| flag.load(Ordering::Relaxed))
    }

    /// A monitor that stops with this one, and can also be stopped alone.
    pub(crate) fn part(&self) -> Self {
        let mut part = self.clone();
        part.flags.0.push(Arc::default());
        part
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn report(&self, stage: Stage, subject: &str, rows: u64, fraction: Option<f64>) {
        if let Some(sink) = &self.sink {
            let (fraction, uploaded) = (fraction.map(|part| part.min(1.0)), self.uploaded.load(Ordering::Relaxed));
            sink(Progress { stage, subject: subject.into(), rows, fraction, uploaded });
        }
    }

    /// The next message, or `None` when the senders are gone.
    pub(crate) fn receive<T>(&self, channel: &Receiver<T>) -> Result<Option<T>> {
        loop {
            self.check()?;
            match channel.recv_timeout(POLL) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}
