//! Converts any vector data that GDAL reads to GeoParquet, without losing a row, a value or a CRS.
//!
//! ```no_run
//! use geoparquet_writer::job::{Codec, Compression, Sort};
//! use geoparquet_writer::{Job, Monitor, convert};
//!
//! let mut job = Job::new("buildings.gpkg", "buildings.parquet");
//! job.options.write.compression = Compression::new(Codec::Zstd);
//! job.options.sort = Some(Sort::Hilbert);
//! let report = convert(&job, &Monitor::default())?;
//! println!("{} rows", report.rows_written);
//! # Ok::<(), geoparquet_writer::Error>(())
//! ```
//!
//! Rows flow one way: [`source`], `shape`, `layout`, `encode`, `storage`. No stage imports another.

// What the stages stand on.
mod ffi;
mod format;
pub mod geometry;
pub mod job;
pub mod run;
mod storage;
pub mod values;

// The stages.
mod encode;
mod layout;
mod shape;
pub mod source;

// What can be asked.
pub mod cloud;
mod convert;
pub mod inspect;
pub mod plan;

// The command line. The window is a binary of its own, in `app/`.
#[doc(hidden)]
pub mod cli;

pub use convert::{compact, compaction_options, convert};
pub use format::FileSchema;
pub use inspect::{inspect, validate};
pub use job::{Job, Options};
pub use plan::Plan;
pub use run::{Error, Monitor, Report, Result};
pub use storage::Existing;
