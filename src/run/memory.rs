//! How `--memory` is shared between the stages, and the byte count that bounds a channel.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::monitor::POLL;
use super::{Monitor, Result, lock};

/// The bytes that each stage may hold. Sorted rows are encoded out of the memory that holds them, so the
/// shares add up to more than the whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryShares {
    /// Source chunks that are read but not yet placed.
    pub reading: usize,
    /// Rows that wait to be sorted or partitioned.
    pub holding: usize,
    /// Row groups between being cut and being written.
    pub encoding: usize,
    /// Parts of files on their way to a bucket.
    #[cfg_attr(not(feature = "cloud"), expect(dead_code))]
    pub uploading: usize,
}

impl MemoryShares {
    pub fn of(memory: u64) -> Self {
        let memory = usize::try_from(memory).unwrap_or(usize::MAX);
        Self { reading: memory / 8, holding: memory / 4 * 3, encoding: memory / 2, uploading: memory / 8 }
    }
}

/// A count of bytes and items in flight, which makes the producer wait when either is used up.
pub(crate) struct Budget {
    bytes: usize,
    items: usize,
    used: Mutex<(usize, usize)>,
    freed: Condvar,
}

/// Gives its bytes back when dropped.
pub(crate) struct Permit {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub fn new(bytes: usize, items: usize) -> Arc<Self> {
        Arc::new(Self { bytes, items, used: Mutex::default(), freed: Condvar::new() })
    }

    /// Waits for room. An item larger than the whole budget passes alone.
    pub fn take(self: &Arc<Self>, bytes: usize, monitor: &Monitor) -> Result<Permit> {
        let mut used = lock(&self.used);
        while used.1 > 0 && (used.0 + bytes > self.bytes || used.1 >= self.items) {
            monitor.check()?;
            used = self.freed.wait_timeout(used, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        *used = (used.0 + bytes, used.1 + 1);
        Ok(Permit { budget: self.clone(), bytes })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut used = lock(&self.budget.used);
        *used = (used.0 - self.bytes, used.1 - 1);
        self.budget.freed.notify_one();
    }
}
