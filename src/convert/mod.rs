//! Running a plan: every output is built in one hidden stage, and none is published until all are whole.

mod compact;
mod pipeline;
mod publish;

use std::time::Instant;

pub use self::compact::{compact, compaction_options};
use self::pipeline::Run;
use crate::job::Job;
use crate::plan::Plan;
use crate::run::{Monitor, NoteKind, Report, Result, Stage, Workers, guarded};
use crate::storage::{Existing, Staging};

/// Plans and runs a job.
pub fn convert(job: &Job, monitor: &Monitor) -> Result<Report> {
    let started = Instant::now();
    let workers = Workers::new(job.options.resources.threads, monitor)?;
    guarded(|| Plan::open(job, &workers)?.run_on(&workers, started))
}

impl Plan {
    /// Writes what was planned. On an error or a cancel, the destination is as it was.
    pub fn run(self, monitor: &Monitor) -> Result<Report> {
        let workers = Workers::new(self.job.options.resources.threads, monitor)?;
        guarded(|| self.run_on(&workers, Instant::now()))
    }

    fn run_on(self, workers: &Workers, started: Instant) -> Result<Report> {
        let parent = self.outputs[0].target.parent().unwrap_or(&self.outputs[0].target).to_path_buf();
        // A dead run's stage may hold a dataset that it had moved aside, which then counts as existing.
        let staging = Staging::begin(&parent)?;
        self.outputs
            .iter()
            .try_for_each(|output| output.check_consent(Existing::at(&output.target, output.kind)?.as_ref()))?;
        let (run, mut report, mut built) =
            (Run::new(&staging, workers), Report { notes: self.notes, ..Report::default() }, Vec::new());
        for (number, output) in self.outputs.into_iter().enumerate() {
            report.outputs.push(output.target.clone());
            report.source_bytes += output.layers.iter().map(|layer| layer.entry.bytes).sum::<u64>();
            let batch = output.options.existing.batch_id.clone();
            match batch.filter(|batch| output.dataset.as_ref().is_some_and(|dataset| dataset.batches.contains(batch))) {
                Some(batch) => {
                    publish::recover(&output.target, &workers.monitor)?;
                    report.notes.state(NoteKind::BatchAlreadyLanded { batch });
                }
                None => built.push(run.build(number, output)?),
            }
        }
        built.iter().try_for_each(|built| built.check(workers))?;
        workers.monitor.report(Stage::Publishing, "", built.iter().map(|built| built.report.rows_written).sum(), None);
        run.finish()?;
        built
            .into_iter()
            .try_for_each(|built| publish::publish(built, &staging, &workers.monitor).map(|part| report.add(part)))?;
        staging.settle();
        Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
    }
}
