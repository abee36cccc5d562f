//! The table that a file or a dataset is to a query engine.

use std::path::Path;

use arrow_schema::DataType;

use crate::format::FileSchema;
use crate::format::Footer;
use crate::format::folders::{HIVE_NULL, parse_hive};
use crate::format::table::{Column, Table};
use crate::job::{CloudOptions, FolderStyle, SqlDialect};
use crate::plan::KnownDataset;
use crate::run::{Result, address};
use crate::source::Location;
use crate::storage::{Store, store_of};

/// The `CREATE TABLE` statement for a dataset. That for a single file is of the folder that it lies in, since engines
/// take nothing less.
pub fn create_table(path: &Path, dialect: SqlDialect, cloud: &CloudOptions) -> Result<String> {
    Ok(table_at(path, &*store_of(path, cloud)?)?.statement(dialect))
}

pub(crate) fn table_at(path: &Path, store: &dyn Store) -> Result<Table> {
    let path = store.locate(path, true)?;
    let Some(file) = store.file(&path)? else { return table_of(&KnownDataset::expected_at(&path, store)?) };
    let input = Location::of(&file).open()?;
    let footer = Footer::read(&input).map_err(|cause| input.failed(cause))?;
    let column = |field: &arrow_schema::FieldRef| Column {
        name: field.name().clone(),
        data_type: Footer::read_type(field.data_type()),
    };
    let (columns, location) =
        (footer.reader.schema().fields().iter().map(column).collect(), url_of(path.parent().unwrap_or(&path)));
    Ok(Table { name: Location::of(&file).stem(), location, columns, keys: Vec::new(), partitions: Vec::new() })
}

fn table_of(dataset: &KnownDataset) -> Result<Table> {
    let (shape, layout) = (&dataset.shape, dataset.options()?.partition.unwrap_or_default());
    // The folders of the Directory style name no keys, and its files keep their columns.
    let levels = if layout.style == Some(FolderStyle::Directory) { &[][..] } else { &shape.levels };
    let column = |name: &String| {
        let recorded = shape.columns.iter().find(|column| column.name == *name);
        let data_type = recorded.and_then(|column| column.data_type.as_ref()?.parse().ok());
        Column { name: name.clone(), data_type: data_type.unwrap_or(DataType::Utf8) }
    };
    let attributes = shape.columns.iter().map(|column| &column.name).filter(|name| !levels.contains(name)).map(column);
    let geometries =
        shape.geometries.iter().map(|geometry| Column { name: geometry.name.clone(), data_type: DataType::Binary });
    let boxes = shape.geometries.iter().filter_map(|geometry| geometry.covering.clone());
    let boxes = boxes.map(|name| Column { name, data_type: DataType::Struct(FileSchema::box_sides()) });
    let partition = |folder: &String| {
        let value = |name| Some(parse_hive(name, layout.null_name.as_deref())?.1.unwrap_or(HIVE_NULL.into()));
        let values =
            folder.split('/').map(value).collect::<Option<Vec<_>>>().filter(|values| values.len() == levels.len())?;
        Some((url_of(&address::join(&dataset.path, folder)), values))
    };
    Ok(Table {
        name: address::name(&dataset.path),
        location: url_of(&dataset.path),
        columns: attributes.chain(geometries).chain(boxes).collect(),
        keys: levels.iter().map(column).collect(),
        partitions: dataset.folders.iter().filter_map(partition).collect(),
    })
}

/// A folder as engines name it, which is without escapes.
fn url_of(folder: &Path) -> String {
    let text = folder.to_string_lossy();
    match address::is_url(folder) {
        true => format!("{}/", text.trim_end_matches('/')),
        false => format!("file:///{}/", text.replace(std::path::MAIN_SEPARATOR, "/").trim_matches('/')),
    }
}
