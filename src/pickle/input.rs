//! The bytes of a pickle.

use super::meter::Meter;
use crate::error::{Error, Result, error};
use crate::source::Source;

const READ_AHEAD: usize = 64 << 10;
/// The shortest run of bytes that counts as [`Meter::bulk`].
const MIN_BULK: usize = 1 << 10;

pub(super) struct Input<'a> {
    source: Source<'a>,
    /// The offset of the byte after `buffer`.
    offset: u64,
    buffer: Vec<u8>,
    used: usize,
    /// Reading may run ahead to here. On a stream it must not pass the end of the pickle, so only
    /// a frame allows it.
    readable: u64,
    /// Whether these bytes raise the limit. Those that lie within another pickle have already
    /// raised it.
    earns: bool,
}

impl<'a> Input<'a> {
    pub fn new(source: Source<'a>, offset: u64) -> Self {
        let readable = source.len().unwrap_or(0);
        Self { source, offset, buffer: Vec::new(), used: 0, readable, earns: true }
    }

    /// Bytes that another pickle holds.
    pub fn within_pickle(source: Source<'a>) -> Self {
        Self { earns: false, ..Self::new(source, 0) }
    }

    pub fn position(&self) -> u64 {
        self.offset - (self.buffer.len() - self.used) as u64
    }

    pub fn announce_frame(&mut self, len: u64) {
        self.readable = self.readable.max(self.position().saturating_add(len));
    }

    /// At least one byte and at most `wanted`.
    #[inline]
    fn next(&mut self, wanted: usize, meter: &mut Meter) -> Result<&[u8]> {
        if self.used == self.buffer.len() {
            let len =
                self.readable.saturating_sub(self.offset).max(wanted as u64).min(READ_AHEAD as u64);
            self.buffer.resize(len as usize, 0);
            self.source.check_reaches(self.offset + len)?;
            self.source.fill_at(&mut self.buffer, self.offset)?;
            (self.offset, self.used) = (self.offset + len, 0);
            meter.earn(if self.earns { len } else { 0 });
        }
        let start = self.used;
        self.used = self.buffer.len().min(start.saturating_add(wanted));
        Ok(&self.buffer[start..self.used])
    }

    #[inline]
    pub fn array<const N: usize>(&mut self, meter: &mut Meter) -> Result<[u8; N]> {
        let Some(&array) = self.buffer[self.used..].first_chunk() else {
            return self.array_in_parts(meter);
        };
        self.used += N;
        Ok(array)
    }

    #[cold]
    fn array_in_parts<const N: usize>(&mut self, meter: &mut Meter) -> Result<[u8; N]> {
        let (mut array, mut done) = ([0; N], 0);
        while done < N {
            let bytes = self.next(N - done, meter)?;
            array[done..][..bytes.len()].copy_from_slice(bytes);
            done += bytes.len();
        }
        Ok(array)
    }

    /// A little-endian number of `N` bytes.
    #[inline]
    pub fn count<const N: usize>(&mut self, meter: &mut Meter) -> Result<u64> {
        Ok(self
            .array::<N>(meter)?
            .iter()
            .rev()
            .fold(0, |count, &byte| count << 8 | u64::from(byte)))
    }

    /// Appends the next `len` bytes. Memory grows only as they really arrive.
    #[inline(always)]
    pub fn append_to(&mut self, bytes: &mut Vec<u8>, len: u64, meter: &mut Meter) -> Result<()> {
        // Copying a fixed length and then cutting it back is quicker than a call of `memcpy`.
        const SHORT: usize = 32;
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        if len <= SHORT
            && bytes.capacity() - bytes.len() >= SHORT
            && let Some(chunk) = self.buffer[self.used..].first_chunk::<SHORT>()
        {
            bytes.extend_from_slice(chunk);
            bytes.truncate(bytes.len() - (SHORT - len));
            self.used += len;
            return meter.charge(len);
        }
        self.append_in_parts(bytes, len, meter)
    }

    fn append_in_parts(
        &mut self,
        bytes: &mut Vec<u8>,
        mut left: usize,
        meter: &mut Meter,
    ) -> Result<()> {
        let is_bulk = left >= MIN_BULK && self.earns;
        while left != 0 {
            let more = self.next(left, meter)?;
            if is_bulk {
                meter.bulk += more.len() as u64;
            }
            meter.reserve(bytes, more.len())?;
            bytes.extend_from_slice(more);
            left -= more.len();
        }
        Ok(())
    }

    pub fn line(&mut self, meter: &mut Meter) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            match self.array(meter)? {
                [b'\n'] => return Ok(line),
                [byte] => meter.push(&mut line, byte)?,
            }
        }
    }

    pub fn malformed(&self, what: std::fmt::Arguments<'_>) -> Error {
        error!(Value, "the pickle is malformed before byte {}: {what}", self.position())
    }
}
