//! Inflating one stream on several threads, though nothing says where its blocks start.
//!
//! The input is cut into segments. A thread guesses where a block starts in its segment, and inflates from
//! there as if all output before were zeros. So the bytes that matches take from before the segment are
//! wrong, and so are copies of those. In data with many literals, as measurements have, they soon die out.
//!
//! The true decoding then goes through the segments in turn. If it arrives at exactly the bit that was
//! guessed, it goes on until its last 32 KiB equal those of the guess. No match reaches further back, so the
//! rest of the guess is right, and is copied. A wrong guess costs time, and can never change the result.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::blocks::guess_block_start;
use super::{Bytes, Damage, Decoder, Input, State, Stop};
use crate::deflate::format::WINDOW;
use crate::sys::Buffer;
use crate::threads::{lock, run_on};

/// In a shorter one, wrong bytes would hardly have died out by its end.
const MIN_SEGMENT: usize = 256 << 10;
pub(in crate::deflate) const MIN_PARALLEL_INPUT: usize = 2 * MIN_SEGMENT;
/// What a segment should inflate to.
const SEGMENT_OUTPUT: usize = 4 << 20;

/// The true decoding, which one thread at a time carries on.
struct Head<'a, 'out> {
    decoder: &'a mut Decoder,
    out: &'a mut Bytes<'out>,
    /// The segment whose turn it is.
    turn: usize,
    /// Set once the output is full, the input has ended or is damaged, or guessing has been given up.
    outcome: Option<Result<(), Damage>>,
    /// The guesses that saved at least half of their segment's work, less those that did not.
    score: isize,
}

/// Inflates until the output is full, the input ends, or guessing turns out not to pay. Returns whether it
/// does. `growth` is about how many bytes each byte of input gives.
pub(in crate::deflate) fn inflate_in_parallel(
    decoder: &mut Decoder,
    input: Input<'_>,
    out: &mut Bytes<'_>,
    (threads, growth): (usize, usize),
) -> Result<bool, Damage> {
    let start = decoder.state.bit / 8;
    let len = (input.end_bit() / 8 - start) as usize;
    let count =
        len.div_ceil(SEGMENT_OUTPUT / growth).next_multiple_of(threads).min(len / MIN_SEGMENT);
    let (segment_len, next) = (len.div_ceil(count), AtomicUsize::new(0));
    let head = Mutex::new(Head { decoder, out, turn: 0, outcome: None, score: 0 });
    let turn_ended = Condvar::new();

    run_on(threads.min(count), &|| {
        let mut guesser = None;
        while let number = next.fetch_add(1, Ordering::Relaxed)
            && number < count
        {
            let first = start + (number * segment_len) as u64;
            let end_bit = 8 * (first + segment_len as u64);
            let is_at_head = number == 0 || head.try_lock().is_ok_and(|head| head.turn == number);
            let guess = (!is_at_head).then(|| {
                let room = (2 * growth * segment_len).min(3 * SEGMENT_OUTPUT);
                guesser.get_or_insert_with(|| Guesser::new(room)).guess(input, first, end_bit)
            });
            let waiting = turn_ended.wait_while(lock(&head), |head| head.turn != number);
            let mut head = waiting.unwrap_or_else(PoisonError::into_inner);
            if let Some(guess) = guess.filter(|_| head.outcome.is_none()) {
                let has_paid = guess.is_some_and(|guess| head.take(input, &guess));
                head.score += if has_paid { 1 } else { -1 };
            }
            head.decode_until(input, end_bit);
            if head.score < 0 {
                head.outcome.get_or_insert(Ok(()));
            }
            if head.outcome.is_some() {
                next.store(count, Ordering::Relaxed);
            }
            head.turn += 1;
            turn_ended.notify_all();
        }
    });
    let head = lock(&head);
    head.outcome.unwrap_or(Ok(())).map(|()| head.score >= 0)
}

impl Head<'_, '_> {
    /// Uses what is right of `guess`, and says whether that was at least half of it.
    fn take(&mut self, input: Input<'_>, guess: &Guess<'_>) -> bool {
        self.decode_until(input, guess.start);
        let (state, base) = (&self.decoder.state, self.out.len);
        if !state.is_at_block() || state.bit != guess.start || guess.bytes.len() > self.out.room() {
            return false;
        }
        for done in (WINDOW..guess.bytes.len()).step_by(WINDOW) {
            let mut part = Bytes { buffer: &mut self.out.buffer[..base + done], len: self.out.len };
            while self.outcome.is_none() && part.room() != 0 {
                self.outcome = match self.decoder.run(input, &mut part) {
                    Ok(Stop::BlockEnd | Stop::OutputFull) => None,
                    outcome => Some(outcome.map(drop)),
                };
            }
            self.out.len = part.len;
            if self.outcome.is_some() {
                break;
            }
            if self.out.buffer[base + done - WINDOW..base + done]
                == guess.bytes[done - WINDOW..done]
            {
                self.out.push_bytes(&guess.bytes[done..]);
                self.decoder.state = State::at_block(guess.end);
                return 2 * done <= guess.bytes.len();
            }
        }
        false
    }

    /// Decodes whole blocks until one ends at `bit` or later.
    fn decode_until(&mut self, input: Input<'_>, bit: u64) {
        while self.outcome.is_none() && self.decoder.state.bit < bit {
            self.outcome = match self.decoder.run(input, self.out) {
                Ok(Stop::BlockEnd) => None,
                outcome => Some(outcome.map(drop)),
            };
        }
    }
}

/// What the whole blocks between two bits give after a window of zeros, if one does start at the first.
struct Guess<'a> {
    start: u64,
    end: u64,
    bytes: &'a [u8],
}

/// One thread's memory for guesses. Its size is fixed, whatever the stream would inflate to.
struct Guesser {
    decoder: Decoder,
    /// Empty if there was no memory.
    buffer: Buffer,
}

impl Guesser {
    fn new(room: usize) -> Self {
        Self {
            decoder: Decoder::new(State::at_block(0)),
            buffer: Buffer::zeroed(WINDOW + room, 1).unwrap_or_default(),
        }
    }

    /// Inflates the blocks that seem to start from the byte `first` up to `end_bit`.
    fn guess(&mut self, input: Input<'_>, first: u64, end_bit: u64) -> Option<Guess<'_>> {
        // The blocks of the usual encoders are shorter, and stored ones are never found.
        const MAX_SEARCH: u64 = 128 << 10;
        let Self { decoder, buffer } = self;
        let start =
            guess_block_start(input, first..first + MAX_SEARCH).filter(|_| !buffer.is_empty())?;
        decoder.state = State::at_block(start);
        let (mut out, mut end, mut len) = (Bytes { buffer, len: WINDOW }, start, WINDOW);
        while end < end_bit
            && decoder.run(input, &mut out) == Ok(Stop::BlockEnd)
            && decoder.state.is_at_block()
        {
            (end, len) = (decoder.state.bit, out.len);
        }
        Some(Guess { start, end, bytes: &buffer[WINDOW..len] })
    }
}
