//! Folder names for partition values, and Hive names read back.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use percent_encoding::percent_decode_str;

use crate::job::FolderStyle;
use crate::values::names::folded;

pub const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const HIVE_EMPTY: &str = "__EMPTY__";
const FORBIDDEN: &str = r#"<>:"/\|?*"#;

/// Whether Windows takes the name for a device, with any suffix.
pub fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
    let numbered = |prefix| {
        stem.strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.chars().count() == 1 && rest.chars().all(char::is_numeric))
    };
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str()) || numbered("COM") || numbered("LPT")
}

/// A name's characters, each marked with whether it is written as `%XX`.
#[derive(Clone)]
struct Spelling(Vec<(char, bool)>);

impl Spelling {
    fn new(text: &str, escape: impl Fn(char) -> bool) -> Self {
        Self(text.chars().map(|c| (c, c.is_control() || escape(c))).collect())
    }

    fn escape_first_if(mut self, condition: bool) -> Self {
        self.0.iter_mut().take(usize::from(condition)).for_each(|(_, escaped)| *escaped = true);
        self
    }

    /// Windows drops a final dot or space, and wildcards take a folder named `x.parquet` for a file.
    fn guard_end(mut self, text: &str) -> Self {
        let suffix = if text.to_ascii_lowercase().ends_with(".parquet") {
            ".parquet".len()
        } else {
            usize::from(text.ends_with(['.', ' ']))
        };
        if let Some(at) = self.0.len().checked_sub(suffix).filter(|_| suffix > 0) {
            self.0[at].1 = true;
        }
        self
    }

    /// Escapes one more character: ASCII letters first, since Spark garbles escaped UTF-8.
    fn escape_another(&mut self) -> bool {
        let next = [true, false].into_iter().find_map(|ascii| {
            self.0
                .iter()
                .position(|(c, escaped)| !escaped && if ascii { c.is_ascii_alphabetic() } else { !c.is_ascii() })
        });
        next.inspect(|at| self.0[*at].1 = true).is_some()
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for &(c, escaped) in &self.0 {
            match escaped {
                true => {
                    c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| write!(text, "%{byte:02X}").unwrap_or_default())
                }
                false => text.push(c),
            }
        }
        text
    }
}

/// A name that every disk accepts and no reader skips, with as little escaped as that allows.
fn plain(text: &str, also: &str) -> Spelling {
    Spelling::new(text, |c| FORBIDDEN.contains(c) || also.contains(c)).escape_first_if(text.starts_with(['_', '.']))
}

/// A layer's name as the name of its file or dataset.
pub fn file_name(layer: &str) -> String {
    const ROOM: usize = 200;
    let mut name = segment(if layer.is_empty() { "layer" } else { layer }).text();
    name.truncate(name.floor_char_boundary(ROOM));
    name
}

/// The path of a partition's file in its dataset.
pub fn part_path(folder: &str, number: u64) -> String {
    format!("{folder}{}part-{number:05}.parquet", if folder.is_empty() { "" } else { "/" })
}

/// A part's path with a mark in its name, which keeps one commit's files apart from all others.
pub fn marked(path: &str, mark: &str) -> String {
    path.rsplit_once("part-").map_or(path.into(), |(folder, number)| format!("{folder}part-{mark}-{number}"))
}

fn segment(text: &str) -> Spelling {
    plain(text, "=").escape_first_if(is_device_name(text)).guard_end(text)
}

/// The folders for one Directory value. Its slashes nest, unless that would leave a folder without a name.
fn directory(value: &str) -> Vec<Spelling> {
    let parts: Vec<&str> = value.split(['/', '\\']).collect();
    if parts.contains(&"") { vec![segment(value)] } else { parts.into_iter().map(segment).collect() }
}

fn hive(value: &str, null_name: Option<&str>) -> Spelling {
    let is_marker =
        ["NULL", HIVE_NULL, HIVE_EMPTY].into_iter().chain(null_name).any(|marker| marker.eq_ignore_ascii_case(value));
    Spelling::new(value, |c| c.is_ascii() && !c.is_ascii_alphanumeric() && !"-_.~".contains(c))
        .escape_first_if(is_marker)
        .guard_end(value)
}

/// Reads a Hive folder name as its key and value.
pub fn parse_hive(folder: &str, null_name: Option<&str>) -> Option<(String, Option<String>)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let is_null = value == HIVE_NULL || value == "NULL" || null_name.is_some_and(|name| value == null_spelling(name));
    Some((decoded(key), (!is_null).then(|| if value == HIVE_EMPTY { String::new() } else { decoded(value) })))
}

fn null_spelling(name: &str) -> String {
    Spelling::new(name, |c| FORBIDDEN.contains(c) || "=% ".contains(c)).guard_end(name).text()
}

/// Names the folders of one dataset, keeping apart those that a disk blind to case or normal form would join.
pub struct FolderNames {
    style: FolderStyle,
    null_name: Option<String>,
    /// Every path given out or found on disk, by how such a disk sees it.
    taken: HashMap<String, String>,
    /// Paths that were on disk before, which a value takes again even if a plainer one has come free.
    existing: HashSet<String>,
}

impl FolderNames {
    /// `existing` holds the folders that the dataset already has, as paths with `/`.
    pub fn new(style: FolderStyle, null_name: Option<String>, existing: impl IntoIterator<Item = String>) -> Self {
        let with_parents = |path: String| {
            path.match_indices('/').map(|(at, _)| path[..at].to_string()).chain([path.clone()]).collect::<Vec<_>>()
        };
        let existing: HashSet<String> = existing.into_iter().flat_map(with_parents).collect();
        Self { style, null_name, taken: existing.iter().map(|path| (folded(path), path.clone())).collect(), existing }
    }

    /// The path, with `/`, of the partition that has these values for these keys.
    pub fn path<'a>(&mut self, levels: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> String {
        let mut path = String::new();
        for (key, value) in levels {
            let null_name = self.null_name.as_deref();
            let verbatim = |text: &str| vec![Spelling::new(text, |_| false)];
            let (prefix, spellings) =
                match self.style {
                    FolderStyle::Hive => {
                        let value = match value {
                            None => verbatim(&null_name.map_or(HIVE_NULL.into(), null_spelling)),
                            Some("") => verbatim(HIVE_EMPTY),
                            Some(value) => vec![hive(value, null_name)],
                        };
                        (plain(key, "=%").text() + "=", value)
                    }
                    FolderStyle::Directory => (
                        String::new(),
                        directory(value.map_or(null_name.unwrap_or("(null)"), |text| {
                            if text.is_empty() { "(empty)" } else { text }
                        })),
                    ),
                };
            for spelling in spellings {
                path = self.claim(&format!("{path}{}{prefix}", if path.is_empty() { "" } else { "/" }), spelling);
            }
        }
        path
    }

    fn claim(&mut self, prefix: &str, first: Spelling) -> String {
        let another =
            |spelling: &Spelling| Some(spelling.clone()).and_then(|mut next| next.escape_another().then_some(next));
        let paths = || {
            std::iter::successors(Some(first.clone()), another)
                .take(64)
                .map(|spelling| format!("{prefix}{}", spelling.text()))
        };
        let known = (!self.existing.is_empty()).then(|| paths().find(|path| self.existing.contains(path))).flatten();
        let fully_escaped =
            || format!("{prefix}{}", Spelling(first.0.iter().map(|(c, _)| (*c, true)).collect()).text());
        known
            .or_else(|| paths().find(|path| self.taken.entry(folded(path)).or_insert_with(|| path.clone()) == path))
            .unwrap_or_else(fully_escaped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(style: FolderStyle, values: &[Option<&str>]) -> Vec<String> {
        let mut folders = FolderNames::new(style, None, []);
        values.iter().map(|value| folders.path([("k", *value)])).collect()
    }

    #[test]
    fn values_get_their_documented_names() {
        let table = [
            (Some("John Smith"), "k=John%20Smith", "John Smith"),
            (Some("2023\\01\\02"), "k=2023%5C01%5C02", "2023/01/02"),
            (Some("Zürich"), "k=Zürich", "Zürich"),
            (None, "k=__HIVE_DEFAULT_PARTITION__", "(null)"),
            (Some(""), "k=__EMPTY__", "(empty)"),
            (Some("NULL"), "k=%4EULL", "NULL"),
            (Some("Paris"), "k=Paris", "Paris"),
            (Some("paris"), "k=%70aris", "%70aris"),
            (Some("../up"), "k=..%2Fup", "%2E%2E/up"),
            (Some("/abs"), "k=%2Fabs", "%2Fabs"),
            (Some("con.txt"), "k=con.txt", "%63on.txt"),
            (Some("a=b."), "k=a%3Db%2E", "a%3Db%2E"),
            (Some("x.parquet"), "k=x%2Eparquet", "x%2Eparquet"),
        ];
        let values = table.map(|row| row.0);
        assert_eq!(names(FolderStyle::Hive, &values), table.map(|row| row.1));
        assert_eq!(names(FolderStyle::Directory, &values), table.map(|row| row.2));
    }

    #[test]
    fn an_appended_value_finds_its_old_folder() {
        let mut folders = FolderNames::new(FolderStyle::Hive, None, ["k=%70aris".into(), "k=Rome".into()]);
        assert_eq!(
            [folders.path([("k", Some("paris"))]), folders.path([("k", Some("rome"))])],
            ["k=%70aris", "k=%72ome"]
        );
    }

    #[test]
    fn any_value_reads_back_and_stays_apart_and_inside() {
        let pieces = [
            "a",
            "A",
            "é",
            "e\u{301}",
            "É",
            "/",
            "\\",
            ".",
            "_",
            "%",
            "41",
            " ",
            "=",
            ":",
            "\n",
            "null",
            "CON",
            "__EMPTY__",
            "ß",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        let values: HashSet<String> =
            (0..4000).map(|_| (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()).collect();
        let values: Vec<Option<&str>> = values.iter().map(|value| Some(value.as_str())).chain([None]).collect();
        let hive = names(FolderStyle::Hive, &values);
        assert_eq!(hive.iter().map(|name| folded(name)).collect::<HashSet<_>>().len(), values.len());
        for (name, value) in hive.iter().zip(&values) {
            assert_eq!(parse_hive(name, None), Some(("k".into(), value.map(String::from))));
        }
        for part in names(FolderStyle::Directory, &values).iter().flat_map(|path| path.split('/')) {
            let unsafe_name =
                part.is_empty() || part.starts_with(['.', '_']) || part.ends_with(['.', ' ']) || is_device_name(part);
            assert!(
                !unsafe_name && !part.contains(|c: char| FORBIDDEN.contains(c) || c == '=' || c.is_control()),
                "{part}"
            );
        }
    }
}
