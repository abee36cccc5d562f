//! Sources that are URLs: a database, a service, or a file on the web or in a bucket.

mod arcgis;
mod download;
mod http;
mod ogc_api;

use std::path::Path;

use url::Url;

use super::{LayerEntry, Location, gdal, parquet, postgres};
use crate::format::record::is_parquet;
use crate::job::Options;
use crate::run::{Error, Result, address};
use crate::storage::store_of;

/// The layers at a URL. None of them holds its secrets in anything that is shown.
pub fn entries(source: &Path, options: &Options) -> Result<Vec<LayerEntry>> {
    let (shown, (scheme, rest)) =
        (Location::on_disk(address::without_secrets(source)), address::split(source).unwrap_or_default());
    let (forced, scheme) = scheme.split_once(':').unwrap_or(("", &scheme));
    match scheme {
        "postgres" | "postgresql" => return postgres::entries(&format!("{scheme}://{rest}"), &shown, &options.read),
        "s3" | "s3a" => return in_bucket(source, options),
        "http" | "https" => {}
        _ => return Err(Error::Usage(format!("{shown} is not an http, https, s3 or postgresql address"))),
    }
    let url = Url::parse(&format!("{scheme}://{rest}")).map_err(|cause| Error::unreadable(&shown, cause))?;
    let has_part = |wanted: &str| url.path().split('/').any(|part| part.eq_ignore_ascii_case(wanted));
    let asks_for_wfs = url
        .query_pairs()
        .any(|(name, value)| name.eq_ignore_ascii_case("service") && value.eq_ignore_ascii_case("wfs"));
    let names_a_file = super::SUFFIXES.contains(&Location::on_disk(url.path()).suffix().as_str());
    if forced == "wfs" || asks_for_wfs || url.path().to_lowercase().ends_with("/wfs") || has_part("WFSServer") {
        gdal::connection_entries(&format!("WFS:{url}"), &shown, &options.read)
    } else if forced == "oapif" || has_part("collections") && !names_a_file {
        ogc_api::entries(&url, &shown, &options.read)
    } else if has_part("FeatureServer") || has_part("MapServer") {
        arcgis::entries(&url, &shown, &options.read)
    } else {
        let download = download::from_web(&url, &shown)?;
        match ogc_api::collections_of_landing_page(&download.file, &url) {
            Some(collections) => ogc_api::entries(&collections, &shown, &options.read),
            None => download.entries(&shown, options),
        }
    }
}

/// Parquet is read where it is. Any other file is fetched whole.
fn in_bucket(source: &Path, options: &Options) -> Result<Vec<LayerEntry>> {
    let store = store_of(source, &options.cloud)?;
    let (root, path) = (Location::on_disk(store.locate(source, false)?), source);
    let (files, keys) = match store.file(path)? {
        Some(file) if is_parquet(&file.relative) => (vec![file], parquet::Keys::Described),
        Some(file) => return download::from_store(&file, &*store)?.entries(&root, options),
        None => (store.parquet_files(path)?, parquet::Keys::UnderRoot),
    };
    let (bytes, files) = (files.iter().map(|file| file.bytes).sum(), files.iter().map(Location::of).collect());
    Ok(vec![parquet::entry(&root, files, keys).of_size(bytes)])
}
