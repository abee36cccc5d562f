//! One Parquet file, from its first row group to its footer.

use std::io::{self, Write};

use arrow_schema::Schema;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;

use super::group::{EncodedGroup, Encoder};
use crate::format::{GEO_KEY, KEYS_KEY, Summary};
use crate::run::FileReport;

pub struct FileWriter<'a, W: Write + Send> {
    encoder: &'a Encoder,
    writer: SerializedFileWriter<Counted<W>>,
    summaries: Vec<Summary>,
    pub rows: usize,
    /// About how much the row groups so far add to the footer.
    index_bytes: u64,
}

struct Counted<W> {
    inner: W,
    bytes: u64,
    /// The parquet crate turns some write errors into text, so the first is kept here.
    failure: std::sync::Arc<std::sync::OnceLock<io::ErrorKind>>,
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner
            .write(bytes)
            .inspect(|count| self.bytes += *count as u64)
            .inspect_err(|cause| _ = self.failure.set(cause.kind()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

fn io_error(failure: &std::sync::OnceLock<io::ErrorKind>, cause: ParquetError) -> io::Error {
    io::Error::new(
        failure.get().copied().unwrap_or(io::ErrorKind::Other),
        cause.to_string().trim_start_matches("External: "),
    )
}

impl<'a, W: Write + Send> FileWriter<'a, W> {
    pub fn new(encoder: &'a Encoder, inner: W) -> io::Result<Self> {
        let writer = SerializedFileWriter::new(
            Counted { inner, bytes: 0, failure: Default::default() },
            encoder.root.clone(),
            encoder.properties.clone(),
        )?;
        Ok(Self {
            encoder,
            writer,
            summaries: vec![Summary::default(); encoder.schema.geometries.len()],
            rows: 0,
            index_bytes: 0,
        })
    }

    /// The size of the file if it were closed now, but for the part of the footer that every file has.
    pub fn grown_bytes(&self) -> u64 {
        self.writer.bytes_written() as u64 + self.index_bytes
    }

    pub fn append(&mut self, group: EncodedGroup) -> io::Result<()> {
        self.summaries.iter_mut().zip(&group.summaries).for_each(|(all, part)| all.join(part));
        (self.rows, self.index_bytes) = (self.rows + group.rows, self.index_bytes + group.footer_bytes());
        let failure = self.writer.inner().failure.clone();
        let append = || {
            let mut writer = self.writer.next_row_group()?;
            group.chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut writer))?;
            writer.close().map(drop)
        };
        append().map_err(|cause| io_error(&failure, cause))
    }

    /// Writes the footer. The report's path is left empty.
    pub fn close(mut self) -> io::Result<(W, FileReport)> {
        let schema = &self.encoder.schema;
        let geo = schema.geo_metadata(&self.summaries).map(|text| (GEO_KEY.to_string(), text));
        // pyarrow shows only the metadata inside the Arrow schema, so `geo` goes there too.
        let arrow = encode_arrow_schema(&Schema::new_with_metadata(
            self.encoder.fields.clone(),
            geo.clone().into_iter().collect(),
        ));
        let keys = (!self.encoder.keys.is_empty())
            .then(|| serde_json::to_string(&self.encoder.keys))
            .transpose()?
            .map(|text| (KEYS_KEY.into(), text));
        for (key, value) in geo.into_iter().chain(keys).chain([(ARROW_SCHEMA_META_KEY.into(), arrow)]) {
            self.writer.append_key_value_metadata(KeyValue::new(key, value));
        }
        let (row_groups, data_bytes, failure) = (
            self.writer.flushed_row_groups().len(),
            self.writer.bytes_written() as u64,
            self.writer.inner().failure.clone(),
        );
        let Counted { inner, bytes, .. } = self.writer.into_inner().map_err(|cause| io_error(&failure, cause))?;
        let bbox = self.summaries.first().and_then(|summary| summary.rect.bounds());
        Ok((
            inner,
            FileReport {
                rows: self.rows as u64,
                bytes,
                bbox,
                row_groups,
                footer_bytes: bytes - data_bytes,
                ..FileReport::default()
            },
        ))
    }
}

impl Encoder {
    /// About the size of a file without rows.
    pub fn empty_file_bytes(&self) -> u64 {
        const TYPES_AND_BOX: u64 = 250;
        let empty = FileWriter::new(self, io::sink()).and_then(FileWriter::close).map_or(0, |(_, report)| report.bytes);
        empty + TYPES_AND_BOX * self.schema.geometries.len() as u64
    }
}
