//! Allocation that can fail, on huge pages where they pay.

use std::ops::{Deref, DerefMut};

use crate::error::{ErrorDetail, Result, error};

pub(crate) fn out_of_memory(count: usize, item_size: usize) -> ErrorDetail {
    let bytes = count as u128 * item_size as u128;
    error!(Memory, "cannot allocate {bytes} bytes; read a part with `read_slice` or `batches`")
}

/// Asks for huge pages. Faulting in small ones takes most of the time of a large read.
#[cfg(target_os = "linux")]
pub(super) fn advise_huge_pages(start: *mut u8, len: usize) {
    // A multiple of every page size in use, so that the range needs no `sysconf`.
    const PAGE: usize = 64 << 10;
    const WORTHWHILE: usize = 4 << 20;
    if len >= WORTHWHILE {
        let skip = start.addr().wrapping_neg() % PAGE;
        let len = (len - skip) / PAGE * PAGE;
        // SAFETY: this advice changes neither the contents nor the protection of any memory.
        // If it is refused, we only lose speed.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn advise_huge_pages(_start: *mut u8, _len: usize) {}

/// Bytes that start as zeros and are aligned for every element type. Pages that are never written
/// cost no memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    pub fn zeroed(count: usize, item_size: usize) -> Result<Self> {
        let refused = || out_of_memory(count, item_size);
        let len = count.checked_mul(item_size).ok_or_else(refused)?;
        let mut words: Vec<u64> =
            bytemuck::allocation::try_zeroed_vec(len.div_ceil(8)).map_err(|()| refused())?;
        advise_huge_pages(words.as_mut_ptr().cast(), len);
        Ok(Self { words, len })
    }

    /// The bytes as numbers, of which they must be a whole number.
    pub fn values<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self)
    }

    /// Makes room for `count` items, for use as scratch space: what it held is unspecified.
    pub fn reuse(&mut self, count: usize, item_size: usize) -> Result<&mut [u8]> {
        match count.checked_mul(item_size) {
            Some(len) if len <= self.words.len() * 8 => self.len = len,
            _ => {
                *self = Self::default();
                *self = Self::zeroed(count, item_size)?;
            }
        }
        Ok(self)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}
