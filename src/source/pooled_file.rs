//! A file that is closed while many others are in use, and opened again when it is needed.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::{FILE_COST, ReadAt};
use crate::error::{Error, error};
use crate::sys::file::{SHARED_READS, Stamp, open_file_limit};
use crate::threads::lock;

/// Holds the file while it is open. A read keeps its own reference, so closing never disturbs one.
type Slot = Mutex<Option<Arc<File>>>;

/// The slots that hold an open file, oldest first.
static OPEN: Mutex<VecDeque<Weak<Slot>>> = Mutex::new(VecDeque::new());

/// Every read gives bytes of the version that was first opened, or an error.
pub(crate) struct PooledFile {
    /// Absolute, since the working directory may change.
    path: PathBuf,
    stamp: Stamp,
    slot: Arc<Slot>,
}

impl PooledFile {
    /// Remembers which version of the file at `path` the open `file` is.
    pub fn new(path: &Path, file: &File) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, stamp: Stamp::of(file)?, slot: Arc::default() })
    }

    /// Keeps a handle that is already open on that version, so the first read need not open one.
    pub fn adopt(&self, file: File) -> Arc<File> {
        let file = Arc::new(file);
        if lock(&self.slot).replace(file.clone()).is_some() {
            return file;
        }
        let mut open = lock(&OPEN);
        open.push_back(Arc::downgrade(&self.slot));
        // The other three quarters of the limit are left to the rest of the program.
        let capacity = (open_file_limit() / 4).max(1);
        if open.len() > capacity {
            open.retain(|slot| slot.strong_count() != 0);
            // Closing several at once keeps that search rare.
            let surplus = open.len().saturating_sub(capacity - capacity / 8);
            open.drain(..surplus)
                .filter_map(|slot| slot.upgrade())
                .for_each(|slot| *lock(&slot) = None);
        }
        file
    }

    /// Runs `read`, and then makes sure that it read the right version. `np.save` rewrites a file in
    /// place, so even a handle that stayed open may have given new bytes.
    fn with_file<T>(&self, read: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        let open = lock(&self.slot).clone();
        let file = match open {
            Some(file) => file,
            None => {
                let file = crate::sys::file::open_without_waiting(&self.path).map_err(|error| {
                    Error::explain_io(error, format_args!("cannot open the file again")).into_io()
                })?;
                self.check_version(&file)?;
                self.adopt(file)
            }
        };
        let outcome = {
            // Without reads by offset, threads would move each other's position.
            let _turn = (!SHARED_READS).then(|| lock(&self.slot));
            read(&file)
        };
        self.check_version(&file).and(outcome)
    }

    fn check_version(&self, file: &File) -> io::Result<()> {
        if Stamp::of(file)? == self.stamp {
            return Ok(());
        }
        Err(error!(Io, "the file was changed or replaced after it was opened; open it again")
            .into_io())
    }
}

impl ReadAt for PooledFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.stamp.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.with_file(|file| file.fill_at(buffer, offset))
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        self.with_file(|file| file.fill_ranges(ranges))
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        self.with_file(|file| file.npy_fill_cached(ranges))
    }

    fn request_cost(&self) -> usize {
        FILE_COST
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self))
    }
}
