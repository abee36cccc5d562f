//! FlatGeobuf features as columns and WKB.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, PrimitiveArray, types::*};

use super::super::reader::{Form, RawBatch, RawColumn};
use super::FlatReader;
use super::buffer::Table;
use crate::geometry::wkb::{self, Kind};
use crate::geometry::{NullRows, WkbBuilder};
use crate::run::{Error, Place, Problem, Result, Revision, limits};
use crate::values::{Cells, Dialect, Faults, Span};

/// The bytes of a value of each column type. Zero is for those that start with their length.
const VALUE_BYTES: [usize; 15] = [1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 0, 0, 0, 0];

/// The same types as GDAL gives, but for unsigned 64-bit integers.
pub fn form_of(column_type: u8) -> Option<Form> {
    Some(match column_type {
        11 | 12 => Form::Text(Dialect::Text),
        13 => Form::Text(Dialect::Timestamp),
        code => Form::Typed(typed(code, &Cells::default())?.data_type().clone()),
    })
}

fn typed(column_type: u8, cells: &Cells) -> Option<ArrayRef> {
    fn numbers<T: ArrowPrimitiveType, const N: usize>(cells: &Cells, read: impl Fn([u8; N]) -> T::Native) -> ArrayRef {
        let mut nulls = NullRows::default();
        let values = cells.iter().map(|cell| {
            nulls.append(cell.is_some());
            read(cell.and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N]))
        });
        Arc::new(PrimitiveArray::<T>::new(values.collect::<Vec<_>>().into(), nulls.finish()))
    }
    Some(match column_type {
        0 => numbers::<Int32Type, 1>(cells, |bytes| i8::from_le_bytes(bytes).into()),
        1 => numbers::<Int32Type, 1>(cells, |bytes| u8::from_le_bytes(bytes).into()),
        2 => Arc::new(cells.iter().map(|cell| Some(cell? != [0])).collect::<BooleanArray>()),
        3 => numbers::<Int16Type, 2>(cells, i16::from_le_bytes),
        4 => numbers::<Int32Type, 2>(cells, |bytes| u16::from_le_bytes(bytes).into()),
        5 => numbers::<Int32Type, 4>(cells, i32::from_le_bytes),
        6 => numbers::<Int64Type, 4>(cells, |bytes| u32::from_le_bytes(bytes).into()),
        7 => numbers::<Int64Type, 8>(cells, i64::from_le_bytes),
        8 => numbers::<UInt64Type, 8>(cells, u64::from_le_bytes),
        9 => numbers::<Float32Type, 4>(cells, f32::from_le_bytes),
        10 => numbers::<Float64Type, 8>(cells, f64::from_le_bytes),
        14 => Arc::new(cells.iter().collect::<BinaryArray>()),
        _ => return None,
    })
}

enum Failure {
    Damaged,
    NotUnderstood,
}

pub fn decode(reader: &FlatReader, bytes: Vec<u8>, records: &[Range<usize>], first: u64) -> Result<RawBatch> {
    let mut faults = Faults::new(Place::Feature, first..first + records.len() as u64);
    let mut columns = vec![vec![Span::NULL; records.len()]; reader.column_types.len()];
    let mut wkb = WkbBuilder::with_capacity(records.len(), bytes.len() / 2);
    for (row, record) in records.iter().enumerate() {
        let mut read = || {
            let feature = Table::root(&bytes[record.clone()]).ok_or(Failure::Damaged)?;
            if feature.has(2) {
                return Err(Failure::NotUnderstood);
            }
            properties(feature, &reader.column_types, |column, value| {
                columns[column][row] = Span::within(value, &bytes)
            })
            .ok_or(Failure::Damaged)?;
            // Parts may share their bytes, so a small record could otherwise unfold without end.
            let mut writer = GeometryWriter { most: wkb.bytes.len() + 16 * record.len(), out: &mut wkb.bytes };
            if feature.has(0) {
                writer.geometry(feature.table(0).ok_or(Failure::Damaged)?, reader.kind, 0).map(|()| true)
            } else {
                Ok(false)
            }
        };
        let present = match read() {
            Err(Failure::NotUnderstood) => return Err(Error::Revise(Revision::Reader)),
            Err(Failure::Damaged) => {
                faults.mark(row, Problem::Damaged("the feature is damaged".into()));
                false
            }
            Ok(present) => present,
        };
        faults.end_geometry(row, &mut wkb, Ok(present));
    }
    let (share, bytes) =
        (bytes.len() as f64 / (reader.features.end - reader.features.start).max(1) as f64, Arc::new(bytes));
    let column = |(spans, code): (Vec<Span>, &u8)| {
        let cells = Cells { bytes: bytes.clone(), spans };
        typed(*code, &cells).map_or(RawColumn::Text(cells), RawColumn::Typed)
    };
    let columns = columns.into_iter().zip(&reader.column_types).map(column).collect();
    Ok(RawBatch { columns, geometries: vec![wkb.finish()], faults, share, ..RawBatch::default() })
}

#[inline]
fn properties<'a>(feature: Table<'a>, column_types: &[u8], mut visit: impl FnMut(usize, &'a [u8])) -> Option<()> {
    let mut rest = feature.vector(1, 1)?;
    // GDAL pads an empty list with one byte.
    while let Some(column) = rest.split_off(..2) {
        let column = usize::from(u16::from_le_bytes(*column.first_chunk()?));
        let length = match VALUE_BYTES[usize::from(*column_types.get(column)?)] {
            0 => u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize,
            fixed => fixed,
        };
        visit(column, rest.split_off(..length)?);
    }
    Some(())
}

struct GeometryWriter<'a> {
    out: &'a mut Vec<u8>,
    most: usize,
}

impl GeometryWriter<'_> {
    /// Appends a geometry.
    fn geometry(&mut self, geometry: Table, mut kind: Kind, depth: usize) -> Result<(), Failure> {
        if kind.base == 0 {
            kind.base = geometry.scalar(6).map_or(0, u8::from_le_bytes).into();
        }
        if !(wkb::POINT..=wkb::COLLECTION).contains(&kind.base) {
            return Err(Failure::NotUnderstood);
        } else if depth > limits::GEOMETRY_DEPTH || self.out.len() > self.most {
            return Err(Failure::Damaged);
        } else if kind.base < wkb::MULTI_POLYGON {
            return self.flat(geometry, kind).ok_or(Failure::Damaged);
        }
        let parts = geometry.tables(7).ok_or(Failure::Damaged)?;
        kind.write_counted(parts.len(), self.out);
        let member = Kind { base: if kind.base == wkb::MULTI_POLYGON { wkb::POLYGON } else { 0 }, ..kind };
        parts.into_iter().try_for_each(|part| self.geometry(part.ok_or(Failure::Damaged)?, member, depth + 1))
    }

    /// A geometry whose coordinates lie in one set of arrays.
    #[inline]
    fn flat(&mut self, geometry: Table, kind: Kind) -> Option<()> {
        let (ends, xy) = (geometry.vector(0, 4)?.as_chunks().0, geometry.vector(1, 8)?);
        let extra = |field, wanted: bool| {
            if wanted {
                geometry.vector(field, 8).filter(|numbers| numbers.len() * 2 == xy.len())
            } else {
                Some(&[][..])
            }
        };
        let (z, m, count) = (extra(2, kind.z)?, extra(3, kind.m)?, xy.len() / 16);
        let points = |range: Range<usize>, out: &mut Vec<u8>| {
            if !kind.z && !kind.m {
                return xy.get(16 * range.start..16 * range.end).map(|bytes| out.extend_from_slice(bytes));
            }
            range.into_iter().try_for_each(|at| {
                out.extend_from_slice(xy.get(16 * at..16 * at + 16)?);
                [z, m]
                    .iter()
                    .filter_map(|numbers| numbers.get(8 * at..8 * at + 8))
                    .for_each(|number| out.extend_from_slice(number));
                Some(())
            })
        };
        let member = Kind { base: kind.base.saturating_sub(3), ..kind };
        let runs = if count == 0 { 0 } else { ends.len().max(1) };
        match kind.base {
            wkb::POINT => {
                kind.write(self.out);
                points(0..1, self.out)
                    .unwrap_or_else(|| self.out.extend(f64::NAN.to_le_bytes().repeat(kind.stride() / 8)));
            }
            wkb::LINE => {
                kind.write_counted(count, self.out);
                points(0..count, self.out)?;
            }
            wkb::MULTI_POINT => {
                kind.write_counted(count, self.out);
                for at in 0..count {
                    member.write(self.out);
                    points(at..at + 1, self.out)?;
                }
            }
            _ => {
                kind.write_counted(runs, self.out);
                let mut start = 0;
                for run in 0..runs {
                    let end = ends.get(run).filter(|_| runs > 1).map_or(count, |end| u32::from_le_bytes(*end) as usize);
                    if kind.base == wkb::MULTI_LINE {
                        member.write(self.out);
                    }
                    self.out.extend_from_slice(&(end.checked_sub(start)? as u32).to_le_bytes());
                    points(std::mem::replace(&mut start, end)..end, self.out)?;
                }
            }
        }
        Some(())
    }
}
