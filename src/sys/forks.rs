//! Knowing that the process is being forked, or has been.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

static GENERATION: AtomicUsize = AtomicUsize::new(0);
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// A number that never changes within a process, and is higher in its forked children.
pub(super) fn generation() -> usize {
    watch();
    GENERATION.load(Relaxed)
}

/// Call this between opening a file and sharing it. A fork copies the open files first and the memory
/// later, so a child could otherwise find a descriptor that it lacks, or that is another file's.
pub(crate) fn wait_for_forks() {
    watch();
    while UNDER_WAY.load(SeqCst) != 0 {
        std::thread::yield_now();
    }
}

fn watch() {
    #[cfg(all(unix, not(target_os = "emscripten")))]
    {
        static IS_WATCHING: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        extern "C" fn before() {
            UNDER_WAY.fetch_add(1, SeqCst);
        }
        extern "C" fn in_parent() {
            // If a fork began before the handlers were there, some systems still call this one.
            _ = UNDER_WAY.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
        }
        extern "C" fn in_child() {
            UNDER_WAY.store(0, SeqCst);
            GENERATION.fetch_add(1, Relaxed);
        }
        // A `Once` would itself be a lock. If two threads get here, each fork merely counts twice.
        if !IS_WATCHING.load(SeqCst) {
            // SAFETY: the handlers only change atomics, which is allowed in a forked child.
            let status =
                unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
            IS_WATCHING.store(status == 0, SeqCst);
        }
    }
}
