//! An option for one layer alone, since the layers of a folder or a workbook may each need their own.

use super::{Options, ReadOptions, Setting, Word};

/// `LAYER:SETTING=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerOption {
    /// The layer's name, or the end of its path, which tells apart layers of one name.
    pub layer: String,
    pub setting: &'static str,
    pub value: String,
}

impl LayerOption {
    /// The settings that a layer can have its own value of.
    #[rustfmt::skip]
    pub const SETTINGS: [&str; 12] = [
        "source-crs", "missing-crs", "swap-xy", "x", "y", "z", "wkt", "no-geometry",
        "encoding", "delimiter", "decimal-separator", "header-row",
    ];

    fn apply(&self, options: &mut Options) -> Result<(), String> {
        let setting = Setting::named(self.setting).filter(|setting| LayerOption::SETTINGS.contains(&setting.name));
        (setting.ok_or_else(usage)?.access.set)(options, std::slice::from_ref(&self.value))
    }
}

fn usage() -> String {
    format!("write it as LAYER:OPTION=VALUE, where the option is one of {}", LayerOption::SETTINGS.join(", "))
}

impl Word for LayerOption {
    fn from_word(word: &str) -> Result<Self, String> {
        // A layer's name and a value may both hold colons and equals signs.
        let places = LayerOption::SETTINGS
            .into_iter()
            .filter_map(|setting| Some((word.find(&format!(":{setting}="))?, setting)));
        let (at, setting) = places.min().filter(|(at, _)| *at > 0).ok_or_else(usage)?;
        let option = Self { layer: word[..at].into(), setting, value: word[at + setting.len() + 2..].into() };
        option.apply(&mut Options::default()).map(|()| option)
    }

    fn to_word(&self) -> String {
        format!("{}:{}={}", self.layer, self.setting, self.value)
    }
}

impl ReadOptions {
    /// These options as they are for the layer that `is_meant` knows by its names, if it has any of its own.
    pub(crate) fn for_layer(&self, is_meant: impl Fn(&str) -> bool) -> Option<Self> {
        let layer_options = Vec::from_iter(self.layer_options.iter().filter(|own| is_meant(&own.layer)).cloned());
        layer_options.first()?;
        let mut options = Options { read: self.clone(), ..Options::default() };
        // What the layer's own options contradict is not for it.
        let has = |settings: &[&str]| layer_options.iter().any(|own| settings.contains(&own.setting));
        let read = &mut options.read;
        read.source_crs.take_if(|_| has(&["missing-crs"]));
        read.wkt.take_if(|_| has(&["x", "y", "no-geometry"]));
        read.no_geometry &= !has(&["x", "y", "wkt"]);
        if has(&["wkt", "no-geometry"]) {
            (read.x, read.y, read.z) = (None, None, None);
        }
        // A wrong value is reported by `Options::check`.
        layer_options.iter().for_each(|own| drop(own.apply(&mut options)));
        Some(Self { layer_options, ..options.read })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colons_and_equals_signs_stay_in_the_layer_and_the_value() {
        let (layer, value) = (r"C:\year=2024\ns:roads", "+proj=utm +zone=31 :x=1");
        let option = LayerOption { layer: layer.into(), setting: "source-crs", value: value.into() };
        assert_eq!(LayerOption::from_word(&option.to_word()), Ok(option));
    }
}
