//! Finding the repeats in an array's bytes, with one look at each of three likely places.
//!
//! A general compressor searches long chains of positions, which the zeros in small integers all
//! join. We ask instead where the next three bytes, the next item or two, and the next several
//! items last stood.

pub(super) const WINDOW: usize = 32 << 10;
const SHORTEST: usize = 3;
const LONGEST: usize = 258;
const HASH_BITS: u32 = 15;

/// The bytes ahead, from which the keys are taken.
type Ahead = [u8; 24];

#[derive(Clone, Copy)]
pub(super) struct Repeat {
    /// The number of literals between the repeat before and this one.
    pub after: u32,
    pub len: u16,
    pub distance: u16,
}

/// For each length of key, the low bits of the position at which each hash last stood.
pub(super) struct Finder(Box<[[u16; 1 << HASH_BITS]; 3]>);

impl Default for Finder {
    fn default() -> Self {
        Self(bytemuck::zeroed_box())
    }
}

impl Finder {
    pub fn reset(&mut self) {
        self.0.as_flattened_mut().fill(0);
    }

    /// Lists the repeats from `start` until there is enough for a block, and returns where that is.
    /// With items of one byte the search is thorough; with larger ones, it is hasty.
    #[inline(always)]
    pub fn find<const ITEM: usize>(
        &mut self,
        bytes: &[u8],
        start: usize,
        repeats: &mut Vec<Repeat>,
    ) -> usize {
        // Blocks are short enough for their codes to follow the data. A repeat counts as 4 literals.
        let mut block_end = start + (32 << 10);
        let misses_per_step = if ITEM == 1 { 128 } else { 16 };
        let (mut at, mut end_of_last, mut misses) = (start, start, 0);
        while at < block_end {
            let Some(distances) = self.visit::<ITEM>(bytes, at) else { return bytes.len() };
            let (mut len, mut distance) = (0, 0);
            for candidate in distances {
                if (1..=WINDOW.min(at)).contains(&candidate) {
                    let found = repeated(bytes, at, candidate);
                    (len, distance) =
                        if found > len { (found, candidate) } else { (len, distance) };
                }
            }
            // From far away, three bytes cost more as a repeat than as literals.
            if len < SHORTEST + usize::from(distance > 4096) {
                // The longer nothing repeats, as in most floats, the less often we look.
                at += 1 + (misses / misses_per_step).min(60);
                misses += 1;
                continue;
            }
            let end = at + len;
            let earliest = end_of_last.max(distance).max(end.saturating_sub(LONGEST));
            while at > earliest && bytes[at - 1] == bytes[at - 1 - distance] {
                at -= 1;
            }
            let (after, len) = ((at - end_of_last) as u32, end - at);
            repeats.push(Repeat { after, len: len as u16, distance: distance as u16 });
            for items_back in (1..=((len - 1) / ITEM).min(8)).rev() {
                self.visit::<ITEM>(bytes, end - items_back * ITEM);
            }
            (at, end_of_last, misses, block_end) = (end, end, 0, block_end + len - 4);
        }
        at.min(bytes.len())
    }

    /// Notes the keys at `at`, and returns how far back each may have stood before. `None` near
    /// the end.
    #[inline(always)]
    fn visit<const ITEM: usize>(&mut self, bytes: &[u8], at: usize) -> Option<[usize; 3]> {
        let ahead: &Ahead = bytes.get(at..)?.first_chunk()?;
        let key_lens = if ITEM == 1 { [SHORTEST, 4, 8] } else { [SHORTEST, 8, 3 * ITEM] };
        Some(std::array::from_fn(|key| {
            let last = &mut self.0[key][hash(ahead, key_lens[key])];
            usize::from((at as u16).wrapping_sub(std::mem::replace(last, at as u16)))
        }))
    }
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 8]))
}

#[inline(always)]
fn hash(ahead: &Ahead, len: usize) -> usize {
    let mixed = (0..len).step_by(8).fold(0u64, |mixed, at| {
        let part = word(ahead, at) << (8 * (at + 8).saturating_sub(len));
        (mixed.rotate_left(29) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    (mixed >> (64 - HASH_BITS)) as usize
}

/// How many bytes at `at` repeat those `distance` before.
#[inline(always)]
fn repeated(bytes: &[u8], at: usize, distance: usize) -> usize {
    let mut len = 0;
    while len < LONGEST && at + len + 8 <= bytes.len() {
        let difference = word(bytes, at + len) ^ word(bytes, at + len - distance);
        if difference != 0 {
            len += difference.trailing_zeros() as usize / 8;
            break;
        }
        len += 8;
    }
    len.min(LONGEST)
}
