//! Python values as plain data.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use ndarray::ArrayD;
use num_complex::Complex;

use crate::engine::plan::Cast;
use crate::format::literal::{Tuple, repr, repr_bytes, write_items};
use crate::format::{Kind, index_at};
use crate::npy::{AnyArray, FromNpy};
use crate::print::{Outline, python_complex, python_float};

/// An item of an object array, from [`NpyReader::read_objects`](crate::NpyReader::read_objects).
///
/// It displays much as Python's `repr`. Indexing by a key that is not there gives [`Object::None`],
/// so `run["model"]["depth"].as_i64()` needs only one check.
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
    /// `list`.
    List(Vec<Object>),
    /// `tuple`, and a record.
    Tuple(Vec<Object>),
    /// `dict`, `OrderedDict` and `defaultdict`, in order.
    Dict(Vec<(Object, Object)>),
    /// A NumPy scalar such as `np.float32(1)`, as a 0-d array. Text with a lone surrogate is one
    /// too, since no `String` can hold it.
    Scalar(Box<AnyArray>),
    /// A NumPy array.
    Array(Box<AnyArray>),
    /// A NumPy array of objects or of `StringDType`.
    Objects(Box<ArrayD<Object>>),
    /// Anything else, by the name of its class, such as `pandas.DataFrame`. A container's reference
    /// to itself is named `...`.
    Opaque(String),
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

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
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

    /// The nearest `f64` to a float or integer of Python or NumPy.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Int(value) => Some(*value as f64),
            Self::BigInt(digits) => digits.parse().ok(),
            _ => self.scalar(&[Kind::Float, Kind::Int, Kind::UInt], Cast::Lossy),
        }
    }

    /// A NumPy array or scalar.
    pub fn as_array(&self) -> Option<&AnyArray> {
        if let Self::Array(array) | Self::Scalar(array) = self { Some(array) } else { None }
    }

    /// The items of a list, a tuple or an array of objects.
    pub fn as_slice(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) | Self::Tuple(items) => Some(items),
            Self::Objects(items) => items.as_slice(),
            _ => None,
        }
    }

    /// The keys and values of a dict, in order.
    pub fn as_dict(&self) -> Option<&[(Self, Self)]> {
        if let Self::Dict(entries) = self { Some(entries) } else { None }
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
            Self::List(items) => write_items(f, "[", items, "]"),
            Self::Tuple(items) => Tuple(items).fmt(f),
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

struct Entry<'a>(&'a Object, &'a Object);

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0, self.1)
    }
}
