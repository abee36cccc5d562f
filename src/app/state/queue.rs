//! Jobs that wait, run and have run. One runs at a time, on all cores.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use geoparquet_writer::job::{CloudOptions, ReadOptions, WriteMode};
use geoparquet_writer::run::{NoteKind, Progress, address};
use geoparquet_writer::{Error, Existing, Job, Monitor, Plan, Report, Result, compact, compaction_options, convert};

use super::background::{Background, Wake, poll};
use super::check::Check;
use super::runner::{Event, Runner, Ticket};

#[derive(Clone)]
pub enum Work {
    /// With what the user has agreed that it may replace.
    Convert(Box<Job>, Vec<Existing>),
    Compact(PathBuf, Box<CloudOptions>),
}

pub enum Status {
    Waiting,
    Running,
    Done(Box<Report>),
    Failed(Error),
}

pub struct Entry {
    ticket: Ticket,
    pub label: String,
    pub work: Work,
    pub status: Status,
    /// The signs of a wrong CRS or of swapped axes that were left unanswered.
    pub doubts: Vec<String>,
    /// Of a finished job's output. It is made when the queue is idle, and never of a bucket, where reading costs money.
    pub check: Option<Result<Check>>,
}

#[derive(Default)]
pub struct Queue {
    pub entries: Vec<Entry>,
    /// The entry that the Result view shows.
    pub shown: Option<usize>,
    /// The job that has just gone well. If that is shown, the view moves on to the next; it stays on a failure.
    follows: Option<usize>,
    /// The appends that are done, by their first source. Clearing the list of jobs does not forget them.
    pub(super) appended: HashMap<PathBuf, Vec<Job>>,
    runner: Runner,
    tickets_given: Ticket,
    checking: Option<Background<(usize, Result<Check>)>>,
}

/// How the running job is doing.
#[derive(Default)]
pub struct Pace {
    pub progress: Progress,
    pub rows_per_second: Option<f64>,
    pub seconds_left: Option<f64>,
}

impl Work {
    pub fn output(&self) -> &PathBuf {
        match self {
            Self::Convert(job, _) => &job.output,
            Self::Compact(dataset, _) => dataset,
        }
    }

    fn sources(&self) -> &[PathBuf] {
        match self {
            Self::Convert(job, _) => &job.sources,
            Self::Compact(dataset, _) => std::slice::from_ref(dataset),
        }
    }

    /// What it did to the data that was there, once it is done.
    pub fn effect(&self) -> Option<&'static str> {
        let Self::Convert(job, _) = self else { return None };
        match job.options.existing.mode {
            WriteMode::Overwrite => Some("It replaced what was there."),
            WriteMode::OverwritePartitions => Some("It replaced the partitions that it has rows for, and no others."),
            WriteMode::Append => Some("These rows were added to the dataset. The figures are theirs alone."),
            WriteMode::Create => None,
        }
    }

    pub fn is_in_a_bucket(&self) -> bool {
        address::in_bucket(self.output()).is_some()
    }

    pub(super) fn run(&self, monitor: &Monitor) -> Result<Report> {
        match self {
            Self::Convert(job, agreed) if job.options.existing.mode == WriteMode::Overwrite => {
                let (started, plan) = (Instant::now(), Plan::new(job, monitor)?);
                // Files may have arrived while it waited, from an earlier job or from elsewhere.
                let is_agreed =
                    |now: &Existing| agreed.iter().any(|then| then.path == now.path && then.foreign >= now.foreign);
                if let Some(unasked) = plan.replaced().into_iter().find(|now| !is_agreed(now)) {
                    return Err(Error::ChangedMeanwhile(unasked.path.clone()));
                }
                plan.run(monitor).map(|report| Report { seconds: started.elapsed().as_secs_f64(), ..report })
            }
            Self::Convert(job, _) => convert(job, monitor),
            Self::Compact(dataset, cloud) => compact(dataset, &compaction_options(dataset, cloud)?, monitor),
        }
    }
}

impl Entry {
    fn is_unfinished(&self) -> bool {
        matches!(self.status, Status::Waiting | Status::Running)
    }

    /// Its label, with where it goes if its name does not say.
    pub fn title(&self) -> String {
        let output = address::name(self.work.output());
        let says = self.label.ends_with(output.trim_end_matches(".parquet"));
        if says { self.label.clone() } else { format!("{} → {output}", self.label) }
    }

    /// Whether it failed and can run again without the overwrite question, which is asked every time.
    pub fn can_try_again(&self) -> bool {
        matches!(&self.status, Status::Failed(error) if error.left_nothing())
            && !matches!(&self.work, Work::Convert(_, agreed) if !agreed.is_empty())
    }

    /// Whether it is done, and its coordinates speak against the CRS that it wrote.
    pub fn has_doubtful_crs(&self) -> bool {
        let Status::Done(report) = &self.status else { return false };
        !self.doubts.is_empty() || report.notes.iter().any(|note| note.kind == NoteKind::OutOfRange)
    }

    /// Whether the form can take it. Rows that were appended would only be appended twice.
    pub fn can_be_edited(&self) -> bool {
        let Work::Convert(job, _) = &self.work else { return false };
        matches!(self.status, Status::Failed(_)) || job.options.existing.mode != WriteMode::Append
    }
}

impl Queue {
    /// Runs a failed job again, perhaps without the rows that cannot be read.
    pub(super) fn try_again(&mut self, index: usize, skip_bad_rows: bool, wake: &Wake) {
        let entry = &mut self.entries[index];
        if let Work::Convert(job, _) = &mut entry.work {
            job.options.read.skip_bad_rows |= skip_bad_rows;
        }
        entry.status = Status::Waiting;
        self.runner.add(entry.ticket, entry.work.clone(), wake);
    }

    /// A job that is tried again takes the place of its failure.
    pub fn push(&mut self, label: String, work: Work, doubts: Vec<String>, wake: &Wake) {
        let is_earlier_try = |entry: &Entry| {
            matches!(&entry.status, Status::Failed(error) if error.left_nothing())
                && entry.label == label
                && entry.work.sources() == work.sources()
        };
        if let Some(earlier) = self.entries.iter().position(is_earlier_try) {
            self.entries.remove(earlier);
            let moved =
                |shown: usize| if shown == earlier { self.entries.len() } else { shown - usize::from(shown > earlier) };
            (self.shown, self.checking) = (self.shown.map(moved), None);
        }
        if !self.is_busy() {
            self.shown = Some(self.entries.len());
        }
        self.tickets_given += 1;
        self.runner.add(self.tickets_given, work.clone(), wake);
        let ticket = self.tickets_given;
        self.entries.push(Entry { ticket, label, work, status: Status::Waiting, doubts, check: None });
    }

    pub(super) fn has_appended(&self, job: &Job) -> bool {
        self.appended.get(&job.sources[0]).into_iter().flatten().any(|earlier| repeats(job, earlier))
    }

    /// Whether a job that this one would race is waiting or running.
    pub(super) fn is_about_to_do(&self, job: &Job) -> bool {
        let mut unfinished = self.entries.iter().filter(|entry| entry.is_unfinished());
        unfinished.any(|entry| matches!(&entry.work, Work::Convert(earlier, _) if repeats(job, earlier)))
    }

    pub fn unfinished(&self) -> usize {
        self.entries.iter().filter(|entry| entry.is_unfinished()).count()
    }

    pub fn is_busy(&self) -> bool {
        self.entries.iter().rev().any(Entry::is_unfinished)
    }

    pub fn is_checking(&self) -> bool {
        self.checking.is_some()
    }

    pub fn running(&self) -> Option<usize> {
        self.entries.iter().position(|entry| matches!(entry.status, Status::Running))
    }

    pub fn failed(&self) -> usize {
        let has_failed = |entry: &&Entry| matches!(&entry.status, Status::Failed(error) if *error != Error::Cancelled);
        self.entries.iter().filter(has_failed).count()
    }

    pub fn cancel(&self, index: usize) {
        self.runner.cancel(|ticket| ticket == self.entries[index].ticket);
    }

    pub fn cancel_all(&self) {
        self.runner.cancel(|_| true);
    }

    pub fn clear_finished(&mut self) {
        self.entries.retain(Entry::is_unfinished);
        (self.shown, self.checking) = (self.running(), None);
    }

    pub fn pace(&self) -> Pace {
        let Some((progress, since)) = self.runner.progress() else {
            return Pace::default();
        };
        // The first moments of a stage say little about its speed.
        let seconds = Some(since.elapsed().as_secs_f64()).filter(|seconds| *seconds > 0.3 && progress.rows > 0);
        let seconds_left = seconds
            .zip(progress.fraction.filter(|done| *done > 0.01))
            .map(|(seconds, done)| seconds * (1.0 - done) / done);
        Pace { rows_per_second: seconds.map(|seconds| progress.rows as f64 / seconds), seconds_left, progress }
    }

    /// Takes in what the runner has done, and gives the indices of the jobs that have ended.
    pub fn poll(&mut self, wake: &Wake) -> Vec<usize> {
        let mut ended = Vec::new();
        for event in self.runner.events() {
            let (Event::Started(ticket) | Event::Ended(ticket, _)) = &event;
            let Ok(index) = self.entries.binary_search_by_key(ticket, |entry| entry.ticket) else { continue };
            let entry = &mut self.entries[index];
            match event {
                Event::Started(_) => {
                    entry.status = Status::Running;
                    self.shown = self
                        .follows
                        .take()
                        .filter(|last| self.shown == Some(*last))
                        .map_or(self.shown, |_| Some(index));
                    self.checking = None;
                }
                Event::Ended(_, outcome) => {
                    let figures = outcome.as_ref().map(|report| (report.rows_written, report.seconds));
                    log::info!("job '{}' ended: {figures:?}", entry.label);
                    if let (Work::Convert(job, _), Ok(_)) = (&entry.work, &outcome) {
                        match job.options.existing.mode {
                            WriteMode::Append => {
                                self.appended.entry(job.sources[0].clone()).or_default().push((**job).clone())
                            }
                            // What was appended to an output that is replaced is gone.
                            _ => self
                                .appended
                                .values_mut()
                                .for_each(|jobs| jobs.retain(|earlier| earlier.output != job.output)),
                        }
                    }
                    self.follows = outcome.is_ok().then_some(index);
                    entry.status = outcome.map_or_else(Status::Failed, Status::Done);
                    ended.push(index);
                }
            }
        }
        if let Some(Ok((index, check))) = poll(&mut self.checking) {
            self.entries[index].check = Some(check);
        }
        if !self.is_busy() {
            self.follows = None;
            if self.checking.is_none() {
                self.start_check(wake);
            }
        }
        ended
    }

    fn start_check(&mut self, wake: &Wake) {
        let Some((index, Entry { status: Status::Done(report), check: None, .. })) =
            self.shown.map(|index| (index, &self.entries[index])).filter(|(_, entry)| !entry.work.is_in_a_bucket())
        else {
            return;
        };
        let files: Vec<PathBuf> = report.files.iter().map(|file| file.path.clone()).collect();
        let outputs = report.outputs.clone();
        self.checking = Some(Background::start(wake, move |monitor| Ok((index, Check::of(&outputs, &files, monitor)))));
    }
}

/// An append doubles rows however it writes them, and whether or not it skips the bad ones.
fn repeats(job: &Job, earlier: &Job) -> bool {
    match job.options.existing.mode {
        WriteMode::Append => {
            let read = ReadOptions { skip_bad_rows: job.options.read.skip_bad_rows, ..earlier.options.read.clone() };
            (&earlier.sources, &earlier.output, &read, &earlier.options.shape)
                == (&job.sources, &job.output, &job.options.read, &job.options.shape)
        }
        _ => earlier == job,
    }
}
