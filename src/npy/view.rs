//! Arrays that are used where their bytes lie.

use ndarray::{ArrayView, ArrayViewMut, Dimension, Shape, ShapeBuilder};

use super::read::{dimension, refused_shape};
use crate::element::ViewElement;
use crate::engine::{Part, find_data};
use crate::error::{Error, Result, ViewNpyError, error, shorten};
use crate::format::{DType, Header, index_at};

/// Views the bytes of an NPY file as an array, without copying: `np.load(path, mmap_mode="r")`
/// once the file is mapped.
///
/// ```
/// use ndarray::ArrayView2;
/// use ndnpy::ViewNpyExt;
///
/// let bytes = std::fs::read("fixtures/example.npy")?;
/// assert_eq!(ArrayView2::<f32>::view_npy(&bytes)?.dim(), (4, 3));
/// # Ok::<(), ndnpy::ViewNpyError>(())
/// ```
pub trait ViewNpyExt<'a>: Sized {
    /// Bytes after the array are ignored.
    ///
    /// # Errors
    ///
    /// If the file is damaged or has another dtype, byte order or rank; if the data is not aligned
    /// for its type; or if a `bool` is neither 0 nor 1.
    fn view_npy(buf: &'a [u8]) -> Result<Self, ViewNpyError>;
}

/// Views the bytes of an NPY file as a mutable array: `np.load(path, mmap_mode="r+")` once the file
/// is mapped.
pub trait ViewMutNpyExt<'a>: Sized {
    /// Changes to the array go straight into `buf`.
    ///
    /// # Errors
    ///
    /// As [`ViewNpyExt::view_npy`].
    fn view_mut_npy(buf: &'a mut [u8]) -> Result<Self, ViewNpyError>;
}

impl<'a, A: ViewElement, D: Dimension> ViewNpyExt<'a> for ArrayView<'a, A, D> {
    fn view_npy(buf: &'a [u8]) -> Result<Self, ViewNpyError> {
        view_bytes(buf).map_err(ViewNpyError::from)
    }
}

impl<'a, A: ViewElement, D: Dimension> ViewMutNpyExt<'a> for ArrayViewMut<'a, A, D> {
    fn view_mut_npy(buf: &'a mut [u8]) -> Result<Self, ViewNpyError> {
        let viewed =
            find_data(buf).and_then(|(header, data)| view_data_mut(&header, &mut buf[data]));
        viewed.map_err(ViewNpyError::from)
    }
}

pub(crate) fn view_bytes<A: ViewElement, D: Dimension>(
    bytes: &[u8],
) -> Result<ArrayView<'_, A, D>> {
    let (header, data) = find_data(bytes)?;
    view_data(&header, &bytes[data])
}

pub(super) fn view_data<'a, A: ViewElement, D: Dimension>(
    header: &Header,
    data: &'a [u8],
) -> Result<ArrayView<'a, A, D>> {
    let elements = viewed_elements(header, D::NDIM, data)?;
    ArrayView::from_shape(shape_of(header), elements).map_err(refused_shape)
}

pub(super) fn view_data_mut<'a, A: ViewElement, D: Dimension>(
    header: &Header,
    data: &'a mut [u8],
) -> Result<ArrayViewMut<'a, A, D>> {
    let elements = viewed_elements_mut(header, D::NDIM, data)?;
    ArrayViewMut::from_shape(shape_of(header), elements).map_err(refused_shape)
}

pub(crate) fn viewed_elements<'a, A: ViewElement>(
    header: &Header,
    ndim: Option<usize>,
    data: &'a [u8],
) -> Result<&'a [A]> {
    check_header::<A>(header, ndim)?;
    A::NPY_VIEW.0.cast(data).map_err(|error| locate(error, header))
}

pub(crate) fn viewed_elements_mut<'a, A: ViewElement>(
    header: &Header,
    ndim: Option<usize>,
    data: &'a mut [u8],
) -> Result<&'a mut [A]> {
    check_header::<A>(header, ndim)?;
    A::NPY_VIEW.0.cast_mut(data).map_err(|error| locate(error, header))
}

/// Checks the dtype and the rank.
pub(super) fn check_header<A: ViewElement>(header: &Header, ndim: Option<usize>) -> Result<()> {
    check_viewable(header.dtype(), &DType::of::<A>())?;
    Part::check_rank(header.shape(), ndim)
}

/// The header must have the rank of `D`.
pub(super) fn shape_of<D: Dimension>(header: &Header) -> Shape<D> {
    dimension::<D>(header.shape()).set_f(header.fortran_order())
}

fn check_viewable(stored: &DType, wanted: &DType) -> Result<()> {
    if stored.is_viewable_as(wanted) {
        return Ok(());
    }
    Err(error!(
        DType,
        "found dtype {}, wanted {wanted}; a view cannot convert, but `NpyReader` can",
        shorten(stored)
    ))
}

/// Only a `bool` can be invalid, so its offset is its position.
pub(super) fn locate(error: Error, header: &Header) -> Error {
    error.locate(|position| index_at(position, header.shape(), header.fortran_order()))
}
