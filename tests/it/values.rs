//! No value is lost or changed, however the file was saved.

use std::io::Write;

use arrow_schema::{DataType, TimeUnit};
use serde_json::json;

use crate::support::{Desk, Feature, STOPS, random_features};

#[test]
fn a_table_as_people_save_it_reads_like_a_clean_one() {
    let desk = Desk::new();
    let clean = desk.convert("stops.csv");
    let utf16: Vec<u8> = format!("\u{feff}{STOPS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        STOPS.replace(',', ";").replace('.', ",").into(),
        STOPS.replace(',', "\t").into(),
        format!("\u{feff}{}", STOPS.replace('\n', "\r\n")).into(),
        STOPS.replace('\n', "\r").into(),
        format!("Stops of the city\n\n{}", STOPS.replace('\n', "\n,,,,\n")).into(),
        STOPS.replace("name,kind", " name , kind ").into(),
        format!("```csv\n{STOPS}```\n").into(),
        STOPS.replace("4.9", "４．９").into(),
        STOPS.replace("lat\n", "lat\n,,-,-,-\n").into(),
        utf16,
    ];
    for (index, bytes) in variants.iter().enumerate() {
        desk.write("Saved.CSV", bytes);
        desk.convert("Saved.CSV").assert_same(&clean, &format!("variant {index}"));
    }
}

#[test]
fn a_workbook_reads_like_a_csv() {
    let (desk, mut workbook) = (Desk::new(), rust_xlsxwriter::Workbook::new());
    let (sheet, date) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_num_format("dd/mm/yyyy"));
    sheet.write(0, 0, "Stops of the city").unwrap();
    for (row, line) in (2..).zip(STOPS.lines()) {
        for (column, cell) in (0..).zip(line.split(',')) {
            match (cell.parse::<f64>(), rust_xlsxwriter::ExcelDateTime::parse_from_str(cell)) {
                (Ok(number), _) => sheet.write(row, column, number),
                (_, Ok(day)) => sheet.write_with_format(row, column, &day, &date),
                _ => sheet.write(row, column, cell),
            }
            .unwrap();
        }
    }
    workbook.save(desk.path("stops.xlsx")).unwrap();
    desk.convert("stops.xlsx").assert_same(&desk.convert("stops.csv"), "workbook");
}

#[test]
fn types_come_from_the_whole_file() {
    let desk = Desk::new();
    desk.write("a.csv", format!("code,size,lon,lat\n{}007,0.5,1,2\n", "12,3,1,2\n".repeat(300_000)));
    let table = desk.convert("a.csv");
    assert_eq!([table.type_of("code"), table.type_of("size")], [DataType::Utf8, DataType::Float64]);
    assert_eq!(table.column("code").pop().unwrap(), "007");
}

#[test]
fn what_is_ambiguous_stays_text_until_it_is_told() {
    let desk = Desk::new();
    desk.write("a.csv", "day,n,x,y\n01/02/2024,NA,1,2\n03/04/2024,5,,\n");
    let table = desk.convert("a.csv");
    assert_eq!(
        [table.column("day"), table.column("n"), table.wkt()],
        [["01/02/2024", "03/04/2024"], ["∅", "5"], ["POINT (1 2)", "∅"]]
    );
    assert!(table.geometry()["crs"].is_null());
    assert_eq!(desk.convert("a.csv --type day=date:%d/%m/%Y").column("day"), ["2024-02-01", "2024-04-03"]);
}

#[test]
fn text_is_decoded_only_by_what_is_declared() {
    let desk = Desk::new();
    desk.write("a.csv", b"name,lon,lat\nZ\xfcrich,8.5,47.4\n");
    desk.refuses("convert a.csv out.parquet", &["line 2", "--encoding"]);
    assert_eq!(desk.convert("a.csv --encoding latin1").column("name"), ["Zürich"]);
}

#[test]
fn json_keeps_large_integers_fine_times_lists_and_clashing_names() {
    let desk = Desk::new();
    let properties = r#"{"big":9007199254740993,"huge":123456789012345678901234,"at":"2024-03-01T12:00:00.123456+02:00","local":"2024-03-01T12:00:00","tags":[1,2],"deep":{"a":[1]},"Geometry":"mine"}"#;
    let feature = format!(
        r#"{{"type":"Feature","id":"k","properties":{properties},"geometry":{{"type":"Point","coordinates":[1,2]}}}}"#
    );
    desk.write("lines.json", format!("{feature}\n{feature}\n"));
    let table = desk.convert("lines.json");
    let first = ["id", "big", "huge", "at", "tags", "deep", "Geometry"].map(|name| table.column(name).remove(1));
    assert_eq!(
        first,
        [
            "k",
            "9007199254740993",
            "123456789012345678901234",
            "2024-03-01T10:00:00.123456Z",
            "[1, 2]",
            r#"{"a":[1]}"#,
            "mine"
        ]
    );
    assert_eq!(table.type_of("local"), DataType::Timestamp(TimeUnit::Microsecond, None));
}

#[test]
fn null_and_empty_geometries_stay_apart_and_curves_become_lines() {
    let desk = Desk::new();
    desk.write("a.csv", "id,wkt\n1,\n2,POLYGON EMPTY\n3,\"CIRCULARSTRING (0 0,1 1,2 0)\"\n");
    let table = desk.convert("a.csv --no-bbox");
    assert_eq!(table.wkt()[..2], ["∅", "POLYGON EMPTY"]);
    assert!(table.wkt()[2].starts_with("LINESTRING (0 0,") && table.printed.to_lowercase().contains("curve"));
}

#[test]
fn a_layer_without_rows_keeps_its_columns() {
    let desk = Desk::new();
    desk.layers("a.gpkg", &[], &[("a", &[] as &[Feature])]);
    assert_eq!(desk.convert("a.gpkg").names(), ["fid", "name", "count", "height", "built", "geometry", "bbox"]);
}

#[test]
fn a_zipped_shapefile_in_capitals_opens_and_leaves_its_folder_alone() {
    let desk = Desk::new();
    desk.layers("a.shp", &["ENCODING=UTF-8"], &[("a", &random_features(4, "POLYGON", ""))]);
    desk.write("in/a.zip", "");
    let mut zip = zip::ZipWriter::new(std::fs::File::create(desk.path("in/a.zip")).unwrap());
    for part in ["shp", "shx", "dbf", "prj", "cpg"] {
        zip.start_file(format!("data/A.{}", part.to_uppercase()), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&desk.bytes(&format!("a.{part}"))).unwrap();
    }
    zip.finish().unwrap();
    desk.convert("in/a.zip").assert_same(&desk.convert("a.dbf"), "zip");
    assert_eq!(desk.files("in"), ["a.zip"]);
}

#[test]
fn geoparquet_of_every_version_reads_back_the_same() {
    let desk = Desk::new();
    desk.layers("a.gpkg", &[], &[("a", &random_features(6, "MULTILINESTRING", "Z"))]);
    let direct = desk.convert("a.gpkg");
    assert_eq!(direct.geometry()["geometry_types"], json!(["MultiLineString Z"]));
    for version in ["1.0", "1.1", "2.0"] {
        desk.run(&format!("convert a.gpkg v{version}.parquet --geoparquet-version {version}"));
        desk.convert(&format!("v{version}.parquet")).assert_same(&direct, version);
    }
}

#[test]
fn json_escapes_are_decoded_in_names_and_values() {
    let desk = Desk::new();
    desk.write("a.geojson", r#"{"type":"Feature","geometry":null,"properties":{"caf\u00e9":"\"a\"\n\/\u0000\ud83c\udf0d","list":["\u00fc"]}}"#);
    let table = desk.convert("a.geojson");
    assert_eq!([table.column("café"), table.column("list")], [["\"a\"\n/\0🌍"], ["[ü]"]]);
}

#[test]
fn stray_quotes_stay_text_and_never_join_rows() {
    let desk = Desk::new();
    desk.write("a.tsv", "lon\tlat\tname\n1\t2\t\"Big\" house\n1\t2\t6\" pipe\n");
    assert_eq!(desk.convert("a.tsv").column("name"), ["\"Big\" house", "6\" pipe"]);
    for rows in ["1,2,\"\n3,4,\"\n", "1,2,\"12 pipe\n3,4,x\n5,6,6\" pipe\n"] {
        desk.write("b.csv", format!("lon,lat,name\n{rows}7,8,y\n"));
        desk.refuses("convert b.csv out.parquet", &["line 2", "stray quote"]);
    }
}

#[test]
fn what_is_declared_as_text_stays_text() {
    let (desk, mut workbook) = (Desk::new(), rust_xlsxwriter::Workbook::new());
    desk.write("a.csv", "Plots, by lot, 2024 edition\nlon,lat,lot\n1.50,2,1.10\n");
    desk.write("a.csvt", "String,Real,String");
    workbook.add_worksheet().write_row_matrix(0, 0, [["lon", "lat", "lot"], ["1.50", "2", "1.10"]]).unwrap();
    workbook.save(desk.path("a.xlsx")).unwrap();
    for table in ["a.csv", "a.xlsx"].map(|source| desk.convert(source)) {
        assert_eq!([table.column("lot"), table.wkt()], [["1.10"], ["POINT (1.5 2.0)"]]);
    }
}

#[test]
fn a_projected_crs_belongs_to_the_eastings() {
    let desk = Desk::new();
    desk.write("a.csv", "easting,northing,lon,lat\n530000,180000,-0.128,51.504\n");
    assert_eq!(desk.convert("a.csv --source-crs EPSG:27700").wkt(), ["POINT (530000 180000)"]);
    assert_eq!(desk.convert("a.csv").wkt(), ["POINT (-0.128 51.504)"]);
}

#[test]
fn a_comma_or_a_point_is_never_guessed_a_thousandfold() {
    let (desk, mut workbook) = (Desk::new(), rust_xlsxwriter::Workbook::new());
    desk.write("a.csv", "easting,northing\n\"530,123\",\"180,456\"\n");
    desk.refuses("convert a.csv out.parquet", &["--decimal-separator"]);
    assert_eq!(desk.convert("a.csv --decimal-separator point").wkt(), ["POINT (530123 180456)"]);
    desk.write("b.csv", "v;lon;lat\n1.234;8,5;47,1\n2.345,6;8,6;47,2\n");
    assert_eq!(desk.convert("b.csv --type v=double").column("v"), ["1234.0", "2345.6"]);

    let (sheet, date) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_num_format("dd/mm/yyyy"));
    sheet.write_row(0, 0, ["mixed", "stored", "day"]).unwrap().write_row(1, 0, [1.125, 2.375]).unwrap();
    sheet.write_with_format(1, 2, 20_240_131, &date).unwrap().write(2, 0, "2,5").unwrap();
    workbook.save(desk.path("c.xlsx")).unwrap();
    let table = desk.convert("c.xlsx --no-geometry --decimal-separator comma");
    assert_eq!(
        ["mixed", "stored", "day"].map(|name| table.column(name)),
        [["1.125", "2,5"], ["2.375", "∅"], ["20240131", "∅"]]
    );
}

#[test]
fn a_table_of_spaces_keeps_those_in_quotes_and_may_start_with_a_null_geometry() {
    let desk = Desk::new();
    desk.write("a.txt", "name geom\n\"Main  St\" NULL\nb \"SRID=4326;POINT(1 2)\"\n");
    let table = desk.convert("a.txt --delimiter space");
    assert_eq!([table.column("name"), table.wkt()], [["Main  St", "b"], ["∅", "POINT (1 2)"]]);
}

#[test]
fn half_a_character_at_a_field_s_end_is_removed_with_a_note() {
    let desk = Desk::new();
    let feature = Feature { name: Some("a".repeat(80)), wkt: Some("POINT (1 2)".into()), ..Feature::default() };
    desk.layers("a.shp", &[], &[("a", &[feature])]);
    let mut dbf = desk.bytes("a.dbf");
    let end = memchr::memmem::find(&dbf, &[b'a'; 80]).unwrap() + 80;
    for (page, tail) in [("936", &b"\xB1\xB1\xCA"[..]), ("UTF-8", b"\xE5\x8C\x97\xE4\xBA")] {
        dbf[end - tail.len()..end].copy_from_slice(tail);
        desk.write("a.dbf", &dbf);
        desk.write("a.cpg", page);
        let table = desk.convert("a.shp --no-bbox");
        assert!(table.column("name")[0].ends_with("a北") && table.printed.contains("character"), "{page}");
    }
}

#[test]
fn a_cast_reads_a_whole_column_by_one_decimal_separator() {
    let desk = Desk::new();
    // The comma that tells is in a later chunk than the first points.
    desk.write("a.csv", format!("price;x;y\n{}2,50;1;2\n", "1.234;1;2\n".repeat(150_000)));
    let prices = desk.convert("a.csv --type price=double").column("price");
    assert_eq!([&prices[0], &prices[149_999], &prices[150_000]], ["1234.0", "1234.0", "2.5"]);
}

#[test]
fn a_workbook_s_codes_keep_the_zeros_that_they_are_shown_with() {
    let (desk, mut workbook) = (Desk::new(), rust_xlsxwriter::Workbook::new());
    let (sheet, code) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_num_format("00000"));
    sheet.write_row(0, 0, ["zip", "sum"]).unwrap().write_with_format(1, 0, 1234, &code).unwrap();
    sheet.write_formula(1, 1, "=A2+1").unwrap();
    // This library always stores a result, which others leave out.
    let mut whole = zip::ZipArchive::new(std::io::Cursor::new(workbook.save_to_buffer().unwrap())).unwrap();
    let mut bare = zip::ZipWriter::new(std::fs::File::create(desk.path("a.xlsx")).unwrap());
    for index in 0..whole.len() {
        let part = whole.by_index(index).unwrap();
        bare.start_file_from_path(part.enclosed_name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        let text = std::io::read_to_string(part).unwrap().replace("</f><v>0</v>", "</f>");
        std::io::Write::write_all(&mut bare, text.as_bytes()).unwrap();
    }
    bare.finish().unwrap();
    let table = desk.convert("a.xlsx --no-geometry");
    assert_eq!(table.column("zip"), ["01234"]);
    assert!(table.printed.contains("no result for 1 formula"), "{}", table.printed);
}

#[test]
fn a_row_of_totals_is_no_point_but_a_place_called_total_is() {
    let (desk, rows) = (Desk::new(), "name,lon,lat\nShell,4.5,20.25\nEsso,5,21\n");
    desk.write("sums.csv", format!("{rows}Total,9.5,41.25\n"));
    let table = desk.convert("sums.csv --json");
    assert!(table.column("name") == ["Shell", "Esso"] && table.printed.contains("totals_left_out"));
    desk.write("station.csv", format!("{rows}Total,9.5,22\n"));
    assert_eq!(desk.convert("station.csv").column("name"), ["Shell", "Esso", "Total"]);
    desk.write("more.csv", format!("{rows}TOTAL:,19,82\n"));
    desk.refuses("convert more.csv out.parquet", &["line 4", "totals"]);
}

#[test]
fn a_row_of_units_describes_the_columns_but_a_row_with_a_name_is_data() {
    let desk = Desk::new();
    desk.write("buoy.csv", "time,longitude,latitude,wave\nUTC,degrees_east,degrees_north,m s-1\n2024-01-02,4,52,3\n");
    let table = desk.convert("buoy.csv");
    assert_eq!([table.wkt(), table.column("wave")], [["POINT (4 52)"], ["3"]]);
    assert_eq!(table.rows.schema().field(3).metadata()["comment"], "m s-1");
    for row in ["Atlantis,-,-", "Alice,M,M", ",degrees_west,degrees_north"] {
        desk.write("places.csv", format!("name,x,y\n{row}\nDam,4.9,52.4\n"));
        desk.refuses("convert places.csv out.parquet", &["line 2", "not a coordinate"]);
    }
}

#[test]
fn a_source_s_size_leaves_out_other_files_of_its_name() {
    let desk = Desk::new();
    desk.write("stops.dbf", [0; 5000]);
    assert!(desk.convert("stops.csv --json").printed.contains(&format!("\"source_bytes\": {},", STOPS.len())));
}

#[test]
fn metres_with_grouped_digits_stay_metres() {
    let desk = Desk::new();
    desk.write("a.csv", "x;y\n512 034;180 000\n");
    assert_eq!(desk.convert("a.csv --source-crs EPSG:27700").wkt(), ["POINT (512034 180000)"]);
    desk.write("b.csv", "x;y;h\n512.345;180.000;1,5\nnone;1;2\n");
    let table = desk.convert("b.csv --decimal-separator comma --skip-bad-rows --where 'h > 1.234'");
    assert_eq!(table.wkt(), ["POINT (512345 180000)"]);
}

#[test]
fn an_id_that_looks_hexadecimal_is_no_geometry() {
    let desk = Desk::new();
    desk.write("shapes.csv", "shape_id,lat,lon\n0101,52,4\n");
    assert_eq!(desk.convert("shapes.csv").wkt(), ["POINT (4 52)"]);
}

#[test]
fn geojson_keeps_geometry_beside_a_null_member_and_one_crs() {
    let desk = Desk::new();
    let point = json!({"coordinates": [1, 2], "geometries": null, "type": "Point"});
    let several = json!({"type": "GeometryCollection", "coordinates": null, "geometries": [point]});
    let features = json!([{"geometry": point, "coordinates": "stated"}, {"geometry": several}]);
    desk.write("a.geojson", json!({"features": features}).to_string());
    let table = desk.convert("a.geojson");
    assert_eq!(
        [table.wkt(), table.column("coordinates")],
        [["POINT (1 2)", "GEOMETRYCOLLECTION (POINT (1 2))"], ["stated", "∅"]]
    );
    let projected = json!({"features": features, "crs": {"type": "name", "properties": {"name": "EPSG:27700"}}});
    desk.write("b.geojson", format!("{}\n{projected}", json!({"features": features})));
    desk.refuses("convert b.geojson out.parquet", &["different CRSs"]);
}

fn write_parquet(desk: &Desk, name: &str, columns: Vec<(&str, arrow_array::ArrayRef)>) {
    let rows = arrow_array::RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    desk.write(name, writer.into_inner().unwrap());
}

#[test]
fn parquet_columns_of_one_name_both_survive() {
    let desk = Desk::new();
    let column = |value: i64| ("n", std::sync::Arc::new(arrow_array::Int64Array::from(vec![value])) as _);
    write_parquet(&desk, "a.parquet", vec![column(1), column(2)]);
    let table = desk.convert("a.parquet --no-geometry");
    assert_eq!([table.column("n"), table.column("n_1")], [["1"], ["2"]]);
}

#[test]
fn line_ends_are_told_from_what_is_outside_quotes() {
    let desk = Desk::new();
    desk.write("a.csv", "lon,lat,note\r1,2,\"a\n\nb\"\r3,4,c\r");
    assert_eq!(desk.convert("a.csv").column("note"), ["a\n\nb", "c"]);
}

#[test]
fn every_line_of_joined_files_is_read_by_either_reader() {
    let (desk, line) = (Desk::new(), json!({"type": "Feature", "properties": {}, "geometry": null}));
    desk.write("a.json", format!("{line},\n{line}\n"));
    desk.write("b.json", format!("\u{feff}{line}\n").repeat(2));
    assert_eq!(["a.json --reader gdal", "b.json"].map(|source| desk.convert(source).rows.num_rows()), [2, 2]);
}

#[test]
fn a_parquet_interval_keeps_its_months() {
    let desk = Desk::new();
    let months = std::sync::Arc::new(arrow_array::IntervalYearMonthArray::from(vec![Some(15), None]));
    write_parquet(&desk, "a.parquet", vec![("age", months)]);
    assert_eq!(desk.convert("a.parquet --no-geometry").column("age"), ["P1Y3M0DT0S", "∅"]);
}

#[test]
fn points_that_may_mark_thousands_are_not_guessed_at() {
    let desk = Desk::new();
    desk.write("a.csv", "people;x;y\n1.084;1;2\n330;3;4\n");
    assert_eq!(desk.convert("a.csv").column("people"), ["1.084", "330"]);
    desk.write("b.csv", "size;lon;lat\n1.084;4.125;52.125\n");
    assert_eq!(desk.convert("b.csv").type_of("size"), DataType::Float64);
    desk.write("c.csv", "x;y\n356.000;5.645.000\n");
    desk.refuses("convert c.csv out.parquet", &["356.000", "--decimal-separator"]);
    desk.write("degrees.csv", "x;y\n4.125;52.125\n");
    assert_eq!(desk.convert("degrees.csv --source-crs EPSG:4326").wkt(), ["POINT (4.125 52.125)"]);
    desk.write("mixed.csv", "x;y\n1000.123;1\n999.500;2\n");
    desk.refuses("convert mixed.csv out.parquet --decimal-separator comma", &["1000.123"]);
    desk.run("convert b.csv dataset --append");
    desk.write("more.csv", "size;lon;lat\n1.084;4;52\n");
    desk.refuses("convert more.csv dataset --append", &["'size'"]);
    desk.write("d.csv", "x;y\n512034E;4512034.5 N\n");
    assert_eq!(
        desk.convert("d.csv --decimal-separator comma").geometry()["bbox"],
        json!([512034.0, 4512034.5, 512034.0, 4512034.5])
    );
}
