//! Decoding several parts of one block at once, on one core, if it is nearly all literals as floats are.
//!
//! Each code's place depends on the one before, so a plain decoder spends its time waiting for one
//! lookup after the other. Here several *lanes* start at guessed places in the block, and take turns.
//! A lane that starts inside a code decodes nonsense, but Huffman codes fall into step by themselves,
//! usually within a few dozen symbols. Each lane marks where its rounds start. What it has decoded is
//! used only from a mark at which the true decoding arrives to the bit, so a wrong guess costs time and
//! can never change the result.
//!
//! Lanes report nothing. They stop before the end of the block and before any damage, and leave those
//! to the plain decoder. Blocks with many matches are left to it too, since lanes take more instructions
//! for those than they save in waiting.

use std::ops::Range;

use super::Bytes;
use super::tables::{Literal, Tables};

pub(super) const LANES: usize = 8;
/// The symbols in a round. Four codes that the table holds take at most 48 bits, which one load gives.
pub(super) const STEPS: usize = 4;
pub(super) const MAX_ROUNDS: usize = 540;
/// The most input for one pass. A power of two, so that a mask keeps every load within it.
pub(super) const MAX_INPUT: usize = 32 << 10;

/// Positions count bits from the start of `input`.
pub(super) struct Lanes {
    /// A copy, after whose end lanes may decode leftovers. So they need not look out for that end.
    input: [u8; MAX_INPUT + 8],
    /// The position at which the true input ends.
    end: u32,
    bytes: [[[u8; STEPS]; MAX_ROUNDS]; LANES],
    /// Where each round starts, and the last one ends.
    marks: [[u32; MAX_ROUNDS + 1]; LANES],
    others: [Vec<Other>; LANES],
}

/// A step that the table has no literal for. It takes up a byte of its lane all the same.
#[derive(Clone, Copy)]
struct Other {
    step: u32,
    position: u32,
}

impl Default for Lanes {
    fn default() -> Self {
        Self {
            input: [0; _],
            end: 0,
            bytes: [[[0; _]; _]; _],
            marks: [[0; _]; _],
            others: Default::default(),
        }
    }
}

impl Lanes {
    /// Takes at most [`MAX_INPUT`] bytes.
    pub fn load(&mut self, input: &[u8]) {
        self.input[..input.len()].copy_from_slice(input);
        self.end = 8 * input.len() as u32;
    }

    /// At least 57 bits from this position on.
    #[inline(always)]
    fn bits_at(&self, position: u32) -> u64 {
        let word = &self.input[position as usize / 8 % MAX_INPUT..][..8];
        u64::from_le(bytemuck::pod_read_unaligned(word)) >> (position % 8)
    }

    /// Runs lanes that start `spacing` bits apart.
    #[inline(always)]
    pub fn run(&mut self, tables: &Tables, first: u32, spacing: u32, rounds: usize) {
        for lane in 0..LANES {
            self.marks[lane][0] = first + lane as u32 * spacing;
            self.others[lane].clear();
        }
        for round in 0..rounds.min(MAX_ROUNDS) {
            // The top bit moves down by as many bits as are used.
            let mut words: [u64; LANES] =
                std::array::from_fn(|lane| self.bits_at(self.marks[lane][round]) | 1 << 63);
            // The lanes take turns at each step, so that the processor has other work during each lookup.
            let mut all = u16::MAX;
            for step in 0..STEPS {
                for (word, bytes) in words.iter_mut().zip(&mut self.bytes) {
                    let entry = tables.literal(*word);
                    (bytes[round][step], *word) = (entry.byte(), entry.skip(*word));
                    if step == STEPS - 1 {
                        all &= entry.0;
                    }
                }
            }
            for (word, marks) in words.iter().zip(&mut self.marks) {
                marks[round + 1] = marks[round] + word.leading_zeros();
            }
            // Any other symbol takes no bits here, so its lane is still at it in the last step.
            if !Literal(all).exists() {
                let is_stuck =
                    |lane: usize| u32::from(!tables.literal(words[lane]).exists()) << lane;
                let mut stuck: u32 = (0..LANES).map(is_stuck).sum();
                while stuck != 0 {
                    self.redo(tables, stuck.trailing_zeros() as usize, round);
                    stuck &= stuck - 1;
                }
            }
        }
    }

    /// Does a round again, with whatever symbols it has.
    #[inline(always)]
    fn redo(&mut self, tables: &Tables, lane: usize, round: usize) {
        let mut position = self.marks[lane][round];
        for step in 0..STEPS {
            let bits = self.bits_at(position);
            let entry = tables.literal(bits);
            self.bytes[lane][round][step] = entry.byte();
            position += if entry.exists() {
                entry.bits()
            } else {
                self.others[lane].push(Other { step: (round * STEPS + step) as u32, position });
                tables.whole_symbol(bits).map_or(1, |symbol| symbol.bits)
            };
        }
        self.marks[lane][round + 1] = position;
    }

    /// The mean bits of a round in the last pass.
    pub fn bits_per_round(&self, rounds: usize) -> f32 {
        self.marks.iter().map(|marks| marks[rounds] - marks[0]).sum::<u32>() as f32
            / (LANES * rounds) as f32
    }

    /// Follows the true decoding through the lanes, and returns where it ends. That is an `Err` if it met
    /// something that lanes cannot output.
    #[inline(always)]
    pub fn join(&self, tables: &Tables, rounds: usize, out: &mut Bytes<'_>) -> Result<u32, u32> {
        let mut position = self.marks[0][0];
        for (lane, marks) in self.marks.iter().enumerate() {
            let marks = &marks[..marks[..=rounds].partition_point(|&mark| mark <= self.end)];
            let mut round = marks.iter().take_while(|&&mark| mark < position).count();
            while let Some(&mark) = marks.get(round) {
                if mark == position {
                    self.replay(tables, lane, round..marks.len() - 1, out)?;
                    position = marks[marks.len() - 1];
                    break;
                }
                if mark < position {
                    round += 1;
                } else {
                    position += self.output_symbol(tables, position, out)?;
                }
            }
        }
        Ok(position)
    }

    #[inline(always)]
    fn replay(
        &self,
        tables: &Tables,
        lane: usize,
        rounds: Range<usize>,
        out: &mut Bytes<'_>,
    ) -> Result<(), u32> {
        let (mut step, end) = (rounds.start * STEPS, rounds.end * STEPS);
        let mut position = self.marks[lane][rounds.start];
        let mut others =
            self.others[lane].iter().skip_while(move |other| (other.step as usize) < step);
        loop {
            let next = others.next().filter(|other| (other.step as usize) < end);
            let literals = &self.bytes[lane].as_flattened()
                [step..next.map_or(end, |other| other.step as usize)];
            if literals.len() > out.room() {
                // Among literals, positions are known only at marks.
                let round = (step + out.room()) / STEPS;
                out.push_bytes(&literals[..(round * STEPS).checked_sub(step).ok_or(position)?]);
                return Err(self.marks[lane][round]);
            }
            out.push_bytes(literals);
            let Some(other) = next else { return Ok(()) };
            position = other.position + self.output_symbol(tables, other.position, out)?;
            step = other.step as usize + 1;
        }
    }

    /// Returns the bits that the symbol takes, or else its position.
    #[inline(always)]
    fn output_symbol(
        &self,
        tables: &Tables,
        position: u32,
        out: &mut Bytes<'_>,
    ) -> Result<u32, u32> {
        let symbol = tables.whole_symbol(self.bits_at(position)).ok_or(position)?;
        if position + symbol.bits > self.end || !out.has_slack() {
            return Err(position);
        }
        if symbol.distance == 0 {
            out.push_literals([symbol.value as u8, 0], 1);
        } else if !out.push_match_with_slack(symbol.value.into(), symbol.distance.into()) {
            return Err(position);
        }
        Ok(symbol.bits)
    }
}
