//! Seeded layers, written by GDAL.

use fastrand::Rng;
use gdal::spatial_ref::SpatialRef;
use gdal::vector::{Geometry, LayerAccess, LayerOptions, OGRFieldType};
use gdal::{Dataset, DriverManager};

use super::Desk;

#[derive(Clone, Default)]
pub struct Feature {
    pub wkt: Option<String>,
    pub name: Option<String>,
    pub count: Option<i64>,
    pub height: Option<f64>,
    pub built: Option<String>,
}

/// Features of one kind of geometry, such as `POLYGON` with dimensions `Z`, with nulls anywhere.
pub fn random_features(seed: u64, kind: &str, dimensions: &str) -> Vec<Feature> {
    let mut random = Rng::with_seed(seed);
    let feature = |_| {
        let name =
            (0..random.usize(1..30)).map(|_| random.choice("ab Zé東\"\\,'\n/".chars().collect::<Vec<_>>()).unwrap());
        let name = format!("<{}>", name.collect::<String>());
        let wkt = format!("{kind} {dimensions} ({})", coordinates(&mut random, kind, dimensions.len()));
        let count = random.i64(-999_999_999_999..999_999_999_999) >> random.u8(..40);
        let height = f64::from(random.i32(-99_999..99_999)) / 8.0;
        let built = format!("{}-{:02}-{:02}", random.u32(1800..2100), random.u32(1..13), random.u32(1..29));
        let mut kept = || random.u8(..8) > 0;
        Feature {
            wkt: kept().then_some(wkt),
            name: kept().then_some(name),
            count: kept().then_some(count),
            height: kept().then_some(height),
            built: kept().then_some(built),
        }
    };
    (0..60).map(feature).collect()
}

fn coordinates(random: &mut Rng, kind: &str, extra: usize) -> String {
    let (x, y, more) = (f64::from(random.i32(..)) / 4096.0, f64::from(random.i32(..)) / 4096.0, " 2.5".repeat(extra));
    let point = |dx: f64, dy: f64| format!("{} {}{more}", x + dx, y + dy);
    let mut ring = |left: f64, inset: f64| {
        let (low, high) = (inset, 20.0 - inset);
        let mut corners =
            [(low, low), (high, low), (high, high), (low, high), (low, low)].map(|(x, y)| point(left + x, y));
        if random.bool() {
            corners.reverse();
        }
        format!("({})", corners.join(","))
    };
    match kind {
        "POINT" => point(0.0, 0.0),
        "MULTIPOINT" | "LINESTRING" => [point(0.0, 0.0), point(1.0, 2.0), point(3.0, 1.0)].join(","),
        "MULTILINESTRING" => [ring(0.0, 0.0), ring(0.0, 1.0)].join(","),
        "POLYGON" => [ring(0.0, 0.0), ring(0.0, 2.0)].join(","),
        // An island in a lake, and a neighbour.
        _ => format!(
            "({},{}),({},{}),({})",
            ring(0.0, 0.0),
            ring(0.0, 2.0),
            ring(0.0, 4.0),
            ring(0.0, 6.0),
            ring(30.0, 0.0)
        ),
    }
}

impl Desk {
    /// Writes layers in British National Grid, in the format that the name's suffix says.
    pub fn layers(&self, name: &str, options: &[&str], layers: &[(&str, &[Feature])]) -> Dataset {
        let driver = match name.rsplit('.').next().unwrap() {
            "shp" => "ESRI Shapefile",
            "fgb" => "FlatGeobuf",
            other => other,
        };
        let mut dataset =
            DriverManager::get_driver_by_name(driver).unwrap().create_vector_only(self.path(name)).unwrap();
        let crs = SpatialRef::from_epsg(27700).unwrap();
        for (name, features) in layers {
            let first = features.iter().find_map(|feature| feature.wkt.as_ref());
            let ty = first.map_or(0, |wkt| Geometry::from_wkt(wkt).unwrap().geometry_type());
            let layer =
                dataset.create_layer(LayerOptions { name, srs: Some(&crs), ty, options: Some(options) }).unwrap();
            let fields =
                [OGRFieldType::OFTString, OGRFieldType::OFTInteger64, OGRFieldType::OFTReal, OGRFieldType::OFTDate];
            let fields = ["name", "count", "height", "built"].into_iter().zip(fields);
            // FlatGeobuf has no dates without a time.
            let fields: Vec<_> = fields.take(if driver == "FlatGeobuf" { 3 } else { 4 }).collect();
            layer.create_defn_fields(&fields).unwrap();
            for feature in *features {
                let mut row = gdal::vector::Feature::new(layer.defn()).unwrap();
                feature.wkt.iter().for_each(|wkt| row.set_geometry(Geometry::from_wkt(wkt).unwrap()).unwrap());
                feature.name.iter().for_each(|name| row.set_field_string(0, name).unwrap());
                feature.count.iter().for_each(|count| row.set_field_integer64(1, *count).unwrap());
                feature.height.iter().for_each(|height| row.set_field_double(2, *height).unwrap());
                feature.built.iter().filter(|_| fields.len() > 3).for_each(|day| row.set_field_string(3, day).unwrap());
                row.create(&layer).unwrap();
            }
        }
        dataset
    }
}
