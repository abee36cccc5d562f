//! CSV, TSV and their kin. All threads parse, each a chunk of whole lines.

use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::super::chunks::{Chunk, Chunks, Feed, Scanner, Window};
use super::super::discover::{Neighbours, sibling};
use super::super::reader::{CHUNK_BYTES, Form, RawBatch, RawLayer, Reader, SAMPLE_STRETCHES, Scan, Traits};
use super::super::{Input, LayerEntry, Location, shapefile};
use super::TableBuilder;
use super::header::{self, HeadRow, Header, ROWS_EXAMINED};
use super::records::Syntax;
use crate::geometry::GeometryColumn;
use crate::job::{Delimiter, ReadOptions};
use crate::run::{Emit, Error, Place, Result, Task};
use crate::values::{Decoder, Dialect};

const DELIMITERS: [(Delimiter, u8); 5] = [
    (Delimiter::Comma, b','),
    (Delimiter::Semicolon, b';'),
    (Delimiter::Tab, b'\t'),
    (Delimiter::Pipe, b'|'),
    (Delimiter::Space, b' '),
];

pub fn entry(location: &Location, neighbours: &Neighbours, options: &ReadOptions) -> LayerEntry {
    let (file, prj, options) = (location.clone(), sibling(location, neighbours, "prj"), options.clone());
    // A table that shares its name with a Shapefile does not share its `.prj`.
    let prj = prj.filter(|_| sibling(location, neighbours, "shp").is_none());
    let csvt = sibling(location, neighbours, "csvt");
    LayerEntry::new(location, location.stem(), move || {
        let mut layer = open(&file, prj.as_ref(), &options)?;
        // What a `.csvt` declares to be text stays text. Its other types are found from the values.
        let types = csvt.as_ref().map(|csvt| csvt.open()?.head(CHUNK_BYTES as u64)).transpose()?.unwrap_or_default();
        let declared = layer.fields.iter_mut().zip(types.split(|byte| *byte == b','));
        let is_text = |name: &[u8]| String::from_utf8_lossy(name).to_lowercase().contains("string");
        declared.filter(|(_, name)| is_text(name)).for_each(|(field, _)| field.form = Form::Text(Dialect::Text));
        Ok(layer)
    })
}

/// The file as UTF-8, without a byte-order mark. Text that is not transcoded passes as it is.
pub fn transcoded(input: &Input, encoding: Option<&'static Encoding>) -> Result<Feed> {
    if encoding.is_none() {
        let mark = Encoding::for_bom(&input.head(3)?).map_or(0, |(_, length)| length);
        return Ok(Feed::File(input.stream_from(mark as u64)));
    }
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Feed::Stream(Box::new(
        builder.encoding(encoding).strip_bom(true).bom_override(true).build(input.stream_from(0)),
    )))
}

/// The encoding to transcode a whole file from, and the decoder for its cells afterwards.
pub fn encoding_of(input: &Input, options: &ReadOptions) -> Result<(Option<&'static Encoding>, Decoder)> {
    let marked = Encoding::for_bom(&input.head(3)?)
        .map(|(encoding, _)| if encoding == encoding_rs::UTF_8 { Decoder::Utf8 } else { Decoder::Standard(encoding) });
    Ok(match marked.or(Decoder::chosen(options)?).unwrap_or_default() {
        Decoder::Standard(encoding) => (Some(encoding), Decoder::Transcoded(encoding)),
        other => (None, other),
    })
}

fn open(location: &Location, prj: Option<&Location>, options: &ReadOptions) -> Result<RawLayer> {
    let input = location.open()?;
    let (encoding, decoder) = encoding_of(&input, options)?;
    let mut window = Window::new(transcoded(&input, encoding)?);
    window.fill(CHUNK_BYTES).map_err(|cause| input.failed(cause))?;
    let head = &window.bytes;
    if head.iter().take(1000).filter(|byte| **byte == 0).count() > 10 {
        let cause = "it is not text, or is UTF-16 without a byte-order mark, which needs its encoding named".into();
        return Err(Error::NotVectorData { origin: location.to_string(), cause });
    }
    let (syntax, mut rows) = syntax_of(head, options);
    rows.retain(|row| row.number > 1 || !head.starts_with(b"sep="));
    let header = Header::find(&rows, 0, &decoder, options, &location.to_string())?;
    let first_line =
        rows.get(header.rows_taken).map_or(rows.last().map_or(1, |last| last.number + 1), |row| row.number);
    let (fields, notes) = (header.fields.clone(), header.notes.clone());
    let geometries =
        prj.map(|prj| shapefile::read_prj(prj, options)).transpose()?.map(GeometryColumn::planar).into_iter().collect();
    let traits = Traits { table: true, semicolons: syntax.delimiter == b';', ..Traits::default() };
    let reader = DelimitedReader { location: location.clone(), encoding, syntax, header, first_line };
    Ok(RawLayer { geometries, notes, decoder, traits, ..RawLayer::new("CSV", fields, reader) })
}

fn head_rows(head: &[u8], syntax: Syntax, most: usize) -> Vec<HeadRow> {
    let mut rows = Vec::new();
    syntax.records(&mut head.to_vec(), |record| {
        let cells = record.cells.iter().map(|span| span.get(record.bytes).unwrap_or_default().to_vec()).collect();
        rows.extend(Some(HeadRow { number: record.lines_before + 1, cells }).filter(|row| row.filled() > 0));
        rows.len() < most
    });
    rows
}

/// The delimiter that makes the first rows most like a table, and those rows.
fn syntax_of(head: &[u8], options: &ReadOptions) -> (Syntax, Vec<HeadRow>) {
    const ROWS_COMPARED: usize = 100;
    // Line breaks inside quotes count only if there are no others, as after a stray quote.
    let start = &head[..head.len().min(100_000)];
    let unquoted = start.split(|byte| *byte == b'"').step_by(2).collect::<Vec<_>>().concat();
    let telling = if memchr::memchr2(b'\r', b'\n', &unquoted).is_some() { &unquoted } else { start };
    let count = |byte: u8| memchr::memchr_iter(byte, telling).count();
    let newline = if count(b'\r') > 2 * count(b'\n') { b'\r' } else { b'\n' };
    let chosen = DELIMITERS.into_iter().find(|(name, _)| *name == options.delimiter).map(|(_, byte)| byte);
    let stated = head.strip_prefix(b"sep=").and_then(|rest| rest.first().copied());
    let likeness = |delimiter: &u8| {
        let rows =
            head_rows(head, Syntax { delimiter: *delimiter, newline, padded: *delimiter != b' ' }, ROWS_COMPARED);
        let at = header::position(&rows, options)?;
        let width = rows[at].cells.len();
        let alike = rows[at..].iter().filter(|row| row.cells.len() == width).count();
        Some((
            width > 1,
            rows[at].names_coordinates(options),
            alike * 10 / (rows.len() - at),
            std::cmp::Reverse(at),
            width,
        ))
    };
    // The last of equals wins, which is the comma.
    let delimiter = chosen.or(stated).or_else(|| b"|\t;,".iter().copied().max_by_key(likeness)).unwrap_or(b',');
    let mut syntax = Syntax { delimiter, newline, padded: false };
    let rows = head_rows(head, syntax, ROWS_COMPARED);
    let spaced = |row: &HeadRow| row.cells.len() > 1 && row.cells[1..].iter().all(|cell| cell.starts_with(b" "));
    syntax.padded = delimiter == b' ' || header::position(&rows, options).is_some_and(|at| spaced(&rows[at]));
    (syntax, head_rows(head, syntax, if options.header_row.is_some() { ROWS_EXAMINED } else { ROWS_COMPARED }))
}

struct DelimitedReader {
    location: Location,
    encoding: Option<&'static Encoding>,
    syntax: Syntax,
    header: Header,
    /// The line of the first row of data.
    first_line: u64,
}

impl Reader for DelimitedReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        const STRETCH_BYTES: u64 = 80_000;
        let input = self.location.open()?;
        let size = input.rough_size()?.max(1);
        let sampled = scan == Scan::Sample
            && input.seeks_quickly()
            && self.encoding.is_none_or(Encoding::is_ascii_compatible)
            && size > 2 * SAMPLE_STRETCHES * STRETCH_BYTES;
        // A chunk of a wide table needs enough rows to be worth an array for each column.
        let chunk_bytes = CHUNK_BYTES.max(self.header.fields.len() * 4096);
        let mut chunks = Chunks::new(&self.location, transcoded(&input, self.encoding)?, self.syntax, chunk_bytes);
        let mut line = 1;
        while let Some(Chunk { bytes, found: lines, last }) =
            chunks.next(|| format!("line {line}, which may hold a quote that is never closed"))?
        {
            emit(self.task(bytes, line, lines, size, last))?;
            line += lines;
            if sampled {
                break;
            }
        }
        for stretch in (1..SAMPLE_STRETCHES).filter(|_| sampled) {
            let start = size / SAMPLE_STRETCHES * stretch;
            let bytes = input.read(std::slice::from_ref(&(start..start + STRETCH_BYTES)))?;
            let text = self
                .encoding
                .map_or(bytes.as_slice().into(), |encoding| encoding.decode(&bytes).0.into_owned().into_bytes().into());
            let text: std::borrow::Cow<[u8]> = text;
            let text = memchr::memchr(self.syntax.newline, &text).map_or(&[][..], |end| &text[end + 1..]);
            emit(self.task(
                text[..self.syntax.whole_lines(text).unwrap_or(0)].to_vec(),
                self.first_line,
                1000,
                size,
                false,
            ))?;
        }
        Ok(())
    }
}

impl Scanner for Syntax {
    /// The number of lines.
    type Found = u64;

    fn scan(&mut self, text: &[u8], ended: bool) -> (usize, u64) {
        let length = if ended { text.len() } else { self.whole_lines(text).unwrap_or(0) };
        (length, memchr::memchr_iter(self.newline, &text[..length]).count() as u64)
    }

    fn guess_start(&self, text: &[u8]) -> Option<usize> {
        memchr::memchr(self.newline, text).map(|end| end + 1)
    }
}

impl DelimitedReader {
    fn task(self: &Arc<Self>, text: Vec<u8>, line: u64, lines: u64, size: u64, last: bool) -> Task<RawBatch> {
        let reader = self.clone();
        let cells = (lines as usize + 1).min(text.len() / self.header.fields.len().max(1) + 1);
        Task::new(2 * text.len() + 16 * cells * self.header.fields.len(), move || {
            Ok(reader.parse(text, line, cells, size, last))
        })
    }

    fn parse(&self, mut text: Vec<u8>, line: u64, rows: usize, size: u64, last: bool) -> RawBatch {
        let (mut table, share) = (TableBuilder::new(&self.header, Place::Line, rows), text.len() as f64 / size as f64);
        // DOS programs end a file with this byte.
        text.pop_if(|byte| last && *byte == 0x1A);
        // And a table that was copied out of Markdown ends with a fence.
        if last && text.trim_ascii_end().ends_with(b"\n```") {
            text.truncate(text.trim_ascii_end().len() - 3);
        }
        self.syntax.records(&mut text, |record| {
            let number = line + record.lines_before;
            let blank = || {
                record.cells.iter().all(|span| span.get(record.bytes).is_none_or(|cell| cell.trim_ascii().is_empty()))
            };
            if let Some(cause) = record.flaw.filter(|_| number >= self.first_line || record.unterminated) {
                // The lines that a wrong quote has swallowed were rows of their own.
                table.faults.lose(number, (record.inner_lines + u64::from(!record.unterminated)).max(1), cause);
            } else if number < self.first_line {
                // A title, or the header.
            } else if record.unterminated && record.cells.len() < table.named_width && !blank() {
                table.faults.lose(number, 1, "the last line has too few cells and no end, so the file is cut off");
            } else {
                table.push(number, record.cells, record.bytes);
            }
            true
        });
        table.finish(Arc::new(text), share)
    }
}
