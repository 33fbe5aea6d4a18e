//! The tables that decode a block's codes with one look each.

use super::header::CodeLengths;
use crate::deflate::format::{
    DISTANCE_SYMBOLS, END_OF_BLOCK, SYMBOLS, Span, distance_span, length_span,
};

const SYMBOL_BITS: usize = 12;
const DISTANCE_BITS: usize = 9;
const MAX_BITS: usize = 15;

/// What some bits of input mean. From the low end:
///
/// - 8 bits: how many bits of input it takes, extra bits included;
/// - 4 bits: the number of literals, or else the bits of the code alone;
/// - 4 bits: flags;
/// - 16 bits: one or two literals, or the least length or distance.
///
/// An entry without a flag is the end of the block, or in a table also a code that is too long for it.
#[derive(Clone, Copy)]
pub(super) struct Entry(pub u32);

impl Entry {
    const LITERAL: u32 = 1 << 15;
    const SPAN: u32 = 1 << 14;

    fn literal(byte: usize, bits: usize) -> Self {
        Self((byte as u32) << 16 | Self::LITERAL | 1 << 8 | bits as u32)
    }

    fn span(span: Span, bits: usize) -> Self {
        Self(span.base << 16 | Self::SPAN | (bits as u32) << 8 | (bits as u32 + span.extra_bits))
    }

    fn of_symbol(symbol: usize, bits: usize) -> Option<Self> {
        match symbol {
            ..END_OF_BLOCK => Some(Self::literal(symbol, bits)),
            END_OF_BLOCK => Some(Self(bits as u32)),
            SYMBOLS.. => None,
            _ => Some(Self::span(length_span(symbol), bits)),
        }
    }

    fn of_distance(symbol: usize, bits: usize) -> Option<Self> {
        (symbol < DISTANCE_SYMBOLS).then(|| Self::span(distance_span(symbol), bits))
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0 & 63
    }

    #[inline(always)]
    pub fn is_literal(self) -> bool {
        self.0 & Self::LITERAL != 0
    }

    /// Or a distance, in that table.
    #[inline(always)]
    pub fn is_length(self) -> bool {
        self.0 & Self::SPAN != 0
    }

    #[inline(always)]
    pub fn literals(self) -> [u8; 2] {
        ((self.0 >> 16) as u16).to_le_bytes()
    }

    #[inline(always)]
    pub fn literal_count(self) -> usize {
        (self.0 >> 8 & 3) as usize
    }

    /// The length or distance, given the input from the start of its code.
    #[inline(always)]
    pub fn value(self, input: u64) -> usize {
        let extra = (input & ((1 << self.bits()) - 1)) >> (self.0 >> 8 & 15);
        (self.0 >> 16) as usize + extra as usize
    }
}

pub(super) struct Tables {
    symbols: [Entry; 1 << SYMBOL_BITS],
    distances: [Entry; 1 << DISTANCE_BITS],
    symbol_code: Canonical,
    distance_code: Canonical,
    /// What they were built from.
    lengths: CodeLengths,
}

impl Tables {
    /// For no code at all.
    pub const EMPTY: Self = Self {
        symbols: [Entry(0); _],
        distances: [Entry(0); _],
        symbol_code: Canonical::EMPTY,
        distance_code: Canonical::EMPTY,
        lengths: CodeLengths::NONE,
    };

    pub fn prepare(&mut self, lengths: &CodeLengths) {
        if self.lengths != *lengths {
            self.lengths = *lengths;
            self.symbol_code.sort(&lengths.symbols);
            self.symbol_code.fill(&mut self.symbols, Entry::of_symbol, true);
            self.distance_code.sort(&lengths.distances);
            self.distance_code.fill(&mut self.distances, Entry::of_distance, false);
        }
    }

    /// The entry for the next one or two symbols.
    #[inline(always)]
    pub fn symbol(&self, input: u64) -> Entry {
        self.symbols[input as usize % (1 << SYMBOL_BITS)]
    }

    /// The entry for the next symbol alone, however long its code. `None` if it has none.
    #[inline]
    pub fn single_symbol(&self, input: u64) -> Option<Entry> {
        match self.symbol(input) {
            entry if entry.is_literal() => {
                let byte = usize::from(entry.literals()[0]);
                Some(Entry::literal(byte, self.lengths.symbols[byte].into()))
            }
            entry if entry.is_length() => Some(entry),
            _ => self.long_symbol(input),
        }
    }

    #[cold]
    #[inline(never)]
    pub fn long_symbol(&self, input: u64) -> Option<Entry> {
        self.symbol_code.decode(input).and_then(|(symbol, bits)| Entry::of_symbol(symbol, bits))
    }

    #[inline(always)]
    pub fn distance(&self, input: u64) -> Option<Entry> {
        let entry = self.distances[input as usize % (1 << DISTANCE_BITS)];
        if entry.is_length() { Some(entry) } else { self.long_distance(input) }
    }

    #[cold]
    #[inline(never)]
    fn long_distance(&self, input: u64) -> Option<Entry> {
        self.distance_code.decode(input).and_then(|(symbol, bits)| Entry::of_distance(symbol, bits))
    }
}

/// A Huffman code in deflate's form: codes count upwards, by length and then by symbol.
struct Canonical {
    /// Each symbol that has a code, in that order, and its code as it comes in the input.
    sorted: [u16; SYMBOLS + 2],
    codes: [u16; SYMBOLS + 2],
    /// Where the symbols with codes of each length start in `sorted`.
    starts: [u16; MAX_BITS + 2],
    /// The first code longer than each length, with zeros added to make 15 bits.
    limits: [u16; MAX_BITS + 1],
}

impl Canonical {
    const EMPTY: Self = Self { sorted: [0; _], codes: [0; _], starts: [0; _], limits: [0; _] };

    fn sort(&mut self, lengths: &[u8]) {
        // Where all lengths are equal, one list of counts would make each step wait for the last.
        const PARTS: usize = 4;
        let part_len = lengths.len() / PARTS;
        let mut places = [[0u16; MAX_BITS + 1]; PARTS];
        for at in 0..part_len {
            (0..PARTS).for_each(|part| {
                places[part][usize::from(lengths[part * part_len + at] & 15)] += 1
            });
        }
        let mut next = 0;
        for len in 0..=MAX_BITS {
            self.starts[len] = next;
            for part in &mut places {
                next += std::mem::replace(&mut part[len], next);
            }
            if len != 0 {
                self.limits[len] =
                    self.limits[len - 1] + ((next - self.starts[len]) << (MAX_BITS - len));
            }
        }
        self.starts[MAX_BITS + 1] = next;
        for at in 0..part_len {
            for (part, places) in places.iter_mut().enumerate() {
                let place = &mut places[usize::from(lengths[part * part_len + at] & 15)];
                self.sorted[usize::from(*place)] = (part * part_len + at) as u16;
                *place += 1;
            }
        }
        for len in 1..=SYMBOL_BITS {
            let (range, first) = (self.with_len(len), self.limits[len - 1]);
            for (number, code) in self.codes[range].iter_mut().enumerate() {
                *code = (first + ((number as u16) << (MAX_BITS - len))).reverse_bits() >> 1;
            }
        }
    }

    fn with_len(&self, len: usize) -> std::ops::Range<usize> {
        self.starts[len].into()..self.starts[len + 1].into()
    }

    /// The table doubles for each length in turn, and the codes of that length are put in. With
    /// `has_literals`, so is each pair of literals whose codes together have that length.
    #[inline(always)]
    fn fill<const N: usize>(
        &self,
        table: &mut [Entry; N],
        entry_of: impl Fn(usize, usize) -> Option<Entry>,
        has_literals: bool,
    ) {
        let mut literals: [(&[u16], &[u16]); MAX_BITS + 1] = [(&[], &[]); MAX_BITS + 1];
        table[0] = Entry(0);
        for len in 1..=N.ilog2() as usize {
            table.copy_within(..1 << (len - 1), 1 << (len - 1));
            let (symbols, codes) =
                (&self.sorted[self.with_len(len)], &self.codes[self.with_len(len)]);
            for (&symbol, &code) in symbols.iter().zip(codes) {
                table[usize::from(code) % N] = entry_of(symbol.into(), len).unwrap_or(Entry(0));
            }
            if !has_literals {
                continue;
            }
            let count = symbols.partition_point(|&symbol| usize::from(symbol) < END_OF_BLOCK);
            literals[len] = (&symbols[..count], &codes[..count]);
            for first_len in 1..len {
                let (firsts, seconds) = (literals[first_len], literals[len - first_len]);
                if seconds.0.is_empty() {
                    continue;
                }
                for (&first, &first_code) in firsts.0.iter().zip(firsts.1) {
                    let pair = Entry::literal(first.into(), len).0 + (1 << 8);
                    for (&second, &second_code) in seconds.0.iter().zip(seconds.1) {
                        let code = usize::from(first_code) | usize::from(second_code) << first_len;
                        table[code % N] = Entry(pair | u32::from(second) << 24);
                    }
                }
            }
        }
    }

    /// The symbol that `input` starts with, and the bits of its code.
    fn decode(&self, input: u64) -> Option<(usize, usize)> {
        let code = (input as u16).reverse_bits() >> 1;
        let len = self.limits.iter().filter(|&&limit| limit <= code).count();
        let number = (code - self.limits[len - 1]) >> MAX_BITS.checked_sub(len)?;
        Some((self.sorted[usize::from(self.starts[len] + number)].into(), len))
    }
}
