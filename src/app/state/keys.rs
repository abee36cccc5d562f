//! Partition keys as the window words them.

use arrow_schema::{DataType, Field};
use geoparquet_writer::job::{Key, TimeUnit, Word};

use super::State;

/// A kind of key that goes by place. Its word is `prefix:NUMBER`.
pub struct AreaKey {
    prefix: &'static str,
    pub title: &'static str,
    /// What its number is.
    pub unit: &'static str,
    usual: &'static str,
}

static AREA_KEYS: [AreaKey; 4] = [
    AreaKey { prefix: "kdtree", title: "Area: balanced cells", unit: "rows each", usual: "100000" },
    AreaKey { prefix: "h3", title: "Area: H3 hexagons", unit: "resolution", usual: "3" },
    AreaKey { prefix: "quadkey", title: "Area: quadkey tiles", unit: "zoom", usual: "6" },
    AreaKey { prefix: "z2", title: "Area: Z2 grid", unit: "bits", usual: "8" },
];

impl AreaKey {
    /// The kind of a key's word, and its number as it is typed so far.
    pub fn of(word: &str) -> Option<(&'static Self, &str)> {
        let (prefix, number) = word.split_once(':')?;
        Some((AREA_KEYS.iter().find(|kind| kind.prefix.eq_ignore_ascii_case(prefix))?, number))
    }

    pub fn word(&self, number: &str) -> String {
        format!("{}:{}", self.prefix, number.trim())
    }
}

pub fn key_title(word: &str) -> String {
    match (AreaKey::of(word), Key::from_word(word)) {
        (Some((kind, _)), _) => kind.title.into(),
        (_, Ok(Key::Time(unit, column))) => format!("{column} by {unit}"),
        _ => word.into(),
    }
}

fn time_units(field: &Field) -> &'static [TimeUnit] {
    use TimeUnit::*;
    match field.data_type() {
        DataType::Date32 => &[Year, Month, Day],
        DataType::Timestamp(..) => &[Year, Month, Day, Hour],
        _ => &[],
    }
}

impl State {
    /// The words of the keys that suit the selected layer, likeliest first.
    pub fn suitable_keys(&self) -> Vec<String> {
        let Some(schema) = self.focus().map(|focus| &focus.estimate.output.schema) else { return Vec::new() };
        let names_folders =
            |held: &DataType| !held.is_nested() && !matches!(held, DataType::Binary | DataType::FixedSizeBinary(_));
        let fields = || schema.attributes.iter().filter(|field| names_folders(field.data_type()));
        let dated = fields()
            .flat_map(|field| time_units(field).iter().map(|unit| Key::Time(*unit, field.name().clone()).to_word()));
        // A folder for each measurement or instant is rarely wanted.
        let (unlikely, plain): (Vec<_>, Vec<_>) =
            fields().partition(|field| field.data_type().is_floating() || !time_units(field).is_empty());
        let [plain, unlikely] = [plain, unlikely].map(|fields| fields.into_iter().map(|field| field.name().clone()));
        let areas = AREA_KEYS.iter().filter(|_| !schema.geometries.is_empty()).map(|kind| kind.word(kind.usual));
        dated.chain(plain).chain(areas).chain(unlikely).collect()
    }
}
