//! The 16-bit floats, which Rust lacks. Conversions round to nearest, ties to even.

/// Every arm is cheap and has no side effect, so that a loop over this compiles to vector code.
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
        // Adding 0.5 does the rounding, because the last bit of the sum has the same value as the
        // last bit of a subnormal half.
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
