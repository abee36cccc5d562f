//! What the user asked for: a [`Job`], its [`Options`], and the presets and job files that store them.

mod catalogue;
mod command;
mod layer_option;
mod options;
mod presets;
mod setting;
mod stored;
mod words;

use std::path::PathBuf;

pub use catalogue::SETTINGS;
pub use command::Shell;
pub use layer_option::LayerOption;
pub use options::*;
pub use presets::{Preset, Presets, cache_folder, config_folder};
pub use setting::{Group, Input, Scope, Setting};
#[doc(hidden)]
pub use stored::{document, read_document, write_atomically};
pub use words::*;

/// One conversion: what to read, where to write, and how.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// Files, folders, archives, wildcards or URLs.
    pub sources: Vec<PathBuf>,
    /// A `.parquet` file or a folder, on a disk or at an `s3://` address.
    pub output: PathBuf,
    pub options: Options,
}

impl Job {
    /// A job with one source and the default options.
    pub fn new(source: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { sources: vec![source.into()], output: output.into(), options: Options::default() }
    }
}
