//! Seeded inputs, written as GeoJSON and turned into other formats by ogr2ogr. They are made once.

use std::f64::consts::TAU;
use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Bench;

fn ring(random: &mut Rng, [x, y]: [f64; 2], radius: f64, corners: usize) -> Vec<[f64; 2]> {
    let corner = |at: usize| {
        let (angle, reach) = (TAU * at as f64 / corners as f64, radius * (0.8 + 0.2 * random.f64()));
        [x + reach * angle.cos(), y + reach * angle.sin()]
    };
    let mut ring: Vec<_> = (0..corners).map(corner).collect();
    ring.push(ring[0]);
    ring
}

fn place(random: &mut Rng) -> [f64; 2] {
    [random.f64() * 30.0, 40.0 + random.f64() * 20.0]
}

fn words(random: &mut Rng, count: usize) -> String {
    (0..count).map(|_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect::<String>() + " ").collect()
}

fn plot(random: &mut Rng) -> (Value, Value) {
    let (centre, corners) = (place(random), random.usize(4..12));
    let properties = json!({"owner": words(random, 2), "use": random.u8(..9), "area": random.f64() * 900.0});
    (json!({"type": "Polygon", "coordinates": [ring(random, centre, 0.001, corners)]}), properties)
}

pub fn make(bench: &Bench) -> Result<()> {
    if bench.folder.join("complete").exists() {
        return Ok(());
    }
    fs::remove_dir_all(&bench.folder).ok();
    fs::create_dir_all(bench.folder.join("small"))?;
    let mut random = Rng::with_seed(1);
    let mut write = |name: &str, rows: usize, feature: &dyn Fn(&mut Rng) -> (Value, Value)| {
        let mut file = BufWriter::new(File::create(bench.folder.join(format!("{name}.geojson")))?);
        write!(file, r#"{{"type":"FeatureCollection","features":["#)?;
        for row in 0..rows {
            let (geometry, properties) = feature(&mut random);
            let feature = json!({"type": "Feature", "properties": properties, "geometry": geometry});
            writeln!(file, "{}{feature}", if row == 0 { "" } else { "," })?;
        }
        write!(file, "]}}").and_then(|()| file.flush())
    };
    let point = |random: &mut Rng| json!({"type": "Point", "coordinates": place(random)});
    write("plots", 300_000, &plot)?;
    write("lines", 1500, &|random| {
        let centre = place(random);
        (
            json!({"type": "LineString", "coordinates": ring(random, centre, 0.5, 2000)}),
            json!({"name": words(random, 1)}),
        )
    })?;
    write("huge", 10, &|random| {
        let centre = |part: i32| [f64::from(part % 40), f64::from(part / 40)];
        let mut polygon = |part| [ring(random, centre(part), 0.4, 120), ring(random, centre(part), 0.1, 30)];
        (
            json!({"type": "MultiPolygon", "coordinates": (0..1600).map(&mut polygon).collect::<Vec<_>>()}),
            json!({"n": 1}),
        )
    })?;
    write("wide", 15_000, &|random| {
        let mut cell =
            |column: usize| [json!(random.u16(..)), json!(random.f64()), json!(words(random, 1))][column % 3].take();
        let properties: Map<String, Value> = (0..300).map(|column| (format!("c{column}"), cell(column))).collect();
        (point(random), properties.into())
    })?;
    write("texts", 40_000, &|random| {
        (point(random), json!({"title": words(random, 8), "body": words(random, 300) + "\n\"é\""}))
    })?;
    (0..1000).try_for_each(|file| write(&format!("small/s{file}"), 20, &plot))?;
    let layer = |file| {
        format!("<OGRVRTLayer name=\"s{file}\"><SrcDataSource>small/s{file}.geojson</SrcDataSource></OGRVRTLayer>")
    };
    let layers: String = (0..1000).map(layer).collect();
    let union =
        format!("<OGRVRTDataSource><OGRVRTUnionLayer name=\"all\">{layers}</OGRVRTUnionLayer></OGRVRTDataSource>");
    fs::write(bench.folder.join("small.vrt"), union)?;
    for arguments in [
        "lines.gpkg lines.geojson",
        "huge.shp huge.geojson",
        "wide.gpkg wide.geojson",
        "plots.gpkg plots.geojson",
        "-f OpenFileGDB plots.gdb plots.gpkg",
        "-f KML -limit 40000 plots.kml plots.gpkg",
        "plots.shp.zip plots.gpkg",
        "plots.parquet plots.gpkg",
    ] {
        bench.ogr2ogr(arguments);
    }
    fs::write(bench.folder.join("complete"), "")
}
