//! Arrays whose dtype is known only at run time.

use std::io::Write;

use ndarray::{
    ArrayBase, ArrayD, ArrayViewD, ArrayViewMutD, Data, Dimension, IxDyn, Order, ShapeBuilder,
};

use super::read::{Query, Whole, refused_shape};
use super::view::{view_data, view_data_mut};
use super::{Dataset, FromNpy, WriteNpyExt, WriteOptions};
use crate::element::{Element, Form, ViewElement, WritableElement};
use crate::engine::plan::{Cast, Column, Plan, Rules};
use crate::engine::{Items, Output, Part, ReadSettings, Values, WriteSettings};
use crate::error::{Place, ReadNpyError, Result, ViewNpyError, WriteNpyError, error};
use crate::format::literal::Tuple;
use crate::format::{DType, Header, Kind};
use crate::sys::{Buffer, Strided};

impl Header {
    /// The header of an array with this dtype, shape and order. As in NumPy, the axes of a subarray
    /// dtype join the shape.
    ///
    /// ```
    /// use ndarray::Order;
    /// use ndnpy::Header;
    ///
    /// let header = Header::new("<f4".parse()?, &[100, 3], Order::C)?;
    /// assert_eq!(header.data_len(), 1200);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If NumPy could not load such an array: it has too many axes, or its size overflows.
    pub fn new(dtype: DType, shape: &[usize], order: Order) -> Result<Self> {
        let fortran = order.is_column_major();
        if fortran && dtype.subarray().is_some() {
            return Err(error!(Header, "an array of subarrays cannot be in Fortran order"));
        }
        Self::checked(dtype, shape.to_vec(), fortran)
    }
}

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
        Ok(Self::store(array, &WriteSettings::default())?)
    }

    /// A copy in another dtype: NumPy's `astype`.
    ///
    /// ```
    /// use ndnpy::{AnyArray, Cast};
    ///
    /// let bytes = AnyArray::new(&[1.0, 2.0])?.astype("u1".parse()?, Cast::Checked)?;
    /// assert_eq!(bytes.as_bytes(), [1, 2]);
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `cast` does not allow the conversion, or a value does not fit.
    pub fn astype(&self, dtype: DType, cast: Cast) -> Result<Self> {
        Self::store(self, &WriteOptions::new().dtype(dtype).cast(cast).settings)
    }

    fn store<T: WriteNpyExt + ?Sized>(array: &T, settings: &WriteSettings) -> Result<Self> {
        let mut made = None;
        array.npy_values(&mut |values| {
            made = Some(Self::collect(Output::new(values, settings)?)?);
            Ok(())
        })?;
        Ok(made.expect("every array offers its values"))
    }

    fn collect(output: Output<'_>) -> Result<Self> {
        let header = output.header.clone();
        let mut data = allocate(&header)?;
        let mut rest = &mut data[..];
        output.write_data(&mut |bytes| Ok(rest.write_all(bytes)?))?;
        Ok(Self { header, data })
    }

    /// Copies the bytes of an array as they would be stored: `np.frombuffer(data, dtype)` with a
    /// shape and an order.
    ///
    /// ```
    /// use ndarray::Order;
    /// use ndnpy::{AnyArray, Header};
    ///
    /// let header = Header::new(">u2".parse()?, &[2], Order::C)?;
    /// assert_eq!(AnyArray::from_bytes(header, &[0, 1, 1, 0])?.to_string(), "[  1 256]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `data` has another length than the header gives, or the dtype holds objects.
    pub fn from_bytes(header: Header, data: &[u8]) -> Result<Self, WriteNpyError> {
        Self::from_parts(header, data).map_err(WriteNpyError::from)
    }

    pub(crate) fn from_parts(header: Header, data: &[u8]) -> Result<Self> {
        Plan::refuse_objects(header.dtype())?;
        if header.data_len() != data.len() as u64 {
            let (shape, wanted) = (Tuple(header.shape()), header.data_len());
            return Err(error!(
                Shape,
                "found {} bytes, but the shape {shape} takes {wanted}",
                data.len()
            ));
        }
        let mut array = Self { data: allocate(&header)?, header };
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
        view_data(&self.header, &self.data).map_err(ViewNpyError::from)
    }

    /// The array as its own type, to change in place.
    ///
    /// # Errors
    ///
    /// As [`view`](Self::view).
    pub fn view_mut<A: ViewElement>(&mut self) -> Result<ArrayViewMutD<'_, A>, ViewNpyError> {
        view_data_mut(&self.header, &mut self.data).map_err(ViewNpyError::from)
    }

    /// A copy with elements of type `A`: NumPy's `astype`.
    ///
    /// # Errors
    ///
    /// If `cast` does not allow the conversion, or a value does not fit.
    pub fn to_array<A: Element>(&self, cast: Cast) -> Result<ArrayD<A>, ReadNpyError> {
        self.reader().cast(cast).read()
    }

    /// The array with elements of type `A`. If that is its own type, in native byte order, it keeps
    /// its memory; otherwise this is [`to_array`](Self::to_array).
    ///
    /// ```
    /// use ndnpy::{AnyArray, Cast};
    ///
    /// let any: AnyArray = ndnpy::read_npy("fixtures/example.npy")?;
    /// let address = any.as_bytes().as_ptr();
    /// assert_eq!(any.into_array::<f32>(Cast::Exact)?.as_ptr().cast(), address);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`to_array`](Self::to_array).
    pub fn into_array<A: Element>(mut self, cast: Cast) -> Result<ArrayD<A>, ReadNpyError> {
        let is_own_type =
            matches!(A::npy_form(), Form::Fixed(wanted) if self.dtype().is_viewable_as(&wanted));
        if let Some(plain) = A::NPY_PLAIN.filter(|_| is_own_type) {
            match plain.take(std::mem::take(&mut self.data)) {
                Ok(elements) => {
                    let shape = IxDyn(self.shape()).set_f(self.header.fortran_order());
                    let array = ArrayD::from_shape_vec(shape, elements);
                    return array.map_err(|error| ReadNpyError::from(refused_shape(error)));
                }
                Err(data) => self.data = data,
            }
        }
        self.to_array(cast)
    }

    /// A copy of one field of each record: NumPy's `a["name"]`.
    ///
    /// # Errors
    ///
    /// If there is no such field.
    pub fn field(&self, name: &str) -> Result<Self, ReadNpyError> {
        self.reader().field(name).read()
    }

    /// The exact value of each long double in the stored order, as an integer and the power of two
    /// that multiplies it. A complex number counts as two. Zero, infinity and NaN are `None`.
    ///
    /// # Errors
    ///
    /// If the dtype is no long double of this machine's format.
    pub fn exact_long_doubles(&self) -> Result<Vec<Option<(i128, i32)>>> {
        use crate::engine::plan::{Decoded, FloatType};

        let (column, rules) = (
            Column::new(self.dtype(), self.as_bytes(), self.header.item_count()),
            Rules::default(),
        );
        match column.decode(&rules)? {
            Decoded::Float(floats) | Decoded::Complex(floats)
                if floats.stored_as == FloatType::Long => {}
            _ => return Err(error!(DType, "found dtype {}, wanted a long double", self.dtype())),
        }
        let parts = (0..column.len).flat_map(|number| column.long_doubles(number, &rules));
        let exact = parts.map(|part| {
            let (magnitude, exponent) = part.to_integer_and_exponent()?;
            let sign = if part.to_f64().0.is_sign_negative() { -1 } else { 1 };
            Some((sign * magnitude as i128, exponent))
        });
        Ok(exact.collect())
    }

    /// A dataset on this array, for fixed ranks, scalars, slices and all else that a file offers.
    pub fn reader(&self) -> Dataset<&[u8]> {
        Dataset::new(self.as_bytes(), self.query())
    }

    pub(crate) fn query(&self) -> Query {
        Query::new(self.header.clone(), 0, Place::default(), ReadSettings::default())
    }
}

/// A dataset that owns the array.
impl From<AnyArray> for Dataset {
    fn from(array: AnyArray) -> Self {
        let (query, len) = (array.query(), array.data.len() as u64);
        Dataset::new(Whole::new(std::io::Cursor::new(array), len), query).into_shared()
    }
}

impl AsRef<[u8]> for AnyArray {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// Memory for the data of an array, aligned as a `Vec` of its own type would be.
fn allocate(header: &Header) -> Result<Buffer> {
    let size = header.dtype().item_size();
    let align = match header.dtype().kind() {
        Kind::Complex => size / 2,
        Kind::Record | Kind::Text | Kind::Bytes => Buffer::MAX_ALIGN,
        _ => size,
    };
    let align =
        if align.is_power_of_two() { align.min(align_of::<u64>()) } else { Buffer::MAX_ALIGN };
    Buffer::aligned(header.item_count(), size, align)
}

impl FromNpy for AnyArray {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        let (dtype, plan) = part.own_dtype()?;
        let header = Header::checked(dtype, part.shape(), part.fortran)?;
        let item_size = header.dtype().item_size();
        part.reserve(header.shape(), item_size)?;
        let mut data = allocate(&header)?;
        part.read_contiguous(&plan, header.shape(), &mut data)?;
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
