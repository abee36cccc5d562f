//! Finding the features in JSON text by matching brackets, without parsing them.

use std::ops::Range;

use super::super::chunks::Scanner;
use super::super::reader::REST_IS_LOST;
use crate::run::units::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Feature(Range<usize>),
    /// Text that is no feature, and why.
    Broken(String),
}

impl Piece {
    /// The feature's text, or why there is none.
    #[inline]
    pub fn within<'a>(&self, text: &'a [u8]) -> Result<&'a [u8], String> {
        match self {
            Self::Feature(range) => Ok(&text[range.clone()]),
            Self::Broken(cause) => Err(cause.clone()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    /// Between top-level values.
    #[default]
    Outside,
    /// In a bare array of features.
    InArray,
    InCollection,
    /// Among the members that follow a collection's features.
    AfterFeatures,
    /// Nothing more can be made of the text.
    Lost,
}

/// What a collection holds besides its features.
#[derive(Clone, PartialEq)]
pub enum Outer {
    /// A name and its JSON text.
    Member(String, Vec<u8>),
    End {
        had_features: bool,
    },
}

#[derive(Clone, Default, PartialEq)]
pub struct Splitter {
    state: State,
    /// How much of the text is dealt with.
    pub at: usize,
    outer: Vec<Outer>,
    pub found_collection: bool,
    collection_has_features: bool,
    has_a_feature_a_line: bool,
}

/// What may stand between features, with the byte-order marks of files that were joined.
const BETWEEN: &[u8] = b",\x1e\xef\xbb\xbf";

enum Stop {
    /// The text ends too soon.
    Short,
    Unexpected(usize),
}

enum Members {
    /// The object ends here.
    End(usize),
    /// An array of features opens here.
    Features(usize),
}

fn skip(text: &[u8], at: usize, also: &[u8]) -> usize {
    at + text[at..].iter().take_while(|byte| byte.is_ascii_whitespace() || also.contains(byte)).count()
}

/// The end of the string whose opening quote is before `at`.
#[inline]
fn string_end(text: &[u8], mut at: usize) -> Result<usize, Stop> {
    loop {
        match text.get(at).ok_or(Stop::Short)? {
            b'"' => return Ok(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// The end of the value that starts at `start`. Only its own kind of bracket counts, which lets a search jump over
/// the arrays of coordinates inside an object.
fn value_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    let (open, close) = match text.get(start).ok_or(Stop::Short)? {
        b'"' => return string_end(text, start + 1),
        b'{' => (b'{', b'}'),
        b'[' => (b'[', b']'),
        _ => {
            return text[start..]
                .iter()
                .position(|byte| b",]}\n".contains(byte))
                .map(|length| start + length)
                .ok_or(Stop::Short);
        }
    };
    let (mut at, mut depth) = (start, 0usize);
    loop {
        // Most gaps are a few bytes, for which a vectorised search costs more than it saves.
        let near = text[at..].iter().take(8).position(|byte| [b'"', open, close].contains(byte));
        at += near.or_else(|| memchr::memchr3(b'"', open, close, &text[at..])).ok_or(Stop::Short)? + 1;
        match text[at - 1] {
            b'"' => at = string_end(text, at)?,
            byte if byte == open => depth += 1,
            _ if depth == 1 => return Ok(at),
            _ => depth -= 1,
        }
    }
}

/// Walks an object's members from `at`, and calls `visit` with each name and the range of its value, if it has ended.
fn members(text: &[u8], mut at: usize, mut visit: impl FnMut(&[u8], Option<Range<usize>>)) -> Result<Members, Stop> {
    let mut is_feature = false;
    loop {
        at = skip(text, at, b",");
        match text.get(at).ok_or(Stop::Short)? {
            b'}' => return Ok(Members::End(at + 1)),
            b'"' => {}
            _ => return Err(Stop::Unexpected(at)),
        }
        let name = &text[at + 1..string_end(text, at + 1)? - 1];
        let colon = skip(text, at + name.len() + 2, b"");
        if *text.get(colon).ok_or(Stop::Short)? != b':' {
            return Err(Stop::Unexpected(colon));
        }
        let start = skip(text, colon + 1, b"");
        if name == b"features" && text.get(start) == Some(&b'[') && !is_feature {
            return Ok(Members::Features(start + 1));
        }
        let end = value_end(text, start);
        visit(name, end.as_ref().ok().map(|end| start..*end));
        at = end?;
        is_feature |= name == b"type" && text[start..at] == *b"\"Feature\"";
    }
}

/// The names of the members of the object that `text` starts with, as far as it goes.
pub fn member_names(text: &[u8]) -> Vec<String> {
    let (start, mut names) = (skip(text, 0, b",[\x1e"), Vec::new());
    if text.get(start) == Some(&b'{') {
        drop(members(text, start + 1, |name, _| names.push(String::from_utf8_lossy(name).into())));
    }
    names
}

impl Scanner for Splitter {
    type Found = (Vec<Piece>, Vec<Outer>);

    fn scan(&mut self, text: &[u8], ended: bool) -> (usize, Self::Found) {
        let pieces = std::iter::from_fn(|| self.next(text, ended)).collect();
        (std::mem::take(&mut self.at), (pieces, std::mem::take(&mut self.outer)))
    }

    /// An object that follows another, and has a geometry.
    fn guess_start(&self, text: &[u8]) -> Option<usize> {
        const MOST_TRIES: usize = 64;
        let follows = |at: &usize| matches!(text[..*at].trim_ascii_end().last(), Some(b',' | b'}' | 0x1e));
        let has_geometry = |at: &usize| member_names(&text[*at..]).iter().any(|name| name == "geometry");
        memchr::memchr_iter(b'{', text).filter(follows).take(MOST_TRIES).find(has_geometry)
    }
}

impl Splitter {
    /// The members of collections that it has passed, other than their features.
    pub fn members(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.outer
            .iter()
            .filter_map(|outer| if let Outer::Member(name, value) = outer { Some((name, value)) } else { None })
    }

    /// The next piece, if `text` holds one so far. It is all there is if `ended`.
    pub fn next(&mut self, text: &[u8], ended: bool) -> Option<Piece> {
        loop {
            self.at = if self.state == State::Lost { text.len() } else { skip(text, self.at, BETWEEN) };
            if self.at == text.len() && matches!(self.state, State::Outside | State::Lost) {
                return None;
            }
            let line_end = self.end_of_search(text);
            let mut cause: String = match self.step(&text[..line_end.unwrap_or(text.len())]) {
                Ok(Some(feature)) => {
                    self.has_a_feature_a_line =
                        self.state == State::Outside && memchr::memchr(b'\n', &text[feature.clone()]).is_none();
                    self.collection_has_features = self.state == State::InCollection;
                    return Some(Piece::Feature(feature));
                }
                Ok(None) => continue,
                Err(Stop::Short) if line_end.is_some() => "its line is cut off".into(),
                Err(Stop::Short) if !ended => return None,
                Err(Stop::Short) => "it never ends, so the file is cut off or a bracket is missing".into(),
                Err(Stop::Unexpected(at)) => format!(
                    "this is not JSON: {}",
                    excerpt(text[at..].split(|byte| *byte == b'\n').next().unwrap_or_default())
                ),
            };
            // With one feature a line, the next line is a fresh start.
            match memchr::memchr(b'\n', &text[self.at..]).filter(|_| self.state == State::Outside) {
                Some(length) => self.at += length + 1,
                None if self.state == State::Outside && !ended => return None,
                None => (self.state, cause) = (State::Lost, cause + REST_IS_LOST),
            }
            return Some(Piece::Broken(cause));
        }
    }

    /// Where a feature must have ended, in a text that has one on each line. A line that is cut off would otherwise be
    /// searched for its end through all the lines after it.
    fn end_of_search(&self, text: &[u8]) -> Option<usize> {
        const WRAPPED_BYTES: usize = 64 << 10;
        let rest = Some(&text[self.at..]).filter(|_| self.has_a_feature_a_line && self.state == State::Outside)?;
        let (line, next) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let may_go_on = matches!(line.trim_ascii_end().last(), Some(b':' | b',' | b'['));
        let end = self.at + line.len() + if may_go_on { WRAPPED_BYTES } else { 0 };
        (end < text.len() && matches!(next, [b'{', b'"', ..] | [b'{', b' ', b'"', ..] | [0x1e, ..])).then_some(end)
    }

    fn step(&mut self, text: &[u8]) -> Result<Option<Range<usize>>, Stop> {
        let (start, mut feature) = (self.at, None);
        (self.at, self.state) = match (self.state, text.get(start).ok_or(Stop::Short)?) {
            (State::Outside, b'[') => (start + 1, State::InArray),
            (State::InArray, b']') => (start + 1, State::Outside),
            (State::InCollection, b']') => (start + 1, State::AfterFeatures),
            (State::InArray | State::InCollection, b'{' | b'n') => {
                (feature.insert(start..value_end(text, start)?).end, self.state)
            }
            (State::Outside, b'{') | (State::AfterFeatures, _) => {
                let from = start + usize::from(self.state == State::Outside);
                match members(text, from, |_, _| {})? {
                    Members::End(end) if self.state == State::Outside => {
                        (feature.insert(start..end).end, State::Outside)
                    }
                    found => {
                        let keep = |name: &[u8], value: Option<Range<usize>>| {
                            let name = String::from_utf8_lossy(name).into();
                            self.outer.extend(value.map(|value| Outer::Member(name, text[value].to_vec())))
                        };
                        members(text, from, keep)?;
                        self.found_collection = true;
                        match found {
                            Members::End(end) => {
                                let had_features = std::mem::take(&mut self.collection_has_features);
                                self.outer.push(Outer::End { had_features });
                                (end, State::Outside)
                            }
                            Members::Features(inside) => (inside, State::InCollection),
                        }
                    }
                }
            }
            _ => return Err(Stop::Unexpected(start)),
        };
        Ok(feature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pieces of `text` when it arrives `step` bytes at a time.
    fn pieces(text: &str, step: usize) -> Vec<String> {
        let (mut splitter, mut found) = (Splitter::default(), Vec::new());
        for length in (0..text.len()).step_by(step).chain([text.len()]) {
            while let Some(piece) = splitter.next(&text.as_bytes()[..length], length == text.len()) {
                found.push(String::from_utf8_lossy(piece.within(text.as_bytes()).unwrap_or(b"broken")).into());
            }
        }
        found
    }

    #[test]
    fn features_are_found_however_the_text_arrives() {
        let features =
            [r#"{"properties":{"a":"}\"{\\"},"geometry":null}"#, r#"{"type":"Feature","features":[{}],"n":1}"#];
        let [a, b] = features;
        let layouts = [
            format!("{a}\n\n{b}\n"),
            format!("\x1e{a}\n\x1e{b}"),
            format!("[{a} , {b}]"),
            format!(r#"{{"name":"[x", "features" : [{a},{b}],"crs":{{}} }}"#),
        ];
        for (text, step) in layouts.iter().flat_map(|text| (1..20).map(move |step| (text, step))) {
            assert_eq!(pieces(text, step), features, "{text} by {step}");
        }
    }

    #[test]
    fn a_cut_line_is_known_without_reading_on() {
        let (mut splitter, text) = (Splitter::default(), b"{\"id\":1}\n{\"geometry\":{\"type\":1\n{\"id\":3}\n");
        let (length, (pieces, _)) = splitter.scan(text, false);
        assert!(length == text.len() && matches!(pieces[..], [Piece::Feature(_), Piece::Broken(_), Piece::Feature(_)]));
    }

    #[test]
    fn a_collection_cut_anywhere_is_broken() {
        let whole = r#"{"type":"FeatureCollection","features":[{"id":1},{"id":2}]}"#;
        for length in 1..whole.len() {
            assert_eq!(pieces(&whole[..length], 7).last().unwrap(), "broken", "{length}");
        }
        assert_eq!(pieces("{\"id\":1}\n{\"id\n{\"id\":3}\n", 5), ["{\"id\":1}", "broken", "{\"id\":3}"]);
    }
}
