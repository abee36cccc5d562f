//! Joining a dataset that exists: learning its shape, taking its layout, and refusing rows that do not fit it.

use std::path::{Path, PathBuf};

use arrow_schema::{DataType, Field};

use super::Output;
use crate::format::Footer;
use crate::format::folders::parse_hive;
use crate::format::record::{CellTree, DatasetShape, Record, RecordedColumn, RecordedGeometry};
use crate::geometry::Crs;
use crate::job::{
    Codec, Compression, GeoParquetVersion, Group, Options, Partitioning, SETTINGS, SchemaChange, Scope, Setting, Sort,
    Word,
};
use crate::run::{Error, Result, address};
use crate::shape::Projection;
use crate::source::Location;
use crate::storage::{Contents, Store, StoredFile, folder_of};
use crate::values::{names, type_name};

const SCOPES: [Scope; 3] = [Scope::Writer, Scope::Output, Scope::Source];
/// Settings that decide a row's folder, and so must be the same for every writer.
const FIXED_LAYOUT: [&str; 3] = ["partition-type", "null-partition", "timezone"];
/// Settings that a writer takes from the dataset unless it has its own.
const LENT: [&str; 5] = ["partition-by", "max-file-rows", "max-file-size", "sort", "no-bbox"];

pub struct KnownDataset {
    pub path: PathBuf,
    pub shape: DatasetShape,
    pub batches: Vec<String>,
    /// The folders that hold its files.
    pub folders: Vec<String>,
}

impl KnownDataset {
    /// The dataset at `path`, or `None` if there is none yet.
    pub fn at(path: &Path, store: &dyn Store) -> Result<Option<Self>> {
        store.contents(path)?.map_or(Ok(None), |contents| Self::of(path, &contents))
    }

    /// The dataset that must be at `path`.
    pub fn expected_at(path: &Path, store: &dyn Store) -> Result<Self> {
        let cause = "it is not a folder of Parquet files".into();
        match Self::at(&store.locate(path, true)?, store)? {
            None if store.file(path)?.is_none() && address::is_url(path) => Err(Error::Missing(path.into())),
            known => known.ok_or(Error::NotVectorData { origin: path.display().to_string(), cause }),
        }
    }

    /// From its record or, for another tool's, from its first file.
    pub fn of(path: &Path, Contents { record, files }: &Contents) -> Result<Option<Self>> {
        let mut folders: Vec<String> = files.iter().map(|file| folder_of(&file.relative).into()).collect();
        folders.dedup();
        let (shape, batches) = match (record.clone(), files.first()) {
            (Some(record), _) => (record.shape, record.batches),
            (None, Some(_)) if !crate::source::is_dataset(files.iter().map(|file| file.relative.as_str())) => {
                let cause =
                    "its files have names of their own, as separate layers do, and are not the parts of one dataset";
                return Err(Error::Usage(format!("{} is not a dataset: {cause}", path.display())));
            }
            (None, Some(first)) => (shape_of_file(path, first)?, Vec::new()),
            (None, None) => return Ok(None),
        };
        Ok(Some(Self { path: path.into(), shape, batches, folders }))
    }

    pub fn into_record(self) -> Record {
        Record { shape: self.shape, batches: self.batches, ..Record::default() }
    }

    /// The options that it was written with.
    pub fn options(&self) -> Result<Options> {
        let mut options = options_of(&self.shape, &self.path)?;
        options.partition.get_or_insert_default();
        options.write.geoparquet_version =
            GeoParquetVersion::from_word(&self.shape.geoparquet_version).unwrap_or_default();
        Ok(options)
    }

    pub fn lend_layout(&self, options: &mut Options) -> Result<()> {
        let own = self.options()?;
        let lent =
            FIXED_LAYOUT.iter().chain(&LENT).chain(&["geoparquet-version"]).filter_map(|name| Setting::named(name));
        lent.filter(|setting| setting.is_default(options))
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|setting| setting.set(options, &setting.get(&own)))
    }

    /// Gives the dataset's types to columns whose own were only inferred from text.
    pub fn lend_types(&self, fields: &mut [Field], layers: &[Projection]) {
        for field in fields {
            let mut sources =
                layers.iter().flat_map(|layer| &layer.columns).filter(|column| column.field.name() == field.name());
            let stored = self
                .shape
                .columns
                .iter()
                .find(|column| column.name == *field.name())
                .and_then(|column| column.data_type.as_ref()?.parse().ok());
            // Fractions are no bad rows of a column of whole numbers: the types differ, and `admit` says so.
            let stored = stored.filter(|stored: &DataType| !(stored.is_integer() && field.data_type().is_floating()));
            if let Some(stored) =
                stored.filter(|_| sources.all(|column| column.inferred_from.is_some() && !column.ambiguous))
            {
                field.set_data_type(stored);
            }
        }
    }
}

fn options_of(shape: &DatasetShape, path: &Path) -> Result<Options> {
    Options::from_table(&shape.options, &SCOPES)
        .map_err(|cause| Error::StoredFile { path: path.into(), reason: format!("has a damaged record: {cause}") })
}

fn shape_of_file(dataset: &Path, file: &StoredFile) -> Result<DatasetShape> {
    let (input, folder) = (Location::of(file).open()?, folder_of(&file.relative));
    let read = || {
        let footer = Footer::read(&input)?;
        Ok::<_, String>((footer.geometries()?, footer.geo()?, footer))
    };
    let (geometries, geo, footer) = read().map_err(|cause| input.failed(cause))?;
    let differs = |reason: &str| Error::DatasetDiffers { path: dataset.into(), reason: reason.into() };
    let levels = folder
        .split('/')
        .filter(|name| !name.is_empty())
        .map(|name| Some(parse_hive(name, None)?.0))
        .collect::<Option<Vec<_>>>();
    let levels =
        levels.ok_or_else(|| differs("it has no record of its layout, and its folders are not named key=value"))?;
    if geometries.iter().any(|geometry| geometry.encoding != "WKB") {
        return Err(differs("its geometry is not stored as WKB; convert it first"));
    }
    let is_derived = |name: &String| {
        geometries.iter().any(|geometry| geometry.column.name == *name || geometry.covering.as_ref() == Some(name))
    };
    let stored = footer
        .reader
        .schema()
        .fields()
        .iter()
        .filter(|field| !is_derived(field.name()) && !levels.contains(field.name()));
    let columns = stored.map(|field| RecordedColumn {
        name: field.name().clone(),
        data_type: Some(Footer::read_type(field.data_type()).to_string()),
    });
    let mut options = Options { partition: Some(Partitioning::by(&levels)), ..Options::default() };
    options.write.no_bbox = geometries.first().is_some_and(|geometry| geometry.covering.is_none());
    options.write.compression = Compression::new(
        footer.codecs().into_iter().find_map(|name| Codec::from_word(&name).ok()).unwrap_or(Codec::Zstd),
    );
    Ok(DatasetShape {
        options: options.to_table(&SCOPES),
        geoparquet_version: geo["version"]
            .as_str()
            .and_then(|version| version.get(..3))
            .unwrap_or(if geometries.is_empty() { "1.1" } else { "2.0" })
            .into(),
        columns: columns
            .chain(levels.iter().map(|name| RecordedColumn { name: name.clone(), data_type: None }))
            .collect(),
        geometries: geometries
            .iter()
            .map(|geometry| RecordedGeometry::of(&geometry.column, geometry.covering.clone()))
            .collect(),
        levels,
        trees: Vec::new(),
    })
}

impl RecordedGeometry {
    fn of(column: &crate::geometry::GeometryColumn, covering: Option<String>) -> Self {
        let (crs, epoch) =
            (column.crs.as_ref().map(|crs| crs.projjson().clone()), column.crs.as_ref().and_then(|crs| crs.epoch));
        Self { name: column.name.clone(), crs, epoch, edges: column.edges, covering }
    }

    fn crs(&self) -> Option<Crs> {
        self.crs.clone().map(|json| Crs::from_projjson(json, self.epoch))
    }
}

impl Output {
    /// The shape of a dataset made of this output alone.
    pub(crate) fn dataset_shape(&self, trees: &[CellTree]) -> DatasetShape {
        let mut options = self.options.clone();
        options.partition.iter_mut().for_each(|partition| {
            partition.keys = self.keys.keys.iter().map(Word::to_word).collect();
            partition.style.get_or_insert_default();
        });
        let by_time = self.keys.keys.iter().any(|key| matches!(key, crate::job::Key::Time(..)));
        options.read.timezone = options.read.timezone.filter(|zone| by_time && zone != "UTC");
        options.sort = options.sort.filter(|sort| *sort == Sort::Hilbert || self.order != crate::layout::Order::Source);
        let is_recorded = |setting: &&Setting| {
            matches!(setting.group, Group::Writer | Group::Dataset | Group::Tuning)
                && !["verify", "geoparquet-version"].contains(&setting.name)
                || setting.name == "timezone"
        };
        let mut table = options.to_table(&SCOPES);
        table.retain(|name, _| SETTINGS.iter().filter(is_recorded).any(|setting| setting.name == name));
        let column = |field: &arrow_schema::FieldRef| RecordedColumn {
            name: field.name().clone(),
            data_type: Some(field.data_type().to_string()),
        };
        DatasetShape {
            options: table,
            levels: self.levels(),
            geoparquet_version: self.schema.version.to_word(),
            columns: self.schema.attributes.iter().map(column).collect(),
            geometries: self
                .schema
                .geometries
                .iter()
                .enumerate()
                .map(|(at, column)| RecordedGeometry::of(column, self.schema.coverings.get(at).cloned()))
                .collect(),
            trees: trees.to_vec(),
        }
    }
}

/// The dataset's shape with the new rows in it, or why they do not belong there.
pub fn admit(dataset: &DatasetShape, new: &DatasetShape, output: &Output) -> Result<DatasetShape> {
    let path = &output.target;
    let differs = |what: &str, theirs: String, ours: String| {
        Err(Error::DatasetDiffers {
            path: path.clone(),
            reason: format!("its {what} is {theirs}, and that of the new rows is {ours}"),
        })
    };
    let [theirs, ours] = [options_of(dataset, path)?, options_of(new, path)?];
    let spelled = |name: &str, options: &Options| {
        let words = Setting::named(name).map(|setting| setting.get(options)).unwrap_or_default();
        Some(words.join(", "))
            .filter(|text| !text.is_empty())
            .unwrap_or(if name == "partition-type" { "hive" } else { "none" }.into())
    };
    if let Some(name) =
        FIXED_LAYOUT.into_iter().chain(["partition-by"]).find(|name| spelled(name, &theirs) != spelled(name, &ours))
    {
        differs(&format!("layout ({name})"), spelled(name, &theirs), spelled(name, &ours))?;
    }
    let described = |geometries: &[RecordedGeometry]| {
        let each = |column: &RecordedGeometry| {
            format!(
                "'{}' with {:?} edges and {}",
                column.name,
                column.edges,
                column.covering.as_ref().map_or("no box column".into(), |name| format!("the box column '{name}'"))
            )
        };
        Some(geometries.iter().map(each).collect::<Vec<_>>().join(", "))
            .filter(|text| !text.is_empty())
            .unwrap_or("none".into())
    };
    if dataset.levels != new.levels {
        differs("layout of folders", dataset.levels.join("/"), new.levels.join("/"))?;
    } else if dataset.geoparquet_version != new.geoparquet_version {
        differs("GeoParquet version", dataset.geoparquet_version.clone(), new.geoparquet_version.clone())?;
    } else if described(&dataset.geometries) != described(&new.geometries) {
        differs("geometry column", described(&dataset.geometries), described(&new.geometries))?;
    }
    for [theirs, ours] in
        dataset.geometries.iter().zip(&new.geometries).map(|(theirs, ours)| [theirs.crs(), ours.crs()])
    {
        if !Crs::agree(theirs.as_ref(), ours.as_ref()) {
            differs("CRS", Crs::label(theirs.as_ref()), Crs::label(ours.as_ref()))?;
        }
    }
    let mut joined = dataset.clone();
    joined.columns.extend(new_columns(dataset, new, output)?);
    joined.trees.extend(
        new.trees.iter().filter(|tree| !dataset.trees.iter().any(|known| known.within == tree.within)).cloned(),
    );
    Ok(joined)
}

/// The columns that the new rows add, if the job's rule allows all that differs.
fn new_columns(dataset: &DatasetShape, new: &DatasetShape, output: &Output) -> Result<Vec<RecordedColumn>> {
    let (path, mut added) = (output.target.clone(), Vec::new());
    let parsed = |column: &RecordedColumn| column.data_type.as_ref()?.parse::<DataType>().ok();
    for column in &new.columns {
        let known = dataset.columns.iter().find(|known| names::folded(&known.name) == names::folded(&column.name));
        let reason = match known.map(|known| (known, parsed(known).zip(parsed(column)))) {
            None => {
                added.push(column.clone());
                continue;
            }
            Some((known, _)) if known.name != column.name => {
                format!("its column '{}' is '{}' in the new rows", known.name, column.name)
            }
            Some((known, Some((theirs, ours)))) if theirs != ours => format!(
                "its column '{}' is {}, and in the new rows it is {}",
                known.name,
                type_name(&theirs),
                type_name(&ours)
            ),
            Some(_) => continue,
        };
        return Err(Error::DatasetDiffers { path, reason });
    }
    let missing: Vec<String> = dataset
        .columns
        .iter()
        .filter(|known| !new.columns.iter().any(|column| column.name == known.name))
        .map(|known| known.name.clone())
        .collect();
    match output.options.existing.schema_change {
        SchemaChange::None | SchemaChange::Forward if !added.is_empty() => Err(Error::ColumnsDiffer {
            path,
            columns: added.into_iter().map(|column| column.name).collect(),
            added: true,
        }),
        SchemaChange::None | SchemaChange::Backward if !missing.is_empty() => {
            Err(Error::ColumnsDiffer { path, columns: missing, added: false })
        }
        _ => Ok(added),
    }
}
