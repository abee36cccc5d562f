//! Code that opens a finished output in other tools. Paths are quoted for each language.

use std::path::Path;

use geoparquet_writer::Report;
use geoparquet_writer::job::FolderStyle;
use geoparquet_writer::run::NoteKind;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::queue::Work;

/// The tool's name and its code, for the job's first file or dataset that has shapes.
pub fn snippets(work: &Work, report: &Report) -> Vec<(&'static str, String)> {
    let with_shapes = report.files.iter().find(|file| file.bbox.is_some());
    let Some(first) = with_shapes.or(report.files.first()).map(|file| &file.path) else { return Vec::new() };
    let (is_dataset, hive) = match work {
        Work::Convert(job, _) => (
            job.options.is_dataset(),
            job.options.partition.as_ref().and_then(|partition| partition.style) != Some(FolderStyle::Directory),
        ),
        Work::Compact(dataset, _) => {
            (true, first.strip_prefix(dataset).unwrap_or(first).to_string_lossy().contains('='))
        }
    };
    let dataset = report.outputs.iter().find(|output| first.starts_with(output)).or(report.outputs.first());
    let dataset = dataset.unwrap_or(work.output());
    let path = if is_dataset { dataset } else { first };
    let has = |wanted: fn(&NoteKind) -> bool| is_dataset && hive && report.notes.iter().any(|note| wanted(&note.kind));
    let keys = if has(|kind| matches!(kind, NoteKind::NumericLookingKey { .. })) {
        let folders = first.strip_prefix(dataset).unwrap_or(first).iter().map(|folder| folder.to_string_lossy());
        let name = |folder: &str| Some(percent_decode_str(folder.split_once('=')?.0).decode_utf8_lossy().into_owned());
        Keys::AsText(folders.filter_map(|folder| name(&folder)).collect())
    } else if has(|kind| matches!(kind, NoteKind::NullKey { .. })) {
        Keys::WithNulls
    } else {
        Keys::Plain
    };
    vec![("DuckDB", duckdb(path, is_dataset, hive, &keys)), ("GeoPandas", geopandas(path, &keys))]
}

/// What a reader must be told of a Hive dataset's keys.
enum Keys {
    Plain,
    /// GeoPandas fails on these unless told the flavour.
    WithNulls,
    /// The keys with these names, among which a code such as `007` would be read as a number.
    AsText(Vec<String>),
}

fn duckdb(path: &Path, is_dataset: bool, hive: bool, keys: &Keys) -> String {
    // DuckDB takes every path for a wildcard, in which a character in brackets is itself.
    let literal: String = path
        .to_string_lossy()
        .chars()
        .map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() })
        .collect::<String>()
        .replace('\'', "''");
    let types = if matches!(keys, Keys::AsText(_)) { ", hive_types_autocast = false" } else { "" };
    match is_dataset {
        true => format!("SELECT * FROM read_parquet('{literal}/**/*.parquet', hive_partitioning = {hive}{types});"),
        false => format!("SELECT * FROM read_parquet('{literal}');"),
    }
}

fn geopandas(path: &Path, keys: &Keys) -> String {
    // A JSON string is also a Python string.
    let path = Value::from(path.to_string_lossy());
    let schema = match keys {
        Keys::Plain => return format!("import geopandas\nframe = geopandas.read_parquet({path})"),
        Keys::WithNulls => String::new(),
        Keys::AsText(names) => {
            let fields: Vec<String> =
                names.iter().map(|name| format!("({}, \"string\")", Value::from(&**name))).collect();
            format!("pyarrow.schema([{}]), ", fields.join(", "))
        }
    };
    format!(
        "import geopandas, pyarrow.dataset\nkeys = pyarrow.dataset.partitioning({schema}flavor=\"hive\")\n\
         frame = geopandas.read_parquet({path}, partitioning=keys)"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text() {
        let path = Path::new(r#"C:\it's "[1]".parquet"#);
        assert_eq!(
            duckdb(path, false, true, &Keys::Plain),
            r#"SELECT * FROM read_parquet('C:\it''s "[[]1]".parquet');"#
        );
        assert!(geopandas(path, &Keys::Plain).ends_with(r#"read_parquet("C:\\it's \"[1]\".parquet")"#));
    }
}
