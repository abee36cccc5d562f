//! A sample's shapes, in longitude and latitude where their CRS is known.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::Array;
use geoparquet_writer::geometry::wkb::{self, Kinds};
use geoparquet_writer::geometry::{Crs, Rect, Transform};
use geoparquet_writer::plan::Estimate;
use geoparquet_writer::run::units::{counted, excerpt};
use geoparquet_writer::values::{Rows, as_text};

use super::Doubt;

/// Beyond this many, long lines and rings are thinned.
const MOST_POINTS: usize = 1_500_000;

#[derive(Default)]
pub struct Scene {
    pub shapes: Vec<Shape>,
    /// Each a WKB base type (point, line or polygon) with its points.
    pub runs: Vec<(u32, Range<usize>)>,
    pub points: Vec<[f64; 2]>,
    pub extent: Rect,
    /// Whether the points are on the world, and not in unknown units.
    pub in_degrees: bool,
    pub kinds: Kinds,
    /// Sampled rows that lie nowhere on Earth in their CRS.
    pub misplaced: usize,
    pub doubt: Option<Doubt>,
}

pub struct Shape {
    pub rect: Rect,
    pub runs: Range<usize>,
    /// The index of its partition.
    pub folder: usize,
    row: Option<(Arc<Rows>, usize)>,
}

impl Scene {
    /// The sampled rows of an output, or `None` if it has no geometry.
    pub fn of(estimate: &Estimate) -> Option<Self> {
        let crs = estimate.output.schema.geometries.first()?.crs.as_ref();
        let geometry = |rows: &Rows, row: usize| {
            rows.geometry().filter(|column| column.is_valid(row)).map(|column| column.value(row).len())
        };
        let stride = (estimate.sampled_rows().filter_map(|(_, rows, row)| geometry(rows, row)).sum::<usize>() / 16)
            .div_ceil(MOST_POINTS)
            .max(1);
        let mut scene = Self::default();
        for (folder, rows, row) in estimate.sampled_rows().filter(|(_, rows, row)| geometry(rows, *row).is_some()) {
            let (bytes, first) = (rows.geometry()?.value(row), scene.runs.len());
            scene.kinds.add_wkb(bytes);
            let add = |run: wkb::Run| {
                scene.add_run(
                    run.header.kind.base,
                    run.points(bytes)
                        .step_by(stride.min(run.points(bytes).len() / 8).max(1))
                        .filter(|[x, _]| !x.is_nan()),
                )
            };
            wkb::for_each_run(bytes, add).ok()?;
            scene.shapes.push(Shape {
                rect: Rect::EMPTY,
                runs: first..scene.runs.len(),
                folder,
                row: Some((rows.clone(), row)),
            });
        }
        let mut as_stored = Rect::EMPTY;
        scene.points.iter().for_each(|[x, y]| as_stored.add(*x, *y));
        scene.in_degrees = to_degrees(crs, &mut scene.points);
        scene.measure();
        scene.doubt = crs.filter(|_| scene.in_degrees).and_then(|crs| Doubt::of(crs, &as_stored, &scene));
        Some(scene)
    }

    /// A scene of shapes that are each some rings.
    pub fn of_polygons(shapes: impl Iterator<Item = Vec<Vec<[f64; 2]>>>) -> Self {
        let mut scene = Self::default();
        for rings in shapes {
            let first = scene.runs.len();
            rings.into_iter().for_each(|ring| scene.add_run(wkb::POLYGON, ring.into_iter()));
            scene.shapes.push(Shape { rect: Rect::EMPTY, runs: first..scene.runs.len(), folder: 0, row: None });
        }
        scene.measure();
        scene
    }

    /// A scene of boxes alone, such as those of row groups.
    pub fn of_boxes(boxes: &[[f64; 4]], crs: Option<&Crs>) -> Self {
        /// The last of the series, a grey that is not mistaken for a partition's colour.
        const NEUTRAL_COLOUR: usize = 9;
        let mut scene = Self::default();
        for (run, [west, south, east, north]) in boxes.iter().copied().enumerate() {
            scene.add_run(
                wkb::LINE,
                [[west, south], [east, south], [east, north], [west, north], [west, south]].into_iter(),
            );
            scene.shapes.push(Shape { rect: Rect::EMPTY, runs: run..run + 1, folder: NEUTRAL_COLOUR, row: None });
        }
        scene.in_degrees = to_degrees(crs, &mut scene.points);
        scene.measure();
        scene
    }

    fn add_run(&mut self, base: u32, points: impl Iterator<Item = [f64; 2]>) {
        let first = self.points.len();
        self.points.extend(points);
        self.runs.push((base, first..self.points.len()));
    }

    /// Finds the boxes, and drops the shapes that cannot be drawn.
    fn measure(&mut self) {
        for shape in &mut self.shapes {
            self.runs[shape.runs.clone()]
                .iter()
                .flat_map(|(_, points)| &self.points[points.clone()])
                .for_each(|[x, y]| shape.rect.add(*x, *y));
        }
        self.shapes.retain(|shape| !shape.rect.is_empty());
        let before = self.shapes.len();
        self.shapes.retain(|shape| shape.rect.bounds().is_some());
        (self.misplaced, self.extent) =
            (before - self.shapes.len(), Rect::around(self.shapes.iter().map(|shape| &shape.rect)));
    }

    /// The smallest shape at a place, or within `reach` of it.
    pub fn shape_at(&self, [x, y]: [f64; 2], reach: f64) -> Option<usize> {
        let near = Rect::from_bounds([x - reach, y - reach, x + reach, y + reach]);
        let is_hit = |shape: &Shape| {
            let (mut inside, mut close) = (false, false);
            for (base, points) in &self.runs[shape.runs.clone()] {
                let points = &self.points[points.clone()];
                let edges = points
                    .iter()
                    .zip(points.iter().cycle().skip(1))
                    .take(points.len().saturating_sub(usize::from(*base == wkb::LINE)));
                for ([ax, ay], [bx, by]) in edges {
                    inside ^=
                        *base == wkb::POLYGON && (*ay > y) != (*by > y) && x < ax + (y - ay) / (by - ay) * (bx - ax);
                    let along = (((x - ax) * (bx - ax) + (y - ay) * (by - ay))
                        / ((bx - ax).powi(2) + (by - ay).powi(2)).max(f64::MIN_POSITIVE))
                    .clamp(0.0, 1.0);
                    close |=
                        (ax + along * (bx - ax) - x).powi(2) + (ay + along * (by - ay) - y).powi(2) <= reach * reach;
                }
            }
            (inside || close).then_some(!inside)
        };
        let hits =
            self.shapes.iter().enumerate().filter(|(_, shape)| shape.rect.touches(&near)).filter_map(|(at, shape)| {
                Some((at, is_hit(shape)? && shape.rect.area() > 4.0 * near.area(), shape.rect.area()))
            });
        hits.min_by(|a, b| a.1.cmp(&b.1).then(a.2.total_cmp(&b.2))).map(|(at, ..)| at)
    }

    /// A shape's column names and values.
    pub fn values(&self, shape: usize) -> Vec<(String, Option<String>)> {
        let Some((rows, row)) = self.shapes.get(shape).and_then(|shape| shape.row.as_ref()) else { return Vec::new() };
        let attributes = rows
            .batch
            .schema_ref()
            .fields()
            .iter()
            .zip(rows.batch.columns())
            .take(rows.batch.num_columns() - rows.boxes.len());
        let text = |column: &dyn Array| Some(excerpt(as_text(&column.slice(*row, 1)).ok()?.iter().next()??.as_bytes()));
        attributes.map(|(field, column)| (field.name().clone(), text(column))).collect()
    }
}

/// Moves points to WGS 84, and says whether that could be done.
fn to_degrees(crs: Option<&Crs>, points: &mut [[f64; 2]]) -> bool {
    match crs.map(Transform::to_wgs84) {
        // Another datum moves a point by less than a map shows.
        _ if crs.is_some_and(Crs::is_in_degrees) => true,
        Some(Ok(transform)) => transform.is_none_or(|transform| transform.points(points).is_ok()),
        _ => false,
    }
}

/// A geometry in a few words, for a table's cell.
pub fn describe(bytes: &[u8]) -> String {
    let (mut count, mut first) = (0, None);
    let walked = wkb::for_each_run(bytes, |run| {
        (count, first) = (count + run.points(bytes).len(), first.or(run.points(bytes).next()))
    });
    match (walked.and_then(|_| wkb::scan(bytes)), first.filter(|[x, _]| !x.is_nan())) {
        (Ok(scan), Some([x, y])) if scan.kind.base == wkb::POINT => {
            format!("{} ({x} {y})", scan.kind.name())
        }
        (Ok(scan), Some(_)) => format!("{}, {}", scan.kind.name(), counted(count as u64, "point")),
        (Ok(scan), None) => format!("{}, empty", scan.kind.name()),
        (Err(cause), _) => cause.to_string(),
    }
}
