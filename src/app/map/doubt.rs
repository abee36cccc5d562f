//! Signs that a layer's CRS is not the one that its coordinates are in.

use geoparquet_writer::geometry::{Crs, Rect};

use super::{Scene, world};

/// Systems are often stretched past their area, as UTM zone 33 is over all of Norway. This many degrees are allowed.
const SLACK: f64 = 15.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// The CRS is projected, and every coordinate would pass for a longitude or a latitude.
    LooksLikeDegrees,
    /// No row is near the area that the CRS is made for.
    FarFromItsArea,
    /// The rows are all at sea, and with X and Y swapped they would be in or near this country.
    Swapped(&'static str),
}

impl Doubt {
    /// `as_stored` is the extent in the units of `crs`, and `scene` is on the world.
    pub fn of(crs: &Crs, as_stored: &Rect, scene: &Scene) -> Option<Self> {
        let is_spread_out = as_stored.area() > 0.0 || as_stored.centre().is_some_and(|centre| centre != [0.0; 2]);
        if crs.projjson()["type"] == "ProjectedCRS" && is_spread_out && as_stored.is_in_degrees() {
            return Some(Self::LooksLikeDegrees);
        }
        crs.is_in_degrees().then(|| Self::swapped(scene)).flatten().or_else(|| Self::far_from_area(crs, scene))
    }

    fn swapped(scene: &Scene) -> Option<Self> {
        const ROWS_LOOKED_AT: usize = 50;
        let spread = scene.shapes.iter().step_by(scene.shapes.len().div_ceil(ROWS_LOOKED_AT).max(1));
        let countries =
            spread.filter_map(|shape| shape.rect.centre()).map(|[x, y]| match world::country_near([x, y]) {
                // Whatever lies far west or east would land there.
                None => world::country_near([y, x]).filter(|country| *country != "Antarctica"),
                Some(_) => None,
            });
        countries.collect::<Option<Vec<_>>>()?.first().map(|country| Self::Swapped(country))
    }

    fn far_from_area(crs: &Crs, scene: &Scene) -> Option<Self> {
        let [west, south, east, north] = crs.area_of_use()?;
        // An area may cross the antimeridian, and longitudes may run to 360.
        let width = if east < west { east - west + 360.0 } else { east - west };
        let is_near = |[longitude, latitude]: [f64; 2]| {
            (south - SLACK..=north + SLACK).contains(&latitude)
                && (longitude - west + SLACK).rem_euclid(360.0) <= width + 2.0 * SLACK
        };
        let mut centres = scene.shapes.iter().filter_map(|shape| shape.rect.centre());
        (!scene.shapes.is_empty() && !centres.any(is_near)).then_some(Self::FarFromItsArea)
    }
}
