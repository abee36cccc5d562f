//! The facts about a source.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::format::Footer;
use crate::geometry::repair::plain_scan;
use crate::geometry::wkb::Kinds;
use crate::geometry::{Edges, Rect};
use crate::job::{CloudOptions, Options, ReadOptions};
use crate::plan::MOST_REVISIONS;
use crate::run::{Error, Monitor, Notes, Result, Stage, Workers, guarded, lossy_path};
use crate::source::{Catalog, Layer, Location, Scan};
use crate::storage::store_of;
use crate::values::{Batch, type_name};

#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    pub layers: Vec<LayerFacts>,
    /// For a Parquet file or dataset.
    pub parquet: Option<ParquetFacts>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LayerFacts {
    pub name: String,
    pub source: String,
    pub format: String,
    pub rows: u64,
    /// Rows that cannot be read, which `rows` leaves out.
    pub bad_rows: u64,
    pub columns: Vec<ColumnFacts>,
    pub geometries: Vec<GeometryFacts>,
    pub notes: Notes,
}

#[derive(Clone, Debug, Serialize)]
pub struct ColumnFacts {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct GeometryFacts {
    pub name: String,
    pub types: Vec<String>,
    /// Its code and name, or null where it is unknown.
    pub crs: Option<String>,
    pub edges: Edges,
    pub bbox: Option<[f64; 4]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ParquetFacts {
    pub geoparquet_versions: Vec<String>,
    pub format_versions: Vec<String>,
    pub codecs: Vec<String>,
    pub writers: Vec<String>,
    pub files: Vec<FileFacts>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileFacts {
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub rows: u64,
    pub bytes: u64,
    pub row_groups: usize,
    /// As its metadata states it.
    pub bbox: Option<[f64; 4]>,
}

/// Describes every layer of a source, by reading all its rows.
pub fn inspect(path: &Path, options: &Options, monitor: &Monitor) -> Result<Inspection> {
    let (workers, read) = (Workers::new(None, monitor)?, &options.read);
    options.check()?;
    guarded(|| {
        let (source, listing) = (path.to_path_buf(), options.clone());
        let (entries, _) =
            workers.spawn(move || Catalog::list(&[source], None, &listing)).wait()?.choose(&read.layers)?;
        Catalog::check_layer_options(entries.iter(), read)?;
        let plain = Options { read: ReadOptions { no_geometry: true, ..read.clone() }, ..Options::default() };
        let mut layers = Vec::new();
        for (entry, layer) in entries.iter().zip(Catalog::open(&entries, options, &workers)?) {
            let layer = layer.or_else(|error| {
                if matches!(error, Error::NoCoordinates { .. }) { Layer::open(entry, &plain) } else { Err(error) }
            });
            layers.push(describe(layer?.decided(&workers)?, &workers)?);
        }
        let parquet = layers
            .iter()
            .all(|layer| layer.format.ends_with("Parquet"))
            .then(|| ParquetFacts::of(path, &options.cloud).ok())
            .flatten();
        Ok(Inspection { layers, parquet })
    })
}

/// The rows, bad rows, and each geometry column's types and box, in some batches.
#[derive(Default)]
struct Tally {
    rows: u64,
    bad_rows: u64,
    geometries: Vec<(Kinds, Rect)>,
    notes: Notes,
    share: f64,
}

impl Tally {
    fn of(batch: Batch) -> Self {
        let summarise = |column: &arrow_array::BinaryArray| {
            let (mut kinds, mut rect) = (Kinds::default(), Rect::EMPTY);
            for found in column.iter().flatten().filter_map(plain_scan) {
                kinds.add(found.kind);
                rect.join(&found.rect);
            }
            (kinds, rect)
        };
        let (rows, (marked, bad)) = (batch.faults.rows(), batch.faults.finish());
        let geometries = batch.geometries.iter().map(summarise).collect();
        Self {
            rows: (rows - marked.len()) as u64,
            bad_rows: bad.iter().map(|row| row.rows).sum(),
            geometries,
            notes: batch.notes,
            share: batch.share,
        }
    }

    fn add(&mut self, part: Self) {
        (self.rows, self.bad_rows, self.share) =
            (self.rows + part.rows, self.bad_rows + part.bad_rows, self.share + part.share);
        self.geometries.resize(self.geometries.len().max(part.geometries.len()), Default::default());
        for ((kinds, rect), part) in self.geometries.iter_mut().zip(part.geometries) {
            kinds.join(part.0);
            rect.join(&part.1);
        }
        self.notes.extend(part.notes);
    }
}

fn describe(mut layer: Layer, workers: &Workers) -> Result<LayerFacts> {
    for _ in 0..MOST_REVISIONS {
        let mut tally = Tally { notes: layer.all_notes(), ..Tally::default() };
        let mut parts = layer.clone().batches(Scan::All, (workers, 64 << 20), |batch| Ok(Tally::of(batch)));
        let outcome = parts.try_for_each(|part| {
            tally.add(part?);
            workers.monitor.report(
                Stage::Reading,
                &layer.entry.name,
                tally.rows,
                (tally.share > 0.0).then_some(tally.share),
            );
            Ok(())
        });
        if let Err(Error::Revise(revision)) = &outcome {
            layer = layer.revised(revision, workers)?;
            continue;
        }
        let geometry = |(at, column): (usize, &crate::geometry::GeometryColumn)| {
            let (kinds, rect) = tally.geometries.get(at).copied().unwrap_or_default();
            GeometryFacts {
                name: column.name.clone(),
                types: kinds.names(),
                crs: column.crs.as_ref().map(ToString::to_string),
                edges: column.edges,
                bbox: rect.bounds().map(|[a, b, c, d]| if layer.swaps_xy() { [b, a, d, c] } else { [a, b, c, d] }),
            }
        };
        return outcome.map(|()| LayerFacts {
            name: layer.entry.name.clone(),
            source: layer.entry.origin.clone(),
            format: layer.format().into(),
            rows: tally.rows,
            bad_rows: tally.bad_rows,
            columns: layer
                .columns
                .iter()
                .map(|column| ColumnFacts {
                    name: column.field.name().clone(),
                    type_name: type_name(column.field.data_type()),
                })
                .collect(),
            geometries: layer.geometries.iter().enumerate().map(geometry).collect(),
            notes: tally.notes.clone(),
        });
    }
    Err(Error::unreadable(&layer.entry.origin, "it keeps changing"))
}

impl ParquetFacts {
    /// The facts in the footers of a file or a dataset.
    pub fn of(path: &Path, cloud: &CloudOptions) -> Result<Self> {
        let mut facts = Self::default();
        for file in store_of(path, cloud)?.parquet_files(path)? {
            let input = Location::of(&file).open()?;
            let (geo, footer) = Footer::read(&input)
                .and_then(|footer| Ok((footer.geo()?, footer)))
                .map_err(|cause| input.failed(cause))?;
            let metadata = footer.reader.metadata();
            facts.geoparquet_versions.extend(geo["version"].as_str().map(String::from));
            facts.format_versions.push(format!("{}.0", metadata.file_metadata().version()));
            facts.codecs.extend(footer.codecs());
            facts.writers.extend(metadata.file_metadata().created_by().map(String::from));
            let bbox = super::metadata_rules::flat_bounds(
                &geo["columns"][geo["primary_column"].as_str().unwrap_or_default()]["bbox"],
            );
            facts.files.push(FileFacts {
                path: file.path,
                rows: footer.rows(),
                bytes: input.size()?,
                row_groups: metadata.num_row_groups(),
                bbox,
            });
        }
        for list in [&mut facts.geoparquet_versions, &mut facts.format_versions, &mut facts.codecs, &mut facts.writers]
        {
            list.sort();
            list.dedup();
        }
        Ok(facts)
    }
}
