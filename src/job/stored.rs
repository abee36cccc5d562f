//! Options and jobs as TOML, keyed by flag name.

use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::{Input, Job, Options, SETTINGS, Scope, Setting};
use crate::run::{Error, IoContext, Result, address};

/// The version of preset, job and settings files.
const FORMAT: i64 = 1;

impl Options {
    /// The settings of these scopes that differ from their defaults, without secrets.
    pub fn to_table(&self, scopes: &[Scope]) -> Table {
        let options = self.without_secrets();
        let stored = SETTINGS.iter().filter(|setting| scopes.contains(&setting.scope) && !setting.is_default(&options));
        let entry = |setting: &Setting| {
            let mut words = setting.get(&options);
            let value = match setting.input() {
                Input::Switch => Value::Boolean(true),
                Input::List => Value::from(words),
                Input::Choice(_) | Input::Text => match (words[0].parse::<i64>(), words.swap_remove(0)) {
                    (Ok(number), word) if number.to_string() == word => Value::Integer(number),
                    (_, word) => Value::String(word),
                },
            };
            (setting.name.to_string(), value)
        };
        stored.map(entry).collect()
    }

    /// Reads what [`Options::to_table`] wrote, or what a person typed in its likeness.
    pub fn from_table(table: &Table, scopes: &[Scope]) -> Result<Self, String> {
        for name in table.keys() {
            match Setting::named(name) {
                None => return Err(format!("'{name}' is not an option")),
                Some(setting) if !scopes.contains(&setting.scope) => {
                    return Err(format!("'{name}' cannot be stored here"));
                }
                Some(_) => {}
            }
        }
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let mut options = Self::default();
        for setting in SETTINGS {
            let words = match table.get(setting.name) {
                Some(Value::Array(values)) => values.iter().map(word).collect(),
                Some(value) => vec![word(value)],
                None => continue,
            };
            setting.set(&mut options, &words).map_err(|error| error.to_string())?;
        }
        Ok(options)
    }

    /// These options without the open options that look like credentials.
    pub(super) fn without_secrets(&self) -> Self {
        let mut options = self.clone();
        options.read.open_options.retain(|pair| !address::is_secret(&pair.name));
        options
    }
}

const JOB_SCOPES: [Scope; 4] = [Scope::Writer, Scope::Output, Scope::Source, Scope::Job];

impl Job {
    /// Writes the job file, with paths relative to it. Permission to overwrite is not stored.
    pub fn save(&self, path: &Path) -> Result<()> {
        let folder = folder_of(path)?;
        let relative = |path: &PathBuf| -> Result<String> {
            if address::is_url(path) || address::without_secrets(path) != *path {
                return Ok(address::shown(path));
            }
            let path = relative_to(&normalised(path)?, &folder);
            let text =
                path.to_str().ok_or_else(|| Error::Usage(format!("the path {} is not Unicode", path.display())))?;
            Ok(if cfg!(windows) && path.is_relative() { text.replace('\\', "/") } else { text.into() })
        };
        let mut options = self.options.clone();
        options.resources.temp_dir = options.resources.temp_dir.as_ref().map(relative).transpose()?.map(PathBuf::from);
        let sources = self.sources.iter().map(relative).collect::<Result<Vec<_>>>()?;
        let paths = [("sources", Value::from(sources)), ("output", Value::from(relative(&self.output)?))];
        let head = paths.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
        write_document(path, &document(head, options.to_table(&JOB_SCOPES)))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let folder = folder_of(path)?;
        let (table, mut options) = read_document(path, &JOB_SCOPES)?;
        let resolve = |value: &Value| match Path::new(value.as_str()?) {
            url if address::is_url(url) => Some(url.into()),
            path => normalised(&folder.join(path)).ok(),
        };
        let sources = table.get("sources").and_then(|list| list.as_array()?.iter().map(resolve).collect());
        let (Some(sources), Some(output)) = (sources, table.get("output").and_then(resolve)) else {
            return Err(Error::StoredFile {
                path: path.into(),
                reason: "is not a job: it needs 'sources' and 'output'".into(),
            });
        };
        options.resources.temp_dir = options.resources.temp_dir.map(|dir| normalised(&folder.join(dir))).transpose()?;
        Ok(Self { sources, output, options })
    }
}

/// The text of a stored file: its format, its own keys, then the options.
pub fn document(head: Table, options: Table) -> String {
    let mut table = Table::from_iter([("format".to_string(), Value::Integer(FORMAT))]);
    table.extend(head);
    table.insert("options".into(), Value::Table(options));
    table.to_string()
}

/// A stored file's top-level keys and its options.
pub fn read_document(path: &Path, scopes: &[Scope]) -> Result<(Table, Options)> {
    let refuse = |reason: String| Error::StoredFile { path: path.into(), reason };
    let damaged = |cause: &str| refuse(format!("is damaged, and was left as it is: {}", cause.trim()));
    let bytes = fs::read(path).reading(path)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let table: Table = text.parse().map_err(|cause: toml::de::Error| {
        let line = cause.span().map_or(1, |span| text.as_bytes()[..span.start].split(|byte| *byte == b'\n').count());
        damaged(&format!("{} on line {line}", cause.message()))
    })?;
    match table.get("format").and_then(Value::as_integer) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            return Err(refuse(format!("was saved by a newer version (format {newer}), and was left as it is")));
        }
        _ => return Err(damaged(&format!("it has no line 'format = {FORMAT}'"))),
    }
    if let Some(stray) = table.keys().find(|key| Setting::named(key).is_some()) {
        return Err(damaged(&format!("'{stray}' belongs under the line [options]")));
    }
    let options = table.get("options").and_then(Value::as_table).ok_or_else(|| damaged("it has no [options]"))?;
    let options = Options::from_table(options, scopes).map_err(|cause| damaged(&cause))?;
    Ok((table, options))
}

/// Writes a job or a preset where the user says. It replaces another, but never data that a slip of the hand named.
pub(super) fn write_document(path: &Path, text: &str) -> Result<()> {
    const LARGEST_DOCUMENT: u64 = 16 << 20;
    let is_document = || {
        fs::read_to_string(path)
            .ok()?
            .parse::<Table>()
            .ok()?
            .get("format")?
            .as_integer()
            .filter(|format| *format <= FORMAT)
    };
    match fs::metadata(path).map_or(0, |metadata| metadata.len()) {
        size if size == 0 || size < LARGEST_DOCUMENT && is_document().is_some() => write_atomically(path, text),
        _ => Err(Error::StoredFile {
            path: path.into(),
            reason: "is not a job or a preset of this version, so it is not replaced".into(),
        }),
    }
}

/// Replaces a small file in one step, so that a crash never leaves half of it.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let folder = folder_of(path)?;
    let write = || -> std::io::Result<()> {
        fs::create_dir_all(&folder)?;
        // Made by `File::create_new`, so that it gets the usual permissions and not a temporary file's.
        let mut file =
            tempfile::Builder::new().prefix(".gpw-draft-").make_in(&folder, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().writing(path)
}

fn folder_of(path: &Path) -> Result<PathBuf> {
    Ok(normalised(path)?.parent().map(PathBuf::from).unwrap_or_default())
}

/// An absolute path without `.` or `..`.
fn normalised(path: &Path) -> Result<PathBuf> {
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path).reading(path)?.components() {
        match part {
            Component::ParentDir => {
                // Above a link lies its target's parent, not its own.
                if plain.is_symlink() {
                    plain = plain.canonicalize().reading(path)?;
                }
                plain.pop();
            }
            part => plain.push(part),
        }
    }
    Ok(plain)
}

fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    let climb = folder.ancestors().enumerate().find_map(|(steps, above)| Some((steps, path.strip_prefix(above).ok()?)));
    match climb {
        // `..` out of a linked folder would lead elsewhere, so such a path stays absolute.
        Some((steps, rest)) if !folder.ancestors().take(steps).any(Path::is_symlink) => {
            let relative: PathBuf = std::iter::repeat_n(Component::ParentDir, steps).chain(rest.components()).collect();
            if relative.as_os_str().is_empty() { ".".into() } else { relative }
        }
        _ => path.into(),
    }
}
