//! Keeping the sources and the preview in step with the form, and taking in what their threads have done.

use std::time::{Duration, Instant};

use super::background::{Background, discard, poll};
use super::layers::LayerState;
use super::preview::Preview;
use super::problems::origin_of;
use super::questions::Questions;
use super::sources::Source;
use super::{State, Tab};

/// Typing must pause this long before the preview follows it.
const TYPING_PAUSE: Duration = Duration::from_millis(300);
const MESSAGE_LASTS: Duration = Duration::from_secs(3);
/// Without a graphics card, each frame takes some 20 ms of processor time from the job.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// Besides the selected layer, only so many are sampled for the estimate, two at a time.
const SAMPLED_LAYERS: usize = 16;
/// So many sources are opened at a time.
const OPENING_SOURCES: usize = 8;

impl State {
    pub(super) fn touch(&mut self) {
        (self.due, self.planned, self.previewing) = (Some(Instant::now()), false, None);
    }

    pub(super) fn touch_soon(&mut self) {
        self.touch();
        self.due = Some(Instant::now() + TYPING_PAUSE);
    }

    pub(super) fn is_planned(&self) -> bool {
        self.planned && self.due.is_none() && !self.preview_lags
    }

    /// Whether nothing is under way but, perhaps, the queue.
    pub fn is_settled(&self) -> bool {
        let waiting = self.due.is_some()
            || self.preview_lags
            || self.wants_convert
            || !self.errands.are_done()
            || self.previewing.is_some()
            || self.checking.is_some()
            || self.comparing.is_some();
        !(waiting
            || self.crs_search.searching.is_some()
            || self.installing.is_some()
            || self.queue.is_checking()
            || self.cloud.is_testing()
            || self.sources.iter().any(Source::is_busy))
    }

    /// Takes in what the threads have done and starts what is due. Says how soon to be called again unasked.
    pub fn poll(&mut self) -> Option<Duration> {
        self.poll_picker();
        self.poll_errands();
        self.cloud.poll();
        self.poll_queue();
        if let Some(checked) = poll(&mut self.installing) {
            self.report("The installation is broken", checked);
        }
        let failed = self.failure.as_ref().and_then(|(error, _)| origin_of(error)).cloned();
        for (index, source) in self.sources.iter_mut().enumerate() {
            let (was_parquet, was_unopened) = (source.parquet.is_some(), source.layers.is_empty());
            if source.poll(&self.wake) {
                if was_unopened && self.selected == Some((index, 0)) {
                    let failed = source.layers.iter().position(|state| failed.as_ref() == Some(&state.entry.origin));
                    let first = failed.or_else(|| source.layers.iter().position(LayerState::has_something_to_show));
                    self.selected = Some((index, first.unwrap_or(0)));
                }
                self.preview_lags = true;
                if !was_parquet
                    && source.parquet.is_some()
                    && self.tab == Tab::Map
                    && self.selected.is_some_and(|(selected, _)| selected == index)
                {
                    self.tab = Tab::File;
                }
            }
        }
        self.take_preview();
        // What the user changes restarts the preview. What a source learns waits for it, or it might never end.
        let catches_up = self.preview_lags && self.due.is_none();
        if self.due.take_if(|due| *due <= Instant::now()).is_some() || catches_up && self.previewing.is_none() {
            self.refresh();
        } else if catches_up {
            self.open_sources();
        }
        self.codecs =
            poll(&mut self.comparing).and_then(Result::ok).unwrap_or_else(|| std::mem::take(&mut self.codecs));
        self.crs_search.found = poll(&mut self.crs_search.searching)
            .and_then(Result::ok)
            .unwrap_or_else(|| std::mem::take(&mut self.crs_search.found));
        self.poll_convert();
        self.poll_queue();
        self.message.take_if(|(_, since)| since.elapsed() >= MESSAGE_LASTS);
        let ticks = self.queue.is_busy().then_some(PROGRESS_EVERY);
        let deadlines = self.due.into_iter().chain(self.message.as_ref().map(|(_, since)| *since + MESSAGE_LASTS));
        deadlines.map(|at| at.saturating_duration_since(Instant::now())).chain(ticks).min()
    }

    fn take_preview(&mut self) {
        let preview = match poll(&mut self.previewing) {
            None => return,
            Some(outcome) => outcome.unwrap_or_else(|error| Preview { error: Some(error), ..self.preview.clone() }),
        };
        // The old picture and questions stay until the new ones are made, so that nothing flickers.
        let may_come = !preview.settled || self.preview_lags || self.sources.iter().any(Source::is_busy);
        let focus = preview.focus.clone().or(self.preview.focus.clone().filter(|_| may_come));
        let old = std::mem::replace(&mut self.preview, Preview { focus, ..preview });
        if may_come {
            let is_redone = |old: &&Questions| self.preview.questions.iter().any(|new| new.place == old.place);
            let kept: Vec<_> = old.questions.iter().filter(|old| !is_redone(old)).cloned().collect();
            self.preview.questions.extend(kept);
        }
        discard(old);
        self.planned = true;
    }

    /// Opens the sources that are new or have other options, the selected one first.
    fn open_sources(&mut self) {
        let mut threads = self.sources.iter().filter(|source| source.has_a_thread()).count();
        for (index, source) in self.sources.iter_mut().enumerate() {
            let had_one = source.has_a_thread();
            if had_one || threads < OPENING_SOURCES || self.selected.is_some_and(|(selected, _)| selected == index) {
                source.refresh(&self.wake);
                threads += usize::from(source.has_a_thread() && !had_one);
            }
        }
    }

    /// Says so if a job names a layer that its sources no longer have, since the rest would convert as if all were well.
    fn check_named_layers(&mut self) {
        if self.sources.iter().any(|source| source.is_opening() || source.error.is_some()) {
            return;
        }
        let entries = || self.sources.iter().flat_map(|source| &source.layers).map(|state| &state.entry);
        let is_gone = |name: &String| !entries().any(|entry| entry.answers_to(name));
        if let Some(name) = std::mem::take(&mut self.named_layers).into_iter().find(is_gone) {
            let known = entries().map(|entry| entry.name.clone()).collect();
            self.wants_convert = false;
            self.report::<()>(
                "A layer of the job is missing",
                Err(geoparquet_writer::Error::NoSuchLayer { name, known }),
            );
        }
    }

    /// Brings the sources, the destination and the preview in line with the form.
    pub(super) fn refresh(&mut self) {
        self.preview_lags = false;
        self.sources.iter_mut().for_each(|source| source.options.cloud.clone_from(&self.form.options.cloud));
        if self.form.options.shape.merge {
            self.unify_reading();
        }
        self.open_sources();
        self.check_named_layers();
        if !self.destination.chosen {
            self.destination.text = self.usual_destination().map(|path| path.display().to_string()).unwrap_or_default();
        }
        if self.wants_convert || self.checking.is_some() {
            return;
        }
        self.start_sampling();
        let drafts = self
            .drafts()
            .inspect(|_| self.no_drafts = None)
            .map_err(|reason| self.no_drafts = Some(reason))
            .unwrap_or_default();
        let (selected, shown) = (self.selected, self.preview.focus.as_ref().map(|focus| focus.place));
        if shown != selected {
            (self.codecs, self.comparing) = (Vec::new(), None);
        }
        let apart = self.text_on_trial().is_some();
        self.previewing = Some(Background::in_steps(&self.wake, move |monitor, show| {
            Preview::make(drafts, selected, apart, monitor, show)
        }));
    }

    fn start_sampling(&mut self) {
        let selected = self.selected;
        let mut layers: Vec<_> = self
            .sources
            .iter_mut()
            .enumerate()
            .flat_map(|(at, source)| {
                source.layers.iter_mut().enumerate().map(move |(index, state)| (Some((at, index)) != selected, state))
            })
            .collect();
        layers.retain(|(other, state)| !other || state.ticked);
        layers.sort_by_key(|(other, _)| *other);
        let mut running = layers.iter().filter(|(_, state)| state.is_sampling()).count();
        // A merged output's estimate needs all its layers.
        for (other, state) in
            layers.into_iter().take(if self.form.options.shape.merge { 4 * SAMPLED_LAYERS } else { SAMPLED_LAYERS })
        {
            if (!other || running < 2) && !state.is_sampling() {
                state.start_sampling(&self.wake);
                running += usize::from(state.is_sampling());
            }
        }
    }
}
