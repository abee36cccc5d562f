//! Geometry from a table's columns: finding those columns by name, and reading them.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, BinaryArray, Float64Array};
use arrow_schema::DataType;

use crate::geometry::repair::from_text;
use crate::geometry::wkb::{self, Kind, POINT};
use crate::geometry::{Crs, WkbBuilder};
use crate::job::{DecimalSeparator, ReadOptions};
use crate::run::units::excerpt;
use crate::run::{Error, NoteKind, Problem, Result};
use crate::values::cast::arrow_cast;
use crate::values::numbers::Notation;
use crate::values::{Batch, Convention, Dialect, as_text, names, numbers};

/// Words for x and for y, and whether they mean degrees. Earlier ones win.
const AXES: [(&[&str], &[&str], bool); 3] = [
    (
        &[
            "longitude",
            "lon",
            "long",
            "lng",
            "longitud",
            "longitudine",
            "längengrad",
            "laengengrad",
            "経度",
            "经度",
            "долгота",
        ],
        &["latitude", "lat", "latitud", "latitudine", "breitengrad", "緯度", "纬度", "широта"],
        true,
    ),
    (&["easting", "eastings", "rechtswert", "ostwert"], &["northing", "northings", "hochwert", "nordwert"], false),
    (&["x", "xcoord", "xcoordinate"], &["y", "ycoord", "ycoordinate"], false),
];
const WKT_WORDS: [&str; 7] = ["wkt", "ewkt", "wkb", "geometry", "geom", "shape", "geography"];

/// The decimal separator that the user chose, and the one that the table seems to have.
type Separator = (DecimalSeparator, Convention);

/// Columns are held by name, since a survey may add one before them.
#[derive(Clone, Debug)]
pub enum Coordinates {
    Points { x: String, y: String, z: Option<String>, check_degrees: bool },
    Text { column: String, srid: Option<u32> },
}

/// A name's words in small letters, split at punctuation, digits and capitals.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in name.chars() {
        if c.is_uppercase() && last.is_lowercase() || c.is_numeric() != last.is_numeric() {
            spaced.push(' ');
        }
        spaced.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
        last = c;
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// What is left of a name without the word for its axis, if it has one.
fn beside_axis(name: &[String], axis: &[&str]) -> Option<Vec<String>> {
    let at = name.iter().position(|word| axis.contains(&word.as_str()))?;
    Some([&name[..at], &name[at + 1..]].concat())
}

/// The x and y columns, and whether they are degrees. Of several pairs only a plain one counts, as `lon` and `lat`
/// beside `home_lon` and `home_lat`; otherwise the choice is the user's.
pub fn find_axes<S: AsRef<str>>(columns: &[S]) -> Option<(usize, usize, bool)> {
    let names: Vec<Vec<String>> = columns.iter().map(|name| words(name.as_ref())).collect();
    let pairs_of = |(xs, ys, degrees): &(&[&str], &[&str], bool)| {
        let along = |axis| {
            names.iter().enumerate().filter_map(|(at, name)| Some((at, beside_axis(name, axis)?))).collect::<Vec<_>>()
        };
        let (xs, ys) = (along(xs), along(ys));
        let twin = |(x, rest): &(usize, Vec<String>)| {
            ys.iter().find(|(y, other)| y != x && other == rest).map(|(y, _)| (rest.is_empty(), (*x, *y, *degrees)))
        };
        xs.iter().filter_map(twin).collect::<Vec<_>>()
    };
    let families = AXES.iter().map(pairs_of).collect::<Vec<_>>();
    let plain = families.iter().flatten().find(|(plain, _)| *plain);
    plain
        .or_else(|| families.iter().find(|pairs| !pairs.is_empty()).filter(|pairs| pairs.len() == 1)?.first())
        .map(|(_, pair)| *pair)
}

pub fn is_geometry_name(name: &str) -> bool {
    words(name).iter().any(|word| WKT_WORDS.contains(&word.as_str()))
}

impl Coordinates {
    /// The columns that the user named or, in a table, that look like coordinates, with the CRS that they imply.
    /// `first_text` gives a column's first value. `projected` says that a CRS is stated, and is not in degrees.
    pub fn find(
        columns: &[&str],
        first_text: &dyn Fn(usize) -> Option<Vec<u8>>,
        options: &ReadOptions,
        table: bool,
        projected: bool,
        origin: &str,
    ) -> Result<Option<(Self, Option<Crs>)>> {
        let named = |name: &Option<String>| {
            name.as_ref().map(|name| names::column(columns, name, "for coordinates")).transpose()
        };
        let (x, y, z, wkt) = (named(&options.x)?, named(&options.y)?, named(&options.z)?, named(&options.wkt)?);
        // An id such as 0101 passes for hexadecimal, but is no geometry.
        let read = |text: Vec<u8>| {
            let mut bytes = Vec::new();
            from_text(&text, &mut bytes).filter(|_| wkb::scan(&bytes).is_ok())
        };
        let srid = |column: usize| first_text(column).map(read);
        let holds_geometry = |column: &usize| match srid(*column) {
            Some(read) => read.is_some() || words(columns[*column]) == ["wkt"],
            None => words(columns[*column]).contains(&"wkt".into()) && find_axes(columns).is_none(),
        };
        let search = table && x.is_none() && z.is_none();
        if let Some(column) = wkt
            .or_else(|| (0..columns.len()).filter(|at| search && is_geometry_name(columns[*at])).find(holds_geometry))
        {
            let srid = srid(column).flatten().flatten().filter(|srid| *srid != 0);
            let crs =
                Crs::stated(srid.map(|srid| Crs::parse(&srid.to_string())), options.source_crs.is_some(), origin)?;
            return Ok(Some((Self::Text { column: columns[column].into(), srid }, crs)));
        }
        let chosen = x.zip(y).map(|(x, y)| (x, y, find_axes(&[columns[x], columns[y]]) == Some((0, 1, true))));
        // Tables often have both pairs, and a projected CRS cannot be that of the longitudes.
        let unless_longitude =
            |name: &&str| if beside_axis(&words(name), AXES[0].0).is_some() { String::new() } else { name.to_string() };
        let planar = projected.then(|| find_axes(&columns.iter().map(unless_longitude).collect::<Vec<_>>())).flatten();
        match chosen.or_else(|| planar.or_else(|| find_axes(columns)).filter(|_| table)) {
            Some((x, y, degrees)) => {
                let points = Self::Points {
                    x: columns[x].into(),
                    y: columns[y].into(),
                    z: z.map(|z| columns[z].into()),
                    check_degrees: degrees,
                };
                Ok(Some((points, degrees.then(Crs::wgs84).transpose()?)))
            }
            None if table => Err(Error::NoCoordinates {
                origin: origin.into(),
                columns: columns.iter().map(|name| name.to_string()).collect(),
            }),
            None => Ok(None),
        }
    }

    /// Where the CRS is stated or the axes are swapped, the names of the columns say nothing about their range.
    pub fn trusting_range(mut self, stated: bool) -> Self {
        if let Self::Points { check_degrees, .. } = &mut self {
            *check_degrees &= !stated;
        }
        self
    }

    pub fn geometry(&self, columns: &[&str], separator: Separator, batch: &mut Batch) -> Result<BinaryArray> {
        let rows = batch.faults.rows();
        let index = |name: &str| names::column(columns, name, "for coordinates");
        match self {
            Self::Text { column, srid } => {
                let values = batch.columns[index(column)?].clone();
                if let Some(wkb) = values.as_binary_opt::<i32>() {
                    return Ok(wkb.clone());
                }
                let texts = as_text(&values)?;
                let mut builder = WkbBuilder::with_capacity(rows, texts.value_data().len());
                for (row, text) in texts.iter().enumerate() {
                    let written = match text.map(|text| text.as_bytes().trim_ascii()).filter(|text| !is_missing(text)) {
                        None => Ok(false),
                        Some(text) => {
                            match from_text(text, &mut builder.bytes).map(|found| found.filter(|found| *found != 0)) {
                                None => Err(format!("'{}' in column '{column}' is not well-known text", excerpt(text))),
                                Some(Some(other)) if Some(other) != *srid => {
                                    Err(format!("has SRID {other}, unlike the first row's"))
                                }
                                Some(_) => Ok(true),
                            }
                        }
                    };
                    batch.faults.end_geometry(row, &mut builder, written);
                }
                Ok(builder.finish())
            }
            Self::Points { x, y, z, check_degrees } => {
                let limit = |axis, most: f64| check_degrees.then_some((axis, most));
                let xs = axis(batch, index(x)?, x, separator, ['E', 'W'], limit("longitude", 180.0))?;
                let ys = axis(batch, index(y)?, y, separator, ['N', 'S'], limit("latitude", 90.0))?;
                let zs = z.as_ref().map(|z| axis(batch, index(z)?, z, separator, ['+', '-'], None)).transpose()?;
                let (mut builder, mut halves) =
                    (WkbBuilder::with_capacity(rows, rows * if z.is_some() { 29 } else { 21 }), 0);
                for (row, (x, y)) in xs.into_iter().zip(ys).enumerate() {
                    let z = zs.as_ref().map(|zs| zs[row]).filter(|z| !z.is_nan());
                    Kind { base: POINT, z: z.is_some(), m: false }.write(&mut builder.bytes);
                    builder.bytes.extend_from_slice([x.to_le_bytes(), y.to_le_bytes()].as_flattened());
                    z.into_iter().for_each(|z| builder.bytes.extend_from_slice(&z.to_le_bytes()));
                    builder.end_row(!x.is_nan() && !y.is_nan());
                    halves += usize::from(x.is_nan() != y.is_nan() && !batch.faults.is_marked(row));
                }
                batch.notes.count(halves, || NoteKind::HalfCoordinates);
                Ok(builder.finish())
            }
        }
    }
}

pub fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || Dialect::Table.is_marker(text) || text.eq_ignore_ascii_case(b"nan")
}

/// One coordinate for each row, and NaN where there is none.
fn axis(
    batch: &mut Batch,
    index: usize,
    column: &str,
    (separator, convention): Separator,
    hemispheres: [char; 2],
    limit: Option<(&'static str, f64)>,
) -> Result<Vec<f64>> {
    let source = batch.columns[index].clone();
    let values: Float64Array = if source.data_type().is_numeric() {
        arrow_cast(&source, &DataType::Float64)?.as_primitive::<Float64Type>().clone()
    } else {
        let read = |(row, text): (usize, Option<&str>)| {
            let text = Some(text?.as_bytes().trim_ascii()).filter(|text| !is_missing(text))?;
            // Degrees are never in the thousands, but metres may be.
            let separator = if limit.is_some() { DecimalSeparator::Auto } else { separator };
            let commas = matches!(convention, Convention::Comma | Convention::LikelyComma);
            let ambiguous = limit.is_none()
                && separator == DecimalSeparator::Auto
                && (text.contains(&b',') && Notation::Comma.fits(text) && Notation::GroupedPoint.fits(text)
                    || commas
                        && text.contains(&b'.')
                        && Notation::Point.fits(text)
                        && Notation::GroupedComma.fits(text));
            let value = numbers::coordinate(text, separator, hemispheres).filter(|_| !ambiguous);
            if value.is_none() {
                let (column, value) = (column.into(), excerpt(text));
                batch.faults.mark(
                    row,
                    if ambiguous {
                        Problem::AmbiguousSeparator { column, value }
                    } else {
                        Problem::NotACoordinate { column, value }
                    },
                );
            }
            value
        };
        as_text(&source)?.iter().enumerate().map(read).collect()
    };
    let values: Vec<f64> = values.iter().map(|value| value.unwrap_or(f64::NAN)).collect();
    let (axis, most) = limit.unwrap_or(("coordinate", f64::MAX));
    for (row, value) in values.iter().enumerate().filter(|(_, value)| value.abs() > most + 1e-9) {
        let problem = match value.is_finite() {
            true => Problem::OutOfRange { column: column.into(), value: *value, axis },
            false => Problem::NotACoordinate { column: column.into(), value: value.to_string() },
        };
        batch.faults.mark(row, problem);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinate_columns_are_found_by_name_or_left_to_the_user() {
        assert_eq!(find_axes(&["id", "decimalLatitude", "decimalLongitude"]), Some((2, 1, true)));
        assert_eq!(find_axes(&["X", "Y", "Lat (°)", "LNG (°)"]), Some((3, 2, true)));
        assert_eq!(find_axes(&["home_lon", "home_lat", "lon", "lat", "x", "y"]), Some((2, 3, true)));
        assert_eq!(find_axes(&["POINT_X", "POINT_Y"]), Some((0, 1, false)));
        assert_eq!(find_axes(&["pickup_lon", "pickup_lat", "dropoff_lon", "dropoff_lat"]), None);
        assert_eq!(find_axes(&["long name", "latitude", "salon"]), None);
    }
}
