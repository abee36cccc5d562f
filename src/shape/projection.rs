//! Which columns a layer gives, under which names and types, and which of its rows.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StringArray, UInt32Array, new_empty_array};
use arrow_schema::{DataType, Field, Schema};

use super::geometry::Scanned;
use crate::geometry::{Crs, Edges, GeometryColumn, Rect, repair};
use crate::job::{ColumnType, DecimalSeparator, Domains, FormatVersion, Options, Pair, ShapeOptions, Window};
use crate::run::{Error, NoteKind, Notes, Problem, Result, Revision};
use crate::values::cast::Caster;
use crate::values::names::{self, UniqueNames};
use crate::values::{Batch, Column, Condition, as_text, inferred, type_name};

/// What shaping needs to know of a layer.
#[derive(Clone, Copy)]
pub struct SourceShape<'a> {
    pub origin: &'a str,
    pub columns: &'a [Column],
    pub geometries: &'a [GeometryColumn],
    pub assumed_crs: bool,
    pub swap_xy: bool,
    pub decimal_separator: DecimalSeparator,
    pub comma_columns: &'a [String],
}

pub struct Projection {
    pub columns: Vec<Derived>,
    pub geometries: Vec<DerivedGeometry>,
    pub notes: Notes,
    pub(super) assumed_crs: bool,
    pub(super) swap_xy: bool,
    pub(super) old_readers: bool,
    caster: Caster,
    comma_columns: Vec<String>,
    source_names: Vec<String>,
    casts: Vec<(usize, ColumnType)>,
    /// With the columns that it reads.
    condition: Option<(Condition, Vec<usize>)>,
    window: Option<Window>,
}

pub struct Derived {
    pub field: Field,
    /// The source's name for it, if its type was inferred from text and the user chose no other.
    pub inferred_from: Option<String>,
    pub blank: bool,
    pub ambiguous: bool,
    from: Derivation,
}

enum Derivation {
    Column(usize),
    Labels(usize, Arc<HashMap<String, String>>),
    /// An array of one value.
    Constant(ArrayRef),
}

pub struct DerivedGeometry {
    pub index: usize,
    pub source: GeometryColumn,
    pub output: GeometryColumn,
}

impl SourceShape<'_> {
    /// The names that options may use: the attributes', then the geometries' as they are written.
    fn names(&self) -> Vec<String> {
        let geometry =
            |column: &GeometryColumn| if self.geometries.len() == 1 { "geometry".into() } else { column.name.clone() };
        self.columns
            .iter()
            .map(|column| column.field.name().clone())
            .chain(self.geometries.iter().map(geometry))
            .collect()
    }
}

/// Checks that every column that the options name is in at least one of the layers.
pub fn check_names(layers: &[SourceShape], options: &ShapeOptions) -> Result<()> {
    let each: Vec<Vec<String>> = layers.iter().map(SourceShape::names).collect();
    let mut all: Vec<String> = each.concat();
    let mut seen = std::collections::HashSet::new();
    all.retain(|name| seen.insert(names::folded(name)));
    let check = |name: &String, purpose| names::column(&all, name, purpose).map(drop);
    names::all_listed(&options.select, &all, "to select")?;
    names::all_listed(&options.drop, &all, "to drop")?;
    options.rename.iter().try_for_each(|pair| check(&pair.name, "to rename"))?;
    let is_added = |name: &String| options.add_columns.iter().any(|added| added.name == *name);
    options
        .types
        .iter()
        .filter(|pair| !is_added(&pair.name))
        .try_for_each(|pair| check(&pair.name, "to change the type of"))
}

/// The value of the last pair that names column `index`.
fn chosen<'a, T>(pairs: &'a [Pair<T>], known: &[String], index: usize) -> Option<&'a T> {
    pairs.iter().rev().find(|pair| names::position(known, &pair.name) == Some(index)).map(|pair| &pair.value)
}

impl Projection {
    pub fn new(layer: SourceShape, options: &Options) -> Result<Self> {
        let (shape, known, width) = (&options.shape, layer.names(), layer.columns.len());
        let indices = |lists: &[String]| names::listed(lists, &known);
        let (mut kept, dropped) =
            (if shape.select.is_empty() { (0..width).collect() } else { indices(&shape.select) }, indices(&shape.drop));
        let mut seen = std::collections::HashSet::new();
        kept.retain(|index| *index < width && !dropped.contains(index) && seen.insert(*index));
        let name_of = |index: usize| {
            chosen(&shape.rename, &known, index).filter(|name| !name.is_empty()).unwrap_or(&known[index]).clone()
        };
        let mut projection = Self {
            columns: Vec::new(),
            geometries: Vec::new(),
            notes: Notes::default(),
            assumed_crs: layer.assumed_crs,
            swap_xy: layer.swap_xy,
            old_readers: options.write.format_version == FormatVersion::V1,
            caster: Caster { zone: options.read.zone(), decimal_separator: layer.decimal_separator },
            comma_columns: layer.comma_columns.to_vec(),
            source_names: known[..width].to_vec(),
            casts: (0..width).filter_map(|index| Some((index, chosen(&shape.types, &known, index)?.clone()))).collect(),
            condition: None,
            window: shape.bbox,
        };
        kept.iter().for_each(|index| {
            projection.add_source_column(*index, &layer.columns[*index], name_of(*index), shape.domains)
        });
        shape.add_columns.iter().try_for_each(|added| {
            projection
                .add_constant(added, shape.types.iter().rfind(|pair| pair.name == added.name).map(|pair| &pair.value))
        })?;
        let wanted: Vec<String> = projection.columns.iter().map(|column| column.field.name().clone()).collect();
        for (column, (name, wanted)) in
            projection.columns.iter_mut().zip(UniqueNames::default().claim_all(&wanted).into_iter().zip(wanted))
        {
            if name != wanted {
                column.field.set_name(&name);
                projection.notes.state(NoteKind::Renamed { from: wanted, to: name });
            }
        }
        for (index, source) in
            layer.geometries.iter().enumerate().filter(|(index, _)| !dropped.contains(&(width + index)))
        {
            let output = GeometryColumn { name: name_of(width + index), ..reprojected(source, shape, layer.origin)? };
            projection.geometries.push(DerivedGeometry { index, source: source.clone(), output });
        }
        projection.set_filter(layer, shape).map(|()| projection)
    }

    fn add_source_column(&mut self, index: usize, column: &Column, name: String, domains: Domains) {
        let cast = self.casts.iter().find(|(cast, _)| *cast == index).map(|(_, to)| to.data_type());
        let inferred_from = (column.inferred && cast.is_none()).then(|| column.field.name().clone());
        let field =
            column.field.clone().with_name(&name).with_data_type(cast.unwrap_or(column.field.data_type().clone()));
        let labels = column.labels.clone().filter(|_| domains != Domains::Codes);
        if labels.is_none() || domains == Domains::Both {
            self.columns.push(Derived {
                field: field.clone(),
                blank: column.blank && inferred_from.is_some(),
                ambiguous: column.ambiguous,
                inferred_from,
                from: Derivation::Column(index),
            });
        }
        if let Some(labels) = labels {
            let field = field.with_data_type(DataType::Utf8).with_name(if domains == Domains::Both {
                format!("{name}_label")
            } else {
                name
            });
            self.columns.push(Derived {
                field,
                inferred_from: None,
                blank: false,
                ambiguous: false,
                from: Derivation::Labels(index, labels),
            });
        }
    }

    /// Adds a column that has one value, as `wanted` or else as the type that it looks like.
    pub fn add_constant(&mut self, added: &Pair<String>, wanted: Option<&ColumnType>) -> Result<()> {
        let text = StringArray::from(vec![added.value.as_str()]);
        let data_type = wanted.map_or_else(|| inferred(&text), ColumnType::data_type);
        let (value, misfits) =
            self.caster.cast(&(Arc::new(text) as ArrayRef), &data_type, wanted.and_then(ColumnType::pattern))?;
        if !misfits.is_empty() {
            return Err(Error::InvalidOption {
                option: "add-column",
                value: added.value.clone(),
                reason: format!("it is not {}", type_name(&data_type)),
            });
        }
        self.columns.push(Derived {
            field: Field::new(&added.name, data_type, true),
            inferred_from: None,
            blank: false,
            ambiguous: false,
            from: Derivation::Constant(value),
        });
        Ok(())
    }

    /// The source's names of the inferred columns that `output` has as text or as decimals.
    pub fn inferred_unlike(&self, output: &[Field]) -> Vec<String> {
        let types: HashMap<String, &DataType> =
            output.iter().map(|field| (names::folded(field.name()), field.data_type())).collect();
        let differs = |column: &&Derived| {
            let wanted = types
                .get(&names::folded(column.field.name()))
                .copied()
                .filter(|wanted| *wanted != column.field.data_type());
            wanted.is_some_and(|wanted| matches!(wanted, DataType::Utf8 | DataType::Decimal128(..)))
        };
        self.columns.iter().filter(differs).filter_map(|column| column.inferred_from.clone()).collect()
    }

    fn set_filter(&mut self, layer: SourceShape, shape: &ShapeOptions) -> Result<()> {
        if shape.bbox.is_some() && self.geometries.is_empty() {
            return Err(Error::Usage(format!("{} has no geometry to filter by a box", layer.origin)));
        }
        let Some(text) = &shape.filter else { return Ok(()) };
        let condition = Condition::parse(text).map_err(|reason| Error::InvalidOption {
            option: "where",
            value: text.clone(),
            reason,
        })?;
        let mut read = condition
            .columns()
            .into_iter()
            .map(|name| names::column(&self.source_names, name, "to filter by"))
            .collect::<Result<Vec<_>>>()?;
        read.sort_unstable();
        read.dedup();
        self.condition = Some((condition, read));
        // Running it on no rows finds a mismatch of types before any work is done.
        let type_of = |(index, column): (usize, &Column)| {
            self.casts
                .iter()
                .find(|(cast, _)| *cast == index)
                .map_or(column.field.data_type().clone(), |(_, to)| to.data_type())
        };
        let empty: Vec<ArrayRef> =
            layer.columns.iter().enumerate().map(|column| new_empty_array(&type_of(column))).collect();
        self.meets_condition(&empty, 0).map(drop)
    }

    fn meets_condition(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<bool>> {
        let Some((condition, read)) = &self.condition else { return Ok(vec![true; rows]) };
        let schema = Schema::new(
            read.iter()
                .map(|index| Field::new(&self.source_names[*index], columns[*index].data_type().clone(), true))
                .collect::<Vec<_>>(),
        );
        let arrays = read.iter().map(|index| columns[*index].clone()).collect();
        let batch = RecordBatch::try_new_with_options(
            schema.into(),
            arrays,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?;
        Ok(condition.evaluate(&batch, &self.caster)?.iter().map(|truth| truth == Some(true)).collect())
    }

    /// Casts the values of the column with this name, and gives the rows that `to` cannot hold.
    pub(super) fn cast(
        &self,
        column: &String,
        values: &ArrayRef,
        to: &DataType,
        pattern: Option<&str>,
    ) -> Result<(ArrayRef, Vec<usize>)> {
        if self.comma_columns.contains(column) {
            Caster { decimal_separator: DecimalSeparator::Comma, ..self.caster.clone() }.cast(values, to, pattern)
        } else if self.caster.finds_decimal_commas(values, to) {
            Err(Error::Revise(Revision::DecimalCommas(column.clone())))
        } else {
            self.caster.cast(values, to, pattern)
        }
    }

    /// Casts the batch's columns, and says which rows pass the filters.
    pub(super) fn cast_and_filter(&self, batch: &mut Batch, primary: Option<&Scanned>) -> Result<Vec<bool>> {
        let mut failures = Vec::new();
        for (index, to) in &self.casts {
            let (cast, misfits) =
                self.cast(&self.source_names[*index], &batch.columns[*index], &to.data_type(), to.pattern())?;
            failures.push((*index, std::mem::replace(&mut batch.columns[*index], cast), misfits));
        }
        let mut keep = self.meets_condition(&batch.columns, batch.faults.rows())?;
        if let Some((Window { west, south, east, north }, primary)) = self.window.zip(primary) {
            let spans =
                if west <= east { vec![(west, east)] } else { vec![(west, f64::INFINITY), (f64::NEG_INFINITY, east)] };
            let touches = |row: usize| {
                spans.iter().any(|(from, to)| {
                    repair::touches(
                        primary.wkb.value(row),
                        &primary.boxes[row],
                        &Rect::from_bounds([*from, south, *to, north]),
                    )
                })
            };
            keep.iter_mut().enumerate().for_each(|(row, keep)| *keep = *keep && touches(row));
        }
        for (index, values, misfits) in failures {
            // A value that failed its cast matters unless its row goes anyway, for a reason that does not rest on it.
            let decides = self.condition.as_ref().is_some_and(|(_, read)| read.contains(&index));
            let wanted = type_name(batch.columns[index].data_type());
            misfits.into_iter().filter(|row| keep[*row] || decides).for_each(|row| {
                batch.faults.mark(row, Problem::wrong_type(&self.source_names[index], &values, row, &wanted))
            });
        }
        Ok(keep)
    }

    pub(super) fn values(&self, column: usize, batch: &mut Batch) -> Result<ArrayRef> {
        Ok(match &self.columns[column].from {
            Derivation::Column(index) => batch.columns[*index].clone(),
            Derivation::Constant(value) => {
                arrow_select::take::take(value, &UInt32Array::from_value(0, batch.faults.rows()), None)?
            }
            Derivation::Labels(index, labels) => {
                let codes = as_text(&batch.columns[*index])?;
                let label =
                    |code: &str| labels.get(code).or_else(|| labels.get(code.strip_suffix(".0")?)).map(String::as_str);
                let unlabelled = codes.iter().flatten().filter(|code| label(code).is_none()).count();
                batch
                    .notes
                    .count(unlabelled, || NoteKind::UnlabelledCodes { column: self.source_names[*index].clone() });
                Arc::new(codes.iter().map(|code| code.map(|code| label(code).unwrap_or(code))).collect::<StringArray>())
            }
        })
    }
}

fn reprojected(source: &GeometryColumn, options: &ShapeOptions, origin: &str) -> Result<GeometryColumn> {
    let Some(target) = Crs::of_option("to-crs", &options.to_crs)? else { return Ok(source.clone()) };
    let from = source
        .crs
        .as_ref()
        .ok_or_else(|| Error::CrsNeeded { origin: origin.into(), purpose: "reprojecting".into() })?;
    let target = if target.epoch.is_none() && target.clone().at_epoch(from.epoch).is_same(from) {
        target.at_epoch(from.epoch)
    } else {
        target
    };
    Ok(GeometryColumn {
        name: source.name.clone(),
        edges: if target.is_in_degrees() { source.edges } else { Edges::Planar },
        crs: Some(target),
    })
}
