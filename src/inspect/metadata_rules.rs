//! The specification's rules for the `geo` metadata and the schema.

use arrow_schema::DataType;
use serde_json::Value;

use super::validate::Findings;
use crate::format::{FileSchema, Footer, StoredGeometry};
use crate::geometry::wkb::{Kind, TYPE_NAMES};
use crate::geometry::{Crs, Edges};

const VERSIONS: [&str; 3] = ["1.0.0", "1.1.0", "2.0.0"];

/// What the metadata says about a geometry column, for the rows to bear out.
pub struct Claims {
    pub stored: StoredGeometry,
    /// Empty where any type may occur.
    pub types: Vec<String>,
    pub bbox: Option<[f64; 4]>,
    pub counterclockwise: bool,
    pub may_have_measures: bool,
    /// Set if the covering column is well formed.
    pub covering: Option<String>,
}

/// West, south, east and north of a `bbox` with two, three or four dimensions.
pub fn flat_bounds(bbox: &Value) -> Option<[f64; 4]> {
    let numbers: Vec<f64> = bbox.as_array()?.iter().map(Value::as_f64).collect::<Option<_>>()?;
    let half = numbers.len() / 2;
    matches!(numbers.len(), 4 | 6 | 8).then(|| [numbers[0], numbers[1], numbers[half], numbers[half + 1]])
}

pub fn check(footer: &Footer, findings: &mut Findings) -> Vec<Claims> {
    let geo = footer.geo().map_err(|cause| findings.error("geo-metadata", None, None, || cause)).unwrap_or_default();
    let stored = footer
        .geometries()
        .map_err(|cause| findings.error("column-metadata", None, None, || cause))
        .unwrap_or_default();
    if geo.is_null() {
        match stored.iter().any(|geometry| footer.logical_geometry(geometry.index).is_ok_and(|found| found.is_some())) {
            true => findings.advise("geo-metadata", None, None, || {
                "it has Parquet's geometry types but no 'geo' metadata, which many readers need".into()
            }),
            false if footer.value(crate::format::GEO_KEY).is_none() => {
                findings.error("geo-metadata", None, None, || "it has no 'geo' metadata, so it is plain Parquet".into())
            }
            false => {}
        }
    } else {
        check_file(&geo, footer, findings);
    }
    // The first three characters, so that a draft is judged by the version that it became.
    let version = geo["version"].as_str().and_then(|version| version.get(..3)).unwrap_or("2.0");
    stored
        .into_iter()
        .map(|stored| check_column(&geo["columns"][&stored.column.name], stored, version, footer, findings))
        .collect()
}

fn check_file(geo: &Value, footer: &Footer, findings: &mut Findings) {
    if !geo["version"].as_str().is_some_and(|version| VERSIONS.contains(&version)) {
        findings.error("version", None, None, || {
            format!("version is {}, not one of {}", geo["version"], VERSIONS.join(", "))
        });
    }
    if !geo["primary_column"].as_str().is_some_and(|name| geo["columns"][name].is_object()) {
        findings.error("primary-column", None, None, || {
            format!("primary_column is {}, which 'columns' does not describe", geo["primary_column"])
        });
    }
    for name in geo["columns"]
        .as_object()
        .into_iter()
        .flat_map(|columns| columns.keys())
        .filter(|name| footer.reader.schema().field_with_name(name).is_err())
    {
        findings.error("geometry-column", Some(name), None, || {
            "the metadata describes it, but the file has no such top-level column".into()
        });
    }
}

fn check_column(
    described: &Value,
    stored: StoredGeometry,
    version: &str,
    footer: &Footer,
    findings: &mut Findings,
) -> Claims {
    let (name, may_have_measures) = (Some(stored.column.name.as_str()), version >= "2.0");
    let types: Vec<String> = described["geometry_types"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|name| name.as_str().map_or_else(|| name.to_string(), String::from))
        .collect();
    let mut claims = Claims {
        stored: stored.clone(),
        types,
        bbox: flat_bounds(&described["bbox"]),
        counterclockwise: described["orientation"] == "counterclockwise",
        may_have_measures,
        covering: None,
    };
    if !described.is_object() {
        return claims;
    }
    let mut require = |holds: bool, rule: &'static str, message: String| {
        if !holds {
            findings.error(rule, name, None, || message);
        }
    };
    let is_native = version == "1.1" && TYPE_NAMES[..6].iter().any(|name| described["encoding"] == name.to_lowercase());
    require(
        described["encoding"] == "WKB" || is_native,
        "encoding",
        format!("the encoding {} is not one that version {version} allows", described["encoding"]),
    );
    let is_allowed = |name: &String| {
        (0..if may_have_measures { 4 } else { 2 })
            .any(|dimensions| (1..=7).any(|base| Kind::from_code(1000 * dimensions + base).name() == *name))
    };
    let repeats = claims.types.iter().enumerate().any(|(at, name)| claims.types[..at].contains(name));
    let listed = &described["geometry_types"];
    require(
        listed.is_array() && claims.types.iter().all(is_allowed) && !repeats,
        "geometry-types",
        format!("geometry_types is {listed}, not a list of distinct types that version {version} allows"),
    );
    let crs = &described["crs"];
    require(
        crs.is_null() || crs.is_object() && stored.column.crs.as_ref().is_none_or(|crs| crs.srs().is_ok()),
        "crs",
        "crs is neither null nor valid PROJJSON".into(),
    );
    require(
        may_have_measures || matches!(stored.column.edges, Edges::Planar | Edges::Spherical),
        "edges",
        format!("edges is {}, which version {version} does not allow", described["edges"]),
    );
    require(
        described.get("orientation").is_none() || claims.counterclockwise,
        "orientation",
        format!("orientation is {}, not \"counterclockwise\"", described["orientation"]),
    );
    require(
        described.get("epoch").is_none_or(Value::is_number),
        "epoch",
        format!("epoch is {}, not a number", described["epoch"]),
    );
    require(
        described.get("bbox").is_none() || claims.bbox.is_some_and(|[_, south, _, north]| south <= north),
        "bbox",
        format!("bbox is {}, not the least and then the greatest coordinates", described["bbox"]),
    );
    if may_have_measures {
        let native = footer.logical_geometry(stored.index).ok().flatten();
        require(native.is_some(), "logical-type", "version 2.0 needs Parquet's GEOMETRY or GEOGRAPHY type".into());
        let agrees = |(crs, edges): &(Option<Crs>, Edges)| {
            *edges == stored.column.edges
                && Crs::agree(crs.as_ref(), stored.column.crs.clone().map(|crs| crs.at_epoch(None)).as_ref())
        };
        require(
            native.as_ref().is_none_or(agrees),
            "logical-type",
            "the Parquet type and the metadata differ in CRS or edges".into(),
        );
    }
    if described.get("covering").is_some() {
        let sides = stored
            .covering
            .as_ref()
            .and_then(|name| footer.reader.schema().field_with_name(name).ok())
            .map(|field| field.data_type());
        let has_side = |side: &&str| {
            let is_float = matches!(sides, Some(DataType::Struct(fields)) if fields.find(side).is_some_and(|(_, field)| matches!(field.data_type(), DataType::Float32 | DataType::Float64)));
            is_float && described["covering"]["bbox"][side][1] == *side
        };
        claims.covering = stored.covering.clone().filter(|_| FileSchema::SIDES.iter().all(has_side));
        require(
            claims.covering.is_some(),
            "covering",
            "the covering does not name one struct column of floats xmin, ymin, xmax and ymax".into(),
        );
    } else if !may_have_measures && !is_native && footer.reader.metadata().num_row_groups() > 1 {
        findings.advise("covering", name, None, || {
            "it has no covering column, so readers cannot skip row groups by area".into()
        });
    }
    claims
}
