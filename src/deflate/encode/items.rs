//! Finding the matches between whole items of an array.
//!
//! A general compressor searches long chains of positions, which the zeros in small integers all
//! join. We ask instead where the next item, or the next several, last stood. That is asked for a
//! batch of items before any answer is used, so that the processor need not wait for each.

use std::hint::select_unpredictable;

use super::compare::{AHEAD, Tables, ahead_of, equal_bytes, extend};
use super::tokens::{TokenWriter, Tokens};
use crate::deflate::format::{MAX_MATCH, MIN_MATCH};
use crate::sys::simd;

const BATCH: usize = 256;
/// Its tokens fit the room that a full block has left.
const LONGEST: usize = 1000 * MAX_MATCH;

/// What to write from an item on: some literals, and then perhaps a match that ends with an item.
#[derive(Clone, Copy, Default)]
struct Step(u32);

impl Step {
    #[inline(always)]
    fn new(literals: usize, len: usize, distance: usize) -> Self {
        Self((distance << 16 | literals << 8 | len) as u32)
    }

    /// The bytes of the literals and the match together.
    #[inline(always)]
    fn len(self) -> usize {
        usize::from(self.0 as u8)
    }

    #[inline(always)]
    fn literals(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    #[inline(always)]
    fn distance(self) -> usize {
        (self.0 >> 16) as usize
    }
}

/// Lists the tokens of one block from `start` on, and returns where they end. Items have `ITEM` bytes.
/// They are looked up with keys of `SHORT` bytes, and of `LONG` bytes unless that is zero.
pub(super) fn find<const ITEM: usize, const SHORT: usize, const LONG: usize>(
    tables: &mut Tables,
    bytes: &[u8],
    start: usize,
    tokens: &mut Tokens,
) -> usize {
    simd::widest(
        #[inline(always)]
        || {
            tokens.fill(
                #[inline(always)]
                |tokens| search::<ITEM, SHORT, LONG>(tables, bytes, start, tokens),
            )
        },
    )
}

#[inline(always)]
fn search<const ITEM: usize, const SHORT: usize, const LONG: usize>(
    tables: &mut Tables,
    bytes: &[u8],
    start: usize,
    tokens: &mut TokenWriter<'_>,
) -> usize {
    let mut steps = [Step::default(); BATCH];
    // The first item has none before it.
    let mut at = start.max(ITEM).min(bytes.len());
    tokens.push_literals(bytes, start, at);
    while !tokens.is_full() {
        let count = (bytes.len().saturating_sub(at + AHEAD) / ITEM).min(BATCH);
        if count == 0 {
            tokens.push_literals(bytes, at, bytes.len());
            return bytes.len();
        }
        let first = at;
        for (number, step) in steps[..count].iter_mut().enumerate() {
            *step = look_up::<ITEM, SHORT, LONG>(tables, bytes, first + number * ITEM);
        }
        while let Some(&step) = steps[..count].get((at - first) / ITEM) {
            let step = if ITEM > 2 && step.len() == 0 { new_item::<ITEM>(bytes, at) } else { step };
            tokens.push_few_literals::<ITEM>(ahead_of(bytes, at), step.literals());
            let (from, distance) = (at + step.literals(), step.distance());
            at += step.len();
            if step.len() < compared(LONG) {
                tokens.push_match_unless_empty(at - from, distance);
                continue;
            }
            at += extend(bytes, at, distance, LONGEST) / ITEM * ITEM;
            tokens.push_long_match(at - from, distance);
            // After a long repeat, the tables should know its last period.
            if at - from >= 2 * distance.max(MAX_MATCH) {
                let period = (first + count * ITEM).max(at - distance.next_multiple_of(ITEM))
                    ..at.min(bytes.len() - AHEAD);
                period
                    .step_by(ITEM)
                    .for_each(|at| _ = look_up::<ITEM, SHORT, LONG>(tables, bytes, at));
            }
        }
    }
    at
}

/// The bytes that are compared before a match is followed further.
#[inline(always)]
fn compared(long_key: usize) -> usize {
    if long_key == 0 { 16 } else { AHEAD }
}

/// Notes the item at `at` in the tables, and returns the best step from it. For items of more than two
/// bytes it is empty if the item is new.
#[inline(always)]
fn look_up<const ITEM: usize, const SHORT: usize, const LONG: usize>(
    tables: &mut Tables,
    bytes: &[u8],
    at: usize,
) -> Step {
    let ahead = *ahead_of(bytes, at);
    let step_at = |distance| {
        let equal = equal_bytes(&ahead, ahead_of(bytes, at - distance), compared(LONG));
        Step::new(0, equal.trailing_ones() as usize / ITEM * ITEM, distance)
    };
    let mut best = step_at(tables.swap(0, at, &ahead, 0..SHORT));
    if LONG != 0 {
        let long = step_at(tables.swap(1, at, &ahead, 0..LONG));
        best = select_unpredictable(long.len() > best.len(), long, best);
    }
    if ITEM > 2 {
        return best;
    }
    // A match takes three bytes. The second of this item and the next item may make one.
    let distance = tables.swap(2, at, &ahead, 1..4);
    let len =
        (equal_bytes(&ahead, ahead_of(bytes, at - distance), 16) | 1).trailing_ones() as usize / 2
            * 2;
    let other =
        select_unpredictable(len > MIN_MATCH, Step::new(1, len, distance), Step::new(2, 2, 1));
    select_unpredictable(best.len() > MIN_MATCH, best, other)
}

/// Neighbouring numbers often differ only in their first bytes, and the rest then makes a match.
#[inline(always)]
fn new_item<const ITEM: usize>(bytes: &[u8], at: usize) -> Step {
    let equal = equal_bytes(ahead_of(bytes, at), ahead_of(bytes, at - ITEM), 16);
    let shared = (equal << (32 - ITEM)).leading_ones() as usize;
    let literals = if shared < MIN_MATCH { ITEM } else { ITEM - shared };
    Step::new(literals, ITEM, ITEM)
}
