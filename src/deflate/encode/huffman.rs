//! Huffman codes in the canonical form that deflate uses (RFC 1951, section 3.2.2).

use super::bits::Bits;
use crate::deflate::format::SYMBOLS;

#[derive(Clone, Copy, Default)]
pub(super) struct Code {
    /// Reversed, since deflate packs bits from the low end.
    pub bits: u16,
    pub len: u8,
}

impl Code {
    #[inline(always)]
    pub fn add_to(self, bits: &mut Bits) {
        bits.add(self.bits.into(), self.len.into());
    }
}

/// A code of at most `max_bits` for each symbol whose count is not zero. Counts must be below 2²³.
pub(super) fn codes<const N: usize>(counts: &[u32; N], max_bits: u8) -> [Code; N] {
    // The count and the symbol in one word sort faster than a pair does.
    const SYMBOL_BITS: u32 = 9;
    let (mut leaves, mut len) = ([0; N], 0);
    for (symbol, &count) in counts.iter().enumerate() {
        leaves[len] = count << SYMBOL_BITS | symbol as u32;
        len += usize::from(count != 0);
    }
    // Inflaters want a complete tree, which has at least two leaves.
    for symbol in (0..N).filter(|&symbol| counts[symbol] == 0).take(2usize.saturating_sub(len)) {
        leaves[len] = 1 << SYMBOL_BITS | symbol as u32;
        len += 1;
    }
    let leaves = &mut leaves[..len];
    leaves.sort_unstable();

    // Making the rarest symbols seem more common flattens the tree.
    let mut floor = (counts.iter().sum::<u32>() >> max_bits).max(1);
    let lens = loop {
        let lens = depths(leaves.iter().map(|&leaf| (leaf >> SYMBOL_BITS).max(floor)));
        if lens[0] <= max_bits {
            break lens;
        }
        floor += floor.div_ceil(2);
    };

    let (mut codes, mut next_bits) = ([Code::default(); N], [0u32; 17]);
    for (&leaf, len) in leaves.iter().zip(lens) {
        codes[leaf as usize % (1 << SYMBOL_BITS)].len = len;
        next_bits[usize::from(len) + 1] += 2;
    }
    (1..16).for_each(|len| next_bits[len + 1] += 2 * next_bits[len]);
    for code in codes.iter_mut().filter(|code| code.len != 0) {
        let next = &mut next_bits[usize::from(code.len)];
        code.bits = (*next as u16).reverse_bits() >> (16 - code.len);
        *next += 1;
    }
    codes
}

/// The depth of each leaf in Huffman's tree, given their rising weights. The first is the deepest.
fn depths(weights: impl ExactSizeIterator<Item = u32>) -> [u8; 2 * SYMBOLS] {
    let count = weights.len();
    // Branches are made in rising order too, so the lightest node heads one of two queues. Each queue
    // ends in weights that are never the lightest.
    let (mut leaves, mut branches) = ([u32::MAX; SYMBOLS + 1], [u32::MAX; SYMBOLS]);
    leaves.iter_mut().zip(weights).for_each(|(leaf, weight)| *leaf = weight);
    let (mut leaf, mut branch, mut parents) = (0, 0, [0u16; 2 * SYMBOLS]);
    for parent in 0..count - 1 {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = leaves[leaf] <= branches[branch];
            weight += leaves[leaf].min(branches[branch]);
            parents[if takes_leaf { leaf } else { count + branch }] = (count + parent) as u16;
            (leaf, branch) = (leaf + usize::from(takes_leaf), branch + usize::from(!takes_leaf));
        }
        branches[parent] = weight;
    }
    let mut depths = [0; 2 * SYMBOLS];
    (0..2 * count - 2).rev().for_each(|node| depths[node] = depths[usize::from(parents[node])] + 1);
    depths
}
