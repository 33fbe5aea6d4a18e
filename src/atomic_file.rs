//! Saving any bytes all or nothing, in the way that arrays are saved.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::sys::{Existing, PendingFile};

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
/// let mut file = AtomicFile::create(&path)?.sync(true);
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
    file: File,
    pending: PendingFile,
    path: PathBuf,
    sync: bool,
}

impl AtomicFile {
    /// Starts a file that will replace any at `path`, and keep its permissions.
    ///
    /// # Errors
    ///
    /// If the file is read-only, or no file can be made in its folder.
    pub fn create<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let path = path.as_ref();
        let (file, pending) =
            PendingFile::create(path, Existing::Replace).map_err(|error| at_path(error, path))?;
        Ok(Self { file, pending, path: path.to_owned(), sync: false })
    }

    /// Makes [`finish`](Self::finish) wait until the file is on the disk, as
    /// [`WriteOptions::sync`](crate::WriteOptions::sync) does.
    pub fn sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Puts what was written in place of the old file.
    ///
    /// # Errors
    ///
    /// If the file cannot be closed or renamed. The old file is then unchanged.
    pub fn finish(self) -> io::Result<()> {
        self.pending.publish(&self.file, self.sync).map_err(|error| at_path(error, &self.path))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| at_path(error.into(), &self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn at_path(error: Error, path: &Path) -> io::Error {
    error.at_path(path).into()
}
