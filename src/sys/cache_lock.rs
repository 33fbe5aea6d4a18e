//! A lock that still works in a forked child.
//!
//! A child has only the thread that forked. A plain mutex that another thread held at that moment
//! stays locked for good, and what it guards may be half changed.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::forks::generation;

/// A mutex for what can be lost and made again. A child that was forked while it was locked finds
/// it free, with the default value.
#[derive(Default)]
pub(crate) struct CacheLock<T> {
    /// Twice the [`generation`] of the process that last used the mutex, plus one while a thread
    /// takes it over from an earlier process.
    state: AtomicUsize,
    mutex: UnsafeCell<Mutex<T>>,
}

// SAFETY: threads share only the mutex, which is replaced before any of them can reach it.
unsafe impl<T: Send> Sync for CacheLock<T> {}

/// As for the mutex itself.
impl<T> std::panic::RefUnwindSafe for CacheLock<T> {}

impl<T: Default> CacheLock<T> {
    pub const fn new(value: T) -> Self {
        Self { state: AtomicUsize::new(0), mutex: UnsafeCell::new(Mutex::new(value)) }
    }

    /// The calling thread must not fork while it has the guard.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let ready = 2 * generation();
        if self.state.load(Acquire) != ready {
            self.take_over(ready);
        }
        // SAFETY: once the state is `ready`, nothing in this process replaces the mutex.
        let mutex = unsafe { &*self.mutex.get() };
        // A poisoned lock means that a panic is already on its way to the caller.
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn take_over(&self, ready: usize) {
        let claim = |state| (state < ready).then_some(ready + 1);
        let Ok(before) = self.state.fetch_update(Acquire, Acquire, claim) else {
            while self.state.load(Acquire) != ready {
                std::thread::yield_now();
            }
            return;
        };
        let mutex = self.mutex.get();
        // SAFETY: the other threads of this process wait for `ready`, and those of the parent are
        // gone. If one of those was replacing the mutex, the state is odd and the mutex is not read.
        // The old value is not dropped, since it may be half changed.
        unsafe {
            if before % 2 == 1 || matches!((*mutex).try_lock(), Err(TryLockError::WouldBlock)) {
                mutex.write(Mutex::default());
            }
        }
        self.state.store(ready, Release);
    }
}

/// Whether `check` holds in a child that is forked while another thread has what `hold` returns.
#[cfg(all(test, unix))]
pub(crate) fn holds_in_child<G>(hold: impl Fn() -> G + Sync, check: impl Fn() -> bool) -> bool {
    let turn = std::sync::Barrier::new(2);
    let child = std::thread::scope(|scope| {
        scope.spawn(|| {
            let _guard = hold();
            turn.wait();
            turn.wait();
        });
        turn.wait();
        // SAFETY: the child runs only `check`, and ends without returning. The alarm ends a hang.
        let child = unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&check));
                libc::_exit(i32::from(!outcome.unwrap_or(false)));
            }
            child
        };
        turn.wait();
        child
    });
    let mut status = -1;
    // SAFETY: the call writes only to `status`.
    child > 0 && unsafe { libc::waitpid(child, &mut status, 0) } == child && status == 0
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_loses_the_value_only_if_it_was_locked() {
        let (held, free) = (CacheLock::new(1), CacheLock::new(2));
        assert!(holds_in_child(|| held.lock(), || (*held.lock(), *free.lock()) == (0, 2)));
        assert_eq!((*held.lock(), *free.lock()), (1, 2));
    }
}
