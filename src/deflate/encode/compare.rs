//! Comparing bytes with earlier ones, and remembering where they stood.

use std::ops::Range;

use crate::deflate::format::WINDOW;
use crate::sys::simd;

const HASH_BITS: u32 = 15;
/// The bytes ahead that one step looks at.
pub(super) const AHEAD: usize = 32;

/// For each of three kinds of key, the low bits of the position at which each hash last stood.
pub(super) struct Tables([[u16; 1 << HASH_BITS]; 3]);

impl Default for Tables {
    fn default() -> Self {
        Self([[0; _]; _])
    }
}

impl Tables {
    pub fn clear(&mut self) {
        self.0.as_flattened_mut().fill(0);
    }

    /// Notes that `ahead[key]` stands at `at`, and returns how far back it may have stood before. If
    /// positions are noted in rising order from 1 on, that is a distance that a match may have.
    #[inline(always)]
    pub fn swap(
        &mut self,
        table: usize,
        at: usize,
        ahead: &[u8; AHEAD],
        key: Range<usize>,
    ) -> usize {
        let slot = hash(&ahead[key.start..], key.len()) >> (64 - HASH_BITS);
        let last = std::mem::replace(&mut self.0[table][slot as usize], at as u16);
        at.wrapping_sub(usize::from(last) + 1) % WINDOW + 1
    }
}

/// There must be so many bytes from `at` on.
#[inline(always)]
pub(super) fn ahead_of(bytes: &[u8], at: usize) -> &[u8; AHEAD] {
    // No chunk is so long that this changes it, and the compiler then sees that the sum cannot wrap.
    let at = at as u32 as usize;
    bytemuck::from_bytes(&bytes[at..at + AHEAD])
}

/// The high bits are the hash of the first `len` bytes.
#[inline(always)]
fn hash(bytes: &[u8], len: usize) -> u64 {
    const ODD: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f, 0x1656_67b1_9e37_79f9];
    let mut sum = 0u64;
    for (number, odd) in ODD.into_iter().enumerate().take(len.div_ceil(8)) {
        let word = u64::from_le(bytemuck::pod_read_unaligned(&bytes[8 * number..][..8]));
        let unwanted = (8 * number + 8).saturating_sub(len);
        sum = sum.wrapping_add((word << (8 * unwanted)).wrapping_mul(odd));
    }
    sum
}

/// How many bytes from `at` on, up to `most`, repeat those at this distance. It may miss the last few
/// of all.
#[inline(always)]
pub(super) fn extend(bytes: &[u8], at: usize, distance: usize, most: usize) -> usize {
    let mut len = 0;
    while at + len + AHEAD <= bytes.len() && len < most {
        let more = common_prefix(ahead_of(bytes, at + len), ahead_of(bytes, at + len - distance));
        if more < AHEAD {
            return most.min(len + more);
        }
        len += AHEAD;
    }
    len.min(most)
}

/// A bit for each of the first `len` positions, 16 or 32, that is set where the two have the same byte.
#[inline(always)]
pub(super) fn equal_bytes(a: &[u8; AHEAD], b: &[u8; AHEAD], len: usize) -> u32 {
    let (a, b) = (a.as_chunks().0, b.as_chunks().0);
    simd::equal_bytes(a[0], b[0]) | if len > 16 { simd::equal_bytes(a[1], b[1]) << 16 } else { 0 }
}

#[inline(always)]
pub(super) fn common_prefix(a: &[u8; AHEAD], b: &[u8; AHEAD]) -> usize {
    equal_bytes(a, b, AHEAD).trailing_ones() as usize
}
