//! The inflater. It does no I/O, and can stop and go on anywhere in a stream.

mod blocks;
mod header;
mod lanes;
mod output;
mod pace;
mod parallel;
mod tables;

use header::{CodeLengths, Header};
pub(super) use output::Bytes;
use pace::Pace;
pub(super) use parallel::{MIN_PARALLEL_INPUT, inflate_in_parallel};
use tables::{Entry, Tables};

use crate::sys::simd;

/// What is wrong with a stream.
pub(super) type Damage = &'static str;

/// Some of a stream's bytes.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub bytes: &'a [u8],
    /// Their offset in the stream.
    pub start: u64,
}

impl Input<'_> {
    /// At least 57 bits from this position in the stream on, with zeros past the end.
    #[inline(always)]
    fn peek(&self, bit: u64) -> u64 {
        let rest = self.bytes.get((bit / 8 - self.start) as usize..).unwrap_or_default();
        let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        u64::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(padded)) >> (bit % 8)
    }

    /// Without the bytes that lie well past this position in the stream.
    fn up_to(self, bit: u64) -> Self {
        let len = (bit / 8 + 32).saturating_sub(self.start).min(self.bytes.len() as u64);
        Self { bytes: &self.bytes[..len as usize], ..self }
    }

    fn end_bit(&self) -> u64 {
        8 * (self.start + self.bytes.len() as u64)
    }
}

/// Why the inflater stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stop {
    OutputFull,
    NeedsInput,
    BlockEnd,
    StreamEnd,
}

/// A place in a stream. With the 32 KiB of output before it, it is all that is needed to go on.
#[derive(Clone)]
pub(super) struct State {
    /// The bits of the stream that have been used.
    pub bit: u64,
    phase: Phase,
    is_final_block: bool,
    lengths: CodeLengths,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    BetweenBlocks,
    Stored {
        left: usize,
    },
    Coded,
    /// In a coded block, inside a match for which the output had no room.
    Copying {
        left: usize,
        distance: usize,
    },
}

impl State {
    /// Just before a block's header.
    pub fn at_block(bit: u64) -> Self {
        Self { bit, phase: Phase::BetweenBlocks, is_final_block: false, lengths: CodeLengths::NONE }
    }

    /// Whether another block starts here.
    pub fn is_at_block(&self) -> bool {
        self.phase == Phase::BetweenBlocks && !self.is_final_block
    }
}

pub(super) struct Decoder {
    pub state: State,
    tables: Box<Tables>,
    pace: Pace,
}

impl Decoder {
    pub fn new(state: State) -> Self {
        Self { state, tables: Box::new(Tables::EMPTY), pace: Pace::default() }
    }

    /// Inflates to the end of a block, or as far as the input and the output allow. The input must
    /// not start after the state's position.
    pub fn run(&mut self, input: Input<'_>, out: &mut Bytes<'_>) -> Result<Stop, Damage> {
        if self.state.phase == Phase::BetweenBlocks {
            if self.state.is_final_block {
                return Ok(Stop::StreamEnd);
            }
            let Some((header, is_final, end)) = Header::read(input, self.state.bit)? else {
                return Ok(Stop::NeedsInput);
            };
            (self.state.bit, self.state.is_final_block) = (end, is_final);
            self.state.phase = match header {
                Header::Stored { len } => Phase::Stored { left: len },
                Header::Coded(lengths) => {
                    self.state.lengths = lengths;
                    self.pace.start_block(end);
                    Phase::Coded
                }
            };
        }
        let stop = match self.state.phase {
            Phase::Stored { left } => self.copy_stored(input, out, left),
            _ => self.decode_coded(input, out)?,
        };
        if stop == Stop::BlockEnd {
            self.state.phase = Phase::BetweenBlocks;
        }
        Ok(stop)
    }

    fn copy_stored(&mut self, input: Input<'_>, out: &mut Bytes<'_>, left: usize) -> Stop {
        let available =
            input.bytes.get((self.state.bit / 8 - input.start) as usize..).unwrap_or_default();
        let len = left.min(available.len()).min(out.room());
        out.push_bytes(&available[..len]);
        self.state.bit += 8 * len as u64;
        self.state.phase = Phase::Stored { left: left - len };
        if len == left {
            Stop::BlockEnd
        } else if out.room() == 0 {
            Stop::OutputFull
        } else {
            Stop::NeedsInput
        }
    }

    fn decode_coded(&mut self, input: Input<'_>, out: &mut Bytes<'_>) -> Result<Stop, Damage> {
        let Self { state, tables, pace } = self;
        tables.prepare(&state.lengths);
        loop {
            if let Phase::Copying { left, distance } = state.phase {
                let len = left.min(out.room());
                if len != 0 && !out.push_match(len, distance) {
                    return Err(TOO_FAR);
                }
                if len < left {
                    state.phase = Phase::Copying { left: left - len, distance };
                    return Ok(Stop::OutputFull);
                }
                state.phase = Phase::Coded;
            }
            let until = pace.run(tables, input, &mut state.bit, out);
            if out.has_slack() {
                state.bit = simd::widest(
                    #[inline(always)]
                    || decode_fast(tables, input.up_to(until), state.bit, out),
                )?;
            }
            if let Some(stop) = decode_one(tables, input, state, out)? {
                if stop == Stop::BlockEnd {
                    pace.end_block(state.bit);
                }
                return Ok(stop);
            }
        }
    }
}

const TOO_FAR: Damage = "a match reaches back before the start";
const BAD_CODE: Damage = "a code is not among those of its block";

/// Decodes one symbol with every check, for the ends of the input, the output and the block.
fn decode_one(
    tables: &Tables,
    input: Input<'_>,
    state: &mut State,
    out: &mut Bytes<'_>,
) -> Result<Option<Stop>, Damage> {
    const MAX_CODE: u64 = 15;
    // A code that seems bad may only be cut short.
    let bad_code = |bit| {
        if bit + MAX_CODE > input.end_bit() { Ok(Some(Stop::NeedsInput)) } else { Err(BAD_CODE) }
    };
    let bits = input.peek(state.bit);
    let Some(symbol) = tables.single_symbol(bits) else { return bad_code(state.bit) };
    let mut end = state.bit + u64::from(symbol.bits());
    let mut phase = Phase::Coded;
    if symbol.is_length() {
        let after = bits >> symbol.bits();
        let Some(distance) = tables.distance(after) else { return bad_code(end) };
        phase = Phase::Copying { left: symbol.length(bits), distance: distance.distance(after) };
        end += u64::from(distance.bits());
    }
    if end > input.end_bit() {
        return Ok(Some(Stop::NeedsInput));
    }
    if symbol.is_literal() {
        if out.room() == 0 {
            return Ok(Some(Stop::OutputFull));
        }
        out.push_bytes(&symbol.literals()[..1]);
    }
    (state.bit, state.phase) = (end, phase);
    Ok((!symbol.is_literal() && !symbol.is_length()).then_some(Stop::BlockEnd))
}

/// Decodes while both the input and the output are far from their ends, and returns the new position.
/// It leaves the end of the block, and any long or bad code, to [`decode_one`].
#[inline(always)]
fn decode_fast(
    tables: &Tables,
    input: Input<'_>,
    bit: u64,
    out: &mut Bytes<'_>,
) -> Result<u64, Damage> {
    let rest = input.bytes.get((bit / 8 - input.start) as usize..).unwrap_or_default();
    let mut reader = BitReader { rest, bits: 0, len: LAG };
    if !reader.refill() {
        return Ok(bit);
    }
    reader.consume((bit % 8) as u32);
    // The next entry is always looked up early, since the wait for it is what limits the speed.
    let mut entry = tables.symbol(reader.peek());
    out.with_local_copy(
        #[inline(always)]
        |out| {
            'symbols: while out.has_slack() && reader.refill() {
                if entry.is_literal() {
                    // Four entries take at most 48 bits, which leaves enough to look up a fifth.
                    for _ in 0..3 {
                        out.push_literals(entry.literals(), entry.literal_count());
                        reader.consume_entry(entry);
                        entry = tables.symbol(reader.peek());
                        if !entry.is_literal() {
                            continue 'symbols;
                        }
                    }
                    out.push_literals(entry.literals(), entry.literal_count());
                    reader.consume_entry(entry);
                    entry = tables.symbol(reader.peek());
                    continue;
                }
                let after = reader.bits >> entry.bits() >> LAG;
                let distance = tables.short_distance(after);
                if !entry.is_length() || !distance.is_length() {
                    break;
                }
                let len = entry.length(reader.peek());
                out.push_literals(entry.literals(), entry.literal_count());
                reader.consume_entry(entry);
                reader.consume_entry(distance);
                entry = tables.symbol(reader.peek());
                if !out.push_match_with_slack(len, distance.distance(after)) {
                    return Err(TOO_FAR);
                }
            }
            Ok(())
        },
    )?;
    Ok(input.end_bit() - 8 * reader.rest.len() as u64 + u64::from(LAG) - u64::from(reader.len % 64))
}

/// The reader's word keeps this many used bits at its low end. Masking it then gives the offset of a
/// table's entry in bytes, and some processors load from such an offset a cycle sooner than by index.
const LAG: u32 = size_of::<Entry>().ilog2();

/// Keeps the next bits of the input in one word.
struct BitReader<'a> {
    /// The bytes that `len` does not count.
    rest: &'a [u8],
    bits: u64,
    /// How many of `bits` count, in the low six bits. The others hold leftovers of entries.
    len: u32,
}

impl BitReader<'_> {
    /// Makes all 64 bits those of the input, and at least 56 of them count. Fails near its end.
    #[inline(always)]
    fn refill(&mut self) -> bool {
        let Some(word) = self.rest.first_chunk() else { return false };
        self.bits |= u64::from_le_bytes(*word).wrapping_shl(self.len);
        self.rest = &self.rest[(!self.len as usize & 63) / 8..];
        self.len |= 56;
        true
    }

    #[inline(always)]
    fn peek(&self) -> u64 {
        self.bits >> LAG
    }

    #[inline(always)]
    fn consume(&mut self, bits: u32) {
        self.bits = self.bits.wrapping_shr(bits);
        self.len = self.len.wrapping_sub(bits);
    }

    /// An entry has its count of bits at its low end, so it needs no masking here.
    #[inline(always)]
    fn consume_entry(&mut self, entry: Entry) {
        self.consume(entry.0);
    }
}
