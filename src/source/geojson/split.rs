//! Finding the features in JSON text by matching brackets, without parsing them.

use std::ops::Range;

use super::super::chunks::Scanner;
use crate::run::units::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Feature(Range<usize>),
    /// Text that is no feature, and why.
    Broken(String),
    /// The text so far holds no further piece.
    NoMore,
}

impl Piece {
    /// The feature's text, or why there is none.
    #[inline]
    pub fn within<'a>(&self, text: &'a [u8]) -> Result<&'a [u8], String> {
        match self {
            Self::Feature(range) => Ok(&text[range.clone()]),
            Self::Broken(cause) => Err(cause.clone()),
            Self::NoMore => Err("the file is cut off".into()),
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

/// The name and the JSON text of an object's member.
pub type Member = (String, Vec<u8>);

#[derive(Clone, Default, PartialEq)]
pub struct Splitter {
    state: State,
    /// How much of the text is dealt with.
    pub at: usize,
    /// Those of collections, other than their features.
    pub members: Vec<Member>,
    pub found_collection: bool,
}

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
    type Found = (Vec<Piece>, Vec<Member>);

    fn scan(&mut self, text: &[u8], ended: bool) -> (usize, Self::Found) {
        let pieces = std::iter::repeat_with(|| self.next(text, ended)).take_while(|piece| *piece != Piece::NoMore);
        let pieces = pieces.collect();
        (std::mem::take(&mut self.at), (pieces, std::mem::take(&mut self.members)))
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
    /// The next piece of `text`, which is all there is if `ended`.
    pub fn next(&mut self, text: &[u8], ended: bool) -> Piece {
        loop {
            self.at = if self.state == State::Lost { text.len() } else { skip(text, self.at, b",\x1e") };
            if self.at == text.len() && matches!(self.state, State::Outside | State::Lost) {
                return Piece::NoMore;
            }
            let cause = match self.step(text) {
                Ok(Some(feature)) => return Piece::Feature(feature),
                Ok(None) => continue,
                Err(Stop::Short) if !ended => return Piece::NoMore,
                Err(Stop::Short) => "the file is cut off".into(),
                Err(Stop::Unexpected(at)) => format!(
                    "this is not JSON: {}",
                    excerpt(text[at..].split(|byte| *byte == b'\n').next().unwrap_or_default())
                ),
            };
            // With one feature a line, the next line is a fresh start.
            match memchr::memchr(b'\n', &text[self.at..]).filter(|_| self.state == State::Outside) {
                Some(length) => self.at += length + 1,
                None if self.state == State::Outside && !ended => return Piece::NoMore,
                None => self.state = State::Lost,
            }
            return Piece::Broken(cause);
        }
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
                            self.members
                                .extend(value.map(|value| (String::from_utf8_lossy(name).into(), text[value].to_vec())))
                        };
                        members(text, from, keep)?;
                        self.found_collection = true;
                        match found {
                            Members::End(end) => (end, State::Outside),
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
            loop {
                match splitter.next(&text.as_bytes()[..length], length == text.len()) {
                    Piece::Feature(range) => found.push(text[range].into()),
                    Piece::Broken(_) => found.push("broken".into()),
                    Piece::NoMore => break,
                }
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
    fn a_collection_cut_anywhere_is_broken() {
        let whole = r#"{"type":"FeatureCollection","features":[{"id":1},{"id":2}]}"#;
        for length in 1..whole.len() {
            assert_eq!(pieces(&whole[..length], 7).last().unwrap(), "broken", "{length}");
        }
        assert_eq!(pieces("{\"id\":1}\n{\"id\n{\"id\":3}\n", 5), ["{\"id\":1}", "broken", "{\"id\":3}"]);
    }
}
