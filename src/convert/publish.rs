//! Making a built output visible: as a whole, or as a commit to a dataset that exists.

use std::collections::HashSet;
use std::path::PathBuf;

use super::pipeline::{Built, Run};
use crate::format::Footer;
use crate::format::record::Record;
use crate::job::WriteMode;
use crate::plan::{KnownDataset, admit};
use crate::run::{NoteKind, Report, Result};
use crate::source::Location;
use crate::storage::{Change, Contents, StoredFile, Turn, folder_of};

pub fn publish(mut built: Built, run: &Run) -> Result<Report> {
    let (target, existing) = (built.output.target.clone(), built.output.options.existing.clone());
    let overwrite = existing.mode == WriteMode::Overwrite;
    if !built.output.is_dataset() {
        return run.stage.publish(&built.staged, overwrite).map(|()| built.report);
    }
    loop {
        let turn = run.stage.turn(&target)?;
        let paths = match existing.mode.joins_dataset().then(|| run.store.contents(&target)).transpose()?.flatten() {
            Some(contents) => join(&mut built, contents, &*turn)?,
            None => {
                // Files may have arrived while the job ran.
                let found = run.store.existing(&target, built.output.kind)?;
                built.output.check_consent(found.as_ref().filter(|found| found.foreign > 0))?;
                let (shape, batches) =
                    (built.output.dataset_shape(&built.trees), Vec::from_iter(existing.batch_id.clone()));
                turn.replace(&built.staged, &built.files, Record { shape, batches, ..Record::default() }, overwrite)?
            }
        };
        if let Some(paths) = paths {
            built.report.files.iter_mut().zip(paths).for_each(|(file, path)| file.path = path);
            return Ok(built.report);
        }
    }
}

/// Commits the files to the dataset, as it is now: another writer may have made or changed it since the plan.
fn join(built: &mut Built, contents: Contents, turn: &dyn Turn) -> Result<Option<Vec<PathBuf>>> {
    let (output, ours) = (&built.output, built.output.dataset_shape(&built.trees));
    let (known, batch) = (KnownDataset::of(&output.target, &contents)?, output.options.existing.batch_id.clone());
    if let Some(batch) = batch.clone().filter(|batch| known.as_ref().is_some_and(|known| known.batches.contains(batch)))
    {
        built.report = Report::default();
        built.report.notes.state(NoteKind::BatchAlreadyLanded { batch });
        return Ok(Some(Vec::new()));
    }
    let shape = known.as_ref().map_or(Ok(ours.clone()), |known| admit(&known.shape, &ours, output))?;
    if built.report.rows_written == 0 && known.is_some() {
        (built.files, built.report.files) = Default::default();
    }
    let filled: HashSet<&str> = built.files.iter().map(|file| folder_of(file)).collect();
    // The one file of a dataset without rows would keep readers from seeing the keys in the new folders.
    let is_placeholder = |file: &StoredFile| {
        !shape.levels.is_empty()
            && !filled.is_empty()
            && Location::of(file).open().is_ok_and(|input| Footer::read(&input).is_ok_and(|footer| footer.rows() == 0))
    };
    let replaces = output.options.existing.mode == WriteMode::OverwritePartitions;
    let removed = contents.files.into_iter().filter(|file| {
        replaces && filled.contains(folder_of(&file.relative)) || !file.relative.contains('/') && is_placeholder(file)
    });
    let removed = removed.map(|file| file.relative).collect();
    let added = built.files.iter().map(|name| (built.staged.clone(), name.clone())).collect();
    let record = known.map_or_else(|| Record { shape: ours, ..Record::default() }, KnownDataset::into_record);
    turn.commit(record, Change { added, removed, batch, shape })
}
