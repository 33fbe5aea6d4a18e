//! The ways to make an [`NpzReader`].

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::NpzReader;
use super::directory::Directory;
use super::storage::{Sharing, Storage};
use crate::engine::ReadSettings;
use crate::error::{Error, ReadNpzError, Result};
use crate::source::{PooledFile, ReadAt, Seekable, Window};
use crate::sys;

impl NpzReader<File> {
    /// Opens an archive. Large members are then read on several threads.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or is no ZIP archive.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpzError> {
        Self::open_as(path.as_ref(), Self::storage_for)
    }

    /// Maps an archive into memory, so that [`view`](Self::view) can lend its members.
    ///
    /// # Safety
    ///
    /// As [`MappedArray::open`](crate::MappedArray::open): nothing may write to the file or shorten
    /// it while it is mapped.
    ///
    /// # Errors
    ///
    /// If the file cannot be mapped, or is no ZIP archive.
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn map<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpzError> {
        Self::open_as(path.as_ref(), |file, _| {
            // SAFETY: the caller has promised what a mapping needs.
            Ok(Storage::Mapped(Arc::new(unsafe { sys::map::Mapping::new(&file, false) }?)))
        })
    }

    pub(super) fn storage_for(file: File, path: &Path) -> Result<Storage<File>> {
        if !sys::file::SHARED_READS {
            return Ok(Storage::Seekable(Arc::new(Seekable::new(file, 0))));
        }
        let sharing = Sharing::File(Arc::new(PooledFile::new(path, &file)?), |file| file);
        Ok(Storage::Direct(file, |file| file, sharing))
    }

    fn open_as(
        path: &Path,
        store: fn(File, &Path) -> Result<Storage<File>>,
    ) -> Result<Self, ReadNpzError> {
        let open = || {
            Ok(Self {
                path: Some(path.to_owned()),
                ..Self::start(store(File::open(path)?, path)?)?
            })
        };
        open().map_err(|error: Error| ReadNpzError::from(error.at_path(path)))
    }
}

impl<B: AsRef<[u8]>> NpzReader<Cursor<B>> {
    /// Opens an archive that is in memory, so that [`view`](Self::view) can lend its members.
    ///
    /// # Errors
    ///
    /// If the bytes are no ZIP archive.
    pub fn from_bytes(bytes: B) -> Result<Self, ReadNpzError> {
        Self::start(Storage::Direct(Cursor::new(bytes), |cursor| cursor, Sharing::Impossible))
            .map_err(ReadNpzError::from)
    }
}

impl<S: ReadAt> NpzReader<Window<Arc<S>>> {
    /// Opens an archive in any source that is read by offset. Only the directory is fetched, and
    /// later what each read needs. As for [`NpyReader::from_source`](crate::NpyReader::from_source),
    /// the source must not change.
    ///
    /// ```
    /// use ndnpy::{NpzReader, NpzWriter};
    ///
    /// let mut out = NpzWriter::new(Vec::new());
    /// out.add_array("step", &7i64)?;
    /// let npz = NpzReader::from_source(out.finish()?)?;
    /// assert_eq!(npz.read::<i64>("step")?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source fails, or holds no ZIP archive.
    pub fn from_source(source: S) -> Result<Self, ReadNpzError> {
        let len = source.size()?;
        let reader = Window::over(Arc::new(source), 0, len);
        let storage =
            Storage::Direct(reader, |reader| reader.inner(), Sharing::Clone(Clone::clone));
        let directory = Directory::read(storage.bytes(), len)?;
        Ok(Self { is_watched: true, ..Self::with_directory(storage, directory) })
    }
}

impl<R: Read + Seek> NpzReader<R> {
    /// Opens an archive in any reader that can seek. It needs no buffering.
    ///
    /// # Errors
    ///
    /// If the reader fails, or holds no ZIP archive.
    pub fn new(reader: R) -> Result<Self, ReadNpzError> {
        Self::start(Storage::Seekable(Arc::new(Seekable::new(reader, 0))))
            .map_err(ReadNpzError::from)
    }

    fn start(storage: Storage<R>) -> Result<Self> {
        let directory = Directory::read(storage.bytes(), storage.size()?)?;
        Ok(Self::with_directory(storage, directory))
    }

    pub(super) fn with_directory(storage: Storage<R>, directory: Directory) -> Self {
        let mut settings = ReadSettings::default();
        settings.share_pickle_allowance();
        Self { storage, directory, is_watched: false, path: None, settings }
    }

    /// Gives the reader back, unless the archive was mapped or a dataset still reads from it.
    pub fn into_inner(self) -> Option<R> {
        self.storage.into_inner()
    }
}
