//! Coordinate reference systems, always with x as easting or longitude.

use std::ptr::{null, null_mut};

use gdal_sys::{OGRCoordinateTransformationH, OGRErr, OGRSpatialReferenceH, OSRAxisMappingStrategy, OSRCRSType};

use super::{Strings, c_string, owned_text, take_failure, take_messages, text};

pub struct Srs(OGRSpatialReferenceH);

impl Srs {
    /// # Safety
    /// `handle` is a valid reference system.
    pub(super) unsafe fn copy_of(handle: OGRSpatialReferenceH) -> Self {
        Self(unsafe { gdal_sys::OSRClone(handle) })
    }

    fn import(fill: impl FnOnce(OGRSpatialReferenceH) -> OGRErr::Type) -> Result<Self, String> {
        take_failure();
        // SAFETY: a null definition makes an empty reference system.
        let srs = Self(unsafe { gdal_sys::OSRNewSpatialReference(null()) });
        let status = fill(srs.0);
        let cause = take_messages().failure.unwrap_or("it is not a CRS that GDAL knows".into());
        if status == OGRErr::OGRERR_NONE { Ok(srs) } else { Err(cause) }
    }

    /// Reads anything that GDAL takes for a CRS, which includes file names and URLs: callers rule those out.
    pub fn parse(definition: &str) -> Result<Self, String> {
        // SAFETY: the handle is valid, and the definition is a C string.
        Self::import(|handle| unsafe { gdal_sys::OSRSetFromUserInput(handle, c_string(definition).as_ptr()) })
    }

    /// Reads the text of a `.prj` file, in Esri's present or older form.
    pub fn from_prj(text: &str) -> Result<Self, String> {
        let lines = Strings::new(text.lines());
        // SAFETY: the handle is valid, and the list ends in a null pointer.
        Self::import(|handle| unsafe { gdal_sys::OSRImportFromESRI(handle, lines.as_ptr()) })
    }

    pub fn projjson(&self) -> Result<String, String> {
        let (mut json, options) = (null_mut(), Strings::new(["MULTILINE=NO"]));
        // SAFETY: the handle is valid, and the text is ours to free.
        let (status, json) =
            unsafe { (gdal_sys::OSRExportToPROJJSON(self.0, &mut json, options.as_ptr().cast()), owned_text(json)) };
        let cause = take_failure().unwrap_or("it cannot be written as PROJJSON".into());
        if status == OGRErr::OGRERR_NONE { Ok(json) } else { Err(cause) }
    }

    pub fn epoch(&self) -> Option<f64> {
        // SAFETY: the handle is valid.
        Some(unsafe { gdal_sys::OSRGetCoordinateEpoch(self.0) }).filter(|epoch| *epoch > 0.0)
    }

    pub fn with_epoch(self, epoch: Option<f64>) -> Self {
        // SAFETY: the handle is valid.
        unsafe { gdal_sys::OSRSetCoordinateEpoch(self.0, epoch.unwrap_or(0.0)) };
        self
    }

    /// The registered systems that this one may be, likeliest first, each with a confidence in percent.
    pub fn matches(&self) -> Vec<(Self, i32)> {
        let (mut count, mut confidences) = (0, null_mut());
        // SAFETY: GDAL returns two arrays of `count` items, which are ours to free.
        unsafe {
            let found = gdal_sys::OSRFindMatches(self.0, null_mut(), &mut count, &mut confidences);
            let matches = (0..count as usize).map(|at| (Self::copy_of(*found.add(at)), *confidences.add(at))).collect();
            gdal_sys::OSRFreeSRSArray(found);
            gdal_sys::VSIFree(confidences.cast());
            take_messages();
            matches
        }
    }

    /// Whether the same coordinates mean the same places in both.
    pub fn is_same(&self, other: &Self) -> bool {
        let options = Strings::new(["IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES"]);
        // SAFETY: both handles are valid, and the list ends in a null pointer.
        unsafe { gdal_sys::OSRIsSameEx(self.0, other.0, options.as_ptr().cast()) != 0 }
    }
}

impl Drop for Srs {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and is not used again.
        unsafe { gdal_sys::OSRRelease(self.0) };
    }
}

pub struct Transformation(OGRCoordinateTransformationH);

// SAFETY: GDAL gives the transformation the calling thread's PROJ context at each use.
unsafe impl Send for Transformation {}

impl Transformation {
    pub fn new(from: Srs, to: Srs) -> Result<Self, String> {
        take_failure();
        // SAFETY: both handles are valid, and GDAL copies them.
        let handle = unsafe {
            for srs in [&from, &to] {
                gdal_sys::OSRSetAxisMappingStrategy(srs.0, OSRAxisMappingStrategy::OAMS_TRADITIONAL_GIS_ORDER);
            }
            gdal_sys::OCTNewCoordinateTransformation(from.0, to.0)
        };
        let cause = take_messages().failure.unwrap_or("PROJ knows no way between them".into());
        if handle.is_null() { Err(cause) } else { Ok(Self(handle)) }
    }

    /// Transforms points in place. One that fails gets an infinite x.
    pub fn apply(&mut self, x: &mut [f64], y: &mut [f64], z: &mut [f64]) {
        assert!(x.len() == y.len() && x.len() == z.len());
        let mut succeeded = vec![0; x.len()];
        let count = i32::try_from(x.len()).expect("a batch has under 2 GB of coordinates");
        // SAFETY: all four arrays hold `count` items.
        unsafe {
            gdal_sys::OCTTransformEx(
                self.0,
                count,
                x.as_mut_ptr(),
                y.as_mut_ptr(),
                z.as_mut_ptr(),
                succeeded.as_mut_ptr(),
            )
        };
        take_messages();
        x.iter_mut().zip(succeeded).filter(|(_, succeeded)| *succeeded == 0).for_each(|(x, _)| *x = f64::INFINITY);
    }
}

impl Drop for Transformation {
    fn drop(&mut self) {
        // SAFETY: the transformation is ours, and is not used again.
        unsafe { gdal_sys::OCTDestroyCoordinateTransformation(self.0) };
    }
}

/// The code, name and area of every current two-dimensional CRS in PROJ's database.
pub fn known_crs_list() -> Vec<[String; 3]> {
    let mut count = 0;
    // SAFETY: GDAL returns `count` valid entries, which are freed after they are copied.
    unsafe {
        let list = gdal_sys::OSRGetCRSInfoListFromDatabase(null(), null(), &mut count);
        let flat = [OSRCRSType::OSR_CRS_TYPE_GEOGRAPHIC_2D, OSRCRSType::OSR_CRS_TYPE_PROJECTED];
        let entries = (0..count as usize)
            .map(|at| &**list.add(at))
            .filter(|info| info.bDeprecated == 0 && flat.contains(&info.eType));
        let code = |info: &gdal_sys::OSRCRSInfo| format!("{}:{}", text(info.pszAuthName), text(info.pszCode));
        let entries = entries.map(|info| [code(info), text(info.pszName), text(info.pszAreaName)]).collect();
        gdal_sys::OSRDestroyCRSInfoList(list);
        entries
    }
}
