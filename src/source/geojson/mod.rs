//! GeoJSON, whole or one feature a line. One thread finds where features end, and all threads parse.
//!
//! GDAL would round its large integers, cut its times to milliseconds and read one line of many.

mod feature;
mod geometry;
mod split;
mod topology;

use std::io::{Cursor, Read};
use std::sync::{Arc, OnceLock};

use encoding_rs::Encoding;
use serde_json::Value;

use self::split::{Piece, Splitter};
use self::topology::Topology;
use super::input::Window;
use super::reader::{CHUNK_BYTES, RawBatch, RawLayer, Reader, Scan, Traits};
use super::table::{encoding_of, transcoded};
use super::{LayerEntry, Location, gdal};
use crate::geometry::{Crs, GeometryColumn};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, Result, Revision, Task, limits};
use crate::values::Decoder;

const TOPOLOGY_MEMBERS: [&str; 3] = ["arcs", "objects", "transform"];
/// Members that only Esri JSON and JSON-FG have. GDAL reads those.
const OTHER_FORMATS: [&str; 6] =
    ["geometryType", "spatialReference", "displayFieldName", "attributes", "coordRefSys", "conformsTo"];
const FEATURE_MEMBERS: [&str; 4] = ["geometry", "properties", "coordinates", "geometries"];

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let input = location.open()?;
    let (encoding, decoder) = encoding_of(&input, options)?;
    let mut window = Window::new(transcoded(&input, encoding));
    window.fill(CHUNK_BYTES).map_err(|cause| input.failed(cause))?;
    let mut splitter = Splitter::default();
    let first = splitter.next(&window.bytes, window.ended);
    let inner = split::member_names(match &first {
        Piece::Feature(range) => &window.bytes[range.clone()],
        _ => &window.bytes[splitter.at..],
    });
    let has = |names: &[String], wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    let outer: Vec<String> = splitter.members.iter().map(|(name, _)| name.clone()).collect();
    let foreign = has(&outer, &OTHER_FORMATS)
        || has(&inner, &OTHER_FORMATS) && !has(&inner, &["properties"])
        || has(&inner, &["coordRefSys"]);
    let source = Source {
        location: location.clone(),
        encoding,
        decoder,
        crs_overridden: options.source_crs.is_some(),
        spelled_out: None,
    };
    if !splitter.found_collection && has(&inner, &TOPOLOGY_MEMBERS) && !has(&inner, &FEATURE_MEMBERS) {
        window.fill(limits::VALUE_BYTES).map_err(|cause| input.failed(cause))?;
        return match window.ended {
            true => topology_entries(&source, &window.bytes).map_err(|cause| input.failed(cause)),
            false => Err(Error::PastLimit { origin: location.to_string(), limit: limits::VALUE_BYTES, what: "bytes" }),
        };
    } else if let (Piece::Broken(cause), true) = (&first, location.suffix().starts_with("geojson")) {
        return Err(input.failed(cause));
    } else if foreign || !(splitter.found_collection || has(&inner, &FEATURE_MEMBERS)) {
        return gdal::entries(location, options);
    }
    let stated = |name: &str| splitter.members.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
    let alias = stated("name").and_then(|name| serde_json::from_slice(&name).ok());
    let crs = stated("crs");
    Ok(vec![LayerEntry::new(location, location.stem(), move || source.open(crs.as_deref())).also_named(alias)])
}

fn topology_entries(source: &Source, text: &[u8]) -> Result<Vec<LayerEntry>, String> {
    let topology = Topology::parse(text)?;
    let entry = |layer: topology::Features| {
        let (own, crs) = (
            Source { spelled_out: Some(layer.lines.into()), ..source.clone() },
            topology.crs.map(|crs| crs.get().to_string()),
        );
        // Scripts written for GDAL know an object that is no collection by this name.
        let alias = (!layer.is_collection).then(|| "TopoJSON".into());
        LayerEntry::new(&source.location, layer.name, move || own.open(crs.as_deref().map(str::as_bytes)))
            .also_named(alias)
    };
    Ok(topology.layers()?.into_iter().map(entry).collect())
}

#[derive(Clone)]
struct Source {
    location: Location,
    encoding: Option<&'static Encoding>,
    decoder: Decoder,
    crs_overridden: bool,
    /// The features of a TopoJSON object, which are read in place of the file.
    spelled_out: Option<Arc<[u8]>>,
}

impl Source {
    fn open(&self, crs_member: Option<&[u8]>) -> Result<RawLayer> {
        let stated = crs_member.map(|member| self.crs(member)).transpose()?.flatten();
        // Unlike GeoJSON, TopoJSON is often projected without saying so.
        let (format, assumed_crs) =
            if self.spelled_out.is_some() { ("TopoJSON", false) } else { ("GeoJSON", stated.is_none()) };
        let traits = Traits { self_describing: true, assumed_crs, ..Traits::default() };
        let geometries = vec![GeometryColumn::planar(if assumed_crs { Some(Crs::wgs84()?) } else { stated.clone() })];
        let reader = JsonReader { source: self.clone(), stated, late_crs: OnceLock::new() };
        Ok(RawLayer { geometries, traits, decoder: self.decoder.clone(), ..RawLayer::new(format, Vec::new(), reader) })
    }

    /// Reads a `crs` member, as the format had before RFC 7946.
    fn crs(&self, member: &[u8]) -> Result<Option<Crs>> {
        let member: Value = serde_json::from_slice(member).unwrap_or_default();
        if member.is_null() || self.crs_overridden {
            return Ok(None);
        }
        let names = ["name", "code", "urn", "href"].map(|key| &member["properties"][key]);
        let name = names.into_iter().chain([&member]).find(|name| !name.is_null()).unwrap_or(&member);
        let crs = Crs::parse(&name.as_str().map_or_else(|| name.to_string(), String::from));
        crs.map(Some).map_err(|cause| Error::UnreadableCrs {
            origin: self.location.to_string(),
            cause: format!("{name}: {cause}"),
        })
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
        const SAMPLED_BYTES: u64 = 40 << 20;
        let input = self.source.location.open()?;
        let (size, text): (u64, Box<dyn Read>) = match self.source.spelled_out.clone() {
            Some(lines) => (lines.len().max(1) as u64, Box::new(Cursor::new(lines))),
            None => (input.rough_size()?.max(1), Box::new(transcoded(&input, self.source.encoding))),
        };
        let every = if scan == Scan::Sample { size.div_ceil(SAMPLED_BYTES) } else { 1 };
        let (mut window, mut splitter) = (Window::new(text), Splitter::default());
        let (mut number, mut wanted) = (1, CHUNK_BYTES);
        for chunk in 0u64.. {
            window.fill(wanted).map_err(|cause| input.failed(cause))?;
            let pieces: Vec<Piece> = std::iter::from_fn(|| {
                Some(splitter.next(&window.bytes, window.ended)).filter(|piece| *piece != Piece::NoMore)
            })
            .collect();
            for (_, member) in splitter.members.drain(..).filter(|(name, _)| name == "crs") {
                if !self.agrees(&member)? {
                    return Err(input.failed("it holds collections in different CRSs"));
                }
            }
            let (text, first, reader) = (window.cut(std::mem::take(&mut splitter.at)), number, self.clone());
            number += pieces.len() as u64;
            if !pieces.is_empty() && (chunk % every == 0 || first == 1) {
                let share = text.len() as f64 / size as f64;
                emit(Task::new(3 * text.len(), move || {
                    Ok(RawBatch { share, ..feature::parse(&reader, text, &pieces, first)? })
                }))?;
            }
            if window.ended {
                break;
            } else if window.bytes.len() >= limits::VALUE_BYTES {
                return Err(Error::PastLimit {
                    origin: format!("{}, feature {number},", self.source.location),
                    limit: limits::VALUE_BYTES,
                    what: "bytes",
                });
            }
            // A feature larger than the window is scanned again with each refill, so the window doubles.
            wanted = (window.bytes.len() * 2).clamp(CHUNK_BYTES, limits::VALUE_BYTES);
        }
        Ok(())
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        self.late_crs.get().map(|member| self.source.open(Some(member)))
    }
}
