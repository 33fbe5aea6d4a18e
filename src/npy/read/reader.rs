//! Looking at a header, and then reading all or part of the array.

use std::fmt;
use std::io::Read;

use ndarray::{ArrayRef, Dimension, Order, SliceInfoElem};

use super::reading::{Reading, keep_result};
use super::{BorrowedInput, FromNpy, Input, Query, Wanted};
use crate::budget::Budget;
use crate::element::{Element, read_into};
use crate::engine::Part;
use crate::engine::plan::{Assume, Cast};
use crate::error::{ReadNpyError, Result};
use crate::format::Header;
use crate::npy::AnyArray;
use crate::threads::Threads;

/// Reads an array after looking at its header: all of it, a slice, some rows, a column, or batch
/// after batch. It does the work of `np.load`, with and without `mmap_mode`.
///
/// ```
/// use ndarray::{Array1, Array2, s};
/// use ndnpy::{Cast, NpyReader};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("big.npy");
/// # ndnpy::write_npy(&path, &Array2::<f64>::ones((100, 8)))?;
///
/// let mut npy = NpyReader::open(&path)?.cast(Cast::Lossy);
/// assert_eq!(npy.header().shape(), [100, 8]);
/// let part: Array2<f32> = npy.read_slice(s![10..20, ..;4])?;
/// let last: Array1<f32> = npy.read_slice(s![-1, ..])?;
/// let mut batch = Array2::<f32>::zeros((3, 8));
/// npy.read_rows_into(&[42, 7, 42], &mut batch)?;
/// assert_eq!((part.dim(), last.dim()), ((10, 2), 8));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A reader on a stream gives one read, which takes exactly this array's bytes from the stream. Any
/// other can be asked any number of times.
pub struct NpyReader<R> {
    pub(crate) input: Input<R>,
    pub(crate) query: Query,
}

impl<R: Read> NpyReader<R> {
    /// The dtype, shape and order of the stored array.
    pub fn header(&self) -> &Header {
        &self.query.header
    }

    /// Where the data starts, in bytes from the start of the file.
    pub fn data_offset(&self) -> u64 {
        self.query.data_offset
    }

    /// The dtype, shape and order of what [`field`](Self::field), [`slice`](Self::slice) and
    /// [`order`](Self::order) have selected.
    ///
    /// # Errors
    ///
    /// If the field does not exist, or the slice is out of range.
    pub fn selected_header(&self) -> Result<Header, ReadNpyError> {
        self.query.selected_header().map_err(ReadNpyError::from)
    }

    /// Allows values to be converted as they are read, without a second array: NumPy's `astype`.
    /// The default is [`Cast::Exact`].
    #[must_use]
    pub fn cast(mut self, cast: Cast) -> Self {
        self.query.settings.rules.cast = cast;
        self
    }

    /// Says what an ambiguous dtype means, so that it can be cast: NumPy's `a.view(dtype)`. It does
    /// nothing to other dtypes.
    #[must_use]
    pub fn assume(mut self, assume: Assume) -> Self {
        self.query.assume(assume);
        self
    }

    /// Selects one field of each record by name or title: NumPy's `a["name"]`. Call it again for a
    /// nested field. The axes of a subarray join the shape. A wrong name fails the read.
    #[must_use]
    pub fn field(mut self, name: &str) -> Self {
        self.query.select_field(name);
        self
    }

    /// Selects a slice, to which all later calls then apply. A wrong one fails the read.
    #[must_use]
    pub fn slice(mut self, slice: impl AsRef<[SliceInfoElem]>) -> Self {
        self.query.select_slice(slice.as_ref());
        self
    }

    /// Gives results this order instead of the file's: `np.ascontiguousarray` or `np.asfortranarray`.
    #[must_use]
    pub fn order(mut self, order: Order) -> Self {
        self.query.fortran = Some(order.is_column_major());
        self
    }

    /// Sets the most threads for one read. Zero, the default, means one for each core, up to 16.
    /// Small reads start none: those of less than 16 MiB, unless they take hundreds of scattered
    /// rows from a file or wait for several shards.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.query.settings.threads = Threads(threads);
        self
    }

    /// Caps the bytes that all reads together may produce, for input that you do not trust. A read
    /// that would pass the cap fails before it allocates. Text counts at its stored width. On an
    /// archive member, this takes the place of the archive's cap.
    #[must_use]
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.query.settings.budget = Budget::new(bytes);
        self
    }

    /// Reads the array: NumPy's `np.load`. For an archive member, this checks the CRC.
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::WrongDescriptor`] and then [`ReadNpyError::WrongNdim`] come before any data
    /// is touched, so another type can be tried, even on a stream. Others come if the data is cut
    /// short or damaged, a value does not fit, or memory runs out.
    pub fn read<T: FromNpy>(&mut self) -> Result<T, ReadNpyError> {
        self.get(Wanted::All).map_err(ReadNpyError::from)
    }

    /// Reads the array in whatever dtype it is stored. No cast applies.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read). Of all dtypes, only objects are refused.
    pub fn read_any(&mut self) -> Result<AnyArray, ReadNpyError> {
        self.read()
    }

    /// Reads a slice, given as ndarray's [`s!`](ndarray::s): `np.load(path, mmap_mode="r")[...]`.
    /// On a file, the cost follows the size of the slice. An archive member's CRC is checked if the
    /// slice leaves nothing out; otherwise it is as for [`read_rows`](Self::read_rows).
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::InvalidSlice`] where ndarray would panic; otherwise as [`read`](Self::read).
    pub fn read_slice<T: FromNpy>(
        &mut self,
        slice: impl AsRef<[SliceInfoElem]>,
    ) -> Result<T, ReadNpyError> {
        self.get(Wanted::Slice(slice.as_ref())).map_err(ReadNpyError::from)
    }

    /// Reads the rows with these indices on the first axis, in this order, repeats included:
    /// NumPy's `a[rows]`. A CRC is checked only in a large member that this crate deflated, which has
    /// one for each chunk.
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::InvalidSlice`] for a row that does not exist; otherwise as [`read`](Self::read).
    pub fn read_rows<T: FromNpy>(&mut self, rows: &[usize]) -> Result<T, ReadNpyError> {
        self.get(Wanted::Rows(rows)).map_err(ReadNpyError::from)
    }

    /// Reads the array into an existing array or view, with any strides: `out[...] = np.load(path)`.
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::WrongShape`] if the shapes differ; otherwise as [`read`](Self::read). After
    /// an error in the data, `out` may be partly overwritten.
    pub fn read_into<A: Element, D: Dimension>(
        &mut self,
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get_with(Wanted::All, |part| read_into(part, out)).map_err(ReadNpyError::from)
    }

    /// Reads a slice into an existing array or view.
    ///
    /// # Errors
    ///
    /// As [`read_slice`](Self::read_slice) and [`read_into`](Self::read_into).
    pub fn read_slice_into<A: Element, D: Dimension>(
        &mut self,
        slice: impl AsRef<[SliceInfoElem]>,
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get_with(Wanted::Slice(slice.as_ref()), |part| read_into(part, out))
            .map_err(ReadNpyError::from)
    }

    /// Reads rows, as [`read_rows`](Self::read_rows) does, into an existing array or view.
    ///
    /// # Errors
    ///
    /// As [`read_rows`](Self::read_rows) and [`read_into`](Self::read_into).
    pub fn read_rows_into<A: Element, D: Dimension>(
        &mut self,
        rows: &[usize],
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get_with(Wanted::Rows(rows), |part| read_into(part, out)).map_err(ReadNpyError::from)
    }

    /// A reader with the same input and settings, for the methods that take `self`. What it selects
    /// does not change this one, so several fields or series of batches need only one opening.
    ///
    /// ```
    /// use ndarray::{Array2, s};
    /// use ndnpy::NpyReader;
    ///
    /// let mut npy = NpyReader::open("fixtures/example.npy")?;
    /// for _epoch in 0..2 {
    ///     assert_eq!(npy.by_ref().slice(s![.., ..2]).batches::<Array2<f32>>(2)?.count(), 2);
    /// }
    /// assert_eq!(npy.read::<Array2<f32>>()?.dim(), (4, 3));
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    pub fn by_ref(&mut self) -> NpyReader<BorrowedInput<'_, R>> {
        NpyReader { input: self.input.by_ref(), query: self.query.clone() }
    }

    /// Gives the input back. A stream stands just after the header, or after the array if that has
    /// been read. [`SourceReader`](crate::SourceReader) has an example.
    pub fn into_inner(self) -> R {
        self.input.reader
    }
}

impl<R> NpyReader<R> {
    pub(crate) fn reading<T>(&mut self, work: impl FnOnce(&mut Reading<'_>) -> T) -> T {
        let Self { input, query } = self;
        input.with_source(query.settings.threads, |source, state| {
            work(&mut Reading { query, source, state })
        })
    }

    pub(crate) fn get<T: FromNpy>(&mut self, wanted: Wanted<'_>) -> Result<T> {
        self.get_with(wanted, T::from_part)
    }

    pub(crate) fn get_with<T>(
        &mut self,
        wanted: Wanted<'_>,
        make: impl FnMut(&mut Part<'_>) -> Result<T>,
    ) -> Result<T> {
        self.reading(|reading| keep_result(make, |consume| reading.read(wanted, consume)))
    }
}

impl<R> fmt::Debug for NpyReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.query.fmt(f)
    }
}
