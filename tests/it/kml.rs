//! KML and KMZ.

use std::io::Write;

use crate::support::{Desk, random_features};

fn document(inside: &str) -> String {
    format!(r#"<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document>{inside}</Document></kml>"#)
}

fn placemark(inside: &str) -> String {
    format!("<Placemark>{inside}</Placemark>")
}

#[test]
fn seeded_layers_read_as_they_do_through_gdal() {
    let desk = Desk::new();
    let kinds = ["POINT", "MULTIPOINT", "LINESTRING", "MULTILINESTRING", "POLYGON", "MULTIPOLYGON"];
    for (seed, kind) in kinds.into_iter().enumerate() {
        let row = |feature: crate::support::Feature| {
            let shape =
                feature.wkt.map_or(String::new(), |wkt| kml_of(&gdal::vector::Geometry::from_wkt(&wkt).unwrap()));
            let name = quick_xml::escape::escape(feature.name.unwrap_or("none".into())).replace('\n', "&#10;");
            let data = feature.count.map(|count| format!(r#"<Data name="count"><value>{count}</value></Data>"#));
            placemark(&format!("<name>{name}</name><ExtendedData>{}</ExtendedData>{shape}", data.unwrap_or_default()))
        };
        desk.write(
            "a.kml",
            document(&random_features(seed as u64, kind, "Z").into_iter().map(row).collect::<String>()),
        );
        let [ours, theirs] = ["a.kml", "a.kml --reader gdal"].map(|source| desk.convert(source));
        for column in ["Name", "count", "tessellate", "visibility", "geometry"] {
            assert_eq!(ours.column(column), theirs.column(column), "{kind}: {column}");
        }
    }
}

fn kml_of(shape: &gdal::vector::Geometry) -> String {
    let parts = || (0..shape.geometry_count()).map(|at| kml_of(&shape.get_geometry(at)));
    let mut points = Vec::new();
    let tag = match shape.geometry_name().as_str() {
        "POINT" => "Point",
        "LINESTRING" => "LineString",
        "LINEARRING" => "LinearRing",
        "POLYGON" => {
            let side =
                |(at, ring)| format!("<{0}BoundaryIs>{ring}</{0}BoundaryIs>", if at == 0 { "outer" } else { "inner" });
            return format!("<Polygon>{}</Polygon>", parts().enumerate().map(side).collect::<String>());
        }
        _ => return format!("<MultiGeometry>{}</MultiGeometry>", parts().collect::<String>()),
    };
    shape.get_points(&mut points);
    let text: String = points.iter().map(|(x, y, z)| format!("{},{},{z}\n", x / 8192.0, y / 8192.0)).collect();
    format!("<{tag}><coordinates>{text}</coordinates></{tag}>")
}

#[test]
fn a_placemark_keeps_all_its_values() {
    let desk = Desk::new();
    let schema = r#"<Schema name="s" id="s"><SimpleField name="n" type="int"/><SimpleField name="never" type="double"/></Schema>"#;
    let typed = placemark(
        r##"<ExtendedData><SchemaData schemaUrl="#s"><SimpleData name="n">5</SimpleData></SchemaData></ExtendedData>"##,
    );
    let plain = r#"<Placemark id="p2"><name>Q&amp;A & co</name><address>1 High St</address><phoneNumber>+4930</phoneNumber>
        <description><![CDATA[<b>bold</b>]]></description><TimeStamp><when>2024-01-02T03:04:05.123456Z</when></TimeStamp>
        <ExtendedData><Data name="name"><value>007</value></Data><Data name="name"><value>again</value></Data></ExtendedData>
        <Point><coordinates> 1.5, 2 </coordinates></Point></Placemark>"#;
    desk.write("a.kml", document(&[&typed, plain, schema].concat()));
    let table = desk.convert("a.kml");
    let second = ["id", "Name", "address", "phoneNumber", "description", "timestamp", "name_1", "name_2"];
    assert_eq!(
        second.map(|name| table.column(name).remove(1)),
        ["p2", "Q&A & co", "1 High St", "+4930", "<b>bold</b>", "2024-01-02T03:04:05.123456Z", "007", "again"]
    );
    assert!(table.column("n") == ["5", "∅"] && table.type_of("n").is_integer() && table.type_of("never").is_floating());
    assert_eq!(table.wkt(), ["∅", "POINT (1.5 2.0)"]);
}

#[test]
fn a_track_keeps_the_time_and_the_measurements_of_each_point() {
    let desk = Desk::new();
    let points = "<when>2024-01-01T00:00:00Z</when><when>2024-01-01T00:01:00Z</when><gx:coord>1 2 3</gx:coord><gx:coord>4 5 6</gx:coord>";
    let pulse =
        r#"<gx:SimpleArrayData name="pulse"><gx:value>90</gx:value><gx:value>95</gx:value></gx:SimpleArrayData>"#;
    let track = format!("<gx:Track>{points}<ExtendedData><SchemaData>{pulse}</SchemaData></ExtendedData></gx:Track>");
    desk.write("a.kml", document(&placemark(&track)));
    let table = desk.convert("a.kml");
    assert_eq!(
        ["when", "pulse", "end"].map(|name| table.column(name).remove(0)),
        ["[2024-01-01T00:00:00Z, 2024-01-01T00:01:00Z]", "[90, 95]", "2024-01-01T00:01:00Z"]
    );
    assert_eq!(table.wkt(), ["LINESTRING (1 2 3,4 5 6)"]);
}

#[test]
fn folders_are_layers_in_any_encoding_and_in_an_archive() {
    let desk = Desk::new();
    let ring = "<Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0 1,1</coordinates></LinearRing></outerBoundaryIs></Polygon>";
    let folder = format!("<Folder><name>Zoë</name>{}</Folder>", placemark(ring));
    let text = document(&folder.repeat(2)).replace("?>", r#" encoding="ISO-8859-1"?>"#);
    let mut archive = zip::ZipWriter::new(std::fs::File::create(desk.path("a.kmz")).unwrap());
    archive.start_file("doc.kml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&encoding_rs::WINDOWS_1252.encode(&text).0).unwrap();
    archive.finish().unwrap();
    assert!(desk.run("convert a.kmz out").contains("were closed in 1 row"));
    assert_eq!(desk.files("out"), ["Zoë (#2).parquet", "Zoë.parquet"]);
    assert_eq!(desk.convert("a.kmz --layer Zoë").wkt(), ["POLYGON ((0 0,1 0,1 1,0 0))"]);
}

#[test]
fn what_cannot_be_read_is_refused_by_its_cause() {
    let desk = Desk::new();
    let whole = document(&placemark("<Point><coordinates>1,2</coordinates></Point>").repeat(2));
    let link = "<NetworkLink><Link><href>http://127.0.0.1:9/live.kml</href></Link></NetworkLink>";
    let cases = [
        (whole[..whole.len() - 17].into(), "cut off"),
        (whole.replacen("1,2", "1;2", 1), "where a position should be"),
        (document(link), "live.kml"),
        (document(&"<Folder>".repeat(5000)), "limit of 200"),
    ];
    for (text, cause) in cases {
        desk.write("a.kml", text);
        desk.refuses("convert a.kml out.parquet", &[cause]);
    }
}

#[test]
fn commas_between_pairs_make_no_heights_and_a_link_of_a_like_name_is_noted() {
    let desk = Desk::new();
    let line = |list| placemark(&format!("<LineString><coordinates>{list}</coordinates></LineString>"));
    let link = "<NetworkLink><Link><href>more/all_roads.kml</href></Link></NetworkLink>";
    desk.write("roads.kml", document(&(line("10,50, 11,51, 12,52") + &line("10,50, 7 11,51, 8") + link)));
    let table = desk.convert("roads.kml --json");
    assert_eq!(table.wkt(), ["LINESTRING (10 50,11 51,12 52)", "LINESTRING (10 50 7,11 51 8)"]);
    assert!(table.printed.contains("links_not_followed"));
}
