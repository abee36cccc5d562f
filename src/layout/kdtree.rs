//! Balanced cells, cut from a sample of the rows' centres.

use crate::format::record::CellTree;

/// The sample is halved whenever it grows past this.
const MOST_SAMPLES: usize = 1 << 20;

/// The centres of an even share of the rows, each with the number of the tree that it is for.
#[derive(Default)]
pub struct Sample {
    centres: Vec<(u32, u32, [f64; 2])>,
    /// The rows with a centre, for each tree.
    counts: Vec<u64>,
    seen: u64,
    /// A row is kept if its lot has this many leading zeros.
    halvings: u32,
}

impl Sample {
    pub fn add(&mut self, tree: u32, centre: [f64; 2]) {
        self.counts.resize(self.counts.len().max(tree as usize + 1), 0);
        self.counts[tree as usize] += 1;
        self.seen += 1;
        // Multiples of the golden ratio spread evenly without falling in step with any pattern in the rows.
        let lot = (self.seen.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
        if lot.leading_zeros() >= self.halvings {
            self.centres.push((tree, lot, centre));
        }
        if self.centres.len() > MOST_SAMPLES {
            self.halvings += 1;
            self.centres.retain(|(_, lot, _)| lot.leading_zeros() >= self.halvings);
        }
    }

    /// About how many cells of `rows` rows there will be.
    pub fn cells(&self, rows: usize) -> u64 {
        self.seen / rows as u64
    }

    /// The cuts of each tree that has any rows, for cells of about `rows` rows.
    pub fn cuts(mut self, rows: usize) -> Vec<(u32, Vec<(u8, f64)>)> {
        self.centres.sort_by_key(|(tree, ..)| *tree);
        let cut = |sample: &[(u32, u32, [f64; 2])]| {
            let (tree, mut cuts) = (sample[0].0, Vec::new());
            let cells = (self.counts[tree as usize] as f64 / rows as f64).round().max(1.0) as usize;
            divide(
                &mut sample.iter().map(|(.., centre)| *centre).collect::<Vec<_>>(),
                cells.min(sample.len()),
                &mut cuts,
            );
            (tree, cuts)
        };
        self.centres.chunk_by(|a, b| a.0 == b.0).map(cut).collect()
    }
}

fn divide(points: &mut [[f64; 2]], cells: usize, cuts: &mut Vec<(u8, f64)>) {
    if cells < 2 {
        return;
    }
    let span = |axis: usize| {
        points.iter().map(|point| point[axis]).fold(f64::MIN, f64::max)
            - points.iter().map(|point| point[axis]).fold(f64::MAX, f64::min)
    };
    let (axis, at) = (usize::from(span(1) > span(0)), points.len() * (cells / 2) / cells);
    cuts.push((axis as u8, points.select_nth_unstable_by(at, |a, b| a[axis].total_cmp(&b[axis])).1[axis]));
    let (low, high) = points.split_at_mut(at);
    divide(low, cells / 2, cuts);
    divide(high, cells - cells / 2, cuts);
}

impl CellTree {
    #[inline]
    pub(super) fn cell(&self, centre: [f64; 2]) -> u32 {
        let (mut node, mut first, mut cells) = (0, 0, self.cuts.len() + 1);
        while cells > 1 {
            let ((axis, at), low) = (self.cuts[node], cells / 2);
            (node, first, cells) = if centre[usize::from(axis & 1)] < at {
                (node + 1, first, low)
            } else {
                (node + low, first + low, cells - low)
            };
        }
        first as u32
    }

    pub(super) fn cell_name(&self, cell: u32) -> String {
        format!("{cell:0width$}", width = self.cuts.len().to_string().len().max(3))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_cells_is_balanced_on_skewed_points() {
        let mut random = fastrand::Rng::with_seed(8);
        let points: Vec<[f64; 2]> = (0..7000).map(|_| [random.f64().powi(6), random.f64().powi(3)]).collect();
        for rows in [7000, 3500, 1000, 130] {
            let mut sample = Sample::default();
            points.iter().for_each(|point| sample.add(0, *point));
            let tree = CellTree { within: Vec::new(), cuts: sample.cuts(rows).remove(0).1 };
            let mut counts = vec![0usize; tree.cuts.len() + 1];
            points.iter().for_each(|point| counts[tree.cell(*point) as usize] += 1);
            assert!(counts.iter().all(|count| count.abs_diff(rows) <= 2), "{counts:?}");
        }
    }
}
