//! Python values as plain data.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use ndarray::{Array, ArrayD, Dimension};
use num_complex::Complex;

use super::Instance;
use super::input::Meter;
use crate::engine::plan::Cast;
use crate::error::Result;
use crate::format::literal::{Tuple, repr, repr_bytes, write_items};
use crate::format::{Kind, index_at};
use crate::npy::{AnyArray, FromNpy};
use crate::print::{Outline, python_complex, python_float};

/// An item of an object array, from [`Dataset::read_objects`](crate::Dataset::read_objects).
///
/// It can be built with `From` and `FromIterator`, and [written](crate::WriteNpyExt) as NumPy would.
/// It displays much as Python's `repr`, with the middle of a long list left out. Indexing by a key
/// that is not there gives [`Object::None`], so `run["model"]["depth"].as_i64()` needs only one check.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Object {
    /// `None`.
    #[default]
    None,
    /// `bool`.
    Bool(bool),
    /// An `int` that fits.
    Int(i64),
    /// Any other `int`, in decimal digits.
    BigInt(String),
    /// `float`.
    Float(f64),
    /// `complex`.
    Complex(Complex<f64>),
    /// `str` and `np.str_`; from Python 2, also a `str` that is valid UTF-8.
    Text(String),
    /// `bytes`, `bytearray` and `np.bytes_`, and a `str` from Python 2 that is not valid UTF-8.
    Bytes(Vec<u8>),
    /// `list`, and its subclasses.
    List(Vec<Object>),
    /// `tuple`, and a record.
    Tuple(Vec<Object>),
    /// `dict`, in order, and its subclasses, such as `OrderedDict`, `defaultdict` and `Counter`.
    Dict(Vec<(Object, Object)>),
    /// A NumPy scalar such as `np.float32(1)`, as a 0-d array. Text with a lone surrogate is one
    /// too, since no `String` can hold it.
    Scalar(Box<AnyArray>),
    /// A NumPy array, or the values of a tensor of PyTorch or JAX.
    Array(Box<AnyArray>),
    /// A NumPy array of objects or of `StringDType`.
    Objects(Box<ArrayD<Object>>),
    /// Anything else, by the name of its class, such as `pandas.DataFrame`. A container's reference
    /// to itself is named `...`.
    Opaque(String),
    /// `set` and `frozenset`.
    Set(Vec<Object>),
    /// A date, a path, a masked array or the like: the name of its class, and a plain value.
    Instance(Box<Instance>),
}

impl Object {
    /// The value that a dict has for this text key.
    ///
    /// This searches the entries, and so does indexing. To look up many keys, use
    /// [`to_map`](Self::to_map).
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_dict()?.iter().rfind(|(own, _)| own.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The entries of a dict that have text keys, as a map in which each lookup takes constant time.
    ///
    /// ```
    /// let run = ndnpy::NpyReader::open("fixtures/objects/settings.npy")?.read_object()?;
    /// let by_key = run.to_map().ok_or("no dict")?;
    /// assert_eq!(by_key["rate"].as_f64(), Some(0.01));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_map(&self) -> Option<HashMap<&str, &Self>> {
        let entries = self.as_dict()?.iter();
        Some(entries.filter_map(|(key, value)| Some((key.as_str()?, value))).collect())
    }

    /// The text, if this is text, a date or a path.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self.value() { Some(text) } else { None }
    }

    /// A `bool` of Python or NumPy.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self {
            Some(*value)
        } else {
            self.scalar(&[Kind::Bool], Cast::Exact)
        }
    }

    /// An integer of Python or NumPy, if it fits.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(value) = self {
            Some(*value)
        } else {
            self.scalar(&[Kind::Int, Kind::UInt], Cast::Checked)
        }
    }

    /// The nearest `f64` to a float, an integer or a `Decimal` of Python or NumPy.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Int(value) => Some(*value as f64),
            Self::BigInt(digits) => digits.parse().ok(),
            Self::Instance(decimal) if decimal.class() == "decimal.Decimal" => {
                self.as_str()?.parse().ok()
            }
            _ => self.scalar(&[Kind::Float, Kind::Int, Kind::UInt], Cast::Lossy),
        }
    }

    /// A NumPy array or scalar.
    pub fn as_array(&self) -> Option<&AnyArray> {
        if let Self::Array(array) | Self::Scalar(array) = self { Some(array) } else { None }
    }

    /// The items of a list, a tuple, a set or an array of objects.
    pub fn as_slice(&self) -> Option<&[Self]> {
        match self.value() {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => Some(items),
            Self::Objects(items) => items.as_slice(),
            _ => None,
        }
    }

    /// The keys and values of a dict, in order.
    pub fn as_dict(&self) -> Option<&[(Self, Self)]> {
        if let Self::Dict(entries) = self.value() { Some(entries) } else { None }
    }

    /// A clone that fails where there is no memory for it.
    pub(super) fn metered_copy(&self, meter: &mut Meter) -> Result<Self> {
        meter.charge(self.heap_size()).map(|()| self.clone())
    }

    fn heap_size(&self) -> usize {
        let size = |item: &Self| size_of::<Self>() + item.heap_size();
        match self {
            Self::BigInt(text) | Self::Text(text) | Self::Opaque(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => {
                items.iter().map(size).sum()
            }
            Self::Objects(items) => items.iter().map(size).sum(),
            Self::Dict(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
            Self::Scalar(array) | Self::Array(array) => {
                size_of::<AnyArray>() + array.as_bytes().len()
            }
            Self::Instance(instance) => size_of::<Instance>() + instance.value.heap_size(),
            _ => 0,
        }
    }

    fn value(&self) -> &Self {
        if let Self::Instance(instance) = self { instance.value() } else { self }
    }

    fn scalar<T: FromNpy>(&self, kinds: &[Kind], cast: Cast) -> Option<T> {
        self.as_array()
            .filter(|array| kinds.contains(&array.dtype().kind()))?
            .reader()
            .cast(cast)
            .read()
            .ok()
    }
}

macro_rules! from_values {
    ($($type:ty: $variant:ident),*) => {$(
        impl From<$type> for Object {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
from_values!(bool: Bool, i32: Int, i64: Int, f64: Float, &str: Text, String: Text, AnyArray: Array, Vec<Object>: List);

impl<D: Dimension> From<Array<Object, D>> for Object {
    fn from(objects: Array<Object, D>) -> Self {
        Self::Objects(Box::new(objects.into_dyn()))
    }
}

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

impl Index<&str> for Object {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(const { &Self::None })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::BigInt(digits) => f.write_str(digits),
            Self::Float(value) => f.write_str(&python_float(*value)),
            Self::Complex(value) => f.write_str(&python_complex(value.re, value.im)),
            Self::Text(text) => repr(text).fmt(f),
            Self::Bytes(bytes) => repr_bytes(bytes).fmt(f),
            Self::List(items) => write_items(f, "[", shortened(items), "]"),
            Self::Tuple(items) => Tuple(&shortened(items)).fmt(f),
            Self::Set(items) if items.is_empty() => f.write_str("set()"),
            Self::Set(items) => write_items(f, "{", shortened(items), "}"),
            Self::Instance(instance) => instance.fmt(f),
            Self::Dict(entries) => {
                write_items(f, "{", entries.iter().map(|(key, value)| Entry(key, value)), "}")
            }
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Array(array) => write!(f, "array({array})"),
            Self::Objects(objects) => {
                let outline = Outline::new(objects.shape());
                let cell = |position: usize| {
                    objects[&index_at(position as u64, objects.shape(), false)[..]].to_string()
                };
                f.write_str(
                    &outline.arrange(&outline.positions().map(cell).collect::<Vec<_>>(), true),
                )
            }
            Self::Opaque(class) => write!(f, "<{}>", class.escape_debug()),
        }
    }
}

/// The items that an array of this length would show, with dots for the rest.
fn shortened(items: &[Object]) -> Vec<&dyn fmt::Display> {
    let outline = Outline::new(&[items.len()]);
    let mut shown: Vec<&dyn fmt::Display> = outline.positions().map(|at| &items[at] as _).collect();
    if shown.len() < items.len() {
        shown.insert(shown.len() / 2, &"...");
    }
    shown
}

struct Entry<'a>(&'a Object, &'a Object);

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0, self.1)
    }
}
