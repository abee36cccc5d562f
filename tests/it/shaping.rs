//! Layers, merges, filters and reprojection.

use crate::support::{Desk, random_features};

#[test]
fn several_layers_need_a_folder_or_a_choice() {
    let desk = Desk::new();
    desk.layers(
        "city.gpkg",
        &[],
        &[("roads", &random_features(1, "LINESTRING", "")), ("parks", &random_features(2, "POLYGON", ""))],
    );
    desk.refuses("convert city.gpkg out.parquet", &["roads", "parks", "--layer"]);
    desk.run("convert city.gpkg out");
    assert_eq!(desk.files("out"), ["parks.parquet", "roads.parquet"]);
    assert_eq!(desk.convert("city.gpkg --layer parks").rows.num_rows(), 60);
}

#[test]
fn a_merge_unites_columns_and_widens_types() {
    let desk = Desk::new();
    desk.write("in/a.csv", "n,code,lon,lat\n1,12,1,1\n");
    desk.write("in/b.csv", "n,code,more,lon,lat\n2.5,x,yes,2,2\n");
    let table = desk.convert("'in/*.csv' --merge");
    assert_eq!(["n", "code", "more"].map(|name| table.column(name)), [["1.0", "2.5"], ["12", "x"], ["∅", "yes"]]);
    desk.layers("in/c.gpkg", &[], &[("c", &random_features(1, "POINT", ""))]);
    desk.refuses("convert in out.parquet --merge", &["--to-crs"]);
}

#[test]
fn filters_use_the_source_s_names_and_crs() {
    let table = Desk::new().convert(
        "stops.csv --where \"kind = 'tram'\" --bbox 4.75,0,10,60 --to-crs EPSG:3857 --select name --rename name=stop --add-column city=A --promote-to-multi",
    );
    assert_eq!(table.names(), ["stop", "city", "geometry", "bbox"]);
    assert_eq!(table.column("stop"), ["Park"]);
    assert!(table.wkt()[0].starts_with("MULTIPOINT (534333.55"), "{:?}", table.wkt());
}

#[test]
fn a_cast_that_would_lose_a_value_is_refused() {
    Desk::new().refuses("convert stops.csv out.parquet --type lon=int32", &["4.9", "lon"]);
}

#[test]
fn a_bow_tie_is_repaired_only_when_asked() {
    let desk = Desk::new();
    let bow_tie = "POLYGON ((0 0,2 2,2 0,0 2,0 0))";
    desk.write("a.csv", format!("id,wkt\n1,\"{bow_tie}\"\n"));
    assert_eq!(desk.convert("a.csv").wkt(), [bow_tie]);
    assert!(desk.convert("a.csv --make-valid").wkt()[0].starts_with("MULTIPOLYGON"));
}

#[test]
fn a_crs_that_some_layers_lack_never_replaces_that_of_the_others() {
    let desk = Desk::new();
    desk.write("in/bare.csv", "x,y\n1,2\n");
    desk.run("convert stops.csv in/known.parquet --to-crs EPSG:3857");
    desk.refuses("convert in out --source-crs EPSG:27700", &["'known'", "EPSG:3857", "--missing-crs"]);
    desk.run("convert in out --missing-crs EPSG:27700");
    let code = |name: &str| desk.convert(&format!("out/{name}.parquet")).geometry()["crs"]["id"]["code"].clone();
    assert_eq!(["bare", "known"].map(code), [27700, 3857]);
    desk.refuses("convert in/bare.csv stops.csv more --source-crs EPSG:27700", &["'stops'", "EPSG:4326"]);
    assert!(desk.run("convert in/known.parquet a.parquet --source-crs EPSG:27700").contains("says EPSG:3857"));
}

#[test]
fn one_layer_s_crs_and_encoding_are_not_the_others() {
    let desk = Desk::new();
    desk.write("in/a.csv", b"name,lon,lat\nCaf\xe9,1,2\n");
    desk.write("in/b.csv", "name,lon,lat\nZürich,1,2\n");
    desk.write("in/bare.csv", "x,y\n1,2\n");
    let said = desk.run("convert in out --layer-option a:encoding=windows-1252 --layer-option b:source-crs=EPSG:4258");
    assert!(said.contains("bare: The source does not say"), "{said}");
    let [a, b] = ["a", "b"].map(|name| desk.convert(&format!("out/{name}.parquet")));
    assert_eq!([a.column("name"), b.column("name")], [["Café"], ["Zürich"]]);
    assert!(a.geometry()["crs"]["id"]["code"] != 4258 && b.geometry()["crs"]["id"]["code"] == 4258);
    desk.refuses("convert in/b.csv c.parquet --layer-option B:source-crs=EPSG:4258", &["no layer named 'B'"]);
    desk.refuses("convert in/b.csv c.parquet --layer-option b:source-crs=nowhere", &["--layer-option", "nowhere"]);
    desk.refuses("convert in/b.csv c.parquet --layer-option b:sort=name", &["LAYER:OPTION=VALUE", "encoding"]);
    desk.refuses("convert in/b.csv c.parquet --layer-option b:x=lon", &["layer 'b'", "together"]);
}

#[test]
fn a_layer_s_own_options_win_over_the_job_s() {
    let desk = Desk::new();
    desk.write("in/east/a.csv", "e,n\n1,2\n");
    desk.write("in/west/a.csv", "e,n\n1,2\n");
    desk.write("in/codes.csv", "code\n7\n");
    desk.run(
        "convert in out --x e --y n --source-crs EPSG:27700 --layer-option codes:no-geometry=true \
         --layer-option west/a.csv:missing-crs=EPSG:32631 --layer-option west/a.csv:swap-xy=true",
    );
    let [east, west] = ["a", "a_1"].map(|name| desk.convert(&format!("out/{name}.parquet")));
    assert_eq!([&east, &west].map(|table| table.geometry()["crs"]["id"]["code"].clone()), [27700, 32631]);
    assert_eq!([east.wkt(), west.wkt()], [["POINT (1 2)"], ["POINT (2 1)"]]);

    desk.run("convert in one --layer west/a.csv --no-geometry");
    assert_eq!(desk.parquet_files("one").len(), 1);
    assert!(desk.path("one/a_1.parquet").exists(), "its name must not depend on the other layers");
    assert_eq!(desk.convert("in --merge --no-geometry").column("source"), ["codes", "east/a.csv", "west/a.csv"]);

    desk.write("b.csv", "lon,lat\n30,120\n");
    assert_eq!(desk.convert("b.csv --swap-xy").wkt(), ["POINT (120 30)"]);
    let facts: serde_json::Value = serde_json::from_str(&desk.run("inspect b.csv --swap-xy --json")).unwrap();
    assert_eq!(facts["layers"][0]["geometries"][0]["bbox"][0], 120.0);
    desk.refuses("inspect b.csv --layer-option c:swap-xy=true", &["no layer named 'c'"]);
}

#[test]
fn swapping_the_axes_moves_every_point_before_the_filter() {
    let desk = Desk::new();
    let rows =
        |shapes: [&str; 3]| shapes.iter().fold("wkt\n".to_string(), |text, shape| format!("{text}\"{shape}\"\n"));
    desk.write("a.csv", rows(["POINT Z (1 20 3)", "MULTILINESTRING ((1 21,2 22),(3 23,4 24))", "POINT (20 1)"]));
    desk.write("b.csv", rows(["POINT Z (20 1 3)", "MULTILINESTRING ((21 1,22 2),(23 3,24 4))", "POINT (1 20)"]));
    let [swapped, right] = ["a.csv --swap-xy", "b.csv"].map(|job| desk.convert(&format!("{job} --bbox 10,0,30,10")));
    assert!(swapped.column("geometry").len() == 2 && swapped.column("geometry") == right.column("geometry"));

    let both = desk.convert("a.csv b.csv --merge --layer-option a:swap-xy=true --bbox 10,0,30,10").column("geometry");
    assert_eq!(both, [right.column("geometry"), right.column("geometry")].concat());
}
