//! Arrays whose dtype is known only at run time.

use std::io::Write;

use ndarray::{ArrayBase, ArrayD, ArrayViewD, ArrayViewMutD, Data, Dimension};

use super::query::Query;
use super::reader::Input;
use super::view::{view_data, view_data_mut};
use super::{FromNpy, NpyReader, WriteNpyExt, WriteOptions};
use crate::element::{Element, ViewElement, WritableElement};
use crate::engine::plan::{Cast, Plan};
use crate::engine::{Items, Output, Part, ReadSettings, Values};
use crate::error::{Place, ReadNpyError, Result, ViewNpyError, WriteNpyError};
use crate::format::{DType, Header};
use crate::sys::{Buffer, Strided};

/// An array of any dtype but objects, as a header and the stored bytes: what `np.load` returns.
///
/// It is written back unchanged, and displays much as NumPy's `print` shows it. Two are equal if
/// their headers and bytes are.
///
/// ```
/// use ndnpy::{AnyArray, Cast, Kind};
///
/// let any: AnyArray = ndnpy::read_npy("fixtures/example.npy")?;
/// assert_eq!((any.dtype().kind(), any.shape()), (Kind::Float, &[4, 3][..]));
/// let values = any.to_array::<f64>(Cast::Lossless)?;
///
/// let labels = AnyArray::new(&["cat", "dog"])?;
/// assert_eq!(labels.to_string(), "['cat' 'dog']");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct AnyArray {
    header: Header,
    data: Buffer,
}

impl AnyArray {
    /// Copies anything that can be written, in the dtype and order in which it would be:
    /// NumPy's `np.array(value)`.
    ///
    /// # Errors
    ///
    /// If a value does not fit a stated dtype, or memory runs out.
    pub fn new<T: WriteNpyExt + ?Sized>(array: &T) -> Result<Self, WriteNpyError> {
        let mut made = None;
        let outcome = array.npy_values(&mut |values| {
            made = Some(Self::collect(Output::new(values, &Default::default())?)?);
            Ok(())
        });
        outcome.map(|()| made.expect("every array offers its values")).map_err(WriteNpyError::new)
    }

    fn collect(output: Output<'_>) -> Result<Self> {
        let header = output.header.clone();
        let mut data = Buffer::zeroed(header.len(), header.dtype().item_size())?;
        let mut rest = &mut data[..];
        output.write_data(&mut |bytes| Ok(rest.write_all(bytes)?))?;
        Ok(Self { header, data })
    }

    /// `data` must have the length that `header` gives.
    #[cfg(feature = "pickle")]
    pub(crate) fn from_parts(header: Header, data: &[u8]) -> Result<Self> {
        let mut array = Self { header, data: Buffer::zeroed(data.len(), 1)? };
        array.data.copy_from_slice(data);
        Ok(array)
    }

    /// The dtype, shape and order.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The type of the items.
    pub fn dtype(&self) -> &DType {
        self.header.dtype()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.header.shape()
    }

    /// The items as they are stored: NumPy's `tobytes(order="A")`.
    pub fn as_bytes(&self) -> &[u8] {
        &self.data
    }

    /// The array as its own type, without a copy.
    ///
    /// # Errors
    ///
    /// If the dtype or its byte order is another, or a `bool` is neither 0 nor 1.
    pub fn view<A: ViewElement>(&self) -> Result<ArrayViewD<'_, A>, ViewNpyError> {
        view_data(&self.header, &self.data).map_err(ViewNpyError::new)
    }

    /// The array as its own type, to change in place.
    ///
    /// # Errors
    ///
    /// As [`view`](Self::view).
    pub fn view_mut<A: ViewElement>(&mut self) -> Result<ArrayViewMutD<'_, A>, ViewNpyError> {
        view_data_mut(&self.header, &mut self.data).map_err(ViewNpyError::new)
    }

    /// A copy with elements of type `A`: NumPy's `astype`.
    ///
    /// # Errors
    ///
    /// If `cast` does not allow the conversion, or a value does not fit.
    pub fn to_array<A: Element>(&self, cast: Cast) -> Result<ArrayD<A>, ReadNpyError> {
        self.reader().cast(cast).read()
    }

    /// A copy of one field of each record: NumPy's `a["name"]`.
    ///
    /// # Errors
    ///
    /// If there is no such field.
    pub fn field(&self, name: &str) -> Result<Self, ReadNpyError> {
        self.reader().field(name).read()
    }

    /// A reader on this array, for fixed ranks, scalars, slices and all else that a file offers.
    pub fn reader(&self) -> NpyReader<&[u8]> {
        let query = Query::of(self.header.clone(), 0, Place::default(), ReadSettings::default());
        NpyReader { input: Input::direct(self.as_bytes()), query }
    }
}

impl FromNpy for AnyArray {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        Plan::refuse_objects(part.dtype())?;
        let header = Header::new(part.dtype().clone(), part.shape(), part.fortran)?;
        let item_size = header.dtype().item_size();
        part.admit(header.shape(), item_size)?;
        let mut data = Buffer::zeroed(header.len(), item_size)?;
        part.read_packed(&Plan::identity(item_size), header.shape(), &mut data)?;
        Ok(Self { header, data })
    }
}

impl WriteNpyExt for AnyArray {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        let items = Strided::contiguous(
            &self.data,
            self.shape(),
            self.dtype().item_size(),
            self.header.fortran_order(),
        );
        consume(Values::unchanged(&self.header, Items::Plain(items)))
    }
}

impl<A: WritableElement, S: Data<Elem = A>, D: Dimension> TryFrom<ArrayBase<S, D>> for AnyArray {
    type Error = WriteNpyError;

    fn try_from(array: ArrayBase<S, D>) -> Result<Self, WriteNpyError> {
        Self::new(&array)
    }
}

impl PartialEq for AnyArray {
    fn eq(&self, other: &Self) -> bool {
        self.header == other.header && self.as_bytes() == other.as_bytes()
    }
}

impl Eq for AnyArray {}
