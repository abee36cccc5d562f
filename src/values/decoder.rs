//! Turning a source's bytes into text, by the encoding that it or the user declares. Nothing is guessed.

use std::borrow::Cow;
use std::sync::Arc;

use encoding_rs::Encoding;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Decoder {
    #[default]
    Utf8,
    Standard(&'static Encoding),
    /// Already turned into UTF-8 from this encoding, with U+FFFD where that failed.
    Transcoded(&'static Encoding),
    /// A DOS code page that the web's encoding standard lacks, with its upper 128 characters.
    CodePage(u16, Arc<[char]>),
}

impl Decoder {
    /// Reads an encoding's name as people and `.cpg` files spell it: `latin1`, `cp1251`, `ANSI 1250`, `936`, `88592`.
    pub fn named(name: &str) -> Result<Self, String> {
        let name = name.trim().to_lowercase();
        let prefixes = ["ansi", "oem", "cp", "windows", "ibm", "ms", "iso"];
        let bare =
            prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name).replace([' ', '-', '_'], "");
        let label = match bare.as_str() {
            "65001" | "utf8" => "utf-8".into(),
            "932" => "shift_jis".into(),
            "936" => "gbk".into(),
            "949" => "euc-kr".into(),
            "950" => "big5".into(),
            "866" => "ibm866".into(),
            "10000" => "macintosh".into(),
            "10007" => "x-mac-cyrillic".into(),
            "latin1" | "" if !name.is_empty() => "windows-1252".into(),
            part if part.starts_with("8859") => format!("iso-8859-{}", &part[4..]),
            number => format!("windows-{number}"),
        };
        let standard =
            [&name, &label].into_iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        match standard {
            Some(encoding) if encoding == encoding_rs::UTF_8 => Ok(Self::Utf8),
            Some(encoding) => Ok(Self::Standard(encoding)),
            None => bare
                .parse()
                .ok()
                .and_then(Self::code_page)
                .ok_or("use a name such as utf-8, windows-1252 or shift_jis".into()),
        }
    }

    fn code_page(number: u16) -> Option<Self> {
        let table = oem_cp::code_table::DECODING_TABLE_CP_MAP.get(&number)?;
        let upper = (128..=255).map(|byte| table.decode_char_checked(byte).unwrap_or(char::REPLACEMENT_CHARACTER));
        Some(Self::CodePage(number, upper.collect()))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Utf8 => "UTF-8".into(),
            Self::Standard(encoding) | Self::Transcoded(encoding) => encoding.name().into(),
            Self::CodePage(number, _) => format!("CP{number}"),
        }
    }

    /// The text, or `None` where the bytes are not in this encoding.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
        let utf8 = || simdutf8::basic::from_utf8(bytes).ok().map(Cow::from);
        let intact = |text: &Cow<str>| !text.contains(char::REPLACEMENT_CHARACTER);
        match self {
            Self::Utf8 => utf8(),
            Self::Standard(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes),
            Self::Transcoded(_) => utf8().filter(intact),
            Self::CodePage(..) if bytes.is_ascii() => utf8(),
            Self::CodePage(_, upper) => {
                let character =
                    |byte: &u8| byte.checked_sub(128).map_or(char::from(*byte), |at| upper[usize::from(at)]);
                Some(bytes.iter().map(character).collect()).filter(intact)
            }
        }
    }

    /// Whether these bytes, which may be many cells end to end, are already the UTF-8 that they decode to.
    pub(crate) fn keeps(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Utf8 | Self::Transcoded(_) => self.decode(bytes).is_some(),
            Self::Standard(encoding) => encoding.is_ascii_compatible() && bytes.is_ascii(),
            Self::CodePage(..) => bytes.is_ascii(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_are_found_by_their_many_names() {
        let decoded = |name, bytes| Decoder::named(name).unwrap().decode(bytes).map(String::from);
        for name in ["ANSI 1250", "1250", "cp1250", "Windows-1250", "88592", "ISO 8859-2"] {
            assert_eq!(decoded(name, b"Hn\xECv").as_deref(), Some("Hněv"), "{name}");
        }
        assert_eq!(decoded("OEM 850", b"Stra\xE1e").as_deref(), Some("Straße"));
        assert_eq!(decoded("UTF-8", b"Zo\xEB"), None);
        assert!(Decoder::named("klingon").is_err() && Decoder::named("").is_err());
    }
}
