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
fn a_placemark_keeps_its_name_and_its_data_beside_a_schema() {
    let desk = Desk::new();
    let placemark = r#"<name>own</name><ExtendedData><Data name="name"><value>data</value></Data></ExtendedData><Point><coordinates>1,2</coordinates></Point>"#;
    let typed = r##"<Schema name="s" id="s"><SimpleField name="n" type="int"/></Schema><Placemark><ExtendedData><SchemaData schemaUrl="#s"><SimpleData name="n">5</SimpleData></SchemaData></ExtendedData></Placemark>"##;
    desk.write("a.kml", format!(r#"<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document>{typed}<Placemark>{placemark}</Placemark></Document></kml>"#));
    let table = desk.convert("a.kml");
    assert_eq!(table.column("Name"), ["∅", "own"]);
    assert_eq!(table.column("n"), ["5", "∅"]);
    assert!(table.names().iter().any(|name| table.column(name) == ["∅", "data"]));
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
