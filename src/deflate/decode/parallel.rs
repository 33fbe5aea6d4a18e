//! Inflating one stream on several threads, though nothing says where its blocks start.
//!
//! The input is cut into segments. A thread guesses where a block starts in its segment, and decodes
//! from there into a list of literals and matches, which is most of the work. The lists then become
//! bytes one after the other. A list is used only if the decoding before it has ended at exactly the
//! bit that was guessed, so a wrong guess costs time and can never change the result.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::blocks::guess_block_start;
use super::output::{Counts, Recording, Sequence};
use super::{Bytes, Damage, Decoder, Input, State, Stop, TOO_FAR};
use crate::sys::simd;
use crate::threads::{lock, run_on};

const MIN_SEGMENT: usize = 64 << 10;
const MAX_SEGMENT: usize = 512 << 10;
/// Less input than this is done before a thread has started and found a block.
pub(in crate::deflate) const MIN_PARALLEL_INPUT: usize = 4 * MIN_SEGMENT;

/// The true decoding, which one thread at a time carries on.
struct Head<'a, 'out> {
    decoder: &'a mut Decoder,
    out: &'a mut Bytes<'out>,
    /// The segment whose turn it is.
    turn: usize,
    /// Set once the output is full, or the input has ended or is damaged.
    outcome: Option<Result<(), Damage>>,
    /// The segments that were done from a list.
    hits: usize,
}

/// Inflates until the output is full or the input ends. Returns whether guessing was any use.
pub(in crate::deflate) fn inflate_in_parallel(
    decoder: &mut Decoder,
    input: Input<'_>,
    out: &mut Bytes<'_>,
    threads: usize,
) -> Result<bool, Damage> {
    let start = decoder.state.bit / 8;
    let len = (input.end_bit() / 8 - start) as usize;
    let segment_len = (len / (8 * threads)).clamp(MIN_SEGMENT, MAX_SEGMENT);
    let (count, next) = (len.div_ceil(segment_len), AtomicUsize::new(0));
    let head = Mutex::new(Head { decoder, out, turn: 0, outcome: None, hits: 0 });
    let turn_ended = Condvar::new();

    run_on(threads.min(count), &|| {
        let mut recorder = None;
        while let number = next.fetch_add(1, Ordering::Relaxed)
            && number < count
        {
            let first = start + (number * segment_len) as u64;
            let end_bit = 8 * (first + segment_len as u64);
            let is_at_head = number == 0 || head.try_lock().is_ok_and(|head| head.turn == number);
            let guess = if is_at_head {
                None
            } else {
                recorder
                    .get_or_insert_with(|| Recorder::new(segment_len))
                    .record(input, first, end_bit)
            };
            let waiting = turn_ended.wait_while(lock(&head), |head| head.turn != number);
            let mut head = waiting.unwrap_or_else(PoisonError::into_inner);
            head.take_turn(input, guess, end_bit);
            if head.outcome.is_some() {
                next.store(count, Ordering::Relaxed);
            }
            head.turn += 1;
            turn_ended.notify_all();
        }
    });
    let head = lock(&head);
    head.outcome.unwrap_or(Ok(())).map(|()| 4 * head.hits >= head.turn - 1)
}

impl Head<'_, '_> {
    fn take_turn(&mut self, input: Input<'_>, guess: Option<Guess<'_>>, end_bit: u64) {
        if let Some(Guess { start, end, recording }) = guess {
            self.decode_until(input, start);
            let state = &mut self.decoder.state;
            if self.outcome.is_none()
                && state.is_at_block()
                && state.bit == start
                && recording.fits(self.out)
            {
                let is_sound = simd::widest(
                    #[inline(always)]
                    || recording.replay(self.out),
                );
                (*state, self.outcome) =
                    (State::at_block(end), (!is_sound).then_some(Err(TOO_FAR)));
                self.hits += 1;
            }
        }
        self.decode_until(input, end_bit);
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

/// Whole blocks, if the guess that one starts at the bit `start` is right.
struct Guess<'a> {
    start: u64,
    end: u64,
    recording: Recording<'a>,
}

/// One thread's memory for guesses. Its size is fixed, whatever the stream would inflate to.
struct Recorder {
    decoder: Decoder,
    literals: Vec<u8>,
    sequences: Vec<Sequence>,
}

impl Recorder {
    fn new(segment_len: usize) -> Self {
        let (literals, sequences) =
            (vec![0; 4 * segment_len], vec![Sequence::default(); segment_len]);
        Self { decoder: Decoder::new(State::at_block(0)), literals, sequences }
    }

    /// Records the blocks that seem to start from the byte `first` up to `end_bit`.
    fn record(&mut self, input: Input<'_>, first: u64, end_bit: u64) -> Option<Guess<'_>> {
        // The blocks of the usual encoders are shorter, and stored ones are never found.
        const MAX_SEARCH: u64 = 128 << 10;
        let start = guess_block_start(input, first..(end_bit / 8).min(first + MAX_SEARCH))?;
        let Self { decoder, literals, sequences } = self;
        decoder.state = State::at_block(start);
        let mut recording = Recording { literals, sequences, counts: Counts::default() };
        let (mut end, mut counts) = (start, recording.counts);
        while end < end_bit
            && decoder.run(input, &mut recording) == Ok(Stop::BlockEnd)
            && decoder.state.is_at_block()
        {
            (end, counts) = (decoder.state.bit, recording.counts);
        }
        (end != start).then_some(Guess { start, end, recording: Recording { counts, ..recording } })
    }
}
