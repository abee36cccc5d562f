//! Feeds one parser, named by `GPW_FUZZ_FILE`, through a whole conversion. Any input may be refused, but none may
//! panic, and what is accepted must give valid GeoParquet.
#![no_main]

use std::path::PathBuf;

use geoparquet_writer::job::WriteMode;
use geoparquet_writer::values::Condition;
use geoparquet_writer::{Error, Job, Monitor, convert, validate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = PathBuf::from(std::env::var_os("GPW_FUZZ_FILE").expect("fuzz/run.sh names the file"));
    if file.ends_with("a.where") {
        return drop(Condition::parse(&String::from_utf8_lossy(bytes)));
    }
    std::fs::write(&file, bytes).expect("the input can be written");
    let mut job = Job::new(&file, file.with_file_name("out.parquet"));
    (job.options.existing.mode, job.options.resources.threads) = (WriteMode::Overwrite, Some(1));
    job.options.read.skip_bad_rows = bytes.len() % 2 == 0;
    match convert(&job, &Monitor::default()) {
        Ok(report) if report.files[0].bbox.is_some() => {
            let validation =
                validate(&job.output, &job.options.cloud, &Monitor::default()).expect("the output can be read");
            assert!(validation.is_valid(), "{}", validation.errors[0]);
        }
        Err(Error::Internal(cause)) => panic!("{cause}"),
        _ => {}
    }
});
