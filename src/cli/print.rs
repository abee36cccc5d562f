//! What `gpw` prints: results on standard output, and notes and errors on standard error.

use std::fmt::Write as _;
use std::io::Write as _;

use serde_json::{Value, json};

use super::remedies::advice;
use crate::geometry::Crs;
use crate::inspect::{Inspection, ParquetFacts, Validation};
use crate::job::{Preset, Word};
use crate::plan::Estimate;
use crate::run::Note;
use crate::run::units::{counted, duration, size};
use crate::values::type_name;
use crate::{Error, Plan, Report};

/// Longer lists are cut short for people, and never in JSON.
const LISTED: usize = 20;

/// Adds a line to a `String`, which cannot fail.
macro_rules! add_line {
    ($text:expr, $($format:tt)*) => { writeln!($text, $($format)*).unwrap_or_default() };
}

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
    pub quiet: bool,
}

fn worded(note: &Note) -> String {
    format!("{note}.{}", note.remedy().map_or(String::new(), |remedy| format!(" {}", advice(&remedy))))
}

fn notes_json<'a>(notes: impl IntoIterator<Item = &'a Note>) -> Value {
    let with_message = |note: &Note| {
        let mut value = json!(note);
        value["message"] = worded(note).into();
        value
    };
    notes.into_iter().map(with_message).collect()
}

fn write_notes(text: &mut String, notes: &[Note], layers: usize, indent: &str) {
    let notes = Note::labelled(notes, layers);
    for (layer, note) in notes.iter().take(5 * LISTED) {
        add_line!(text, "{indent}note: {layer}{}", worded(note));
    }
    write_rest(text, notes.len(), 5 * LISTED, indent);
}

fn write_rest(text: &mut String, total: usize, shown: usize, indent: &str) {
    if total > shown {
        add_line!(text, "{indent}and {} more", total - shown);
    }
}

fn extent(bbox: Option<[f64; 4]>) -> String {
    bbox.map_or("no extent".into(), |[west, south, east, north]| format!("{west}, {south} to {east}, {north}"))
}

/// A source's text may hold escape sequences, which must not reach a terminal as such.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{FFFD}")
}

impl Printer {
    /// A closed pipe is the reader's choice, and no error.
    pub fn text(&self, text: &str) {
        drop(std::io::stdout().write_all(harmless(text).as_bytes()));
    }

    fn remark(&self, text: &str) {
        drop(std::io::stderr().write_all(harmless(text).as_bytes()));
    }

    fn object(&self, value: Value) {
        drop(writeln!(std::io::stdout(), "{value:#}"));
    }

    pub fn error(&self, error: &Error) {
        let message = match error {
            Error::InvalidOption { option, value, reason } => {
                format!("'{value}' is not valid for --{option}: {reason}")
            }
            other => other.to_string(),
        };
        let remedy = error.remedy().map(|remedy| advice(&remedy));
        self.remark(&format!(
            "error: {}.\n{}",
            message.trim_end_matches('.'),
            remedy.as_ref().map_or(String::new(), |remedy| format!("{remedy}\n"))
        ));
        if self.json {
            self.object(json!({ "error": message, "remedy": remedy }));
        }
    }

    pub fn report(&self, report: &Report) {
        let mut text = String::new();
        write_notes(&mut text, &report.notes, report.layers, "");
        report
            .skipped
            .iter()
            .take(LISTED)
            .for_each(|row| add_line!(text, "skipped: {}, {}: {}", row.source, row.place, row.cause));
        write_rest(&mut text, report.skipped.len(), LISTED, "");
        let place = match report.files.as_slice() {
            [file] => file.path.display().to_string(),
            files => counted(files.len() as u64, "file"),
        };
        let left_out: String =
            report.left_out().map(|(rows, why)| format!("; {} {why}", counted(rows, "row"))).collect();
        add_line!(
            text,
            "Wrote {} to {place} ({}) in {}{left_out}.",
            counted(report.rows_written, "row"),
            size(report.bytes_written()),
            duration(report.seconds)
        );
        if !self.quiet {
            self.remark(&text);
        }
        if self.json {
            let mut value = json!(report);
            value["notes"] = notes_json(report.notes.iter());
            self.object(value);
        }
    }

    pub fn plan(&self, plan: &Plan, estimates: &[Estimate]) {
        if self.json {
            let output = |estimate: &Estimate| {
                let (output, folders) = (&estimate.output, estimate.folders.iter());
                json!({
                    "path": output.target.to_string_lossy(),
                    "layers": output.layers.iter().map(|layer| &layer.entry.origin).collect::<Vec<_>>(),
                    "columns": output.schema.fields().iter().map(|field| json!({ "name": field.name(), "type": type_name(field.data_type()) })).collect::<Value>(),
                    "crs": output.schema.geometries.first().and_then(|column| column.crs.as_ref()).map(ToString::to_string),
                    "geoparquet_version": output.schema.version.to_word(),
                    "existing_files": output.existing.as_ref().map_or(0, |existing| existing.files),
                    "estimated_rows": estimate.rows,
                    "estimated_bytes": estimate.bytes,
                    "folders": folders.map(|folder| json!({ "path": folder.path, "rows": folder.rows, "bytes": folder.bytes, "files": folder.files })).collect::<Value>(),
                })
            };
            let notes =
                notes_json(plan.notes.iter().chain(estimates.iter().flat_map(|estimate| estimate.notes.iter())));
            return self.object(json!({ "dry_run": true, "rows_written": 0, "rows_skipped": 0, "files": [], "outputs": estimates.iter().map(output).collect::<Value>(), "notes": notes }));
        }
        let mut text = String::new();
        for estimate in estimates {
            let (output, write) = (&estimate.output, &estimate.output.options.write);
            add_line!(text, "{}", output.target.display());
            output
                .layers
                .iter()
                .take(LISTED)
                .for_each(|layer| add_line!(text, "  from      {} ({})", layer.entry.origin, layer.format()));
            write_rest(&mut text, output.layers.len(), LISTED, "  ");
            add_line!(
                text,
                "  size      about {} in {}, {}",
                counted(estimate.rows, "row"),
                counted(estimate.files(), "file"),
                size(estimate.bytes)
            );
            add_line!(
                text,
                "  format    GeoParquet {}, Parquet {}, {}",
                output.schema.version,
                write.format_version,
                write.compression.to_word()
            );
            output
                .schema
                .geometries
                .iter()
                .for_each(|column| add_line!(text, "  geometry  {}, {}", column.name, Crs::label(column.crs.as_ref())));
            add_line!(
                text,
                "  columns   {}",
                output
                    .schema
                    .attributes
                    .iter()
                    .map(|field| format!("{} ({})", field.name(), type_name(field.data_type())))
                    .collect::<Vec<_>>()
                    .join(", ")
            );
            let folders = estimate.folders.iter().filter(|folder| !folder.path.is_empty());
            folders.take(LISTED).for_each(|folder| {
                add_line!(
                    text,
                    "  folder    {}/  about {}, {}",
                    folder.path,
                    counted(folder.rows, "row"),
                    size(folder.bytes)
                )
            });
            write_rest(&mut text, estimate.folders.len(), LISTED, "  ");
            output.existing.iter().for_each(|existing| {
                add_line!(text, "  there now {}, {}", counted(existing.files, "file"), size(existing.bytes))
            });
            write_notes(&mut text, &estimate.notes, 1, "  ");
        }
        write_notes(&mut text, &plan.notes, 1, "");
        self.text(&text);
    }

    pub fn inspection(&self, inspection: &Inspection) {
        if self.json {
            let mut value = json!(inspection);
            inspection
                .layers
                .iter()
                .enumerate()
                .for_each(|(at, layer)| value["layers"][at]["notes"] = notes_json(layer.notes.iter()));
            return self.object(value);
        }
        let mut text = String::new();
        for layer in &inspection.layers {
            let bad = if layer.bad_rows > 0 {
                format!(", and {} that cannot be read", layer.bad_rows)
            } else {
                String::new()
            };
            add_line!(text, "{}: {}, {}{bad}", layer.name, layer.format, counted(layer.rows, "row"));
            let width = layer
                .columns
                .iter()
                .map(|column| &column.name)
                .chain(layer.geometries.iter().map(|column| &column.name))
                .map(|name| name.chars().count())
                .max()
                .unwrap_or(0);
            layer.columns.iter().for_each(|column| add_line!(text, "  {:width$}  {}", column.name, column.type_name));
            for column in &layer.geometries {
                let types = if column.types.is_empty() { "no geometries".into() } else { column.types.join(", ") };
                add_line!(
                    text,
                    "  {:width$}  {types}; {}; {}",
                    column.name,
                    column.crs.as_deref().unwrap_or("unknown CRS"),
                    extent(column.bbox)
                );
            }
            write_notes(&mut text, &layer.notes, 1, "  ");
        }
        if let Some(ParquetFacts { geoparquet_versions, format_versions, codecs, writers, files }) = &inspection.parquet
        {
            let geo = if geoparquet_versions.is_empty() {
                "No GeoParquet metadata".into()
            } else {
                format!("GeoParquet {}", geoparquet_versions.join(", "))
            };
            add_line!(
                text,
                "{geo}; Parquet {}; {}; written by {}",
                format_versions.join(", "),
                codecs.join(", "),
                writers.join(", ")
            );
            for file in files {
                add_line!(
                    text,
                    "  {}: {} in {}, {}; {}",
                    file.path.display(),
                    counted(file.rows, "row"),
                    counted(file.row_groups as u64, "row group"),
                    size(file.bytes),
                    extent(file.bbox)
                );
            }
        }
        self.text(&text);
    }

    pub fn statement(&self, sql: &str) {
        if self.json { self.object(json!({ "ddl": sql })) } else { self.text(&format!("{sql};\n")) }
    }

    pub fn validation(&self, validation: &Validation) {
        if self.json {
            let mut value = json!(validation);
            value["valid"] = validation.is_valid().into();
            return self.object(value);
        }
        let mut text = String::new();
        for (label, findings) in [("error", &validation.errors), ("advice", &validation.advice)] {
            findings.iter().take(5 * LISTED).for_each(|finding| add_line!(text, "{label}: {finding}"));
            write_rest(&mut text, findings.len(), 5 * LISTED, "");
        }
        let verdict = if validation.is_valid() { "Valid GeoParquet" } else { "Not valid GeoParquet" };
        add_line!(
            text,
            "{verdict}: read {} in {}.",
            counted(validation.rows, "row"),
            counted(validation.files as u64, "file")
        );
        self.text(&text);
    }

    pub fn presets(&self, presets: &[Preset]) {
        if self.json {
            let entry = |preset: &Preset| json!({ "name": preset.name, "built_in": preset.built_in, "error": preset.options.as_ref().err().map(ToString::to_string) });
            return self.object(json!({ "presets": presets.iter().map(entry).collect::<Value>() }));
        }
        let (mut text, width) =
            (String::new(), presets.iter().map(|preset| preset.name.chars().count()).max().unwrap_or(0));
        for preset in presets {
            let flags = |options: &crate::Options| options.flags().join(" ");
            add_line!(
                text,
                "{}",
                format!("{:width$}  {}", preset.name, preset.options.as_ref().map_or_else(ToString::to_string, flags))
                    .trim_end()
            );
        }
        self.text(&text);
    }
}
