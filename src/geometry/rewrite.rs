//! Writing a geometry again as little-endian ISO WKB of GeoParquet's seven types, without touching x or y.

use super::wkb::{self, Kind, Step, WkbError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rewrite {
    pub drop_z: bool,
    pub drop_m: bool,
    pub promote_to_multi: bool,
}

impl Rewrite {
    /// Appends the rewritten geometry, which must hold no curves.
    pub fn apply(self, source: &[u8], out: &mut Vec<u8>) -> Result<(), WkbError> {
        let mut outermost = true;
        let walked = wkb::walk(source, |step| match step {
            Step::Start(header, count) => {
                let kind = self.kind(header.kind);
                if std::mem::take(&mut outermost) && self.promote_to_multi && kind.base <= wkb::POLYGON {
                    Kind { base: kind.base + 3, ..kind }.write_counted(1, out);
                }
                match count {
                    Some(count) => kind.write_counted(count as usize, out),
                    None => kind.write(out),
                }
            }
            Step::Run(run) => {
                let (from, to) = (run.header.kind, self.kind(run.header.kind));
                let points = source[run.bytes].chunks_exact(from.stride());
                if from.base != wkb::POINT {
                    out.extend_from_slice(&(points.len() as u32).to_le_bytes());
                }
                let kept = [Some(0), Some(8), to.z.then_some(16), to.m.then_some(from.stride() - 8)];
                for point in points {
                    for at in kept.into_iter().flatten() {
                        out.extend_from_slice(&wkb::number(point, at, run.header.big_endian).to_le_bytes());
                    }
                }
            }
        });
        walked.map(drop)
    }

    fn kind(self, kind: Kind) -> Kind {
        let base = match kind.base {
            wkb::TRIANGLE => wkb::POLYGON,
            wkb::POLYHEDRAL | wkb::TIN => wkb::MULTI_POLYGON,
            base => base,
        };
        Kind { base, z: kind.z && !self.drop_z, m: kind.m && !self.drop_m }
    }
}

/// Appends a geometry made of TINs, triangles or polyhedral surfaces as one MultiPolygon. A collection that also
/// holds points or lines stays a collection.
pub fn surfaces_as_multipolygon(source: &[u8], out: &mut Vec<u8>) -> Result<(), WkbError> {
    let mut plain = Vec::new();
    Rewrite::default().apply(source, &mut plain)?;
    let (mut polygons, mut kinds, mut body) = (0, Vec::new(), Vec::new());
    wkb::walk(&plain, |step| match step {
        Step::Start(header, rings) => {
            if header.kind.base == wkb::POLYGON {
                polygons += 1;
                header.kind.write_counted(rings.unwrap_or(0) as usize, &mut body);
            }
            if !kinds.contains(&header.kind) {
                kinds.push(header.kind);
            }
        }
        Step::Run(run) => body.extend_from_slice(&plain[run.bytes.start - 4..run.bytes.end]),
    })?;
    let areal = |kind: &Kind| matches!(kind.base, wkb::POLYGON | wkb::MULTI_POLYGON | wkb::COLLECTION);
    if kinds.iter().all(|kind| areal(kind) && (kind.z, kind.m) == (kinds[0].z, kinds[0].m)) {
        Kind { base: wkb::MULTI_POLYGON, ..kinds[0] }.write_counted(polygons, out);
        out.extend_from_slice(&body);
    } else {
        out.extend_from_slice(&plain);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::repair::from_text;

    fn wkb_of(text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        from_text(text.as_bytes(), &mut out).unwrap();
        out
    }

    fn rewritten(rewrite: Rewrite, source: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        rewrite.apply(source, &mut out).unwrap();
        out
    }

    #[test]
    fn big_endian_extended_wkb_becomes_little_endian_iso() {
        let point_z_with_srid = "00A0000001000010E63FF000000000000040000000000000004008000000000000";
        assert_eq!(rewritten(Rewrite::default(), &wkb_of(point_z_with_srid)), wkb_of("POINT Z (1 2 3)"));
    }

    #[test]
    fn dimensions_are_dropped_one_by_one() {
        let line = wkb_of("LINESTRING ZM (1 2 3 4, 5 6 7 8)");
        let without = |drop_z, drop_m| rewritten(Rewrite { drop_z, drop_m, promote_to_multi: true }, &line);
        assert_eq!(without(true, false), wkb_of("MULTILINESTRING M ((1 2 4, 5 6 8))"));
        assert_eq!(without(false, true), wkb_of("MULTILINESTRING Z ((1 2 3, 5 6 7))"));
    }

    #[test]
    fn a_collection_of_tins_is_one_multipolygon() {
        let triangle = "((0 0 1, 1 0 2, 0 1 3, 0 0 1))";
        let mut out = Vec::new();
        surfaces_as_multipolygon(
            &wkb_of(&format!("GEOMETRYCOLLECTION Z (TIN Z ({triangle}), TRIANGLE Z {triangle})")),
            &mut out,
        )
        .unwrap();
        assert_eq!(out, wkb_of(&format!("MULTIPOLYGON Z ({triangle}, {triangle})")));
    }

    #[test]
    fn damaged_wkb_is_refused_or_rewritten_with_the_same_box() {
        let whole =
            wkb_of("GEOMETRYCOLLECTION (POINT (1 2), MULTIPOLYGON (((0 0, 4 0, 0 4, 0 0))), LINESTRING (7 8, 9 9))");
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let mut damaged = whole.clone();
            damaged[random.usize(..whole.len())] = random.u8(..20);
            match wkb::scan(&damaged) {
                Ok(before) if !before.curves => {
                    let after = wkb::scan(&rewritten(Rewrite::default(), &damaged)).unwrap();
                    assert!(after.rect == before.rect && !after.irregular);
                }
                _ => {}
            }
            assert_eq!(wkb::scan(&whole[..random.usize(..whole.len())]).unwrap_err(), WkbError::CutOff);
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(wkb::scan(&[1, 7, 0, 0, 0, 1, 0, 0, 0].repeat(100_000)).unwrap_err(), WkbError::TooDeep);
    }
}
