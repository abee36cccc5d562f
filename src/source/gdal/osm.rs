//! OpenStreetMap. GDAL's own settings drop tags such as `source` and `ele`, and who made each object and when.

use std::fs;
use std::sync::Arc;

use super::super::Location;
use super::handles::Handles;
use crate::ffi;
use crate::job::ReadOptions;
use crate::run::{Error, IoContext, Result};

pub fn open(location: &Location, options: &ReadOptions) -> Result<Arc<Handles>> {
    let head = location.open()?.head(1 << 16)?;
    let text = String::from_utf8_lossy(&head);
    let has_position = |tag: &str| tag.split('>').next().is_some_and(|tag| tag.contains("lat="));
    if !text.contains("<node") && text.split("<nd ").skip(1).any(has_position) {
        let cause = "its ways hold their own positions, which GDAL cannot read; ask Overpass for `(._;>;); out;`";
        return Err(Error::unreadable(location, cause));
    }
    let folder = tempfile::tempdir().writing(&std::env::temp_dir())?;
    // GDAL's quick index needs rising ids, which a file from an editor lacks.
    let mut extra = Vec::from_iter(text.contains("<osm").then(|| "USE_CUSTOM_INDEXING=NO".to_string()));
    if let Some(usual) = ffi::data_file("osmconf.ini") {
        let own = folder.path().join("osmconf.ini");
        fs::write(&own, keeping_everything(&fs::read_to_string(&usual).reading(&usual)?)).writing(&own)?;
        extra.push(format!("CONFIG_FILE={}", own.display()));
    }
    Handles::open(location, location, &extra.iter().map(String::as_str).collect::<Vec<_>>(), Some(folder), options)
}

/// The settings with a column for each tag that they ignore, so that `other_tags` stays as GDAL's users know it.
fn keeping_everything(settings: &str) -> String {
    let changed = |line: &str| match line.split_once('=') {
        Some(("osm_version" | "osm_timestamp" | "osm_uid" | "osm_user" | "osm_changeset", _)) => {
            line.replace("=no", "=yes")
        }
        Some(("unsignificant", tags)) => format!("unsignificant={}", tags.replace(",ele", "")),
        // A prefix is no tag, and a name in capitals would clash with its twin. Both go in `other_tags`. The layer
        // already tells an area.
        Some(("ignore", tags)) => {
            let is_plain = |tag: &&str| *tag != "area" && !tag.ends_with(':') && !tag.contains(char::is_uppercase);
            let area = if tags.split(',').any(|tag| tag == "area") { "ignore=area\n" } else { "" };
            format!("{area}attributes={}", tags.split(',').filter(is_plain).collect::<Vec<_>>().join(","))
        }
        _ => line.into(),
    };
    settings.lines().map(|line| changed(line) + "\n").collect()
}
