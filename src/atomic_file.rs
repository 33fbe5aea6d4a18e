//! Saving any bytes all or nothing, in the way that arrays are saved.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sys::file::open_file_limit;
use crate::sys::{Existing, PendingFile, Wait};
use crate::threads;

/// A file that is saved all or nothing, as [`write_npy`](crate::write_npy) saves an array. Use it
/// for several arrays in one file, or for the other files of a checkpoint.
///
/// The path keeps its old contents until [`finish`](Self::finish), and for good if this is dropped
/// first. Writes are not buffered.
///
/// ```
/// use ndnpy::{AtomicFile, WriteNpyExt};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("two.npy");
///
/// let mut file = AtomicFile::create(&path)?;
/// [1, 2].write_npy(&mut file)?;
/// [3].write_npy(&mut file)?;
/// assert!(!path.exists());
/// file.finish()?;
/// assert_eq!(ndnpy::read_npy::<_, Vec<i32>>(&path)?, [1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is saved until `finish` is called"]
pub struct AtomicFile {
    pending: PendingFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a file that will replace any at `path`, and keep its permissions.
    ///
    /// # Errors
    ///
    /// If the file is read-only, or no file can be made in its folder.
    pub fn create<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let path = path.as_ref();
        let pending = PendingFile::create(path, Existing::Replace, Wait::default());
        Ok(Self { pending: pending.map_err(|error| at_path(error, path))?, path: path.to_owned() })
    }

    /// Sets whether [`finish`](Self::finish) waits for the disk, as
    /// [`WriteOptions::sync`](crate::WriteOptions::sync) does. By default it waits if it replaces
    /// a file.
    pub fn sync(mut self, sync: bool) -> Self {
        self.pending.wait = Wait::from_sync(sync);
        self
    }

    /// Puts what was written in place of the old file.
    ///
    /// # Errors
    ///
    /// If the disk fails, or the file cannot be renamed. The old file is then unchanged.
    pub fn finish(self) -> io::Result<()> {
        self.pending.publish().map_err(|error| at_path(error, &self.path))
    }

    /// Finishes each of `files` in order, but waits for the disk for many of them at once.
    ///
    /// It takes at most 64 from the iterator before it finishes those, so one that makes the files
    /// as it goes can be of any length.
    ///
    /// ```
    /// use ndnpy::{AtomicFile, WriteNpyExt};
    /// # let folder = tempfile::tempdir()?;
    ///
    /// let mut files = Vec::new();
    /// for number in 0..10 {
    ///     let mut file = AtomicFile::create(folder.path().join(format!("{number}.npy")))?;
    ///     number.write_npy(&mut file)?;
    ///     files.push(file);
    /// }
    /// AtomicFile::finish_all(files)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`finish`](Self::finish), for the first file that fails. Those before it are saved, and
    /// the paths of the others are unchanged.
    pub fn finish_all<I: IntoIterator<Item = Self>>(files: I) -> io::Result<()> {
        let (mut files, at_once) = (files.into_iter().fuse(), (open_file_limit() / 8).clamp(1, 64));
        loop {
            let group: Vec<Self> = files.by_ref().take(at_once).collect();
            if group.is_empty() {
                return Ok(());
            }
            finish_group(group)?;
        }
    }
}

fn finish_group(files: Vec<AtomicFile>) -> Result<()> {
    // The threads only wait, so the number of cores does not matter.
    const MAX_THREADS: usize = 32;
    let threads_for = |count: usize| count.min(MAX_THREADS);
    let waiting = files.iter().filter(|file| file.pending.waits()).count();
    let mut files: Vec<_> = files.into_iter().map(|file| (file, Ok(()))).collect();
    threads::for_each(
        threads_for(waiting),
        &mut files.iter_mut(),
        &|(file, settled), (): &mut ()| {
            *settled = file.pending.settle();
            Ok(())
        },
    )?;

    let mut renamed = Vec::new();
    let outcome = files.into_iter().try_for_each(|(mut file, settled)| {
        settled.and_then(|()| file.pending.rename()).map_err(|error| error.at_path(&file.path))?;
        if file.pending.wait == Wait::Always {
            renamed.push(file);
        }
        Ok(())
    });
    let synced =
        threads::for_each(threads_for(renamed.len()), &mut renamed.iter(), &|file, (): &mut ()| {
            file.pending.sync_name().map_err(|error| error.at_path(&file.path))
        });
    outcome.and(synced)
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.pending).write(bytes).map_err(|error| at_path(error.into(), &self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn at_path(error: Error, path: &Path) -> io::Error {
    error.at_path(path).into()
}
