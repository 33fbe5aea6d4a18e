//! Guessing where a block starts, in the middle of a stream.

use std::ops::Range;

use super::Input;
use super::header::Header;

/// The first of these bytes' bits at which a valid header stands, of a block that has codes of its
/// own and is not the last. Chance passes all the checks so rarely that the guess is nearly always
/// right.
pub(super) fn guess_block_start(input: Input<'_>, bytes: Range<u64>) -> Option<u64> {
    // Each word has room for this many starts with the 13 bits that the first test looks at.
    const STARTS: u64 = 48;
    for first in (8 * bytes.start..8 * bytes.end).step_by(STARTS as usize) {
        let word = input.peek(first);
        let has_right_type = !word & !(word >> 1) & word >> 2;
        // Neither count of symbols may be 30 or 31, which have four ones in a row.
        let four_ones = word & word >> 1 & word >> 2 & word >> 3;
        let mut starts =
            has_right_type & !(four_ones >> 4) & !(four_ones >> 9) & ((1 << STARTS) - 1);
        while starts != 0 {
            let bit = first + u64::from(starts.trailing_zeros());
            if has_complete_spelling(input, bit) && matches!(Header::read(input, bit), Ok(Some(_)))
            {
                return Some(bit);
            }
            starts &= starts - 1;
        }
    }
    None
}

/// Whether the lengths of three bits each, which come first in a header, make a complete code.
#[inline(always)]
fn has_complete_spelling(input: Input<'_>, header: u64) -> bool {
    const ALL: u32 = 128;
    /// The share of all strings of 7 bits that three codes take.
    const SHARES: [u8; 512] = {
        let (mut shares, mut lens) = ([0; 512], 0);
        while lens < 512 {
            shares[lens] = ((ALL >> (lens & 7)) % ALL
                + (ALL >> (lens >> 3 & 7)) % ALL
                + (ALL >> (lens >> 6)) % ALL) as u8;
            lens += 1;
        }
        shares
    };
    let count = 4 + (input.peek(header + 13) & 15);
    let lens = input.peek(header + 17) & ((1 << (3 * count)) - 1);
    (0..7).map(|three| u32::from(SHARES[(lens >> (9 * three)) as usize % 512])).sum::<u32>() == ALL
}
