//! Reading FlatBuffers tables, with every offset checked as it is used. The `flatbuffers` crate offers only a
//! separate verifying pass, which costs more than the decoding, or `unsafe`.

#[derive(Clone, Copy)]
pub struct Table<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The offset of each field within the table, two bytes each.
    fields: &'a [u8],
}

#[inline]
fn read<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// Follows the offset that is stored at `at`.
#[inline]
fn follow(bytes: &[u8], at: usize) -> Option<usize> {
    at.checked_add(u32::from_le_bytes(read(bytes, at)?) as usize)
}

impl<'a> Table<'a> {
    #[inline]
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        Self::new(bytes, follow(bytes, 0)?)
    }

    #[inline]
    fn new(bytes: &'a [u8], at: usize) -> Option<Self> {
        let layout = at.checked_add_signed(-(i32::from_le_bytes(read(bytes, at)?) as isize))?;
        let fields = bytes.get(layout..)?.get(4..usize::from(u16::from_le_bytes(read(bytes, layout)?)))?;
        Some(Self { bytes, at, fields })
    }

    #[inline]
    fn field(&self, index: usize) -> Option<usize> {
        Some(usize::from(u16::from_le_bytes(read(self.fields, 2 * index)?)))
            .filter(|offset| *offset > 0)
            .map(|offset| self.at + offset)
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.field(index).is_some()
    }

    /// `None` where the field has its default.
    #[inline]
    pub fn scalar<const N: usize>(&self, index: usize) -> Option<[u8; N]> {
        read(self.bytes, self.field(index)?)
    }

    #[inline]
    pub fn table(&self, index: usize) -> Option<Self> {
        Self::new(self.bytes, follow(self.bytes, self.field(index)?)?)
    }

    /// Where a vector's items start, and how many there are. An absent vector is empty; `None` is a damaged one.
    #[inline]
    fn items(&self, index: usize, item_bytes: usize) -> Option<(usize, usize)> {
        let Some(field) = self.field(index) else { return Some((0, 0)) };
        let at = follow(self.bytes, field)?;
        let count = u32::from_le_bytes(read(self.bytes, at)?) as usize;
        (count.checked_mul(item_bytes)? <= self.bytes.len() - at - 4).then_some((at + 4, count))
    }

    /// The bytes of a vector of scalars.
    #[inline]
    pub fn vector(&self, index: usize, item_bytes: usize) -> Option<&'a [u8]> {
        self.items(index, item_bytes).map(|(start, count)| &self.bytes[start..start + count * item_bytes])
    }

    pub fn tables(&self, index: usize) -> Option<impl ExactSizeIterator<Item = Option<Self>> + use<'a>> {
        let ((start, count), bytes) = (self.items(index, 4)?, self.bytes);
        Some((0..count).map(move |item| Self::new(bytes, follow(bytes, start + 4 * item)?)))
    }
}
