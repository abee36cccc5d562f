//! What a format's reader provides.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray};
use arrow_schema::DataType;

use crate::geometry::GeometryColumn;
use crate::job::{DecimalSeparator, ReadOptions};
use crate::run::{Emit, Notes, Result};
use crate::values::{Cells, Decoder, Dialect, Faults};

/// About how much of a source one task takes: small enough to stay in a core's cache.
pub const CHUNK_BYTES: usize = 1 << 20;

/// Ends the cause of a bad row that a reader cannot get past.
pub const REST_IS_LOST: &str = "; nothing after this can be read or counted";

/// A sample is this many stretches of rows, spread evenly.
pub const SAMPLE_STRETCHES: u64 = 100;
const STRETCH_ROWS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    All,
    /// Stretches from across the layer, the first rows among them. A reader that cannot seek gives all rows,
    /// or only the first ones if a server must send them.
    Sample,
}

impl Scan {
    /// The rows to read, out of `total`.
    pub fn ranges(self, total: u64) -> Vec<Range<u64>> {
        let start = |stretch| total / SAMPLE_STRETCHES * stretch;
        match self == Self::Sample && total > SAMPLE_STRETCHES * STRETCH_ROWS {
            true => (0..SAMPLE_STRETCHES).map(|stretch| start(stretch)..start(stretch) + STRETCH_ROWS).collect(),
            false => std::iter::once(0..total).collect(),
        }
    }
}

pub trait Reader: Send + Sync {
    /// Cuts the source into tasks, in order. What can run on any thread belongs in the task.
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()>;

    /// The layer as it must be read after this reader gave up with `Revision::Reader`.
    fn successor(&self) -> Option<Result<RawLayer>> {
        None
    }
}

/// A layer as its format describes it.
pub struct RawLayer {
    pub format: String,
    pub fields: Vec<RawField>,
    pub geometries: Vec<GeometryColumn>,
    pub rows: Option<u64>,
    pub notes: Notes,
    pub decoder: Decoder,
    pub traits: Traits,
    pub reader: Arc<dyn Reader>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// Its geometry, if any, is in columns of coordinates.
    pub table: bool,
    pub semicolons: bool,
    /// Its numbers are stored as numbers, and so come with a point whatever its user sees.
    pub stores_numbers: bool,
    /// Its columns are known only from its rows.
    pub self_describing: bool,
    /// Its CRS is the format's default, which the file does not state.
    pub assumed_crs: bool,
    pub measured: bool,
}

impl RawLayer {
    pub fn decimal_separator(&self, options: &ReadOptions) -> DecimalSeparator {
        match options.decimal_separator {
            DecimalSeparator::Comma if self.traits.stores_numbers => DecimalSeparator::Auto,
            chosen => chosen,
        }
    }

    pub fn new(format: &str, fields: Vec<RawField>, reader: impl Reader + 'static) -> Self {
        let (geometries, notes, decoder, traits) = Default::default();
        Self { format: format.into(), fields, geometries, rows: None, notes, decoder, traits, reader: Arc::new(reader) }
    }
}

#[derive(Clone, Debug)]
pub struct RawField {
    /// Empty for a table's column without a heading.
    pub name: String,
    pub form: Form,
    pub metadata: HashMap<String, String>,
    /// The labels of a coded-value domain, by code.
    pub labels: Option<Arc<HashMap<String, String>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Typed(DataType),
    Text(Dialect),
}

impl RawField {
    pub fn new(name: impl Into<String>, form: Form) -> Self {
        Self { name: name.into(), form, metadata: HashMap::new(), labels: None }
    }

    /// Keeps an alias and a comment, where they say something.
    pub fn described(mut self, alias: &str, comment: &str) -> Self {
        let said = [("alias", alias), ("comment", comment)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty() && *text != self.name);
        self.metadata.extend(said.map(|(key, text)| (key.into(), text.into())));
        self
    }
}

pub enum RawColumn {
    Typed(ArrayRef),
    Text(Cells),
}

/// Names a column of a self-describing layer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColumnKey {
    pub name: Vec<u8>,
    /// Whether it is a member of the feature itself, as `id` is, and not a property.
    pub member: bool,
    /// Counts the times that a row had already used the name.
    pub repeat: usize,
}

#[derive(Default)]
pub struct RawBatch {
    /// One for each field, or for each key in a self-describing layer.
    pub columns: Vec<RawColumn>,
    pub keys: Vec<ColumnKey>,
    pub geometries: Vec<BinaryArray>,
    pub faults: Faults,
    /// The part of the whole layer that it is, or 0 where that is unknown.
    pub share: f64,
    pub notes: Notes,
}
