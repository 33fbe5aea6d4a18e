//! A file that is closed while many others are in use, and opened again when it is needed.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::open_file::OpenFile;
use super::{FILE_COST, ReadAt};
use crate::error::{Error, Hint, Result, error};
use crate::sys::file::{SHARED_READS, open_file_limit};
use crate::sys::forks::wait_for_forks;
use crate::sys::{CacheLock, Stamp};

/// Holds the file while it is open. A read keeps its own reference, so closing never disturbs one.
type Slot = CacheLock<Option<Arc<OpenFile>>>;

/// The slots that hold an open file, oldest first.
static OPEN: CacheLock<VecDeque<Weak<Slot>>> = CacheLock::new(VecDeque::new());

/// Every read gives bytes of the version that was first opened, or an error.
pub(crate) struct PooledFile {
    /// Absolute, since the working directory may change.
    path: PathBuf,
    stamp: Stamp,
    slot: Arc<Slot>,
}

impl PooledFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = open_regular(path)?;
        let pooled = Self::new(path, &file)?;
        pooled.adopt(file);
        Ok(pooled)
    }

    /// Remembers which version of the file at `path` the open `file` is.
    pub fn new(path: &Path, file: &File) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, stamp: Stamp::of(file)?, slot: Arc::default() })
    }

    /// Keeps a handle that is already open on that version, so the first read need not open one.
    pub fn adopt(&self, file: File) -> Arc<OpenFile> {
        wait_for_forks();
        let file = Arc::new(OpenFile::new(file));
        {
            let mut slot = self.slot.lock();
            if let Some(earlier) = &*slot {
                return earlier.clone();
            }
            *slot = Some(file.clone());
        }
        let mut open = OPEN.lock();
        open.push_back(Arc::downgrade(&self.slot));
        // The other three quarters of the limit are left to the rest of the program.
        let capacity = (open_file_limit() / 4).max(1);
        if open.len() > capacity {
            open.retain(|slot| slot.strong_count() != 0);
            // Closing several at once keeps that search rare.
            let surplus = open.len().saturating_sub(capacity - capacity / 8);
            open.drain(..surplus)
                .filter_map(|slot| slot.upgrade())
                .for_each(|slot| *slot.lock() = None);
        }
        file
    }

    /// Runs `read`, and then makes sure that it read the right version. `np.save` rewrites a file in
    /// place, so even a handle that stayed open may have given new bytes.
    fn with_file<T>(&self, read: impl FnOnce(&OpenFile) -> io::Result<T>) -> io::Result<T> {
        let open = self.slot.lock().clone();
        let file = match open {
            Some(file) => file,
            None => {
                let file = crate::sys::file::open_without_waiting(&self.path).map_err(|error| {
                    Error::explain_io(error, format_args!("cannot open the file again")).into_io()
                })?;
                check_version(self.stamp.is_reopened_as(&file))?;
                self.adopt(file)
            }
        };
        let outcome = {
            // Without reads by offset, threads would move each other's position.
            let _turn = (!SHARED_READS).then(|| self.slot.lock());
            read(&file)
        };
        check_version(self.stamp.is_unchanged(&file.file)).and(outcome)
    }
}

/// Refuses a FIFO, without waiting for its writer.
pub(crate) fn open_regular(path: &Path) -> Result<File> {
    let file = crate::sys::file::open_without_waiting(path)?;
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    Err(error!(Io, "this is no regular file")
        .with_hint(Hint::Call("`NpyReader::open` reads a stream")))
}

fn check_version(is_same: io::Result<bool>) -> io::Result<()> {
    if is_same? {
        return Ok(());
    }
    Err(error!(Io, "the file was changed or replaced after it was opened; open it again").into_io())
}

impl ReadAt for PooledFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.stamp.len)
    }

    fn version(&self) -> Option<String> {
        self.with_file(|file| Ok(self.stamp.to_text(&file.file))).ok()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.with_file(|file| file.file.fill_at(buffer, offset))
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        self.with_file(|file| file.fill_ranges(ranges))
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        self.with_file(|file| file.npy_fill_cached(ranges))
    }

    fn npy_for_rows(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        let is_warm = self.slot.lock().as_ref().is_some_and(|file| file.is_warm());
        is_warm.then(|| Box::new(CachedRows(self)) as _)
    }

    fn request_cost(&self) -> usize {
        FILE_COST
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self))
    }
}

/// A file whose rows have lately all been cached. The check after each read also catches a file that was
/// cut within a page, whose map gives zeros for the rest of that page.
struct CachedRows<'a>(&'a PooledFile);

impl ReadAt for CachedRows<'_> {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.fill_at(buffer, offset)
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        super::read_at::fill_in_two_rounds(self, ranges)
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        self.0.with_file(|file| match file.copy_from_map(self.0.stamp.len, ranges) {
            true => Ok(Some(Vec::new())),
            false => file.npy_fill_cached(ranges),
        })
    }

    fn request_cost(&self) -> usize {
        0
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::sys::holds_in_child;

    #[test]
    fn a_child_reads_whatever_was_locked_when_it_was_forked() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "data").unwrap();
        let pooled = PooledFile::new(file.path(), file.as_file()).unwrap();
        let reads = || {
            let mut bytes = [0; 4];
            pooled.fill_at(&mut bytes, 0).is_ok() && bytes == *b"data"
        };
        assert!(holds_in_child(|| (OPEN.lock(), pooled.slot.lock()), reads));
    }
}
