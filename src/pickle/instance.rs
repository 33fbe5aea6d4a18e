//! Instances of Python classes, as plain data.

use std::fmt;

use super::Object;
use super::graph::last_part;
use crate::format::DType;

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
    pub(super) class: String,
    pub(super) value: Object,
    pub(super) origin: Origin,
}

/// How Python makes the instance again.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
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

    /// Whether this crate knows what the class means. If not, the value is only the state that was
    /// pickled, and the instance cannot be written.
    pub fn is_known(&self) -> bool {
        self.origin != Origin::Unknown
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.origin, &self.value) {
            (Origin::DType(_), Object::Text(name)) => f.write_str(name),
            (Origin::Unknown, Object::None) => write!(f, "<{}>", self.class.escape_debug()),
            (Origin::Unknown, state) => write!(f, "<{} {state}>", self.class.escape_debug()),
            (_, value) => write!(f, "{}({value})", last_part(&self.class)),
        }
    }
}
