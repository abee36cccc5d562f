//! What single drivers would lose without a word, and what the files beside a source say about it.

use std::io::{BufRead, BufReader};

use memchr::memmem;

use super::super::Location;
use super::super::discover::{Neighbours, sibling};
use crate::ffi::{FieldInfo, FieldKind, VirtualFile};
use crate::run::{Error, Result};

/// The numbers of the GPX standard. Any other comes from an extension.
const GPX_NUMBERS: [&str; 17] = [
    "ele",
    "magvar",
    "geoidheight",
    "sat",
    "hdop",
    "vdop",
    "pdop",
    "ageofdgpsdata",
    "dgpsid",
    "course",
    "speed",
    "number",
    "route_fid",
    "route_point_id",
    "track_fid",
    "track_seg_id",
    "track_seg_point_id",
];

#[derive(Clone, Default)]
pub struct Beside {
    /// The records of a MIF's `.mid`. GDAL stops where the shapes do.
    pub records: Option<u64>,
    /// The names of a KML's plain data, which GDAL passes over once the file has a schema.
    pub data_names: Vec<String>,
    has_schema: bool,
}

impl Beside {
    pub fn of(location: &Location, neighbours: &Neighbours) -> Result<Self> {
        let log =
            sibling(location, neighbours, &format!("{}-wal", location.suffix())).filter(|_| !location.is_on_disk());
        if log.map(|log| log.open()?.head(1)).transpose()?.is_some_and(|head| !head.is_empty()) {
            return Err(Error::unreadable(
                location,
                "its newest rows are in a -wal file, which is read only once both are unpacked",
            ));
        }
        let count = |mid: Location| {
            let (input, mut filled) = (mid.open()?, 0);
            for line in BufReader::new(input.stream_from(0)).split(b'\n') {
                filled += u64::from(line.map_err(|cause| input.failed(cause))?.iter().any(|byte| *byte > b' '));
            }
            Ok::<_, Error>(filled)
        };
        Ok(Self {
            records: sibling(location, neighbours, "mid")
                .filter(|_| location.suffix() == "mif")
                .map(count)
                .transpose()?,
            data_names: kml_data_names(location)?,
            has_schema: ["xsd", "gfs"].iter().any(|suffix| sibling(location, neighbours, suffix).is_some()),
        })
    }

    /// Whether the source does not declare a field's type. GDAL takes a GPX extension with nested numbers, such as a
    /// heart rate and a cadence, for one integer.
    pub fn is_guessed(&self, driver: &str, field: &FieldInfo) -> bool {
        match (driver, field.kind) {
            ("CSV", FieldKind::Text) => true,
            ("GML", FieldKind::Text) => !self.has_schema && field.name != b"gml_id" && field.name != b"fid",
            ("GPX", FieldKind::Int32 | FieldKind::Int64 | FieldKind::Float64) => {
                !GPX_NUMBERS.iter().any(|name| name.as_bytes() == field.name)
            }
            _ => false,
        }
    }
}

fn kml_data_names(location: &Location) -> Result<Vec<String>> {
    let documents = match location.suffix().as_str() {
        "kml" => vec![location.clone()],
        "kmz" => {
            let archive = location.as_archive("vsizip")?;
            let members = VirtualFile::list(&archive.gdal_path()?)
                .into_iter()
                .filter(|name| name.to_lowercase().ends_with(".kml"));
            members.map(|name| archive.member(&name)).collect::<Result<_>>()?
        }
        _ => Vec::new(),
    };
    let mut names = std::collections::BTreeSet::new();
    for document in documents {
        let text = document.open()?.head(u64::MAX)?;
        let name = |start: usize| {
            let tag = str::from_utf8(text[start..].split(|byte| *byte == b'>').next()?).ok()?;
            let value = tag.split_once(" name=")?.1;
            let name = value.get(1..)?.split(value.chars().next()?).next()?;
            let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
            Some(
                entities
                    .into_iter()
                    .fold(name.to_string(), |name, (entity, character)| name.replace(entity, character)),
            )
        };
        if memmem::find(&text, b"<Schema").is_some() {
            names.extend(memmem::find_iter(&text, b"<Data ").filter_map(name));
        }
    }
    Ok(names.into_iter().collect())
}
