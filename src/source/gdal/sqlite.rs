//! GeoPackage and SpatiaLite tables. SQLite lets any cell hold any type, and GDAL reads `n/a` in an integer column
//! as 0 and cuts times to milliseconds. Such columns are read from SQLite's own text instead.

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use super::super::reader::RawBatch;
use super::handles::Handles;
use crate::ffi::{Dataset, FieldInfo, FieldKind, FieldValue};
use crate::run::{Emit, Error, Result, Revision, guarded};
use crate::values::Dialect;

#[derive(Clone)]
pub struct LooseTable {
    table: String,
    /// The fields that are read as text.
    pub as_text: Vec<usize>,
    /// Those among them that hold NUL characters, where GDAL would cut them, and so come in hexadecimal.
    pub in_hex: Vec<usize>,
    /// Gives those fields' text, row for row with the layer.
    pub texts_query: Option<String>,
    /// Finds a value that its column's declared type cannot hold, unless that is already known.
    check_query: Option<String>,
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as an SQL string.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Whether it is one of SpatiaLite's or QGIS's own tables, not all of which GDAL knows as such. `tables` are all in the file.
pub fn is_internal(table: &str, tables: &[String]) -> bool {
    const OWN: &str =
        "data_licenses elementarygeometries knn knn2 layer_styles qgis_projects spatialindex vector_layers";
    const OWN_STARTS: [&str; 3] = ["views_geometry_columns", "virts_geometry_columns", "vector_layers_"];
    let table = table.to_lowercase();
    let is_index_of = |other: &String| table.starts_with(&format!("idx_{}_", other.to_lowercase()));
    OWN.split(' ').any(|own| own == table)
        || OWN_STARTS.iter().any(|start| table.starts_with(start))
        || table.starts_with("idx_") && tables.iter().any(is_index_of)
}

pub fn dialect_of(kind: FieldKind) -> Dialect {
    match kind {
        FieldKind::Boolean => Dialect::Boolean,
        FieldKind::Int16 | FieldKind::Int32 => Dialect::Int32,
        FieldKind::Int64 => Dialect::Int64,
        FieldKind::Date => Dialect::Date,
        FieldKind::DateTime => Dialect::Timestamp,
        FieldKind::Text => Dialect::Text,
        FieldKind::Time => Dialect::Time,
        _ => Dialect::Double,
    }
}

/// The SQL that is true for a value that GDAL would change.
fn misfit(field: &FieldInfo) -> Option<String> {
    let column = quoted(&String::from_utf8_lossy(&field.name));
    // Only a whole number in the range comes through the mask unchanged.
    let outside = |least: i64, most: i64| format!("(({column} + {0}) & {1}) - {0} <> {column}", -least, most - least);
    Some(match field.kind {
        FieldKind::Boolean => outside(0, 1),
        FieldKind::Int16 => outside(i16::MIN.into(), i16::MAX.into()),
        FieldKind::Int32 => outside(i32::MIN.into(), i32::MAX.into()),
        FieldKind::Int64 => format!("({column} | 0) <> {column}"),
        FieldKind::Float32 | FieldKind::Float64 => format!("{column} <> CAST({column} AS REAL)"),
        FieldKind::Text => format!("instr(CAST({column} AS BLOB), x'00')"),
        _ => return None,
    })
}

fn finds_a_row(dataset: &Dataset, sql: &str) -> Result<bool, String> {
    Ok(dataset.query(sql)?.next_feature().is_some())
}

/// The rows of a query whose `width` columns are all text.
pub fn texts(dataset: &Dataset, sql: &str, width: usize) -> Option<Vec<Vec<Vec<u8>>>> {
    let mut result = dataset.query(sql).ok()?;
    let text = |value: FieldValue| if let FieldValue::Bytes(text) = value { text.to_vec() } else { Vec::new() };
    let row =
        |mut feature: crate::ffi::Feature| (0..width).map(|at| text(feature.value(at, FieldKind::Text))).collect();
    Some(std::iter::from_fn(|| result.next_feature().map(row)).collect())
}

/// A column as SQLite declares it.
pub struct StoredColumn {
    pub name: Vec<u8>,
    /// In capitals.
    pub declared: String,
    pub is_key: bool,
    pub is_generated: bool,
    pub has_default: bool,
}

pub fn stored_columns(dataset: &Dataset, table: &str) -> Vec<StoredColumn> {
    let facts = "name || '', upper(type), pk || '', hidden || '', dflt_value || ''";
    let sql = format!("SELECT {facts} FROM pragma_table_xinfo({}) WHERE hidden <> 1", literal(table));
    let column = |row: Vec<Vec<u8>>| StoredColumn {
        name: row[0].clone(),
        declared: String::from_utf8_lossy(&row[1]).into(),
        is_key: row[2] != b"0",
        is_generated: row[3] != b"0",
        has_default: !row[4].is_empty(),
    };
    texts(dataset, &sql, 5).unwrap_or_default().into_iter().map(column).collect()
}

/// The columns that GDAL passes over because GeoPackage has no such type, as with `VARCHAR` or `BIGINT`.
pub fn ignored_columns(stored: &[StoredColumn], fields: &[FieldInfo], others: &[&str]) -> Vec<FieldInfo> {
    const KINDS: [(&str, FieldKind); 7] = [
        ("POINT", FieldKind::Text),
        ("INT", FieldKind::Int64),
        ("TIMESTAMP", FieldKind::DateTime),
        ("NUMERIC", FieldKind::Float64),
        ("DECIMAL", FieldKind::Float64),
        ("DOUBLE", FieldKind::Float64),
        ("FLOAT", FieldKind::Float64),
    ];
    let known = || fields.iter().map(|field| field.name.as_slice()).chain(others.iter().map(|name| name.as_bytes()));
    let field = |column: &StoredColumn| {
        let kind = KINDS.iter().find(|(word, _)| column.declared.contains(word));
        FieldInfo::new(column.name.clone(), kind.map_or(FieldKind::Text, |(_, kind)| *kind))
    };
    stored.iter().filter(|column| !known().any(|name| name.eq_ignore_ascii_case(&column.name))).map(field).collect()
}

impl LooseTable {
    /// `None` for a view, whose order of rows is not sure. GDAL knows the first `seen` fields. With `careful`,
    /// misfits are looked for now.
    pub fn new(dataset: &Dataset, name: &str, fields: &[FieldInfo], seen: usize, careful: bool) -> Option<Self> {
        let is_table =
            format!("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = {} COLLATE NOCASE", literal(name));
        finds_a_row(dataset, &is_table).ok().filter(|found| *found)?;
        let table = quoted(name);
        let search = |tests: &[String]| {
            // SQLite limits how deep an expression nests, but not how many arms a CASE has.
            let arms: String = tests.iter().map(|test| format!(" WHEN {test} THEN 1")).collect();
            format!("SELECT 1 FROM {table} WHERE CASE{arms} END LIMIT 1")
        };
        let holds_misfit = |field: &FieldInfo| {
            careful && misfit(field).is_some_and(|test| finds_a_row(dataset, &search(&[test])) == Ok(true))
        };
        let as_text: Vec<usize> = (0..fields.len())
            .filter(|index| *index >= seen || fields[*index].kind.is_temporal() || holds_misfit(&fields[*index]))
            .collect();
        let in_hex: Vec<usize> =
            as_text.iter().copied().filter(|index| *index < seen && fields[*index].kind == FieldKind::Text).collect();
        let text = |index: &usize| {
            let column = quoted(&String::from_utf8_lossy(&fields[*index].name));
            if in_hex.contains(index) {
                // The x keeps GDAL from taking the digits for a number.
                return format!("CASE WHEN {column} IS NOT NULL THEN 'x' || hex({column}) END AS text_{index}");
            }
            // A plain cast would keep only 15 digits of a double.
            format!(
                "CASE typeof({column}) WHEN 'real' THEN quote({column}) WHEN 'blob' THEN hex({column}) ELSE CAST({column} AS TEXT) END AS text_{index}"
            )
        };
        let texts = as_text.iter().map(text).collect::<Vec<_>>().join(", ");
        let tests: Vec<String> = fields[..seen].iter().filter(|_| !careful).filter_map(misfit).collect();
        let texts_query = (!as_text.is_empty()).then(|| format!("SELECT {texts} FROM {table} NOT INDEXED"));
        Some(Self { check_query: (!tests.is_empty()).then(|| search(&tests)), as_text, in_hex, texts_query, table })
    }

    /// Whether it may still hold values that their columns' types cannot.
    pub fn is_unchecked(&self) -> bool {
        self.check_query.is_some()
    }

    /// For each stretch of a sample: the layer's filter, and the query for its texts.
    pub fn stretch_filters(
        &self,
        dataset: &Dataset,
        key: &str,
        stretches: &[Range<u64>],
    ) -> Option<Vec<(String, Option<String>)>> {
        let key = quoted(key);
        let end = |which: &str| match dataset
            .query(&format!("SELECT CAST({which}({key}) AS TEXT) FROM {}", self.table))
            .ok()?
            .next_feature()?
            .value(0, FieldKind::Int64)
        {
            FieldValue::Integer(key) => Some(i128::from(key)),
            _ => None,
        };
        let (first, last, count) = (end("min")?, end("max")?, stretches.len() as i128);
        let start = |stretch: i128| first + (last - first + 1) * stretch / count;
        let filter = |stretch| format!("{key} BETWEEN {} AND {}", start(stretch), start(stretch + 1) - 1);
        Some(
            (0..count)
                .map(filter)
                .map(|filter| {
                    (filter.clone(), self.texts_query.as_ref().map(|texts| format!("{texts} WHERE {filter}")))
                })
                .collect(),
        )
    }
}

/// Runs `read` while another handle looks for misfits, which if found make the layer start over. The search begins
/// with the second batch or at the end, so that a look at the first rows does not pay for it.
pub fn while_checking(
    table: Option<&LooseTable>,
    handles: &Arc<Handles>,
    emit: Emit<RawBatch>,
    read: impl FnOnce(Emit<RawBatch>) -> Result<()>,
) -> Result<()> {
    let Some(sql) = table.and_then(|table| table.check_query.as_ref()) else { return read(emit) };
    let check = || {
        let (sql, handles) = (sql.clone(), handles.clone());
        move || {
            guarded(|| {
                handles.with(|dataset| {
                    finds_a_row(dataset, &sql).map_err(|cause| Error::unreadable(&handles.origin, cause))
                })
            })
        }
    };
    let (mut batches, mut search) = (0, None);
    read(&mut |task| {
        batches += 1;
        if batches == 2 {
            search = Some(thread::spawn(check()));
        }
        emit(task)
    })?;
    let found = search.map_or_else(check(), |search| search.join().unwrap_or(Err(Error::Cancelled)));
    // A damaged table fails the search too, and reading it has already said where.
    if found == Ok(true) { Err(Error::Revise(Revision::Reader)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mistake here loses no value, but sends every table the slow way.
    #[test]
    fn a_table_s_columns_are_told_apart() {
        crate::ffi::ready().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.gpkg");
        let made = gdal::DriverManager::get_driver_by_name("GPKG").unwrap().create_vector_only(&path).unwrap();
        let sql = "CREATE TABLE t (id integer PRIMARY KEY, plain TEXT, usual REAL DEFAULT 1, twice INT AS (id * 2))";
        made.execute_sql(sql, None, gdal::vector::sql::Dialect::DEFAULT).unwrap();
        let columns =
            stored_columns(&Dataset::open(path.to_str().unwrap(), None, &["LIST_ALL_TABLES=YES".into()]).unwrap(), "t");
        let facts: Vec<_> =
            columns.iter().map(|column| [column.is_key, column.has_default, column.is_generated]).collect();
        assert_eq!(facts, [[true, false, false], [false; 3], [false, true, false], [false, false, true]]);
        assert_eq!(columns[0].declared, "INTEGER");
    }
}
