//! The bytes of a pickle, and the bound on what they may grow into.

use crate::engine::{Budget, Source};
use crate::error::{ErrorDetail, Result, error};
use crate::sys::out_of_memory;

/// Charges all memory and work, so that a small pickle cannot take much of either.
pub(super) struct Meter<'a> {
    budget: &'a Budget,
    spent: u64,
    /// The bytes read, counting no more than a compressed pickle really takes.
    earned: u64,
    most_earned: u64,
}

impl<'a> Meter<'a> {
    const FREE: u64 = 256 << 20;
    const PER_BYTE: u64 = 128;

    pub fn new(budget: &'a Budget, packed_len: Option<u64>) -> Self {
        Self { budget, spent: 0, earned: 0, most_earned: packed_len.unwrap_or(u64::MAX) }
    }

    pub fn earn(&mut self, bytes_read: u64) {
        self.earned += bytes_read;
    }

    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        if self.budget.is_capped() {
            return self.budget.spend(bytes as u64);
        }
        self.spent = self.spent.saturating_add(bytes as u64);
        let limit = Self::FREE + Self::PER_BYTE * self.earned.min(self.most_earned);
        match self.spent <= limit {
            true => Ok(()),
            false => Err(error!(
                Limit,
                "the objects grow past {limit} bytes; if you trust the file, set `max_bytes`"
            )),
        }
    }

    /// Makes room for `more` items, or fails where `Vec` would abort.
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, more: usize) -> Result<()> {
        self.charge(more.saturating_mul(size_of::<T>()))?;
        // Most are filled only once, and `try_reserve` would give a short one room to grow.
        if items.is_empty() { items.try_reserve_exact(more) } else { items.try_reserve(more) }
            .map_err(|_| out_of_memory(items.len().saturating_add(more), size_of::<T>()))
    }

    pub fn push<T>(&mut self, items: &mut Vec<T>, item: T) -> Result<()> {
        self.reserve(items, 1).map(|()| items.push(item))
    }

    pub fn copy<T: Copy>(&mut self, items: &[T]) -> Result<Vec<T>> {
        let mut copy = Vec::new();
        self.reserve(&mut copy, items.len())?;
        copy.extend_from_slice(items);
        Ok(copy)
    }
}

const READ_AHEAD: usize = 64 << 10;

pub(super) struct Input<'a> {
    source: &'a mut dyn Source,
    /// The offset of the byte after `buffer`.
    offset: u64,
    buffer: Vec<u8>,
    used: usize,
    /// Reading may run ahead to here. On a stream it must not pass the end of the pickle, so only
    /// a frame allows it.
    readable: u64,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a mut dyn Source, offset: u64) -> Result<Self> {
        let readable = source.known_len(offset)?.unwrap_or(0);
        Ok(Self { source, offset, buffer: Vec::new(), used: 0, readable })
    }

    pub fn position(&self) -> u64 {
        self.offset - (self.buffer.len() - self.used) as u64
    }

    pub fn announce_frame(&mut self, len: u64) {
        self.readable = self.readable.max(self.position().saturating_add(len));
    }

    /// At least one byte and at most `wanted`.
    fn next(&mut self, wanted: usize, meter: &mut Meter<'_>) -> Result<&[u8]> {
        if self.used == self.buffer.len() {
            let len =
                self.readable.saturating_sub(self.offset).max(wanted as u64).min(READ_AHEAD as u64);
            self.buffer.resize(len as usize, 0);
            self.source.read_at(self.offset, &mut self.buffer)?;
            (self.offset, self.used) = (self.offset + len, 0);
            meter.earn(len);
        }
        let start = self.used;
        self.used = self.buffer.len().min(start.saturating_add(wanted));
        Ok(&self.buffer[start..self.used])
    }

    pub fn array<const N: usize>(&mut self, meter: &mut Meter<'_>) -> Result<[u8; N]> {
        let (mut array, mut done) = ([0; N], 0);
        while done < N {
            let bytes = self.next(N - done, meter)?;
            array[done..][..bytes.len()].copy_from_slice(bytes);
            done += bytes.len();
        }
        Ok(array)
    }

    /// A little-endian number of `N` bytes.
    pub fn count<const N: usize>(&mut self, meter: &mut Meter<'_>) -> Result<u64> {
        Ok(self
            .array::<N>(meter)?
            .iter()
            .rev()
            .fold(0, |count, &byte| count << 8 | u64::from(byte)))
    }

    /// As many bytes as a count of `N` bytes says. Memory grows only as they really arrive.
    pub fn counted<const N: usize>(&mut self, meter: &mut Meter<'_>) -> Result<Vec<u8>> {
        let len = usize::try_from(self.count::<N>(meter)?).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        while bytes.len() < len {
            let more = self.next(len - bytes.len(), meter)?;
            meter.reserve(&mut bytes, more.len())?;
            bytes.extend_from_slice(more);
        }
        Ok(bytes)
    }

    pub fn line(&mut self, meter: &mut Meter<'_>) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            match self.array(meter)? {
                [b'\n'] => return Ok(line),
                [byte] => meter.push(&mut line, byte)?,
            }
        }
    }

    pub fn malformed(&self, what: std::fmt::Arguments<'_>) -> ErrorDetail {
        error!(Value, "the pickle is malformed before byte {}: {what}", self.position())
    }
}
