//! The thread that runs the queue's jobs. It goes from one to the next by itself: waiting for a frame between them
//! would take longer than a small job does.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use geoparquet_writer::run::{Progress, Stage, guarded};
use geoparquet_writer::{Error, Monitor, Report, Result};

use super::background::{Wake, spawn};
use super::queue::Work;

/// Names a job for as long as the window is open.
pub type Ticket = u64;

pub enum Event {
    Started(Ticket),
    Ended(Ticket, Result<Box<Report>>),
}

#[derive(Default)]
struct Shared {
    waiting: VecDeque<(Ticket, Work)>,
    /// Set for as long as there is a thread to take the next job.
    running: Option<(Ticket, Monitor)>,
    /// Of the running job, with when its stage began.
    progress: Option<(Progress, Instant)>,
    events: Vec<Event>,
}

#[derive(Default)]
pub struct Runner(Arc<Mutex<Shared>>);

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runner {
    pub fn add(&self, ticket: Ticket, work: Work, wake: &Wake) {
        let is_idle = {
            let mut shared = lock(&self.0);
            shared.waiting.push_back((ticket, work));
            shared.running.is_none()
        };
        if is_idle {
            // Started here, so that the very next frame shows it running.
            let (mut next, shared, wake) = (start_next(&self.0), self.0.clone(), wake.clone());
            spawn(move || {
                while let Some((ticket, work, monitor)) = next {
                    let outcome = guarded(|| work.run(&monitor)).map(Box::new);
                    lock(&shared).events.push(Event::Ended(ticket, outcome));
                    next = start_next(&shared);
                }
                wake();
            });
        }
    }

    /// Stops the jobs that are `chosen`. Each still reports how it ended.
    pub fn cancel(&self, chosen: impl Fn(Ticket) -> bool) {
        let Shared { waiting, running, events, .. } = &mut *lock(&self.0);
        let tickets = waiting.iter().map(|(ticket, _)| *ticket).filter(|ticket| chosen(*ticket));
        events.extend(tickets.map(|ticket| Event::Ended(ticket, Err(Error::Cancelled))));
        waiting.retain(|(ticket, _)| !chosen(*ticket));
        running.iter().filter(|(ticket, _)| chosen(*ticket)).for_each(|(_, monitor)| monitor.cancel());
    }

    /// What has happened since the last call, in order.
    pub fn events(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.0).events)
    }

    pub fn progress(&self) -> Option<(Progress, Instant)> {
        lock(&self.0).progress.clone()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.cancel(|_| true);
    }
}

fn start_next(handle: &Arc<Mutex<Shared>>) -> Option<(Ticket, Work, Monitor)> {
    let mut shared = lock(handle);
    let next = shared.waiting.pop_front();
    (shared.running, shared.progress) = (None, None);
    let ((ticket, work), handle) = (next?, handle.clone());
    let monitor = Monitor::new(move |progress: Progress| {
        let mut shared = lock(&handle);
        // A cancelled job's last tasks may outlive it.
        if shared.running.as_ref().is_some_and(|(running, _)| *running == ticket) {
            let goes_on = |(before, _): &(Progress, Instant)| {
                before.stage == progress.stage && before.rows <= progress.rows && progress.stage != Stage::Opening
            };
            let since = shared.progress.take().filter(goes_on).map_or_else(Instant::now, |(_, since)| since);
            shared.progress = Some((progress, since));
        }
    });
    shared.running = Some((ticket, monitor.clone()));
    shared.events.push(Event::Started(ticket));
    Some((ticket, work, monitor))
}
