//! The header of a block (RFC 1951, sections 3.2.3 to 3.2.7). We accept just what zlib does.

use super::{Damage, Input};
use crate::deflate::format::{DISTANCE_SYMBOLS, END_OF_BLOCK, LENGTH_CODE_ORDER, SYMBOLS};

/// The bits in the code of each symbol, or zero for one that has none. The fixed code has two more
/// symbols of each kind than are valid.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct CodeLengths {
    pub symbols: [u8; SYMBOLS + 2],
    pub distances: [u8; DISTANCE_SYMBOLS + 2],
}

#[expect(clippy::large_enum_variant)]
pub(super) enum Header {
    Stored { len: usize },
    Coded(CodeLengths),
}

impl Header {
    /// Returns the header at `bit`, whether its block is the last, and where it ends. `None` if the
    /// input ends first.
    pub fn read(input: Input<'_>, bit: u64) -> Result<Option<(Self, bool, u64)>, Damage> {
        let mut fields = Fields { input, bit };
        let is_final = fields.take(1) == 1;
        let header = match fields.take(2) {
            0 => {
                fields.bit = fields.bit.next_multiple_of(8);
                let (len, inverse) = (fields.take(16), fields.take(16));
                if len ^ inverse == 0xffff {
                    Ok(Self::Stored { len })
                } else {
                    Err("a stored block has a bad length")
                }
            }
            1 => Ok(Self::Coded(CodeLengths::fixed())),
            2 => CodeLengths::read(&mut fields).map(Self::Coded),
            _ => Err("a block is of no known type"),
        };
        if fields.bit > input.end_bit() {
            return Ok(None);
        }
        Ok(Some((header?, is_final, fields.bit)))
    }
}

struct Fields<'a> {
    input: Input<'a>,
    bit: u64,
}

impl Fields<'_> {
    #[inline]
    fn take(&mut self, bits: u8) -> usize {
        let value = self.input.peek(self.bit) & ((1 << bits) - 1);
        self.bit += u64::from(bits);
        value as usize
    }
}

impl CodeLengths {
    pub const NONE: Self = Self { symbols: [0; SYMBOLS + 2], distances: [0; DISTANCE_SYMBOLS + 2] };

    fn fixed() -> Self {
        let mut symbols = [8; SYMBOLS + 2];
        symbols[144..256].fill(9);
        symbols[256..280].fill(7);
        Self { symbols, distances: [5; DISTANCE_SYMBOLS + 2] }
    }

    fn read(fields: &mut Fields<'_>) -> Result<Self, Damage> {
        const BAD: Damage = "a block's header does not describe a code";
        let (symbols, distances) = (END_OF_BLOCK + 1 + fields.take(5), 1 + fields.take(5));
        let mut spelling = [0; LENGTH_CODE_ORDER.len()];
        for &symbol in &LENGTH_CODE_ORDER[..4 + fields.take(4)] {
            spelling[symbol] = fields.take(3) as u8;
        }
        if symbols > SYMBOLS || distances > DISTANCE_SYMBOLS || share_used(&spelling) != ALL {
            return Err(BAD);
        }
        let table = spelling_table(&spelling);

        let (mut all, mut done) = ([0; SYMBOLS + DISTANCE_SYMBOLS], 0);
        let all = &mut all[..symbols + distances];
        'words: while done < all.len() {
            // One word has room for eight codes, and most are a plain length.
            let (mut word, mut left) = (fields.input.peek(fields.bit), 8.min(all.len() - done));
            let symbol = loop {
                let [bits, symbol] = table[word as usize % table.len()].to_le_bytes();
                (word, fields.bit) = (word >> bits, fields.bit + u64::from(bits));
                if symbol >= 16 {
                    break symbol;
                }
                all[done] = symbol;
                (done, left) = (done + 1, left - 1);
                if left == 0 {
                    continue 'words;
                }
            };
            let (len, count) = match symbol {
                16 => (*all[..done].last().ok_or(BAD)?, 3 + fields.take(2)),
                17 => (0, 3 + fields.take(3)),
                _ => (0, 11 + fields.take(7)),
            };
            all.get_mut(done..done + count).ok_or(BAD)?.fill(len);
            done += count;
        }
        let mut lengths = Self::NONE;
        lengths.symbols[..symbols].copy_from_slice(&all[..symbols]);
        lengths.distances[..distances].copy_from_slice(&all[symbols..]);
        let is_valid = lengths.symbols[END_OF_BLOCK] != 0
            && is_code(&lengths.symbols)
            && is_code(&lengths.distances);
        if is_valid { Ok(lengths) } else { Err(BAD) }
    }
}

const ALL: u32 = 1 << 15;

/// How many of all the strings of 15 bits start with one of the codes.
fn share_used(lengths: &[u8]) -> u32 {
    lengths.iter().map(|&len| if len == 0 { 0 } else { ALL >> len }).sum()
}

/// A code must use all strings of bits, unless it has just one symbol of one bit, or none.
fn is_code(lengths: &[u8]) -> bool {
    let used = share_used(lengths);
    used == ALL || (used < ALL && lengths.iter().all(|&len| len <= 1))
}

/// The symbol that each string of 7 bits starts with, above the bits of its code.
fn spelling_table(lengths: &[u8; 19]) -> [u16; 128] {
    let (mut table, mut code) = ([0; 128], 0u8);
    for len in 1..=7 {
        for symbol in (0..19).filter(|&symbol| lengths[usize::from(symbol)] == len) {
            (usize::from(code.reverse_bits())..128)
                .step_by(1 << len)
                .for_each(|at| table[at] = u16::from_le_bytes([len, symbol]));
            code = code.wrapping_add(1 << (8 - len));
        }
    }
    table
}
