//! Deflating a member in chunks, on several threads. The bytes do not depend on how many.

use std::sync::Mutex;

use super::encode::Packer;
use super::{CHUNK, EMPTY_FINAL_BLOCK, EMPTY_STORED_BLOCK};
use crate::error::Result;
use crate::source::join_crcs;
use crate::sys::Buffer;
use crate::threads::{Maker, Threads, in_order, lock};

type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Default)]
pub(crate) struct Deflater {
    level: Option<u8>,
    threads: Threads,
    /// Bytes that wait until there are enough for every thread.
    waiting: Vec<u8>,
    /// The bytes deflated so far, and their CRC.
    len: u64,
    crc: u32,
    /// Their state is large, so they are kept from member to member.
    idle_packers: Mutex<Vec<Packer>>,
}

impl Deflater {
    pub fn start(&mut self, level: Option<u8>, threads: Threads) {
        (self.level, self.threads, self.len, self.crc) = (level, threads, 0, 0);
        self.waiting.clear();
    }

    pub fn put(&mut self, mut bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        let batch = 4 * CHUNK * self.threads.limit();
        while !bytes.is_empty() {
            // A large slice is deflated where it lies, once the chunk before it is complete.
            let is_large = bytes.len() >= batch;
            let front;
            if is_large && self.waiting.is_empty() {
                (front, bytes) = bytes.split_at(bytes.len() / CHUNK * CHUNK);
                self.deflate(front, emit)?;
                continue;
            }
            let full = if is_large { self.waiting.len().next_multiple_of(CHUNK) } else { batch };
            (front, bytes) = bytes.split_at(bytes.len().min(full - self.waiting.len()));
            self.waiting.extend_from_slice(front);
            if self.waiting.len() == full {
                self.deflate_waiting(emit)?;
            }
        }
        Ok(())
    }

    /// Ends the stream, and returns the CRC.
    pub fn finish(&mut self, emit: Emit<'_>) -> Result<u32> {
        self.deflate_waiting(emit)?;
        emit(&EMPTY_FINAL_BLOCK).map(|()| self.crc)
    }

    fn deflate_waiting(&mut self, emit: Emit<'_>) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let outcome = self.deflate(&waiting, emit);
        self.waiting = waiting;
        self.waiting.clear();
        outcome
    }

    fn deflate(&mut self, bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        let Self { level, ref idle_packers, len, crc, .. } = *self;
        // The chunk's CRC travels in front of its packed bytes.
        let make = move |number: usize, out: &mut Buffer| {
            let chunk = &bytes[number * CHUNK..bytes.len().min((number + 1) * CHUNK)];
            let opening: &[u8] = if len == 0 && number == 0 { &[] } else { &EMPTY_STORED_BLOCK };
            let mut packer = lock(idle_packers).pop().unwrap_or_default();
            let parts =
                [&crc32fast::hash(chunk).to_ne_bytes(), opening, packer.pack(chunk, level)?];
            let mut rest = out.reuse(parts.iter().map(|part| part.len()).sum(), 1)?;
            parts.iter().try_for_each(|part| std::io::Write::write_all(&mut rest, part))?;
            lock(idle_packers).push(packer);
            Ok(())
        };
        let (mut crc, mut chunks) = (crc, bytes.chunks(CHUNK));
        let threads = self.threads.for_work(bytes.len() as u64, CHUNK);
        in_order(chunks.len(), threads, 4, &|| -> Maker<'_> { Box::new(make) }, &mut |made| {
            let (chunk_crc, packed) = made.split_at(4);
            let chunk_len = chunks.next().map_or(0, <[u8]>::len);
            crc = join_crcs(crc, bytemuck::pod_read_unaligned(chunk_crc), chunk_len as u64);
            emit(packed)
        })?;
        (self.len, self.crc) = (len + bytes.len() as u64, crc);
        Ok(())
    }
}
