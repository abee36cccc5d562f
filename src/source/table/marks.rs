//! Finding the few bytes that matter in a text, 64 bytes at a time.
//!
//! In a table they come every few bytes, where starting a new search for each costs more than the search.

use wide::u8x16;

/// The places of any of `N` bytes, in order. The text may change behind the last place given.
pub struct Marks<const N: usize> {
    wanted: [u8; N],
    /// Where the next block starts.
    next_block: usize,
    /// The places in the current block that are not yet given.
    found: u64,
}

impl<const N: usize> Marks<N> {
    pub fn of(wanted: [u8; N]) -> Self {
        Self { wanted, next_block: 0, found: 0 }
    }

    /// The next place, or the length of the text when there is none.
    #[inline(always)]
    pub fn next(&mut self, text: &[u8]) -> usize {
        while self.found == 0 {
            let Some(rest) = text.get(self.next_block..).filter(|rest| !rest.is_empty()) else { return text.len() };
            (self.found, self.next_block) = (self.search(rest), self.next_block + 64);
        }
        let at = self.next_block - 64 + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        at
    }

    #[inline]
    fn search(&self, rest: &[u8]) -> u64 {
        let Some(block) = rest.first_chunk::<64>() else {
            return rest.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(self.wanted.contains(byte)));
        };
        block.as_chunks::<16>().0.iter().rev().fold(0, |bits, lane| {
            let equal = self.wanted.map(|byte| u8x16::from(*lane).simd_eq(u8x16::splat(byte)));
            bits << 16 | u64::from(equal.into_iter().fold(u8x16::ZERO, |any, one| any | one).to_bitmask())
        })
    }
}
