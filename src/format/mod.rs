//! What is written down and read back: the `geo` metadata, a file's columns, folder names, and a dataset's record.

pub(crate) mod folders;
mod footer;
mod geo;
pub(crate) mod record;
mod schema;
pub(crate) mod table;

pub(crate) use folders::is_device_name;
pub(crate) use footer::{Footer, StoredGeometry};
pub(crate) use geo::{GEO_KEY, Summary};
pub use schema::FileSchema;
pub(crate) use schema::{KEYS_KEY, StoredKey};
