//! Bad input gives one clear message, and leaves nothing.

use std::io::Write;

use crate::support::{Desk, STOPS, random_features};

#[test]
fn a_source_that_is_missing_or_not_vector_data() {
    let desk = Desk::new();
    desk.write("letter.gpkg", "Dear all,");
    desk.refuses("convert nowhere.shp out/a.parquet", &["nowhere.shp"]);
    desk.refuses("convert letter.gpkg out/a.parquet", &["letter.gpkg"]);
}

#[test]
fn a_destination_that_cannot_be_written() {
    Desk::new().refuses("convert stops.csv stops.csv/inside/a.parquet", &["stops.csv"]);
}

#[test]
fn a_cut_off_file_is_never_taken_for_a_whole_one() {
    let desk = Desk::new();
    let features: Vec<_> =
        random_features(1, "POLYGON", "").into_iter().filter(|feature| feature.wkt.is_some()).collect();
    for (source, part) in
        [("a.shp", "a.shp"), ("b.shp", "b.dbf"), ("c.fgb", "c.fgb"), ("d.geojson", "d.geojson"), ("e.gpkg", "e.gpkg")]
    {
        desk.layers(source, if source.ends_with("shp") { &["ENCODING=UTF-8"] } else { &[] }, &[("layer", &features)]);
        let bytes = desk.bytes(part);
        desk.write(part, &bytes[..bytes.len() * 2 / 3]);
        desk.refuses(&format!("convert {source} out.parquet"), &[&source[..2]]);
    }
}

#[test]
fn a_cut_off_table_does_not_crash_gdal() {
    let desk = Desk::new();
    desk.layers("a.shp", &["ENCODING=UTF-8"], &[("a", &random_features(1, "POINT", ""))]);
    let dbf = desk.bytes("a.dbf");
    let [header, record] = [8, 10].map(|at| usize::from(u16::from_le_bytes([dbf[at], dbf[at + 1]])));
    desk.write("a.dbf", &dbf[..header + 5 * record + 3]);
    for flags in ["--reader gdal", "--open-option ADJUST_TYPE=YES --skip-bad-rows"] {
        desk.refuses(&format!("convert a.shp out.parquet {flags}"), &["cut off at row 6"]);
    }
    assert_eq!(desk.convert("a.shp --reader gdal --skip-bad-rows").rows.num_rows(), 5);
}

#[test]
fn damage_anywhere_never_panics() {
    let desk = Desk::new();
    let features: Vec<_> =
        random_features(2, "MULTIPOLYGON", "Z").into_iter().filter(|feature| feature.wkt.is_some()).take(4).collect();
    for (source, part) in [("a.shp", "a.shp"), ("b.shp", "b.dbf"), ("c.fgb", "c.fgb"), ("d.geojson", "d.geojson")] {
        desk.layers(source, if source.ends_with("shp") { &["ENCODING=UTF-8"] } else { &[] }, &[("layer", &features)]);
        let (whole, mut job) =
            (desk.bytes(part), geoparquet_writer::Job::new(desk.path(source), desk.path("out.parquet")));
        job.options.existing.mode = geoparquet_writer::job::WriteMode::Overwrite;
        for seed in 0..40 {
            let (mut bytes, mut random) = (whole.clone(), fastrand::Rng::with_seed(seed));
            (0..3).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            desk.write(part, bytes);
            let outcome = geoparquet_writer::convert(&job, &Default::default());
            assert!(!matches!(outcome, Err(geoparquet_writer::Error::Internal(_))), "{part}, seed {seed}: {outcome:?}");
        }
    }
}

#[test]
fn bad_rows_are_skipped_only_when_asked_and_then_listed() {
    let desk = Desk::new();
    desk.write("a.csv", "id,lon,lat\n1,4,52\n2,east,52\n3,5,53\n");
    desk.refuses("convert a.csv out.parquet", &["line 3", "east", "--skip-bad-rows"]);
    let table = desk.convert("a.csv --skip-bad-rows");
    assert_eq!(table.column("id"), ["1", "3"]);
    assert!(table.printed.contains("line 3"));
}

#[test]
fn limits_are_refused_by_name() {
    let desk = Desk::new();
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    desk.write("deep.geojson", format!(r#"{{"type":"Feature","geometry":null,"properties":{{"a":{nested}}}}}"#));
    desk.refuses("convert deep.geojson out.parquet", &["deeper than the limit"]);
    desk.write(
        "wide.csv",
        format!("{}lon,lat\n{}1,2\n", (0..40_000).map(|at| format!("c{at},")).collect::<String>(), "1,".repeat(40_000)),
    );
    desk.refuses("convert wide.csv out.parquet", &["columns"]);
}

#[test]
fn a_wrong_option_names_what_is_right() {
    let desk = Desk::new();
    desk.refuses("convert stops.csv out.parquet --compression zstd --compression-level 40", &["22"]);
    desk.refuses("convert stops.csv out.parquet --sort nmae", &["nmae", "name"]);
    desk.refuses("convert stops.csv out --append --overwrite", &["append"]);
}

/// The limit on a file's size stands in for a full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_halfway() {
    let desk = Desk::new();
    // The smaller file is written in one piece, and the larger one in blocks.
    for rows in [20_000, 100_000] {
        desk.points("points.csv", rows, 2);
        let (before, script) =
            (desk.files(""), "trap '' XFSZ; ulimit -f 100; exec \"$0\" convert points.csv out/a.parquet");
        let output = desk.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_gpw")]).output().unwrap();
        assert_eq!((output.status.code(), desk.files("")), (Some(1), before));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains("larger than this disk"), "{message}");
    }
}

#[test]
fn an_archive_must_match_its_checksums() {
    let (desk, mut zip) = (Desk::new(), zip::ZipWriter::new(std::io::Cursor::new(Vec::new())));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, text) in [("data/stops.csv", STOPS), ("other.csv", "lon,lat\n1,2\n")] {
        zip.start_file(name, stored).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(STOPS.as_bytes()).unwrap();
    for (name, mut bytes) in [("a.zip", zip.finish().unwrap().into_inner()), ("stops.csv.gz", gzip.finish().unwrap())] {
        let digit = bytes.windows(4).position(|bytes| bytes == b"52.3").unwrap();
        bytes[digit] = b'4';
        desk.write(name, bytes);
        desk.refuses(&format!("convert {name} out.parquet --layer stops --skip-bad-rows"), &[name, "damaged"]);
    }
    assert_eq!(desk.convert("a.zip --layer other").wkt(), ["POINT (1 2)"]);
}

#[test]
fn a_wiped_stretch_of_a_shapefile_is_no_run_of_null_shapes() {
    let desk = Desk::new();
    let features: Vec<_> =
        random_features(1, "POINT", "").into_iter().filter(|feature| feature.wkt.is_some()).collect();
    for (source, part, wiped) in [
        ("a.shp", "a.shx", 116..140),
        ("b.shp", "b.shp", 156..240),
        ("c.shp", "c.shx", 116..120),
        ("d.shp", "d.shx", 120..124),
    ] {
        desk.layers(source, &["ENCODING=UTF-8"], &[("layer", &features)]);
        let mut bytes = desk.bytes(part);
        bytes[wiped].fill(0);
        desk.write(part, bytes);
        desk.refuses(&format!("convert {source} out.parquet"), &["row 3", "damaged"]);
    }
}

#[test]
fn skipping_counts_the_rows_that_a_quote_swallows_and_never_makes_an_empty_file_of_a_broken_one() {
    let desk = Desk::new();
    desk.write("a.csv", STOPS.replace("Park", "\"Park"));
    assert!(desk.convert("a.csv --skip-bad-rows").printed.contains("2 rows skipped"));
    desk.write("a.gpx", r#"<?xml version="1.0"?><gpx version="1.1"><wpt lat="1" lon="2"/><wpt la"#);
    desk.refuses("convert a.gpx out --skip-bad-rows", &["a.gpx"]);
}
