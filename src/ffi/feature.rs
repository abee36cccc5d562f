//! A feature's values as GDAL holds them. The `gdal` crate's getters replace invalid UTF-8, drop fractions of a
//! second, make zoneless times UTC and read unset numbers as 0.

use gdal_sys::OGRFeatureH;

use super::{FieldKind, bytes};

pub struct Feature(OGRFeatureH);

pub enum FieldValue<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Bytes(&'a [u8]),
    Moment(Moment),
    Int32s(&'a [i32]),
    Int64s(&'a [i64]),
    Reals(&'a [f64]),
    Texts(Vec<&'a [u8]>),
}

#[derive(Default)]
pub struct Moment {
    pub date: [i32; 3],
    pub hour: i32,
    pub minute: i32,
    /// Within the minute.
    pub milliseconds: i32,
    pub offset_minutes: Option<i32>,
}

/// # Safety
/// `items` points to `count` values that live for `'a`, unless `count` is not positive.
unsafe fn slice<'a, T>(items: *const T, count: i32) -> &'a [T] {
    if items.is_null() || count <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}

impl Feature {
    /// # Safety
    /// `handle` is null or a feature that the caller owns.
    pub(super) unsafe fn own(handle: OGRFeatureH) -> Option<Self> {
        (!handle.is_null()).then(|| Self(handle))
    }

    pub fn id(&self) -> i64 {
        // SAFETY: the handle is valid.
        unsafe { gdal_sys::OGR_F_GetFID(self.0) }
    }

    /// Field `index` read as `kind`. Text borrows from the feature until the next call.
    pub fn value(&mut self, index: usize, kind: FieldKind) -> FieldValue<'_> {
        use FieldKind::*;
        let (feature, index, mut count) = (self.0, index as i32, 0);
        // SAFETY: GDAL checks the index and the field's type, and what it returns lives as long as the feature.
        unsafe {
            if gdal_sys::OGR_F_IsFieldSetAndNotNull(feature, index) == 0 {
                return FieldValue::Null;
            }
            match kind {
                Boolean | Int16 | Int32 | Int64 => {
                    FieldValue::Integer(gdal_sys::OGR_F_GetFieldAsInteger64(feature, index))
                }
                Float32 | Float64 => FieldValue::Real(gdal_sys::OGR_F_GetFieldAsDouble(feature, index)),
                Text => FieldValue::Bytes(bytes(gdal_sys::OGR_F_GetFieldAsString(feature, index))),
                Binary => FieldValue::Bytes(slice(gdal_sys::OGR_F_GetFieldAsBinary(feature, index, &mut count), count)),
                BooleanList | Int32List => {
                    FieldValue::Int32s(slice(gdal_sys::OGR_F_GetFieldAsIntegerList(feature, index, &mut count), count))
                }
                Int64List => FieldValue::Int64s(slice(
                    gdal_sys::OGR_F_GetFieldAsInteger64List(feature, index, &mut count),
                    count,
                )),
                Float64List => {
                    FieldValue::Reals(slice(gdal_sys::OGR_F_GetFieldAsDoubleList(feature, index, &mut count), count))
                }
                TextList => {
                    let list = gdal_sys::OGR_F_GetFieldAsStringList(feature, index);
                    FieldValue::Texts(slice(list, gdal_sys::CSLCount(list)).iter().map(|item| bytes(*item)).collect())
                }
                Date | Time | DateTime => {
                    let (mut moment, mut seconds, mut zone) = (Moment::default(), 0.0, 0);
                    let Moment { date: [year, month, day], hour, minute, .. } = &mut moment;
                    gdal_sys::OGR_F_GetFieldAsDateTimeEx(
                        feature,
                        index,
                        year,
                        month,
                        day,
                        hour,
                        minute,
                        &mut seconds,
                        &mut zone,
                    );
                    moment.milliseconds = ((f64::from(seconds) * 1000.0).round() as i32).min(if seconds < 60.0 {
                        59_999
                    } else {
                        60_999
                    });
                    // 0 is unknown, 1 is local, and 100 is UTC, with a step for each quarter of an hour.
                    moment.offset_minutes = (zone > 1).then(|| (zone - 100) * 15);
                    FieldValue::Moment(moment)
                }
            }
        }
    }

    /// How it is drawn, in GDAL's notation for styles.
    pub fn style(&mut self) -> &[u8] {
        // SAFETY: the handle is valid, and the text lives until the feature is changed.
        unsafe { bytes(gdal_sys::OGR_F_GetStyleString(self.0)) }
    }

    /// Appends geometry `index` as WKB, and says whether there is one.
    pub fn write_geometry(&self, index: usize, out: &mut Vec<u8>) -> bool {
        // SAFETY: GDAL checks the index, and the geometry belongs to the feature.
        unsafe {
            let geometry = gdal_sys::OGR_F_GetGeomFieldRef(self.0, index as i32);
            if !geometry.is_null() {
                super::shape::write_wkb(geometry, out);
            }
            !geometry.is_null()
        }
    }
}

impl Drop for Feature {
    fn drop(&mut self) {
        // SAFETY: the feature is ours, and is not used again.
        unsafe { gdal_sys::OGR_F_Destroy(self.0) };
    }
}
