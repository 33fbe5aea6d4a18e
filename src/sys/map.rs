//! Memory-mapped files.

use std::fs::File;
use std::ops::Range;
use std::ptr::NonNull;
use std::{io, slice};

use memmap2::{MmapOptions, MmapRaw};

use super::Plain;
use crate::error::Result;

/// A whole file in memory.
#[derive(Debug)]
pub(crate) struct Mapping {
    map: MmapRaw,
    writable: bool,
}

impl Mapping {
    /// # Safety
    ///
    /// Nothing else may write to the file or shorten it while it is mapped. If the mapping is
    /// writable, nothing else may map the file either.
    pub unsafe fn new(file: &File, writable: bool) -> io::Result<Self> {
        let map = match writable {
            true => MmapOptions::new().map_raw(file)?,
            false => MmapOptions::new().map_raw_read_only(file)?,
        };
        Ok(Self { map, writable })
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the map lives as long as `self`, and the caller of `new` vouched for its contents.
        unsafe { slice::from_raw_parts(self.map.as_ptr(), self.map.len()) }
    }

    /// Asks the system to load the pages of a range, without waiting for them.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn start_loading(&self, offset: u64, len: usize) {
        #[cfg(unix)]
        if offset.saturating_add(len as u64) <= self.map.len() as u64 {
            // It is only a hint, so a refusal costs nothing but speed.
            let _ = self.map.advise_range(memmap2::Advice::WillNeed, offset as usize, len);
        }
    }

    /// Checks once that `range` holds valid elements.
    pub fn into_elements<A>(self, range: Range<usize>, plain: Plain<A>) -> Result<Mapped<A>> {
        let len = plain.cast(&self.bytes()[range.clone()])?.len();
        let start = NonNull::new(self.map.as_mut_ptr().wrapping_add(range.start).cast());
        let start = start.filter(|_| len != 0).unwrap_or(NonNull::dangling());
        Ok(Mapped { mapping: self, elements: NonNull::slice_from_raw_parts(start, len) })
    }
}

/// Valid, aligned elements inside a mapping that nothing else looks at.
#[derive(Debug)]
pub(crate) struct Mapped<A> {
    mapping: Mapping,
    elements: NonNull<[A]>,
}

// SAFETY: this owns its elements as a `Box<[A]>` would.
unsafe impl<A: Send> Send for Mapped<A> {}
// SAFETY: as above.
unsafe impl<A: Sync> Sync for Mapped<A> {}

impl<A> Mapped<A> {
    pub fn elements(&self) -> &[A] {
        // SAFETY: `into_elements` checked them, and the mapping neither moves nor ends before `self`.
        unsafe { self.elements.as_ref() }
    }

    pub fn elements_mut(&mut self) -> &mut [A] {
        assert!(self.mapping.writable);
        // SAFETY: as in `elements`; the pages are writable, and `self` is borrowed exclusively.
        unsafe { self.elements.as_mut() }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.mapping.map.flush()
    }
}
