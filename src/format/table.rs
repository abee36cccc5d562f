//! A dataset as a query engine's table: its `CREATE TABLE` statement, and the types that Glue takes.

use arrow_schema::DataType;

use crate::job::SqlDialect;

pub struct Table {
    pub name: String,
    /// A URL that ends in a slash.
    pub location: String,
    /// Those in the files.
    pub columns: Vec<Column>,
    /// Those in the folders' names, outermost first.
    pub keys: Vec<Column>,
    /// Each one's location, and the values of its keys.
    #[cfg_attr(not(feature = "cloud"), expect(dead_code))]
    pub partitions: Vec<(String, Vec<String>)>,
}

pub struct Column {
    pub name: String,
    pub data_type: DataType,
}

impl Column {
    #[cfg(feature = "cloud")]
    pub fn glue_type(&self) -> String {
        type_name(&self.data_type, false, &str::to_lowercase)
    }
}

impl Table {
    pub fn statement(&self, dialect: SqlDialect) -> String {
        let trino = dialect == SqlDialect::Trino;
        let name = |name: &str| {
            if trino { format!("\"{}\"", name.replace('"', "\"\"")) } else { format!("`{}`", name.replace('`', "``")) }
        };
        let text = |text: &str| {
            format!(
                "'{}'",
                if trino { text.replace('\'', "''") } else { text.replace('\\', r"\\").replace('\'', r"\'") }
            )
        };
        let list = |columns: &mut dyn Iterator<Item = &Column>| {
            let line =
                |column: &Column| format!("  {} {}", name(&column.name), type_name(&column.data_type, trino, &name));
            format!("(\n{}\n)", columns.map(line).collect::<Vec<_>>().join(",\n"))
        };
        let (table, keyed) = (name(&self.name), !self.keys.is_empty());
        if trino {
            // Trino folds every column's name to small letters, but not this list.
            let keys: Vec<String> = self.keys.iter().map(|key| text(&key.name.to_lowercase())).collect();
            let keys = if keyed { format!(",\n  partitioned_by = ARRAY[{}]", keys.join(", ")) } else { String::new() };
            let (columns, location) = (list(&mut self.columns.iter().chain(&self.keys)), text(&self.location));
            return format!(
                "CREATE TABLE {table} {columns}\nWITH (\n  format = 'PARQUET',\n  external_location = {location}{keys}\n)"
            );
        }
        let keys = if keyed { format!("\nPARTITIONED BY {}", list(&mut self.keys.iter())) } else { String::new() };
        // Hadoop, under Hive and Spark, knows S3 by another name.
        let location = match self.location.strip_prefix("s3://").filter(|_| dialect == SqlDialect::Hive) {
            Some(rest) => format!("s3a://{rest}"),
            None => self.location.clone(),
        };
        format!(
            "CREATE EXTERNAL TABLE {table} {}{keys}\nSTORED AS PARQUET\nLOCATION {}",
            list(&mut self.columns.iter()),
            text(&location)
        )
    }
}

fn type_name(data_type: &DataType, trino: bool, name: &dyn Fn(&str) -> String) -> String {
    use DataType::*;
    let (inner, either) = (
        |inner: &DataType| type_name(inner, trino, name),
        |hive, other| String::from(if trino { other } else { hive }),
    );
    let around =
        |word: String, inside: String| if trino { format!("{word}({inside})") } else { format!("{word}<{inside}>") };
    match data_type {
        Boolean => "boolean".into(),
        Int8 => "tinyint".into(),
        Int16 | UInt8 => "smallint".into(),
        Int32 | UInt16 | Time32(_) => either("int", "integer"),
        Int64 | UInt32 | Time64(_) | Duration(_) => "bigint".into(),
        UInt64 => "decimal(20,0)".into(),
        Float32 => either("float", "real"),
        Float64 => "double".into(),
        Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale) | Decimal256(digits, scale) => {
            format!("decimal({digits},{scale})")
        }
        Date32 | Date64 => "date".into(),
        Timestamp(..) => "timestamp".into(),
        Utf8 | Null => either("string", "varchar"),
        List(item) | FixedSizeList(item, _) => around("array".into(), inner(item.data_type())),
        Struct(fields) => {
            let field = |field: &arrow_schema::FieldRef| {
                format!("{}{}{}", name(field.name()), either(":", " "), inner(field.data_type()))
            };
            around(either("struct", "row"), fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        Map(entries, _) => match entries.data_type() {
            Struct(pair) => {
                around("map".into(), pair.iter().map(|side| inner(side.data_type())).collect::<Vec<_>>().join(","))
            }
            other => inner(other),
        },
        _ => either("binary", "varbinary"),
    }
}
