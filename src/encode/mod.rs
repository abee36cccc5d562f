//! Row groups to Parquet files. Columns are encoded on all threads, and one committer appends the groups in order.

mod column;
mod committer;
mod file;
mod group;
mod properties;

use std::sync::Arc;
use std::thread;

use crossbeam_channel::unbounded;

pub(crate) use self::committer::{Destination, FileLimits, WrittenFile};
pub(crate) use self::group::Encoder;
use crate::run::{Budget, Error, Result, Workers, guarded, no_thread};
use crate::values::Group;

/// Groups below this size are so quick to encode that many must be under way to keep the threads busy.
const SMALL_GROUP_BYTES: usize = 1 << 20;

/// Runs `produce`, and writes the groups that it hands over. At most `memory` bytes of them are under way.
pub(crate) fn write<T>(
    encoder: &Arc<Encoder>,
    destination: Destination,
    memory: usize,
    workers: &Workers,
    produce: impl FnOnce(&mut dyn FnMut(Group) -> Result<()>) -> Result<T>,
) -> Result<(T, Vec<WrittenFile>)> {
    let (workers, (groups, queue)) = (workers.part(), unbounded());
    let budget = Budget::new(memory, 16 * workers.threads());
    let stop_all = |_: &Error| workers.monitor.cancel();
    thread::scope(|scope| {
        let commit = || guarded(|| committer::run(encoder, destination, &queue, &workers)).inspect_err(stop_all);
        let committer =
            thread::Builder::new().name("committer".into()).spawn_scoped(scope, commit).map_err(no_thread)?;
        let produced = guarded(|| {
            produce(&mut |group| {
                // One large group for each thread and one being written keep everything busy. More would only wait.
                let fair_share = if group.bytes > SMALL_GROUP_BYTES { memory / (workers.threads() + 1) } else { 0 };
                let permit = budget.take((group.bytes * 3 / 2).max(fair_share), &workers.monitor)?;
                let encoding = encoder.start(&group.rows, group.bytes, &workers);
                groups.send((group, encoding, permit)).map_err(|_| Error::Cancelled)
            })
        });
        let produced = produced.inspect_err(stop_all);
        drop(groups);
        match (produced, committer.join().unwrap_or(Err(Error::Cancelled))) {
            // The side that failed first has cancelled the other.
            (Err(Error::Cancelled), Err(error)) | (Err(error), _) | (_, Err(error)) => Err(error),
            (Ok(value), Ok(files)) => Ok((value, files)),
        }
    })
}
