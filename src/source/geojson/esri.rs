//! Esri JSON, as ArcGIS services answer it: declared fields, dates as milliseconds, and a Shapefile's geometry.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::super::reader::{Form, RawBatch, RawColumn, RawField, RawLayer, Reader, Scan, Traits};
use super::super::shapefile::Shape;
use super::split::Piece;
use super::text::Text;
use crate::geometry::wkb::{LINE, MULTI_POINT, POINT, POLYGON};
use crate::geometry::{Crs, GeometryColumn, WkbBuilder};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, NoteKind, Place, Problem, Result, Revision, Task, limits, lock};
use crate::values::{CellsBuilder, Dialect, Faults, json};

/// The layer in `text`, whose members other than the features are those of `description`.
pub fn open(text: &Text, description: &Value, options: &ReadOptions) -> Result<RawLayer> {
    let fields = description["fields"].as_array().into_iter().flatten();
    let fields = fields.filter(|field| field["type"] != "esriFieldTypeGeometry").filter_map(declared_field).collect();
    let crs = Crs::stated(crs_of(&description["spatialReference"]), options.source_crs.is_some(), &text.origin)?;
    let spatial = !description["geometryType"].is_null();
    let [z, m] = ["hasZ", "hasM"].map(|flag| description[flag] == true);
    let geometry = spatial.then(|| GeometryColumn::planar(crs));
    Ok(EsriReader { text: text.clone(), fields, geometry, z, m, surprises: Mutex::default() }.into_layer())
}

/// A saved answer. The description of its features may come after them, so the whole file is passed over first.
pub fn open_file(text: &Text, options: &ReadOptions) -> Result<RawLayer> {
    let mut description = serde_json::Map::new();
    let member = |outer| {
        let super::split::Outer::Member(name, value) = outer else { return Ok(()) };
        let value =
            serde_json::from_slice(&value).map_err(|cause| text.failed(format!("'{name}' is damaged: {cause}")))?;
        description.entry(name).or_insert(value);
        Ok(())
    };
    text.split(Scan::All, member, &mut |_| Ok(()))?;
    let description = Value::from(description);
    let reordered = id_field(&description).map(|id| in_id_order(text, id)).transpose()?.flatten();
    let mut layer = open(reordered.as_ref().unwrap_or(text), &description, options)?;
    if description["exceededTransferLimit"] == true {
        layer.notes.state(NoteKind::OnePageOfMany);
    }
    Ok(layer)
}

/// The name of the field that holds the object ids.
pub fn id_field(description: &Value) -> Option<&str> {
    description["fields"].as_array()?.iter().find(|field| field["type"] == "esriFieldTypeOID")?["name"].as_str()
}

/// A layer's rows are in the order of their object ids, but a server answers in any. `None` if it is that already, or
/// if the text is far larger than an answer, and too large to hold.
fn in_id_order(text: &Text, field: &str) -> Result<Option<Text>> {
    const MOST_SORTED_BYTES: u64 = 100_000_000;
    #[derive(Deserialize)]
    struct Keyed<'a> {
        #[serde(borrow)]
        attributes: HashMap<String, &'a RawValue>,
    }
    let id = |feature: &[u8]| {
        serde_json::from_slice::<Keyed>(feature).ok()?.attributes.get(field)?.get().parse::<i64>().ok()
    };
    let each_feature = |visit: &mut dyn FnMut(Option<&[u8]>)| {
        text.split(Scan::All, |_| Ok(()), &mut |chunk| {
            chunk.pieces.iter().for_each(|piece| visit(piece.within(&chunk.text).ok()));
            Ok(())
        })
    };
    if (text.open)()?.1 > MOST_SORTED_BYTES {
        return Ok(None);
    }
    let (mut ids, mut features) = (Vec::new(), Vec::new());
    each_feature(&mut |feature| ids.push(feature.and_then(id)))?;
    // A damaged file is read as it stands, so that its errors say where they are.
    if ids.is_sorted() || ids.contains(&None) {
        return Ok(None);
    }
    each_feature(&mut |feature| features.push(feature.unwrap_or_default().to_vec()))?;
    let mut keyed: Vec<_> = ids.into_iter().zip(features).collect();
    keyed.sort_by_key(|(id, _)| *id);
    Ok(Some(text.replaced(keyed.into_iter().flat_map(|(_, feature)| feature).collect())))
}

fn declared_field(field: &Value) -> Option<RawField> {
    let dialect = match field["type"].as_str()?.strip_prefix("esriFieldType")? {
        "OID" | "SmallInteger" | "Integer" => Dialect::Int32,
        "BigInteger" => Dialect::Int64,
        "Single" | "Double" => Dialect::Double,
        "Date" | "TimestampOffset" => Dialect::Timestamp,
        "DateOnly" => Dialect::Date,
        "TimeOnly" => Dialect::Json,
        _ => Dialect::Text,
    };
    let label = |coded: &Value| {
        let code = coded["code"].as_str().map_or_else(|| coded["code"].to_string(), String::from);
        Some((code, coded["name"].as_str()?.into()))
    };
    let labels = field["domain"]["codedValues"].as_array().map(|all| Arc::new(all.iter().filter_map(label).collect()));
    let [alias, comment] = ["alias", "description"].map(|key| field[key].as_str().unwrap_or_default());
    Some(RawField { labels, ..RawField::new(field["name"].as_str()?, Form::Text(dialect)).described(alias, comment) })
}

fn crs_of(reference: &Value) -> Option<Result<Crs, String>> {
    let code = reference["latestWkid"].as_u64().or(reference["wkid"].as_u64()).filter(|code| *code != 0);
    let by_code = |code| Crs::parse(&format!("EPSG:{code}")).or_else(|_| Crs::parse(&format!("ESRI:{code}")));
    code.map(by_code).or_else(|| reference["wkt2"].as_str().or(reference["wkt"].as_str()).map(Crs::from_prj))
}

struct EsriReader {
    text: Text,
    fields: Vec<RawField>,
    geometry: Option<GeometryColumn>,
    z: bool,
    m: bool,
    surprises: Mutex<Surprises>,
}

/// What the features hold that their description did not declare.
#[derive(Default)]
struct Surprises {
    attributes: Vec<String>,
    geometry: Option<GeometryColumn>,
}

#[derive(Deserialize)]
struct Feature<'a> {
    #[serde(borrow, default, deserialize_with = "members")]
    attributes: Vec<(String, &'a RawValue)>,
    geometry: Option<Geometry>,
}

/// An object's members in their order.
fn members<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<(String, &'de RawValue)>, D::Error> {
    let found = Option::<HashMap<String, &RawValue>>::deserialize(from)?.unwrap_or_default();
    let mut members = Vec::from_iter(found);
    members.sort_by_key(|(_, value)| value.get().as_ptr());
    Ok(members)
}

type Position = Vec<Option<f64>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Geometry {
    /// An empty point has null or "NaN" here.
    x: Option<Value>,
    y: Option<Value>,
    z: Option<f64>,
    m: Option<f64>,
    points: Option<Vec<Position>>,
    paths: Option<Vec<Vec<Position>>>,
    rings: Option<Vec<Vec<Position>>>,
    has_z: Option<bool>,
    has_m: Option<bool>,
    #[serde(default)]
    spatial_reference: Value,
    #[serde(alias = "curvePaths", alias = "curveRings", alias = "xmin", alias = "binaryPatches")]
    unreadable: Option<serde::de::IgnoredAny>,
}

impl Reader for EsriReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        self.text.split(scan, |_| Ok(()), &mut |chunk| {
            let reader = self.clone();
            emit(Task::new(4 * chunk.text.len(), move || {
                Ok(RawBatch { share: chunk.share, ..reader.parse(&chunk.text, &chunk.pieces, chunk.first)? })
            }))
        })
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        let found = std::mem::take(&mut *lock(&self.surprises));
        let added = found.attributes.into_iter().map(|name| RawField::new(name, Form::Text(Dialect::Json)));
        let (text, fields) = (self.text.clone(), self.fields.iter().cloned().chain(added).collect());
        let geometry = self.geometry.clone().filter(|known| known.crs.is_some() || found.geometry.is_none());
        let geometry = geometry.or(found.geometry);
        Some(Ok(Self { text, fields, geometry, z: self.z, m: self.m, surprises: Mutex::default() }.into_layer()))
    }
}

impl EsriReader {
    fn into_layer(self) -> RawLayer {
        RawLayer {
            geometries: Vec::from_iter(self.geometry.clone()),
            rows: self.text.rows,
            decoder: self.text.decoder.clone(),
            traits: Traits { measured: self.m, ..Traits::default() },
            ..RawLayer::new("Esri JSON", self.fields.clone(), self)
        }
    }

    fn parse(&self, text: &[u8], pieces: &[Piece], first: u64) -> Result<RawBatch> {
        let by_name: HashMap<&str, usize> = self.fields.iter().map(|field| field.name.as_str()).zip(0..).collect();
        let mut columns: Vec<CellsBuilder> = self.fields.iter().map(|_| CellsBuilder::default()).collect();
        let (mut faults, mut wkb) = (Faults::new(Place::Feature, []), WkbBuilder::with_capacity(pieces.len(), 0));
        let mut surprised = false;
        for (number, piece) in (first..).zip(pieces) {
            let parsed = piece.within(text).and_then(|feature| {
                serde_json::from_slice::<Feature>(feature).map_err(|cause| format!("it is not Esri JSON: {cause}"))
            });
            let Ok(feature) = parsed.map_err(|cause| faults.lose(number, 1, cause)) else { continue };
            let row = faults.push(number);
            for (name, value) in feature.attributes {
                match by_name.get(name.as_str()) {
                    Some(_) if value.get() == "null" => {}
                    Some(at) => columns[*at].write(|out| {
                        if !write_cell(value.get(), self.fields[*at].dialect(), out) {
                            faults.mark(row, Problem::Damaged(format!("column '{name}' holds a broken escape")));
                        }
                    }),
                    None => {
                        let unknown = &mut lock(&self.surprises).attributes;
                        unknown.extend((unknown.len() <= limits::COLUMNS && !unknown.contains(&name)).then_some(name));
                        surprised = true;
                    }
                }
            }
            columns.iter_mut().filter(|column| column.len() == row).for_each(|column| column.push(None));
            let written = feature.geometry.map_or(Ok(false), |geometry| {
                let own = crs_of(&geometry.spatial_reference).transpose()?;
                match self.geometry.as_ref().map(|column| column.crs.as_ref().zip(own.as_ref())) {
                    Some(Some((ours, own))) if !ours.is_same(own) => {
                        return Err("has another CRS than the layer".into());
                    }
                    Some(known) if known.is_some() || own.is_none() => {}
                    _ => (lock(&self.surprises).geometry, surprised) = (Some(GeometryColumn::planar(own)), true),
                }
                self.write(geometry, &mut wkb.bytes)
            });
            faults.end_geometry(row, &mut wkb, written);
        }
        if surprised {
            return Err(Error::Revise(Revision::Reader));
        }
        let columns = columns.into_iter().map(|cells| RawColumn::Text(cells.finish())).collect();
        Ok(RawBatch { columns, geometries: vec![wkb.finish()], faults, ..RawBatch::default() })
    }

    fn write(&self, geometry: Geometry, out: &mut Vec<u8>) -> Result<bool, String> {
        let (mut z, mut m) = (geometry.has_z.unwrap_or(self.z), geometry.has_m.unwrap_or(self.m));
        let number = |value: Option<Value>| value?.as_f64();
        let (base, parts) = match geometry {
            Geometry { unreadable: Some(_), .. } => return Err("has true curves, or is a box or a multipatch".into()),
            Geometry { rings: Some(rings), .. } => (POLYGON, rings),
            Geometry { paths: Some(paths), .. } => (LINE, paths),
            Geometry { points: Some(points), .. } => (MULTI_POINT, vec![points]),
            point => {
                (z, m) = (point.z.is_some(), point.m.is_some());
                let Some((x, y)) = number(point.x).zip(number(point.y)) else { return Ok(false) };
                (POINT, vec![vec![[x, y].into_iter().chain(point.z).chain(point.m).map(Some).collect()]])
            }
        };
        // Numbers that no flag announces are a height, and then a measure.
        let most = parts.iter().flatten().map(Vec::len).max().unwrap_or(0);
        (z, m) = (z || most > 2 + usize::from(m), m || most > 3);
        let [mut starts, mut xy, mut heights, mut measures] = [const { Vec::new() }; 4];
        for part in parts {
            starts.extend((xy.len() as u32 / 16).to_le_bytes());
            for position in part {
                let [Some(x), Some(y), ref more @ ..] = position[..] else {
                    return Err("has a position without x and y".into());
                };
                let extra = |at: usize| more.get(at).copied().flatten().unwrap_or(f64::NAN).to_le_bytes();
                xy.extend([x.to_le_bytes(), y.to_le_bytes()].as_flattened());
                heights.extend(extra(0));
                measures.extend(extra(z.into()));
            }
        }
        Ok(Shape { base, starts: &starts, xy: &xy, z: z.then_some(&heights), m: Some(&measures) }.write(m, out))
    }
}

/// Appends a value as its field's dialect reads it. False if an escape is invalid.
fn write_cell(value: &str, dialect: Dialect, out: &mut Vec<u8>) -> bool {
    let instant = || jiff::Timestamp::from_millisecond(value.parse().ok()?).ok();
    match (dialect, (dialect == Dialect::Timestamp).then(instant).flatten()) {
        (_, Some(instant)) => write!(out, "{instant}").is_ok(),
        (Dialect::Json, _) => out.write_all(value.as_bytes()).is_ok(),
        _ => json::write_text(value.as_bytes(), out),
    }
}
