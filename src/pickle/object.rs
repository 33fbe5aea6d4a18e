//! Python values as plain data.

use std::collections::HashMap;

use ndarray::{ArrayD, IxDyn};
use num_complex::Complex;

use crate::engine::plan::Cast;
use crate::error::{Result, error};
use crate::format::literal::Tuple;
use crate::format::{DType, Kind};
use crate::npy::{AnyArray, FromNpy};

/// Code that walks an `Object` recurses, so this keeps it within the stack. Real data nests less.
pub(super) const MAX_DEPTH: usize = 256;

pub(crate) const TIMESTAMP: &str = "pandas.Timestamp";

/// An item of an object array, from [`Dataset::read_objects`](crate::Dataset::read_objects).
///
/// It can be built with `From` and `FromIterator`, and [written](crate::WriteNpyExt) as NumPy would.
/// It displays much as Python's `repr`, with the middle of a long list left out. Indexing by a key
/// or a position that is not there gives [`Object::None`], so `run["layers"][0]["width"].as_i64()` needs only one check.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Object {
    /// `None`, and pandas' `NA`.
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
    /// `list`, and a subclass of it without attributes.
    List(Vec<Object>),
    /// `tuple`.
    Tuple(Vec<Object>),
    /// `dict`, in order, and a subclass of it without attributes, such as `OrderedDict`.
    Dict(Vec<(Object, Object)>),
    /// A NumPy scalar such as `np.float32(1)`, as a 0-d array. So are pandas' times without
    /// a zone, and text with a lone surrogate, since no `String` can hold that.
    Scalar(Box<AnyArray>),
    /// A NumPy array, or the values of a tensor of PyTorch or JAX.
    Array(Box<AnyArray>),
    /// A NumPy array of objects, of `StringDType`, or of records that have an object field.
    Objects(Box<ArrayD<Object>>),
    /// Anything else, by the name of its class, such as `pandas.DataFrame`. A container's reference
    /// to itself is named `...`.
    Opaque(String),
    /// `set` and `frozenset`.
    Set(Vec<Object>),
    /// A date, a path, a masked array or the like: the name of its class, and a plain value.
    Instance(Box<Instance>),
    /// An item of a table.
    Record(Box<Record>),
}

impl Object {
    /// The value that a dict has for this text key, or a record for this field.
    ///
    /// This searches the entries, and so does indexing. To look up many keys, use
    /// [`to_map`](Self::to_map).
    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Record(record) = self {
            return record
                .values
                .get(record.dtype.fields().iter().position(|field| field.name() == key)?);
        }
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
        if let Self::Array(array) | Self::Scalar(array) = self.value() { Some(array) } else { None }
    }

    /// The items of a list, a tuple, a set, a record or an array of objects.
    pub fn as_slice(&self) -> Option<&[Self]> {
        match self.value() {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => Some(items),
            Self::Objects(items) => items.as_slice(),
            Self::Record(record) => Some(&record.values),
            _ => None,
        }
    }

    /// The keys and values of a dict, in order.
    pub fn as_dict(&self) -> Option<&[(Self, Self)]> {
        if let Self::Dict(entries) = self.value() { Some(entries) } else { None }
    }

    /// The one item of a 0-d array of objects, which is how NumPy saves a dict. Any other value stays.
    pub(crate) fn without_wrapping(self) -> Self {
        match self {
            Self::Objects(alone) if alone.ndim() == 0 => {
                alone.into_iter().next().unwrap_or_default()
            }
            other => other,
        }
    }

    pub(super) fn heap_size(&self) -> usize {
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
            Self::Instance(instance) => {
                size(&instance.value) + size(&instance.attributes) + size_of::<Instance>()
            }
            Self::Record(record) => {
                size_of::<Record>() + record.values.iter().map(size).sum::<usize>()
            }
            _ => 0,
        }
    }

    fn value(&self) -> &Self {
        if let Self::Instance(instance) = self { instance.value.value() } else { self }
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

/// An instance of a Python class, as the name of the class and a plain value.
///
/// | Class | [`value`](Self::value) |
/// |---|---|
/// | `date`, `time`, `datetime`, `timedelta` | ISO 8601 text |
/// | a path, `Decimal`, `np.dtype` | the text that `str` gives |
/// | `deque` | a list |
/// | `Namespace`, `SimpleNamespace` | a dict of the attributes |
/// | a masked array | a dict of `data`, `mask` and `fill_value` |
/// | a SciPy matrix | a dict of `format`, `shape`, `data` and the format's index arrays |
/// | pandas' `Timestamp` with a zone | its instant in UTC, as a NumPy scalar |
/// | a subclass of `dict`, `list`, `ndarray` or `Tensor` that has [`attributes`](Self::attributes) | the dict, list or array |
/// | any other, after [`keep_state`](crate::Dataset::keep_state) | what was pickled |
///
/// The accessors of [`Object`] look through an instance to its value.
///
/// ```
/// use ndnpy::{NpyReader, Object};
///
/// let run = NpyReader::open("fixtures/objects/standard.npy")?.read_object()?;
/// assert_eq!(run["date"].as_str(), Some("2024-02-29"));
/// let Object::Instance(date) = &run["date"] else { unreachable!() };
/// assert_eq!((date.class(), date.is_known()), ("datetime.date", true));
/// assert_eq!(date.value(), &Object::from("2024-02-29"));
/// # Ok::<(), ndnpy::ReadNpyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub(crate) class: String,
    pub(crate) value: Object,
    pub(crate) attributes: Object,
    pub(crate) origin: Origin,
}

/// How Python makes the instance again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// By calling this class with these arguments. The name is ours, never text from a file.
    Call(&'static str, Vec<Object>),
    Deque {
        max_len: Option<i64>,
    },
    /// By setting attributes on an empty instance.
    Attributes,
    DType(DType),
    Masked,
    Sparse,
    /// From a class of its own, which holds a dict, a list or an array and something more.
    Subclass,
    Unknown,
}

impl Instance {
    /// The name of the class, with its module.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// What the instance holds.
    pub fn value(&self) -> &Object {
        &self.value
    }

    /// What was pickled beside the value, such as the unit of a quantity or the zone of a time. It is
    /// usually a dict, and [`Object::None`] if there is nothing.
    ///
    /// ```
    /// use ndnpy::{NpyReader, Object};
    ///
    /// let run = NpyReader::open("fixtures/objects/attributes.npy")?.read_object()?;
    /// let Object::Instance(speeds) = &run["speeds"] else { unreachable!() };
    /// assert_eq!(speeds.attributes()["unit"].as_str(), Some("m/s"));
    /// assert_eq!(run["speeds"].reader()?.read::<Vec<f64>>()?, [1.5, 2.0]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    pub fn attributes(&self) -> &Object {
        &self.attributes
    }

    /// What the class is called with to make the instance again, if its value does not say all of that:
    /// for dates, times and zones, and the `maxlen` of a `deque`.
    pub fn arguments(&self) -> Vec<Object> {
        match &self.origin {
            Origin::Call(_, arguments) => arguments.clone(),
            Origin::Deque { max_len } => vec![max_len.map_or(Object::None, Object::Int)],
            _ => Vec::new(),
        }
    }

    /// Whether this crate knows what the value means. If not, it is only the state that was pickled.
    pub fn is_known(&self) -> bool {
        self.origin != Origin::Unknown
    }
}

/// An item of a table: a value for each field, under the field's name.
///
/// ```
/// use ndnpy::{NpyReader, Object};
///
/// let table = NpyReader::open("fixtures/objects/table.npy")?.read_objects()?;
/// assert_eq!(table[0]["city"].as_str(), Some("Oslo"));
/// let Object::Record(row) = &table[0] else { unreachable!() };
/// assert_eq!((row.dtype().fields()[1].name(), &row.values()[1]), ("city", &"Oslo".into()));
/// # Ok::<(), ndnpy::ReadNpyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub(crate) dtype: DType,
    pub(crate) values: Vec<Object>,
}

impl Record {
    /// The names and types of the fields.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// The values, in the order of the fields.
    pub fn values(&self) -> &[Object] {
        &self.values
    }

    /// The dtype of `items`, if there are some and all are records that have it.
    pub(crate) fn common_dtype<'a>(
        items: impl IntoIterator<Item = &'a Object>,
    ) -> Option<&'a DType> {
        let mut dtypes = items
            .into_iter()
            .map(|item| if let Object::Record(record) = item { Some(&record.dtype) } else { None });
        let first = dtypes.next()??;
        dtypes.all(|dtype| dtype == Some(first)).then_some(first)
    }
}

pub(super) fn shaped(shape: &[usize], objects: Vec<Object>) -> Result<ArrayD<Object>> {
    let len = objects.len();
    ArrayD::from_shape_vec(IxDyn(shape), objects).map_err(|_| {
        error!(Value, "the pickle has {len} items for an array of shape {}", Tuple(shape))
    })
}
