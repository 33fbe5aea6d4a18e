//! Deflating a stream in chunks, on several threads. The bytes depend neither on how many there are,
//! nor on the pieces in which the input comes.

use std::io::Write;
use std::sync::{Mutex, OnceLock};

use super::encode::{Choice, Encoder};
use super::format::{EMPTY_FINAL_BLOCK, WINDOW};
use super::index::{Chunk, MAX_FIRST_CHUNK, MAX_JOINED};
use super::{CHUNK, Index};
use crate::error::Result;
use crate::sys::Buffer;
use crate::threads::{Maker, Threads, in_order, lock};

type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// How many chunks in a row share one choice of strategy, since choosing takes as long as a chunk.
const GROUP: usize = 16;

#[derive(Default)]
pub(crate) struct Deflater {
    level: Option<u8>,
    threads: Threads,
    /// The length of the short first chunk, until that is done.
    first_len: Option<usize>,
    /// Bytes that wait until there are enough for every thread.
    waiting: Vec<u8>,
    /// The end of what has been deflated.
    window: Vec<u8>,
    /// The number of full chunks so far, and the choice for the group of the last one.
    count: usize,
    choice: Option<Choice>,
    index: Index,
    /// Their state is large, so they are kept from stream to stream.
    idle_encoders: Mutex<Vec<Encoder>>,
}

/// What travels in front of a chunk's bytes, from the thread that made them: its CRC, and one if it
/// refers to the chunk before.
type Label = [u32; 2];

impl Deflater {
    /// Starts a stream. Its first `header_len` bytes become a chunk of their own, so that they are
    /// quick to read and the other chunks start with whole items. Without that, a stream that is
    /// shorter than a chunk gets no index.
    pub fn start(&mut self, level: Option<u8>, threads: Threads, header_len: Option<usize>) {
        (self.level, self.threads) = (level, threads);
        self.first_len = header_len.map(|len| len.clamp(1, MAX_FIRST_CHUNK));
        (self.count, self.choice) = (0, None);
        self.waiting.clear();
        self.window.clear();
        self.index.0.clear();
    }

    pub fn put(&mut self, mut bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        while !bytes.is_empty() {
            let batch = 4 * CHUNK * self.threads.limit();
            // A large slice is deflated where it lies, once the chunk before it is complete.
            let is_large = bytes.len() >= batch && self.first_len.is_none();
            let front;
            if is_large && self.waiting.len().is_multiple_of(CHUNK) {
                self.deflate_waiting(emit)?;
                (front, bytes) = bytes.split_at(bytes.len() / CHUNK * CHUNK);
                self.deflate(front, emit)?;
                continue;
            }
            let full = self.first_len.unwrap_or(if is_large {
                self.waiting.len().next_multiple_of(CHUNK)
            } else {
                batch
            });
            (front, bytes) = bytes.split_at(bytes.len().min(full - self.waiting.len()));
            self.waiting.extend_from_slice(front);
            if self.waiting.len() == full {
                self.deflate_waiting(emit)?;
                if self.first_len.take().is_some() {
                    (self.count, self.choice) = (0, None);
                }
            }
        }
        Ok(())
    }

    /// Ends the stream, and returns its index.
    pub fn finish(&mut self, emit: Emit<'_>) -> Result<&Index> {
        self.deflate_waiting(emit)?;
        emit(&EMPTY_FINAL_BLOCK)?;
        if let Some(last) = self.index.0.last_mut() {
            last.compressed_len += EMPTY_FINAL_BLOCK.len() as u64;
        }
        Ok(&self.index)
    }

    fn deflate_waiting(&mut self, emit: Emit<'_>) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let outcome = self.deflate(&waiting, emit);
        self.waiting = waiting;
        self.waiting.clear();
        outcome
    }

    fn deflate(&mut self, bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        let Self { level, ref idle_encoders, ref window, count: first, ref mut index, .. } = *self;
        let chunks: Vec<&[u8]> = bytes.chunks(CHUNK).collect();
        let group_of = |number: usize| (first + number) / GROUP - first / GROUP;
        let choices: Vec<OnceLock<Choice>> =
            (0..=group_of(chunks.len())).map(|_| OnceLock::new()).collect();
        if let Some(choice) = self.choice.filter(|_| !first.is_multiple_of(GROUP)) {
            choices[0].get_or_init(|| choice);
        }

        let make = |number: usize, out: &mut Buffer| {
            let (chunk, mut encoder) =
                (chunks[number], lock(idle_encoders).pop().unwrap_or_default());
            let before = if number == 0 { window } else { &chunks[number - 1][CHUNK - WINDOW..] };
            let may_join = !(first + number).is_multiple_of(MAX_JOINED / CHUNK);
            let (deflated, is_joined) = match level {
                Some(level) => (encoder.at_level(chunk, level), false),
                None => {
                    let leader = chunks[number.saturating_sub((first + number) % GROUP)];
                    let choice = *choices[group_of(number)].get_or_init(|| encoder.choose(leader));
                    encoder.as_chosen(chunk, choice, Some(before).filter(|_| may_join))
                }
            };
            let label: Label = [crc32fast::hash(chunk), is_joined.into()];
            let mut rest = out.reuse(size_of::<Label>() + deflated.len(), 1)?;
            rest.write_all(bytemuck::bytes_of(&label)).and_then(|()| rest.write_all(deflated))?;
            lock(idle_encoders).push(encoder);
            Ok(())
        };
        let mut lens = chunks.iter().map(|chunk| chunk.len() as u64);
        let threads = self.threads.for_work(bytes.len() as u64, CHUNK);
        in_order(chunks.len(), threads, 4, &|| -> Maker<'_> { Box::new(make) }, &mut |made| {
            let (label, deflated) = made.split_at(size_of::<Label>());
            let [crc, is_joined]: Label = bytemuck::pod_read_unaligned(label);
            let chunk =
                Chunk { len: lens.next().unwrap_or(0), compressed_len: deflated.len() as u64, crc };
            match index.0.last_mut() {
                Some(last) if is_joined != 0 => *last = last.join(chunk),
                _ => index.0.push(chunk),
            }
            emit(deflated)
        })?;
        if let Some(last) = chunks.last() {
            self.choice = choices[group_of(chunks.len() - 1)].get().copied();
            self.count += chunks.len();
            self.window.clear();
            self.window.extend_from_slice(&last[last.len().saturating_sub(WINDOW)..]);
        }
        Ok(())
    }
}
