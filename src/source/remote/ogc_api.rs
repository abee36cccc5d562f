//! OGC API Features, read to the last page. GDAL would take the columns from the first page alone.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::super::geojson::{Text, open_pages};
use super::super::{LayerEntry, Location};
use super::http::{self, parameter, with_parameters};
use crate::job::ReadOptions;
use crate::run::{Error, Result, address};

/// A server lowers this to its own limit.
const PAGE_ROWS: &str = "1000";
/// Some servers filter after paging, and so give empty pages before the last. Others link on for ever.
const MOST_EMPTY_PAGES: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    links: Vec<Link>,
    collections: Vec<Collection>,
    features: Option<Vec<IgnoredAny>>,
    /// Some servers write "unknown".
    number_matched: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Link {
    rel: String,
    href: String,
    r#type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Collection {
    id: String,
    item_type: Option<String>,
}

impl Document {
    /// Where a link leads. On the same server it gets the login and the keys of `from`, and elsewhere never.
    fn follow(&self, relation: &str, from: &Url) -> Option<Url> {
        let links = self.links.iter().filter(|link| link.rel.rsplit('/').next() == Some(relation));
        let link = links.min_by_key(|link| link.r#type.as_ref().is_some_and(|kind| !kind.contains("json")))?;
        let mut url = from.join(&link.href).ok()?;
        if url.origin() == from.origin() {
            url.set_username(from.username()).and(url.set_password(from.password())).ok()?;
            let keys: Vec<_> = from
                .query_pairs()
                .filter(|(name, _)| address::is_secret(name) && parameter(&url, name).is_none())
                .collect();
            keys.iter().for_each(|(name, value)| _ = url.query_pairs_mut().append_pair(name, value));
        }
        Some(url)
    }
}

/// The address of the collections, if the file is the landing page of such a service.
pub fn collections_of_landing_page(file: &Path, url: &Url) -> Option<Url> {
    let page: Document = serde_json::from_slice(&Location::on_disk(file).open().ok()?.head(1 << 20).ok()?).ok()?;
    page.follow("data", url).filter(|_| page.features.is_none())
}

/// `url` is that of a service, of its collections, of one collection or of its items.
pub fn entries(url: &Url, shown: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let (root, rest) = url.path().rsplit_once("/collections").unwrap_or((url.path().trim_end_matches('/'), ""));
    let mut listing = url.clone();
    listing.set_path(&format!("{root}/collections"));
    let names = match rest.split('/').find(|part| !part.is_empty()) {
        Some(name) => vec![percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()],
        None => {
            let (all, _) = http::json::<Document>(&listing).map_err(|cause| Error::unreadable(shown, cause))?;
            let of_features =
                |collection: &Collection| collection.item_type.as_ref().is_none_or(|kind| kind == "feature");
            all.collections.into_iter().filter(of_features).map(|collection| collection.id).collect()
        }
    };
    let limit = parameter(url, "limit").unwrap_or(PAGE_ROWS.into());
    let format = parameter(url, "f").filter(|format| format.contains("json"));
    let entry = |name: String| {
        // In another CRS the order of the axes would be that CRS's own.
        let mut items = with_parameters(&listing, &[("limit", Some(&limit)), ("f", format.as_deref()), ("crs", None)]);
        items.path_segments_mut().iter_mut().for_each(|path| _ = path.extend([&name, "items"]));
        let (origin, options) = (shown.to_string(), options.clone());
        LayerEntry::new(shown, name, move || open_pages(&text_of(&items, &origin)?, &options))
    };
    Ok(names.into_iter().map(entry).collect())
}

fn text_of(items: &Url, origin: &str) -> Result<Text> {
    let (first, bytes) = http::json::<Document>(items).map_err(|cause| Error::unreadable(origin, cause))?;
    let (rows, items) = (first.number_matched.as_u64(), items.clone());
    let open = move || {
        let (mut next, mut seen, mut first) = (Some(items.clone()), HashSet::new(), Some(bytes.clone()));
        let mut empty_pages = 0;
        let page = move |_| {
            let Some(url) = next.take() else { return Ok(None) };
            let (page, bytes): (Document, _) = match first.take() {
                Some(bytes) => (serde_json::from_slice(&bytes).unwrap_or_default(), bytes),
                None => http::json(&url)?,
            };
            let count = page.features.as_ref().ok_or("it holds no features")?.len() as u64;
            empty_pages = if count == 0 { empty_pages + 1 } else { 0 };
            next = page.follow("next", &url).filter(|_| empty_pages < MOST_EMPTY_PAGES);
            if seen.insert(url) || count == 0 {
                Ok(Some((count, bytes)))
            } else {
                Err("its pages lead in a circle".into())
            }
        };
        Ok((http::pages(rows, page), 0))
    };
    Ok(Text { origin: origin.into(), decoder: Default::default(), rows, open: Arc::new(open) })
}
