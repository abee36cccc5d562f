//! ArcGIS feature and map services, read to the last page.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::super::geojson::{Text, esri};
use super::super::reader::RawLayer;
use super::super::{LayerEntry, Location};
use super::http::{self, parameter, with_parameters};
use crate::job::ReadOptions;
use crate::run::{Error, Result, address};

/// `url` is that of a service, of one of its layers, or of a query on one.
pub fn entries(url: &Url, shown: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let mut base = url.clone();
    base.set_path(url.path().trim_end_matches('/').trim_end_matches("/query"));
    let service = address::name(&shown.disk);
    let entry = |layer: Url, about: Option<Value>, name: Option<&str>| {
        let (origin, options) = (shown.to_string(), options.clone());
        LayerEntry::new(shown, name.unwrap_or(&service).into(), move || {
            let about = about.clone().unwrap_or_else(|| describe(&layer).unwrap_or_default());
            open(&layer, &about, &origin, &options)
        })
    };
    if base.path().rsplit('/').next().is_some_and(|last| last.parse::<u32>().is_ok()) {
        // Some servers allow queries and nothing else. If it is down, the first query says so.
        let about = describe(&base).unwrap_or_default();
        return Ok(vec![entry(base, Some(about.clone()), about["name"].as_str())]);
    }
    let about = describe(&base).map_err(|cause| Error::unreadable(shown, cause))?;
    let listed = ["layers", "tables"].into_iter().filter_map(|kind| about[kind].as_array()).flatten();
    let has_rows =
        |layer: &&Value| layer["subLayerIds"].as_array().is_none_or(Vec::is_empty) && layer["type"] != "Raster Layer";
    let layer = |layer: &Value| entry(below(&base, &layer["id"].to_string()), None, layer["name"].as_str());
    Ok(listed.filter(has_rows).map(layer).collect())
}

fn below(url: &Url, part: &str) -> Url {
    let mut below = url.clone();
    below.set_path(&format!("{}/{part}", url.path()));
    below
}

/// Servers report errors in an answer that has the status of success.
fn checked(error: &Value, url: &Url) -> Result<(), String> {
    let message = error["message"].as_str().filter(|message| !message.is_empty()).or(error["details"][0].as_str());
    if error.is_null() {
        Ok(())
    } else {
        Err(format!("the server says: {}", http::without_echo(message.unwrap_or("error"), url)))
    }
}

fn describe(url: &Url) -> Result<Value, String> {
    let (about, _) = http::json::<Value>(&with_parameters(url, &[("f", Some("json"))]))?;
    checked(&about["error"], url).map(|()| about)
}

fn open(layer: &Url, about: &Value, origin: &str, options: &ReadOptions) -> Result<RawLayer> {
    let own = |name, usual: &str| parameter(layer, name).filter(|value| !value.is_empty()).unwrap_or(usual.into());
    let flag = |name: &str| (about[name] == true).then_some("true");
    let (filter, mut fields) = (own("where", "1=1"), own("outFields", "*"));
    let is_asked_for = |id: &&str| fields.split(',').any(|field| field == "*" || field.trim().eq_ignore_ascii_case(id));
    if let Some(id) = esri::id_field(about).filter(|id| !is_asked_for(id)) {
        fields = format!("{id},{fields}");
    }
    let wanted = [
        ("f", Some("json")),
        ("where", Some(&filter)),
        ("outFields", Some(&fields)),
        ("returnZ", flag("hasZ")),
        ("returnM", flag("hasM")),
    ];
    let query = with_parameters(
        &with_parameters(&below(layer, "query"), &wanted),
        &[("resultOffset", None), ("returnTrueCurves", None)],
    );
    let mut description = describe(&query).map_err(|cause| Error::unreadable(origin, cause))?;
    // An answer without rows may describe nothing, and only the layer has the labels of coded values.
    for key in ["fields", "geometryType"].into_iter().filter(|key| description[key].is_null()).collect::<Vec<_>>() {
        description[key] = about[key].clone();
    }
    if description["spatialReference"].is_null() && description["features"][0].is_null() {
        description["spatialReference"] = about["extent"]["spatialReference"].clone();
    }
    for field in description["fields"].as_array_mut().into_iter().flatten() {
        let known = about["fields"].as_array().into_iter().flatten().find(|known| known["name"] == field["name"]);
        known.into_iter().for_each(|known| field["domain"] = known["domain"].clone());
    }
    let counting = with_parameters(&query, &[("returnCountOnly", Some("true")), ("resultRecordCount", None)]);
    let rows = describe(&counting).ok().and_then(|answer| answer["count"].as_u64());
    let id = esri::id_field(&description).or(esri::id_field(about)).map(String::from);
    let by_id = id.is_some();
    let open = move || {
        let mut pager =
            Pager { query: query.clone(), id: id.clone(), by_id, rows, last: None, last_id: None, has_more: true };
        Ok((http::pages(rows, move |given| pager.next(given)), 0))
    };
    esri::open(
        &Text { origin: origin.into(), decoder: Default::default(), rows, open: Arc::new(open) },
        &description,
        options,
    )
}

struct Pager {
    query: Url,
    /// The field of object ids, whose order keeps the pages apart.
    id: Option<String>,
    /// Whether a page begins after the last one's id. Offsets shift when the layer is edited, and old servers lack them.
    by_id: bool,
    rows: Option<u64>,
    /// A hash of the last page.
    last: Option<u64>,
    last_id: Option<i64>,
    has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    features: Option<Vec<Feature>>,
    #[serde(default)]
    exceeded_transfer_limit: bool,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Feature {
    #[serde(default)]
    attributes: Value,
}

impl Pager {
    fn next(&mut self, given: u64) -> Result<Option<(u64, Vec<u8>)>, String> {
        if !self.has_more {
            return Ok(None);
        }
        let order = self.id.clone().or(parameter(&self.query, "orderByFields"));
        let mut filter = parameter(&self.query, "where");
        if let Some((id, last)) = self.id.as_ref().zip(self.last_id).filter(|_| self.by_id) {
            filter = filter.map(|filter| format!("({filter}) AND {id} > {last}"));
        }
        let offset = (given > 0 && !self.by_id).then(|| given.to_string());
        let changes =
            [("orderByFields", order.as_deref()), ("where", filter.as_deref()), ("resultOffset", offset.as_deref())];
        let (page, bytes) = http::json::<Page>(&with_parameters(&self.query, &changes))?;
        checked(&page.error, &self.query)?;
        let features = page.features.ok_or("it holds no features")?;
        let ids: Vec<Option<i64>> =
            self.id.iter().flat_map(|id| features.iter().map(move |feature| feature.attributes[id].as_i64())).collect();
        // A server that passes over the condition, or the order, may still know offsets.
        if self.by_id && !(ids.is_sorted() && ids.iter().all(|id| *id > self.last_id)) {
            self.by_id = false;
            return self.next(given);
        }
        self.last_id = ids.into_iter().max().flatten().or(self.last_id);
        let (count, mut hasher) = (features.len() as u64, DefaultHasher::new());
        bytes.hash(&mut hasher);
        if self.last.replace(hasher.finish()) == self.last {
            return Err("the server gives the same page again".into());
        }
        self.has_more = page.exceeded_transfer_limit || count > 0 && self.rows.is_some_and(|rows| given + count < rows);
        Ok(Some((count, bytes)))
    }
}
