//! GML without a schema. GDAL keeps only the last geometry of each feature, unless a `.gfs` file lists them all, and
//! its older versions pass over a feature's `boundedBy`, unless it has another name.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use super::super::Location;
use super::super::xml::{self, Element, Tag, Tags, Tree};
use super::handles::Handles;
use crate::ffi;
use crate::job::ReadOptions;
use crate::run::{Error, IoContext, Result, limits};

const GEOMETRIES: [&str; 21] = [
    "Point",
    "LineString",
    "Curve",
    "OrientableCurve",
    "CompositeCurve",
    "Polygon",
    "Surface",
    "CompositeSurface",
    "PolyhedralSurface",
    "TriangulatedSurface",
    "Tin",
    "Solid",
    "CompositeSolid",
    "MultiPoint",
    "MultiLineString",
    "MultiCurve",
    "MultiPolygon",
    "MultiSurface",
    "MultiSolid",
    "MultiGeometry",
    "GeometryCollection",
];

/// The earliest version that is known to make columns of `boundedBy`.
const KEEPS_BOUNDS: u32 = 3_120_000;

/// The same handles, or if they would lose a property, new ones on a copy with a `.gfs` file beside it.
pub fn with_every_property(location: &Location, handles: Arc<Handles>, options: &ReadOptions) -> Result<Arc<Handles>> {
    let layers: Vec<String> = handles.layers()?.into_iter().map(|(_, name)| name).collect();
    let (properties, has_bounds) = geometry_properties(location, &layers, options)?;
    let hides_bounds = has_bounds && ffi::gdal_version() < KEEPS_BOUNDS;
    if properties.is_empty() && !hides_bounds {
        return Ok(handles);
    }
    let folder = tempfile::tempdir().writing(&std::env::temp_dir())?;
    let (copy, schema) = (folder.path().join("layers.gml"), folder.path().join("layers.gfs"));
    xml::copy_renaming(&location.open()?, options, &copy, |path| {
        let is_bounds = matches!(path, [_, .., feature, name] if name == "boundedBy" && layers.contains(feature));
        (hides_bounds && is_bounds).then_some("bounded_by")
    })?;
    let copy = Location::on_disk(copy);
    Handles::open(&copy, location, &["WRITE_GFS=YES"], None, options)?.layers()?;
    let found = fs::read_to_string(&schema).reading(&schema)?;
    fs::write(&schema, listing(&found, &properties).map_err(|cause| Error::unreadable(location, cause))?)
        .writing(&schema)?;
    Handles::open(&copy, location, &[], Some(folder), options)
}

/// For each layer in which a feature has several geometries, the paths to them from the feature. Also whether any
/// feature states its bounds.
fn geometry_properties(
    location: &Location,
    layers: &[String],
    options: &ReadOptions,
) -> Result<(HashMap<String, Vec<String>>, bool)> {
    let (mut found, mut has_bounds) = (HashMap::<String, (bool, Vec<String>)>::new(), false);
    let (mut feature_depth, mut geometry_depth, mut first) = (usize::MAX, usize::MAX, None);
    xml::walk(&location.open()?, options, |path| {
        let name = &path[path.len() - 1];
        if path.len() > geometry_depth {
            return;
        }
        geometry_depth = usize::MAX;
        if path.len() <= feature_depth {
            (feature_depth, first) =
                (if path.len() > 1 && layers.contains(name) { path.len() } else { usize::MAX }, None);
        } else if name == "boundedBy" {
            (geometry_depth, has_bounds) = (path.len(), true);
        } else if GEOMETRIES.contains(&name.as_str()) && path.len() > feature_depth + 1 {
            let property = path[feature_depth..path.len() - 1].join("|");
            let (several, known) = found.entry(path[feature_depth - 1].clone()).or_default();
            *several |= *first.get_or_insert_with(|| property.clone()) != property;
            known.extend((known.len() < limits::COLUMNS && !known.contains(&property)).then_some(property));
            geometry_depth = path.len();
        }
    })?;
    let several = found.into_iter().filter_map(|(layer, (several, known))| several.then_some((layer, known)));
    Ok((several.collect(), has_bounds))
}

/// GDAL's own `.gfs` text, with these geometry properties in place of the one that it chose.
fn listing(schema: &str, properties: &HashMap<String, Vec<String>>) -> Result<String, String> {
    let (mut tags, mut tree) = (Tags::new(schema), Tree::default());
    let Some(Tag::Open(root)) = tags.next_tag()? else { return Err("GDAL found no features in it".into()) };
    let whole = |element: Element| format!("<{0}>{1}</{0}>", element.name(), element.markup());
    let class = |class: Element| {
        let Some(paths) = class.child("Name").and_then(|name| properties.get(name.text().as_ref())) else {
            return whole(class);
        };
        let kept: String = class.children().filter(|part| !part.name().starts_with("Geom")).map(whole).collect();
        let geometry = |path: &String| {
            let name = path.replace('|', "_");
            format!("<GeomPropertyDefn><Name>{name}</Name><ElementPath>{path}</ElementPath></GeomPropertyDefn>")
        };
        format!("<GMLFeatureClass>{kept}{}</GMLFeatureClass>", paths.iter().map(geometry).collect::<String>())
    };
    let classes: String = tags.element(root, &mut tree)?.children().map(class).collect();
    Ok(format!("<GMLFeatureClassList>{classes}</GMLFeatureClassList>"))
}
