//! Finding matches that start at any byte, with one look at each of a few likely places.

use super::compare::{AHEAD, Tables, ahead_of, common_prefix, equal_bytes, extend};
use super::tokens::{MAX_LITERALS, TokenWriter, Tokens};
use crate::deflate::format::{MAX_MATCH, MIN_MATCH};
use crate::sys::simd;

/// Lists the tokens of one block from `start` on, and returns where they end.
pub(super) fn find(tables: &mut Tables, bytes: &[u8], start: usize, tokens: &mut Tokens) -> usize {
    simd::widest(
        #[inline(always)]
        || {
            tokens.fill(
                #[inline(always)]
                |tokens| search(tables, bytes, start, tokens),
            )
        },
    )
}

#[inline(always)]
fn search(tables: &mut Tables, bytes: &[u8], start: usize, tokens: &mut TokenWriter<'_>) -> usize {
    // `done` is where the literals start that have no token yet.
    let (mut at, mut done) = (start.max(1), start);
    while at + AHEAD <= bytes.len() {
        let (ahead, mut len, mut distance) = (ahead_of(bytes, at), 0, 0);
        for candidate in note(tables, bytes, at) {
            let found = common_prefix(ahead, ahead_of(bytes, at - candidate));
            (len, distance) = if found > len { (found, candidate) } else { (len, distance) };
        }
        // From far away, three bytes cost more as a match than as literals.
        if len < MIN_MATCH + usize::from(distance > 4096) {
            // The longer nothing matches, the less often we look.
            at += 1 + (at - done) / 128;
            if at - done >= MAX_LITERALS / 2 && at <= bytes.len() {
                tokens.push_literals(bytes, done, at);
                done = at;
            }
        } else {
            if len == AHEAD {
                len += extend(bytes, at + len, distance, 500 * MAX_MATCH);
            }
            let end = at + len;
            while at > done.max(distance) && bytes[at - 1] == bytes[at - 1 - distance] {
                at -= 1;
            }
            if at != done {
                tokens.push_literals(bytes, done, at);
            }
            tokens.push_long_match(end - at, distance);
            // After a long repeat, the tables should know its last period.
            let fresh = if end - at >= 2 * distance.max(MAX_MATCH) { distance.max(8) } else { 8 };
            for inside in
                (end - len + 1).max(end.saturating_sub(fresh))..end.min(bytes.len() - AHEAD)
            {
                note(tables, bytes, inside);
            }
            (at, done) = (end, end);
        }
        if tokens.is_full() {
            return done;
        }
    }
    tokens.push_literals(bytes, done, bytes.len());
    bytes.len()
}

/// Notes a position under keys of three lengths, and returns the distance that each suggests.
#[inline(always)]
fn note(tables: &mut Tables, bytes: &[u8], at: usize) -> [usize; 3] {
    let ahead = ahead_of(bytes, at);
    [
        tables.swap(0, at, ahead, 0..3),
        tables.swap(1, at, ahead, 0..4),
        tables.swap(2, at, ahead, 0..8),
    ]
}

/// Like [`find`], but the only matches are runs of one byte.
pub(super) fn find_runs(bytes: &[u8], start: usize, tokens: &mut Tokens) -> usize {
    #[inline(always)]
    fn search(bytes: &[u8], start: usize, tokens: &mut TokenWriter<'_>) -> usize {
        let (mut at, mut done) = (start.max(1), start);
        while let Some(ahead) = bytes.get(at..).and_then(|rest| rest.first_chunk())
            && let Some(earlier) = bytes[at - 1..].first_chunk()
        {
            let repeats = equal_bytes(ahead, earlier, AHEAD);
            let run_starts = repeats & repeats >> 1 & repeats >> 2;
            if run_starts != 0 {
                at += run_starts.trailing_zeros() as usize;
                tokens.push_literals(bytes, done, at);
                let len = MIN_MATCH + extend(bytes, at + MIN_MATCH, 1, MAX_MATCH - MIN_MATCH);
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
