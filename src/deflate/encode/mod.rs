//! Deflating one chunk, with the fastest strategy that gives about NumPy's size on a sample.
//!
//! The levels of zlib-rs alone cannot do that. On floats even the fastest is a fraction of the speed
//! of ours, and all but the slowest miss the matches of three bytes that NumPy's zlib finds, so that
//! `np.arange(n, dtype="i4")` comes out 1.8 times as large.

mod bits;
mod block;
mod chains;
mod compare;
mod huffman;
mod items;
mod matcher;
mod probes;
mod strategy;
mod texture;
mod tokens;

use strategy::{Strategy, Workspace};
use texture::Texture;

use super::format::WINDOW;

const FASTEST_FIRST: [Strategy; 12] = [
    Strategy::Literals,
    Strategy::Runs,
    Strategy::Items8,
    Strategy::Items8Long,
    Strategy::Items4,
    Strategy::Items4Long,
    Strategy::Items2,
    Strategy::Items2Long,
    Strategy::Bytes,
    Strategy::Level(3),
    Strategy::Level(5),
    Strategy::Level(6),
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
    texture: Texture,
}

#[derive(Default)]
pub(super) struct Encoder {
    workspace: Workspace,
    /// The bytes of the best attempt so far are at the front of this, and the next go to `spare`.
    best_bytes: Vec<u8>,
    best: Attempt,
    spare: Vec<u8>,
    /// The chunk behind the window before it. It is empty unless the two share a pattern.
    joined: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Attempt {
    len: usize,
    /// Whether it refers to the window before the chunk.
    is_joined: bool,
    /// The length, and for a joined chunk a price for being slower to seek in.
    cost: usize,
}

impl Encoder {
    /// Returns deflate blocks that end with an empty stored one.
    pub fn at_level(&mut self, chunk: &[u8], level: u8) -> &[u8] {
        let len = self.workspace.run(Strategy::Level(level), chunk, 0, &mut self.best_bytes);
        &self.best_bytes[..len]
    }

    /// As [`Self::at_level`]. If it gains enough by referring to the window `before` the chunk, it
    /// does, and says so.
    pub fn as_chosen(
        &mut self,
        chunk: &[u8],
        choice: Choice,
        before: Option<&[u8]>,
    ) -> (&[u8], bool) {
        self.best.cost = usize::MAX;
        self.joined.clear();
        if let Some(before) = before
            && chunk.len() >= WINDOW
            && probes::continues_pattern(before, chunk)
        {
            self.joined.extend_from_slice(before);
            self.joined.extend_from_slice(chunk);
        }
        if !self.try_choice(chunk, choice) {
            let own = self.choose(chunk);
            let is_settled = own.ratio.is_some()
                && (own.strategy == choice.strategy || self.try_choice(chunk, own));
            // There is no sample, or the rest of the chunk is unlike it.
            if !is_settled || self.best.cost == usize::MAX || !self.is_like(chunk, own) {
                let quick = self.attempt(Strategy::Bytes, chunk);
                if self.ratio(chunk) < 0.85 || own.ratio.is_none() {
                    // These levels of zlib-rs do as well as NumPy's zlib.
                    let level = if self.ratio(chunk) < SPARSE { 7 } else { 6 };
                    let thorough = self.attempt(Strategy::Level(level), chunk);
                    // Some part needs matches of three bytes, and another may need a thorough search.
                    if own.ratio.is_some() && quick < thorough - thorough / 10 {
                        self.attempt(Strategy::Chains, chunk);
                    }
                }
            }
        }
        if self.best.len > chunk.len() {
            self.attempt(Strategy::Level(0), chunk);
        }
        (&self.best_bytes[..self.best.len], self.best.is_joined)
    }

    /// Says whether the chunk turned out to be like the sample that `choice` was made for.
    fn try_choice(&mut self, chunk: &[u8], choice: Choice) -> bool {
        // The strategies that look for no matches would not notice that a chunk has them.
        let is_blind = matches!(choice.strategy, Strategy::Literals | Strategy::Runs);
        if choice.ratio.is_none()
            || (is_blind && probes::has_far_repeats(chunk))
            || self.is_outdated(chunk, choice)
        {
            return false;
        }
        self.attempt(choice.strategy, chunk);
        self.is_like(chunk, choice)
    }

    /// Whether parts of the chunk are of another nature than the sample, for which the strategy would cost
    /// much. The size that it gives cannot tell, since that may well stay the same.
    fn is_outdated(&mut self, chunk: &[u8], choice: Choice) -> bool {
        const PARTS: usize = 6;
        const NOTICEABLE: f32 = 0.08;
        const TRIAL: usize = SAMPLE / 2;
        let ends = (0..PARTS).map(|part| chunk.len() * (2 * part + 1) / (2 * PARTS) / 16 * 16);
        let change_at = |end: usize| (Texture::of(&chunk[..end]).change_from(choice.texture), end);
        let changes = ends.filter(|&end| end >= WINDOW + TRIAL).map(change_at);
        let changed: Vec<_> = changes.filter(|&(change, _)| change > NOTICEABLE).collect();
        let Some(&(_, end)) = changed.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return false;
        };
        let trial = &chunk[end - WINDOW - TRIAL..end];
        let [own, reference] = [choice.strategy, Strategy::Chains].map(|strategy| {
            self.workspace.run(strategy, trial, WINDOW, &mut self.spare) as f32 / TRIAL as f32
        });
        // The parts that have not changed are taken to lose nothing.
        let share = changed.len() as f32 / PARTS as f32;
        let expected = share * reference + (1.0 - share) * choice.ratio.unwrap_or(reference);
        share * (own - reference) > 0.05 * expected + 0.001
    }

    fn is_like(&self, chunk: &[u8], choice: Choice) -> bool {
        let ratio = self.ratio(chunk);
        choice.ratio.is_some_and(|expected| (0.8..1.2).contains(&(ratio / expected)))
    }

    fn ratio(&self, chunk: &[u8]) -> f32 {
        self.best.len as f32 / chunk.len() as f32
    }

    /// Returns the length that the chunk has on its own.
    fn attempt(&mut self, strategy: Strategy, chunk: &[u8]) -> usize {
        let len = self.workspace.run(strategy, chunk, 0, &mut self.spare);
        self.keep_if_better(Attempt { len, is_joined: false, cost: len });
        // A chunk that starts afresh must spell out a pattern that the one before it already has. That
        // matters where the pattern is long and the chunk is little else, as with repeated rows.
        let price = (chunk.len() / 1000).max(len / 25);
        if !self.joined.is_empty() && price <= WINDOW {
            let start = self.joined.len() - chunk.len();
            let len = self.workspace.run(strategy, &self.joined, start, &mut self.spare);
            self.keep_if_better(Attempt { len, is_joined: true, cost: len + price });
        }
        len
    }

    fn keep_if_better(&mut self, attempt: Attempt) {
        if attempt.cost < self.best.cost {
            std::mem::swap(&mut self.best_bytes, &mut self.spare);
            self.best = attempt;
        }
    }

    pub fn choose(&mut self, chunk: &[u8]) -> Choice {
        if chunk.len() < 2 * (WINDOW + SAMPLE) {
            return Choice { strategy: Strategy::Bytes, ratio: None, texture: Texture::default() };
        }
        let mut ratio_of = |strategy, len: usize| {
            let len = len.min(chunk.len() - WINDOW);
            let sample = &chunk[(chunk.len() - WINDOW - len) / 32 * 16..][..WINDOW + len];
            self.workspace.run(strategy, sample, WINDOW, &mut self.spare) as f32 / len as f32
        };
        let mut sample_len = SAMPLE;
        let mut reference = ratio_of(Strategy::Chains, sample_len);
        let mut limit = 1.028 * reference;
        if reference < SPARSE {
            // So few bytes would mostly be the block's header, and here every strategy is fast.
            sample_len = 8 * SAMPLE;
            reference = ratio_of(Strategy::Chains, sample_len);
            limit = 1.02 * reference + 0.0003;
        }
        // Where nearly all is long matches, even the slowest level is quick.
        let strategies = FASTEST_FIRST
            .into_iter()
            .chain((reference < SPARSE / 3.0).then_some(Strategy::Level(9)));
        let mut ratios = strategies.map(|strategy| (strategy, ratio_of(strategy, sample_len)));
        let (strategy, ratio) =
            ratios.find(|&(_, ratio)| ratio <= limit).unwrap_or((Strategy::Chains, reference));
        let texture = Texture::of(&chunk[..(chunk.len() + WINDOW + SAMPLE) / 32 * 16]);
        Choice { strategy, ratio: Some(ratio), texture }
    }
}
