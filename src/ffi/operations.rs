//! Asks PROJ which operations lead from one CRS to another, which GDAL's C API does not tell.
//!
//! PROJ is already loaded as a part of GDAL, so its functions are looked up in the running program.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use super::{Strings, c_string, proj_folders, text};

pub struct Operation {
    pub name: String,
    pub accuracy_metres: Option<f64>,
    pub missing_grids: Vec<String>,
}

type Object = *mut c_void;

#[cfg(unix)]
fn proj() -> Option<libloading::Library> {
    Some(libloading::os::unix::Library::this().into())
}

#[cfg(windows)]
fn proj() -> Option<libloading::Library> {
    let beside = std::fs::read_dir(std::env::current_exe().ok()?.parent()?).ok()?.flatten();
    let name = beside.map(|entry| entry.file_name()).find(|name| name.to_string_lossy().starts_with("proj_"));
    libloading::os::windows::Library::open_already_loaded(name.unwrap_or("proj_9.dll".into())).ok().map(Into::into)
}

/// The operations that apply at a place, as if every grid were present. `None` where PROJ cannot be asked.
pub fn operations_between(from: &str, to: &str, [longitude, latitude]: [f64; 2]) -> Option<Vec<Operation>> {
    const PARTIAL_INTERSECTION: c_int = 1;
    const IGNORE_GRID_AVAILABILITY: c_int = 2;
    let library = proj()?;
    macro_rules! call {
        ($name:ident($($value:expr => $type:ty),*) -> $result:ty) => {
            library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes()).ok()?($($value),*)
        };
    }
    let folders = proj_folders();
    let paths = Strings::new(folders.iter().map(|path| path.to_string_lossy()));
    // SAFETY: the signatures are those of PROJ 6.3 and later. Its functions accept null objects, and every object
    // made here is destroyed before its context.
    unsafe {
        let context = call!(proj_context_create() -> Object);
        call!(proj_log_level(context => Object, 0 => c_int) -> c_int);
        call!(proj_context_set_search_paths(context => Object, folders.len() as c_int => c_int, paths.as_ptr() => *mut *mut c_char) -> ());
        let from = call!(proj_create(context => Object, c_string(from).as_ptr() => *const c_char) -> Object);
        let to = call!(proj_create(context => Object, c_string(to).as_ptr() => *const c_char) -> Object);
        let search = call!(proj_create_operation_factory_context(context => Object, null() => *const c_char) -> Object);
        call!(proj_operation_factory_context_set_spatial_criterion(context => Object, search => Object, PARTIAL_INTERSECTION => c_int) -> ());
        call!(proj_operation_factory_context_set_grid_availability_use(context => Object, search => Object, IGNORE_GRID_AVAILABILITY => c_int) -> ());
        call!(proj_operation_factory_context_set_area_of_interest(
            context => Object, search => Object, longitude - 1e-4 => f64, latitude - 1e-4 => f64, longitude + 1e-4 => f64, latitude + 1e-4 => f64
        ) -> ());
        let list =
            call!(proj_create_operations(context => Object, from => Object, to => Object, search => Object) -> Object);
        let mut operations = Vec::new();
        for index in 0..call!(proj_list_get_count(list => Object) -> c_int) {
            let operation = call!(proj_list_get(context => Object, list => Object, index => c_int) -> Object);
            let mut missing_grids = Vec::new();
            for grid in
                0..call!(proj_coordoperation_get_grid_used_count(context => Object, operation => Object) -> c_int)
            {
                let (mut name, mut available) = (null(), 0);
                call!(proj_coordoperation_get_grid_used(
                    context => Object, operation => Object, grid => c_int, &mut name => *mut *const c_char, null_mut() => Object,
                    null_mut() => Object, null_mut() => Object, null_mut() => Object, null_mut() => Object, &mut available => *mut c_int
                ) -> c_int);
                missing_grids.extend((available == 0).then(|| text(name)));
            }
            let accuracy = call!(proj_coordoperation_get_accuracy(context => Object, operation => Object) -> f64);
            let name = text(call!(proj_get_name(operation => Object) -> *const c_char));
            operations.push(Operation { name, accuracy_metres: (accuracy >= 0.0).then_some(accuracy), missing_grids });
            call!(proj_destroy(operation => Object) -> Object);
        }
        call!(proj_list_destroy(list => Object) -> ());
        call!(proj_operation_factory_context_destroy(search => Object) -> ());
        call!(proj_destroy(from => Object) -> Object);
        call!(proj_destroy(to => Object) -> Object);
        call!(proj_context_destroy(context => Object) -> Object);
        Some(operations)
    }
}
