//! Registering a published dataset in the Glue catalog.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::inspect::table_at;
use crate::job::{IfTableExists, Options};
use crate::run::{Error, NoteKind, Report, Result, address};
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
    pub fn check(dataset: &Path, options: &Options) -> Result<Option<Self>> {
        let Some(name) = options.cloud.glue_table.clone() else { return Ok(None) };
        let (joins, if_exists) = (options.existing.mode.joins_dataset(), options.cloud.glue_if_exists);
        let registration =
            Self { glue: Glue::connect(&options.cloud, &name)?, name, dataset: dataset.into(), joins, if_exists };
        match registration.glue.definition()? {
            Some(known) if if_exists == IfTableExists::Fail && !registration.extends(&known) => {
                Err(Error::TableExists(registration.name))
            }
            _ => Ok(Some(registration)),
        }
    }

    /// Whether the job adds to the dataset that this table describes.
    fn extends(&self, definition: &Value) -> bool {
        let location = Path::new(definition["StorageDescriptor"]["Location"].as_str().unwrap_or_default());
        self.joins && address::in_bucket(location) == address::in_bucket(&self.dataset)
    }

    pub fn register(self, store: &dyn Store, report: &Report) -> Result<NoteKind> {
        let mut table = table_at(&self.dataset, store)?;
        // Another append may make the table between our look and our try.
        let known = match self.glue.definition()? {
            None if !self.glue.create(&table)? => self.glue.definition()?,
            known => known,
        };
        match (known, self.if_exists) {
            (None, _) => {}
            (Some(known), _) if self.extends(&known) => {
                self.glue.add_columns(known, &table)?;
                // A repeated batch has no files, and mends whatever its first run left unregistered.
                let filled: HashSet<&Path> = report.files.iter().filter_map(|file| file.path.parent()).collect();
                table.partitions.retain(|(location, _)| filled.is_empty() || filled.contains(Path::new(location)));
            }
            (_, IfTableExists::Replace) => self.glue.replace(&table)?,
            (_, IfTableExists::Skip) => return Ok(NoteKind::TableLeftAlone { table: self.name }),
            (_, IfTableExists::Fail) => return Err(Error::TableExists(self.name)),
        }
        Ok(NoteKind::TableRegistered { partitions: self.glue.add_partitions(&table)?, table: self.name })
    }
}
