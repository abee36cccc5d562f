//! Partition keys: checking them against the columns, and working out their values for a batch.

use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, UInt32Array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, TimeUnit as Tick};
use jiff::tz::TimeZone;

use crate::format::FileSchema;
use crate::geometry::{Rect, Transform, cells};
use crate::job::{Key, Options, TimeUnit, Word};
use crate::run::{Error, Result};
use crate::values::cast::arrow_cast;
use crate::values::names::{self, UniqueNames};
use crate::values::{Rows, as_text, type_name};

const TIME_UNITS: [TimeUnit; 4] = [TimeUnit::Year, TimeUnit::Month, TimeUnit::Day, TimeUnit::Hour];

/// One level of folders.
pub struct Level {
    pub name: String,
    /// The key that it comes from. A time key gives a level for each unit.
    pub key: Key,
    source: Source,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Column(usize),
    Time(TimeUnit, usize),
    Grid,
    Tree,
}

pub struct Keys {
    pub levels: Vec<Level>,
    /// With their columns' exact names.
    pub keys: Vec<Key>,
    zone: TimeZone,
    to_wgs84: Option<Transform>,
}

/// The distinct values of the keys in a batch, and which of them each row has. A tree's value is left null.
#[derive(Default)]
pub struct BatchKeys {
    pub tuples: Vec<Vec<Option<String>>>,
    pub of_row: Vec<u32>,
}

impl Keys {
    pub fn resolve(options: &Options, schema: &FileSchema, origin: &str) -> Result<Self> {
        let columns = schema.attribute_names();
        let mut resolved = Self { levels: Vec::new(), keys: Vec::new(), zone: options.read.zone(), to_wgs84: None };
        let mut free = UniqueNames::besides(
            columns
                .iter()
                .copied()
                .chain(schema.geometries.iter().map(|column| column.name.as_str()))
                .chain(schema.coverings.iter().map(String::as_str)),
        );
        for word in options.partition.iter().flat_map(|partition| &partition.keys) {
            let parsed =
                if columns.contains(&word.as_str()) { Ok(Key::Column(word.clone())) } else { Key::from_word(word) };
            let key = parsed.map_err(|reason| Error::InvalidOption {
                option: "partition-by",
                value: word.clone(),
                reason,
            })?;
            let (key, levels) = resolved.levels_of(key, schema, origin)?;
            let before = resolved.levels.len();
            for (name, source) in levels {
                // Finer time keys go on from the coarser ones above them.
                if !resolved
                    .levels
                    .iter()
                    .any(|level| level.source == source && (source != Source::Grid || level.key == key))
                {
                    let name = if matches!(source, Source::Column(_)) { name } else { free.claim(&name) };
                    resolved.levels.push(Level { name, key: key.clone(), source });
                }
            }
            if resolved.levels.len() == before {
                return Err(Error::InvalidOption {
                    option: "partition-by",
                    value: word.clone(),
                    reason: "an earlier key already covers it".into(),
                });
            }
            resolved.keys.push(key);
        }
        Ok(resolved)
    }

    fn levels_of(&mut self, key: Key, schema: &FileSchema, origin: &str) -> Result<(Key, Vec<(String, Source)>)> {
        let unsuitable =
            |reason: String, instead: String| Err(Error::UnsuitableKey { key: key.to_word(), reason, instead });
        let column = |name: &str| {
            names::column(&schema.attribute_names(), name, "to partition by")
                .map(|index| (index, &schema.attributes[index]))
        };
        let of_type = |wanted: fn(&DataType) -> bool| {
            schema.attributes.iter().find(|field| wanted(field.data_type())).map(|field| field.name().clone())
        };
        let spatial = |name: &str, source| Ok((key.clone(), vec![(name.into(), source)]));
        match &key {
            Key::Column(name) if schema.geometries.iter().any(|column| column.name == *name) => {
                unsuitable("it is the geometry".into(), "kdtree:100000".into())
            }
            Key::Column(name) => match column(name)? {
                (_, field)
                    if field.data_type().is_nested()
                        || matches!(field.data_type(), DataType::Binary | DataType::FixedSizeBinary(_)) =>
                {
                    unsuitable(
                        format!("a folder cannot be named by {}", type_name(field.data_type())),
                        of_type(|held| *held == DataType::Utf8).unwrap_or("kdtree:100000".into()),
                    )
                }
                (index, field) => {
                    Ok((Key::Column(field.name().clone()), vec![(field.name().clone(), Source::Column(index))]))
                }
            },
            Key::Time(unit, name) => match column(name)? {
                (_, field) if *unit == TimeUnit::Hour && *field.data_type() == DataType::Date32 => {
                    unsuitable("its dates have no hours".into(), format!("day:{name}"))
                }
                (index, field) if is_dated(field.data_type()) => {
                    let levels = TIME_UNITS
                        .into_iter()
                        .filter(|level| level <= unit)
                        .map(|level| (level.to_word(), Source::Time(level, index)));
                    Ok((Key::Time(*unit, field.name().clone()), levels.collect()))
                }
                (_, field) => unsuitable(
                    format!("the column is {}, not dates or times", type_name(field.data_type())),
                    of_type(is_dated).map_or(
                        format!("changing the type of '{name}' to date first, or the plain key {name}"),
                        |other| format!("{unit}:{other}"),
                    ),
                ),
            },
            _ if schema.geometries.is_empty() => unsuitable(format!("{origin} has no geometry"), "a column".into()),
            Key::KdTree { .. } => spatial("cell", Source::Tree),
            grid => {
                let purpose = format!("the key {}, unlike kdtree:100000,", grid.to_word());
                self.to_wgs84 = Transform::to_wgs84(
                    schema.geometries[0].crs.as_ref().ok_or(Error::CrsNeeded { origin: origin.into(), purpose })?,
                )?;
                spatial(grid.to_word().split(':').next().unwrap_or_default(), Source::Grid)
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }

    /// The level of the KD-tree, and the rows that it wants in a cell.
    pub fn tree(&self) -> Option<(usize, usize)> {
        self.levels
            .iter()
            .enumerate()
            .find_map(|(at, level)| if let Key::KdTree { rows } = level.key { Some((at, rows)) } else { None })
    }

    pub fn has_tree(&self) -> bool {
        self.tree().is_some()
    }

    /// The attributes that are keys themselves, each with its level.
    pub fn columns(&self) -> impl Iterator<Item = (usize, usize)> {
        self.levels
            .iter()
            .enumerate()
            .filter_map(|(at, level)| if let Source::Column(index) = level.source { Some((at, index)) } else { None })
    }

    pub fn of_batch(&self, rows: &Rows) -> Result<BatchKeys> {
        if self.is_empty() {
            return Ok(BatchKeys::default());
        }
        let places = self
            .levels
            .iter()
            .any(|level| level.source == Source::Grid)
            .then(|| self.places(&rows.boxes[0]))
            .transpose()?
            .unwrap_or_default();
        let values = self.levels.iter().map(|level| self.values(level, rows, &places)).collect::<Result<Vec<_>>>()?;
        let (of_row, firsts) = match values.as_slice() {
            [only] if *only.data_type() == DataType::Utf8 => number_distinct(only.as_string::<i32>().iter()),
            _ => {
                let converter =
                    RowConverter::new(values.iter().map(|array| SortField::new(array.data_type().clone())).collect())?;
                number_distinct(converter.convert_columns(&values)?.iter().map(|row| row.data()))
            }
        };
        let mut tuples = vec![Vec::new(); firsts.len()];
        for (level, values) in self.levels.iter().zip(&values) {
            let distinct = arrow_select::take::take(values, &firsts, None)?;
            let texts: Vec<Option<String>> = match level.source {
                Source::Column(_) => as_text(&distinct)?.iter().map(|text| text.map(String::from)).collect(),
                _ => distinct
                    .as_primitive::<Int64Type>()
                    .iter()
                    .map(|number| number.map(|number| level.text(number)))
                    .collect(),
            };
            tuples.iter_mut().zip(texts).for_each(|(tuple, text)| tuple.push(text));
        }
        Ok(BatchKeys { tuples, of_row })
    }

    /// Each box's centre in WGS 84.
    fn places(&self, boxes: &[Rect]) -> Result<Vec<Option<[f64; 2]>>> {
        let mut centres: Vec<[f64; 2]> = boxes.iter().filter_map(Rect::centre).collect();
        self.to_wgs84.iter().try_for_each(|transform| transform.points(&mut centres))?;
        let mut centres = centres.into_iter();
        Ok(boxes
            .iter()
            .map(|rect| {
                rect.centre().and_then(|_| centres.next()).filter(|[x, y]| x.is_finite() && y.abs() <= 90.0 + 1e-9)
            })
            .collect())
    }

    fn values(&self, level: &Level, rows: &Rows, places: &[Option<[f64; 2]>]) -> Result<ArrayRef> {
        let cell = |place: [f64; 2]| match level.key {
            Key::Z2 { bits } => Some(cells::z2(place, bits)),
            Key::Quadkey { zoom } => Some(cells::quadkey(place, zoom)),
            Key::H3 { resolution } => cells::h3(place, resolution),
            _ => None,
        };
        Ok(match level.source {
            Source::Column(index) => rows.batch.column(index).clone(),
            Source::Time(unit, index) => Arc::new(self.time_part(rows.batch.column(index), unit)?),
            Source::Grid => Arc::new(places.iter().map(|place| Some(cell((*place)?)? as i64)).collect::<Int64Array>()),
            Source::Tree => Arc::new(Int64Array::new_null(rows.len())),
        })
    }

    fn time_part(&self, column: &ArrayRef, unit: TimeUnit) -> Result<Int64Array> {
        let (multiplier, divisor, zone) = match column.data_type() {
            DataType::Timestamp(tick, zone) => {
                let per_second =
                    [(Tick::Millisecond, 1_000), (Tick::Microsecond, 1_000_000), (Tick::Nanosecond, 1_000_000_000)]
                        .into_iter()
                        .find(|(known, _)| known == tick);
                (1, per_second.map_or(1, |(_, ticks)| ticks), zone.as_ref().map(|_| &self.zone))
            }
            _ => (86_400, 1, None),
        };
        let epoch = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);
        let part = |ticks: i64| {
            let seconds = (ticks * multiplier).div_euclid(divisor);
            let within_range = seconds.clamp(jiff::Timestamp::MIN.as_second(), jiff::Timestamp::MAX.as_second());
            let offset = zone
                .zip(jiff::Timestamp::from_second(within_range).ok())
                .map_or(0, |(zone, instant)| zone.to_offset(instant).seconds());
            let at = epoch.checked_add(jiff::SignedDuration::from_secs(seconds.checked_add(offset.into())?)).ok()?;
            Some([at.year(), at.month().into(), at.day().into(), at.hour().into()][unit as usize].into())
        };
        Ok(arrow_cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().unary_opt(part))
    }
}

impl Level {
    fn text(&self, number: i64) -> String {
        match (&self.key, self.source) {
            (Key::Z2 { bits }, _) => cells::z2_text(number as u64, *bits),
            (Key::Quadkey { zoom }, _) => cells::quadkey_text(number as u64, *zoom),
            (_, Source::Time(TimeUnit::Year, _)) => format!("{number:04}"),
            (_, Source::Time(..)) => format!("{number:02}"),
            _ => format!("{number:x}"),
        }
    }
}

fn is_dated(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Timestamp(..))
}

/// Numbers values in the order that they first appear. Gives each one's number, and where each number first is.
fn number_distinct<T: std::hash::Hash + Eq>(values: impl Iterator<Item = T>) -> (Vec<u32>, UInt32Array) {
    let (mut numbers, mut firsts) = (AHashMap::new(), Vec::new());
    let number = |(row, value): (usize, T)| {
        *numbers.entry(value).or_insert_with(|| {
            firsts.push(row as u32);
            firsts.len() as u32 - 1
        })
    };
    (values.enumerate().map(number).collect(), firsts.into())
}
