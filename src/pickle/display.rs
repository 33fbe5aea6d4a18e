//! Python values as text, much as `repr` gives them.

use std::fmt;

use super::graph::last_part;
use super::object::{Instance, Object, Origin};
use crate::format::index_at;
use crate::format::literal::{Tuple, repr, repr_bytes, write_items};
use crate::print::{Outline, python_complex, python_float};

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
            Self::Record(record) => {
                let fields = record.dtype.fields().iter().zip(&record.values);
                write_items(
                    f,
                    "(",
                    fields.map(|(field, value)| format!("{}={value}", field.name().escape_debug())),
                    ")",
                )
            }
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

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = last_part(&self.class).escape_debug();
        match (&self.origin, &self.value) {
            (Origin::DType(_), Object::Text(name)) => f.write_str(name),
            (Origin::Unknown, Object::None) => write!(f, "<{}>", self.class.escape_debug()),
            (Origin::Unknown, state) => write!(f, "<{} {state}>", self.class.escape_debug()),
            (_, value) if self.attributes == Object::None => write!(f, "{name}({value})"),
            (_, value) => write!(f, "{name}({value}, {})", self.attributes),
        }
    }
}
