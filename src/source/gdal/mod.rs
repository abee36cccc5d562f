//! Every format that GDAL reads: feature by feature, or by its Arrow stream where that is quicker and right.

mod columns;
mod features;
mod geopackage;
mod handles;
mod quirks;
mod sqlite;
mod stream;

use std::sync::Arc;

use arrow_schema::DataType;

use self::handles::Handles;
use super::discover::Neighbours;
use super::reader::{Form, RawBatch, RawField, RawLayer, Reader, Scan, Traits};
use super::{LayerEntry, Location};
use crate::ffi::{self, FieldInfo, FieldKind};
use crate::geometry::{Crs, GeometryColumn};
use crate::job::{ReadOptions, ReaderChoice};
use crate::run::{Emit, Error, NoteKind, Notes, Result};
use crate::values::{Decoder, Dialect};

const SHAPEFILE: &str = "ESRI Shapefile";

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    entries_beside(location, &Neighbours::default(), options)
}

/// For formats whose other files say what the layers must hold.
pub fn entries_beside(location: &Location, neighbours: &Neighbours, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let beside = quirks::Beside::of(location, neighbours)?;
    let handles = Handles::open(location, location, &[], None, options)?;
    let layers = handles.with(|dataset| {
        let named =
            |index| Ok((index, dataset.layer(index).map_err(|cause| Error::unreadable(location, cause))?.name()));
        dataset.public_layers().into_iter().map(named).collect::<Result<Vec<_>>>()
    })?;
    let entry = |(index, name): (usize, String)| {
        let source =
            Source { handles: handles.clone(), index, beside: beside.clone(), decoder: None, options: options.clone() };
        LayerEntry::new(location, name, move || source.open(false))
    };
    Ok(layers.into_iter().map(entry).collect())
}

/// A Shapefile's layer, with its text left in the file's own encoding. `copy` holds `location` if that is a copy.
pub fn shapefile_layer(
    location: &Location,
    origin: &Location,
    copy: Option<tempfile::TempDir>,
    decoder: &Decoder,
    options: &ReadOptions,
) -> Result<RawLayer> {
    // Without the last two, measures are lost when the first shape has none, and long integers become doubles.
    let handles = Handles::open(
        location,
        origin,
        &["ENCODING=", "ADJUST_GEOM_TYPE=ALL_SHAPES", "ADJUST_TYPE=YES"],
        copy,
        options,
    )?;
    Source {
        handles,
        index: 0,
        beside: quirks::Beside::default(),
        decoder: Some(decoder.clone()),
        options: options.clone(),
    }
    .open(false)
}

/// One layer of a dataset.
#[derive(Clone)]
struct Source {
    handles: Arc<Handles>,
    index: usize,
    beside: quirks::Beside,
    /// Set where the caller knows the encoding and the CRS better than GDAL.
    decoder: Option<Decoder>,
    options: ReadOptions,
}

struct GdalReader {
    source: Source,
    name: String,
    /// The name of the stored key, which becomes the first column.
    key: Option<String>,
    fields: Vec<FieldInfo>,
    /// The fields whose types the driver only guessed, and that are found from their text instead.
    guessed: Vec<usize>,
    geometry_count: usize,
    rows: Option<u64>,
    route: Route,
    /// For a table in SQLite, whose cells may hold any type.
    loose: Option<sqlite::LooseTable>,
    /// For a table of a GeoPackage whose pages can be read directly.
    plain: Option<geopackage::PlainTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    /// One handle, from the first feature to the last.
    Serial,
    /// The dataset's one stream of features, which fills all its layers at once.
    Interleaved,
    /// Several handles, each on its own range of rows.
    Ranges,
    ArrowStream,
}

impl Source {
    fn layer<'a>(&self, dataset: &'a ffi::Dataset) -> Result<ffi::Layer<'a>> {
        let mut layer = dataset.layer(self.index).map_err(|cause| Error::unreadable(&self.handles.origin, cause))?;
        self.beside.data_names.iter().for_each(|name| layer.expect_field(name));
        Ok(layer)
    }

    /// `careful` is set after a quicker route has met something that it cannot vouch for.
    fn open(&self, careful: bool) -> Result<RawLayer> {
        self.handles.with(|dataset| {
            let (origin, driver) = (&self.handles.origin, self.handles.driver.as_str());
            let layer = self.layer(dataset)?;
            let mut infos = layer.fields();
            if let Some(cause) = ffi::take_failure() {
                return Err(Error::unreadable(origin, cause));
            }
            // `ADJUST_TYPE` also narrows, by the values that happen to be there.
            infos
                .iter_mut()
                .filter(|info| driver == SHAPEFILE && info.kind == FieldKind::Int32 && info.width >= 10)
                .for_each(|info| info.kind = FieldKind::Int64);
            let geometries = self.geometries(&layer)?;
            let in_sqlite = matches!(driver, "GPKG" | "SQLite");
            // A column that is declared to hold floats may hold doubles, as SQLite's always can.
            infos
                .iter_mut()
                .filter(|info| careful && info.kind == FieldKind::Float32)
                .for_each(|info| info.kind = FieldKind::Float64);
            // Drivers that recode text themselves have already given UTF-8.
            let chosen = Decoder::chosen(&self.options)?
                .filter(|_| in_sqlite || driver == "FlatGeobuf" || !layer.can(c"StringsAsUTF8"));
            let decoder = self.decoder.clone().or(chosen).unwrap_or_default();
            let key = Some(layer.key_column()).filter(|key| {
                !key.is_empty()
                    && key != "_rowid_"
                    && !infos.iter().any(|info| info.name.eq_ignore_ascii_case(key.as_bytes()))
            });
            let (name, rows) = (layer.name(), self.beside.records.or(layer.quick_count()));
            let guessed: Vec<usize> =
                (0..infos.len()).filter(|at| self.beside.is_guessed(driver, &infos[*at])).collect();
            guessed.iter().for_each(|at| infos[*at].kind = FieldKind::Text);
            let (seen, mut notes) = (infos.len(), self.handles.notes.clone());
            notes.extend(warnings());
            if driver == "GPKG" {
                let others: Vec<&str> =
                    geometries.iter().map(|column| column.name.as_str()).chain(key.as_deref()).collect();
                infos.extend(sqlite::ignored_columns(dataset, &name, &infos, &others));
            }
            let loose = in_sqlite.then(|| sqlite::LooseTable::new(dataset, &name, &infos, seen, careful)).flatten();
            if let Some(ignored) = infos.get(seen).filter(|_| loose.is_none()) {
                let column = String::from_utf8_lossy(&ignored.name);
                return Err(Error::unreadable(
                    origin,
                    format!("the view '{name}' has a column '{column}' of a type that GeoPackage does not allow"),
                ));
            }
            let mut reader = GdalReader {
                source: self.clone(),
                name,
                key,
                fields: infos,
                guessed,
                geometry_count: geometries.len(),
                rows,
                route: Route::Serial,
                loose,
                plain: None,
            };
            let may_hurry = !careful && self.options.reader == ReaderChoice::Auto;
            if may_hurry && driver == "GPKG" {
                reader.plain =
                    geopackage::PlainTable::of(&reader, dataset, geometries.first().map(|column| column.name.as_str()));
            }
            reader.route = match driver {
                _ if reader.plain.is_some() => Route::Serial,
                "OSM" => Route::Interleaved,
                _ if may_hurry
                    && decoder == Decoder::Utf8
                    && seen == reader.fields.len()
                    && stream::is_right_for(&reader) =>
                {
                    Route::ArrowStream
                }
                SHAPEFILE | "OpenFileGDB"
                    if may_hurry
                        && rows.is_some()
                        && layer.can(c"FastSetNextByIndex")
                        && self.handles.on_disk.is_some() =>
                {
                    Route::Ranges
                }
                _ => Route::Serial,
            };
            notes.extend(warnings());
            let fields = reader.raw_fields(&decoder)?;
            let traits = Traits {
                table: geometries.is_empty() && matches!(driver, "CSV" | "XLSX" | "ODS"),
                ..Traits::default()
            };
            Ok(RawLayer {
                geometries,
                rows,
                notes,
                decoder,
                traits,
                ..RawLayer::new(format_name(driver), fields, reader)
            })
        })
    }

    fn geometries(&self, layer: &ffi::Layer) -> Result<Vec<GeometryColumn>> {
        let found = layer.geometry_fields();
        let needs_crs = self.options.source_crs.is_none() && self.decoder.is_none();
        let unreadable = |cause| Error::UnreadableCrs { origin: self.handles.origin.clone(), cause };
        if let Some(cause) = ffi::take_failure().filter(|_| needs_crs && found.iter().any(|info| info.srs.is_none())) {
            return Err(unreadable(cause));
        }
        let mut columns = Vec::new();
        for info in found {
            let crs = match info.srs.filter(|_| self.decoder.is_none()).map(|srs| Crs::of(&srs)).transpose() {
                Err(cause) if needs_crs => return Err(unreadable(cause)),
                crs => crs.unwrap_or_default().filter(|crs| !crs.is_placeholder()),
            };
            let name = Some(info.name).filter(|name| !name.is_empty()).unwrap_or("geometry".into());
            columns.push(GeometryColumn { name, ..GeometryColumn::planar(crs) });
        }
        Ok(columns)
    }
}

impl GdalReader {
    fn raw_fields(&self, decoder: &Decoder) -> Result<Vec<RawField>> {
        let mut fields = Vec::from_iter(self.key.iter().map(|key| RawField::new(key, Form::Typed(DataType::Int64))));
        for (index, info) in self.fields.iter().enumerate() {
            let form = if self.guessed.contains(&index) {
                Form::Text(Dialect::Table)
            } else if self.is_read_as_text(index) {
                Form::Text(sqlite::dialect_of(info.kind))
            } else {
                columns::form_of(info.kind)
            };
            let name = if self.source.decoder.is_some() { decoder.clone() } else { Decoder::Utf8 }
                .column_name(&info.name, &self.source.handles.origin);
            let name = name.or_else(|_| decoder.column_name(&info.name, &self.source.handles.origin))?;
            let field = RawField::new(if name.is_empty() { "column".into() } else { name }, form)
                .described(&info.alias, &info.comment);
            fields.push(RawField { labels: info.labels.clone().map(Arc::new), ..field });
        }
        Ok(fields)
    }

    /// Whether a field's values come from SQLite's own text, past GDAL's conversions.
    fn is_read_as_text(&self, field: usize) -> bool {
        let streamed_date = self.route == Route::ArrowStream && self.fields[field].kind == FieldKind::Date;
        !streamed_date && self.loose.as_ref().is_some_and(|table| table.as_text.contains(&field))
    }

    /// About how many rows make a chunk.
    fn rows_in(&self, bytes: usize, most: u64) -> u64 {
        let row_bytes = self.source.handles.bytes / self.rows.unwrap_or(1).max(1) + 16 * self.fields.len() as u64;
        (bytes as u64 / row_bytes.max(1)).clamp(1, most)
    }
}

impl Reader for GdalReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        if let Some(table) = &self.plain {
            return table.read(&self, scan, emit);
        }
        let checked = self.loose.as_ref().filter(|_| scan == Scan::All);
        sqlite::while_checking(checked, &self.source.handles, emit, |emit| match (self.route, scan) {
            (Route::Ranges, _) => features::read_ranges(&self, scan, emit),
            (Route::ArrowStream, Scan::All) => stream::read(&self, emit),
            _ => features::read_serially(&self, scan, emit),
        })
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        Some(self.source.open(true))
    }
}

/// What GDAL has warned of on this thread since the last look.
fn warnings() -> Notes {
    let mut notes = Notes::default();
    // A ring that is not closed is kept as it is. Times, and columns of other types, are read from SQLite's own text.
    let is_moot = |message: &String| {
        ["Non closed ring", "content for record", "Field format '", "geometry column '"]
            .iter()
            .any(|words| message.contains(words))
    };
    for message in ffi::take_messages().warnings.into_iter().filter(|message| !is_moot(message)) {
        notes.count(1, || NoteKind::ReaderWarning { message });
    }
    notes
}

fn format_name(driver: &str) -> &str {
    match driver {
        "GPKG" => "GeoPackage",
        "OpenFileGDB" => "File Geodatabase",
        "LIBKML" => "KML",
        "ESRIJSON" => "Esri JSON",
        SHAPEFILE => "Shapefile",
        other => other,
    }
}

impl FieldKind {
    fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::DateTime)
    }
}
