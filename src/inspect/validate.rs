//! Checking files against the GeoParquet specification, versions 1.0 to 2.0, by reading every row.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::metadata_rules::{self, Claims};
use super::row_rules;
use crate::format::Footer;
use crate::geometry::wkb::Kinds;
use crate::geometry::{Crs, Rect};
use crate::job::CloudOptions;
use crate::run::units::counted;
use crate::run::{Monitor, Result, Stage, Task, Workers, guarded, lossy_path};
use crate::source::{Input, Location};
use crate::storage::{StoredFile, store_of};

const TINY_GROUP_ROWS: u64 = 2000;
const TINY_GROUP_BYTES: u64 = 2_000_000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Validation {
    pub files: usize,
    pub rows: u64,
    /// Rules of the specification that are broken.
    pub errors: Vec<Finding>,
    /// What is allowed, but will cost readers.
    pub advice: Vec<Finding>,
    /// The box of the primary geometry in each row group.
    #[serde(skip)]
    pub row_group_boxes: Vec<[f64; 4]>,
    /// The CRS of those boxes.
    #[serde(skip)]
    pub crs: Option<Crs>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    #[serde(serialize_with = "lossy_path")]
    pub file: PathBuf,
    pub column: Option<String>,
    /// The first row that it concerns, counted from 1 in its file.
    pub row: Option<u64>,
    /// How many rows it concerns, or for advice on metadata how many files.
    pub count: u64,
    pub message: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.column.iter().try_for_each(|column| write!(out, ", column '{column}'"))?;
        self.row.iter().try_for_each(|row| write!(out, ", row {row}"))?;
        if self.count > 1 {
            write!(out, " and {}", counted(self.count - 1, if self.row.is_some() { "more row" } else { "more file" }))?;
        }
        write!(out, ": {} [{}]", self.message, self.rule)
    }
}

impl Validation {
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }
}

/// The findings about one file, or part of one.
#[derive(Clone, Default)]
pub(super) struct Findings {
    file: PathBuf,
    errors: Vec<Finding>,
    advice: Vec<Finding>,
}

impl Findings {
    pub fn error(
        &mut self,
        rule: &'static str,
        column: Option<&str>,
        row: Option<u64>,
        message: impl FnOnce() -> String,
    ) {
        Self::record(&mut self.errors, &self.file, rule, column, row, message);
    }

    pub fn advise(
        &mut self,
        rule: &'static str,
        column: Option<&str>,
        row: Option<u64>,
        message: impl FnOnce() -> String,
    ) {
        Self::record(&mut self.advice, &self.file, rule, column, row, message);
    }

    fn record(
        list: &mut Vec<Finding>,
        file: &Path,
        rule: &'static str,
        column: Option<&str>,
        row: Option<u64>,
        message: impl FnOnce() -> String,
    ) {
        match list.iter_mut().find(|known| {
            row.is_some() && known.row.is_some() && known.rule == rule && known.column.as_deref() == column
        }) {
            Some(known) => known.count += 1,
            None => list.push(Finding {
                rule,
                file: file.into(),
                column: column.map(String::from),
                row,
                count: 1,
                message: message(),
            }),
        }
    }

    /// Adds these to the whole. Rows count together within a file, and advice on metadata across files.
    fn add_to(self, all: &mut Validation) {
        for (list, found, across_files) in [(&mut all.errors, self.errors, false), (&mut all.advice, self.advice, true)]
        {
            for finding in found {
                let same = |known: &&mut Finding| {
                    let together = if finding.row.is_some() {
                        known.row.is_some() && known.file == finding.file
                    } else {
                        across_files && known.row.is_none() && known.file != finding.file
                    };
                    together && known.rule == finding.rule && known.column == finding.column
                };
                match list.iter_mut().rev().take(100).find(same) {
                    Some(known) => known.count += finding.count,
                    None => list.push(finding),
                }
            }
        }
    }
}

/// An open file, with what its metadata claims about each geometry column.
pub(super) struct Subject {
    pub input: Input,
    pub footer: Footer,
    pub claims: Vec<Claims>,
    pub blank: Findings,
}

/// What the rows of one group showed.
pub(super) struct GroupOutcome {
    pub findings: Findings,
    pub rows: u64,
    /// For each geometry column.
    pub seen: Vec<(Kinds, Rect)>,
}

enum Step {
    File(Findings, Option<Arc<Subject>>),
    Group(GroupOutcome),
}

/// Validates a GeoParquet file, or every file of a dataset.
pub fn validate(path: &Path, cloud: &CloudOptions, monitor: &Monitor) -> Result<Validation> {
    crate::geometry::check_install()?;
    guarded(|| validate_files(store_of(path, cloud)?.parquet_files(path)?, true, &Workers::new(None, monitor)?))
}

/// With `spatial` unset, a file needs no geometry and is only read through.
pub(crate) fn validate_files(files: Vec<StoredFile>, spatial: bool, workers: &Workers) -> Result<Validation> {
    let count = files.len();
    let steps = workers.in_order(512 << 20, move |_, emit| {
        for file in files {
            let (input, mut findings) =
                (Location::of(&file).open()?, Findings { file: file.path, ..Findings::default() });
            let (blank, footer) = (
                findings.clone(),
                Footer::read(&input).map_err(|cause| findings.error("parquet", None, None, || cause)),
            );
            let subject = footer.ok().map(|footer| {
                Arc::new(Subject {
                    claims: if spatial { metadata_rules::check(&footer, &mut findings) } else { Vec::new() },
                    input,
                    footer,
                    blank,
                })
            });
            emit(Task::ready(0, Step::File(findings, subject.clone())))?;
            let mut first = 0;
            for (subject, group) in subject.iter().flat_map(|subject| {
                (0..subject.footer.reader.metadata().num_row_groups()).map(move |group| (subject.clone(), group))
            }) {
                let (from, metadata) = (first, subject.footer.reader.metadata().row_group(group));
                first += metadata.num_rows().max(0) as u64;
                emit(Task::new(metadata.total_byte_size().clamp(0, 64 << 20) as usize, move || {
                    Ok(Step::Group(row_rules::check(&subject, group, from)))
                }))?;
            }
        }
        Ok(())
    });
    let (mut all, mut first, mut open) = (
        Validation { files: count, ..Validation::default() },
        None::<Arc<Subject>>,
        None::<(Arc<Subject>, Vec<GroupOutcome>)>,
    );
    let mut started = 0;
    for step in steps {
        match step? {
            Step::File(mut findings, subject) => {
                open.take().into_iter().for_each(|(subject, groups)| close_file(&subject, &groups, &mut all));
                subject
                    .iter()
                    .for_each(|subject| compare(first.get_or_insert(subject.clone()), subject, &mut findings));
                findings.add_to(&mut all);
                (open, started) = (subject.map(|subject| (subject, Vec::new())), started + 1);
            }
            Step::Group(mut outcome) => {
                all.rows += outcome.rows;
                std::mem::take(&mut outcome.findings).add_to(&mut all);
                if let Some((subject, groups)) = &mut open {
                    groups.push(outcome);
                    let within = groups.len() as f64 / subject.footer.reader.metadata().num_row_groups() as f64;
                    workers.monitor.report(
                        Stage::Validating,
                        "",
                        all.rows,
                        Some((f64::from(started - 1) + within) / count as f64),
                    );
                }
            }
        }
    }
    open.into_iter().for_each(|(subject, groups)| close_file(&subject, &groups, &mut all));
    Ok(all)
}

/// The files of a dataset must be readable as one table.
fn compare(first: &Subject, other: &Subject, findings: &mut Findings) {
    let name = || first.blank.file.display().to_string();
    for (ours, theirs) in other.claims.iter().filter_map(|ours| {
        Some((
            &ours.stored.column,
            &first.claims.iter().find(|theirs| theirs.stored.column.name == ours.stored.column.name)?.stored.column,
        ))
    }) {
        if !Crs::agree(ours.crs.as_ref(), theirs.crs.as_ref()) {
            findings.error("dataset-crs", Some(&ours.name), None, || {
                format!(
                    "its CRS is {}, but that of {} is {}",
                    Crs::label(ours.crs.as_ref()),
                    name(),
                    Crs::label(theirs.crs.as_ref())
                )
            });
        }
    }
    for field in other.footer.reader.schema().fields() {
        if first
            .footer
            .reader
            .schema()
            .field_with_name(field.name())
            .is_ok_and(|known| Footer::read_type(known.data_type()) != Footer::read_type(field.data_type()))
        {
            findings.advise("dataset-types", Some(field.name()), None, || {
                format!("its type differs from that in {}", name())
            });
        }
    }
}

/// The findings that need all of a file's rows.
fn close_file(subject: &Subject, groups: &[GroupOutcome], all: &mut Validation) {
    let mut findings = subject.blank.clone();
    for (at, claims) in subject.claims.iter().enumerate() {
        let mut kinds = Kinds::default();
        groups.iter().for_each(|group| kinds.join(group.seen[at].0));
        if let Some(absent) = claims.types.iter().find(|name| !kinds.names().contains(name)) {
            findings.advise("geometry-types-exact", Some(&claims.stored.column.name), None, || {
                format!("geometry_types lists {absent}, which no row is")
            });
        }
    }
    let boxes: Vec<Rect> =
        groups.iter().filter_map(|group| Some(group.seen.first()?.1)).filter(|rect| !rect.is_empty()).collect();
    // In spatial order the groups' boxes tile the extent. In no order each is nearly the whole of it.
    let overlap = boxes.iter().map(Rect::area).sum::<f64>() / Rect::around(&boxes).area();
    if boxes.len() > 1 && overlap > (boxes.len() as f64 * 0.85).min(2.5 + (boxes.len() as f64).sqrt() / 2.0) {
        findings.advise("spatial-order", None, None, || {
            "the rows are not in spatial order, so a query by area reads most row groups".into()
        });
    }
    let (count, bytes) = (groups.len() as u64, subject.input.size().unwrap_or(0));
    if count > 2 && subject.footer.rows() / count < TINY_GROUP_ROWS && bytes / count < TINY_GROUP_BYTES {
        findings.advise("row-group-size", None, None, || {
            format!("its {count} row groups are tiny, at about {} each", counted(subject.footer.rows() / count, "row"))
        });
    }
    if bytes > 10_000_000 && subject.footer.codecs() == ["uncompressed"] {
        findings.advise("compression", None, None, || "it is not compressed; ZSTD would make it smaller".into());
    }
    all.crs = all.crs.take().or_else(|| subject.claims.first()?.stored.column.crs.clone());
    all.row_group_boxes.extend(boxes.iter().filter_map(Rect::bounds));
    findings.add_to(all);
}
