//! The notices that the About box shows.

const ASSETS: &str = include_str!("../../assets/README.md");

/// The lines of the notices that an installer put beside the program, or else the credits for the built-in assets.
pub fn lines() -> Vec<String> {
    let installed = geoparquet_writer::geometry::bundled_data()
        .and_then(|data| std::fs::read_to_string(data.with_file_name("NOTICES.txt")).ok());
    installed.as_deref().unwrap_or(ASSETS).lines().map(String::from).collect()
}
