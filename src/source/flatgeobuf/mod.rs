//! FlatGeobuf: <https://flatgeobuf.org>. One thread steps from feature to feature, and all threads decode.
//!
//! GDAL reads the CRS, and takes over for curves, surfaces and times in geometry. It would round unsigned 64-bit
//! integers and cut times to milliseconds.

mod buffer;
mod feature;

use std::ops::Range;
use std::sync::Arc;

use self::buffer::Table;
use super::input::Window;
use super::reader::{CHUNK_BYTES, RawBatch, RawField, RawLayer, Reader, Scan, Traits};
use super::{Input, LayerEntry, Location, gdal};
use crate::geometry::wkb::{COLLECTION, Kind};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, Result, Task, limits};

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

    /// Emits the features from byte `start` on, of which the first is number `first`, up to `most` of them.
    fn read_from(
        self: &Arc<Self>,
        input: &Input,
        start: u64,
        first: u64,
        most: u64,
        emit: Emit<RawBatch>,
    ) -> Result<()> {
        let mut window = Window::new(input.stream_from(start));
        let (mut number, mut wanted) =
            (first, CHUNK_BYTES.min(most.saturating_mul(256).try_into().unwrap_or(usize::MAX)));
        loop {
            window.fill(wanted).map_err(|cause| input.failed(cause))?;
            let (mut records, mut at, mut needed) = (Vec::new(), 0, 0);
            while let Some(length) =
                window.bytes[at..].first_chunk().filter(|_| number - first + (records.len() as u64) < most)
            {
                needed = 4 + u32::from_le_bytes(*length) as usize;
                if needed > window.bytes.len() - at {
                    break;
                }
                records.push(at + 4..at + needed);
                at += needed;
            }
            let (bytes, reader, from) = (window.cut(at), self.clone(), number);
            number += records.len() as u64;
            let done = number - first >= most;
            let lost = (window.ended && !done && (!window.bytes.is_empty() || number <= self.count))
                .then(|| (self.count + 1).saturating_sub(number).max(1));
            if !records.is_empty() || lost.is_some() {
                emit(Task::new(2 * bytes.len(), move || {
                    let mut batch = feature::decode(&reader, bytes, &records, from)?;
                    lost.into_iter().for_each(|rows| batch.faults.lose(number, rows, "the file is cut off here"));
                    Ok(batch)
                }))?;
            }
            if done || window.ended {
                return Ok(());
            } else if needed > limits::VALUE_BYTES {
                return Err(Error::PastLimit {
                    origin: format!("{}, feature {number},", self.location),
                    limit: limits::VALUE_BYTES,
                    what: "bytes",
                });
            }
            wanted = needed.max(wanted.min(CHUNK_BYTES));
        }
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
            return self.read_from(&input, self.features.start, 1, u64::MAX, emit);
        }
        stretches.into_iter().try_for_each(|rows| {
            // The index ends with a leaf for each feature, in the features' order.
            let leaf_end = self.features.start - (self.count - rows.start - 1) * NODE_BYTES;
            let offset = input
                .read(std::slice::from_ref(&(leaf_end - 8..leaf_end)))?
                .first_chunk()
                .map_or(0, |bytes| u64::from_le_bytes(*bytes));
            self.read_from(
                &input,
                self.features.start.saturating_add(offset),
                rows.start + 1,
                rows.end - rows.start,
                emit,
            )
        })
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        Some((self.through_gdal)())
    }
}
