//! Adapts the build to the GDAL that `gdal-sys` found, and gives the Windows programs their resources.

use std::env;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-env-changed=GDAL_LIB_DIR");
    println!("cargo:rustc-check-cfg=cfg(gdal_has_comments)");
    let version = env::var("DEP_GDAL_VERSION_NUMBER").ok().and_then(|number| number.parse::<u32>().ok());
    if version >= Some(3_070_000) {
        println!("cargo:rustc-cfg=gdal_has_comments");
    }
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let mut resources = winresource::WindowsResource::new();
        resources.set_icon("icons/geoparquet-writer.ico").set_manifest_file("packaging/windows/app.manifest");
        resources.set("ProductName", "GeoParquet Writer").set("FileDescription", "GeoParquet Writer");
        resources.compile().expect("the icon and the version can be compiled in");
    }
    // A GDAL that is not the system's needs an rpath, which `gdal-sys` does not set, and its own data.
    if let Ok(lib_dir) = env::var("GDAL_LIB_DIR") {
        if env::var_os("CARGO_CFG_UNIX").is_some() {
            println!("cargo:rustc-link-arg=-Wl,-rpath,{lib_dir}");
        }
        println!("cargo:rustc-env=GPW_GDAL_SHARE={lib_dir}/../share");
    }
}
