//! The operations on single geometries that GDAL and GEOS do: reading text, cutting curves, repairing, intersecting.

use super::Rect;
use super::rewrite::{Rewrite, surfaces_as_multipolygon};
use super::wkb::{Kind, POLYGON, Scan, scan};
use crate::ffi::Shape;

pub fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let digits =
        |pair: &[u8]| Some((char::from(pair[0]).to_digit(16)? * 16 + char::from(*pair.get(1)?).to_digit(16)?) as u8);
    text.chunks(2).map(digits).collect()
}

/// The SRID in PostGIS's extended WKB.
pub fn srid_of(wkb: &[u8]) -> Option<u32> {
    match *wkb {
        [1, _, _, _, flags, a, b, c, d, ..] if flags & 0x20 != 0 => Some(u32::from_le_bytes([a, b, c, d])),
        [0, flags, _, _, _, a, b, c, d, ..] if flags & 0x20 != 0 => Some(u32::from_be_bytes([a, b, c, d])),
        _ => None,
    }
}

/// Appends WKT, PostGIS's EWKT or hexadecimal WKB as WKB. Returns the SRID that EWKT names, or `None` on failure.
pub fn from_text(text: &[u8], out: &mut Vec<u8>) -> Option<Option<u32>> {
    let text = text.trim_ascii();
    if text.starts_with(b"00") || text.starts_with(b"01") {
        let wkb = from_hex(text)?;
        out.extend_from_slice(&wkb);
        return Some(srid_of(&wkb));
    }
    let (srid, wkt) = match text.split_at_checked(5) {
        Some((start, rest)) if start.eq_ignore_ascii_case(b"SRID=") => {
            let end = memchr::memchr(b';', rest)?;
            (Some(str::from_utf8(&rest[..end]).ok()?.parse().ok()?), &rest[end + 1..])
        }
        _ => (None, text),
    };
    Shape::from_wkt(wkt)?.write_wkb(out);
    Some(srid)
}

/// Appends a geometry as little-endian ISO WKB of GeoParquet's seven types, and gives the scan of it as it was.
pub fn write_plain(wkb: &[u8], out: &mut Vec<u8>) -> Result<Scan, String> {
    let found = scan(wkb).map_err(|cause| cause.to_string())?;
    let mut straight = None;
    if found.curves {
        // GDAL reads PostGIS's extended form only in part, so that goes first.
        let mut iso = Vec::new();
        Rewrite::default().apply(wkb, &mut iso).map_err(|cause| cause.to_string())?;
        straight = Some(wkb_of(
            &Shape::from_wkb(&iso)
                .and_then(|shape| shape.linear())
                .ok_or("has a curve that cannot be cut into segments")?,
        ));
    }
    let wkb = straight.as_deref().unwrap_or(wkb);
    let written = if found.surfaces { surfaces_as_multipolygon(wkb, out) } else { Rewrite::default().apply(wkb, out) };
    written.map(|()| found).map_err(|cause| cause.to_string())
}

/// The scan of a geometry as it would be written.
pub fn plain_scan(wkb: &[u8]) -> Option<Scan> {
    let mut plain = Vec::new();
    scan(wkb)
        .ok()
        .filter(|found| !found.curves && !found.surfaces)
        .or_else(|| write_plain(wkb, &mut plain).ok().and_then(|_| scan(&plain).ok()))
}

pub enum Validity {
    Valid,
    Repaired(Vec<u8>),
    Beyond,
}

pub fn make_valid(wkb: &[u8]) -> Validity {
    match Shape::from_wkb(wkb) {
        Some(shape) if shape.is_valid() => Validity::Valid,
        shape => shape
            .and_then(|shape| shape.made_valid())
            .map_or(Validity::Beyond, |valid| Validity::Repaired(wkb_of(&valid))),
    }
}

/// Whether a geometry, whose box is `rect`, touches `window`. One that GEOS cannot judge counts by its box.
pub fn touches(wkb: &[u8], rect: &Rect, window: &Rect) -> bool {
    if !rect.touches(window) || window.holds(rect) {
        return rect.touches(window);
    }
    let Rect { xmin, ymin, xmax, ymax } = *window;
    // Only the part of the window near the geometry matters, and that part is finite.
    let (xmin, xmax) = (xmin.max(rect.xmin - 1.0), xmax.min(rect.xmax + 1.0));
    let mut frame = Vec::new();
    Kind { base: POLYGON, ..Kind::default() }.write_counted(1, &mut frame);
    frame.extend(5u32.to_le_bytes());
    frame.extend([xmin, ymin, xmax, ymin, xmax, ymax, xmin, ymax, xmin, ymin].into_iter().flat_map(f64::to_le_bytes));
    Shape::from_wkb(wkb)
        .zip(Shape::from_wkb(&frame))
        .and_then(|(shape, frame)| shape.intersects(&frame))
        .unwrap_or(true)
}

fn wkb_of(shape: &Shape) -> Vec<u8> {
    let mut wkb = Vec::new();
    shape.write_wkb(&mut wkb);
    wkb
}
