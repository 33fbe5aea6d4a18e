//! Arrays that stay where they are, shared by threads: files, maps, members, and shards joined.

#[cfg(feature = "remote")]
mod awaited;
mod concat;
mod open;

use std::fmt;
use std::sync::Arc;

use ndarray::{ArrayRef, Dimension, Order, SliceInfoElem};

use crate::budget::Budget;
use crate::element::{Element, read_into};
use crate::engine::Part;
use crate::engine::plan::{Assume, Cast};
use crate::error::{ReadNpyError, Result};
use crate::format::{DType, Header};
use crate::npy::read::{Input, Query, ReadState, Reading, Wanted, keep_result};
use crate::npy::{AnyArray, Batches, FromNpy, LazyArray, NpyReader};
use crate::source::Source;
use crate::threads::Threads;

/// An array that stays where it is, and serves rows and slices to any number of threads: a file, a
/// map, an archive member, any [`ReadAt`](crate::ReadAt), or many of those joined.
///
/// Cloning is cheap, and reads take `&self`. Its settings and reads have the names and meanings of
/// those of [`NpyReader`]. It cannot read objects, or a second array in the same file.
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
/// assert_eq!(last.read_any()?.dtype(), last.dtype());
/// last.read_into(&mut column)?;
/// assert_eq!(column, last.read::<Array1<f64>>()?);
///
/// // The shards as one file.
/// let mut file = Vec::new();
/// train.into_lazy().write_npy(&mut file)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    source: Arc<dyn SharedSource>,
    query: Arc<Query>,
    /// What the query selects. After a wrong field or slice, it is what was selected before.
    selected: Arc<Header>,
}

/// The bytes of an NPY file, for several threads at once.
trait SharedSource: Send + Sync {
    /// The source, which may use up to `threads` threads of its own.
    fn source(&self, threads: Threads) -> Source<'_>;
}

impl Dataset {
    /// The dtype, shape and order of the stored array. Joined shards count as one in C order.
    pub fn header(&self) -> &Header {
        &self.query.header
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

    /// The dtype of what is selected, before any cast.
    pub fn dtype(&self) -> &DType {
        self.selected.dtype()
    }

    /// The shape of what is selected.
    pub fn shape(&self) -> &[usize] {
        self.selected.shape()
    }

    /// The number of rows, which is the length of the first axis. A 0-d array has none.
    pub fn len(&self) -> usize {
        self.shape().first().copied().unwrap_or(0)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Allows values to be converted as they are read, as [`NpyReader::cast`] does.
    #[must_use]
    pub fn cast(self, cast: Cast) -> Self {
        self.with(|query| query.settings.rules.cast = cast)
    }

    /// Says what an ambiguous dtype means, as [`NpyReader::assume`] does.
    #[must_use]
    pub fn assume(self, assume: Assume) -> Self {
        self.with(|query| query.assume(assume))
    }

    /// Selects one field of each record, as [`NpyReader::field`] does. A wrong name fails the reads.
    ///
    /// ```no_run
    /// let prices: Vec<i32> = ndnpy::Dataset::open("stock.npy")?.field("price").read_rows(&[7, 3])?;
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    #[must_use]
    pub fn field(self, name: &str) -> Self {
        self.with(|query| query.select_field(name))
    }

    /// Selects a slice, to which all later calls then apply. A wrong one fails the reads.
    #[must_use]
    pub fn slice(self, slice: impl AsRef<[SliceInfoElem]>) -> Self {
        self.with(|query| query.select_slice(slice.as_ref()))
    }

    /// Gives results this order instead of the file's.
    #[must_use]
    pub fn order(self, order: Order) -> Self {
        self.with(|query| query.fortran = Some(order.is_column_major()))
    }

    /// Sets the most threads for one read, as [`NpyReader::threads`] does.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        self.with(|query| query.settings.threads = Threads(threads))
    }

    /// Caps the bytes that all reads by this and its clones together may produce, as
    /// [`NpyReader::max_bytes`] does.
    #[must_use]
    pub fn max_bytes(self, bytes: u64) -> Self {
        self.with(|query| query.settings.budget = Budget::new(bytes))
    }

    fn with(mut self, change: impl FnOnce(&mut Query)) -> Self {
        change(Arc::make_mut(&mut self.query));
        if let Ok(selected) = self.query.selected_header() {
            self.selected = Arc::new(selected);
        }
        self
    }

    /// Reads all that is selected.
    ///
    /// # Errors
    ///
    /// As [`NpyReader::read`], and if a file has changed since it was opened.
    pub fn read<T: FromNpy>(&self) -> Result<T, ReadNpyError> {
        self.get(Wanted::All, T::from_part)
    }

    /// Reads all that is selected, in whatever dtype it is stored. No cast applies.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn read_any(&self) -> Result<AnyArray, ReadNpyError> {
        self.read()
    }

    /// Reads a slice, given as ndarray's [`s!`](ndarray::s).
    ///
    /// # Errors
    ///
    /// As [`NpyReader::read_slice`] and [`read`](Self::read).
    pub fn read_slice<T: FromNpy>(
        &self,
        slice: impl AsRef<[SliceInfoElem]>,
    ) -> Result<T, ReadNpyError> {
        self.get(Wanted::Slice(slice.as_ref()), T::from_part)
    }

    /// Reads the rows with these indices, in this order, repeats included: NumPy's `a[rows]`.
    ///
    /// # Errors
    ///
    /// [`ReadNpyError::InvalidSlice`] for a row that does not exist; otherwise as [`read`](Self::read).
    pub fn read_rows<T: FromNpy>(&self, rows: &[usize]) -> Result<T, ReadNpyError> {
        self.get(Wanted::Rows(rows), T::from_part)
    }

    /// Reads all that is selected into an existing array or view.
    ///
    /// # Errors
    ///
    /// As [`NpyReader::read_into`] and [`read`](Self::read).
    pub fn read_into<A: Element, D: Dimension>(
        &self,
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get(Wanted::All, |part| read_into(part, out))
    }

    /// Reads a slice into an existing array or view.
    ///
    /// # Errors
    ///
    /// As [`read_slice`](Self::read_slice) and [`read_into`](Self::read_into).
    pub fn read_slice_into<A: Element, D: Dimension>(
        &self,
        slice: impl AsRef<[SliceInfoElem]>,
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get(Wanted::Slice(slice.as_ref()), |part| read_into(part, out))
    }

    /// Reads rows into an existing array or view. This is the call for a training loop: it asks the
    /// source for all the rows at once, and allocates nothing in proportion to their data.
    ///
    /// # Errors
    ///
    /// As [`read_rows`](Self::read_rows) and [`read_into`](Self::read_into).
    pub fn read_rows_into<A: Element, D: Dimension>(
        &self,
        rows: &[usize],
        out: &mut ArrayRef<A, D>,
    ) -> Result<(), ReadNpyError> {
        self.get(Wanted::Rows(rows), |part| read_into(part, out))
    }

    /// Reads `rows` rows at a time, in order, as [`NpyReader::batches`] does.
    ///
    /// # Errors
    ///
    /// If `rows` is zero or the array is 0-d.
    pub fn batches<T: FromNpy>(&self, rows: usize) -> Result<Batches<Self, T>, ReadNpyError> {
        self.clone().into_reader().batches(rows)
    }

    /// Reads at most `items` items at a time, as [`NpyReader::blocks`] does.
    ///
    /// # Errors
    ///
    /// If `items` is zero.
    pub fn blocks<T: FromNpy>(&self, items: usize) -> Result<Batches<Self, T>, ReadNpyError> {
        self.clone().into_reader().blocks(items)
    }

    /// Makes something that can be written like an array without being held in memory, for example
    /// to save joined shards as one file.
    pub fn into_lazy(self) -> LazyArray<Self> {
        self.into_reader().into_lazy()
    }

    fn into_reader(self) -> NpyReader<Self> {
        let query = Query::clone(&self.query);
        let input = Input::new(self, |dataset, state, threads, visit| {
            visit(dataset.source.source(threads), &mut state.reads);
        });
        NpyReader { input, query }
    }

    fn get<T>(
        &self,
        wanted: Wanted<'_>,
        make: impl FnMut(&mut Part<'_>) -> Result<T>,
    ) -> Result<T, ReadNpyError> {
        let (query, source) = (&*self.query, self.source.source(self.query.settings.threads));
        let mut reading = Reading { query, source, state: &mut ReadState::for_one_read() };
        keep_result(make, |consume| reading.read(wanted, consume)).map_err(ReadNpyError::from)
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Dataset");
        out.field("selected", &self.selected)
            .field("place", &self.query.place)
            .finish_non_exhaustive()
    }
}
