//! The layers in a job's sources, and the choice of a reader for each.

use std::path::{Path, PathBuf};

use super::checksums::{Checksums, Passed};
use super::discover::{Discovery, Found, Neighbours, parts_beside};
use super::{Layer, LayerEntry, Location, flatgeobuf, gdal, geojson, kml, parquet, remote, shapefile, table};
use crate::format::folders::file_name;
use crate::job::{Options, ReadOptions, ReaderChoice};
use crate::run::{Error, NoteKind, Notes, Result, Workers, address};
use crate::storage::StoredFile;
use crate::values::names::UniqueNames;

/// All layers of some sources.
#[derive(Clone, Default)]
pub struct Catalog {
    pub entries: Vec<LayerEntry>,
    left_out: Vec<String>,
}

impl Catalog {
    /// Lists the layers of `sources`. Folders and wildcards leave out `output`.
    pub fn list(sources: &[PathBuf], output: Option<&Path>, all: &Options) -> Result<Self> {
        crate::ffi::ready()?;
        let options = &all.read;
        let (mut discovery, mut catalog) = (Discovery::new(output), Self::default());
        let passed = Passed::default();
        for (source, path) in sources.iter().enumerate() {
            let before = catalog.entries.len();
            if options.sql.is_some() && !address::is_database(path) {
                return Err(Error::Usage(format!(
                    "a query needs a postgresql:// source, which {} is not",
                    address::shown(path)
                )));
            } else if address::is_url(path) {
                catalog
                    .entries
                    .extend(remote::entries(path, all)?.into_iter().map(|entry| LayerEntry { source, ..entry }));
            } else if address::without_secrets(path) != *path {
                return Err(Error::Usage("name a database as postgresql://user@host:port/database".into()));
            } else {
                discovery.add(path)?;
            }
            for found in std::mem::take(&mut discovery.found) {
                let doubtful = matches!(found, Found::File { doubtful: true, .. });
                match (entries_of(&found, &passed, options), &found) {
                    (Err(Error::NotVectorData { .. }), Found::File { location, .. }) if doubtful => {
                        catalog.left_out.push(location.name())
                    }
                    (entries, _) => catalog.entries.extend(entries?.into_iter().map(|entry| LayerEntry {
                        source,
                        doubtful,
                        ..entry
                    })),
                }
            }
            if catalog.entries.len() == before {
                return Err(Error::NotVectorData { origin: address::shown(path), cause: String::new() });
            }
        }
        // A text file beside real sources is far more often a readme than a table.
        let sure: Vec<usize> =
            catalog.entries.iter().filter(|entry| !entry.doubtful).map(|entry| entry.source).collect();
        let is_readme = |entry: &mut LayerEntry| {
            entry.doubtful
                && sure.contains(&entry.source)
                && matches!(
                    Layer::open(entry, &Options { read: options.clone(), ..Options::default() }),
                    Err(Error::NoCoordinates { .. } | Error::NotVectorData { .. })
                )
        };
        let readmes: Vec<String> = catalog.entries.extract_if(.., is_readme).map(|entry| entry.origin).collect();
        catalog.left_out.extend(discovery.left_out.into_iter().chain(readmes));
        let wanted = Vec::from_iter(catalog.entries.iter().map(|entry| file_name(&entry.name)));
        let unique = UniqueNames::default().claim_all(&wanted);
        catalog.entries.iter_mut().zip(unique).for_each(|(entry, name)| entry.file_name = name);
        Ok(catalog)
    }

    /// One layer for the Parquet files of one partition, as they are, without the keys in their path.
    pub(crate) fn of_partition(folder: &Path, files: &[StoredFile]) -> LayerEntry {
        parquet::entry(&Location::on_disk(folder), files.iter().map(Location::of).collect(), parquet::Keys::Ignored)
    }

    /// The layers that `wanted` names, or all if it is empty, with notes on what is passed over.
    pub(crate) fn choose(&self, wanted: &[String]) -> Result<(Vec<LayerEntry>, Notes)> {
        let (mut chosen, mut notes) = (Vec::new(), Notes::default());
        for name in wanted {
            let mut found: Vec<usize> =
                (0..self.entries.len()).filter(|at| self.entries[*at].answers_to(name)).collect();
            let is_exact =
                |at: &usize| self.entries[*at].is_meant_by(name) || self.entries[*at].alias.as_ref() == Some(name);
            if found.iter().any(is_exact) {
                found.retain(is_exact);
            }
            if found.is_empty() {
                return Err(Error::NoSuchLayer {
                    name: name.clone(),
                    known: self.entries.iter().map(|entry| entry.name.clone()).collect(),
                });
            }
            chosen.extend(found.into_iter().filter(|at| !chosen.contains(at)).collect::<Vec<_>>());
        }
        if wanted.is_empty() {
            chosen.extend((0..self.entries.len()).filter(|at| self.entries[*at].is_taken_by_default()));
            self.entries
                .iter()
                .filter(|entry| entry.remarks)
                .for_each(|entry| notes.state(NoteKind::SheetLeftOut { sheet: entry.name.clone() }));
            notes.count(self.left_out.len(), || NoteKind::FilesLeftOut { names: self.left_out.clone() });
        }
        Ok((chosen.into_iter().map(|at| self.entries[at].clone()).collect(), notes))
    }

    /// An option for a misspelt layer would leave the real one wrong.
    pub(crate) fn check_layer_options<'a>(
        entries: impl Iterator<Item = &'a LayerEntry> + Clone,
        options: &ReadOptions,
    ) -> Result<()> {
        let mut names = options.layer_options.iter().map(|own| &own.layer);
        let Some(name) = names.find(|name| !entries.clone().any(|entry| entry.is_meant_by(name))) else {
            return Ok(());
        };
        Err(Error::NoSuchLayer { name: name.clone(), known: LayerEntry::distinct_names(entries) })
    }

    /// Opens every layer, each with its own outcome.
    pub fn open_all(&self, options: &Options, monitor: &crate::Monitor) -> Result<Vec<Result<Layer>>> {
        Self::open(&self.entries, options, &Workers::new(None, monitor)?)
    }

    /// Opens layers on all threads. A table without coordinates is plain Parquet if its source has a layer with them.
    pub(crate) fn open(entries: &[LayerEntry], options: &Options, workers: &Workers) -> Result<Vec<Result<Layer>>> {
        let shared = options.clone();
        let opened: Vec<Result<Layer>> =
            workers.map(entries.to_vec(), move |entry| Ok(Layer::open(&entry, &shared))).collect::<Result<_>>()?;
        let spatial = |(entry, layer): (&LayerEntry, &Result<Layer>)| {
            layer.as_ref().is_ok_and(|layer| !layer.geometries.is_empty()).then_some(entry.source)
        };
        let with_geometry: std::collections::HashSet<usize> = entries.iter().zip(&opened).filter_map(spatial).collect();
        let plain = Options { read: ReadOptions { no_geometry: true, ..options.read.clone() }, ..options.clone() };
        let reopen = |(entry, layer): (&LayerEntry, Result<Layer>)| match layer {
            Err(Error::NoCoordinates { .. }) if with_geometry.contains(&entry.source) => {
                Layer::open(entry, &plain).map(Layer::noting_no_geometry)
            }
            layer => layer,
        };
        Ok(entries.iter().zip(opened).map(reopen).collect())
    }
}

fn entries_of(found: &Found, passed: &Passed, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let (mut entries, files) = match found {
        Found::Dataset { root, files } => {
            (vec![parquet::entry(root, files.clone(), parquet::Keys::UnderRoot)], files.clone())
        }
        Found::File { location, neighbours, .. } => {
            let parts = parts_beside(location, neighbours);
            (file_entries(location, neighbours, options)?, parts.into_iter().chain([location.clone()]).collect())
        }
    };
    let mut paths: Vec<&PathBuf> = files.iter().map(|file| &file.disk).collect();
    paths.dedup();
    let (bytes, count) = (paths.into_iter().map(|path| size_on_disk(path)).sum::<u64>(), entries.len() as u64);
    let (Found::Dataset { root: location, .. } | Found::File { location, .. }) = found;
    let checksums = Checksums::of(location, passed);
    for entry in &mut entries {
        (entry.bytes, entry.checksums) = (bytes / count, checksums.clone());
        if count > 1 {
            entry.origin = format!("{}, layer '{}'", entry.origin, entry.name);
            entry.locator = format!("{}/{}", entry.locator, entry.name);
        }
    }
    if let Found::File { neighbours, .. } = found {
        relist(&mut entries, options, |own| file_entries(location, neighbours, own))?;
    }
    Ok(entries)
}

/// A reader keeps the options that it is listed with, so the layers that have their own are taken from a new `list`.
pub(super) fn relist(
    entries: &mut [LayerEntry],
    options: &ReadOptions,
    list: impl Fn(&ReadOptions) -> Result<Vec<LayerEntry>>,
) -> Result<()> {
    let mut lists: Vec<(ReadOptions, Vec<LayerEntry>)> = Vec::new();
    for (at, entry) in entries.iter_mut().enumerate() {
        let Some(own) = options.for_layer(|name| entry.is_meant_by(name)) else { continue };
        let own = ReadOptions { layer_options: Vec::new(), ..own };
        if lists.iter().all(|(known, _)| *known != own) {
            lists.push((own.clone(), list(&own)?));
        }
        let again = lists.iter().find(|(known, _)| *known == own).and_then(|(_, list)| list.get(at));
        entry.open = again.ok_or_else(|| Error::unreadable(&entry.origin, "it keeps changing"))?.open.clone();
    }
    Ok(())
}

pub(super) fn size_on_disk(path: &Path) -> u64 {
    let inside = || crate::storage::walk(path, &|_| true).into_iter().flatten().map(|entry| entry.metadata.len()).sum();
    path.metadata().map_or(0, |metadata| if metadata.is_dir() { inside() } else { metadata.len() })
}

fn file_entries(location: &Location, neighbours: &Neighbours, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let suffix = location.suffix();
    let is_folder = suffix == "gdb" || location.is_on_disk() && location.disk.is_dir();
    // A geodatabase in an archive may have any name, and is no file to look into.
    let head = if is_folder || !location.is_on_disk() && location.open().is_err() {
        None
    } else {
        Some(location.open()?.head(512)?)
    };
    let Some(head) =
        head.filter(|head| !head.is_empty() || location.is_on_disk() || !suffix.is_empty() && suffix != "zip")
    else {
        return gdal::entries(location, neighbours, options);
    };
    if head.is_empty() {
        return Err(Error::NotVectorData { origin: location.to_string(), cause: "the file is empty".into() });
    } else if head.starts_with(b"PAR1") || crate::format::record::is_parquet(&location.name()) {
        return Ok(vec![parquet::entry(location, vec![location.clone()], parquet::Keys::Described)]);
    }
    let general = options.reader == ReaderChoice::Gdal || !options.open_options.is_empty();
    let text = encoding_rs::UTF_8.decode(&head).0;
    let is_json = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{1e}').starts_with(['{', '[']);
    let is_mapinfo = text.trim_start().to_lowercase().starts_with("!table");
    match suffix.as_str() {
        "shp" | "dbf" => shapefile::entries(location, neighbours, options, general),
        // Unless told, GDAL reads the first line of many.
        _ if general && is_json && geojson::is_sequence(location, options)? => {
            gdal::connection_entries(&format!("GeoJSONSeq:{}", location.gdal_path()?), location, options)
        }
        _ if general => gdal::entries(location, neighbours, options),
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => table::workbook_entries(location, options),
        "csv" | "tsv" | "psv" => Ok(vec![table::text_entry(location, neighbours, options)]),
        "kml" | "kmz" => kml::entries(location, options),
        _ if text.trim_start().starts_with('<') && text.contains("<kml") => kml::entries(location, options),
        "fgb" => flatgeobuf::entries(location, options),
        _ if is_json || suffix.contains("json") => geojson::entries(location, options),
        "txt" | "tab" | "dat" | "xyz" if !is_mapinfo && !text.trim_start().starts_with('<') => {
            Ok(vec![table::text_entry(location, neighbours, options)])
        }
        _ => gdal::entries(location, neighbours, options),
    }
}
