//! Rust's values as Python's.

use ndarray::{Array, Dimension};
use num_complex::Complex;

use super::object::Object;
use crate::element::WritableElement;
use crate::npy::AnyArray;

macro_rules! from_values {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Object {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}
from_values! {
    Bool: bool;
    Int: i8, i16, i32, i64, u8, u16, u32;
    Float: f32, f64;
    Complex: Complex<f64>;
    Text: &str, String;
    Array: AnyArray;
    List: Vec<Object>;
}

macro_rules! from_wide_integers {
    ($($type:ty),*) => {$(
        impl From<$type> for Object {
            fn from(value: $type) -> Self {
                i64::try_from(value).map_or_else(|_| Self::BigInt(value.to_string()), Self::Int)
            }
        }
    )*};
}
from_wide_integers!(isize, usize, u64);

impl<D: Dimension> From<Array<Object, D>> for Object {
    fn from(objects: Array<Object, D>) -> Self {
        Self::Objects(Box::new(objects.into_dyn()))
    }
}

macro_rules! from_arrays {
    ($ndarray:ident) => {
        $crate::pickle::from_arrays! {
            $ndarray:
            [] $ndarray::Array<A, D>,
            [] $ndarray::ArrayView<'_, A, D>,
            [S: $ndarray::Data<Elem = A>] &$ndarray::ArrayBase<S, D>
        }
    };
    ($ndarray:ident: $([$($generics:tt)*] $type:ty),*) => {$(
        /// Copies the array. One that NumPy could not hold becomes [opaque](Self::Opaque), which fails a save.
        impl<A: WritableElement, D: Dimension, $($generics)*> From<$type> for $crate::Object {
            fn from(array: $type) -> Self {
                AnyArray::new(&array).map_or_else(|_| Self::Opaque("numpy.ndarray".to_owned()), Self::from)
            }
        }
    )*};
}
pub(crate) use from_arrays;
from_arrays!(ndarray);

/// Makes a dict.
///
/// ```
/// let scores = ndnpy::Object::from_iter([("train", 0.9), ("test", 0.8)]);
/// assert_eq!(scores.to_string(), "{'train': 0.9, 'test': 0.8}");
/// ```
impl<K: Into<Object>, V: Into<Object>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self::Dict(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}
