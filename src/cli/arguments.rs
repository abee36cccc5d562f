//! The grammar of `gpw`. The flags for a job's options come from [`SETTINGS`].

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, ValueHint};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::job::{Group, Input, Preset, SETTINGS, Setting, SqlDialect, Word};
use crate::{Options, Result};

const EXAMPLES: &str = "\
Examples:
  gpw convert roads.shp roads.parquet
  gpw convert city.gpkg city/ --preset 'Cloud optimised'
  gpw inspect city.gpkg
  gpw validate roads.parquet

Exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted.";

const CONVERT_EXAMPLES: &str = "\
OUTPUT is one file if it ends in .parquet or .geoparquet. Otherwise it is a folder, with a file or a dataset for
each layer.

Examples:
  gpw convert boroughs.zip boroughs.parquet --compression zstd --sort hilbert
  gpw convert stops.csv stops.parquet --x east --y north --source-crs EPSG:27700
  gpw convert 'tiles/*.shp' all.parquet --merge --to-crs EPSG:4326
  gpw convert trips.gpkg trips --partition-by month:started --partition-by h3:3
  gpw convert monday.gpkg trips --append --batch-id monday
  gpw convert postgresql://db/gis s3://lake/roads --layer roads --partition-by region --glue-table gis.roads";

pub fn command() -> Command {
    let switch =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let path = |id: &'static str, name: &'static str| {
        Arg::new(id).value_name(name).required(true).value_parser(value_parser!(PathBuf))
    };
    let name = |id: &'static str| Arg::new(id).value_name(id.to_uppercase()).required(true);
    let json = switch("json", "Prints one JSON object on standard output");
    let output = [json.clone(), switch("quiet", "Prints no progress, notes or summary").short('q')];
    let dry_run = switch("dry-run", "Prints the plan and converts nothing");
    let preset = Arg::new("preset")
        .long("preset")
        .value_name("NAME|FILE")
        .help("Starts from a preset, which other flags override");
    let connects = |setting: &Setting| setting.group == Group::Cloud && setting.name.starts_with("s3-");
    let ddl = Arg::new("ddl")
        .long("ddl")
        .value_name("ENGINE")
        .value_parser(PossibleValuesParser::new(SqlDialect::CHOICES))
        .ignore_case(true)
        .help("Prints only the CREATE TABLE statement for a GeoParquet dataset");
    let rewrites = |setting: &Setting| {
        let in_group = matches!(setting.group, Group::Writer | Group::Tuning | Group::Resources)
            && !["geoparquet-version", "no-bbox"].contains(&setting.name);
        in_group || setting.name.starts_with("max-file") || connects(setting)
    };
    let reads = |setting: &Setting| {
        matches!(setting.group, Group::Source | Group::Coordinates) && setting.scope != crate::job::Scope::Output
            || connects(setting)
    };
    let presets = [
        Command::new("list").about("Lists the built-in presets and your own").arg(json),
        Command::new("show").about("Prints a preset as TOML").arg(name("name")),
        Command::new("save")
            .about("Saves the flags given as a preset")
            .args([name("name"), preset.clone()])
            .args(flags(|setting| Preset::SCOPES.contains(&setting.scope))),
        Command::new("rename").about("Renames one of your presets").args([name("name"), name("new-name")]),
        Command::new("delete").about("Deletes one of your presets").arg(name("name")),
        Command::new("import")
            .about("Adds a preset file to your presets, and prints its name")
            .arg(path("file", "FILE")),
        Command::new("export").about("Writes a preset to a file").args([name("name"), path("file", "FILE")]),
    ];
    let subcommands = [
        Command::new("convert")
            .about("Converts vector data to GeoParquet")
            .override_usage("gpw convert SOURCE... OUTPUT [OPTIONS]")
            .after_help(CONVERT_EXAMPLES)
            .arg(path("paths", "SOURCE... OUTPUT").action(ArgAction::Append).help("Files, folders, archives, wildcards or URLs to read, and then where to write"))
            .args([preset, dry_run.clone(), path("save-job", "FILE").long("save-job").required(false).help("Also saves the job, for gpw run or the window")])
            .args(&output)
            .args(flags(|_| true)),
        Command::new("run").about("Repeats a saved job; flags override its options").after_help("Example:\n  gpw run weekly.toml --overwrite").args([path("path", "JOB.toml"), dry_run]).args(&output).args(flags(|_| true)),
        Command::new("inspect").about("Shows the layers, columns, CRS and extent of a source").after_help("Example:\n  gpw inspect city.gpkg --json").arg(path("path", "PATH")).arg(ddl).args(&output).args(flags(reads)),
        Command::new("validate").about("Checks a file or a dataset against the GeoParquet specification, reading every row").after_help("Example:\n  gpw validate trips/").arg(path("path", "PATH")).args(&output).args(flags(connects)),
        Command::new("compact")
            .about("Merges and splits each partition's files toward the size limit")
            .after_help("Options not given are those that the dataset was written with.\n\nExample:\n  gpw compact trips/ --max-file-size 256MB")
            .arg(path("path", "DATASET"))
            .args(&output)
            .args(flags(rewrites)),
        Command::new("preset").about("Manages the presets that the window also uses").after_help("Example:\n  gpw preset save archive --compression zstd --compression-level 19").subcommand_required(true).subcommands(presets),
        Command::new("completions")
            .about("Prints completions for a shell")
            .after_help("Example:\n  gpw completions bash > ~/.local/share/bash-completion/completions/gpw")
            .arg(name("shell").value_parser(value_parser!(clap_complete::Shell))),
        Command::new("manual").about("Writes the man pages into a folder").arg(path("path", "FOLDER")),
    ];
    Command::new("gpw")
        .about("Converts any vector data that GDAL reads to GeoParquet, without losing a row, a value or a CRS")
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(EXAMPLES)
        .max_term_width(120)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .subcommands(subcommands)
}

fn flags(wanted: impl Fn(&Setting) -> bool) -> Vec<Arg> {
    let flag = |setting: &'static Setting| {
        let default = setting.default().first().map_or(String::new(), |word| format!(" [default: {word}]"));
        let arg = Arg::new(setting.name)
            .long(setting.name)
            .help(format!("{}{default}", setting.help))
            .help_heading(setting.group.title());
        let valued = arg
            .clone()
            .value_name(setting.placeholder)
            .allow_hyphen_values(["bbox", "null-values", "where"].contains(&setting.name))
            .allow_negative_numbers(true);
        match setting.input() {
            // `--switch=false` turns off what a preset turned on.
            Input::Switch => arg.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("false"),
            Input::Choice(choices) => valued.value_parser(PossibleValuesParser::new(choices)).ignore_case(true),
            Input::List => valued.action(ArgAction::Append).value_hint(ValueHint::Other),
            Input::Text => valued,
        }
    };
    SETTINGS.iter().filter(|setting| wanted(setting)).map(flag).collect()
}

/// `options` with the flags that were given applied on top.
pub fn apply_flags(mut options: Options, matches: &ArgMatches) -> Result<Options> {
    for setting in SETTINGS {
        if let Ok(Some(words)) = matches.try_get_many::<String>(setting.name) {
            setting.set(&mut options, &words.cloned().collect::<Vec<_>>())?;
        }
    }
    Ok(options)
}
