//! Running a plan: every output is built in one hidden stage, and none is published until all are whole.

mod compact;
mod pipeline;
mod publish;
#[cfg(feature = "cloud")]
mod register;

use std::time::Instant;

pub use self::compact::{compact, compaction_options};
use self::pipeline::Run;
use crate::job::Job;
use crate::plan::Plan;
use crate::run::{Monitor, NoteKind, Report, Result, Workers, guarded};
use crate::storage::store_of;

/// Plans and runs a job.
pub fn convert(job: &Job, monitor: &Monitor) -> Result<Report> {
    let started = Instant::now();
    let workers = Workers::new(job.options.resources.threads, monitor)?;
    guarded(|| Plan::open(job, &workers)?.run_on(&workers, started))
}

impl Plan {
    /// Writes what was planned. After a cancel, or any error but `PartlyDone`, the destination is as it was.
    pub fn run(self, monitor: &Monitor) -> Result<Report> {
        let workers = Workers::new(self.job.options.resources.threads, monitor)?;
        guarded(|| self.run_on(&workers, Instant::now()))
    }

    fn run_on(self, workers: &Workers, started: Instant) -> Result<Report> {
        let (first, options) = (&self.outputs[0].target, &self.job.options);
        let store = self.store.clone().map_or_else(|| store_of(first, &options.cloud), Ok)?;
        // A dead run's stage may hold a dataset that it had moved aside, which then counts as existing.
        let stage = store.clone().stage(first, options.existing.mode.joins_dataset(), options, &workers.monitor)?;
        for output in self.outputs.iter().filter(|_| !options.existing.mode.joins_dataset()) {
            output.check_consent(store.existing(&output.target, output.kind)?.as_ref())?;
        }
        #[cfg(feature = "cloud")]
        let registration = register::Registration::check(first, &*store, options)?;
        let run = Run { store: &*store, stage: &*stage, workers };
        let (mut report, mut built) = (Report { notes: self.notes, ..Report::default() }, Vec::new());
        for (number, output) in self.outputs.into_iter().enumerate() {
            report.outputs.push(output.target.clone());
            report.layers += output.layers.len();
            report.source_bytes += output.layers.iter().map(|layer| layer.entry.bytes).sum::<u64>();
            let batch = output.options.existing.batch_id.clone();
            match batch.filter(|batch| output.dataset.as_ref().is_some_and(|dataset| dataset.batches.contains(batch))) {
                Some(batch) => {
                    stage.turn(&output.target)?;
                    report.notes.state(NoteKind::BatchAlreadyLanded { batch });
                }
                None => built.push(run.build(number, output)?),
            }
        }
        built.iter().try_for_each(|built| built.check(&run))?;
        run.finish(built.iter().map(|built| built.report.rows_written).sum())?;
        let mut published = Vec::new();
        for built in built {
            let target = built.output.target.clone();
            report.add(publish::publish(built, &run).map_err(|cause| cause.after(&published))?);
            published.push(target);
        }
        #[cfg(feature = "cloud")]
        if let Some(registration) = registration {
            let note = registration.register(&*store).map_err(|cause| cause.after(&report.outputs))?;
            report.notes.state(note);
        }
        Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
    }
}
