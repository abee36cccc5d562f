//! The log file. It starts afresh when it has grown large.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use log::{Level, LevelFilter, Log, Metadata, Record};

const LARGEST_BYTES: u64 = 2 << 20;

struct FileLog(File);

pub fn file(cache: &Path) -> PathBuf {
    cache.join("geoparquet-writer.log")
}

/// Starts logging, panics included. Without a folder to write in, the program runs without a log.
pub fn start(cache: &Path) {
    let path = file(cache);
    if path.metadata().is_ok_and(|log| log.len() > LARGEST_BYTES) {
        drop(fs::remove_file(&path));
    }
    if let Ok(file) = fs::create_dir_all(cache).and_then(|()| File::options().create(true).append(true).open(path)) {
        log::set_boxed_logger(Box::new(FileLog(file)))
            .map(|()| log::set_max_level(LevelFilter::Info))
            .unwrap_or_default();
    }
    std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    log::info!(
        "started version {} with {}",
        env!("CARGO_PKG_VERSION"),
        geoparquet_writer::geometry::library_versions()
    );
}

impl Log for FileLog {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // The map's painter warns of every shape that is smaller than a pixel.
        metadata.level() <= Level::Warn && !metadata.target().starts_with("tiny_skia")
            || metadata.target().starts_with("geoparquet_writer")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            drop(
                (&self.0).write_all(
                    format!("{:.3} {} {}\n", jiff::Timestamp::now(), record.level(), record.args()).as_bytes(),
                ),
            );
        }
    }

    fn flush(&self) {}
}
