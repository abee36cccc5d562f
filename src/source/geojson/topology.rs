//! TopoJSON, spelled out as GeoJSON features. GDAL would drop the rows without geometry and empty the 3D points.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

type Position = Vec<f64>;

#[derive(Deserialize)]
pub struct Topology<'a> {
    #[serde(default)]
    arcs: Vec<Vec<Position>>,
    transform: Option<Transform>,
    #[serde(borrow)]
    objects: BTreeMap<String, Object<'a>>,
    #[serde(borrow)]
    pub crs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Transform {
    scale: [f64; 2],
    translate: [f64; 2],
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    properties: Option<&'a RawValue>,
    #[serde(default, alias = "coordinates")]
    arcs: Value,
    #[serde(borrow)]
    geometries: Option<Vec<Object<'a>>>,
}

/// One of a topology's objects.
pub struct Features {
    pub name: String,
    pub is_collection: bool,
    /// A GeoJSON feature on each line.
    pub lines: Vec<u8>,
}

impl<'a> Topology<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, String> {
        let mut topology: Self = serde_json::from_slice(text).map_err(|cause| cause.to_string())?;
        // With a transform, each position of an arc is a step from the one before.
        if let Some(transform) = &topology.transform {
            for arc in &mut topology.arcs {
                let mut sum = [0.0; 2];
                for position in arc {
                    position
                        .iter_mut()
                        .zip(&mut sum)
                        .for_each(|(step, sum)| (*sum, *step) = (*sum + *step, *sum + *step));
                    transform.apply(position);
                }
            }
        }
        Ok(topology)
    }

    pub fn layers(&self) -> Result<Vec<Features>, String> {
        let layer = |(name, object): (&String, &Object)| {
            let mut lines = String::new();
            for (number, row) in (1..).zip(object.geometries.as_deref().unwrap_or(std::slice::from_ref(object))) {
                let geometry =
                    self.geometry(row).ok_or(format!("the geometry of feature {number} of '{name}' is damaged"))?;
                // An id may be a number or text, and other tools give a column of text, with a lone object's name.
                let id = row.id.map(RawValue::get).map_or(
                    json!(object.geometries.is_none().then_some(name)).to_string(),
                    |id| {
                        if id.starts_with('"') { id.into() } else { json!(id).to_string() }
                    },
                );
                let properties = row.properties.map_or("null", RawValue::get);
                lines += &format!(
                    "{{\"type\":\"Feature\",\"id\":{id},\"properties\":{properties},\"geometry\":{geometry}}}\n"
                );
            }
            Ok(Features { name: name.clone(), is_collection: object.geometries.is_some(), lines: lines.into() })
        };
        self.objects.iter().map(layer).collect()
    }

    fn geometry(&self, object: &Object) -> Option<Value> {
        let Some(kind) = object.kind.as_deref() else { return Some(Value::Null) };
        let point = |position: &Value| {
            let mut position = Position::deserialize(position).ok()?;
            self.transform.iter().for_each(|transform| transform.apply(&mut position));
            Some(position.into())
        };
        let coordinates = match kind {
            "Point" => point(&object.arcs),
            "MultiPoint" => each(&object.arcs, point),
            "LineString" => self.line(&object.arcs),
            "MultiLineString" | "Polygon" => each(&object.arcs, |line| self.line(line)),
            "MultiPolygon" => each(&object.arcs, |rings| each(rings, |ring| self.line(ring))),
            _ => {
                let mut parts =
                    object.geometries.as_ref()?.iter().map(|part| self.geometry(part)).collect::<Option<Vec<_>>>()?;
                parts.retain(|part| !part.is_null());
                return Some(json!({"type": kind, "geometries": parts}));
            }
        };
        Some(json!({"type": kind, "coordinates": coordinates?}))
    }

    /// Joins arcs, each of which starts where the last one ended. A negative index is a reversed arc's complement.
    fn line(&self, indices: &Value) -> Option<Value> {
        let mut line: Vec<&Position> = Vec::new();
        for index in indices.as_array()? {
            let index = index.as_i64()?;
            let arc = self.arcs.get(usize::try_from(index.max(!index)).ok()?)?;
            let shared = usize::from(!line.is_empty());
            if index < 0 { line.extend(arc.iter().rev().skip(shared)) } else { line.extend(arc.iter().skip(shared)) }
        }
        Some(json!(line))
    }
}

fn each(list: &Value, read: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    list.as_array()?.iter().map(read).collect()
}

impl Transform {
    fn apply(&self, position: &mut [f64]) {
        (0..2).zip(position).for_each(|(axis, value)| *value = *value * self.scale[axis] + self.translate[axis]);
    }
}
