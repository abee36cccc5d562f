//! The real window, on a virtual display.
#![cfg(all(target_os = "linux", feature = "window"))]

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::servers::Running;
use crate::support::{Desk, Table};

#[test]
fn ctrl_enter_converts_the_source_that_it_started_with() {
    let desk = Desk::new();
    let mut xvfb = desk.program("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1400x900x24"]);
    let mut server = Running(xvfb.stdout(Stdio::piped()).spawn().unwrap());
    let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let mut window = Running(
        desk.program(env!("CARGO_BIN_EXE_geoparquet-writer"))
            .arg("stops.csv")
            .env("DISPLAY", &display)
            .spawn()
            .unwrap(),
    );
    let deadline = Instant::now() + Duration::from_secs(120);
    // Keys are lost until the window is up, so they are sent until they take.
    while !desk.path("stops.parquet").exists() {
        assert!(Instant::now() < deadline && window.0.try_wait().unwrap().is_none(), "the window wrote nothing");
        let keys = ["search", "--name", "GeoParquet Writer", "windowfocus", "key", "--window", "0", "ctrl+Return"];
        desk.program("xdotool").args(keys).env("DISPLAY", &display).output().unwrap();
        std::thread::sleep(Duration::from_millis(500));
    }
    assert_eq!(Table::read(&desk.path("stops.parquet")).column("name"), ["Quay", "Park", "Dam"]);
}
