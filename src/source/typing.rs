//! Settling a layer's column types: a guess from its first rows, or a survey of all of them.

use std::collections::HashMap;
use std::sync::Arc;

use super::reader::{ColumnKey, Form, RawBatch, RawColumn, RawField, RawLayer, Scan};
use crate::job::{DecimalSeparator, ReadOptions};
use crate::run::{Error, Result, Stage, Workers, limits};
use crate::values::{Cells, Dialect, Evidence};

/// What the cells seen so far say about each column.
#[derive(Clone)]
pub struct Findings {
    pub fields: Vec<RawField>,
    /// One for each field. That of a typed field says nothing.
    pub evidence: Vec<Evidence>,
    /// In a self-describing layer, each field's key, and the way back.
    pub keys: Vec<ColumnKey>,
    pub by_key: HashMap<ColumnKey, usize>,
    separator: DecimalSeparator,
}

/// The user's own words for missing data.
#[derive(Clone, Default)]
pub struct NullValues(Arc<Vec<(String, Option<f64>)>>);

impl NullValues {
    pub fn new(options: &ReadOptions) -> Self {
        let words = options.null_values.iter().flat_map(|list| list.split(',')).map(str::trim);
        Self(Arc::new(words.map(|word| (word.into(), word.parse().ok())).collect()))
    }

    /// Makes those cells of a table null, and counts them. `-9999` also matches `-9999.0`.
    pub fn apply(&self, cells: &mut Cells, dialect: Dialect) -> usize {
        if self.0.is_empty() || dialect != Dialect::Table {
            return 0;
        }
        cells.nullify(|cell| {
            let number = crate::values::numbers::any_double(cell.trim_ascii(), crate::job::DecimalSeparator::Auto);
            self.0
                .iter()
                .any(|(word, value)| word.as_bytes() == cell.trim_ascii() || value.is_some() && *value == number)
        })
    }
}

impl Findings {
    pub fn new(layer: &RawLayer, options: &ReadOptions) -> Self {
        let separator = layer.decimal_separator(options);
        let evidence = layer.fields.iter().map(|field| Evidence::new(field.dialect(), separator)).collect();
        Self { fields: layer.fields.clone(), evidence, keys: Vec::new(), by_key: HashMap::new(), separator }
    }

    /// The evidence in one batch, column by column. `self` only supplies the dialects.
    fn weigh(&self, batch: &mut RawBatch, nulls: &NullValues) -> Vec<Evidence> {
        let keyed = !batch.keys.is_empty();
        let weigh = |(index, column): (usize, &mut RawColumn)| {
            let dialect = if keyed { Dialect::Json } else { self.fields[index].dialect() };
            let mut evidence = Evidence::new(dialect, self.separator);
            if let RawColumn::Text(cells) = column {
                nulls.apply(cells, dialect);
                evidence.observe(cells);
            }
            evidence
        };
        batch.columns.iter_mut().enumerate().map(weigh).collect()
    }

    fn join(&mut self, keys: &[ColumnKey], found: &[Evidence], origin: &str) -> Result<()> {
        for (column, evidence) in found.iter().enumerate() {
            let index = keys.get(column).map_or(column, |key| {
                *self.by_key.entry(key.clone()).or_insert_with(|| {
                    self.keys.push(key.clone());
                    self.fields.push(RawField::new("", Form::Text(Dialect::Json)));
                    self.evidence.push(*evidence);
                    self.keys.len() - 1
                })
            });
            self.evidence[index].join(evidence);
        }
        check_width(self.fields.len(), origin)
    }

    /// Takes in a batch.
    pub fn observe(&mut self, batch: &mut RawBatch, nulls: &NullValues, origin: &str) -> Result<()> {
        let found = self.weigh(batch, nulls);
        self.join(&batch.keys, &found, origin)
    }

    /// Takes in every row, on all threads.
    pub fn survey(mut self, layer: &RawLayer, nulls: &NullValues, origin: &str, workers: &Workers) -> Result<Self> {
        const READ_AHEAD: usize = 64 << 20;
        let (reader, start) = (layer.reader.clone(), Arc::new((self.clone(), nulls.clone())));
        let batches = workers.in_order(READ_AHEAD, move |_, emit| {
            reader.read(Scan::All, &mut |task| {
                let start = start.clone();
                emit(task.then(move |mut batch| {
                    Ok((start.0.weigh(&mut batch, &start.1), batch.keys, batch.faults.rows(), batch.share))
                }))
            })
        });
        let (mut rows, mut done) = (0, 0.0);
        for batch in batches {
            let (found, keys, batch_rows, share) = batch?;
            self.join(&keys, &found, origin)?;
            (rows, done) = (rows + batch_rows as u64, done + share);
            workers.monitor.report(Stage::Surveying, origin, rows, (done > 0.0).then_some(done));
        }
        Ok(self)
    }
}

impl RawField {
    pub fn dialect(&self) -> Dialect {
        if let Form::Text(dialect) = self.form { dialect } else { Dialect::Text }
    }
}

pub fn check_width(columns: usize, origin: impl ToString) -> Result<()> {
    let refuse = || Error::PastLimit { origin: origin.to_string(), limit: limits::COLUMNS, what: "columns" };
    (columns <= limits::COLUMNS).then_some(()).ok_or_else(refuse)
}

/// A layer's first batch, read on this thread.
pub fn first_batch(layer: &RawLayer) -> Result<Option<RawBatch>> {
    let mut first = None;
    let outcome = layer.reader.clone().read(Scan::All, &mut |task| {
        first = Some((task.run)());
        Err(Error::Cancelled)
    });
    first.map_or_else(|| outcome.map(|()| None), |batch| batch.map(Some))
}
