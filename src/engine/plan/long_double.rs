//! The two formats of C's `long double` that NumPy files commonly hold.

use super::Assume;

/// The exponent of infinities and NaNs, and what is added to every exponent to store it.
const SPECIAL: u16 = 0x7fff;
const BIAS: i32 = 16383;
/// The bits after the point in binary128, the wider of the two formats.
const FRACTION_BITS: u32 = 112;

/// An x87 or IEEE binary128 number. Both have a sign and a 15-bit exponent.
#[derive(Clone, Copy)]
pub(crate) struct LongDouble {
    negative: bool,
    biased_exponent: u16,
    /// The bits after the point, as binary128 has them.
    fraction: u128,
    /// How many of those bits the format has.
    precision: u32,
}

/// Takes little-endian bytes, and gives `None` if they are no number of its format.
type Decode = fn(&[u8]) -> Option<LongDouble>;

impl LongDouble {
    /// `None` if the format is not known. Only x86 has long doubles of 12 bytes.
    pub(super) fn decoder(size: usize, assumed: Option<Assume>) -> Option<Decode> {
        match (size, assumed) {
            (16, Some(Assume::Binary128)) => Some(Self::from_binary128),
            (16, None) => None,
            _ => Some(Self::from_x87),
        }
    }

    fn new(sign_and_exponent: u16, fraction: u128, precision: u32) -> Self {
        let negative = sign_and_exponent >> 15 == 1;
        Self { negative, biased_exponent: sign_and_exponent & SPECIAL, fraction, precision }
    }

    fn from_x87(bytes: &[u8]) -> Option<Self> {
        let (significand, rest) = bytes.split_first_chunk()?;
        let significand = u64::from_le_bytes(*significand);
        let fraction = u128::from(significand << 1) << (FRACTION_BITS - 64);
        let value = Self::new(u16::from_le_bytes(*rest.first_chunk()?), fraction, 63);
        // The bit before the point is stored, and must agree with the exponent.
        ((significand >> 63 == 1) == (value.biased_exponent != 0)).then_some(value)
    }

    fn from_binary128(bytes: &[u8]) -> Option<Self> {
        let bits = u128::from_le_bytes(bytes.try_into().ok()?);
        let fraction = bits & ((1 << FRACTION_BITS) - 1);
        Some(Self::new((bits >> FRACTION_BITS) as u16, fraction, FRACTION_BITS))
    }

    /// The nearest `f64`, with ties to even, and whether it is the same value.
    pub fn to_f64(self) -> (f64, bool) {
        self.round(|kept, rest, half| kept + u64::from(rest + u128::from(kept & 1) > half))
    }

    /// An `f64` that rounds to a narrower float as this value itself would: an inexact one is made
    /// odd, and so is never mistaken for a tie.
    pub(super) fn to_odd_f64(self) -> f64 {
        self.round(|kept, rest, _| kept | u64::from(rest != 0)).0
    }

    /// `adjust` takes the bits that are kept, the others, and what those are at a tie.
    fn round(self, adjust: impl Fn(u64, u128, u128) -> u64) -> (f64, bool) {
        let exponent = i32::from(self.biased_exponent) - BIAS;
        let (magnitude, exact) = match exponent {
            _ if self.biased_exponent == SPECIAL => {
                (if self.fraction == 0 { f64::INFINITY } else { f64::NAN }, true)
            }
            1024.. => (f64::INFINITY, false),
            ..-1075 => (0.0, self.biased_exponent == 0 && self.fraction == 0),
            _ => {
                let significand = 1 << FRACTION_BITS | self.fraction;
                // An `f64` has 52 bits after the point, and fewer if it is subnormal.
                let dropped = 60 + (-1022 - exponent).max(0);
                let kept = (significand >> dropped) as u64;
                let rest = significand & ((1 << dropped) - 1);
                // The leading bit of `kept` adds one to this exponent, and so does a carry.
                let exponent_bits = ((exponent + 1022).max(0) as u64) << 52;
                (f64::from_bits(exponent_bits + adjust(kept, rest, 1 << (dropped - 1))), rest == 0)
            }
        };
        (if self.negative { -magnitude } else { magnitude }, exact)
    }

    /// The magnitude as an integer and the power of two that multiplies it. The integer counts in
    /// steps of the format's last bit. `None` for zero, infinity and NaN.
    pub fn to_integer_and_exponent(self) -> Option<(u128, i32)> {
        let leading_bit = u128::from(self.biased_exponent != 0) << FRACTION_BITS;
        let integer = (leading_bit | self.fraction) >> (FRACTION_BITS - self.precision);
        let exponent = i32::from(self.biased_exponent.max(1)) - BIAS - self.precision as i32;
        (integer != 0 && self.biased_exponent != SPECIAL).then_some((integer, exponent))
    }

    /// Whether the next smaller value is only half as far away as the next larger one, as it is
    /// at a power of two.
    pub fn has_closer_lower_neighbour(self) -> bool {
        self.fraction == 0 && self.biased_exponent > 1
    }
}
