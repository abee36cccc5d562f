//! Finding the row that names a table's columns, below any titles.

use super::super::coordinates::{find_axes, is_geometry_name};
use super::super::reader::{Form, RawField};
use super::super::typing::check_width;
use crate::job::ReadOptions;
use crate::run::units::excerpt;
use crate::run::{Error, NoteKind, Notes, Result};
use crate::values::{Decoder, Dialect, names};

/// How many of a table's first rows are looked at.
pub const ROWS_EXAMINED: usize = 1100;
/// Unasked, the header is looked for no lower than this.
const LOWEST_HEADER: usize = 60;

/// Words that the units of coordinates begin with. A capital `M` is none, but marks missing data.
const DEGREES: [&str; 8] = ["°", "°e", "°n", "deg", "degree", "degrees", "decimal", "dd"];
const LENGTHS: [&str; 7] = ["m", "meter", "meters", "metre", "metres", "ft", "feet"];
/// With these, the numbers alone would put each point on the wrong side of the world.
const NEGATIVE_SIDES: [&str; 4] = ["w", "west", "s", "south"];

/// One of a table's first rows that is not blank.
pub struct HeadRow {
    /// Its line or row, from 1.
    pub number: u64,
    pub cells: Vec<Vec<u8>>,
}

impl HeadRow {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim_ascii().is_empty()).count()
    }

    fn numbers(&self) -> usize {
        let is_number = |cell: &[u8]| {
            cell.iter().any(u8::is_ascii_digit) && cell.iter().all(|byte| b"0123456789+-., ".contains(byte))
        };
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    /// Whether it gives the units of the columns with these `names`. A row of dashes alone says that they have none.
    fn gives_units(&self, names: &[String], options: &ReadOptions) -> bool {
        let is_unit = |at: usize, degrees: bool| {
            let cell = String::from_utf8_lossy(self.cells.get(at).map_or(&[], Vec::as_slice));
            let small = cell.to_lowercase();
            let mut words = small.split(|c: char| !c.is_alphanumeric() && c != '°').filter(|word| !word.is_empty());
            let is_known = |word| DEGREES.contains(&word) || !degrees && LENGTHS.contains(&word) && cell.trim() != "M";
            words.next().is_some_and(is_known) && !words.any(|word| NEGATIVE_SIDES.contains(&word))
        };
        let named = |name: &Option<String>| names::position(names, name.as_ref()?);
        let axes = named(&options.x).zip(named(&options.y)).map(|(x, y)| (x, y, false)).or_else(|| find_axes(names));
        let has_none = self.cells.iter().all(|cell| is_dashes(cell));
        axes.is_some_and(|(x, y, degrees)| has_none || is_unit(x, degrees) && is_unit(y, degrees))
    }

    /// Whether it has the names of coordinate columns: the user's, or else the usual ones.
    pub fn names_coordinates(&self, options: &ReadOptions) -> bool {
        let names: Vec<String> = self.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
        let short: Vec<&String> = names.iter().filter(|name| name.len() <= 40).collect();
        match options.x.as_ref().or(options.wkt.as_ref()) {
            Some(wanted) => names::position(&names, wanted).is_some(),
            None => {
                find_axes(&short).is_some()
                    || short.iter().any(|name| is_geometry_name(name) && !name.contains([' ', ',', ';', '\t', '|']))
            }
        }
    }
}

fn is_dashes(cell: &[u8]) -> bool {
    cell.trim_ascii().iter().all(|byte| *byte == b'-')
}

pub struct Header {
    /// How many of the first rows are titles, the header or its units.
    pub rows_taken: usize,
    pub fields: Vec<RawField>,
    pub notes: Notes,
}

/// The index of the header among the first rows.
pub fn position(rows: &[HeadRow], options: &ReadOptions) -> Option<usize> {
    let rows = &rows[..rows.len().min(LOWEST_HEADER)];
    let widest = rows.iter().map(HeadRow::filled).max()?;
    // Titles fill fewer cells than the header does, so a full row above a likely header is the header itself.
    let below_titles = |at: &usize| rows[..*at].iter().all(|above| above.filled() < rows[*at].filled());
    // A title with commas in it is as wide as the header, but the numbers begin only below the header.
    let above_numbers = |at: &usize| {
        rows[..=*at].iter().all(|row| row.numbers() == 0) && rows.get(at + 1).is_some_and(|row| row.numbers() >= 2)
    };
    let by_names =
        rows.iter().position(|row| row.names_coordinates(options)).filter(|at| below_titles(at) || above_numbers(at));
    by_names.or_else(|| rows.iter().position(|row| row.filled() * 2 > widest))
}

impl Header {
    /// `width` is the least number of columns, where the format knows it.
    pub fn find(
        rows: &[HeadRow],
        width: usize,
        decoder: &Decoder,
        options: &ReadOptions,
        origin: &str,
    ) -> Result<Self> {
        let at =
            match options.header_row {
                Some(0) => None,
                Some(number) => Some(rows.iter().position(|row| row.number == number as u64).ok_or_else(|| {
                    Error::InvalidOption {
                        option: "header-row",
                        value: number.to_string(),
                        reason: format!("that row of {origin} is empty"),
                    }
                })?),
                None => Some(position(rows, options).ok_or_else(|| Error::NotVectorData {
                    origin: origin.into(),
                    cause: "the table is empty".into(),
                })?),
            };
        let name = |cell: &Vec<u8>| Ok(decoder.column_name(cell, origin)?.trim().to_string());
        let mut names = match at {
            Some(at) => rows[at].cells.iter().map(name).collect::<Result<Vec<_>>>()?,
            None => (1..=rows.iter().map(|row| row.cells.len()).max().unwrap_or(0))
                .map(|number| format!("column_{number}"))
                .collect(),
        };
        names.resize(names.len().max(width), String::new());
        check_width(names.len(), origin)?;
        let mut notes = Notes::default();
        let title = || {
            rows[0]
                .cells
                .iter()
                .find(|cell| !cell.trim_ascii().is_empty())
                .map(|cell| excerpt(cell))
                .unwrap_or_default()
        };
        notes.count(at.unwrap_or(0), || NoteKind::RowsAboveHeader { first: title() });
        let units = at.and_then(|at| rows.get(at + 1)).filter(|row| row.gives_units(&names, options));
        notes.count(units.iter().len(), || NoteKind::UnitsRow);
        let field = |(column, title): (usize, String)| {
            let unit = units.and_then(|row| row.cells.get(column)).filter(|cell| !is_dashes(cell)).map(name);
            Ok(RawField::new(title, Form::Text(Dialect::Table)).described("", &unit.transpose()?.unwrap_or_default()))
        };
        let fields = names.into_iter().enumerate().map(field).collect::<Result<_>>()?;
        Ok(Self { rows_taken: at.map_or(0, |at| at + 1) + units.iter().len(), fields, notes })
    }
}
