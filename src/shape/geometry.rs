//! A geometry column on its way out: scanned once, made plain, and changed only where the job asks.

use arrow_array::{Array, BinaryArray};

use super::projection::{DerivedGeometry, Projection};
use crate::geometry::repair::{self, Validity};
use crate::geometry::rewrite::Rewrite;
use crate::geometry::wkb::{self, Scan};
use crate::geometry::{Crs, Edges, Rect, Transform, WkbBuilder};
use crate::job::ShapeOptions;
use crate::run::{Error, NoteKind, Problem, Result, Revision};
use crate::values::Batch;

/// No longitude is this large, even counted from 0 to 360 or past the antimeridian.
const BEYOND_DEGREES: f64 = 720.0;

pub struct GeometryShaper {
    /// Among the layer's geometry columns.
    index: usize,
    swap_xy: bool,
    rewrite: Rewrite,
    make_valid: bool,
    pub transform: Option<Transform>,
    /// Of the source, then of the output.
    edges: [Edges; 2],
    in_degrees: bool,
    assumed_crs: bool,
    holds_measures: bool,
}

/// Little-endian ISO WKB of GeoParquet's seven types, with each row's box.
pub struct Scanned {
    pub wkb: BinaryArray,
    pub boxes: Vec<Rect>,
    z: bool,
    m: bool,
}

impl GeometryShaper {
    pub fn new(
        geometry: &DerivedGeometry,
        layer: &Projection,
        holds_measures: bool,
        options: &ShapeOptions,
    ) -> Result<Self> {
        let differing =
            geometry.source.crs.as_ref().zip(geometry.output.crs.as_ref()).filter(|(from, to)| !from.is_same(to));
        Ok(Self {
            index: geometry.index,
            swap_xy: layer.swap_xy,
            rewrite: Rewrite {
                drop_z: options.force_2d,
                drop_m: options.force_2d || options.drop_m,
                promote_to_multi: options.promote_to_multi,
            },
            make_valid: options.make_valid,
            transform: differing.map(|(from, to)| Transform::new(from, to)).transpose()?,
            edges: [geometry.source.edges, geometry.output.edges],
            in_degrees: geometry.source.crs.as_ref().is_some_and(Crs::is_in_degrees),
            assumed_crs: layer.assumed_crs,
            holds_measures,
        })
    }

    pub fn scan(&self, batch: &mut Batch) -> Scanned {
        let scanned = self.plain(batch);
        if !self.swap_xy {
            return scanned;
        }
        scan_column(rebuild(&scanned.wkb, batch, |_, wkb, out| write_swapped(wkb, out)), self.edges[0]).0
    }

    fn plain(&self, batch: &mut Batch) -> Scanned {
        let source = batch.geometries[self.index].clone();
        let (scanned, plain) = scan_column(source, self.edges[0]);
        if plain {
            return scanned;
        }
        let (mut curves, mut surfaces) = (0, 0);
        let wkb = rebuild(&scanned.wkb, batch, |_, wkb, out| {
            let found = repair::write_plain(wkb, out)?;
            (curves, surfaces) = (curves + usize::from(found.curves), surfaces + usize::from(found.surfaces));
            Ok(())
        });
        batch.notes.count(curves, || NoteKind::CurvesLinearised);
        batch.notes.count(surfaces, || NoteKind::SurfacesAsMultiPolygons);
        scan_column(wkb, self.edges[0]).0
    }

    /// Applies the job's changes to the rows that are kept.
    pub fn finish(&self, scanned: Scanned, keep: &[bool], batch: &mut Batch) -> Result<Scanned> {
        if self.in_degrees && !Rect::around(&scanned.boxes).is_in_degrees() {
            let outside = || scanned.boxes.iter().zip(keep).filter(|(rect, keep)| **keep && !rect.is_in_degrees());
            if self.assumed_crs
                && outside()
                    .any(|(rect, _)| rect.rounded_outward().iter().any(|side| f64::from(side.abs()) > BEYOND_DEGREES))
            {
                return Err(Error::Revise(Revision::NotDegrees));
            }
            batch.notes.count(outside().count(), || NoteKind::OutOfRange);
        }
        if scanned.m && !self.rewrite.drop_m && !self.holds_measures {
            return Err(Error::Revise(Revision::Measures));
        }
        let rewrites = self.rewrite.promote_to_multi
            || self.make_valid
            || self.rewrite.drop_z && scanned.z
            || self.rewrite.drop_m && scanned.m;
        if !rewrites && self.transform.is_none() {
            return Ok(scanned);
        }
        let mut wkb = scanned.wkb;
        if let Some(transform) = &self.transform {
            wkb = transform.column(&wkb, |row, [x, y]| {
                if keep[row] {
                    batch.faults.mark(row, Problem::Unprojectable { x, y, crs: Crs::label(Some(transform.target())) });
                }
            })?;
        }
        if rewrites {
            wkb = self.rewritten(&wkb, keep, batch);
        }
        Ok(scan_column(wkb, self.edges[1]).0)
    }

    fn rewritten(&self, column: &BinaryArray, keep: &[bool], batch: &mut Batch) -> BinaryArray {
        let (mut heights, mut measures, mut repaired) = (0, 0, 0);
        let column = rebuild(column, batch, |row, wkb, out| {
            let Scan { z, m, .. } = wkb::scan(wkb).map_err(|cause| cause.to_string())?;
            heights += usize::from(keep[row] && z && self.rewrite.drop_z);
            measures += usize::from(keep[row] && m && self.rewrite.drop_m);
            let valid = match (self.make_valid && keep[row]).then(|| repair::make_valid(wkb)) {
                None | Some(Validity::Valid) => None,
                Some(Validity::Beyond) => return Err("is invalid, and cannot be repaired".into()),
                Some(Validity::Repaired(valid)) => {
                    repaired += 1;
                    measures += usize::from(m && !self.rewrite.drop_m && wkb::scan(&valid).is_ok_and(|found| !found.m));
                    Some(valid)
                }
            };
            self.rewrite.apply(valid.as_deref().unwrap_or(wkb), out).map_err(|cause| cause.to_string())
        });
        batch.notes.count(heights, || NoteKind::HeightsDropped);
        batch.notes.count(measures, || NoteKind::MeasuresDropped);
        batch.notes.count(repaired, || NoteKind::MadeValid);
        column
    }
}

fn write_swapped(geometry: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
    let start = out.len();
    out.extend_from_slice(geometry);
    let swap = |run: wkb::Run| {
        run.bytes.step_by(run.header.kind.stride()).for_each(|at| out[start + at..][..16].rotate_left(8));
    };
    wkb::for_each_run(geometry, swap).map(drop).map_err(|cause| cause.to_string())
}

/// The one scan of each geometry. Also says whether all are already as GeoParquet wants them.
fn scan_column(wkb: BinaryArray, edges: Edges) -> (Scanned, bool) {
    let (mut z, mut m, mut plain) = (false, false, true);
    let scan = |geometry: Option<&[u8]>| {
        let Some(geometry) = geometry else { return Rect::EMPTY };
        let found = wkb::scan(geometry).unwrap_or(Scan { irregular: true, ..Scan::default() });
        (z, m, plain) = (z | found.z, m | found.m, plain & !(found.irregular | found.curves | found.surfaces));
        edges.box_of(geometry, found.rect)
    };
    let boxes = wkb.iter().map(scan).collect();
    (Scanned { wkb, boxes, z, m }, plain)
}

/// A new column, with what `write` makes of each geometry. One that it fails on is null, and its row is marked.
fn rebuild(
    column: &BinaryArray,
    batch: &mut Batch,
    mut write: impl FnMut(usize, &[u8], &mut Vec<u8>) -> Result<(), String>,
) -> BinaryArray {
    let mut builder = WkbBuilder::with_capacity(column.len(), column.value_data().len());
    for (row, wkb) in column.iter().enumerate() {
        // Some writers store no geometry as no bytes.
        let written = wkb
            .filter(|wkb| !wkb.is_empty())
            .map_or(Ok(false), |wkb| write(row, wkb, &mut builder.bytes).map(|()| true));
        batch.faults.end_geometry(row, &mut builder, written);
    }
    builder.finish()
}
