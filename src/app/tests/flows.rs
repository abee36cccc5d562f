//! What people come to do, from opening a source to the files on the disk.

use std::fs;

use eframe::egui::{Key, Modifiers};
use geoparquet_writer::Job;
use geoparquet_writer::job::{SETTINGS, Shell};
use tempfile::tempdir;

use super::{STOPS, User, file, points, rows_in};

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
fn a_key_is_changed_in_its_place_and_its_number_is_checked() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").chooses("Partition by", "Area: H3 hexagons");
    assert!(!user.types("Resolution of key 2", "16").sees("15").can("Convert"));
    assert!(user.types("Resolution of key 2", "5").chooses("Partition key 1", "opened by year").can("Convert"));
    assert_eq!(user.state().value("partition-by"), ["year:opened", "h3:5"]);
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
fn a_dataset_shows_its_facts_and_is_appended_to_and_compacted() {
    let folder = tempdir().unwrap();
    let (source, dataset) = (file(folder.path(), "stops.csv", STOPS), [folder.path().join("stops")]);
    User::opens(folder.path(), std::slice::from_ref(&source))
        .clicks("Partitioned dataset")
        .chooses("Partition by", "kind")
        .chooses("Compression", "Snappy")
        .clicks("Convert");
    let mut user = User::opens(folder.path(), &dataset);
    user.chooses("Compression", "Brotli").sees("checked 3 rows in 2 files").clicks("Append to it");
    assert_eq!(user.state().value("compression"), ["snappy"]);
    user.state().open_paths(vec![source]);
    user.waits()
        .clicks("Convert")
        .clicks("Convert")
        .chooses("Compression", "ZSTD")
        .clicks("Convert")
        .clicks("Clear finished jobs")
        .sees("stops is added");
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
fn layers_are_never_added_or_left_out_behind_the_ticks() {
    let folder = tempdir().unwrap();
    let sources = ["east", "west"].map(|name| {
        fs::create_dir(folder.path().join(name)).unwrap();
        ["roads.csv", "stops.csv"].iter().for_each(|layer| drop(file(&folder.path().join(name), layer, STOPS)));
        folder.path().join(name)
    });
    let mut user = User::opens(folder.path(), &sources);
    user.clicks("Convert roads").state().switch("merge", true);
    user.waits().clicks("Convert").sees("checked 9 rows");

    let (mut job, saved) = (Job::new(&sources[0], folder.path().join("out")), folder.path().join("job.toml"));
    job.options.read.layers = vec!["Roads".into(), "rivers".into()];
    job.save(&saved).unwrap();
    User::opens(folder.path(), &[saved]).sees("no layer named 'rivers'");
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
fn a_poor_layout_is_pointed_out_and_its_snippets_read_it_rightly() {
    let folder = tempdir().unwrap();
    let mut user =
        User::opens(folder.path(), &[file(folder.path(), "a.csv", "zip,lon,lat\n007,4.9,52.4\n,4.8,52.3\n")]);
    user.state().set("partition-by", &["gone", "zip"]);
    user.waits().clicks("Remove this partition key").clicks("See what is poor in this layout").sees("null or empty");
    user.clicks("Convert").sees("hive_types_autocast = false").sees(r#"pyarrow.schema([("zip", "string")])"#);
}

#[test]
fn a_destination_suits_what_is_on_the_disk() {
    let folder = tempdir().unwrap();
    file(folder.path(), "tile/stops.csv", STOPS);
    let mut user = User::opens(folder.path(), &[folder.path().join("t*/stops.csv")]);
    assert_eq!(user.state().destination.path(), folder.path().join("stops.parquet"));
    let choose = |user: &mut User, name: &str| {
        user.presses(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
        user.types("Path", folder.path().join(name).to_str().unwrap()).clicks("OK").state().destination.path()
    };
    assert_eq!(choose(&mut user, "new"), folder.path().join("new.parquet"));
    assert_eq!(choose(user.clicks("Partitioned dataset"), "tile"), folder.path().join("tile/stops"));
}

#[test]
fn the_result_s_boxes_are_those_of_one_layer() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", STOPS);
    file(folder.path(), "in/b.csv", points(2500));
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.state().set("row-group-rows", &["1000"]);
    user.waits().clicks("Convert").sees("checked 2,503 rows in 2 files").sees("a row group of b.parquet");
    assert!(matches!(&user.state().queue.entries[0].check, Some(Ok(check)) if check.largest.boxes.len() == 3));
}
