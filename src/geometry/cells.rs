//! Numbering places: along a Hilbert curve, and by the cells of z2, quadkey and H3 grids.

use super::Rect;

/// For each of the curve's four orientations and four bits of x and y: eight bits of the index, and the next orientation.
const HILBERT_STEPS: [u16; 1024] = {
    let mut table = [0; 1024];
    let mut entry = 0;
    while entry < 1024 {
        let (mut swapped, mut flipped, mut index) = (entry >> 9 & 1, entry >> 8 & 1, 0);
        let mut bit = 4;
        while bit > 0 {
            bit -= 1;
            let (x, y) = ((entry >> (4 + bit) & 1) ^ flipped, (entry >> bit & 1) ^ flipped);
            let (x, y) = if swapped == 1 { (y, x) } else { (x, y) };
            index = index << 2 | ((3 * x) ^ y);
            if y == 0 {
                flipped ^= x;
                swapped ^= 1;
            }
        }
        table[entry] = (swapped << 9 | flipped << 8 | index) as u16;
        entry += 1;
    }
    table
};

/// The position of a cell along the Hilbert curve through a grid of 2³² by 2³².
#[inline]
fn hilbert_index(x: u32, y: u32) -> u64 {
    let (mut orientation, mut index) = (0, 0);
    for shift in [28, 24, 20, 16, 12, 8, 4, 0] {
        let step = HILBERT_STEPS[orientation | (x as usize >> shift & 15) << 4 | y as usize >> shift & 15];
        index = index << 8 | u64::from(step & 255);
        orientation = usize::from(step & 0x300);
    }
    index
}

/// A Hilbert curve stretched over an extent.
#[derive(Clone, Copy)]
pub struct Hilbert {
    origin: [f64; 2],
    scale: [f64; 2],
}

impl Hilbert {
    pub fn over(extent: &Rect) -> Self {
        let scale = |span: f64| if span > 0.0 { f64::from(u32::MAX) / span } else { 0.0 };
        Self {
            origin: [extent.xmin, extent.ymin],
            scale: [scale(extent.xmax - extent.xmin), scale(extent.ymax - extent.ymin)],
        }
    }

    /// The key of a place. One that is NaN comes after all others.
    #[inline]
    pub fn key(&self, place: [f64; 2]) -> u64 {
        let step = |axis: usize| ((place[axis] - self.origin[axis]) * self.scale[axis]) as u32;
        // Sorting looks only at a key's upper bits, so the last place stays clear of the top in those too.
        if place[0].is_nan() { u64::MAX } else { hilbert_index(step(0), step(1)).min(u64::MAX << 12) }
    }
}

/// Interleaves the step numbers of two fractions from 0 to 1, with x in the lowest bit.
fn interleaved(x: f64, y: f64, bits_each: usize) -> u64 {
    let steps = 1u64 << bits_each;
    let [x, y] = [x, y].map(|fraction| ((fraction * steps as f64) as u64).min(steps - 1));
    (0..bits_each).fold(0, |cell, bit| cell | (x >> bit & 1) << (2 * bit) | (y >> bit & 1) << (2 * bit + 1))
}

/// How far east of the antimeridian a longitude is, from 0 to 1. One such as 200 is the same as -160.
fn eastward(longitude: f64) -> f64 {
    let fraction = (longitude + 180.0) / 360.0;
    if (-1e-9..=1.0 + 1e-9).contains(&fraction) { fraction } else { fraction.rem_euclid(1.0) }
}

pub fn z2([longitude, latitude]: [f64; 2], bits: usize) -> u64 {
    interleaved(eastward(longitude), (latitude + 90.0) / 180.0, bits / 2)
}

pub fn z2_text(cell: u64, bits: usize) -> String {
    format!("{cell:0width$}", width = ((1u64 << bits) - 1).to_string().len())
}

pub fn quadkey([longitude, latitude]: [f64; 2], zoom: usize) -> u64 {
    let mercator = latitude.clamp(-89.0, 89.0).to_radians().tan().asinh();
    interleaved(eastward(longitude), 0.5 - mercator / std::f64::consts::TAU, zoom)
}

pub fn quadkey_text(cell: u64, zoom: usize) -> String {
    std::iter::once('q')
        .chain((0..zoom).rev().map(|level| char::from(b'0' + (cell >> (2 * level) & 3) as u8)))
        .collect()
}

pub fn h3([longitude, latitude]: [f64; 2], resolution: usize) -> Option<u64> {
    Some(h3o::LatLng::new(latitude, longitude).ok()?.to_cell((resolution as u8).try_into().ok()?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_visits_every_cell_by_single_steps() {
        for shift in [0, 13, 26] {
            let mut cells: Vec<(u32, u32)> = (0..64).flat_map(|x| (0..64).map(move |y| (x, y))).collect();
            cells.sort_by_key(|(x, y)| hilbert_index(x << shift, y << shift));
            assert!(cells.windows(2).all(|pair| pair[0].0.abs_diff(pair[1].0) + pair[0].1.abs_diff(pair[1].1) == 1));
        }
    }

    #[test]
    fn cells_have_their_published_names() {
        assert_eq!(z2_text(z2([-100.236523, 23.0], 8), 8), "141");
        assert_eq!(z2_text(z2([180.0, 90.0], 4), 4), "15");
        assert_eq!(quadkey_text(quadkey([-0.128, 51.504], 6), 6), "q031313");
        assert_eq!(quadkey([200.0, 10.0], 5), quadkey([-160.0, 10.0], 5));
        assert_eq!(h3([-122.0553238, 37.3615593], 7), Some(0x87283472bffffff));
    }
}
