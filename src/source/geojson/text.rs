//! JSON text with features in it, from a file or a service, cut into chunks of whole features.

use std::io::Cursor;
use std::sync::Arc;

use super::super::Location;
use super::super::chunks::{Chunks, Feed, Window};
use super::super::reader::{CHUNK_BYTES, Scan};
use super::super::table::{encoding_of, transcoded};
use super::split::{Outer, Piece, Splitter};
use crate::job::ReadOptions;
use crate::run::{Error, Result};
use crate::values::Decoder;

/// Gives the text from its start, and its size in bytes or else 0.
type Open = dyn Fn() -> Result<(Feed, u64)> + Send + Sync;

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
            Ok((transcoded(&input, encoding)?, input.rough_size()?))
        };
        Ok(Self { origin: location.to_string(), decoder, rows: None, open: Arc::new(open) })
    }

    /// Other text that stands for this one.
    pub fn replaced(&self, bytes: Arc<[u8]>) -> Self {
        let open = move || Ok((Feed::Stream(Box::new(Cursor::new(bytes.clone()))), bytes.len() as u64));
        Self { open: Arc::new(open), ..self.clone() }
    }

    /// A window on its start.
    pub(super) fn head(&self) -> Result<Window> {
        let mut window = Window::new((self.open)()?.0);
        window.fill(CHUNK_BYTES).map(|()| window).map_err(|cause| self.failed(cause))
    }

    pub fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(&self.origin, cause)
    }

    /// Hands over the chunks in order. `outer` gets what else a collection holds.
    pub fn split(
        &self,
        scan: Scan,
        mut outer: impl FnMut(Outer) -> Result<()>,
        take: &mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        const SAMPLED_BYTES: u64 = 40 << 20;
        let (text, size) = (self.open)()?;
        let every = if scan == Scan::Sample { size.div_ceil(SAMPLED_BYTES).max(1) } else { 1 };
        let (mut chunks, mut number) = (Chunks::new(&self.origin, text, Splitter::default(), CHUNK_BYTES), 1);
        for index in 0u64.. {
            let Some(chunk) = chunks.next(|| format!("feature {number}"))? else { break };
            let (text, (pieces, others), first) = (chunk.bytes, chunk.found, number);
            others.into_iter().try_for_each(&mut outer)?;
            number += pieces.len() as u64;
            if !pieces.is_empty() && (index % every == 0 || first == 1) {
                let (part, whole) = self.rows.map_or((text.len(), size), |rows| (pieces.len(), rows));
                take(Chunk { share: if whole > 0 { part as f64 / whole as f64 } else { 0.0 }, text, pieces, first })?;
            }
            // A service that counts its rows is not asked for all of them to give a sample.
            if scan == Scan::Sample && self.rows.is_some() && number > 1 {
                break;
            }
        }
        Ok(())
    }
}
