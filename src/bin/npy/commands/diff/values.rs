//! How far apart two values are.

use ndarray::{ArrayD, Axis, Zip};
use ndnpy::{AnyArray, Cast, DType, Element, Kind, Object, WriteOptions};
use num_complex::Complex;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// Ordered so that the greatest is the one to report.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Gap {
    pub differs: bool,
    /// False for objects that only count as different, since their values cannot be read.
    pub is_known: bool,
    /// Zero for values that are not numbers, and infinite where only one is NaN.
    pub error: f64,
}

impl Gap {
    pub const NONE: Self = Self::unless(true);

    const fn unless(equal: bool) -> Self {
        Self { differs: !equal, is_known: true, error: 0.0 }
    }

    fn worse(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

impl Tolerance {
    fn gap(self, error: f64, reference: f64) -> Gap {
        match error.is_finite() {
            true => Gap {
                differs: error > self.absolute + self.relative * reference,
                is_known: true,
                error,
            },
            false => Gap { error: f64::INFINITY, ..Gap::unless(false) },
        }
    }

    fn floats(self, a: f64, b: f64) -> Gap {
        if a == b || (a.is_nan() && b.is_nan()) {
            Gap::NONE
        } else {
            self.gap((a - b).abs(), b.abs())
        }
    }

    fn complex(self, a: Complex<f64>, b: Complex<f64>) -> Gap {
        if a == b || (a.is_nan() && b.is_nan()) {
            Gap::NONE
        } else {
            self.gap((a - b).norm(), b.norm())
        }
    }

    fn integers(self, a: i128, b: i128) -> Gap {
        if a == b { Gap::NONE } else { self.gap(a.abs_diff(b) as f64, b.unsigned_abs() as f64) }
    }
}

fn is_integer(kind: Kind) -> bool {
    matches!(kind, Kind::Bool | Kind::Int | Kind::UInt)
}

pub fn are_comparable(a: &DType, b: &DType) -> bool {
    let is_number =
        |kind| is_integer(kind) || matches!(kind, Kind::Float | Kind::BFloat16 | Kind::Complex);
    if let (Some(a), Some(b)) = (a.subarray(), b.subarray()) {
        return a.1 == b.1 && are_comparable(a.0, b.0);
    }
    let has_match = |field: &ndnpy::Field| {
        b.field(field.name()).is_some_and(|other| are_comparable(field.dtype(), other.dtype()))
    };
    match (a.kind(), b.kind()) {
        (Kind::Record, Kind::Record) => {
            a == b || (a.fields().len() == b.fields().len() && a.fields().iter().all(has_match))
        }
        (Kind::DateTime(_), Kind::DateTime(_)) | (Kind::TimeDelta(_), Kind::TimeDelta(_)) => true,
        (a, b) => a == b || (is_number(a) && is_number(b)),
    }
}

/// The arrays must have one shape, and comparable dtypes.
pub fn compare_arrays(a: &AnyArray, b: &AnyArray, tolerance: Tolerance) -> Result<ArrayD<Gap>> {
    let integers = |array: &AnyArray| -> Result<ArrayD<i128>> {
        Ok(match array.dtype().kind() {
            Kind::UInt => array.to_array::<u64>(Cast::Lossy)?.mapv(i128::from),
            _ => array.to_array::<i64>(Cast::Lossy)?.mapv(i128::from),
        })
    };
    Ok(match (a.dtype().kind(), b.dtype().kind()) {
        _ if a == b => ArrayD::from_elem(a.shape(), Gap::NONE),
        (Kind::Record, _) => compare_records(a, b, tolerance)?,
        (Kind::Complex, _) | (_, Kind::Complex) => pairwise(a, b, |a, b| tolerance.complex(a, b))?,
        (Kind::Float | Kind::BFloat16, _) | (_, Kind::Float | Kind::BFloat16) => {
            pairwise(a, b, |a, b| tolerance.floats(a, b))?
        }
        (kind, _) if is_integer(kind) => Zip::from(&integers(a)?)
            .and(&integers(b)?)
            .map_collect(|&a, &b| tolerance.integers(a, b)),
        (Kind::DateTime(_) | Kind::TimeDelta(_), _) => {
            let same_tick = |a: i64, b: i64| Gap::unless(a == b);
            // The finer unit holds the values of both.
            match in_unit_of(b, a).map_err(|_| in_unit_of(a, b)) {
                Ok(b) => pairwise(a, &b, same_tick)?,
                Err(Ok(a)) => pairwise(&a, b, same_tick)?,
                Err(Err(_)) => {
                    return Err(format!(
                        "neither {} nor {} holds the other's values",
                        a.dtype(),
                        b.dtype()
                    )
                    .into());
                }
            }
        }
        _ => compare_objects(&a.reader().read_objects()?, &b.reader().read_objects()?, tolerance),
    })
}

fn pairwise<T: Element + Copy>(
    a: &AnyArray,
    b: &AnyArray,
    gap: impl Fn(T, T) -> Gap,
) -> Result<ArrayD<Gap>> {
    Ok(Zip::from(&a.to_array(Cast::Lossy)?)
        .and(&b.to_array(Cast::Lossy)?)
        .map_collect(|&a, &b| gap(a, b)))
}

fn in_unit_of(array: &AnyArray, other: &AnyArray) -> Result<AnyArray> {
    let mut file = Vec::new();
    WriteOptions::new().dtype(other.dtype().clone()).write(&mut file, array)?;
    Ok(ndnpy::NpyReader::from_bytes(&file)?.read()?)
}

fn compare_records(a: &AnyArray, b: &AnyArray, tolerance: Tolerance) -> Result<ArrayD<Gap>> {
    let mut gaps = ArrayD::from_elem(a.shape(), Gap::NONE);
    for field in a.dtype().fields() {
        let mut within =
            compare_arrays(&a.field(field.name())?, &b.field(field.name())?, tolerance)?;
        while within.ndim() > gaps.ndim() {
            within = within
                .fold_axis(Axis(within.ndim() - 1), Gap::NONE, |worst, gap| worst.worse(*gap));
        }
        gaps.zip_mut_with(&within, |worst, gap| *worst = worst.worse(*gap));
    }
    Ok(gaps)
}

pub fn compare_objects(
    a: &ArrayD<Object>,
    b: &ArrayD<Object>,
    tolerance: Tolerance,
) -> ArrayD<Gap> {
    Zip::from(a).and(b).map_collect(|a, b| object_gap(a, b, tolerance))
}

fn object_gap(a: &Object, b: &Object, tolerance: Tolerance) -> Gap {
    let worst = |gaps: &mut dyn Iterator<Item = Gap>| gaps.fold(Gap::NONE, Gap::worse);
    if let (Some(a), Some(b)) = (a.as_array(), b.as_array()) {
        let comparable = a.shape() == b.shape() && are_comparable(a.dtype(), b.dtype());
        let gaps = comparable.then(|| compare_arrays(a, b, tolerance).ok()).flatten();
        return gaps.map_or(Gap::unless(false), |gaps| worst(&mut gaps.into_iter()));
    }
    match (a, b) {
        (&Object::Int(a), &Object::Int(b)) => tolerance.integers(a.into(), b.into()),
        (&Object::Complex(a), &Object::Complex(b)) => tolerance.complex(a, b),
        (Object::Opaque(a), Object::Opaque(b)) => Gap { is_known: a != b, ..Gap::unless(false) },
        (Object::BigInt(a), Object::BigInt(b)) => Gap::unless(a == b),
        (Object::Objects(a), Object::Objects(b)) if a.shape() != b.shape() => Gap::unless(false),
        (Object::Dict(a), Object::Dict(b)) if a.len() == b.len() => {
            // As in Python, the order of the keys does not count.
            let b: std::collections::HashMap<String, &Object> =
                b.iter().map(|(key, value)| (key.to_string(), value)).collect();
            let gap = |(key, a): &(Object, Object)| {
                b.get(&key.to_string()).map_or(Gap::unless(false), |b| object_gap(a, b, tolerance))
            };
            worst(&mut a.iter().map(gap))
        }
        _ => match (a.as_f64().zip(b.as_f64()), a.as_slice().zip(b.as_slice())) {
            (Some((a, b)), _) => tolerance.floats(a, b),
            (_, Some((a, b))) if a.len() == b.len() => {
                worst(&mut a.iter().zip(b).map(|(a, b)| object_gap(a, b, tolerance)))
            }
            _ => Gap::unless(a == b),
        },
    }
}
