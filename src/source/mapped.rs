//! A mapped file as a source.

use std::cell::Cell;
use std::io;

use super::ReadAt;
use crate::sys::file::major_faults;
use crate::sys::map::Mapping;

impl ReadAt for Mapping {
    fn size(&self) -> io::Result<u64> {
        self.bytes().size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.bytes().fill_at(buffer, offset)
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        super::read_at::fill_in_two_rounds(self, ranges)
    }

    /// A page that is not cached stops the thread while the system loads it and all around it. The
    /// system does not always tell which pages those are, but it counts such faults. So ranges are
    /// copied until the count rises, and for a while after that the system is asked to prefetch
    /// them instead.
    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        let mut watch = WATCH.get();
        let mut done = 0;
        while done < ranges.len() && watch.to_prefetch == 0 {
            let end = ranges.len().min(done + watch.until_check);
            super::read_at::copy_ranges(self.bytes(), ranges, done..end)?;
            watch.count_copied(end - done);
            done = end;
        }
        for (offset, buffer) in &ranges[done..] {
            self.start_loading(*offset, buffer.len());
        }
        watch.to_prefetch = watch.to_prefetch.saturating_sub(ranges.len() - done);
        WATCH.set(watch);
        Ok(Some((done..ranges.len()).collect()))
    }

    fn request_cost(&self) -> usize {
        0
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self.bytes())
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self))
    }
}

thread_local! {
    /// One for all maps, since a batch may take only a row or two from each shard.
    static WATCH: Cell<FaultWatch> = const { Cell::new(FaultWatch { faults: None, until_check: 0, interval: 1, to_prefetch: 0 }) };
}

#[derive(Clone, Copy)]
struct FaultWatch {
    /// The thread's count of faults when it was last asked for.
    faults: Option<u64>,
    /// The ranges to copy before asking again. The interval grows while all goes well.
    until_check: usize,
    interval: usize,
    /// The ranges that are still to be prefetched, because a recent copy hit a fault.
    to_prefetch: usize,
}

impl FaultWatch {
    fn count_copied(&mut self, ranges: usize) {
        const MAX_INTERVAL: usize = 32;
        const PREFETCHED_AFTER_A_FAULT: usize = 2048;
        self.until_check -= ranges;
        if self.until_check != 0 {
            return;
        }
        let faults = major_faults();
        if self.faults.replace(faults).is_some_and(|before| before != faults) {
            (self.to_prefetch, self.interval) = (PREFETCHED_AFTER_A_FAULT, 1);
        } else {
            self.interval = MAX_INTERVAL.min(2 * self.interval);
        }
        self.until_check = self.interval;
    }
}
