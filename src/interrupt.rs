//! Stopping a long call from outside, as Ctrl-C should.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::error::{Result, error};

/// How long a call runs between two questions to its caller.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

struct Watch {
    should_stop: Box<dyn Fn() -> bool>,
    /// `None` until the first check, so that a short call never reads the clock.
    due: Option<Instant>,
}

thread_local!(static WATCH: Cell<Option<Watch>> = const { Cell::new(None) });

/// Runs `work`, whose long reads and writes ask `should_stop` about 20 times a second, always on this
/// thread. If it says so, the call fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
///
/// A save to a path asks once more before it replaces the file, so an interrupted one changes nothing.
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.npy");
///
/// // A signal handler would set this.
/// static STOP: AtomicBool = AtomicBool::new(true);
///
/// let saved = ndnpy::interruptible(|| STOP.load(Ordering::Relaxed), || ndnpy::write_npy(&path, &[1, 2]));
/// assert_eq!(saved.unwrap_err().kind(), ndnpy::ErrorKind::Interrupted);
/// assert!(!path.exists());
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn interruptible<T>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let _outer =
        Restore(WATCH.replace(Some(Watch { should_stop: Box::new(should_stop), due: None })));
    work()
}

/// Fails if it is time to ask the caller, and the caller wants to stop.
pub(crate) fn check() -> Result<()> {
    ask(false)
}

/// Asks the caller at once: after a signal, or before a step that cannot be undone.
pub(crate) fn check_now() -> Result<()> {
    ask(true)
}

fn ask(at_once: bool) -> Result<()> {
    // The watch is out of its cell during the question, since the answer may call this crate again.
    let Ok(Some(mut watch)) = WATCH.try_with(Cell::take) else { return Ok(()) };
    let now = Instant::now();
    let is_due = at_once || now >= *watch.due.get_or_insert(now + INTERVAL);
    let stops = is_due && (watch.should_stop)();
    if is_due {
        watch.due = Some(Instant::now() + INTERVAL);
    }
    WATCH.set(Some(watch));
    if stops { Err(error!(Interrupted, "the call was interrupted")) } else { Ok(()) }
}
