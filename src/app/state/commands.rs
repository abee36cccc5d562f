//! Everything that a menu, a shortcut or a main button can ask for.

use std::path::PathBuf;

use geoparquet_writer::Job;
use geoparquet_writer::job::Shell;
use geoparquet_writer::run::address;

use super::picker::Pick;
use super::remembered::Theme;
use super::{Dialog, Effect, State, Tab};

pub const SAMPLE: &str = include_str!("../../../assets/countries.geojson");

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    AddFiles,
    AddFolder,
    AddByPath,
    AddUrl,
    AddRecent(PathBuf),
    OpenSample,
    ReloadSources,
    ClearSources,
    OpenJob,
    SaveJob,
    CopyCommandLine,
    ChooseDestination,
    Convert,
    CancelJob,
    Quit,
    SavePreset,
    ManagePresets,
    ImportPreset,
    Show(Tab),
    SetTheme(Theme),
    ShowLog,
    About,
}

impl Command {
    pub fn label(&self) -> String {
        String::from(match self {
            Self::AddFiles => "Open files…",
            Self::AddFolder => "Open a folder…",
            Self::AddByPath => "Open by path…",
            Self::AddUrl => "Add URL or database…",
            Self::AddRecent(path) => return path.display().to_string(),
            Self::OpenSample => "Open the sample",
            Self::ReloadSources => "Reload sources",
            Self::ClearSources => "Close all sources",
            Self::OpenJob => "Open job…",
            Self::SaveJob => "Save job…",
            Self::CopyCommandLine => "Copy as command",
            Self::ChooseDestination => "Choose destination…",
            Self::Convert => "Convert",
            Self::CancelJob => "Cancel the running job",
            Self::Quit => "Quit",
            Self::SavePreset => "Save as preset…",
            Self::ManagePresets => "Manage presets…",
            Self::ImportPreset => "Import a preset…",
            Self::Show(tab) => tab.title(),
            Self::SetTheme(Theme::System) => "Theme of the system",
            Self::SetTheme(Theme::Light) => "Light theme",
            Self::SetTheme(Theme::Dark) => "Dark theme",
            Self::ShowLog => "Show the log file",
            Self::About => "About",
        })
    }
}

impl State {
    pub fn can(&self, command: &Command) -> bool {
        match command {
            Command::ReloadSources | Command::ClearSources | Command::ChooseDestination => !self.sources.is_empty(),
            Command::SaveJob | Command::CopyCommandLine => self.ticked_layers() > 0,
            Command::Convert => self.blocker().is_none(),
            Command::CancelJob => self.queue.running().is_some(),
            Command::Show(tab) => self.tabs().contains(tab),
            _ => true,
        }
    }

    pub fn run(&mut self, command: Command) {
        if !self.can(&command) {
            return;
        }
        match command {
            Command::AddFiles => self.pick(Pick::Sources),
            Command::AddFolder => self.pick(Pick::SourceFolder),
            Command::AddByPath => self.ask_for_path(Pick::Sources, false),
            Command::AddUrl => self.dialog = Some(Dialog::Url { address: String::new(), password: String::new() }),
            Command::AddRecent(path) => self.open_paths(vec![path]),
            Command::OpenSample => self.open_sample(),
            Command::ReloadSources => {
                self.sources.iter_mut().for_each(super::sources::Source::reload);
                self.failure = None;
                self.queue.appended.clear();
                self.touch();
            }
            Command::ClearSources => {
                self.form.options.existing = Default::default();
                self.remove_sources(|_, _| true);
            }
            Command::OpenJob => self.pick(Pick::Job),
            Command::SaveJob => match self.job_to_save() {
                Ok(_) => self.pick(Pick::NewJob),
                Err(reason) => {
                    self.dialog = Some(Dialog::Message { title: "The job cannot be saved".into(), text: reason })
                }
            },
            Command::CopyCommandLine => match self.command_text(Shell::NATIVE) {
                Ok(text) => self.copy(text, "the command"),
                Err(reason) => self.say(reason),
            },
            Command::ChooseDestination => {
                self.pick(if self.writes_one_file() { Pick::OutputFile } else { Pick::OutputFolder })
            }
            Command::Convert => self.request_convert(),
            Command::CancelJob => self.queue.running().into_iter().for_each(|index| self.queue.cancel(index)),
            Command::Quit => self.request_quit(),
            Command::SavePreset => {
                self.dialog = Some(Dialog::SavePreset { name: String::new(), with_source: false, error: None })
            }
            Command::ManagePresets => self.manage_presets(),
            Command::ImportPreset => self.pick(Pick::Preset),
            Command::Show(tab) => self.tab = tab,
            Command::SetTheme(theme) => self.remembered.theme = theme,
            Command::ShowLog => self.effects.push(Effect::Reveal(crate::logging::file(&self.places.cache))),
            Command::About => {
                self.dialog = Some(Dialog::About {
                    versions: geoparquet_writer::geometry::library_versions(),
                    notices: crate::notices::lines(),
                })
            }
        }
    }

    /// A line of `gpw` for each job.
    pub fn command_text(&self, shell: Shell) -> Result<String, String> {
        Ok(self.drafts()?.iter().map(|draft| draft.job.command(shell)).collect::<Vec<_>>().join("\n"))
    }

    pub fn copy(&mut self, text: String, what: &str) {
        self.effects.push(Effect::Copy(text));
        self.say(format!("Copied {what}"));
    }

    fn open_sample(&mut self) {
        let path = self.places.cache.join("countries.geojson");
        self.errand(
            move || geoparquet_writer::job::write_atomically(&path, SAMPLE).map(|()| path),
            |state, written| {
                if let Some(path) = state.report("The sample cannot be opened", written) {
                    state.open_paths(vec![path]);
                }
            },
        );
    }

    pub(super) fn open_job(&mut self, path: PathBuf) {
        self.errand(
            move || Ok((Job::load(&path)?, path)),
            |state, loaded| {
                if let Some((job, path)) = state.report("The job cannot be opened", loaded) {
                    state.remembered.opened(&path);
                    state.load_job(job);
                }
            },
        );
    }

    fn job_to_save(&self) -> Result<Job, String> {
        // Convert runs one append for each source, which a job file cannot say.
        if self.form.options.existing.mode.joins_dataset() && self.drafts()?.len() > 1 {
            return Err("To add several sources to a dataset in one job, merge them".into());
        }
        self.one_job()
    }

    pub(super) fn save_job(&mut self, path: PathBuf) {
        let job = self.job_to_save().map_err(geoparquet_writer::Error::Usage);
        self.errand(
            move || job?.save(&path).map(|()| path),
            |state, saved| {
                if let Some(path) = state.report("The job cannot be saved", saved) {
                    state.remembered.opened(&path);
                    state.say(format!("Saved the job as {}", address::name(&path)));
                }
            },
        );
    }
}
