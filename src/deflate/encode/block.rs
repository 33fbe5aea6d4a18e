//! Writing literals and repeats as deflate blocks with codes of their own (RFC 1951, section 3.2.7).

use super::huffman::{Code, codes};
use super::repeats::Repeat;

const END_OF_BLOCK: usize = 256;
/// One less than deflate allows, so that four codes fit one store.
const MAX_BITS: u8 = 14;

/// The end of a deflate stream that is being written.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits {
    /// The whole bytes so far.
    len: usize,
    pending: u64,
    pending_len: u32,
}

impl Bits {
    /// At most 56 bits may be added between two stores.
    #[inline(always)]
    fn add(&mut self, bits: u16, len: u8) {
        self.pending |= u64::from(bits) << self.pending_len;
        self.pending_len += u32::from(len);
    }

    #[inline(always)]
    fn add_code(&mut self, code: Code) {
        self.add(code.bits, code.len);
    }

    #[inline(always)]
    fn store(&mut self, out: &mut [u8]) {
        out[self.len..self.len + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += (self.pending_len / 8) as usize;
        self.pending >>= self.pending_len & 56;
        self.pending_len %= 8;
    }

    #[inline(always)]
    fn literals(&mut self, bytes: &[u8], codes: &[Code; 286], out: &mut [u8]) {
        let (fours, rest) = bytes.as_chunks::<4>();
        for four in fours {
            four.iter().for_each(|&byte| self.add_code(codes[usize::from(byte)]));
            self.store(out);
        }
        rest.iter().for_each(|&byte| self.add_code(codes[usize::from(byte)]));
        self.store(out);
    }

    /// Adds a block that holds `bytes`, some of which are `repeats`.
    #[inline(always)]
    pub fn block(mut self, bytes: &[u8], repeats: &[Repeat], out: &mut Vec<u8>) -> Self {
        let (symbol_counts, distance_counts) = count(bytes, repeats);
        let (symbols, distances) =
            (codes(&symbol_counts, MAX_BITS), codes(&distance_counts, MAX_BITS));
        // The header takes at most 570 bytes, a literal 2 and a repeat 6.
        let room =
            self.len + 600 + 2 * symbol_counts.iter().sum::<u32>() as usize + 4 * repeats.len();
        out.resize(room.max(out.len()), 0);
        let out = &mut out[..];

        self = self.header(&symbols, &distances, out);
        let mut rest = bytes;
        for repeat in repeats {
            self.literals(&rest[..repeat.after as usize], &symbols, out);
            rest = &rest[repeat.after as usize + usize::from(repeat.len)..];
            for (codes, (symbol, extra, extra_len)) in
                [(&symbols[..], length(repeat.len)), (&distances[..], distance(repeat.distance))]
            {
                self.add_code(codes[symbol]);
                self.add(extra, extra_len);
            }
            self.store(out);
        }
        self.literals(rest, &symbols, out);
        self.add_code(symbols[END_OF_BLOCK]);
        self.store(out);
        self
    }

    fn header(mut self, symbols: &[Code], distances: &[Code], out: &mut [u8]) -> Self {
        const ORDER: [usize; 19] =
            [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
        let used = |codes: &[Code]| {
            codes.iter().rposition(|code| code.len != 0).map_or(0, |last| last + 1)
        };
        let (symbols, distances) = (&symbols[..used(symbols)], &distances[..used(distances)]);
        let lens: Vec<u8> = symbols.iter().chain(distances).map(|code| code.len).collect();
        let spelled = spell_lengths(&lens);
        let mut counts = [0; 19];
        spelled.iter().for_each(|&(symbol, ..)| counts[symbol] += 1);
        let length_codes = codes(&counts, 7);
        let in_order = ORDER.map(|symbol| length_codes[symbol]);
        let in_order = &in_order[..used(&in_order).max(4)];

        // Not the last block, and with codes of its own.
        self.add(0b100, 3);
        self.add(symbols.len() as u16 - 257, 5);
        self.add(distances.len() as u16 - 1, 5);
        self.add(in_order.len() as u16 - 4, 4);
        for code in in_order {
            self.add(code.len.into(), 3);
            self.store(out);
        }
        for (symbol, extra, extra_len) in spelled {
            self.add_code(length_codes[symbol]);
            self.add(extra, extra_len);
            self.store(out);
        }
        self
    }

    /// Ends on a whole byte with an empty stored block, and returns the stream's length.
    pub fn finish(mut self, out: &mut Vec<u8>) -> usize {
        out.resize(out.len().max(self.len + 8), 0);
        self.pending_len = (self.pending_len + 3).next_multiple_of(8) + 16;
        self.add(0xffff, 16);
        self.store(out);
        self.len
    }
}

/// A symbol, and the value and number of the extra bits that follow its code.
type Spelled = (usize, u16, u8);

/// Deflate's symbols stand for ranges that double in width after every `1 << kept` of them.
#[inline(always)]
fn logarithmic(value: u16, kept: u32) -> Spelled {
    let extra_len = (value >> kept | 1).ilog2();
    let symbol = (extra_len << kept) as usize + usize::from(value >> extra_len);
    (symbol, value & ((1 << extra_len) - 1), extra_len as u8)
}

#[inline(always)]
fn length(len: u16) -> Spelled {
    let (symbol, extra, extra_len) = logarithmic(len - 3, 2);
    if len == 258 { (285, 0, 0) } else { (END_OF_BLOCK + 1 + symbol, extra, extra_len) }
}

#[inline(always)]
fn distance(distance: u16) -> Spelled {
    logarithmic(distance - 1, 1)
}

#[inline(always)]
fn count(mut bytes: &[u8], repeats: &[Repeat]) -> ([u32; 286], [u32; 30]) {
    let (mut symbols, mut distances) = ([0; 286], [0; 30]);
    // Several tallies, so that equal bytes do not wait for each other.
    let mut tallies = [[0u32; 256]; 4];
    let mut tally = |literals: &[u8]| {
        let (fours, rest) = literals.as_chunks::<4>();
        let mut add = |bytes: &[u8]| {
            tallies.iter_mut().zip(bytes).for_each(|(tally, &byte)| tally[usize::from(byte)] += 1);
        };
        fours.iter().for_each(|four| add(four));
        add(rest);
    };
    for repeat in repeats {
        tally(&bytes[..repeat.after as usize]);
        bytes = &bytes[repeat.after as usize + usize::from(repeat.len)..];
        symbols[length(repeat.len).0] += 1;
        distances[distance(repeat.distance).0] += 1;
    }
    tally(bytes);
    (0..256).for_each(|byte| symbols[byte] = tallies.iter().map(|tally| tally[byte]).sum());
    symbols[END_OF_BLOCK] = 1;
    (symbols, distances)
}

/// The lengths of a block's codes, with runs shortened.
fn spell_lengths(lens: &[u8]) -> Vec<Spelled> {
    let mut spelled = Vec::with_capacity(lens.len());
    for run in lens.chunk_by(u8::eq) {
        let (len, mut left) = (usize::from(run[0]), run.len() as u16);
        while left != 0 {
            let (symbol, least, most, extra_len) = match (len, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, 3..) => (17, 3, 10, 3),
                (_, 3..) if usize::from(left) < run.len() => (16, 3, 6, 2),
                _ => (len, 1, 1, 0),
            };
            spelled.push((symbol, left.min(most) - least, extra_len));
            left -= left.min(most);
        }
    }
    spelled
}
