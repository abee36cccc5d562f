//! An OGR geometry, for the operations that need GDAL or GEOS.

use std::ffi::CString;
use std::ptr::null_mut;

use gdal_sys::{OGRErr, OGRGeometryH, OGRwkbByteOrder};

use super::take_messages;

pub struct Shape(OGRGeometryH);

impl Shape {
    fn own(handle: OGRGeometryH) -> Option<Self> {
        // The caller learns of a failure from `None`, and GEOS's remarks are no reader's warnings.
        take_messages();
        (!handle.is_null()).then(|| Self(handle))
    }

    pub fn from_wkb(wkb: &[u8]) -> Option<Self> {
        let mut handle = null_mut();
        // SAFETY: GDAL reads at most `wkb.len()` bytes, and leaves the handle null on failure.
        unsafe { gdal_sys::OGR_G_CreateFromWkbEx(wkb.as_ptr().cast(), null_mut(), &mut handle, wkb.len()) };
        Self::own(handle)
    }

    /// `None` unless the whole text is one geometry.
    pub fn from_wkt(wkt: &[u8]) -> Option<Self> {
        let wkt = CString::new(wkt).ok()?;
        let (mut cursor, mut handle) = (wkt.as_ptr().cast_mut(), null_mut());
        // SAFETY: GDAL only moves the cursor along the C string.
        let (status, rest) =
            unsafe { (gdal_sys::OGR_G_CreateFromWkt(&mut cursor, null_mut(), &mut handle), super::bytes(cursor)) };
        Self::own(handle).filter(|_| status == OGRErr::OGRERR_NONE && rest.trim_ascii().is_empty())
    }

    /// With curves as line segments, at GDAL's usual step of 4 degrees.
    pub fn linear(&self) -> Option<Self> {
        // SAFETY: the handle is valid, and the result is a new geometry.
        Self::own(unsafe { gdal_sys::OGR_G_GetLinearGeometry(self.0, 0.0, null_mut()) })
    }

    pub fn is_valid(&self) -> bool {
        // SAFETY: the handle is valid.
        let valid = unsafe { gdal_sys::OGR_G_IsValid(self.0) != 0 };
        take_messages();
        valid
    }

    pub fn made_valid(&self) -> Option<Self> {
        // SAFETY: the handle is valid, and the result is a new geometry.
        unsafe {
            gdal_sys::OGR_G_CloseRings(self.0);
            Self::own(gdal_sys::OGR_G_MakeValid(self.0))
        }
    }

    /// `None` where GEOS cannot tell, as for a ring that is not closed.
    pub fn intersects(&self, other: &Self) -> Option<bool> {
        // SAFETY: both handles are valid.
        let touches = unsafe { gdal_sys::OGR_G_Intersects(self.0, other.0) != 0 };
        take_messages().failure.is_none().then_some(touches)
    }

    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        // SAFETY: the handle is valid.
        unsafe { write_wkb(self.0, out) }
    }
}

/// Appends a geometry as little-endian ISO WKB.
///
/// # Safety
/// `handle` is a valid geometry.
pub(super) unsafe fn write_wkb(handle: OGRGeometryH, out: &mut Vec<u8>) {
    let start = out.len();
    unsafe {
        out.resize(start + gdal_sys::OGR_G_WkbSizeEx(handle), 0);
        gdal_sys::OGR_G_ExportToIsoWkb(handle, OGRwkbByteOrder::wkbNDR, out[start..].as_mut_ptr());
    }
}

impl Drop for Shape {
    fn drop(&mut self) {
        // SAFETY: the geometry is ours, and is not used again.
        unsafe { gdal_sys::OGR_G_DestroyGeometry(self.0) };
    }
}
