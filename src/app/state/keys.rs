//! Partition keys as the window words them.

use arrow_schema::{DataType, Field};
use geoparquet_writer::Error;
use geoparquet_writer::job::{Key, TimeUnit, Word};

use super::State;
use super::preview::Focus;

/// A kind of key that goes by place. Its word is `prefix:NUMBER`.
pub struct AreaKey {
    prefix: &'static str,
    pub title: &'static str,
    /// What its number is.
    pub unit: &'static str,
    /// The number that cuts a layer into parts of about these rows and this many degrees across.
    fitting: fn(f64, f64) -> f64,
}

/// How often the world is halved to give cells of this width.
fn halvings(degrees: f64) -> f64 {
    (360.0 / degrees).log2().floor().clamp(1.0, 16.0)
}

static AREA_KEYS: [AreaKey; 4] = [
    AreaKey {
        prefix: "kdtree",
        title: "Area: balanced cells",
        unit: "rows each",
        fitting: |rows, _| 10f64.powf(rows.max(1.0).log10().round()),
    },
    // The largest hexagons are about 20° across, and each finer one has a seventh of the area.
    AreaKey {
        prefix: "h3",
        title: "Area: H3 hexagons",
        unit: "resolution",
        fitting: |_, degrees| (20.0 / degrees).log(7f64.sqrt()).floor().clamp(0.0, 12.0),
    },
    AreaKey { prefix: "quadkey", title: "Area: quadkey tiles", unit: "zoom", fitting: |_, degrees| halvings(degrees) },
    AreaKey { prefix: "z2", title: "Area: Z2 grid", unit: "bits", fitting: |_, degrees| 2.0 * halvings(degrees) },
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

/// A key of each kind that goes by place, sized to the layer. None for a layer without geometry.
fn area_keys(focus: &Focus) -> Vec<String> {
    const ROWS_IN_A_PART: f64 = 250_000.0;
    let Some(scene) = &focus.scene else { return Vec::new() };
    let rows = focus.estimate.rows as f64;
    let parts = (rows / ROWS_IN_A_PART).clamp(4.0, 256.0);
    let across = (scene.extent.xmax - scene.extent.xmin).max(scene.extent.ymax - scene.extent.ymin);
    let degrees = if scene.in_degrees && across > 0.0 { across / parts.sqrt() } else { 5.0 };
    AREA_KEYS.iter().map(|kind| kind.word(&((kind.fitting)(rows / parts, degrees) as u64).to_string())).collect()
}

impl State {
    /// The words of the keys that suit the selected layer, likeliest first.
    pub fn suitable_keys(&self) -> Vec<String> {
        let Some(focus) = self.focus() else { return Vec::new() };
        let schema = &focus.estimate.output.schema;
        let names_folders =
            |held: &DataType| !held.is_nested() && !matches!(held, DataType::Binary | DataType::FixedSizeBinary(_));
        let fields = || schema.attributes.iter().filter(|field| names_folders(field.data_type()));
        let dated = fields()
            .flat_map(|field| time_units(field).iter().map(|unit| Key::Time(*unit, field.name().clone()).to_word()));
        // A folder for each measurement or instant is rarely wanted.
        let (unlikely, plain): (Vec<_>, Vec<_>) =
            fields().partition(|field| field.data_type().is_floating() || !time_units(field).is_empty());
        let [plain, unlikely] = [plain, unlikely].map(|fields| fields.into_iter().map(|field| field.name().clone()));
        dated.chain(plain).chain(area_keys(focus)).chain(unlikely).collect()
    }

    /// The key that a plan fails on, if the layer lacks its column or has the wrong kind.
    pub(super) fn key_at_fault(&self, error: &Error) -> Option<String> {
        let is_meant = |word: &String| match (error, Key::from_word(word)) {
            (Error::UnsuitableKey { key, .. }, _) => key == word,
            (Error::NoSuchColumn { name, .. }, Ok(Key::Column(column) | Key::Time(_, column))) => *name == column,
            _ => false,
        };
        self.value("partition-by").into_iter().find(is_meant)
    }

    pub fn remove_key(&mut self, word: &str) {
        let others: Vec<String> = self.value("partition-by").into_iter().filter(|key| key != word).collect();
        self.set("partition-by", &others);
    }
}
