//! Validating what a finished job wrote.

use std::path::PathBuf;

use geoparquet_writer::geometry::Crs;
use geoparquet_writer::inspect::Validation;
use geoparquet_writer::job::CloudOptions;
use geoparquet_writer::{Monitor, Result, validate};

#[derive(Default)]
pub struct Check {
    /// Of all files that have a geometry.
    pub validation: Validation,
    /// The output with the most row groups. The boxes of different layers say nothing about each other.
    pub largest: RowGroups,
}

#[derive(Default)]
pub struct RowGroups {
    pub output: PathBuf,
    pub boxes: Vec<[f64; 4]>,
    pub crs: Option<Crs>,
}

impl Check {
    pub fn of(outputs: &[PathBuf], files: &[PathBuf], monitor: &Monitor) -> Result<Self> {
        let (mut all, mut groups) = (Validation::default(), Vec::<RowGroups>::new());
        for file in files {
            let found = validate(file, &CloudOptions::default(), monitor)?;
            if found.errors.iter().any(|finding| finding.rule == "geo-metadata") && found.row_group_boxes.is_empty() {
                continue;
            }
            // An output's files come one after another.
            match groups.last_mut().filter(|last| outputs.len() == 1 || file.starts_with(&last.output)) {
                Some(last) => last.boxes.extend(found.row_group_boxes),
                None => groups.push(RowGroups {
                    output: outputs.iter().find(|output| file.starts_with(output)).unwrap_or(file).clone(),
                    boxes: found.row_group_boxes,
                    crs: found.crs,
                }),
            }
            (all.files, all.rows) = (all.files + 1, all.rows + found.rows);
            all.errors.extend(found.errors);
            for advice in found.advice {
                // The job's own note on the range names the layer.
                if advice.rule != "coordinate-range" && all.advice.iter().all(|known| known.rule != advice.rule) {
                    all.advice.push(advice);
                }
            }
        }
        Ok(Self { validation: all, largest: groups.into_iter().max_by_key(|of| of.boxes.len()).unwrap_or_default() })
    }
}
