//! A job as the `gpw` command that repeats it.

use std::path::PathBuf;

use super::{Input, Job, Options, SETTINGS};

/// A way of quoting words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    pub fn quote(self, word: &str) -> String {
        // PowerShell splits an unquoted `-a=1.5` or `a,b`, and reads `1MB` as a number.
        let also_safe = if self == Self::Posix { "-_=./:,+" } else { "-" };
        let numeric = self == Self::PowerShell && word.starts_with(|c: char| c.is_ascii_digit());
        if !word.is_empty() && !numeric && word.chars().all(|c| c.is_ascii_alphanumeric() || also_safe.contains(c)) {
            return word.into();
        }
        match self {
            Self::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            Self::PowerShell => {
                // It takes typographic quotes for plain ones, so those are doubled too.
                let doubled = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
            }
        }
    }
}

impl Options {
    /// The flags for the options that are not at their defaults, without secrets.
    pub fn flags(&self) -> Vec<String> {
        let (options, mut words) = (self.without_secrets(), Vec::new());
        for setting in SETTINGS.iter().filter(|setting| !setting.is_default(&options)) {
            for value in setting.get(&options) {
                match setting.input() {
                    Input::Switch => words.push(format!("--{}", setting.name)),
                    _ if value.starts_with('-') => words.push(format!("--{}={value}", setting.name)),
                    _ => words.extend([format!("--{}", setting.name), value]),
                }
            }
        }
        words
    }
}

impl Job {
    /// The arguments of `gpw` for this job, without secrets.
    pub fn arguments(&self) -> Vec<String> {
        let path = |path: &PathBuf| {
            let text = crate::run::address::shown(path);
            if text.starts_with('-') { format!("./{text}") } else { text }
        };
        let paths = self.sources.iter().chain([&self.output]).map(path);
        std::iter::once("convert".into()).chain(paths).chain(self.options.flags()).collect()
    }

    /// The whole command line, quoted for `shell`.
    pub fn command(&self, shell: Shell) -> String {
        self.arguments().iter().fold("gpw".into(), |line, word| format!("{line} {}", shell.quote(word)))
    }
}
