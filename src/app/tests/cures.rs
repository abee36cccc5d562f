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
fn a_dataset_as_the_destination_offers_an_append() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").chooses("Partition by", "kind").clicks("Convert");
    user.state().open_paths(vec![file(folder.path(), "more.csv", STOPS)]);
    user.waits().types("Save to", folder.path().join("stops").to_str().unwrap()).clicks("Append to it");
    user.sees("kind=tram/").clicks("Convert");
    assert_eq!(rows_in(folder.path().join("stops")), 6);
}

#[test]
fn latitudes_that_are_longitudes_are_one_click_from_right() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "a.csv", "lon,lat\n35.7,139.7\n")]);
    user.clicks("X and Y are swapped").clicks("It is longitude and latitude (WGS 84)").clicks("Convert");
    let Status::Done(report) = &user.state().queue.entries[0].status else { panic!("it failed") };
    assert_eq!(report.files[0].bbox, Some([139.7, 35.7, 139.7, 35.7]));
}
