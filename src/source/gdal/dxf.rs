//! DXF. GDAL reads a modern drawing's text in a code page, and passes over the entities that it does not know.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use super::super::Location;
use crate::job::ReadOptions;
use crate::run::{NoteKind, Notes, Result};

/// Those that become rows, or parts of rows.
const READ_ENTITIES: &str = "3DFACE ARC ATTDEF ATTRIB CIRCLE DIMENSION ELLIPSE HATCH INSERT LEADER LINE LWPOLYLINE \
    MLEADER MLINE MTEXT MULTILEADER POINT POLYLINE SEQEND SOLID SPLINE TEXT TRACE VERTEX WIPEOUT";
/// AutoCAD 2007, since when text is UTF-8 whatever code page the header names, unless another program wrote it.
const FIRST_IN_UTF8: &str = "AC1021";

/// The open option for the drawing's encoding, where GDAL would choose wrongly, and notes on what it will leave out.
pub fn survey(location: &Location, options: &ReadOptions) -> Result<(Option<String>, Notes)> {
    const MOST_KINDS: usize = 40;
    let input = location.open()?;
    let lines = BufReader::new(input.stream_from(0)).split(b'\n').map_while(Result::ok);
    let all_utf8 = Cell::new(true);
    let lines = lines.inspect(|line| all_utf8.set(all_utf8.get() && str::from_utf8(line).is_ok()));
    let mut lines = lines.map(|line| String::from_utf8_lossy(line.trim_ascii()).into_owned());
    let (mut is_utf8, mut in_entities, mut last, mut unread) = (false, false, String::new(), BTreeMap::new());
    // Each value follows a line with its code.
    while let Some((code, value)) = lines.next().zip(lines.next()) {
        match (code.as_str(), value.as_str()) {
            ("1", version) if last == "$ACADVER" => is_utf8 = version >= FIRST_IN_UTF8,
            ("2", name) if last == "SECTION" => in_entities = name == "ENTITIES",
            ("0", "ENDSEC") => in_entities = false,
            // A viewport is a window on a sheet, and no part of the drawing.
            ("0", kind) if in_entities && kind != "VIEWPORT" && !READ_ENTITIES.split(' ').any(|read| read == kind) => {
                *unread
                    .entry(if unread.len() < MOST_KINDS { kind.to_string() } else { "others".into() })
                    .or_insert(0) += 1
            }
            _ => {}
        }
        last = value;
    }
    let mut notes = Notes::default();
    notes.count(unread.values().sum(), || NoteKind::EntitiesLeftOut { kinds: unread.into_keys().collect() });
    let encoding = options.encoding.as_deref().or((is_utf8 && all_utf8.get()).then_some("UTF-8"));
    Ok((encoding.map(|name| format!("ENCODING={name}")), notes))
}
