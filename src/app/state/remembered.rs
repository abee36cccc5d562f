//! What the window remembers between starts: its size and theme, recent files, and the writer's parameters. Never a
//! source's CRS, encoding, columns or filter, which would silently spoil the next one, and never Overwrite.

use std::path::{Path, PathBuf};

use geoparquet_writer::job::{Scope, Sort, document, read_document, write_atomically};
use geoparquet_writer::{Error, Options, Result};
use serde::{Deserialize, Serialize};

const RECENT_FILES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Remembered {
    pub theme: Theme,
    pub window_size: Option<[f32; 2]>,
    pub zoom: Option<f32>,
    pub recent: Vec<PathBuf>,
    spatial_order: bool,
    /// Set when the file is damaged or newer, so that it is left as it is.
    #[serde(skip)]
    pub unreadable: Option<Error>,
}

fn file(config: &Path) -> PathBuf {
    config.join("settings.toml")
}

impl Remembered {
    pub fn load(config: &Path) -> (Self, Options) {
        let damaged = |cause: toml::de::Error| Error::StoredFile {
            path: file(config),
            reason: format!("is damaged, and was left as it is: {}", cause.message()),
        };
        match read_document(&file(config), &[Scope::Writer])
            .and_then(|(table, options)| Ok((table.try_into::<Self>().map_err(damaged)?, options)))
        {
            Ok((remembered, options)) => {
                (remembered.clone(), Options { sort: remembered.spatial_order.then_some(Sort::Hilbert), ..options })
            }
            Err(Error::Missing(_)) => Default::default(),
            Err(error) => (Self { unreadable: Some(error), ..Self::default() }, Options::default()),
        }
    }

    pub fn save(mut self, config: &Path, options: &Options) -> Result<()> {
        self.spatial_order = options.sort == Some(Sort::Hilbert);
        // Keys are not remembered, and a dataset without the keys that it was chosen for would only surprise.
        let options = Options {
            partition: options.partition.clone().filter(|dataset| dataset.keys.is_empty()),
            ..options.clone()
        };
        let (Ok(head), None) = (toml::Table::try_from(&self), &self.unreadable) else { return Ok(()) };
        write_atomically(&file(config), &document(head, options.to_table(&[Scope::Writer])))
    }

    pub fn opened(&mut self, path: &Path) {
        let path = geoparquet_writer::run::address::without_secrets(path);
        if path.to_str().is_some() {
            self.recent.retain(|known| *known != path);
            self.recent.insert(0, path);
            self.recent.truncate(RECENT_FILES);
        }
    }
}
