//! Looking at data without converting it: what a source holds, and whether GeoParquet keeps to its specification.

mod describe;
mod metadata_rules;
mod row_rules;
mod table;
mod validate;

pub use self::describe::{ColumnFacts, FileFacts, GeometryFacts, Inspection, LayerFacts, ParquetFacts, inspect};
pub use self::table::create_table;
#[cfg(feature = "cloud")]
pub(crate) use self::table::table_at;
pub(crate) use self::validate::validate_files;
pub use self::validate::{Finding, Validation, validate};
