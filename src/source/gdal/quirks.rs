//! What single drivers would lose without a word, and what the files beside a source say about it.

use std::io::{BufRead, BufReader};

use super::super::Location;
use super::super::discover::{Neighbours, sibling};
use crate::ffi::{FieldInfo, FieldKind};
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

#[derive(Clone, Copy, Default)]
pub struct Beside {
    /// The records of a MIF's `.mid`. GDAL stops where the shapes do.
    pub records: Option<u64>,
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
            has_schema: ["xsd", "gfs"].iter().any(|suffix| sibling(location, neighbours, suffix).is_some()),
        })
    }

    /// Whether the source does not declare a field's type. GDAL takes a GPX extension with nested numbers, such as a
    /// heart rate and a cadence, for one integer.
    pub fn is_guessed(self, driver: &str, field: &FieldInfo) -> bool {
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
