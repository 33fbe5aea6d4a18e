//! The table of kernels from each real number type to each other.
//!
//! To keep it small, narrow types first widen without loss to one of five, and only those five
//! have a kernel for every target.

use std::fmt;

use super::float::{bf16_from_f32, bf16_to_f32, f16_from_f32, f16_to_f32, narrow_to_odd};
use crate::sys::simd;

/// A real number type that has kernels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Real {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

/// Any real number, on its way from one type to another. Inlining removes this enum from the kernels.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Int(i64),
    UInt(u64),
    Single(f32),
    Double(f64),
}

impl Value {
    #[inline(always)]
    fn is_infinite(self) -> bool {
        match self {
            Self::Single(value) => value.is_infinite(),
            Self::Double(value) => value.is_infinite(),
            Self::Int(_) | Self::UInt(_) => false,
        }
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        let widen = |value| match value {
            Self::Single(single) => Self::Double(single.into()),
            value => value,
        };
        // `as` saturates, so the power of two just past the integer's range must be ruled out.
        match (widen(self), widen(other)) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::UInt(a), Self::UInt(b)) => a == b,
            (Self::Double(a), Self::Double(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Int(a), Self::UInt(b)) | (Self::UInt(b), Self::Int(a)) => {
                a >= 0 && a as u64 == b
            }
            (Self::Int(a), Self::Double(b)) | (Self::Double(b), Self::Int(a)) => {
                a as f64 == b && b < i64::MAX as f64 && b as i64 == a
            }
            (Self::UInt(a), Self::Double(b)) | (Self::Double(b), Self::UInt(a)) => {
                a as f64 == b && b < u64::MAX as f64 && b as u64 == a
            }
            (Self::Single(_), _) | (_, Self::Single(_)) => false,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::UInt(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

/// Loads and stores one type as bytes in native order, which need not be aligned.
trait Scalar {
    type Bytes: bytemuck::Pod;
    fn load(bytes: Self::Bytes) -> Value;
    fn store(value: Value) -> Self::Bytes;
}

macro_rules! primitive {
    ($($type:ty: $variant:ident),*) => {$(
        impl Scalar for $type {
            type Bytes = [u8; size_of::<$type>()];

            #[inline(always)]
            fn load(bytes: Self::Bytes) -> Value {
                Value::$variant(<$type>::from_ne_bytes(bytes).into())
            }

            #[inline(always)]
            fn store(value: Value) -> Self::Bytes {
                <$type>::to_ne_bytes(match value {
                    Value::Int(value) => value as $type,
                    Value::UInt(value) => value as $type,
                    Value::Single(value) => value as $type,
                    Value::Double(value) => value as $type,
                })
            }
        }
    )*};
}
primitive!(i8: Int, i16: Int, i32: Int, i64: Int, u8: Int, u16: Int, u32: Int, u64: UInt);
primitive!(f32: Single, f64: Double);

impl Scalar for bool {
    type Bytes = u8;

    #[inline(always)]
    fn load(byte: u8) -> Value {
        Value::Int((byte != 0).into())
    }

    #[inline(always)]
    fn store(value: Value) -> u8 {
        u8::from(match value {
            Value::Int(value) => value != 0,
            Value::UInt(value) => value != 0,
            Value::Single(value) => value != 0.0,
            Value::Double(value) => value != 0.0,
        })
    }
}

/// A 16-bit float: `bfloat16`, or else the IEEE type.
struct Half<const IS_BFLOAT: bool>;

impl<const IS_BFLOAT: bool> Scalar for Half<IS_BFLOAT> {
    type Bytes = [u8; 2];

    #[inline(always)]
    fn load(bytes: [u8; 2]) -> Value {
        let bits = u16::from_ne_bytes(bytes);
        Value::Single(if IS_BFLOAT { bf16_to_f32(bits) } else { f16_to_f32(bits) })
    }

    #[inline(always)]
    fn store(value: Value) -> [u8; 2] {
        let single = match value {
            Value::Single(single) => single,
            other => narrow_to_odd(f64::from_ne_bytes(f64::store(other))),
        };
        if IS_BFLOAT { bf16_from_f32(single) } else { f16_from_f32(single) }.to_ne_bytes()
    }
}

type Convert = fn(&[u8], &mut [u8]);
type FirstChanged = fn(&[u8], &[u8]) -> Option<(usize, Value)>;

/// The loops between a pair of types.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    pub convert: Convert,
    /// Finds the first value that `convert` has changed.
    pub first_changed: FirstChanged,
    /// Finds the first finite value that `convert` has made infinite.
    pub first_overflowed: FirstChanged,
}

#[inline(always)]
fn convert<From: Scalar, To: Scalar>(input: &[u8], output: &mut [u8]) {
    let output: &mut [To::Bytes] = bytemuck::cast_slice_mut(output);
    for (from, to) in bytemuck::cast_slice::<u8, From::Bytes>(input).iter().zip(output) {
        *to = To::store(From::load(*from));
    }
}

/// For the pairs that are common, and that the baseline instruction set is slow at.
fn convert_wide<From: Scalar, To: Scalar>(input: &[u8], output: &mut [u8]) {
    simd::widest(
        #[inline(always)]
        || convert::<From, To>(input, output),
    );
}

fn first_changed<From: Scalar, To: Scalar>(input: &[u8], output: &[u8]) -> Option<(usize, Value)> {
    let input: &[From::Bytes] = bytemuck::cast_slice(input);
    let mut pairs = input.iter().zip(bytemuck::cast_slice::<u8, To::Bytes>(output));
    let at = pairs.position(|(&from, &to)| !From::load(from).equals(To::load(to)))?;
    Some((at, From::load(input[at])))
}

fn first_overflowed<From: Scalar, To: Scalar>(
    input: &[u8],
    output: &[u8],
) -> Option<(usize, Value)> {
    let output: &[To::Bytes] = bytemuck::cast_slice(output);
    // Without an early exit, the usual case becomes vector code.
    if !output.iter().fold(false, |any, &to| any | To::load(to).is_infinite()) {
        return None;
    }
    let values =
        bytemuck::cast_slice::<u8, From::Bytes>(input).iter().map(|&from| From::load(from));
    values.enumerate().find(|&(at, from)| To::load(output[at]).is_infinite() && !from.is_infinite())
}

fn kernels_from<From: Scalar>(to: Real) -> Kernels {
    fn pair<From: Scalar, To: Scalar>() -> Kernels {
        Kernels {
            convert: convert::<From, To>,
            first_changed: first_changed::<From, To>,
            first_overflowed: first_overflowed::<From, To>,
        }
    }
    match to {
        Real::Bool => pair::<From, bool>(),
        Real::I8 => pair::<From, i8>(),
        Real::I16 => pair::<From, i16>(),
        Real::I32 => pair::<From, i32>(),
        Real::I64 => pair::<From, i64>(),
        Real::U8 => pair::<From, u8>(),
        Real::U16 => pair::<From, u16>(),
        Real::U32 => pair::<From, u32>(),
        Real::U64 => pair::<From, u64>(),
        Real::F16 => pair::<From, Half<false>>(),
        Real::BF16 => pair::<From, Half<true>>(),
        Real::F32 => pair::<From, f32>(),
        Real::F64 => pair::<From, f64>(),
    }
}

impl Real {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether every value of `other` is one of this type.
    pub fn holds_all(self, other: Self) -> bool {
        // Whether a type is signed, and how many bits its significand and its exponent have.
        let traits = |real| match real {
            Self::Bool => (false, 1, 0),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => (true, real.size() * 8 - 1, 0),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => (false, real.size() * 8, 0),
            Self::F16 => (true, 11, 5),
            Self::BF16 => (true, 8, 8),
            Self::F32 => (true, 24, 8),
            Self::F64 => (true, 53, 11),
        };
        let (signed, significand, exponent) = traits(self);
        let (other_signed, other_significand, other_exponent) = traits(other);
        (signed || !other_signed) && significand >= other_significand && exponent >= other_exponent
    }

    /// The wide type that a narrow one becomes first, and the loop that takes it there.
    pub fn widening(self) -> Option<(Self, Convert)> {
        Some(match self {
            Self::Bool => (Self::I32, convert::<bool, i32>),
            Self::I8 => (Self::I32, convert::<i8, i32>),
            Self::I16 => (Self::I32, convert::<i16, i32>),
            Self::U8 => (Self::I32, convert::<u8, i32>),
            Self::U16 => (Self::I32, convert::<u16, i32>),
            Self::U32 => (Self::I64, convert::<u32, i64>),
            Self::F16 => (Self::F32, convert_wide::<Half<false>, f32>),
            Self::BF16 => (Self::F32, convert::<Half<true>, f32>),
            Self::I32 | Self::I64 | Self::U64 | Self::F32 | Self::F64 => return None,
        })
    }

    /// The loops from a type that has no [`Self::widening`].
    pub fn kernels(self, to: Self) -> Kernels {
        let kernels = match self {
            Self::I32 => kernels_from::<i32>(to),
            Self::I64 => kernels_from::<i64>(to),
            Self::U64 => kernels_from::<u64>(to),
            Self::F32 => kernels_from::<f32>(to),
            _ => kernels_from::<f64>(to),
        };
        match (self, to) {
            (Self::F64, Self::F32) => Kernels { convert: convert_wide::<f64, f32>, ..kernels },
            (Self::F32, Self::F16) => {
                Kernels { convert: convert_wide::<f32, Half<false>>, ..kernels }
            }
            _ => kernels,
        }
    }
}
