//! Writing a block with codes of its own (RFC 1951, section 3.2.7).

use super::bits::Bits;
use super::huffman::{Code, codes};
use super::tokens::{LENGTHS, LITERALS, SLOT_BITS, SLOT_VALUES, Tokens};
use crate::deflate::format::{
    DISTANCE_SYMBOLS, END_OF_BLOCK, LENGTH_CODE_ORDER, MAX_MATCH, MIN_MATCH, SYMBOLS,
    distance_span, length_span, length_symbol,
};

const MAX_HEADER: usize = 600;

/// The most bytes for [`write_literals`].
pub(super) const MAX_LITERAL_BLOCK: usize = 64 << 10;
/// Room for the codes of any block: a literal takes up to 12 bits, and a token 48.
const ROOM: usize = 2 * MAX_LITERAL_BLOCK;

/// Adds a block of `bytes` as literals.
#[inline(always)]
pub(super) fn write_literals(bits: Bits, bytes: &[u8], out: &mut Vec<u8>) -> Bits {
    // Four codes fit one store, and each can be decoded with one look at a table.
    const MAX_BITS: u8 = 12;
    let mut counts = [0; SYMBOLS];
    counts[..256].copy_from_slice(&estimate_counts(bytes));
    counts[END_OF_BLOCK] = 1;
    let symbols = codes(&counts, MAX_BITS);
    let out = bits.reserve(MAX_HEADER + ROOM, out);
    let mut bits = write_header(bits, &symbols, &codes(&[0; DISTANCE_SYMBOLS], MAX_BITS), out);

    let values: [u64; 256] = std::array::from_fn(|byte| symbols[byte].bits.into());
    let lens: [u32; 256] = std::array::from_fn(|byte| symbols[byte].len.into());
    let (eights, rest) = bytes.as_chunks::<8>();
    let mut stretch = bits.stretch::<ROOM>(out);
    for eight in eights {
        for four in eight.as_chunks::<4>().0 {
            // Joining them first keeps the chain of dependent steps short.
            let (a, b, c, d) =
                (four[0] as usize, four[1] as usize, four[2] as usize, four[3] as usize);
            let (front, back) = (
                values[a] | values[b].wrapping_shl(lens[a]),
                values[c] | values[d].wrapping_shl(lens[c]),
            );
            let front_len = lens[a] + lens[b];
            stretch.put(front | back.wrapping_shl(front_len), front_len + lens[c] + lens[d]);
        }
    }
    bits = stretch.end();
    for symbol in rest.iter().map(|&byte| usize::from(byte)).chain([END_OF_BLOCK]) {
        symbols[symbol].add_to(&mut bits);
        bits.store(out);
    }
    bits
}

/// How often each byte occurs in a quarter of a long block, and at least once, since it may well be
/// in the rest. Counting all would take as long as writing the block, and save a thousandth.
#[inline(always)]
fn estimate_counts(bytes: &[u8]) -> [u32; 256] {
    const RUN: usize = 64;
    // Not a power of two, so that it does not keep step with the rows of an array.
    const STRIDE: usize = 4 * RUN - 8;
    let (stride, least) = if bytes.len() >= 16 << 10 { (STRIDE, 1) } else { (RUN, 0) };
    // Several tallies, so that equal bytes do not wait for each other.
    let mut tallies = [[0u32; 256]; 8];
    for piece in bytes.chunks(stride) {
        let (eights, rest) = piece[..piece.len().min(RUN)].as_chunks::<8>();
        for eight in eights {
            tallies.iter_mut().zip(eight).for_each(|(tally, &byte)| tally[usize::from(byte)] += 1);
        }
        rest.iter().for_each(|&byte| tallies[0][usize::from(byte)] += 1);
    }
    std::array::from_fn(|byte| tallies.iter().map(|tally| tally[byte]).sum::<u32>().max(least))
}

/// Adds a block of `tokens`.
#[inline(always)]
pub(super) fn write_tokens(bits: Bits, tokens: &Tokens, out: &mut Vec<u8>) -> Bits {
    const MAX_BITS: u8 = 15;
    let tokens = tokens.as_slice();
    let slots =
        |token: u32| (token as usize % SLOT_VALUES, (token >> SLOT_BITS) as usize % SLOT_VALUES);
    // Two tallies for each slot, so that equal tokens do not wait for each other.
    let (mut firsts, mut seconds) = ([[0u32; SLOT_VALUES]; 2], [[0u32; SLOT_VALUES]; 2]);
    let mut count = |tally: usize, token| {
        let (first, second) = slots(token);
        firsts[tally][first] += 1;
        seconds[tally][second] += 1;
    };
    let (pairs, last) = tokens.as_chunks::<2>();
    for &[even, odd] in pairs {
        count(0, even);
        count(1, odd);
    }
    last.iter().for_each(|&token| count(0, token));
    let total = |tallies: &[[u32; SLOT_VALUES]; 2], at: usize| tallies[0][at] + tallies[1][at];
    let mut counts = [0; SYMBOLS];
    (0..256)
        .for_each(|byte| counts[byte] = total(&firsts, byte) + total(&seconds, LITERALS + byte));
    (MIN_MATCH..=MAX_MATCH)
        .for_each(|len| counts[length_symbol(len).0] += total(&firsts, LENGTHS + len - MIN_MATCH));
    counts[END_OF_BLOCK] = 1;
    let symbols = codes(&counts, MAX_BITS);
    let distances =
        codes::<DISTANCE_SYMBOLS>(&std::array::from_fn(|symbol| total(&seconds, symbol)), MAX_BITS);

    let (mut first_codes, mut second_codes) =
        ([SlotCode::default(); SLOT_VALUES], [SlotCode::default(); SLOT_VALUES]);
    for byte in 0..256 {
        first_codes[byte] = SlotCode::new(symbols[byte], 0, 0);
        second_codes[LITERALS + byte] = first_codes[byte];
    }
    for len in MIN_MATCH..=MAX_MATCH {
        let (symbol, extra) = length_symbol(len);
        first_codes[LENGTHS + len - MIN_MATCH] =
            SlotCode::new(symbols[symbol], extra, length_span(symbol).extra_bits);
    }
    for (symbol, &code) in distances.iter().enumerate() {
        second_codes[symbol] = SlotCode::new(code, 0, distance_span(symbol).extra_bits);
    }

    let out = bits.reserve(MAX_HEADER + ROOM, out);
    let mut bits = write_header(bits, &symbols, &distances, out);
    let mut stretch = bits.stretch::<ROOM>(out);
    for &token in tokens {
        let (first, second) = slots(token);
        let (first, second) = (&first_codes[first], &second_codes[second]);
        let back = u64::from(second.bits)
            | u64::from(token >> (2 * SLOT_BITS)).wrapping_shl(second.code_len.into());
        stretch.put(
            u64::from(first.bits) | back.wrapping_shl(first.len.into()),
            u32::from(first.len) + u32::from(second.len),
        );
    }
    bits = stretch.end();
    symbols[END_OF_BLOCK].add_to(&mut bits);
    bits.store(out);
    bits
}

/// The bits for one slot of a token.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct SlotCode {
    bits: u32,
    /// Without the extra bits, and with them.
    code_len: u8,
    len: u8,
}

impl SlotCode {
    fn new(code: Code, extra: u32, extra_bits: u32) -> Self {
        Self {
            bits: u32::from(code.bits) | extra << code.len,
            code_len: code.len,
            len: code.len + extra_bits as u8,
        }
    }
}

fn write_header(mut bits: Bits, symbols: &[Code], distances: &[Code], out: &mut [u8]) -> Bits {
    let used =
        |codes: &[Code]| codes.iter().rposition(|code| code.len != 0).map_or(0, |last| last + 1);
    let (symbols, distances) = (&symbols[..used(symbols)], &distances[..used(distances)]);
    let lens: Vec<u8> = symbols.iter().chain(distances).map(|code| code.len).collect();
    let spelled = spell_lengths(&lens);
    let mut counts = [0; LENGTH_CODE_ORDER.len()];
    spelled.iter().for_each(|spelled| counts[usize::from(spelled.symbol)] += 1);
    let length_codes = codes(&counts, 7);
    let in_order = LENGTH_CODE_ORDER.map(|symbol| length_codes[symbol]);
    let in_order = &in_order[..used(&in_order).max(4)];

    // Not the last block, and with codes of its own.
    bits.add(0b100, 3);
    bits.add(symbols.len() as u64 - 257, 5);
    bits.add(distances.len() as u64 - 1, 5);
    bits.add(in_order.len() as u64 - 4, 4);
    for code in in_order {
        bits.add(code.len.into(), 3);
        bits.store(out);
    }
    for Spelled { symbol, extra, extra_bits } in spelled {
        length_codes[usize::from(symbol)].add_to(&mut bits);
        bits.add(extra.into(), extra_bits.into());
        bits.store(out);
    }
    bits
}

/// A length of a code, or a run of them.
struct Spelled {
    symbol: u8,
    extra: u8,
    extra_bits: u8,
}

fn spell_lengths(lens: &[u8]) -> Vec<Spelled> {
    let mut spelled = Vec::with_capacity(lens.len());
    for run in lens.chunk_by(u8::eq) {
        let (len, mut left) = (run[0], run.len());
        while left != 0 {
            let (symbol, least, most, extra_bits) = match (len, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, 3..) => (17, 3, 10, 3),
                (_, 3..) if left < run.len() => (16, 3, 6, 2),
                _ => (len, 1, 1, 0),
            };
            spelled.push(Spelled { symbol, extra: (left.min(most) - least) as u8, extra_bits });
            left -= left.min(most);
        }
    }
    spelled
}
