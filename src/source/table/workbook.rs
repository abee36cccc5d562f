//! Excel and OpenDocument workbooks. Each sheet is a layer, and each cell becomes the text that a CSV would hold.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};
use std::sync::Arc;

use calamine::{Data, DataRef, Reader as _, SheetType, Sheets, Style};

use super::super::reader::{Form, RawBatch, RawLayer, Reader, Scan, Traits};
use super::super::{LayerEntry, Location};
use super::TableBuilder;
use super::header::{HeadRow, Header, ROWS_EXAMINED};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, NoteKind, Place, Result, Task, limits};
use crate::values::{Decoder, Dialect, Span, numbers};

const CHUNK_CELLS: usize = 100_000;

/// A sheet's filled cells only, so that one stray cell far down costs nothing.
#[derive(Default)]
struct Sheet {
    bytes: Vec<u8>,
    rows: Vec<Row>,
    /// The columns with a cell that is stored as a number.
    numeric: BTreeSet<usize>,
    /// The columns with text, such as `12E3` or `1.10`, that as a number would not read the same.
    coded: BTreeSet<usize>,
    /// The columns with text such as `2,5`. Beside it, a stored 1.125 would pass for a thousand.
    commas: BTreeSet<usize>,
    bare_formulas: usize,
}

struct Row {
    number: u64,
    cells: Vec<(usize, Span)>,
}

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let failed = |cause: calamine::Error| {
        Error::unreadable(location, format!("it is not a whole workbook, or has a password ({cause})"))
    };
    let bytes: Arc<[u8]> = location.open()?.head(u64::MAX)?.into();
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(failed)?;
    let mut sheets = Vec::new();
    for name in book
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .map(|sheet| sheet.name.clone())
        .collect::<Vec<_>>()
    {
        let sheet = Sheet::read(&mut book, &name).map_err(failed)?;
        if sheet.bytes.len() > limits::VALUE_BYTES {
            return Err(Error::PastLimit {
                origin: format!("{location}, sheet '{name}',"),
                limit: limits::VALUE_BYTES,
                what: "bytes",
            });
        }
        sheets.extend((!sheet.rows.is_empty()).then_some((name, sheet)));
    }
    let any_table = sheets.iter().any(|(_, sheet)| !sheet.is_remarks(options));
    let entry = |(name, mut sheet): (String, Sheet)| {
        let (remarks, options, origin) =
            (any_table && sheet.is_remarks(options), options.clone(), format!("{location}, sheet '{name}'"));
        let (bytes, rows) = (Arc::new(std::mem::take(&mut sheet.bytes)), Arc::new(sheet.rows));
        let codes = &(&sheet.coded - &sheet.numeric) | &(&sheet.commas & &sheet.numeric);
        let open = move || {
            let mut layer = open(&bytes, &rows, &codes, &options, &origin)?;
            layer.notes.count(sheet.bare_formulas, || NoteKind::FormulasWithoutValues);
            Ok(layer)
        };
        LayerEntry::new(location, name, open).marked_as_remarks(remarks)
    };
    Ok(sheets.into_iter().map(entry).collect())
}

impl Sheet {
    fn read(book: &mut Sheets<Cursor<Arc<[u8]>>>, name: &str) -> Result<Self, calamine::Error> {
        let mut sheet = Self::default();
        if let Sheets::Xlsx(book) = book {
            let (mut cells, mut has_blanks) = (book.worksheet_cells_reader(name)?, false);
            let widths: Vec<Option<usize>> = cells.styles().iter().map(padded_width).collect();
            while let Some((cell, style)) =
                cells.next_cell_with_style_id()?.filter(|_| sheet.bytes.len() <= limits::VALUE_BYTES)
            {
                let value = match (cell.get_value().clone().into(), widths.get(style)) {
                    (Data::Float(code), Some(Some(width))) if code >= 0.0 && code.fract() == 0.0 && code < 1e15 => {
                        Data::String(format!("{code:0width$}"))
                    }
                    (value, _) => value,
                };
                has_blanks |= value == Data::Empty;
                sheet.push(cell.get_position().0 as usize, cell.get_position().1 as usize, &value);
            }
            drop(cells);
            // Programs that write workbooks without calculating them store formulas alone.
            if has_blanks {
                let mut cells = book.worksheet_cells_reader(name)?;
                while let Some(cell) = cells.next_cell_with_formula_metadata()? {
                    sheet.bare_formulas += usize::from(cell.formula.is_some() && cell.value == DataRef::Empty);
                }
            }
        } else {
            let range = book.worksheet_range(name)?;
            let (top, left) = range.start().unwrap_or_default();
            range
                .used_cells()
                .for_each(|(row, column, value)| sheet.push(top as usize + row, left as usize + column, value));
        }
        Ok(sheet)
    }

    fn push(&mut self, row: usize, column: usize, value: &Data) {
        let start = self.bytes.len();
        let _writes_to_memory = write_cell(value, &mut self.bytes);
        if self.bytes[start..].trim_ascii().is_empty() {
            return;
        }
        match value {
            Data::Float(_) | Data::Int(_) => _ = self.numeric.insert(column),
            Data::String(text)
                if text.contains(',')
                    && numbers::any_double(text.trim().as_bytes(), crate::job::DecimalSeparator::Auto).is_some() =>
            {
                _ = self.commas.insert(column)
            }
            Data::String(text) if is_code(text.trim()) => _ = self.coded.insert(column),
            _ => {}
        }
        let (number, cell) = (row as u64 + 1, (column, Span::new(start, self.bytes.len())));
        match self.rows.last_mut() {
            Some(last) if last.number == number => last.cells.push(cell),
            _ => self.rows.push(Row { number, cells: vec![cell] }),
        }
    }

    /// Whether it is lines of text, and not a table.
    fn is_remarks(&self, options: &ReadOptions) -> bool {
        self.rows.iter().all(|row| row.cells.len() == 1)
            && !self.rows.iter().take(10).any(|row| row.head(&self.bytes).names_coordinates(options))
    }
}

/// The digits of a format such as `00000`, by which a number shows as a code with leading zeros.
fn padded_width(style: &Style) -> Option<usize> {
    let format = &style.number_format.as_ref()?.format_code;
    (format.len() > 1 && format.bytes().all(|digit| digit == b'0')).then_some(format.len())
}

fn is_code(text: &str) -> bool {
    let spelled_oddly = text.contains(['e', 'E']) || text.contains('.') && text.ends_with('0') && !text.ends_with(".0");
    spelled_oddly && text.parse::<f64>().is_ok()
}

fn write_cell(value: &Data, out: &mut Vec<u8>) -> std::io::Result<()> {
    match value {
        Data::Float(number) if number.abs() >= 1e15 => write!(out, "{number:e}"),
        // A number such as 20240131 in a cell that is formatted as a date lies past the year 9999.
        Data::DateTime(serial) if serial.as_f64() >= 2_958_466.0 => write!(out, "{}", serial.as_f64()),
        Data::DateTime(serial) if serial.is_duration() || serial.as_f64() < 1.0 => {
            write_duration((serial.as_f64() * 86_400_000.0).round() as i128, out)
        }
        Data::DateTime(serial) => {
            let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
            write!(out, "{year:04}-{month:02}-{day:02}")?;
            match (hour, minute, second, milli) {
                (0, 0, 0, 0) => Ok(()),
                (.., 0) => write!(out, "T{hour:02}:{minute:02}:{second:02}"),
                _ => write!(out, "T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            }
        }
        Data::DurationIso(text) => match text.parse::<jiff::SignedDuration>() {
            Ok(duration) => write_duration(duration.as_millis(), out),
            Err(_) => write!(out, "{text}"),
        },
        other => write!(out, "{other}"),
    }
}

fn write_duration(millis: i128, out: &mut Vec<u8>) -> std::io::Result<()> {
    let (sign, seconds, fraction) = (if millis < 0 { "-" } else { "" }, millis.abs() / 1000, millis.abs() % 1000);
    write!(out, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if fraction == 0 { Ok(()) } else { write!(out, ".{fraction:03}") }
}

impl Row {
    fn width(&self) -> usize {
        self.cells.iter().map(|(column, _)| column + 1).max().unwrap_or(0)
    }

    fn spans(&self, width: usize) -> Vec<Span> {
        let mut spans = vec![Span::NULL; width];
        self.cells.iter().filter(|(column, _)| *column < width).for_each(|(column, span)| spans[*column] = *span);
        spans
    }

    fn head(&self, bytes: &[u8]) -> HeadRow {
        let cells = self
            .spans(self.width().min(limits::COLUMNS + 1))
            .iter()
            .map(|span| span.get(bytes).unwrap_or_default().to_vec())
            .collect();
        HeadRow { number: self.number, cells }
    }
}

fn open(
    bytes: &Arc<Vec<u8>>,
    rows: &Arc<Vec<Row>>,
    codes: &BTreeSet<usize>,
    options: &ReadOptions,
    origin: &str,
) -> Result<RawLayer> {
    let head: Vec<HeadRow> = rows.iter().take(ROWS_EXAMINED).map(|row| row.head(bytes)).collect();
    let width = rows.iter().map(Row::width).max().unwrap_or(0);
    let mut header = Header::find(&head, width.min(limits::COLUMNS + 1), &Decoder::Utf8, options, origin)?;
    codes.iter().for_each(|column| header.fields[*column].form = Form::Text(Dialect::Text));
    let (fields, notes, count) = (header.fields.clone(), header.notes.clone(), (rows.len() - header.rows_taken) as u64);
    let reader = SheetReader { bytes: bytes.clone(), rows: rows.clone(), header };
    Ok(RawLayer {
        rows: Some(count),
        notes,
        traits: Traits { table: true, stores_numbers: true, ..Traits::default() },
        ..RawLayer::new("Workbook", fields, reader)
    })
}

struct SheetReader {
    bytes: Arc<Vec<u8>>,
    rows: Arc<Vec<Row>>,
    header: Header,
}

impl Reader for SheetReader {
    fn read(self: Arc<Self>, _: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let width = self.header.fields.len();
        let step = (CHUNK_CELLS / width.max(1)).max(1);
        (self.header.rows_taken..self.rows.len()).step_by(step).try_for_each(|start| {
            let sheet = self.clone();
            emit(Task::new(CHUNK_CELLS * 16, move || {
                let rows = &sheet.rows[start..sheet.rows.len().min(start + step)];
                let mut table = TableBuilder::new(&sheet.header, Place::Row, rows.len());
                rows.iter().for_each(|row| table.push(row.number, &row.spans(width), &sheet.bytes));
                Ok(table.finish(sheet.bytes.clone(), rows.len() as f64 / sheet.rows.len() as f64))
            }))
        })
    }
}
