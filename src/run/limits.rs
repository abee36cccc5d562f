//! The stated limits. Input past one of them is refused with an error that names it.

/// How deep geometry collections may nest.
pub const GEOMETRY_DEPTH: usize = 64;
/// How deep the arrays and objects of one JSON value may nest. The JSON parser enforces it.
pub const JSON_DEPTH: usize = 200;
/// How deep the elements of a KML document may nest.
pub const XML_DEPTH: usize = 200;
/// The bytes of one KML document, which is held in memory while its folders are found.
pub const KML_BYTES: usize = 4_000_000_000;
/// How deep a filter's brackets and `NOT`s may nest.
pub const FILTER_DEPTH: usize = 64;
/// How deep archives may lie inside archives.
pub const ARCHIVE_DEPTH: usize = 3;
/// The bytes of one value, one line of a table or one JSON feature. Parquet counts a page's bytes in 31 bits.
pub const VALUE_BYTES: usize = 1_000_000_000;
/// The columns of one layer.
pub const COLUMNS: usize = 10_000;
/// The bytes of one folder name, which is what common file systems allow.
pub const FOLDER_NAME_BYTES: usize = 255;
/// The bytes of all the folder names of one partition.
pub const FOLDER_PATH_BYTES: usize = 800;
