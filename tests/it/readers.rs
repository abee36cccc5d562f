//! Each bulk reader gives what GDAL's general reader gives.

use gdal::vector::sql::Dialect;
use serde_json::json;

use crate::support::{Desk, Feature, random_features};

const KINDS: [&str; 6] = ["POINT", "MULTIPOINT", "LINESTRING", "MULTILINESTRING", "POLYGON", "MULTIPOLYGON"];

#[track_caller]
fn agree(desk: &Desk, source: &str) -> usize {
    let bulk = desk.convert(source);
    bulk.assert_same(&desk.convert(&format!("{source} --reader gdal")), source);
    bulk.rows.num_rows()
}

fn agree_on_every_geometry(suffix: &str, options: &[&str], dimensions: &[&str], has_nulls: bool) {
    let desk = Desk::new();
    for (seed, (kind, dimensions)) in
        KINDS.iter().flat_map(|kind| dimensions.iter().map(move |more| (kind, more))).enumerate()
    {
        let mut features = random_features(seed as u64, kind, dimensions);
        features.retain(|feature| has_nulls || feature.wkt.is_some());
        let name = format!("{kind}{dimensions}.{suffix}");
        desk.layers(&name, options, &[("layer", &features)]);
        assert_eq!(agree(&desk, &name), features.len());
    }
}

#[test]
fn shapefiles() {
    agree_on_every_geometry("shp", &["ENCODING=UTF-8"], &["", "Z", "M", "ZM"], true);
}

#[test]
fn geopackages() {
    agree_on_every_geometry("gpkg", &["SPATIAL_INDEX=NO"], &["", "ZM"], true);
}

#[test]
fn flatgeobufs() {
    agree_on_every_geometry("fgb", &[], &["", "Z", "ZM"], false);
}

#[test]
fn a_shapefile_with_a_code_page_deleted_rows_and_overflowed_numbers() {
    let desk = Desk::new();
    let mut features = random_features(1, "POINT", "");
    features.iter_mut().for_each(|feature| feature.name = Some("東京駅".into()));
    desk.layers("a.shp", &["ENCODING=CP932"], &[("a", &features)]);
    let mut dbf = desk.bytes("a.dbf");
    let [header, record] = [8, 10].map(|at| usize::from(u16::from_le_bytes([dbf[at], dbf[at + 1]])));
    [0, 7, 59].into_iter().for_each(|row| dbf[header + row * record] = b'*');
    // The count, which follows the mark and 80 bytes of name.
    dbf[header + record + 81..][..18].fill(b'*');
    desk.write("a.dbf", dbf);
    assert_eq!(agree(&desk, "a.shp"), 57);
    let table = desk.convert("a.shp");
    assert_eq!([&table.column("name")[0], &table.column("count")[0]], ["東京駅", "∅"]);
}

#[test]
fn a_shapefile_s_rings_nest_whatever_their_order() {
    let desk = Desk::new();
    desk.layers(
        "a.shp",
        &[],
        &[(
            "a",
            &random_features(3, "MULTIPOLYGON", "")
                .into_iter()
                .filter(|feature| feature.wkt.is_some())
                .take(1)
                .collect::<Vec<_>>(),
        )],
    );
    let original = desk.bytes("a.shp");
    // Five rings of five points end the file.
    let start = original.len() - 5 * 80;
    for seed in 0..12 {
        let mut rings: Vec<&[u8]> = original[start..].chunks(80).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut rings);
        desk.write("a.shp", [&original[..start], &rings.concat()].concat());
        let shape = gdal::vector::Geometry::from_wkt(&desk.convert("a.shp").wkt()[0]).unwrap();
        assert_eq!(
            (shape.geometry_count(), shape.area().round()),
            (3, 400.0 - 256.0 + 144.0 - 64.0 + 400.0),
            "seed {seed}"
        );
    }
}

#[test]
fn a_geopackage_with_deep_pages_long_values_deleted_rows_and_an_added_column() {
    let desk = Desk::new();
    let mut features: Vec<Feature> = random_features(5, "POLYGON", "");
    features
        .iter_mut()
        .step_by(9)
        .enumerate()
        .for_each(|(at, feature)| feature.name = Some("é".repeat(1900 + 777 * at)));
    let dataset = desk.layers("a.gpkg", &["SPATIAL_INDEX=NO"], &[("a", &features)]);
    let double = "INSERT INTO a (geom, name, count, height, built) SELECT geom, name, count, height, built FROM a";
    for sql in [double; 6].into_iter().chain([
        "DELETE FROM a WHERE fid % 4 = 0",
        "ALTER TABLE a ADD COLUMN late INTEGER",
        "UPDATE a SET late = fid WHERE fid < 9",
    ]) {
        dataset.execute_sql(sql, None, Dialect::DEFAULT).unwrap();
    }
    drop(dataset);
    assert_eq!(agree(&desk, "a.gpkg"), 60 * 64 / 4 * 3);
}

#[test]
fn geojson_in_any_member_order_and_with_escapes() {
    let desk = Desk::new();
    for (seed, kind) in KINDS.into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let feature = |feature: Feature| {
            let geometry = feature
                .wkt
                .map_or("null".into(), |wkt| gdal::vector::Geometry::from_wkt(&wkt).unwrap().json().unwrap());
            let mixed = if random.bool() { json!(random.u8(..)) } else { json!("x") };
            let properties = json!({"name": feature.name, "count": feature.count, "height": feature.height, "built": feature.built, "mixed": mixed});
            let properties = properties.to_string().replace('é', r"\u00e9").replace('/', r"\/");
            let mut members = [
                r#""type": "Feature""#.into(),
                format!(r#""geometry": {geometry}"#),
                format!(r#""properties": {properties}"#),
            ];
            random.shuffle(&mut members);
            format!("{{{}}}", members.join(",\n"))
        };
        let features: Vec<String> =
            random_features(seed as u64, kind, ["", "Z"][seed % 2]).into_iter().map(feature).collect();
        let crs = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}});
        desk.write(
            "a.geojson",
            format!(r#"{{"type": "FeatureCollection", "features": [{}], "crs": {crs}}}"#, features.join(",")),
        );
        assert_eq!(agree(&desk, "a.geojson"), 60);
    }
}

#[test]
fn tables() {
    assert_eq!(agree(&Desk::new(), "stops.csv"), 3);
}

#[test]
fn quoted_line_breaks_survive_the_chunks_of_a_large_csv() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(2));
    let text = |_| {
        format!(
            "<{}>",
            (0..random.usize(..200))
                .map(|_| random.choice(["\n", "\r\n", "\"", ",", "1,2,3", "word"]).unwrap())
                .collect::<String>()
        )
    };
    let texts: Vec<String> = (0..12_000).map(text).collect();
    desk.write(
        "a.csv",
        texts.iter().fold("text,lon,lat\n".into(), |all: String, text| {
            all + &format!("\"{}\",1,2\n", text.replace('"', "\"\""))
        }),
    );
    assert!(desk.convert("a.csv").column("text") == texts);
}

/// Much in these files looks like the start of a row, where a thread that works ahead may first look for one.
#[test]
fn large_files_keep_their_rows_and_their_numbering_when_they_are_cut_ahead() {
    let (desk, mut random, rows) = (Desk::new(), fastrand::Rng::with_seed(4), 30_000);
    let decoys = ["plain", "7,seems a row,1,2\n8,too,1,2\n", r#"},{\"geometry\":null},"#];
    let notes: Vec<String> = (0..rows).map(|_| decoys[random.usize(..3)].repeat(random.usize(1..12))).collect();
    let line = |(id, note): (usize, &String)| format!("{id},\"{}\",1,2\n", note.replace('"', "\"\""));
    let table = format!("\u{feff}id,note,lon,lat\n{}", notes.iter().enumerate().map(line).collect::<String>());
    let feature = |(id, note): (usize, &String)| {
        let (point, parts) = (json!({"type": "Point", "coordinates": [1, 2]}), json!([{}, {"geometry": null}]));
        json!({"properties": {"id": id, "note": note, "parts": parts}, "geometry": point}).to_string()
    };
    let features: Vec<String> = notes.iter().enumerate().map(feature).collect();
    let files = [
        ("a.csv", format!("{table}0,,east,2\n"), format!("line {}", table.lines().count() + 1)),
        ("a.geojsonl", format!("{}\n{{oops\n", features.join("\n")), format!("feature {}", rows + 1)),
        ("a.geojson", format!(r#"{{"features":[{},{{}}]}}"#, features.join(",")), format!("feature {}", rows + 1)),
    ];
    for (name, text, last_place) in files {
        desk.write(name, text);
        let table = desk.convert(&format!("{name} --skip-bad-rows"));
        assert!(table.column("note") == notes, "{name}");
        assert!(table.printed.contains(&last_place), "{name}: {}", table.printed);
    }
}
