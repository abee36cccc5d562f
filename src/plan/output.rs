//! The plan for one file or dataset.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::Field;

use super::KnownDataset;
use crate::encode::{Encoder, FileLimits};
use crate::format::{FileSchema, StoredKey, folders};
use crate::geometry::GeometryColumn;
use crate::job::{ColumnType, FolderStyle, FormatVersion, GeoParquetVersion, Options, Pair, WriteMode};
use crate::layout::{Keys, Order, Partitions};
use crate::run::{Error, NoteKind, Notes, Result, Revision, Workers, address};
use crate::shape::{Projection, Shaper, SourceShape, for_old_readers, union};
use crate::source::{Layer, LayerEntry};
use crate::storage::{Existing, TargetKind};
use crate::values::names::UniqueNames;

#[derive(Clone)]
pub struct Output {
    /// The layer's name, or `merged`.
    pub name: String,
    pub target: PathBuf,
    pub layers: Vec<Layer>,
    pub schema: FileSchema,
    /// What is at the target now.
    pub existing: Option<Existing>,
    pub notes: Notes,
    /// The job's options, with the layout of the dataset that it joins.
    pub options: Options,
    pub(crate) kind: TargetKind,
    /// The dataset that it joins, as it was when planned.
    pub(crate) dataset: Option<Arc<KnownDataset>>,
    /// One for each layer.
    pub(crate) shapers: Vec<Arc<Shaper>>,
    pub(crate) keys: Arc<Keys>,
    pub(crate) order: Order,
    pub(crate) encoder: Arc<Encoder>,
    /// Merged columns that no number type can hold.
    as_text: Vec<String>,
}

pub(super) fn shape_of(layer: &Layer) -> SourceShape<'_> {
    SourceShape {
        origin: &layer.entry.origin,
        columns: &layer.columns,
        geometries: &layer.geometries,
        assumed_crs: layer.assumed_crs,
        swap_xy: layer.swaps_xy(),
        decimal_separator: layer.decimal_separator(),
        comma_columns: &layer.comma_columns,
    }
}

impl Output {
    /// `dataset` is the one that it joins.
    pub(crate) fn new(
        name: String,
        target: PathBuf,
        kind: TargetKind,
        layers: Vec<Layer>,
        dataset: Option<Arc<KnownDataset>>,
        options: &Options,
    ) -> Result<Self> {
        let mut options = options.clone();
        if kind == TargetKind::Dataset {
            options.partition.get_or_insert_default();
        }
        dataset.iter().try_for_each(|dataset| dataset.lend_layout(&mut options))?;
        Self::derive(name, target, kind, layers, options, dataset, Vec::new())
    }

    /// Works out everything that follows from the layers and the options.
    fn derive(
        name: String,
        target: PathBuf,
        kind: TargetKind,
        mut layers: Vec<Layer>,
        options: Options,
        dataset: Option<Arc<KnownDataset>>,
        as_text: Vec<String>,
    ) -> Result<Self> {
        let mut notes = Notes::default();
        let mut projections = projections(&layers, &options)?;
        let (mut fields, geometries) = union(&projections, &as_text, &mut notes)?;
        dataset.iter().for_each(|dataset| dataset.lend_types(&mut fields, &projections));
        if options.write.format_version == FormatVersion::V1 {
            for_old_readers(&mut fields, &mut notes);
        }
        // A column whose type was only inferred is read from its own text as the output's type, so `1.50` stays `1.50`.
        let retyped: Vec<Vec<String>> =
            projections.iter().map(|projection| projection.inferred_unlike(&fields)).collect();
        if retyped.iter().any(|names| !names.is_empty()) {
            layers = layers
                .into_iter()
                .zip(retyped)
                .map(|(layer, names)| layer.with_text_columns(names))
                .collect::<Result<_>>()?;
            projections = self::projections(&layers, &options)?;
        }
        for (layer, projection) in layers.iter().zip(&projections) {
            let mut own = layer.all_notes();
            own.extend(projection.notes.clone());
            notes.extend(own.of_layer(&layer.entry.name));
        }
        let version = version(&layers, &options, !geometries.is_empty(), &mut notes)?;
        let mut schema = name_columns(fields, geometries, version, &options, &mut notes);
        let keys = Keys::resolve(&options, &schema, &layers[0].entry.origin)?;
        if let Some(partition) =
            options.partition.as_ref().filter(|partition| partition.style.unwrap_or_default() == FolderStyle::Hive)
        {
            let stored = |(_, position): (usize, usize)| {
                let field = &schema.attributes[position];
                StoredKey {
                    name: field.name().clone(),
                    data_type: field.data_type().to_string(),
                    position,
                    null_name: partition.null_name.clone(),
                }
            };
            schema.hive_keys = keys.columns().map(stored).collect();
        }
        let shapers = projections
            .into_iter()
            .map(|projection| Shaper::new(projection, &schema, &options).map(Arc::new))
            .collect::<Result<_>>()?;
        let (order, encoder) =
            (Order::resolve(options.sort.as_ref(), &schema)?, Encoder::new(&schema, &options.write)?);
        let notes = notes.of_layer(&name);
        let output = Self {
            name,
            target,
            layers,
            schema,
            existing: None,
            notes,
            options,
            kind,
            dataset,
            shapers,
            keys: keys.into(),
            order,
            encoder,
            as_text,
        };
        if let Some(dataset) = &output.dataset {
            super::admit(&dataset.shape, &output.dataset_shape(&[]), &output)?;
        }
        Ok(output)
    }

    /// The plan as it must be, now that the rows of layer `index` have contradicted it.
    pub(crate) fn revised(mut self, index: usize, revision: &Revision, workers: &Workers) -> Result<Self> {
        if let Revision::Widening(column) = revision {
            self.as_text.push(column.clone());
        }
        self.layers[index] = self.layers[index].clone().revised(revision, workers)?;
        Ok(Self {
            existing: self.existing,
            ..Self::derive(self.name, self.target, self.kind, self.layers, self.options, self.dataset, self.as_text)?
        })
    }

    pub fn is_dataset(&self) -> bool {
        self.kind == TargetKind::Dataset
    }

    /// The path of a dataset's file, with `…` for the mark that a commit will put in its name.
    pub fn part_path(&self, folder: &str, number: u64) -> String {
        let path = folders::part_path(folder, number);
        if self.existing.is_some() && self.options.existing.mode.joins_dataset() || address::is_url(&self.target) {
            folders::marked(&path, "…")
        } else {
            path
        }
    }

    /// The names of the folders' keys, outermost first.
    pub fn levels(&self) -> Vec<String> {
        self.keys.levels.iter().map(|level| level.name.clone()).collect()
    }

    pub(crate) fn partitions(&self) -> Partitions {
        let (folders, trees) = self
            .dataset
            .as_ref()
            .map(|dataset| (dataset.folders.clone(), dataset.shape.trees.clone()))
            .unwrap_or_default();
        Partitions::new(self.keys.clone(), &self.options.partition.clone().unwrap_or_default(), folders, trees)
    }

    pub(crate) fn file_limits(&self) -> FileLimits {
        let limits = self.options.partition.as_ref().map(|partition| FileLimits {
            rows: partition.max_file_rows.unwrap_or(usize::MAX),
            bytes: partition.max_file_size.0,
        });
        limits.unwrap_or(FileLimits::NONE)
    }

    /// Fails unless the job may do what it would to `existing`.
    pub(crate) fn check_consent(&self, existing: Option<&Existing>) -> Result<()> {
        let Some(existing) = existing else { return Ok(()) };
        match self.options.existing.mode {
            WriteMode::Create => Err(Error::Exists(existing.path.clone())),
            WriteMode::Overwrite if existing.foreign > 0 && !self.options.existing.force => {
                Err(Error::ForeignFiles { path: existing.path.clone(), names: existing.foreign_names.clone() })
            }
            WriteMode::Overwrite => existing.check_not_in_use(),
            WriteMode::Append | WriteMode::OverwritePartitions => Ok(()),
        }
    }
}

/// Each layer's columns. In a merge they end with one that names the layer.
fn projections(layers: &[Layer], options: &Options) -> Result<Vec<Projection>> {
    let mut projections =
        layers.iter().map(|layer| Projection::new(shape_of(layer), options)).collect::<Result<Vec<_>>>()?;
    if options.shape.merge {
        let name = UniqueNames::besides(
            projections.iter().flat_map(|projection| &projection.columns).map(|column| column.field.name()),
        )
        .claim("source");
        let values = LayerEntry::distinct_names(layers.iter().map(|layer| &layer.entry));
        for (projection, value) in projections.iter_mut().zip(values) {
            projection.add_constant(&Pair { name: name.clone(), value }, Some(&ColumnType::Text))?;
        }
    }
    Ok(projections)
}

fn version(layers: &[Layer], options: &Options, spatial: bool, notes: &mut Notes) -> Result<GeoParquetVersion> {
    let measured =
        layers.iter().find(|layer| layer.measured && spatial && !options.shape.drop_m && !options.shape.force_2d);
    Ok(match (options.write.geoparquet_version, measured) {
        (GeoParquetVersion::Auto, None) => GeoParquetVersion::V1_1,
        (GeoParquetVersion::Auto, Some(_)) => {
            notes.state(NoteKind::MeasuresNeedVersion2);
            GeoParquetVersion::V2_0
        }
        (old @ (GeoParquetVersion::V1_0 | GeoParquetVersion::V1_1), Some(layer)) => {
            return Err(Error::Measures { origin: layer.entry.origin.clone(), version: old.to_string() });
        }
        (chosen, _) => chosen,
    })
}

/// Names the geometry and box columns, which give way to the source's own.
fn name_columns(
    fields: Vec<Field>,
    mut geometries: Vec<GeometryColumn>,
    version: GeoParquetVersion,
    options: &Options,
    notes: &mut Notes,
) -> FileSchema {
    let mut free = UniqueNames::besides(fields.iter().map(Field::name));
    let mut claim = |wanted: &str| {
        let name = free.claim(wanted);
        if name != wanted {
            notes.state(NoteKind::Renamed { from: wanted.into(), to: name.clone() });
        }
        name
    };
    geometries.iter_mut().for_each(|column| column.name = claim(&column.name));
    let covered =
        geometries.iter().enumerate().filter(|_| !options.write.no_bbox && version != GeoParquetVersion::V1_0);
    let coverings = covered
        .map(|(at, column)| claim(&if at == 0 { "bbox".into() } else { format!("{}_bbox", column.name) }))
        .collect();
    FileSchema { attributes: fields.into(), geometries, coverings, version, hive_keys: Vec::new() }
}
