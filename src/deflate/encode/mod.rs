//! Deflating one chunk, with the fastest setting that gives about NumPy's size on a sample of it.
//!
//! The settings of zlib-rs alone cannot do that. On floats even the fastest is a third of the speed
//! of ours, and all but its slowest level miss the repeats of three bytes that NumPy's zlib finds,
//! so that `np.arange(n, dtype="i4")` comes out 1.8 times as large.

mod block;
mod encoders;
mod huffman;
mod repeats;

use encoders::{Encoders, Setting};
use repeats::WINDOW;

use crate::error::Result;

const THOROUGH: Setting = Setting::Items(1);
const FASTEST_FIRST: [Setting; 6] = [
    Setting::Items(8),
    Setting::Runs,
    Setting::Items(4),
    THOROUGH,
    Setting::Level(3),
    Setting::Level(5),
];
const SAMPLE: usize = 16 << 10;
/// Data that shrinks to less than this is mostly long repeats.
const SPARSE: f32 = 1.0 / 20.0;

#[derive(Default)]
pub(super) struct Packer {
    encoders: Encoders,
    packed: Vec<u8>,
    spare: Vec<u8>,
}

impl Packer {
    /// Returns deflate blocks that end with an empty stored one.
    pub fn pack(&mut self, chunk: &[u8], stated_level: Option<u8>) -> Result<&[u8]> {
        let len = match stated_level {
            Some(level) => self.encoders.run(Setting::Level(level), chunk, 0, &mut self.packed)?,
            None => self.pack_as_suits(chunk)?,
        };
        Ok(&self.packed[..len])
    }

    fn pack_as_suits(&mut self, chunk: &[u8]) -> Result<usize> {
        let choice =
            (chunk.len() > 2 * (WINDOW + SAMPLE)).then(|| self.choose(chunk)).transpose()?;
        let setting = choice.map_or(THOROUGH, |(setting, _)| setting);
        let mut len = self.encoders.run(setting, chunk, 0, &mut self.packed)?;
        let ratio = len as f32 / chunk.len() as f32;
        if choice.is_some() && ratio > 1.0 {
            return self.encoders.run(Setting::Level(0), chunk, 0, &mut self.packed);
        }
        if choice.is_some_and(|(_, expected)| (0.8..1.2).contains(&(ratio / expected))) {
            return Ok(len);
        }
        // There was no sample, or the rest was unlike it.
        for other in [THOROUGH, reference(ratio)].into_iter().filter(|&other| other != setting) {
            let other_len = self.encoders.run(other, chunk, 0, &mut self.spare)?;
            if other_len < len {
                std::mem::swap(&mut self.packed, &mut self.spare);
                len = other_len;
            }
        }
        Ok(len)
    }

    /// Returns the setting, and how far it shrank the sample.
    fn choose(&mut self, chunk: &[u8]) -> Result<(Setting, f32)> {
        let mut ratio_of = |setting, len: usize| {
            let len = len.min(chunk.len() - WINDOW);
            let sample = &chunk[(chunk.len() - WINDOW - len) / 16 * 8..][..WINDOW + len];
            let packed_len = self.encoders.run(setting, sample, WINDOW, &mut self.spare);
            packed_len.map(|packed_len| packed_len as f32 / len as f32)
        };
        let (mut sample_len, mut tolerance) = (SAMPLE, 1.012);
        let mut thorough = ratio_of(THOROUGH, sample_len)?;
        if thorough < SPARSE {
            // So few bytes would mostly be the block's header, and here every setting is fast.
            (sample_len, tolerance) = (8 * SAMPLE, 1.0);
            thorough = ratio_of(THOROUGH, sample_len)?;
        }
        // Where so little repeats, no search finds more.
        let general =
            if thorough > 0.85 { 1.0 } else { ratio_of(reference(thorough), sample_len)? };
        for setting in FASTEST_FIRST {
            let ratio = if setting == THOROUGH { thorough } else { ratio_of(setting, sample_len)? };
            if ratio <= tolerance * general.min(thorough) {
                return Ok((setting, ratio));
            }
        }
        Ok((if general < SPARSE / 3.0 { Setting::Level(9) } else { reference(thorough) }, general))
    }
}

/// The level of zlib-rs that does as well as NumPy's zlib, on data that shrinks to `ratio`.
fn reference(ratio: f32) -> Setting {
    Setting::Level(if ratio < SPARSE { 7 } else { 6 })
}
