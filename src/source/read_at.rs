//! The trait for reading by offset, and its impls for files, bytes and pointers.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

use super::BLOCK;
use crate::{interrupt, sys};

/// What a call to the operating system costs, in bytes that could be copied in the same time.
pub(crate) const FILE_COST: usize = 4 << 10;
/// The cost assumed for a source that states none. It suits a disk and a nearby server alike.
pub(crate) const DEFAULT_COST: usize = 64 << 10;

/// A source of bytes that can be read by offset: a file, bytes in memory, an object on a server, or
/// a type of your own.
///
/// [`size`](Self::size) and [`fill_at`](Self::fill_at) are all that an impl needs. The other methods
/// say what kind of source it is, mostly to make it faster. The bytes must not change while a reader has the source.
///
/// ```
/// use std::io;
/// use ndnpy::{NpyReader, ReadAt};
///
/// /// An NPY file behind a prefix of 100 bytes.
/// struct Embedded(Vec<u8>);
///
/// impl ReadAt for Embedded {
///     fn size(&self) -> io::Result<u64> {
///         Ok(self.0.size()? - 100)
///     }
///
///     fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
///         self.0.fill_at(buffer, offset + 100)
///     }
///
///     // The rest is optional.
///     fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
///         // A client of a server would send all these requests at once.
///         ranges.iter_mut().try_for_each(|(offset, buffer)| self.fill_at(buffer, *offset))
///     }
///
///     fn request_cost(&self) -> usize {
///         0
///     }
///
///     fn in_memory(&self) -> Option<&[u8]> {
///         self.0.get(100..)
///     }
///
///     fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
///         Some(Box::new(self))
///     }
/// }
///
/// let source = Embedded([vec![0; 100], std::fs::read("fixtures/example.npy")?].concat());
/// let last: Vec<f32> = NpyReader::from_source(source)?.read_slice(ndarray::s![-1, ..])?;
/// assert_eq!(last.len(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait ReadAt {
    /// The number of bytes.
    ///
    /// # Errors
    ///
    /// If the source fails.
    fn size(&self) -> io::Result<u64>;

    /// Fills all of `buffer` with the bytes from `offset` on.
    ///
    /// # Errors
    ///
    /// If the source fails, and [`ErrorKind::UnexpectedEof`] if it ends too soon.
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    /// Fills each buffer from its offset. A read of a slice or of rows comes as such batches, so a
    /// source that can fetch several ranges at once should do that here.
    ///
    /// # Errors
    ///
    /// As [`fill_at`](Self::fill_at).
    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        ranges.iter_mut().try_for_each(|(offset, buffer)| self.fill_at(buffer, *offset))
    }

    /// Fills those of `ranges` that need no wait, starts loading the others, and returns their
    /// indices. `None` if the source cannot tell them apart, and has done nothing.
    #[doc(hidden)]
    fn npy_fill_cached(&self, _ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// A handle that is quicker for scattered rows, if the source has one at present.
    #[doc(hidden)]
    fn npy_for_rows(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        None
    }

    /// How many bytes take as long to fetch as one more request does. Two ranges with no more than
    /// this between them are read as one. The default is 64 KiB, and a file has 4 KiB.
    fn request_cost(&self) -> usize {
        DEFAULT_COST
    }

    /// Whether an [`NpyAppender`](crate::NpyAppender) may be rewriting the header during a read, as in
    /// a file. A header that does not account for the whole size is then read until it stays the same.
    fn can_grow(&self) -> bool {
        false
    }

    /// The size before unpacking, if the bytes come from a compressed file. The default limit on what
    /// a pickle may grow to goes by that.
    fn packed_size(&self) -> Option<u64> {
        None
    }

    /// Text that tells this version of a file from every other, in any process, if the source keeps
    /// to one version.
    fn version(&self) -> Option<String> {
        None
    }

    /// All the bytes, if they are in memory and can be used where they lie.
    fn in_memory(&self) -> Option<&[u8]> {
        None
    }

    /// A handle for several threads, which then share each large read. A source that is `Sync` can
    /// return `Some(Box::new(self))`. By default, only the calling thread reads.
    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        None
    }
}

/// The bytes to ask of `source` at once: enough that the cost of the request hardly counts.
pub(crate) fn block_size(source: &dyn ReadAt) -> usize {
    source.request_cost().saturating_mul(64).clamp(BLOCK, 8 << 20)
}

/// The error for a read of `len` bytes at `offset` that the source is too short for.
pub(crate) fn past_the_end(offset: u64, len: usize) -> io::Error {
    let end = offset.saturating_add(len as u64);
    io::Error::new(ErrorKind::UnexpectedEof, format!("the source ends before byte {end}"))
}

/// The first round copies the cached ranges and starts loading the others. The second waits for
/// those, which the disk has meanwhile been loading all at once.
pub(super) fn fill_in_two_rounds(
    source: &impl ReadAt,
    ranges: &mut [(u64, &mut [u8])],
) -> io::Result<()> {
    let loading = if ranges.len() > 1 { source.npy_fill_cached(ranges)? } else { None };
    for number in loading.unwrap_or_else(|| (0..ranges.len()).collect()) {
        interrupt::check()?;
        let (offset, buffer) = &mut ranges[number];
        source.fill_at(buffer, *offset)?;
    }
    Ok(())
}

impl ReadAt for File {
    fn size(&self) -> io::Result<u64> {
        sys::file::size(self)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match sys::file::read_at(self, offset, buffer)? {
            len if len == buffer.len() => Ok(()),
            _ => Err(past_the_end(offset, buffer.len())),
        }
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        fill_in_two_rounds(self, ranges)
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        Ok(sys::file::read_cached(self, ranges).or_else(|| sys::file::start_loading(self, ranges)))
    }

    fn request_cost(&self) -> usize {
        FILE_COST
    }

    fn can_grow(&self) -> bool {
        true
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        if sys::file::SHARED_READS { Some(Box::new(self)) } else { None }
    }
}

fn range_of(bytes: &[u8], offset: u64, len: usize) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..len)
}

/// Fills the ranges with these `numbers` from memory.
pub(super) fn copy_ranges(
    bytes: &[u8],
    ranges: &mut [(u64, &mut [u8])],
    numbers: Range<usize>,
) -> io::Result<()> {
    // The processor cannot guess where the next ranges lie, and each would wait for memory.
    const AHEAD: usize = 4;
    for number in numbers {
        if let Some((offset, buffer)) = ranges.get(number + AHEAD) {
            sys::simd::prefetch(range_of(bytes, *offset, buffer.len()).unwrap_or_default());
        }
        let (offset, buffer) = &mut ranges[number];
        bytes.fill_at(buffer, *offset)?;
    }
    Ok(())
}

impl ReadAt for [u8] {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let len = buffer.len();
        buffer
            .copy_from_slice(range_of(self, offset, len).ok_or_else(|| past_the_end(offset, len))?);
        Ok(())
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        copy_ranges(self, ranges, 0..ranges.len())
    }

    fn request_cost(&self) -> usize {
        0
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self))
    }
}

/// Implements the trait for a type by handing every call to another source.
macro_rules! forward {
    ($([$($generics:tt)*] $type:ty, |$this:ident| $inner:expr;)*) => {$(
        impl<$($generics)*> ReadAt for $type {
            fn size(&self) -> io::Result<u64> {
                let $this = self;
                ReadAt::size($inner)
            }

            fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
                let $this = self;
                ReadAt::fill_at($inner, buffer, offset)
            }

            fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
                let $this = self;
                ReadAt::fill_ranges($inner, ranges)
            }

            fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
                let $this = self;
                ReadAt::npy_fill_cached($inner, ranges)
            }

            fn npy_for_rows(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
                let $this = self;
                ReadAt::npy_for_rows($inner)
            }

            fn request_cost(&self) -> usize {
                let $this = self;
                ReadAt::request_cost($inner)
            }

            fn can_grow(&self) -> bool {
                let $this = self;
                ReadAt::can_grow($inner)
            }

            fn packed_size(&self) -> Option<u64> {
                let $this = self;
                ReadAt::packed_size($inner)
            }

            fn version(&self) -> Option<String> {
                let $this = self;
                ReadAt::version($inner)
            }

            fn in_memory(&self) -> Option<&[u8]> {
                let $this = self;
                ReadAt::in_memory($inner)
            }

            fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
                let $this = self;
                ReadAt::for_threads($inner)
            }
        }
    )*};
}
#[cfg(feature = "npz")]
pub(crate) use forward;

forward! {
    [] Vec<u8>, |bytes| bytes.as_slice();
    [B: AsRef<[u8]>] Cursor<B>, |cursor| cursor.get_ref().as_ref();
    [S: ReadAt + ?Sized] &S, |source| &**source;
    [S: ReadAt + ?Sized] &mut S, |source| &**source;
    [S: ReadAt + ?Sized] Box<S>, |source| &**source;
    [S: ReadAt + ?Sized] Arc<S>, |source| &**source;
}
