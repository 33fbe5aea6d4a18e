//! The parts that a Python value has, and their names.

use crate::error::Result;
use crate::format::index_at;
use crate::format::literal::Tuple;
use crate::npy::AnyArray;
use crate::pickle::{Instance, Object, Origin, Record, TIMESTAMP};

pub(crate) const CLASS: &str = "__class__";
pub(crate) const STATE: &str = "__state__";

/// Whether it is an instance whose class and attributes are listed beside its value.
pub(super) fn has_attributes(value: &Object) -> bool {
    matches!(value, Object::Instance(own) if own.attributes != Object::None && own.class != TIMESTAMP)
}

/// The values directly inside a value.
pub(super) fn inner(value: &Object) -> Box<dyn Iterator<Item = &Object> + '_> {
    match value {
        Object::Dict(entries) => Box::new(entries.iter().map(|(_, value)| value)),
        Object::Objects(items) => Box::new(items.iter()),
        Object::Instance(own) => Box::new([&own.value, &own.attributes].into_iter()),
        _ => Box::new(value.as_slice().unwrap_or_default().iter()),
    }
}

pub(super) fn contains(value: &Object, test: fn(&Object) -> bool) -> bool {
    test(value) || inner(value).any(|part| contains(part, test))
}

/// Takes a value apart. A part without a name stands in the place of the whole.
pub(crate) fn split(value: Object) -> Result<Vec<(Option<String>, Object)>> {
    let named = |name: &str, value| (Some(name.to_owned()), value);
    Ok(match value.without_wrapping() {
        Object::Dict(entries) => {
            entries.into_iter().map(|(key, value)| (Some(key_name(&key)), value)).collect()
        }
        Object::List(items) | Object::Tuple(items) | Object::Set(items) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| (Some(index.to_string()), item))
            .collect(),
        // MATLAB has no scalars, so `loadmat` gives a struct the shape (1, 1).
        Object::Objects(items) if items.len() == 1 && Record::common_dtype(&*items).is_some() => {
            items.into_iter().map(|record| (None, record)).collect()
        }
        Object::Objects(items) => {
            let shape = items.shape().to_vec();
            let name = |position| {
                index_at(position, &shape, false)
                    .iter()
                    .map(usize::to_string)
                    .collect::<Vec<_>>()
                    .join("/")
            };
            items
                .into_iter()
                .zip(0..)
                .map(|(item, position)| (Some(name(position)), item))
                .collect()
        }
        Object::Record(record) => record
            .dtype
            .fields()
            .iter()
            .zip(record.values)
            .map(|(field, value)| named(field.name(), value))
            .collect(),
        Object::Instance(mut own) if own.attributes != Object::None => {
            let (class, attributes) =
                (own.class.as_str().into(), std::mem::take(&mut own.attributes));
            let value =
                if own.origin == Origin::Subclass { own.value } else { Object::Instance(own) };
            vec![(None, value), named(CLASS, class), named(STATE, attributes)]
        }
        Object::Instance(own) => split_instance(*own)?,
        _ => Vec::new(),
    })
}

fn key_name(key: &Object) -> String {
    key.as_str().map_or_else(|| in_full(key), String::from)
}

/// As `Display`, which would leave out the middle of a long tuple.
fn in_full(key: &Object) -> String {
    let texts = |items: &[Object]| items.iter().map(in_full).collect::<Vec<_>>();
    match key {
        Object::Tuple(items) => Tuple(&texts(items)).to_string(),
        Object::Set(items) if !items.is_empty() => format!("{{{}}}", texts(items).join(", ")),
        _ => key.to_string(),
    }
}

fn split_instance(
    Instance { class, value, origin, .. }: Instance,
) -> Result<Vec<(Option<String>, Object)>> {
    match origin {
        Origin::Sparse => sparse_members(&class, value),
        // A fill value of `None` only stands for the default.
        Origin::Masked => {
            Ok(split(value)?.into_iter().filter(|(_, part)| *part != Object::None).collect())
        }
        Origin::Unknown => {
            let mut parts = vec![(Some(CLASS.to_owned()), class.into())];
            match value {
                Object::None => {}
                Object::Dict(_) | Object::List(_) | Object::Tuple(_) => parts.extend(split(value)?),
                state => parts.push((Some("state".to_owned()), state)),
            }
            Ok(parts)
        }
        _ => split(value),
    }
}

/// The members that SciPy's `save_npz` would write.
fn sparse_members(class: &str, matrix: Object) -> Result<Vec<(Option<String>, Object)>> {
    let mut members = Vec::new();
    for (name, value) in split(matrix)? {
        match (name.as_deref(), value) {
            (Some("format"), Object::Text(format)) => {
                members.push((name, Object::Bytes(format.into_bytes())))
            }
            (Some("coords"), Object::Tuple(axes)) if axes.len() == 2 => {
                members
                    .extend(["row", "col"].map(|name| Some(name.to_owned())).into_iter().zip(axes));
            }
            (_, value) => members.push((name, value)),
        }
    }
    if class.ends_with("_array") {
        members.push((Some("_is_array".to_owned()), AnyArray::new(&true)?.into()));
    }
    Ok(members)
}
