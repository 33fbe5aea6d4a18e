//! The numbers that RFC 1951 fixes.

/// The farthest that a match can reach back.
pub(super) const WINDOW: usize = 32 << 10;
pub(super) const MIN_MATCH: usize = 3;
pub(super) const MAX_MATCH: usize = 258;

/// The symbols below this are literal bytes, and those above are lengths of matches.
pub(super) const END_OF_BLOCK: usize = 256;
pub(super) const SYMBOLS: usize = 286;
pub(super) const DISTANCE_SYMBOLS: usize = 30;

/// The order in which a block's header gives the code that spells its other codes.
pub(super) const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

pub(super) const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

/// The values that a symbol stands for: the least of them, and how many extra bits are added to it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub base: u32,
    pub extra_bits: u32,
}

/// Spans double in width after every `1 << group_bits` symbols.
const fn span(symbol: usize, group_bits: u32, least: u32) -> Span {
    let extra_bits = (symbol as u32 >> group_bits).saturating_sub(1);
    Span { base: least + ((symbol as u32 - (extra_bits << group_bits)) << extra_bits), extra_bits }
}

/// For a symbol above [`END_OF_BLOCK`].
pub(super) const fn length_span(symbol: usize) -> Span {
    if symbol == SYMBOLS - 1 {
        return Span { base: MAX_MATCH as u32, extra_bits: 0 };
    }
    span(symbol - END_OF_BLOCK - 1, 2, MIN_MATCH as u32)
}

pub(super) const fn distance_span(symbol: usize) -> Span {
    span(symbol, 1, 1)
}

/// The inverse of [`span`], for a value counted from the least: its symbol and its extra bits.
#[inline(always)]
const fn symbol_for(value: u32, group_bits: u32) -> (usize, u32) {
    let extra_bits = (value >> group_bits | 1).ilog2();
    (((extra_bits << group_bits) + (value >> extra_bits)) as usize, value & ((1 << extra_bits) - 1))
}

pub(super) const fn length_symbol(len: usize) -> (usize, u32) {
    let (symbol, extra) = symbol_for((len - MIN_MATCH) as u32, 2);
    if len == MAX_MATCH { (SYMBOLS - 1, 0) } else { (END_OF_BLOCK + 1 + symbol, extra) }
}

#[inline(always)]
pub(super) const fn distance_symbol(distance: usize) -> (usize, u32) {
    symbol_for(distance as u32 - 1, 1)
}
