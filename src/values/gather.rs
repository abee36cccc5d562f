//! Gathering scattered rows into one array.
//!
//! Sorted rows lie all over memory, so the time goes in waiting for it. They are fetched batch by batch, which
//! keeps to a few pages at a time, and each is put in its place. Arrow's own kernel fetches in the final order.

use std::hint::black_box;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{BinaryType, ByteArrayType, Utf8Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, GenericByteArray, PrimitiveArray, downcast_primitive};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

use crate::run::Result;

/// The way to fetch some rows, which all their columns share.
pub struct Route {
    /// Each row's index in its batch and its place in the result, batch after batch.
    steps: Vec<(u32, u32)>,
    /// Where each batch's steps end.
    ends: Vec<usize>,
}

impl Route {
    /// `picks` holds the index of a batch and of a row in it.
    pub fn new(picks: &[(u32, u32)], batches: usize) -> Self {
        let (mut ends, mut steps) = (vec![0; batches], vec![(0, 0); picks.len()]);
        picks.iter().for_each(|(batch, _)| ends[*batch as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (place, &(batch, row)) in (0..).zip(picks) {
            steps[ends[batch as usize]] = (row, place);
            ends[batch as usize] += 1;
        }
        Self { steps, ends }
    }

    /// One column's values, from its array in each batch.
    pub fn gather(&self, arrays: &[&dyn Array]) -> Result<ArrayRef> {
        macro_rules! numbers {
            ($type:ty) => {
                Ok(self.numbers::<$type>(arrays))
            };
        }
        downcast_primitive! {
            arrays[0].data_type() => (numbers),
            DataType::Utf8 => self.bytes::<Utf8Type>(arrays),
            DataType::Binary => self.bytes::<BinaryType>(arrays),
            _ => {
                let mut picks = vec![(0, 0); self.steps.len()];
                for (batch, steps) in self.legs() {
                    steps.iter().for_each(|&(row, place)| picks[place as usize] = (batch, row as usize));
                }
                Ok(arrow_select::interleave::interleave(arrays, &picks)?)
            }
        }
    }

    /// The batches that have rows to fetch, each with its steps.
    fn legs(&self) -> impl Iterator<Item = (usize, &[(u32, u32)])> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| &self.steps[*start..*end]).enumerate().filter(|leg| !leg.1.is_empty())
    }

    fn numbers<T: ArrowPrimitiveType>(&self, arrays: &[&dyn Array]) -> ArrayRef {
        let mut values = vec![T::Native::default(); self.steps.len()];
        for (batch, steps) in self.legs() {
            let source: &[T::Native] = arrays[batch].as_primitive::<T>().values();
            steps.iter().for_each(|&(row, place)| values[place as usize] = source[row as usize]);
        }
        Arc::new(
            PrimitiveArray::<T>::new(values.into(), self.nulls(arrays)).with_data_type(arrays[0].data_type().clone()),
        )
    }

    fn bytes<T: ByteArrayType<Offset = i32>>(&self, arrays: &[&dyn Array]) -> Result<ArrayRef> {
        let (mut values, mut lengths) = (Vec::with_capacity(self.steps.len()), vec![0; self.steps.len()]);
        for (batch, steps) in self.legs() {
            let (offsets, source) =
                (arrays[batch].as_bytes::<T>().value_offsets(), arrays[batch].as_bytes::<T>().value_data());
            values.extend(steps.iter().map(|&(row, place)| {
                let value = &source[offsets[row as usize] as usize..offsets[row as usize + 1] as usize];
                lengths[place as usize] = value.len() as u32;
                value
            }));
        }
        let offsets = OffsetBuffer::<i32>::from_lengths(lengths.into_iter().map(|length| length as usize));
        let mut bytes = vec![0; offsets[values.len()] as usize];
        for (values, steps) in values.chunks(64).zip(self.steps.chunks(64)) {
            // A pass without branches lets many waits overlap, where the copies would wait one after another.
            black_box(
                values.iter().fold(0, |all, value| all ^ value.first().unwrap_or(&0) ^ value.last().unwrap_or(&0)),
            );
            for (value, (_, place)) in values.iter().zip(steps) {
                bytes[offsets[*place as usize] as usize..][..value.len()].copy_from_slice(value);
            }
        }
        Ok(Arc::new(GenericByteArray::<T>::try_new(offsets, bytes.into(), self.nulls(arrays))?))
    }

    fn nulls(&self, arrays: &[&dyn Array]) -> Option<NullBuffer> {
        let mut valid = BooleanBufferBuilder::new(self.steps.len());
        valid.append_n(self.steps.len(), true);
        for (nulls, steps) in self.legs().filter_map(|(batch, steps)| Some((arrays[batch].nulls()?, steps))) {
            let missing = steps.iter().filter(|(row, _)| nulls.is_null(*row as usize));
            missing.for_each(|(_, place)| valid.set_bit(*place as usize, false));
        }
        Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0)
    }
}
