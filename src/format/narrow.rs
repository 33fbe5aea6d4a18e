//! The floats and integers of ml_dtypes that take one byte each, and what their bits mean.

use super::Kind;

/// One such type. It uses the low bits of its byte.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Narrow {
    /// As in ml_dtypes.
    pub name: &'static str,
    bits: Bits,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Bits {
    Int(u32),
    UInt(u32),
    /// A sign bit, then an exponent and a fraction of these widths.
    Float {
        exponent: u32,
        fraction: u32,
        bias: i32,
        special: Special,
    },
    /// An unsigned power of two, with a bias of 127. All ones is NaN.
    PowerOfTwo,
}

/// Which bit patterns of a float are not finite numbers.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Special {
    /// The largest exponent means infinity or NaN.
    Ieee,
    /// All ones after the sign is NaN.
    AllOnes,
    /// What would be negative zero is NaN.
    NegativeZero,
    None,
}

const fn float(
    name: &'static str,
    exponent: u32,
    fraction: u32,
    bias: i32,
    special: Special,
) -> Narrow {
    Narrow { name, bits: Bits::Float { exponent, fraction, bias, special } }
}

static TYPES: [Narrow; 15] = [
    float("float8_e3m4", 3, 4, 3, Special::Ieee),
    float("float8_e4m3", 4, 3, 7, Special::Ieee),
    float("float8_e4m3b11fnuz", 4, 3, 11, Special::NegativeZero),
    float("float8_e4m3fn", 4, 3, 7, Special::AllOnes),
    float("float8_e4m3fnuz", 4, 3, 8, Special::NegativeZero),
    float("float8_e5m2", 5, 2, 15, Special::Ieee),
    float("float8_e5m2fnuz", 5, 2, 16, Special::NegativeZero),
    Narrow { name: "float8_e8m0fnu", bits: Bits::PowerOfTwo },
    float("float6_e2m3fn", 2, 3, 1, Special::None),
    float("float6_e3m2fn", 3, 2, 3, Special::None),
    float("float4_e2m1fn", 2, 1, 1, Special::None),
    Narrow { name: "int2", bits: Bits::Int(2) },
    Narrow { name: "int4", bits: Bits::Int(4) },
    Narrow { name: "uint2", bits: Bits::UInt(2) },
    Narrow { name: "uint4", bits: Bits::UInt(4) },
];

impl Narrow {
    /// The one type that ml_dtypes saves as `<f1`. All the others are `<V1`.
    pub const SAVED_AS_F1: &str = "float8_e5m2";

    pub fn named(name: &str) -> Option<&'static Self> {
        TYPES.iter().find(|narrow| narrow.name == name)
    }

    pub fn kind(&self) -> Kind {
        match self.bits {
            Bits::Int(_) => Kind::Int,
            Bits::UInt(_) => Kind::UInt,
            Bits::Float { .. } | Bits::PowerOfTwo => Kind::Float,
        }
    }

    /// Whether it has values beyond the range of `float16`.
    pub fn has_wide_range(&self) -> bool {
        self.bits == Bits::PowerOfTwo
    }

    /// The value of a stored byte. An `f32` holds each exactly.
    pub fn value(&self, byte: u8) -> f32 {
        let low = |bits: u32| i32::from(byte) & ((1 << bits) - 1);
        let scaled =
            |significand: i32, power: i32| (f64::from(significand) * 2f64.powi(power)) as f32;
        match self.bits {
            Bits::UInt(bits) => low(bits) as f32,
            Bits::Int(bits) => (2 * low(bits - 1) - low(bits)) as f32,
            Bits::PowerOfTwo if byte == u8::MAX => f32::NAN,
            Bits::PowerOfTwo => scaled(1, i32::from(byte) - 127),
            Bits::Float { exponent, fraction, bias, ref special } => {
                let width = exponent + fraction;
                let (is_negative, biased) = (byte >> width != 0, low(width) >> fraction);
                let has_largest_exponent = biased == (1 << exponent) - 1;
                let magnitude = match special {
                    Special::Ieee if has_largest_exponent && low(fraction) == 0 => f32::INFINITY,
                    Special::Ieee if has_largest_exponent => f32::NAN,
                    Special::AllOnes if low(width) == (1 << width) - 1 => f32::NAN,
                    Special::NegativeZero if is_negative && low(width) == 0 => f32::NAN,
                    _ if biased == 0 => scaled(low(fraction), 1 - bias - fraction as i32),
                    _ => scaled(low(fraction) + (1 << fraction), biased - bias - fraction as i32),
                };
                if is_negative { -magnitude } else { magnitude }
            }
        }
    }
}
