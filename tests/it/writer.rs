//! The writer's parameters, and the rules of the file.

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use parquet::basic::{Compression, Encoding, LogicalType};
use serde_json::{Value, json};

use crate::support::{Desk, Feature, random_features};

#[test]
fn the_metadata_describes_exactly_the_rows() {
    let table = Desk::new().convert("stops.csv");
    assert_eq!(table.names(), ["name", "kind", "opened", "lon", "lat", "geometry", "bbox"]);
    assert_eq!(table.geo()["version"], "1.1.0");
    assert_eq!(table.geometry()["geometry_types"], json!(["Point"]));
    assert_eq!(table.geometry()["bbox"], json!([4.7, 52.2, 4.9, 52.4]));
    let edge = |name| {
        f64::from(table.rows["bbox"].as_struct().column_by_name(name).unwrap().as_primitive::<Float32Type>().value(0))
    };
    assert!(edge("xmin") <= 4.9 && 4.9 <= edge("xmax"), "boxes are rounded outward");
}

#[test]
fn every_codec_gives_the_same_rows() {
    let desk = Desk::new();
    let plain = desk.convert("stops.csv");
    assert_eq!(plain.footer.row_group(0).column(0).compression(), Compression::UNCOMPRESSED);
    for codec in ["zstd", "snappy", "gzip", "brotli", "lz4"] {
        let table = desk.convert(&format!("stops.csv --compression {codec} --verify"));
        assert!(table.footer.row_group(0).column(0).compression().to_string().to_lowercase().starts_with(codec));
        table.assert_same(&plain, codec);
    }
}

#[test]
fn parquet_1_uses_only_old_encodings() {
    let desk = Desk::new();
    desk.points("points.csv", 5000, 3);
    let footer = desk.convert("points.csv --format-version 1.0").footer;
    assert_eq!(footer.file_metadata().version(), 1);
    let old = [Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];
    assert!(
        footer
            .row_group(0)
            .columns()
            .iter()
            .flat_map(|column| column.encodings())
            .all(|encoding| old.contains(&encoding))
    );
}

#[test]
fn measures_need_geoparquet_2_or_dropping() {
    let desk = Desk::new();
    desk.layers("m.gpkg", &[], &[("m", &[Feature { wkt: Some("POINT M (1 2 3)".into()), ..Feature::default() }])]);
    let table = desk.convert("m.gpkg");
    let geometry =
        table.footer.row_group(0).columns().iter().find(|column| column.column_descr().name() == "geometry").unwrap();
    assert!(matches!(geometry.column_descr().logical_type_ref(), Some(LogicalType::Geometry { .. })));
    assert_eq!(table.geometry()["geometry_types"], json!(["Point M"]));
    desk.refuses("convert m.gpkg old.parquet --geoparquet-version 1.1", &["--drop-m"]);
    assert_eq!(desk.convert("m.gpkg --drop-m").geo()["version"], "1.1.0");
}

#[test]
fn a_crs_keeps_its_code_and_an_unknown_one_is_null() {
    let desk = Desk::new();
    desk.layers("a.shp", &["ENCODING=UTF-8"], &[("a", &random_features(1, "POINT", ""))]);
    assert_eq!(desk.convert("a.shp").geometry()["crs"]["id"], json!({"authority": "EPSG", "code": 27700}));
    std::fs::remove_file(desk.path("a.prj")).unwrap();
    assert_eq!(desk.convert("a.shp").geometry().get("crs"), Some(&Value::Null));
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_memory() {
    let desk = Desk::new();
    desk.points("points.csv", 60_000, 5);
    for flags in ["--row-group-rows 7000", "--sort hilbert --row-group-rows 7000", "--sort group"] {
        let bytes = |resources: &str| {
            (desk.convert(&format!("points.csv {flags} {resources}")), desk.bytes("converted.parquet")).1
        };
        assert!(bytes("--threads 1") == bytes("--threads 5 --memory 2MB"), "{flags}");
    }
}

#[test]
fn columns_are_tuned_one_by_one() {
    let table = Desk::new().convert("stops.csv --row-group-rows 2 --bloom-filter name --column-compression kind=gzip:2 --column-statistics lon=none");
    let group = table.footer.row_group(0);
    assert_eq!((table.footer.num_row_groups(), group.num_rows()), (2, 2));
    assert!(group.column(0).bloom_filter_offset().is_some() && group.column(1).bloom_filter_offset().is_none());
    assert!(matches!(group.column(1).compression(), Compression::GZIP(_)));
    assert!(group.column(3).statistics().is_none() && group.column(4).statistics().is_some());
}

#[test]
fn validation_finds_a_box_that_lies() {
    let desk = Desk::new();
    desk.convert("stops.csv");
    desk.run("validate converted.parquet");
    assert!(desk.run("inspect converted.parquet").contains("Point"));
    let mut bytes = desk.bytes("converted.parquet");
    let at = memchr::memmem::find(&bytes, b"[4.7,52.2,").unwrap();
    bytes[at + 3] = b'8';
    desk.write("lying.parquet", bytes);
    desk.refuses("validate lying.parquet", &["bbox"]);
}
