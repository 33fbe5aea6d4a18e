//! Huffman codes in the canonical form that deflate uses (RFC 1951, section 3.2.2).

#[derive(Clone, Copy, Default)]
pub(super) struct Code {
    /// Reversed, since deflate packs bits from the low end.
    pub bits: u16,
    pub len: u8,
}

/// A code of at most `most_bits` for each symbol whose count is not zero.
pub(super) fn codes<const N: usize>(counts: &[u32; N], most_bits: u8) -> [Code; N] {
    let mut leaves: Vec<(u32, usize)> =
        counts.iter().copied().zip(0..).filter(|&(count, _)| count != 0).collect();
    // Inflaters want a complete tree, which has at least two leaves.
    let unused = (0..N).filter(|&symbol| counts[symbol] == 0).map(|symbol| (1, symbol));
    leaves.extend(unused.take(2usize.saturating_sub(leaves.len())));
    leaves.sort_unstable();

    // Making the rarest symbols seem more common flattens the tree.
    let total: u32 = counts.iter().sum();
    let mut floor = (total >> most_bits).max(1);
    let lens = loop {
        let lens = depths(leaves.iter().map(|&(count, _)| count.max(floor)).collect());
        if lens.iter().all(|&len| len <= most_bits) {
            break lens;
        }
        floor *= 2;
    };

    let (mut codes, mut next_bits) = ([Code::default(); N], [0u32; 17]);
    for (&(_, symbol), len) in leaves.iter().zip(lens) {
        codes[symbol].len = len;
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

/// The depth of each leaf in Huffman's tree, given their rising weights.
fn depths(mut weights: Vec<u32>) -> Vec<u8> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    // Branches are made in rising order too, so the lightest node heads one of two queues.
    let (mut leaf, mut branch) = (0, leaves);
    for parent in leaves..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf =
                leaf < leaves && (branch == parent || weights[leaf] <= weights[branch]);
            let lightest = if takes_leaf { &mut leaf } else { &mut branch };
            weight += weights[*lightest];
            parents[*lightest] = parent;
            *lightest += 1;
        }
        weights.push(weight);
    }
    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    depths.truncate(leaves);
    depths
}
