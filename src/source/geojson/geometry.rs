//! A GeoJSON geometry as WKB.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::geometry::Parts;
use crate::geometry::wkb::{self, TYPE_NAMES};
use crate::run::limits::{GEOMETRY_DEPTH, JSON_DEPTH};
use crate::values::json::raw_value;

/// Why a feature cannot be read.
pub struct Invalid(pub String);

impl From<JiterError> for Invalid {
    fn from(error: JiterError) -> Self {
        Self(match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                format!("a value nests deeper than the limit of {JSON_DEPTH} levels")
            }
            cause => format!("it is not valid GeoJSON: {cause}, {} bytes into it", error.index),
        })
    }
}

#[derive(Default)]
pub struct Geometry<'a> {
    pub parts: Parts,
    /// Its `crs` member.
    pub crs: Option<&'a [u8]>,
}

impl<'a> Geometry<'a> {
    /// Appends the geometry that `parser` is at, and says whether there is one.
    pub fn write(&mut self, parser: &mut Jiter<'a>, out: &mut Vec<u8>) -> Result<bool, Invalid> {
        self.parts.clear();
        self.crs = None;
        let present = self.object(parser, 0)?;
        self.parts.write(out);
        Ok(present)
    }

    fn object(&mut self, parser: &mut Jiter<'a>, depth: usize) -> Result<bool, Invalid> {
        if parser.peek()? == Peek::Null {
            return Ok(parser.known_null().map(|()| false)?);
        } else if depth > GEOMETRY_DEPTH {
            return Err(Invalid(format!("the geometry {}", wkb::WkbError::TooDeep)));
        }
        let (mut base, mut deferred, mut present) = (None, [None; 2], None);
        let known = |name: &[u8]| {
            ["type", "crs", "coordinates", "geometries"].into_iter().find(|known| known.as_bytes() == name)
        };
        let mut member = parser.next_object_bytes()?.map(known);
        while let Some(name) = member {
            match (name, base) {
                (Some("type"), _) => {
                    let name = parser.next_str()?;
                    let index = TYPE_NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
                    base =
                        Some(index.ok_or_else(|| Invalid(format!("'{name}' is not a type of geometry")))? as u32 + 1);
                }
                (Some("crs"), _) => self.crs = Some(raw_value(parser)?),
                // Some writers give every geometry both members, and leave one null.
                (Some(name), Some(base))
                    if present.is_none() && (name == "geometries") == (base == wkb::COLLECTION) =>
                {
                    present = Some(self.content(parser, base, depth)?)
                }
                (Some(name), _) => deferred[usize::from(name == "geometries")] = Some(raw_value(parser)?),
                _ => parser.next_skip()?,
            }
            member = parser.next_key_bytes()?.map(known);
        }
        let own = usize::from(base == Some(wkb::COLLECTION));
        match (present, base, deferred[own].or(deferred[1 - own])) {
            (Some(present), ..) => Ok(present),
            (None, Some(base), Some(text)) => self.content(&mut Jiter::new(text).with_allow_inf_nan(), base, depth),
            (None, None, None) => Ok(false),
            _ => Err(Invalid("the geometry lacks its type or its coordinates".into())),
        }
    }

    fn content(&mut self, parser: &mut Jiter<'a>, base: u32, depth: usize) -> Result<bool, Invalid> {
        if parser.peek()? == Peek::Null {
            return Ok(parser.known_null().map(|()| false)?);
        }
        self.parts.start(base);
        match base {
            wkb::POINT => self.position(parser)?,
            wkb::LINE => self.array(parser, Self::position)?,
            wkb::POLYGON => self.array(parser, |geometry, parser| geometry.array(parser, Self::position))?,
            _ => self.array(parser, |geometry, parser| {
                let present = if base == wkb::COLLECTION {
                    geometry.object(parser, depth + 1)
                } else {
                    geometry.content(parser, base - 3, depth)
                };
                present?.then_some(()).ok_or_else(|| Invalid("a part of the geometry is null".into()))
            })?,
        }
        Ok(true)
    }

    fn array(
        &mut self,
        parser: &mut Jiter<'a>,
        item: impl Fn(&mut Self, &mut Jiter<'a>) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        let (slot, mut count, mut next) = (self.parts.count(0), 0, parser.next_array()?);
        while next.is_some() {
            item(self, parser)?;
            (count, next) = (count + 1, parser.array_step()?);
        }
        self.parts.recount(slot, count);
        Ok(())
    }

    #[inline]
    fn position(&mut self, parser: &mut Jiter<'a>) -> Result<(), Invalid> {
        let (mut numbers, mut count, mut next) = ([0.0; 4], 0, parser.next_array()?);
        while let Some(peek) = next {
            *numbers.get_mut(count).ok_or_else(|| Invalid("a position has more than four numbers".into()))? = match peek
            {
                Peek::Null if count > 1 => parser.known_null().map(|()| f64::NAN)?,
                _ => parser.known_float(peek)?,
            };
            (count, next) = (count + 1, parser.array_step()?);
        }
        if count == 1 || count == 0 && !self.parts.has_just_started(wkb::POINT) {
            return Err(Invalid("a position has fewer than two numbers".into()));
        }
        self.parts.position(numbers, count);
        Ok(())
    }
}
