//! Moving coordinates from one CRS to another.

use std::sync::Mutex;

use arrow_array::{Array, BinaryArray};

use super::Crs;
use super::wkb::{for_each_run, number};
use crate::ffi::{self, Transformation};
use crate::run::{Error, NoteKind, Notes, Result, lock};

/// A transformation that any number of threads may use at once.
pub struct Transform {
    from: Crs,
    to: Crs,
    /// PROJ's objects serve one thread at a time, and are dear to make.
    idle: Mutex<Vec<Transformation>>,
}

impl Transform {
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        ffi::ready()?;
        let transform = Self { from: from.clone(), to: to.clone(), idle: Mutex::default() };
        transform.apply(&mut [], &mut [], &mut []).map(|()| transform)
    }

    /// The transformation to longitude and latitude on WGS 84, or `None` where that is what `from` already is.
    pub fn to_wgs84(from: &Crs) -> Result<Option<Self>> {
        let wgs84 = Crs::wgs84()?;
        (!from.is_same(&wgs84)).then(|| Self::new(from, &wgs84)).transpose()
    }

    pub fn target(&self) -> &Crs {
        &self.to
    }

    /// Transforms points in place. One that cannot be transformed gets a coordinate that is not finite.
    pub fn points(&self, points: &mut [[f64; 2]]) -> Result<()> {
        let (mut x, mut y): (Vec<f64>, Vec<f64>) = points.iter().map(|[x, y]| (x, y)).unzip();
        self.apply(&mut x, &mut y, &mut vec![0.0; points.len()])?;
        points.iter_mut().zip(x.into_iter().zip(y)).for_each(|(point, moved)| *point = moved.into());
        Ok(())
    }

    /// Transforms a column of little-endian WKB, and calls `failed` with the row and place of each point that it cannot.
    pub fn column(&self, column: &BinaryArray, mut failed: impl FnMut(usize, [f64; 2])) -> Result<BinaryArray> {
        let (bytes, offsets) = (column.value_data(), column.value_offsets());
        let (mut places, mut x, mut y, mut z) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in (0..column.len()).filter(|row| column.is_valid(*row)) {
            let walked = for_each_run(column.value(row), |run| {
                for at in run.bytes.step_by(run.header.kind.stride()).map(|at| at + offsets[row] as usize) {
                    // An empty point is NaN, and stays so.
                    if !number(bytes, at, false).is_nan() {
                        places.push((at as u32, run.header.kind.z));
                        x.push(number(bytes, at, false));
                        y.push(number(bytes, at + 8, false));
                        z.push(
                            Some(at + 16)
                                .filter(|_| run.header.kind.z)
                                .map(|at| number(bytes, at, false))
                                .filter(|z| z.is_finite())
                                .unwrap_or(0.0),
                        );
                    }
                }
            });
            walked.map_err(|cause| Error::Internal(format!("a scanned geometry {cause}")))?;
        }
        self.apply(&mut x, &mut y, &mut z)?;
        let mut moved = bytes.to_vec();
        for (index, (at, has_z)) in places.into_iter().enumerate() {
            let at = at as usize;
            if !(x[index].is_finite() && y[index].is_finite()) {
                let row = offsets.partition_point(|start| *start as usize <= at) - 1;
                failed(row, [number(bytes, at, false), number(bytes, at + 8, false)]);
            }
            moved[at..at + 8].copy_from_slice(&x[index].to_le_bytes());
            moved[at + 8..at + 16].copy_from_slice(&y[index].to_le_bytes());
            if has_z && number(bytes, at + 16, false).is_finite() {
                moved[at + 16..at + 24].copy_from_slice(&z[index].to_le_bytes());
            }
        }
        Ok(BinaryArray::new(column.offsets().clone(), moved.into(), column.nulls().cloned()))
    }

    /// Names the operation that applies at `place`, given in the target CRS, and a missing grid that would do better.
    pub(crate) fn notes(&self, place: [f64; 2]) -> Result<Notes> {
        let mut place = [place];
        if let Ok(Some(to_degrees)) = Self::to_wgs84(&self.to) {
            to_degrees.points(&mut place)?;
        }
        let [from, to] = [&self.from, &self.to].map(|crs| crs.projjson().to_string());
        let mut operations = ffi::operations_between(&from, &to, place[0]).unwrap_or_default();
        operations
            .sort_by(|a, b| a.accuracy_metres.unwrap_or(f64::MAX).total_cmp(&b.accuracy_metres.unwrap_or(f64::MAX)));
        let used = operations.iter().find(|operation| operation.missing_grids.is_empty());
        let accuracy_metres = used.and_then(|used| used.accuracy_metres);
        let plain_name = || format!("{} to {}", self.from.name(), self.to.name());
        let mut notes = Notes::default();
        notes.state(NoteKind::Reprojected {
            operation: used.map_or_else(plain_name, |used| used.name.clone()),
            accuracy_metres,
        });
        if let Some(best) =
            operations.first().filter(|best| !best.missing_grids.is_empty() && best.accuracy_metres != accuracy_metres)
        {
            let (grid, folder) = (best.missing_grids.join(" and "), ffi::grid_folder().display().to_string());
            notes.state(NoteKind::BetterGridMissing { grid, accuracy_metres: best.accuracy_metres, folder });
        }
        Ok(notes)
    }

    fn apply(&self, x: &mut [f64], y: &mut [f64], z: &mut [f64]) -> Result<()> {
        let idle = lock(&self.idle).pop();
        let mut transformation =
            idle.map_or_else(|| Transformation::new(self.from.srs()?, self.to.srs()?), Ok).map_err(|cause| {
                Error::Usage(format!("coordinates in {} cannot be transformed to {}: {cause}", self.from, self.to))
            })?;
        if !x.is_empty() {
            transformation.apply(x, y, z);
        }
        lock(&self.idle).push(transformation);
        Ok(())
    }
}
