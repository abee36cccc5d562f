//! Boxes of geometries whose edges are great-circle arcs, which bulge toward the poles past their vertices.

use super::Rect;
use super::wkb::{POLYGON, for_each_run};

/// An ellipsoid's geodesics rise a little higher than a sphere's.
const ELLIPSOID_MARGIN: f64 = 0.01;

impl super::Edges {
    /// The box of a geometry with such edges, from the box of its vertices.
    #[inline]
    pub(crate) fn box_of(self, wkb: &[u8], vertices: Rect) -> Rect {
        if self == Self::Planar { vertices } else { spherical_box(wkb, vertices) }
    }
}

/// Widens the box of a geometry's vertices to hold its arcs. One that crosses the antimeridian spans all longitudes.
fn spherical_box(wkb: &[u8], vertices: Rect) -> Rect {
    let mut rect = vertices;
    let _already_scanned = for_each_run(wkb, |run| {
        let (points, mut turned) = (run.points(wkb), 0.0);
        for (from, to) in points.clone().zip(points.skip(1)) {
            let step = to[0] - from[0];
            if step.abs() > 180.0 {
                (rect.xmin, rect.xmax) = (rect.xmin.min(-180.0), rect.xmax.max(180.0));
                turned -= step.signum();
            }
            if let Some(peak) = peak_latitude(from, to) {
                let nearest = if peak > 0.0 { from[1].max(to[1]) } else { from[1].min(to[1]) };
                rect.add(from[0], (peak + (peak - nearest) * ELLIPSOID_MARGIN).clamp(-90.0, 90.0));
            }
        }
        // A ring that goes once around the world holds the nearer pole.
        if run.header.kind.base == POLYGON && turned != 0.0 {
            rect.add(0.0, 90f64.copysign(vertices.ymin + vertices.ymax));
        }
    });
    rect
}

/// The latitude of the great circle's highest or lowest point, if the arc passes it.
fn peak_latitude(from: [f64; 2], to: [f64; 2]) -> Option<f64> {
    let unit = |[longitude, latitude]: [f64; 2]| {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            (longitude.to_radians().sin_cos(), latitude.to_radians().sin_cos());
        [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
    };
    let (a, b) = (unit(from), unit(to));
    let normal = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
    let climb = |point: [f64; 3]| normal[0] * point[1] - normal[1] * point[0];
    (climb(a) * climb(b) < 0.0)
        .then(|| normal[0].hypot(normal[1]).atan2(normal[2].abs()).to_degrees().copysign(climb(a)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{repair::from_text, wkb::scan};

    fn bounds(text: &str) -> [f64; 4] {
        let mut wkb = Vec::new();
        from_text(text.as_bytes(), &mut wkb).unwrap();
        spherical_box(&wkb, scan(&wkb).unwrap().rect).bounds().unwrap()
    }

    #[test]
    fn arcs_bulge_cross_the_antimeridian_and_hold_poles() {
        let [_, south, _, north] = bounds("LINESTRING (-45 45, 45 45)");
        assert!(south == 45.0 && (54.73..54.9).contains(&north), "{north}");
        assert_eq!(bounds("LINESTRING (170 0, -170 0)"), [-180.0, 0.0, 180.0, 0.0]);
        assert_eq!(bounds("POLYGON ((0 -70, 120 -70, -120 -70, 0 -70))"), [-180.0, -90.0, 180.0, -70.0]);
        assert_eq!(bounds("LINESTRING (0 10, 1 20)"), [0.0, 10.0, 1.0, 20.0]);
    }
}
