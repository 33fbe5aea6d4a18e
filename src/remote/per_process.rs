//! State that a forked child makes anew.

use std::{mem, process};

use once_cell::race::OnceBox;

/// A value of which each process has its own. A child has none of its parent's threads, so it can
/// neither wait for a lock that they held nor share their connections.
///
/// This is a list with an entry for each ancestor that used it. It takes no lock, so a fork at any
/// moment leaves it usable.
pub(super) struct PerProcess<T: Default>(OnceBox<Entry<T>>);

struct Entry<T: Default> {
    process: u32,
    value: T,
    next: PerProcess<T>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub fn get(&self) -> &T {
        let process = process::id();
        let new_entry = || Box::new(Entry { process, value: T::default(), next: Self::new() });
        let mut entry = self.0.get_or_init(new_entry);
        // Only the last entry can be ours. An earlier one with our ID is of an ancestor that ended.
        while entry.process != process || entry.next.0.get().is_some() {
            entry = entry.next.0.get_or_init(new_entry);
        }
        &entry.value
    }
}

impl<T: Default> Drop for Entry<T> {
    fn drop(&mut self) {
        // Dropping an ancestor's value could wait for its locks too.
        if self.process != process::id() || self.next.0.get().is_some() {
            mem::forget(mem::take(&mut self.value));
        }
    }
}
