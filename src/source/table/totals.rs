//! The row of totals that spreadsheets put under a table. Its coordinates are sums, and would become a false point.

use crate::values::Span;

const LABELS: [&str; 8] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"];

pub enum Totals {
    /// Its numbers are the sums of the rows above.
    Certain,
    /// Its numbers are too large for one row, but not all rows above are at hand.
    Likely,
}

#[inline]
pub fn is_label(cell: &[u8]) -> bool {
    let word = cell.trim_ascii();
    let word = word.strip_suffix(b":").unwrap_or(word);
    // Every row comes by here, and most start with a number.
    word.first().is_some_and(u8::is_ascii_alphabetic)
        && LABELS.iter().any(|label| word.eq_ignore_ascii_case(label.as_bytes()))
}

/// Judges the cells after a label, each with its column's cells above. A place may well be called Total.
pub fn judge<'a>(cells: impl Iterator<Item = (&'a Span, &'a Vec<Span>)>, bytes: &[u8]) -> Option<Totals> {
    let number = |span: &Span| str::from_utf8(span.get(bytes)?).ok()?.trim().replace(',', ".").parse::<f64>().ok();
    let mut verdict = None;
    for (cell, above) in cells.filter(|(cell, _)| cell.get(bytes).is_some_and(|text| !text.trim_ascii().is_empty())) {
        let (value, sum) = (number(cell).filter(|_| above.len() > 1)?, above.iter().filter_map(number).sum::<f64>());
        verdict = Some(match verdict {
            None | Some(Totals::Certain) if (value - sum).abs() <= 1e-6 * sum.abs() => Totals::Certain,
            _ if value.abs() >= 0.999 * sum.abs() => Totals::Likely,
            _ => return None,
        });
    }
    verdict
}
