//! Rows as a source gives them, and which of them cannot be converted.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray};
use arrow_schema::Field;

use crate::geometry::WkbBuilder;
use crate::run::units::size;
use crate::run::{BadRow, Notes, Place, Problem, limits};

/// A column of a source.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name, which no other column of the layer has in any letter case, and its type.
    pub field: Field,
    /// Whether its type was found from its text, and not declared.
    pub inferred: bool,
    /// Whether it is text only because it has no values.
    pub(crate) blank: bool,
    /// Whether it is text only because its numbers could be read in two ways.
    pub ambiguous: bool,
    /// The labels of a coded-value domain, by code.
    pub(crate) labels: Option<Arc<HashMap<String, String>>>,
}

/// Typed rows of a layer. Rows that `faults` marks hold nulls where they failed.
#[derive(Clone)]
pub struct Batch {
    pub columns: Vec<ArrayRef>,
    pub geometries: Vec<BinaryArray>,
    pub faults: Faults,
    pub share: f64,
    pub notes: Notes,
}

/// Where each row of a batch is in its source, and which rows cannot be converted.
#[derive(Clone)]
pub struct Faults {
    unit: fn(u64) -> Place,
    numbers: Vec<u64>,
    /// Rows that are in the batch, each with its first problem.
    marked: BTreeMap<usize, Problem>,
    /// Rows that are not.
    lost: Vec<BadRow>,
}

impl Default for Faults {
    fn default() -> Self {
        Self::new(Place::Row, [])
    }
}

impl Faults {
    pub fn new(unit: fn(u64) -> Place, numbers: impl IntoIterator<Item = u64>) -> Self {
        Self { unit, numbers: numbers.into_iter().collect(), marked: BTreeMap::new(), lost: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.numbers.len()
    }

    /// Adds a row, and gives its index in the batch.
    #[inline]
    pub fn push(&mut self, number: u64) -> usize {
        self.numbers.push(number);
        self.numbers.len() - 1
    }

    pub fn mark(&mut self, row: usize, problem: Problem) {
        self.marked.entry(row).or_insert(problem);
    }

    pub fn is_marked(&self, row: usize) -> bool {
        self.marked.contains_key(&row)
    }

    /// Records `rows` rows from `number` on that could not be read at all.
    pub fn lose(&mut self, number: u64, rows: u64, cause: impl Into<String>) {
        self.lost.push(BadRow { place: (self.unit)(number), problem: Problem::Damaged(cause.into()), rows });
    }

    /// Ends the geometry of the newest row with what writing it gave: whether there is one, or what is wrong with it.
    #[inline]
    pub fn end_geometry(&mut self, row: usize, builder: &mut WkbBuilder, written: Result<bool, String>) {
        if !builder.end_row(written == Ok(true)) {
            self.mark(
                row,
                Problem::Geometry(format!("is larger than the limit of {}", size(limits::VALUE_BYTES as u64))),
            );
        } else if let Err(cause) = written {
            self.mark(row, Problem::Geometry(cause));
        }
    }

    /// The places of some of the rows, without any faults.
    pub fn of_rows(&self, keep: &arrow_array::BooleanArray) -> Self {
        Self::new(self.unit, keep.values().set_indices().map(|row| self.numbers[row]))
    }

    /// The indices of the marked rows, and all bad rows in the source's order.
    pub fn finish(self) -> (Vec<usize>, Vec<BadRow>) {
        let rows = self.marked.keys().copied().collect();
        let marked = self.marked.into_iter().map(|(row, problem)| BadRow {
            place: (self.unit)(self.numbers[row]),
            problem,
            rows: 1,
        });
        let mut bad: Vec<BadRow> = marked.chain(self.lost).collect();
        bad.sort_by_key(|row| match row.place {
            Place::Header => 0,
            Place::Row(number) | Place::Line(number) | Place::Feature(number) => number,
        });
        (rows, bad)
    }
}
