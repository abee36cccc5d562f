//! The order of rows within a partition, and sorting rows that are in memory.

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

/// Rows that wait to be sorted.
#[derive(Clone)]
pub struct Held {
    pub rows: Arc<Rows>,
    pub partitions: Vec<u32>,
    /// For a Hilbert order or a KD-tree. NaN where a row has none.
    pub centres: Vec<[f64; 2]>,
}

/// A row's partition, the upper bits of its key, its batch and its index there, packed so that it sorts as one number.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u128);

impl Entry {
    const INDEX_BITS: u32 = 24;
    const PARTITION_BITS: u32 = 27;
    const KEY_BITS: u32 = 128 - Self::PARTITION_BITS - 2 * Self::INDEX_BITS;

    #[inline]
    fn new(partition: u32, key: u64, batch: usize, row: usize) -> Self {
        let rank = u128::from(partition) << Self::KEY_BITS | u128::from(key >> (64 - Self::KEY_BITS));
        Self((rank << Self::INDEX_BITS | batch as u128) << Self::INDEX_BITS | row as u128)
    }

    #[inline]
    fn rank(self) -> u128 {
        self.0 >> (2 * Self::INDEX_BITS)
    }

    #[inline]
    fn tag(self) -> Tag {
        Tag::new((self.rank() >> Self::KEY_BITS) as u32, (self.rank() as u64) << (64 - Self::KEY_BITS))
    }

    #[inline]
    fn pick(self) -> (u32, u32) {
        let index = |shift: u32| (self.0 >> shift) as u32 & ((1 << Self::INDEX_BITS) - 1);
        (index(Self::INDEX_BITS), index(0))
    }
}

/// Rows in memory, in their final order. Equal rows keep the source's order.
pub struct Sorted {
    batches: Arc<[Arc<Rows>]>,
    entries: Vec<Entry>,
}

impl Sorted {
    /// Sorts on the pool that it is called from.
    pub fn new(held: Vec<Held>, order: Order, extent: &Rect) -> Result<Self> {
        if held.iter().map(|held| held.rows.len()).chain([held.len()]).any(|count| count >> Entry::INDEX_BITS > 0) {
            return Err(Error::Internal("there are too many rows in one batch to sort".into()));
        }
        let entries = if order == Order::Source { by_partition(&held) } else { by_key(&held, order, extent)? };
        Ok(Self { batches: held.into_iter().map(|held| held.rows).collect(), entries })
    }

    pub fn pieces(self, mut cutter: Cutter, sink: PieceSink) -> Result<()> {
        let sizes: Vec<&[u32]> = self.batches.iter().map(|rows| rows.sizes.as_slice()).collect();
        // Looked up many at a time, so that the waits for memory overlap.
        let sized = |some: &[Entry]| -> Vec<(u32, u32)> {
            some.iter()
                .map(|entry| (entry.tag().partition, sizes[entry.pick().0 as usize][entry.pick().1 as usize]))
                .collect()
        };
        let (mut start, mut bytes) = (0, 0);
        for (end, next) in self.entries.chunks(1024).flat_map(sized).map(Some).chain([None]).enumerate() {
            if next.map_or(end > 0, |(partition, size)| cutter.starts_piece(partition, size)) {
                let entries = &self.entries[std::mem::replace(&mut start, end)..end];
                let rows = Selection {
                    batches: self.batches.clone(),
                    picks: entries.iter().map(|entry| entry.pick()).collect(),
                };
                let tags = entries
                    .iter()
                    .take(if cutter.cuts_blocks() { usize::MAX } else { 1 })
                    .map(|entry| entry.tag())
                    .collect();
                sink(Piece { rows, tags, bytes: std::mem::take(&mut bytes) })?;
            }
            bytes += next.map_or(0, |(_, size)| size as usize);
        }
        Ok(())
    }
}

fn by_key(held: &[Held], order: Order, extent: &Rect) -> Result<Vec<Entry>> {
    let values: Vec<Option<arrow_row::Rows>> =
        held.par_iter().map(|held| order.values(&held.rows)).collect::<Result<_>>()?;
    let mut entries = Vec::new();
    rayon::iter::repeat_n(Entry::default(), held.iter().map(|held| held.rows.len()).sum())
        .collect_into_vec(&mut entries);
    let (curve, mut rest) = (Hilbert::over(extent), entries.as_mut_slice());
    let parts: Vec<&mut [Entry]> = held.iter().filter_map(|held| rest.split_off_mut(..held.rows.len())).collect();
    parts.into_par_iter().enumerate().for_each(|(batch, entries)| {
        for (row, entry) in entries.iter_mut().enumerate() {
            let key = values[batch]
                .as_ref()
                .map_or_else(|| curve.key(held[batch].centres[row]), |values| prefix(values.row(row).data()));
            *entry = Entry::new(held[batch].partitions[row], key, batch, row);
        }
    });
    let value =
        |entry: &Entry| values[entry.pick().0 as usize].as_ref().map(|values| values.row(entry.pick().1 as usize));
    match order {
        Order::Column(_) => entries
            .par_sort_unstable_by(|a, b| a.rank().cmp(&b.rank()).then_with(|| value(a).cmp(&value(b))).then(a.cmp(b))),
        _ => sort(&mut entries),
    }
    Ok(entries)
}

/// Splits at the median until every thread has work. The standard library's sort is the quicker one for each part.
fn sort(entries: &mut [Entry]) {
    fn in_parts(entries: &mut [Entry], parts: usize) {
        if parts < 2 || entries.len() < 10_000 {
            return entries.sort_unstable();
        }
        let (low, _, high) = entries.select_nth_unstable(entries.len() / 2);
        rayon::join(|| in_parts(low, parts.div_ceil(2)), || in_parts(high, parts.div_ceil(2)));
    }
    in_parts(entries, rayon::current_num_threads());
}

fn prefix(bytes: &[u8]) -> u64 {
    let mut first = [0; 8];
    first.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    u64::from_be_bytes(first)
}

/// A counting sort, since partitions are numbered from 0.
fn by_partition(held: &[Held]) -> Vec<Entry> {
    let partitions = || held.iter().flat_map(|held| &held.partitions);
    let mut next = vec![0; partitions().max().map_or(0, |last| *last as usize + 1)];
    partitions().for_each(|partition| next[*partition as usize] += 1);
    let total = next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut entries = vec![Entry::default(); total];
    for (batch, held) in held.iter().enumerate() {
        for (row, partition) in held.partitions.iter().enumerate() {
            entries[next[*partition as usize]] = Entry::new(*partition, 0, batch, row);
            next[*partition as usize] += 1;
        }
    }
    entries
}
