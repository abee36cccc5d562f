//! Parquet's INTERVAL type, as DuckDB writes it. The parquet crate would drop its months, so its bytes are read.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::ConvertedType;
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use crate::format::Footer;

fn is_interval(column: &Type) -> bool {
    column.get_basic_info().converted_type() == ConvertedType::INTERVAL
}

/// Sets a footer to read intervals as their twelve bytes, and gives the names of the columns that are intervals.
pub fn read_as_bytes(footer: &mut Footer) -> Result<Vec<String>> {
    let (stored, schema) = (footer.reader.metadata(), footer.reader.parquet_schema());
    if !schema.columns().iter().any(|column| is_interval(column.self_type())) {
        return Ok(Vec::new());
    }
    let names = schema.root_schema().get_fields().iter().filter(|column| is_interval(column));
    let (names, file) = (names.map(|column| column.name().into()).collect(), stored.file_metadata());
    // An Arrow schema in the footer would call them intervals again.
    let pairs = file
        .key_value_metadata()
        .map(|pairs| pairs.iter().filter(|pair| pair.key != parquet::arrow::ARROW_SCHEMA_META_KEY).cloned().collect());
    let file = FileMetaData::new(
        file.version(),
        file.num_rows(),
        file.created_by().map(String::from),
        pairs,
        Arc::new(SchemaDescriptor::new(without_intervals(&schema.root_schema_ptr())?)),
        file.column_orders().cloned(),
    );
    let metadata = ParquetMetaData::new(file, stored.row_groups().to_vec());
    footer.reader = ArrowReaderMetadata::try_new(metadata.into(), ArrowReaderOptions::new())?;
    Ok(names)
}

fn without_intervals(column: &TypePtr) -> Result<TypePtr> {
    Ok(Arc::new(match &**column {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(without_intervals).collect::<Result<_>>()?,
        },
        interval if is_interval(interval) => {
            Type::primitive_type_builder(interval.name(), interval.get_physical_type())
                .with_repetition(interval.get_basic_info().repetition())
                .with_length(12)
                .build()?
        }
        other => other.clone(),
    }))
}

/// Months, days and milliseconds as ISO 8601 durations.
pub fn as_text(intervals: &ArrayRef) -> ArrayRef {
    let text = |bytes: &[u8]| {
        let [months, days, milliseconds] = [0, 1, 2].map(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        format!("P{}Y{}M{days}DT{}S", months / 12, months % 12, f64::from(milliseconds) / 1000.0)
    };
    Arc::new(intervals.as_fixed_size_binary().iter().map(|bytes| bytes.map(text)).collect::<StringArray>())
}
