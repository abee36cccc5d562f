//! A placemark's geometry as WKB.

use super::super::xml::Element;
use crate::geometry::Parts;
use crate::geometry::wkb::{COLLECTION, LINE, POINT, POLYGON, WkbError};
use crate::run::limits::GEOMETRY_DEPTH;
use crate::run::units::excerpt;
use crate::run::{NoteKind, Notes};

/// Numbers, and how many of them there are.
type Position = ([f64; 4], usize);

/// The WKB type of an element that is a geometry. That of a group depends on its members.
fn base_of(element: Element) -> Option<u32> {
    Some(match element.name() {
        "Point" | "Model" => POINT,
        "LineString" | "LinearRing" | "Track" => LINE,
        "Polygon" | "LatLonBox" | "LatLonQuad" => POLYGON,
        "MultiGeometry" | "MultiTrack" | "MultiPoint" | "MultiLineString" | "MultiPolygon" => COLLECTION,
        _ => return None,
    })
}

pub fn is_shape(element: Element) -> bool {
    base_of(element).is_some()
}

#[derive(Default)]
pub struct Shapes {
    parts: Parts,
    closed_a_ring: bool,
    pub notes: Notes,
}

impl Shapes {
    /// Appends a placemark's geometry, and says whether it has one.
    pub fn write(&mut self, placemark: Element, out: &mut Vec<u8>) -> Result<bool, String> {
        self.parts.clear();
        self.closed_a_ring = false;
        let mut shapes = placemark.children().filter(|child| is_shape(*child));
        match (shapes.next(), shapes.next()) {
            (None, _) => return Ok(false),
            (Some(only), None) => self.shape(only, 0)?,
            _ => self.group(placemark, 0)?,
        }
        self.parts.write(out);
        self.notes.count(self.parts.has_gaps().into(), || NoteKind::MissingHeights);
        self.notes.count(self.closed_a_ring.into(), || NoteKind::RingsClosed);
        Ok(true)
    }

    fn group(&mut self, group: Element, depth: usize) -> Result<(), String> {
        if depth >= GEOMETRY_DEPTH {
            return Err(WkbError::TooDeep.to_string());
        }
        let mut members = group.children().filter(|child| is_shape(*child));
        let first = members.clone().next().and_then(base_of);
        let common = first.filter(|base| *base != COLLECTION && members.clone().all(|other| base_of(other) == first));
        self.parts.start(common.map_or(COLLECTION, |base| base + 3));
        self.parts.count(members.clone().count());
        members.try_for_each(|member| self.shape(member, depth + 1))
    }

    fn shape(&mut self, shape: Element, depth: usize) -> Result<(), String> {
        let Some(base) = base_of(shape).filter(|base| *base != COLLECTION) else { return self.group(shape, depth) };
        self.parts.start(base);
        match (base, shape.name()) {
            (POINT, _) => match positions(shape)?[..] {
                [] => self.parts.position([0.0; 4], 0),
                [(numbers, count)] => self.parts.position(numbers, count),
                _ => return Err("is a point with several positions".into()),
            },
            (LINE, _) => self.run(positions(shape)?),
            (_, "Polygon") => {
                let rings = |side| shape.all(side).flat_map(|boundary| boundary.all("LinearRing"));
                let rings = rings("outerBoundaryIs").chain(rings("innerBoundaryIs")).map(positions);
                let mut rings = rings.collect::<Result<Vec<_>, _>>()?;
                rings.retain(|ring| !ring.is_empty());
                self.parts.count(rings.len());
                for ring in rings {
                    self.closed_a_ring |= self.ring(ring);
                }
            }
            _ => {
                self.parts.count(1);
                self.ring(positions(shape)?);
            }
        }
        Ok(())
    }

    /// Says whether the ring had to be closed, as viewers do.
    fn ring(&mut self, mut ring: Vec<Position>) -> bool {
        let gap = ring.first().zip(ring.last()).filter(|(first, last)| first.0[..2] != last.0[..2]).map(|ends| *ends.0);
        ring.extend(gap);
        self.run(ring);
        gap.is_some()
    }

    fn run(&mut self, run: Vec<Position>) {
        self.parts.count(run.len());
        run.into_iter().for_each(|(numbers, count)| self.parts.position(numbers, count));
    }
}

fn positions(shape: Element) -> Result<Vec<Position>, String> {
    let mut found = Vec::new();
    let joined = |parent: Element, names: &[&'static str]| {
        names.iter().filter_map(|name| Some(parent.child(name)?.text())).collect::<Vec<_>>().join(",")
    };
    match shape.name() {
        "Track" => shape
            .all("coord")
            .try_for_each(|place| tuples(&place.text().split_whitespace().collect::<Vec<_>>().join(","), &mut found))?,
        "Model" => shape
            .all("Location")
            .try_for_each(|place| tuples(&joined(place, &["longitude", "latitude", "altitude"]), &mut found))?,
        "LatLonBox" => [["east", "north"], ["east", "south"], ["west", "south"], ["west", "north"]]
            .iter()
            .try_for_each(|corner| tuples(&joined(shape, corner), &mut found))?,
        _ => shape.all("coordinates").try_for_each(|list| tuples(&list.text(), &mut found))?,
    }
    Ok(found)
}

/// Reads `x,y x,y,z …`. Writers also put spaces after the commas, and commas between whole positions.
fn tuples(text: &str, found: &mut Vec<Position>) -> Result<(), String> {
    let mut rest = text.as_bytes().trim_ascii();
    while !rest.is_empty() {
        let (start, mut numbers, mut count, mut was_tight) = (rest, [0.0; 4], 0, false);
        let refuse = || format!("has '{}' where a position should be", excerpt(start));
        loop {
            let length;
            (numbers[count], length) = fast_float2::parse_partial(rest).map_err(|_| refuse())?;
            let after = &rest[length..];
            let comma = after.trim_ascii_start().strip_prefix(b",");
            (count, rest) = (count + 1, comma.unwrap_or(after).trim_ascii_start());
            // In `1,2, 3,4` the spaces part the positions.
            let is_tight = comma.is_some_and(|after| after.len() == rest.len());
            let starts_a_pair = || {
                rest.split(u8::is_ascii_whitespace)
                    .next()
                    .is_some_and(|word| word[..word.len().saturating_sub(1)].contains(&b','))
            };
            let ends_pair =
                std::mem::replace(&mut was_tight, is_tight) && !is_tight && comma.is_some() && starts_a_pair();
            if comma.is_none() && !rest.is_empty() && rest.len() == after.len() {
                return Err(refuse());
            } else if comma.is_none() || ends_pair || count == 3 || rest.is_empty() {
                break;
            }
        }
        if count < 2 {
            return Err(refuse());
        }
        found.push((numbers, count));
    }
    Ok(())
}
