//! Datasets and layers.

use std::collections::HashMap;
use std::ptr::{null, null_mut};

use arrow_array::RecordBatch;
use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use gdal::{DatasetOptions, GdalOpenFlags};
use gdal_sys::{OGRErr, OGRFieldSubType, OGRFieldType, OGRLayerH};

use super::{Feature, Srs, Strings, bytes, c_string, take_failure, take_messages, text};

pub struct Dataset(gdal::Dataset);

impl Dataset {
    /// Opens read-only. The error is empty where no driver knows the format.
    pub fn open(path: &str, driver: Option<&str>, options: &[String]) -> Result<Self, String> {
        // Older versions of GDAL know these options only as settings.
        for (start, setting) in [("N_MAX_LINKS=", "GPX_N_MAX_LINKS"), ("ENCODING=", "DXF_ENCODING")] {
            drop(match options.iter().find_map(|option| option.strip_prefix(start)) {
                Some(value) => gdal::config::set_thread_local_config_option(setting, value),
                None => gdal::config::clear_thread_local_config_option(setting),
            });
        }
        // The `@` keeps drivers that lack an option from warning about it.
        let options: Vec<String> = options.iter().map(|option| format!("@{option}")).collect();
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        let drivers = driver.map(|name| [name]);
        let request = DatasetOptions {
            open_flags: GdalOpenFlags::GDAL_OF_VECTOR,
            allowed_drivers: drivers.as_ref().map(|names| &names[..]),
            open_options: Some(&options),
            sibling_files: None,
        };
        take_messages();
        gdal::Dataset::open_ex(path, request).map(Self).map_err(|_| take_messages().failure.unwrap_or_default())
    }

    pub fn driver(&self) -> String {
        self.0.driver().short_name()
    }

    /// The indices of the layers, without the driver's own tables.
    pub fn public_layers(&self) -> Vec<usize> {
        // SAFETY: the dataset is open, and the index is in range.
        let private =
            |index: usize| unsafe { gdal_sys::GDALDatasetIsLayerPrivate(self.0.c_dataset(), index as i32) != 0 };
        (0..self.0.layer_count()).filter(|index| !private(*index)).collect()
    }

    pub fn layer(&self, index: usize) -> Result<Layer<'_>, String> {
        // SAFETY: the dataset is open, and GDAL checks the index.
        Layer::new(self, unsafe { gdal_sys::GDALDatasetGetLayer(self.0.c_dataset(), index as i32) }, false)
    }

    /// The result of a statement in the driver's own dialect.
    pub fn query(&self, sql: &str) -> Result<Layer<'_>, String> {
        take_failure();
        // SAFETY: the dataset is open, and the statement is a C string.
        let result =
            unsafe { gdal_sys::GDALDatasetExecuteSQL(self.0.c_dataset(), c_string(sql).as_ptr(), null_mut(), null()) };
        Layer::new(self, result, true)
    }

    /// The labels of a coded-value domain, by code.
    fn labels(&self, domain: *const std::ffi::c_char) -> Option<HashMap<String, String>> {
        // SAFETY: the name is a C string. The domain belongs to the dataset, and its list ends at a null code.
        unsafe {
            if bytes(domain).is_empty() {
                return None;
            }
            let domain = gdal_sys::GDALDatasetGetFieldDomain(self.0.c_dataset(), domain);
            if domain.is_null()
                || gdal_sys::OGR_FldDomain_GetDomainType(domain) != gdal_sys::OGRFieldDomainType::OFDT_CODED
            {
                return None;
            }
            let list = gdal_sys::OGR_CodedFldDomain_GetEnumeration(domain);
            let entries = (0..).map_while(|at| list.add(at).as_ref().filter(|entry| !entry.pszCode.is_null()));
            Some(
                entries
                    .filter(|entry| !entry.pszValue.is_null())
                    .map(|entry| (text(entry.pszCode), text(entry.pszValue)))
                    .collect(),
            )
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Boolean,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Text,
    Binary,
    Date,
    Time,
    DateTime,
    BooleanList,
    Int32List,
    Int64List,
    Float64List,
    TextList,
}

#[derive(Clone)]
pub struct FieldInfo {
    /// In the source's encoding, where GDAL does not recode.
    pub name: Vec<u8>,
    pub kind: FieldKind,
    pub width: i32,
    pub alias: String,
    pub comment: String,
    pub labels: Option<HashMap<String, String>>,
}

impl FieldInfo {
    /// A field that GDAL does not describe.
    pub fn new(name: Vec<u8>, kind: FieldKind) -> Self {
        Self { name, kind, width: 0, alias: String::new(), comment: String::new(), labels: None }
    }
}

pub struct GeometryInfo {
    pub name: String,
    pub srs: Option<Srs>,
}

pub struct Layer<'a> {
    dataset: &'a Dataset,
    handle: OGRLayerH,
    from_query: bool,
}

impl<'a> Layer<'a> {
    fn new(dataset: &'a Dataset, handle: OGRLayerH, from_query: bool) -> Result<Self, String> {
        if handle.is_null() {
            return Err(take_failure().unwrap_or("the layer cannot be opened".into()));
        }
        Ok(Self { dataset, handle, from_query })
    }

    pub fn name(&self) -> String {
        // SAFETY: here and below, the handle is valid as long as the dataset that `self` borrows.
        unsafe { text(gdal_sys::OGR_L_GetName(self.handle)) }
    }

    /// The name of the stored key, or nothing where ids are mere row numbers.
    pub fn key_column(&self) -> String {
        unsafe { text(gdal_sys::OGR_L_GetFIDColumn(self.handle)) }
    }

    /// The number of rows, where the driver knows it without reading them, or with `insist` at any cost.
    pub fn count(&self, insist: bool) -> Option<u64> {
        let known = insist || self.can(c"FastFeatureCount");
        known.then(|| unsafe { gdal_sys::OGR_L_GetFeatureCount(self.handle, insist.into()) }.try_into().ok()).flatten()
    }

    pub fn can(&self, capability: &std::ffi::CStr) -> bool {
        unsafe { gdal_sys::OGR_L_TestCapability(self.handle, capability.as_ptr()) != 0 }
    }

    pub fn fields(&self) -> Vec<FieldInfo> {
        // SAFETY: the definitions belong to the layer, and the indices are in range.
        unsafe {
            let definition = gdal_sys::OGR_L_GetLayerDefn(self.handle);
            let fields =
                (0..gdal_sys::OGR_FD_GetFieldCount(definition)).map(|at| gdal_sys::OGR_FD_GetFieldDefn(definition, at));
            let describe = |field| FieldInfo {
                name: bytes(gdal_sys::OGR_Fld_GetNameRef(field)).into(),
                kind: kind_of(gdal_sys::OGR_Fld_GetType(field), gdal_sys::OGR_Fld_GetSubType(field)),
                width: gdal_sys::OGR_Fld_GetWidth(field),
                alias: text(gdal_sys::OGR_Fld_GetAlternativeNameRef(field)),
                #[cfg(gdal_has_comments)]
                comment: text(gdal_sys::OGR_Fld_GetComment(field)),
                #[cfg(not(gdal_has_comments))]
                comment: String::new(),
                labels: self.dataset.labels(gdal_sys::OGR_Fld_GetDomainName(field)),
            };
            fields.map(describe).collect()
        }
    }

    /// Has a driver that guessed a field's type give its text instead. Only before the first feature is read.
    pub fn read_as_text(&mut self, field: usize) {
        // SAFETY: the definition belongs to the layer, GDAL checks the index, and no feature of it exists yet.
        unsafe {
            let field = gdal_sys::OGR_FD_GetFieldDefn(gdal_sys::OGR_L_GetLayerDefn(self.handle), field as i32);
            if !field.is_null() {
                gdal_sys::OGR_Fld_SetType(field, gdal_sys::OGRFieldType::OFTString);
            }
        }
    }

    /// Has the driver leave the fields of these names unread, and read all others.
    pub fn ignore(&mut self, names: &[String]) {
        // SAFETY: the list ends in a null pointer, and GDAL only reads it.
        unsafe { gdal_sys::OGR_L_SetIgnoredFields(self.handle, Strings::new(names).as_ptr().cast()) };
    }

    pub fn geometry_fields(&self) -> Vec<GeometryInfo> {
        // SAFETY: as for `fields`.
        unsafe {
            let definition = gdal_sys::OGR_L_GetLayerDefn(self.handle);
            let describe = |at| {
                let field = gdal_sys::OGR_FD_GetGeomFieldDefn(definition, at);
                // Some drivers, MapInfo's for one, tell the CRS only when the layer is asked.
                let of_layer = if at == 0 { gdal_sys::OGR_L_GetSpatialRef(self.handle) } else { null_mut() };
                let srs = if of_layer.is_null() { gdal_sys::OGR_GFld_GetSpatialRef(field) } else { of_layer };
                GeometryInfo {
                    name: text(gdal_sys::OGR_GFld_GetNameRef(field)),
                    srs: (!srs.is_null()).then(|| Srs::copy_of(srs)),
                }
            };
            (0..gdal_sys::OGR_FD_GetGeomFieldCount(definition)).map(describe).collect()
        }
    }

    /// Makes row `index` the next to be read.
    pub fn seek(&mut self, index: u64) -> bool {
        unsafe {
            gdal_sys::OGR_L_ResetReading(self.handle);
            index == 0 || gdal_sys::OGR_L_SetNextByIndex(self.handle, index as i64) == OGRErr::OGRERR_NONE
        }
    }

    /// Limits the rows to those that meet a condition, and starts over.
    pub fn filter(&mut self, condition: Option<&str>) {
        let condition = condition.map(c_string);
        unsafe {
            gdal_sys::OGR_L_SetAttributeFilter(self.handle, condition.as_ref().map_or(null(), |text| text.as_ptr()))
        };
        self.seek(0);
    }

    /// The next feature. `None` is the end or a failure: only [`take_failure`] tells them apart.
    pub fn next_feature(&mut self) -> Option<Feature> {
        // SAFETY: the feature is ours.
        unsafe { Feature::own(gdal_sys::OGR_L_GetNextFeature(self.handle)) }
    }

    /// Starts the dataset's one stream over, for drivers that fill all layers at once.
    pub fn restart_interleaved(&mut self) {
        unsafe { gdal_sys::GDALDatasetResetReading(self.dataset.0.c_dataset()) }
    }

    /// This layer's next feature in the dataset's one stream, and the share of the stream read so far.
    pub fn next_interleaved(&mut self) -> Option<(Feature, f64)> {
        loop {
            let (mut owner, mut done) = (null_mut(), 0.0);
            // SAFETY: the dataset is open, and the feature is ours.
            let feature = unsafe {
                Feature::own(gdal_sys::GDALDatasetGetNextFeature(
                    self.dataset.0.c_dataset(),
                    &mut owner,
                    &mut done,
                    None,
                    null_mut(),
                ))?
            };
            if owner == self.handle {
                return Some((feature, done));
            }
        }
    }

    /// The layer as Arrow batches. Their strings are not checked to be UTF-8.
    pub fn arrow_stream(
        &mut self,
        options: &[String],
    ) -> Result<impl Iterator<Item = Result<RecordBatch, String>> + '_, String> {
        let (mut stream, options) = (FFI_ArrowArrayStream::empty(), Strings::new(options));
        // SAFETY: both types are the C stream interface's struct. The result borrows the layer, so it is released first.
        if !unsafe { gdal_sys::OGR_L_GetArrowStream(self.handle, (&raw mut stream).cast(), options.as_ptr()) } {
            return Err(take_failure().unwrap_or_default());
        }
        let reader = ArrowArrayStreamReader::try_new(stream).map_err(|cause| cause.to_string())?;
        Ok(reader.map(|batch| batch.map_err(|cause| cause.to_string())))
    }
}

impl Drop for Layer<'_> {
    fn drop(&mut self) {
        if self.from_query {
            // SAFETY: the result set came from this dataset, and is not used again.
            unsafe { gdal_sys::GDALDatasetReleaseResultSet(self.dataset.0.c_dataset(), self.handle) };
        }
    }
}

fn kind_of(field_type: OGRFieldType::Type, subtype: OGRFieldSubType::Type) -> FieldKind {
    match (field_type, subtype) {
        (OGRFieldType::OFTInteger, OGRFieldSubType::OFSTBoolean) => FieldKind::Boolean,
        (OGRFieldType::OFTInteger, OGRFieldSubType::OFSTInt16) => FieldKind::Int16,
        (OGRFieldType::OFTInteger, _) => FieldKind::Int32,
        (OGRFieldType::OFTInteger64, _) => FieldKind::Int64,
        (OGRFieldType::OFTReal, OGRFieldSubType::OFSTFloat32) => FieldKind::Float32,
        (OGRFieldType::OFTReal, _) => FieldKind::Float64,
        (OGRFieldType::OFTBinary, _) => FieldKind::Binary,
        (OGRFieldType::OFTDate, _) => FieldKind::Date,
        (OGRFieldType::OFTTime, _) => FieldKind::Time,
        (OGRFieldType::OFTDateTime, _) => FieldKind::DateTime,
        (OGRFieldType::OFTIntegerList, OGRFieldSubType::OFSTBoolean) => FieldKind::BooleanList,
        (OGRFieldType::OFTIntegerList, _) => FieldKind::Int32List,
        (OGRFieldType::OFTInteger64List, _) => FieldKind::Int64List,
        (OGRFieldType::OFTRealList, _) => FieldKind::Float64List,
        (OGRFieldType::OFTStringList, _) => FieldKind::TextList,
        _ => FieldKind::Text,
    }
}
