//! Comparing arrays and objects item by item.

use std::collections::HashMap;

use anyhow::anyhow;
use ndarray::{ArrayD, Axis, Zip};
use ndnpy::{AnyArray, Cast, DType, Element, Field, Kind, Object};

use super::tolerance::{Difference, Tolerance};
use crate::Result;
use crate::number;

fn is_integer(kind: Kind) -> bool {
    matches!(kind, Kind::Bool | Kind::Int | Kind::UInt)
}

/// Whether `f64` holds every value of a number type exactly, or each part of a complex one.
fn fits_f64(dtype: &DType) -> bool {
    match dtype.kind() {
        Kind::Float | Kind::Complex => !number::is_long_double(dtype),
        _ => dtype.item_size() <= 4,
    }
}

pub fn are_comparable(a: &DType, b: &DType) -> bool {
    if let (Some((item_a, shape_a)), Some((item_b, shape_b))) = (a.subarray(), b.subarray()) {
        return shape_a == shape_b && are_comparable(item_a, item_b);
    }
    let has_match = |field: &Field| {
        b.field(field.name()).is_some_and(|other| are_comparable(field.dtype(), other.dtype()))
    };
    match (a.kind(), b.kind()) {
        (Kind::Record, Kind::Record) => {
            a == b || (a.fields().len() == b.fields().len() && a.fields().iter().all(has_match))
        }
        (Kind::DateTime(_), Kind::DateTime(_)) | (Kind::TimeDelta(_), Kind::TimeDelta(_)) => true,
        (a, b) => a == b || (a.is_number() && b.is_number()),
    }
}

/// The arrays must have one shape, and comparable dtypes.
pub fn compare_arrays(
    a: &AnyArray,
    b: &AnyArray,
    tolerance: Tolerance,
) -> Result<ArrayD<Difference>> {
    Ok(match a.dtype().kind() {
        _ if a == b => ArrayD::from_elem(a.shape(), Difference::NONE),
        Kind::Record => compare_records(a, b, tolerance)?,
        Kind::DateTime(_) | Kind::TimeDelta(_) => compare_times(a, b)?,
        kind if kind.is_number() => compare_numbers(a, b, tolerance)?,
        _ => compare_objects(&a.reader().read_objects()?, &b.reader().read_objects()?, tolerance),
    })
}

/// Uses the fastest type that holds the values of both arrays exactly.
fn compare_numbers(a: &AnyArray, b: &AnyArray, tolerance: Tolerance) -> Result<ArrayD<Difference>> {
    if fits_f64(a.dtype()) && fits_f64(b.dtype()) {
        if a.dtype().kind() == Kind::Complex || b.dtype().kind() == Kind::Complex {
            return compare_as(a, b, |a, b| tolerance.complex(a, b));
        }
        return compare_as(a, b, |a, b| tolerance.floats(a, b));
    }
    if is_integer(a.dtype().kind()) && is_integer(b.dtype().kind()) {
        let (a, b) = (integers(a)?, integers(b)?);
        return Ok(Zip::from(&a).and(&b).map_collect(|&a, &b| tolerance.integers(a, b)));
    }
    let (a, b) = (number::from_array(a)?, number::from_array(b)?);
    Ok(Zip::from(&a).and(&b).map_collect(|&a, &b| tolerance.numbers(a, b)))
}

fn integers(array: &AnyArray) -> Result<ArrayD<i128>> {
    Ok(match array.dtype().kind() {
        Kind::UInt => array.to_array::<u64>(Cast::Lossy)?.mapv(i128::from),
        _ => array.to_array::<i64>(Cast::Lossy)?.mapv(i128::from),
    })
}

fn compare_as<T: Element + Copy>(
    a: &AnyArray,
    b: &AnyArray,
    compare: impl Fn(T, T) -> Difference,
) -> Result<ArrayD<Difference>> {
    let (a, b) = (a.to_array(Cast::Lossy)?, b.to_array(Cast::Lossy)?);
    Ok(Zip::from(&a).and(&b).map_collect(|&a, &b| compare(a, b)))
}

/// Compares ticks in whichever of the two units holds the values of both.
fn compare_times(a: &AnyArray, b: &AnyArray) -> Result<ArrayD<Difference>> {
    let same_ticks = |a: i64, b: i64| Difference::from_equality(a == b);
    if let Ok(b) = b.astype(a.dtype().clone(), Cast::Checked) {
        return compare_as(a, &b, same_ticks);
    }
    match a.astype(b.dtype().clone(), Cast::Checked) {
        Ok(a) => compare_as(&a, b, same_ticks),
        Err(_) => Err(anyhow!("neither {} nor {} holds the other's values", a.dtype(), b.dtype())),
    }
}

/// Two records differ by as much as their most different field.
fn compare_records(a: &AnyArray, b: &AnyArray, tolerance: Tolerance) -> Result<ArrayD<Difference>> {
    let mut records = ArrayD::from_elem(a.shape(), Difference::NONE);
    for field in a.dtype().fields() {
        let name = field.name();
        let mut values = compare_arrays(&a.field(name)?, &b.field(name)?, tolerance)?;
        // A field that is a subarray has more axes than the records.
        while values.ndim() > records.ndim() {
            let last = Axis(values.ndim() - 1);
            values = values.fold_axis(last, Difference::NONE, |worst, value| worst.max(*value));
        }
        records.zip_mut_with(&values, |worst, value| *worst = worst.max(*value));
    }
    Ok(records)
}

pub fn compare_objects(
    a: &ArrayD<Object>,
    b: &ArrayD<Object>,
    tolerance: Tolerance,
) -> ArrayD<Difference> {
    Zip::from(a).and(b).map_collect(|a, b| compare_object(a, b, tolerance))
}

fn worst(differences: impl IntoIterator<Item = Difference>) -> Difference {
    differences.into_iter().fold(Difference::NONE, Difference::max)
}

pub fn compare_object(a: &Object, b: &Object, tolerance: Tolerance) -> Difference {
    if let (Some(a), Some(b)) = (number::from_object(a), number::from_object(b)) {
        return tolerance.numbers(a, b);
    }
    match (a, b) {
        // Only text with a lone surrogate is a scalar, and as an array it would lead back here.
        (Object::Scalar(a), Object::Scalar(b)) if a.dtype().kind() == Kind::Text => {
            Difference::from_equality(a == b)
        }
        (Object::Scalar(a) | Object::Array(a), Object::Scalar(b) | Object::Array(b)) => {
            if a.shape() != b.shape() || !are_comparable(a.dtype(), b.dtype()) {
                return Difference::UNEQUAL;
            }
            compare_arrays(a, b, tolerance).map_or(Difference::UNEQUAL, worst)
        }
        (Object::Opaque(a), Object::Opaque(b)) => {
            Difference { is_known: a != b, ..Difference::UNEQUAL }
        }
        (Object::BigInt(_), _) | (_, Object::BigInt(_)) => compare_huge_integer(a, b, tolerance),
        (Object::Dict(a), Object::Dict(b)) => {
            compare_unordered(a, b, |(key, value)| (key, value), tolerance)
        }
        (Object::Set(a), Object::Set(b)) => {
            compare_unordered(a, b, |item| (item, const { &Object::None }), tolerance)
        }
        (Object::Instance(a), Object::Instance(b)) if a.class() == b.class() => compare_object(
            a.value(),
            b.value(),
            tolerance,
        )
        .max(compare_object(a.attributes(), b.attributes(), tolerance)),
        (Object::Record(own), Object::Record(other))
            if own.values().len() == other.values().len() =>
        {
            worst(own.dtype().fields().iter().zip(own.values()).enumerate().map(
                |(number, (field, value))| {
                    let is_in_place = other.dtype().fields()[number].name() == field.name();
                    let partner =
                        if is_in_place { other.values().get(number) } else { b.get(field.name()) };
                    partner.map_or(Difference::UNEQUAL, |partner| {
                        compare_object(value, partner, tolerance)
                    })
                },
            ))
        }
        (Object::List(a), Object::List(b)) | (Object::Tuple(a), Object::Tuple(b))
            if a.len() == b.len() =>
        {
            worst(a.iter().zip(b).map(|(a, b)| compare_object(a, b, tolerance)))
        }
        (Object::Objects(a), Object::Objects(b)) if a.shape() == b.shape() => {
            worst(compare_objects(a, b, tolerance))
        }
        _ => Difference::from_equality(a == b),
    }
}

/// One of the two is an integer of any size, so only its digits can show that they are equal.
fn compare_huge_integer(a: &Object, b: &Object, tolerance: Tolerance) -> Difference {
    let digits = |object: &Object| match object {
        Object::BigInt(digits) => Some(digits.clone()),
        Object::Float(value) => Some(format!("{value:.0}")),
        _ => None,
    };
    if digits(a) == digits(b) {
        return Difference::NONE;
    }
    match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) if a.is_finite() && b.is_finite() => {
            // Rounding to `f64` may have hidden this much of the error.
            let hidden = f64::EPSILON * b.abs();
            let error = (a - b).abs();
            Difference { error, ..tolerance.unequal(error + hidden, b.abs()) }
        }
        _ => Difference::UNEQUAL,
    }
}

/// As in Python, the order of a dict's keys or a set's items does not count.
fn compare_unordered<T>(
    a: &[T],
    b: &[T],
    key_and_value: fn(&T) -> (&Object, &Object),
    tolerance: Tolerance,
) -> Difference {
    if a.len() != b.len() {
        return Difference::UNEQUAL;
    }
    let by_key: HashMap<String, _> =
        b.iter().map(key_and_value).map(|entry| (entry.0.to_string(), entry)).collect();
    worst(a.iter().map(key_and_value).map(|(key, value)| match by_key.get(&key.to_string()) {
        // Different keys can print alike, such as two objects of one unknown class.
        Some((other_key, other_value)) => {
            compare_object(key, other_key, Tolerance::default()).max(compare_object(
                value,
                other_value,
                tolerance,
            ))
        }
        None => Difference::UNEQUAL,
    }))
}
