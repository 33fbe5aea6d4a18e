//! Finding the matches in an array's bytes, with one look at each of a few likely places.
//!
//! A general compressor searches long chains of positions, which the zeros in small integers all
//! join. We ask instead where the next item, or the next several, last stood.

use super::tokens::{MAX_LITERALS, TokenWriter, Tokens};
use crate::deflate::format::{MAX_MATCH, MIN_MATCH, WINDOW};
use crate::sys::simd;

const HASH_BITS: u32 = 15;
/// The bytes ahead that one step looks at.
const AHEAD: usize = 32;

/// The low bits of the position at which each hash last stood.
type Table = [u16; 1 << HASH_BITS];

pub(super) struct Matcher {
    /// One for each length of key.
    tables: Box<[Table; 3]>,
    /// Short input uses only the front of each table, so that there is less to clear.
    shift: u32,
}

impl Default for Matcher {
    fn default() -> Self {
        Self { tables: bytemuck::zeroed_box(), shift: 0 }
    }
}

impl Matcher {
    pub fn reset(&mut self, tables: usize, input_len: usize) {
        let bits = (input_len.max(64).ilog2() + 2).min(HASH_BITS);
        self.shift = 64 - bits;
        self.tables[..tables].iter_mut().for_each(|table| table[..1 << bits].fill(0));
    }

    /// Lists the tokens of one block from `start` on, and returns where they end. Matches are sought
    /// at each item of `ITEM` bytes, with keys of `A`, `B` and `C` bytes, where those are not zero.
    pub fn find<const ITEM: usize, const A: usize, const B: usize, const C: usize>(
        &mut self,
        bytes: &[u8],
        start: usize,
        tokens: &mut Tokens,
    ) -> usize {
        simd::widest(
            #[inline(always)]
            || {
                tokens.fill(
                    #[inline(always)]
                    |tokens| self.search::<ITEM, A, B, C>(bytes, start, tokens),
                )
            },
        )
    }

    #[inline(always)]
    fn search<const ITEM: usize, const A: usize, const B: usize, const C: usize>(
        &mut self,
        bytes: &[u8],
        start: usize,
        tokens: &mut TokenWriter<'_>,
    ) -> usize {
        let (tables, shift) = (&mut *self.tables, self.shift);
        let ahead_of =
            |at: usize| bytes.get(at..at + AHEAD).and_then(|ahead| ahead.first_chunk::<AHEAD>());

        // `done` is where the literals start that have no token yet.
        let (mut at, mut done) = (start.next_multiple_of(ITEM), start);
        while let Some(ahead) = ahead_of(at) {
            let (mut len, mut distance) = (0, 0);
            for (candidate, key_len) in
                visit(tables, shift, [A, B, C], at, ahead).into_iter().zip([A, B, C])
            {
                if key_len != 0 {
                    let is_valid = candidate.wrapping_sub(1) < WINDOW.min(at);
                    let earlier =
                        ahead_of(at - if is_valid { candidate } else { 0 }).unwrap_or(ahead);
                    let found = if is_valid { common_prefix(ahead, earlier) } else { 0 };
                    (len, distance) =
                        if found > len { (found, candidate) } else { (len, distance) };
                }
            }
            // From far away, three bytes cost more as a match than as literals.
            if len < MIN_MATCH + usize::from(distance > 4096) {
                // Neighbouring numbers often differ only in their first bytes.
                let shared = if ITEM >= 4 && at >= ITEM {
                    shared_with_previous::<ITEM>(bytes, at)
                } else {
                    0
                };
                if shared < MIN_MATCH {
                    // The longer nothing matches, the less often we look.
                    at += ITEM * (1 + (at - done) / (128 * ITEM));
                    if at - done >= MAX_LITERALS / 2 && at <= bytes.len() {
                        tokens.push_literals(bytes, done, at);
                        done = at;
                        if tokens.is_full() {
                            return done;
                        }
                    }
                    continue;
                }
                (at, distance) = (at + ITEM - shared, ITEM);
                len = extend(bytes, at, distance, shared);
            } else if len == AHEAD {
                len = extend(bytes, at, distance, len);
            }
            let mut end = at + len;
            let earliest = done.max(distance).max(end.saturating_sub(MAX_MATCH));
            while at > earliest && bytes[at - 1] == bytes[at - 1 - distance] {
                at -= 1;
            }
            if at != done {
                tokens.push_literals(bytes, done, at);
            }
            tokens.push_match(end - at, distance);
            // A pattern that has gone on this long is likely to go on further.
            while end - at == MAX_MATCH
                && !tokens.is_full()
                && extend(bytes, end, distance, 0) == MAX_MATCH
            {
                tokens.push_match(MAX_MATCH, distance);
                (at, end) = (end, end + MAX_MATCH);
            }
            let next = end.next_multiple_of(ITEM);
            for items_back in (1..((next - at) / ITEM).min(9)).rev() {
                if let Some(ahead) = ahead_of(next - items_back * ITEM) {
                    visit(tables, shift, [A, B, C], next - items_back * ITEM, ahead);
                }
            }
            (at, done) = (next, end);
            if tokens.is_full() {
                return done;
            }
        }
        tokens.push_literals(bytes, done, bytes.len());
        bytes.len()
    }
}

/// Notes the keys at a position, and returns how far back each may have stood before.
#[inline(always)]
fn visit(
    tables: &mut [Table; 3],
    shift: u32,
    key_lens: [usize; 3],
    at: usize,
    ahead: &[u8; AHEAD],
) -> [usize; 3] {
    let mut distances = [0; 3];
    for table in 0..3 {
        if key_lens[table] != 0 {
            let slot = (hash(ahead, key_lens[table]) >> shift) as usize % (1 << HASH_BITS);
            let last = std::mem::replace(&mut tables[table][slot], at as u16);
            distances[table] = (at as u16).wrapping_sub(last).into();
        }
    }
    distances
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 8]))
}

/// The high bits are the hash of the first `len` bytes.
#[inline(always)]
fn hash(ahead: &[u8; AHEAD], len: usize) -> u64 {
    const ODD: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f, 0x1656_67b1_9e37_79f9];
    let part =
        |number: usize| word(ahead, 8 * number) << (8 * (8 * number + 8).saturating_sub(len));
    (0..len.div_ceil(8))
        .fold(0, |sum: u64, number| sum.wrapping_add(part(number).wrapping_mul(ODD[number])))
}

/// How many of the last bytes of the item at `at` are those of the item before.
#[inline(always)]
fn shared_with_previous<const ITEM: usize>(bytes: &[u8], at: usize) -> usize {
    let difference = (word(bytes, at) ^ word(bytes, at - ITEM)) << (64 - 8 * ITEM);
    (difference.leading_zeros() as usize / 8).min(ITEM)
}

/// The length of the match at `at`, of which `len` bytes are known.
#[inline(always)]
fn extend(bytes: &[u8], at: usize, distance: usize, mut len: usize) -> usize {
    while let Some(ahead) = bytes.get(at + len..).and_then(|rest| rest.first_chunk())
        && let Some(earlier) = bytes[at + len - distance..].first_chunk()
    {
        let more = common_prefix(ahead, earlier);
        len += more;
        if more < AHEAD || len >= MAX_MATCH {
            break;
        }
    }
    len.min(MAX_MATCH)
}

/// Like [`Matcher::find`], but the only matches are runs of one byte.
pub(super) fn find_runs(bytes: &[u8], start: usize, tokens: &mut Tokens) -> usize {
    #[inline(always)]
    fn search(bytes: &[u8], start: usize, tokens: &mut TokenWriter<'_>) -> usize {
        let (mut at, mut done) = (start.max(1), start);
        while let Some(ahead) = bytes.get(at..).and_then(|rest| rest.first_chunk())
            && let Some(earlier) = bytes[at - 1..].first_chunk()
        {
            let repeats = simd::equal_bytes(ahead, earlier);
            let run_starts = repeats & repeats >> 1 & repeats >> 2;
            if run_starts != 0 {
                at += run_starts.trailing_zeros() as usize;
                tokens.push_literals(bytes, done, at);
                let len = extend(bytes, at, 1, MIN_MATCH);
                tokens.push_match(len, 1);
                (at, done) = (at + len, at + len);
            } else {
                at += AHEAD - 2;
                if at - done >= MAX_LITERALS / 2 {
                    tokens.push_literals(bytes, done, at);
                    done = at;
                }
            }
            if tokens.is_full() {
                return done;
            }
        }
        tokens.push_literals(bytes, done, bytes.len());
        bytes.len()
    }
    simd::widest(
        #[inline(always)]
        || {
            tokens.fill(
                #[inline(always)]
                |tokens| search(bytes, start, tokens),
            )
        },
    )
}

#[inline(always)]
fn common_prefix(a: &[u8; AHEAD], b: &[u8; AHEAD]) -> usize {
    simd::equal_bytes(a, b).trailing_ones() as usize
}
