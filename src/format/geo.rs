//! Writing the `geo` metadata: <https://geoparquet.org/releases/v1.1.0/#metadata>.

use serde_json::{Map, Value, json};

use super::FileSchema;
use crate::geometry::wkb::Kinds;
use crate::geometry::{Edges, Rect};
use crate::job::GeoParquetVersion;

pub const GEO_KEY: &str = "geo";

/// The types and the extent of some rows of one geometry column.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub kinds: Kinds,
    pub rect: Rect,
}

impl Summary {
    pub fn join(&mut self, other: &Self) {
        self.kinds.join(other.kinds);
        self.rect.join(&other.rect);
    }
}

impl FileSchema {
    /// The metadata of a file with these rows, one summary for each geometry column. Plain Parquet has none.
    pub(crate) fn geo_metadata(&self, summaries: &[Summary]) -> Option<String> {
        let mut columns = Map::new();
        for (index, (geometry, summary)) in self.geometries.iter().zip(summaries).enumerate() {
            // Before 2.0, `spherical` is the only word for edges that are not straight.
            let edges = if geometry.edges == Edges::Planar || self.version == GeoParquetVersion::V2_0 {
                geometry.edges
            } else {
                Edges::Spherical
            };
            let mut column = json!({
                "encoding": "WKB",
                "geometry_types": summary.kinds.names(),
                // Null means unknown. Leaving it out would claim WGS 84.
                "crs": geometry.crs.as_ref().map(|crs| crs.projjson()),
                "edges": edges,
            });
            if let Some(epoch) = geometry.crs.as_ref().and_then(|crs| crs.epoch) {
                column["epoch"] = json!(epoch);
            }
            if let Some(bounds) = summary.rect.bounds() {
                column["bbox"] = json!(bounds);
            }
            if let Some(covering) = self.coverings.get(index) {
                let sides = FileSchema::SIDES.map(|side| (side.to_string(), json!([covering, side])));
                column["covering"] = json!({ "bbox": Value::from_iter(sides) });
            }
            columns.insert(geometry.name.clone(), column);
        }
        let primary = &self.geometries.first()?.name;
        Some(
            json!({ "version": format!("{}.0", self.version), "primary_column": primary, "columns": columns })
                .to_string(),
        )
    }
}
