//! The local disk as a store.

mod commit;
mod guard;
mod listing;
mod lock;
mod sink;
mod staging;
mod syncer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::commit::DatasetLock;
pub use self::guard::Surroundings;
use self::listing::Entry;
pub use self::listing::walk;
use self::sink::FileSink;
use self::staging::Staging;
use self::syncer::Syncer;
use super::contents::is_skipped;
use super::{Change, Contents, Existing, Sink, Stage, Staged, Store, StoredFile, TargetKind, Turn, unique_mark};
use crate::format::folders::marked;
use crate::format::record::{Commit, RECORD_NAME, Record};
use crate::job::{Options, WriteMode, write_atomically};
use crate::run::{IoContext, Monitor, Result, address};

pub struct Disk;

impl Store for Disk {
    fn locate(&self, path: &Path, resolve: bool) -> Result<PathBuf> {
        let resolved = path.canonicalize().ok().filter(|_| resolve || path.file_name().is_none());
        let absolute: PathBuf =
            resolved.map_or_else(|| std::path::absolute(path), Ok).writing(path)?.components().collect();
        // Windows gives resolved paths a prefix that other programs do not expect.
        let plain = absolute
            .to_str()
            .and_then(|text| text.strip_prefix(r"\\?\"))
            .filter(|rest| cfg!(windows) && !rest.starts_with("UNC"));
        Ok(plain.map_or(absolute.clone(), PathBuf::from))
    }

    fn existing(&self, path: &Path, kind: TargetKind) -> Result<Option<Existing>> {
        guard::existing(path, kind)
    }

    fn protect(&self, target: &Path, sources: &[PathBuf], options: &Options) -> Result<()> {
        if options.existing.mode == WriteMode::Append { Ok(()) } else { guard::protect(target, sources) }
    }

    fn file(&self, path: &Path) -> Result<Option<StoredFile>> {
        let metadata = path.metadata().reading(path)?;
        Ok((!metadata.is_dir()).then(|| Entry { path: path.into(), relative: address::name(path), metadata }.into()))
    }

    fn contents(&self, path: &Path) -> Result<Option<Contents>> {
        let read = || {
            let record = Record::read(path)?;
            let files = walk(path, &|folder| !is_skipped(folder.name()))?;
            // Passing over it would lose its rows, and following it would change files outside the dataset.
            let leads_out = |link: &Path| {
                link.canonicalize().ok().zip(path.canonicalize().ok()).is_some_and(|(to, root)| !to.starts_with(root))
            };
            let is_linked_folder = |entry: &&Entry| {
                entry.metadata.is_symlink()
                    && !is_skipped(entry.name())
                    && entry.path.is_dir()
                    && leads_out(&entry.path)
            };
            if let Some(link) = files.iter().find(is_linked_folder) {
                let cause = format!("its folder '{}' is a link, and links are not followed", link.relative);
                return Err(crate::Error::unreadable(path.display(), cause));
            }
            Ok(Contents::new(record, files.into_iter().map(StoredFile::from).collect()))
        };
        path.is_dir().then(read).transpose()
    }

    fn takes_turns(&self, _: &Path) -> Result<bool> {
        Ok(true)
    }

    fn stage(self: Arc<Self>, target: &Path, _: bool, _: &Options, monitor: &Monitor) -> Result<Box<dyn Stage>> {
        let staging = Staging::begin(target.parent().unwrap_or(target))?;
        Ok(Box::new(DiskStage { syncer: Syncer::new(staging.folder()), staging, monitor: monitor.clone() }))
    }
}

struct DiskStage {
    syncer: Syncer,
    staging: Staging,
    monitor: Monitor,
}

impl Stage for DiskStage {
    fn scratch(&self) -> &Path {
        self.staging.folder()
    }

    fn begin(&self, output: &Staged) -> Result<()> {
        self.staging.clear_output(output)
    }

    fn create(&self, output: &Staged, name: &str) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(FileSink::create(self.staging.building(output, name), self.syncer.queue()?)?))
    }

    fn readable(&self, output: &Staged, name: &str) -> PathBuf {
        self.staging.building(output, name)
    }

    fn flush(&self) -> Result<()> {
        self.syncer.finish(&self.monitor)
    }

    fn publish(&self, output: &Staged, replace: bool) -> Result<()> {
        self.staging.publish(output, &[], replace)
    }

    fn turn<'a>(&'a self, dataset: &Path) -> Result<Box<dyn Turn + 'a>> {
        let lock = DatasetLock::take(dataset, &self.monitor)?;
        // An overwrite must be able to replace a dataset whose record is damaged. Other changes read it and say so.
        match lock.recover() {
            Ok(_) | Err(crate::Error::StoredFile { .. }) => Ok(Box::new(DiskTurn { staging: &self.staging, lock })),
            Err(error) => Err(error),
        }
    }
}

struct DiskTurn<'a> {
    staging: &'a Staging,
    lock: DatasetLock,
}

impl Turn for DiskTurn<'_> {
    fn replace(
        &self,
        output: &Staged,
        names: &[String],
        record: Record,
        overwrite: bool,
    ) -> Result<Option<Vec<PathBuf>>> {
        write_atomically(&self.staging.root(output).join(RECORD_NAME), &record.text())?;
        self.staging.publish(output, names, overwrite)?;
        Ok(Some(names.iter().map(|name| output.path_of(name)).collect()))
    }

    fn commit(&self, record: Record, change: Change) -> Result<Option<Vec<PathBuf>>> {
        let (Change { added, removed, batch, shape }, mark) = (change, unique_mark());
        let staged: Vec<PathBuf> = added.iter().map(|(output, name)| self.staging.building(output, name)).collect();
        let paths: Vec<PathBuf> = added.iter().map(|(output, name)| output.path_of(&marked(name, &mark))).collect();
        let added = paths.iter().map(|path| address::relative(path, &self.lock.dataset)).collect();
        self.lock.commit(record, Commit { added, removed, batch, shape, ..Commit::default() }, &staged)?;
        Ok(Some(paths))
    }
}
