//! A place in a deflate stream, with the recent output and the input fetched so far.

use std::ops::Range;

use super::CHUNK;
use super::decode::{
    Bytes, Damage, Decoder, Input, MIN_PARALLEL_INPUT, State, Stop, inflate_in_parallel,
};
use super::format::WINDOW;
use crate::error::{Error, Result, error};
use crate::interrupt;
use crate::source::{BLOCK, ReadAt, block_size};
use crate::sys::{Buffer, with_prefaulting};

/// What a cursor reads: one chunk, or a whole stream that has no index.
pub(super) struct Stretch<'a> {
    pub compressed: Compressed<'a>,
    /// Its place in the inflated stream, and in the compressed one.
    pub range: Range<u64>,
    pub compressed_range: Range<u64>,
    /// The read needs no input after this.
    pub input_end: u64,
    /// The most threads for one large read.
    pub threads: usize,
    /// Hears of each place that is passed, at whole blocks of output from the start of the range.
    pub on_pass: &'a dyn Fn(u64, &State, &[u8]),
}

#[derive(Clone, Copy)]
pub(super) enum Compressed<'a> {
    /// All that the read can need.
    Memory(Input<'a>),
    Source(&'a dyn ReadAt),
}

pub(super) struct Cursor {
    inflater: Inflater,
    /// The output just before the position. Matches refer to it, and reads may come back for it.
    history: Vec<u8>,
}

struct Inflater {
    decoder: Decoder,
    /// The offset of the next byte of output.
    position: u64,
    /// The CRC of all output, if it is being checked.
    hasher: Option<crc32fast::Hasher>,
    fetched: Buffer,
    fetched_start: u64,
    /// Cleared when the guesses of other threads do not pay.
    may_guess: bool,
}

impl Cursor {
    /// `window` is the output before `position`, as far back as a match can reach.
    pub fn new(position: u64, state: State, window: &[u8], is_checked: bool) -> Self {
        let inflater = Inflater {
            decoder: Decoder::new(state),
            position,
            hasher: is_checked.then(crc32fast::Hasher::new),
            fetched: Buffer::default(),
            fetched_start: 0,
            may_guess: true,
        };
        Self { inflater, history: window.to_vec() }
    }

    /// The offsets that it has in memory. It can read from any offset that is not before them.
    pub fn recent(&self) -> Range<u64> {
        self.inflater.position - self.history.len() as u64..self.inflater.position
    }

    pub fn read(
        &mut self,
        stretch: &Stretch<'_>,
        mut out: &mut [u8],
        mut offset: u64,
    ) -> Result<()> {
        let end = offset + out.len() as u64;
        self.advance_to(stretch, offset, end)?;
        let mut len = self.copy_recent(out, offset);
        if len == out.len() {
            return Ok(());
        }
        // A large read inflates in its own memory, once that holds all that a match can refer to.
        let is_large = out.len() - len >= 2 * WINDOW;
        if !self.history.is_empty() || !is_large {
            self.advance_to(stretch, if is_large { offset + WINDOW as u64 } else { end }, end)?;
            len += self.copy_recent(&mut out[len..], offset + len as u64);
        }
        if is_large {
            let skipped = len.saturating_sub(WINDOW);
            (out, offset) = (&mut out[skipped..], offset + skipped as u64);
            let len = (self.inflater.position - offset) as usize;
            let mut fill =
                |buffer: &mut [u8]| self.inflater.fill(stretch, &mut Bytes { buffer, len }, end);
            if stretch.threads > 1 {
                with_prefaulting(out, fill)?;
            } else {
                fill(out)?;
            }
            self.history.clear();
            self.history.extend_from_slice(&out[out.len() - WINDOW..]);
        }
        Ok(())
    }

    /// Fills the front of `out` with what the history has from `offset` on, and returns its length.
    fn copy_recent(&self, out: &mut [u8], offset: u64) -> usize {
        let known = &self.history[(offset - self.recent().start) as usize..];
        let len = known.len().min(out.len());
        out[..len].copy_from_slice(&known[..len]);
        len
    }

    /// Inflates into the history, on the way to `goal`. If at most two windows are added, none of it
    /// from the old position on is dropped.
    fn advance_to(&mut self, stretch: &Stretch<'_>, position: u64, goal: u64) -> Result<()> {
        while self.inflater.position < position {
            let more = (position - self.inflater.position).min(BLOCK as u64) as usize;
            if self.history.len() + more > CHUNK + WINDOW {
                self.history.drain(..self.history.len() - 4 * WINDOW);
            }
            let len = self.history.len();
            self.history.resize(len + more, 0);
            let alone = Stretch {
                threads: 1,
                range: stretch.range.clone(),
                compressed_range: stretch.compressed_range.clone(),
                ..*stretch
            };
            self.inflater.fill(&alone, &mut Bytes { buffer: &mut self.history, len }, goal)?;
        }
        Ok(())
    }

    /// Inflates the rest of a chunk, and fails unless it has this CRC and ends just where the index
    /// says. Then its bytes are those that inflating the whole stream would give.
    pub fn check_chunk(&mut self, stretch: &Stretch<'_>, crc: u32, is_last: bool) -> Result<()> {
        self.advance_to(stretch, stretch.range.end, stretch.range.end)?;
        let inflater = &mut self.inflater;
        let found = inflater.hasher.take().map(crc32fast::Hasher::finalize);
        if found != Some(crc) {
            let Range { start, end } = stretch.range;
            return Err(error!(
                Archive,
                "the member is damaged: the CRC of its bytes {start} to {end} is wrong"
            ));
        }
        let mut nowhere = Bytes { buffer: &mut [], len: 0 };
        loop {
            let state = &inflater.decoder.state;
            if !is_last && state.is_at_block() && state.bit == 8 * stretch.compressed_range.end {
                return Ok(());
            }
            match inflater.run(stretch, &mut nowhere, 0)? {
                Stop::BlockEnd => {}
                Stop::StreamEnd if is_last => return Ok(()),
                _ => return Err(damaged("a chunk does not end where the index says")),
            }
        }
    }
}

impl Inflater {
    /// Fills the rest of `out`. The read goes on to `goal`, which tells how much input to fetch.
    fn fill(&mut self, stretch: &Stretch<'_>, out: &mut Bytes<'_>, goal: u64) -> Result<()> {
        while out.len < out.buffer.len() {
            interrupt::check()?;
            let start = out.len;
            if !self.fill_in_parallel(stretch, out)? {
                // A block at a time, so that the checksum finds it in the cache.
                let passed = (self.position - stretch.range.start) as usize % BLOCK;
                let end = out.buffer.len().min(start + BLOCK - passed);
                let mut block = Bytes { buffer: &mut out.buffer[..end], len: start };
                let goal = if self.hasher.is_some() { stretch.range.end } else { goal };
                while block.len < end {
                    let stop =
                        self.run(stretch, &mut block, stretch.input_for(goal - self.position))?;
                    if block.len < end && stop != Stop::BlockEnd {
                        let (found, expected) =
                            (self.position + (block.len - start) as u64, stretch.range.end);
                        return Err(error!(
                            Archive,
                            "the member is damaged: it inflates to {found} bytes, not {expected}"
                        ));
                    }
                }
                out.len = end;
            }
            let made = &out.buffer[start..out.len];
            self.hasher.iter_mut().for_each(|hasher| hasher.update(made));
            self.position += made.len() as u64;
            (stretch.on_pass)(
                self.position,
                &self.decoder.state,
                &out.buffer[out.len.saturating_sub(WINDOW)..out.len],
            );
        }
        Ok(())
    }

    /// Fills some of `out` on several threads, if that is worthwhile.
    fn fill_in_parallel(&mut self, stretch: &Stretch<'_>, out: &mut Bytes<'_>) -> Result<bool> {
        const INPUT_PER_THREAD: usize = 8 << 20;
        // Data that grows more is nearly all matches, in which a guess never comes right.
        const MAX_GROWTH: usize = 3;
        let (room, start) = (out.buffer.len() - out.len, out.len);
        let left = stretch.compressed_range.end - self.decoder.state.bit / 8;
        let likely = stretch.input_for(room as u64).min(left.try_into().unwrap_or(usize::MAX));
        if stretch.threads == 1
            || !self.may_guess
            || likely < MIN_PARALLEL_INPUT
            || stretch.growth() > MAX_GROWTH
        {
            return Ok(false);
        }
        let wanted = match stretch.compressed {
            Compressed::Memory(_) => likely,
            Compressed::Source(_) => likely.min(INPUT_PER_THREAD * stretch.threads),
        };
        let first = self.decoder.state.bit / 8;
        let input = match stretch.compressed {
            Compressed::Memory(input) => input,
            Compressed::Source(source) => {
                self.fetch(source, first..first + wanted as u64)?;
                Input { bytes: &self.fetched, start: self.fetched_start }
            }
        };
        let input =
            Input { bytes: &input.bytes[(first - input.start) as usize..][..wanted], start: first };
        self.may_guess =
            inflate_in_parallel(&mut self.decoder, input, out, (stretch.threads, stretch.growth()))
                .map_err(damaged)?;
        Ok(out.len != start)
    }

    /// Runs the decoder, and fetches input for it, about `wanted` bytes at a time.
    fn run(&mut self, stretch: &Stretch<'_>, out: &mut Bytes<'_>, wanted: usize) -> Result<Stop> {
        // More than the longest header of a block, and little enough for a look at an array's header.
        const MIN_FETCH: usize = 2 << 10;
        let end = stretch.compressed_range.end;
        let source = match stretch.compressed {
            Compressed::Memory(Input { bytes, start }) => {
                let bytes = &bytes[..(end - start).min(bytes.len() as u64) as usize];
                return self.decoder.run(Input { bytes, start }, out).map_err(damaged);
            }
            Compressed::Source(source) => source,
        };
        loop {
            let input = Input { bytes: &self.fetched, start: self.fetched_start };
            let stop = self.decoder.run(input, out).map_err(damaged)?;
            let is_done = !out.buffer.is_empty() && out.len == out.buffer.len();
            if stop != Stop::NeedsInput
                || is_done
                || self.fetched_start + self.fetched.len() as u64 >= end
            {
                return Ok(stop);
            }
            // Many small reads in a row fetch more each time.
            let first = self.decoder.state.bit / 8;
            let len = wanted.max(8 * self.fetched.len()).min(block_size(source)) as u64;
            let len = len.min(stretch.input_end.saturating_sub(first)).max(MIN_FETCH as u64);
            self.fetch(source, first..end.min(first + len))?;
        }
    }

    /// Makes the fetched input cover `range`, without fetching again what it has.
    fn fetch(&mut self, source: &dyn ReadAt, range: Range<u64>) -> Result<()> {
        let len = (range.end - range.start) as usize;
        let kept = usize::try_from(range.start - self.fetched_start)
            .ok()
            .and_then(|from| self.fetched.get(from..));
        if kept.is_some_and(|kept| kept.len() >= len) {
            return Ok(());
        }
        let kept = kept.unwrap_or_default().to_vec();
        let (front, rest) = self.fetched.reuse(len, 1)?.split_at_mut(kept.len());
        front.copy_from_slice(&kept);
        self.fetched_start = range.start;
        Ok(source.fill_at(rest, range.start + kept.len() as u64)?)
    }
}

impl Stretch<'_> {
    /// How many bytes each byte of input gives, rounded to a whole number of at least one.
    fn growth(&self) -> usize {
        let Range { start, end } = self.compressed_range;
        (((self.range.end - self.range.start) as f64 / (end - start) as f64).round() as usize)
            .max(1)
    }

    /// A generous guess at the compressed size of `len` bytes.
    fn input_for(&self, len: u64) -> usize {
        let [inflated, compressed] =
            [&self.range, &self.compressed_range].map(|range| (range.end - range.start) as f64);
        (len as f64 * compressed / inflated * 1.02) as usize
    }
}

fn damaged(damage: Damage) -> Error {
    error!(Archive, "the member is damaged: {damage}")
}
