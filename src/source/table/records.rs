//! The records of delimited text: where a chunk may end, and the cells inside one.

use std::borrow::Cow;

use csv_core::{ReadRecordResult, ReaderBuilder};
use memchr::{memchr, memchr_iter, memrchr2};

use crate::values::Span;

#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    pub delimiter: u8,
    /// What lines are counted by: a line feed, or a carriage return in a file that has none.
    pub newline: u8,
    /// Whether spaces follow each delimiter, and are no part of the cell.
    pub padded: bool,
}

pub struct Record<'a> {
    /// The lines of the chunk before it.
    pub lines_before: u64,
    pub cells: &'a [Span],
    pub bytes: &'a [u8],
    /// Whether the text ended before its line did.
    pub unterminated: bool,
}

impl Syntax {
    /// Calls `visit` with each stretch of `text` that is outside quotes. Says whether the last quote was closed.
    #[inline]
    fn unquoted_stretches(self, text: &[u8], mut visit: impl FnMut(usize, usize)) -> bool {
        let (mut start, mut quotes) = (0, memchr_iter(b'"', text).peekable());
        while let Some(open) = quotes.next() {
            // A quote opens only at the start of a cell: the one in `5" pipe` is text.
            let before =
                text[..open].iter().rev().find(|byte| !self.padded || self.delimiter == b' ' || **byte != b' ');
            if before.is_some_and(|byte| *byte != self.delimiter && *byte != b'\n' && *byte != b'\r') {
                continue;
            }
            visit(start, open);
            start = loop {
                match quotes.next() {
                    Some(close) if quotes.next_if_eq(&(close + 1)).is_some() => {}
                    Some(close) => break close + 1,
                    None => return false,
                }
            };
        }
        visit(start, text.len());
        true
    }

    /// The length of the whole lines at the start of `text`, which starts a record. Quoted line breaks end no line.
    pub fn whole_lines(self, text: &[u8]) -> Option<usize> {
        // Only the end matters, unless no line ends there.
        [text.len().saturating_sub(4096), 0].into_iter().find_map(|from| {
            let mut end = None;
            self.unquoted_stretches(text, |start, stop| {
                if stop > from {
                    end = memrchr2(b'\n', b'\r', &text[start..stop]).map(|at| start + at + 1).or(end);
                }
            });
            end
        })
    }

    /// Finds quotes that were not meant as quoting. One on a single line, as in `"Big" house`, is quoted properly.
    /// A pair that spans lines, as two ditto or inch marks do, would swallow rows: its offset in lines is given.
    pub fn mend_stray_quotes(self, text: &[u8]) -> (Cow<'_, [u8]>, Vec<u64>) {
        let ends_cell = |byte: &u8| [self.delimiter, b'\n', b'\r'].contains(byte);
        let (mut mended, mut copied, mut open) = (Vec::new(), 0, None);
        let (mut swallowing, mut lines, mut counted) = (Vec::new(), 0, 0);
        self.unquoted_stretches(text, |start, stop| {
            let Some(open) = open.replace(stop) else { return };
            let (inside, after) = (&text[open + 1..start - 1], &text[start..stop]);
            let tail = &after[..after.iter().position(ends_cell).unwrap_or(after.len())];
            let (has_tail, is_ditto) = (
                !tail.trim_ascii().is_empty(),
                inside.first().is_some_and(ends_cell) && inside.last() == Some(&self.delimiter),
            );
            if (has_tail || is_ditto) && inside.contains(&self.newline) {
                lines += memchr_iter(self.newline, &text[std::mem::replace(&mut counted, open)..open]).count() as u64;
                swallowing.push(lines);
            } else if has_tail {
                mended.extend_from_slice(&text[copied..=open]);
                copied = start + tail.len();
                mended.extend(
                    text[open..copied]
                        .iter()
                        .flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(*byte == b'"'))),
                );
                mended.push(b'"');
            }
        });
        (if copied == 0 { text.into() } else { [&mended, &text[copied..]].concat().into() }, swallowing)
    }

    pub fn closes_its_quotes(self, text: &[u8]) -> bool {
        self.unquoted_stretches(text, |_, _| {})
    }

    fn unpadded(self, text: &[u8]) -> Cow<'_, [u8]> {
        if !self.padded {
            return text.into();
        }
        let (mut plain, mut copied) = (Vec::with_capacity(text.len()), 0);
        self.unquoted_stretches(text, |start, stop| {
            plain.extend_from_slice(&text[copied..start]);
            for &byte in &text[start..stop] {
                if byte != b' ' || plain.last().is_some_and(|last| ![self.delimiter, b'\n', b'\r'].contains(last)) {
                    plain.push(byte);
                }
            }
            copied = stop;
        });
        plain.extend_from_slice(&text[copied..]);
        plain.into()
    }

    /// Calls `visit` with each record until it returns false, and gives the bytes that the cells' spans point into.
    pub fn records(self, text: &[u8], mut visit: impl FnMut(Record) -> bool) -> Vec<u8> {
        let text = self.unpadded(text);
        let mut parser = ReaderBuilder::new().delimiter(self.delimiter).build();
        let (mut bytes, mut ends, mut cells) = (vec![0; text.len() + 1], vec![0; 64], Vec::new());
        let (mut read, mut written, mut lines_before, mut next_newline) = (0, 0, 0, memchr(self.newline, &text));
        loop {
            read += text[read..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            while let Some(at) = next_newline.filter(|at| *at < read) {
                (lines_before, next_newline) =
                    (lines_before + 1, memchr(self.newline, &text[at + 1..]).map(|step| at + 1 + step));
            }
            let (start, mut count) = (written, 0);
            let unterminated = loop {
                let at_end = read == text.len();
                let (result, taken, given, ended) =
                    parser.read_record(&text[read..], &mut bytes[written..], &mut ends[count..]);
                (read, written, count) = (read + taken, written + given, count + ended);
                match result {
                    ReadRecordResult::Record => break at_end,
                    ReadRecordResult::OutputEndsFull => ends.resize(ends.len() * 2, 0),
                    ReadRecordResult::InputEmpty => {}
                    ReadRecordResult::End | ReadRecordResult::OutputFull => return bytes,
                }
            };
            let mut from = start;
            cells.clear();
            cells.extend(
                ends[..count]
                    .iter()
                    .map(|end| Span::of(&bytes[std::mem::replace(&mut from, start + end)..start + end], &bytes)),
            );
            if !visit(Record { lines_before, cells: &cells, bytes: &bytes, unterminated }) {
                return bytes;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(syntax: Syntax, text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let mut rows = Vec::new();
        syntax.records(text, |record| {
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
    fn padding_does_not_hide_a_quote() {
        let rows = cells(Syntax { delimiter: b',', newline: b'\n', padded: true }, b"a, \"b, c\", 5\" pipe\n");
        assert_eq!(rows, [[&b"a"[..], b"b, c", b"5\" pipe"]]);
    }
}
