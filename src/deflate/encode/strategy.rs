//! The ways to deflate a chunk: ours, which are made for numbers, and the levels of zlib-rs.

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush};

use super::bits::Bits;
use super::block::{MAX_LITERAL_BLOCK, write_literals, write_tokens};
use super::chains::Chains;
use super::compare::Tables;
use super::items;
use super::matcher::{self, find_runs};
use super::tokens::Tokens;
use crate::sys::simd;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strategy {
    /// No matches at all, which suits most floats.
    Literals,
    /// Only runs of one byte, for data that is mostly zeros.
    Runs,
    /// Matches that start at an item of this many bytes. The long kinds also ask where the next
    /// several items last stood.
    Items8,
    Items8Long,
    Items4,
    Items4Long,
    Items2,
    Items2Long,
    /// Matches that start at any byte.
    Bytes,
    /// The search that NumPy makes.
    Chains,
    Level(u8),
}

/// The state of each strategy, which is large enough to be worth keeping.
#[derive(Default)]
pub(super) struct Workspace {
    tables: Box<Tables>,
    chains: Chains,
    tokens: Tokens,
    levels: Vec<(u8, Deflate)>,
}

/// Lists the tokens for one block from a position on, and returns where they end.
type Find = fn(&mut Tables, &[u8], usize, &mut Tokens) -> usize;

impl Workspace {
    /// Deflates `bytes[start..]`, which may refer to the bytes before, to the front of `out`, and
    /// returns the length. The last block is an empty stored one.
    pub fn run(
        &mut self,
        strategy: Strategy,
        bytes: &[u8],
        start: usize,
        out: &mut Vec<u8>,
    ) -> usize {
        let find: Find = match strategy {
            Strategy::Literals => return run_literals(&bytes[start..], out),
            Strategy::Level(level) => return self.run_level(level, bytes, start, out),
            Strategy::Runs => {
                return write_blocks(bytes, start, &mut self.tokens, out, &mut find_runs);
            }
            Strategy::Chains => {
                let Self { chains, tokens, .. } = self;
                chains.reset();
                return write_blocks(bytes, start, tokens, out, &mut |bytes, at, tokens| {
                    chains.find(bytes, at, tokens)
                });
            }
            Strategy::Items8 => items::find::<8, 8, 0>,
            Strategy::Items8Long => items::find::<8, 8, 24>,
            Strategy::Items4 => items::find::<4, 4, 0>,
            Strategy::Items4Long => items::find::<4, 4, 12>,
            Strategy::Items2 => items::find::<2, 4, 0>,
            Strategy::Items2Long => items::find::<2, 4, 8>,
            Strategy::Bytes => matcher::find,
        };
        let Self { tables, tokens, .. } = self;
        tables.clear();
        let mut at = 0;
        while at < start {
            tokens.clear();
            at = find(tables, &bytes[..start], at, tokens);
        }
        write_blocks(bytes, start, tokens, out, &mut |bytes, at, tokens| {
            find(tables, bytes, at, tokens)
        })
    }

    fn run_level(&mut self, level: u8, bytes: &[u8], start: usize, out: &mut Vec<u8>) -> usize {
        let (before, new) = bytes.split_at(start);
        let fresh = || {
            Deflate::new_with_config(DeflateConfig {
                level: level.into(),
                window_bits: -15,
                ..Default::default()
            })
        };
        let mut for_once;
        // With a dictionary, zlib-rs hashes one byte that is left over from the state's last use.
        let state = if before.is_empty() {
            let at = self.levels.iter().position(|&(own, _)| own == level).unwrap_or_else(|| {
                self.levels.push((level, fresh()));
                self.levels.len() - 1
            });
            &mut self.levels[at].1
        } else {
            for_once = fresh();
            &mut for_once
        };
        let room = new.len() + new.len() / 4 + 64;
        out.resize(room.max(out.len()), 0);
        state.reset();
        let primed = if before.is_empty() { Ok(0) } else { state.set_dictionary(before) };
        let read_before = state.total_in();
        let outcome =
            primed.and_then(|_| state.compress(new, &mut out[..room], DeflateFlush::SyncFlush));
        if outcome.is_ok()
            && state.total_in() - read_before == new.len() as u64
            && state.total_out() < room as u64
        {
            return state.total_out() as usize;
        }
        // With this much room it has no reason to fail, but a larger member is better than none.
        self.run(Strategy::Bytes, bytes, start, out)
    }
}

fn write_blocks(
    bytes: &[u8],
    mut at: usize,
    tokens: &mut Tokens,
    out: &mut Vec<u8>,
    find: &mut dyn FnMut(&[u8], usize, &mut Tokens) -> usize,
) -> usize {
    let mut bits = Bits::default();
    while at < bytes.len() {
        tokens.clear();
        at = find(bytes, at, tokens);
        bits = simd::widest(
            #[inline(always)]
            || write_tokens(bits, tokens, out),
        );
    }
    bits.finish(out)
}

fn run_literals(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let write = |bits, block| {
        simd::widest(
            #[inline(always)]
            || write_literals(bits, block, out),
        )
    };
    bytes.chunks(MAX_LITERAL_BLOCK).fold(Bits::default(), write).finish(out)
}
