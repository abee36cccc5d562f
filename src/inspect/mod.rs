//! Looking at data without converting it: what a source holds, and whether GeoParquet keeps to its specification.

mod describe;
mod metadata_rules;
mod row_rules;
mod validate;

use std::path::{Path, PathBuf};

pub use self::describe::{ColumnFacts, FileFacts, GeometryFacts, Inspection, LayerFacts, ParquetFacts, inspect};
pub(crate) use self::validate::validate_files;
pub use self::validate::{Finding, Validation, validate};
use crate::run::{Error, IoContext, Result};
use crate::storage::dataset_files;

/// The file at `path`, or the files of the dataset there.
fn parquet_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.metadata().reading(path)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let files: Vec<PathBuf> = dataset_files(path)?.into_iter().map(|file| file.path).collect();
    let none = || Error::NotVectorData {
        origin: path.display().to_string(),
        cause: "there are no Parquet files in it".into(),
    };
    (!files.is_empty()).then_some(files).ok_or_else(none)
}
