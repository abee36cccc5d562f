//! Named sets of options: a few built in, and the user's own, one TOML file each.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use toml::Table;

use super::stored::{document, read_document, write_atomically};
use super::{Options, Scope};
use crate::run::{Error, IoContext, Result};

const BUILT_IN: [(&str, &str); 5] = [
    ("Default", ""),
    ("Cloud optimised", "compression = 'zstd'\ncompression-level = 9\nsort = 'hilbert'"),
    ("Most compatible", "compression = 'snappy'\nformat-version = '1.0'"),
    ("BigQuery", "compression = 'snappy'\nto-crs = 'EPSG:4326'\nforce-2d = true"),
    ("Smallest", "compression = 'zstd'\ncompression-level = 19\nsort = 'hilbert'\nno-bbox = true"),
];

/// What a preset's name has escaped in its file's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b' ').remove(b'-').remove(b'_').remove(b'(').remove(b')');
const SUFFIX: &str = ".preset.toml";

/// The folder of this user's presets and settings.
pub fn config_folder() -> Result<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "geoparquet-writer");
    folders.map(|folders| folders.config_dir().into()).ok_or(Error::Usage("this user has no home folder".into()))
}

/// The folder for this user's log, and for rows that wait on their way to a bucket.
pub fn cache_folder() -> PathBuf {
    let folders = directories::ProjectDirs::from("", "", "geoparquet-writer");
    folders.map_or_else(|| std::env::temp_dir().join("geoparquet-writer"), |folders| folders.cache_dir().into())
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preset {
    pub name: String,
    pub built_in: bool,
    /// An error for a file that is damaged or newer than this program.
    pub options: Result<Options>,
}

impl Preset {
    /// What a preset stores: never a path, a secret or permission to overwrite.
    pub const SCOPES: [Scope; 3] = [Scope::Writer, Scope::Output, Scope::Source];

    /// The text of a preset file with these options.
    pub fn text(options: &Options) -> String {
        document(Table::new(), options.to_table(&Self::SCOPES))
    }

    pub fn read(path: &Path) -> Result<Options> {
        read_document(path, &Self::SCOPES).map(|(_, options)| options)
    }
}

/// The presets in one folder.
#[derive(Clone, Debug)]
pub struct Presets {
    folder: PathBuf,
}

impl Presets {
    /// The presets that the window and the command line share.
    pub fn of_user() -> Result<Self> {
        Ok(Self::under(&config_folder()?))
    }

    pub fn under(config_folder: &Path) -> Self {
        Self { folder: config_folder.join("presets") }
    }

    /// The built-in presets, then the user's by name.
    pub fn list(&self) -> Vec<Preset> {
        let built_in = BUILT_IN.map(|(name, text)| {
            let table = text.parse::<Table>().map_err(|cause| cause.to_string());
            let options = table.and_then(|table| Options::from_table(&table, &Preset::SCOPES)).map_err(Error::Internal);
            Preset { name: name.into(), built_in: true, options }
        });
        let saved =
            self.files().into_iter().map(|(name, path)| Preset { name, built_in: false, options: Preset::read(&path) });
        built_in.into_iter().chain(saved).collect()
    }

    /// The options of the preset with this name, in any letter case, or else of the file at this path.
    pub fn load(&self, name: &str) -> Result<Options> {
        match self.find(name) {
            Ok(preset) => preset.options,
            Err(_) if Path::new(name).is_file() => Preset::read(Path::new(name)),
            Err(error) => Err(error),
        }
    }

    /// Saves under a new name or over one of the user's presets, but never over a file that it cannot read.
    pub fn save(&self, name: &str, options: &Options) -> Result<()> {
        let path = match self.file_of(name) {
            Ok(path) => Preset::read(&path).map(|_| path)?,
            Err(_) => self.new_file(name)?,
        };
        write_atomically(&path, &Preset::text(options))
    }

    pub fn rename(&self, name: &str, new_name: &str) -> Result<()> {
        let path = self.file_of(name)?;
        if self.file_of(new_name).is_ok_and(|other| other != path) {
            return Err(Error::Usage(format!("there is already a preset named '{new_name}'")));
        }
        fs::rename(&path, self.new_file(new_name)?).writing(&path)
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let path = self.file_of(name)?;
        fs::remove_file(&path).writing(&path)
    }

    /// Copies a preset file in, and returns the name it got: its file's, with a number if that is taken.
    pub fn import(&self, path: &Path) -> Result<String> {
        let options = Preset::read(path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.trim_end_matches(".preset");
        let mut names = std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem} {number}")));
        let name = names.find(|name| self.find(name).is_err()).unwrap_or_default();
        self.save(&name, &options).map(|()| name)
    }

    pub fn export(&self, name: &str, path: &Path) -> Result<()> {
        super::stored::write_document(path, &Preset::text(&self.find(name)?.options?))
    }

    fn find(&self, name: &str) -> Result<Preset> {
        let presets = self.list();
        let known = presets.iter().map(|preset| preset.name.clone()).collect();
        let found = presets.into_iter().find(|preset| same_name(&preset.name, name));
        found.ok_or_else(|| Error::NoSuchPreset { name: name.into(), known })
    }

    fn files(&self) -> Vec<(String, PathBuf)> {
        let named = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let name = name.strip_suffix(SUFFIX).or(name.strip_suffix(".toml"))?;
            Some((percent_decode_str(name).decode_utf8_lossy().into_owned(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(named).collect();
        files.sort_by_key(|(name, _)| name.to_lowercase());
        files
    }

    fn file_of(&self, name: &str) -> Result<PathBuf> {
        match self.files().into_iter().find(|(known, _)| same_name(known, name)) {
            Some((_, path)) => Ok(path),
            None => Err(self.find(name).err().unwrap_or_else(|| built_in(name))),
        }
    }

    fn new_file(&self, name: &str) -> Result<PathBuf> {
        let mut file = utf8_percent_encode(name.trim(), ESCAPED).to_string();
        if crate::format::is_device_name(&file) {
            file = format!("%{:02X}{}", file.as_bytes()[0], &file[1..]);
        }
        if BUILT_IN.iter().any(|(known, _)| same_name(known, name)) {
            Err(built_in(name))
        } else if file.is_empty() || file.len() > 240 {
            Err(Error::Usage("a preset needs a name, and not a very long one".into()))
        } else {
            Ok(self.folder.join(file + SUFFIX))
        }
    }
}

fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

fn built_in(name: &str) -> Error {
    Error::Usage(format!("the preset '{name}' is built in and cannot be changed; use another name"))
}
