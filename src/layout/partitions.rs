//! The partitions of one output, numbered in the order that their first rows come.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::kdtree::Sample;
use super::{BatchKeys, Keys};
use crate::format::folders::FolderNames;
use crate::format::record::CellTree;
use crate::job::{FolderStyle, Key, Partitioning, TimeUnit, Word};
use crate::run::units::excerpt;
use crate::run::{Error, Result, limits};
use crate::values::Rows;

/// The values of all keys, with a tree's cell left null.
type Tuple = Vec<Option<String>>;

pub struct Partitions {
    keys: Arc<Keys>,
    pub(super) style: FolderStyle,
    most: usize,
    names: FolderNames,
    pub(super) tuples: Vec<Tuple>,
    tuple_numbers: AHashMap<Tuple, u32>,
    /// For each tuple: its partition, or with a KD-tree the number of its tree.
    of_tuple: Vec<u32>,
    folders: Vec<Arc<str>>,
    /// Directory values may share a folder.
    folder_numbers: AHashMap<Arc<str>, u32>,
    trees: Vec<CellTree>,
    tree_numbers: AHashMap<Tuple, u32>,
    /// Trees that the dataset already had, which stay as they are.
    kept_trees: usize,
    sample: Sample,
    of_cell: AHashMap<(u32, Option<u32>), u32>,
}

impl Partitions {
    /// `existing` and `trees` are those of the dataset that the rows join, if any.
    pub fn new(keys: Arc<Keys>, options: &Partitioning, existing: Vec<String>, trees: Vec<CellTree>) -> Self {
        let style = options.style.unwrap_or_default();
        let (names, tree_numbers) = (
            FolderNames::new(style, options.null_name.clone(), existing),
            trees.iter().map(|tree| tree.within.clone()).zip(0..).collect(),
        );
        let (tuples, tuple_numbers, of_tuple, folders, folder_numbers, sample, of_cell) = Default::default();
        Self {
            keys,
            style,
            most: options.max_partitions,
            names,
            tuples,
            tuple_numbers,
            of_tuple,
            folders,
            folder_numbers,
            kept_trees: trees.len(),
            trees,
            tree_numbers,
            sample,
            of_cell,
        }
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    pub fn trees(&self) -> &[CellTree] {
        &self.trees
    }

    pub(super) fn folder(&self, partition: u32) -> Arc<str> {
        self.folders.get(partition as usize).cloned().unwrap_or_default()
    }

    /// Takes in a batch's keys, and gives each row's tuple.
    pub(super) fn register(&mut self, rows: &Rows, batch: BatchKeys) -> Result<Vec<u32>> {
        if self.keys.is_empty() {
            return Ok(vec![0; rows.len()]);
        }
        let numbers = batch.tuples.into_iter().map(|tuple| self.tuple_number(tuple)).collect::<Result<Vec<_>>>()?;
        let tuples: Vec<u32> = batch.of_row.into_iter().map(|local| numbers[local as usize]).collect();
        if let Some((_, cell_rows)) = self.keys.tree() {
            let centres = rows.boxes[0]
                .iter()
                .zip(&tuples)
                .filter_map(|(rect, tuple)| Some((self.of_tuple[*tuple as usize], rect.centre()?)));
            centres.for_each(|(tree, centre)| self.sample.add(tree, centre));
            self.check_count(self.sample.cells(cell_rows) as usize)?;
        }
        Ok(tuples)
    }

    fn tuple_number(&mut self, tuple: Tuple) -> Result<u32> {
        if let Some(number) = self.tuple_numbers.get(&tuple) {
            return Ok(*number);
        }
        let target = match self.keys.tree() {
            None => self.partition_of(&tuple)?,
            Some((level, _)) => *self.tree_numbers.entry(tuple[..level].to_vec()).or_insert_with_key(|within| {
                self.trees.push(CellTree { within: within.clone(), cuts: Vec::new() });
                self.trees.len() as u32 - 1
            }),
        };
        self.of_tuple.push(target);
        self.tuple_numbers.insert(tuple.clone(), self.tuples.len() as u32);
        self.tuples.push(tuple);
        self.check_count(self.tuples.len()).map(|()| self.tuples.len() as u32 - 1)
    }

    fn partition_of(&mut self, tuple: &Tuple) -> Result<u32> {
        let levels = &self.keys.levels;
        let path: Arc<str> = self
            .names
            .path(levels.iter().zip(tuple).map(|(level, value)| (level.name.as_str(), value.as_deref())))
            .into();
        if path.split('/').any(|name| name.len() > limits::FOLDER_NAME_BYTES) || path.len() > limits::FOLDER_PATH_BYTES
        {
            let (level, value) = levels
                .iter()
                .zip(tuple)
                .max_by_key(|(_, value)| value.as_ref().map(String::len))
                .map(|(level, value)| (level.key.to_word(), value.clone()))
                .unwrap_or_default();
            let reason = format!(
                "the value '{}' makes a folder name too long for a disk, where {} bytes is the most",
                excerpt(value.unwrap_or_default().as_bytes()),
                limits::FOLDER_NAME_BYTES
            );
            return Err(Error::UnsuitableKey {
                key: level,
                reason,
                instead: "a column with short codes, or kdtree:100000".into(),
            });
        }
        let number = *self.folder_numbers.entry(path.clone()).or_insert(self.folders.len() as u32);
        self.folders.extend((number as usize == self.folders.len()).then_some(path));
        self.check_count(self.folders.len()).map(|()| number)
    }

    fn check_count(&self, folders: usize) -> Result<()> {
        if folders <= self.most {
            return Ok(());
        }
        let distinct = |at: usize| self.tuples.iter().map(|tuple| &tuple[at]).collect::<AHashSet<_>>().len();
        let finest = self
            .keys
            .tree()
            .filter(|_| self.tuples.len() <= self.most)
            .map(|(level, _)| level)
            .or_else(|| (0..self.keys.levels.len()).max_by_key(|at| distinct(*at)));
        let instead = finest.map_or(String::new(), |at| coarser(&self.keys.levels[at].key));
        Err(Error::TooManyFolders {
            key: self.keys.keys.iter().map(Word::to_word).collect::<Vec<_>>().join(" and "),
            limit: self.most,
            instead,
        })
    }

    /// Cuts the cells, now that all rows are seen.
    pub(super) fn grow_trees(&mut self) {
        if let Some((_, rows)) = self.keys.tree() {
            let new = std::mem::take(&mut self.sample)
                .cuts(rows)
                .into_iter()
                .filter(|(tree, _)| *tree as usize >= self.kept_trees);
            new.for_each(|(tree, cuts)| self.trees[tree as usize].cuts = cuts);
        }
    }

    /// Turns each row's tuple into its partition.
    pub(super) fn resolve(&mut self, centres: &[[f64; 2]], numbers: &mut [u32]) -> Result<()> {
        let Some((level, _)) = self.keys.tree() else {
            numbers.iter_mut().for_each(|number| *number = self.of_tuple.get(*number as usize).copied().unwrap_or(0));
            return Ok(());
        };
        for (number, centre) in numbers.iter_mut().zip(centres) {
            let tree = &self.trees[self.of_tuple[*number as usize] as usize];
            let key = (*number, (!centre[0].is_nan()).then(|| tree.cell(*centre)));
            *number = match self.of_cell.get(&key) {
                Some(partition) => *partition,
                None => {
                    let mut tuple = self.tuples[*number as usize].clone();
                    tuple[level] = key.1.map(|cell| tree.cell_name(cell));
                    let partition = self.partition_of(&tuple)?;
                    *self.of_cell.entry(key).or_insert(partition)
                }
            };
        }
        Ok(())
    }
}

/// A key that makes fewer folders than this one.
fn coarser(key: &Key) -> String {
    match key {
        Key::Column(name) => {
            format!("a column with fewer values than '{name}', month:COLUMN for dates, or kdtree:100000")
        }
        Key::Time(unit, column) => {
            Key::Time(if *unit == TimeUnit::Hour { TimeUnit::Day } else { TimeUnit::Year }, column.clone()).to_word()
        }
        Key::Z2 { bits } => Key::Z2 { bits: bits.saturating_sub(6).clamp(2, 12) }.to_word(),
        Key::Quadkey { zoom } => Key::Quadkey { zoom: zoom.saturating_sub(3).clamp(1, 8) }.to_word(),
        Key::H3 { resolution } => Key::H3 { resolution: resolution.saturating_sub(2).min(3) }.to_word(),
        Key::KdTree { rows } => Key::KdTree { rows: (rows * 10).max(100_000) }.to_word(),
    }
}
