//! Every format that GDAL reads: feature by feature, or by its Arrow stream where that is quicker and right.

mod columns;
mod dxf;
mod features;
mod geopackage;
mod gml;
mod handles;
mod mended;
mod osm;
mod quirks;
mod sqlite;
mod stream;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::DataType;

use self::handles::Handles;
use self::mended::Mended;
use super::discover::Neighbours;
use super::reader::{Form, RawBatch, RawField, RawLayer, Reader, Scan, Traits};
use super::{LayerEntry, Location};
use crate::ffi::{self, FieldInfo, FieldKind};
use crate::geometry::{Crs, GeometryColumn};
use crate::job::{ReadOptions, ReaderChoice};
use crate::run::{Emit, Error, NoteKind, Notes, Result};
use crate::values::{Decoder, Dialect};

const SHAPEFILE: &str = "ESRI Shapefile";
const MAPINFO: &str = "MapInfo File";

/// The files among `neighbours` may say what the layers must hold.
pub fn entries(location: &Location, neighbours: &Neighbours, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let mut beside = quirks::Beside::of(location, neighbours)?;
    let open = |extra: Option<String>| Handles::open(location, location, extra.as_deref().as_slice(), None, options);
    let mut handles = match location.suffix().as_str() {
        "gpx" => open(Some(quirks::gpx_links(location, options)?))?,
        "dxf" => {
            let survey = dxf::survey(location, options)?;
            (beside.notes, beside.blocks) = (survey.notes, survey.blocks.into());
            open(survey.encoding)?
        }
        "osm" | "pbf" => osm::open(location, options)?,
        "gpkg" => open(None)?,
        // SpatiaLite's tables without geometry are otherwise passed over.
        _ => open(Some("LIST_ALL_TABLES=YES".into()))?,
    };
    if handles.driver == "GML" {
        handles = gml::with_every_property(location, handles, &mut beside, options)?;
    }
    entries_of(&handles, location, &beside, options)
}

/// The layers that GDAL opens by the name `connection`, which says which driver to use.
pub fn connection_entries(connection: &str, shown: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let handles = Handles::connect(connection.into(), shown, shown, Vec::new(), None, options)?;
    entries_of(&handles, shown, &quirks::Beside::default(), options)
}

fn entries_of(
    handles: &Arc<Handles>,
    location: &Location,
    beside: &quirks::Beside,
    options: &ReadOptions,
) -> Result<Vec<LayerEntry>> {
    let mut layers = handles.layers()?;
    let names: Vec<String> = layers.iter().map(|(_, name)| name.clone()).collect();
    layers.retain(|(_, name)| handles.driver != "SQLite" || !sqlite::is_internal(name, &names));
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
    wide_integers: bool,
    decoder: &Decoder,
    options: &ReadOptions,
) -> Result<RawLayer> {
    // Without the last two, measures are lost when the first shape has none, and wide integers become doubles.
    let extra =
        ["ENCODING=", "ADJUST_GEOM_TYPE=ALL_SHAPES", if wide_integers { "ADJUST_TYPE=YES" } else { "ADJUST_TYPE=NO" }];
    let handles = Handles::open(location, origin, &extra, copy, options)?;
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
    /// The fields whose types the driver would get wrong, and how their text is read instead.
    guessed: HashMap<usize, Dialect>,
    geometry_count: usize,
    rows: Option<u64>,
    route: Route,
    /// For a table in SQLite, whose cells may hold any type.
    loose: Option<sqlite::LooseTable>,
    /// For a table of a GeoPackage whose pages can be read directly.
    plain: Option<geopackage::PlainTable>,
    mended: Vec<Option<Mended>>,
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
        dataset.layer(self.index).map_err(|cause| Error::unreadable(&self.handles.origin, cause))
    }

    /// `careful` is set after a quicker route has met something that it cannot vouch for.
    fn open(&self, careful: bool) -> Result<RawLayer> {
        self.handles.with(|dataset| {
            let (layer, driver) = (self.layer(dataset)?, self.handles.driver.as_str());
            let (fields, guessed) = self.fields(&layer, careful)?;
            let geometries = self.geometries(&layer)?;
            let in_sqlite = matches!(driver, "GPKG" | "SQLite");
            // Drivers that recode text themselves have already given UTF-8.
            let chosen = Decoder::chosen(&self.options)?
                .filter(|_| in_sqlite || driver == "FlatGeobuf" || !layer.can(c"StringsAsUTF8"));
            let decoder = self.decoder.clone().or(chosen).unwrap_or_default();
            let is_field = |key: &String| fields.iter().any(|info| info.name.eq_ignore_ascii_case(key.as_bytes()));
            let key = Some(layer.key_column()).filter(|key| !key.is_empty() && key != "_rowid_" && !is_field(key));
            // A service may stop short without a word, so its own count is asked for.
            let rows = self.beside.records.or_else(|| layer.count(driver == "WFS"));
            let (seen, mut notes) = (fields.len(), self.handles.notes.clone());
            notes.extend(warnings());
            notes.extend(self.beside.notes.clone());
            let mut reader = GdalReader {
                source: self.clone(),
                name: layer.name(),
                key,
                fields,
                guessed,
                geometry_count: geometries.len(),
                rows,
                route: Route::Serial,
                loose: None,
                plain: None,
                mended: Vec::new(),
            };
            reader.mended = self.mend(&mut reader.fields, careful);
            if in_sqlite {
                reader.look_into_sqlite(dataset, &geometries, careful)?;
            }
            let may_stream = decoder == Decoder::Utf8 && seen == reader.fields.len();
            reader.route = reader.choose_route(&layer, self.may_hurry(careful), may_stream);
            notes.extend(warnings());
            let fields = reader.raw_fields(&decoder)?;
            let table = geometries.is_empty() && matches!(driver, "CSV" | "XLSX" | "ODS");
            let traits = Traits { table, ..Traits::default() };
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

    fn may_hurry(&self, careful: bool) -> bool {
        !careful && self.options.reader == ReaderChoice::Auto
    }

    /// The fields with the types that they are read as, and those among them that are read from their text.
    fn fields(&self, layer: &ffi::Layer, careful: bool) -> Result<(Vec<FieldInfo>, HashMap<usize, Dialect>)> {
        let (mut fields, mut guessed, driver) = (layer.fields(), HashMap::new(), self.handles.driver.as_str());
        ffi::take_failure().map_or(Ok(()), |cause| Err(Error::unreadable(&self.handles.origin, cause)))?;
        for (at, info) in fields.iter_mut().enumerate() {
            guessed.extend(self.beside.dialect_of(driver, info).map(|dialect| (at, dialect)));
            info.kind = match info.kind {
                _ if guessed.contains_key(&at) => FieldKind::Text,
                // `ADJUST_TYPE` also narrows, by the values that happen to be there.
                FieldKind::Int32 if driver == SHAPEFILE && info.width >= 10 => FieldKind::Int64,
                // A column that is declared to hold floats may hold doubles, as SQLite's always can.
                FieldKind::Float32 if careful => FieldKind::Float64,
                kind => kind,
            };
        }
        Ok((fields, guessed))
    }

    fn geometries(&self, layer: &ffi::Layer) -> Result<Vec<GeometryColumn>> {
        let found = layer.geometry_fields();
        let needs_crs = self.options.source_crs.is_none() && self.decoder.is_none();
        let checked = |read| Crs::stated(read, !needs_crs, &self.handles.origin);
        checked(ffi::take_failure().filter(|_| found.iter().any(|info| info.srs.is_none())).map(Err))?;
        let (mut columns, alone) = (Vec::new(), found.len() == 1);
        for info in found {
            let read = info.srs.filter(|_| self.decoder.is_none()).map(|srs| Crs::of(&srs));
            let crs = checked(read)?.filter(|crs| !crs.is_placeholder());
            let stated = self.beside.stated_crs.of(&layer.name(), Some(&*info.name).filter(|_| !alone));
            let crs = match stated.as_slice() {
                [only] => Some(only.clone()),
                [first, second, ..] if needs_crs && (crs.is_none() || !alone) => {
                    let [first, second] = [first, second].map(|crs| Crs::label(Some(crs)));
                    let cause =
                        format!("the geometries of '{}' are in different CRSs, {first} and {second}", layer.name());
                    return Err(Error::unreadable(&self.handles.origin, cause));
                }
                _ => crs,
            };
            let name = Some(info.name).filter(|name| !name.is_empty()).unwrap_or("geometry".into());
            columns.push(GeometryColumn { name, ..GeometryColumn::planar(crs) });
        }
        Ok(columns)
    }
}

impl GdalReader {
    /// Adds the columns that GDAL passes over, and finds the ways past its conversions.
    fn look_into_sqlite(&mut self, dataset: &ffi::Dataset, geometries: &[GeometryColumn], careful: bool) -> Result<()> {
        let (is_geopackage, seen) = (self.source.handles.driver == "GPKG", self.fields.len());
        let stored = if is_geopackage { sqlite::stored_columns(dataset, &self.name) } else { Vec::new() };
        let others: Vec<&str> =
            geometries.iter().map(|column| column.name.as_str()).chain(self.key.as_deref()).collect();
        self.fields.extend(sqlite::ignored_columns(&stored, &self.fields, &others));
        self.loose = sqlite::LooseTable::new(dataset, &self.name, &self.fields, seen, careful);
        if let Some(ignored) = self.fields.get(seen).filter(|_| self.loose.is_none()) {
            let (view, column) = (&self.name, String::from_utf8_lossy(&ignored.name));
            let cause = format!("the view '{view}' has a column '{column}' of a type that GeoPackage does not allow");
            return Err(Error::unreadable(&self.source.handles.origin, cause));
        } else if is_geopackage && self.source.may_hurry(careful) {
            self.plain = geopackage::PlainTable::of(
                self,
                dataset,
                &stored,
                geometries.first().map(|column| column.name.as_str()),
            );
        }
        Ok(())
    }

    fn choose_route(&self, layer: &ffi::Layer, may_hurry: bool, may_stream: bool) -> Route {
        let seeks = || self.rows.is_some() && layer.can(c"FastSetNextByIndex") && self.source.handles.on_disk.is_some();
        match self.source.handles.driver.as_str() {
            "OSM" => Route::Interleaved,
            _ if !may_hurry || self.plain.is_some() => Route::Serial,
            _ if may_stream && stream::is_right_for(self) => Route::ArrowStream,
            SHAPEFILE | "OpenFileGDB" if seeks() => Route::Ranges,
            _ => Route::Serial,
        }
    }

    fn raw_fields(&self, decoder: &Decoder) -> Result<Vec<RawField>> {
        let mut fields = Vec::from_iter(self.key.iter().map(|key| RawField::new(key, Form::Typed(DataType::Int64))));
        for (index, info) in self.fields.iter().enumerate() {
            let form = if let Some(dialect) = self.guessed.get(&index) {
                Form::Text(*dialect)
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
    // The option that keeps older versions from fetching a schema is one that newer ones call deprecated.
    let is_moot = |message: &String| {
        ["Non closed ring", "content for record", "Field format '", "geometry column '", "GML_DOWNLOAD_WFS_SCHEMA"]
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
        matches!(self, Self::Date | Self::Time | Self::DateTime)
    }
}
