//! Numbers and coordinates as people write them.

use std::borrow::Cow;

use crate::job::DecimalSeparator;

/// How decimals and thousands are marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `1234.5`
    Point,
    /// `1234,5`
    Comma,
    /// `1,234.5`, `1 234.5`, `1'234.5`
    GroupedPoint,
    /// `1.234,5`, `1 234,5`
    GroupedComma,
}

pub(super) const POINTS: [Notation; 2] = [Notation::Point, Notation::GroupedPoint];
pub(super) const COMMAS: [Notation; 2] = [Notation::Comma, Notation::GroupedComma];

/// Whether text that only looks like a number, such as `007` or `+4930123`, is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// Nothing says that the column holds numbers, so such codes are text.
    Codes,
    /// The column is declared to hold numbers.
    Declared,
}

/// With a typographic minus, no-break spaces and full-width digits and signs as their plain forms.
pub(super) fn plain(text: &[u8]) -> Cow<'_, [u8]> {
    let plain = |c: char| match c {
        '−' => '-',
        '\u{a0}' | '\u{202f}' => ' ',
        '’' => '\'',
        '＋'..='．' | '０'..='９' => char::from((u32::from(c) + u32::from('0') - u32::from('０')) as u8),
        _ => c,
    };
    match (!text.is_ascii()).then(|| str::from_utf8(text)) {
        Some(Ok(text)) => text.chars().map(plain).collect::<String>().into_bytes().into(),
        _ => text.into(),
    }
}

#[inline]
pub fn integer(text: &[u8], strictness: Strictness) -> Option<i64> {
    as_it_is_or_plain(text, |text| plain_integer(text, strictness))
}

#[inline]
fn as_it_is_or_plain<T>(text: &[u8], parse: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    parse(text).or_else(|| if let Cow::Owned(plain) = plain(text) { parse(&plain) } else { None })
}

/// Whether a double holds this integer exactly.
#[inline]
pub fn fits_a_double(whole: i64) -> bool {
    i128::from(whole) == whole as f64 as i128
}

#[inline]
fn plain_integer(text: &[u8], strictness: Strictness) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] if strictness == Strictness::Declared => (false, digits),
        digits => (false, digits),
    };
    if digits.is_empty() || strictness == Strictness::Codes && digits.len() > 1 && digits[0] == b'0' {
        return None;
    }
    let digit = |byte: &u8| Some(u64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    let magnitude = if digits.len() < 19 {
        digits.iter().try_fold(0, |sum, byte| Some(sum * 10 + digit(byte)?))?
    } else {
        digits.iter().try_fold(0u64, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)?))?
    };
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// Whether the text is digits alone, with or without a sign.
pub fn is_whole(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether a number would lose something of the text, as it would of `007` or `+4930123`.
#[inline]
pub fn is_code(text: &[u8]) -> bool {
    matches!(text, [b'0', b'0'..=b'9', ..] | [b'-' | b'+', b'0', b'0'..=b'9', ..])
        || text.starts_with(b"+") && is_whole(text)
}

#[inline]
pub fn double(text: &[u8], notation: Notation, strictness: Strictness) -> Option<f64> {
    match notation {
        Notation::Point => as_it_is_or_plain(text, |text| pointed(text, strictness)),
        _ => pointed(&with_point(&plain(text), notation)?, strictness),
    }
}

#[inline]
fn pointed(text: &[u8], strictness: Strictness) -> Option<f64> {
    const EXACT_DIGITS: usize = 15;
    let value: f64 = fast_float2::parse(text).ok()?;
    if strictness == Strictness::Codes && is_code(text) {
        return None;
    }
    // A long integer is an id that a double would round, and an overflow is not the number that was written.
    let rounded =
        text.len() > EXACT_DIGITS && is_whole(text) && integer(text, strictness).map(i128::from) != Some(value as i128);
    (!rounded && (value.is_finite() || !text.iter().any(u8::is_ascii_digit))).then_some(value)
}

/// The number without group marks and with a decimal point, if it is in this notation.
pub fn with_point(text: &[u8], notation: Notation) -> Option<Vec<u8>> {
    let (decimal, marks): (u8, &[u8]) = match notation {
        Notation::Point => (b'.', b""),
        Notation::Comma => (b',', b""),
        Notation::GroupedPoint => (b'.', b", '"),
        Notation::GroupedComma => (b',', b". '"),
    };
    let (whole, fraction) = text.split_at(text.iter().position(|byte| *byte == decimal).unwrap_or(text.len()));
    let mut number = whole.to_vec();
    if let Some(mark) = whole.iter().find(|byte| marks.contains(byte)) {
        let mut groups = whole.strip_prefix(b"-").unwrap_or(whole).split(|byte| byte == mark);
        let leads = groups.next().is_some_and(|group| matches!(group, [b'1'..=b'9', ..]) && group.len() <= 3);
        // Spaces also group the digits of phone numbers, so they count only before decimals.
        if !leads || !groups.all(|group| group.len() == 3) || *mark == b' ' && fraction.is_empty() {
            return None;
        }
        number.retain(|byte| byte != mark);
    }
    if number.contains(&b'.') {
        return None;
    }
    if let [_, digits @ ..] = fraction {
        number.push(b'.');
        number.extend_from_slice(digits);
    }
    Some(number)
}

/// Whether a double loses some of the text's digits: those past the 17 that it keeps apart, or a long integer's last.
#[inline]
pub fn has_extra_digits(text: &[u8]) -> bool {
    const HELD: usize = 17;
    let is_long = || {
        let digits = text.iter().take_while(|byte| !matches!(byte, b'e' | b'E')).filter(|byte| byte.is_ascii_digit());
        digits.skip_while(|digit| **digit == b'0').skip(HELD).any(|digit| *digit != b'0')
    };
    let is_rounded = || {
        let (whole, zeros) = text.split_at(text.iter().rposition(|byte| *byte != b'0').unwrap_or(0));
        let whole = plain_integer(whole, Strictness::Declared).filter(|_| b".,".contains(&zeros[0]));
        whole.is_some_and(|whole| !fits_a_double(whole))
    };
    text.len() > HELD && (text.ends_with(b"0") && is_rounded() || text.len() > HELD + 1 && is_long())
}

/// A number in the first notation that fits it and the separator.
pub fn any_double(text: &[u8], separator: DecimalSeparator) -> Option<f64> {
    let notations: &[Notation] = match separator {
        DecimalSeparator::Auto => &[Notation::Point, Notation::Comma, Notation::GroupedPoint, Notation::GroupedComma],
        DecimalSeparator::Point => &POINTS,
        DecimalSeparator::Comma => &COMMAS,
    };
    notations.iter().find_map(|notation| double(text, *notation, Strictness::Declared))
}

/// A coordinate: a decimal with its minus at either end, or degrees, minutes and seconds. `hemispheres` holds the
/// letters of the positive and the negative side, as `EW`.
pub fn coordinate(text: &[u8], separator: DecimalSeparator, hemispheres: [char; 2]) -> Option<f64> {
    any_double(text, separator)
        .or_else(|| any_double(&[b"-", text.strip_suffix(b"-")?].concat(), separator))
        // Unlike any number, a coordinate such as `512 034` is no phone number.
        .or_else(|| {
            double(&[text, b".0"].concat(), Notation::GroupedPoint, Strictness::Declared)
                .filter(|_| plain(text).contains(&b' '))
        })
        .or_else(|| sexagesimal(str::from_utf8(&plain(text)).ok()?, hemispheres))
        .filter(|value| value.is_finite())
}

fn sexagesimal(text: &str, [positive, negative]: [char; 2]) -> Option<f64> {
    // A small `s` after a small `m` marks seconds, not south.
    let text = if text.contains('m') { text.replacen('s', "\"", 1) } else { text.into() }.to_uppercase();
    let side = |letter: char| text.strip_prefix(letter).or(text.strip_suffix(letter));
    let (sign, rest) = match (side(positive), side(negative), text.strip_prefix('-')) {
        (Some(rest), None, None) => (1.0, rest),
        (None, Some(rest), None) | (None, None, Some(rest)) => (-1.0, rest),
        (None, None, None) => (1.0, text.trim_start_matches('+')),
        _ => return None,
    };
    let parts: Vec<&str> = rest.split(|c| "°º˚D:'′\"″”M ".contains(c)).filter(|part| !part.is_empty()).collect();
    let mut degrees = 0.0;
    for (index, part) in parts.iter().enumerate() {
        let last = index + 1 == parts.len();
        let value: f64 = part.replace(',', ".").parse().ok()?;
        let whole_digits = part.chars().take_while(char::is_ascii_digit).count();
        if index > 2
            || if index == 0 { value > 360.0 && !last } else { value >= 60.0 || whole_digits > 2 }
            || !part.chars().all(|c| c.is_ascii_digit() || last && ".,".contains(c))
        {
            return None;
        }
        degrees += value / 60f64.powi(index as i32);
    }
    // A bare number that has come this far has the wrong separator.
    (!parts.is_empty() && parts[0] != text.trim_start_matches(['+', '-'])).then_some(sign * degrees)
}

impl Notation {
    /// Whether text that is known to be a number can be read in this way.
    pub fn fits(self, text: &[u8]) -> bool {
        double(text, self, Strictness::Declared).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::{Notation::*, Strictness::*, *};

    #[test]
    fn codes_are_not_numbers() {
        for code in ["007", "+4930123", "123456789012345678901", "9007199254740993", "1e999", "", "-", "1 234 567"] {
            assert!(
                [Point, Comma, GroupedPoint, GroupedComma].iter().all(|n| double(code.as_bytes(), *n, Codes).is_none()),
                "{code}"
            );
        }
        assert_eq!(["−１２", "００７"].map(|text| integer(text.as_bytes(), Codes)), [Some(-12), None]);
        assert_eq!(integer(b"-9223372036854775808", Codes), Some(i64::MIN));
        assert_eq!((integer(b"9223372036854775808", Codes), integer(b"007", Declared)), (None, Some(7)));
    }

    #[test]
    fn every_notation_gives_the_same_number() {
        let spellings = [
            ("−1234.5", Point),
            ("－１２３４．５", Point),
            ("-1234,5", Comma),
            ("-1,234.5", GroupedPoint),
            ("-1.234,5", GroupedComma),
            ("-1\u{a0}234,5", GroupedComma),
        ];
        assert!(spellings.iter().all(|(text, notation)| double(text.as_bytes(), *notation, Codes) == Some(-1234.5)));
        assert_eq!((double(b"1.5", Comma, Codes), double(b"1,5", GroupedPoint, Codes)), (None, None));
    }

    #[test]
    fn printed_numbers_read_back_exactly() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let (whole, real) =
                (random.i64(..) >> random.u32(..64), (random.f64() - 0.5) * 10f64.powi(random.i32(-30..30)));
            assert_eq!(integer(whole.to_string().as_bytes(), Codes), Some(whole));
            assert_eq!(double(format!("{real:?}").replace('.', ",").as_bytes(), Comma, Codes), Some(real));
            assert!(!has_extra_digits(format!("{real:?}").as_bytes()));
        }
    }

    #[test]
    fn a_long_integer_with_a_zero_fraction_may_be_rounded() {
        let texts = ["9007199254740993.0", "-9007199254740993,00", "9007199254740992.0", "0.0000000000000000010"];
        assert_eq!(texts.map(|text| has_extra_digits(text.as_bytes())), [true, true, false, false]);
    }

    #[test]
    fn degrees_minutes_and_seconds_are_read() {
        let latitude = |text: &str| coordinate(text.as_bytes(), DecimalSeparator::Auto, ['N', 'S']);
        for text in
            ["33°30'36\"S", "S 33 30 36", "-33:30:36", "33d30m36sS", "33° 30,6′ s", "33.51S", "-33,51", "33.51-"]
        {
            assert!((latitude(text).unwrap() + 33.51).abs() < 1e-12, "{text}");
        }
        assert!(
            ["33°75'", "33.5 30", "8.5E", "-3S", "oops", "N", "(3.25)", "inf", "-3-", "-", "512 34", "5 030 N"]
                .iter()
                .all(|text| latitude(text).is_none())
        );
    }
}
