//! Work off the UI thread, which stops when it is dropped.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use geoparquet_writer::run::guarded;
use geoparquet_writer::{Monitor, Result};

/// Asks for a frame, from any thread.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

pub struct Background<T> {
    /// Each with whether it is the last.
    results: Receiver<(Result<T>, bool)>,
    monitor: Monitor,
    finished: bool,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(wake: &Wake, work: impl FnOnce(&Monitor) -> Result<T> + Send + 'static) -> Self {
        Self::in_steps(wake, |monitor, _| work(monitor))
    }

    /// For work that has something to show before it ends.
    pub fn in_steps(wake: &Wake, work: impl FnOnce(&Monitor, &dyn Fn(T)) -> Result<T> + Send + 'static) -> Self {
        let monitor = Monitor::default();
        let ((sender, results), wake, handle) = (channel(), wake.clone(), monitor.clone());
        spawn(move || {
            let send = |result, last| sender.send((result, last)).map(|()| wake()).unwrap_or_default();
            send(guarded(|| work(&handle, &|step| send(Ok(step), false))), true);
        });
        Self { results, monitor, finished: false }
    }
}

/// Starts a thread that gives way to the UI thread.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        // A job keeps every core busy, and a frame must not wait its turn. Linux applies this to the thread and to
        // those that it starts; elsewhere it would slow the whole program.
        #[cfg(target_os = "linux")]
        let _best_effort = rustix::process::nice(10);
        work();
    });
}

/// Drops a value on another thread: freeing a sample, closing a database or deleting a download can outlast a frame.
pub fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

/// The newest result of the work in `slot`, if there is one. The slot is emptied when the work has ended.
pub fn poll<T>(slot: &mut Option<Background<T>>) -> Option<Result<T>> {
    let work = slot.as_mut()?;
    let (result, last) = work.results.try_iter().last()?;
    work.finished = last;
    slot.take_if(|work| work.finished);
    Some(result)
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}
