//! The ways to deflate a chunk: ours, which is made for numbers, and those of zlib-rs.

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use super::block::Bits;
use super::repeats::{Finder, Repeat};
use crate::error::{Result, error};
use crate::sys::simd;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Setting {
    /// Ours, for items of this many bytes: 1, 4 or 8.
    Items(u8),
    /// Only runs of one byte.
    Runs,
    Level(u8),
}

/// The state of each encoder, which is large enough to be worth keeping.
#[derive(Default)]
pub(super) struct Encoders {
    finder: Finder,
    repeats: Vec<Repeat>,
    general: Vec<(Setting, Deflate)>,
}

impl Encoders {
    /// Deflates `bytes[start..]`, which may refer to the bytes before, to the front of `out`, and
    /// returns the length. The last block is an empty stored one.
    pub fn run(
        &mut self,
        setting: Setting,
        bytes: &[u8],
        start: usize,
        out: &mut Vec<u8>,
    ) -> Result<usize> {
        let (level, strategy) = match setting {
            Setting::Items(8) => return Ok(self.run_own(find::<8>, bytes, start, out)),
            Setting::Items(4) => return Ok(self.run_own(find::<4>, bytes, start, out)),
            Setting::Items(_) => return Ok(self.run_own(find::<1>, bytes, start, out)),
            Setting::Runs => (6, Strategy::Rle),
            Setting::Level(level) => (level.into(), Strategy::Default),
        };
        let at = self.general.iter().position(|(own, _)| *own == setting).unwrap_or_else(|| {
            let config = DeflateConfig { level, strategy, window_bits: -15, ..Default::default() };
            self.general.push((setting, Deflate::new_with_config(config)));
            self.general.len() - 1
        });
        let (state, (before, bytes)) = (&mut self.general[at].1, bytes.split_at(start));
        let room = bytes.len() + bytes.len() / 4 + 64;
        out.resize(room.max(out.len()), 0);
        state.reset();
        let primed = if before.is_empty() { Ok(0) } else { state.set_dictionary(before) };
        let read_before = state.total_in();
        match primed.and_then(|_| state.compress(bytes, &mut out[..room], DeflateFlush::SyncFlush))
        {
            Ok(_)
                if state.total_in() - read_before == bytes.len() as u64
                    && state.total_out() < room as u64 =>
            {
                Ok(state.total_out() as usize)
            }
            outcome => Err(error!(Archive, "the compressor failed: {outcome:?}")),
        }
    }

    fn run_own(&mut self, find: Find, bytes: &[u8], start: usize, out: &mut Vec<u8>) -> usize {
        let Self { finder, repeats, .. } = self;
        finder.reset();
        let (mut at, mut bits) = (0, Bits::default());
        while at < start {
            at = find(finder, &bytes[..start], at, repeats);
        }
        while at < bytes.len() {
            let end = find(finder, bytes, at, repeats);
            bits = simd::widest(
                #[inline(always)]
                || bits.block(&bytes[at..end], repeats, out),
            );
            at = end;
        }
        bits.finish(out)
    }
}

type Find = fn(&mut Finder, &[u8], usize, &mut Vec<Repeat>) -> usize;

fn find<const ITEM: usize>(
    finder: &mut Finder,
    bytes: &[u8],
    start: usize,
    repeats: &mut Vec<Repeat>,
) -> usize {
    repeats.clear();
    finder.find::<ITEM>(bytes, start, repeats)
}
