//! Sorting a shape's rings into polygons. The format only says that shells run clockwise and holes the other way.

use std::cell::OnceCell;

use robust::{Coord, orient2d};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::geometry::Rect;
use crate::geometry::wkb::{number, signed_area};

/// Each point-in-ring test on a ring this long is worth an index of its edges.
const INDEXED_FROM: usize = 256;

struct Ring<'a> {
    xy: &'a [[u8; 16]],
    rect: Rect,
    /// Twice the area, negative when the ring runs clockwise.
    area: f64,
    /// The span in y of each stretch of edges, so that a test looks only at those level with its point.
    stretches: OnceCell<Vec<(f64, f64)>>,
}

fn point(bytes: &[u8; 16]) -> [f64; 2] {
    [number(bytes, 0, false), number(bytes, 8, false)]
}

impl<'a> Ring<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let (xy, mut rect) = (bytes.as_chunks().0, Rect::EMPTY);
        xy.iter().map(point).for_each(|[x, y]| rect.add(x, y));
        Self { xy, rect, area: signed_area(xy.iter().map(point)), stretches: OnceCell::new() }
    }

    /// Whether a point is inside, or `None` if it is on the ring.
    fn encloses(&self, [x, y]: [f64; 2]) -> Option<bool> {
        let (count, step) = (self.xy.len(), self.xy.len().isqrt().max(INDEXED_FROM));
        let vertex = |index: usize| point(&self.xy[if index == count { 0 } else { index }]);
        let span = |start: usize| {
            (start..=count.min(start + step))
                .map(|index| vertex(index)[1])
                .fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)))
        };
        let stretches = self.stretches.get_or_init(|| (0..count).step_by(step).map(span).collect());
        let level = stretches.iter().enumerate().filter(|(_, (low, high))| (*low..=*high).contains(&y));
        let mut inside = false;
        for index in level.flat_map(|(stretch, _)| stretch * step..count.min((stretch + 1) * step)) {
            let ([ax, ay], [bx, by]) = (vertex(index), vertex(index + 1));
            if ay.min(by) <= y && y <= ay.max(by) {
                let side = orient2d(Coord { x: ax, y: ay }, Coord { x: bx, y: by }, Coord { x, y });
                if side == 0.0 && ax.min(bx) <= x && x <= ax.max(bx) {
                    return None;
                }
                inside ^= (ay > y) != (by > y) && (side > 0.0) == (by > ay);
            }
        }
        Some(inside)
    }

    /// Whether `inner` lies inside, judged by its first point that is not on this ring.
    fn holds(&self, inner: &Self) -> bool {
        let middles =
            inner.xy.windows(2).map(|pair| [0, 1].map(|axis| point(&pair[0])[axis].midpoint(point(&pair[1])[axis])));
        self.rect.holds(&inner.rect)
            && inner
                .xy
                .iter()
                .map(point)
                .chain(middles)
                .take(1000)
                .find_map(|point| self.encloses(point))
                .unwrap_or(true)
    }
}

/// The indices of each polygon's rings, its shell first, with shells and holes each in their stored order.
pub fn nest<'a>(rings: impl Iterator<Item = &'a [u8]>) -> Vec<Vec<usize>> {
    let rings: Vec<Ring> = rings.map(Ring::new).collect();
    let is_shell = |index: usize| rings[index].area < 0.0;
    let mut parents = smallest_around(&rings, is_shell, |index| !is_shell(index));
    // A hole in no shell means that the writer ignored the rule. Then nesting alone decides.
    if (0..rings.len()).any(|index| rings[index].area > 0.0 && parents[index].is_none()) {
        parents = smallest_around(&rings, |_| true, |_| true);
        let mut largest_first: Vec<usize> = (0..rings.len()).collect();
        largest_first.sort_by(|a, b| rings[*b].area.abs().total_cmp(&rings[*a].area.abs()));
        for index in largest_first {
            parents[index] = parents[index].filter(|parent| parents[*parent].is_none());
        }
    }
    let mut polygons: Vec<Vec<usize>> =
        (0..rings.len()).map(|index| Vec::from_iter(parents[index].is_none().then_some(index))).collect();
    parents
        .into_iter()
        .enumerate()
        .for_each(|(index, parent)| parent.into_iter().for_each(|parent| polygons[parent].push(index)));
    polygons.retain(|rings| !rings.is_empty());
    polygons
}

/// For each `inner` ring, the smallest larger `outer` ring that holds it.
fn smallest_around(rings: &[Ring], outer: impl Fn(usize) -> bool, inner: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
    let corners = |index: usize| {
        rings[index]
            .rect
            .bounds()
            .map(|sides| sides.map(|side| side.clamp(-1e150, 1e150)))
            .map(|[a, b, c, d]| ([a, b], [c, d]))
    };
    let boxed =
        |index: usize| corners(index).map(|(low, high)| GeomWithData::new(Rectangle::from_corners(low, high), index));
    let tree = OnceCell::new();
    let size = |index: usize| rings[index].area.abs();
    let around = |index: usize| {
        let tree = tree.get_or_init(|| {
            RTree::bulk_load((0..rings.len()).filter(|index| outer(*index)).filter_map(boxed).collect())
        });
        let near = tree.locate_in_envelope_intersecting(AABB::from_point(corners(index)?.0));
        let mut larger: Vec<usize> = near.map(|found| found.data).filter(|other| size(*other) > size(index)).collect();
        larger.sort_by(|a, b| size(*a).total_cmp(&size(*b)).then(a.cmp(b)));
        larger.into_iter().find(|other| rings[*other].holds(&rings[index]))
    };
    (0..rings.len()).map(|index| inner(index).then(|| around(index)).flatten()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(centre: f64, half: f64, clockwise: bool) -> Vec<u8> {
        let turn = if clockwise { 1.0 } else { -1.0 };
        let corners = [[-1.0, -1.0], [-turn, turn], [1.0, 1.0], [turn, -turn], [-1.0, -1.0]];
        corners.into_iter().flatten().flat_map(|offset: f64| (centre + offset * half).to_le_bytes()).collect()
    }

    fn nested(rings: &[Vec<u8>]) -> Vec<Vec<usize>> {
        nest(rings.iter().map(Vec::as_slice))
    }

    #[test]
    fn holes_find_their_shell_in_any_order_and_winding() {
        let island_in_a_lake = |shell: bool, hole: bool| {
            [
                square(0.0, 1.0, hole),
                square(50.0, 1.0, shell),
                square(0.0, 9.0, shell),
                square(0.0, 3.0, shell),
                square(0.0, 6.0, hole),
            ]
        };
        for (shell, hole) in [(true, false), (false, true), (false, false)] {
            assert_eq!(nested(&island_in_a_lake(shell, hole)), [vec![1], vec![2, 4], vec![3, 0]]);
        }
    }
}
