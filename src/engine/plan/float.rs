//! The floats that Rust lacks. All round to nearest, ties to even.

/// Written as selections between cheap values, so that loops over it become vector code.
#[inline(always)]
pub(super) fn f16_to_f32(half: u16) -> f32 {
    let magnitude = u32::from(half & 0x7fff);
    let bits = match magnitude {
        ..0x0400 => (magnitude as i32 as f32 / (1 << 24) as f32).to_bits(),
        0x7c00.. => magnitude << 13 | 0x7f80_0000,
        _ => (magnitude << 13) + ((127 - 15) << 23),
    };
    f32::from_bits(bits | u32::from(half & 0x8000) << 16)
}

#[inline(always)]
pub(crate) fn f16_from_f32(value: f32) -> u16 {
    const LEAST_NORMAL: u32 = (127 - 14) << 23;
    const OVERFLOW: u32 = (127 + 16) << 23;
    let magnitude = value.abs().to_bits();
    let half = match magnitude {
        // Next to 0.5, the last bit of an `f32` weighs as much as that of a subnormal half.
        ..LEAST_NORMAL => (value.abs() + 0.5).to_bits() - 0.5f32.to_bits(),
        OVERFLOW..=0x7f80_0000 => 0x7c00,
        0x7f80_0001.. => 0x7c00 | (magnitude >> 13 & 0x3ff).max(1),
        _ => (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13,
    };
    (half | value.to_bits() >> 16 & 0x8000) as u16
}

#[inline(always)]
pub(super) fn bf16_to_f32(half: u16) -> f32 {
    f32::from_bits(u32::from(half) << 16)
}

#[inline(always)]
pub(crate) fn bf16_from_f32(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded =
        if value.is_nan() { bits | 0x0040_0000 } else { bits + 0x7fff + (bits >> 16 & 1) };
    (rounded >> 16) as u16
}

/// Narrows so that rounding the result to a half gives what rounding `value` directly would: an
/// inexact result is made odd, and so is never mistaken for a tie.
#[inline(always)]
pub(super) fn narrow_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// The nearest `f64` and whether it is exact, from little-endian bytes. `None` for bits that no x87
/// would produce.
pub(super) fn x87_to_f64(bytes: &[u8]) -> Option<(f64, bool)> {
    let bits = bytes[..10].iter().rev().fold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
    let (top, significand) = ((bits >> 64) as u16, bits as u64);
    // The bit before the point is stored, and must agree with the exponent.
    let valid = (significand >> 63 == 1) == (top & 0x7fff != 0);
    valid.then(|| long_to_f64(top, u128::from(significand << 1) << 48))
}

pub(super) fn binary128_to_f64(bytes: &[u8]) -> Option<(f64, bool)> {
    let bits = u128::from_le_bytes(bytes.try_into().ok()?);
    Some(long_to_f64((bits >> 112) as u16, bits << 16 >> 16))
}

/// From a sign with a 15-bit exponent, and 112 bits after the point.
fn long_to_f64(top: u16, fraction: u128) -> (f64, bool) {
    let exponent = i32::from(top & 0x7fff) - 16383;
    let (magnitude, exact) = match exponent {
        16384 => (if fraction == 0 { f64::INFINITY } else { f64::NAN }, true),
        1024.. => (f64::INFINITY, false),
        ..-1075 => (0.0, exponent == -16383 && fraction == 0),
        _ => {
            let significand = 1 << 112 | fraction;
            let dropped = 60 + (-1022 - exponent).max(0);
            let (kept, rest) =
                ((significand >> dropped) as u64, significand & ((1 << dropped) - 1));
            let up = rest + u128::from(kept & 1) > 1 << (dropped - 1);
            // The leading bit of `kept`, and any carry, adds itself to the exponent.
            let field = ((exponent + 1022).max(0) as u64) << 52;
            (f64::from_bits(field + kept + u64::from(up)), rest == 0)
        }
    };
    (if top >> 15 == 1 { -magnitude } else { magnitude }, exact)
}
