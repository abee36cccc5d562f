//! The columns that a Hive dataset holds in its folder names.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};

use super::super::Location;
use crate::format::StoredKey;
use crate::format::folders::parse_hive;
use crate::run::{Error, NoteKind, Notes, Result};
use crate::values::cast::Caster;
use crate::values::inferred;

/// Which folder names become columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    Ignored,
    /// Those that the file's own metadata describes.
    Described,
    /// Also, for another tool's dataset, every `key=value` below its root.
    UnderRoot,
}

pub struct KeyColumn {
    pub name: String,
    pub position: usize,
    /// One for each file.
    pub values: ArrayRef,
}

impl Keys {
    /// `stored` is present if this product wrote the files.
    pub fn columns(
        self,
        root: &Location,
        files: &[Location],
        stored: Option<Vec<StoredKey>>,
        notes: &mut Notes,
    ) -> Result<Vec<KeyColumn>> {
        let depth = |location: &Location| full_path(location).components().count();
        let folders = |file: &Location, skip: usize| -> Vec<String> {
            full_path(file)
                .parent()
                .into_iter()
                .flatten()
                .skip(skip)
                .map(|name| name.to_string_lossy().into())
                .collect()
        };
        let mut keys = match (self, stored) {
            (Self::Ignored, _) | (Self::Described, None) => Vec::new(),
            (_, Some(stored)) => stored,
            (Self::UnderRoot, None) => {
                let (mut keys, skip) = (Vec::<StoredKey>::new(), depth(root));
                for (name, _) in
                    files.iter().flat_map(|file| folders(file, skip)).filter_map(|folder| parse_hive(&folder, None))
                {
                    if !keys.iter().any(|key| key.name == name) {
                        keys.push(StoredKey { name, data_type: String::new(), position: usize::MAX, null_name: None });
                    }
                }
                keys
            }
        };
        keys.sort_by_key(|key| key.position);
        let column = |key: StoredKey| {
            let value = |file: &Location| {
                folders(file, 0)
                    .iter()
                    .rev()
                    .filter_map(|folder| parse_hive(folder, key.null_name.as_deref()))
                    .find(|(name, _)| *name == key.name)
            };
            let found: Vec<_> = files.iter().map(value).collect();
            if found.contains(&None) {
                notes.state(NoteKind::KeyNotInPath { key: key.name.clone() });
            }
            let texts: StringArray = found.into_iter().map(|found| found?.1).collect();
            let data_type = key.data_type.parse().unwrap_or_else(|_| inferred(&texts));
            match Caster::default().cast(&(Arc::new(texts) as ArrayRef), &data_type, None)? {
                (values, misfits) if misfits.is_empty() => {
                    Ok(KeyColumn { name: key.name, position: key.position, values })
                }
                (_, misfits) => Err(Error::unreadable(
                    &files[misfits[0]],
                    format!("its folder's value of '{}' is not of that column's type", key.name),
                )),
            }
        };
        keys.into_iter().map(column).collect()
    }
}

fn full_path(location: &Location) -> PathBuf {
    location.gdal_path().map_or_else(|_| location.disk.clone(), PathBuf::from)
}
