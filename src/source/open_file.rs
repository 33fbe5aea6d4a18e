//! An open file that learns from its reads of scattered rows whether they are cached.
//!
//! A system call for each row takes far longer than the copy. One call can copy a whole batch out of a
//! map, but there a page that is not cached stops the thread, and the disk gets one request at a time.
//! So the map is used only while rows keep turning out to be cached.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::read_at::fill_in_two_rounds;
use super::{FILE_COST, ReadAt};
use crate::sys::file::{major_faults, read_cached, start_loading};
use crate::sys::{CacheLock, GuardedMap};

/// The rows that must be found in the cache, one after the other, before the map is used.
const WARM_AFTER: usize = 1 << 10;
/// Where the file system does not tell, the map is tried again after this many.
const RETRY_AFTER: usize = 32 << 10;

pub(crate) struct OpenFile {
    pub file: File,
    rows_until_warm: AtomicUsize,
    /// Cleared when the file system refuses to read only what is cached.
    tells_cached: AtomicBool,
    map: CacheLock<Option<Arc<GuardedMap>>>,
}

impl OpenFile {
    pub fn new(file: File) -> Self {
        Self {
            file,
            rows_until_warm: WARM_AFTER.into(),
            tells_cached: true.into(),
            map: CacheLock::default(),
        }
    }

    pub fn is_warm(&self) -> bool {
        self.rows_until_warm.load(Relaxed) == 0
    }

    /// Fills all of `ranges`, or says that it has not. The caller must then make sure that the file still
    /// has the length `len`.
    pub fn copy_from_map(&self, len: u64, ranges: &mut [(u64, &mut [u8])]) -> bool {
        // For fewer, the call and the two counts of faults cost more than they save.
        const MIN_RANGES: usize = 8;
        if ranges.len() < MIN_RANGES || !self.is_warm() {
            return false;
        }
        let map = {
            let mut slot = self.map.lock();
            if slot.is_none() {
                *slot = GuardedMap::new(&self.file, len).map(Arc::new);
            }
            slot.clone()
        };
        let faults = major_faults();
        let is_copied = map.is_some_and(|map| map.copy_to(ranges));
        if !is_copied || major_faults() != faults {
            let can_tell = is_copied && self.tells_cached.load(Relaxed);
            self.rows_until_warm.store(if can_tell { WARM_AFTER } else { RETRY_AFTER }, Relaxed);
        }
        is_copied
    }
}

impl ReadAt for OpenFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.fill_at(buffer, offset)
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        fill_in_two_rounds(self, ranges)
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        let told =
            self.tells_cached.load(Relaxed).then(|| read_cached(&self.file, ranges)).flatten();
        let has_missed = told.as_ref().is_some_and(|missed| !missed.is_empty());
        let loading = told.or_else(|| {
            self.tells_cached.store(false, Relaxed);
            start_loading(&self.file, ranges)
        });
        if loading.is_some() {
            // Threads may lose each other's counts, which only delays the map.
            let left = self.rows_until_warm.load(Relaxed);
            let left =
                if has_missed { left.max(WARM_AFTER) } else { left.saturating_sub(ranges.len()) };
            self.rows_until_warm.store(left, Relaxed);
        }
        Ok(loading)
    }

    fn request_cost(&self) -> usize {
        FILE_COST
    }
}
