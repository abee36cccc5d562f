//! Tables: delimited text and workbooks, which share their rules for headers and rows.

mod delimited;
mod header;
mod marks;
mod records;
mod totals;
mod workbook;

pub use delimited::{encoding_of, entry as text_entry, transcoded};
pub use workbook::entries as workbook_entries;

use std::sync::Arc;

use self::totals::Totals;
use super::reader::{RawBatch, RawColumn};
use crate::run::{NoteKind, Notes, Place};
use crate::values::{Cells, Faults, Span};

/// Gathers records into columns.
struct TableBuilder {
    columns: Vec<Vec<Span>>,
    /// The cells up to the last one with a heading.
    named_width: usize,
    faults: Faults,
    short_rows: usize,
    total_rows: usize,
    /// Off once a row has proved that the label is an ordinary value here.
    seeks_totals: bool,
}

impl TableBuilder {
    fn new(header: &header::Header, unit: fn(u64) -> Place, rows: usize) -> Self {
        let named_width = header.fields.iter().rposition(|field| !field.name.is_empty()).map_or(0, |last| last + 1);
        let columns = header.fields.iter().map(|_| Vec::with_capacity(rows)).collect();
        Self { columns, named_width, faults: Faults::new(unit, []), short_rows: 0, total_rows: 0, seeks_totals: true }
    }

    /// Adds a record, unless it is blank. Cells past the last column must be empty, or they would be lost.
    #[inline]
    fn push(&mut self, number: u64, cells: &[Span], bytes: &[u8]) {
        let filled = |span: &Span| span.get(bytes).is_some_and(|cell| !cell.trim_ascii().is_empty());
        let width = self.columns.len();
        let Some(first) = cells.iter().position(filled) else { return };
        if self.seeks_totals && cells[first].get(bytes).is_some_and(totals::is_label) {
            match totals::judge(cells.iter().zip(&self.columns).skip(first + 1), bytes) {
                Some(Totals::Certain) => return self.total_rows += 1,
                Some(Totals::Likely) => return self.faults.lose(number, 1, "it seems to hold totals, and no feature"),
                None => self.seeks_totals = false,
            }
        }
        if cells.iter().skip(width).any(filled) {
            let cause = format!(
                "it has {} cells, but the header has {width}; a separator inside a value needs quotes",
                cells.len()
            );
            return self.faults.lose(number, 1, cause);
        }
        self.short_rows += usize::from(cells.len() < self.named_width);
        for (at, column) in self.columns.iter_mut().enumerate() {
            column.push(cells.get(at).copied().unwrap_or(Span::NULL));
        }
        self.faults.push(number);
    }

    fn finish(self, bytes: Arc<Vec<u8>>, share: f64) -> RawBatch {
        let columns =
            self.columns.into_iter().map(|spans| RawColumn::Text(Cells { bytes: bytes.clone(), spans })).collect();
        let mut notes = Notes::default();
        notes.count(self.short_rows, || NoteKind::ShortRows);
        notes.count(self.total_rows, || NoteKind::TotalsLeftOut);
        RawBatch { columns, faults: self.faults, share, notes, ..RawBatch::default() }
    }
}
