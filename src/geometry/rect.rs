//! A bounding box.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Rect {
    pub xmin: f64,
    pub ymin: f64,
    pub xmax: f64,
    pub ymax: f64,
}

impl Default for Rect {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Rect {
    /// The box of no coordinates, which touches nothing.
    pub const EMPTY: Self =
        Self { xmin: f64::INFINITY, ymin: f64::INFINITY, xmax: f64::NEG_INFINITY, ymax: f64::NEG_INFINITY };

    pub fn is_empty(&self) -> bool {
        !(self.xmin <= self.xmax && self.ymin <= self.ymax)
    }

    /// Grows to hold a point. NaN, which WKB uses for an empty point, changes nothing.
    #[inline]
    pub fn add(&mut self, x: f64, y: f64) {
        self.join(&Self { xmin: x, ymin: y, xmax: x, ymax: y });
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        // Plain comparisons compile to one instruction each, which `f64::min` does not.
        self.xmin = if other.xmin < self.xmin { other.xmin } else { self.xmin };
        self.ymin = if other.ymin < self.ymin { other.ymin } else { self.ymin };
        self.xmax = if other.xmax > self.xmax { other.xmax } else { self.xmax };
        self.ymax = if other.ymax > self.ymax { other.ymax } else { self.ymax };
    }

    pub fn around<'a>(boxes: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::EMPTY;
        boxes.into_iter().for_each(|rect| all.join(rect));
        all
    }

    /// The middle, where there is a finite one.
    pub fn centre(&self) -> Option<[f64; 2]> {
        let centre = [self.xmin / 2.0 + self.xmax / 2.0, self.ymin / 2.0 + self.ymax / 2.0];
        (centre[0].is_finite() && centre[1].is_finite()).then_some(centre)
    }

    pub fn area(&self) -> f64 {
        if self.is_empty() { 0.0 } else { (self.xmax - self.xmin) * (self.ymax - self.ymin) }
    }

    pub fn touches(&self, other: &Self) -> bool {
        self.xmin <= other.xmax && other.xmin <= self.xmax && self.ymin <= other.ymax && other.ymin <= self.ymax
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.xmin <= other.xmin && other.xmax <= self.xmax && self.ymin <= other.ymin && other.ymax <= self.ymax
    }

    /// West, south, east and north, where all four are finite.
    pub fn bounds(&self) -> Option<[f64; 4]> {
        Some([self.xmin, self.ymin, self.xmax, self.ymax]).filter(|sides| sides.iter().all(|side| side.is_finite()))
    }

    pub fn from_bounds([xmin, ymin, xmax, ymax]: [f64; 4]) -> Self {
        Self { xmin, ymin, xmax, ymax }
    }

    /// Whether it lies within the range of longitudes and latitudes, give or take a rounding error.
    pub fn is_in_degrees(&self) -> bool {
        const SLACK: f64 = 1e-9;
        Self::from_bounds([-180.0 - SLACK, -90.0 - SLACK, 180.0 + SLACK, 90.0 + SLACK]).holds(self)
    }

    /// The smallest box of 32-bit floats that holds this one.
    #[inline]
    pub fn rounded_outward(&self) -> [f32; 4] {
        #[inline]
        fn down(value: f64) -> f32 {
            // Stepping the bits by arithmetic avoids a branch that is taken at random.
            let near = value as f32;
            let step = i32::from(f64::from(near) > value) * if near.is_sign_negative() { 1 } else { -1 };
            f32::from_bits(near.to_bits().wrapping_add_signed(step))
        }
        [down(self.xmin), down(self.ymin), -down(-self.xmax), -down(-self.ymax)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_gives_the_tightest_box_that_holds_the_point() {
        let mut random = fastrand::Rng::with_seed(1);
        let edge_cases = [0.0, -0.0, 1e-300, -1e-300, 1e300, -1e300, 1.5];
        let any = std::iter::repeat_with(|| f64::from_bits(random.u64(..))).filter(|value| value.is_finite());
        for value in edge_cases.into_iter().chain(any.take(20_000)) {
            let [low, _, high, _] = Rect::from_bounds([value; 4]).rounded_outward();
            assert!(f64::from(low) <= value && value < f64::from(low.next_up()), "{value}");
            assert!(f64::from(high) >= value && value > f64::from(high.next_down()), "{value}");
        }
        assert_eq!(Rect::EMPTY.rounded_outward(), [f32::INFINITY, f32::INFINITY, f32::NEG_INFINITY, f32::NEG_INFINITY]);
    }
}
