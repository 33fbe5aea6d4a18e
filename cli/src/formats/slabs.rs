//! Data that must be decoded, as a source that decodes and keeps one slab of it at a time.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use ndnpy::ReadAt;

use crate::Result;
use crate::error::{catch_panic, for_library};

/// The bytes that a slab has if nothing speaks against it.
const USUAL_LEN: usize = 1 << 20;
/// The bytes that a slab may grow to so that it holds whole chunks.
const MAX_LEN: usize = 256 << 20;

/// Fills a zeroed buffer with the items in a range of each axis, in C order.
type Decode = Box<dyn Fn(&[Range<usize>], &mut [u8]) -> Result<()> + Send + Sync>;

/// A slab has one index of each axis before `axis`, `step` indices of that, and all of the rest. So
/// it is one run of the data.
pub struct Slabs {
    shape: Vec<usize>,
    axis: usize,
    step: usize,
    /// The bytes for one index of `axis`.
    row_len: usize,
    decode: Decode,
    /// The offset and the bytes of the latest slab.
    latest: Mutex<(u64, Vec<u8>)>,
}

impl Slabs {
    /// `chunk` is the shape of the pieces that the format decodes as a whole. The array's size must
    /// not overflow, which making its header has shown.
    pub fn new(
        shape: &[usize],
        chunk: &[usize],
        item_size: usize,
        decode: impl Fn(&[Range<usize>], &mut [u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let row_len = |axis: usize| item_size * shape.iter().skip(axis + 1).product::<usize>();
        let chunk_rows = |axis: usize| chunk.get(axis).map_or(1, |&len| len.max(1));
        // Going on to the next axis would cut through chunks, which are then decoded repeatedly.
        let limit = |axis: usize| if chunk_rows(axis) > 1 { MAX_LEN } else { USUAL_LEN };
        let last = shape.len().saturating_sub(1);
        let axis = (0..last).find(|&axis| row_len(axis) <= limit(axis)).unwrap_or(last);
        let row_len = row_len(axis).max(1);
        let step = (USUAL_LEN / row_len).max(1).next_multiple_of(chunk_rows(axis));
        let step = step.min((MAX_LEN / row_len).max(1));
        let (shape, decode) = (shape.to_vec(), Box::new(decode));
        Self { shape, axis, step, row_len, decode, latest: Mutex::default() }
    }

    /// For a format that can decode any run of items.
    pub fn flat(
        len: usize,
        item_size: usize,
        decode: impl Fn(Range<usize>, &mut [u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(&[len], &[], item_size, move |ranges, out| decode(ranges[0].clone(), out))
    }

    /// Decodes the slab that holds the byte at `offset`, and returns where that slab starts.
    fn load(&self, offset: u64, bytes: &mut Vec<u8>) -> Result<u64> {
        let mut ranges: Vec<Range<usize>> = self.shape.iter().map(|&len| 0..len).collect();
        let row = (offset / self.row_len as u64) as usize;
        let (mut first_row, mut rows) = (row, 1);
        if let Some(&len) = self.shape.get(self.axis) {
            let start = row % len / self.step * self.step;
            ranges[self.axis] = start..len.min(start + self.step);
            (first_row, rows) = (row - row % len + start, ranges[self.axis].len());
            let mut outer = row / len;
            for axis in (0..self.axis).rev() {
                let index = outer % self.shape[axis];
                ranges[axis] = index..index + 1;
                outer /= self.shape[axis];
            }
        }
        bytes.clear();
        bytes.try_reserve_exact(rows * self.row_len)?;
        bytes.resize(rows * self.row_len, 0);
        catch_panic(|| (self.decode)(&ranges, bytes)).inspect_err(|_| bytes.clear())?;
        Ok(first_row as u64 * self.row_len as u64)
    }
}

impl ReadAt for Slabs {
    fn size(&self) -> io::Result<u64> {
        let rows: usize = self.shape.iter().take(self.axis + 1).product();
        Ok(rows as u64 * self.row_len as u64)
    }

    fn fill_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let (start, bytes) = &mut *self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        while !buffer.is_empty() {
            if !(*start..*start + bytes.len() as u64).contains(&offset) {
                *start = self.load(offset, bytes).map_err(for_library)?;
            }
            let available = &bytes[(offset - *start) as usize..];
            let (now, later) = buffer.split_at_mut(available.len().min(buffer.len()));
            now.copy_from_slice(&available[..now.len()]);
            offset += now.len() as u64;
            buffer = later;
        }
        Ok(())
    }

    fn request_cost(&self) -> usize {
        0
    }
}
