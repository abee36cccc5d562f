//! Presets and job files, in the format that every later version must go on reading.

use parquet::basic::Compression;

use crate::support::Desk;

#[test]
#[cfg_attr(windows, ignore = "Windows has no variable that moves the presets away from the user's own")]
fn a_preset_is_used_under_the_flags() {
    let desk = Desk::new();
    desk.run("preset save mine --compression gzip --row-group-rows 1");
    assert!(desk.run("preset list").contains("mine"));
    let footer = desk.convert("stops.csv --preset mine --compression snappy").footer;
    assert_eq!((footer.num_row_groups(), footer.row_group(0).column(0).compression()), (3, Compression::SNAPPY));
    desk.run("preset delete mine");
    desk.refuses("convert stops.csv out.parquet --preset mine", &["mine"]);
}

#[test]
fn format_1_is_read() {
    let desk = Desk::new();
    let options = "[options]\ncompression = \"zstd\"\npartition-by = [\"kind\"]\n";
    desk.write("preset.toml", format!("format = 1\n{options}"));
    desk.write("job.toml", format!("format = 1\nsources = [\"stops.csv\"]\noutput = \"b\"\n{options}"));
    desk.run("convert stops.csv a --preset preset.toml");
    desk.run("run job.toml");
    assert!(desk.bytes("a/kind=tram/part-00000.parquet") == desk.bytes("b/kind=tram/part-00000.parquet"));
}

#[test]
fn a_damaged_or_newer_preset_is_reported_and_left() {
    let desk = Desk::new();
    for (text, word) in [("format = 99\n", "newer"), ("format = = 1", "damaged")] {
        desk.write("preset.toml", text);
        desk.refuses("convert stops.csv out.parquet --preset preset.toml", &[word]);
        assert_eq!(desk.bytes("preset.toml"), text.as_bytes());
    }
}
