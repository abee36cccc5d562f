//! The `.shp` file and its index, as in Esri's "Shapefile Technical Description" of 1998.

use std::io::{BufReader, Read};
use std::ops::Range;

use super::super::{Input, Location};
use super::rings;
use crate::geometry::wkb::{self, Kind, number};
use crate::run::{Result, limits};

const HEADER_BYTES: u64 = 100;
const RECORD_HEADER_BYTES: u64 = 8;
/// Measures below this mean "no data".
const NO_MEASURE: f64 = -1e38;

pub struct Shp {
    shape_type: u32,
    size: u64,
    pub records: u64,
    /// Whether the list of records stops in the middle of one, or before its declared end.
    pub ends_short: bool,
    /// Where the records are, if there is no index to say so.
    walked: Option<Vec<Range<u64>>>,
}

/// The format counts lengths in big-endian 16-bit words.
fn words(bytes: &[u8]) -> u64 {
    2 * u64::from(u32::from_be_bytes(bytes.first_chunk().copied().unwrap_or_default()))
}

impl Shp {
    pub fn open(location: &Location, index: Option<&Location>) -> Result<Self> {
        let header_of = |input: &Input| {
            let head = input.head(HEADER_BYTES)?;
            (head.len() as u64 == HEADER_BYTES && head.starts_with(&[0, 0, 0x27]))
                .then_some(head)
                .ok_or_else(|| input.failed("it is not part of a Shapefile, or is cut off"))
        };
        let input = location.open()?;
        let (head, size) = (header_of(&input)?, input.size()?);
        let mut shp = Self { shape_type: u32::from(head[32]), size, records: 0, ends_short: false, walked: None };
        if let Some(index) = index.map(Location::open).transpose()? {
            let (declared, size) = (words(&header_of(&index)?[24..]), index.size()?);
            (shp.records, shp.ends_short) =
                ((size.min(declared.max(HEADER_BYTES)) - HEADER_BYTES) / 8, size < declared);
            return Ok(shp);
        }
        let (mut stream, mut at, mut walked) =
            (BufReader::with_capacity(1 << 16, input.stream_from(HEADER_BYTES)), HEADER_BYTES, Vec::new());
        let (end, mut header) = (words(&head[24..]), [0; RECORD_HEADER_BYTES as usize]);
        while at < end && stream.read_exact(&mut header).is_ok() {
            std::io::copy(&mut stream.by_ref().take(words(&header[4..])), &mut std::io::sink())
                .map_err(|cause| input.failed(cause))?;
            walked.push(at..at + RECORD_HEADER_BYTES + words(&header[4..]));
            at += RECORD_HEADER_BYTES + words(&header[4..]);
        }
        Ok(Self { records: walked.len() as u64, ends_short: at < end, walked: Some(walked), ..shp })
    }

    pub fn is_understood(&self) -> bool {
        self.shape_type == 0 || base_of(self.shape_type).is_some()
    }

    /// Where the records of these rows are, or `None` for one that is not within the file.
    pub fn locate(&self, index: Option<&Input>, rows: Range<u64>) -> Result<Vec<Option<Range<u64>>>> {
        let within = |record: Range<u64>| match record.end - record.start {
            // Some writers list a null shape as an entry of zeros.
            RECORD_HEADER_BYTES if record.start == 0 => Some(0..0),
            length => (record.start >= HEADER_BYTES && record.end <= self.size && length <= limits::VALUE_BYTES as u64)
                .then_some(record),
        };
        let (Some(index), None) = (index, &self.walked) else {
            return Ok(self
                .walked
                .iter()
                .flat_map(|walked| &walked[rows.start as usize..rows.end as usize])
                .cloned()
                .map(within)
                .collect());
        };
        let entries =
            index.read(std::slice::from_ref(&(HEADER_BYTES + 8 * rows.start..HEADER_BYTES + 8 * rows.end)))?;
        // Some writers count the record's header in the index's length, which the last record has no room for.
        let end = |entry: &[u8]| {
            Some(words(entry) + RECORD_HEADER_BYTES + words(&entry[4..]))
                .map(|end| if end == self.size + RECORD_HEADER_BYTES { self.size.max(words(entry)) } else { end })
        };
        let mut records: Vec<_> = entries.chunks_exact(8).map(|entry| within(words(entry)..end(entry)?)).collect();
        disown_wiped_entries(&mut records);
        Ok(records)
    }
}

/// Entries of zeros are damage, and no null shapes, where the records around them leave more room than those take.
fn disown_wiped_entries(records: &mut [Option<Range<u64>>]) {
    const NULL_BYTES: u64 = RECORD_HEADER_BYTES + 4;
    let mut before: Option<(usize, u64)> = None;
    for at in 0..records.len() {
        let Some(record) = records[at].clone().filter(|record| !record.is_empty()) else { continue };
        if let Some((last, end)) = before.replace((at, record.end))
            && record.start.saturating_sub(end) > NULL_BYTES * (at - last - 1) as u64
        {
            records[last + 1..at].fill(None);
        }
    }
}

/// The WKB type of a single part of this shape type.
fn base_of(shape_type: u32) -> Option<u32> {
    [(1, wkb::POINT), (3, wkb::LINE), (5, wkb::POLYGON), (8, wkb::MULTI_POINT)]
        .into_iter()
        .find(|(digit, _)| shape_type < 30 && shape_type % 10 == *digit)
        .map(|(_, base)| base)
}

/// One record's arrays, as little-endian bytes.
#[derive(Default)]
pub struct Shape<'a> {
    /// Zero for a null shape.
    pub base: u32,
    pub starts: &'a [u8],
    pub xy: &'a [u8],
    pub z: Option<&'a [u8]>,
    pub m: Option<&'a [u8]>,
}

impl<'a> Shape<'a> {
    #[inline]
    pub fn parse(record: &'a [u8]) -> Result<Self, &'static str> {
        const DAMAGED: &str = "is damaged: its counts do not fit its record in the .shp file";
        const BOX_BYTES: usize = 32;
        let count = |rest: &mut &[u8]| Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize);
        let mut rest = record.get(RECORD_HEADER_BYTES as usize..).unwrap_or_default();
        let shape_type = count(&mut rest).unwrap_or(0) as u32;
        if shape_type == 0 {
            // Even a null shape has a number and a length before it.
            if record.starts_with(&[0; RECORD_HEADER_BYTES as usize]) {
                return Err("is damaged: its record in the .shp file holds only zeros");
            } else if record.len() as u64 == RECORD_HEADER_BYTES && words(&record[4..]) > 4 {
                return Err("has no length in the .shx file, which is damaged");
            }
            return Ok(Self::default());
        }
        let base = base_of(shape_type).ok_or("has a shape type that does not belong in this file")?;
        let mut arrays = || {
            let (parts, points) = match base {
                wkb::POINT => (0, 1),
                wkb::MULTI_POINT => rest.split_off(..BOX_BYTES).and_then(|_| Some((0, count(&mut rest)?)))?,
                _ => rest.split_off(..BOX_BYTES).and_then(|_| count(&mut rest).zip(count(&mut rest)))?,
            };
            let (starts, xy) = (rest.split_off(..parts.checked_mul(4)?)?, rest.split_off(..points.checked_mul(16)?)?);
            // Heights and measures each follow their range, except in a point.
            let range = if base == wkb::POINT { 0 } else { 16 };
            let mut numbers = || rest.split_off(..range + 8 * points).map(|bytes| &bytes[range..]);
            let z = if shape_type / 10 == 1 { Some(numbers()?) } else { None };
            Some(Self { base, starts, xy, z, m: (shape_type > 10).then(numbers).flatten() })
        };
        arrays()
            .filter(|shape| (0..shape.parts()).all(|part| shape.part(part).start <= shape.part(part).end))
            .ok_or(DAMAGED)
    }

    pub fn has_measures(&self) -> bool {
        self.m.is_some_and(|measures| measures.chunks_exact(8).any(|measure| number(measure, 0, false) > NO_MEASURE))
    }

    fn parts(&self) -> usize {
        self.starts.len() / 4
    }

    /// The indices of a part's points.
    #[inline]
    fn part(&self, index: usize) -> Range<usize> {
        let start = |index: usize| {
            self.starts
                .get(4 * index..)
                .and_then(<[u8]>::first_chunk)
                .map_or(self.xy.len() / 16, |bytes| u32::from_le_bytes(*bytes) as usize)
        };
        start(index)..start(index + 1)
    }

    /// Appends the shape as WKB, and says whether it is one.
    #[inline]
    pub fn write(&self, measured: bool, out: &mut Vec<u8>) -> bool {
        let kind = |base| Kind { base, z: self.z.is_some(), m: measured };
        let (parts, points) = (self.parts(), self.xy.len() / 16);
        let run = |part: usize, out: &mut Vec<u8>| {
            out.extend_from_slice(&(self.part(part).len() as u32).to_le_bytes());
            self.write_points(self.part(part), measured, out);
        };
        match self.base {
            _ if points == 0 => return false,
            wkb::POINT | wkb::MULTI_POINT => {
                if self.base == wkb::MULTI_POINT {
                    kind(wkb::MULTI_POINT).write_counted(points, out);
                }
                for point in 0..points {
                    kind(wkb::POINT).write(out);
                    self.write_points(point..point + 1, measured, out);
                }
            }
            _ if parts == 0 => return false,
            wkb::LINE => {
                if parts > 1 {
                    kind(wkb::MULTI_LINE).write_counted(parts, out);
                }
                for part in 0..parts {
                    kind(wkb::LINE).write(out);
                    run(part, out);
                }
            }
            _ if parts == 1 => {
                kind(wkb::POLYGON).write_counted(1, out);
                run(0, out);
            }
            _ => {
                let polygons =
                    rings::nest((0..parts).map(|part| &self.xy[16 * self.part(part).start..16 * self.part(part).end]));
                if polygons.len() > 1 {
                    kind(wkb::MULTI_POLYGON).write_counted(polygons.len(), out);
                }
                for rings in polygons {
                    kind(wkb::POLYGON).write_counted(rings.len(), out);
                    rings.into_iter().for_each(|ring| run(ring, out));
                }
            }
        }
        true
    }

    #[inline]
    fn write_points(&self, points: Range<usize>, measured: bool, out: &mut Vec<u8>) {
        if self.z.is_none() && !measured {
            return out.extend_from_slice(&self.xy[16 * points.start..16 * points.end]);
        }
        for at in points {
            out.extend_from_slice(&self.xy[16 * at..][..16]);
            out.extend_from_slice(self.z.map_or(&[], |heights| &heights[8 * at..][..8]));
            if measured {
                out.extend_from_slice(self.m.map_or(&[0; 8], |measures| &measures[8 * at..][..8]));
            }
        }
    }
}
