//! Encoding a row group: a task for each column, so that even one group uses several cores.

use std::sync::{Arc, OnceLock};

use arrow_schema::Fields;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::geospatial::bounding_box::BoundingBox;
use parquet::geospatial::statistics::GeospatialStatistics;
use parquet::schema::types::TypePtr;

use super::column::{ColumnEncoder, ColumnFormat, EncodedColumn, stretches};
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
        let (written, names) = (schema.written(), fields.iter().map(|field| field.name().as_str()).collect::<Vec<_>>());
        let geometry =
            |at: usize| written.get(at)?.checked_sub(width).map(|geometry| (geometry, &schema.geometries[geometry]));
        let own = column_options(options, &names, |at| geometry(at).is_some(), |at| at >= written.len())?;
        let native =
            |at: usize| geometry(at).filter(|_| schema.version == GeoParquetVersion::V2_0).map(|(_, column)| column);
        let types =
            fields.iter().enumerate().map(|(at, field)| parquet_type(field, native(at))).collect::<Result<Vec<_>>>()?;
        let format = |at: usize| ColumnFormat::new(fields[at].clone(), types[at].clone(), &own[at], options);
        let column = |(at, index): (usize, &usize)| {
            let boxes = geometry(at)
                .filter(|_| !schema.coverings.is_empty())
                .map(|(geometry, _)| format(written.len() + geometry))
                .transpose()?;
            Ok(ColumnEncoder {
                index: *index,
                format: format(at)?,
                geometry: geometry(at).map(|(geometry, column)| (geometry, column.edges)),
                boxes,
            })
        };
        let (columns, properties) =
            (written.iter().enumerate().map(column).collect::<Result<_>>()?, file_properties(options).build().into());
        Ok(Arc::new(Self { schema: schema.clone(), keys, root: root_type(types)?, properties, columns, fields }))
    }

    /// Starts encoding `rows`, which are at least one and have about `bytes` of values.
    pub fn start(self: &Arc<Self>, rows: &Selection, bytes: usize, workers: &Workers) -> Encoding {
        let rows = Arc::new((rows.clone(), OnceLock::new()));
        // The geometry is at the end and takes longest, so it starts first.
        let mut order: Vec<usize> = (0..self.columns.len()).collect();
        order.sort_by_key(|at| self.columns[*at].geometry.is_none());
        let task = |columns: &[usize]| {
            let (encoder, rows, columns, monitor) =
                (self.clone(), rows.clone(), columns.to_vec(), workers.monitor.clone());
            workers.spawn(move || {
                let (rows, stretches) = (&rows.0, rows.1.get_or_init(|| stretches(&rows.0, bytes)));
                columns.into_iter().map(|at| Ok((at, encoder.columns[at].encode(rows, stretches, &monitor)?))).collect()
            })
        };
        Encoding {
            tasks: order.chunks(if bytes < SPLIT_FROM_BYTES { order.len() } else { 1 }).map(task).collect(),
            encoder: self.clone(),
            rows: rows.0.len(),
        }
    }
}

impl Encoding {
    pub fn wait(self) -> Result<EncodedGroup> {
        let mut columns = Vec::new();
        self.tasks.into_iter().try_for_each(|task| task.wait().map(|done| columns.extend(done)))?;
        columns.sort_by_key(|(at, _)| *at);
        let (mut group, mut box_chunks) =
            (EncodedGroup { chunks: Vec::new(), summaries: Vec::new(), rows: self.rows }, Vec::new());
        for (at, mut column) in columns {
            if self.encoder.columns[at].geometry.is_some() {
                group.summaries.push(column.summary);
                if self.encoder.schema.version == GeoParquetVersion::V2_0 {
                    add_geospatial_statistics(&mut column.chunks[0], &column.summary)?;
                }
            }
            group.chunks.extend(column.chunks);
            box_chunks.extend(column.box_chunks);
        }
        group.chunks.extend(box_chunks);
        Ok(group)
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
