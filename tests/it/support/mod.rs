//! A folder to work in, and the command line run there.

#[cfg(all(unix, feature = "cloud"))]
pub mod aws;
mod layers;
#[cfg_attr(not(all(unix, feature = "cloud")), allow(dead_code))]
pub mod servers;
mod table;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub use self::layers::{Feature, random_features};
pub use self::table::Table;

pub const STOPS: &str = "name,kind,opened,lon,lat\nQuay,ferry,2024-01-05,4.9,52.4\nPark,tram,2024-02-11,4.8,52.3\nDam,tram,2024-02-20,4.7,52.2\n";

pub struct Desk {
    folder: tempfile::TempDir,
    /// For the programs that run here.
    pub variables: Vec<(&'static str, String)>,
}

impl Desk {
    /// It starts with `stops.csv`.
    pub fn new() -> Self {
        // This also tells the GDAL of the tests where its data is.
        geoparquet_writer::geometry::check_install().unwrap();
        let desk = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        desk.write("stops.csv", STOPS);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Everything under a folder, hidden or not, in order. An empty folder ends in a slash.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.file_type().unwrap().is_dir() {
                let inside = self.files(entry.path().to_str().unwrap());
                found.extend(inside.is_empty().then(|| format!("{name}/")));
                found.extend(inside.iter().map(|inner| format!("{name}/{inner}")));
            } else {
                found.push(name);
            }
        }
        found.sort();
        found
    }

    pub fn parquet_files(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_iter().filter(|name| name.ends_with(".parquet")).collect()
    }

    /// A program that runs here, with a home of its own, and none of this user's credentials or proxies.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("HOME", self.path("home"));
        for (name, _) in std::env::vars_os() {
            let capitals = name.to_string_lossy().to_uppercase();
            if ["XDG_", "AWS_", "PG"].iter().any(|start| capitals.starts_with(start)) || capitals.ends_with("_PROXY") {
                command.env_remove(name);
            }
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn gpw(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_gpw"));
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Runs `gpw`, which must succeed, and gives all that it printed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.gpw(line).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "gpw {line}: {text}");
        text
    }

    /// Runs `gpw`, which must fail with a message that has all of `words`, and change nothing.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) -> String {
        let before = self.files("");
        let output = self.gpw(line).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)) && !text.contains("panicked"), "gpw {line}: {text}");
        assert!(words.iter().all(|word| text.contains(word)), "gpw {line}: {words:?} are not all in: {text}");
        assert_eq!(self.files(""), before, "gpw {line} left something");
        text
    }

    /// Converts one source to a file, and reads it.
    #[track_caller]
    pub fn convert(&self, source_and_flags: &str) -> Table {
        let (source, flags) = source_and_flags.split_once(" --").unwrap_or((source_and_flags, "quiet"));
        let printed = self.run(&format!("convert {source} converted.parquet --{flags} --overwrite"));
        Table { printed, ..Table::read(&self.path("converted.parquet")) }
    }

    /// All rows of a dataset, file by file.
    pub fn column(&self, dataset: &str, name: &str) -> Vec<String> {
        self.parquet_files(dataset)
            .iter()
            .flat_map(|file| Table::read(&self.path(dataset).join(file)).column(name))
            .collect()
    }

    /// Writes a CSV of points scattered over Europe, with an `id` and one of `groups` values in `group`.
    pub fn points(&self, name: &str, rows: usize, groups: usize) {
        let mut random = fastrand::Rng::with_seed(7);
        let row = |id| format!("{id},g{},{:.5},{:.5}\n", id % groups, random.f64() * 30.0, 40.0 + random.f64() * 20.0);
        self.write(name, format!("id,group,lon,lat\n{}", (0..rows).map(row).collect::<String>()));
    }
}
