//! The public interface for writing an archive.

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::Compression;
use super::archive::Archive;
use crate::error::{ErrorDetail, Place, Result, WriteNpzError};
use crate::npy::{WriteNpyExt, WriteOptions};
use crate::sys::{Existing, PendingFile};
use crate::threads::Threads;

/// Writes arrays into an NPZ archive: NumPy's `np.savez` and `np.savez_compressed`.
///
/// The same arrays give the same bytes on every run and for any number of threads. Members may be
/// of any size. After a failed call the archive has the members that it had before, and can go on.
///
/// ```
/// use ndarray::array;
/// use ndnpy::{Compression, NpzWriter};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.npz");
///
/// let mut out = NpzWriter::create(&path)?.compression(Compression::deflate());
/// out.add_array("w", &array![[1f32, 2.0], [3.0, 4.0]])?;
/// out.add_array("classes", &["cat", "dog"])?;
/// out.add_array("step", &7i64)?;
/// out.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NpzWriter<W: Write> {
    /// `None` once finished.
    open: Option<(W, Archive)>,
}

const OPEN: &str = "only `finish` and `drop` close a writer";

impl NpzWriter<File> {
    /// Starts an archive that takes the name `path` when [`finish`](Self::finish) succeeds. Until
    /// then, and if it is dropped unfinished, a file with that name stays as it is.
    ///
    /// # Errors
    ///
    /// If the file is read-only, or no file can be made in its folder.
    pub fn create<P: AsRef<Path>>(path: P) -> Result<Self, WriteNpzError> {
        let place = Place { path: Some(path.as_ref().to_owned()), member: None };
        let create = || {
            let (file, pending) = PendingFile::create(path.as_ref(), Existing::Replace)?;
            Ok((file.try_clone()?, (file, pending)))
        };
        let (writer, target) =
            create().map_err(|e: ErrorDetail| WriteNpzError::new(e.at(&place)))?;
        Ok(Self { open: Some((writer, Archive::new(Some(target), place))) })
    }

    /// Makes [`finish`](Self::finish) wait until a file from [`create`](Self::create) is on the
    /// disk, as [`WriteOptions::sync`] does.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        self.archive().sync = sync;
        self
    }
}

impl<W: Write> NpzWriter<W> {
    /// Starts an archive of stored members in any writer, which needs neither `Seek` nor buffering.
    /// Sizes follow each member, as when NumPy writes to a pipe. Dropping it finishes the archive,
    /// but cannot report an error.
    pub fn new(writer: W) -> Self {
        Self { open: Some((writer, Archive::new(None, Place::default()))) }
    }

    /// As [`new`](Self::new), with [`Compression::deflate`].
    #[cfg(feature = "compressed_npz")]
    pub fn new_compressed(writer: W) -> Self {
        Self::new(writer).compression(Compression::deflate())
    }

    /// Sets how the members that are added from now on are compressed.
    #[must_use]
    pub fn compression(mut self, compression: Compression) -> Self {
        self.archive().compression = compression;
        self
    }

    /// Sets the most threads for one member. Zero, the default, means one for each core, up to 16.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.archive().threads = Threads(threads);
        self
    }

    /// Adds an array, a slice, a scalar or a string. As in NumPy, `.npy` is always added to the name.
    ///
    /// # Errors
    ///
    /// If the name is taken, the writer fails, or a value does not fit a stated dtype.
    pub fn add_array<N, T>(&mut self, name: N, array: &T) -> Result<(), WriteNpzError>
    where
        N: Into<String>,
        T: WriteNpyExt + ?Sized,
    {
        self.add_array_with(name, array, &WriteOptions::new())
    }

    /// Adds an array in another dtype, byte order or memory order.
    ///
    /// # Errors
    ///
    /// As [`add_array`](Self::add_array) and [`WriteOptions::write`].
    pub fn add_array_with<N, T>(
        &mut self,
        name: N,
        array: &T,
        options: &WriteOptions,
    ) -> Result<(), WriteNpzError>
    where
        N: Into<String>,
        T: WriteNpyExt + ?Sized,
    {
        let (writer, archive) = self.open.as_mut().expect(OPEN);
        archive
            .add_array(writer, name.into() + ".npy", options, &|consume| array.npy_values(consume))
    }

    /// Adds any other file, under exactly this name: Python's `ZipFile.writestr`.
    ///
    /// # Errors
    ///
    /// If the name is taken, or the reader or the writer fails.
    pub fn add_file<N: Into<String>, R: Read>(
        &mut self,
        file_name: N,
        mut contents: R,
    ) -> Result<(), WriteNpzError> {
        let (writer, archive) = self.open.as_mut().expect(OPEN);
        archive.add_file(writer, file_name.into(), &mut contents)
    }

    /// Completes the archive, flushes it, and gives the writer back.
    ///
    /// # Errors
    ///
    /// If the writer fails, or the file cannot take its name.
    pub fn finish(mut self) -> Result<W, WriteNpzError> {
        let (mut writer, archive) = self.open.take().expect(OPEN);
        archive.finish(&mut writer).map(|()| writer)
    }

    fn archive(&mut self) -> &mut Archive {
        &mut self.open.as_mut().expect(OPEN).1
    }
}

impl<W: Write> Drop for NpzWriter<W> {
    fn drop(&mut self) {
        if let Some((mut writer, archive)) =
            self.open.take().filter(|(_, archive)| archive.target.is_none())
        {
            let _ = archive.finish(&mut writer);
        }
    }
}

impl<W: Write> fmt::Debug for NpzWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("NpzWriter");
        if let Some((_, archive)) = &self.open {
            out.field("path", &archive.place.path).field("compression", &archive.compression);
        }
        out.finish_non_exhaustive()
    }
}
