//! Presets, job files and what is remembered.

use eframe::egui::{Key, Modifiers};
use geoparquet_writer::Job;
use tempfile::tempdir;

use super::{STOPS, User, file};

#[test]
fn what_is_saved_just_before_quitting_is_on_the_disk() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Save preset").types("Preset name", "Default").clicks("Save").sees("is built in");
    user.state().save_preset("Mine", false);
    user.state().remember();
    assert!(folder.path().join("config/presets/Mine.preset.toml").is_file());
}

#[test]
fn presets_are_saved_renamed_exported_deleted_and_imported() {
    let folder = tempdir().unwrap();
    let exported = folder.path().join("shared.toml");
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.chooses("Compression", "Brotli").clicks("Save preset").types("Preset name", "Mine").clicks("Save");
    user.chooses("Preset", "Default");
    assert_eq!(user.state().value("compression"), ["uncompressed"]);
    user.chooses("Preset", "Mine");
    assert_eq!(user.state().value("compression"), ["brotli"]);

    user.clicks("Presets")
        .clicks("Manage presets…")
        .clicks("Rename Mine")
        .types("New name", "Ours")
        .presses(Modifiers::NONE, Key::Enter);
    user.clicks("Export Ours").types("Path", exported.to_str().unwrap()).clicks("OK");
    user.state().run(crate::state::commands::Command::ManagePresets);
    user.waits().clicks("Delete Ours").clicks("Delete");
    assert!(user.state().presets.list.iter().all(|preset| preset.built_in));
    user.clicks("Import…").types("Path", exported.to_str().unwrap()).clicks("OK");
    let imported = user.state().presets.list.iter().find(|preset| !preset.built_in).unwrap();
    assert_eq!(imported.options.as_ref().unwrap().flags(), ["--compression", "brotli", "--compression-level", "5"]);
}

#[test]
fn a_saved_job_opens_again() {
    let folder = tempdir().unwrap();
    let saved = folder.path().join("weekly.toml");
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Spatial order")
        .presses(Modifiers::COMMAND, Key::S)
        .types("Path", saved.to_str().unwrap())
        .clicks("OK");
    let job = user.state().one_job().unwrap();
    assert_eq!(Job::load(&saved).unwrap(), job);
    assert_eq!(User::opens(folder.path(), &[saved]).state().one_job().unwrap(), job);
}

#[test]
fn only_what_suits_any_source_is_remembered() {
    let folder = tempdir().unwrap();
    let source = [file(folder.path(), "stops.csv", STOPS)];
    let mut user = User::opens(folder.path(), &source);
    for (name, word) in [
        ("compression", "zstd"),
        ("source-crs", "EPSG:4258"),
        ("where", "lon > 1"),
        ("partition-by", "kind"),
        ("overwrite", "true"),
    ] {
        user.state().set(name, &[word]);
    }
    user.state().remember();
    assert_eq!(
        User::opens(folder.path(), &source).state().one_job().unwrap().options.flags(),
        ["--compression", "zstd", "--compression-level", "3"]
    );
}

#[test]
fn keys_pass_to_the_next_source_only_in_a_preset() {
    let folder = tempdir().unwrap();
    let [a, b, c] = ["a.csv", "b.csv", "c.csv"].map(|name| file(folder.path(), name, STOPS));
    let mut user = User::opens(folder.path(), &[a]);
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").clicks("Convert").state().open_paths(vec![b]);
    assert!(!user.waits().state().is_on("partitioned"));
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").state().save_preset("By kind", false);
    user.waits().clicks("Convert").state().open_paths(vec![c]);
    assert_eq!(user.waits().state().value("partition-by"), ["kind"]);
}

#[test]
fn a_typed_path_replaces_a_job_file_only_after_agreeing() {
    let folder = tempdir().unwrap();
    let (old, job) =
        (folder.path().join("weekly.toml"), Job::new(folder.path().join("a.csv"), folder.path().join("b")));
    job.save(&old).unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.presses(Modifiers::COMMAND, Key::S).types("Path", old.with_extension("").to_str().unwrap());
    user.presses(Modifiers::NONE, Key::Enter).presses(Modifiers::NONE, Key::Enter);
    assert_eq!(Job::load(&old).unwrap(), job);
    assert_eq!(user.clicks("Replace that file").state().one_job().unwrap(), Job::load(&old).unwrap());
}
