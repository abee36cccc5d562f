//! One option, described well enough for any front to show, read and store it.

use super::{Options, SETTINGS, Word};
use crate::run::{Error, Result, address};

/// The heading that an option stands under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    Writer,
    Dataset,
    ExistingData,
    Source,
    Coordinates,
    Columns,
    Filter,
    Tuning,
    Resources,
    Cloud,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Writer => "File format",
            Self::Dataset => "Dataset",
            Self::ExistingData => "Existing data",
            Self::Source => "Reading",
            Self::Coordinates => "Coordinates",
            Self::Columns => "Columns",
            Self::Filter => "Filter",
            Self::Tuning => "Tuning",
            Self::Resources => "Resources",
            Self::Cloud => "Cloud",
        }
    }
}

/// How long an option's value should live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Suits any source, so the window remembers it.
    Writer,
    /// Shapes the output of one job. Stored in presets, but never remembered unasked.
    Output,
    /// Describes one source. Stored in presets, but never remembered unasked.
    Source,
    /// Stored in a job file, but never in a preset.
    Job,
    /// Permission to destroy data, which is given anew each time.
    Consent,
}

/// The shape of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Switch,
    Choice(&'static [&'static str]),
    Text,
    /// Any number of words.
    List,
}

pub(super) struct Access {
    pub input: Input,
    pub get: fn(&Options) -> Vec<String>,
    pub set: fn(&mut Options, &[String]) -> Result<(), String>,
}

pub struct Setting {
    /// The flag without its dashes, and the key in a preset.
    pub name: &'static str,
    /// Its name in the window.
    pub label: &'static str,
    /// What stands for its value in help text.
    pub placeholder: &'static str,
    /// One sentence, shared by the flag and the tooltip.
    pub help: &'static str,
    pub group: Group,
    pub scope: Scope,
    pub(super) access: Access,
}

impl Setting {
    pub fn named(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.name == name)
    }

    pub fn input(&self) -> Input {
        self.access.input
    }

    /// The value as words: none when unset or off, and `true` for a switch that is on.
    pub fn get(&self, options: &Options) -> Vec<String> {
        (self.access.get)(options)
    }

    /// Checks and sets the value. No words mean the default. On an error nothing changes.
    pub fn set(&self, options: &mut Options, words: &[String]) -> Result<()> {
        let default = self.default();
        let words = if words.is_empty() { &default } else { words };
        (self.access.set)(options, words).map_err(|reason| Error::InvalidOption {
            option: self.name,
            value: address::scrubbed(&words.join(" ")),
            reason,
        })
    }

    pub fn default(&self) -> Vec<String> {
        self.get(&Options::default())
    }

    pub fn is_default(&self, options: &Options) -> bool {
        self.get(options) == self.default()
    }
}

/// A field of [`Options`], as words.
pub(super) trait Value: Sized {
    const INPUT: Input;

    fn to_words(&self) -> Vec<String>;
    fn from_words(words: &[String]) -> Result<Self, String>;
}

impl Value for bool {
    const INPUT: Input = Input::Switch;

    fn to_words(&self) -> Vec<String> {
        self.then(|| "true".into()).into_iter().collect()
    }

    fn from_words(words: &[String]) -> Result<Self, String> {
        match words {
            [] => Ok(false),
            [word] => word.parse().map_err(|_| "use true or false".into()),
            _ => Err("use true or false".into()),
        }
    }
}

impl<T: Word> Value for T {
    const INPUT: Input = if T::CHOICES.is_empty() { Input::Text } else { Input::Choice(T::CHOICES) };

    fn to_words(&self) -> Vec<String> {
        vec![self.to_word()]
    }

    fn from_words(words: &[String]) -> Result<Self, String> {
        match words {
            [word] if word.is_empty() => Err("it is empty".into()),
            [word] => T::from_word(word),
            _ => Err("it takes one value".into()),
        }
    }
}

impl<T: Word> Value for Option<T> {
    const INPUT: Input = T::INPUT;

    fn to_words(&self) -> Vec<String> {
        self.iter().map(T::to_word).collect()
    }

    fn from_words(words: &[String]) -> Result<Self, String> {
        if words.is_empty() { Ok(None) } else { T::from_words(words).map(Some) }
    }
}

impl<T: Word> Value for Vec<T> {
    const INPUT: Input = Input::List;

    fn to_words(&self) -> Vec<String> {
        self.iter().map(T::to_word).collect()
    }

    fn from_words(words: &[String]) -> Result<Self, String> {
        words.iter().map(|word| T::from_word(word)).collect()
    }
}
