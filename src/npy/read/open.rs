//! The ways to make an [`NpyReader`].

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::{Input, NpyReader, Query};
use crate::engine::{ReadSettings, read_header};
use crate::error::{Error, Place, ReadNpyError, Result};
use crate::source::{ReadAt, SourceReader};

impl NpyReader<File> {
    /// Opens a file and reads its header. Reads then go by offset, on several threads if they are
    /// large. A FIFO or a device is read as a stream.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or does not start with a valid header.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpyError> {
        let path = path.as_ref();
        let open = || {
            let (file, len) = open_file(path)?;
            Self::from_file(file, len, path)
        };
        open().map_err(|error: Error| ReadNpyError::from(error.at_path(path)))
    }

    pub(super) fn from_file(file: File, len: Option<u64>, path: &Path) -> Result<Self> {
        let input = match len {
            Some(len) => Input::direct(file, len),
            None => Input::stream(file),
        };
        let place = Place { path: Some(path.to_owned()), member: None };
        Self::start(input, place, ReadSettings::default())
    }
}

/// Opens a file, and gives its size if it is a regular one.
pub(super) fn open_file(path: &Path) -> Result<(File, Option<u64>)> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok((file, metadata.is_file().then_some(metadata.len())))
}

impl<'a> NpyReader<&'a [u8]> {
    /// Reads the header of a file that is in memory.
    ///
    /// # Errors
    ///
    /// If the bytes do not start with a valid header.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, ReadNpyError> {
        Self::from_input(Input::direct(bytes, bytes.len() as u64))
    }
}

impl<S: ReadAt> NpyReader<SourceReader<S>> {
    /// Reads the header from any source that is read by offset. Later reads fetch only the bytes
    /// that they need, in as few requests as is worthwhile. [`ReadAt`] has an example.
    ///
    /// A source must not change. One whose size has changed gives an error, though a small read from
    /// a large source does not spend a request on asking.
    ///
    /// # Errors
    ///
    /// If the source fails, or does not start with a valid header.
    pub fn from_source(source: S) -> Result<Self, ReadNpyError> {
        Self::from_input(Input::source(source)?)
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
    pub fn from_seekable(reader: R) -> Result<Self, ReadNpyError> {
        Self::from_input(Input::seekable(reader)?)
    }
}

impl<R: Read> NpyReader<R> {
    /// Reads a header from any stream, such as a pipe. A read takes exactly this array's bytes, so
    /// with `&mut reader` you can go on with whatever follows. For a reader that can seek,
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
    #[inline]
    pub fn new(reader: R) -> Result<Self, ReadNpyError> {
        Self::from_input(Input::stream(reader))
    }

    #[inline]
    fn from_input(input: Input<R>) -> Result<Self, ReadNpyError> {
        Self::start(input, Place::default(), ReadSettings::default()).map_err(ReadNpyError::from)
    }

    // For a small array, moving a reader from call to call takes a tenth of the time.
    #[inline]
    pub(crate) fn start(mut input: Input<R>, place: Place, settings: ReadSettings) -> Result<Self> {
        let (header, data_offset) = input
            .with_source(settings.threads, |source, _| read_header(&source, 0, &settings.budget))
            .map_err(|error| error.at(&place))?;
        Ok(Self { input, query: Query::new(header, data_offset, place, settings) })
    }
}
