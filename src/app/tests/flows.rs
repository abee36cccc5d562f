//! What people come to do, from opening a source to the files on the disk.

use std::fs;

use eframe::egui::{Event, Key, Modifiers};
use geoparquet_writer::job::{SETTINGS, Shell};
use geoparquet_writer::{Error, Job};
use tempfile::tempdir;

use super::{STOPS, User, file, rows_in};
use crate::state::queue::Status;

fn points(rows: usize) -> String {
    (0..rows).fold("name,lon,lat\n".into(), |text, row| text + &format!("p{row},{}.5,4.5\n", row % 90))
}

#[test]
fn the_sample_converts_in_two_clicks() {
    let folder = tempdir().unwrap();
    User::opens(folder.path(), &[])
        .sees("Drop a file here")
        .clicks("Try the sample")
        .clicks("Convert")
        .sees("Valid GeoParquet");
    assert_eq!(rows_in(folder.path().join("countries.parquet")), 177);
}

#[test]
fn a_dataset_by_month_is_overwritten_only_after_agreeing() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    assert!(!user.can("Partition by"));
    user.clicks("Partitioned dataset")
        .chooses("Partition by", "opened by month")
        .sees("year=2024/month=02/")
        .clicks("Convert");
    assert_eq!(rows_in(folder.path().join("stops/year=2024/month=02")), 2);
    let stranger = file(folder.path(), "stops/notes.txt", "mine");
    assert!(!user.can("Convert"));

    user.clicks("Overwrite existing").clicks("Convert").sees("This cannot be undone").sees("notes.txt");
    user.presses(Modifiers::NONE, Key::Enter);
    assert!(stranger.exists() && user.state().dialog.is_none(), "Cancel is the default button");
    user.clicks("Convert").clicks("Overwrite").sees("It replaced what was there");
    assert!(!stranger.exists());
    assert_eq!(rows_in(folder.path().join("stops")), 3);
}

#[test]
fn a_cancelled_job_leaves_nothing() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "data/many.csv", points(400_000))]);
    user.control("Convert").click_accesskit();
    user.waits_until(|window| window.state.queue.running().is_some()).clicks("Cancel").sees("Cancelled: many");
    assert!(matches!(user.state().queue.entries[0].status, Status::Failed(Error::Cancelled)));
    assert_eq!(fs::read_dir(folder.path().join("data")).unwrap().count(), 1);
}

#[test]
fn a_failure_does_not_stop_the_queue_and_can_be_cured() {
    let folder = tempdir().unwrap();
    let bad = points(300_000) + "x,nowhere,4\n";
    let sources =
        [("a.csv", STOPS), ("bad.csv", &bad), ("c.csv", STOPS)].map(|(name, text)| file(folder.path(), name, text));
    let mut user = User::opens(folder.path(), &sources);
    user.clicks("Convert").sees("Failed: bad").sees("line 300002");
    user.sees("2 outputs are saved");
    assert_eq!(["a", "c"].map(|name| rows_in(folder.path().join(format!("parquet/{name}.parquet")))), [3, 3]);
    user.clicks("Try again")
        .sees("Failed: bad")
        .clicks("Edit this job")
        .clicks("Skip the rows that cannot be read")
        .clicks("Convert")
        .sees("1 skipped");
    assert_eq!(rows_in(folder.path().join("parquet/bad.parquet")), 300_000);
    assert!(user.state().queue.entries.iter().all(|entry| matches!(entry.status, Status::Done(_))));
}

#[test]
fn a_failed_job_is_mended_without_disturbing_the_next() {
    let folder = tempdir().unwrap();
    let bad = file(folder.path(), "bad.csv", points(300_000) + "x,nowhere,4\n");
    let (mut user, next) = (User::opens(folder.path(), &[bad]), file(folder.path(), "next.csv", STOPS));
    user.clicks("Convert").state().open_paths(vec![next.clone()]);
    user.waits().clicks("Job bad: failed").clicks("Edit this job").sees("Close the open sources?").clicks("Cancel");
    user.clicks("Skip bad rows and try again").sees("1 skipped");
    assert_eq!(rows_in(folder.path().join("bad.parquet")), 300_000);
    assert_eq!(user.state().one_job().unwrap(), Job::new(next, folder.path().join("next.parquet")));
    user.clicks("Edit this job").clicks("Close them and edit").sees("Source bad.csv");
    assert!(user.state().is_on("skip-bad-rows"));
}

#[test]
fn a_failed_overwrite_is_not_tried_again_unasked() {
    let folder = tempdir().unwrap();
    let old = file(folder.path(), "bad.parquet", "old");
    let mut user = User::opens(folder.path(), &[file(folder.path(), "bad.csv", points(300_000) + "x,nowhere,4\n")]);
    user.clicks("overwrite it").clicks("Convert").clicks("Overwrite").sees("Failed: bad");
    assert!(!user.state().queue.entries[0].can_try_again());
    assert!(!user.clicks("Edit this job").can("Convert") && fs::read(old).unwrap() == b"old");
}

#[test]
fn a_wrong_crs_and_swapped_axes_are_plain_to_see_and_cured() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "a.csv", "x,y\n48.85,2.34\n48.86,2.36\n")]);
    user.types("Search for a CRS", "2154").presses(Modifiers::NONE, Key::Enter).sees("look like degrees");
    user.types("Search for a CRS", "4171").presses(Modifiers::NONE, Key::Enter).sees("would be in or near France");
    user.sees("2.3° N, 48.9° E").clicks("Swap them").sees("In or near France");
    user.state().set("source-crs", &["EPSG:4283"]);
    user.waits().sees("far outside the area").types("Search for a CRS", "4171").presses(Modifiers::NONE, Key::Enter);
    user.clicks("Swap X and Y").sees("Offshore").clicks("Swap X and Y");
    assert_eq!(user.state().troubles(), []);
    let Status::Done(report) = &user.clicks("Convert").state().queue.entries[0].status else { panic!("it failed") };
    assert_eq!(report.files[0].bbox, Some([2.34, 48.85, 2.36, 48.86]));
}

#[test]
fn a_key_is_changed_in_its_place_and_its_number_is_checked() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").chooses("Partition by", "Area: H3 hexagons");
    assert!(!user.types("Resolution of key 2", "16").sees("15").can("Convert"));
    assert!(user.types("Resolution of key 2", "5").chooses("Partition key 1", "opened by year").can("Convert"));
    assert_eq!(user.state().value("partition-by"), ["year:opened", "h3:5"]);
}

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
fn coordinates_with_odd_names_and_their_crs_are_picked() {
    let folder = tempdir().unwrap();
    let mut user =
        User::opens(folder.path(), &[file(folder.path(), "odd.csv", "Name;Wert1;Wert2\nA;530000,5;180000,25\n")]);
    assert!(!user.sees("The first rows of the source").sees("180000.25").can("Convert"));
    user.chooses("X column", "Name  ·  A")
        .chooses("Y column", "Wert2  ·  180000.25")
        .sees("is not a coordinate")
        .chooses("X column", "Wert1  ·  530000.5");
    user.types("Search for a CRS", "27700")
        .presses(Modifiers::NONE, Key::Enter)
        .sees("British National Grid")
        .clicks("Convert");
    let Status::Done(report) = &user.state().queue.entries[0].status else { panic!("the job failed") };
    assert_eq!(report.files[0].bbox, Some([530000.5, 180000.25, 530000.5, 180000.25]));
}

#[test]
fn coordinates_that_fit_the_globe_are_one_click_from_wgs_84() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "a.csv", "x,y\n4.9,52.4\n")]);
    user.sees("Unknown CRS").sees("No CRS · 1 row").clicks("It is longitude and latitude (WGS 84)").sees("EPSG:4326");
}

#[test]
fn an_encoding_is_picked_by_how_the_text_reads() {
    let folder = tempdir().unwrap();
    let text = encoding_rs::SHIFT_JIS.encode("name,lon,lat\n東京駅,139.7,35.6\n").0;
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stations.csv", text)]);
    assert!(!user.can("Convert"));
    user.clicks("Japanese (shift_jis)")
        .clicks("It reads correctly")
        .sees("東京駅")
        .clicks("Convert")
        .sees("Valid GeoParquet");
}

#[test]
fn columns_are_dropped_renamed_and_retyped() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Columns")
        .clicks("Keep kind")
        .types("Rename name", "stop")
        .chooses("Type of opened", "text")
        .clicks("Table");
    let table: Vec<_> = user
        .state()
        .focus()
        .unwrap()
        .table
        .iter()
        .map(|column| format!("{} {}", column.name, column.type_name))
        .collect();
    assert_eq!(table, ["stop text", "opened text", "lon double", "lat double", "geometry geometry"]);
}

#[test]
fn a_wrong_value_is_flagged_while_typing() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.chooses("Compression", "ZSTD").types("Level", "99").sees("22");
    assert!(!user.can("Convert"));
    assert!(user.types("Level", "9").can("Convert"));
    assert!(user.state().command_text(Shell::Posix).unwrap().ends_with("--compression zstd --compression-level 9"));
}

#[test]
fn every_setting_has_a_control() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &["a.csv", "b.csv"].map(|name| file(folder.path(), name, STOPS)));
    for (fold, _) in crate::views::FOLDS {
        user.clicks(&format!("{fold} options"));
    }
    // Layers are ticked in the list, and agreeing to overwrite is force.
    for setting in SETTINGS.iter().filter(|setting| !["layer", "force"].contains(&setting.name)) {
        user.sees(setting.label);
    }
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
fn a_dataset_shows_its_facts_and_is_appended_to_and_compacted() {
    let folder = tempdir().unwrap();
    let (source, dataset) = (file(folder.path(), "stops.csv", STOPS), [folder.path().join("stops")]);
    User::opens(folder.path(), std::slice::from_ref(&source))
        .clicks("Partitioned dataset")
        .chooses("Partition by", "kind")
        .clicks("Convert");
    let mut user = User::opens(folder.path(), &dataset);
    user.sees("checked 3 rows in 2 files").clicks("Append to it").state().open_paths(vec![source]);
    user.waits()
        .clicks("Convert")
        .clicks("Convert")
        .chooses("Compression", "ZSTD")
        .clicks("Convert")
        .clicks("Clear finished jobs")
        .sees("is already added");
    assert!(!user.can("Convert") && user.presses(Modifiers::COMMAND, Key::R).can("Convert"));
    User::opens(folder.path(), &dataset).sees("checked 6 rows in 4 files").clicks("Compact");
    User::opens(folder.path(), &dataset).sees("checked 6 rows in 2 files");
}

#[test]
fn codecs_are_compared_on_a_sample() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "points.csv", points(3000))]);
    user.clicks("Output").clicks("Compare codecs").sees("Brotli");
    assert!(user.state().codecs.len() > 5);
}

#[test]
fn a_url_is_converted_and_its_token_is_kept_nowhere() {
    use std::io::{BufRead, BufReader, Write};
    let (folder, server) = (tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/stops.csv", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{STOPS}").unwrap();
        }
    });
    let mut user = User::opens(folder.path(), &[]);
    user.clicks("URL or database…").types("Address", &format!("{url}?token=s3cr3t")).clicks("Add").clicks("Convert");
    assert_eq!(rows_in(folder.path().join("stops.parquet")), 3);
    user.state().remember();
    let kept = fs::read_to_string(folder.path().join("config/settings.toml")).unwrap();
    for text in [kept, user.state().command_text(Shell::Posix).unwrap()] {
        assert!(text.contains(&url) && !text.contains("s3cr3t"), "{text}");
    }
    user.clicks("Cloud options").clicks("Test connection").sees("s3://bucket/folder");
    user.types("Endpoint", "http://127.0.0.1:9").chooses("Preset", "Smallest");
    assert_eq!(user.state().value("s3-endpoint"), ["http://127.0.0.1:9"], "a preset must not change the store");
}

#[test]
fn one_source_s_job_never_replaces_another_source() {
    let folder = tempdir().unwrap();
    let (table, parquet) = (file(folder.path(), "stops.csv", STOPS), folder.path().join("parks.parquet"));
    geoparquet_writer::convert(&Job::new(&table, &parquet), &Default::default()).unwrap();
    let (before, other) = (fs::read(&parquet).unwrap(), file(folder.path(), "parks.csv", "lon,lat\n1,2\n"));
    let mut user = User::opens(folder.path(), &[other, parquet.clone()]);
    user.types("Save to", folder.path().to_str().unwrap()).clicks("Overwrite existing").clicks("Convert");
    user.sees("is never replaced");
    assert!(user.state().dialog.is_none() && fs::read(&parquet).unwrap() == before);
}

#[test]
fn a_queued_job_replaces_only_what_was_agreed_to() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").clicks("Convert").clicks("Overwrite existing").clicks("Convert");
    let latecomer = file(folder.path(), "stops/thesis.docx", "years of work");
    user.clicks("Overwrite").sees("was changed by another writer");
    assert!(latecomer.exists());
}

#[test]
fn layers_are_never_added_or_left_out_behind_the_ticks() {
    let folder = tempdir().unwrap();
    let sources = ["east", "west"].map(|name| {
        fs::create_dir(folder.path().join(name)).unwrap();
        ["roads.csv", "stops.csv"].iter().for_each(|layer| drop(file(&folder.path().join(name), layer, STOPS)));
        folder.path().join(name)
    });
    let mut user = User::opens(folder.path(), &sources);
    user.clicks("Convert roads").state().switch("merge", true);
    assert!(!user.waits().sees("Tick 'roads' in all sources or in none").can("Convert"));

    let (mut job, saved) = (Job::new(&sources[0], folder.path().join("out")), folder.path().join("job.toml"));
    job.options.read.layers = vec!["Roads".into(), "rivers".into()];
    job.save(&saved).unwrap();
    User::opens(folder.path(), &[saved]).sees("no layer named 'rivers'");
}

#[test]
fn many_sources_are_opened_in_turn() {
    let folder = tempdir().unwrap();
    let sources: Vec<_> = (0..20).map(|number| file(folder.path(), &format!("{number}.csv"), STOPS)).collect();
    let mut user = User::opens(folder.path(), &sources);
    user.sees("in 20 files").clicks("Convert").sees("Done: 19").sees("20 outputs are saved");
}

#[test]
fn a_key_follows_its_column_s_new_name_and_a_clash_is_shown() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").chooses("Partition by", "opened by month").clicks("Columns");
    user.types("Rename opened", "name")
        .types("Rename opened", "day")
        .types("Rename name", "kind")
        .sees("The name 'kind' was taken");
    assert!(user.can("Convert") && user.state().value("partition-by") == ["month:day"]);
}

#[test]
fn a_crs_for_one_layer_leaves_the_others_theirs() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    file(folder.path(), "in/a.csv", "x,y\n4.9,52.4\n");
    file(folder.path(), "in/b.csv", "wkt\nSRID=32631;POINT (500000 1)\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("It is longitude and latitude (WGS 84)").sees("EPSG:4326").clicks("Layer b").sees("EPSG:32631");
}

#[test]
fn the_next_source_is_not_aimed_at_an_earlier_job_s_output() {
    let folder = tempdir().unwrap();
    let (bad, next) = (points(300_000) + "x,nowhere,4\n", file(folder.path(), "next.csv", STOPS));
    let mut user = User::opens(folder.path(), &[file(folder.path(), "bad.csv", bad)]);
    let wanted = Job::new(&next, folder.path().join("next.parquet"));
    user.clicks("Convert").clicks("Edit this job").clicks("Result").clicks("Skip bad rows and try again");
    user.state().open_paths(vec![next.clone()]);
    assert_eq!(user.waits().state().one_job().unwrap(), wanted);

    user.clicks("Job bad: 1 skipped").clicks("Edit this job").clicks("Close them and edit");
    user.state().open_paths(vec![next.clone()]);
    assert_eq!(user.waits().clicks("Remove bad.csv").state().one_job().unwrap().output, wanted.output);

    user.types("Save to", folder.path().join("all").to_str().unwrap())
        .clicks("Append")
        .presses(Modifiers::COMMAND, Key::N);
    user.state().open_paths(vec![next]);
    assert_eq!(user.waits().state().one_job().unwrap(), wanted);
}

#[test]
fn the_keyboard_starts_at_the_problem_and_lists_take_typing() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "odd.csv", "Name;Oost;Noord\nA;4,9;52,4\n")]);
    for start in ["oo", "NO"] {
        user.presses(Modifiers::NONE, Key::Tab).presses(Modifiers::NONE, Key::Enter);
        user.harness.event(Event::Text(start.into()));
        user.waits().presses(Modifiers::NONE, Key::Enter);
    }
    assert_eq!(user.state().x_and_y().unwrap(), ["Oost", "Noord"]);
    user.presses(Modifiers::NONE, Key::Tab);
    assert!(user.control("Search for a CRS").is_focused());

    user.clicks("Partitioned dataset").clicks("Partition by").harness.event(Event::Text("area:".into()));
    user.harness.step();
    let space =
        Event::Key { key: Key::Space, physical_key: None, pressed: true, repeat: false, modifiers: Modifiers::NONE };
    user.harness.input_mut().events.extend([space, Event::Text(" q".into())]);
    user.waits().presses(Modifiers::NONE, Key::Enter);
    assert!(user.state().value("partition-by")[0].starts_with("quadkey:"), "a space in a name is no click");
}

#[test]
fn a_poor_layout_is_pointed_out_and_its_snippets_read_it_rightly() {
    let folder = tempdir().unwrap();
    let mut user =
        User::opens(folder.path(), &[file(folder.path(), "a.csv", "zip,lon,lat\n007,4.9,52.4\n,4.8,52.3\n")]);
    user.state().set("partition-by", &["gone", "zip"]);
    user.waits().clicks("Remove this partition key").clicks("See what is poor in this layout").sees("null or empty");
    user.clicks("Convert").sees("hive_types_autocast = false").sees(r#"pyarrow.schema([("zip", "string")])"#);
}

#[test]
fn a_crs_that_the_coordinates_disprove_is_not_ticked_off() {
    let folder = tempdir().unwrap();
    let metres = file(folder.path(), "a.csv", "wkt\nSRID=4326;POINT (530000 180000)\n");
    User::opens(folder.path(), &[metres]).sees("too large for that").clicks("Convert").sees("Job a: check the CRS");
}

#[test]
fn swapped_axes_are_cured_in_any_format() {
    let folder = tempdir().unwrap();
    let point = r#"{"type":"Feature","properties":{},"geometry":{"type":"Point","coordinates":[37.8,-122.4]}}"#;
    let mut user = User::opens(folder.path(), &[file(folder.path(), "a.geojson", point)]);
    user.sees("would be in or near United States").clicks("Swap them").clicks("Convert").sees("Job a: done");
    let Status::Done(report) = &user.state().queue.entries[0].status else { panic!("it failed") };
    assert_eq!(report.files[0].bbox, Some([-122.4, 37.8, -122.4, 37.8]));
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
