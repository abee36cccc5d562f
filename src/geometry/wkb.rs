//! Reading well-known binary: ISO or extended, in either byte order.

use std::ops::Range;

use super::Rect;
use crate::run::limits::GEOMETRY_DEPTH;

pub const POINT: u32 = 1;
pub const LINE: u32 = 2;
pub const POLYGON: u32 = 3;
pub const MULTI_POINT: u32 = 4;
pub const MULTI_LINE: u32 = 5;
pub const MULTI_POLYGON: u32 = 6;
pub const COLLECTION: u32 = 7;
pub(crate) const CIRCULAR: u32 = 8;
pub(crate) const POLYHEDRAL: u32 = 15;
pub(crate) const TIN: u32 = 16;
pub(crate) const TRIANGLE: u32 = 17;

pub const TYPE_NAMES: [&str; 7] =
    ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"];

/// Why bytes are not a geometry. Each reads on from "the geometry".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WkbError {
    #[error("is cut off")]
    CutOff,
    #[error("is not well-known binary")]
    Unknown,
    #[error("nests deeper than the limit of {GEOMETRY_DEPTH} levels")]
    TooDeep,
}

/// A geometry's type and dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    pub base: u32,
    pub z: bool,
    pub m: bool,
}

impl Kind {
    pub fn from_code(code: u32) -> Self {
        Self { base: code % 1000, z: (code / 1000) & 1 == 1, m: (code / 1000) & 2 == 2 }
    }

    /// The ISO type code.
    pub fn code(self) -> u32 {
        self.base + 1000 * u32::from(self.z) + 2000 * u32::from(self.m)
    }

    /// The bytes of one coordinate.
    pub fn stride(self) -> usize {
        8 * (2 + usize::from(self.z) + usize::from(self.m))
    }

    /// GeoParquet's name for it, as `Polygon Z`.
    pub fn name(self) -> String {
        let base = TYPE_NAMES.get((self.base as usize).wrapping_sub(1)).unwrap_or(&"Unknown");
        format!("{base}{}", ["", " Z", " M", " ZM"][(self.code() / 1000) as usize])
    }

    /// Appends the start of a little-endian ISO geometry.
    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let [a, b, c, d] = self.code().to_le_bytes();
        out.extend_from_slice(&[1, a, b, c, d]);
    }

    /// Appends the start of a geometry that has `count` parts, rings or points.
    #[inline]
    pub(crate) fn write_counted(self, count: usize, out: &mut Vec<u8>) {
        self.write(out);
        out.extend_from_slice(&(count as u32).to_le_bytes());
    }
}

/// A set of the 28 kinds that GeoParquet knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u32);

impl Kinds {
    #[inline]
    fn bit(kind: Kind) -> u32 {
        1 << (16 * u32::from(kind.m) + 8 * u32::from(kind.z) + kind.base % 8)
    }

    #[inline]
    pub fn add(&mut self, kind: Kind) {
        self.0 |= Self::bit(kind);
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.0 & Self::bit(kind) != 0
    }

    /// Adds the kind of a little-endian ISO geometry.
    #[inline]
    pub fn add_wkb(&mut self, wkb: &[u8]) {
        if let [1, a, b, c, d, ..] = *wkb {
            self.add(Kind::from_code(u32::from_le_bytes([a, b, c, d])));
        }
    }

    pub fn join(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        (0..32).filter(move |bit| self.0 >> bit & 1 == 1).map(|bit| Kind::from_code(bit / 8 * 1000 + bit % 8))
    }

    pub fn names(self) -> Vec<String> {
        self.iter().map(Kind::name).collect()
    }
}

/// The start of a geometry or of one of its members.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub kind: Kind,
    pub big_endian: bool,
    /// Whether it has PostGIS's flags in place of an ISO code.
    pub extended: bool,
}

/// A run of coordinates: a point, a line or a ring.
#[derive(Clone, Debug)]
pub struct Run {
    pub header: Header,
    /// Which ring of its polygon it is. The outer ring is 0.
    pub ring: u32,
    /// Where its coordinates are in the WKB.
    pub bytes: Range<usize>,
}

impl Run {
    #[inline]
    pub fn points<'a>(&self, wkb: &'a [u8]) -> impl ExactSizeIterator<Item = [f64; 2]> + Clone + use<'a> {
        let big_endian = self.header.big_endian;
        let point = move |bytes: &[u8]| [number(bytes, 0, big_endian), number(bytes, 8, big_endian)];
        wkb[self.bytes.clone()].chunks_exact(self.header.kind.stride()).map(point)
    }
}

#[inline]
pub(crate) fn number(bytes: &[u8], at: usize, big_endian: bool) -> f64 {
    let bytes = bytes[at..at + 8].try_into().unwrap_or_default();
    if big_endian { f64::from_be_bytes(bytes) } else { f64::from_le_bytes(bytes) }
}

/// What a walk meets, in the order of the bytes.
pub enum Step {
    /// A geometry starts, with the number of its rings or members if it has any.
    Start(Header, Option<u32>),
    Run(Run),
}

/// Walks a geometry, and returns how many bytes it took.
#[inline]
pub fn walk(wkb: &[u8], mut visit: impl FnMut(Step)) -> Result<usize, WkbError> {
    let mut cursor = Cursor { wkb, at: 0 };
    cursor.geometry(0, &mut visit).map(|_| cursor.at)
}

/// Calls `visit` for each point, line and ring.
pub fn for_each_run(wkb: &[u8], mut visit: impl FnMut(Run)) -> Result<usize, WkbError> {
    walk(wkb, |step| {
        if let Step::Run(run) = step {
            visit(run);
        }
    })
}

struct Cursor<'a> {
    wkb: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    #[inline]
    fn take(&mut self, bytes: usize) -> Result<Range<usize>, WkbError> {
        let range = self.at..self.at.checked_add(bytes).filter(|end| *end <= self.wkb.len()).ok_or(WkbError::CutOff)?;
        self.at = range.end;
        Ok(range)
    }

    #[inline]
    fn count(&mut self, big_endian: bool) -> Result<u32, WkbError> {
        let bytes = self.wkb[self.take(4)?].try_into().unwrap_or_default();
        Ok(if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    #[inline]
    fn header(&mut self) -> Result<Header, WkbError> {
        const Z: u32 = 1 << 31;
        const M: u32 = 1 << 30;
        const SRID: u32 = 1 << 29;
        let order = self.wkb[self.take(1)?.start];
        let code = self.count(order == 0)?;
        let iso = code & !(Z | M | SRID);
        let kind = Kind::from_code(iso);
        if order > 1 || iso >= 4000 || !matches!(kind.base, 1..=12 | POLYHEDRAL..=TRIANGLE) {
            return Err(WkbError::Unknown);
        }
        if code & SRID != 0 {
            self.take(4)?;
        }
        let kind = Kind { z: kind.z || code & Z != 0, m: kind.m || code & M != 0, ..kind };
        Ok(Header { kind, big_endian: order == 0, extended: iso != code })
    }

    #[inline]
    fn run(&mut self, header: Header, ring: u32) -> Result<Step, WkbError> {
        let points = if header.kind.base == POINT { 1 } else { self.count(header.big_endian)? };
        Ok(Step::Run(Run { header, ring, bytes: self.take((points as usize).saturating_mul(header.kind.stride()))? }))
    }

    fn geometry(&mut self, depth: usize, visit: &mut impl FnMut(Step)) -> Result<u32, WkbError> {
        let header = self.header()?;
        let base = header.kind.base;
        if matches!(base, POINT | LINE | CIRCULAR) {
            visit(Step::Start(header, None));
            visit(self.run(header, 0)?);
            return Ok(base);
        }
        let count = self.count(header.big_endian)?;
        visit(Step::Start(header, Some(count)));
        for index in 0..count {
            if matches!(base, POLYGON | TRIANGLE) {
                visit(self.run(header, index)?);
            } else if depth >= GEOMETRY_DEPTH {
                return Err(WkbError::TooDeep);
            } else {
                let member = self.geometry(depth + 1, visit)?;
                let belongs = match base {
                    MULTI_POINT..=MULTI_POLYGON => member == base - 3,
                    POLYHEDRAL | TIN => matches!(member, POLYGON | TRIANGLE),
                    _ => true,
                };
                if !belongs {
                    return Err(WkbError::Unknown);
                }
            }
        }
        Ok(base)
    }
}

/// What one pass over a geometry finds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scan {
    pub rect: Rect,
    pub kind: Kind,
    /// Whether any part has heights, or measures.
    pub z: bool,
    pub m: bool,
    pub curves: bool,
    /// Whether it holds a TIN, a triangle or a polyhedral surface.
    pub surfaces: bool,
    /// Whether it is anything but little-endian ISO WKB that ends with its last byte.
    pub irregular: bool,
}

#[inline(always)]
pub fn scan(wkb: &[u8]) -> Result<Scan, WkbError> {
    // Plain points are so common, and so small, that walking one would cost several times what reading it does.
    let (21, [1, 1, 0, 0, 0, ..]) = (wkb.len(), wkb) else { return scan_by_walking(wkb) };
    let [x, y] = [number(wkb, 5, false), number(wkb, 13, false)];
    let rect = if x.is_nan() || y.is_nan() { Rect::EMPTY } else { Rect::from_bounds([x, y, x, y]) };
    Ok(Scan { rect, kind: Kind { base: POINT, z: false, m: false }, ..Scan::default() })
}

#[inline]
fn scan_by_walking(wkb: &[u8]) -> Result<Scan, WkbError> {
    let mut found = Scan::default();
    let length = walk(wkb, |step| match step {
        Step::Start(header, _) => {
            if found.kind.base == 0 {
                found.kind = header.kind;
            }
            found.z |= header.kind.z;
            found.m |= header.kind.m;
            found.curves |= (CIRCULAR..POLYHEDRAL).contains(&header.kind.base);
            found.surfaces |= header.kind.base >= POLYHEDRAL;
            found.irregular |= header.big_endian || header.extended;
        }
        Step::Run(run) => {
            let mut rect = found.rect;
            if run.header.kind.stride() == 16 && !run.header.big_endian {
                // The usual case, with a stride that the compiler knows.
                let points = wkb[run.bytes].as_chunks::<16>().0;
                points.iter().for_each(|point| rect.add(number(point, 0, false), number(point, 8, false)));
            } else {
                run.points(wkb).for_each(|[x, y]| rect.add(x, y));
            }
            found.rect = rect;
        }
    })?;
    found.irregular |= length != wkb.len();
    if found.rect.is_empty() {
        found.rect = Rect::EMPTY;
    }
    Ok(found)
}

/// Twice the area of a ring: positive when it runs counterclockwise.
pub(crate) fn signed_area(mut points: impl Iterator<Item = [f64; 2]>) -> f64 {
    // Measured from the first point, which keeps small rings far from the origin exact enough.
    let Some([x0, y0]) = points.next() else { return 0.0 };
    let step =
        |(sum, [px, py]): (f64, [f64; 2]), [x, y]: [f64; 2]| (sum + px * (y - y0) - py * (x - x0), [x - x0, y - y0]);
    points.fold((0.0, [0.0; 2]), step).0
}
