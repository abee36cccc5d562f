//! Cells that hold one JSON value each, as it stands in the source.

use jiter::{Jiter, JiterError};

/// The next value's text.
#[inline]
pub fn raw_value<'a>(parser: &mut Jiter<'a>) -> Result<&'a [u8], JiterError> {
    let (peek, start) = (parser.peek()?, parser.current_index());
    parser.known_skip(peek).map(|()| parser.slice_to_current(start))
}

/// The text between a string's quotes, still escaped.
#[inline]
pub fn quoted(cell: &[u8]) -> Option<&[u8]> {
    cell.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

/// The cells of an array's items, with `None` for a null. `None` if the cell is no array.
pub fn items(cell: &[u8]) -> Option<Vec<Option<&[u8]>>> {
    let mut parser = Jiter::new(cell).with_allow_inf_nan();
    let (mut next, mut items) = (cell.starts_with(b"[").then(|| parser.next_array().ok())??, Vec::new());
    while next.is_some() {
        items.push(Some(raw_value(&mut parser).ok()?).filter(|item| *item != b"null"));
        next = parser.array_step().ok()?;
    }
    Some(items)
}

/// Appends a string's own text, or any other value as JSON without its layout. False if an escape is invalid.
#[inline]
pub fn write_text(cell: &[u8], out: &mut Vec<u8>) -> bool {
    match quoted(cell) {
        Some(text) if memchr::memchr(b'\\', text).is_none() => out.extend_from_slice(text),
        Some(_) => return Jiter::new(cell).next_str().map(|text| out.extend_from_slice(text.as_bytes())).is_ok(),
        None => {
            let (mut in_string, mut escaped) = (false, false);
            for &byte in cell {
                if in_string || !byte.is_ascii_whitespace() {
                    out.push(byte);
                }
                in_string ^= byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
            }
        }
    }
    true
}
