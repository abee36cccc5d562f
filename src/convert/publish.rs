//! Moving a built output into place: as a whole, or as a commit to a dataset that exists.

use std::collections::HashSet;
use std::path::Path;

use super::pipeline::Built;
use crate::format::Footer;
use crate::format::record::{Commit, RECORD_NAME, Record};
use crate::job::WriteMode;
use crate::plan::{KnownDataset, admit};
use crate::run::{Monitor, NoteKind, Report, Result};
use crate::source::Location;
use crate::storage::{Change, DatasetLock, Existing, Staging, dataset_files, folder_of};

/// Finishes or undoes what a killed writer left in a dataset.
pub fn recover(dataset: &Path, monitor: &Monitor) -> Result<()> {
    DatasetLock::take(dataset, monitor)?.recover().map(drop)
}

pub fn publish(built: Built, staging: &Staging, monitor: &Monitor) -> Result<Report> {
    let (output, mode) = (&built.output, built.output.options.existing.mode);
    let lock = output.is_dataset().then(|| DatasetLock::take(&output.target, monitor)).transpose()?;
    if let Some(lock) = lock.as_ref().filter(|_| mode.joins_dataset() && output.target.is_dir()) {
        lock.recover()?;
        return join(built, lock);
    }
    // Files may have arrived while the job ran.
    output
        .check_consent(Existing::at(&output.target, output.kind)?.filter(|existing| existing.foreign > 0).as_ref())?;
    if output.is_dataset() {
        let record = Record {
            shape: output.dataset_shape(&built.trees),
            batches: Vec::from_iter(output.options.existing.batch_id.clone()),
            pending: None,
        };
        built.staged.write_beside(RECORD_NAME, &record.text())?;
    }
    staging.publish(&built.staged, &built.files, mode == WriteMode::Overwrite).map(|()| built.report)
}

/// Commits the files to the dataset, as it is now: another writer may have made or changed it since the plan.
fn join(mut built: Built, lock: &DatasetLock) -> Result<Report> {
    let (output, ours) = (&built.output, built.output.dataset_shape(&built.trees));
    let (known, batch) = (KnownDataset::at(&output.target)?, output.options.existing.batch_id.clone());
    if let Some(batch) = batch.clone().filter(|batch| known.as_ref().is_some_and(|known| known.batches.contains(batch)))
    {
        let mut report = Report::default();
        report.notes.state(NoteKind::BatchAlreadyLanded { batch });
        return Ok(report);
    }
    let shape = known.as_ref().map_or(Ok(ours.clone()), |known| admit(&known.shape, &ours, output))?;
    if built.report.rows_written == 0 && known.is_some() {
        (built.files, built.report.files) = Default::default();
    }
    let filled: HashSet<&str> = built.files.iter().map(|file| folder_of(file)).collect();
    // The one file of a dataset without rows would keep readers from seeing the keys in the new folders.
    let is_placeholder = |file: &Path| {
        !shape.levels.is_empty()
            && !filled.is_empty()
            && Location::on_disk(file)
                .open()
                .is_ok_and(|input| Footer::read(&input).is_ok_and(|footer| footer.rows() == 0))
    };
    let replaces = output.options.existing.mode == WriteMode::OverwritePartitions;
    let mut removed = dataset_files(&output.target)?;
    removed.retain(|file| {
        replaces && filled.contains(folder_of(&file.relative))
            || !file.relative.contains('/') && is_placeholder(&file.path)
    });
    let record = known.map_or_else(
        || Record { shape: ours, ..Record::default() },
        |known| Record { shape: known.shape, batches: known.batches, pending: None },
    );
    let commit = Commit {
        added: unique_names(&built.files),
        removed: removed.into_iter().map(|file| file.relative).collect(),
        batch,
        shape,
    };
    built.report.files.iter_mut().zip(&commit.added).for_each(|(file, name)| file.path = built.staged.published(name));
    lock.commit(
        record,
        Change { commit, staged: built.files.iter().map(|file| built.staged.building(file)).collect() },
    )?;
    Ok(built.report)
}

/// Names that no other commit has. They sort by the time of their commit, after the dataset's first files.
pub fn unique_names(files: &[String]) -> Vec<String> {
    use std::hash::{BuildHasher, RandomState};
    let now = jiff::Timestamp::now();
    let mark = format!(
        "{}{:03}-{:08x}",
        now.strftime("%Y%m%dT%H%M%S"),
        now.subsec_millisecond(),
        RandomState::new().hash_one(std::process::id()) as u32
    );
    files
        .iter()
        .map(|file| {
            file.rsplit_once("part-").map_or(file.clone(), |(folder, number)| format!("{folder}part-{mark}-{number}"))
        })
        .collect()
}
