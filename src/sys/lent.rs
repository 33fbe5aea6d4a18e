//! Lends a borrowed reader to a decoder that outlives the borrow.
//!
//! The zip crate's decoder borrows its reader, so one struct cannot own both. It gets a [`Lent`]
//! instead, which has no data and reads from whatever the current call has lent to it.

use std::cell::Cell;
use std::io::{self, Read};
use std::ptr::NonNull;

thread_local!(static READER: Cell<Option<NonNull<dyn Read>>> = const { Cell::new(None) });

/// Reads from the reader that [`lend`] has lent on this thread. Without one, it is at its end.
pub(crate) struct Lent;

/// Puts back what was lent before, even if the work in between panics.
struct Restore(Option<NonNull<dyn Read>>);

impl Drop for Restore {
    fn drop(&mut self) {
        READER.set(self.0);
    }
}

/// Lets [`Lent`] read from `reader` while `work` runs.
pub(crate) fn lend<T>(reader: &mut dyn Read, work: impl FnOnce() -> T) -> T {
    // SAFETY: this changes only the lifetime. `Restore` takes the pointer out of `READER` before the
    // borrow ends.
    let reader: NonNull<dyn Read> = unsafe { std::mem::transmute(NonNull::from(reader)) };
    let _restore = Restore(READER.replace(Some(reader)));
    work()
}

impl Read for Lent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let taken = Restore(READER.take());
        let Some(mut reader) = taken.0 else { return Ok(0) };
        // SAFETY: a pointer in `READER` comes from a call of `lend` that is still running on this
        // thread. It is out of `READER` during the read, so no second reference can be made of it.
        unsafe { reader.as_mut() }.read(buffer)
    }
}
