//! Pictures of the main states in both themes, at the smallest size. `./dev pictures` draws them again.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;

use egui_kittest::SnapshotOptions;

use super::{User, file};
use crate::state::queue::Status;
use crate::state::remembered::Theme;

#[test]
fn the_main_states_look_as_they_did() {
    // Paths are in the pictures, so the folder's name is fixed.
    let folder = Path::new("/tmp/geoparquet-writer-snapshots");
    // Sizes differ a little with the CRS text of each PROJ, and a digit shifts the rest of its line.
    let options = SnapshotOptions::new().output_path("src/app/tests/snapshots").threshold(2.0).max_failed_pixels(900);
    let mut failures = Vec::new();
    for (theme, suffix) in [(Theme::Light, "light"), (Theme::Dark, "dark")] {
        fs::remove_dir_all(folder).ok();
        fs::create_dir(folder).unwrap();
        let mut picture = |user: &mut User, name: &str| {
            user.waits_until(|window| !window.map.is_drawing());
            failures.extend(user.harness.try_snapshot_options(format!("{name}-{suffix}"), &options).err());
        };
        let mut user = User::opens(folder, &[]);
        user.state().remembered.theme = theme;
        picture(&mut user, "empty");
        picture(
            user.clicks("Try the sample").clicks("Partitioned dataset").chooses("Partition by", "continent"),
            "map",
        );
        for tab in ["Table", "Columns", "Output"] {
            picture(user.clicks(tab), &tab.to_lowercase());
        }
        let Status::Done(report) = &mut user.clicks("Convert").state().queue.entries[0].status else {
            panic!("it failed")
        };
        report.seconds = 0.03;
        picture(&mut user, "result");
        picture(user.clicks("Overwrite existing").clicks("Convert"), "overwrite");
        user.clicks("Cancel").state().open_paths(vec![file(folder, "odd.csv", "Name;A;B\nQuay;4,9;52,4\n")]);
        picture(user.waits(), "cure");
    }
    fs::remove_dir_all(folder).unwrap();
    assert!(failures.is_empty(), "{}", failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
}
