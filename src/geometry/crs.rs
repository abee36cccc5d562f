//! A coordinate reference system, held as the PROJJSON that GeoParquet stores.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use crate::ffi::{self, Srs};
use crate::run::lock;

/// PROJ is this sure only of a system with the same definition and a like name.
const CONFIDENT: i32 = 90;

#[derive(Clone, Debug, PartialEq)]
pub struct Crs {
    json: Arc<Value>,
    /// The coordinate epoch, as a decimal year.
    pub epoch: Option<f64>,
}

impl Crs {
    /// Reads a code such as `EPSG:27700`, optionally with `@EPOCH`, or a URN, WKT, PROJJSON or a PROJ string.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (text, epoch) = match text.rsplit_once('@').and_then(|(crs, epoch)| Some((crs, epoch.parse().ok()?))) {
            Some((crs, epoch)) => (crs, Some(epoch)),
            None => (text, None),
        };
        // GDAL would open any other text as a file or fetch it as a URL.
        let registry = ["http://www.opengis.net/def/crs", "https://www.opengis.net/def/crs"]
            .iter()
            .any(|start| text.starts_with(start));
        let keyword = text
            .split_once('[')
            .is_some_and(|(word, _)| word.trim().chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
        let definition = if text.parse::<u32>().is_ok() {
            format!("EPSG:{text}")
        } else if registry
            || keyword
            || text.starts_with(['{', '+'])
            || !text.contains(['/', '\\']) && text.contains(':')
        {
            text.into()
        } else if ["WGS84", "WGS 84", "CRS84"].iter().any(|name| name.eq_ignore_ascii_case(text)) {
            "EPSG:4326".into()
        } else {
            return Err("use a code such as EPSG:27700, or WKT".into());
        };
        let crs = remembered(&definition, || Self::of(&Srs::parse(&definition)?))?;
        Ok(Self { epoch: epoch.or(crs.epoch), ..crs })
    }

    /// The value of the option with this name, if it has one.
    pub(crate) fn of_option(option: &'static str, text: &Option<String>) -> crate::Result<Option<Self>> {
        let parse = |text: &String| {
            Self::parse(text).map_err(|reason| crate::Error::InvalidOption { option, value: text.clone(), reason })
        };
        text.as_ref().map(parse).transpose()
    }

    /// Reads the text of a `.prj` file.
    pub(crate) fn from_prj(text: &str) -> Result<Self, String> {
        remembered(text, || Self::identified(&Srs::from_prj(text.trim())?, false))
            .or_else(|cause| Self::parse(text).map_err(|_| cause))
    }

    pub fn wgs84() -> crate::Result<Self> {
        Self::parse("EPSG:4326").map_err(crate::Error::BrokenInstall)
    }

    /// Takes PROJJSON as it is.
    pub(crate) fn from_projjson(json: Value, epoch: Option<f64>) -> Self {
        Self { json: Arc::new(json), epoch }
    }

    /// GDAL's system, with its authority's code where it lacks one and PROJ is sure of it.
    pub(crate) fn of(srs: &Srs) -> Result<Self, String> {
        Self::identified(srs, true)
    }

    /// Esri's text states no axis order, so a match for it need not have the `same_axes`.
    fn identified(srs: &Srs, same_axes: bool) -> Result<Self, String> {
        let plain = |srs: &Srs| serde_json::from_str(&srs.projjson()?).map_err(|cause| cause.to_string());
        let crs = Self::from_projjson(plain(srs)?, srs.epoch());
        // Older drivers know a system's code, but give a definition without names, whose datum no reader recognises.
        if let Some(Ok(named)) = crs.code().filter(|_| crs.name() == "unnamed").map(|code| Srs::parse(&code)) {
            return Ok(Self::from_projjson(plain(&named)?, crs.epoch));
        } else if crs.code().is_some() || crs.is_placeholder() {
            return Ok(crs);
        }
        let identified = remembered(&format!("identify {same_axes} {}", crs.json), || {
            let likely = srs
                .matches()
                .into_iter()
                .filter(|(known, confidence)| *confidence >= CONFIDENT && (!same_axes || known.is_same(srs)));
            let mut likely = likely
                .map(|(srs, _)| Ok(Self::from_projjson(plain(&srs)?, None)))
                .collect::<Result<Vec<_>, String>>()?;
            if likely.len() > 1 {
                likely.retain(|crs| crs.code().is_some_and(|code| code.starts_with("EPSG:")));
            }
            Ok(if likely.len() == 1 { likely.remove(0) } else { crs.clone() })
        })?;
        Ok(Self { epoch: crs.epoch, ..identified })
    }

    pub(crate) fn srs(&self) -> Result<Srs, String> {
        Ok(Srs::parse(&self.json.to_string())?.with_epoch(self.epoch))
    }

    pub(crate) fn at_epoch(self, epoch: Option<f64>) -> Self {
        Self { epoch, ..self }
    }

    pub fn projjson(&self) -> &Value {
        &self.json
    }

    /// Such as `EPSG:27700`.
    pub fn code(&self) -> Option<String> {
        let id = self.json.get("id").or(self.json.get("ids").and_then(|ids| ids.get(0)))?;
        let code = id["code"].as_str().map_or_else(|| id["code"].to_string(), String::from);
        Some(format!("{}:{code}", id["authority"].as_str()?))
    }

    pub fn name(&self) -> &str {
        self.json["name"].as_str().or(self.horizontal()["name"].as_str()).unwrap_or("unnamed")
    }

    /// Whether coordinates are longitudes and latitudes in degrees.
    pub fn is_in_degrees(&self) -> bool {
        let unit = &self.horizontal()["coordinate_system"]["axis"][0]["unit"];
        unit.as_str().or(unit["name"].as_str()).is_some_and(|name| name.eq_ignore_ascii_case("degree"))
    }

    /// The west, south, east and north of the area that it is made for, in degrees, if it says.
    pub fn area_of_use(&self) -> Option<[f64; 4]> {
        let side = |name| self.json["bbox"][name].as_f64();
        Some([side("west_longitude")?, side("south_latitude")?, side("east_longitude")?, side("north_latitude")?])
    }

    /// Whether it only stands for "unknown", as GeoPackage's systems 0 and -1 do.
    pub(crate) fn is_placeholder(&self) -> bool {
        let name = self.name().to_lowercase().replace('_', " ");
        ["undefined geographic srs", "undefined cartesian srs", "undefined srs"]
            .iter()
            .any(|words| name.contains(words))
    }

    /// The CRS that was read from `origin`. One that cannot be understood is an error, unless it is `overridden`.
    pub(crate) fn stated(
        read: Option<Result<Self, String>>,
        overridden: bool,
        origin: &str,
    ) -> crate::Result<Option<Self>> {
        match read.transpose() {
            Err(cause) if !overridden => Err(crate::Error::UnreadableCrs { origin: origin.into(), cause }),
            crs => Ok(crs.unwrap_or_default()),
        }
    }

    /// Whether the same coordinates mean the same places in both.
    pub fn is_same(&self, other: &Self) -> bool {
        self == other || ffi::ready().is_ok() && matches!((self.srs(), other.srs()), (Ok(a), Ok(b)) if a.is_same(&b))
    }

    /// Whether two optional systems are the same, or both unknown.
    pub(crate) fn agree(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.is_same(b))
    }

    /// A short name for an optional system.
    pub fn label(crs: Option<&Self>) -> String {
        let Some(crs) = crs else { return "unknown CRS".into() };
        crs.code().unwrap_or_else(|| crs.name().into())
            + &crs.epoch.map(|epoch| format!("@{epoch}")).unwrap_or_default()
    }

    fn horizontal(&self) -> &Value {
        let mut json = &*self.json;
        while let Some(inner) = json.get("source_crs").or(json.get("components").and_then(|parts| parts.get(0))) {
            json = inner;
        }
        json
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.code() {
            Some(code) => write!(out, "{code} ({})", self.name())?,
            None => out.write_str(self.name())?,
        }
        self.epoch.map_or(Ok(()), |epoch| write!(out, " at epoch {epoch}"))
    }
}

/// Resolving a system takes milliseconds, which a thousand files with the same one should pay once.
fn remembered(key: &str, resolve: impl FnOnce() -> Result<Crs, String>) -> Result<Crs, String> {
    static KNOWN: Mutex<BTreeMap<String, Crs>> = Mutex::new(BTreeMap::new());
    if let Some(crs) = lock(&KNOWN).get(key) {
        return Ok(crs.clone());
    }
    ffi::ready().map_err(|error| error.to_string())?;
    resolve().inspect(|crs| drop(lock(&KNOWN).insert(key.into(), crs.clone())))
}

/// An entry of PROJ's database.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownCrs {
    pub code: String,
    pub name: String,
    pub area: String,
}

impl KnownCrs {
    /// The systems whose code, name or area holds every word of `query`, likeliest first.
    pub fn search(query: &str, most: usize) -> Vec<Self> {
        static ALL: OnceLock<Vec<(KnownCrs, String, String)>> = OnceLock::new();
        let all = ALL.get_or_init(|| {
            let entries = if ffi::ready().is_ok() { ffi::known_crs_list() } else { Vec::new() };
            let index = |[code, name, area]: [String; 3]| {
                let (title, place) = (format!("{code} {name}").to_lowercase(), area.to_lowercase());
                (Self { code, name, area }, title, place)
            };
            entries.into_iter().map(index).collect()
        });
        let query = query.trim().to_lowercase();
        let words: Vec<&str> = query.split_whitespace().collect();
        let holds_all = |(_, title, place): &&(Self, String, String)| {
            words.iter().all(|word| title.contains(word) || place.contains(word))
        };
        let mut found: Vec<_> = all.iter().filter(holds_all).collect();
        found.sort_by_cached_key(|(crs, title, _)| {
            let exact = crs.code.eq_ignore_ascii_case(&query) || crs.code.strip_prefix("EPSG:") == Some(&query);
            (!exact, !words.iter().all(|word| title.contains(word)), !crs.code.starts_with("EPSG:"), crs.name.len())
        });
        found.into_iter().take(most).map(|(crs, ..)| crs.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_resolve_and_paths_and_urls_are_not_followed() {
        let crs = Crs::parse("9000@2020.5").unwrap();
        assert_eq!((crs.code().as_deref(), crs.epoch, crs.is_in_degrees()), (Some("EPSG:9000"), Some(2020.5), true));
        assert!(!Crs::parse("urn:ogc:def:crs:EPSG::27700").unwrap().is_in_degrees());
        assert!(Crs::parse("OGC:CRS84").unwrap().is_same(&Crs::wgs84().unwrap()));
        for text in ["http://127.0.0.1:9/crs.wkt", "/etc/crs.wkt", "crs.prj"] {
            assert_eq!(Crs::parse(text).unwrap_err(), "use a code such as EPSG:27700, or WKT");
        }
    }

    #[test]
    fn search_finds_by_code_and_by_name() {
        assert_eq!(KnownCrs::search("27700", 5)[0].code, "EPSG:27700");
        assert_eq!(KnownCrs::search("british national grid", 5)[0].code, "EPSG:27700");
    }
}
