//! SQLite's table b-trees: <https://www.sqlite.org/fileformat.html>. `None` means anything unexpected.

use std::ops::Range;

use super::super::super::Input;
use super::super::super::input::joined;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
const HEADER_BYTES: u64 = 100;
/// A task whose rows turn out larger than this is left to GDAL, which reads them one by one.
const MOST_TASK_BYTES: usize = 128 << 20;

pub struct Database {
    input: Input,
    header: Vec<u8>,
    modified: Option<std::time::SystemTime>,
    pub page_bytes: usize,
    usable_bytes: usize,
    pages: u64,
}

/// A row: its key, and where its record is.
pub struct Row {
    pub key: i64,
    pub record: Range<usize>,
}

#[inline]
fn big_endian<const N: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    Some(bytes.get(at..)?.first_chunk::<N>()?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

/// Reads a variable-length integer and moves `at` past it.
#[inline]
pub fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for length in 1..=9 {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = if length == 9 { value << 8 | u64::from(byte) } else { value << 7 | u64::from(byte & 0x7F) };
        if byte < 0x80 {
            break;
        }
    }
    Some(value)
}

impl Database {
    pub fn open(input: Input) -> Option<Self> {
        const UTF8: usize = 1;
        let header = input
            .head(HEADER_BYTES)
            .ok()
            .filter(|header| header.starts_with(b"SQLite format 3\0") && big_endian::<4>(header, 56) == Some(UTF8))?;
        let page_bytes = big_endian::<2>(&header, 16)
            .map(|size| if size == 1 { 65_536 } else { size })
            .filter(|size| size.is_power_of_two() && *size >= 512)?;
        let (usable_bytes, pages) = (page_bytes - usize::from(header[20]), input.size().ok()? / page_bytes as u64);
        Some(Self { modified: input.modified(), input, header, page_bytes, usable_bytes, pages })
    }

    /// The header counts the changes, except those that come through a write-ahead log.
    pub fn is_unchanged(&self) -> bool {
        self.input.modified() == self.modified
            && self.input.head(HEADER_BYTES).is_ok_and(|header| header == self.header)
    }

    /// Page 1 holds the header and the schema, and is no table's.
    fn read(&self, pages: impl Iterator<Item = u64>) -> Option<Vec<u8>> {
        let range = |page: u64| {
            (2..=self.pages).contains(&page).then(|| (page - 1) * self.page_bytes as u64..page * self.page_bytes as u64)
        };
        self.input.read(&joined(&pages.map(range).collect::<Option<Vec<_>>>()?)).ok()
    }

    /// The leaves of the tree at `root`, in the order of their keys. All leaves lie equally deep.
    pub fn leaves(&self, root: u32) -> Option<Vec<u32>> {
        let mut level = vec![root];
        for _depth in 0..20 {
            if self.read([u64::from(level[0])].into_iter())?[0] == LEAF {
                return Some(level);
            }
            let mut below = Vec::new();
            for number in level {
                let page = self
                    .read([u64::from(number)].into_iter())
                    .filter(|page| page[0] == INTERIOR && below.len() as u64 <= self.pages)?;
                for cell in 0..big_endian::<2>(&page, 3)? {
                    below.push(big_endian::<4>(&page, big_endian::<2>(&page, 12 + 2 * cell)?)? as u32);
                }
                below.push(big_endian::<4>(&page, 8)? as u32);
            }
            level = below;
        }
        None
    }

    /// The rows of some leaves, and the bytes that their records lie in. Keys only ever rise in a sound tree.
    pub fn rows(&self, leaves: &[u32]) -> Option<(Vec<Row>, Vec<u8>)> {
        let (mut bytes, mut rows) = (self.read(leaves.iter().copied().map(u64::from))?, Vec::<Row>::new());
        for start in (0..bytes.len()).step_by(self.page_bytes) {
            let cells = big_endian::<2>(&bytes, start + 3).filter(|_| bytes[start] == LEAF)?;
            for cell in 0..cells {
                let page = &bytes[..start + self.usable_bytes];
                let mut at = start + big_endian::<2>(page, start + 8 + 2 * cell)?;
                let (length, key) = (usize::try_from(varint(page, &mut at)?).ok()?, varint(page, &mut at)? as i64);
                let local = at..at + self.local_bytes(length);
                if local.end > page.len() || rows.last().is_some_and(|last| last.key >= key) {
                    return None;
                }
                let record = if local.len() == length {
                    local
                } else {
                    self.gather_overflow(big_endian::<4>(page, local.end)?, local, length, &mut bytes)?
                };
                rows.push(Row { key, record });
            }
        }
        Some((rows, bytes))
    }

    /// How much of a record of this length lies in its leaf.
    #[inline]
    fn local_bytes(&self, length: usize) -> usize {
        let most = self.usable_bytes - 35;
        if length <= most {
            return length;
        }
        let least = (self.usable_bytes - 12) * 32 / 255 - 23;
        Some(least + (length - least) % (self.usable_bytes - 4)).filter(|local| *local <= most).unwrap_or(least)
    }

    /// Appends a whole record to `bytes`, from its start in a leaf and the chain of pages that begins at `next`.
    fn gather_overflow(
        &self,
        mut next: usize,
        local: Range<usize>,
        length: usize,
        bytes: &mut Vec<u8>,
    ) -> Option<Range<usize>> {
        let record = bytes.len()..bytes.len().checked_add(length).filter(|end| *end <= MOST_TASK_BYTES)?;
        bytes.extend_from_within(local);
        while bytes.len() < record.end {
            // A chain mostly runs straight on, so the pages after this one are read with it.
            let wanted = (record.end - bytes.len()).div_ceil(self.usable_bytes - 4).min(64) as u64;
            let (first, pages) = (
                next,
                self.read((next as u64..next as u64 + wanted).take_while(|page| *page <= self.pages.max(next as u64)))?,
            );
            for (number, page) in (first..).zip(pages.chunks_exact(self.page_bytes)) {
                if number == next {
                    next = big_endian::<4>(page, 0)?;
                    bytes.extend_from_slice(&page[4..self.usable_bytes.min(4 + record.end - bytes.len())]);
                }
            }
        }
        Some(record)
    }
}
