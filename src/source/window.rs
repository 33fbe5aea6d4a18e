//! A part of a source, as a source of its own.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::{PooledFile, ReadAt, past_the_end};
use crate::error::{Error, Result, error};
use crate::sys::Plain;

/// A source that can be sent to other threads and kept for any time.
pub(crate) type SharedBytes = Arc<dyn ReadAt + Send + Sync>;

/// A range of the bytes of a [`ReadAt`], as a source of its own. It is also `Read` and `Seek`, and
/// each clone has its own position.
///
/// Use it for an array that lies inside another file, such as a tar archive:
///
/// ```
/// use ndnpy::{Dataset, Window};
///
/// let npy = std::fs::read("fixtures/example.npy")?;
/// let outer = Window::new([b"prefix", &npy[..], b"suffix"].concat())?;
/// assert_eq!(outer.read_range(0, 6)?, b"prefix");
///
/// let inner = outer.part(6, outer.len() - 12)?;
/// assert_eq!(inner.len(), Window::open("fixtures/example.npy")?.len());
/// assert_eq!(Dataset::from_source(inner)?.shape(), [4, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Window<S = SharedBytes> {
    inner: S,
    start: u64,
    len: u64,
    position: u64,
    /// Whether this is an archive member, which the error for an early end then says.
    is_member: bool,
    /// The first bytes, if an earlier request brought them along.
    head: Option<Arc<[u8]>>,
}

impl Window {
    /// All the bytes that `source` has now.
    ///
    /// # Errors
    ///
    /// If the source fails.
    pub fn new(source: impl ReadAt + Send + Sync + 'static) -> io::Result<Self> {
        let len = source.size()?;
        Ok(Window::over(Arc::new(source) as SharedBytes, 0, len))
    }

    /// All of a regular file, which is kept open as by [`Dataset::open`](crate::Dataset::open). If it
    /// is changed or replaced, a read gives either the old bytes or an error.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or is no regular file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let open = || Ok(Self::new(PooledFile::open(path.as_ref())?)?);
        open().map_err(|error: Error| error.at_path(path.as_ref()))
    }

    /// The `len` bytes from `start` on.
    ///
    /// # Errors
    ///
    /// If this window ends before they do.
    pub fn part(&self, start: u64, len: u64) -> io::Result<Self> {
        let end = start.saturating_add(len);
        if end > self.len {
            let cut =
                error!(Truncated, "the file is cut short: it has {} of {end} bytes", self.len);
            return Err(cut.into_io());
        }
        Ok(Self {
            is_member: self.is_member,
            ..Window::over(self.inner.clone(), self.start + start, len)
        })
    }

    /// Copies the `len` bytes from `start` on. The range is checked before memory is taken for it.
    ///
    /// # Errors
    ///
    /// As [`part`](Self::part), and if the source fails or memory runs out.
    pub fn read_range(&self, start: u64, len: u64) -> io::Result<Vec<u8>> {
        Ok(self.part(start, len)?.to_vec()?)
    }
}

impl<S: ReadAt> Window<S> {
    pub(crate) fn to_vec(&self) -> Result<Vec<u8>> {
        let len = usize::try_from(self.len).unwrap_or(usize::MAX);
        Plain::NUMBER.build(len, |bytes| Ok(self.fill_at(bytes, 0)?))
    }
}

#[expect(clippy::len_without_is_empty)]
impl<S> Window<S> {
    /// The number of bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn over(inner: S, start: u64, len: u64) -> Self {
        Self { inner, start, len, position: 0, is_member: false, head: None }
    }

    /// A member of `archive`, whose first bytes are in `head`.
    #[cfg(feature = "npz")]
    pub(crate) fn member(archive: S, start: u64, len: u64, head: &[u8]) -> Self {
        let head = &head[..len.min(head.len() as u64) as usize];
        let head = (!head.is_empty()).then(|| head.into());
        Self { is_member: true, head, ..Self::over(archive, start, len) }
    }

    /// The same window on another handle of the same bytes.
    pub(crate) fn on<T>(&self, inner: T) -> Window<T> {
        Window {
            is_member: self.is_member,
            head: self.head.clone(),
            ..Window::over(inner, self.start, self.len)
        }
    }

    #[cfg(feature = "npz")]
    pub(crate) fn inner(&self) -> &S {
        &self.inner
    }

    #[cfg(feature = "npz")]
    pub(crate) fn start(&self) -> u64 {
        self.start
    }

    /// All the bytes, if the head holds them all.
    fn in_head(&self) -> Option<&[u8]> {
        self.head.as_deref()?.get(..usize::try_from(self.len).ok()?)
    }

    /// Calls `fill` with the offsets of `ranges` moved to where they are in the inner source.
    fn in_inner<T>(
        &self,
        ranges: &mut [(u64, &mut [u8])],
        fill: impl FnOnce(&mut [(u64, &mut [u8])]) -> io::Result<T>,
    ) -> io::Result<T> {
        ranges.iter().try_for_each(|(offset, buffer)| self.check_bounds(*offset, buffer.len()))?;
        ranges.iter_mut().for_each(|(offset, _)| *offset += self.start);
        let outcome = fill(ranges);
        ranges.iter_mut().for_each(|(offset, _)| *offset -= self.start);
        outcome.map_err(|error| self.explain(error))
    }

    /// A window is made only where its source had bytes, so one that ends early has been cut since.
    fn explain(&self, error: io::Error) -> io::Error {
        if self.is_member && error.kind() == io::ErrorKind::UnexpectedEof {
            return error!(Archive, "the archive ends inside the member").into_io();
        }
        error
    }

    fn check_bounds(&self, offset: u64, len: usize) -> io::Result<()> {
        match offset.checked_add(len as u64) {
            Some(end) if end <= self.len => Ok(()),
            _ => Err(past_the_end(offset, len)),
        }
    }
}

impl<S: ReadAt> ReadAt for Window<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn version(&self) -> Option<String> {
        self.inner.version()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.check_bounds(offset, buffer.len())?;
        match self.head.as_deref() {
            Some(head) if offset + buffer.len() as u64 <= head.len() as u64 => {
                head.fill_at(buffer, offset)
            }
            _ => {
                self.inner.fill_at(buffer, self.start + offset).map_err(|error| self.explain(error))
            }
        }
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        if let Some(all) = self.in_head() {
            return all.fill_ranges(ranges);
        }
        self.in_inner(ranges, |ranges| self.inner.fill_ranges(ranges))
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        self.in_inner(ranges, |ranges| self.inner.npy_fill_cached(ranges))
    }

    fn npy_for_rows(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self.on(self.inner.npy_for_rows()?)))
    }

    fn request_cost(&self) -> usize {
        self.inner.request_cost()
    }

    fn packed_size(&self) -> Option<u64> {
        self.inner.packed_size()
    }

    fn in_memory(&self) -> Option<&[u8]> {
        let in_inner =
            || self.inner.in_memory()?.get(self.start as usize..)?.get(..self.len as usize);
        self.in_head().or_else(in_inner)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self.on(self.inner.for_threads()?)))
    }
}

impl<S: ReadAt> Read for Window<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if len != 0 {
            self.fill_at(&mut buffer[..len], self.position)?;
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl<S> Seek for Window<S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.len.checked_add_signed(distance),
        };
        self.position = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl<S> fmt::Debug for Window<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Window");
        out.field("start", &self.start).field("len", &self.len).finish_non_exhaustive()
    }
}
