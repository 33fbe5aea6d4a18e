//! Which Python values make an array or a table without objects.

use std::collections::HashMap;

use ndarray::{ArrayD, IxDyn};

use super::parts::{contains, has_attributes};
use crate::engine::plan::Cast;
use crate::error::{ErrorKind, Result};
use crate::format::{DType, Kind};
use crate::npy::read::Wanted;
use crate::npy::{AnyArray, Dataset};
use crate::pickle::{Object, Origin, Record, TIMESTAMP};

/// `None` if the error only says that the values make no array.
fn read_if_it_fits(dataset: Result<Dataset>, cast: Cast) -> Result<Option<AnyArray>> {
    use ErrorKind::{DType, Header, Shape, Value};
    match dataset.and_then(|dataset| dataset.cast(cast).get(Wanted::All)) {
        Err(error) if matches!(error.kind(), Value | DType | Shape | Header) => Ok(None),
        array => array.map(Some),
    }
}

/// Whether an unpickled array has a dtype without objects, once a missing value may become NaN.
pub(super) fn fits(dataset: &Dataset) -> Result<bool> {
    Ok(read_if_it_fits(Ok(dataset.clone()), Cast::Lossy)?.is_some())
}

/// The array that a value makes under `cast`, as by `np.array`.
pub(super) fn to_array(value: &Object, cast: Cast) -> Result<Option<AnyArray>> {
    let Ok((_, items)) = value.flattened() else { return Ok(None) };
    let has = |test: fn(&Object) -> bool| items.iter().any(|item| test(item));
    let mixes_text =
        has(|item| matches!(item, Object::Text(_))) && has(|item| matches!(item, Object::Bytes(_)));
    let is_item =
        |item: &&Object| is_cell(item) || matches!(item, Object::Array(_) | Object::Record(_));
    if mixes_text || *value == Object::None || has_attributes(value) || !items.iter().all(is_item) {
        return Ok(None);
    }
    read_if_it_fits(value.dataset(), cast)
}

/// As [`to_array`], unless an array would hide what the values are.
pub(super) fn to_exact_array(value: &Object) -> Result<Option<AnyArray>> {
    let is_special = |item: &Object| {
        matches!(
            item,
            Object::Instance(_) | Object::BigInt(_) | Object::Record(_) | Object::Dict(_)
        )
    };
    if contains(value, is_special) { Ok(None) } else { to_array(value, Cast::Checked) }
}

/// Whether it can stand in one cell of a table.
pub(super) fn is_cell(value: &Object) -> bool {
    use Object::{BigInt, Bool, Bytes, Complex, Float, Instance, Int, None, Scalar, Text};
    match value {
        None | Bool(_) | Int(_) | BigInt(_) | Float(_) | Complex(_) | Text(_) | Bytes(_)
        | Scalar(_) => true,
        Instance(time) => time.class == TIMESTAMP || time.ticks().is_some(),
        _ => false,
    }
}

/// Makes lists of sets and deques, and text of paths, decimals and the like, at any depth.
pub(super) fn simplify(value: &mut Object) {
    *value = match std::mem::take(value).without_wrapping() {
        Object::Set(items) => Object::List(items),
        Object::Instance(own) if own.attributes == Object::None && own.ticks().is_none() => {
            match own.origin {
                Origin::Call(..) | Origin::DType(_) | Origin::Deque { .. } | Origin::Attributes => {
                    own.value
                }
                _ => Object::Instance(own),
            }
        }
        other => other,
    };
    match value {
        Object::List(items) | Object::Tuple(items) => items.iter_mut().for_each(simplify),
        Object::Objects(items) => items.iter_mut().for_each(simplify),
        Object::Record(record) => record.values.iter_mut().for_each(simplify),
        Object::Dict(entries) => entries.iter_mut().for_each(|(_, value)| simplify(value)),
        Object::Instance(own) => {
            [&mut own.value, &mut own.attributes].into_iter().for_each(simplify)
        }
        _ => {}
    }
}

/// Nested lists as an array of objects that has an axis for each level.
pub(super) fn to_grid(value: &Object) -> Option<Object> {
    let (shape, items) = value.flattened().ok()?;
    grid(&shape, items.into_iter().cloned().collect())
}

fn grid(shape: &[usize], items: Vec<Object>) -> Option<Object> {
    ArrayD::from_shape_vec(IxDyn(shape), items).ok().map(Object::from)
}

fn records(names: &[impl AsRef<str>], shape: &[usize], rows: Vec<Vec<Object>>) -> Option<Object> {
    let fields = names.iter().map(|name| (name.as_ref(), DType::native(Kind::Object, 8)));
    let dtype = DType::record(fields).ok().filter(|dtype| dtype.fields().len() == names.len())?;
    let record = |values| Object::Record(Box::new(Record { dtype: dtype.clone(), values }));
    grid(shape, rows.into_iter().map(record).collect())
}

/// A 2-d array of cells as records, whose fields are numbered: `DataFrame.values`.
pub(super) fn table_of_cells(value: &Object) -> Option<Object> {
    let (shape, cells) = value.flattened().ok()?;
    let [rows, width @ (1..)] = shape[..] else { return None };
    if !cells.iter().all(|cell| is_cell(cell)) {
        return None;
    }
    let names: Vec<String> = (0..width).map(|column| format!("f{column}")).collect();
    records(
        &names,
        &[rows],
        cells.chunks(width).map(|row| row.iter().copied().cloned().collect()).collect(),
    )
}

/// Dicts that have the same keys, and a cell for each, as records.
pub(super) fn table_of_dicts(value: &Object) -> Option<Object> {
    fn cells(dict: &Object) -> Option<Vec<(&str, &Object)>> {
        let Object::Dict(entries) = dict else { return None };
        entries
            .iter()
            .map(|(key, value)| match key {
                Object::Text(key) if is_cell(value) && !key.is_empty() => Some((&**key, value)),
                _ => None,
            })
            .collect()
    }
    let (shape, dicts) = value.flattened().ok().filter(|(shape, _)| !shape.is_empty())?;
    let names: Vec<&str> = cells(dicts.first()?)?.into_iter().map(|(name, _)| name).collect();
    let row = |dict: &&Object| {
        let by_name: HashMap<&str, &Object> = cells(dict)?.into_iter().collect();
        let row: Option<Vec<Object>> =
            names.iter().map(|name| by_name.get(name).copied().cloned()).collect();
        row.filter(|row| !row.is_empty() && row.len() == by_name.len())
    };
    records(&names, &shape, dicts.iter().map(row).collect::<Option<_>>()?)
}

/// The columns of a table that holds no arrays, as a dict. Each can then make an array on its own.
pub(super) fn columns(table: &Object) -> Option<Object> {
    let Object::Objects(rows) = table else { return None };
    let dtype = Record::common_dtype(&**rows).filter(|_| rows.len() > 1)?;
    let is_array = |item: &Object| matches!(item, Object::Array(_) | Object::Objects(_));
    if rows.iter().any(|row| contains(row, is_array)) {
        return None;
    }
    let column = |number: usize| {
        rows.map(|row| row.as_slice().map_or(Object::None, |values| values[number].clone()))
    };
    Some(
        dtype
            .fields()
            .iter()
            .enumerate()
            .map(|(number, field)| (field.name(), column(number)))
            .collect(),
    )
}
