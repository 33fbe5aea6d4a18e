//! The literals and matches of a block, in a form that can be counted and written without a branch.

use crate::deflate::format::{DISTANCE_SYMBOLS, MIN_MATCH, distance_symbol};

/// A token has two slots of 9 bits, and then the extra bits of a distance.
///
/// - The first slot is a literal, or [`LENGTHS`] plus the length of a match less three.
/// - The second is the symbol of the distance, or [`NOTHING`], or [`LITERALS`] plus another literal.
pub(super) type Token = u32;
pub(super) const SLOT_BITS: u32 = 9;
pub(super) const SLOT_VALUES: usize = 1 << SLOT_BITS;
pub(super) const LENGTHS: usize = 256;
pub(super) const NOTHING: usize = DISTANCE_SYMBOLS;
pub(super) const LITERALS: usize = 256;

/// Blocks are short enough for their codes to follow the data.
const BLOCK_TOKENS: usize = 12 << 10;
/// The most literals that may be pushed after [`Tokens::is_full`] last said no.
pub(super) const MAX_LITERALS: usize = 4 << 10;
const CAPACITY: usize = 16 << 10;

pub(super) struct Tokens {
    /// Positions wrap around at `CAPACITY`, which they never reach, to spare a check of the bounds.
    list: Box<[Token; CAPACITY + 4]>,
    len: usize,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { list: bytemuck::zeroed_box(), len: 0 }
    }
}

impl Tokens {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn as_slice(&self) -> &[Token] {
        &self.list[..self.len]
    }

    /// Lends the list to `fill`, with its length where the compiler can keep it in a register.
    #[inline(always)]
    pub fn fill<T>(&mut self, fill: impl FnOnce(&mut TokenWriter<'_>) -> T) -> T {
        let mut writer = TokenWriter { list: &mut self.list, len: self.len };
        let result = fill(&mut writer);
        self.len = writer.len;
        result
    }
}

pub(super) struct TokenWriter<'a> {
    list: &'a mut [Token; CAPACITY + 4],
    len: usize,
}

impl TokenWriter<'_> {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len >= BLOCK_TOKENS
    }

    /// Adds `bytes[start..end]`.
    #[inline(always)]
    pub fn push_literals(&mut self, bytes: &[u8], start: usize, end: usize) {
        let (first, count) = (self.len, end - start);
        let mut done = 0;
        // Eight are written however few are wanted, so that the usual short runs take no branch.
        loop {
            let rest = &bytes[start + done..];
            let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
            let eight: [u8; 8] = rest.first_chunk().copied().unwrap_or_else(padded);
            let pairs: [Token; 4] = std::array::from_fn(|pair| {
                Token::from(eight[2 * pair])
                    | (LITERALS as Token | Token::from(eight[2 * pair + 1])) << SLOT_BITS
            });
            self.list[(first + done / 2) % CAPACITY..][..4].copy_from_slice(&pairs);
            done += 8;
            if done >= count {
                break;
            }
        }
        // If the count is even, this lies past the end, where the next token replaces it.
        let last = bytes.get(end.wrapping_sub(1)).copied().unwrap_or(0);
        self.list[(first + count / 2) % CAPACITY] =
            Token::from(last) | (NOTHING as Token) << SLOT_BITS;
        self.len = first + count.div_ceil(2);
    }

    #[inline(always)]
    pub fn push_match(&mut self, len: usize, distance: usize) {
        let (symbol, extra) = distance_symbol(distance);
        self.list[self.len % CAPACITY] = (LENGTHS + len - MIN_MATCH) as Token
            | (symbol as Token) << SLOT_BITS
            | extra << (2 * SLOT_BITS);
        self.len += 1;
    }
}
