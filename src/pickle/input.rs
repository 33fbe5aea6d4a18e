//! The bytes of a pickle, and the bound on what they may grow into.

use crate::budget::Budget;
use crate::error::{Error, Hint, Result, error};
use crate::source::{Access, Source};
use crate::sys::{advise_growing, check_headroom, out_of_memory};

/// Charges all memory and work, so that a small pickle cannot take much of either.
pub(super) struct Meter {
    budget: Budget,
    spent: u64,
    /// How far `spent` may go before it is checked again that memory is left.
    checked_until: u64,
    /// How far `spent` may go before anything is checked.
    free_until: u64,
    bytes_read: u64,
    /// What the pickle takes where it is stored, if it is compressed.
    compressed_len: u64,
    /// The bytes of its arrays and long strings. They do not grow on the way to a value, but are
    /// copied a few times, and they may have been compressed to almost nothing.
    bulk: u64,
}

impl Meter {
    const FREE: u64 = 256 << 20;
    const PER_STORED_BYTE: u64 = 128;
    const PER_BULK_BYTE: u64 = 4;

    pub fn new(budget: &Budget, source: &Source<'_>) -> Self {
        let compressed_len = match source.access {
            Access::Compressed { compressed_len, .. } => compressed_len,
            _ => u64::MAX,
        };
        Self {
            budget: budget.clone(),
            spent: 0,
            checked_until: 0,
            free_until: 0,
            bytes_read: 0,
            compressed_len,
            bulk: 0,
        }
    }

    /// Raises the limit for bytes that have been read.
    pub fn earn(&mut self, bytes_read: u64) {
        self.bytes_read += bytes_read;
    }

    /// What a pickle of this size may grow into, without arrays or long strings.
    pub fn limit_for(stored_len: u64) -> u64 {
        Self::FREE.saturating_add(stored_len.saturating_mul(Self::PER_STORED_BYTE))
    }

    /// The limit so far. There is none besides the budget, if that has a cap.
    pub fn limit(&self) -> u64 {
        if self.budget.is_capped() {
            return u64::MAX;
        }
        Self::limit_for(self.bytes_read.min(self.compressed_len)) + Self::PER_BULK_BYTE * self.bulk
    }

    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent <= self.free_until { Ok(()) } else { self.check(bytes) }
    }

    #[cold]
    fn check(&mut self, bytes: usize) -> Result<()> {
        let limit = self.limit();
        self.budget.spend(bytes as u64)?;
        if self.spent > limit {
            return Err(
                error!(Limit, "the objects grow past {limit} bytes").with_hint(Hint::MaxBytes)
            );
        }
        if self.spent > self.checked_until {
            // Boxes and short strings cannot fail gracefully, and take more than they are charged.
            const STEP: usize = 1 << 20;
            let spent = usize::try_from(self.spent).unwrap_or(usize::MAX);
            check_headroom(bytes.saturating_add(16 * STEP), spent)?;
            self.checked_until = self.spent.saturating_add(STEP as u64);
        }
        if !self.budget.is_capped() {
            self.free_until = self.checked_until.min(limit);
        }
        Ok(())
    }

    /// Makes room for `more` items, or fails where `Vec` would abort.
    #[inline(always)]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, more: usize) -> Result<()> {
        self.charge(more.saturating_mul(size_of::<T>()))?;
        if items.capacity() - items.len() >= more { Ok(()) } else { Self::grow(items, more) }
    }

    #[inline(never)]
    fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
        // Most are filled only once, and `try_reserve` would give a short one room to grow.
        if items.is_empty() { items.try_reserve_exact(more) } else { items.try_reserve(more) }
            .map_err(|_| out_of_memory(items.len().saturating_add(more), size_of::<T>()))?;
        advise_growing(items);
        Ok(())
    }

    #[inline(always)]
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
