//! The slow search that NumPy's zlib makes, with its limits. On a sample, it tells what size to aim for.
//!
//! Each position is linked to the last one that started with the same three bytes. A match is put off
//! by one byte if a longer one starts there (RFC 1951, section 4).

use super::compare::extend;
use super::tokens::{MAX_LITERALS, Tokens};
use crate::deflate::format::{MAX_MATCH, MIN_MATCH, WINDOW};

const HASH_BITS: u32 = 15;
const MAX_STEPS: usize = 128;
/// With a match this long in hand, the search at the next byte takes a quarter of the steps.
const GOOD: usize = 8;
/// A match this long is never put off.
const BETTER: usize = 16;
/// A match this long ends the search.
const BEST: usize = 128;

#[derive(Default)]
pub(super) struct Chains {
    /// One more than the last position of each hash, so that zero is none.
    heads: Vec<u32>,
    /// The same for the position before each in the window.
    links: Vec<u32>,
    /// The positions before this are linked.
    linked: usize,
}

#[derive(Clone, Copy, Default)]
struct Match {
    len: usize,
    distance: usize,
}

impl Chains {
    pub fn reset(&mut self) {
        self.heads.clear();
        self.heads.resize(1 << HASH_BITS, 0);
        self.links.resize(WINDOW, 0);
        self.linked = 0;
    }

    /// Lists the tokens of one block from `start` on, and returns where they end.
    pub fn find(&mut self, bytes: &[u8], start: usize, tokens: &mut Tokens) -> usize {
        tokens.fill(|tokens| {
            let (mut at, mut done) = (start, start);
            while at < bytes.len() && !tokens.is_full() {
                let mut found = self.longest(bytes, at, 0);
                while (MIN_MATCH..BETTER).contains(&found.len)
                    && let later = self.longest(bytes, at + 1, found.len)
                    && later.len > found.len
                {
                    (at, found) = (at + 1, later);
                }
                if found.len == 0 {
                    at += 1;
                    if at - done < MAX_LITERALS / 2 && at < bytes.len() {
                        continue;
                    }
                }
                tokens.push_literals(bytes, done, at);
                if found.len != 0 {
                    tokens.push_match(found.len, found.distance);
                }
                at += found.len;
                done = at;
            }
            done
        })
    }

    /// The longest match at `at` that has more than `known` bytes, or one of no bytes.
    fn longest(&mut self, bytes: &[u8], at: usize, known: usize) -> Match {
        let hash = |&[a, b, c]: &[u8; 3]| {
            (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS))
                as usize
        };
        let Some(key) = bytes[at..].first_chunk() else { return Match::default() };
        for (position, key) in (self.linked..at).zip(bytes[self.linked.min(at)..].windows(3)) {
            let head = &mut self.heads[hash(&[key[0], key[1], key[2]])];
            self.links[position % WINDOW] = std::mem::replace(head, position as u32 + 1);
        }
        self.linked = self.linked.max(at);

        let (mut best, mut to_beat) = (Match::default(), known.max(MIN_MATCH - 1));
        let mut link = self.heads[hash(key)] as usize;
        for _ in 0..if known >= GOOD { MAX_STEPS / 4 } else { MAX_STEPS } {
            let Some(&next) = bytes.get(at + to_beat) else { break };
            if link == 0 || link > at || at - (link - 1) > WINDOW || to_beat >= BEST {
                break;
            }
            let distance = at - (link - 1);
            if bytes[at + to_beat - distance] == next
                && let len = extend(bytes, at, distance, MAX_MATCH)
                && len > to_beat
            {
                (best, to_beat) = (Match { len, distance }, len);
            }
            link = self.links[(link - 1) % WINDOW] as usize;
        }
        // From far away, three bytes cost more as a match than as literals.
        if best.len == MIN_MATCH && best.distance > 4096 { Match::default() } else { best }
    }
}
