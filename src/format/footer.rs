//! Reading what a Parquet file's footer says about its geometry, whoever wrote it.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, cast::AsArray};
use arrow_schema::{DataType, Field, Schema};
use geoarrow_array::GeoArrowArray;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{EdgeInterpolationAlgorithm, LogicalType};
use parquet::file::reader::ChunkReader;
use serde_json::Value;

use super::{GEO_KEY, KEYS_KEY, StoredKey};
use crate::geometry::{Crs, Edges, GeometryColumn};
use crate::values::cast::map_types;

#[derive(Clone)]
pub struct Footer {
    /// Set up to read dictionaries, views and 64-bit offsets as the plain types that they store.
    pub reader: ArrowReaderMetadata,
}

#[derive(Clone, Debug)]
pub struct StoredGeometry {
    pub column: GeometryColumn,
    /// Its index among the file's columns.
    pub index: usize,
    /// `WKB`, or a GeoArrow layout such as `multipolygon`.
    pub encoding: String,
    /// The column that holds its boxes.
    pub covering: Option<String>,
    /// Whether the metadata says that it has measures.
    pub measured: bool,
}

impl Footer {
    pub fn read(file: &impl ChunkReader) -> Result<Self, String> {
        let damaged = |cause: parquet::errors::ParquetError| format!("it is not a whole Parquet file ({cause})");
        let stored = ArrowReaderMetadata::load(file, ArrowReaderOptions::new()).map_err(damaged)?;
        // Spark's old 96-bit timestamps hold microseconds, and dates such as 9999-12-31 that overflow nanoseconds.
        let from_java =
            stored.metadata().file_metadata().created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
        let plain = |(field, column): (&Arc<Field>, &parquet::schema::types::TypePtr)| {
            let old_timestamp =
                from_java && column.is_primitive() && column.get_physical_type() == parquet::basic::Type::INT96;
            let micros = DataType::Timestamp(arrow_schema::TimeUnit::Microsecond, None);
            field.as_ref().clone().with_data_type(if old_timestamp { micros } else { plain_type(field.data_type()) })
        };
        let schema = Schema::new(
            stored
                .schema()
                .fields()
                .iter()
                .zip(stored.parquet_schema().root_schema().get_fields())
                .map(plain)
                .collect::<Vec<_>>(),
        );
        let hinted = ArrowReaderMetadata::try_new(
            stored.metadata().clone(),
            ArrowReaderOptions::new().with_schema(schema.into()),
        );
        Ok(Self { reader: hinted.unwrap_or(stored) })
    }

    /// Whether this product wrote the file.
    pub fn is_ours(&self) -> bool {
        self.reader
            .metadata()
            .file_metadata()
            .created_by()
            .is_some_and(|writer| writer.starts_with(env!("CARGO_PKG_NAME")))
    }

    /// The codecs in use, as `--compression` names them where it can.
    pub fn codecs(&self) -> Vec<String> {
        let chunks = self.reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        let mut names: Vec<String> = chunks
            .map(|chunk| {
                format!("{:?}", chunk.compression()).split(['(', '_']).next().unwrap_or_default().to_lowercase()
            })
            .collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn rows(&self) -> u64 {
        self.reader.metadata().file_metadata().num_rows().max(0) as u64
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.reader
            .metadata()
            .file_metadata()
            .key_value_metadata()?
            .iter()
            .find(|pair| pair.key == key)?
            .value
            .as_deref()
    }

    /// The `geo` metadata, or `Null` where there is none.
    pub fn geo(&self) -> Result<Value, String> {
        let parse =
            |text| serde_json::from_str(text).map_err(|cause| format!("its 'geo' metadata is not JSON: {cause}"));
        self.value(GEO_KEY).map_or(Ok(Value::Null), parse)
    }

    pub fn hive_keys(&self) -> Vec<StoredKey> {
        self.value(KEYS_KEY).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The Parquet logical type of top-level column `index`.
    pub fn logical_type(&self, index: usize) -> Option<&LogicalType> {
        self.reader.parquet_schema().root_schema().get_fields()[index].get_basic_info().logical_type_ref()
    }

    /// The geometry columns, the primary one first: those in the `geo` metadata, and those that have a geometry type.
    pub fn geometries(&self) -> Result<Vec<StoredGeometry>, String> {
        let (geo, mut found) = (self.geo()?, Vec::new());
        for (index, field) in self.reader.schema().fields().iter().enumerate() {
            let described = &geo["columns"][field.name()];
            let extension = field
                .extension_type_name()
                .and_then(|name| name.strip_prefix("geoarrow."))
                .filter(|name| !["box", "wkt"].contains(name));
            let (crs, edges) = if described.is_object() {
                let crs = described.get("crs").map_or_else(default_crs, |crs| self.crs(crs))?;
                (crs.map(|crs| crs.at_epoch(described["epoch"].as_f64())), edges(&described["edges"])?)
            } else if let Some(described) = self.logical_geometry(index)? {
                described
            } else if extension.is_some() {
                let details: Value = field
                    .extension_type_metadata()
                    .and_then(|text| serde_json::from_str(text).ok())
                    .unwrap_or_default();
                (self.crs(&details["crs"])?, edges(&details["edges"])?)
            } else {
                continue;
            };
            let types = described["geometry_types"].as_array().into_iter().flatten();
            found.push(StoredGeometry {
                column: GeometryColumn { name: field.name().clone(), crs, edges },
                index,
                encoding: described["encoding"].as_str().or(extension).unwrap_or("WKB").into(),
                covering: covering_column(described),
                measured: types.filter_map(Value::as_str).any(|name| name.ends_with('M')),
            });
        }
        found.sort_by_key(|geometry| geo["primary_column"] != geometry.column.name.as_str());
        Ok(found)
    }

    /// The CRS and edges of a column of Parquet's GEOMETRY or GEOGRAPHY type.
    pub fn logical_geometry(&self, index: usize) -> Result<Option<(Option<Crs>, Edges)>, String> {
        let (crs, edges) = match self.logical_type(index) {
            Some(LogicalType::Geometry(geometry)) => (&geometry.crs, Edges::Planar),
            Some(LogicalType::Geography(geography)) => {
                let known = Edges::CURVED.into_iter().find(|edges| edges.algorithm() == geography.algorithm);
                (&geography.crs, known.unwrap_or(Edges::Spherical))
            }
            _ => return Ok(None),
        };
        let crs =
            crs.as_deref().filter(|text| !text.is_empty()).map_or_else(default_crs, |text| self.crs(&text.into()))?;
        Ok(Some((crs, edges)))
    }

    fn crs(&self, value: &Value) -> Result<Option<Crs>, String> {
        let Value::String(text) = value else {
            return Ok(value
                .is_object()
                .then(|| Crs::from_projjson(value.clone(), None))
                .filter(|crs| !crs.is_placeholder()));
        };
        let text = text.strip_prefix("projjson:").and_then(|key| self.value(key)).unwrap_or(text);
        match (text.strip_prefix("srid:"), serde_json::from_str(text)) {
            (Some("0"), _) => Ok(None),
            (_, Ok(json @ Value::Object(_))) => self.crs(&json),
            (code, _) => Crs::parse(code.unwrap_or(text))
                .map(Some)
                .map_err(|cause| format!("its CRS cannot be understood: {cause}")),
        }
    }
}

fn default_crs() -> Result<Option<Crs>, String> {
    Crs::parse("OGC:CRS84").map(Some)
}

fn edges(value: &Value) -> Result<Edges, String> {
    serde_json::from_value::<Option<Edges>>(value.clone())
        .map(Option::unwrap_or_default)
        .map_err(|_| format!("its edges {value} are unknown"))
}

/// The one struct column that all four sides of a covering lie in.
fn covering_column(described: &Value) -> Option<String> {
    let paths = super::FileSchema::SIDES
        .map(|side| described["covering"]["bbox"][side].as_array().filter(|path| path.len() == 2));
    let name = paths[0]?[0].as_str()?;
    paths.iter().all(|path| path.is_some_and(|path| path[0] == name)).then(|| name.into())
}

/// The type that stores the same values most plainly. Children keep their names, or the reader would refuse it.
fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::List(item) | DataType::LargeList(item) => {
            DataType::List(Arc::new(item.as_ref().clone().with_data_type(plain_type(item.data_type()))))
        }
        DataType::Struct(fields) => DataType::Struct(
            fields.iter().map(|field| field.as_ref().clone().with_data_type(plain_type(field.data_type()))).collect(),
        ),
        other => other.clone(),
    }
}

impl Footer {
    /// The type that a stored column is read as.
    pub fn read_type(stored: &DataType) -> DataType {
        map_types(stored, &|inner| match inner {
            DataType::Dictionary(..)
            | DataType::LargeUtf8
            | DataType::Utf8View
            | DataType::LargeBinary
            | DataType::BinaryView => plain_type(&inner),
            // Parquet has no seconds and no second kind of date, so other readers would see bare integers.
            DataType::Timestamp(arrow_schema::TimeUnit::Second, zone) => {
                DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, zone)
            }
            DataType::Date64 => DataType::Date32,
            other => other,
        })
    }
}

impl Edges {
    const CURVED: [Self; 5] = [Self::Spherical, Self::Vincenty, Self::Thomas, Self::Andoyer, Self::Karney];

    /// Parquet's name for edges that are not planar.
    pub(crate) fn algorithm(self) -> Option<EdgeInterpolationAlgorithm> {
        Some(match self {
            Self::Planar => return None,
            Self::Spherical => EdgeInterpolationAlgorithm::SPHERICAL,
            Self::Vincenty => EdgeInterpolationAlgorithm::VINCENTY,
            Self::Thomas => EdgeInterpolationAlgorithm::THOMAS,
            Self::Andoyer => EdgeInterpolationAlgorithm::ANDOYER,
            Self::Karney => EdgeInterpolationAlgorithm::KARNEY,
        })
    }
}

impl StoredGeometry {
    /// The column's values as WKB.
    pub fn wkb(&self, values: &ArrayRef) -> Result<BinaryArray, String> {
        let name = &self.column.name;
        if self.encoding.eq_ignore_ascii_case("wkb") {
            return values
                .as_binary_opt()
                .cloned()
                .ok_or(format!("column '{name}' is said to be WKB, but is not binary"));
        }
        let field = Field::new(name, values.data_type().clone(), true)
            .with_metadata([("ARROW:extension:name".to_string(), format!("geoarrow.{}", self.encoding))].into());
        let wkb = geoarrow_array::array::from_arrow_array(values, &field)
            .and_then(|array| geoarrow_array::cast::to_wkb::<i32>(&array));
        let wkb =
            wkb.map_err(|cause| format!("column '{name}' is not in the encoding '{}': {cause}", self.encoding))?;
        Ok(wkb.into_array_ref().as_binary().clone())
    }
}
