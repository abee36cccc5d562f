//! JSON text with features in it, from a file or a service, cut into chunks of whole features.

use std::io::{Cursor, Read};
use std::sync::Arc;

use super::super::Location;
use super::super::input::Window;
use super::super::reader::{CHUNK_BYTES, Scan};
use super::super::table::{encoding_of, transcoded};
use super::split::{Piece, Splitter};
use crate::job::ReadOptions;
use crate::run::{Error, Result, limits};
use crate::values::Decoder;

/// Gives the text from its start, and its size in bytes or else 0.
type Open = dyn Fn() -> Result<(Box<dyn Read>, u64)> + Send + Sync;

#[derive(Clone)]
pub struct Text {
    pub origin: String,
    pub decoder: Decoder,
    /// The number of features, where a service states it.
    pub rows: Option<u64>,
    pub open: Arc<Open>,
}

pub struct Chunk {
    pub text: Vec<u8>,
    pub pieces: Vec<Piece>,
    /// The number of its first feature.
    pub first: u64,
    pub share: f64,
}

impl Text {
    pub fn of_file(location: &Location, options: &ReadOptions) -> Result<Self> {
        let ((encoding, decoder), file) = (encoding_of(&location.open()?, options)?, location.clone());
        let open = move || {
            let input = file.open()?;
            Ok((Box::new(transcoded(&input, encoding)) as Box<dyn Read>, input.rough_size()?))
        };
        Ok(Self { origin: location.to_string(), decoder, rows: None, open: Arc::new(open) })
    }

    /// Other text that stands for this one.
    pub fn replaced(&self, bytes: Arc<[u8]>) -> Self {
        let open = move || Ok((Box::new(Cursor::new(bytes.clone())) as Box<dyn Read>, bytes.len() as u64));
        Self { open: Arc::new(open), ..self.clone() }
    }

    pub fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(&self.origin, cause)
    }

    /// Hands over the chunks in order. `member` gets the name and the text of a collection's other members.
    pub fn split(
        &self,
        scan: Scan,
        mut member: impl FnMut((String, Vec<u8>)) -> Result<()>,
        take: &mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        const SAMPLED_BYTES: u64 = 40 << 20;
        let (text, size) = (self.open)()?;
        let every = if scan == Scan::Sample { size.div_ceil(SAMPLED_BYTES).max(1) } else { 1 };
        let (mut window, mut splitter) = (Window::new(text), Splitter::default());
        let (mut number, mut wanted) = (1, CHUNK_BYTES);
        for chunk in 0u64.. {
            window.fill(wanted).map_err(|cause| self.failed(cause))?;
            let pieces: Vec<Piece> = std::iter::from_fn(|| {
                Some(splitter.next(&window.bytes, window.ended)).filter(|piece| *piece != Piece::NoMore)
            })
            .collect();
            splitter.members.drain(..).try_for_each(&mut member)?;
            let (text, first) = (window.cut(std::mem::take(&mut splitter.at)), number);
            number += pieces.len() as u64;
            if !pieces.is_empty() && (chunk % every == 0 || first == 1) {
                let (part, whole) = self.rows.map_or((text.len(), size), |rows| (pieces.len(), rows));
                take(Chunk { share: if whole > 0 { part as f64 / whole as f64 } else { 0.0 }, text, pieces, first })?;
            }
            // A service that counts its rows is not asked for all of them to give a sample.
            if window.ended || scan == Scan::Sample && self.rows.is_some() && number > 1 {
                break;
            } else if window.bytes.len() >= limits::VALUE_BYTES {
                let origin = format!("{}, feature {number},", self.origin);
                return Err(Error::PastLimit { origin, limit: limits::VALUE_BYTES, what: "bytes" });
            }
            // A feature larger than the window is scanned again with each refill, so the window doubles.
            wanted = (window.bytes.len() * 2).clamp(CHUNK_BYTES, limits::VALUE_BYTES);
        }
        Ok(())
    }
}
