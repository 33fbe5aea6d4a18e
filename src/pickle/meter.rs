//! The bound on what a pickle may grow into.

use std::sync::Arc;

use crate::budget::{Allowance, Budget, PickleId};
use crate::error::{Hint, Result, error};
use crate::npy::read::Query;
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
    pub bulk: u64,
    /// What the pickle may take beyond what its bytes earn. Those of one file share that.
    free: u64,
    shared: Option<(Arc<Allowance>, PickleId)>,
}

impl Meter {
    const FREE: u64 = 256 << 20;
    /// What is left for a pickle after the others of its file have taken all.
    const MIN_FREE: u64 = 64 << 10;
    const PER_STORED_BYTE: u64 = 128;
    const PER_BULK_BYTE: u64 = 4;

    pub fn new(query: &Query, source: &Source<'_>) -> Self {
        let compressed_len = match source.access {
            Access::Compressed { compressed_len, .. } => compressed_len,
            _ => u64::MAX,
        };
        let id = || (query.place.member.clone(), query.data_offset);
        let shared = query.settings.allowance.clone().map(|allowance| (allowance, id()));
        let taken = shared.as_ref().map_or(0, |(allowance, id)| allowance.taken_by_others(id));
        Self {
            budget: query.settings.budget.clone(),
            spent: 0,
            checked_until: 0,
            free_until: 0,
            bytes_read: 0,
            compressed_len: compressed_len.min(source.bytes.packed_size().unwrap_or(u64::MAX)),
            bulk: 0,
            free: Self::FREE.saturating_sub(taken).max(Self::MIN_FREE),
            shared,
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
        self.free + self.earned()
    }

    fn earned(&self) -> u64 {
        Self::PER_STORED_BYTE * self.bytes_read.min(self.compressed_len)
            + Self::PER_BULK_BYTE * self.bulk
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
            crate::interrupt::check()?;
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

impl Drop for Meter {
    fn drop(&mut self) {
        let taken = self.spent.saturating_sub(self.earned()).min(self.free);
        if let Some((allowance, id)) = self.shared.as_ref().filter(|_| taken != 0) {
            allowance.take(id, taken);
        }
    }
}
