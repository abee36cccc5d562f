//! The records of delimited text: where a chunk may end, and the cells inside one.

use memchr::memrchr2;

use super::marks::Marks;
use crate::values::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Syntax {
    pub delimiter: u8,
    /// What lines are counted by: a line feed, or a carriage return in a file that mostly has those.
    pub newline: u8,
    /// Whether spaces follow each delimiter, and are no part of the cell.
    pub padded: bool,
}

pub struct Record<'a> {
    /// The lines of the chunk before it.
    pub lines_before: u64,
    /// The line breaks inside its quotes.
    pub inner_lines: u64,
    pub cells: &'a [Span],
    pub bytes: &'a [u8],
    /// Whether the text ended before its line did.
    pub unterminated: bool,
    /// Why its quotes cannot be trusted.
    pub flaw: Option<&'static str>,
}

/// The part of a cell from its opening quote to its closing one.
#[derive(Clone, Copy)]
struct Quoted {
    open: usize,
    /// The end of the text, if there is no closing quote.
    close: usize,
    has_doubled_quotes: bool,
    lines: u64,
}

impl Syntax {
    #[inline]
    fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// A quote opens only at the start of a cell: the one in `5" pipe` is text.
    #[inline]
    fn opens_quote(self, before: &[u8]) -> bool {
        let last = before.iter().rev().find(|byte| !self.padded || self.delimiter == b' ' || **byte != b' ');
        last.is_none_or(|byte| self.ends_cell(*byte))
    }

    /// Takes the marks up to the quote that closes the one at `open`.
    #[inline]
    fn quoted<const N: usize>(self, text: &[u8], open: usize, marks: &mut Marks<N>) -> Quoted {
        let (mut has_doubled_quotes, mut lines) = (false, 0);
        loop {
            let at = marks.next(text);
            match text[at..] {
                [b'"', b'"', ..] => (has_doubled_quotes, _) = (true, marks.next(text)),
                [b'"', ..] | [] => return Quoted { open, close: at, has_doubled_quotes, lines },
                [byte, ..] => lines += u64::from(byte == self.newline),
            }
        }
    }

    /// The length of the whole lines at the start of `text`, which starts a record. Quoted line breaks end no line.
    pub fn whole_lines(self, text: &[u8]) -> Option<usize> {
        // Only the end matters, unless no line ends there.
        [text.len().saturating_sub(4096), 0].into_iter().find_map(|from| {
            let (mut quotes, mut start, mut end) = (Marks::of([b'"']), 0, None);
            while start < text.len() {
                let at = quotes.next(text);
                if at == text.len() || self.opens_quote(&text[..at]) {
                    if at > from {
                        end = memrchr2(b'\n', b'\r', &text[start..at]).map(|found| start + found + 1).or(end);
                    }
                    start = self.quoted(text, at, &mut quotes).close + 1;
                }
            }
            end
        })
    }

    /// Calls `visit` with each record until it returns false. Quoted cells are unescaped where they lie.
    #[inline]
    pub fn records(self, bytes: &mut [u8], mut visit: impl FnMut(Record) -> bool) {
        let (mut marks, mut cells) = (Marks::of([b'"', self.delimiter, b'\n', b'\r']), Vec::new());
        let (mut start, mut lines, mut lines_before, mut quoted, mut flaw) = (0, 0, 0, None, None);
        loop {
            let at = marks.next(bytes);
            let byte = bytes.get(at).copied();
            if self.padded {
                start += bytes[start..at].iter().take_while(|byte| **byte == b' ').count();
            }
            if byte == Some(b'"') {
                if at == start {
                    lines += quoted.insert(self.quoted(bytes, at, &mut marks)).lines;
                }
                continue;
            }
            let (ends_line, is_empty) = (byte != Some(self.delimiter), at == start);
            if !(is_empty && if ends_line { cells.is_empty() } else { self.padded && self.delimiter == b' ' }) {
                let cell = quoted.take().map_or(start..at, |quoted| self.unquote(bytes, quoted, at, &mut flaw));
                cells.push(if cell.is_empty() { Span::NULL } else { Span::new(cell.start, cell.end) });
            }
            start = at + 1;
            if ends_line {
                let record = Record {
                    lines_before,
                    inner_lines: lines - lines_before,
                    cells: &cells,
                    bytes,
                    unterminated: byte.is_none(),
                    flaw: flaw.take(),
                };
                if !cells.is_empty() && !visit(record) || byte.is_none() {
                    return;
                }
                cells.clear();
                lines += u64::from(byte == Some(self.newline));
                lines_before = lines;
            }
        }
    }

    /// Where the text of a quoted cell that ends at `end` is.
    #[inline]
    fn unquote(self, bytes: &mut [u8], quoted: Quoted, end: usize, flaw: &mut Option<&str>) -> std::ops::Range<usize> {
        let Quoted { open, close, has_doubled_quotes, lines } = quoted;
        if close + 1 != end || lines > 0 {
            let has_tail = close < end && !bytes[close + 1..end].trim_ascii().is_empty();
            let is_ditto = || self.ends_cell(bytes[open + 1]) && bytes[close - 1] == self.delimiter;
            if close == end {
                *flaw = Some("a quote opens here and is never closed, so the file may be cut off");
            } else if lines > 0 && (has_tail || is_ditto()) {
                // Two inch marks, or two ditto marks.
                *flaw = Some("a stray quote here pairs with one on a later line, which would join their rows");
            } else if has_tail {
                // The quotes in `"Big" house` were not meant as quoting.
                return open..end;
            }
        }
        if !has_doubled_quotes {
            return open + 1..close;
        }
        let (mut from, mut to) = (open + 1, open + 1);
        while from < close {
            bytes[to] = bytes[from];
            (from, to) = (from + 1 + usize::from(bytes[from] == b'"'), to + 1);
        }
        open + 1..to
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(syntax: Syntax, text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let mut rows = Vec::new();
        syntax.records(&mut text.to_vec(), |record| {
            rows.push(record.cells.iter().map(|span| span.get(record.bytes).unwrap_or_default().to_vec()).collect());
            true
        });
        rows
    }

    #[test]
    fn cutting_at_whole_lines_never_changes_a_record() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..4000 {
            let syntax = Syntax { delimiter: b',', newline: b'\n', padded: random.bool() };
            let text: Vec<u8> = (0..random.usize(..40)).map(|_| b"ab,,\"\"\n\r "[random.usize(..9)]).collect();
            let cut = syntax.whole_lines(&text[..random.usize(..=text.len())]).unwrap_or(0);
            let in_two = [cells(syntax, &text[..cut]), cells(syntax, &text[cut..])].concat();
            assert_eq!(in_two, cells(syntax, &text), "{:?} cut at {cut}", String::from_utf8_lossy(&text));
        }
    }

    #[test]
    fn what_a_csv_library_writes_reads_back() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let cell = |random: &mut fastrand::Rng| {
                (0..random.usize(..70)).map(|_| b"abcdef,\"\n "[random.usize(..10)]).collect()
            };
            let rows: Vec<Vec<Vec<u8>>> = (0..3).map(|_| (0..3).map(|_| cell(&mut random)).collect()).collect();
            let style = [csv_core::QuoteStyle::Necessary, csv_core::QuoteStyle::Always][random.usize(..2)];
            let (mut writer, mut text, mut length) =
                (csv_core::WriterBuilder::new().quote_style(style).build(), [0; 2000], 0);
            for (at, cell) in rows.iter().flatten().enumerate() {
                length += writer.field(cell, &mut text[length..]).2;
                length += if at % 3 < 2 {
                    writer.delimiter(&mut text[length..])
                } else {
                    writer.terminator(&mut text[length..])
                }
                .1;
            }
            assert_eq!(cells(Syntax { delimiter: b',', newline: b'\n', padded: false }, &text[..length]), rows);
        }
    }

    #[test]
    fn padding_does_not_hide_a_quote() {
        let rows = cells(Syntax { delimiter: b',', newline: b'\n', padded: true }, b"a, \"b, c\", 5\" pipe\n");
        assert_eq!(rows, [[&b"a"[..], b"b, c", b"5\" pipe"]]);
    }
}
