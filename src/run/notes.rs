//! Notes: every change that a format forced, and anything else worth knowing, each with a count.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::units::{counted, size};
use super::{Remedy, listed};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub kind: NoteKind,
    /// How many rows, values or files it concerns. Zero where it concerns the layer as a whole.
    pub count: u64,
    pub layer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    UnknownCrs,
    NotDegrees,
    OutOfRange,
    CrsReplaced { from: String, to: String },
    NoGeometry,
    CurvesLinearised,
    SurfacesAsMultiPolygons,
    MeasuresNeedVersion2,
    MeasuresDropped,
    HeightsDropped,
    MadeValid,
    Reprojected { operation: String, accuracy_metres: Option<f64> },
    BetterGridMissing { grid: String, accuracy_metres: Option<f64>, folder: String },
    Renamed { from: String, to: String },
    Retyped { column: String, from: String, to: String },
    KeptAsText { column: String, reason: TextReason },
    NullMarkers { column: String },
    OverflowedNumbers { column: String },
    ExtraDigits { column: String },
    ZoneAssumed { column: String, zone: String },
    NanosecondsCut { column: String },
    UnlabelledCodes { column: String },
    CutCharacters { column: String },
    KeyNotInPath { key: String },
    HalfCoordinates,
    MissingHeights,
    RingsClosed,
    RowsAboveHeader { first: String },
    UnitsRow,
    ShortRows,
    TotalsLeftOut,
    DeletedRows,
    AttributesMissing,
    FormulasWithoutValues,
    LinksNotFollowed { links: Vec<String> },
    EntitiesLeftOut { kinds: Vec<String> },
    OnePageOfMany,
    SheetLeftOut { sheet: String },
    FilesLeftOut { names: Vec<String> },
    ReaderWarning { message: String },
    BatchAlreadyLanded { batch: String },
    NothingToCompact,
    TableRegistered { table: String, partitions: usize },
    TableLeftAlone { table: String },
    TinyFiles { median_bytes: u64 },
    LargeFooter { bytes: u64 },
    NumericLookingKey { key: String, example: String },
    NullKey { key: String },
}

/// Why a column that looks like numbers or dates stayed text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TextReason {
    AmbiguousDates,
    AmbiguousNumbers,
    LongIntegers,
    MixedValues,
    /// Such as an infinite date, or an array of arrays.
    NoSuchType,
}

impl Note {
    /// Each note with what goes before it in a list: the layers that it is about, if it could be about others.
    pub fn labelled(notes: &[Self], layers: usize) -> Vec<(String, &Self)> {
        let several = layers > 1 || notes.iter().any(|note| note.layer != notes[0].layer);
        let (mut alike, mut places) = (Vec::<(Vec<&str>, &Self)>::new(), HashMap::new());
        for note in notes {
            let at =
                *places.entry(note.to_string()).or_insert_with(|| (alike.push((Vec::new(), note)), alike.len() - 1).1);
            alike[at].0.extend(note.layer.as_deref().filter(|_| several));
        }
        let label = |layers: Vec<&str>| match layers.len() {
            0 => String::new(),
            1..=5 => layers.join(", ") + ": ",
            count => format!("{} and {} more layers: ", layers[..3].join(", "), count - 3),
        };
        alike.into_iter().map(|(layers, note)| (label(layers), note)).collect()
    }

    pub fn remedy(&self) -> Option<Remedy> {
        Some(match &self.kind {
            NoteKind::UnknownCrs | NoteKind::NotDegrees | NoteKind::OutOfRange => Remedy::SetSourceCrs,
            NoteKind::KeptAsText { column, reason: TextReason::AmbiguousDates } => {
                Remedy::SetDateFormat(column.clone())
            }
            NoteKind::KeptAsText { reason: TextReason::AmbiguousNumbers, .. } => Remedy::SetDecimalSeparator,
            NoteKind::ExtraDigits { column } => Remedy::SetType(column.clone()),
            NoteKind::ZoneAssumed { .. } => Remedy::SetTimezone,
            NoteKind::RowsAboveHeader { .. } => Remedy::SetHeaderRow,
            _ => return None,
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        use NoteKind::*;
        let (rows, values, files) =
            (counted(self.count, "row"), counted(self.count, "value"), counted(self.count, "file"));
        let within = |metres: &Option<f64>| match metres {
            Some(0.0) => "exact".into(),
            Some(metres) => format!("accurate to {metres} m"),
            None => "of unknown accuracy".to_string(),
        };
        let text = match &self.kind {
            UnknownCrs => "The source does not say which CRS it is in, so the CRS is written as unknown".into(),
            NotDegrees => {
                "The source names no CRS and its coordinates are not degrees, so the CRS is written as unknown".into()
            }
            OutOfRange => {
                format!("Longitudes or latitudes are out of range for the declared CRS in {rows}, and were kept")
            }
            CrsReplaced { from, to } => format!("The source says {from}, and is taken to be in {to} as asked"),
            NoGeometry => "There is no geometry, so the output is plain Parquet".into(),
            CurvesLinearised => format!("Curves became line segments in {rows}, since GeoParquet has no curves"),
            SurfacesAsMultiPolygons => format!("TINs, triangles or polyhedral surfaces became MultiPolygons in {rows}"),
            MeasuresNeedVersion2 => "The layer has measures (M), so it is written as GeoParquet 2.0".into(),
            MeasuresDropped => format!("Measures (M) were dropped from {rows}"),
            HeightsDropped => format!("Heights (Z) were dropped from {rows}"),
            MadeValid => format!("Invalid geometry was repaired in {rows}"),
            Reprojected { operation, accuracy_metres } => {
                format!("Reprojected by '{operation}' ({})", within(accuracy_metres))
            }
            BetterGridMissing { grid, accuracy_metres, folder } => {
                format!(
                    "The grid file {grid} would make the reprojection {}; put it in {folder}",
                    within(accuracy_metres)
                )
            }
            Renamed { from, to } => format!("The name '{from}' was taken, so that column is written as '{to}'"),
            Retyped { column, from, to } => format!("Column '{column}' is written as {to}, not {from}"),
            KeptAsText { column, reason } => format!("Column '{column}' stays text: {reason}"),
            NullMarkers { column } => format!("Column '{column}': {values} that mark missing data became null"),
            OverflowedNumbers { column } => {
                format!("Column '{column}': {values} that the source holds as asterisks became null")
            }
            ExtraDigits { column } => format!("Column '{column}': {values} had more digits than a double holds"),
            ZoneAssumed { column, zone } => {
                format!("Column '{column}' mixes times with and without an offset: {values} read in {zone}")
            }
            NanosecondsCut { column } => {
                format!("Column '{column}': {values} cut to microseconds, since Parquet 1.0 has no nanoseconds")
            }
            UnlabelledCodes { column } => format!("Column '{column}': {values} kept as the code, having no label"),
            HalfCoordinates => {
                format!("Only one of the two coordinates is filled in {rows}, so the geometry there is null")
            }
            MissingHeights => format!("Positions without a height, among others with one, got a height of 0 in {rows}"),
            CutCharacters { column } => {
                format!("Column '{column}': {values} ended in half a character, which was dropped")
            }
            KeyNotInPath { key } => {
                format!("Column '{key}' was held in a folder name that the file's path no longer has, so it is null")
            }
            RowsAboveHeader { first } => format!("Passed over {rows} above the header, starting with '{first}'"),
            UnitsRow => "The row below the header holds units, which became the columns' comments".into(),
            ShortRows => format!("Missing cells at the end of {rows} became null"),
            TotalsLeftOut => format!("Left out {rows} labelled as a total, with the sums of the rows above"),
            DeletedRows => format!("Left out {rows} marked as deleted"),
            AttributesMissing => "The .dbf file is missing, so only the shapes were written".into(),
            FormulasWithoutValues => format!(
                "The workbook stores no result for {}, which became null; open and save it in a spreadsheet program",
                counted(self.count, "formula")
            ),
            LinksNotFollowed { links } => format!("Network links were not followed: {}", listed(links)),
            EntitiesLeftOut { kinds } => {
                format!("Left out {} that GDAL cannot read: {}", counted(self.count, "drawing object"), listed(kinds))
            }
            OnePageOfMany => "The file says that its service has more features; convert the service's address".into(),
            RingsClosed => format!("Rings that did not end where they began were closed in {rows}"),
            SheetLeftOut { sheet } => {
                format!("Sheet '{sheet}' is not a table and was left out; choose it as a layer to convert it")
            }
            FilesLeftOut { names } => format!("Passed over {files} without vector data: {}", listed(names)),
            ReaderWarning { message } if self.count > 1 => {
                format!("GDAL warned {} times, first: {message}", self.count)
            }
            ReaderWarning { message } => format!("GDAL warned: {message}"),
            BatchAlreadyLanded { batch } => format!("Batch '{batch}' is already in the dataset, so nothing was added"),
            TableRegistered { table, partitions } => {
                format!(
                    "The Glue table {table} describes the dataset, with {} added",
                    counted(*partitions as u64, "partition")
                )
            }
            TableLeftAlone { table } => format!("The Glue table {table} already exists, and was left as it is"),
            NothingToCompact => "Every partition already has as few files as the size limit allows".into(),
            TinyFiles { median_bytes } => {
                format!("{files} of about {} each will be slow to read; a coarser key makes fewer", size(*median_bytes))
            }
            LargeFooter { bytes } => {
                format!("A footer of {} is more than some readers accept; use larger row groups", size(*bytes))
            }
            NumericLookingKey { key, example } => {
                format!(
                    "Readers may take values of '{key}' such as '{example}' for numbers, unless told that the key is text"
                )
            }
            NullKey { key } => {
                format!(
                    "The key '{key}' is null or empty in some rows; GeoPandas reads such a dataset only if it is told the partitioning"
                )
            }
        };
        out.write_str(&text)
    }
}

impl fmt::Display for TextReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::AmbiguousDates => "the day and month of its dates could be swapped",
            Self::AmbiguousNumbers => "its separators could mark decimals or thousands",
            Self::LongIntegers => "it has integers too long for its type",
            Self::NoSuchType => "it has values that no other Parquet type holds exactly",
            Self::MixedValues => "it mixes numbers or dates with other values",
        })
    }
}

/// Notes in the order they first arose, with equal ones counted together.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Notes(Vec<Note>);

impl Notes {
    /// Notes something about a layer as a whole.
    pub(crate) fn state(&mut self, kind: NoteKind) {
        self.merge(Note { kind, count: 0, layer: None });
    }

    /// Notes something about `count` rows or values, unless there are none.
    pub(crate) fn count(&mut self, count: usize, kind: impl FnOnce() -> NoteKind) {
        if count > 0 {
            self.merge(Note { kind: kind(), count: count as u64, layer: None });
        }
    }

    pub(crate) fn extend(&mut self, others: Notes) {
        others.0.into_iter().for_each(|note| self.merge(note));
    }

    /// Says which layer the notes are about, where they do not say yet.
    pub(crate) fn of_layer(mut self, layer: &str) -> Self {
        self.0.iter_mut().for_each(|note| _ = note.layer.get_or_insert_with(|| layer.into()));
        self
    }

    fn merge(&mut self, note: Note) {
        // A driver may word a warning anew for every row, so the numbers in it do not count.
        let words = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "").chars().take(32).collect::<String>();
        let same = |known: &&mut Note| {
            known.layer == note.layer
                && match (&known.kind, &note.kind) {
                    (NoteKind::ReaderWarning { message: a }, NoteKind::ReaderWarning { message: b }) => {
                        words(a) == words(b)
                    }
                    (a, b) => a == b,
                }
        };
        match self.0.iter_mut().find(same) {
            Some(known) => known.count += note.count,
            None => self.0.push(note),
        }
    }
}

impl std::ops::Deref for Notes {
    type Target = [Note];

    fn deref(&self) -> &[Note] {
        &self.0
    }
}
