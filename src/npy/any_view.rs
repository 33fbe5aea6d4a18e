//! Borrowed memory with any strides, whose dtype is known only at run time.

use std::io::Write;

use ndarray::{ArrayRef, ArrayViewD, Dimension};

use super::read::Wanted;
use super::{Dataset, Input, WriteNpyExt, WriteOptions};
use crate::engine::{Items, Values};
use crate::error::{Result, WriteNpyError, error, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Header};
use crate::sys::{Plain, Strided, StridedMut};

/// Borrowed items of any dtype, which can be written without a copy.
///
/// The memory is given as an array of bytes whose last axis runs over the bytes of one item, which is
/// NumPy's `a[..., None].view("u1")`. The other axes may have any strides.
/// [`Dataset::read_bytes_into`] fills such memory.
///
/// ```
/// use ndarray::{Array3, s};
/// use ndnpy::{AnyView, NpyReader, WriteNpyExt};
///
/// let bytes = Array3::from_shape_fn((2, 3, 2), |(row, column, byte)| (byte * (10 * row + column)) as u8);
/// let mut file = Vec::new();
/// AnyView::new(">u2".parse()?, bytes.slice(s![.., ..;2, ..]).into_dyn())?.write_npy(&mut file)?;
///
/// let mut little = Array3::zeros((2, 2, 2));
/// NpyReader::from_bytes(&file)?.read_bytes_into(&"<u2".parse()?, &mut little)?;
/// assert_eq!(little.as_slice(), Some(&[0, 0, 2, 0, 10, 0, 12, 0][..]));
/// # Ok::<(), ndnpy::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AnyView<'a> {
    header: Header,
    bytes: Bytes<'a>,
}

#[derive(Clone, Debug)]
enum Bytes<'a> {
    Items(ArrayViewD<'a, u8>),
    Pickle(&'a [u8]),
}

impl<'a> AnyView<'a> {
    /// Takes `bytes` for items of `dtype`.
    ///
    /// # Errors
    ///
    /// If the last axis is not the adjacent bytes of one item, or the dtype holds objects.
    pub fn new(dtype: DType, bytes: ArrayViewD<'a, u8>) -> Result<Self> {
        let size = dtype.item_size();
        let items = Strided::of_array(&bytes, Plain::NUMBER, &[], 1).group_last_axis(size);
        let layout = items
            .filter(|_| is_item(&dtype))
            .ok_or_else(|| no_items(&dtype, bytes.shape()))?
            .layout()
            .clone();
        let fortran = layout.is_contiguous(size, true) && !layout.is_contiguous(size, false);
        Ok(Self {
            header: Header::checked(dtype, layout.shape(), fortran)?,
            bytes: Bytes::Items(bytes),
        })
    }

    /// An array of objects that Python has pickled, to be written as it is.
    ///
    /// ```
    /// use ndnpy::{AnyView, Header, NpyReader, Order, WriteNpyExt};
    ///
    /// let mut file = Vec::new();
    /// AnyView::pickled(Header::new("O".parse()?, &[], Order::C)?, b"\x80\x04K\x07.")?.write_npy(&mut file)?;
    /// assert_eq!(NpyReader::from_bytes(&file)?.read_object()?.as_i64(), Some(7));
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dtype holds no objects.
    pub fn pickled(header: Header, pickle: &'a [u8]) -> Result<Self> {
        if !header.dtype().has_objects() {
            return Err(error!(DType, "an array of {} is not pickled", shorten(header.dtype())));
        }
        Ok(Self { header, bytes: Bytes::Pickle(pickle) })
    }

    /// The dtype, shape and order with which it is written.
    pub fn header(&self) -> &Header {
        &self.header
    }
}

fn is_item(dtype: &DType) -> bool {
    !dtype.has_objects() && dtype.subarray().is_none()
}

fn no_items(dtype: &DType, shape: &[usize]) -> crate::Error {
    let (dtype, shape) = (shorten(dtype), Tuple(shape));
    error!(Shape, "the last axis of {shape} is not the adjacent bytes of one plain item of {dtype}")
}

impl WriteNpyExt for AnyView<'_> {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        let dtype = self.header.dtype();
        let items = match &self.bytes {
            Bytes::Pickle(pickle) => Items::Pickled(pickle),
            Bytes::Items(bytes) => {
                let items = Strided::of_array(bytes, Plain::NUMBER, &[], 1)
                    .group_last_axis(dtype.item_size());
                Items::Plain(items.ok_or_else(|| no_items(dtype, bytes.shape()))?)
            }
        };
        consume(Values::unchanged(&self.header, items))
    }
}

impl<I: Input + ?Sized> Dataset<I> {
    /// As [`read_into`](Self::read_into), for a dtype that is known only at run time. The last axis of
    /// `out` runs over the bytes of one item. [`AnyView`] has an example.
    ///
    /// # Errors
    ///
    /// As [`AnyView::new`] and [`read_into`](Self::read_into).
    pub fn read_bytes_into<D: Dimension>(
        &self,
        dtype: &DType,
        out: &mut ArrayRef<u8, D>,
    ) -> Result<()> {
        self.fill_bytes(Wanted::All, dtype, out)
    }

    /// As [`read_bytes_into`](Self::read_bytes_into), for the rows that
    /// [`read_rows`](Self::read_rows) gives.
    ///
    /// # Errors
    ///
    /// As those two calls.
    pub fn read_row_bytes_into<D: Dimension>(
        &self,
        rows: &[usize],
        dtype: &DType,
        out: &mut ArrayRef<u8, D>,
    ) -> Result<()> {
        self.fill_bytes(Wanted::Rows(rows), dtype, out)
    }

    fn fill_bytes<D: Dimension>(
        &self,
        wanted: Wanted<'_>,
        dtype: &DType,
        out: &mut ArrayRef<u8, D>,
    ) -> Result<()> {
        let whole_shape = out.shape().to_vec();
        self.get_with(wanted, |part| {
            let bytes = StridedMut::of_array(out, Plain::NUMBER, &[], 1).filter(|_| is_item(dtype));
            let items = bytes.and_then(|bytes| bytes.group_last_axis(dtype.item_size()));
            let items = items.ok_or_else(|| no_items(dtype, &whole_shape))?;
            let (plan, shape, wanted) =
                (part.plan(dtype, &[])?, part.shape(), items.layout().shape());
            if shape != wanted {
                return Err(error!(
                    Shape,
                    "found shape {}, wanted {}",
                    Tuple(&shape),
                    Tuple(&wanted)
                ));
            }
            part.reserve(&shape, dtype.item_size())?;
            part.read_into(&plan, items)
        })
    }
}
