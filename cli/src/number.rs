//! Numbers of any dtype without rounding. An `f64` cannot hold every 64-bit integer or long double.

use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use ndnpy::{AnyArray, Cast, DType, Kind, Object};
use num_complex::Complex;

use crate::Result;

/// A real number. Equal values have the same representation.
#[derive(Clone, Copy, PartialEq)]
pub enum Real {
    Zero,
    /// `significand * 2^exponent`, where the significand has exactly [`Self::BITS`] bits.
    Finite {
        significand: i128,
        exponent: i32,
    },
    Infinite {
        negative: bool,
    },
    NaN,
}

impl Real {
    /// More than any dtype has, and few enough that a difference cannot overflow.
    const BITS: u32 = 126;

    /// `integer * 2^exponent`. The integer must have fewer than [`Self::BITS`] bits.
    fn new(integer: i128, exponent: i32) -> Self {
        if integer == 0 {
            return Self::Zero;
        }
        let shift = Self::BITS - 1 - integer.unsigned_abs().ilog2();
        Self::Finite { significand: integer << shift, exponent: exponent - shift as i32 }
    }

    fn from_f64(value: f64) -> Self {
        if value.is_nan() {
            return Self::NaN;
        }
        if value.is_infinite() {
            return Self::Infinite { negative: value < 0.0 };
        }
        let biased_exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
        let fraction = i128::from(value.to_bits() & ((1 << 52) - 1));
        let integer = if biased_exponent == 0 { fraction } else { 1 << 52 | fraction };
        Self::new(if value < 0.0 { -integer } else { integer }, biased_exponent.max(1) - 1023 - 52)
    }

    /// A power of two that is just above the magnitude. `None` for zero, infinity and NaN.
    pub fn scale(self) -> Option<i32> {
        match self {
            Self::Finite { exponent, .. } => Some(exponent + Self::BITS as i32),
            _ => None,
        }
    }

    /// About `self / 2^scale`. With a suitable scale this is in range even for a long double.
    pub fn scaled(self, scale: i32) -> f64 {
        match self {
            Self::Zero => 0.0,
            Self::Finite { significand, exponent } => {
                times_power_of_two(significand as f64, exponent - scale)
            }
            Self::Infinite { negative: true } => f64::NEG_INFINITY,
            Self::Infinite { negative: false } => f64::INFINITY,
            Self::NaN => f64::NAN,
        }
    }

    /// `self - other`, which is zero only if they are equal.
    pub fn minus(self, other: Self) -> Self {
        let Some(scale) = self.scale().max(other.scale()) else {
            return Self::from_f64(self.scaled(0) - other.scaled(0));
        };
        // Two bits of headroom keep the difference within `BITS`.
        let common = scale - Self::BITS as i32 + 2;
        let align = |real| match real {
            Self::Zero => Some(0),
            Self::Finite { significand, exponent } => {
                Some(significand >> (common - exponent).min(127))
            }
            Self::Infinite { .. } | Self::NaN => None,
        };
        match (align(self), align(other)) {
            (Some(a), Some(b)) => Self::new(a - b, common),
            _ => Self::from_f64(self.scaled(scale) - other.scaled(scale)),
        }
    }
}

pub fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    // The power itself may be out of range where the product is not, so it is applied in thirds.
    let exponent = exponent.clamp(-3000, 3000);
    let third = exponent / 3;
    value * 2f64.powi(third) * 2f64.powi(third) * 2f64.powi(exponent - 2 * third)
}

/// A complex number, or a real one with the imaginary part zero.
pub type Number = Complex<Real>;

fn real(re: Real) -> Number {
    Complex { re, im: Real::Zero }
}

pub fn from_complex(value: Complex<f64>) -> Number {
    Complex { re: Real::from_f64(value.re), im: Real::from_f64(value.im) }
}

pub fn is_long_double(dtype: &DType) -> bool {
    match dtype.kind() {
        Kind::Float => dtype.item_size() > 8,
        Kind::Complex => dtype.item_size() > 16,
        _ => false,
    }
}

/// The values of an array of numbers.
pub fn from_array(array: &AnyArray) -> Result<ArrayD<Number>> {
    let integer = |value: i128| real(Real::new(value, 0));
    Ok(match array.dtype().kind() {
        Kind::Int => array.to_array::<i64>(Cast::Lossy)?.mapv(|value| integer(value.into())),
        Kind::UInt => array.to_array::<u64>(Cast::Lossy)?.mapv(|value| integer(value.into())),
        _ if is_long_double(array.dtype()) => from_long_doubles(array)?,
        _ => array.to_array(Cast::Lossy)?.mapv(from_complex),
    })
}

fn from_long_doubles(array: &AnyArray) -> Result<ArrayD<Number>> {
    let nearest = array.to_array::<Complex<f64>>(Cast::Lossy)?.into_raw_vec_and_offset().0;
    let part = |exact: Option<(i128, i32)>, nearest| {
        exact.map_or(Real::from_f64(nearest), |(integer, exponent)| Real::new(integer, exponent))
    };
    let exact = array.exact_long_doubles()?;
    let items = exact.chunks_exact(if array.dtype().kind() == Kind::Complex { 2 } else { 1 });
    let numbers = items.zip(nearest).map(|(exact, nearest)| Complex {
        re: part(exact[0], nearest.re),
        im: part(exact.get(1).copied().flatten(), nearest.im),
    });
    let shape = IxDyn(array.shape()).set_f(array.header().fortran_order());
    Ok(ArrayD::from_shape_vec(shape, numbers.collect())?)
}

/// `None` for an object that is no number, and for an integer beyond the precision of [`Real`].
pub fn from_object(object: &Object) -> Option<Number> {
    match object {
        &Object::Int(value) => Some(real(Real::new(value.into(), 0))),
        Object::BigInt(digits) => {
            let value =
                digits.parse().ok().filter(|value: &i128| value.unsigned_abs() < 1 << 120)?;
            Some(real(Real::new(value, 0)))
        }
        &Object::Float(value) => Some(real(Real::from_f64(value))),
        &Object::Complex(value) => Some(from_complex(value)),
        Object::Scalar(array) | Object::Array(array) => {
            let is_number = matches!(
                array.dtype().kind(),
                Kind::Int | Kind::UInt | Kind::Float | Kind::Complex
            );
            (is_number && array.shape().is_empty())
                .then(|| from_array(array).ok())??
                .first()
                .copied()
        }
        _ => None,
    }
}
