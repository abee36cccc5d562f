//! Code that opens a finished output in other tools. Paths are quoted for each language.

use std::path::Path;

use geoparquet_writer::Report;
use geoparquet_writer::job::FolderStyle;

use super::queue::Work;

/// The tool's name and its code, for the job's first file or dataset.
pub fn snippets(work: &Work, report: &Report) -> Vec<(&'static str, String)> {
    let Some(first) = report.files.first().map(|file| &file.path) else { return Vec::new() };
    let (is_dataset, hive) = match work {
        Work::Convert(job, _) => (
            job.options.is_dataset(),
            job.options.partition.as_ref().and_then(|partition| partition.style) != Some(FolderStyle::Directory),
        ),
        Work::Compact(dataset, _) => {
            (true, first.strip_prefix(dataset).unwrap_or(first).to_string_lossy().contains('='))
        }
    };
    let dataset = report.outputs.first().unwrap_or(work.output());
    let path = if is_dataset { dataset } else { first };
    vec![("DuckDB", duckdb(path, is_dataset, hive)), ("GeoPandas", geopandas(path))]
}

fn duckdb(path: &Path, is_dataset: bool, hive: bool) -> String {
    // DuckDB takes every path for a wildcard, in which a character in brackets is itself.
    let literal: String = path
        .to_string_lossy()
        .chars()
        .map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() })
        .collect::<String>()
        .replace('\'', "''");
    match is_dataset {
        true => format!("SELECT * FROM read_parquet('{literal}/**/*.parquet', hive_partitioning = {hive});"),
        false => format!("SELECT * FROM read_parquet('{literal}');"),
    }
}

fn geopandas(path: &Path) -> String {
    // A JSON string is also a Python string.
    format!("import geopandas\nframe = geopandas.read_parquet({})", serde_json::Value::from(path.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text() {
        let path = Path::new(r#"C:\it's "[1]".parquet"#);
        assert_eq!(duckdb(path, false, true), r#"SELECT * FROM read_parquet('C:\it''s "[[]1]".parquet');"#);
        assert!(geopandas(path).ends_with(r#"read_parquet("C:\\it's \"[1]\".parquet")"#));
    }
}
