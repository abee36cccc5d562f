//! Copy as command, tested on the state alone.

use std::sync::Arc;
use std::time::Duration;

use geoparquet_writer::cli::parse_job;
use geoparquet_writer::job::{Input, SETTINGS, Shell};

use super::{STOPS, file, places};
use crate::state::State;

/// What people might type anywhere. Each setting takes those that are valid for it.
#[rustfmt::skip]
const TYPED: [&str; 31] = [
    "1", "7", "100000", "0.05", "64MB", "3MiB", "kind", "name,kind", "month:opened", "h3:4", "hilbert", "EPSG:3857",
    "latin1", "Europe/Paris", "name=it's \"so\"", "kind=zstd:5", "kind=off", "kind=page", "lon=text", "-9999", "--force",
    "$(date) `x` \\", "name = 'O''Hare' AND lon > -1", "-10,-5,10,60", "東京 駅", "a\nb", " padded ", "#;&|*?", "~", "",
    "a: b:encoding=gbk",
];

#[test]
fn any_form_copied_as_a_command_is_the_same_job() {
    let folder = tempfile::tempdir().unwrap();
    let source = file(folder.path(), "it's $HOME; \"stops\".csv", STOPS);
    let mut flags = 0;
    for seed in 0..200 {
        let (mut random, mut state) =
            (fastrand::Rng::with_seed(seed), State::new(places(folder.path()), Arc::new(|| {})));
        state.open_paths(vec![source.clone()]);
        while state.drafts().is_err() || state.sources[0].is_opening() {
            state.poll();
            std::thread::sleep(Duration::from_millis(1));
        }
        for _ in 0..random.usize(..60) {
            let setting = random.choice(SETTINGS.iter()).unwrap();
            match setting.input() {
                _ if state.why_disabled(setting.name).is_some() || ["layer", "force"].contains(&setting.name) => {}
                Input::Switch => state.switch(setting.name, random.bool()),
                Input::Choice(choices) => state.set(setting.name, &[random.choice(choices).unwrap()]),
                Input::Text | Input::List => state.type_text(setting.name, random.choice(TYPED).unwrap().into()),
            }
        }
        let (job, line) = (state.one_job().unwrap(), state.command_text(Shell::Posix).unwrap());
        let words = shlex::split(&line).unwrap();
        flags += words.len() - 4;
        assert_eq!(parse_job(&words[1..]), Ok(job), "seed {seed}: {line}");
    }
    assert!(flags > 2000, "the forms were too plain to prove anything");
}
