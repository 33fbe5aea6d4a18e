//! Reading a whole array in one call, and the types that a read can give.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use ndarray::{ArrayBase, DataOwned, Dimension, ShapeBuilder};

use super::reader::open_file;
use super::reading::{read_first_header, read_once, read_whole};
use super::{NpyReader, Query, Wanted};
use crate::budget::Budget;
use crate::element::{Element, read_vec};
use crate::engine::{Part, ReadSettings};
use crate::error::{Error, Place, ReadNpyError, Result, error};
use crate::source::{Access, ReadOnce, Source, Stream, StreamState};
use crate::sys::out_of_memory;

/// Reads an NPY file, plain or packed with gzip: NumPy's `np.load(path)`. This is the fastest way to
/// read a whole file.
///
/// The type must match the stored dtype in all but byte order, and the array keeps the file's
/// order. [`NpyReader`] casts, slices and looks at the header first. Of a file that holds several
/// arrays this reads the first, as NumPy does; [`Dataset::arrays`](crate::Dataset::arrays) reads them all.
///
/// ```
/// use ndarray::Array2;
///
/// let a: Array2<f32> = ndnpy::read_npy("fixtures/example.npy")?;
/// assert_eq!(a.dim(), (4, 3));
/// # Ok::<(), ndnpy::ReadNpyError>(())
/// ```
///
/// # Errors
///
/// If the file cannot be read or is damaged, or holds another dtype or number of axes.
pub fn read_npy<P, T>(path: P) -> Result<T, ReadNpyError>
where
    P: AsRef<Path>,
    T: ReadNpyExt,
{
    T::npy_read_path(path.as_ref())
}

/// Reads a value from a stream in NPY format: NumPy's `np.load(file)`.
///
/// ```
/// use ndarray::Array2;
/// use ndnpy::ReadNpyExt;
///
/// let a = Array2::<f32>::read_npy(std::fs::File::open("fixtures/example.npy")?)?;
/// assert_eq!(a.dim(), (4, 3));
/// # Ok::<(), ndnpy::ReadNpyError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an NPY file cannot be read as `{Self}`",
    note = "use an owned array, a `Vec`, a single element or `AnyArray`; a struct needs `#[derive(Element)]`",
    label = "its elements must be `ndnpy::Element`, so a type parameter for them needs that bound",
    note = "for an array of ndarray 0.16 or 0.15, enable the feature `ndarray-0_16` or `ndarray-0_15`"
)]
pub trait ReadNpyExt: Sized {
    /// Takes exactly one array's bytes from `reader`, which needs no buffering.
    ///
    /// # Errors
    ///
    /// As [`read_npy`], and [`ReadNpyError::EndOfStream`] if the stream has no byte left.
    fn read_npy<R: Read>(reader: R) -> Result<Self, ReadNpyError>;

    #[doc(hidden)]
    fn npy_read_path(path: &Path) -> Result<Self, ReadNpyError> {
        let file = File::open(path)
            .map_err(|error| ReadNpyError::from(Error::from(error).at_path(path)))?;
        Self::read_npy(BufReader::new(file))
    }
}

impl<T: FromNpy> ReadNpyExt for T {
    fn read_npy<R: Read>(mut reader: R) -> Result<Self, ReadNpyError> {
        // An `NpyReader` would take a lock for the header and again for the data.
        let (mut reader, mut state) = (ReadOnce(&mut reader), StreamState::default());
        let stream = Stream::new(&mut reader, &mut state);
        let input = Source::new(&stream, Access::Stream(&stream));
        Ok(read_once(&input, Place::default(), ReadSettings::default(), T::from_part)?)
    }

    fn npy_read_path(path: &Path) -> Result<Self, ReadNpyError> {
        let read = || {
            let (file, len) = open_file(path)?;
            if let Some(bytes) = read_if_small(&file, len)?
                && let Some(query) = if_complete(&bytes)
            {
                return read_whole(&&bytes[..], &query, T::from_part);
            }
            NpyReader::from_file(file, len, path)?.get(Wanted::All)
        };
        read().map_err(|error| ReadNpyError::from(error.at_path(path)))
    }
}

/// For a small file the time goes to system calls, so one call reads all of it.
fn read_if_small(file: &File, len: Option<u64>) -> Result<Option<Vec<u8>>> {
    const SMALL: u64 = 16 << 10;
    let Some(len) = len.filter(|&len| len <= SMALL) else { return Ok(None) };
    let mut bytes = vec![0; len as usize];
    let len = crate::sys::file::read_at(file, 0, &mut bytes)?;
    bytes.truncate(len);
    Ok(Some(bytes))
}

/// The header of `bytes`, if they are exactly one array. Anything else may have been caught in the
/// middle of an append, and is left to a reader that can look at the file again.
fn if_complete(bytes: &[u8]) -> Option<Query> {
    let query = read_first_header(&bytes, Place::default(), ReadSettings::default(), false);
    query.ok().filter(|query| query.data_end() == bytes.len() as u64)
}

/// What a read can give: an owned array of any rank, a `Vec` for a 1-d array, a `Vec` of either for the
/// rows of an array, a plain [`Element`] for a 0-d array, or an [`AnyArray`](crate::AnyArray). It cannot be implemented elsewhere.
#[diagnostic::on_unimplemented(
    message = "an NPY file cannot be read as `{Self}`",
    note = "use an owned array, a `Vec`, a single element or `AnyArray`; a struct needs `#[derive(Element)]`",
    label = "its elements must be `ndnpy::Element`, so a type parameter for them needs that bound",
    note = "for an array of ndarray 0.16 or 0.15, enable the feature `ndarray-0_16` or `ndarray-0_15`"
)]
pub trait FromNpy: Sized {
    #[doc(hidden)]
    fn from_part(part: &mut Part<'_>) -> Result<Self>;
}

impl<A, S, D> FromNpy for ArrayBase<S, D>
where
    A: Element,
    S: DataOwned<Elem = A>,
    D: Dimension,
{
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        let (elements, shape) = read_vec(part, D::NDIM)?;
        Self::from_shape_vec(dimension::<D>(&shape).set_f(part.fortran), elements)
            .map_err(refused_shape)
    }
}

impl<A: Element> FromNpy for Vec<A> {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        Ok(read_vec(part, Some(1))?.0)
    }
}

impl<A: Element> FromNpy for Vec<Vec<A>> {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        read_each_row(part, Some(1), |row, _| Ok(row))
    }
}

impl<A: Element, S: DataOwned<Elem = A>, D: Dimension> FromNpy for Vec<ArrayBase<S, D>> {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        read_each_row(part, D::NDIM, |row, shape| {
            ArrayBase::from_shape_vec(dimension::<D>(shape), row).map_err(refused_shape)
        })
    }
}

/// Has `make` build a value from the elements and the shape of each row, which has `ndim` axes.
pub(crate) fn read_each_row<A: Element, T>(
    part: &mut Part<'_>,
    ndim: Option<usize>,
    make: impl Fn(Vec<A>, &[usize]) -> Result<T>,
) -> Result<Vec<T>> {
    // That is what NumPy makes of `[]`.
    if part.shape() == [0] {
        return Ok(Vec::new());
    }
    part.fortran = false;
    let (elements, shape) = read_vec::<A>(part, ndim.map(|ndim| ndim + 1))?;
    let [len, ref row_shape @ ..] = shape[..] else {
        return Err(error!(Slice, "a 0-d array has no rows"));
    };
    check_row_count::<T>(len, elements.is_empty(), &part.settings.budget)?;
    let (row_len, mut elements) = (row_shape.iter().product(), elements.into_iter());
    let mut rows = Vec::new();
    rows.try_reserve_exact(len).map_err(|_| out_of_memory(len, size_of::<T>()))?;
    for _ in 0..len {
        let mut row = Vec::new();
        row.try_reserve_exact(row_len).map_err(|_| out_of_memory(row_len, size_of::<A>()))?;
        row.extend(elements.by_ref().take(row_len));
        rows.push(make(row, row_shape)?);
    }
    Ok(rows)
}

/// Gives `len` back, if that many rows may each become a `T`.
pub(crate) fn check_row_count<T>(len: usize, are_empty: bool, budget: &Budget) -> Result<usize> {
    // Rows without elements take no room in the file, so a tiny one could claim any number.
    const MAX_EMPTY_ROWS: usize = 1 << 20;
    if are_empty && len > MAX_EMPTY_ROWS {
        return Err(error!(Limit, "{len} empty rows are over the limit of {MAX_EMPTY_ROWS}"));
    }
    budget.spend((len as u64).saturating_mul(size_of::<T>() as u64)).map(|()| len)
}

impl<A: Element> FromNpy for A {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        Ok(read_vec(part, Some(0))?.0.swap_remove(0))
    }
}

/// `shape` must have the rank of `D`.
pub(in crate::npy) fn dimension<D: Dimension>(shape: &[usize]) -> D {
    let mut dimension = D::zeros(shape.len());
    shape.iter().enumerate().for_each(|(axis, &len)| dimension[axis] = len);
    dimension
}

pub(in crate::npy) fn refused_shape(error: ndarray::ShapeError) -> Error {
    error!(Header, "ndarray refuses the shape: {error}")
}
