//! KML and KMZ. One pass finds the folders, their placemarks and their columns, and then all threads parse.
//!
//! GDAL's driver leaves out addresses, the times along a track, and plain data beside a schema.

mod geometry;
mod outline;
mod placemark;

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use self::geometry::Shapes;
use self::outline::{Folder, Outline};
use super::reader::{CHUNK_BYTES, RawBatch, RawColumn, RawLayer, Reader, Scan};
use super::table::transcoded;
use super::xml::{Tag, Tags, Tree, declared_encoding};
use super::{LayerEntry, Location};
use crate::geometry::{Crs, GeometryColumn, WkbBuilder};
use crate::job::ReadOptions;
use crate::run::{BadRow, Emit, Error, NoteKind, Notes, Place, Result, Task, limits, listed};
use crate::values::{CellsBuilder, Decoder, Faults};

pub fn entries(location: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let (mut folders, mut links) = (Vec::new(), Vec::new());
    let documents = documents(location)?;
    for file in &documents {
        let (text, document) = Document::load(file, options)?;
        let outline = Outline::of(&text).map_err(|(at, cause)| {
            Error::unreadable(format!("{file}, {}", line_at(&text.as_bytes()[..at.min(text.len())])), cause)
        })?;
        let name = if documents.len() == 1 { location.stem() } else { file.stem() };
        let is_another =
            |link: &str, other: &Location| !std::ptr::eq(other, file) && link.rsplit('/').next() == Some(&other.name());
        let is_outside = |link: &String| link.contains("://") || !documents.iter().any(|other| is_another(link, other));
        links.extend(outline.links.into_iter().filter(is_outside));
        folders.extend(outline.folders.into_iter().map(|folder| (document.clone(), name.clone(), folder)));
    }
    if folders.iter().all(|(.., folder)| folder.placemarks.is_empty()) && !links.is_empty() {
        let cause = format!("it only links to {}, which must be converted in its place", listed(&links));
        return Err(Error::NotVectorData { origin: location.to_string(), cause });
    }
    // A document that only holds folders or links is no layer of its own.
    if folders.iter().any(|(.., folder)| !folder.is_root || !folder.placemarks.is_empty()) {
        folders.retain(|(.., folder)| !folder.is_root || !folder.placemarks.is_empty());
    }
    let (mut notes, mut uses) = (Notes::default(), HashMap::<String, usize>::new());
    notes.count(links.len(), || NoteKind::LinksNotFollowed { links });
    let entry = |(document, file_name, folder): (Document, String, Folder)| {
        let name = folder.name.clone().unwrap_or(file_name);
        let name = match *uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name,
            number => format!("{name} (#{number})"),
        };
        let (reader, notes) = (KmlReader { document, folder: Arc::new(folder) }, notes.clone());
        LayerEntry::new(location, name, move || {
            Ok(RawLayer {
                geometries: vec![GeometryColumn::planar(Some(Crs::wgs84()?))],
                rows: Some(reader.folder.placemarks.len() as u64),
                notes: notes.clone(),
                ..RawLayer::new("KML", reader.folder.columns.fields.clone(), reader.clone())
            })
        })
    };
    Ok(folders.into_iter().map(entry).collect())
}

/// The file itself, or the documents in it if it is an archive.
fn documents(location: &Location) -> Result<Vec<Location>> {
    if !location.open()?.head(2)?.starts_with(b"PK") {
        return Ok(vec![location.clone()]);
    }
    let archive = location.as_archive("vsizip")?;
    let mut names = archive.member_paths()?;
    names.retain(|name| name.to_lowercase().ends_with(".kml"));
    if names.is_empty() {
        return Err(Error::unreadable(location, "the archive is damaged, or holds no .kml file"));
    }
    names.iter().map(|name| archive.member(name)).collect()
}

fn line_at(before: &[u8]) -> Place {
    Place::Line(memchr::memchr_iter(b'\n', before).count() as u64 + 1)
}

/// Where a document's text is read from again.
#[derive(Clone)]
enum Document {
    /// The file is the text, after a byte-order mark of this length.
    File(Location, u64),
    Held(Arc<String>),
}

impl Document {
    fn load(file: &Location, options: &ReadOptions) -> Result<(Arc<String>, Self)> {
        let input = file.open()?;
        let (encoding, mut bytes) = (declared_encoding(&input, options)?, Vec::new());
        let mut text = transcoded(&input, encoding)?.take(limits::KML_BYTES as u64 + 1);
        if input.rough_size()?.max(text.read_to_end(&mut bytes).map_err(|cause| input.failed(cause))? as u64)
            > limits::KML_BYTES as u64
        {
            return Err(Error::PastLimit { origin: file.to_string(), limit: limits::KML_BYTES, what: "bytes" });
        }
        let text = Arc::new(String::from_utf8(bytes).map_err(|cause| {
            let (before, rest) = cause.as_bytes().split_at(cause.utf8_error().valid_up_to());
            let start = before.iter().rposition(|byte| *byte == b'>').map_or(0, |at| at + 1);
            let end = before.len() + memchr::memchr(b'<', rest).unwrap_or(rest.len());
            let problem = Decoder::Utf8.problem("text", &cause.as_bytes()[start..end]);
            Error::BadRow { origin: file.to_string(), row: BadRow { place: line_at(before), problem, rows: 1 }.into() }
        })?);
        let document = match encoding.is_none() && input.seeks_quickly() {
            true => Self::File(file.clone(), input.size()?.saturating_sub(text.len() as u64)),
            false => Self::Held(text.clone()),
        };
        Ok((text, document))
    }

    fn read(&self, range: Range<usize>) -> Result<Vec<u8>> {
        match self {
            Self::File(file, mark) => {
                file.open()?.read(std::slice::from_ref(&(mark + range.start as u64..mark + range.end as u64)))
            }
            Self::Held(text) => Ok(text.as_bytes()[range].into()),
        }
    }
}

#[derive(Clone)]
struct KmlReader {
    document: Document,
    folder: Arc<Folder>,
}

impl Reader for KmlReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let all = &self.folder.placemarks;
        for stretch in scan.ranges(all.len() as u64) {
            let (mut first, end) = (stretch.start as usize, stretch.end as usize);
            while first < end {
                let fitting = all[first..end].partition_point(|place| place.end - all[first].start <= CHUNK_BYTES);
                let (reader, rows) = (self.clone(), first..first + fitting.max(1));
                first = rows.end;
                emit(Task::new(2 * (all[first - 1].end - all[rows.start].start), move || reader.parse(rows)))?;
            }
        }
        Ok(())
    }
}

impl KmlReader {
    fn parse(&self, rows: Range<usize>) -> Result<RawBatch> {
        let changed =
            || Error::unreadable(self.folder.name.as_deref().unwrap_or("KML"), "it changed while it was read");
        let (places, columns) = (&self.folder.placemarks[rows.clone()], &self.folder.columns);
        let from = places[0].start;
        let bytes = self.document.read(from..places[places.len() - 1].end)?;
        let text = simdutf8::basic::from_utf8(&bytes).map_err(|_| changed())?;
        let mut cells: Vec<CellsBuilder> = columns.fields.iter().map(|_| CellsBuilder::default()).collect();
        let mut faults = Faults::new(Place::Feature, rows.start as u64 + 1..=rows.end as u64);
        let (mut wkb, mut tree, mut shapes) = (WkbBuilder::with_capacity(0, 0), Tree::default(), Shapes::default());
        for (row, place) in places.iter().enumerate() {
            let mut tags = Tags::new(text.get(place.start - from..place.end - from).ok_or_else(changed)?);
            let Ok(Some(Tag::Open(tag))) = tags.next_tag() else { return Err(changed()) };
            let (element, mut complete) = (tags.element(tag, &mut tree).map_err(|_| changed())?, true);
            placemark::values(element, &mut |key, value| match columns
                .of(key)
                .iter()
                .find(|column| cells[**column].len() == row)
            {
                Some(column) => cells[*column].push(Some(value.text().as_bytes())),
                None => complete = false,
            });
            complete.then_some(()).ok_or_else(changed)?;
            cells.iter_mut().filter(|column| column.len() == row).for_each(|column| column.push(None));
            let written = shapes.write(element, &mut wkb.bytes);
            faults.end_geometry(row, &mut wkb, written);
        }
        Ok(RawBatch {
            columns: cells.into_iter().map(|cells| RawColumn::Text(cells.finish())).collect(),
            geometries: vec![wkb.finish()],
            faults,
            share: places.len() as f64 / self.folder.placemarks.len() as f64,
            notes: shapes.notes,
            ..RawBatch::default()
        })
    }
}
