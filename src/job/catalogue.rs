//! Every option, once: its flag, its label, its help sentence and its check.
//!
//! The command line, presets, job files, the window's fields and Copy as command are all made from this list.
//! Values are applied in its order.

use std::ops::RangeInclusive;

use super::setting::{Access, Value};
use super::words::{one_of, within};
use super::*;

/// Reaches a field of `Options`, with an optional check of the parsed value.
macro_rules! field {
    ($($path:ident).+ : $type:ty $(, $check:expr)?) => {
        Access {
            input: <$type>::INPUT,
            get: |options| options.$($path).+.to_words(),
            set: |options, words| {
                let value = <$type>::from_words(words)?;
                $(let check: fn(&$type) -> Result<(), String> = $check; check(&value)?;)?
                options.$($path).+ = value;
                Ok(())
            },
        }
    };
}

/// Reaches a field of `Partitioning`. Any value but the default turns partitioning on.
macro_rules! dataset_field {
    ($name:ident : $type:ty $(, $check:expr)?) => {
        Access {
            input: <$type>::INPUT,
            get: |options| options.partition.clone().unwrap_or_default().$name.to_words(),
            set: |options, words| {
                let value = <$type>::from_words(words)?;
                $(let check: fn(&$type) -> Result<(), String> = $check; check(&value)?;)?
                if options.partition.is_some() || value != Partitioning::default().$name {
                    options.partition.get_or_insert_default().$name = value;
                }
                Ok(())
            },
        }
    };
}

/// A switch that chooses one `WriteMode`.
macro_rules! mode {
    ($mode:ident) => {
        Access {
            input: Input::Switch,
            get: |options| (options.existing.mode == WriteMode::$mode).to_words(),
            set: |options, words| choose_mode(&mut options.existing.mode, WriteMode::$mode, bool::from_words(words)?),
        }
    };
}

macro_rules! settings {
    ($($group:ident { $($name:literal $placeholder:literal, $label:literal, $scope:ident, $access:expr, $help:literal;)* })*) => {
        /// Every option of a job.
        pub static SETTINGS: &[Setting] = &[$($(Setting {
            name: $name,
            label: $label,
            placeholder: $placeholder,
            help: $help,
            group: Group::$group,
            scope: Scope::$scope,
            access: $access,
        },)*)*];
    };
}

settings! {
    Writer {
        "compression" "CODEC", "Compression", Writer, CODEC,
            "How the data is compressed: ZSTD is small and quick, and Snappy suits old readers";
        "compression-level" "N", "Level", Writer, LEVEL,
            "Higher is smaller and slower: 1 to 22 for ZSTD, 1 to 9 for gzip, 0 to 11 for Brotli";
        "format-version" "VERSION", "Parquet format", Writer, field!(write.format_version: FormatVersion),
            "The Parquet format: 1.0 uses only the pages, encodings and types that old readers know";
        "geoparquet-version" "VERSION", "GeoParquet version", Writer, field!(write.geoparquet_version: GeoParquetVersion),
            "The GeoParquet version: auto is 1.1, or 2.0 for a layer with measures (M)";
        "sort" "hilbert|COLUMN", "Sort by", Output, field!(sort: Option<Sort>),
            "Orders the rows along a Hilbert curve, which makes queries by area quick, or by a column";
        "no-bbox" "", "No bbox column", Writer, field!(write.no_bbox: bool),
            "Leaves out the column of bounding boxes that lets readers skip rows by area";
        "row-group-rows" "N", "Rows per group", Writer, field!(write.row_group_rows: usize, |rows| count(Some(*rows), 1..=100_000_000)),
            "A row group, the part that a reader can skip, ends at this many rows";
        "row-group-size" "SIZE", "Group size", Writer, field!(write.row_group_size: Size, |size| bytes(*size, KB..=GIB)),
            "A row group also ends at this many bytes, counted before compression";
    }
    Dataset {
        "partitioned" "", "Partitioned dataset", Writer, PARTITIONED,
            "Writes a folder of files in place of one file";
        "partition-by" "KEY", "Partition by", Output, dataset_field!(keys: Vec<String>),
            "Makes a folder for each value of COLUMN, year:C, month:C, day:C, hour:C, z2:BITS, quadkey:ZOOM, h3:RESOLUTION or kdtree:ROWS, and more keys nest";
        "partition-type" "TYPE", "Partition type", Writer, dataset_field!(style: Option<FolderStyle>),
            "Hive, the default, names folders key=value, which query engines read as a column; Directory uses the bare value";
        "null-partition" "NAME", "Folder for nulls", Output, dataset_field!(null_name: Option<String>),
            "Names the folder for rows whose key is null";
        "max-file-rows" "N", "Rows per file", Writer, dataset_field!(max_file_rows: Option<usize>, |rows| count(*rows, 1..=u32::MAX as usize)),
            "Starts a new file in a dataset after exactly this many rows";
        "max-file-size" "SIZE", "File size", Writer, dataset_field!(max_file_size: Size, |size| bytes(*size, KB..=1024 * GIB)),
            "Starts a new file in a dataset at about this size";
        "max-partitions" "N", "Most folders", Output, dataset_field!(max_partitions: usize, |folders| count(Some(*folders), 1..=100_000_000)),
            "Stops a job whose keys would make more folders than this";
    }
    ExistingData {
        "overwrite" "", "Overwrite existing", Consent, mode!(Overwrite),
            "Replaces the file or dataset that is already there, once the new one is complete";
        "overwrite-partitions" "", "Replace partitions", Consent, mode!(OverwritePartitions),
            "Replaces only the partitions that this job has rows for, and keeps the rest";
        "force" "", "Force", Consent, field!(existing.force: bool),
            "Overwrites even a folder that holds other files than Parquet, or a dataset with an empty one";
        "append" "", "Append", Job, mode!(Append),
            "Adds files to a dataset, in its layout, and changes none that exist";
        "batch-id" "ID", "Batch id", Job, field!(existing.batch_id: Option<String>),
            "Names an append, so that repeating it adds nothing";
        "schema-change" "RULE", "Schema change", Output, field!(existing.schema_change: SchemaChange),
            "Whether rows that join a dataset may add columns (backward), lack columns (forward) or both (full)";
    }
    Source {
        "layer" "NAME", "Layers", Job, field!(read.layers: Vec<String>),
            "Converts only the layers or sheets that are named";
        "merge" "", "Merge layers", Output, field!(shape.merge: bool),
            "Writes all layers and sources as one, with a column that says where each row came from";
        "sql" "QUERY", "SQL query", Source, field!(read.sql: Option<String>),
            "Converts the rows of this query, which a PostgreSQL source runs read-only, in place of its tables";
        "encoding" "NAME", "Encoding", Source, field!(read.encoding: Option<String>, |name| known(name, crate::values::Decoder::named)),
            "The encoding of the source's text, such as windows-1252 or shift_jis, where the file does not say or says wrongly";
        "delimiter" "NAME", "Delimiter", Source, field!(read.delimiter: Delimiter),
            "What separates the cells of a text table";
        "decimal-separator" "NAME", "Decimal separator", Source, field!(read.decimal_separator: DecimalSeparator),
            "Whether a table writes one and a half as 1.5 or as 1,5";
        "header-row" "N", "Header row", Source, field!(read.header_row: Option<usize>, |row| count(*row, 0..=1000)),
            "The line or row of a table that names its columns, or 0 if none does";
        "null-values" "A,B", "Null values", Source, field!(read.null_values: Vec<String>),
            "More values that mean missing data in a table, such as -9999";
        "timezone" "ZONE", "Time zone", Source, field!(read.timezone: Option<String>, |name| known(name, time_zone)),
            "The IANA zone, UTC by default, for time keys and for zoneless times in a column that also has offsets";
        "open-option" "K=V", "GDAL open options", Source, field!(read.open_options: Vec<Pair<String>>),
            "Passes an open option to GDAL's driver, which then reads the source";
        "reader" "NAME", "Reader", Source, field!(read.reader: ReaderChoice),
            "With gdal, every row is read through GDAL one by one, in place of the quicker readers";
        "skip-bad-rows" "", "Skip bad rows", Source, field!(read.skip_bad_rows: bool),
            "Goes on past rows that cannot be read, then counts and lists them";
        "layer-option" "LAYER:OPTION=VALUE", "Layer options", Source, field!(read.layer_options: Vec<LayerOption>),
            "Reads one layer with its own CRS, encoding or coordinates, as in roads:source-crs=EPSG:27700";
    }
    Coordinates {
        "source-crs" "CRS", "Source CRS", Source, field!(read.source_crs: Option<String>),
            "The CRS that the coordinates are in, such as EPSG:27700, in place of whatever the source says";
        "missing-crs" "CRS", "CRS if missing", Source, field!(read.missing_crs: Option<String>),
            "The CRS of the layers that state none, while the others keep their own";
        "to-crs" "CRS", "Reproject to", Output, field!(shape.to_crs: Option<String>),
            "Transforms the coordinates to this CRS";
        "x" "COLUMN", "X column", Source, field!(read.x: Option<String>),
            "The column of a table that holds longitudes or eastings";
        "y" "COLUMN", "Y column", Source, field!(read.y: Option<String>),
            "The column of a table that holds latitudes or northings";
        "z" "COLUMN", "Z column", Source, field!(read.z: Option<String>),
            "The column of a table that holds heights";
        "wkt" "COLUMN", "WKT column", Source, field!(read.wkt: Option<String>),
            "The column of a table that holds geometry as well-known text or hexadecimal WKB";
        "no-geometry" "", "No geometry", Source, field!(read.no_geometry: bool),
            "Writes plain Parquet, without geometry";
        "swap-xy" "", "Swap the axes", Source, field!(read.swap_xy: bool),
            "Swaps X and Y in every geometry as it is read, for a source that stores them the wrong way round";
        "force-2d" "", "Force 2D", Output, field!(shape.force_2d: bool),
            "Drops heights (Z) and measures (M)";
        "drop-m" "", "Drop measures", Output, field!(shape.drop_m: bool),
            "Drops measures (M), which GeoParquet 1.x cannot hold";
        "promote-to-multi" "", "Promote to multi", Output, field!(shape.promote_to_multi: bool),
            "Writes each point, line or polygon as a multi-geometry of one part";
        "make-valid" "", "Make valid", Output, field!(shape.make_valid: bool),
            "Repairs invalid geometry, such as a ring that crosses itself";
    }
    Columns {
        "select" "A,B", "Keep only", Source, field!(shape.select: Vec<String>),
            "Writes only these columns, in this order, and the geometry";
        "drop" "A,B", "Drop", Source, field!(shape.drop: Vec<String>),
            "Leaves these columns out";
        "rename" "OLD=NEW", "Rename", Source, field!(shape.rename: Vec<Pair<String>>),
            "Writes a column under another name";
        "type" "COLUMN=TYPE", "Change type", Source, field!(shape.types: Vec<Pair<ColumnType>>),
            "Writes a column as text, boolean, int32, int64, double, decimal:P,S, date, time, timestamp or timestamptz, with a pattern as in date:%d/%m/%Y";
        "add-column" "NAME=VALUE", "Add column", Source, field!(shape.add_columns: Vec<Pair<String>>),
            "Adds a column with the same value in every row";
        "domains" "WHAT", "Coded domains", Output, field!(shape.domains: Domains),
            "Whether a column with a coded-value domain gives its codes, its labels or both";
    }
    Filter {
        "where" "SQL", "Where", Source, field!(shape.filter: Option<String>, |text| known(text, crate::values::Condition::parse)),
            "Keeps the rows that meet a condition on the source's columns, such as height > 10 AND use = 'school'";
        "bbox" "W,S,E,N", "Within box", Source, field!(shape.bbox: Option<Window>),
            "Keeps the rows whose geometry touches this box, given in the source's CRS";
    }
    Tuning {
        "page-size" "SIZE", "Page size", Writer, field!(write.page_size: Size, |size| bytes(*size, 64..=GIB)),
            "A page, the part that is compressed at once, ends at about this size";
        "page-rows" "N", "Rows per page", Writer, field!(write.page_rows: usize, |rows| count(Some(*rows), 1..=100_000_000)),
            "A page also ends at about this many rows";
        "dictionary-page-size" "SIZE", "Dictionary size", Writer, field!(write.dictionary_page_size: Size, |size| bytes(*size, 64..=GIB)),
            "A column stops using its dictionary of repeated values when that grows past this size";
        "no-dictionary" "", "No dictionaries", Writer, field!(write.no_dictionary: bool),
            "Never stores repeated values in a dictionary";
        "statistics" "LEVEL", "Statistics", Writer, field!(write.statistics: Statistics),
            "Whether least and greatest values are stored for each page, for each column chunk or not at all";
        "bloom-filter" "COLUMN", "Bloom filters", Output, field!(write.bloom_filters: Vec<String>),
            "Adds a bloom filter to a column, which makes looking up single values quick";
        "bloom-fpp" "RATE", "Bloom false positives", Writer, field!(write.bloom_fpp: f64, |rate| probability(*rate)),
            "The share of look-ups in which a bloom filter may wrongly answer yes";
        "bloom-ndv" "N", "Bloom distinct values", Output, field!(write.bloom_ndv: Option<usize>, |values| count(*values, 1..=100_000_000)),
            "The distinct values that a bloom filter should expect in a row group, by default one for each row";
        "column-compression" "COLUMN=CODEC[:LEVEL]", "Column codecs", Output, field!(write.column_compression: Vec<Pair<Compression>>),
            "Gives one column a codec and level of its own";
        "column-dictionary" "COLUMN=on|off", "Column dictionaries", Output, field!(write.column_dictionary: Vec<Pair<OnOff>>),
            "Turns the dictionary on or off for one column";
        "column-statistics" "COLUMN=LEVEL", "Column statistics", Output, field!(write.column_statistics: Vec<Pair<Statistics>>),
            "Gives one column a level of statistics of its own";
        "verify" "", "Verify", Writer, field!(write.verify: bool),
            "Reads each file back and validates it before it is published";
    }
    Resources {
        "threads" "N", "Threads", Writer, field!(resources.threads: Option<usize>, |threads| count(*threads, 1..=1024)),
            "How many cores to use, by default all";
        "memory" "SIZE", "Memory", Writer, field!(resources.memory: Size, |size| bytes(*size, MIB..=16_384 * GIB)),
            "How much memory the rows may take before sorting and partitioning spill to disk";
        "temp-dir" "FOLDER", "Spill folder", Job, field!(resources.temp_dir: Option<std::path::PathBuf>),
            "Where rows that do not fit in memory wait, by default beside the output, or in the user's cache for S3";
    }
    Cloud {
        "s3-profile" "PROFILE", "AWS profile", Writer, field!(cloud.profile: Option<String>),
            "Takes the credentials from this profile of the AWS files, and its region and endpoint unless variables set them";
        "s3-endpoint" "URL", "Endpoint", Writer, field!(cloud.endpoint: Option<String>, |url| known(url, crate::run::address::check_endpoint)),
            "The address of a store that is compatible with S3, such as MinIO, Ceph or R2";
        "s3-region" "REGION", "Region", Writer, field!(cloud.region: Option<String>, |name| known(name, region)),
            "The bucket's region, which on AWS is otherwise asked for";
        "s3-path-style" "", "Path-style addresses", Writer, field!(cloud.path_style: bool),
            "Puts the bucket in the path of each request and not in its host name, as some stores need";
        "s3-role-arn" "ARN", "Role", Output, field!(cloud.role_arn: Option<String>),
            "Assumes this role, with the credentials that were found";
        "s3-role-session-name" "NAME", "Session name", Output, field!(cloud.role_session_name: Option<String>),
            "The name under which the role's session is logged";
        "s3-external-id" "ID", "External id", Output, field!(cloud.external_id: Option<String>),
            "The external id that the role's owner asks for";
        "s3-instance-credentials" "", "Instance credentials", Output, field!(cloud.instance_credentials: bool),
            "Also asks the metadata service of the EC2 instance or the container for credentials";
        "s3-acl" "ACL", "Access list", Output, field!(cloud.acl: Option<String>, |name| known(name, canned_acl)),
            "The canned access list of new objects, such as bucket-owner-full-control";
        "s3-part-size" "SIZE", "Part size", Writer, field!(cloud.part_size: Size, |size| bytes(*size, 5 * MIB..=GIB)),
            "Files are uploaded in parts of this size";
        "s3-concurrency" "N", "Parallel requests", Writer, field!(cloud.concurrency: usize, |requests| count(Some(*requests), 1..=256)),
            "How many parts are uploaded at once, as far as the memory allows";
        "s3-retries" "N", "Retries", Writer, field!(cloud.retries: usize, |retries| count(Some(*retries), 0..=100)),
            "How often a failed request is repeated, after a longer pause each time";
        "s3-timeout" "SECONDS", "Timeout", Writer, field!(cloud.timeout_seconds: usize, |seconds| count(Some(*seconds), 1..=86_400)),
            "The seconds that one request may take";
        "glue-table" "DATABASE.TABLE", "Glue table", Job, field!(cloud.glue_table: Option<String>, |name| known(name, table_name)),
            "Registers the dataset, with its columns and partitions, in the Glue catalog";
        "glue-if-exists" "WHAT", "If it exists", Output, field!(cloud.glue_if_exists: IfTableExists),
            "What happens to a Glue table that exists, other than the one that an append adds its partitions to";
    }
}

const KB: u64 = 1000;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

const CODEC: Access = Access {
    input: Codec::INPUT,
    get: |options| options.write.compression.codec().to_words(),
    set: |options, words| {
        let codec = Codec::from_words(words)?;
        if codec != options.write.compression.codec() {
            options.write.compression = Compression::new(codec);
        }
        Ok(())
    },
};

const LEVEL: Access = Access {
    input: Input::Text,
    get: |options| options.write.compression.level().to_words(),
    set: |options, words| {
        let usual = Compression::new(options.write.compression.codec());
        options.write.compression = Option::from_words(words)?.map_or(Ok(usual), |level| usual.with_level(level))?;
        Ok(())
    },
};

const PARTITIONED: Access = Access {
    input: Input::Switch,
    get: |options| options.partition.is_some().to_words(),
    set: |options, words| {
        options.partition = bool::from_words(words)?.then(|| options.partition.take().unwrap_or_default());
        Ok(())
    },
};

fn choose_mode(current: &mut WriteMode, mode: WriteMode, on: bool) -> Result<(), String> {
    match (on, *current == mode) {
        (true, false) if *current != WriteMode::Create => {
            return Err("choose only one of overwrite, overwrite-partitions and append".into());
        }
        (true, _) => *current = mode,
        (false, true) => *current = WriteMode::Create,
        (false, false) => {}
    }
    Ok(())
}

fn count(value: Option<usize>, range: RangeInclusive<usize>) -> Result<(), String> {
    value.map_or(Ok(()), |value| within(value, range).map(drop))
}

fn bytes(size: Size, range: RangeInclusive<u64>) -> Result<(), String> {
    let (least, most) = (Size(*range.start()).to_word(), Size(*range.end()).to_word());
    range.contains(&size.0).then_some(()).ok_or(format!("use {least} to {most}"))
}

fn probability(rate: f64) -> Result<(), String> {
    (rate > 0.0 && rate < 1.0).then_some(()).ok_or("use a number above 0 and below 1".into())
}

fn known<T>(text: &Option<String>, read: fn(&str) -> Result<T, String>) -> Result<(), String> {
    text.as_deref().map_or(Ok(()), |text| read(text).map(drop))
}

fn time_zone(name: &str) -> Result<jiff::tz::TimeZone, String> {
    jiff::tz::TimeZone::get(name).map_err(|_| "use an IANA name such as Europe/Paris".into())
}

fn region(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain.then_some(()).ok_or("use a name such as eu-west-1".into())
}

fn canned_acl(name: &str) -> Result<(), String> {
    const NAMES: [&str; 7] = [
        "private",
        "public-read",
        "public-read-write",
        "authenticated-read",
        "aws-exec-read",
        "bucket-owner-read",
        "bucket-owner-full-control",
    ];
    NAMES.contains(&name).then_some(()).ok_or_else(|| one_of(&NAMES))
}

fn table_name(name: &str) -> Result<(), String> {
    let parts = name.split_once('.').filter(|(database, table)| !database.is_empty() && !table.is_empty());
    parts.map(drop).ok_or("write it as DATABASE.TABLE".into())
}
