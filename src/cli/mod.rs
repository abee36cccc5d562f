//! The command line: parses arguments into a [`Job`], runs it, and prints the outcome.

mod arguments;
mod print;
mod progress;
mod remedies;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;

use self::arguments::{apply_flags, command};
use self::print::Printer;
use self::progress::Bar;
use crate::job::{Preset, Presets, SqlDialect, Word};
use crate::run::IoContext;
use crate::{Error, Job, Options, Plan, Result};

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    // A panic reaches the user as an error, through `guarded`.
    std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    let matches = command().get_matches();
    let (name, matches) = matches.subcommand().expect("clap requires a subcommand");
    let printer = Printer { json: flag(matches, "json"), quiet: flag(matches, "quiet") };
    match crate::run::guarded(|| run(name, matches, &printer)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => FAILED.into(),
        Err(error) => {
            printer.error(&error);
            ExitCode::from(match error {
                Error::Cancelled => INTERRUPTED,
                _ if error.is_usage() => WRONG_USAGE,
                _ => FAILED,
            })
        }
    }
}

/// The job that the arguments of `gpw convert` describe, given without the program's name.
#[doc(hidden)]
pub fn parse_job(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Job> {
    let arguments = std::iter::once("gpw".into()).chain(arguments.into_iter().map(Into::into));
    let matches =
        command().try_get_matches_from::<_, OsString>(arguments).map_err(|cause| Error::Usage(cause.to_string()))?;
    job_of(matches.subcommand_matches("convert").ok_or(Error::Usage("it is not a convert command".into()))?)
}

fn flag(matches: &ArgMatches, name: &str) -> bool {
    matches.try_get_one(name).ok().flatten() == Some(&true)
}

fn value<T: Clone + Default + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> T {
    matches.get_one(name).cloned().unwrap_or_default()
}

/// The preset's options, if one is named, under the flags.
fn options_of(matches: &ArgMatches) -> Result<Options> {
    let preset = matches.get_one::<String>("preset").map(|name| Presets::of_user()?.load(name)).transpose()?;
    apply_flags(preset.unwrap_or_default(), matches)
}

fn job_of(matches: &ArgMatches) -> Result<Job> {
    let mut sources: Vec<PathBuf> = matches.get_many("paths").into_iter().flatten().cloned().collect();
    match sources.pop().filter(|_| !sources.is_empty()) {
        Some(output) => Ok(Job { sources, output, options: options_of(matches)? }),
        None => {
            Err(Error::Usage("give a source and then an output, as in: gpw convert roads.shp roads.parquet".into()))
        }
    }
}

/// Runs a subcommand, and says whether its outcome is good.
fn run(name: &str, matches: &ArgMatches, printer: &Printer) -> Result<bool> {
    let bar = Bar::new(printer.quiet);
    let (path, plain) = (|| value::<PathBuf>(matches, "path"), || apply_flags(Options::default(), matches));
    match name {
        "convert" => {
            let job = job_of(matches)?;
            job.options.check()?;
            matches.get_one::<PathBuf>("save-job").map(|path| job.save(path)).transpose()?;
            convert(&job, matches, bar, printer)?;
        }
        "run" => {
            let saved = Job::load(&path())?;
            convert(&Job { options: apply_flags(saved.options, matches)?, ..saved }, matches, bar, printer)?;
        }
        "compact" => {
            let dataset = path();
            let options = apply_flags(crate::compaction_options(&dataset, &plain()?.cloud)?, matches)?;
            printer.report(&bar.around(|monitor| crate::compact(&dataset, &options, monitor))?);
        }
        "inspect" => match matches.get_one::<String>("ddl").and_then(|word| SqlDialect::from_word(word).ok()) {
            Some(dialect) => printer.statement(&crate::inspect::create_table(&path(), dialect, &plain()?.cloud)?),
            None => printer.inspection(&bar.around(|monitor| crate::inspect(&path(), &plain()?, monitor))?),
        },
        "validate" => {
            let validation = bar.around(|monitor| crate::validate(&path(), &plain()?.cloud, monitor))?;
            printer.validation(&validation);
            return Ok(validation.is_valid());
        }
        "preset" => preset(matches, printer)?,
        "manual" => {
            let folder = path();
            std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(command(), &folder))
                .writing(&folder)?;
        }
        _ => {
            let mut script = Vec::new();
            matches
                .get_one::<clap_complete::Shell>("shell")
                .into_iter()
                .for_each(|shell| clap_complete::generate(*shell, &mut command(), "gpw", &mut script));
            printer.text(&String::from_utf8_lossy(&script));
        }
    }
    Ok(true)
}

fn convert(job: &Job, matches: &ArgMatches, bar: Bar, printer: &Printer) -> Result<()> {
    if !flag(matches, "dry-run") {
        return bar.around(|monitor| crate::convert(job, monitor)).map(|report| printer.report(&report));
    }
    let (plan, estimates) = bar.around(|monitor| {
        let plan = Plan::new(job, monitor)?;
        plan.outputs
            .iter()
            .map(|output| output.estimate(monitor))
            .collect::<Result<Vec<_>>>()
            .map(|estimates| (plan, estimates))
    })?;
    plan.check_consent()?;
    let bad =
        estimates.iter().find_map(|estimate| estimate.first_bad.clone()).filter(|_| !job.options.read.skip_bad_rows);
    bad.map_or(Ok(()), Err)?;
    printer.plan(&plan, &estimates);
    Ok(())
}

fn preset(matches: &ArgMatches, printer: &Printer) -> Result<()> {
    let (presets, (action, matches)) = (Presets::of_user()?, matches.subcommand().expect("clap requires a subcommand"));
    let (name, file) = (|| value::<String>(matches, "name"), || value::<PathBuf>(matches, "file"));
    match action {
        "list" => Printer { json: flag(matches, "json"), ..*printer }.presets(&presets.list()),
        "show" => printer.text(&Preset::text(&presets.load(&name())?)),
        "save" => {
            options_of(matches).and_then(|options| options.check().and_then(|()| presets.save(&name(), &options)))?
        }
        "rename" => presets.rename(&name(), &value::<String>(matches, "new-name"))?,
        "import" => printer.text(&format!("{}\n", presets.import(&file())?)),
        "export" => presets.export(&name(), &file())?,
        _ => presets.delete(&name())?,
    }
    Ok(())
}
