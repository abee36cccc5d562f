//! Formats in which GDAL's driver alone would lose a row or a value.

use gdal::vector::sql::Dialect;

use crate::support::{Desk, random_features};

#[test]
fn a_geopackage_keeps_columns_of_types_that_it_should_not_have() {
    let desk = Desk::new();
    let dataset = desk.layers("a.gpkg", &["SPATIAL_INDEX=NO"], &[("a", &random_features(1, "POINT", "")[..1])]);
    let added = ["owner VARCHAR(20)", "people BIGINT", "price NUMERIC(10,2)", "seen TIMESTAMP"]
        .map(|column| format!("ALTER TABLE a ADD COLUMN {column}"));
    for sql in added
        .iter()
        .map(String::as_str)
        .chain(["UPDATE a SET owner = '007', people = 9007199254740993, price = 2.5, seen = '2024-01-02 03:04:05'"])
    {
        dataset.execute_sql(sql, None, Dialect::DEFAULT).unwrap();
    }
    drop(dataset);
    for table in ["a.gpkg", "a.gpkg --reader gdal"].map(|source| desk.convert(source)) {
        let row = ["owner", "people", "price", "seen"].map(|name| table.column(name).remove(0));
        assert_eq!(row, ["007", "9007199254740993", "2.5", "2024-01-02T03:04:05"]);
    }
}

#[test]
fn topojson_keeps_every_row_and_height() {
    let desk = Desk::new();
    let rows = r#"{"type":"LineString","arcs":[0,-2]},{"type":null,"id":7},{"type":"Point","coordinates":[1,2,3]}"#;
    let frame = r#""transform":{"scale":[2,2],"translate":[10,20]},"arcs":[[[0,0],[1,1]],[[5,5],[-4,-4]]]"#;
    desk.write(
        "a.topojson",
        format!(
            r#"{{"type":"Topology",{frame},"objects":{{"a":{{"type":"GeometryCollection","geometries":[{rows}]}}}}}}"#
        ),
    );
    let table = desk.convert("a.topojson");
    assert_eq!(
        [table.wkt(), table.column("id")],
        [["LINESTRING (10 20,12 22,20 30)", "∅", "POINT (12 24 3)"], ["∅", "7", "∅"]]
    );
}

#[test]
fn a_gpx_extension_keeps_its_nested_values() {
    let desk = Desk::new();
    let point = r#"<wpt lat="1" lon="2"><extensions><g:body><g:hr>121</g:hr><g:cad>80</g:cad></g:body><g:laps>3</g:laps></extensions></wpt>"#;
    desk.write("a.gpx", format!(r#"<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" xmlns:g="urn:g">{point}</gpx>"#));
    let table = desk.convert("a.gpx --layer waypoints");
    assert!(table.column("g_body")[0].contains(">121<") && table.type_of("g_laps").is_integer());
}

#[test]
fn gml_without_a_schema_keeps_signs_and_long_numbers() {
    let desk = Desk::new();
    let feature = "<a:f><a:g><gml:Point><gml:pos>1 2</gml:pos></gml:Point></a:g><a:phone>+4930</a:phone><a:long>12345678901234567890123</a:long><a:n>3</a:n></a:f>";
    let names = r#"xmlns:gml="http://www.opengis.net/gml" xmlns:a="urn:a""#;
    desk.write("a.gml", format!(r#"<?xml version="1.0"?><a:FeatureCollection {names}><gml:featureMember>{feature}</gml:featureMember></a:FeatureCollection>"#));
    let table = desk.convert("a.gml");
    assert_eq!([table.column("phone"), table.column("long")], [["+4930"], ["12345678901234567890123"]]);
    assert!(table.type_of("n").is_integer());
}

#[test]
fn gml_without_a_schema_keeps_attributes_and_every_geometry() {
    let desk = Desk::new();
    let point = |at: &str| format!(r#"<gml:Point srsName="EPSG:27700"><gml:pos>{at}</gml:pos></gml:Point>"#);
    let feature = format!(
        r#"<a:f><a:door>{}</a:door><a:width uom="m">3</a:width><a:gate>{}</a:gate></a:f>"#,
        point("1 2"),
        point("3 4")
    );
    let names = r#"xmlns:gml="http://www.opengis.net/gml" xmlns:a="urn:a""#;
    desk.write("a.gml", format!(r#"<?xml version="1.0"?><a:FeatureCollection {names}><gml:featureMember>{feature}</gml:featureMember></a:FeatureCollection>"#));
    let table = desk.convert("a.gml");
    assert_eq!([table.column("width"), table.column("width_uom")], [["3"], ["m"]]);
    for (column, x) in [("door", 1.0), ("gate", 3.0)] {
        let described = &table.geo()["columns"][column];
        assert_eq!((&described["bbox"][0], &described["crs"]["id"]["code"]), (&x.into(), &27700.into()), "{column}");
    }
}

#[test]
fn gpx_keeps_every_link_and_fine_times() {
    let desk = Desk::new();
    let links: String = (1..=4).map(|number| format!(r#"<link href="photo{number}.jpg"/>"#)).collect();
    let point = format!(r#"<wpt lat="1" lon="2"><time>2024-01-02T03:04:05.123456Z</time>{links}</wpt>"#);
    desk.write(
        "a.gpx",
        format!(r#"<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{point}</gpx>"#),
    );
    let table = desk.convert("a.gpx --layer waypoints");
    assert_eq!([table.column("time"), table.column("link4_href")], [["2024-01-02T03:04:05.123456Z"], ["photo4.jpg"]]);
}

#[test]
fn a_geopackage_keeps_text_after_a_nul_by_either_reader() {
    let desk = Desk::new();
    let dataset = desk.layers("a.gpkg", &["SPATIAL_INDEX=NO"], &[("a", &random_features(1, "POINT", "")[..2])]);
    let sql = "UPDATE a SET name = CASE fid WHEN 1 THEN CAST(x'610062' AS TEXT) END";
    dataset.execute_sql(sql, None, Dialect::DEFAULT).unwrap();
    drop(dataset);
    for source in ["a.gpkg", "a.gpkg --reader gdal"] {
        assert_eq!(desk.convert(source).column("name"), ["a\0b", "∅"]);
    }
}

#[test]
fn esri_json_keeps_dates_long_numbers_measures_and_undeclared_attributes() {
    let desk = Desk::new();
    let field = |name: &str, kind: &str| serde_json::json!({"name": name, "type": format!("esriFieldType{kind}")});
    let feature = |seen: Option<i64>| {
        serde_json::json!({
            "attributes": {"seen": seen, "big": 9_007_199_254_740_993_i64, "code": "2024-01-02", "extra": 1},
            "geometry": {"paths": [[[1, 2, 7], [3, 4, 8]]]},
        })
    };
    let file = serde_json::json!({
        "features": [feature(Some(-86_399_999)), feature(None)],
        "fields": [field("seen", "Date"), field("big", "BigInteger"), field("code", "String")],
        "geometryType": "esriGeometryPolyline", "hasM": true, "spatialReference": {"wkid": 102100},
    });
    desk.write("a.json", file.to_string());
    let table = desk.convert("a.json");
    assert_eq!(table.column("seen"), ["1969-12-31T00:00:00.001Z", "∅"]);
    assert_eq!(
        ["big", "code", "extra"].map(|name| table.column(name).remove(0)),
        ["9007199254740993", "2024-01-02", "1"]
    );
    assert!(table.type_of("code").is_string() && table.geometry()["geometry_types"][0] == "LineString M");
    assert!(table.geometry()["crs"]["name"].as_str().unwrap().contains("Mercator"));
}

#[test]
fn a_dbase_table_s_memo_text_is_read_from_each_kind_of_memo_file() {
    let desk = Desk::new();
    let mut dbf =
        [&[0x83, 124, 1, 1, 2, 0, 0, 0, 65, 0, 11, 0][..], &[0; 20], b"NOTE\0\0\0\0\0\0\0M\0\0\0\0\x0a", &[0; 15]]
            .concat();
    dbf.extend(format!("\r{:>11}{:11}", 1, "").bytes());
    desk.write("a.dbf", dbf);
    desk.refuses("convert a.dbf out.parquet", &["row 1", "NOTE", "missing"]);
    let head = |stated: &[u8]| [stated, &vec![0; 512 - stated.len()]].concat();
    let files = [
        ("a.fpt", [&head(&[0, 0, 0, 2, 0, 0, 2, 0])[..], &[0, 0, 0, 1, 0, 0, 0, 9], b"long textXX"].concat()),
        ("a.dbt", [&head(&[2])[..], b"long text\x1a\x1a"].concat()),
        ("a.dbt", [&head(&[2])[..], &[0xFF, 0xFF, 8, 0, 17, 0, 0, 0], b"long textXX"].concat()),
    ];
    for (name, bytes) in files {
        desk.write(name, bytes);
        assert_eq!(desk.convert("a.dbf").column("NOTE"), ["long text", "∅"], "{name}");
    }
}

#[test]
fn a_mif_with_fewer_shapes_than_records_is_cut_off() {
    let desk = Desk::new();
    desk.write(
        "a.mif",
        "Version 300\nCharset \"Neutral\"\nDelimiter \",\"\nColumns 1\n  a Integer\nData\n\nPoint 1 2\nPoint 3 4\n",
    );
    desk.write("a.mid", "1\n2\n3\n");
    desk.refuses("convert a.mif out.parquet", &["feature 3", "ends before"]);
}

#[test]
fn gml_keeps_the_bounds_that_a_feature_states() {
    let desk = Desk::new();
    let bounds = "<gml:boundedBy><gml:Envelope><gml:lowerCorner>0 1</gml:lowerCorner><gml:upperCorner>2 3</gml:upperCorner></gml:Envelope></gml:boundedBy>";
    let place = "<at><gml:Point><gml:pos>1 2</gml:pos></gml:Point></at>";
    let text = format!(
        r#"<?xml version="1.0" encoding="ISO-8859-1"?><all xmlns:gml="http://www.opengis.net/gml">{bounds}<gml:featureMember><site>{bounds}{place}<name>A &amp; ?</name></site></gml:featureMember></all>"#
    );
    let (before, after) = text.rsplit_once('?').unwrap();
    desk.write("a.gml", [before.as_bytes(), b"\xe9", after.as_bytes()].concat());
    let table = desk.convert("a.gml");
    assert_eq!([table.wkt(), table.column("lowerCorner"), table.column("name")], [["POINT (1 2)"], ["0 1"], ["A & é"]]);
}

#[test]
fn gml_keeps_a_geometry_property_that_is_repeated() {
    let desk = Desk::new();
    let point = |at: &str| format!("<gml:Point><gml:pos>{at}</gml:pos></gml:Point>");
    let write = |inside: String| {
        let member = format!("<gml:featureMember><site>{inside}</site></gml:featureMember>");
        desk.write("a.gml", format!(r#"<all xmlns:gml="http://www.opengis.net/gml">{member}{member}</all>"#));
    };
    write(format!("<at>{}</at><at>{}</at>", point("1 2"), point("3 4")));
    let columns = desk.convert("a.gml").geo()["columns"].clone();
    assert_eq!([&columns["at"]["bbox"][0], &columns["at_2"]["bbox"][0]], [1.0, 3.0]);
    write(format!("<at>{}{}</at>", point("1 2"), point("3 4")));
    desk.refuses("convert a.gml out.parquet", &["several geometries in one 'at'"]);
}

#[test]
fn sqlite_keeps_long_integers_among_reals_and_fine_times() {
    let desk = Desk::new();
    for name in ["a.gpkg", "a.sqlite"] {
        let dataset = desk.layers(name, &[], &[("a", &random_features(1, "POINT", "")[..1])]);
        let time = if name == "a.sqlite" { "TIME" } else { "TEXT" };
        for sql in [
            "ALTER TABLE a ADD COLUMN big NUMERIC(20,0)",
            &format!("ALTER TABLE a ADD COLUMN at {time}"),
            "UPDATE a SET big = 9007199254740993, at = '12:30:01.123456'",
        ] {
            dataset.execute_sql(sql, None, Dialect::DEFAULT).unwrap();
        }
        drop(dataset);
        let table = desk.convert(name);
        assert_eq!([table.column("big"), table.column("at")], [["9007199254740993"], ["12:30:01.123456"]], "{name}");
    }
}

#[test]
fn each_gml_column_has_the_whole_crs_that_it_states() {
    let desk = Desk::new();
    let point = |name: &str, crs: &str| {
        format!(r#"<{name}><gml:Point srsName="urn:ogc:def:crs{crs}"><gml:pos>50 7</gml:pos></gml:Point></{name}>"#)
    };
    let write = |sites: &[String]| {
        let members: String =
            sites.iter().map(|site| format!("<gml:featureMember><site>{site}</site></gml:featureMember>")).collect();
        desk.write("a.gml", format!(r#"<all xmlns:gml="http://www.opengis.net/gml">{members}</all>"#));
    };
    write(&[point("a", ":EPSG::4258") + &point("b", ",crs:EPSG::25832,crs:EPSG::5783")]);
    let columns = desk.convert("a.gml").geo()["columns"].clone();
    assert!(columns["a"]["crs"]["id"]["code"] == 4258 && columns["b"]["crs"]["type"] == "CompoundCRS", "{columns}");
    write(&[point("a", ":EPSG::4258"), point("a", ":EPSG::25832")]);
    desk.refuses("convert a.gml out.parquet", &["different CRSs"]);
}

#[test]
fn a_modern_dxf_is_utf_8_and_what_it_loses_is_noted() {
    let desk = Desk::new();
    let pairs = "0 SECTION 2 HEADER 9 $ACADVER 1 AC1032 9 $DWGCODEPAGE 3 ANSI_1252 0 ENDSEC 0 SECTION 2 ENTITIES \
                 0 POINT 8 Straße 10 1 20 2 0 XLINE 8 0 0 ENDSEC 0 EOF ";
    desk.write("a.dxf", pairs.replace(' ', "\n"));
    let table = desk.convert("a.dxf --json");
    assert!(table.column("Layer") == ["Straße"] && table.printed.contains("XLINE"), "{}", table.printed);
}

#[test]
fn the_parts_of_a_dxf_block_keep_its_name_and_their_tags() {
    let desk = Desk::new();
    let pairs = "0 SECTION 2 HEADER 9 $DWGCODEPAGE 3 ANSI_1251 0 ENDSEC \
                 0 SECTION 2 BLOCKS 0 BLOCK 2 Люк 10 0 20 0 0 POINT 5 B1 8 0 10 0 20 0 0 ENDBLK 0 ENDSEC \
                 0 SECTION 2 ENTITIES 0 INSERT 5 A1 8 L 66 1 2 Люк 10 5 20 6 0 ATTRIB 5 A2 8 L 10 5 20 6 1 3.5 2 DEPTH \
                 0 SEQEND 5 A3 0 POINT 5 A4 8 L 10 1 20 2 0 ENDSEC 0 EOF ";
    desk.write("a.dxf", encoding_rs::WINDOWS_1251.encode(&pairs.replace(' ', "\n")).0);
    let table = desk.convert("a.dxf");
    assert_eq!(table.column("BlockName"), ["Люк", "Люк", "∅"]);
    assert_eq!(table.column("BlockHandle"), ["A1", "A1", "∅"]);
    assert_eq!([table.column("AttributeTag"), table.column("Text")], [["∅", "DEPTH", "∅"], ["∅", "3.5", "∅"]]);
}

#[test]
fn osm_metadata_is_kept_and_never_made_up() {
    let desk = Desk::new();
    let (said, tag) = (r#"version="3" timestamp="2020-01-02T03:04:05Z" uid="4""#, r#"<tag k="building" v="yes"/>"#);
    let node = |id, said| format!(r#"<node id="{id}" lat="{id}" lon="{}" {said}>{tag}</node>"#, id * id);
    let ring = [1, 2, 3, 1].map(|id| format!(r#"<nd ref="{id}"/>"#)).concat();
    let objects = [node(1, ""), node(2, said), node(3, ""), format!(r#"<way id="4" {said}>{ring}{tag}</way>"#)];
    desk.write("a.osm", format!(r#"<?xml version="1.0"?><osm version="0.6">{}</osm>"#, objects.concat()));
    let points = desk.convert("a.osm --layer points");
    assert_eq!([points.column("osm_version"), points.column("osm_uid")], [["∅", "3", "∅"], ["∅", "4", "∅"]]);
    let time = points.column("osm_timestamp");
    assert!(time[0] == "∅" && time[1].starts_with("2020-01-02T03:04:05"), "{time:?}");
    assert_eq!(desk.convert("a.osm --layer multipolygons --timezone Asia/Tokyo").column("osm_timestamp"), time[1..2]);
}

#[test]
fn an_editor_s_osm_file_keeps_every_tag() {
    let desk = Desk::new();
    let node = |id, tag| format!(r#"<node id="{id}" lat="1" lon="2" version="3"><tag k="{tag}" v="9"/></node>"#);
    desk.write(
        "a.osm",
        format!(r#"<?xml version="1.0"?><osm version="0.6">{}{}</osm>"#, node(-1, "ele"), node(-2, "area")),
    );
    let table = desk.convert("a.osm --layer points");
    assert_eq!(table.column("ele"), ["9", "∅"]);
    assert!(table.column("other_tags")[1].contains("area"));
    desk.write("b.osm", r#"<osm version="0.6"><way id="1"><nd ref="1" lat="1" lon="1"/></way></osm>"#);
    desk.refuses("convert b.osm out", &["Overpass"]);
}

#[test]
fn a_mapinfo_text_object_keeps_its_words() {
    let desk = Desk::new();
    let head = "Version 300\nCharset \"Neutral\"\nDelimiter \",\"\nColumns 1\n  n Integer\nData\n";
    desk.write("a.mif", format!("{head}\nPoint 1 2\nText\n \"Main Street\"\n 1 2 3 4\n"));
    desk.write("a.mid", "1\n2\n");
    assert_eq!(desk.convert("a.mif").column("label"), ["∅", "Main Street"]);
}

#[test]
fn a_sqlite_file_gives_its_plain_tables_and_values_that_defy_their_types() {
    let desk = Desk::new();
    let dataset = desk.layers("a.sqlite", &[], &[("a", &random_features(1, "POINT", "")[..1])]);
    for sql in [
        "CREATE VIRTUAL TABLE idx_a_geometry USING rtree(pkid, xmin, xmax)",
        "CREATE TABLE owners (id INTEGER, share REAL, at TIME)",
        "INSERT INTO owners VALUES (5000000000, 'unsure', '12:30')",
    ] {
        dataset.execute_sql(sql, None, Dialect::DEFAULT).unwrap();
    }
    drop(dataset);
    desk.run("convert a.sqlite out");
    assert_eq!(desk.files("out"), ["a.parquet", "owners.parquet"]);
    let table = desk.convert("a.sqlite --layer owners");
    assert_eq!(["id", "share", "at"].map(|name| table.column(name).remove(0)), ["5000000000", "unsure", "12:30:00"]);
}
