//! DXF. GDAL reads a modern drawing's text in a code page, passes over the entities that it does not know, and replaces
//! a block by its parts without saying which block they were.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader};

use super::super::Location;
use crate::job::ReadOptions;
use crate::run::{NoteKind, Notes, Result};
use crate::values::Decoder;

/// Those that become rows, or parts of rows.
const READ_ENTITIES: &str = "3DFACE ARC ATTDEF ATTRIB CIRCLE DIMENSION ELLIPSE HATCH INSERT LEADER LINE LWPOLYLINE \
    MLEADER MLINE MTEXT MULTILEADER POINT POLYLINE SEQEND SOLID SPLINE TEXT TRACE VERTEX WIPEOUT";
/// AutoCAD 2007, since when text is UTF-8 whatever code page the header names, unless another program wrote it.
const FIRST_IN_UTF8: &str = "AC1021";

/// The columns that a drawing with blocks gains: the block's name, the handle of that use of it, and an attribute's tag.
pub const BLOCK_FACTS: [&str; 3] = ["BlockName", "BlockHandle", "AttributeTag"];

/// The [`BLOCK_FACTS`] of each use of a block and of each of its attributes, by handle.
pub type Blocks = HashMap<Vec<u8>, [Option<String>; 3]>;

pub struct Survey {
    /// The open option for the drawing's encoding, where GDAL would choose wrongly.
    pub encoding: Option<String>,
    /// On what GDAL will leave out.
    pub notes: Notes,
    pub blocks: Blocks,
}

/// A use of a block with the block's name, or one of its attributes with its tag.
#[derive(Default)]
struct Named {
    is_attribute: bool,
    handle: Option<Vec<u8>>,
    name: Option<Vec<u8>>,
}

pub fn survey(location: &Location, options: &ReadOptions) -> Result<Survey> {
    const MOST_KINDS: usize = 40;
    let input = location.open()?;
    let mut lines = BufReader::new(input.stream_from(0)).split(b'\n').map_while(Result::ok);
    let (mut is_modern, mut all_utf8, mut code_page) = (false, true, None);
    let (mut in_entities, mut is_named, mut last) = (false, false, String::new());
    let (mut unread, mut named) = (BTreeMap::new(), Vec::<Named>::new());
    // Each value follows a line with its code.
    while let Some((code, bytes)) = lines.next().zip(lines.next()) {
        let (code, bytes) = (code.trim_ascii(), bytes.trim_ascii());
        let value = String::from_utf8_lossy(bytes).into_owned();
        all_utf8 &= value.as_bytes() == bytes;
        is_named &= code != b"0";
        match (code, value.as_str(), named.last_mut().filter(|_| is_named)) {
            (b"1", version, _) if last == "$ACADVER" => is_modern = version >= FIRST_IN_UTF8,
            (b"3", name, _) if last == "$DWGCODEPAGE" => code_page = Some(name.replace("DOS", "cp")),
            (b"2", name, _) if last == "SECTION" => in_entities = name == "ENTITIES",
            (b"2", _, Some(entity)) => _ = entity.name.get_or_insert(bytes.into()),
            (b"5", _, Some(entity)) => _ = entity.handle.get_or_insert(bytes.into()),
            (b"0", "ENDSEC", _) => in_entities = false,
            (b"0", kind @ ("INSERT" | "ATTRIB"), _) if in_entities => {
                named.push(Named { is_attribute: kind == "ATTRIB", ..Named::default() });
                is_named = true;
            }
            // A viewport is a window on a sheet, and no part of the drawing.
            (b"0", kind, _)
                if in_entities && kind != "VIEWPORT" && !READ_ENTITIES.split(' ').any(|read| read == kind) =>
            {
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
    let encoding = options.encoding.as_deref().or((is_modern && all_utf8).then_some("UTF-8"));
    let decoder = Decoder::named(encoding.or(code_page.as_deref()).unwrap_or("latin1")).unwrap_or_default();
    Ok(Survey { encoding: encoding.map(|name| format!("ENCODING={name}")), notes, blocks: blocks(named, &decoder) })
}

/// Attributes follow the use of the block that they belong to.
fn blocks(named: Vec<Named>, decoder: &Decoder) -> Blocks {
    let text = |bytes: &Vec<u8>| decoder.decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes)).into_owned();
    let mut block = [None, None];
    let facts = |Named { is_attribute, handle, name }| {
        if !is_attribute {
            block = [&name, &handle].map(|bytes| bytes.as_ref().map(text));
        }
        let [block_name, block_handle] = block.clone();
        Some((handle?, [block_name, block_handle, name.as_ref().filter(|_| is_attribute).map(text)]))
    };
    named.into_iter().filter_map(facts).collect()
}
