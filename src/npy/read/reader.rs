//! [`NpyReader`]: opening any NPY file, in whatever a caller has.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Mutex;

use super::{Dataset, Input, Visit, Whole};
use crate::engine::ReadSettings;
use crate::error::{Error, Place, ReadNpyError, Result};
#[cfg(feature = "compressed_npz")]
use crate::source::Gunzip;
use crate::source::{Access, ReadAt, ReadOnce, Seekable, Source, Stream, StreamState};
use crate::threads::lock;

/// Opens any NPY file as a [`Dataset`], which then reads all of it, a slice, some rows, a column, or
/// batch after batch. Together they do the work of `np.load`, with and without `mmap_mode`.
///
/// ```
/// use ndarray::{Array1, Array2, s};
/// use ndnpy::{Cast, NpyReader};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("big.npy");
/// # ndnpy::write_npy(&path, &Array2::<f64>::ones((100, 8)))?;
///
/// let npy = NpyReader::open(&path)?.cast(Cast::Round);
/// assert_eq!(npy.shape(), [100, 8]);
/// let part: Array2<f32> = npy.read_slice(s![10..20, ..;4])?;
/// let last: Array1<f32> = npy.read_slice(s![-1, ..])?;
/// let mut batch = Array2::<f32>::zeros((3, 8));
/// npy.read_rows_into(&[42, 7, 42], &mut batch)?;
/// assert_eq!((part.dim(), last.dim()), ((10, 2), 8));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// These calls read only the header, so they also open a file that holds objects or is still being
/// written. As a type, `NpyReader<R>` is the [`Input`] of a dataset that owns the reader `R`.
pub struct NpyReader<R> {
    held: Mutex<Held<R>>,
    /// Each constructor knows something else about `R`, and so has its own way to make a source of it.
    lend: fn(&mut Held<R>, Visit<'_>),
}

struct Held<R> {
    reader: R,
    stream: StreamState,
    /// Where the NPY file starts in a reader that seeks.
    start: u64,
    /// The size when it was opened, unless it is a stream.
    len: u64,
}

impl<R> Input for NpyReader<R> {
    fn npy_lend(&self, visit: Visit<'_>) {
        (self.lend)(&mut lock(&self.held), visit);
    }
}

impl<R> NpyReader<R> {
    fn hold(reader: R, start: u64, len: u64, lend: fn(&mut Held<R>, Visit<'_>)) -> Self {
        Self { held: Mutex::new(Held { reader, stream: StreamState::default(), start, len }), lend }
    }
}

fn start<I: Input>(input: I) -> Result<Dataset<I>, ReadNpyError> {
    Ok(Dataset::start(input, Place::default(), ReadSettings::default())?)
}

impl NpyReader<File> {
    /// Opens a file, and keeps it open. Reads go by offset, on several threads if they are large, and
    /// follow a log that grows. A FIFO or a device is read as a stream.
    ///
    /// A file that is packed with gzip is unpacked as it is read. A read of the whole array checks
    /// gzip's CRC, and one that goes back starts again from the first byte.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or does not start with a valid header.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Dataset, ReadNpyError> {
        let path = path.as_ref();
        let open = || {
            let (file, len) = open_file(path)?;
            Self::from_file(file, len, path)
        };
        open().map_err(|error: Error| ReadNpyError::from(error.at_path(path)))
    }

    pub(super) fn from_file(file: File, len: Option<u64>, path: &Path) -> Result<Dataset> {
        let place = Place { path: Some(path.to_owned()), member: None };
        match len {
            Some(len) => Dataset::start_file(file, len, place),
            None => {
                Ok(Dataset::start(Self::stream(file), place, ReadSettings::default())?
                    .into_shared())
            }
        }
    }
}

/// Opens a file, and gives its size if it is a regular one.
pub(super) fn open_file(path: &Path) -> Result<(File, Option<u64>)> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok((file, metadata.is_file().then_some(metadata.len())))
}

impl Dataset {
    /// Reads the header of a regular file, which may be packed with gzip.
    pub(super) fn start_file(
        file: impl ReadAt + Send + Sync + 'static,
        len: u64,
        place: Place,
    ) -> Result<Self> {
        let settings = ReadSettings::default();
        let file = std::sync::Arc::new(file);
        let plain = Dataset::start(Whole::new(file.clone(), len), place.clone(), settings.clone());
        #[cfg(feature = "compressed_npz")]
        if plain.is_err() && crate::source::is_gzip(&file) {
            let input = NpyReader::hold(Gunzip::new(file, len), 0, 0, |held, visit| {
                let stream = Stream::new(&mut held.reader, &mut held.stream);
                visit.source(Source::new(&stream, Access::Stream(&stream)));
            });
            return Ok(Dataset::start(input, place, settings)?.into_shared());
        }
        Ok(plain?.into_shared())
    }
}

impl<'a> NpyReader<&'a [u8]> {
    /// Reads the header of a file that is in memory.
    ///
    /// # Errors
    ///
    /// If the bytes do not start with a valid header.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Dataset<&'a [u8]>, ReadNpyError> {
        start(bytes)
    }
}

impl<S: ReadAt> NpyReader<S> {
    /// Reads the header from any source that is read by offset. Later reads fetch only the bytes
    /// that they need, in as few requests as is worthwhile. [`ReadAt`] has an example.
    ///
    /// A source must not change. One whose size has changed gives an error, though a small read from
    /// a large source does not spend a request on asking. Threads take turns at it, which with
    /// [`Dataset::from_source`] they need not.
    ///
    /// # Errors
    ///
    /// If the source fails, or does not start with a valid header.
    pub fn from_source(source: S) -> Result<Dataset<Self>, ReadNpyError> {
        let len = source.size()?;
        start(Self::hold(source, 0, len, |held, visit| {
            visit.source(Source::watched(&held.reader, held.len));
        }))
    }
}

impl<R: Read + Seek> NpyReader<R> {
    /// Reads the header of a file that starts at the reader's position. Later reads seek to the
    /// bytes that they need, as those from a [source](Self::from_source) do, and leave the position
    /// anywhere. The reader needs no buffering.
    ///
    /// ```
    /// use ndnpy::NpyReader;
    ///
    /// let reader = std::io::Cursor::new(std::fs::read("fixtures/example.npy")?);
    /// let last: Vec<f32> = NpyReader::from_seekable(reader)?.read_slice(ndarray::s![-1, ..])?;
    /// assert_eq!(last.len(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the reader fails, or holds no valid header.
    pub fn from_seekable(mut reader: R) -> Result<Dataset<Self>, ReadNpyError> {
        let position = reader.stream_position()?;
        let len = Seekable::new(&mut reader, position).size()?;
        start(Self::hold(reader, position, len, |held, visit| {
            visit.source(Source::watched(&Seekable::new(&mut held.reader, held.start), held.len));
        }))
    }
}

impl<R: Read> NpyReader<R> {
    /// Reads a header from any stream, such as a pipe. It gives one read, which takes exactly this
    /// array's bytes, so with `&mut reader` you can go on with whatever follows. For a reader that can seek,
    /// [`from_seekable`](Self::from_seekable) skips what a slice leaves out.
    ///
    /// ```
    /// use ndnpy::{NpyReader, WriteNpyExt};
    ///
    /// let mut bytes = Vec::new();
    /// [1, 2].write_npy(&mut bytes)?;
    /// bytes.extend(b"the rest");
    ///
    /// let mut stream = &bytes[..];
    /// assert_eq!(NpyReader::new(&mut stream)?.read::<Vec<i32>>()?, [1, 2]);
    /// assert_eq!(stream, b"the rest");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::EndOfStream`] if the stream has no byte left, and another error if it fails
    /// or holds no valid header.
    pub fn new(reader: R) -> Result<Dataset<Self>, ReadNpyError> {
        start(Self::stream(reader))
    }

    fn stream(reader: R) -> Self {
        Self::hold(reader, 0, 0, |held, visit| {
            let mut reader = ReadOnce(&mut held.reader);
            let stream = Stream::new(&mut reader, &mut held.stream);
            visit.source(Source::new(&stream, Access::Stream(&stream)));
        })
    }
}

impl<R> fmt::Debug for NpyReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpyReader").finish_non_exhaustive()
    }
}
