//! The order of rows within a partition, and sorting rows that are in memory.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_row::{RowConverter, SortField};
use arrow_schema::SortOptions;
use rayon::prelude::*;

use super::cutter::{Cutter, Piece, PieceSink, Tag};
use crate::format::FileSchema;
use crate::geometry::Rect;
use crate::geometry::cells::Hilbert;
use crate::job::Sort;
use crate::run::{Error, Result};
use crate::values::{Rows, Selection, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Source,
    Hilbert,
    /// By this attribute, with nulls last.
    Column(usize),
}

impl Order {
    /// A layer without geometry has no spatial order, and keeps its own.
    pub fn resolve(sort: Option<&Sort>, schema: &FileSchema) -> Result<Self> {
        Ok(match sort {
            Some(Sort::Hilbert) if !schema.geometries.is_empty() => Self::Hilbert,
            Some(Sort::Hilbert) | None => Self::Source,
            Some(Sort::Column(name)) => {
                let index = names::column(&schema.attribute_names(), name, "to sort by")?;
                if schema.attributes[index].data_type().is_nested() {
                    return Err(Error::InvalidOption {
                        option: "sort",
                        value: name.clone(),
                        reason: "lists and structs have no order".into(),
                    });
                }
                Self::Column(index)
            }
        })
    }

    /// For an order by column: each row's value as bytes that sort like it.
    pub(super) fn values(self, rows: &Rows) -> Result<Option<arrow_row::Rows>> {
        let Self::Column(index) = self else { return Ok(None) };
        let column = rows.batch.column(index);
        let field = SortField::new_with_options(
            column.data_type().clone(),
            SortOptions { descending: false, nulls_first: false },
        );
        Ok(Some(RowConverter::new(vec![field])?.convert_columns(std::slice::from_ref(column))?))
    }
}

/// Rows that wait to be sorted, each with its partition.
#[derive(Clone)]
pub struct Held {
    pub rows: Arc<Rows>,
    pub partitions: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    tag: Tag,
    batch: u32,
    row: u32,
    size: u32,
}

/// Rows in memory, in their final order. Equal rows keep the source's order.
pub struct Sorted {
    batches: Arc<[Arc<Rows>]>,
    entries: Vec<Entry>,
}

impl Sorted {
    /// Sorts on the pool that it is called from.
    pub fn new(held: Vec<Held>, order: Order, extent: &Rect) -> Result<Self> {
        let values: Vec<Option<arrow_row::Rows>> =
            held.par_iter().map(|held| order.values(&held.rows)).collect::<Result<_>>()?;
        let curve = Hilbert::over(extent);
        let mut entries = vec![Entry::default(); held.iter().map(|held| held.rows.len()).sum()];
        let mut rest = entries.as_mut_slice();
        let parts: Vec<&mut [Entry]> = held.iter().filter_map(|held| rest.split_off_mut(..held.rows.len())).collect();
        parts.into_par_iter().enumerate().for_each(|(batch, entries)| {
            let Held { rows, partitions } = &held[batch];
            for (row, entry) in entries.iter_mut().enumerate() {
                let key = match &values[batch] {
                    Some(values) => prefix(values.row(row).data()),
                    None if order == Order::Hilbert => curve.key(&rows.boxes[0][row]),
                    None => 0,
                };
                *entry = Entry {
                    tag: Tag::new(partitions[row], key),
                    batch: batch as u32,
                    row: row as u32,
                    size: rows.sizes[row],
                };
            }
        });
        let value = |entry: &Entry| values[entry.batch as usize].as_ref().map(|values| values.row(entry.row as usize));
        let by_value = |a: &Entry, b: &Entry| {
            if matches!(order, Order::Column(_)) { value(a).cmp(&value(b)) } else { Ordering::Equal }
        };
        match order {
            Order::Source => entries = by_partition(&entries),
            _ => entries.par_sort_unstable_by(|a, b| {
                a.tag
                    .rank()
                    .cmp(&b.tag.rank())
                    .then_with(|| by_value(a, b))
                    .then_with(|| (a.batch, a.row).cmp(&(b.batch, b.row)))
            }),
        }
        Ok(Self { batches: held.into_iter().map(|held| held.rows).collect(), entries })
    }

    pub fn pieces(self, mut cutter: Cutter, sink: PieceSink) -> Result<()> {
        let mut start = 0;
        for end in 0..=self.entries.len() {
            if self.entries.get(end).map_or(end > 0, |entry| cutter.starts_piece(entry.tag.partition, entry.size)) {
                let entries = &self.entries[std::mem::replace(&mut start, end)..end];
                let rows = Selection {
                    batches: self.batches.clone(),
                    picks: entries.iter().map(|entry| (entry.batch, entry.row)).collect(),
                };
                sink(Piece {
                    rows,
                    tags: entries.iter().map(|entry| entry.tag).collect(),
                    bytes: entries.iter().map(|entry| entry.size as usize).sum(),
                })?;
            }
        }
        Ok(())
    }
}

fn prefix(bytes: &[u8]) -> u64 {
    let mut first = [0; 8];
    first.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    u64::from_be_bytes(first)
}

/// A counting sort, since partitions are numbered from 0.
fn by_partition(entries: &[Entry]) -> Vec<Entry> {
    let mut next = vec![0; entries.iter().map(|entry| entry.tag.partition as usize + 1).max().unwrap_or(0)];
    entries.iter().for_each(|entry| next[entry.tag.partition as usize] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut sorted = vec![Entry::default(); entries.len()];
    for entry in entries {
        let at = &mut next[entry.tag.partition as usize];
        sorted[*at] = *entry;
        *at += 1;
    }
    sorted
}
