//! PostgreSQL and PostGIS. One thread takes the rows of a binary `COPY`, and all threads decode them.
//!
//! GDAL's driver would make doubles of numerics and cut times to milliseconds, and most of its builds lack it.

mod connection;
mod values;

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::sync::{Arc, Mutex};

use postgres::Client;

use self::connection::{connect, explain};
use self::values::Sent;
use super::reader::{CHUNK_BYTES, Form, RawBatch, RawColumn, RawField, RawLayer, Reader, Scan};
use super::{LayerEntry, Location};
use crate::geometry::repair::srid_of;
use crate::geometry::{Crs, Edges, GeometryColumn, WkbBuilder};
use crate::job::ReadOptions;
use crate::run::{Emit, Error, NoteKind, Place, Result, Revision, Task, TextReason, lock};
use crate::values::Faults;

const SAMPLED_ROWS: u64 = 20_000;

/// What the user may read, less the system's tables, those of extensions, and the partitions of a table. One that is
/// among the names `$1` is always listed, so that the server says what is wrong with it.
const RELATIONS: &str = "
    SELECT n.nspname::text, c.relname::text, format('%I.%I', n.nspname, c.relname), pg_table_is_visible(c.oid),
        c.reltuples::int8, c.relpages::int8 * current_setting('block_size')::int8
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND (
        c.relname::text = ANY($1) OR n.nspname || '.' || c.relname = ANY($1) OR NOT c.relispartition AND c.relispopulated
        AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
    ORDER BY 4 DESC, 1, 2";

pub fn entries(url: &str, shown: &Location, options: &ReadOptions) -> Result<Vec<LayerEntry>> {
    let entry = |name: String, query: String, likely_rows: u64| {
        let origin = format!("{shown}, '{name}'");
        let source =
            Query { url: url.into(), origin, query, likely_rows, crs_overridden: options.source_crs.is_some() };
        LayerEntry::new(shown, name, move || source.open())
    };
    if let Some(sql) = &options.sql {
        return Ok(vec![entry("query".into(), sql.trim().trim_end_matches(';').into(), 0)]);
    }
    let relations = connect(url)
        .and_then(|mut client| client.query(RELATIONS, &[&options.layers]).map_err(|cause| explain(&cause)));
    let relation = |row: postgres::Row| {
        let (schema, table, quoted, is_visible): (String, String, String, bool) =
            (row.get(0), row.get(1), row.get(2), row.get(3));
        let (full, [rows, bytes]) = (format!("{schema}.{table}"), [4, 5].map(|at| row.get::<_, i64>(at).max(0) as u64));
        entry(if is_visible { table } else { full.clone() }, format!("SELECT * FROM {quoted}"), rows)
            .also_named(Some(full))
            .of_size(bytes)
    };
    Ok(relations.map_err(|cause| Error::unreadable(shown, cause))?.into_iter().map(relation).collect())
}

#[derive(Clone)]
struct Query {
    url: String,
    origin: String,
    query: String,
    /// As the planner's statistics have it, or 0.
    likely_rows: u64,
    crs_overridden: bool,
}

#[derive(Clone)]
struct Attribute {
    /// Among the query's columns.
    index: usize,
    field: RawField,
    sent: Sent,
    /// Whether it is text only because of some of its values.
    gave_way: bool,
}

#[derive(Clone)]
struct Geometry {
    index: usize,
    srid: u32,
    column: GeometryColumn,
}

impl Query {
    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(&self.origin, cause)
    }

    /// The query as a table whose columns are `c0`, `c1` and so on, since its own names may repeat.
    fn as_table(&self, width: usize) -> String {
        format!("({}\n) AS q({})", self.query, (0..width).map(|at| format!("c{at}")).collect::<Vec<_>>().join(", "))
    }

    fn open(&self) -> Result<RawLayer> {
        let (mut client, failed) =
            (connect(&self.url).map_err(|cause| self.failed(cause))?, |cause| self.failed(explain(&cause)));
        let statement = client.prepare(&self.query).map_err(failed)?;
        let (columns, mut attributes, mut geometries) = (statement.columns(), Vec::new(), Vec::new());
        if columns.is_empty() {
            return Err(self.failed("it has no columns"));
        }
        let comments = "SELECT coalesce(col_description(t, c), '') FROM unnest($1::oid[], $2::int2[]) AS columns(t, c)";
        let (tables, numbers): (Vec<_>, Vec<_>) =
            columns.iter().map(|column| (column.table_oid(), column.column_id())).unzip();
        let comments = client.query(comments, &[&tables, &numbers]).map_err(failed)?;
        for ((index, column), comment) in columns.iter().enumerate().zip(comments) {
            if matches!(column.type_().name(), "geometry" | "geography") {
                geometries.push(self.geometry(&mut client, columns, index)?);
            } else {
                let (sent, field) = (
                    Sent::of(column.type_(), column.type_modifier()),
                    RawField::new(column.name(), Form::Text(crate::values::Dialect::Text)),
                );
                attributes.push(Attribute { index, field: field.described("", comment.get(0)), sent, gave_way: false });
            }
        }
        Ok(CopyReader { source: self.clone(), attributes, geometries, misfits: Mutex::default() }.into_layer())
    }

    fn geometry(&self, client: &mut Client, columns: &[postgres::Column], index: usize) -> Result<Geometry> {
        let (column, failed) = (&columns[index], |cause| self.failed(explain(&cause)));
        let (is_geography, declared) =
            (column.type_().name() == "geography", (column.type_modifier().max(0) as u32 >> 8) & 0xF_FFFF);
        let first = format!("SELECT c{index} FROM {} WHERE c{index} IS NOT NULL LIMIT 1", self.as_table(columns.len()));
        let srid = match declared {
            0 => client
                .query_opt(&first, &[])
                .map_err(failed)?
                .and_then(|row| srid_of(row.get::<_, values::Raw>(0).0))
                .unwrap_or(0),
            declared => declared,
        };
        let srid = if srid == 0 && is_geography { 4326 } else { srid };
        let definitions = format!("\"{}\".spatial_ref_sys", column.type_().schema().replace('"', "\"\""));
        let mut crs = None;
        if srid != 0 && !self.crs_overridden {
            let sql = format!(
                "SELECT auth_name || ':' || auth_srid, srtext::text, proj4text::text FROM {definitions} WHERE srid = {srid}"
            );
            let row = client.query_opt(&sql, &[]).map_err(failed)?;
            let spellings = row.iter().flat_map(|row| (0..3).filter_map(|at| row.get::<_, Option<&str>>(at)));
            let unknown = || Error::UnreadableCrs {
                origin: self.origin.clone(),
                cause: format!("spatial_ref_sys has no usable SRID {srid}"),
            };
            crs = Some(spellings.into_iter().find_map(|text| Crs::parse(text).ok()).ok_or_else(unknown)?);
        }
        let edges = if is_geography { Edges::Spherical } else { Edges::Planar };
        Ok(Geometry { index, srid, column: GeometryColumn { name: column.name().into(), crs, edges } })
    }
}

struct CopyReader {
    source: Query,
    attributes: Vec<Attribute>,
    geometries: Vec<Geometry>,
    /// The attributes in which a value did not fit.
    misfits: Mutex<BTreeSet<usize>>,
}

impl Reader for CopyReader {
    fn read(self: Arc<Self>, scan: Scan, emit: Emit<RawBatch>) -> Result<()> {
        let (source, width) = (&self.source, self.attributes.len() + self.geometries.len());
        let attributes = self.attributes.iter().map(|column| column.sent.expression(&format!("c{}", column.index)));
        let list = attributes
            .chain(self.geometries.iter().map(|column| format!("c{}", column.index)))
            .collect::<Vec<_>>()
            .join(", ");
        let limit = if scan == Scan::Sample && source.likely_rows > 2 * SAMPLED_ROWS {
            SAMPLED_ROWS.to_string()
        } else {
            "ALL".into()
        };
        let sql =
            format!("COPY (SELECT {list} FROM {} LIMIT {limit}) TO STDOUT (FORMAT binary)", source.as_table(width));
        let mut client = connect(&source.url).map_err(|cause| source.failed(cause))?;
        let mut stream =
            BufReader::with_capacity(64 << 10, client.copy_out(&sql).map_err(|cause| source.failed(explain(&cause)))?);
        let broken = |cause: io::Error| {
            let said = cause.get_ref().and_then(|inner| inner.downcast_ref::<postgres::Error>());
            source.failed(said.map_or("the connection broke before the last row".into(), explain))
        };
        stream.read_exact(&mut [0; 19]).map_err(broken)?;
        let (mut first, mut ended) = (1, false);
        while !ended {
            let (mut bytes, mut rows) = (Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8), 0);
            while bytes.len() < CHUNK_BYTES && !ended {
                ended = !read_row(&mut stream, &mut bytes).map_err(broken)?;
                rows += u64::from(!ended);
            }
            let (reader, numbers) = (self.clone(), first..first + rows);
            first += rows;
            emit(Task::new(3 * bytes.len(), move || reader.decode(&bytes, numbers)))?;
        }
        // An error may follow the last row.
        stream.read_to_end(&mut Vec::new()).map(drop).map_err(broken)
    }

    fn successor(&self) -> Option<Result<RawLayer>> {
        let mut attributes = self.attributes.clone();
        for at in lock(&self.misfits).iter() {
            attributes[*at].sent = attributes[*at].sent.widened();
            attributes[*at].gave_way = attributes[*at].sent.data_type().is_string();
        }
        let (source, geometries) = (self.source.clone(), self.geometries.clone());
        Some(Ok(Self { source, attributes, geometries, misfits: Mutex::default() }.into_layer()))
    }
}

/// Appends a row's values, each after its length. False at the end of the rows.
fn read_row(stream: &mut impl Read, out: &mut Vec<u8>) -> io::Result<bool> {
    let (mut count, mut length) = ([0; 2], [0; 4]);
    stream.read_exact(&mut count)?;
    for _ in 0..i16::from_be_bytes(count) {
        stream.read_exact(&mut length)?;
        out.extend_from_slice(&length);
        let start = out.len();
        out.resize(start + i32::from_be_bytes(length).max(0) as usize, 0);
        stream.read_exact(&mut out[start..])?;
    }
    Ok(count != [0xFF; 2])
}

impl CopyReader {
    fn into_layer(self) -> RawLayer {
        let field =
            |column: &Attribute| RawField { form: Form::Typed(column.sent.data_type()), ..column.field.clone() };
        let geometries = self.geometries.iter().map(|geometry| geometry.column.clone()).collect();
        let as_text: Vec<String> =
            self.attributes.iter().filter(|column| column.gave_way).map(|column| column.field.name.clone()).collect();
        let mut layer =
            RawLayer { geometries, ..RawLayer::new("PostgreSQL", self.attributes.iter().map(field).collect(), self) };
        as_text
            .into_iter()
            .for_each(|column| layer.notes.state(NoteKind::KeptAsText { column, reason: TextReason::NoSuchType }));
        layer
    }

    fn decode(&self, mut bytes: &[u8], numbers: std::ops::Range<u64>) -> Result<RawBatch> {
        let mut faults = Faults::new(Place::Row, numbers);
        let (rows, width) = (faults.rows(), self.attributes.len() + self.geometries.len());
        let all: Option<Vec<Option<&[u8]>>> = (0..rows * width).map(|_| values::next(&mut bytes)).collect();
        let all = all.ok_or_else(|| self.source.failed("its columns changed while it was read"))?;
        let cells = |at: usize| all.iter().skip(at).step_by(width).copied().collect::<Vec<_>>();
        let array = |(at, column): (usize, &Attribute)| {
            column.sent.decode(&cells(at)).map(RawColumn::Typed).or_else(|| (lock(&self.misfits).insert(at), None).1)
        };
        let columns: Vec<Option<RawColumn>> = self.attributes.iter().enumerate().map(array).collect();
        let columns = columns.into_iter().collect::<Option<_>>().ok_or(Error::Revise(Revision::Reader))?;
        let geometry = |(at, column): (usize, &Geometry)| {
            let mut builder = WkbBuilder::with_capacity(rows, 0);
            for (row, wkb) in cells(self.attributes.len() + at).into_iter().enumerate() {
                builder.bytes.extend_from_slice(wkb.unwrap_or_default());
                let written = match wkb.map(|wkb| srid_of(wkb).unwrap_or(0)) {
                    Some(other) if other != column.srid && !self.source.crs_overridden => Err(format!(
                        "has SRID {other}, unlike the column's {}, which a query with ST_Transform or ST_SetSRID can mend",
                        column.srid
                    )),
                    srid => Ok(srid.is_some()),
                };
                faults.end_geometry(row, &mut builder, written);
            }
            builder.finish()
        };
        let geometries = self.geometries.iter().enumerate().map(geometry).collect();
        let share = if self.source.likely_rows > 0 { rows as f64 / self.source.likely_rows as f64 } else { 0.0 };
        Ok(RawBatch { columns, geometries, faults, share, ..RawBatch::default() })
    }
}
