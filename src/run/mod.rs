//! The contract of all long work: a [`Monitor`] goes in, and a [`Report`] or an [`Error`] comes out.

mod error;
pub mod limits;
mod memory;
mod monitor;
mod notes;
mod report;
pub mod units;
mod workers;

pub use error::{BadRow, Error, Place, Problem, Remedy, Result, Revision};
pub(crate) use error::{IoContext, listed};
pub(crate) use memory::{Budget, MemoryShares, Permit};
pub use monitor::{Monitor, Progress, Stage};
pub use notes::{Note, NoteKind, Notes, TextReason};
pub(crate) use report::lossy_path;
pub use report::{FileReport, Report, SkippedRow};
pub use workers::guarded;
pub(crate) use workers::{Emit, Pending, Task, Workers, lock};
