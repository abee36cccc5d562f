//! Safe wrappers over the parts of GDAL's and PROJ's C APIs that the `gdal` crate lacks or reads lossily.
//!
//! All of the project's `unsafe` is here, and only `source` and `geometry` import it. Every handle is owned by
//! one wrapper, which frees it, and no wrapper is `Sync`: GDAL objects may move between threads but not be shared.
#![allow(unsafe_code)]

mod feature;
mod operations;
mod shape;
mod srs;
mod vector;
mod vsi;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::sync::OnceLock;

pub use feature::{Feature, FieldValue, Moment};
use gdal_sys::CPLErr;
pub use operations::operations_between;
pub use shape::Shape;
pub use srs::{Srs, Transformation, known_crs_list};
pub use vector::{Dataset, FieldInfo, FieldKind, Layer};
pub use vsi::VirtualFile;

use crate::run::{Error, Result};

/// Keeps GDAL from writing beside a source, dropping data or reaching the network unasked.
const CONFIGURATION: [(&str, &str); 13] = [
    ("GDAL_PAM_ENABLED", "NO"),
    ("CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"),
    ("GML_DOWNLOAD_SCHEMA", "NO"),
    ("GML_DOWNLOAD_WFS_SCHEMA", "NO"),
    ("GPX_USE_EXTENSIONS", "YES"),
    ("DXF_INCLUDE_RAW_CODE_VALUES", "TRUE"),
    // Its guesses strip signs and overflow. A schema still decides, where there is one.
    ("GML_FIELDTYPES", "ALWAYS_STRING"),
    ("GML_ATTRIBUTES_TO_OGR_FIELDS", "YES"),
    // While it streams, a page that fails ends the layer without an error.
    ("OGR_WFS_USE_STREAMING", "NO"),
    ("GDAL_HTTP_MAX_RETRY", "3"),
    ("GDAL_HTTP_RETRY_DELAY", "0.5"),
    ("SQLITE_USE_URI", "YES"),
    ("OGR_GEOJSON_MAX_OBJ_SIZE", "0"),
];

/// Sets GDAL up once, and proves that it can resolve a CRS: without PROJ's database it would call everything WGS 84.
pub fn ready() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    let set_up = || {
        let set = |key: &str, value: &str| drop(gdal::config::set_config_option(key, value));
        // SAFETY: `record` has the signature that GDAL calls, and lives as long as the program.
        unsafe { gdal_sys::CPLSetErrorHandler(Some(record)) };
        CONFIGURATION.iter().for_each(|(key, value)| set(key, value));
        set("CPL_TMPDIR", &std::env::temp_dir().to_string_lossy());
        if let Some(data) = own_data() {
            // Without its data, some of GDAL's drivers leave out columns and say nothing.
            if !data.join("gdal/s57attributes.csv").is_file() {
                return Err(Error::BrokenInstall(format!("GDAL's data is not in {}", data.display())));
            }
            set("GDAL_DATA", &data.join("gdal").to_string_lossy());
            set("GDAL_DRIVER_PATH", "disable");
            // A bundled curl would look for certificates where it was built.
            let bundles =
                ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
            if ["CURL_CA_BUNDLE", "SSL_CERT_FILE"].iter().all(|name| std::env::var_os(name).is_none()) {
                bundles
                    .into_iter()
                    .filter(|file| PathBuf::from(file).is_file())
                    .take(1)
                    .for_each(|file| set("CURL_CA_BUNDLE", file));
            }
            let paths = Strings::new(proj_folders().iter().map(|path| path.to_string_lossy()));
            // SAFETY: the list ends in a null pointer, and GDAL copies it.
            unsafe { gdal_sys::OSRSetPROJSearchPaths(paths.as_ptr().cast()) };
        }
        // SAFETY: takes no pointers.
        unsafe { gdal_sys::OSRSetPROJEnableNetwork(0) };
        let probe = Srs::parse("EPSG:4326").map(drop);
        probe.map_err(|cause| Error::BrokenInstall(format!("PROJ's database proj.db cannot be used ({cause})")))
    };
    OUTCOME.get_or_init(set_up).clone()
}

/// The folder with `gdal` and `proj` data that an installer put beside the program.
pub fn bundled_data() -> Option<PathBuf> {
    // Linux tells this through /proc, which a chroot may lack.
    let program = std::env::current_exe().unwrap_or("/usr/lib/geoparquet-writer/bin/gpw".into());
    // On Unix the program is often started through a link in a folder on the PATH.
    let program = if cfg!(unix) { program.canonicalize().ok()? } else { program };
    let above = program.parent()?.parent().unwrap_or(&program);
    [program.with_file_name("geodata"), above.join("geodata"), above.join("Resources/geodata")]
        .into_iter()
        .find(|folder| folder.is_dir())
}

/// The data of this program's own GDAL, if that is not the system's.
fn own_data() -> Option<PathBuf> {
    bundled_data()
        .or_else(|| option_env!("GPW_GDAL_SHARE").map(PathBuf::from).filter(|share| share.join("proj").is_dir()))
}

/// Where PROJ looks for its database and grids. Empty where its defaults apply.
fn proj_folders() -> Vec<PathBuf> {
    own_data().map_or(Vec::new(), |data| vec![data.join("proj"), grid_folder()])
}

/// PROJ's folder for the user's own grid files.
pub fn grid_folder() -> PathBuf {
    directories::BaseDirs::new().map(|folders| folders.data_local_dir().join("proj")).unwrap_or_default()
}

/// The running GDAL's version, as `3120300` for 3.12.3.
pub fn gdal_version() -> u32 {
    gdal::version::VersionInfo::version_num().parse().unwrap_or(0)
}

/// Where one of GDAL's own data files is.
pub fn data_file(name: &str) -> Option<PathBuf> {
    // SAFETY: both are C strings, and the result is copied at once.
    let path = unsafe { text(gdal_sys::CPLFindFile(c"gdal".as_ptr(), c_string(name).as_ptr())) };
    (!path.is_empty()).then(|| path.into())
}

/// The versions of GDAL and PROJ, for people.
pub fn versions() -> String {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: the three pointers are valid for the call.
    unsafe { gdal_sys::OSRGetPROJVersion(&mut major, &mut minor, &mut patch) };
    format!("GDAL {}, PROJ {major}.{minor}.{patch}", gdal::version::VersionInfo::release_name())
}

/// What GDAL logged on this thread. Some drivers report a read error in no other way.
#[derive(Default)]
pub struct Messages {
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

thread_local!(static MESSAGES: RefCell<Messages> = RefCell::default());

pub fn take_messages() -> Messages {
    MESSAGES.take()
}

/// The first failure logged since the last look, if any.
pub fn take_failure() -> Option<String> {
    MESSAGES.with_borrow_mut(|messages| messages.failure.take())
}

unsafe extern "C" fn record(class: CPLErr::Type, _number: c_int, message: *const c_char) {
    const KEPT_WARNINGS: usize = 100_000;
    // SAFETY: GDAL passes a C string that outlives the call.
    let message = crate::run::address::scrubbed(&unsafe { text(message) });
    log::debug!("GDAL: {message}");
    let _thread_is_ending = MESSAGES.try_with(|messages| {
        let mut messages = messages.borrow_mut();
        // These warnings mean that a value is no longer the source's.
        let lossy = ["overflow occurred", "parsed incompletely"].iter().any(|words| message.contains(words));
        if class >= CPLErr::CE_Failure || class == CPLErr::CE_Warning && lossy {
            messages.failure.get_or_insert(message);
        } else if class == CPLErr::CE_Warning && messages.warnings.len() < KEPT_WARNINGS {
            messages.warnings.push(message);
        }
    });
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// # Safety
/// `pointer` is null or a C string that lives for `'a`.
unsafe fn bytes<'a>(pointer: *const c_char) -> &'a [u8] {
    if pointer.is_null() { &[] } else { unsafe { CStr::from_ptr(pointer) }.to_bytes() }
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    String::from_utf8_lossy(unsafe { bytes(pointer) }).into_owned()
}

/// # Safety
/// `pointer` is null or a C string that GDAL allocated for the caller.
unsafe fn owned_text(pointer: *mut c_char) -> String {
    let copy = unsafe { text(pointer) };
    unsafe { gdal_sys::VSIFree(pointer.cast()) };
    copy
}

/// A null-terminated list of C strings.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Self {
        let owned: Vec<_> = items.into_iter().map(|item| c_string(item.as_ref())).collect();
        let pointers = owned.iter().map(|item| item.as_ptr()).chain([std::ptr::null()]).collect();
        Self { _owned: owned, pointers }
    }

    /// GDAL's signatures ask for a mutable list, but do not write to it.
    fn as_ptr(&self) -> *mut *mut c_char {
        self.pointers.as_ptr().cast_mut().cast()
    }
}
