//! The specification's rules for the rows.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, Float64Array, RecordBatch};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::metadata_rules::Claims;
use super::validate::{Findings, GroupOutcome, Subject};
use crate::format::FileSchema;
use crate::geometry::wkb::{self, Kind, Kinds, Step};
use crate::geometry::{Crs, Rect};
use crate::run::guarded;

const BATCH_BYTES: i64 = 4 << 20;

/// Reads every column of a row group, whose first row comes after `first` others.
pub fn check(subject: &Subject, group: usize, first: u64) -> GroupOutcome {
    let mut outcome =
        GroupOutcome { findings: subject.blank.clone(), rows: 0, seen: vec![Default::default(); subject.claims.len()] };
    let metadata = subject.footer.reader.metadata().row_group(group);
    let batch_rows =
        (BATCH_BYTES.saturating_mul(metadata.num_rows()) / metadata.total_byte_size().max(1)).clamp(1, 16_384) as usize;
    let read = guarded(|| {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(subject.input.clone(), subject.footer.reader.clone());
        for batch in builder.with_row_groups(vec![group]).with_batch_size(batch_rows).build()? {
            let batch = batch?;
            for (claims, seen) in subject.claims.iter().zip(&mut outcome.seen) {
                check_column(claims, &batch, first + outcome.rows, seen, &mut outcome.findings);
            }
            outcome.rows += batch.num_rows() as u64;
        }
        Ok(())
    });
    if read.is_err() || outcome.rows != metadata.num_rows() as u64 {
        let cause = if let Err(crate::Error::Internal(cause)) = read {
            cause
        } else {
            "it has fewer rows than the footer says".into()
        };
        outcome.findings.error("parquet", None, Some(first + outcome.rows + 1), || {
            format!("row group {} cannot be read: {cause}", group + 1)
        });
    }
    outcome
}

fn check_column(claims: &Claims, batch: &RecordBatch, first: u64, seen: &mut (Kinds, Rect), findings: &mut Findings) {
    let name = Some(claims.stored.column.name.as_str());
    let column = match claims.stored.wkb(batch.column(claims.stored.index)) {
        Ok(column) => column,
        Err(cause) => return findings.error("geometry-column", name, Some(first + 1), || cause),
    };
    let covering = claims.covering.as_ref().and_then(|name| batch.column_by_name(name)?.as_struct_opt());
    let side = |side: &str| {
        Some(
            arrow_cast::cast(covering?.column_by_name(side)?, &DataType::Float64)
                .ok()?
                .as_primitive::<Float64Type>()
                .clone(),
        )
    };
    let sides: Option<Vec<Float64Array>> = FileSchema::SIDES.into_iter().map(side).collect();
    let mut listed = Kinds::default();
    (0..4)
        .flat_map(|dimensions| (1..=7).map(move |base| Kind::from_code(1000 * dimensions + base)))
        .filter(|kind| claims.types.is_empty() || claims.types.contains(&kind.name()))
        .for_each(|kind| listed.add(kind));
    let in_degrees = claims.stored.column.crs.as_ref().is_some_and(Crs::is_in_degrees);
    for (index, bytes) in column.iter().enumerate() {
        let row = Some(first + index as u64 + 1);
        let found = match bytes.map(wkb::scan) {
            None if covering.is_some_and(|boxes| boxes.is_valid(index))
                && sides
                    .as_ref()
                    .is_some_and(|sides| sides[0].is_valid(index) && sides[0].value(index).is_finite()) =>
            {
                findings.error("covering-nulls", name, row, || "the geometry is null, but its box is not".into());
                continue;
            }
            None => continue,
            Some(Err(cause)) => {
                findings.error("wkb", name, row, || format!("the geometry {cause}"));
                continue;
            }
            Some(Ok(found)) => found,
        };
        let bytes = bytes.unwrap_or_default();
        if found.curves || found.surfaces || found.m && !claims.may_have_measures {
            findings.error("wkb", name, row, || {
                "the geometry has curves, surfaces or measures, which this version does not allow".into()
            });
            continue;
        } else if found.irregular && !is_iso(bytes) {
            findings.error("wkb", name, row, || "the geometry is not ISO WKB, or has bytes after its end".into());
        }
        seen.0.add(found.kind);
        seen.1.join(&found.rect);
        if !listed.contains(found.kind) {
            findings.error("geometry-types", name, row, || {
                format!("the geometry is a {}, which geometry_types does not list", found.kind.name())
            });
        }
        if claims.counterclockwise && !winds_counterclockwise(bytes) {
            findings.error("orientation", name, row, || "a ring runs against the declared orientation".into());
        }
        if found.rect.is_empty() {
            continue;
        }
        if claims.bbox.is_some_and(|bbox| !covers(bbox, &found.rect, bytes)) {
            findings.error("bbox", name, row, || "the geometry lies outside the file's bbox".into());
        }
        if covering.zip(sides.as_ref()).is_some_and(|(boxes, sides)| {
            boxes.is_null(index) || !covers([0, 1, 2, 3].map(|side| sides[side].value(index)), &found.rect, bytes)
        }) {
            findings.error("covering", name, row, || "the geometry's box is null, or does not hold it".into());
        }
        if in_degrees && !found.rect.is_in_degrees() {
            findings.advise("coordinate-range", name, row, || "the coordinates are out of range for longitudes and latitudes, so the CRS or the axis order may be wrong".into());
        }
    }
}

/// Big-endian WKB is still ISO.
fn is_iso(bytes: &[u8]) -> bool {
    let mut extended = false;
    let length = wkb::walk(bytes, |step| extended |= matches!(step, Step::Start(header, _) if header.extended));
    length == Ok(bytes.len()) && !extended
}

fn winds_counterclockwise(bytes: &[u8]) -> bool {
    let mut right = true;
    let walked = wkb::for_each_run(bytes, |run| {
        let area = if run.header.kind.base == wkb::POLYGON { wkb::signed_area(run.points(bytes)) } else { 0.0 };
        right &= if run.ring == 0 { area >= 0.0 } else { area <= 0.0 };
    });
    walked.is_ok() && right
}

/// Whether a box holds a geometry, give or take the rounding of a 32-bit float. West above east crosses the antimeridian.
fn covers([west, south, east, north]: [f64; 4], rect: &Rect, bytes: &[u8]) -> bool {
    let slack = |value: f64| if value.is_finite() { value.abs() * f64::from(f32::EPSILON) } else { 0.0 };
    let grown = Rect::from_bounds([west - slack(west), south - slack(south), east + slack(east), north + slack(north)]);
    if west <= east {
        return grown.holds(rect);
    }
    let mut inside = grown.ymin <= rect.ymin && rect.ymax <= grown.ymax;
    wkb::for_each_run(bytes, |run| inside &= !run.points(bytes).any(|[x, _]| grown.xmax < x && x < grown.xmin)).is_ok()
        && inside
}
