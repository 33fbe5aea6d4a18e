//! Arrays as a flat run of elements, for programs that do not use ndarray.

use std::io::Write;
use std::ops::Deref;

use ndarray::{ArrayViewD, IxDyn, Order, ShapeBuilder};

use super::{FromNpy, WriteNpyExt, WriteOptions};
use crate::element::{Element, WritableElement, read_vec, with_values};
use crate::engine::{Part, Values};
use crate::error::{Result, WriteNpyError, error};
use crate::format::literal::Tuple;

/// The elements of an array of any rank in one `Vec` or slice, with their shape and order. It is the
/// way to nalgebra, faer or candle, and nothing is copied.
///
/// ```
/// use ndnpy::{FlatArray, NpyReader, Order, WriteNpyExt};
///
/// let columns = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let mut file = Vec::new();
/// FlatArray::new(&columns[..], &[2, 3], Order::F)?.write_npy(&mut file)?;
///
/// let rows: FlatArray<Vec<f64>> = NpyReader::from_bytes(&file)?.order(Order::C).read()?;
/// assert_eq!((rows.shape(), rows.order()), (&[2, 3][..], Order::C));
/// assert_eq!(rows.data(), [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);
/// let owned: Vec<f64> = rows.into_data();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlatArray<V> {
    data: V,
    shape: Vec<usize>,
    order: Order,
}

impl<A, V: Deref<Target = [A]>> FlatArray<V> {
    /// Gives a shape to elements that lie in this order.
    ///
    /// # Errors
    ///
    /// If the shape has another number of elements.
    pub fn new(data: V, shape: &[usize], order: Order) -> Result<Self, WriteNpyError> {
        let array = Self { data, shape: shape.to_vec(), order };
        array.view().map_err(WriteNpyError::from)?;
        Ok(array)
    }

    /// The elements.
    pub fn data(&self) -> &[A] {
        &self.data
    }

    fn view(&self) -> Result<ArrayViewD<'_, A>> {
        let shape = IxDyn(&self.shape).set_f(self.order.is_column_major());
        let view = ArrayViewD::from_shape(shape, self.data()).ok();
        view.filter(|view| view.len() == self.data.len()).ok_or_else(|| {
            error!(
                Shape,
                "{} elements cannot have the shape {}",
                self.data.len(),
                Tuple(&self.shape)
            )
        })
    }
}

impl<V> FlatArray<V> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The order of the elements. After a read it is the file's, unless
    /// [`Dataset::order`](crate::Dataset::order) chose one.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Returns the elements, without a copy.
    pub fn into_data(self) -> V {
        self.data
    }
}

impl<A: Element> FromNpy for FlatArray<Vec<A>> {
    fn from_part(part: &mut Part<'_>) -> Result<Self> {
        let (data, shape) = read_vec(part, None)?;
        Ok(Self { data, shape, order: Order::column_major(part.fortran) })
    }
}

impl<A: WritableElement, V: Deref<Target = [A]>> WriteNpyExt for FlatArray<V> {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        with_values(self.view()?, consume)
    }
}
