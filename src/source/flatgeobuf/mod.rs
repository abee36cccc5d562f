//! FlatGeobuf: <https://flatgeobuf.org>. All threads decode, each a chunk of whole features.
//!
//! GDAL reads the CRS, and takes over for curves, surfaces and times in geometry. It would round unsigned 64-bit
//! integers and cut times to milliseconds.

mod buffer;
mod feature;

use std::ops::Range;
use std::sync::Arc;

use self::buffer::Table;
use super::chunks::{Chunk, Chunks, Feed, Scanner};
use super::reader::{CHUNK_BYTES, RawBatch, RawField, RawLayer, Reader, Scan, Traits};
use super::{LayerEntry, Location, gdal};
use crate::geometry::wkb::{COLLECTION, Kind};
use crate::job::ReadOptions;
use crate::run::{Emit, Result, Task};

const MAGIC_BYTES: u64 = 8;
/// An index node is a box of four doubles, then an offset.
const NODE_BYTES: u64 = 40;

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let (location, entries) = (location.clone(), gdal::entries(location, &Default::default(), options)?);
    let accelerated = |general: LayerEntry| {
        let (location, through_gdal) = (location.clone(), general.open.clone());
        LayerEntry::new(&location.clone(), location.stem(), move || {
            let general = through_gdal()?;
            let Some((reader, fields)) = FlatReader::open(&location, &general, through_gdal.clone())? else {
                return Ok(general);
            };
            let traits = Traits { measured: reader.kind.m, ..Traits::default() };
            Ok(RawLayer { fields, traits, reader: Arc::new(reader), ..general })
        })
        .also_named(Some(general.name))
    };
    Ok(entries.into_iter().map(accelerated).collect())
}

struct FlatReader {
    location: Location,
    /// A base of 0 means that each feature has its own.
    kind: Kind,
    column_types: Vec<u8>,
    /// Zero where the header does not say.
    count: u64,
    indexed: bool,
    features: Range<u64>,
    through_gdal: Arc<dyn Fn() -> Result<RawLayer> + Send + Sync>,
}

impl FlatReader {
    fn open(
        location: &Location,
        general: &RawLayer,
        through_gdal: Arc<dyn Fn() -> Result<RawLayer> + Send + Sync>,
    ) -> Result<Option<(Self, Vec<RawField>)>> {
        let input = location.open()?;
        let length = input.head(MAGIC_BYTES + 4)?.last_chunk().map_or(0, |bytes| u64::from(u32::from_le_bytes(*bytes)));
        let (head, size) = (input.head(MAGIC_BYTES + 4 + length)?, input.size()?);
        let read = || {
            let header = Table::root(head.get(MAGIC_BYTES as usize + 4..)?)?;
            let byte = |field| header.scalar(field).map_or(0, u8::from_le_bytes);
            let kind = Kind { base: byte(2).into(), z: byte(3) != 0, m: byte(4) != 0 };
            let column_types = header
                .tables(7)?
                .map(|column| Some(column?.scalar(1).map_or(0, u8::from_le_bytes)))
                .collect::<Option<Vec<u8>>>()?;
            let (count, node_size) =
                (header.scalar(8).map_or(0, u64::from_le_bytes), header.scalar(9).map_or(16, u16::from_le_bytes));
            let indexed = node_size > 0 && count > 0;
            let start = (head.len() as u64).checked_add(if indexed {
                index_nodes(count, node_size.max(2).into())?.checked_mul(NODE_BYTES)?
            } else {
                0
            })?;
            let retyped =
                |(field, code): (&RawField, &u8)| Some(RawField { form: feature::form_of(*code)?, ..field.clone() });
            let fields = general.fields.iter().zip(&column_types).map(retyped).collect::<Option<Vec<_>>>()?;
            let understood = kind.base <= COLLECTION
                && byte(5) + byte(6) == 0
                && column_types.len() == general.fields.len()
                && general.geometries.len() == 1;
            understood.then(|| {
                (
                    Self {
                        location: location.clone(),
                        kind,
                        column_types,
                        count,
                        indexed,
                        features: start..size.max(start),
                        through_gdal,
                    },
                    fields,
                )
            })
        };
        Ok(read())
    }

    /// Emits the features of `feed`, of which the first is number `first`, up to `most` of them.
    fn read_from(self: &Arc<Self>, feed: Feed, first: u64, most: u64, emit: Emit<RawBatch>) -> Result<()> {
        let size = most.saturating_mul(256).min(CHUNK_BYTES as u64) as usize;
        let (mut chunks, mut number) = (Chunks::new(&self.location, feed, Records, size), first);
        while let Some(Chunk { bytes, found: mut records, last }) = chunks.next(|| format!("feature {number}"))? {
            records.truncate((most - (number - first)).try_into().unwrap_or(usize::MAX));
            let (reader, from) = (self.clone(), number);
            number += records.len() as u64;
            let (done, has_rest) =
                (number - first == most, records.last().map_or(0, |record| record.end) < bytes.len());
            let lost = (last && !done && (has_rest || number <= self.count))
                .then(|| (self.count + 1).saturating_sub(number).max(1));
            if !records.is_empty() || lost.is_some() {
                emit(Task::new(2 * bytes.len(), move || {
                    let mut batch = feature::decode(&reader, bytes, &records, from)?;
                    lost.into_iter().for_each(|rows| batch.faults.lose(number, rows, "the file is cut off here"));
                    Ok(batch)
                }))?;
            }
            if done {
                break;
            }
        }
        Ok(())
    }
}

/// Each feature follows its length.
#[derive(Clone, PartialEq)]
struct Records;

impl Records {
    /// The whole records that follow each other from `start`.
    fn starting_at(bytes: &[u8], start: usize) -> impl Iterator<Item = Range<usize>> {
        let at = |start: usize| {
            let length = u32::from_le_bytes(*bytes[start..].first_chunk()?) as usize;
            (length <= bytes.len() - start - 4).then(|| start + 4..start + 4 + length)
        };
        std::iter::successors(at(start), move |record| at(record.end))
    }
}

impl Scanner for Records {
    type Found = Vec<Range<usize>>;

    fn scan(&mut self, bytes: &[u8], ended: bool) -> (usize, Self::Found) {
        let records: Self::Found = Self::starting_at(bytes, 0).collect();
        (if ended { bytes.len() } else { records.last().map_or(0, |record| record.end) }, records)
    }

    /// Three records in a row, each with a geometry.
    fn guess_start(&self, bytes: &[u8]) -> Option<usize> {
        let is_feature =
            |record: &Range<usize>| Table::root(&bytes[record.clone()]).and_then(|root| root.table(0)).is_some();
        (0..bytes.len()).find(|start| Self::starting_at(bytes, *start).take_while(is_feature).nth(2).is_some())
    }
}

/// The nodes of a packed R-tree over `count` features.
fn index_nodes(count: u64, node_size: u64) -> Option<u64> {
    let (mut level, mut nodes) = (count, count);
    loop {
        level = level.div_ceil(node_size);
        nodes = nodes.checked_add(level)?;
        if level == 1 {
            return Some(nodes);
        }
    }
}

impl Reader for FlatReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let input = self.location.open()?;
        let stretches = scan.ranges(self.count);
        if stretches.len() == 1 || !self.indexed || !input.seeks_quickly() {
            return self.read_from(Feed::File(input.stream_from(self.features.start)), 1, u64::MAX, emit);
        }
        stretches.into_iter().try_for_each(|rows| {
            // The index ends with a leaf for each feature, in the features' order.
            let leaf_end = self.features.start - (self.count - rows.start - 1) * NODE_BYTES;
            let offset = input
                .read(std::slice::from_ref(&(leaf_end - 8..leaf_end)))?
                .first_chunk()
                .map_or(0, |bytes| u64::from_le_bytes(*bytes));
            // As a stream, since so few features are not worth working ahead for.
            let feed = Feed::Stream(Box::new(input.stream_from(self.features.start.saturating_add(offset))));
            self.read_from(feed, rows.start + 1, rows.end - rows.start, emit)
        })
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        Some((self.through_gdal)())
    }
}
