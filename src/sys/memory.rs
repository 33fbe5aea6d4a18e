//! Allocation that can fail, on huge pages where they pay.

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::slice;

use crate::error::{Error, Hint, Result, error};

pub(crate) fn out_of_memory(count: usize, item_size: usize) -> Error {
    let bytes = count as u128 * item_size as u128;
    error!(Memory, "cannot allocate {bytes} bytes")
        .with_hint(Hint::Call("read a part with `read_slice` or `batches`"))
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

/// Runs `fill` while another thread has the kernel provide the pages of `bytes`. Clearing fresh pages
/// takes as long as a quick writer takes to fill them.
#[cfg(feature = "compressed_npz")]
pub(crate) fn with_prefaulting<T>(bytes: &mut [u8], fill: impl FnOnce(&mut [u8]) -> T) -> T {
    #[cfg(target_os = "linux")]
    if bytes.len() >= 8 << 20 {
        use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
        const STEP: usize = 2 << 20;
        let (start, is_done) = (bytes.as_ptr().addr(), AtomicBool::new(false));
        // `fill` is already at the first page, and two threads that meet at one would both clear it.
        let steps = start.div_ceil(STEP) + 1..(start + bytes.len()) / STEP;
        let prefault = || {
            for step in steps.clone().take_while(|_| !is_done.load(Relaxed)) {
                let address = std::ptr::without_provenance_mut(step * STEP);
                // SAFETY: the range lies within `bytes`, and this advice neither reads nor changes
                // what it holds. If it is refused, as before Linux 5.14, we only lose speed.
                unsafe { libc::madvise(address, STEP, libc::MADV_POPULATE_WRITE) };
            }
        };
        return std::thread::scope(|scope| {
            // Without the thread, we only lose speed.
            let _ = std::thread::Builder::new().spawn_scoped(scope, prefault);
            let result = fill(bytes);
            // After an error, the remaining pages are not needed.
            is_done.store(true, Relaxed);
            result
        });
    }
    fill(bytes)
}

/// Asks for huge pages for a vector that is still growing. The advice covers each page that the
/// allocation touches, because the kernel can only move a mapping that has one advice throughout, and
/// the allocator would otherwise have to copy it.
#[cfg(feature = "pickle")]
pub(crate) fn advise_growing<T>(items: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        // What glibc keeps after the bytes that it hands out.
        const FOOTER: usize = 8;
        let len = items.capacity() * size_of::<T>();
        if len < 2 << 20 {
            return;
        }
        // SAFETY: this only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.max(1) as usize;
        let start: *mut u8 = items.as_mut_ptr().cast();
        let before = start.addr() % page;
        // SAFETY: this advice changes neither the contents nor the protection of any memory, ours or
        // a neighbour's. If it is refused, we only lose speed.
        unsafe {
            libc::madvise(
                start.wrapping_sub(before).cast(),
                before + len + FOOTER,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = items;
}

/// Fails unless `bytes` more could be allocated. Call it before many small allocations, such as
/// strings, each of which would abort the process if it failed. `total` is what all of them take.
pub(crate) fn check_headroom(bytes: usize, total: usize) -> Result<()> {
    // Outside the main thread, glibc gets memory for small allocations in steps of 128 MiB.
    const HEAP_STEP: usize = if cfg!(target_env = "gnu") { 128 << 20 } else { 0 };
    const SMALL: usize = 1 << 20;
    let wanted = bytes.saturating_add(total.saturating_mul(4).min(HEAP_STEP));
    let mut probe: Vec<u8> = Vec::new();
    if total > SMALL && probe.try_reserve_exact(wanted).is_err() {
        return Err(error!(Memory, "memory is running out: cannot allocate {wanted} more bytes"));
    }
    // The optimizer would drop an allocation that nothing uses.
    std::hint::black_box(&probe);
    Ok(())
}

/// Bytes that start as zeros. Pages that are never written cost no memory.
#[derive(Debug)]
pub(crate) struct Buffer {
    /// From the global allocator, with `layout`, unless that has no size. All of it is initialised.
    start: NonNull<u8>,
    layout: Layout,
    len: usize,
}

// SAFETY: this owns its bytes as a `Vec<u8>` would.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Enough for every element type.
    pub const MAX_ALIGN: usize = 8;

    /// Room for `count` items, aligned for every element type.
    pub fn zeroed(count: usize, item_size: usize) -> Result<Self> {
        Self::aligned(count, item_size, Self::MAX_ALIGN)
    }

    /// With just this alignment, so that a `Vec` of a type that has it can take the memory over.
    #[inline]
    pub fn aligned(count: usize, item_size: usize, align: usize) -> Result<Self> {
        let refused = || out_of_memory(count, item_size);
        let len = count.checked_mul(item_size).ok_or_else(refused)?;
        if len == 0 {
            return Ok(Self::default());
        }
        let layout = Layout::from_size_align(len, align).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(refused)?;
        advise_huge_pages(start.as_ptr(), len);
        Ok(Self { start, layout, len })
    }

    /// The bytes as numbers, of which they must be a whole number.
    pub fn values<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self)
    }

    /// Makes room for `count` items, for use as scratch space: what it held is unspecified.
    pub fn reuse(&mut self, count: usize, item_size: usize) -> Result<&mut [u8]> {
        match count.checked_mul(item_size) {
            Some(len) if len <= self.layout.size() => self.len = len,
            _ => {
                // The old memory goes first, so that both are never held at once.
                *self = Self::default();
                *self = Self::zeroed(count, item_size)?;
            }
        }
        Ok(self)
    }

    /// Gives up the memory, if it was allocated just as a `Vec<A>` of its length would be.
    pub(super) fn into_allocation<A>(self) -> Result<(NonNull<A>, usize), Self> {
        let count = self.len.checked_div(size_of::<A>()).unwrap_or(0);
        let is_full = self.len == self.layout.size() && count != 0;
        if is_full && Layout::array::<A>(count) == Ok(self.layout) {
            Ok((std::mem::ManuallyDrop::new(self).start.cast(), count))
        } else {
            Err(self)
        }
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self { start: NonNull::<u64>::dangling().cast(), layout: Layout::new::<[u64; 0]>(), len: 0 }
    }
}

impl Clone for Buffer {
    /// Like a `Vec`, this aborts if memory runs out, since `clone` cannot fail.
    fn clone(&self) -> Self {
        let copy = Self::aligned(self.len, 1, self.layout.align());
        let mut copy = copy.unwrap_or_else(|_| alloc::handle_alloc_error(self.layout));
        copy.copy_from_slice(self);
        copy
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.layout.size() != 0 {
            // SAFETY: the global allocator gave this block for this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `len` never exceeds the allocation, all of which is initialised.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}
