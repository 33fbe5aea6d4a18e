//! When to run [`Lanes`], and how far apart. It decides only how fast they are.

use super::Bytes;
use super::Input;
use super::lanes::{LANES, Lanes, MAX_INPUT, MAX_ROUNDS, STEPS};
use super::tables::Tables;
use crate::sys::simd;

/// The rounds by which lanes overlap, so that each is in step when the one before ends.
const OVERLAP: usize = 12;
/// The bits that the plain decoder takes before lanes are tried again.
const REST: u64 = 4 << 10;

#[derive(Default)]
pub(super) struct Pace {
    lanes: Option<Box<Lanes>>,
    /// Where the current block's codes start, and how many bits the last block had.
    block_start: u64,
    last_block: Option<u64>,
    /// Lanes rest until the plain decoder has come here.
    resume_at: u64,
    /// The bits of a round in the last pass, over what its code suggested.
    correction: Option<f32>,
}

impl Pace {
    pub fn start_block(&mut self, bit: u64) {
        (self.block_start, self.resume_at) = (bit, 0);
    }

    pub fn end_block(&mut self, bit: u64) {
        self.last_block = Some(bit.saturating_sub(self.block_start));
    }

    /// Decodes from `bit` on while lanes pay. Returns how far the plain decoder should then go.
    pub fn run(
        &mut self,
        tables: &Tables,
        input: Input<'_>,
        bit: &mut u64,
        out: &mut Bytes<'_>,
    ) -> u64 {
        if !tables.is_mostly_literals() {
            return u64::MAX;
        }
        while *bit >= self.resume_at {
            if !self.pass(tables, input, bit, out) {
                self.resume_at = *bit + REST;
            }
        }
        self.resume_at
    }

    /// Runs the lanes once if there is enough for them to do, and says whether they could go on.
    fn pass(
        &mut self,
        tables: &Tables,
        input: Input<'_>,
        bit: &mut u64,
        out: &mut Bytes<'_>,
    ) -> bool {
        let bytes = input.bytes.get((*bit / 8 - input.start) as usize..).unwrap_or_default();
        let suggested = tables.mean_bits() * STEPS as f32;
        let round_bits = suggested * self.correction.unwrap_or(1.0);
        let ahead = self.likely_left(*bit).min(8 * bytes.len() as u64);
        let in_all = ((ahead as f32 / round_bits) as usize).min(out.room() / STEPS);
        // Passes of equal length leave no short one at the end.
        let passes = in_all.div_ceil(LANES * (MAX_ROUNDS - OVERLAP)).max(1);
        let apart = in_all.div_ceil(passes * LANES);
        if apart < 2 * OVERLAP {
            return false;
        }
        // Codes that all have 8 bits are in step only a whole number of bytes apart.
        let (spacing, rounds) = ((apart as f32 * round_bits) as usize / 8, apart + OVERLAP);
        let (lanes, first) = (self.lanes.get_or_insert_default(), (*bit % 8) as u32);
        lanes.load(&bytes[..((LANES + 1) * spacing + 64).min(MAX_INPUT).min(bytes.len())]);
        simd::widest(
            #[inline(always)]
            || lanes.run(tables, first, 8 * spacing as u32, rounds),
        );
        let outcome = simd::widest(
            #[inline(always)]
            || lanes.join(tables, rounds, out),
        );
        let (Ok(end) | Err(end)) = outcome;
        *bit += u64::from(end - first);
        if outcome.is_ok() {
            self.correction = Some((lanes.bits_per_round(rounds) / suggested).clamp(0.25, 4.0));
        }
        outcome.is_ok() && end != first
    }

    /// Lanes past the end of the block are wasted, but an encoder's blocks are mostly alike. One that
    /// outlasts the last gets passes that grow with it, so the waste stays in proportion to the input.
    fn likely_left(&self, bit: u64) -> u64 {
        const USUAL: u64 = 8 * (16 << 10);
        let (done, last) = (bit.saturating_sub(self.block_start), self.last_block.unwrap_or(USUAL));
        (last + last / 64).checked_sub(done).map_or(done / 4, |left| left.max(last / 16))
    }
}
