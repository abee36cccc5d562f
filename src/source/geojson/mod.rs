//! GeoJSON, whole or one feature a line, and its kin. All threads parse, each a chunk of whole features.
//!
//! GDAL would round its large integers, cut its times to milliseconds and read one line of many.

pub mod esri;
mod feature;
mod geometry;
mod split;
mod text;
mod topology;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use self::split::{Outer, Piece, Splitter};
pub use self::text::Text;
use self::topology::Topology;
use super::reader::{RawBatch, RawLayer, Reader, Scan, Traits};
use super::{LayerEntry, Location, gdal};
use crate::geometry::{Crs, GeometryColumn};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, Result, Revision, Task, limits};

const TOPOLOGY_MEMBERS: [&str; 3] = ["arcs", "objects", "transform"];
const ESRI_MEMBERS: [&str; 4] = ["geometryType", "spatialReference", "displayFieldName", "attributes"];
/// Members that only JSON-FG has. GDAL reads that.
const JSON_FG_MEMBERS: [&str; 2] = ["coordRefSys", "conformsTo"];
const FEATURE_MEMBERS: [&str; 4] = ["geometry", "properties", "coordinates", "geometries"];

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let text = Text::of_file(location, options)?;
    let (mut window, mut splitter) = (text.head()?, Splitter::default());
    let first = splitter.next(&window.bytes, window.ended);
    let inner = split::member_names(match &first {
        Some(Piece::Feature(range)) => &window.bytes[range.clone()],
        _ => &window.bytes[splitter.at..],
    });
    let has = |names: &[String], wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    let outer: Vec<String> = splitter.members().map(|(name, _)| name.clone()).collect();
    let is_esri = has(&outer, &ESRI_MEMBERS) || has(&inner, &ESRI_MEMBERS) && !has(&inner, &["properties"]);
    let source = Source { text, crs_overridden: options.source_crs.is_some(), is_topology: false };
    if !splitter.found_collection && has(&inner, &TOPOLOGY_MEMBERS) && !has(&inner, &FEATURE_MEMBERS) {
        window.fill(limits::VALUE_BYTES).map_err(|cause| source.text.failed(cause))?;
        return match window.ended {
            true => topology_entries(location, &source, &window.bytes).map_err(|cause| source.text.failed(cause)),
            false => Err(Error::PastLimit { origin: location.to_string(), limit: limits::VALUE_BYTES, what: "bytes" }),
        };
    } else if let (Some(Piece::Broken(cause)), true) = (&first, location.suffix().starts_with("geojson")) {
        return Err(source.text.failed(cause));
    } else if has(&outer, &JSON_FG_MEMBERS) || has(&inner, &["coordRefSys"]) {
        return gdal::entries(location, &Default::default(), options);
    } else if is_esri && !has(&inner, &["properties"]) && (splitter.found_collection || has(&inner, &["attributes"])) {
        let options = options.clone();
        return Ok(vec![LayerEntry::new(location, location.stem(), move || esri::open_file(&source.text, &options))]);
    } else if !(splitter.found_collection || has(&inner, &FEATURE_MEMBERS)) {
        return gdal::entries(location, &Default::default(), options);
    }
    let stated = |name: &str| splitter.members().find(|(known, _)| *known == name).map(|(_, value)| value.clone());
    let alias = stated("name").and_then(|name| serde_json::from_slice(&name).ok());
    let crs = stated("crs");
    Ok(vec![LayerEntry::new(location, location.stem(), move || source.open(crs.as_deref())).also_named(alias)])
}

/// Whether the file is one feature after another, with nothing around them.
pub fn is_sequence(location: &Location, options: &ReadOptions) -> Result<bool> {
    let (head, mut splitter) = (Text::of_file(location, options)?.head()?, Splitter::default());
    let is_feature = matches!(splitter.next(&head.bytes, head.ended), Some(Piece::Feature(_)));
    Ok(is_feature && !splitter.found_collection && head.bytes[splitter.at..].contains(&b'{'))
}

/// The layer of a service's pages of GeoJSON.
pub fn open_pages(text: &Text, options: &ReadOptions) -> Result<RawLayer> {
    Source { text: text.clone(), crs_overridden: options.source_crs.is_some(), is_topology: false }.open(None)
}

fn topology_entries(location: &Location, source: &Source, text: &[u8]) -> Result<Vec<LayerEntry>, String> {
    let topology = Topology::parse(text)?;
    let entry = |layer: topology::Features| {
        let own = Source { text: source.text.replaced(layer.lines.into()), is_topology: true, ..source.clone() };
        let crs = topology.crs.map(|crs| crs.get().to_string());
        // Scripts written for GDAL know an object that is no collection by this name.
        let alias = (!layer.is_collection).then(|| "TopoJSON".into());
        LayerEntry::new(location, layer.name, move || own.open(crs.as_deref().map(str::as_bytes))).also_named(alias)
    };
    Ok(topology.layers()?.into_iter().map(entry).collect())
}

#[derive(Clone)]
struct Source {
    text: Text,
    crs_overridden: bool,
    /// Whether the text is a TopoJSON object, spelled out as features.
    is_topology: bool,
}

impl Source {
    fn open(&self, crs_member: Option<&[u8]>) -> Result<RawLayer> {
        let stated = crs_member.map(|member| self.crs(member)).transpose()?.flatten();
        // Unlike GeoJSON, TopoJSON is often projected without saying so.
        let (format, assumed_crs) = if self.is_topology { ("TopoJSON", false) } else { ("GeoJSON", stated.is_none()) };
        let traits = Traits { self_describing: true, assumed_crs, ..Traits::default() };
        let geometries = vec![GeometryColumn::planar(if assumed_crs { Some(Crs::wgs84()?) } else { stated.clone() })];
        let reader = JsonReader { source: self.clone(), stated, late_crs: OnceLock::new() };
        let (rows, decoder) = (self.text.rows, self.text.decoder.clone());
        Ok(RawLayer { geometries, traits, rows, decoder, ..RawLayer::new(format, Vec::new(), reader) })
    }

    /// Reads a `crs` member, as the format had before RFC 7946.
    fn crs(&self, member: &[u8]) -> Result<Option<Crs>> {
        let member: Value = serde_json::from_slice(member).unwrap_or_default();
        if member.is_null() {
            return Ok(None);
        }
        let names = ["name", "code", "urn", "href"].map(|key| &member["properties"][key]);
        let name = names.into_iter().chain([&member]).find(|name| !name.is_null()).unwrap_or(&member);
        let crs = Crs::parse(&name.as_str().map_or_else(|| name.to_string(), String::from));
        Crs::stated(Some(crs.map_err(|cause| format!("{name}: {cause}"))), self.crs_overridden, &self.text.origin)
    }
}

struct JsonReader {
    source: Source,
    stated: Option<Crs>,
    /// A `crs` member that came after the first features, or inside one.
    late_crs: OnceLock<Vec<u8>>,
}

impl JsonReader {
    /// Whether a `crs` member agrees with the layer's. The first one in a layer that had none starts it over.
    fn agrees(&self, member: &[u8]) -> Result<bool> {
        if self.source.crs_overridden {
            return Ok(true);
        }
        match (self.source.crs(member)?, &self.stated) {
            (None, _) => Ok(true),
            (Some(crs), Some(stated)) => Ok(crs.is_same(stated)),
            (Some(crs), None) if crs.is_same(&Crs::wgs84()?) => Ok(true),
            (Some(_), None) => {
                self.late_crs.get_or_init(|| member.to_vec());
                Err(Error::Revise(Revision::Reader))
            }
        }
    }
}

impl Reader for JsonReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        // A collection that names no CRS is in WGS 84, unless its features name theirs.
        let (mut names_one, mut seen) = (false, [false; 2]);
        let is_other = !self.source.crs_overridden
            && self.stated.as_ref().is_some_and(|crs| Crs::wgs84().is_ok_and(|usual| !crs.is_same(&usual)));
        let check = |outer: Outer| {
            let differs = match outer {
                Outer::Member(name, value) => {
                    names_one |= name == "crs";
                    name == "crs" && !self.agrees(&value)?
                }
                Outer::End { had_features } => {
                    seen[usize::from(std::mem::take(&mut names_one))] |= had_features;
                    is_other && seen == [true; 2]
                }
            };
            match differs {
                true => Err(self.source.text.failed("it holds collections in different CRSs")),
                false => Ok(()),
            }
        };
        self.source.text.split(scan, check, &mut |chunk| {
            let reader = self.clone();
            emit(Task::new(3 * chunk.text.len(), move || {
                Ok(RawBatch { share: chunk.share, ..feature::parse(&reader, chunk.text, &chunk.pieces, chunk.first)? })
            }))
        })
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        self.late_crs.get().map(|member| self.source.open(Some(member)))
    }
}
