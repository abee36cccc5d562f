//! What single drivers would lose without a word, and what the files beside a source say about it.

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use super::super::discover::{Neighbours, sibling};
use super::super::{Location, xml};
use super::gml::StatedCrs;
use crate::ffi::{FieldInfo, FieldKind};
use crate::job::ReadOptions;
use crate::run::{Error, Notes, Result};
use crate::values::Dialect;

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
    pub has_schema: bool,
    /// Whether the schema is a `.gfs` file, which is its user's own choice of what to read.
    pub has_choice: bool,
    pub stated_crs: Arc<StatedCrs>,
    pub blocks: Arc<super::dxf::Blocks>,
    /// On what the driver leaves out.
    pub notes: Notes,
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
        let has_choice = sibling(location, neighbours, "gfs").is_some();
        Ok(Self {
            records: sibling(location, neighbours, "mid")
                .filter(|_| location.suffix() == "mif")
                .map(count)
                .transpose()?,
            has_schema: has_choice || sibling(location, neighbours, "xsd").is_some(),
            has_choice,
            ..Self::default()
        })
    }

    /// How to read the text of a field whose type the driver would get wrong or cut short. GDAL takes a GPX extension
    /// with nested numbers, such as a heart rate and a cadence, for one integer, and cuts its times to milliseconds.
    pub fn dialect_of(&self, driver: &str, field: &FieldInfo) -> Option<Dialect> {
        let is_guessed = match (driver, field.kind) {
            ("GPX" | "GML" | "WFS", FieldKind::DateTime) => return Some(Dialect::Timestamp),
            ("CSV", FieldKind::Text) => true,
            ("GML", FieldKind::Text) => !self.has_schema && field.name != b"gml_id" && field.name != b"fid",
            ("GPX", FieldKind::Int32 | FieldKind::Int64 | FieldKind::Float64) => {
                !GPX_NUMBERS.iter().any(|name| name.as_bytes() == field.name)
            }
            _ => false,
        };
        is_guessed.then_some(Dialect::Table)
    }
}

/// The open option that makes room for all the links of a GPX file's points. GDAL keeps two unless told.
pub fn gpx_links(location: &Location, options: &ReadOptions) -> Result<String> {
    const MOST_LINKS: usize = 100;
    let (mut counts, mut most) = (Vec::new(), 2);
    xml::walk(&location.open()?, options, |path, _| {
        counts.resize(path.len(), 0);
        if path[path.len() - 1] == "link" {
            counts[path.len() - 1] += 1;
            most = most.max(counts[path.len() - 1]);
        }
    })?;
    match most {
        ..=MOST_LINKS => Ok(format!("N_MAX_LINKS={most}")),
        _ => Err(Error::PastLimit { origin: location.to_string(), limit: MOST_LINKS, what: "links of one point" }),
    }
}

/// The words of a MapInfo text object, which GDAL gives only inside its style.
pub fn label_of(style: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut words) = (style.strip_prefix(b"LABEL(t:\"")?, Vec::new());
    while let [b'\\', byte @ b'"', after @ ..] | [byte @ (..=b'!' | b'#'..), after @ ..] = rest {
        words.push(*byte);
        rest = after;
    }
    Some(words)
}
