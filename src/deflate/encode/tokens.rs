//! The literals and matches of a block, in a form that can be counted and written without a branch.

use crate::deflate::format::{DISTANCE_SYMBOLS, MAX_MATCH, MIN_MATCH, distance_symbol};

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
/// The most literals that may be pushed after [`TokenWriter::is_full`] last said no. As many tokens
/// again may be matches.
pub(super) const MAX_LITERALS: usize = 4 << 10;
const CAPACITY: usize = 16 << 10;

pub(super) struct Tokens {
    /// Positions wrap around at `CAPACITY`, which they never reach, to spare a check of the bounds.
    list: Box<[Token; CAPACITY + 5]>,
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
    list: &'a mut [Token; CAPACITY + 5],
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
        let (eights, rest) = bytes[start..].as_chunks::<8>();
        let (whole, left) = ((end - start) / 8, (end - start) % 8);
        eights[..whole].iter().for_each(|eight| self.push_few_literals::<8>(eight, 8));
        let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        self.push_few_literals::<8>(&eights.get(whole).copied().unwrap_or_else(padded), left);
    }

    /// Adds the first `count` of `N` bytes. All are written however few are wanted, to spare a branch.
    #[inline(always)]
    pub fn push_few_literals<const N: usize>(&mut self, bytes: &[u8], count: usize) {
        let (bytes, room) = (&bytes[..N], &mut self.list[self.len % CAPACITY..][..=N / 2]);
        for (token, &[first, second]) in room.iter_mut().zip(bytes.as_chunks().0) {
            *token = Token::from(first) | (LITERALS as Token | Token::from(second)) << SLOT_BITS;
        }
        // If the count is even, this lies past the end, where the next token replaces it.
        self.list[(self.len + count / 2) % CAPACITY] =
            Token::from(bytes[count.wrapping_sub(1) % N]) | (NOTHING as Token) << SLOT_BITS;
        self.len += count.div_ceil(2);
    }

    #[inline(always)]
    pub fn push_match(&mut self, len: usize, distance: usize) {
        self.list[self.len % CAPACITY] = match_token(len, distance);
        self.len += 1;
    }

    /// The distance must be valid even so.
    #[inline(always)]
    pub fn push_match_unless_empty(&mut self, len: usize, distance: usize) {
        self.list[self.len % CAPACITY] = match_token(len, distance);
        self.len += usize::from(len != 0);
    }

    /// Adds as many matches as it takes.
    #[inline(always)]
    pub fn push_long_match(&mut self, mut len: usize, distance: usize) {
        while len > MAX_MATCH {
            let part = MAX_MATCH.min(len - MIN_MATCH);
            self.push_match(part, distance);
            len -= part;
        }
        self.push_match(len, distance);
    }
}

#[inline(always)]
fn match_token(len: usize, distance: usize) -> Token {
    let (symbol, extra) = distance_symbol(distance);
    (LENGTHS + len - MIN_MATCH) as Token | (symbol as Token) << SLOT_BITS | extra << (2 * SLOT_BITS)
}
