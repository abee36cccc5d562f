//! Dates and times as people write them.

use jiff::civil::Date;
use jiff::tz::TimeZone;

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The order of a date's numbers. A date with its month's name reads the same in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// `2024-01-31` with dashes only, as ISO 8601 has it.
    Iso,
    YearFirst,
    DayFirst,
    MonthFirst,
}

/// A date, with or without a time of day and an offset from UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Since 1970.
    pub days: i32,
    /// Nanoseconds since midnight.
    pub clock: Option<i64>,
    pub offset_seconds: Option<i32>,
}

impl Moment {
    /// Nanoseconds since 1970 on its own clock.
    pub fn local_nanos(self) -> i128 {
        i128::from(i64::from(self.days) * SECONDS_PER_DAY) * i128::from(NANOS_PER_SECOND)
            + i128::from(self.clock.unwrap_or(0))
    }

    /// Nanoseconds since 1970 in UTC. Without an offset, the time is read in `zone`.
    pub fn instant_nanos(self, zone: &TimeZone) -> Option<i128> {
        match self.offset_seconds {
            Some(offset) => Some(self.local_nanos() - i128::from(offset) * i128::from(NANOS_PER_SECOND)),
            None => {
                let civil = TimeZone::UTC.to_datetime(jiff::Timestamp::from_nanosecond(self.local_nanos()).ok()?);
                Some(zone.to_timestamp(civil).ok()?.as_nanosecond())
            }
        }
    }
}

/// Days since 1970 of a date that exists.
#[inline]
pub fn days(year: i32, month: i32, day: i32) -> Option<i32> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some((date.duration_since(Date::constant(1970, 1, 1)).as_secs() / SECONDS_PER_DAY) as i32)
}

struct Text<'a>(&'a [u8]);

impl Text<'_> {
    /// A number of `least` to `most` digits.
    #[inline]
    fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        let length = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        (length >= least).then(|| digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0')))
    }

    #[inline]
    fn one_of(&mut self, allowed: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| allowed.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn word(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn month_name(&mut self) -> Option<i32> {
        MONTHS.iter().position(|name| self.word(name) || self.word(&name[..3])).map(|index| index as i32 + 1)
    }

    fn gap(&mut self) {
        while self.one_of(b" ,.-/").is_some() {}
    }

    #[inline]
    fn numeric_date(&mut self, order: DateOrder) -> Option<i32> {
        let year_first = matches!(order, DateOrder::Iso | DateOrder::YearFirst);
        let least = if order == DateOrder::Iso { 2 } else { 1 };
        let first = if year_first { self.number(4, 4) } else { self.number(1, 2) }?;
        let separator = self.one_of(if order == DateOrder::Iso { b"-" } else { b"-/." })?;
        let second = self.number(least, 2)?;
        self.one_of(&[separator])?;
        match order {
            DateOrder::Iso | DateOrder::YearFirst => days(first, second, self.number(least, 2)?),
            DateOrder::DayFirst => days(self.number(4, 4)?, second, first),
            DateOrder::MonthFirst => days(self.number(4, 4)?, first, second),
        }
    }

    /// `31 Jan 2024` or `January 31, 2024`.
    fn named_date(&mut self) -> Option<i32> {
        let day_first = self.number(1, 2);
        self.gap();
        let month = self.month_name()?;
        self.gap();
        let day = day_first.or_else(|| self.number(1, 2))?;
        self.gap();
        days(self.number(4, 4)?, month, day)
    }

    #[inline]
    fn clock(&mut self, needs_seconds: bool) -> Option<i64> {
        let mut hour = self.number(1, 2)?;
        self.one_of(b":")?;
        let minute = self.number(2, 2)?;
        let (mut second, mut nanos) = (0, 0);
        if self.one_of(b":").is_some() {
            second = self.number(2, 2)?;
            if self.one_of(b".,").is_some() {
                let before = self.0.len();
                nanos = i64::from(self.number(1, 9)?) * 10i64.pow(9 - (before - self.0.len()) as u32);
            }
        } else if needs_seconds {
            return None;
        }
        if !self.0.is_empty() && (1..=12).contains(&hour) {
            if self.word(" am") || self.word("am") {
                hour %= 12;
            } else if self.word(" pm") || self.word("pm") {
                hour = hour % 12 + 12;
            }
        }
        (hour < 24 && minute < 60 && second < 60)
            .then(|| i64::from(hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND + nanos)
    }

    fn offset(&mut self) -> Option<i32> {
        self.one_of(b" ");
        if self.word("Z") || self.word("UTC") || self.word("GMT") {
            return Some(0);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.number(2, 2)?;
        let minutes = if self.one_of(b":").is_some() || !self.0.is_empty() { self.number(2, 2)? } else { 0 };
        (hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
    }
}

#[inline]
pub fn moment(source: &[u8], order: DateOrder) -> Option<Moment> {
    let mut text = Text(source);
    let days = text.numeric_date(order).or_else(|| {
        text = Text(source);
        (order != DateOrder::Iso).then(|| text.named_date())?
    })?;
    let mut moment = Moment { days, clock: None, offset_seconds: None };
    if text.one_of(b"Tt ").is_some() {
        moment.clock = Some(text.clock(false)?);
        if !text.0.is_empty() {
            moment.offset_seconds = Some(text.offset()?);
        }
    }
    text.0.is_empty().then_some(moment)
}

/// `20240131`, which is a date only where the column is declared to hold dates.
#[inline]
pub fn compact_date(source: &[u8]) -> Option<Moment> {
    let mut text = Text(source);
    let days = days(text.number(4, 4)?, text.number(2, 2)?, text.number(2, 2)?)?;
    text.0.is_empty().then_some(Moment { days, clock: None, offset_seconds: None })
}

/// Microseconds since midnight of `12:34:56`. Without its seconds it could be a score or a ratio.
pub fn time_of_day(source: &[u8], needs_seconds: bool) -> Option<i64> {
    let mut text = Text(source);
    text.clock(needs_seconds).filter(|nanos| text.0.is_empty() && nanos % 1000 == 0).map(|nanos| nanos / 1000)
}

#[cfg(test)]
mod tests {
    use super::{DateOrder::*, *};

    #[test]
    fn every_spelling_gives_the_same_day() {
        let spellings = [
            ("2024-01-31", Iso),
            ("2024/1/31", YearFirst),
            ("31.01.2024", DayFirst),
            ("1/31/2024", MonthFirst),
            ("31-Jan-2024", YearFirst),
            ("January 31, 2024", DayFirst),
        ];
        for (text, order) in spellings {
            assert_eq!(moment(text.as_bytes(), order).map(|moment| moment.days), Some(19_753), "{text}");
        }
        assert!(
            ["2023-02-29", "2024/01/31", "2024-01-31x", "2024-01-31T25:00"].iter().all(|text| moment(
                text.as_bytes(),
                Iso
            )
            .is_none())
        );
        assert_eq!((time_of_day(b"12:30:01 AM", true), time_of_day(b"3:10", true)), (Some(1_801_000_000), None));
    }

    #[test]
    fn instants_agree_with_the_time_library() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let instant =
                jiff::Timestamp::new(random.i64(-9_000_000_000..9_000_000_000), random.i32(0..1_000_000_000)).unwrap();
            let offset = jiff::tz::Offset::from_seconds(random.i32(-48..48) * 900).unwrap();
            let text = instant.display_with_offset(offset).to_string();
            let read = moment(text.as_bytes(), Iso).and_then(|moment| moment.instant_nanos(&TimeZone::UTC));
            assert_eq!(read, Some(instant.as_nanosecond()), "{text}");
        }
    }
}
