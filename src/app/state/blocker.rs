//! What stands in the way of converting.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use geoparquet_writer::Error;
use geoparquet_writer::run::address;

use super::State;
use super::problems::worded;
use super::queue::Status;

/// How the reason ends for an output that exists. The footer makes a link of it.
pub const OVERWRITE: &str = "overwrite it";

/// Why Convert is disabled.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub reason: String,
    pub kind: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// Nothing is wrong, but there is nothing to do.
    Idle,
    /// The output is already there.
    Exists,
    Fault,
}

impl State {
    /// A source that is still opening is no blocker: Convert waits for it.
    pub fn blocker(&self) -> Option<Blocker> {
        let unreadable = || {
            let broken = |source: &&super::sources::Source| !source.is_opening() && source.is_broken();
            self.sources.iter().find(broken).map(|source| format!("{} needs attention first", source.name()))
        };
        let needs_an_encoding = || {
            let [source] = self.sources.as_slice() else { return None };
            let state =
                source.ticked().find(|state| !source.options.read.skip_bad_rows && state.undecodable().is_some())?;
            Some(format!("Choose the encoding of {} first", state.title))
        };
        let opening = self.sources.iter().any(super::sources::Source::is_opening);
        let (kind, reason) = if self.sources.is_empty() {
            (Obstacle::Idle, "Open a source to begin".into())
        } else if let Some((label, problem)) = self.form.first_problem() {
            (Obstacle::Fault, format!("{label}: {problem}"))
        } else if let Some(reason) = unreadable().or(self.no_drafts.clone().filter(|_| !opening)) {
            (Obstacle::Fault, reason)
        } else if let Some(label) = self.already_appended() {
            (Obstacle::Idle, format!("{label} is added. To add its rows a second time, reload the sources"))
        } else if let Some(reason) = needs_an_encoding().filter(|_| !opening) {
            (Obstacle::Fault, reason)
        } else {
            match self.preview.error.as_ref().filter(|_| !opening && self.is_planned())? {
                // The overwrite question names these files, and agreeing to it counts as force.
                Error::ForeignFiles { .. } => return None,
                Error::Exists(path) => {
                    (Obstacle::Exists, format!("{}, change the name or {OVERWRITE}", self.taken(path)))
                }
                Error::InsideDataset(dataset) => (Obstacle::Fault, format!("{} is a dataset", address::name(dataset))),
                error => (Obstacle::Fault, worded(error)),
            }
        };
        Some(Blocker { reason, kind })
    }

    /// Begins the sentence about an output that exists, which this window may just have saved with others.
    fn taken(&self, path: &Path) -> String {
        let reports = self.queue.entries.iter().filter_map(|entry| match &entry.status {
            Status::Done(report) => Some(report),
            _ => None,
        });
        let saved: HashSet<&Path> = reports.flat_map(|report| &report.outputs).map(PathBuf::as_path).collect();
        // The destination above shows a long name, which here would leave no room for the rest.
        let name = Some(address::name(path)).filter(|name| name.chars().count() <= 20).unwrap_or("The output".into());
        let folder = self.destination.path();
        match (saved.contains(path), saved.iter().filter(|other| other.parent() == Some(&folder)).count()) {
            (false, _) => format!("{name} is already there. To convert"),
            (true, ..2) => format!("{name} is saved. To convert again"),
            (true, all) => format!("{all} outputs are saved. To convert again"),
        }
    }
}
