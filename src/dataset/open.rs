//! The ways to make a [`Dataset`] of one array.

use std::path::Path;
use std::sync::Arc;

use super::{Dataset, SharedSource};
use crate::engine::{ReadSettings, read_header};
use crate::error::{Error, Place, ReadNpyError, Result, error};
use crate::npy::read::Query;
use crate::source::{PooledFile, ReadAt, Source};
use crate::sys;
use crate::threads::Threads;

impl Dataset {
    /// Opens an NPY file.
    ///
    /// Datasets together keep at most a quarter of the process's limit of files open, and open the
    /// others again as needed. If the file is changed or replaced meanwhile, a read gives either
    /// the old values or an error.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is no regular file, is cut short, or holds objects.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpyError> {
        Self::at_path(path.as_ref(), |file, path| {
            let pooled = PooledFile::new(path, &file)?;
            pooled.adopt(file);
            Whole::shared(pooled, false)
        })
    }

    /// Maps an NPY file into memory, which serves cached rows faster than [`open`](Self::open). It
    /// keeps no file open.
    ///
    /// ```
    /// // SAFETY: nothing writes to this file.
    /// let rows = unsafe { ndnpy::Dataset::map("fixtures/example.npy")? };
    /// assert_eq!(rows.len(), 4);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Safety
    ///
    /// As [`MappedArray::open`](crate::MappedArray::open): nothing may write to the file or shorten
    /// it while it is mapped.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn map<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpyError> {
        Self::at_path(path.as_ref(), |file, _| {
            // SAFETY: the caller has promised what a mapping needs.
            Whole::shared(unsafe { sys::map::Mapping::new(&file, false) }?, false)
        })
    }

    /// Opens an NPY file in any source that is read by offset. As for
    /// [`NpyReader::from_source`](crate::NpyReader::from_source), the source must not change.
    ///
    /// ```
    /// let bytes = std::fs::read("fixtures/example.npy")?;
    /// assert_eq!(ndnpy::Dataset::from_source(bytes)?.shape(), [4, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source fails, or holds no whole array without objects.
    pub fn from_source<S: ReadAt + Send + Sync + 'static>(source: S) -> Result<Self, ReadNpyError> {
        let start = |source| Self::start(source, Place::default(), ReadSettings::default());
        Whole::shared(source, true).and_then(start).map_err(ReadNpyError::from)
    }

    fn at_path(
        path: &Path,
        share: fn(std::fs::File, &Path) -> Result<Arc<dyn SharedSource>>,
    ) -> Result<Self, ReadNpyError> {
        let open = || {
            let file = sys::file::open_without_waiting(path)?;
            if !file.metadata()?.is_file() {
                return Err(error!(
                    Io,
                    "a dataset needs a regular file; `NpyReader` reads a stream"
                ));
            }
            let place = Place { path: Some(path.to_owned()), member: None };
            Self::start(share(file, path)?, place, ReadSettings::default())
        };
        open().map_err(|error: Error| ReadNpyError::from(error.at_path(path)))
    }

    /// A file that no read could get right is refused here, before hours of training depend on it.
    fn start(shared: Arc<dyn SharedSource>, place: Place, settings: ReadSettings) -> Result<Self> {
        let source = shared.source(settings.threads);
        let (header, data_offset) =
            read_header(&source, 0, &settings.budget).map_err(|error| error.at(&place))?;
        let query = Query::new(header, data_offset, place, settings);
        let is_whole =
            query.selection()?.layout().and_then(|_| source.check_reaches(query.data_end()));
        is_whole.map_err(|error| query.explain(&source, error))?;
        Ok(Self::new(shared, query))
    }

    pub(super) fn new(source: Arc<dyn SharedSource>, query: Query) -> Self {
        Self { source, selected: Arc::new(query.header.clone()), query: Arc::new(query) }
    }
}

/// A source that is one NPY file.
struct Whole<S> {
    bytes: S,
    len: u64,
    /// Whether the caller provided the source, so that reads must check that its size is unchanged.
    is_watched: bool,
}

impl<S: ReadAt + Send + Sync + 'static> Whole<S> {
    fn shared(bytes: S, is_watched: bool) -> Result<Arc<dyn SharedSource>> {
        Ok(Arc::new(Self { len: bytes.size()?, bytes, is_watched }))
    }
}

impl<S: ReadAt + Send + Sync> SharedSource for Whole<S> {
    fn source(&self, _threads: Threads) -> Source<'_> {
        if self.is_watched {
            Source::watched(&self.bytes, self.len)
        } else {
            Source::random(&self.bytes, self.len)
        }
    }
}

#[cfg(feature = "npz")]
mod member {
    use std::io::{Read, Seek};
    use std::sync::Arc;

    use super::{Dataset, SharedSource, Source, Threads};
    use crate::error::ReadNpzError;
    use crate::npz::{NpzReader, SharedMember};

    impl<R: Read + Seek + Send + Sync + 'static> NpzReader<R> {
        /// A member as a [`Dataset`], which outlives this reader and starts with its settings. If the
        /// archive came from [`from_bytes`](Self::from_bytes), the member's bytes are copied.
        ///
        /// ```
        /// use ndnpy::{NpzReader, NpzWriter};
        ///
        /// let mut out = NpzWriter::new(Vec::new());
        /// out.add_array("labels", &[3, 1, 4])?;
        /// let labels = NpzReader::from_source(out.finish()?)?.dataset("labels")?;
        /// assert_eq!(labels.read_rows::<Vec<i32>>(&[2, 0])?, [4, 3]);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        ///
        /// If there is no such member, or it is no whole array without objects.
        pub fn dataset(&self, name: &str) -> Result<Dataset, ReadNpzError> {
            self.with_index(name, |index| {
                let member = Arc::new(self.share_member(index)?);
                Dataset::start(member, self.place(Some(index)), self.settings.clone())
            })
        }
    }

    impl SharedSource for SharedMember {
        fn source(&self, threads: Threads) -> Source<'_> {
            Self::source(self, threads)
        }
    }
}
