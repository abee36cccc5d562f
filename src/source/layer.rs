//! An opened layer: its columns with their types, and its rows as typed batches.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field};

use super::LayerEntry;
use super::coordinates::{Coordinates, find_axes, is_missing};
use super::reader::{Form, RawBatch, RawColumn, RawLayer, Scan};
use super::typing::{Findings, NullValues, check_width, first_batch};
use crate::geometry::{Crs, GeometryColumn};
use crate::job::{DecimalSeparator, LayerOption, Options, ReadOptions};
use crate::run::units::excerpt;
use crate::run::{
    BadRow, Error, InOrder, NoteKind, Notes, Pending, Place, Problem, Result, Revision, TextReason, Workers,
};
use crate::values::names::{self, UniqueNames};
use crate::values::{Batch, Built, Cells, Column, Convention, Dialect, Reading, Rules, convention_of, type_name};

/// Where a column's cells are among the reader's fields, and how they are read.
#[derive(Clone, Debug)]
struct Origin {
    raw: usize,
    reading: Reading,
}

#[derive(Clone)]
pub struct Layer {
    pub entry: LayerEntry,
    pub columns: Vec<Column>,
    /// The primary one first.
    pub geometries: Vec<GeometryColumn>,
    pub notes: Notes,
    /// Whether some geometry is known to have measures.
    pub(crate) measured: bool,
    /// Whether the CRS is only the format's default, which the coordinates may disprove.
    pub(crate) assumed_crs: bool,
    /// The columns of text in which a cast has met decimal commas.
    pub(crate) comma_columns: Vec<String>,
    raw: Arc<RawLayer>,
    /// One for each column.
    origins: Vec<Origin>,
    findings: Arc<Findings>,
    /// Whether the types come from every row.
    surveyed: bool,
    /// Whether a type stays open until every row is seen.
    undecided: bool,
    convention: Convention,
    /// The CRS that the source states or implies, whatever the options say.
    pub(crate) own_crs: Option<Crs>,
    coordinates: Option<Coordinates>,
    options: Arc<ReadOptions>,
    /// Columns to leave as text, for a later stage to cast.
    as_text: Vec<String>,
    nulls: NullValues,
    rules: Rules,
}

impl Layer {
    /// Opens a layer, with types guessed from its first rows.
    pub fn open(entry: &LayerEntry, options: &Options) -> Result<Self> {
        let as_text = options.shape.types.iter().map(|pair| pair.name.clone()).collect();
        let read = options.read.for_layer(|name| entry.is_meant_by(name)).unwrap_or_else(|| options.read.clone());
        Self::guess(entry, (entry.open)()?, Arc::new(read), as_text)
    }

    fn guess(entry: &LayerEntry, raw: RawLayer, options: Arc<ReadOptions>, as_text: Vec<String>) -> Result<Self> {
        check_width(raw.fields.len(), &entry.origin)?;
        let (mut findings, nulls) = (Findings::new(&raw, &options), NullValues::new(&options));
        let needs_rows = raw.traits.self_describing
            || raw.traits.table
            || options.wkt.is_some()
            || raw.fields.iter().any(|field| field.dialect() != Dialect::Text);
        let mut first = match needs_rows.then(|| first_batch(&raw)).transpose() {
            Err(Error::Revise(Revision::Reader)) => return Self::guess(entry, successor(&raw)?, options, as_text),
            first => first?.flatten(),
        };
        first.iter_mut().try_for_each(|batch| findings.observe(batch, &nulls, &entry.origin))?;
        let mut layer = Self {
            entry: entry.clone(),
            columns: Vec::new(),
            origins: Vec::new(),
            geometries: Vec::new(),
            notes: Notes::default(),
            measured: raw.traits.measured,
            assumed_crs: raw.traits.assumed_crs && options.source_crs.is_none(),
            comma_columns: Vec::new(),
            rules: Rules { decoder: raw.decoder.clone(), zone: options.zone() },
            raw: Arc::new(raw),
            findings: Arc::new(findings),
            surveyed: false,
            undecided: false,
            convention: Convention::Unknown,
            own_crs: None,
            coordinates: None,
            options,
            as_text,
            nulls,
        };
        layer.name_columns()?;
        layer.find_geometry(first.as_ref())?;
        Ok(layer)
    }

    /// The format's name, for people.
    pub fn format(&self) -> &str {
        &self.raw.format
    }

    /// The columns that a table's points are made of.
    pub fn x_and_y(&self) -> Option<[&str; 2]> {
        if let Some(Coordinates::Points { x, y, .. }) = &self.coordinates { Some([x, y]) } else { None }
    }

    /// Whether the source itself states or implies a CRS.
    pub fn has_own_crs(&self) -> bool {
        self.own_crs.is_some()
    }

    /// Whether it is a table that is written as plain Parquet only because no coordinates were found.
    pub fn lacks_coordinates(&self) -> bool {
        self.raw.traits.table && self.geometries.is_empty() && !self.options.no_geometry
    }

    pub fn has_chosen_encoding(&self) -> bool {
        self.options.encoding.is_some()
    }

    pub(crate) fn swaps_xy(&self) -> bool {
        self.options.swap_xy
    }

    pub fn is_workbook(&self) -> bool {
        self.raw.traits.stores_numbers
    }

    /// The number of rows, where the source states it.
    pub fn rows(&self) -> Option<u64> {
        self.raw.rows
    }

    pub fn crs(&self) -> Option<&Crs> {
        self.geometries.first()?.crs.as_ref()
    }

    pub fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.field.name().as_str()).collect()
    }

    /// The notes on opening it, and on what it lacks.
    pub fn all_notes(&self) -> Notes {
        let mut notes = self.raw.notes.clone();
        notes.extend(self.notes.clone());
        let is_stated = !self.raw.traits.assumed_crs && !self.raw.geometries.is_empty();
        if let Some(own) = self.replaced_crs().filter(|_| is_stated) {
            notes.state(NoteKind::CrsReplaced { from: Crs::label(Some(own)), to: Crs::label(self.crs()) });
        }
        if self.geometries.is_empty() && !self.options.no_geometry {
            notes.state(NoteKind::NoGeometry);
        } else if self.geometries.iter().any(|geometry| geometry.crs.is_none()) {
            notes.state(if self.raw.traits.assumed_crs { NoteKind::NotDegrees } else { NoteKind::UnknownCrs });
        }
        notes
    }

    pub(super) fn noting_no_geometry(mut self) -> Self {
        self.options = Arc::new(ReadOptions { no_geometry: false, ..(*self.options).clone() });
        self
    }

    /// Derives the columns from the findings.
    fn name_columns(&mut self) -> Result<()> {
        let findings = self.findings.clone();
        let name_of = |raw: usize| match findings.keys.get(raw) {
            Some(key) => self.rules.decoder.column_name(&key.name, &self.entry.origin),
            None => Ok(findings.fields[raw].name.clone()),
        };
        let source_names = (0..findings.fields.len()).map(name_of).collect::<Result<Vec<_>>>()?;
        let in_degrees =
            |crs: &String| self.raw.traits.semicolons && Crs::parse(crs).is_ok_and(|crs| crs.is_in_degrees());
        let axes =
            find_axes(&source_names).filter(|(.., degrees)| *degrees || self.options.source_crs.iter().any(in_degrees));
        let degrees = axes.map_or(Vec::new(), |(x, y, _)| vec![x, y]);
        self.convention = convention_of(&findings.evidence, &degrees, self.raw.traits.semicolons);
        // A feature's id leads, unless a property has that name. Its other members follow the properties.
        let id_is_free = !findings.keys.iter().any(|key| !key.member && key.name.eq_ignore_ascii_case(b"id"));
        let rank = |raw: &usize| {
            findings
                .keys
                .get(*raw)
                .filter(|key| key.member)
                .map_or(1, |key| if key.name == b"id" && id_is_free { 0 } else { 2 })
        };
        let mut order: Vec<usize> = (0..source_names.len())
            .filter(|raw| !(source_names[*raw].is_empty() && findings.evidence[*raw].saw_nothing()))
            .collect();
        order.sort_by_key(rank);
        let named = |raw: &usize| {
            Some(source_names[*raw].clone())
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| format!("column_{}", raw + 1))
        };
        let wanted: Vec<String> = order.iter().map(named).collect();
        let unique = UniqueNames::default().claim_all(&wanted);
        let as_text: Vec<usize> = self.as_text.iter().filter_map(|name| names::position(&unique, name)).collect();
        (self.columns, self.origins, self.notes, self.undecided) = Default::default();
        for (index, (raw, name)) in order.into_iter().zip(unique).enumerate() {
            let source = &findings.fields[raw];
            let inferred = matches!(source.dialect(), Dialect::Table | Dialect::Json);
            let (reading, reason) = if inferred && as_text.contains(&index) {
                (Reading::Text, None)
            } else {
                findings.evidence[raw].reading(self.convention)
            };
            if name != wanted[index] {
                self.notes.state(NoteKind::Renamed { from: wanted[index].clone(), to: name.clone() });
            }
            if let Some(reason) = reason {
                self.undecided |= matches!(reason, TextReason::AmbiguousDates | TextReason::AmbiguousNumbers);
                self.notes.state(NoteKind::KeptAsText { column: name.clone(), reason });
            }
            let data_type =
                if let Form::Typed(data_type) = &source.form { data_type.clone() } else { reading.data_type() };
            let field = Field::new(name, data_type, true).with_metadata(source.metadata.clone());
            self.columns.push(Column {
                field,
                inferred,
                blank: findings.evidence[raw].saw_nothing() && reading == Reading::Blank,
                ambiguous: reason == Some(TextReason::AmbiguousNumbers),
                labels: source.labels.clone(),
            });
            self.origins.push(Origin { raw, reading });
        }
        Ok(())
    }

    pub(crate) fn decimal_separator(&self) -> DecimalSeparator {
        self.raw.decimal_separator(&self.options)
    }

    fn find_geometry(&mut self, first: Option<&RawBatch>) -> Result<()> {
        if self.options.no_geometry {
            return Ok(());
        }
        let first_text = |column: usize| match first?
            .columns
            .get(self.origins[column].raw)
            .filter(|_| !self.raw.traits.self_describing)?
        {
            RawColumn::Text(cells) => {
                cells.iter().flatten().find(|cell| !is_missing(cell.trim_ascii())).map(<[u8]>::to_vec)
            }
            RawColumn::Typed(array) => {
                arrow_array::cast::AsArray::as_string_opt::<i32>(array)?.iter().flatten().next().map(Vec::from)
            }
        };
        let chosen_crs = Crs::of_option(self.option_for("source-crs"), &self.options.source_crs)?;
        let stated_crs = chosen_crs.as_ref().or_else(|| self.raw.geometries.first()?.crs.as_ref());
        let found = Coordinates::find(
            &self.column_names(),
            &first_text,
            &self.options,
            self.raw.traits.table,
            stated_crs.is_some_and(|crs| !crs.is_in_degrees()),
            &self.entry.origin,
        )?;
        self.geometries = self.raw.geometries.clone();
        if let Some((coordinates, crs)) = found {
            // A table's only stated geometry is the `.prj` file beside it.
            let beside =
                self.raw.traits.table.then(|| self.geometries.pop()).flatten().and_then(|geometry| geometry.crs);
            let is_stated = beside.is_some() || self.options.source_crs.is_some() || self.options.swap_xy;
            self.coordinates = Some(coordinates.trusting_range(is_stated));
            self.geometries.insert(0, GeometryColumn::planar(beside.or(crs)));
        }
        self.own_crs = self.crs().cloned();
        if let Some(crs) = chosen_crs {
            self.geometries
                .iter_mut()
                .enumerate()
                .filter(|(at, column)| *at == 0 || column.crs.is_none())
                .for_each(|(_, column)| column.crs = Some(crs.clone()));
        }
        self.fill_missing_crs()
    }

    /// The option that its value of a setting comes from.
    pub(crate) fn option_for(&self, setting: &'static str) -> &'static str {
        let is_own = |own: &LayerOption| own.setting == setting && self.entry.is_meant_by(&own.layer);
        if self.options.layer_options.iter().any(is_own) { "layer-option" } else { setting }
    }

    fn fill_missing_crs(&mut self) -> Result<()> {
        let crs = Crs::of_option(self.option_for("missing-crs"), &self.options.missing_crs)?;
        self.geometries.iter_mut().for_each(|column| column.crs = column.crs.take().or(crs.clone()));
        Ok(())
    }

    /// The layer's own CRS, if the options have put another in its place.
    pub(crate) fn replaced_crs(&self) -> Option<&Crs> {
        let (own, now) = self.own_crs.as_ref().zip(self.crs()).filter(|_| self.options.source_crs.is_some())?;
        (!own.is_same(now)).then_some(own)
    }

    /// The layer with every type decided, which for ambiguous dates or numbers takes a look at all rows.
    pub(crate) fn decided(self, workers: &Workers) -> Result<Self> {
        if self.undecided && !self.surveyed { self.revised(&Revision::Types, workers) } else { Ok(self) }
    }

    /// The layer with these inferred columns left as text.
    pub(crate) fn with_text_columns(mut self, names: impl IntoIterator<Item = String>) -> Result<Self> {
        self.as_text.extend(names);
        self.name_columns().map(|()| self)
    }

    /// The layer as it must be read, now that its rows have contradicted the guess.
    pub(crate) fn revised(mut self, revision: &Revision, workers: &Workers) -> Result<Self> {
        match revision {
            Revision::Types => match Findings::new(&self.raw, &self.options).survey(
                &self.raw,
                &self.nulls,
                &self.entry.origin,
                workers,
            ) {
                Err(Error::Revise(Revision::Reader)) => {
                    return self.revised(&Revision::Reader, workers)?.revised(revision, workers);
                }
                findings => {
                    (self.findings, self.surveyed) = (Arc::new(findings?), true);
                    self.name_columns()?;
                }
            },
            Revision::Reader => {
                let measured = self.measured;
                self = Self::guess(&self.entry, successor(&self.raw)?, self.options, self.as_text)?.decided(workers)?;
                self.measured |= measured;
            }
            Revision::Measures => self.measured = true,
            Revision::NotDegrees => {
                self.assumed_crs = false;
                self.geometries.iter_mut().for_each(|geometry| geometry.crs = None);
                self.fill_missing_crs()?;
            }
            Revision::Widening(_) => {}
            Revision::DecimalCommas(column) => self.comma_columns.push(column.clone()),
        }
        Ok(self)
    }

    /// The layer's batches in order, each passed through `then` on the pool. At most `bytes` are in flight.
    pub(crate) fn batches<T: Send + 'static>(
        self,
        scan: Scan,
        (workers, bytes): (&Workers, usize),
        then: impl Fn(Batch) -> Result<T> + Send + Sync + 'static,
    ) -> InOrder<T> {
        let (layer, then) = (Arc::new(self), Arc::new(then));
        workers.in_order(bytes, move |workers, emit| {
            let monitor = workers.monitor.clone();
            let checksums = layer.entry.checksums.clone().filter(|_| scan == Scan::All);
            let verifying = checksums.map(|checksums| workers.spawn(move || checksums.verify(&monitor)));
            layer.raw.reader.clone().read(scan, &mut |task| {
                let (layer, then) = (layer.clone(), then.clone());
                emit(task.then(move |raw| then(layer.typed(raw)?)))
            })?;
            verifying.map_or(Ok(()), Pending::wait)
        })
    }

    fn typed(&self, mut raw: RawBatch) -> Result<Batch> {
        let mut fields: Vec<Option<RawColumn>> = self.findings.fields.iter().map(|_| None).collect();
        for (index, column) in std::mem::take(&mut raw.columns).into_iter().enumerate() {
            let field = raw.keys.get(index).map_or(Some(&index), |key| self.findings.by_key.get(key));
            fields[*field.ok_or(Error::Revise(Revision::Types))?] = Some(column);
        }
        let mut columns = Vec::with_capacity(self.columns.len());
        for (column, origin) in self.columns.iter().zip(&self.origins) {
            columns.push(match fields[origin.raw].take() {
                Some(RawColumn::Typed(array)) => array,
                Some(RawColumn::Text(cells)) => self.read_cells(column.field.name(), origin, cells, &mut raw)?,
                None => arrow_array::new_null_array(column.field.data_type(), raw.faults.rows()),
            });
        }
        // What is left has no heading, and was empty in the first rows.
        let filled = |column: &RawColumn| matches!(column, RawColumn::Text(cells) if cells.iter().flatten().any(|cell| !cell.trim_ascii().is_empty()));
        if !self.surveyed && fields.iter().flatten().any(filled) {
            return Err(Error::Revise(Revision::Types));
        }
        let mut batch =
            Batch { columns, geometries: raw.geometries, faults: raw.faults, share: raw.share, notes: raw.notes };
        if let Some(coordinates) = &self.coordinates {
            let geometry =
                coordinates.geometry(&self.column_names(), (self.decimal_separator(), self.convention), &mut batch)?;
            batch.geometries.insert(0, geometry);
        }
        batch.geometries.truncate(self.geometries.len());
        Ok(batch)
    }

    fn read_cells(&self, name: &String, origin: &Origin, mut cells: Cells, raw: &mut RawBatch) -> Result<ArrayRef> {
        let dialect = self.findings.fields[origin.raw].dialect();
        raw.notes.count(self.nulls.apply(&mut cells, dialect), || NoteKind::NullMarkers { column: name.clone() });
        let Built { array, misfits, undecodable, notes } = self.rules.build(name, &cells, dialect, &origin.reading);
        if !misfits.is_empty() && !self.surveyed {
            return Err(Error::Revise(Revision::Types));
        }
        let cell = |row: usize| cells.get(row).unwrap_or_default();
        for row in misfits {
            raw.faults.mark(
                row,
                Problem::WrongType {
                    column: name.clone(),
                    value: excerpt(cell(row)),
                    wanted: type_name(array.data_type()),
                },
            );
        }
        for row in undecodable {
            raw.faults.mark(row, self.rules.decoder.problem(name, cell(row)));
        }
        if *array.data_type() != DataType::Utf8 || !self.as_text.contains(name) {
            raw.notes.extend(notes);
        }
        Ok(array)
    }
}

fn successor(raw: &RawLayer) -> Result<RawLayer> {
    raw.reader.successor().unwrap_or(Err(Error::Revise(Revision::Reader)))
}

impl crate::values::Decoder {
    pub(super) fn problem(&self, column: &str, bytes: &[u8]) -> Problem {
        Problem::Undecodable {
            column: column.into(),
            encoding: self.name(),
            bytes: bytes[..bytes.len().min(400)].to_vec(),
        }
    }

    pub(super) fn column_name(&self, bytes: &[u8], origin: impl ToString) -> Result<String> {
        let row = || BadRow { place: Place::Header, problem: self.problem(&excerpt(bytes), bytes), rows: 1 };
        self.decode(bytes)
            .map(String::from)
            .ok_or_else(|| Error::BadRow { origin: origin.to_string(), row: row().into() })
    }

    /// The decoder that the user chose, if any.
    pub(super) fn chosen(options: &ReadOptions) -> Result<Option<Self>> {
        let named = |name: &String| {
            Self::named(name).map_err(|reason| Error::InvalidOption { option: "encoding", value: name.clone(), reason })
        };
        options.encoding.as_ref().map(named).transpose()
    }
}
