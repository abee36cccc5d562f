//! Fields whose values are not simply GDAL's: it leaves them out, or makes them up.

use super::quirks::label_of;
use super::{MAPINFO, Source, dxf};
use crate::ffi::{Feature, FieldInfo, FieldKind, FieldValue, Moment};

/// GDAL gives 0, or the start of 1970, where an object does not say.
const OSM_METADATA: [&str; 4] = ["osm_version", "osm_timestamp", "osm_uid", "osm_changeset"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mended {
    /// The words of a MapInfo text object.
    Label,
    /// A fact about the DXF block that a row is part of, found by the row's handle in this field.
    Block {
        handle: usize,
        fact: usize,
    },
    OsmMetadata,
}

impl Source {
    /// Adds the fields that the driver lacks, and says how to get each field. Empty where all are as GDAL gives them.
    /// MapInfo's label is added only when reading is `careful`, which it becomes once a text object is met.
    pub(super) fn mend(&self, fields: &mut Vec<FieldInfo>, careful: bool) -> Vec<Option<Mended>> {
        let handle = fields.iter().position(|field| field.name == b"EntityHandle");
        let added: Vec<(&str, Mended)> = match (self.handles.driver.as_str(), handle) {
            (MAPINFO, _) if careful => vec![("label", Mended::Label)],
            ("DXF", Some(handle)) if !self.beside.blocks.is_empty() => {
                dxf::BLOCK_FACTS.into_iter().zip((0..).map(|fact| Mended::Block { handle, fact })).collect()
            }
            ("OSM", _) => {
                let is_metadata = |field: &FieldInfo| OSM_METADATA.iter().any(|name| name.as_bytes() == field.name);
                return fields.iter().map(|field| is_metadata(field).then_some(Mended::OsmMetadata)).collect();
            }
            _ => return Vec::new(),
        };
        let mut mended = vec![None; fields.len()];
        for (name, how) in added {
            fields.push(FieldInfo::new(name.into(), FieldKind::Text));
            mended.push(Some(how));
        }
        mended
    }
}

impl Mended {
    /// The value of the field at `index`. `room` holds text that the feature does not.
    pub(super) fn value<'a>(
        self,
        source: &'a Source,
        feature: &'a mut Feature,
        (index, kind): (usize, FieldKind),
        room: &'a mut Vec<u8>,
    ) -> FieldValue<'a> {
        match self {
            Self::Label => label_of(feature.style()).map_or(FieldValue::Null, |words| {
                *room = words;
                FieldValue::Bytes(room)
            }),
            Self::Block { handle, fact } => {
                let FieldValue::Bytes(handle) = feature.value(handle, FieldKind::Text) else { return FieldValue::Null };
                let text = source.beside.blocks.get(handle).and_then(|facts| facts[fact].as_ref());
                text.map_or(FieldValue::Null, |text| FieldValue::Bytes(text.as_bytes()))
            }
            Self::OsmMetadata => match feature.value(index, kind) {
                FieldValue::Integer(0) | FieldValue::Moment(Moment { date: [1970, ..], .. }) => FieldValue::Null,
                // All its times are in UTC, which GDAL says of only some.
                FieldValue::Moment(moment) => FieldValue::Moment(Moment { offset_minutes: Some(0), ..moment }),
                value => value,
            },
        }
    }
}
