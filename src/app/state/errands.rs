//! Reading and writing small files, such as presets and jobs: off the UI thread, and in the order asked.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use geoparquet_writer::Result;

use super::State;
use super::background::{Background, poll};

/// A disk that does not answer must not keep a closed window's program alive.
const LAST_WAIT: Duration = Duration::from_secs(10);

type Sequel = Box<dyn FnOnce(&mut State) + Send>;

#[derive(Default)]
pub struct Errands {
    waiting: VecDeque<Box<dyn FnOnce() -> Sequel + Send>>,
    running: Option<Background<Sequel>>,
}

impl Errands {
    pub fn are_done(&self) -> bool {
        self.running.is_none() && self.waiting.is_empty()
    }
}

impl State {
    /// Does `work` on another thread after any earlier errand, and gives its outcome to `then` on this one.
    pub(super) fn errand<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T>) + Send + 'static,
    ) {
        self.errands.waiting.push_back(Box::new(move || {
            let outcome = geoparquet_writer::run::guarded(work);
            Box::new(move |state| then(state, outcome))
        }));
        self.start_next_errand();
    }

    pub(super) fn poll_errands(&mut self) {
        if let Some(Ok(sequel)) = poll(&mut self.errands.running) {
            sequel(self);
        }
        self.start_next_errand();
    }

    fn start_next_errand(&mut self) {
        if self.errands.running.is_none() {
            let next = self.errands.waiting.pop_front();
            self.errands.running = next.map(|work| Background::start(&self.wake, |_| Ok(work())));
        }
    }

    /// Waits for all errands, so that what was saved just before quitting is on the disk.
    pub(super) fn finish_errands(&mut self) {
        let deadline = Instant::now() + LAST_WAIT;
        while !self.errands.are_done() && Instant::now() < deadline {
            self.poll_errands();
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
