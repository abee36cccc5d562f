//! Column and file names: finding the one that a user means, and keeping all of them apart.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::run::{Error, Result};

/// A name as readers and disks that are blind to case and to Unicode normal form see it.
pub fn folded(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_uppercase().to_lowercase().nfc().collect() }
}

/// The position of the name that is exactly `wanted`, or else of the only one that is so in another letter case.
pub fn position<S: AsRef<str>>(names: &[S], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name.as_ref() == wanted).or_else(|| {
        let wanted = folded(wanted.trim());
        let mut alike = (0..names.len()).filter(|at| folded(names[*at].as_ref()) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// Like [`position`], with an error that lists the columns.
pub fn column<S: AsRef<str>>(names: &[S], wanted: &str, purpose: &'static str) -> Result<usize> {
    let known = || names.iter().map(|name| name.as_ref().into()).collect();
    position(names, wanted).ok_or_else(|| Error::NoSuchColumn { name: wanted.into(), purpose, known: known() })
}

/// Each name in lists such as `a,b`, with its [`position`]. A text is not split if it is a name as a whole,
/// or holds none.
fn look_up<'a, S: AsRef<str>>(lists: &'a [String], names: &[S]) -> Vec<(&'a str, Option<usize>)> {
    // Lists may be as long as the names, and mostly spell them exactly.
    let exact: HashMap<&str, usize> =
        names.iter().map(S::as_ref).enumerate().rev().map(|(at, name)| (name, at)).collect();
    let find = |wanted: &'a str| (wanted, exact.get(wanted).copied().or_else(|| position(names, wanted)));
    let split = |list: &'a String| match find(list) {
        whole @ (_, None) => {
            let parts: Vec<_> = list.split(',').map(|name| find(name.trim())).collect();
            if parts.iter().any(|(_, at)| at.is_some()) { parts } else { vec![whole] }
        }
        whole => vec![whole],
    };
    lists.iter().flat_map(split).collect()
}

/// The positions of the names that the lists hold, in their order there.
pub fn listed<S: AsRef<str>>(lists: &[String], names: &[S]) -> Vec<usize> {
    look_up(lists, names).into_iter().filter_map(|(_, at)| at).collect()
}

/// Like [`listed`], with an error for anything else in the lists.
pub fn all_listed<S: AsRef<str>>(lists: &[String], names: &[S], purpose: &'static str) -> Result<Vec<usize>> {
    look_up(lists, names).into_iter().map(|(name, at)| at.map_or_else(|| column(names, name, purpose), Ok)).collect()
}

/// What the lists hold besides these names.
pub fn unknown<S: AsRef<str>>(lists: &[String], names: &[S]) -> Vec<String> {
    look_up(lists, names).into_iter().filter(|(_, at)| at.is_none()).map(|(name, _)| name.into()).collect()
}

/// Hands out names that differ even to a reader that ignores case.
#[derive(Default)]
pub struct UniqueNames(HashSet<String>);

impl UniqueNames {
    pub fn besides<S: AsRef<str>>(taken: impl IntoIterator<Item = S>) -> Self {
        Self(taken.into_iter().map(|name| folded(name.as_ref())).collect())
    }

    /// The name itself if it is free, or else with the first free suffix.
    pub fn claim(&mut self, name: &str) -> String {
        let mut candidates = std::iter::once(name.to_string()).chain((1..).map(|number| format!("{name}_{number}")));
        candidates.find(|candidate| self.0.insert(folded(candidate))).unwrap_or_default()
    }

    /// Claims all of `names`, so that no suffix takes a name that a later one has by right.
    pub fn claim_all(&mut self, names: &[String]) -> Vec<String> {
        let first: Vec<bool> = names.iter().map(|name| self.0.insert(folded(name))).collect();
        names.iter().zip(first).map(|(name, first)| if first { name.clone() } else { self.claim(name) }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_keeps_its_name_and_suffixes_take_nobody_s() {
        let names = ["name", "Name", "name_1", "NAME"].map(String::from);
        assert_eq!(UniqueNames::default().claim_all(&names), ["name", "Name_2", "name_1", "NAME_3"]);
        assert_eq!(
            [position(&names, "NAME"), position(&names, "nAme"), position(&names, "Name_1")],
            [Some(3), None, Some(2)]
        );
    }
}
