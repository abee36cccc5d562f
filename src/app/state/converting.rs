//! From Convert to the queue, by way of the overwrite question.

use std::collections::HashSet;
use std::path::PathBuf;

use geoparquet_writer::job::{Codec, Word, WriteMode};
use geoparquet_writer::run::address;
use geoparquet_writer::{Error, Existing, Job, Plan, Result};

use super::background::{Background, poll};
use super::jobs::Draft;
use super::queue::{Entry, Status, Work};
use super::sources::Source;
use super::{Dialog, Effect, State, Tab};

/// Jobs that are ready for the queue, once the user agrees to what they would destroy.
pub struct Checked(Vec<Planned>);

struct Planned {
    label: String,
    job: Job,
    replaced: Vec<Existing>,
    /// Whether it replaces only some folders of a dataset.
    in_part: bool,
}

impl Planned {
    /// `sources` are all that are open, none of which may be replaced.
    fn all(drafts: Vec<Draft>, sources: &[PathBuf]) -> Result<Vec<Self>> {
        let plan = |draft: &Draft| {
            // Someone is waiting for the answer, so a server that is down is not given long to come back.
            let mut impatient = draft.job.clone();
            impatient.options.cloud.retries = impatient.options.cloud.retries.min(2);
            Plan::of_layers(&impatient, draft.opened())
        };
        let plans: Vec<Plan> = drafts.iter().map(plan).collect::<Result<_>>()?;
        Plan::spare(&plans, sources)?;
        drafts.into_iter().zip(&plans).map(|(draft, plan)| Self::of(draft, plan)).collect()
    }

    fn of(Draft { label, job, .. }: Draft, plan: &Plan) -> Result<Self> {
        plan.check_consent()
            .or_else(|error| if matches!(error, Error::ForeignFiles { .. }) { Ok(()) } else { Err(error) })?;
        let in_part = job.options.existing.mode == WriteMode::OverwritePartitions
            && plan.outputs.iter().all(|output| !output.levels().is_empty());
        Ok(Self { label, job, replaced: plan.replaced().into_iter().cloned().collect(), in_part })
    }
}

impl Checked {
    pub fn replaced(&self) -> impl Iterator<Item = &Existing> {
        self.0.iter().flat_map(|planned| &planned.replaced)
    }

    pub fn replaces_only_partitions(&self) -> bool {
        self.0.iter().all(|planned| planned.in_part)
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

    /// Gives up a Convert whose bucket is slow to answer.
    pub fn stop_asking(&mut self) {
        self.checking = None;
        self.touch();
    }

    /// Plans the jobs afresh once their sources are open, so that the question is about the disk as it is now.
    pub(super) fn poll_convert(&mut self) {
        let was_under_way = self.wants_convert || self.checking.is_some();
        // A preset may still be on its way into the form.
        let is_form_whole = self.due.is_none() && self.errands.are_done();
        if self.wants_convert && is_form_whole && !self.sources.iter().any(Source::is_opening) {
            self.refresh();
            if std::mem::take(&mut self.wants_convert)
                && let (Ok(drafts), None) = (self.drafts(), self.blocker())
            {
                let sources: Vec<PathBuf> = self.sources.iter().map(|source| source.path.clone()).collect();
                self.checking =
                    Some(Background::start(&self.wake, move |_| Planned::all(drafts, &sources).map(Checked)));
            }
        }
        let outcome = poll(&mut self.checking);
        // The preview stood still meanwhile.
        self.preview_lags |= was_under_way && !self.wants_convert && self.checking.is_none();
        match outcome {
            Some(Ok(checked)) if checked.replaced().next().is_some() => self.dialog = Some(Dialog::Overwrite(checked)),
            Some(Ok(checked)) => {
                // A finished preview can wait for the job's end, and leave it the cores.
                self.preview_lags = !self.preview.settled;
                self.enqueue(checked)
            }
            // A server may be back in a moment, so its error does not disable Convert.
            Some(Err(error)) if self.saves_to_a_bucket() && !matches!(error, Error::Exists(_)) => {
                self.report::<()>("The bucket cannot be written to", Err(error));
            }
            Some(Err(error)) => {
                (self.preview.error, self.previewing) = (Some(error), None);
                (self.planned, self.preview_lags) = (true, false);
            }
            None => {}
        }
    }

    /// Queues jobs that the user has agreed to. Only what the question named may be destroyed.
    pub fn enqueue(&mut self, checked: Checked) {
        let is_repeat = self.sources.iter().all(|source| source.queued);
        for Planned { label, mut job, replaced, .. } in checked.0 {
            let doubts = self.doubts_about(&job);
            let existing = &mut job.options.existing;
            existing.force = !replaced.is_empty();
            existing.mode = match existing.mode {
                WriteMode::Overwrite | WriteMode::OverwritePartitions if replaced.is_empty() => WriteMode::Create,
                mode => mode,
            };
            job.options.partition = job.options.partition.or(self.form.options.is_dataset().then(Default::default));
            let appends = job.options.existing.mode == WriteMode::Append;
            if appends && self.queue.has_appended(&job) {
                self.say(format!("{label} is already added"));
            } else if (is_repeat || appends) && self.queue.is_about_to_do(&job) {
                self.say(format!("{label} is already in the queue"));
            } else {
                self.queue.push(label, Work::Convert(job.into(), replaced), doubts, &self.wake);
            }
        }
        self.sources.iter_mut().for_each(|source| source.queued = true);
        self.tab = Tab::Result;
        self.remember_soon();
    }

    /// The form's first job, if each would only append its rows a second time.
    pub(super) fn already_appended(&self) -> Option<String> {
        let may_repeat = self.form.options.existing.mode == WriteMode::Append && !self.queue.appended.is_empty();
        let drafts = may_repeat.then(|| self.drafts().ok()).flatten()?;
        drafts
            .iter()
            .all(|draft| self.queue.has_appended(&draft.job))
            .then(|| drafts.into_iter().next())?
            .map(|draft| draft.label)
    }

    pub(super) fn poll_queue(&mut self) {
        let ended = self.queue.poll(&self.wake);
        if !ended.is_empty() {
            let entries = ended.into_iter().map(|index| &self.queue.entries[index]);
            let written: HashSet<&PathBuf> = entries
                .filter(|entry| matches!(entry.status, Status::Done(_)))
                .map(|entry| entry.work.output())
                .collect();
            self.sources.iter_mut().filter(|source| written.contains(&source.path)).for_each(Source::reload);
            // Planning every source again after each job would slow a long queue.
            if !self.queue.is_busy() || self.sources.iter().any(Source::is_opening) {
                self.touch();
            }
        }
        if self.quitting && !self.queue.is_busy() {
            self.effects.push(Effect::Close);
        }
    }

    /// Runs a failed job again. If it was being mended in the form, it is now dealt with there too.
    pub fn try_again(&mut self, index: usize, skip_bad_rows: bool) {
        if matches!((&self.queue.entries[index].work, self.one_job()), (Work::Convert(job, _), Ok(form)) if job.sources == form.sources)
        {
            self.sources.iter_mut().for_each(|source| source.queued = true);
            self.failure = None;
        }
        self.queue.try_again(index, skip_bad_rows, &self.wake);
    }

    /// Puts a job of the queue back in the form, after asking if sources that were never converted would be closed.
    pub fn edit_job(&mut self, index: usize) {
        let Entry { work: Work::Convert(job, _), status, .. } = &self.queue.entries[index] else { return };
        let failure =
            if let Status::Failed(error @ Error::BadRow { .. }) = status { Some(error.clone()) } else { None };
        match self.sources.iter().all(|source| source.queued) {
            true => self.mend_job((**job).clone(), failure),
            false => self.dialog = Some(Dialog::EditJob(job.clone(), failure)),
        }
    }

    /// Fills the form from a job, and shows the bad row that it met with its cure.
    pub fn mend_job(&mut self, job: Job, failure: Option<Error>) {
        self.load_job(job);
        self.failure = failure.zip(self.sources.first().map(|source| source.options.clone()));
    }

    pub fn compact(&mut self, dataset: PathBuf) {
        let label = format!("Compact {}", address::name(&dataset));
        self.queue.push(label, Work::Compact(dataset, self.form.options.cloud.clone().into()), Vec::new(), &self.wake);
        self.tab = Tab::Result;
    }

    /// Makes an open dataset the destination of an append in its own codec, and waits for sources to add to it.
    pub fn append_to(&mut self, dataset: PathBuf) {
        let open = self.sources.iter().find(|source| source.path == dataset);
        if let Some([codec]) = open.and_then(|source| source.parquet.as_ref()).map(|open| open.facts.codecs.as_slice())
            && let Ok(codec) = Codec::from_word(codec)
            && codec != self.form.options.write.compression.codec()
        {
            self.set("compression", &[codec.to_word()]);
        }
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
