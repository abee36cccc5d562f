//! The contract of all long work: a [`Monitor`] goes in, and a [`Report`] or an [`Error`] comes out.

pub mod address;
mod error;
pub mod limits;
mod memory;
mod monitor;
mod notes;
mod report;
pub mod units;
mod workers;

pub use error::{BadRow, Error, Place, Problem, Remedy, Result, Revision};
pub(crate) use error::{IoContext, listed, root_cause};
pub(crate) use memory::{Budget, MemoryShares, Permit};
pub use monitor::{Monitor, Progress, Stage};
pub use notes::{Note, NoteKind, Notes, TextReason};
pub(crate) use report::lossy_path;
pub use report::{FileReport, Report, SkippedRow};
pub use workers::guarded;
pub(crate) use workers::{Emit, InOrder, Pending, Task, Workers, lock, no_thread};

/// Gives the TLS library its cryptography, which must happen before the first connection.
#[expect(deprecated, reason = "the successor of ring needs CMake and an assembler on the build machine")]
pub(crate) fn choose_tls() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    let _already_chosen = provider.clone().install_default();
    provider.into()
}
