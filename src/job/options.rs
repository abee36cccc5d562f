//! A job's options and their defaults. What each one means is told once, in [`SETTINGS`].

use std::path::PathBuf;

use jiff::tz::TimeZone;

use super::*;
use crate::run::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub read: ReadOptions,
    pub shape: ShapeOptions,
    pub sort: Option<Sort>,
    /// Present when the output is a dataset folder.
    pub partition: Option<Partitioning>,
    pub write: WriteOptions,
    pub existing: ExistingData,
    pub resources: Resources,
    pub cloud: CloudOptions,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    pub layers: Vec<String>,
    pub sql: Option<String>,
    pub source_crs: Option<String>,
    pub missing_crs: Option<String>,
    pub swap_xy: bool,
    pub encoding: Option<String>,
    pub x: Option<String>,
    pub y: Option<String>,
    pub z: Option<String>,
    pub wkt: Option<String>,
    pub no_geometry: bool,
    pub delimiter: Delimiter,
    pub decimal_separator: DecimalSeparator,
    pub header_row: Option<usize>,
    pub null_values: Vec<String>,
    pub timezone: Option<String>,
    pub open_options: Vec<Pair<String>>,
    pub reader: ReaderChoice,
    pub skip_bad_rows: bool,
    pub layer_options: Vec<LayerOption>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShapeOptions {
    pub merge: bool,
    pub select: Vec<String>,
    pub drop: Vec<String>,
    pub rename: Vec<Pair<String>>,
    pub types: Vec<Pair<ColumnType>>,
    pub add_columns: Vec<Pair<String>>,
    pub domains: Domains,
    pub filter: Option<String>,
    pub bbox: Option<Window>,
    pub to_crs: Option<String>,
    pub force_2d: bool,
    pub drop_m: bool,
    pub promote_to_multi: bool,
    pub make_valid: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partitioning {
    /// Spellings of [`Key`], outermost first.
    pub keys: Vec<String>,
    /// When absent: the style of the dataset being added to, or else Hive.
    pub style: Option<FolderStyle>,
    pub null_name: Option<String>,
    pub max_file_rows: Option<usize>,
    pub max_file_size: Size,
    pub max_partitions: usize,
}

impl Default for Partitioning {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            style: None,
            null_name: None,
            max_file_rows: None,
            max_file_size: Size(512_000_000),
            max_partitions: 100_000,
        }
    }
}

impl Partitioning {
    /// The default layout with these keys.
    pub fn by<S: Into<String>>(keys: impl IntoIterator<Item = S>) -> Self {
        Self { keys: keys.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct WriteOptions {
    pub compression: Compression,
    pub format_version: FormatVersion,
    pub geoparquet_version: GeoParquetVersion,
    pub no_bbox: bool,
    pub row_group_rows: usize,
    pub row_group_size: Size,
    pub page_size: Size,
    pub page_rows: usize,
    pub dictionary_page_size: Size,
    pub no_dictionary: bool,
    pub statistics: Statistics,
    pub bloom_filters: Vec<String>,
    pub bloom_fpp: f64,
    pub bloom_ndv: Option<usize>,
    pub column_compression: Vec<Pair<Compression>>,
    pub column_dictionary: Vec<Pair<OnOff>>,
    pub column_statistics: Vec<Pair<Statistics>>,
    pub verify: bool,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            compression: Compression::default(),
            format_version: FormatVersion::default(),
            geoparquet_version: GeoParquetVersion::default(),
            no_bbox: false,
            row_group_rows: 100_000,
            row_group_size: Size(128_000_000),
            page_size: Size(256 << 10),
            page_rows: 20_000,
            dictionary_page_size: Size(1 << 20),
            no_dictionary: false,
            statistics: Statistics::default(),
            bloom_filters: Vec::new(),
            bloom_fpp: 0.01,
            bloom_ndv: None,
            column_compression: Vec::new(),
            column_dictionary: Vec::new(),
            column_statistics: Vec::new(),
            verify: false,
        }
    }
}

/// What happens to data that is already at the destination.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExistingData {
    pub mode: WriteMode,
    pub force: bool,
    pub batch_id: Option<String>,
    pub schema_change: SchemaChange,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WriteMode {
    /// Existing data is an error.
    #[default]
    Create,
    Overwrite,
    OverwritePartitions,
    Append,
}

impl WriteMode {
    /// Whether the job joins a dataset that may exist, and so must match it.
    pub fn joins_dataset(self) -> bool {
        matches!(self, Self::Append | Self::OverwritePartitions)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resources {
    /// All cores when absent.
    pub threads: Option<usize>,
    pub memory: Size,
    pub temp_dir: Option<PathBuf>,
}

impl Default for Resources {
    fn default() -> Self {
        Self { threads: None, memory: Size(1_000_000_000), temp_dir: None }
    }
}

/// How to reach S3, for a source or a destination there. None of these is a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudOptions {
    pub profile: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub path_style: bool,
    pub role_arn: Option<String>,
    pub role_session_name: Option<String>,
    pub external_id: Option<String>,
    pub instance_credentials: bool,
    pub acl: Option<String>,
    pub part_size: Size,
    pub concurrency: usize,
    pub retries: usize,
    pub timeout_seconds: usize,
    /// `DATABASE.TABLE`.
    pub glue_table: Option<String>,
    pub glue_if_exists: IfTableExists,
}

impl Default for CloudOptions {
    fn default() -> Self {
        Self {
            profile: None,
            endpoint: None,
            region: None,
            path_style: false,
            role_arn: None,
            role_session_name: None,
            external_id: None,
            instance_credentials: false,
            acl: None,
            part_size: Size(8 << 20),
            concurrency: 8,
            retries: 8,
            timeout_seconds: 300,
            glue_table: None,
            glue_if_exists: IfTableExists::default(),
        }
    }
}

impl Options {
    /// Checks every option by itself, and those that depend on each other.
    pub fn check(&self) -> Result<()> {
        let mut copy = Self::default();
        for setting in SETTINGS.iter().filter(|setting| !setting.is_default(self)) {
            setting.set(&mut copy, &setting.get(self))?;
        }
        let of_layer = |LayerOption { layer, .. }: &LayerOption| {
            Some(format!("in layer '{layer}', {}", self.read.for_layer(|name| name == layer)?.conflict()?))
        };
        let stray_id = self.existing.batch_id.is_some() && self.existing.mode != WriteMode::Append;
        let conflict =
            self.read.conflict().or(stray_id.then_some("a batch id is only for an append")).map(String::from);
        conflict
            .or_else(|| self.read.layer_options.iter().find_map(of_layer))
            .map_or(Ok(()), |why| Err(Error::Usage(why)))
    }

    /// Takes every setting of one of these scopes from `other`.
    pub fn adopt(&mut self, other: &Self, scopes: &[Scope]) {
        for setting in SETTINGS.iter().filter(|setting| scopes.contains(&setting.scope)) {
            // A value that `other` holds fails only if it is invalid there too, which `check` reports.
            drop(setting.set(self, &setting.get(other)));
        }
    }

    /// Whether the output is a dataset folder.
    pub fn is_dataset(&self) -> bool {
        self.partition.is_some() || self.existing.mode.joins_dataset()
    }
}

impl ReadOptions {
    /// What makes no sense in the choice of coordinates, if anything.
    fn conflict(&self) -> Option<&'static str> {
        let conflicts = [
            (self.x.is_some() != self.y.is_some(), "the X and Y columns must be named together"),
            (
                self.wkt.is_some() && (self.x.is_some() || self.z.is_some()),
                "name either a WKT column or X and Y columns, not both",
            ),
            (
                self.no_geometry && (self.x.is_some() || self.wkt.is_some()),
                "coordinate columns are named, but no geometry is wanted",
            ),
        ];
        conflicts.into_iter().find_map(|(found, reason)| found.then_some(reason))
    }

    pub(crate) fn zone(&self) -> TimeZone {
        self.timezone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC)
    }
}
