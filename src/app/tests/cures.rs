//! Problems with a source, and their cures.

use eframe::egui::{Event, Key, Modifiers};
use tempfile::tempdir;

use super::{STOPS, User, file, rows_in};
use crate::state::queue::Status;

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
fn a_crs_for_one_layer_leaves_the_others_theirs() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "x,y\n4.9,52.4\n");
    file(folder.path(), "in/b.csv", "wkt\nSRID=32631;POINT (500000 1)\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("It is longitude and latitude (WGS 84)").sees("EPSG:4326").clicks("Layer b").sees("EPSG:32631");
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
fn questions_about_unselected_layers_are_flagged_and_doubts_reach_the_result() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", STOPS);
    file(folder.path(), "in/b.csv", "wkt\nSRID=27700;POINT (-0.1 51.5)\n");
    file(folder.path(), "in/c.csv", "lon,lat\n48.85,2.34\n");
    file(folder.path(), "in/d.csv", "day,lon,lat\n01/02/2024,4.9,52.4\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    let flags = |user: &mut User| [0, 1, 2, 3].map(|layer| user.state().flag_of((0, layer)));
    assert_eq!(flags(&mut user), [None, Some("Check the CRS"), Some("Check X and Y"), Some("Check the dates")]);
    user.sees("Check X and Y").clicks("Layer c").clicks("They are right as they are");
    assert_eq!(flags(&mut user)[2], None);
    user.clicks("Convert").sees("Job in: check the CRS").sees("b.parquet: The coordinates look like degrees");
    assert_eq!(user.state().queue.entries[0].doubts.len(), 1);
}

#[test]
fn swapping_one_layer_s_axes_leaves_the_others_where_they_are() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "lon,lat\n48.85,2.34\n");
    file(folder.path(), "in/b.csv", "lon,lat\n2.34,48.85\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    let Status::Done(report) = &user.clicks("Swap them").clicks("Convert").state().queue.entries[0].status else {
        panic!("it failed")
    };
    assert_eq!(Vec::from_iter(report.files.iter().map(|file| file.bbox)), [Some([2.34, 48.85, 2.34, 48.85]); 2]);
    assert!(user.clicks("Convert a").can("Convert"));
}

#[test]
fn curing_one_layer_s_crs_or_encoding_leaves_the_others_theirs() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", b"name,wkt\nCaf\xe9,SRID=27700;POINT (-0.1 51.5)\n");
    file(folder.path(), "in/b.csv", "name,wkt\nZürich,SRID=27700;POINT (530000 180000)\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("Cyrillic (windows-1251)").sees("Cafй").clicks("Western European (windows-1252)").sees("Café");
    user.clicks("It reads correctly").clicks("It is longitude and latitude (WGS 84)").clicks("Map").sees("EPSG:4326");
    user.clicks("Layer b").sees("EPSG:27700").clicks("Table").sees("Zürich").clicks("Convert").sees("Job in: done");
    let flags = user.state().one_job().unwrap().options.flags();
    assert_eq!(flags, ["--layer-option", "a:encoding=windows-1252", "--layer-option", "a:source-crs=EPSG:4326"]);
}

#[test]
fn one_encoding_serves_a_whole_folder_that_needs_it() {
    let folder = tempdir().unwrap();
    (0..20).for_each(|at| drop(file(folder.path(), &format!("in/{at}.csv"), b"name,lon,lat\nCaf\xe9,4.9,52.4\n")));
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    assert!(!user.clicks("Western European (windows-1252)").can("Convert"));
    assert!(user.clicks("For all layers with this problem").can("Convert"));
    assert!(!user.clicks("For all layers with this problem").can("Convert"));
    user.clicks("For all layers with this problem").clicks("Western European (windows-1252)");
    assert_eq!(user.state().troubles(), []);
    user.clicks("Convert").sees("checked 20 rows in 20 files");
}

#[test]
fn layers_that_need_different_encodings_each_get_theirs() {
    let folder = tempdir().unwrap();
    let table = |encoding: &'static encoding_rs::Encoding, name: &str| {
        encoding.encode(&format!("name,lon,lat\n{name},4.9,52.4\n")).0.into_owned()
    };
    file(folder.path(), "in/a.csv", table(encoding_rs::SHIFT_JIS, "北海道"));
    file(folder.path(), "in/b.csv", table(encoding_rs::WINDOWS_1252, "München"));
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.state().set("encoding", &["shift_jis"]);
    assert!(!user.waits().sees("Choose the encoding of b first").can("Convert"));
    user.clicks("Layer b").sees("München").clicks("Western European (windows-1252)").sees("München");
    assert!(user.clicks("Layer a").sees("北海道").can("Convert"));
}

#[test]
fn a_crs_reaches_the_other_layers_without_one_only_if_asked() {
    let folder = tempdir().unwrap();
    for name in ["east/a", "west/a", "west/b"] {
        file(folder.path(), &format!("in/{name}.csv"), "x,y\n530000,180000\n");
    }
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    let codes = |user: &mut User| {
        let layers = user.state().sources[0].layers.iter();
        Vec::from_iter(layers.map(|state| state.layer.as_ref().unwrap().crs()?.projjson()["id"]["code"].as_u64()))
    };
    user.types("Search for a CRS", "27700").presses(Modifiers::NONE, Key::Enter);
    assert_eq!(codes(&mut user), [Some(27700), None, None]);
    user.clicks("Layer b").clicks("For all layers without a CRS");
    user.types("Search for a CRS", "32631").presses(Modifiers::NONE, Key::Enter);
    assert_eq!(codes(&mut user), [27700, 32631, 32631].map(Some));
}

#[test]
fn tables_beside_a_spatial_one_are_asked_for_their_coordinates() {
    let folder = tempdir().unwrap();
    for name in ["in/a.csv", "in/b.csv"] {
        file(folder.path(), name, "Oost,Noord\n4.9,52.4\n");
    }
    file(folder.path(), "in/c.csv", STOPS);
    file(folder.path(), "in/d.csv", "code,meaning\n1,open\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("Layer a").chooses("X column", "Oost  ·  4.9").chooses("Y column", "Noord  ·  52.4");
    user.clicks("For all layers without a CRS").clicks("It is longitude and latitude (WGS 84)");
    assert_eq!([0, 1, 2, 3].map(|layer| user.state().flag_of((0, layer))), [None, None, None, Some("No coordinates")]);
    user.clicks("Layer d").clicks("It has no coordinates").clicks("Convert").sees("checked 5 rows in 3 files");
    assert_eq!(user.state().flag_of((0, 3)), None);
}

#[test]
fn a_dataset_as_the_destination_offers_an_append() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").clicks("Convert");
    user.state().open_paths(vec![file(folder.path(), "more.csv", STOPS)]);
    user.waits().types("Save to", folder.path().join("stops").to_str().unwrap()).clicks("Append to it");
    user.sees("kind=tram/").clicks("Convert");
    assert_eq!(rows_in(folder.path().join("stops")), 6);
}
