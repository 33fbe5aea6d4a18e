//! Filling a `Vec` of any type from several threads.

use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::memory::{advise_huge_pages, out_of_memory};
use crate::error::Result;

/// A stretch of a vector's capacity, filled from its front.
pub(crate) struct Slots<'a, T> {
    free: &'a mut [MaybeUninit<T>],
    /// The indices in the vector that this has filled. `free` starts where they end.
    filled: Range<usize>,
    all_filled: &'a Mutex<Vec<Range<usize>>>,
}

impl<'a, T> Slots<'a, T> {
    /// Hands the next `len` slots to someone else.
    pub fn split_off(&mut self, len: usize) -> Slots<'a, T> {
        let (front, rest) = mem::take(&mut self.free).split_at_mut(len);
        let end = self.filled.end + len;
        self.free = rest;
        let filled = mem::replace(&mut self.filled, end..end);
        Slots { free: front, filled, all_filled: self.all_filled }
    }

    /// Fills slots until the values end or one is an error, which comes back with its number.
    #[inline]
    pub fn extend<E>(
        &mut self,
        values: impl Iterator<Item = Result<T, E>>,
    ) -> Result<(), (usize, E)> {
        let mut done = 0;
        let outcome = self.free.iter_mut().zip(values).try_for_each(|(slot, value)| {
            slot.write(value?);
            done += 1;
            Ok(())
        });
        self.free = &mut mem::take(&mut self.free)[done..];
        self.filled.end += done;
        outcome.map_err(|error| (done, error))
    }
}

impl<T> Drop for Slots<'_, T> {
    fn drop(&mut self) {
        self.all_filled.lock().unwrap_or_else(PoisonError::into_inner).push(self.filled.clone());
    }
}

/// Makes a vector of the `len` values that `fill` puts into its slots.
pub(crate) fn build_vec<T>(
    len: usize,
    fill: impl FnOnce(Slots<'_, T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut values: Vec<T> = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory(len, size_of::<T>()))?;
    let spare = &mut values.spare_capacity_mut()[..len];
    advise_huge_pages(spare.as_mut_ptr().cast(), size_of_val(spare));

    let all_filled = Mutex::new(Vec::new());
    let outcome = fill(Slots { free: spare, filled: 0..0, all_filled: &all_filled });
    let filled = all_filled.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Err(error) = outcome {
        for index in filled.into_iter().flatten() {
            // SAFETY: the ranges are disjoint and hold only written slots.
            unsafe { values.spare_capacity_mut()[index].assume_init_drop() };
        }
        return Err(error);
    }
    assert_eq!(filled.iter().map(Range::len).sum::<usize>(), len, "slots were left empty");
    // SAFETY: disjoint written ranges within `0..len` that add up to `len` cover all of it.
    unsafe { values.set_len(len) };
    Ok(values)
}
