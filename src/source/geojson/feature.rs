//! Features as columns of JSON cells and one of WKB.

use std::borrow::Cow;
use std::sync::Arc;

use ahash::AHashMap;
use jiter::{Jiter, Peek};

use super::super::reader::{ColumnKey, RawBatch, RawColumn};
use super::super::typing::check_width;
use super::JsonReader;
use super::geometry::{Geometry, Invalid};
use super::split::Piece;
use crate::geometry::WkbBuilder;
use crate::run::{NoteKind, Notes, Place, Problem, Result, limits};
use crate::values::json::raw_value;
use crate::values::{Cells, Faults, Span, json};

/// Parses the `pieces` of `text`, of which the first is feature number `first`.
pub fn parse(reader: &JsonReader, text: Vec<u8>, pieces: &[Piece], first: u64) -> Result<RawBatch> {
    let (mut faults, mut wkb) =
        (Faults::new(Place::Feature, []), WkbBuilder::with_capacity(pieces.len(), text.len() / 2));
    let mut table =
        Table { text: &text, keys: Vec::new(), columns: Vec::new(), by_key: AHashMap::new(), likely: 0, row: 0 };
    let (mut geometry, mut agreed_crs, mut gaps) = (Geometry::default(), None, 0);
    for (number, piece) in (first..).zip(pieces) {
        let Ok(feature) = piece.within(&text).map_err(|cause| faults.lose(number, 1, cause)) else { continue };
        (table.row, table.likely) = (faults.push(number), 0);
        let outcome = table.feature(feature, &mut geometry, &mut wkb.bytes);
        check_width(table.keys.len(), &reader.source.text.origin)?;
        match &outcome {
            Ok((_, Some(crs))) if agreed_crs != Some(*crs) => match reader.agrees(crs)? {
                true => agreed_crs = Some(*crs),
                false => faults.mark(table.row, Problem::Geometry("has another CRS than the layer".into())),
            },
            Ok(_) => {}
            Err(Invalid(cause)) => faults.mark(table.row, Problem::Damaged(cause.clone())),
        }
        let present = outcome.is_ok_and(|(present, _)| present);
        gaps += usize::from(present && geometry.parts.has_gaps());
        faults.end_geometry(table.row, &mut wkb, Ok(present));
    }
    let Table { keys, columns, .. } = table;
    let (bytes, mut notes) = (Arc::new(text), Notes::default());
    notes.count(gaps, || NoteKind::MissingHeights);
    let column = |mut spans: Vec<Span>| {
        spans.resize(faults.rows(), Span::NULL);
        RawColumn::Text(Cells { bytes: bytes.clone(), spans })
    };
    Ok(RawBatch {
        columns: columns.into_iter().map(column).collect(),
        keys,
        geometries: vec![wkb.finish()],
        faults,
        share: 0.0,
        notes,
    })
}

/// A member's name as the text that it stands for.
#[inline]
fn unescaped(name: &[u8]) -> Cow<'_, [u8]> {
    let mut text = Vec::new();
    let decoded = name.contains(&b'\\') && json::write_text(&[b"\"", name, b"\""].concat(), &mut text);
    if decoded { text.into() } else { name.into() }
}

struct Table<'a> {
    text: &'a [u8],
    keys: Vec<ColumnKey>,
    /// Each ends at the last row that had a value for it.
    columns: Vec<Vec<Span>>,
    by_key: AHashMap<ColumnKey, usize>,
    /// The column after the last one filled: features mostly list their properties in one order.
    likely: usize,
    row: usize,
}

enum Member {
    Type,
    Geometry,
    Properties,
    Crs,
    /// A member of this name, which makes the object a geometry unless it has one.
    Coordinates(&'static [u8]),
    /// A box, which the covering column replaces.
    Box,
    Column(usize),
}

impl<'a> Table<'a> {
    /// Adds a feature's values, appends its geometry, and says whether it has one and what CRS it names.
    fn feature(
        &mut self,
        text: &'a [u8],
        geometry: &mut Geometry<'a>,
        wkb: &mut Vec<u8>,
    ) -> Result<(bool, Option<&'a [u8]>), Invalid> {
        let mut parser = Jiter::new(text).with_allow_inf_nan();
        let (mut present, mut crs, mut bare, mut is_feature) = (None, None, Vec::new(), false);
        let mut next = parser.next_object_bytes()?.map(|name| self.member(name));
        while let Some(member) = next {
            match member {
                Member::Type => is_feature |= raw_value(&mut parser)?.eq_ignore_ascii_case(b"\"Feature\""),
                Member::Geometry if present.is_some() => return Err(Invalid("it has two geometries".into())),
                Member::Geometry => (present, crs) = (Some(geometry.write(&mut parser, wkb)?), geometry.crs.or(crs)),
                Member::Properties => is_feature |= self.properties(&mut parser).map(|()| true)?,
                Member::Crs => crs = Some(raw_value(&mut parser)?),
                Member::Coordinates(name) => bare.push((name, raw_value(&mut parser)?)),
                Member::Box => parser.next_skip()?,
                Member::Column(column) => self.fill(column, raw_value(&mut parser)?),
            }
            next = parser.next_key_bytes()?.map(|name| self.member(name));
        }
        for (name, value) in bare.extract_if(.., |_| present.is_some()) {
            let column = self.column(name, true);
            self.fill(column, value);
        }
        match present {
            None if !bare.is_empty() => Ok((geometry.write(&mut Jiter::new(text).with_allow_inf_nan(), wkb)?, crs)),
            None if !is_feature => Err(Invalid("it is neither a feature nor a geometry".into())),
            _ => Ok((present == Some(true), crs)),
        }
    }

    fn member(&mut self, name: &[u8]) -> Member {
        match name {
            b"type" => Member::Type,
            b"geometry" => Member::Geometry,
            b"properties" => Member::Properties,
            b"crs" => Member::Crs,
            b"coordinates" => Member::Coordinates(b"coordinates"),
            b"geometries" => Member::Coordinates(b"geometries"),
            b"bbox" => Member::Box,
            _ => Member::Column(self.column(name, true)),
        }
    }

    fn properties(&mut self, parser: &mut Jiter<'a>) -> Result<(), Invalid> {
        if parser.peek()? != Peek::Object {
            // Some writers spell "no properties" as an empty array.
            let value = raw_value(parser)?;
            if !matches!(value, b"null" | b"[]") {
                let column = self.column(b"properties", true);
                self.fill(column, value);
            }
            return Ok(());
        }
        let mut next = parser.next_object_bytes()?.map(|name| self.column(&unescaped(name), false));
        while let Some(column) = next.filter(|_| self.keys.len() <= limits::COLUMNS) {
            self.fill(column, raw_value(parser)?);
            next = parser.next_key_bytes()?.map(|name| self.column(&unescaped(name), false));
        }
        Ok(())
    }

    /// The column for a name: a further one if this row has already filled the first.
    #[inline]
    fn column(&mut self, name: &[u8], member: bool) -> usize {
        let is_free = |table: &Self, column: usize| table.columns[column].len() <= table.row;
        if self.keys.get(self.likely).is_some_and(|key| key.name == name && key.member == member && key.repeat == 0)
            && is_free(self, self.likely)
        {
            return self.likely;
        }
        let mut key = ColumnKey { name: name.into(), member, repeat: 0 };
        while let Some(&column) = self.by_key.get(&key) {
            if is_free(self, column) {
                return column;
            }
            key.repeat += 1;
        }
        self.by_key.insert(key.clone(), self.keys.len());
        self.keys.push(key);
        self.columns.push(Vec::new());
        self.keys.len() - 1
    }

    #[inline]
    fn fill(&mut self, column: usize, value: &[u8]) {
        self.columns[column].resize(self.row, Span::NULL);
        self.columns[column].push(if value == b"null" { Span::NULL } else { Span::of(value, self.text) });
        self.likely = column + 1;
    }
}
