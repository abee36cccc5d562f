//! What is already at the destination is replaced only when asked, and only by a whole output.

use crate::support::{Desk, STOPS};

#[test]
fn a_file_is_replaced_only_with_overwrite() {
    let desk = Desk::new();
    desk.write("out.parquet", "old");
    desk.refuses("convert stops.csv out.parquet", &["--overwrite"]);
    desk.write("bad.csv", format!("{STOPS}x,x,,west,1\n"));
    desk.refuses("convert bad.csv out.parquet --overwrite", &["line 5"]);
    assert_eq!(desk.bytes("out.parquet"), b"old");
    desk.run("convert stops.csv out.parquet --overwrite");
    assert!(desk.bytes("out.parquet").starts_with(b"PAR1"));
}

#[test]
fn a_folder_with_other_files_needs_force() {
    let desk = Desk::new();
    desk.write("out/thesis.docx", "years of work");
    desk.refuses("convert stops.csv out --partition-by kind --overwrite", &["thesis.docx", "--force"]);
    desk.run("convert stops.csv out --partition-by kind --overwrite --force");
    assert_eq!(
        desk.files("out"),
        ["_geoparquet_writer.json", "kind=ferry/part-00000.parquet", "kind=tram/part-00000.parquet"]
    );
}

#[test]
fn siblings_in_a_folder_of_layers_stay() {
    let desk = Desk::new();
    desk.write("out/other.parquet", "other");
    desk.run("convert stops.csv out --overwrite");
    assert_eq!(desk.files("out"), ["other.parquet", "stops.parquet"]);
}

#[test]
fn nothing_replaces_a_source() {
    let desk = Desk::new();
    desk.run("convert stops.csv data/stops.parquet");
    desk.refuses("convert data/stops.parquet data/stops.parquet --overwrite --force", &["source"]);
    desk.refuses("convert data/stops.parquet data --partitioned --overwrite --force", &["source"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_removed_and_not_followed() {
    let desk = Desk::new();
    desk.write("precious/a.parquet", "precious");
    desk.run("convert stops.csv out --partitioned");
    std::os::unix::fs::symlink(desk.path("precious"), desk.path("out/link")).unwrap();
    desk.run("convert stops.csv out --partitioned --overwrite --force");
    assert_eq!(desk.files("precious"), ["a.parquet"]);
}

#[test]
fn a_job_or_a_preset_never_replaces_data() {
    let desk = Desk::new();
    desk.refuses("convert stops.csv out.parquet --save-job stops.csv", &["not a job"]);
    desk.refuses("preset export Smallest stops.csv", &["not a job"]);
    assert_eq!(desk.bytes("stops.csv"), STOPS.as_bytes());
}

#[test]
fn separate_layers_are_not_compacted_into_one() {
    let desk = Desk::new();
    desk.write("depots.csv", STOPS);
    desk.run("convert stops.csv depots.csv out");
    desk.refuses("compact out", &["not a dataset"]);
}

#[test]
fn long_and_foreign_paths_and_names_that_windows_reserves_all_work() {
    let (desk, deep) = (Desk::new(), ["東京 Ελλάδα, and a long name besides"; 9].join("/"));
    let kinds = ["CON", "a:b*?", "dot.", "nul.txt", "é"];
    let rows: String = kinds.iter().map(|kind| format!("{kind},1.5,2.5\n")).collect();
    desk.write(&format!("{deep}/Zürich.csv"), format!("kind,lon,lat\n{rows}"));
    for flags in ["", "--overwrite", "--overwrite --partition-type directory"] {
        desk.run(&format!("convert '{deep}/Zürich.csv' '{deep}/Köln' --partition-by kind {flags}"));
        assert_eq!(desk.convert(&format!("'{deep}/Köln' --sort kind")).column("kind"), kinds, "{flags}");
    }
    desk.run(&format!("convert '{deep}/Zürich.csv' '{deep}/Köln' --append"));
    assert!(desk.run(&format!("compact '{deep}/Köln'")).contains("10 rows"));
}

#[test]
fn a_dataset_is_never_put_over_or_into_others() {
    let desk = Desk::new();
    desk.write("depots.csv", STOPS);
    desk.run("convert stops.csv depots.csv out --partitioned");
    desk.refuses("convert stops.csv out --partitioned --overwrite", &["'depots/'", "--force"]);
    for line in
        ["stops.csv depots.csv out/stops --append", "depots.csv out/stops", "depots.csv out/stops/more/a.parquet"]
    {
        desk.refuses(&format!("convert {line}"), &["is a dataset"]);
    }
}

#[cfg(unix)]
#[test]
fn a_dataset_s_linked_folder_is_not_passed_over() {
    let desk = Desk::new();
    desk.run("convert stops.csv out --partition-by kind");
    std::fs::rename(desk.path("out/kind=tram"), desk.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink(desk.path("elsewhere"), desk.path("out/kind=tram")).unwrap();
    for line in ["out all.parquet", "stops.csv out --overwrite-partitions"] {
        desk.refuses(&format!("convert {line}"), &["kind=tram", "link"]);
    }
}
