//! A GeoPackage's table, read straight from its pages on all threads. GDAL describes the table and its CRS.
//!
//! This is about three times quicker than GDAL's Arrow stream, keeps microseconds, and sees each value's real type.
//! It takes only a plain table in a file that nobody is writing, and hands over at anything else.

mod pages;
mod rows;

use std::path::PathBuf;
use std::sync::Arc;

use self::pages::Database;
use super::super::Location;
use super::super::reader::{CHUNK_BYTES, RawBatch, SAMPLE_STRETCHES, Scan};
use super::GdalReader;
use super::sqlite::{StoredColumn, literal, texts};
use crate::ffi::Dataset;
use crate::run::{Emit, Error, Result, Revision, Task};

const NOT_UNDERSTOOD: Error = Error::Revise(Revision::Reader);

/// What each stored column of the table is.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stored {
    Key,
    Geometry,
    Field(usize),
}

pub struct PlainTable {
    file: PathBuf,
    root_page: u32,
    columns: Vec<Stored>,
    /// Rows written before a column was added lack it, which means null unless it has a default.
    fewest_columns: usize,
}

impl PlainTable {
    pub fn of(reader: &GdalReader, dataset: &Dataset, listed: &[StoredColumn], geometry: Option<&str>) -> Option<Self> {
        let (file, key) =
            (reader.source.handles.on_disk.clone().filter(|file| !is_being_written(file))?, reader.key.as_ref()?);
        let name = literal(&reader.name);
        let root = texts(
            dataset,
            &format!(
                "SELECT CAST(rootpage AS TEXT) FROM sqlite_master WHERE type = 'table' AND name = {name} COLLATE NOCASE"
            ),
            1,
        )?;
        let role = |column: &StoredColumn| match column.name.as_slice() {
            name if name == key.as_bytes() && column.is_key && column.declared == "INTEGER" => Some(Stored::Key),
            _ if column.is_key || column.is_generated => None,
            name if geometry.is_some_and(|geometry| geometry.as_bytes().eq_ignore_ascii_case(name)) => {
                Some(Stored::Geometry)
            }
            name => reader.fields.iter().position(|field| field.name == name).map(Stored::Field),
        };
        let columns: Vec<Stored> = listed.iter().map(role).collect::<Option<_>>()?;
        let fewest_columns = listed.iter().rposition(|column| column.has_default).map_or(0, |last| last + 1);
        let root_page = str::from_utf8(root.first()?.first()?).ok()?.parse().ok()?;
        let complete = columns.len() == 1 + reader.fields.len() + reader.geometry_count
            && reader.fields.iter().all(|field| rows::can_read(field.kind));
        complete.then_some(Self { file, root_page, columns, fewest_columns })
    }

    pub fn read(&self, reader: &Arc<GdalReader>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let database = Arc::new(Database::open(Location::on_disk(&self.file).open()?).ok_or(NOT_UNDERSTOOD)?);
        let leaves = database.leaves(self.root_page).filter(|_| !is_being_written(&self.file)).ok_or(NOT_UNDERSTOOD)?;
        // Large values lie outside the leaves, so the file's size says more about a leaf's share than the page size does.
        let leaf_bytes = (reader.source.handles.bytes as usize / leaves.len()).max(database.page_bytes);
        let per_task = (CHUNK_BYTES / leaf_bytes)
            .max((64 << 10) / database.page_bytes * usize::from(leaf_bytes < CHUNK_BYTES))
            .max(1);
        let rows = reader.rows.unwrap_or(0);
        let stretches = scan.ranges(rows);
        let of_rows = |row: u64| (u128::from(row) * leaves.len() as u128).div_ceil(rows.max(1).into()) as usize;
        let parts: Vec<&[u32]> = match stretches.len() as u64 {
            SAMPLE_STRETCHES => stretches.iter().map(|rows| &leaves[of_rows(rows.start)..of_rows(rows.end)]).collect(),
            _ => vec![&leaves],
        };
        for pages in parts.into_iter().flat_map(|part| part.chunks(per_task)) {
            let (reader, database, share, pages) =
                (reader.clone(), database.clone(), pages.len() as f64 / leaves.len() as f64, pages.to_vec());
            emit(Task::new(2 * leaf_bytes * pages.len(), move || {
                let batch = reader.plain.as_ref().and_then(|table| rows::decode(&reader, table, &database, &pages));
                // No lock is held, so the rows count only if no writer has come since they were read.
                let untouched = reader.plain.as_ref().is_some_and(|table| !is_being_written(&table.file))
                    && database.is_unchanged();
                batch.filter(|_| untouched).map(|batch| RawBatch { share, ..batch }).ok_or(NOT_UNDERSTOOD)
            }))?;
        }
        Ok(())
    }
}

/// Whether SQLite has a journal or a write-ahead log beside the file, and so may hold newer rows elsewhere.
fn is_being_written(file: &std::path::Path) -> bool {
    let beside = |suffix: &&str| {
        let mut name = file.as_os_str().to_owned();
        name.push(suffix);
        std::fs::metadata(name).is_ok_and(|log| log.len() > 0)
    };
    ["-wal", "-journal"].iter().any(beside)
}
