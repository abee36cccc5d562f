//! Layouts that hurt readers.

use arrow_schema::DataType;

use super::Partitions;
use crate::format::FileSchema;
use crate::job::FolderStyle;
use crate::run::{NoteKind, Notes};

const MANY_FILES: usize = 1000;
const TINY_FILE_BYTES: u64 = 1_000_000;
/// Snowflake and others refuse footers of about this size.
const LARGE_FOOTER_BYTES: u64 = 15_000_000;

/// Advice on files of these sizes, whose largest footer has this size.
pub fn file_advice(mut sizes: Vec<u64>, footer_bytes: u64) -> Notes {
    let mut notes = Notes::default();
    sizes.sort_unstable();
    if let Some(&median_bytes) =
        sizes.get(sizes.len() / 2).filter(|median| **median < TINY_FILE_BYTES && sizes.len() >= MANY_FILES)
    {
        notes.count(sizes.len(), || NoteKind::TinyFiles { median_bytes });
    }
    if footer_bytes > LARGE_FOOTER_BYTES {
        notes.state(NoteKind::LargeFooter { bytes: footer_bytes });
    }
    notes
}

impl Partitions {
    /// Advice on the values of Hive keys.
    pub fn advice(&self, schema: &FileSchema) -> Notes {
        let mut notes = Notes::default();
        let tree = self.keys().tree().map(|(level, _)| level);
        for (at, level) in
            self.keys().levels.iter().enumerate().filter(|(at, _)| self.style == FolderStyle::Hive && Some(*at) != tree)
        {
            let values = || self.tuples.iter().map(|tuple| tuple[at].as_deref());
            let is_text = self
                .keys()
                .columns()
                .any(|(level, column)| level == at && *schema.attributes[column].data_type() == DataType::Utf8);
            let padded = values().flatten().find(|value| {
                value.len() > 1 && value.starts_with('0') && value.bytes().all(|byte| byte.is_ascii_digit())
            });
            let all_numbers =
                values().flatten().next().filter(|_| values().flatten().all(|value| value.parse::<f64>().is_ok()));
            if let Some(example) = padded.or(all_numbers).filter(|_| is_text) {
                notes.state(NoteKind::NumericLookingKey { key: level.name.clone(), example: example.into() });
            }
            if values().any(|value| value.is_none_or(str::is_empty)) {
                notes.state(NoteKind::NullKey { key: level.name.clone() });
            }
        }
        notes
    }
}
