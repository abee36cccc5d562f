//! The dBase table that holds a Shapefile's attributes.

use std::ops::Range;
use std::sync::Arc;

use super::super::Location;
use super::super::reader::{Form, RawBatch, RawColumn, RawField};
use super::memo::MemoFile;
use crate::run::{NoteKind, Problem, Result};
use crate::values::{Cells, Decoder, Dialect, Span};

/// Code pages, each with the values of the header's language byte that declare it.
const LANGUAGES: [(u16, &[u8]); 24] = [
    (437, &[1, 9, 11, 13, 15, 17, 21, 24, 25, 27]),
    (737, &[106, 134]),
    (850, &[2, 10, 14, 16, 18, 20, 22, 26, 29, 37, 55]),
    (852, &[31, 34, 35, 64, 100, 135]),
    (857, &[107, 136]),
    (860, &[36]),
    (861, &[103]),
    (863, &[28, 108]),
    (865, &[8, 23, 102]),
    (866, &[38, 101]),
    (874, &[80, 124]),
    (932, &[19, 123]),
    (936, &[77, 122]),
    (949, &[78, 121]),
    (950, &[79, 120]),
    (1250, &[200]),
    (1251, &[201]),
    (1252, &[3, 87, 88, 89]),
    (1253, &[203]),
    (1254, &[202]),
    (1255, &[125]),
    (1256, &[126]),
    (1257, &[204]),
    (10000, &[4]),
];

struct DbfField {
    name: Vec<u8>,
    kind: u8,
    /// Where it is in a record.
    bytes: Range<usize>,
    decimals: u8,
}

pub struct Dbf {
    fields: Vec<DbfField>,
    header_bytes: u64,
    pub record_bytes: usize,
    /// As the header counts them.
    pub records: u64,
    /// As many as the file is long enough for.
    pub whole_records: u64,
    language: u8,
    /// The declared encoding, if a character may take several bytes in it.
    pub multi_byte: Option<&'static encoding_rs::Encoding>,
    pub memos: Option<MemoFile>,
}

impl Dbf {
    pub fn open(location: &Location) -> Result<Self> {
        let input = location.open()?;
        Self::parse(&input.head(1 << 16)?, input.size()?)
            .ok_or_else(|| input.failed("it is not a dBase table, or its header is damaged or cut off"))
    }

    fn parse(head: &[u8], size: u64) -> Option<Self> {
        let fixed: &[u8; 32] = head.first_chunk()?;
        let records = u64::from(u32::from_le_bytes(*fixed[4..].first_chunk()?));
        let [header_bytes, record_bytes] =
            [8, 10].map(|at| usize::from(u16::from_le_bytes([fixed[at], fixed[at + 1]])));
        let (mut fields, mut end) = (Vec::new(), 1);
        for entry in head.get(32..header_bytes)?.chunks_exact(32).take_while(|entry| entry[0] != b'\r') {
            let name = entry[..11].split(|byte| *byte == 0).next()?.trim_ascii_end().to_vec();
            fields.push(DbfField {
                name,
                kind: entry[11],
                bytes: end..end + usize::from(entry[16]),
                decimals: entry[17],
            });
            end += usize::from(entry[16]);
        }
        // Clipper and FoxPro keep the high byte of a long text's width where the decimals would be.
        if end < record_bytes {
            let high = |field: &DbfField| if field.kind == b'C' { usize::from(field.decimals) * 256 } else { 0 };
            if end + fields.iter().map(high).sum::<usize>() == record_bytes {
                end = 1;
                for field in &mut fields {
                    field.bytes = end..end + field.bytes.len() + high(field);
                    end = field.bytes.end;
                }
            }
        }
        let whole_records = (size.checked_sub(header_bytes as u64)? / record_bytes.max(1) as u64).min(records);
        (end <= record_bytes).then_some(Self {
            fields,
            header_bytes: header_bytes as u64,
            record_bytes,
            records,
            whole_records,
            language: fixed[29],
            multi_byte: None,
            memos: None,
        })
    }

    pub fn language(&self) -> Option<Decoder> {
        LANGUAGES
            .iter()
            .find(|(_, bytes)| bytes.contains(&self.language))
            .and_then(|(page, _)| Decoder::named(&page.to_string()).ok())
    }

    pub fn has_memos(&self) -> bool {
        self.fields.iter().any(|field| field.kind == b'M')
    }

    pub fn is_cut_off(&self) -> bool {
        self.whole_records < self.records
    }

    /// Whether a field of integers is so wide that GDAL takes it for doubles, unless it looks at every value.
    pub fn has_wide_integers(&self) -> bool {
        self.fields.iter().any(|field| b"NF".contains(&field.kind) && field.decimals == 0 && field.bytes.len() > 18)
    }

    pub fn is_understood(&self) -> bool {
        self.fields.iter().all(|field| b"CNFDLM".contains(&field.kind))
    }

    pub fn fields(&self, decoder: &Decoder, origin: &Location) -> Result<Vec<RawField>> {
        let describe = |field: &DbfField| {
            let dialect = match (field.kind, field.decimals, field.bytes.len()) {
                (b'N' | b'F', 0, ..10) => Dialect::Int32,
                (b'N' | b'F', 0, _) => Dialect::Int64,
                (b'N' | b'F', ..) => Dialect::Double,
                (b'D', ..) => Dialect::Date,
                (b'L', ..) => Dialect::Boolean,
                _ => Dialect::Text,
            };
            let name = decoder.column_name(self.whole_characters(&field.name, 10), origin)?;
            Ok(RawField::new(if name.is_empty() { "column".into() } else { name }, Form::Text(dialect)))
        };
        self.fields.iter().map(describe).collect()
    }

    pub fn bytes_of(&self, rows: Range<u64>) -> Range<u64> {
        self.header_bytes + rows.start * self.record_bytes as u64
            ..self.header_bytes + rows.end * self.record_bytes as u64
    }

    #[inline]
    pub fn is_deleted(&self, records: &[u8], index: usize) -> bool {
        records[index * self.record_bytes] == b'*'
    }

    /// Writers cut text at a field's width, even in the middle of a character.
    #[inline]
    fn whole_characters<'a>(&self, text: &'a [u8], width: usize) -> &'a [u8] {
        let Some(encoding) = self.multi_byte.filter(|_| text.len() >= width && !text.is_ascii()) else { return text };
        let is_whole = |start: &&[u8]| encoding.decode_without_bom_handling_and_without_replacement(start).is_some();
        // Not being at the end, the decoder keeps a character's first bytes to itself, and objects only to wrong ones.
        let is_only_cut = || {
            let (mut decoder, mut out) =
                (encoding.new_decoder_without_bom_handling(), String::with_capacity(3 * text.len() + 16));
            decoder.decode_to_string_without_replacement(text, &mut out, false).0
                == encoding_rs::DecoderResult::InputEmpty
        };
        let whole = (0..text.len().min(4)).map(|cut| &text[..text.len() - cut]).find(is_whole);
        whole.filter(|whole| whole.len() == text.len() || is_only_cut()).unwrap_or(text)
    }

    /// Adds a column to `batch` for each field, with the cells of the `live` records.
    pub fn read_cells(&self, bytes: Arc<Vec<u8>>, live: &[usize], batch: &mut RawBatch) {
        let has_nul = memchr::memchr(0, &bytes).is_some();
        for field in &self.fields {
            if field.kind == b'M' {
                self.read_memos(field, &bytes, live, batch);
                continue;
            }
            let (mut overflowed, mut cut) = (0, 0);
            let span = |index: &usize| {
                let cell = &bytes[index * self.record_bytes..][field.bytes.clone()];
                let cell = trimmed(if has_nul { &cell[..memchr::memchr(0, cell).unwrap_or(cell.len())] } else { cell });
                let cell = match (field.kind, cell) {
                    (b'C', _) => {
                        let whole = self.whole_characters(cell, field.bytes.len());
                        cut += usize::from(whole.len() < cell.len());
                        whole
                    }
                    // A field of asterisks is how GDAL writes null, and how others write a number that did not fit.
                    (_, [b'*', ..]) => {
                        overflowed += 1;
                        &[]
                    }
                    (b'D', b"00000000" | b"0") | (b'L', b"?") => &[],
                    _ => cell,
                };
                Span::of(cell, &bytes)
            };
            let spans = live.iter().map(span).collect();
            let column = || String::from_utf8_lossy(&field.name).into_owned();
            batch.notes.count(overflowed, || NoteKind::OverflowedNumbers { column: column() });
            batch.notes.count(cut, || NoteKind::CutCharacters { column: column() });
            batch.columns.push(RawColumn::Text(Cells { bytes: bytes.clone(), spans }));
        }
    }

    fn read_memos(&self, field: &DbfField, bytes: &[u8], live: &[usize], batch: &mut RawBatch) {
        let text = |(row, index): (usize, &usize)| {
            let pointer = &bytes[index * self.record_bytes..][field.bytes.clone()];
            let text = match &self.memos {
                Some(file) => file.text(pointer),
                None if pointer.iter().all(|byte| b" 0\0".contains(byte)) => Ok(None),
                None => Err("has its text in a .dbt or .fpt file, which is missing"),
            };
            let damaged =
                |cause| Problem::Damaged(format!("column '{}' {cause}", String::from_utf8_lossy(&field.name)));
            text.map_err(|cause| batch.faults.mark(row, damaged(cause))).unwrap_or_default()
        };
        let cells = live.iter().enumerate().map(text).collect();
        batch.columns.push(RawColumn::Text(cells));
    }
}

/// Without the spaces that pad it, which are most of a typical table and so are skipped eight at a time.
#[inline]
fn trimmed(mut cell: &[u8]) -> &[u8] {
    const SPACES: u64 = u64::from_ne_bytes([b' '; 8]);
    while let Some((rest, last)) = cell.split_last_chunk() {
        match (u64::from_le_bytes(*last) ^ SPACES).leading_zeros() / 8 {
            8 => cell = rest,
            spaces => {
                cell = &cell[..cell.len() - spaces as usize];
                break;
            }
        }
    }
    while let Some((_, rest)) = cell.split_first_chunk().filter(|(first, _)| u64::from_le_bytes(**first) == SPACES) {
        cell = rest;
    }
    while let [b' ', rest @ ..] | [rest @ .., b' '] = cell {
        cell = rest;
    }
    cell
}
