//! The tables that decode a block's codes with one look each.

use super::header::CodeLengths;
use crate::deflate::format::{
    DISTANCE_SYMBOLS, END_OF_BLOCK, MIN_MATCH, SYMBOLS, Span, distance_span, length_span,
};
use crate::sys::simd;

const SYMBOL_BITS: usize = 12;
const DISTANCE_BITS: usize = 10;
const MAX_BITS: usize = 15;

/// What some bits of input mean. From the low end:
///
/// - 6 bits: how many bits of input it takes, extra bits included;
/// - 2 bits: the number of literals;
/// - 6 bits: the bits of input before the extra bits;
/// - 2 bits: flags;
/// - 16 bits: one or two literals, or a literal and the least length, or the least distance.
///
/// Taking a literal and a length as one spares the processor a guess that it would often get wrong.
/// An entry without a flag is the end of the block, or in a table also a code that is too long for it.
#[derive(Clone, Copy)]
pub(super) struct Entry(pub u32);

impl Entry {
    const LITERAL: u32 = 1 << 15;
    const SPAN: u32 = 1 << 14;
    const ONE_LITERAL: u32 = 1 << 6;

    fn literal(byte: usize, bits: usize) -> Self {
        Self((byte as u32) << 16 | Self::LITERAL | Self::ONE_LITERAL | bits as u32)
    }

    fn span(base: u32, extra_bits: u32, bits: usize) -> Self {
        Self(base << 16 | Self::SPAN | (bits as u32) << 8 | (bits as u32 + extra_bits))
    }

    fn of_symbol(symbol: usize, bits: usize) -> Option<Self> {
        match symbol {
            ..END_OF_BLOCK => Some(Self::literal(symbol, bits)),
            END_OF_BLOCK => Some(Self(bits as u32)),
            SYMBOLS.. => None,
            _ => {
                let Span { base, extra_bits } = length_span(symbol);
                Some(Self::span((base - MIN_MATCH as u32) << 8, extra_bits, bits))
            }
        }
    }

    /// For a literal and then `symbol`, which together take `bits`. The literal's byte is left zero.
    fn after_literal(symbol: usize, bits: usize) -> Option<Self> {
        let alone = Self::of_symbol(symbol, bits)?;
        let moved =
            if alone.is_literal() { alone.0 & 0xffff | (symbol as u32) << 24 } else { alone.0 };
        (symbol != END_OF_BLOCK).then_some(Self(moved + Self::ONE_LITERAL))
    }

    fn of_distance(symbol: usize, bits: usize) -> Option<Self> {
        let Span { base, extra_bits } = distance_span(symbol);
        (symbol < DISTANCE_SYMBOLS).then(|| Self::span(base, extra_bits, bits))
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
        (self.0 >> 6 & 3) as usize
    }

    /// `input` starts where the entry does.
    #[inline(always)]
    pub fn length(self, input: u64) -> usize {
        MIN_MATCH + (self.0 >> 24) as usize + self.extra(input)
    }

    #[inline(always)]
    pub fn distance(self, input: u64) -> usize {
        (self.0 >> 16) as usize + self.extra(input)
    }

    #[inline(always)]
    fn extra(self, input: u64) -> usize {
        (input & ((1 << self.bits()) - 1)).wrapping_shr(self.0 >> 8) as usize
    }
}

/// A literal whose code the table holds: from the low end, the bits of the code, a flag at bit 7, and the
/// byte. It is zero for any other symbol.
#[derive(Clone, Copy)]
pub(super) struct Literal(pub u16);

impl Literal {
    const FLAG: u16 = 1 << 7;

    fn of(entry: Entry) -> Self {
        let packed = (entry.0 >> 8) as u16 & 0xff00 | Self::FLAG | entry.bits() as u16;
        Self(if entry.is_literal() { packed } else { 0 })
    }

    #[inline(always)]
    pub fn exists(self) -> bool {
        self.0 & Self::FLAG != 0
    }

    #[inline(always)]
    pub fn byte(self) -> u8 {
        (self.0 >> 8) as u8
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        u32::from(self.0 & 63)
    }

    /// The input after its code.
    #[inline(always)]
    pub fn skip(self, input: u64) -> u64 {
        input >> self.bits()
    }
}

/// A literal, or a match with its distance.
#[derive(Clone, Copy)]
pub(super) struct WholeSymbol {
    /// The byte or the length.
    pub value: u16,
    /// Zero for a literal.
    pub distance: u16,
    pub bits: u32,
}

pub(super) struct Tables {
    symbols: [Entry; 1 << SYMBOL_BITS],
    distances: [Entry; 1 << DISTANCE_BITS],
    /// Only for a block that is mostly literals.
    literals: [Literal; 1 << SYMBOL_BITS],
    is_mostly_literals: bool,
    mean_bits: f32,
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
        literals: [Literal(0); _],
        is_mostly_literals: false,
        mean_bits: 1.0,
        symbol_code: Canonical::EMPTY,
        distance_code: Canonical::EMPTY,
        lengths: CodeLengths::NONE,
    };

    pub fn prepare(&mut self, lengths: &CodeLengths) {
        if self.lengths != *lengths {
            self.lengths = *lengths;
            self.symbol_code.sort(&lengths.symbols);
            self.estimate();
            self.symbol_code.fill(&mut self.symbols, Entry::of_symbol, !self.is_mostly_literals);
            if self.is_mostly_literals {
                simd::widest(
                    #[inline(always)]
                    || {
                        self.literals
                            .iter_mut()
                            .zip(&self.symbols)
                            .for_each(|(literal, &entry)| *literal = Literal::of(entry));
                    },
                );
            }
            self.distance_code.sort(&lengths.distances);
            self.distance_code.fill(&mut self.distances, Entry::of_distance, false);
        }
    }

    /// A code of `n` bits stands for about one symbol in 2ⁿ.
    fn estimate(&mut self) {
        const ALL: u32 = 1 << MAX_BITS;
        let share = |len: u8| (ALL >> len) % ALL;
        let (literals, lengths) = self.lengths.symbols.split_at(END_OF_BLOCK + 1);
        let matches: u32 = lengths.iter().map(|&len| share(len)).sum();
        self.is_mostly_literals = matches < ALL / 16;

        let bits = |lens: &[u8], extra: &dyn Fn(usize) -> u32| -> f32 {
            let each =
                lens.iter().enumerate().map(|(at, &len)| share(len) * (u32::from(len) + extra(at)));
            each.sum::<u32>() as f32 / ALL as f32
        };
        let distance = bits(&self.lengths.distances, &|at| distance_span(at).extra_bits);
        let length = bits(lengths, &|at| length_span(END_OF_BLOCK + 1 + at).extra_bits);
        let literal = literals.iter().map(|&len| share(len) * u32::from(len)).sum::<u32>() as f32
            / ALL as f32;
        self.mean_bits = (literal + length + distance * matches as f32 / ALL as f32).max(1.0);
    }

    /// Whether [`Self::literal`] may be used. Its block has no entries for two symbols, which would take
    /// longer to make than they could save.
    pub fn is_mostly_literals(&self) -> bool {
        self.is_mostly_literals
    }

    /// The bits that a literal or a match is likely to take.
    pub fn mean_bits(&self) -> f32 {
        self.mean_bits
    }

    #[inline(always)]
    pub fn literal(&self, input: u64) -> Literal {
        self.literals[input as usize % (1 << SYMBOL_BITS)]
    }

    /// `None` for the end of the block, or a bad code.
    #[inline(always)]
    pub fn whole_symbol(&self, input: u64) -> Option<WholeSymbol> {
        let symbol = self.single_symbol(input)?;
        if symbol.is_literal() {
            return Some(WholeSymbol {
                value: symbol.literals()[0].into(),
                distance: 0,
                bits: symbol.bits(),
            });
        }
        let after = input >> symbol.bits();
        let far = self.distance(after).filter(|_| symbol.is_length())?;
        let (value, distance) = (symbol.length(input) as u16, far.distance(after) as u16);
        Some(WholeSymbol { value, distance, bits: symbol.bits() + far.bits() })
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
            entry if entry.literal_count() != 0 => {
                let byte = usize::from(entry.literals()[0]);
                Some(Entry::literal(byte, self.lengths.symbols[byte].into()))
            }
            entry if entry.is_length() => Some(entry),
            _ => self
                .symbol_code
                .decode(input)
                .and_then(|(symbol, bits)| Entry::of_symbol(symbol, bits)),
        }
    }

    /// The entry for the next distance, which has no flag if the code is long.
    #[inline(always)]
    pub fn short_distance(&self, input: u64) -> Entry {
        self.distances[input as usize % (1 << DISTANCE_BITS)]
    }

    /// The same, however long the code. `None` if there is none.
    pub fn distance(&self, input: u64) -> Option<Entry> {
        match self.short_distance(input) {
            entry if entry.is_length() => Some(entry),
            _ => self
                .distance_code
                .decode(input)
                .and_then(|(symbol, bits)| Entry::of_distance(symbol, bits)),
        }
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
    /// `has_literals`, so is each literal with each next symbol whose codes together have that length.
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
            for (first_len, (firsts, first_codes)) in literals.iter().enumerate().take(len) {
                if firsts.is_empty() {
                    continue;
                }
                let seconds = self.with_len(len - first_len);
                for (&second, &code) in
                    self.sorted[seconds.clone()].iter().zip(&self.codes[seconds])
                {
                    let Some(pair) = Entry::after_literal(second.into(), len) else { continue };
                    let high = usize::from(code) << first_len;
                    for (&first, &low) in firsts.iter().zip(*first_codes) {
                        table[(high | usize::from(low)) % N] =
                            Entry(pair.0 | u32::from(first) << 16);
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
