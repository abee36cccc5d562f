//! The writer's options as the parquet crate's properties and schema.

use std::sync::Arc;

use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{self, BrotliLevel, Encoding, GzipLevel, LogicalType, Repetition, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::schema::types::{Type, TypePtr};

use crate::geometry::GeometryColumn;
use crate::job::{Codec, Compression, FormatVersion, OnOff, Pair, Statistics, WriteOptions};
use crate::run::Result;
use crate::values::names;

/// What applies to the file as a whole.
pub fn file_properties(options: &WriteOptions) -> WriterPropertiesBuilder {
    let version = if options.format_version == FormatVersion::V1 {
        WriterVersion::PARQUET_1_0
    } else {
        WriterVersion::PARQUET_2_0
    };
    WriterProperties::builder()
        .set_writer_version(version)
        .set_created_by(concat!(env!("CARGO_PKG_NAME"), " version ", env!("CARGO_PKG_VERSION")).into())
}

/// The options as they apply to one column.
pub struct ColumnOptions {
    compression: Compression,
    /// `None` leaves it to the values.
    pub dictionary: Option<bool>,
    statistics: Statistics,
    bloom_filter: bool,
}

/// The options of each of `columns`. Dictionaries and statistics buy nothing on the geometries, nor a dictionary on
/// the boxes, so those go without unless the user asks by name.
pub fn column_options(
    options: &WriteOptions,
    columns: &[&str],
    is_geometry: impl Fn(usize) -> bool,
    is_box: impl Fn(usize) -> bool,
) -> Result<Vec<ColumnOptions>> {
    fn by_column<T: Copy>(pairs: &[Pair<T>], columns: &[&str]) -> Result<Vec<Option<T>>> {
        let mut chosen = vec![None; columns.len()];
        pairs.iter().try_for_each(|pair| {
            names::column(columns, &pair.name, "in the files to tune").map(|at| chosen[at] = Some(pair.value))
        })?;
        Ok(chosen)
    }
    let (codecs, dictionaries) =
        (by_column(&options.column_compression, columns)?, by_column(&options.column_dictionary, columns)?);
    let statistics = by_column(&options.column_statistics, columns)?;
    let blooms = names::all_listed(&options.bloom_filters, columns, "in the files for a bloom filter")?;
    let of = |at: usize| ColumnOptions {
        compression: codecs[at].unwrap_or(options.compression),
        dictionary: dictionaries[at]
            .map(|choice| choice == OnOff::On)
            .or((options.no_dictionary || is_geometry(at) || is_box(at)).then_some(false)),
        statistics: statistics[at].unwrap_or(if is_geometry(at) { Statistics::None } else { options.statistics }),
        bloom_filter: blooms.contains(&at),
    };
    Ok((0..columns.len()).map(of).collect())
}

impl ColumnOptions {
    /// `plain` asks for the one encoding that every reader knows, where the dictionary is not used.
    pub fn properties(&self, options: &WriteOptions, dictionary: bool, plain: bool) -> Result<WriterProperties> {
        let level = self.compression.level().unwrap_or(0);
        let codec = match self.compression.codec() {
            Codec::Uncompressed => basic::Compression::UNCOMPRESSED,
            Codec::Snappy => basic::Compression::SNAPPY,
            Codec::Lz4 => basic::Compression::LZ4_RAW,
            Codec::Zstd => basic::Compression::ZSTD(ZstdLevel::try_new(level as i32)?),
            Codec::Gzip => basic::Compression::GZIP(GzipLevel::try_new(level as u32)?),
            Codec::Brotli => basic::Compression::BROTLI(BrotliLevel::try_new(level as u32)?),
        };
        let statistics = match self.statistics {
            Statistics::Page => EnabledStatistics::Page,
            Statistics::Chunk => EnabledStatistics::Chunk,
            Statistics::None => EnabledStatistics::None,
        };
        let mut builder = file_properties(options)
            .set_compression(codec)
            .set_statistics_enabled(statistics)
            .set_dictionary_enabled(dictionary)
            .set_dictionary_page_size_limit(options.dictionary_page_size.0 as usize)
            .set_data_page_size_limit(options.page_size.0 as usize)
            .set_data_page_row_count_limit(options.page_rows)
            .set_write_batch_size(options.page_rows.min(super::column::SLICE_ROWS));
        if plain {
            builder = builder.set_encoding(Encoding::PLAIN);
        }
        if self.bloom_filter {
            builder = builder
                .set_bloom_filter_fpp(options.bloom_fpp)
                .set_bloom_filter_max_ndv(options.bloom_ndv.unwrap_or(options.row_group_rows) as u64);
        }
        Ok(builder.build())
    }
}

/// A column's Parquet type. `native` is set for a geometry column of GeoParquet 2.0.
pub fn parquet_type(field: &Field, native: Option<&GeometryColumn>) -> Result<TypePtr> {
    let Some(geometry) = native else {
        let schema = ArrowSchemaConverter::new().convert(&Schema::new(vec![field.clone()]))?;
        return Ok(schema.root_schema().get_fields()[0].clone());
    };
    let crs = match &geometry.crs {
        // No CRS at all would mean WGS 84.
        None => Some("srid:0".into()),
        Some(crs) if crs.code().is_some_and(|code| code == "OGC:CRS84") => None,
        Some(crs) => Some(crs.projjson().to_string()),
    };
    let logical = geometry
        .edges
        .algorithm()
        .map_or(LogicalType::geometry(crs.clone()), |edges| LogicalType::geography(crs, Some(edges)));
    Ok(Arc::new(
        Type::primitive_type_builder(field.name(), basic::Type::BYTE_ARRAY)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(Some(logical))
            .build()?,
    ))
}

pub fn root_type(columns: Vec<TypePtr>) -> Result<TypePtr> {
    Ok(Arc::new(Type::group_type_builder("schema").with_fields(columns).build()?))
}
