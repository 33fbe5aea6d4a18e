//! Where the inflater puts literals and matches.

use crate::deflate::format::MAX_MATCH;

/// Matches are copied in steps of this many bytes, and so may write past their end.
const STEP: usize = 32;
/// The room that one round of the fast loop may write to.
const SLACK: usize = MAX_MATCH + 2 * STEP;

/// Memory of which the first `len` bytes are output. Matches may refer to any of those.
#[derive(Default)]
pub(in crate::deflate) struct Bytes<'a> {
    pub buffer: &'a mut [u8],
    pub len: usize,
}

impl Bytes<'_> {
    /// Repeats bytes that the match itself is still writing.
    #[inline(always)]
    fn repeat(buffer: &mut [u8], start: usize, len: usize, distance: usize) {
        /// Multiplying by these fills a word with a pattern of 1, 2, 4 or 8 bytes.
        static SPREAD: [u64; 4] = [0x0101_0101_0101_0101, 0x0001_0001_0001_0001, 0x1_0000_0001, 1];
        if matches!(distance, 1 | 2 | 4 | 8) {
            // The usual case in arrays: one item, over and over.
            let mut word =
                u64::from_le(bytemuck::pod_read_unaligned(&buffer[start - distance..][..8]));
            word &= u64::MAX >> (64 - 8 * distance);
            word = word.wrapping_mul(SPREAD[distance.ilog2() as usize % 4]);
            let step: [u8; STEP] = bytemuck::cast([word.to_le(); STEP / 8]);
            let to = &mut buffer[start..start + 9 * STEP];
            to[..4 * STEP].as_chunks_mut().0.fill(step);
            if len > 4 * STEP {
                to[4 * STEP..].as_chunks_mut().0.fill(step);
            }
            return;
        }
        // What has been written repeats the pattern too, so it can be copied from twice as far back.
        let (mut at, mut distance) = (start + distance, 2 * distance);
        while at < start + len {
            buffer.copy_within(at - distance..at - distance + STEP, at);
            at += distance.min(STEP);
            distance = if distance < STEP { 2 * distance } else { distance };
        }
    }

    /// How many more bytes it takes.
    pub(super) fn room(&self) -> usize {
        self.buffer.len() - self.len
    }

    #[inline]
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        self.buffer[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Fails if the match reaches back too far.
    pub(super) fn push_match(&mut self, len: usize, distance: usize) -> bool {
        let Some(from) = self.len.checked_sub(distance) else { return false };
        (0..len).for_each(|at| self.buffer[self.len + at] = self.buffer[from + at]);
        self.len += len;
        true
    }

    /// The compiler keeps a local value in registers, but not one behind a reference.
    #[inline(always)]
    pub(super) fn with_local_copy<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut local = std::mem::take(self);
        let result = work(&mut local);
        *self = local;
        result
    }

    /// Whether the two methods below may be called.
    #[inline(always)]
    pub(super) fn has_slack(&self) -> bool {
        self.buffer.get(self.len..).is_some_and(|room| room.len() >= SLACK)
    }

    /// Adds the first `count` of `bytes`, up to four times after one check for slack.
    #[inline(always)]
    pub(super) fn push_literals(&mut self, bytes: [u8; 2], count: usize) {
        self.buffer[self.len..][..2].copy_from_slice(&bytes);
        self.len += count;
    }

    #[inline(always)]
    pub(super) fn push_match_with_slack(&mut self, len: usize, distance: usize) -> bool {
        let (buffer, start) = (&mut *self.buffer, self.len);
        let Some(from) = start.checked_sub(distance) else { return false };
        self.len += len;
        buffer.copy_within(from..from + STEP, start);
        if len <= distance.min(STEP) {
            return true;
        }
        if distance < STEP {
            Self::repeat(buffer, start, len, distance);
        } else {
            // Most matches end within the first steps, so the processor need not guess where.
            let from_match = &mut buffer[from..];
            let mut step = |at: usize| from_match.copy_within(at..at + STEP, distance + at);
            (1..4).for_each(|number| step(number * STEP));
            if len > 4 * STEP {
                (4..9).for_each(|number| step(number * STEP));
            }
        }
        true
    }
}
