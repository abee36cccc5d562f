//! The disk: staging output under a hidden name, publishing it whole, and changing a dataset safely.

mod dataset;
mod existing;
mod listing;
mod lock;
mod sink;
mod spill_file;
mod staging;

pub(crate) use dataset::{Change, DatasetLock};
pub use existing::Existing;
pub(crate) use existing::{TargetKind, protect};
pub(crate) use listing::{Entry, dataset_files, folder_of, walk};
pub(crate) use sink::{FileSink, Syncer};
pub(crate) use spill_file::{Extent, SpillFile, read_at};
pub(crate) use staging::{Staged, Staging};
