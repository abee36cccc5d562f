//! The thread pool that every stage shares.
//!
//! Tasks own their data and never touch the output, so a cancelled job walks away from them instead of
//! waiting for a slow codec or a slow driver.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use crossbeam_channel::{Receiver, bounded, unbounded};

use super::{Budget, Error, Monitor, Permit, Result};

/// Chunks read ahead for each thread: enough to keep it fed, few enough to stay in cache.
const TASKS_PER_THREAD: usize = 4;

thread_local! {
    /// On a producer's thread, the workers that take its tasks.
    static PRODUCES_FOR: OnceCell<Workers> = const { OnceCell::new() };
}

/// Runs `work`, and turns a panic into [`Error::Internal`].
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("a thread stopped").into()))
    })
}

pub(crate) fn no_thread(cause: impl std::fmt::Display) -> Error {
    Error::Internal(format!("cannot start threads: {cause}"))
}

/// Locks a mutex even if a holder panicked: that panic already fails the job.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Work for any thread, and about how many bytes it holds.
pub(crate) struct Task<T> {
    pub bytes: usize,
    pub run: Box<dyn FnOnce() -> Result<T> + Send>,
}

impl<T: 'static> Task<T> {
    pub fn new(bytes: usize, run: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        Self { bytes, run: Box::new(run) }
    }

    /// A task whose work is already done.
    pub fn ready(bytes: usize, value: T) -> Self
    where
        T: Send,
    {
        Self::new(bytes, move || Ok(value))
    }

    pub fn then<U: 'static>(self, next: impl FnOnce(T) -> Result<U> + Send + 'static) -> Task<U> {
        Task::new(self.bytes, move || next((self.run)()?))
    }
}

/// Where a producer hands its tasks. An error means that nobody wants more.
pub(crate) type Emit<'a, T> = &'a mut dyn FnMut(Task<T>) -> Result<()>;

/// The result of a task that may still be running.
pub(crate) struct Pending<T> {
    result: Receiver<Result<T>>,
    monitor: Monitor,
}

impl<T> Pending<T> {
    pub fn wait(self) -> Result<T> {
        self.monitor.receive(&self.result)?.unwrap_or(Err(Error::Cancelled))
    }
}

#[derive(Clone)]
pub(crate) struct Workers {
    pool: Arc<rayon::ThreadPool>,
    pub monitor: Monitor,
}

impl Workers {
    /// Starts `threads` workers, or one for each core.
    pub fn new(threads: Option<usize>, monitor: &Monitor) -> Result<Self> {
        let threads = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("worker-{index}"));
        Ok(Self { pool: Arc::new(pool.build().map_err(no_thread)?), monitor: monitor.clone() })
    }

    /// For a reader that can go faster with help in making its tasks, and does without on any other thread.
    pub fn of_this_producer() -> Option<Self> {
        PRODUCES_FOR.with(|workers| workers.get().cloned())
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The same threads, for work that can be stopped without stopping the rest.
    pub fn part(&self) -> Self {
        Self { pool: self.pool.clone(), monitor: self.monitor.part() }
    }

    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Pending<T> {
        let (sender, result) = bounded(1);
        let monitor = self.monitor.clone();
        self.pool.spawn_fifo(move || drop(sender.send(monitor.check().and_then(|()| guarded(work)))));
        Pending { result, monitor: self.monitor.clone() }
    }

    /// Runs `produce` on a thread of its own and its tasks on the pool, and yields their results in order.
    /// At most `bytes` are in flight. The workers that `produce` is given stop when the results are dropped.
    pub fn in_order<T, P>(&self, bytes: usize, produce: P) -> InOrder<T>
    where
        T: Send + 'static,
        P: FnOnce(&Self, Emit<T>) -> Result<()> + Send + 'static,
    {
        let (sender, queue) = unbounded();
        let workers = self.part();
        let monitor = workers.monitor.clone();
        let budget = Budget::new(bytes, self.threads() * TASKS_PER_THREAD);
        let unstarted = sender.clone();
        let started = thread::Builder::new().name("producer".into()).spawn(move || {
            PRODUCES_FOR.with(|cell| drop(cell.set(workers.clone())));
            let mut emit = |task: Task<T>| {
                let permit = budget.take(task.bytes, &workers.monitor)?;
                sender.send(Ok((workers.spawn(task.run), permit))).map_err(|_| Error::Cancelled)
            };
            if let Err(error) = guarded(|| produce(&workers, &mut emit)) {
                drop(sender.send(Err(error)));
            }
        });
        if let Err(cause) = started {
            drop(unstarted.send(Err(no_thread(cause))));
        }
        InOrder { queue, monitor }
    }

    /// Applies `work` to every item on the pool, and yields the results in order.
    pub fn map<I, T, F>(&self, items: Vec<I>, work: F) -> InOrder<T>
    where
        I: Send + 'static,
        T: Send + 'static,
        F: Fn(I) -> Result<T> + Send + Sync + 'static,
    {
        let work = Arc::new(work);
        self.in_order(usize::MAX, move |_, emit| {
            items.into_iter().try_for_each(|item| {
                let work = work.clone();
                emit(Task::new(0, move || work(item)))
            })
        })
    }
}

/// Results in the order of their tasks. Dropping it stops the producer.
pub(crate) struct InOrder<T> {
    queue: Receiver<Result<(Pending<T>, Permit)>>,
    monitor: Monitor,
}

impl<T> Iterator for InOrder<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let next = self.monitor.receive(&self.queue).transpose()?;
        Some(next.flatten().and_then(|(pending, _permit)| pending.wait()))
    }
}

impl<T> Drop for InOrder<T> {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_a_panic_becomes_an_error() {
        let workers = Workers::new(Some(4), &Monitor::default()).unwrap();
        let squares: Result<Vec<u64>> = workers.map((0..500).collect(), |n: u64| Ok(n * n)).collect();
        assert_eq!(squares.unwrap(), (0..500).map(|n| n * n).collect::<Vec<_>>());
        let crashed = workers.spawn::<()>(|| panic!("on purpose")).wait();
        assert_eq!(crashed, Err(Error::Internal("on purpose".into())));
    }
}
