//! GML. Without a schema GDAL keeps only the last geometry of each feature, unless a `.gfs` file lists them all, and
//! its older versions pass over a feature's `boundedBy`, unless it has another name. It also gives all of a layer's
//! geometries one CRS, without any vertical part.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::sync::Arc;

use super::super::Location;
use super::super::xml::{self, Element, Tag, Tags, Tree};
use super::handles::Handles;
use super::quirks::Beside;
use crate::ffi;
use crate::geometry::Crs;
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
/// A property may hold a geometry this many times in one feature. Each becomes a column.
const MOST_REPEATS: usize = 100;

/// What a look through the features finds.
#[derive(Default)]
struct Survey {
    /// For each layer, the paths from a feature to its geometries.
    properties: HashMap<String, Vec<String>>,
    /// The layers in which a feature has several geometries.
    several: HashSet<String>,
    /// The paths from the document's root to properties that one feature has more than once.
    repeated: HashSet<Vec<String>>,
    has_bounds: bool,
    /// The names of all elements inside features.
    names: HashSet<String>,
    stated_crs: StatedCrs,
}

/// Each `srsName` of each layer, with the name of the column whose geometries have it.
#[derive(Default)]
pub struct StatedCrs(BTreeSet<[String; 3]>);

impl StatedCrs {
    /// The different CRSs of one column, or of all. None are given if one cannot be understood.
    pub fn of(&self, layer: &str, column: Option<&str>) -> Vec<Crs> {
        let stated = self.0.iter().filter(|[of, name, _]| of == layer && column.is_none_or(|column| column == name));
        let mut different = Vec::<Crs>::new();
        for crs in stated.map(|[.., name]| Crs::parse(name)).collect::<Result<Vec<_>, _>>().unwrap_or_default() {
            different.extend(different.iter().all(|known| !known.is_same(&crs)).then_some(crs));
        }
        different
    }
}

/// The same handles, or if they would lose a property, new ones on a copy with a `.gfs` file beside it.
pub fn with_every_property(
    location: &Location,
    handles: Arc<Handles>,
    beside: &mut Beside,
    options: &ReadOptions,
) -> Result<Arc<Handles>> {
    let layers: Vec<String> = handles.layers()?.into_iter().map(|(_, name)| name).collect();
    let survey = Survey::of(location, &layers, options)?;
    let hides_bounds = survey.has_bounds && ffi::gdal_version() < KEEPS_BOUNDS;
    let loses_some = !survey.repeated.is_empty() || !beside.has_schema && (!survey.several.is_empty() || hides_bounds);
    if !loses_some || beside.has_choice {
        beside.stated_crs = survey.stated_crs.into();
        return Ok(handles);
    }
    let folder = tempfile::tempdir().writing(&std::env::temp_dir())?;
    let (copy, schema) = (folder.path().join("layers.gml"), folder.path().join("layers.gfs"));
    let (mut features, mut uses) = (Features::among(&layers), HashMap::<Vec<String>, usize>::new());
    xml::copy_renaming(&location.open()?, options, &copy, |path| match features.within(path) {
        None => (uses.clear(), None).1,
        Some((_, [name])) if hides_bounds && name == "boundedBy" => Some("bounded_by".into()),
        Some((_, [.., name])) if survey.repeated.contains(path) => {
            let number = *uses.entry(path.into()).and_modify(|uses| *uses += 1).or_insert(1);
            let mut names = (1..).map(|marks| format!("{name}{}{number}", "_".repeat(marks)));
            names.find(|name| !survey.names.contains(name)).filter(|_| (2..=MOST_REPEATS).contains(&number))
        }
        Some(_) => None,
    })?;
    let (copy, plain) = (Location::on_disk(copy), ReadOptions::default());
    let survey = if survey.repeated.is_empty() { survey } else { Survey::of(&copy, &layers, &plain)? };
    if let Some([.., name]) = survey.repeated.iter().next().map(Vec::as_slice) {
        let cause =
            format!("a feature has several geometries in one '{name}', or that property over {MOST_REPEATS} times");
        return Err(Error::unreadable(location, cause + ", and GDAL would keep only the last"));
    }
    Handles::open(&copy, location, &["WRITE_GFS=YES"], None, options)?.layers()?;
    let found = fs::read_to_string(&schema).reading(&schema)?;
    fs::write(&schema, listing(&found, &survey).map_err(|cause| Error::unreadable(location, cause))?)
        .writing(&schema)?;
    (beside.has_schema, beside.stated_crs) = (false, survey.stated_crs.into());
    Handles::open(&copy, location, &[], Some(folder), options)
}

/// Follows a walk through the document into and out of its features.
struct Features<'a> {
    layers: &'a [String],
    depth: Option<usize>,
}

impl<'a> Features<'a> {
    fn among(layers: &'a [String]) -> Self {
        Self { layers, depth: None }
    }

    /// For the next element, if it lies inside a feature: the layer, and the path from the feature.
    fn within<'p>(&mut self, path: &'p [String]) -> Option<(&'p String, &'p [String])> {
        if let Some(depth) = self.depth.filter(|depth| path.len() > *depth) {
            return Some((&path[depth - 1], &path[depth..]));
        }
        self.depth = matches!(path, [_, .., name] if self.layers.contains(name)).then_some(path.len());
        None
    }
}

impl Survey {
    fn of(location: &Location, layers: &[String], options: &ReadOptions) -> Result<Self> {
        let (mut survey, mut features) = (Self::default(), Features::among(layers));
        let (mut geometry_depth, mut in_feature) = (usize::MAX, HashSet::new());
        xml::walk(&location.open()?, options, |path, tag| {
            if path.len() > geometry_depth {
                return;
            }
            geometry_depth = usize::MAX;
            match features.within(path) {
                None => in_feature.clear(),
                Some((_, [.., name])) if name == "boundedBy" => {
                    (geometry_depth, survey.has_bounds) = (path.len(), true)
                }
                Some((layer, [property @ .., name])) if !property.is_empty() && GEOMETRIES.contains(&name.as_str()) => {
                    let (property, known) = (property.join("|"), survey.properties.entry(layer.clone()).or_default());
                    known.extend(
                        (known.len() < limits::COLUMNS && !known.contains(&property)).then(|| property.clone()),
                    );
                    if let Some(stated) = tag.try_get_attribute("srsName").ok().flatten()
                        && survey.stated_crs.0.len() < limits::COLUMNS
                    {
                        survey.stated_crs.0.insert([layer.clone(), column_name(&property), stated.value.into()]);
                    }
                    survey.several.extend((!in_feature.is_empty()).then(|| layer.clone()));
                    survey.repeated.extend((!in_feature.insert(property)).then(|| path[..path.len() - 1].into()));
                    geometry_depth = path.len();
                }
                Some((_, [.., name])) if !survey.names.contains(name) => drop(survey.names.insert(name.clone())),
                Some(_) => {}
            }
        })?;
        Ok(survey)
    }
}

fn column_name(property: &str) -> String {
    property.replace('|', "_")
}

/// GDAL's own `.gfs` text, with all geometry properties in place of the one that it chose.
fn listing(schema: &str, survey: &Survey) -> Result<String, String> {
    let (mut tags, mut tree) = (Tags::new(schema), Tree::default());
    let Some(Tag::Open(root)) = tags.next_tag()? else { return Err("GDAL found no features in it".into()) };
    let whole = |element: Element| format!("<{0}>{1}</{0}>", element.name(), element.markup());
    let class = |class: Element| {
        let name = class.child("Name").map(Element::text).filter(|name| survey.several.contains(name.as_ref()));
        let Some(paths) = name.and_then(|name| survey.properties.get(name.as_ref())) else {
            return whole(class);
        };
        let kept: String = class.children().filter(|part| !part.name().starts_with("Geom")).map(whole).collect();
        let geometry = |path: &String| {
            let name = column_name(path);
            format!("<GeomPropertyDefn><Name>{name}</Name><ElementPath>{path}</ElementPath></GeomPropertyDefn>")
        };
        format!("<GMLFeatureClass>{kept}{}</GMLFeatureClass>", paths.iter().map(geometry).collect::<String>())
    };
    let classes: String = tags.element(root, &mut tree)?.children().map(class).collect();
    Ok(format!("<GMLFeatureClassList>{classes}</GMLFeatureClassList>"))
}
