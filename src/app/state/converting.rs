//! From Convert to the queue, by way of the overwrite question.

use std::path::PathBuf;

use geoparquet_writer::job::WriteMode;
use geoparquet_writer::run::address;
use geoparquet_writer::{Error, Existing, Job, Plan};

use super::background::{Background, poll};
use super::queue::{Status, Work};
use super::sources::Source;
use super::{Dialog, Effect, State, Tab};

/// Jobs that are planned, each with what it would destroy.
pub struct Checked(Vec<(String, Job, Vec<Existing>)>);

impl Checked {
    pub fn replaced(&self) -> impl Iterator<Item = &Existing> {
        self.0.iter().flat_map(|(.., replaced)| replaced)
    }

    pub fn replaces_only_partitions(&self) -> bool {
        self.0.iter().all(|(_, job, _)| job.options.existing.mode == WriteMode::OverwritePartitions)
    }
}

impl State {
    pub(super) fn request_convert(&mut self) {
        self.wants_convert = true;
        self.touch();
    }

    pub fn is_asking_the_bucket(&self) -> bool {
        self.checking.is_some() && self.saves_to_a_bucket()
    }

    /// Plans the jobs afresh once their sources are open, so that the question is about the disk as it is now.
    pub(super) fn poll_convert(&mut self) {
        if self.wants_convert && self.due.is_none() && !self.sources.iter().any(Source::is_opening) {
            self.wants_convert = false;
            if let (Ok(drafts), None) = (self.drafts(), self.blocker()) {
                let check = |draft: super::jobs::Draft| {
                    let plan = Plan::of_layers(&draft.job, draft.opened())?;
                    plan.check_consent().or_else(|error| {
                        if matches!(error, Error::ForeignFiles { .. }) { Ok(()) } else { Err(error) }
                    })?;
                    Ok((draft.label, draft.job, plan.replaced().into_iter().cloned().collect()))
                };
                self.checking = Some(Background::start(&self.wake, move |_| {
                    drafts.into_iter().map(check).collect::<Result<_, _>>().map(Checked)
                }));
            }
        }
        match poll(&mut self.checking) {
            Some(Ok(checked)) if checked.replaced().next().is_some() => self.dialog = Some(Dialog::Overwrite(checked)),
            Some(Ok(checked)) => self.enqueue(checked),
            // A server may be back in a moment, so its error does not disable Convert.
            Some(Err(error)) if self.saves_to_a_bucket() && !matches!(error, Error::Exists(_)) => {
                self.report::<()>("The bucket cannot be written to", Err(error));
            }
            Some(Err(error)) => (self.preview.error, self.previewing, self.planned) = (Some(error), None, true),
            None => {}
        }
    }

    /// Queues jobs that the user has agreed to. Only what the question named may be destroyed.
    pub fn enqueue(&mut self, checked: Checked) {
        for (label, mut job, replaced) in checked.0 {
            let existing = &mut job.options.existing;
            existing.force = !replaced.is_empty();
            existing.mode = match existing.mode {
                WriteMode::Overwrite | WriteMode::OverwritePartitions if replaced.is_empty() => WriteMode::Create,
                mode => mode,
            };
            job.options.partition = job.options.partition.or(self.form.options.is_dataset().then(Default::default));
            self.queue.push(label, Work::Convert(job.into()));
        }
        self.sources.iter_mut().for_each(|source| source.queued = true);
        self.tab = Tab::Result;
        self.remember();
    }

    pub(super) fn poll_queue(&mut self) {
        if let Some(ended) = self.queue.poll(&self.wake) {
            let entry = &self.queue.entries[ended];
            let changed =
                |source: &&mut Source| matches!(entry.status, Status::Done(_)) && source.path == *entry.work.output();
            self.sources.iter_mut().filter(changed).for_each(Source::reload);
            self.touch();
        }
        if self.quitting && !self.queue.is_busy() {
            self.effects.push(Effect::Close);
        }
    }

    /// Puts a queued job back in the form, to be mended or changed.
    pub fn edit_job(&mut self, index: usize) {
        let Work::Convert(job) = self.queue.entries[index].work.clone() else { return };
        self.load_job(*job);
        if let super::queue::Status::Failed(error @ geoparquet_writer::Error::BadRow { .. }) =
            &self.queue.entries[index].status
        {
            self.failure = self.sources.first().map(|source| (error.clone(), source.options.clone()));
        }
    }

    pub fn compact(&mut self, dataset: PathBuf) {
        let label = format!("Compact {}", address::name(&dataset));
        self.queue.push(label, Work::Compact(dataset, self.form.options.cloud.clone().into()));
        self.tab = Tab::Result;
    }

    /// Makes an open dataset the destination of an append, and waits for sources to add to it.
    pub fn append_to(&mut self, dataset: PathBuf) {
        self.remove_sources(|_, source| source.path == dataset);
        (self.form.options.partition, self.form.options.sort) = (None, None);
        self.switch("append", true);
        self.destination.choose(&dataset);
    }

    /// Sets the form up to write an open file again, as the specification advises.
    pub fn rewrite(&mut self) {
        self.apply_preset("Cloud optimised");
        (self.destination.chosen, self.tab) = (false, Tab::Output);
    }

    /// Closes the window, after asking if a job would be lost.
    pub fn request_quit(&mut self) {
        if self.queue.is_busy() { self.dialog = Some(Dialog::Quit) } else { self.quit() }
    }

    /// Cancels all jobs, and closes once they have cleaned up.
    pub fn quit(&mut self) {
        self.queue.cancel_all();
        self.quitting = true;
    }
}
