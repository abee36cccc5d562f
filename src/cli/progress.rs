//! The progress bar, and Ctrl+C.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::run::units::{counted, size};
use crate::run::{Monitor, Progress, Result};

const STEPS: u64 = 1000;

/// Draws on standard error, and only if that is a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(quiet: bool) -> Self {
        Self(if quiet { ProgressBar::hidden() } else { ProgressBar::new(STEPS) })
    }

    /// Runs `work` under the bar. An interrupt cancels it, and a second one ends the process at once.
    pub fn around<T>(self, work: impl FnOnce(&Monitor) -> Result<T>) -> Result<T> {
        let monitor = if self.0.is_hidden() { Monitor::default() } else { self.monitor() };
        let handle = monitor.clone();
        let _runs_without_a_handler = ctrlc::set_handler(move || {
            if handle.is_cancelled() {
                std::process::exit(super::INTERRUPTED.into());
            }
            handle.cancel();
        });
        let outcome = work(&monitor);
        self.0.finish_and_clear();
        outcome
    }

    fn monitor(&self) -> Monitor {
        let style = |template| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let (measured, open_ended) =
            (style("{prefix} {bar:30} {percent:>3}% {wide_msg} {eta} left"), style("{prefix} {spinner} {wide_msg}"));
        let bar = self.0.clone();
        bar.set_style(open_ended.clone());
        bar.enable_steady_tick(Duration::from_millis(100));
        Monitor::new(move |Progress { stage, subject, rows, fraction, uploaded }| {
            if bar.prefix() != stage.to_string() {
                bar.reset();
                bar.set_prefix(stage.to_string());
            }
            bar.set_style(if fraction.is_some() { &measured } else { &open_ended }.clone());
            bar.set_position((fraction.unwrap_or(0.0) * STEPS as f64) as u64);
            let figures =
                [(rows > 0).then(|| counted(rows, "row")), (uploaded > 0).then(|| size(uploaded) + " uploaded")];
            bar.set_message(figures.into_iter().flatten().fold(subject, |line, figure| format!("{line}  {figure}")));
        })
    }
}
