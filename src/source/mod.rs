//! Anything readable, as batches of Arrow columns with WKB.
//!
//! [`discover`] turns what a user names into files, and [`catalog`] into their layers. Each format's reader only cuts
//! its source into chunks and finds the cells in them. [`Layer`] then applies the rules about values, for all alike.

mod blocks;
mod catalog;
mod checksums;
mod chunks;
mod coordinates;
mod discover;
mod entry;
mod flatgeobuf;
mod gdal;
mod geojson;
mod input;
mod kml;
mod layer;
mod parquet;
mod postgres;
mod reader;
mod remote;
mod shapefile;
mod table;
mod typing;
mod xml;

pub use catalog::Catalog;
pub(crate) use discover::is_dataset;
pub use discover::{SUFFIXES, is_part_of_another};
pub use entry::LayerEntry;
pub(crate) use input::{Input, Location};
pub use layer::Layer;
pub(crate) use reader::Scan;
