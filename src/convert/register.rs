//! Registering a published dataset in the Glue catalog.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::format::table::Table;
use crate::inspect::table_at;
use crate::job::{IfTableExists, Options};
use crate::run::{Error, NoteKind, Result, address};
use crate::storage::Store;
use crate::storage::s3::glue::Glue;

pub struct Registration {
    glue: Glue,
    name: String,
    dataset: PathBuf,
    joins: bool,
    if_exists: IfTableExists,
}

impl Registration {
    /// Finds out, before any row is written, whether the job's table can be registered.
    pub fn check(dataset: &Path, store: &dyn Store, options: &Options) -> Result<Option<Self>> {
        let Some(name) = options.cloud.glue_table.clone() else { return Ok(None) };
        let (joins, if_exists) = (options.existing.mode.joins_dataset(), options.cloud.glue_if_exists);
        let registration =
            Self { glue: Glue::connect(&options.cloud, &name)?, name, dataset: dataset.into(), joins, if_exists };
        let extends = |known: &Value| registration.extends(known, table_at(dataset, store).ok().as_ref());
        match registration.glue.definition()? {
            Some(known) if if_exists == IfTableExists::Fail && !extends(&known) => {
                Err(Error::TableExists(registration.name))
            }
            _ => Ok(Some(registration)),
        }
    }

    /// Whether the job adds to the dataset that `definition` describes. `table` is that dataset, once there is one.
    fn extends(&self, definition: &Value, table: Option<&Table>) -> bool {
        let location = Path::new(definition["StorageDescriptor"]["Location"].as_str().unwrap_or_default());
        let keys = definition["PartitionKeys"].as_array().into_iter().flatten().map(|key| key["Name"].clone());
        self.joins
            && address::in_bucket(location) == address::in_bucket(&self.dataset)
            && table.is_none_or(|table| keys.eq(table.keys.iter().map(|key| key.name.to_lowercase())))
    }

    pub fn register(self, store: &dyn Store) -> Result<NoteKind> {
        let table = table_at(&self.dataset, store)?;
        // Another append may make the table between our look and our try.
        let known = match self.glue.definition()? {
            None if !self.glue.create(&table)? => self.glue.definition()?,
            known => known,
        };
        match (known, self.if_exists) {
            (None, _) => {}
            (Some(known), _) if self.extends(&known, Some(&table)) => self.glue.add_columns(known, &table)?,
            (_, IfTableExists::Replace) => self.glue.replace(&table)?,
            (_, IfTableExists::Skip) => return Ok(NoteKind::TableLeftAlone { table: self.name }),
            (_, IfTableExists::Fail) => return Err(Error::TableExists(self.name)),
        }
        Ok(NoteKind::TableRegistered { partitions: self.glue.add_partitions(&table)?, table: self.name })
    }
}
