//! A Parquet file, read by the parquet crate and not by the product.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;
use serde_json::Value;

pub struct Table {
    pub rows: RecordBatch,
    pub footer: Arc<ParquetMetaData>,
    /// What the command that wrote it said.
    pub printed: String,
}

impl Table {
    pub fn read(path: &Path) -> Self {
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
        let (footer, schema) = (reader.metadata().clone(), reader.schema().clone());
        let batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
        Self { rows: arrow_select::concat::concat_batches(&schema, &batches).unwrap(), footer, printed: String::new() }
    }

    pub fn names(&self) -> Vec<String> {
        self.rows.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    pub fn type_of(&self, name: &str) -> DataType {
        self.rows[name].data_type().clone()
    }

    /// A column as text, with `∅` for null.
    pub fn column(&self, name: &str) -> Vec<String> {
        let mut values = self.rows[name].clone();
        // Arrow names zones only with a database of them, and all instants are in UTC.
        if let DataType::Timestamp(unit, Some(_)) = *values.data_type() {
            let plain = values.to_data().into_builder().data_type(DataType::Timestamp(unit, Some("+00:00".into())));
            values = arrow_array::make_array(plain.build().unwrap());
        }
        let formatter = ArrayFormatter::try_new(&values, &FormatOptions::new().with_null("∅")).unwrap();
        (0..values.len()).map(|row| formatter.value(row).to_string()).collect()
    }

    pub fn wkt(&self) -> Vec<String> {
        let text = |wkb| gdal::vector::Geometry::from_wkb(wkb).unwrap().wkt().unwrap();
        self.rows["geometry"].as_binary::<i32>().iter().map(|wkb| wkb.map_or("∅".into(), text)).collect()
    }

    pub fn geo(&self) -> Value {
        let pairs = self.footer.file_metadata().key_value_metadata().unwrap();
        serde_json::from_str(pairs.iter().find(|pair| pair.key == "geo").unwrap().value.as_ref().unwrap()).unwrap()
    }

    /// The metadata of the geometry column.
    pub fn geometry(&self) -> Value {
        self.geo()["columns"]["geometry"].clone()
    }

    #[track_caller]
    pub fn assert_same(&self, other: &Self, context: &str) {
        assert_eq!(self.names(), other.names(), "{context}");
        for name in self.names() {
            assert_eq!(self.type_of(&name), other.type_of(&name), "{context}: {name}");
            assert_eq!(self.column(&name), other.column(&name), "{context}: {name}");
        }
        assert_eq!(self.geometry(), other.geometry(), "{context}");
    }
}
