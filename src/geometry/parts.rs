//! A geometry read from text, gathered part by part. It waits here, since one late height makes the whole 3D.

use super::wkb::Kind;

enum Part {
    Start(u32),
    Count(u32),
    Position([f64; 4]),
}

/// The parts of one geometry in WKB's order.
#[derive(Default)]
pub struct Parts {
    parts: Vec<Part>,
    /// The fewest and the most numbers in a position.
    dimensions: (usize, usize),
}

impl Parts {
    #[inline]
    pub fn clear(&mut self) {
        self.parts.clear();
        self.dimensions = (4, 2);
    }

    /// Starts a geometry, or a member of one, of this WKB type.
    #[inline]
    pub fn start(&mut self, base: u32) {
        self.parts.push(Part::Start(base));
    }

    #[inline]
    pub fn has_just_started(&self, base: u32) -> bool {
        matches!(self.parts.last(), Some(Part::Start(last)) if *last == base)
    }

    /// Adds a count of points, rings or members, and gives its place for [`Parts::recount`].
    #[inline]
    pub fn count(&mut self, count: usize) -> usize {
        self.parts.push(Part::Count(count as u32));
        self.parts.len() - 1
    }

    #[inline]
    pub fn recount(&mut self, place: usize, count: usize) {
        self.parts[place] = Part::Count(count as u32);
    }

    /// Adds a position with `count` numbers. One with none is that of an empty point.
    #[inline]
    pub fn position(&mut self, numbers: [f64; 4], count: usize) {
        if count > 0 {
            self.dimensions = (self.dimensions.0.min(count), self.dimensions.1.max(count));
        }
        self.parts.push(Part::Position(if count > 0 { numbers } else { [f64::NAN; 4] }));
    }

    /// Whether there are positions with heights and positions without.
    pub fn has_gaps(&self) -> bool {
        self.dimensions.0 < self.dimensions.1
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        let dimensions = self.dimensions.1;
        for part in &self.parts {
            match part {
                Part::Start(base) => Kind { base: *base, z: dimensions > 2, m: dimensions > 3 }.write(out),
                Part::Count(count) => out.extend_from_slice(&count.to_le_bytes()),
                Part::Position(numbers) => {
                    out.extend_from_slice(&numbers.map(f64::to_le_bytes).as_flattened()[..8 * dimensions])
                }
            }
        }
    }
}
