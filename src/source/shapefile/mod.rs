//! Shapefiles. Stretches of records are read and decoded on all threads, straight into WKB and cells.
//!
//! GDAL takes over for MultiPatch shapes and for the field types of other dBase dialects.

mod dbf;
mod memo;
mod rings;
mod shp;

use std::ops::Range;
use std::sync::Arc;

use self::dbf::Dbf;
use self::memo::MemoFile;
pub use self::shp::Shape;
use self::shp::Shp;
use super::discover::{Neighbours, sibling};
use super::input::joined;
use super::reader::{CHUNK_BYTES, Form, RawBatch, RawLayer, Reader, Scan, Traits};
use super::{Input, LayerEntry, Location, gdal};
use crate::geometry::{Crs, GeometryColumn, WkbBuilder};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, IoContext, NoteKind, Place, Result, Revision, Task};
use crate::values::{Decoder, Dialect, Faults};

#[derive(Clone)]
struct Parts {
    /// The `.shp` file, or the `.dbf` file of a table without shapes.
    main: Location,
    shp: Option<Location>,
    shx: Option<Location>,
    dbf: Option<Location>,
    prj: Option<Location>,
    cpg: Option<Location>,
    memo: Option<Location>,
    options: ReadOptions,
}

pub fn entries(
    location: &Location,
    neighbours: &Neighbours,
    options: &ReadOptions,
    general: bool,
) -> Result<Vec<LayerEntry>> {
    let part = |suffix: &str| {
        if location.suffix() == suffix { Some(location.clone()) } else { sibling(location, neighbours, suffix) }
    };
    let [shp, shx, dbf, prj, cpg] = ["shp", "shx", "dbf", "prj", "cpg"].map(part);
    let parts = Parts {
        main: location.clone(),
        shp,
        shx,
        dbf,
        prj,
        cpg,
        memo: part("dbt").or(part("fpt")),
        options: options.clone(),
    };
    Ok(vec![LayerEntry::new(location, location.stem(), move || parts.open(general, false))])
}

/// The CRS in a `.prj` file. One that cannot be read is an error, unless the user names the CRS.
pub fn read_prj(prj: &Location, options: &ReadOptions) -> Result<Option<Crs>> {
    let text = small_text(prj)?;
    // Esri writes this for "unknown".
    let unknown = text.is_empty() || text.starts_with("{B286C06B");
    let crs = Crs::stated((!unknown).then(|| Crs::from_prj(&text)), options.source_crs.is_some(), &prj.to_string())?;
    Ok(crs.filter(|crs| !crs.is_placeholder()))
}

fn small_text(file: &Location) -> Result<String> {
    Ok(encoding_rs::UTF_8
        .decode(&file.open()?.head(1 << 20)?)
        .0
        .trim_matches(|c: char| c.is_whitespace() || c == '\0')
        .into())
}

impl Parts {
    fn open(&self, general: bool, measured: bool) -> Result<RawLayer> {
        let missing = |part, holds| Err(Error::MissingPart { origin: self.main.to_string(), part, holds });
        if self.shp.is_none() && self.shx.is_some() {
            return missing("shp", "shapes");
        } else if self.dbf.is_none() && !self.options.skip_bad_rows {
            return missing("dbf", "attributes");
        }
        let mut dbf = self.dbf.as_ref().map(Dbf::open).transpose()?;
        let declared = self.cpg.as_ref().map(small_text).transpose()?.and_then(|name| Decoder::named(&name).ok());
        let declared = Decoder::chosen(&self.options)?.or(declared).or_else(|| dbf.as_ref()?.language());
        let multi_byte = match declared {
            Some(Decoder::Utf8) => Some(encoding_rs::UTF_8),
            Some(Decoder::Standard(encoding)) if !encoding.is_single_byte() => Some(encoding),
            _ => None,
        };
        dbf.iter_mut().for_each(|dbf| dbf.multi_byte = multi_byte);
        let decoder = declared.unwrap_or_default();
        let shp = self.shp.as_ref().map(|shp| Shp::open(shp, self.shx.as_ref())).transpose()?;
        let crs = self.prj.as_ref().map(|prj| read_prj(prj, &self.options)).transpose()?.flatten();
        let geometries = shp.iter().map(|_| GeometryColumn::planar(crs.clone())).collect();
        let fields = dbf.as_ref().map(|dbf| dbf.fields(&decoder, &self.main)).transpose()?.unwrap_or_default();
        let by_gdal = general
            || shp.as_ref().is_some_and(|shp| !shp.is_understood())
            || dbf.as_ref().is_some_and(|dbf| !dbf.is_understood());
        if let Some(dbf) = dbf.as_mut().filter(|dbf| dbf.has_memos()) {
            dbf.memos = self.memo.as_ref().map(MemoFile::open).transpose()?;
            if by_gdal && dbf.memos.is_some() {
                return Err(Error::unreadable(&self.main, "it must be read by GDAL, which leaves out its memo fields"));
            }
        }
        let mut layer = if by_gdal {
            let mut layer = self.through_gdal(dbf.as_ref(), &decoder)?;
            // Before 3.9, GDAL gives logical fields as text.
            let logical = layer.fields.iter_mut().zip(&fields).filter(|(theirs, ours)| {
                theirs.form == Form::Text(Dialect::Text) && ours.dialect() == Dialect::Boolean
            });
            logical.for_each(|(theirs, ours)| theirs.form = ours.form.clone());
            layer
        } else {
            let rows = shp.as_ref().map_or(0, |shp| shp.records).max(dbf.as_ref().map_or(0, |dbf| dbf.records));
            let reader = ShapefileReader { parts: self.clone(), shp, dbf, rows, measured };
            RawLayer {
                rows: Some(rows),
                traits: Traits { measured, ..Traits::default() },
                ..RawLayer::new("Shapefile", fields, reader)
            }
        };
        if self.dbf.is_none() {
            layer.notes.state(NoteKind::AttributesMissing);
        }
        Ok(RawLayer { geometries, decoder, ..layer })
    }

    fn through_gdal(&self, dbf: Option<&Dbf>, decoder: &Decoder) -> Result<RawLayer> {
        let wide_integers = dbf.is_some_and(Dbf::has_wide_integers);
        // GDAL crashes if it looks at every value of a table that is cut off, which an open option may also ask for.
        if let Some(dbf) = dbf.filter(|dbf| dbf.is_cut_off())
            && (wide_integers || !self.options.open_options.is_empty() || !self.options.skip_bad_rows)
        {
            let cause = format!("its .dbf file is cut off at row {}", dbf.whole_records + 1);
            return Err(Error::unreadable(&self.main, cause));
        }
        let parts = [("shp", &self.shp), ("shx", &self.shx), ("dbf", &self.dbf)];
        let parts = parts.into_iter().filter_map(|(suffix, part)| Some((suffix, part.as_ref()?)));
        // GDAL finds only parts whose suffixes are all small or all capital letters, so others are read from a copy.
        let findable = |(suffix, part): (&str, &Location)| {
            [suffix.into(), suffix.to_uppercase()]
                .iter()
                .any(|suffix| part.name() == format!("{}.{suffix}", self.main.stem()))
        };
        let (mut main, mut copy) = (self.main.clone(), None);
        if !parts.clone().all(findable) {
            let folder = copy.insert(tempfile::tempdir().writing(&std::env::temp_dir())?).path();
            for (suffix, part) in parts {
                part.copy_to(&folder.join("layer").with_extension(suffix))?;
            }
            main = Location::on_disk(folder.join("layer").with_extension(self.main.suffix()));
        }
        gdal::shapefile_layer(&main, &self.main, copy, wide_integers, decoder, &self.options)
    }
}

struct ShapefileReader {
    parts: Parts,
    shp: Option<Shp>,
    dbf: Option<Dbf>,
    rows: u64,
    /// As in GDAL, one real measure in any shape gives measures to all.
    measured: bool,
}

impl Reader for ShapefileReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let [shapes, index, table] = [&self.parts.shp, &self.parts.shx, &self.parts.dbf]
            .map(|part| part.as_ref().map(Location::open).transpose());
        let (shapes, index, table): (Option<Input>, _, Option<Input>) = (shapes?, index?, table?);
        let row_bytes = self.dbf.as_ref().map_or(0, |dbf| dbf.record_bytes);
        let whole = self
            .shp
            .iter()
            .map(|shp| shp.records)
            .chain(self.dbf.iter().map(|dbf| dbf.whole_records))
            .min()
            .unwrap_or(0);
        let most_rows = (CHUNK_BYTES / (row_bytes + 20)).max(256) as u64;
        for range in scan.ranges(whole) {
            let mut start = range.start;
            while start < range.end {
                let mut rows = start..range.end.min(start + most_rows);
                let mut records = self
                    .shp
                    .as_ref()
                    .map(|shp| shp.locate(index.as_ref(), rows.clone()))
                    .transpose()?
                    .unwrap_or_default();
                let mut bytes = 0;
                if let Some(last) = records.iter().position(|record| {
                    bytes += record.as_ref().map_or(0, |record| record.end - record.start) as usize + row_bytes;
                    bytes >= 2 * CHUNK_BYTES
                }) {
                    records.truncate(last + 1);
                    rows.end = rows.start + records.len() as u64;
                }
                let later = |input: &Option<Input>, ranges| {
                    input.as_ref().map_or(Ok(Task::ready(0, Vec::new())), |input| input.read_later(ranges))
                };
                let shape_bytes = later(&shapes, joined(records.iter().flatten()))?;
                let table_bytes = later(&table, self.dbf.iter().map(|dbf| dbf.bytes_of(rows.clone())).collect())?;
                let reader = self.clone();
                start = rows.end;
                emit(Task::new(2 * (shape_bytes.bytes + table_bytes.bytes), move || {
                    reader.decode(rows, &records, &(shape_bytes.run)()?, (table_bytes.run)()?)
                }))?;
            }
        }
        match whole < self.rows || self.shp.as_ref().is_some_and(|shp| shp.ends_short) {
            true => emit(Task::ready(0, self.lost_tail(whole)?)),
            false => Ok(()),
        }
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        Some(self.parts.open(false, true))
    }
}

impl ShapefileReader {
    fn decode(
        &self,
        rows: Range<u64>,
        records: &[Option<Range<u64>>],
        mut shapes: &[u8],
        table: Vec<u8>,
    ) -> Result<RawBatch> {
        let count = (rows.end - rows.start) as usize;
        let kept = |index: &usize| self.dbf.as_ref().is_none_or(|dbf| !dbf.is_deleted(&table, *index));
        let live: Vec<usize> = (0..count).filter(kept).collect();
        let faults = Faults::new(Place::Row, live.iter().map(|index| rows.start + *index as u64 + 1));
        let mut batch = RawBatch { faults, share: count as f64 / self.rows.max(1) as f64, ..RawBatch::default() };
        batch.notes.count(count - live.len(), || NoteKind::DeletedRows);
        if self.shp.is_some() {
            let (mut wkb, mut row) = (WkbBuilder::with_capacity(live.len(), shapes.len()), 0);
            for (index, record) in records.iter().enumerate() {
                let bytes = record.as_ref().and_then(|record| shapes.split_off(..(record.end - record.start) as usize));
                if live.get(row) == Some(&index) {
                    let shape = bytes
                        .ok_or("is not where the index says: the .shp file is cut off, or the .shx file is damaged")
                        .and_then(Shape::parse);
                    if !self.measured && shape.as_ref().is_ok_and(|shape| shape.has_measures()) {
                        return Err(Error::Revise(Revision::Reader));
                    }
                    let written = shape.map(|shape| shape.write(self.measured, &mut wkb.bytes));
                    batch.faults.end_geometry(row, &mut wkb, written.map_err(String::from));
                    row += 1;
                }
            }
            batch.geometries.push(wkb.finish());
        }
        if let Some(dbf) = &self.dbf {
            dbf.read_cells(Arc::new(table), &live, &mut batch);
        }
        Ok(batch)
    }

    /// A batch without rows that reports those from `whole` on, which one of the files lacks.
    fn lost_tail(&self, whole: u64) -> Result<RawBatch> {
        let (shapes, records) =
            (self.shp.as_ref().map_or(0, |shp| shp.records), self.dbf.as_ref().map_or(0, |dbf| dbf.records));
        let cause = match (&self.shp, &self.dbf) {
            (_, Some(dbf)) if dbf.is_cut_off() => "the .dbf file is cut off here".into(),
            (Some(shp), _) if shp.ends_short => {
                format!("the .{} file is cut off here", if self.parts.shx.is_some() { "shx" } else { "shp" })
            }
            _ => format!("there are {shapes} shapes but {records} rows in the .dbf file"),
        };
        let mut batch = self.decode(0..0, &[], &[], Vec::new())?;
        batch.faults.lose(whole + 1, (self.rows - whole).max(1), cause);
        Ok(batch)
    }
}
