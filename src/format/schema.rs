//! The columns of an output file.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::geometry::GeometryColumn;
use crate::job::GeoParquetVersion;

/// The footer key under which a Hive file describes the columns that its folders hold.
pub const KEYS_KEY: &str = "geoparquet_writer:partition_columns";

/// A column that is in a Hive file's path and not in the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredKey {
    pub name: String,
    /// The Arrow type, as Arrow spells it.
    #[serde(rename = "type")]
    pub data_type: String,
    /// Among the attributes, counted from 0.
    pub position: usize,
    /// The folder name that stands for null, if not the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub null_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileSchema {
    /// Hive keys included.
    pub attributes: Fields,
    /// The primary one first.
    pub geometries: Vec<GeometryColumn>,
    /// The name of each geometry's box column, or none at all.
    pub coverings: Vec<String>,
    /// Never `Auto`.
    pub version: GeoParquetVersion,
    pub(crate) hive_keys: Vec<StoredKey>,
}

impl FileSchema {
    pub(crate) const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

    pub fn attribute_names(&self) -> Vec<&str> {
        self.attributes.iter().map(|field| field.name().as_str()).collect()
    }

    /// The columns of the rows on their way to the file: all attributes, then the geometries.
    pub(crate) fn rows(&self) -> SchemaRef {
        let geometries =
            self.geometries.iter().map(|column| Arc::new(Field::new(&column.name, DataType::Binary, true)));
        Arc::new(Schema::new(self.attributes.iter().cloned().chain(geometries).collect::<Fields>()))
    }

    /// The indices in [`FileSchema::rows`] of the columns that the file holds.
    pub(crate) fn written(&self) -> Vec<usize> {
        let in_path = |index: &usize| self.hive_keys.iter().any(|key| key.position == *index);
        (0..self.attributes.len() + self.geometries.len()).filter(|index| !in_path(index)).collect()
    }

    pub(crate) fn box_sides() -> Fields {
        Self::SIDES.into_iter().map(|side| Field::new(side, DataType::Float32, false)).collect()
    }

    /// The columns of the file: attributes, geometries, then boxes.
    pub fn fields(&self) -> Fields {
        let rows = self.rows();
        let boxes = self.coverings.iter().map(|name| Arc::new(Field::new_struct(name, Self::box_sides(), true)));
        self.written().into_iter().map(|index| rows.fields()[index].clone()).chain(boxes).collect()
    }
}
