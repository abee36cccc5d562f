//! The `.dbt` or `.fpt` file that holds the text of a dBase table's memo fields.

use super::super::{Input, Location};
use crate::run::Result;

pub struct MemoFile {
    input: Input,
    size: u64,
    is_foxpro: bool,
    block_bytes: u64,
}

impl MemoFile {
    pub fn open(location: &Location) -> Result<Self> {
        let (input, is_foxpro) = (location.open()?, location.suffix() == "fpt");
        let head = input.read(std::slice::from_ref(&(0..22)))?;
        let stated = if is_foxpro { [head[7], head[6]] } else { [head[20], head[21]] };
        // dBase III states no size, and may leave anything in its place.
        let block_bytes = Some(u16::from_le_bytes(stated)).filter(|size| *size > 0 && (is_foxpro || size % 512 == 0));
        Ok(Self { size: input.size()?, input, is_foxpro, block_bytes: block_bytes.unwrap_or(512).into() })
    }

    /// The text that a field points to, with its block's number in digits or, in Visual FoxPro, in four bytes.
    /// `Err` says what is wrong with the field.
    pub fn text(&self, field: &[u8]) -> Result<Option<Vec<u8>>, &'static str> {
        const CUT_OFF: &str = "points past the end of its memo file";
        let digits = str::from_utf8(field).unwrap_or("?").trim_matches([' ', '\0']);
        let block = match field.try_into() {
            _ if digits.is_empty() => 0,
            Ok(bytes) => u32::from_le_bytes(bytes),
            Err(_) => digits.parse().map_err(|_| "holds no block number")?,
        };
        if block == 0 {
            return Ok(None);
        }
        let start = u64::from(block) * self.block_bytes;
        let read = |range: std::ops::Range<u64>| {
            let is_there = range.start <= range.end && range.end <= self.size;
            is_there.then(|| self.input.read(&[range]).ok()).flatten().ok_or(CUT_OFF)
        };
        match read(start..self.size.min(start + 8))?[..] {
            [_, _, _, _, a, b, c, d] if self.is_foxpro => {
                read(start + 8..start + 8 + u64::from(u32::from_be_bytes([a, b, c, d]))).map(Some)
            }
            [0xFF, 0xFF, 8, 0, a, b, c, d] => {
                read(start + 8..start + u64::from(u32::from_le_bytes([a, b, c, d]))).map(Some)
            }
            // dBase III ends a text with this byte.
            _ => {
                let (mut stream, mut text) =
                    (std::io::BufReader::with_capacity(512, self.input.stream_from(start)), Vec::new());
                std::io::BufRead::read_until(&mut stream, 0x1A, &mut text).map_err(|_| CUT_OFF)?;
                text.pop_if(|last| *last == 0x1A).map(|_| Some(text)).ok_or(CUT_OFF)
            }
        }
    }
}
