//! The rules about values, written once for every reader: decoding text, finding and reading a column's type,
//! casting without loss, naming columns, and the conditions of `--where`.

mod batch;
mod build;
pub(crate) mod cast;
mod cells;
mod condition;
mod decoder;
mod evaluate;
mod evidence;
mod gather;
pub(crate) mod json;
pub mod names;
pub(crate) mod numbers;
mod rows;
pub(crate) mod times;

pub use batch::Column;
pub(crate) use batch::{Batch, Faults};
pub(crate) use build::{Built, Rules};
pub use cast::{as_text, type_name};
pub(crate) use cells::{Cells, CellsBuilder, Span};
pub use condition::Condition;
pub use decoder::Decoder;
pub(crate) use evidence::{Convention, Dialect, Evidence, Reading, convention_of, inferred};
pub use rows::Rows;
pub(crate) use rows::{Group, Picks, Selection, Stretch};
