//! Sources whose layers each need their own cure.

use eframe::egui::{Key, Modifiers};
use tempfile::tempdir;

use super::{STOPS, User, file, points, rows_in};
use crate::state::queue::Status;

#[test]
fn a_crs_for_one_layer_leaves_the_others_theirs() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "x,y\n4.9,52.4\n");
    file(folder.path(), "in/b.csv", "wkt\nSRID=32631;POINT (500000 1)\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("It is longitude and latitude (WGS 84)").sees("EPSG:4326").clicks("Layer b").sees("EPSG:32631");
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
    user.clicks("Convert").sees("Job in: check the CRS").sees("b: The coordinates look like degrees");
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
fn one_encoding_serves_all_layers_that_need_it_and_no_other() {
    let folder = tempdir().unwrap();
    (0..20).for_each(|at| drop(file(folder.path(), &format!("in/{at}.csv"), b"name,lon,lat\nCaf\xe9,4.9,52.4\n")));
    file(folder.path(), "in/z.csv", "name,lon,lat\nZürich,8.5,47.4\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    assert_eq!([19, 20].map(|layer| user.state().flag_of((0, layer))), [Some("Check the text"), None]);
    assert!(!user.clicks("Western European (windows-1252)").can("Convert"));
    assert!(user.clicks("For all layers with this problem").can("Convert"));
    assert!(!user.clicks("For all layers with this problem").can("Convert"));
    user.clicks("For all layers with this problem").clicks("Western European (windows-1252)");
    assert_eq!(user.state().troubles(), []);
    user.clicks("Convert").sees("checked 21 rows in 21 files");
    user.state().select(0, 20);
    user.waits().clicks("Table").sees("Zürich");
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
fn a_crs_is_not_handed_to_a_table_whose_coordinates_are_chosen_later() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "x,y\n500000,5600000\n");
    file(folder.path(), "in/b.csv", "Wert1,Wert2\n390000,5820000\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.types("Search for a CRS", "25832").presses(Modifiers::NONE, Key::Enter).clicks("Layer b");
    user.chooses("X column", "Wert1  ·  390000").chooses("Y column", "Wert2  ·  5820000").sees("Unknown CRS");
    user.clicks("Layer a").clicks("CRS if missing: EPSG:25832").sees("Unknown CRS");
}

#[test]
fn a_merge_asks_about_each_layer_by_itself() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "wkt\nSRID=4326;POINT (139.7 35.7)\n");
    file(folder.path(), "in/b.csv", "wkt\nSRID=4326;POINT (530000 180000)\n");
    file(folder.path(), "in/c.csv", "x,y\n500000,5600000\n");
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("Merge layers").state().set("to-crs", &["EPSG:4326"]);
    user.waits();
    assert_eq!([0, 1, 2].map(|layer| user.state().flag_of((0, layer))), [None, Some("Check the CRS"), Some("No CRS")]);
    user.clicks("Go to that layer").types("Search for a CRS", "25832").presses(Modifiers::NONE, Key::Enter);
    user.clicks("Layer b").types("Search for a CRS", "27700").presses(Modifiers::NONE, Key::Enter);
    let Status::Done(report) = &user.clicks("Convert").state().queue.entries[0].status else { panic!("it failed") };
    assert_eq!(report.files[0].bbox.unwrap().map(f64::round), [-0.0, 36.0, 140.0, 52.0]);
}

#[test]
fn files_of_one_name_are_told_apart() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/east/a.csv", STOPS);
    file(folder.path(), "in/west/a.csv", points(5));
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("Convert east/a.csv").clicks("Convert").sees("checked 5 rows");
    assert_eq!(rows_in(folder.path().join("a_1.parquet")), 5, "it must not take the other's name");
}

#[test]
fn text_that_fails_late_is_cured_in_its_own_layer() {
    let folder = tempdir().unwrap();
    file(folder.path(), "in/a.csv", "name,lon,lat\nZürich,8.5,47.4\n");
    file(folder.path(), "in/b.csv", [points(300_000).as_bytes(), b"Caf\xe9,4.9,52.4\n"].concat());
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("Convert").clicks("Choose the encoding").clicks("Western European (windows-1252)");
    assert_eq!(user.state().one_job().unwrap().options.flags(), ["--layer-option", "b:encoding=windows-1252"]);
}

#[test]
fn sources_that_were_cured_apart_are_merged() {
    let folder = tempdir().unwrap();
    let sources = ["a.csv", "b.csv", "c.csv"].map(|name| file(folder.path(), name, "x,y\n500000,5600000\n"));
    let mut user = User::opens(folder.path(), &sources[..2]);
    user.types("Search for a CRS", "32633").presses(Modifiers::NONE, Key::Enter).clicks("Source a.csv");
    user.types("Search for a CRS", "32632").presses(Modifiers::NONE, Key::Enter).clicks("Merge layers");
    user.clicks("Reproject all to WGS 84").state().open_paths(vec![sources[2].clone()]);
    user.waits().types("Search for a CRS", "32634").presses(Modifiers::NONE, Key::Enter).clicks("Remove a.csv");
    let Status::Done(report) = &user.clicks("Convert").state().queue.entries[0].status else { panic!("it failed") };
    assert_eq!(report.files[0].bbox.unwrap().map(f64::round), [15.0, 51.0, 21.0, 51.0]);
}

#[test]
fn a_cure_for_all_passes_over_a_layer_with_another_problem() {
    let folder = tempdir().unwrap();
    for (name, point) in [("a", "530000 180000"), ("b", "531000 181000"), ("c", "35.7 139.7")] {
        file(folder.path(), &format!("in/{name}.csv"), format!("wkt\nSRID=4326;POINT ({point})\n"));
    }
    let mut user = User::opens(folder.path(), &[folder.path().join("in")]);
    user.clicks("For all layers with this problem")
        .types("Search for a CRS", "27700")
        .presses(Modifiers::NONE, Key::Enter);
    assert_eq!([0, 1, 2].map(|layer| user.state().flag_of((0, layer))), [None, None, Some("Check X and Y")]);
    user.state().set("to-crs", &["EPSG:3857"]);
    user.waits().clicks("Layer c").clicks("Swap them").clicks("Convert").sees("checked 3 rows");
}
