//! The form: the values of all settings, what is being typed into them, and which of them apply.

use std::collections::HashMap;

use geoparquet_writer::Error;
use geoparquet_writer::job::{
    Codec, GeoParquetVersion, Group, Input, Key, Options, Pair, Partitioning, Scope, Setting, Sort, Word, WriteMode,
};
use geoparquet_writer::values::names;

use super::State;

#[derive(Default)]
pub struct Form {
    /// Its settings of `Scope::Source` are those that the next source starts with.
    pub options: Options,
    /// Text as it was typed, with what is wrong with it, for fields whose value may not show it.
    drafts: HashMap<&'static str, (String, Option<String>)>,
    /// The dataset's settings while partitioning is off, so that turning it on again brings them back.
    shelved: Option<Partitioning>,
    /// The column that was last renamed, and the name that the keys know it by.
    renaming: Option<(String, String)>,
}

impl Form {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    pub fn forget_drafts(&mut self) {
        self.drafts.clear();
    }

    /// Forgets the settings that name a column or are sized to a layer, which the next source will not suit.
    pub fn forget_columns(&mut self) {
        let options = &mut self.options;
        // A dataset without the keys that it was chosen for would only surprise.
        for dataset in [&mut options.partition, &mut self.shelved] {
            dataset.take_if(|dataset| !dataset.keys.is_empty());
        }
        options.sort.take_if(|sort| *sort != Sort::Hilbert);
        let write = &mut options.write;
        (write.bloom_filters, write.column_compression, write.column_dictionary, write.column_statistics) =
            Default::default();
    }

    pub fn problem(&self, name: &str) -> Option<&str> {
        self.drafts.get(name)?.1.as_deref()
    }

    /// The label and the problem of the first field with a wrong value.
    pub fn first_problem(&self) -> Option<(&'static str, &str)> {
        geoparquet_writer::job::SETTINGS.iter().find_map(|setting| Some((setting.label, self.problem(setting.name)?)))
    }
}

/// The setting with this flag's name.
pub fn setting(name: &str) -> &'static Setting {
    Setting::named(name).unwrap_or_else(|| panic!("there is no setting '{name}'"))
}

impl State {
    /// The options that hold a setting: the selected source's, or the form's.
    pub fn options_of(&self, setting: &Setting) -> &Options {
        self.selected_source()
            .filter(|_| setting.scope == Scope::Source)
            .map_or(&self.form.options, |source| &source.options)
    }

    pub fn value(&self, name: &str) -> Vec<String> {
        setting(name).get(self.options_of(setting(name)))
    }

    pub fn is_on(&self, name: &str) -> bool {
        !self.value(name).is_empty()
    }

    /// What a setting's field shows. A list has a line for each word.
    pub fn text(&self, name: &str) -> String {
        self.form.drafts.get(name).map_or_else(|| self.value(name).join("\n"), |(text, _)| text.clone())
    }

    /// Sets a value that was chosen and not typed. No words mean the default.
    pub fn set<S: AsRef<str>>(&mut self, name: &str, words: &[S]) {
        let (setting, words) = (setting(name), words.iter().map(|word| word.as_ref().to_string()).collect::<Vec<_>>());
        self.form.drafts.remove(name);
        if name == "compression" {
            self.form.drafts.remove("compression-level");
        }
        if let Err(reason) = self.store(setting, &words) {
            self.form.drafts.insert(setting.name, (words.join("\n"), Some(reason)));
        }
        self.touch();
    }

    pub fn switch(&mut self, name: &str, on: bool) {
        match name {
            // These exclude each other, and the last one chosen wins.
            "overwrite" | "overwrite-partitions" | "append" if on => {
                self.form.options.existing.mode = WriteMode::Create
            }
            "partitioned" if on => {
                self.form.options.partition = self.form.options.partition.take().or(self.form.shelved.take())
            }
            "partitioned" => self.form.shelved = self.form.options.partition.clone(),
            _ => {}
        }
        self.set(name, &[if on { "true" } else { "false" }]);
        if self.form.options.existing.mode != WriteMode::Append {
            self.form.options.existing.batch_id = None;
        }
        if name == "partitioned" {
            self.form.drafts.retain(|name, _| setting(name).group != Group::Dataset);
            self.destination.follow_kind(on);
        }
        if name == "merge" && on {
            self.unify_reading();
            self.share_shaping();
        }
    }

    /// Takes what is being typed. A wrong value stays in its field, flagged, and changes nothing.
    pub fn type_text(&mut self, name: &str, text: String) {
        let setting = setting(name);
        let lines = if setting.input() == Input::List { text.lines().collect() } else { vec![text.as_str()] };
        let words: Vec<String> =
            lines.into_iter().map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect();
        let problem = self.store(setting, &words).err();
        self.form.drafts.insert(setting.name, (text, problem));
        self.touch_soon();
    }

    fn store(&mut self, setting: &Setting, words: &[String]) -> Result<(), String> {
        let reason = |error| if let Error::InvalidOption { reason, .. } = error { reason } else { error.to_string() };
        let mut checked = self.options_of(setting).clone();
        setting.set(&mut checked, words).map_err(reason)?;
        let (selected, merged) = (self.selected.map(|(source, _)| source), self.form.options.shape.merge);
        if setting.scope != Scope::Source || selected.is_none() {
            self.form.options = checked;
            return Ok(());
        }
        // A merge is one job, and so has one set of options for all its sources.
        let sources = self.sources.iter_mut().enumerate().filter(|(at, _)| merged || Some(*at) == selected);
        sources.into_iter().try_for_each(|(_, source)| setting.set(&mut source.options, words).map_err(reason))
    }

    /// Sets or clears the entry for one column in a list of `COLUMN=VALUE`.
    pub fn set_for_column(&mut self, name: &str, column: &str, value: Option<&str>) {
        let mut words = self.value(name);
        words.retain(|word| !word.strip_prefix(column).is_some_and(|rest| rest.starts_with('=')));
        words.extend(value.map(|value| Pair { name: column.into(), value: value.to_string() }.to_word()));
        self.set(name, &words);
    }

    /// Renames a column, and has the keys and the sort follow it, since they go by the names that are written.
    pub fn rename_column(&mut self, column: &str, name: Option<&str>) {
        let written = |state: &Self, column: &str| state.value_for_column("rename", column).unwrap_or(column.into());
        let known = self.form.renaming.take().filter(|(last, _)| last == column);
        let (old, new) = (known.map_or_else(|| written(self, column), |(_, name)| name), name.unwrap_or(column));
        self.set_for_column("rename", column, name);
        // A name that is being typed may be another column's for a moment, and a key must never change columns.
        let is_taken = self.source_columns().iter().any(|other| other != column && written(self, other) == new);
        self.form.renaming = Some((column.into(), if is_taken { old.clone() } else { new.into() }));
        if is_taken {
            return;
        }
        let follow = |word: String| match Key::from_word(&word) {
            _ if word == old => new.into(),
            Ok(Key::Time(unit, of)) if of == old => Key::Time(unit, new.into()).to_word(),
            _ => word,
        };
        for setting in ["partition-by", "sort"] {
            let words: Vec<String> = self.value(setting).into_iter().map(follow).collect();
            if words != self.value(setting) {
                self.set(setting, &words);
            }
        }
    }

    pub fn value_for_column(&self, name: &str, column: &str) -> Option<String> {
        self.value(name).iter().rev().find_map(|word| Some(word.strip_prefix(column)?.strip_prefix('=')?.into()))
    }

    /// Whether each column of the selected layer is written.
    pub fn kept_columns(&self) -> Vec<bool> {
        let all = self.source_columns();
        let [dropped, selected] = ["drop", "select"].map(|name| names::listed(&self.value(name), &all));
        let (mut kept, selects) = (vec![!self.is_on("select"); all.len()], selected.into_iter().map(|at| (at, true)));
        selects.chain(dropped.into_iter().map(|at| (at, false))).for_each(|(at, keep)| kept[at] = keep);
        kept
    }

    /// Ticks or unticks columns of the selected layer, by their indices.
    pub fn keep_columns(&mut self, columns: std::ops::Range<usize>, keep: bool) {
        let (all, mut kept) = (self.source_columns(), self.kept_columns());
        kept[columns].fill(keep);
        // Other layers' columns stay dropped.
        let mut dropped = names::unknown(&self.value("drop"), &all);
        dropped.extend(all.into_iter().zip(kept).filter_map(|(column, kept)| (!kept).then_some(column)));
        self.set::<&str>("select", &[]);
        self.set("drop", &dropped);
    }

    /// Why a setting does not apply, if it does not.
    pub fn why_disabled(&self, name: &str) -> Option<&'static str> {
        let (options, source) = (&self.form.options, self.options_of(setting("x")));
        let layer = self.selected_layer().and_then(|state| state.layer.as_ref().ok());
        let is_text_table = layer.is_none_or(|layer| layer.format() == "CSV");
        let is_table = is_text_table || layer.is_some_and(|layer| layer.is_workbook());
        let reasons: [(&[&str], bool, &str); 14] = [
            (
                &["compression-level"],
                options.write.compression.codec().levels().is_none(),
                "Only ZSTD, gzip and Brotli have levels",
            ),
            (
                &[
                    "partition-type",
                    "partition-by",
                    "null-partition",
                    "max-file-rows",
                    "max-file-size",
                    "max-partitions",
                ],
                options.partition.is_none(),
                "Only for a partitioned dataset",
            ),
            (&["batch-id"], options.existing.mode != WriteMode::Append, "Only for an append"),
            (&["schema-change"], !options.existing.mode.joins_dataset(), "Only when rows join a dataset"),
            (
                &["no-bbox"],
                options.write.geoparquet_version == GeoParquetVersion::V1_0,
                "GeoParquet 1.0 has no bbox column",
            ),
            (&["bloom-fpp", "bloom-ndv"], options.write.bloom_filters.is_empty(), "No column has a bloom filter"),
            (&["dictionary-page-size"], options.write.no_dictionary, "Dictionaries are off"),
            (&["drop-m"], options.shape.force_2d, "Force 2D already drops measures"),
            (&["x", "y", "z", "wkt"], source.read.no_geometry, "No geometry is wanted"),
            (
                &["sql"],
                self.selected_source().is_some_and(|source| !super::cloud::is_database(&source.path.to_string_lossy())),
                "Only for a database",
            ),
            (&["s3-role-session-name", "s3-external-id"], options.cloud.role_arn.is_none(), "Only with a role"),
            (&["glue-if-exists"], options.cloud.glue_table.is_none(), "Only with a Glue table"),
            (&["delimiter"], !is_text_table, "Only for a text table such as CSV"),
            (&["decimal-separator", "header-row", "null-values"], !is_table, "Only for a table or a workbook"),
        ];
        reasons.into_iter().find(|(names, applies, _)| *applies && names.contains(&name)).map(|(.., reason)| reason)
    }
}

/// A choice as the window words it.
pub fn choice_label(word: &str) -> String {
    match Codec::from_word(word) {
        Ok(Codec::Uncompressed) => "None".into(),
        Ok(Codec::Zstd | Codec::Lz4) => word.to_uppercase(),
        _ if word == "gdal" => "GDAL".into(),
        _ => sentence(word),
    }
}

/// With a capital first letter, unless it starts with a name or a path.
pub fn sentence(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or_default();
    match first_word.trim_end_matches([',', ';', ':']).chars().all(|c| c.is_ascii_lowercase()) && !first_word.is_empty()
    {
        true => text[..1].to_uppercase() + &text[1..],
        false => text.into(),
    }
}
