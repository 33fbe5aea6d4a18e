//! The one handle on a stored array, and its reads.

use std::fmt;
use std::sync::Arc;

use ndarray::{ArrayViewMutD, Order, SliceInfoElem};

use super::reading::{ReadState, Reading, keep_result, read_first_header};
use super::{Destination, FromNpy, Input, Query, Visit, Wanted};
use crate::budget::Budget;
use crate::element::{Element, read_into};
use crate::engine::plan::{Assume, Cast};
use crate::engine::{Part, ReadSettings};
use crate::error::{Place, ReadNpyError, Result};
use crate::format::{DType, Header};
use crate::threads::Threads;

/// An array that stays where it is, and gives rows, slices, fields or all of itself on demand. It may
/// lie in a file, a map, an archive, any [`ReadAt`](crate::ReadAt), a stream, or many of those joined.
///
/// Cloning is cheap and reads take `&self`, so any number of threads can share one.
///
/// ```
/// use ndarray::{Array1, Array2, s};
/// use ndnpy::{Assume, Cast, Dataset, Order, WriteNpyExt};
///
/// let shard = Dataset::open("fixtures/example.npy")?;
/// let train = Dataset::concat([shard.clone(), shard])?.cast(Cast::Lossless);
/// assert_eq!((train.shape(), train.len(), train.is_empty()), (&[8, 3][..], 8, false));
///
/// // Shuffled rows, into one buffer or into a new array.
/// let mut batch = Array2::<f64>::zeros((2, 3));
/// train.read_rows_into(&[7, 3], &mut batch)?;
/// assert_eq!(batch, train.read_rows::<Array2<f64>>(&[3, 3])?);
///
/// // Slices, and all of it piece by piece.
/// train.read_slice_into(s![..2, ..], &mut batch)?;
/// let mut column: Array1<f64> = train.read_slice(s![.., 0])?;
/// assert_eq!(train.batches::<Array2<f64>>(5)?.count(), 2);
/// assert_eq!(train.blocks::<Array2<f64>>(6)?.count(), 4);
///
/// // A selection and its settings belong to one clone.
/// let last = train.clone().slice(s![.., -1]).order(Order::C);
/// let last = last.assume(Assume::BFloat16).threads(1).max_bytes(1 << 20);
/// assert_eq!(last.header().shape(), [8, 3]);
/// assert_eq!(last.selected_header()?.shape(), [8]);
/// assert_eq!(last.read::<ndnpy::AnyArray>()?.dtype(), last.dtype());
/// last.read_into(&mut column)?;
/// assert_eq!(column, last.read::<Array1<f64>>()?);
///
/// // The shards as one file.
/// let mut file = Vec::new();
/// train.into_lazy().write_npy(&mut file)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The type parameter matters only where the input is borrowed or belongs to one thread, as from
/// [`NpyReader::new`](crate::NpyReader::new) and [`NpyReader::from_bytes`](crate::NpyReader::from_bytes).
pub struct Dataset<I: ?Sized = dyn Input + Send + Sync> {
    shared: Arc<Shared<I>>,
    pub(crate) query: Arc<Query>,
}

/// What the clones of a dataset have in common.
struct Shared<I: ?Sized> {
    state: ReadState,
    input: I,
}

impl<I: Input> Dataset<I> {
    pub(crate) fn new(input: I, query: Query) -> Self {
        Self {
            shared: Arc::new(Shared { state: ReadState::default(), input }),
            query: Arc::new(query),
        }
    }

    /// Reads the header at the start of `input`.
    pub(crate) fn start(input: I, place: Place, settings: ReadSettings) -> Result<Self> {
        let query = read_first_header(&input, place, settings, cfg!(feature = "pickle"))?;
        Ok(Self::new(input, query))
    }

    #[cfg(feature = "npz")]
    pub(crate) fn input(&self) -> &I {
        &self.shared.input
    }

    #[cfg(feature = "npz")]
    pub(crate) fn erased<'a>(self) -> Dataset<dyn Input + 'a>
    where
        I: 'a,
    {
        Dataset { shared: self.shared, query: self.query }
    }

    /// The same dataset without its type parameter, to be joined or stored with others.
    pub fn into_shared(self) -> Dataset
    where
        I: Send + Sync + 'static,
    {
        Dataset { shared: self.shared, query: self.query }
    }
}

impl<I: Input + ?Sized> Dataset<I> {
    /// The dtype, shape and order of the stored array. Joined shards count as one in C order.
    pub fn header(&self) -> &Header {
        &self.query.header
    }

    /// Where the data starts, in bytes from the start of the file.
    pub fn data_offset(&self) -> u64 {
        self.query.data_offset
    }

    /// Text that tells the version of the file that this reads from every other, so that another
    /// process can make sure that it has opened the same. Files from [`open`](Dataset::open), members
    /// from `NpzReader::dataset` and remote files have one, and joins do not.
    ///
    /// ```
    /// let open = || ndnpy::Dataset::open("fixtures/example.npy");
    /// assert!(open()?.version().is_some() && open()?.version() == open()?.version());
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    pub fn version(&self) -> Option<String> {
        self.reading(|reading| reading.source.bytes.version())
    }

    /// Makes sure that the input is long enough for the array, without reading it. Every read does that
    /// too, before it takes memory.
    ///
    /// ```
    /// let bytes = std::fs::read("fixtures/example.npy")?;
    /// assert!(ndnpy::NpyReader::from_bytes(&bytes[..130])?.check_len().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the data is cut short, as far as a stream shows that, or the array holds objects.
    pub fn check_len(&self) -> Result<()> {
        self.query.selection()?.layout().map_err(|error| error.at(&self.query.place))?;
        self.reading(|reading| reading.check_reaches_end())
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

    /// The dtype of what is selected, before any cast. After a wrong field or slice, this and
    /// [`shape`](Self::shape) tell what was selected before.
    pub fn dtype(&self) -> &DType {
        self.query.selected().dtype()
    }

    /// The shape of what is selected.
    pub fn shape(&self) -> &[usize] {
        self.query.selected().shape()
    }

    /// The number of rows, which is the length of the first axis. A 0-d array has none.
    pub fn len(&self) -> usize {
        self.shape().first().copied().unwrap_or(0)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Allows values to be converted as they are read, without a second array: NumPy's `astype`.
    /// The default is [`Cast::Exact`].
    #[must_use]
    pub fn cast(self, cast: Cast) -> Self {
        self.with(|query| query.settings.rules.cast = cast)
    }

    /// Says what an ambiguous dtype means, so that it can be cast: NumPy's `a.view(dtype)`. It does
    /// nothing to other dtypes.
    #[must_use]
    pub fn assume(self, assume: Assume) -> Self {
        self.with(|query| query.assume(assume))
    }

    /// Selects one field of each record by name or title: NumPy's `a["name"]`. Call it again for a
    /// nested field. The axes of a subarray join the shape. A wrong name fails the read.
    #[must_use]
    pub fn field(self, name: &str) -> Self {
        self.with(|query| query.select_field(name))
    }

    /// Selects a slice, to which all later calls then apply. A wrong one fails the read.
    #[must_use]
    pub fn slice(self, slice: impl AsRef<[SliceInfoElem]>) -> Self {
        self.with(|query| query.select_slice(slice.as_ref()))
    }

    /// Gives results this order instead of the file's: `np.ascontiguousarray` or `np.asfortranarray`.
    #[must_use]
    pub fn order(self, order: Order) -> Self {
        self.with(|query| query.set_order(order.is_column_major()))
    }

    /// Sets the most threads for one read. Zero, the default, means one for each core, up to 16.
    /// Small reads start none: those of less than 16 MiB, unless they take hundreds of scattered
    /// rows from a file or wait for several shards.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        self.with(|query| query.settings.threads = Threads(threads))
    }

    /// Caps the bytes that all reads by this and its clones together may produce, for input that you do not trust. A read
    /// that would pass the cap fails before it allocates. Text counts at its stored width. On an
    /// archive member, this takes the place of the archive's cap.
    #[must_use]
    pub fn max_bytes(self, bytes: u64) -> Self {
        self.with(|query| query.settings.budget = Budget::new(bytes))
    }

    /// Reads all that is selected: NumPy's `np.load`. For an archive member, this checks the CRC. An
    /// [`AnyArray`](crate::AnyArray) gets the stored dtype, whatever the cast.
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::WrongDescriptor`] and then [`ReadNpyError::WrongNdim`] come before any data
    /// is touched, so another type can be tried, even on a stream. Others come if the data is cut
    /// short or damaged, a value does not fit, memory runs out, or a file has changed since it was opened.
    pub fn read<T: FromNpy>(&self) -> Result<T, ReadNpyError> {
        self.get(Wanted::All).map_err(ReadNpyError::from)
    }

    /// Reads a slice, given as ndarray's [`s!`](ndarray::s): `np.load(path, mmap_mode="r")[...]`.
    /// On a file, the cost follows the size of the slice. An archive member's CRC is checked if the
    /// slice leaves nothing out; otherwise it is as for [`read_rows`](Self::read_rows).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Slice`](crate::ErrorKind::Slice) where ndarray would panic; otherwise as [`read`](Self::read).
    pub fn read_slice<T: FromNpy>(
        &self,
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
    /// [`ErrorKind::Slice`](crate::ErrorKind::Slice) for a row that does not exist; otherwise as [`read`](Self::read).
    pub fn read_rows<T: FromNpy>(&self, rows: &[usize]) -> Result<T, ReadNpyError> {
        self.get(Wanted::Rows(rows)).map_err(ReadNpyError::from)
    }

    /// Reads the array into an existing array or view, with any strides: `out[...] = np.load(path)`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape) if the shapes differ; otherwise as [`read`](Self::read). After
    /// an error in the data, `out` may be partly overwritten.
    pub fn read_into<A: Element, T: Destination<A> + ?Sized>(
        &self,
        out: &mut T,
    ) -> Result<(), ReadNpyError> {
        self.fill(Wanted::All, &mut out.npy_view_mut())
    }

    /// Reads a slice into an existing array or view.
    ///
    /// # Errors
    ///
    /// As [`read_slice`](Self::read_slice) and [`read_into`](Self::read_into).
    pub fn read_slice_into<A: Element, T: Destination<A> + ?Sized>(
        &self,
        slice: impl AsRef<[SliceInfoElem]>,
        out: &mut T,
    ) -> Result<(), ReadNpyError> {
        self.fill(Wanted::Slice(slice.as_ref()), &mut out.npy_view_mut())
    }

    /// Reads rows, as [`read_rows`](Self::read_rows) does, into an existing array or view. This is
    /// the call for a training loop: it asks the source for all the rows at once, and allocates nothing
    /// in proportion to their data.
    ///
    /// # Errors
    ///
    /// As [`read_rows`](Self::read_rows) and [`read_into`](Self::read_into).
    pub fn read_rows_into<A: Element, T: Destination<A> + ?Sized>(
        &self,
        rows: &[usize],
        out: &mut T,
    ) -> Result<(), ReadNpyError> {
        self.fill(Wanted::Rows(rows), &mut out.npy_view_mut())
    }

    /// Reads a run of rows from each of `starts` on, so that `out[i]` is
    /// `self[starts[i]..starts[i] + out.shape()[1]]`. The windows may overlap and may cross from one shard
    /// to the next. As with [`read_rows_into`](Self::read_rows_into), the source is asked for all of
    /// them at once.
    ///
    /// ```
    /// use ndarray::{Array2, array};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("tokens.npy");
    /// # ndnpy::write_npy(&path, &Vec::from_iter(0..100u16))?;
    ///
    /// let tokens = ndnpy::Dataset::open(&path)?;
    /// let mut batch = Array2::<u16>::zeros((2, 3));
    /// tokens.read_windows_into(&[40, 7], &mut batch)?;
    /// assert_eq!(batch, array![[40, 41, 42], [7, 8, 9]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Slice`](crate::ErrorKind::Slice) for a window that passes the end; otherwise as
    /// [`read_into`](Self::read_into).
    pub fn read_windows_into<A: Element, T: Destination<A> + ?Sized>(
        &self,
        starts: &[usize],
        out: &mut T,
    ) -> Result<(), ReadNpyError> {
        let mut out = out.npy_view_mut();
        // Without a second axis, the read reports the rank that is wanted.
        let width = out.shape().get(1).copied().unwrap_or(0);
        self.fill(Wanted::Windows { starts, width }, &mut out)
    }

    fn fill<A: Element>(
        &self,
        wanted: Wanted<'_>,
        out: &mut ArrayViewMutD<'_, A>,
    ) -> Result<(), ReadNpyError> {
        self.get_with(wanted, |part| read_into(part, out)).map_err(ReadNpyError::from)
    }

    /// A clone, for the methods that take `self`. What it selects does not change this one, so several
    /// fields need only one opening.
    ///
    /// ```
    /// use ndarray::{Array2, s};
    /// use ndnpy::NpyReader;
    ///
    /// let npy = NpyReader::open("fixtures/example.npy")?;
    /// assert_eq!(npy.by_ref().slice(s![.., ..2]).shape(), [4, 2]);
    /// assert_eq!(npy.read::<Array2<f32>>()?.dim(), (4, 3));
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    #[must_use]
    pub fn by_ref(&self) -> Self {
        self.clone()
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Query)) -> Self {
        change(Arc::make_mut(&mut self.query));
        self
    }

    pub(crate) fn reading<T>(&self, work: impl FnOnce(&Reading<'_>) -> T) -> T {
        let (query, Shared { state, input }) = (&*self.query, &*self.shared);
        Visit::run(input, query.settings.threads, |source, shards| {
            work(&Reading { query, source, shards, state })
        })
    }

    pub(crate) fn get<T: FromNpy>(&self, wanted: Wanted<'_>) -> Result<T> {
        self.get_with(wanted, T::from_part)
    }

    pub(crate) fn get_with<T>(
        &self,
        wanted: Wanted<'_>,
        make: impl FnMut(&mut Part<'_>) -> Result<T>,
    ) -> Result<T> {
        self.reading(|reading| keep_result(make, |consume| reading.read(wanted, consume)))
    }
}

impl<I: ?Sized> Clone for Dataset<I> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), query: self.query.clone() }
    }
}

impl<I: ?Sized> fmt::Debug for Dataset<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Dataset");
        out.field("selected", self.query.selected())
            .field("place", &self.query.place)
            .finish_non_exhaustive()
    }
}
