//! Encoding a row group: a task for each column, so that even one group uses several cores.

use std::sync::Arc;

use arrow_schema::Fields;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::geospatial::bounding_box::BoundingBox;
use parquet::geospatial::statistics::GeospatialStatistics;
use parquet::schema::types::TypePtr;

use super::column::{ColumnEncoder, EncodedColumn, Role};
use super::properties::{column_options, file_properties, parquet_type, root_type};
use crate::format::{FileSchema, StoredKey, Summary};
use crate::job::{GeoParquetVersion, WriteOptions};
use crate::run::{Error, Pending, Result, Workers};
use crate::values::Selection;

/// A smaller group is one task, since handing out its columns would cost more than it gains.
const SPLIT_FROM_BYTES: usize = 256 << 10;

/// Everything needed to encode the rows of one output.
pub struct Encoder {
    pub(super) schema: FileSchema,
    pub(super) fields: Fields,
    pub(super) keys: Vec<StoredKey>,
    pub(super) root: TypePtr,
    pub(super) properties: WriterPropertiesPtr,
    columns: Vec<ColumnEncoder>,
}

/// A row group that is being encoded.
pub struct Encoding {
    encoder: Arc<Encoder>,
    tasks: Vec<Pending<Vec<(usize, EncodedColumn)>>>,
    rows: usize,
}

pub struct EncodedGroup {
    pub(super) chunks: Vec<ArrowColumnChunk>,
    /// One for each geometry column.
    pub(super) summaries: Vec<Summary>,
    pub(super) rows: usize,
}

impl Encoder {
    pub fn new(schema: &FileSchema, options: &WriteOptions) -> Result<Arc<Self>> {
        Self::with_described_keys(schema, options, schema.hive_keys.clone())
    }

    /// For files whose footers describe `keys` that the rows no longer have, as in a compaction.
    pub fn with_described_keys(schema: &FileSchema, options: &WriteOptions, keys: Vec<StoredKey>) -> Result<Arc<Self>> {
        let (fields, width) = (schema.fields(), schema.attributes.len());
        if fields.is_empty() {
            return Err(Error::Usage("no column is left to write in the files".into()));
        }
        let role = |column: usize| {
            column.checked_sub(width).map_or(Role::Attribute(column), |geometry| Role::Geometry {
                column,
                geometry,
                measures_extent: schema.coverings.is_empty(),
            })
        };
        let boxes = (0..schema.coverings.len()).map(|geometry| Role::Boxes { column: width + geometry, geometry });
        let roles: Vec<Role> = schema.written().into_iter().map(role).chain(boxes).collect();
        let names: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        let own = column_options(
            options,
            &names,
            |at| matches!(roles[at], Role::Geometry { .. }),
            |at| matches!(roles[at], Role::Boxes { .. }),
        )?;
        let (mut types, mut columns) = (Vec::new(), Vec::new());
        for ((field, role), own) in fields.iter().zip(roles.iter().copied()).zip(&own) {
            let native = match role {
                Role::Geometry { geometry, .. } if schema.version == GeoParquetVersion::V2_0 => {
                    Some(&schema.geometries[geometry])
                }
                _ => None,
            };
            types.push(parquet_type(field, native)?);
            columns.push(ColumnEncoder::new(role, field.clone(), types[types.len() - 1].clone(), own, options)?);
        }
        Ok(Arc::new(Self {
            schema: schema.clone(),
            keys,
            root: root_type(types)?,
            properties: file_properties(options).build().into(),
            columns,
            fields: fields.clone(),
        }))
    }

    /// Starts encoding `rows`, which are at least one and have about `bytes` of values.
    pub fn start(self: &Arc<Self>, rows: &Selection, bytes: usize, workers: &Workers) -> Encoding {
        let rows = Arc::new(rows.clone());
        // The geometry is at the end and takes longest, so it starts first.
        let mut order: Vec<usize> = (0..self.columns.len()).collect();
        order.sort_by_key(|at| matches!(self.columns[*at].role, Role::Attribute(_)));
        let task = |columns: &[usize]| {
            let (encoder, rows, columns, monitor) =
                (self.clone(), rows.clone(), columns.to_vec(), workers.monitor.clone());
            workers.spawn(move || {
                columns.into_iter().map(|at| Ok((at, encoder.columns[at].encode(&rows, &monitor)?))).collect()
            })
        };
        Encoding {
            tasks: order.chunks(if bytes < SPLIT_FROM_BYTES { order.len() } else { 1 }).map(task).collect(),
            encoder: self.clone(),
            rows: rows.len(),
        }
    }
}

impl Encoding {
    pub fn wait(self) -> Result<EncodedGroup> {
        let mut columns = Vec::new();
        self.tasks.into_iter().try_for_each(|task| task.wait().map(|done| columns.extend(done)))?;
        columns.sort_by_key(|(at, _)| *at);
        let (encoder, mut summaries) = (&self.encoder, vec![Summary::default(); self.encoder.schema.geometries.len()]);
        for (at, column) in &columns {
            if let Role::Geometry { geometry, .. } | Role::Boxes { geometry, .. } = encoder.columns[*at].role {
                summaries[geometry].join(&column.summary);
            }
        }
        for (at, column) in columns.iter_mut().filter(|_| encoder.schema.version == GeoParquetVersion::V2_0) {
            if let Role::Geometry { geometry, .. } = encoder.columns[*at].role {
                add_geospatial_statistics(&mut column.chunks[0], &summaries[geometry])?;
            }
        }
        Ok(EncodedGroup {
            chunks: columns.into_iter().flat_map(|(_, column)| column.chunks).collect(),
            summaries,
            rows: self.rows,
        })
    }
}

/// The parquet crate would parse every geometry again to find these.
fn add_geospatial_statistics(chunk: &mut ArrowColumnChunk, summary: &Summary) -> Result<()> {
    let bounds = summary.rect.bounds().map(|[xmin, ymin, xmax, ymax]| BoundingBox::new(xmin, xmax, ymin, ymax));
    let kinds =
        Some(summary.kinds.iter().map(|kind| kind.code() as i32).collect::<Vec<_>>()).filter(|codes| !codes.is_empty());
    let metadata = &mut chunk.close_mut().metadata;
    *metadata =
        metadata.clone().into_builder().set_geo_statistics(GeospatialStatistics::new(bounds, kinds).into()).build()?;
    Ok(())
}

impl EncodedGroup {
    /// The bytes of its pages and bloom filters.
    pub fn data_bytes(&self) -> u64 {
        const BLOOM_BLOCK_BYTES: usize = 32;
        let bytes = |chunk: &ArrowColumnChunk| {
            chunk.close().metadata.compressed_size() as u64
                + chunk
                    .close()
                    .bloom_filter
                    .as_ref()
                    .map_or(0, |filter| (filter.num_blocks() * BLOOM_BLOCK_BYTES) as u64)
        };
        self.chunks.iter().map(bytes).sum()
    }

    /// About how much it adds to the footer and the page index.
    pub fn footer_bytes(&self) -> u64 {
        let bytes = |chunk: &ArrowColumnChunk| {
            let close = chunk.close();
            let extremes = close.metadata.statistics().map_or(0, |known| {
                known.min_bytes_opt().unwrap_or_default().len() + known.max_bytes_opt().unwrap_or_default().len()
            });
            let pages = close.offset_index.as_ref().map_or(0, |index| index.page_locations().len());
            let per_page = 14 + if close.column_index.is_some() { extremes + 8 } else { 0 };
            (100 + close.metadata.column_path().string().len() + extremes * 3 / 2 + pages * per_page) as u64
        };
        self.chunks.iter().map(bytes).sum()
    }
}
