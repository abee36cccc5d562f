//! From what a user names (a file, one of its parts, a folder, an archive, a wildcard) to the files to read.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Location;
use crate::format::record::{RECORD_NAME, is_parquet};
use crate::run::{Error, IoContext, Result, limits};
use crate::storage::{Disk, Store, folder_of, walk};

/// The suffixes of files that hold vector data, or hold files that do.
pub const SUFFIXES: &[&str] = &[
    "shp",
    "gpkg",
    "geojson",
    "geojsonl",
    "geojsons",
    "geojsonseq",
    "ndjson",
    "jsonl",
    "json",
    "topojson",
    "fgb",
    "parquet",
    "geoparquet",
    "parq",
    "csv",
    "tsv",
    "psv",
    "txt",
    "xlsx",
    "xlsm",
    "xlsb",
    "xls",
    "ods",
    "kml",
    "kmz",
    "gpx",
    "gml",
    "xml",
    "tab",
    "mif",
    "dxf",
    "dwg",
    "dgn",
    "sqlite",
    "sqlite3",
    "db",
    "osm",
    "pbf",
    "gdb",
    "dbf",
    "vrt",
    "jml",
    "gmt",
    "e00",
    "sxf",
    "000",
    "xtf",
    "itf",
    "mbtiles",
    "pmtiles",
    "zip",
    "shz",
    "gz",
    "tar",
    "tgz",
];
/// In a folder, files with these suffixes are often something else, and count only if they open.
const DOUBTFUL: [&str; 6] = ["txt", "json", "xml", "db", "vrt", "tab"];
/// Files that belong to another one, by the suffix of that one.
const PARTS: [(&str, &[&str]); 3] = [
    ("shp", &["shx", "dbf", "prj", "cpg", "qix", "sbn", "sbx", "qpj", "dbt", "fpt"]),
    ("tab", &["dat", "map", "id", "ind"]),
    ("mif", &["mid"]),
];
/// Side files that hold no rows, and are passed over without a note.
const SIDE_FILES: [&str; 12] =
    ["xsd", "gfs", "qml", "qmd", "sld", "lyr", "csvt", "prj", "crc", "gpkg-wal", "gpkg-shm", "cpg"];

/// The files of one folder, by their names in small letters.
pub type Neighbours = Arc<HashMap<String, Location>>;

pub enum Found {
    File {
        location: Location,
        neighbours: Neighbours,
        doubtful: bool,
    },
    /// Parquet files that are one layer.
    Dataset {
        root: Location,
        files: Vec<Location>,
    },
}

#[derive(Default)]
pub struct Discovery {
    pub found: Vec<Found>,
    /// Files that were passed over.
    pub left_out: Vec<String>,
    /// The job's own output, which no folder or wildcard takes in.
    output: Option<PathBuf>,
    listings: HashMap<PathBuf, Neighbours>,
}

/// Windows cannot resolve links on some drives, such as RAM disks and those of cloud folders.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| path.metadata().and_then(|_| std::path::absolute(path)))
}

impl Discovery {
    pub fn new(output: Option<&Path>) -> Self {
        Self { output: output.and_then(|path| resolved(path).ok()), ..Self::default() }
    }

    pub fn add(&mut self, source: &Path) -> Result<()> {
        let pattern =
            source.to_str().filter(|text| text.contains(['*', '?', '[']) && source.symlink_metadata().is_err());
        let Some(pattern) = pattern else { return self.add_path(source) };
        let options =
            glob::MatchOptions { case_sensitive: false, require_literal_leading_dot: true, ..Default::default() };
        // Folders that exist are taken as they are, even with brackets in their names.
        let fixed = source.ancestors().find(|folder| folder.is_dir()).and_then(Path::to_str).unwrap_or_default();
        let pattern = glob::Pattern::escape(fixed) + pattern.strip_prefix(fixed).unwrap_or(pattern);
        let mut matches: Vec<PathBuf> = glob::glob_with(&pattern, options).into_iter().flatten().flatten().collect();
        matches.sort();
        let (folders, files): (Vec<_>, Vec<_>) =
            matches.iter().filter(|path| !self.is_output(path, None)).partition(|path| path.is_dir());
        if folders.is_empty() && files.is_empty() {
            return Err(Error::Missing(source.into()));
        }
        for file in files {
            let neighbours = self.neighbours(file);
            let location = Location::on_disk(file);
            if main_file(&location, &neighbours).is_none_or(|main| matches.binary_search(&main.disk).is_err()) {
                self.add_listed(main_file(&location, &neighbours).unwrap_or(location), neighbours, 0)?;
            }
        }
        // With `**` a folder's files are matched too, and must not come twice.
        folders
            .into_iter()
            .filter(|folder| !matches.iter().any(|path| path.parent() == Some(folder)))
            .try_for_each(|folder| self.add_path(folder))
    }

    fn add_path(&mut self, path: &Path) -> Result<()> {
        if path.metadata().reading(path)?.is_dir() {
            return self.add_folder(path);
        }
        if let Some(database) = path.parent().filter(|folder| {
            has_suffix(&folder.to_string_lossy(), "gdb")
                && !SUFFIXES.contains(&Location::on_disk(path).suffix().as_str())
        }) {
            return self.add_folder(database);
        }
        let (location, neighbours) = (Location::on_disk(path), self.neighbours(path));
        self.add_file(main_file(&location, &neighbours).unwrap_or(location), neighbours, false, 0)
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let root = Location::on_disk(folder);
        if root.suffix() == "gdb" || folder.join("a00000001.gdbtable").exists() {
            return self.add_file(root, Neighbours::default(), false, 0);
        }
        let whole = |path: &Path| has_suffix(&path.to_string_lossy(), "gdb") || path.join(RECORD_NAME).exists();
        let own = resolved(folder).reading(folder)?;
        let mut entries = walk(folder, &|entry| {
            !entry.name().starts_with('.') && !whole(&entry.path) && !self.is_output(&entry.path, Some(&own))
        })?;
        entries.retain(|entry| !entry.name().starts_with('.') && !self.is_output(&entry.path, Some(&own)));
        if folder.join(RECORD_NAME).exists() || is_dataset(entries.iter().map(|entry| entry.relative.as_str())) {
            let files = Disk
                .contents(folder)?
                .into_iter()
                .flat_map(|contents| contents.files)
                .filter(|file| !self.is_output(&file.path, Some(&own)));
            let files = files.map(|file| Location::on_disk(file.path)).collect();
            self.found.push(Found::Dataset { root, files });
            return Ok(());
        }
        let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.path.is_dir());
        let before = self.found.len();
        self.add_listing(files.into_iter().map(|entry| (entry.relative, Location::on_disk(entry.path))).collect(), 0)?;
        for entry in folders {
            // A link may lead back up, and so is followed only to a folder that is one source.
            if whole(&entry.path) { self.add_folder(&entry.path)? } else { self.left_out.push(entry.relative) }
        }
        if self.found.len() == before {
            self.found.push(Found::File { location: root, neighbours: Neighbours::default(), doubtful: false });
        }
        Ok(())
    }

    /// Adds the files of a folder or an archive, each given with its relative path.
    fn add_listing(&mut self, files: Vec<(String, Location)>, depth: usize) -> Result<()> {
        let mut folders: HashMap<&str, HashMap<String, Location>> = HashMap::new();
        for (relative, location) in &files {
            folders.entry(folder_of(relative)).or_default().insert(location.name().to_lowercase(), location.clone());
        }
        let folders: HashMap<&str, Neighbours> =
            folders.into_iter().map(|(folder, files)| (folder, Arc::new(files))).collect();
        for (relative, location) in &files {
            let neighbours = &folders[folder_of(relative)];
            if main_file(location, neighbours).is_none() {
                self.add_listed(location.clone(), neighbours.clone(), depth)?;
            }
        }
        Ok(())
    }

    /// Adds a file that the user did not name, if its suffix says that it may hold vector data.
    fn add_listed(&mut self, location: Location, neighbours: Neighbours, depth: usize) -> Result<()> {
        let (name, suffix) = (location.name().to_lowercase(), location.suffix());
        let describes_another =
            suffix == "xml" && (name.ends_with(".aux.xml") || neighbours.contains_key(&location.stem().to_lowercase()));
        if describes_another || SIDE_FILES.contains(&suffix.as_str()) || name.starts_with("~$") {
            return Ok(());
        } else if !SUFFIXES.contains(&suffix.as_str()) {
            self.left_out.push(location.name());
            return Ok(());
        }
        self.add_file(location, neighbours, DOUBTFUL.contains(&suffix.as_str()), depth)
    }

    fn add_file(&mut self, location: Location, neighbours: Neighbours, doubtful: bool, depth: usize) -> Result<()> {
        let handler = match location.suffix().as_str() {
            "zip" | "shz" => "vsizip",
            "tar" | "tgz" => "vsitar",
            "gz" if has_suffix(&location.stem(), "tar") => "vsitar",
            "gz" => "vsigzip",
            _ => {
                self.found.push(Found::File { location, neighbours, doubtful });
                return Ok(());
            }
        };
        if depth >= limits::ARCHIVE_DEPTH {
            return Err(Error::PastLimit {
                origin: location.to_string(),
                limit: limits::ARCHIVE_DEPTH,
                what: "archives inside each other",
            });
        }
        crate::ffi::ready()?;
        location.open()?;
        let archive = location.as_archive(handler)?;
        if handler == "vsigzip" {
            self.add_file(archive, neighbours, doubtful, depth + 1)
        } else {
            self.add_archive(archive, depth + 1)
        }
    }

    fn add_archive(&mut self, archive: Location, depth: usize) -> Result<()> {
        let members = archive.member_paths()?;
        if members.is_empty() {
            return Err(Error::unreadable(&archive, "the archive is empty, damaged or cut off"));
        }
        let located = |path: &String| Ok((path.clone(), archive.member(path)?));
        if is_dataset(members.iter().map(String::as_str)) {
            let files = members
                .iter()
                .filter(|path| is_parquet(path))
                .map(|path| archive.member(path))
                .collect::<Result<_>>()?;
            self.found.push(Found::Dataset { root: archive, files });
            return Ok(());
        }
        let databases: HashSet<String> =
            members.iter().filter(|path| has_suffix(path, "gdbtable")).map(|path| folder_of(path).into()).collect();
        let (before, mut ordered) = (self.found.len(), Vec::from_iter(&databases));
        ordered.sort();
        for folder in ordered {
            let location = if folder.is_empty() { archive.clone() } else { archive.member(folder)? };
            self.found.push(Found::File { location, neighbours: Neighbours::default(), doubtful: false });
        }
        self.add_listing(
            members.iter().filter(|path| !databases.contains(folder_of(path))).map(located).collect::<Result<_>>()?,
            depth,
        )?;
        if self.found.len() == before {
            return Err(Error::NotVectorData {
                origin: archive.to_string(),
                cause: format!("it holds {}", crate::run::listed(&members)),
            });
        }
        Ok(())
    }

    /// Whether a path is the job's output, or Parquet that the job wrote into its output folder.
    fn is_output(&self, path: &Path, source_folder: Option<&Path>) -> bool {
        let Some((output, path)) = self.output.as_ref().and_then(|output| Some((output, resolved(path).ok()?))) else {
            return false;
        };
        let holds_source = source_folder.is_none_or(|folder| folder.starts_with(output));
        let written = || is_parquet(&path.to_string_lossy()) || path.join(RECORD_NAME).exists();
        path == *output || path.parent() == Some(output) && holds_source && written()
    }

    fn neighbours(&mut self, file: &Path) -> Neighbours {
        let folder = file.parent().unwrap_or(file);
        let list = || {
            let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
            Arc::new(
                entries
                    .map(|entry| {
                        (
                            entry.file_name().to_string_lossy().to_lowercase(),
                            Location::on_disk(folder.join(entry.file_name())),
                        )
                    })
                    .collect(),
            )
        };
        self.listings.entry(folder.into()).or_insert_with(list).clone()
    }
}

fn has_suffix(name: &str, suffix: &str) -> bool {
    Path::new(name).extension().is_some_and(|found| found.eq_ignore_ascii_case(suffix))
}

/// The file beside `location` with the same stem and this suffix, in any letter case.
pub fn sibling(location: &Location, neighbours: &Neighbours, suffix: &str) -> Option<Location> {
    // On a disk that tells case apart, `Roads.shp` and `roads.shp` each have their own parts.
    let exact = location.is_on_disk().then(|| location.disk.with_extension(suffix)).filter(|path| path.is_file());
    exact
        .map(Location::on_disk)
        .or_else(|| neighbours.get(&format!("{}.{suffix}", location.stem().to_lowercase())).cloned())
}

/// The file that `location` is a part of, such as the `.shp` of a `.dbf`.
fn main_file(location: &Location, neighbours: &Neighbours) -> Option<Location> {
    let suffix = location.suffix();
    PARTS
        .iter()
        .filter(|(_, parts)| parts.contains(&suffix.as_str()))
        .find_map(|(main, _)| sibling(location, neighbours, main))
}

fn part_suffixes(main: &str) -> impl Iterator<Item = &'static str> {
    PARTS.iter().filter(move |(suffix, _)| main.eq_ignore_ascii_case(suffix)).flat_map(|(_, parts)| *parts).copied()
}

/// The parts that lie beside a file.
pub fn parts_beside(main: &Location, neighbours: &Neighbours) -> Vec<Location> {
    part_suffixes(&main.suffix()).filter_map(|part| sibling(main, neighbours, part)).collect()
}

/// The suffixes of the parts that may lie beside a file, in the letter case of its own.
pub fn parts_of(main: &Path) -> Vec<String> {
    let own = main.extension().unwrap_or_default().to_string_lossy();
    part_suffixes(&own)
        .map(|part| if own == own.to_uppercase() { part.to_uppercase() } else { part.to_string() })
        .collect()
}

/// Whether `path` is a part or a side file of one of `others`, as a `.dbf` is of its `.shp`.
pub fn is_part_of_another(path: &Path, others: &[PathBuf]) -> bool {
    let suffix = Location::on_disk(path).suffix();
    let mains =
        PARTS.iter().filter(|(_, parts)| parts.contains(&suffix.as_str())).map(|(main, _)| path.with_extension(main));
    let described = (suffix == "xml").then(|| path.with_extension(""));
    mains.chain(described).any(|main| others.iter().any(|other| other.as_os_str().eq_ignore_ascii_case(&main)))
}

/// Whether files are the parts of one Parquet dataset, and not layers with names of their own.
pub fn is_dataset<'a>(paths: impl Iterator<Item = &'a str>) -> bool {
    let (parquet, others): (Vec<&str>, Vec<&str>) = paths.partition(|path| is_parquet(path));
    let is_part = |path: &&str| {
        let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        let numbered = ["part", "data", "chunk"].iter().find_map(|word| stem.strip_prefix(word)).unwrap_or(stem);
        let generated = numbered.split(['-', '_']).take(2).all(|piece| piece.chars().all(|c| c.is_ascii_hexdigit()));
        path.contains('=') || generated && numbered.contains(|c: char| c.is_ascii_digit())
    };
    let is_data = |path: &&str| SUFFIXES.iter().any(|suffix| has_suffix(path, suffix) && !DOUBTFUL.contains(suffix));
    !parquet.is_empty() && parquet.iter().all(is_part) && !others.iter().any(is_data)
}
