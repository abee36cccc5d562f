//! A column of text that is not yet decoded or typed.

use std::sync::Arc;

/// Where a cell is in its chunk's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub const NULL: Self = Self { start: u32::MAX, end: 0 };

    /// Chunks stay under 4 GB, since no value may be over 1 GB.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span of `part`, which is a slice of `whole`.
    #[inline]
    pub fn within(part: &[u8], whole: &[u8]) -> Self {
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        Self::new(start, start + part.len())
    }

    /// Like [`Span::within`], but null for an empty part.
    #[inline]
    pub fn of(part: &[u8], whole: &[u8]) -> Self {
        if part.is_empty() { Self::NULL } else { Self::within(part, whole) }
    }

    #[inline]
    pub fn get(self, bytes: &[u8]) -> Option<&[u8]> {
        bytes.get(self.start as usize..self.end as usize)
    }
}

/// Cells point into the bytes that were read, which all columns of a chunk share, so that none is copied twice.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub bytes: Arc<Vec<u8>>,
    pub spans: Vec<Span>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn get(&self, row: usize) -> Option<&[u8]> {
        self.spans[row].get(&self.bytes)
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        let bytes = self.bytes.as_slice();
        self.spans.iter().map(move |span| span.get(bytes))
    }

    /// Makes the cells that match null, and counts them.
    pub fn nullify(&mut self, matches: impl Fn(&[u8]) -> bool) -> usize {
        let matching = self.spans.iter_mut().filter(|span| span.get(&self.bytes).is_some_and(&matches));
        matching.map(|span| *span = Span::NULL).count()
    }
}

impl<T: AsRef<[u8]>> FromIterator<Option<T>> for Cells {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(cells: I) -> Self {
        let mut builder = CellsBuilder::default();
        cells.into_iter().for_each(|cell| builder.push(cell.as_ref().map(T::as_ref)));
        builder.finish()
    }
}

/// Builds cells that own their bytes.
#[derive(Default)]
pub struct CellsBuilder {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl CellsBuilder {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn push(&mut self, cell: Option<&[u8]>) {
        match cell {
            Some(cell) => self.write(|bytes| bytes.extend_from_slice(cell)),
            None => self.spans.push(Span::NULL),
        }
    }

    /// Adds the cell that `write` appends.
    #[inline]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.spans.push(Span::new(start, self.bytes.len()));
    }

    pub fn finish(self) -> Cells {
        Cells { bytes: Arc::new(self.bytes), spans: self.spans }
    }
}
