//! Deflating one chunk, with the fastest strategy that gives about NumPy's size on a sample.
//!
//! The levels of zlib-rs alone cannot do that. On floats even the fastest is a fraction of the speed
//! of ours, and all but the slowest miss the matches of three bytes that NumPy's zlib finds, so that
//! `np.arange(n, dtype="i4")` comes out 1.8 times as large.

mod bits;
mod block;
mod huffman;
mod matcher;
mod probes;
mod strategy;
mod tokens;

use strategy::{Strategy, Workspace};

use super::format::WINDOW;

const THOROUGH: Strategy = Strategy::Bytes;
const FASTEST_FIRST: [Strategy; 11] = [
    Strategy::Literals,
    Strategy::Runs,
    Strategy::Items8,
    Strategy::Items8Long,
    Strategy::Items4,
    Strategy::Items4Long,
    Strategy::Items2,
    Strategy::Items2Long,
    THOROUGH,
    Strategy::Level(3),
    Strategy::Level(5),
];
const SAMPLE: usize = 24 << 10;
/// Data that shrinks to less than this is mostly long matches.
const SPARSE: f32 = 1.0 / 20.0;

/// A strategy, and what the sample that it was chosen for was like.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    strategy: Strategy,
    /// The compressed size over the raw size. `None` if the chunk was too short for a sample.
    ratio: Option<f32>,
}

#[derive(Default)]
pub(super) struct Encoder {
    workspace: Workspace,
    /// The best result so far is at the front of this, and the next attempt goes to `spare`.
    best: Vec<u8>,
    best_len: usize,
    spare: Vec<u8>,
    /// A chunk with the window before it.
    joined: Vec<u8>,
}

impl Encoder {
    /// Returns deflate blocks that end with an empty stored one.
    pub fn at_level(&mut self, chunk: &[u8], level: u8) -> &[u8] {
        let len = self.workspace.run(Strategy::Level(level), chunk, 0, &mut self.best);
        &self.best[..len]
    }

    /// As [`Self::at_level`]. If it gains enough by referring to the window `before` the chunk, it
    /// does, and says so.
    pub fn as_chosen(
        &mut self,
        chunk: &[u8],
        mut choice: Choice,
        before: Option<&[u8]>,
    ) -> (&[u8], bool) {
        self.best_len = usize::MAX;
        if !self.try_choice(chunk, choice) {
            let own = self.choose(chunk);
            let is_settled = own.ratio.is_some()
                && (own.strategy == choice.strategy || self.try_choice(chunk, own));
            choice = own;
            // There is no sample, or the rest of the chunk is unlike it.
            if !is_settled || !self.is_like(chunk, own) {
                self.attempt(THOROUGH, chunk, 0);
                if self.ratio(chunk) < 0.85 || own.ratio.is_none() {
                    self.attempt(reference(self.ratio(chunk)), chunk, 0);
                }
            }
        }
        if self.best_len > chunk.len() {
            self.attempt(Strategy::Level(0), chunk, 0);
        }
        let is_joined =
            before.is_some_and(|before| self.try_joined(before, chunk, choice.strategy));
        (&self.best[..self.best_len], is_joined)
    }

    /// Says whether the chunk turned out to be like the sample that `choice` was made for.
    fn try_choice(&mut self, chunk: &[u8], choice: Choice) -> bool {
        // The strategies that look for no matches would not notice that a chunk has them.
        let is_blind = matches!(choice.strategy, Strategy::Literals | Strategy::Runs);
        if choice.ratio.is_none() || (is_blind && probes::has_far_repeats(chunk)) {
            return false;
        }
        self.attempt(choice.strategy, chunk, 0);
        self.is_like(chunk, choice)
    }

    fn is_like(&self, chunk: &[u8], choice: Choice) -> bool {
        let ratio = self.ratio(chunk);
        choice.ratio.is_some_and(|expected| (0.8..1.2).contains(&(ratio / expected)))
    }

    fn ratio(&self, chunk: &[u8]) -> f32 {
        self.best_len as f32 / chunk.len() as f32
    }

    fn attempt(&mut self, strategy: Strategy, bytes: &[u8], start: usize) {
        let len = self.workspace.run(strategy, bytes, start, &mut self.spare);
        if len < self.best_len {
            std::mem::swap(&mut self.best, &mut self.spare);
            self.best_len = len;
        }
    }

    /// A chunk that starts afresh must spell out a pattern that the one before it already has. That
    /// matters where the pattern is long and the chunk is little else, as with repeated rows.
    fn try_joined(&mut self, before: &[u8], chunk: &[u8], strategy: Strategy) -> bool {
        let worthwhile = (chunk.len() / 1000).max(self.best_len / 25);
        if worthwhile > WINDOW || chunk.len() < WINDOW || !probes::continues_pattern(before, chunk)
        {
            return false;
        }
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        joined.extend_from_slice(before);
        joined.extend_from_slice(chunk);
        let len = self.workspace.run(strategy, &joined, before.len(), &mut self.spare);
        self.joined = joined;
        let is_better = len + worthwhile < self.best_len;
        if is_better {
            std::mem::swap(&mut self.best, &mut self.spare);
            self.best_len = len;
        }
        is_better
    }

    pub fn choose(&mut self, chunk: &[u8]) -> Choice {
        if chunk.len() < 2 * (WINDOW + SAMPLE) {
            return Choice { strategy: THOROUGH, ratio: None };
        }
        let mut ratio_of = |strategy, len: usize| {
            let len = len.min(chunk.len() - WINDOW);
            let sample = &chunk[(chunk.len() - WINDOW - len) / 32 * 16..][..WINDOW + len];
            self.workspace.run(strategy, sample, WINDOW, &mut self.spare) as f32 / len as f32
        };
        let (mut sample_len, mut tolerance) = (SAMPLE, 1.018);
        let mut thorough = ratio_of(THOROUGH, sample_len);
        if thorough < SPARSE {
            // So few bytes would mostly be the block's header, and here every strategy is fast.
            (sample_len, tolerance) = (8 * SAMPLE, 1.0);
            thorough = ratio_of(THOROUGH, sample_len);
        }
        // Where so little repeats, no search finds more.
        let general = if thorough > 0.85 { 1.0 } else { ratio_of(reference(thorough), sample_len) };
        for strategy in FASTEST_FIRST {
            let ratio =
                if strategy == THOROUGH { thorough } else { ratio_of(strategy, sample_len) };
            if ratio <= tolerance * general.min(thorough) {
                return Choice { strategy, ratio: Some(ratio) };
            }
        }
        let strategy =
            if general < SPARSE / 3.0 { Strategy::Level(9) } else { reference(thorough) };
        Choice { strategy, ratio: Some(general) }
    }
}

/// The level of zlib-rs that does as well as NumPy's zlib, on data that shrinks to `ratio`.
fn reference(ratio: f32) -> Strategy {
    Strategy::Level(if ratio < SPARSE { 7 } else { 6 })
}
