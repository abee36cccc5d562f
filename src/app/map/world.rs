//! The world's outline, and what it tells of a place.

use std::sync::LazyLock;

use serde_json::Value;

use super::Scene;

/// The outline lacks small islands and fine coasts, so a country counts as near from this many degrees away.
const NEAR: f64 = 1.5;

/// Natural Earth's countries, which are also the bundled sample, and their names.
static COUNTRIES: LazyLock<(Scene, Vec<String>)> = LazyLock::new(|| {
    fn rings(nested: &Value) -> Vec<Vec<[f64; 2]>> {
        let items = nested.as_array().into_iter().flatten();
        match nested[0][0].is_number() {
            true => vec![items.map(|point| [0, 1].map(|axis| point[axis].as_f64().unwrap_or_default())).collect()],
            false => items.flat_map(rings).collect(),
        }
    }
    let collection: Value = serde_json::from_str(crate::state::commands::SAMPLE).unwrap_or_default();
    let countries = || collection["features"].as_array().into_iter().flatten();
    (
        Scene::of_polygons(countries().map(|country| rings(&country["geometry"]["coordinates"]))),
        countries().map(|country| country["properties"]["name"].as_str().unwrap_or_default().into()).collect(),
    )
});

pub fn outline() -> &'static Scene {
    &COUNTRIES.0
}

/// The country at a longitude and latitude, or the nearest if one is near.
pub fn country_near(place: [f64; 2]) -> Option<&'static str> {
    let mut reaches = std::iter::successors(Some(NEAR / 64.0), |reach| Some(reach * 2.0).filter(|next| *next <= NEAR));
    let index =
        outline().shape_at(place, 0.0).or_else(|| reaches.find_map(|reach| outline().shape_at(place, reach)))?;
    Some(COUNTRIES.1[index].trim_end_matches(" of America"))
}

/// A longitude and latitude as an atlas gives them.
pub fn in_words([longitude, latitude]: [f64; 2]) -> String {
    let longitude = (longitude + 180.0).rem_euclid(360.0) - 180.0;
    let part = |degrees: f64, sides: [char; 2]| format!("{:.1}° {}", degrees.abs(), sides[usize::from(degrees < 0.0)]);
    format!("{}, {}", part(latitude, ['N', 'S']), part(longitude, ['E', 'W']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_named_by_its_country() {
        let (paris, off_iceland, atlantic) = ([2.35, 48.86], [-20.3, 63.0], [-30.0, 20.0]);
        assert_eq!([paris, off_iceland, atlantic].map(country_near), [Some("France"), Some("Iceland"), None]);
        assert_eq!(in_words([289.35, -33.46]), "33.5° S, 70.6° W");
    }
}
