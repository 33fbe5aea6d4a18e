//! Checking a source's CRC from the reads that pass anyway, in whatever order they come.

use std::io;
use std::ops::Range;
use std::sync::Mutex;

use super::{DEFAULT_COST, FILE_COST, ReadAt, Source, block_size};
use crate::budget::Budget;
use crate::error::{Hint, Result, error};
use crate::interrupt;
use crate::threads::{Threads, lock, map_chunks};

/// The CRC of two pieces in a row, from that of each.
pub(crate) fn join_crcs(first: u32, second: u32, second_len: u64) -> u32 {
    let mut joined = crc32fast::Hasher::new_with_initial(first);
    joined.combine(&crc32fast::Hasher::new_with_initial_len(second, second_len));
    joined.finalize()
}

/// The check of one source against its CRC. Read through [`Self::layer`], then call [`Self::verify`].
pub(crate) struct Checksum {
    expected: u32,
    len: u64,
    /// Whether going back is expensive. Bytes that a read skips are then checked as it passes them.
    is_sequential: bool,
    threads: Threads,
    tally: Mutex<Tally>,
}

/// A CRC is linear: that of the whole is the XOR of those of its pieces, each shifted by the bytes
/// that follow it. So threads can add pieces while these are still in their cache.
#[derive(Default)]
struct Tally {
    crc: u32,
    bytes: u64,
    /// From the first byte added to just past the last.
    span: Option<Range<u64>>,
}

impl Checksum {
    pub fn new(expected: u32, source: &Source<'_>, threads: Threads) -> Self {
        let (len, is_sequential) = (source.len().unwrap_or(0), !source.is_random());
        Self { expected, len, is_sequential, threads, tally: Mutex::default() }
    }

    /// `inner`, with all that is read from it added to this check.
    pub fn layer<'a, S: ReadAt + 'a>(&'a self, inner: S) -> impl ReadAt + 'a {
        Checked { inner, checksum: self }
    }

    /// Reads what the layer has not seen, and fails if the CRC is wrong.
    pub fn verify(&self, source: &Source<'_>, budget: &Budget) -> Result<()> {
        source.charge(budget, self.len, 0)?;
        let source = source.bytes;
        let Tally { crc, bytes, span } = std::mem::take(&mut *lock(&self.tally));
        if let Some(span) = span.filter(|span| span.end - span.start == bytes) {
            let before = join_crcs(crc_of(source, 0..span.start)?, 0, self.len - span.start);
            if before ^ crc ^ crc_of(source, span.end..self.len)? == self.expected {
                return Ok(());
            }
        }
        // Either the reads left gaps or overlapped, as when one field is read, or their CRC was
        // wrong. Reading everything again settles both cases.
        match (crc_of(source, 0..self.len)?, self.expected) {
            (found, expected) if found == expected => Ok(()),
            (found, expected) => Err(error!(
                Archive,
                "the member is damaged: its CRC is {found:08x}, not {expected:08x}"
            )
            .with_hint(Hint::Repair)),
        }
    }

    /// A small source is in memory after its first read, and hashing it again is quicker than
    /// shifting the CRCs of its pieces.
    fn is_small(&self) -> bool {
        self.len <= FILE_COST as u64
    }

    fn add(&self, range: Range<u64>, crc: u32) {
        let shifted = join_crcs(crc, 0, self.len - range.end);
        let mut tally = lock(&self.tally);
        tally.crc ^= shifted;
        tally.bytes += range.end - range.start;
        tally.span = Some(match tally.span.take() {
            Some(span) => span.start.min(range.start)..span.end.max(range.end),
            None => range,
        });
    }

    fn hash(&self, bytes: &[u8]) -> u32 {
        const SHARE: usize = 4 << 20;
        let threads = self.threads.for_work(bytes.len() as u64, SHARE);
        let crcs = map_chunks(bytes, threads, &|chunk| (crc32fast::hash(chunk), chunk.len()));
        crcs.into_iter().fold(0, |joined, (crc, len)| join_crcs(joined, crc, len as u64))
    }
}

fn crc_of(source: &dyn ReadAt, range: Range<u64>) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    if let Some(bytes) = source.in_memory().and_then(|all| all.get(..range.end as usize)) {
        hasher.update(&bytes[range.start as usize..]);
        return Ok(hasher.finalize());
    }
    let (mut block, size) = (Vec::new(), block_size(source));
    for offset in range.clone().step_by(size) {
        interrupt::check()?;
        block.resize((range.end - offset).min(size as u64) as usize, 0);
        source.fill_at(&mut block, offset)?;
        hasher.update(&block);
    }
    Ok(hasher.finalize())
}

struct Checked<'a, S> {
    inner: S,
    checksum: &'a Checksum,
}

impl<S: ReadAt> ReadAt for Checked<'_, S> {
    fn size(&self) -> io::Result<u64> {
        self.inner.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let Self { inner, checksum } = self;
        if checksum.is_small() || buffer.is_empty() {
            return inner.fill_at(buffer, offset);
        }
        if checksum.is_sequential {
            let seen = lock(&checksum.tally).span.as_ref().map_or(0, |span| span.end);
            if seen < offset {
                checksum.add(seen..offset, crc_of(inner, seen..offset)?);
            }
        }
        let crc = if inner.request_cost() > DEFAULT_COST {
            // A source with expensive requests spreads one large read over threads or connections
            // itself, so the read is not cut into blocks.
            inner.fill_at(buffer, offset)?;
            checksum.hash(buffer)
        } else {
            // Each block is hashed while it is in the cache.
            let (mut hasher, size) = (crc32fast::Hasher::new(), block_size(inner));
            for (block, at) in buffer.chunks_mut(size).zip((offset..).step_by(size)) {
                interrupt::check()?;
                inner.fill_at(block, at)?;
                hasher.update(block);
            }
            hasher.finalize()
        };
        checksum.add(offset..offset + buffer.len() as u64, crc);
        Ok(())
    }

    /// Each range costs a shift of its CRC, so short gaps are better read over even in memory.
    fn request_cost(&self) -> usize {
        self.inner.request_cost().max(FILE_COST)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(Checked { inner: self.inner.for_threads()?, checksum: self.checksum }))
    }
}
