//! Geometry as WKB: one scan for type and box, the few rewrites, reference systems, and curve and cell keys.

pub(crate) mod cells;
mod column;
mod crs;
mod parts;
mod rect;
pub(crate) mod repair;
pub(crate) mod rewrite;
mod sphere;
mod transform;
pub mod wkb;

pub use column::{Edges, GeometryColumn};
pub(crate) use column::{NullRows, WkbBuilder};
pub use crs::{Crs, KnownCrs};
pub(crate) use parts::Parts;
pub use rect::Rect;
pub use transform::Transform;

/// Proves that GDAL and PROJ's data are usable.
pub fn check_install() -> crate::Result<()> {
    crate::ffi::ready()
}

/// The versions of GDAL and PROJ in use.
pub fn library_versions() -> String {
    crate::ffi::versions()
}

/// The folder of GDAL's and PROJ's data in an installed copy of the program.
pub fn bundled_data() -> Option<std::path::PathBuf> {
    crate::ffi::bundled_data()
}
