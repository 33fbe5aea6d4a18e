//! Sharing work among scoped threads. If a thread cannot start, the others do its part.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Builder};

use crate::error::{Error, Result};
use crate::interrupt;
use crate::sys::Buffer;

/// The most threads that the caller allows, or zero for the default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Threads(pub usize);

impl Threads {
    /// How many to use for `bytes` of work, if each must get at least `share`.
    pub fn for_work(self, bytes: u64, share: usize) -> usize {
        match usize::try_from(bytes / share as u64).unwrap_or(usize::MAX) {
            0 | 1 => 1,
            shares => shares.min(self.limit()),
        }
    }

    /// The most threads that may run.
    pub fn limit(self) -> usize {
        // Memory is saturated well before this.
        const MAX_BY_DEFAULT: usize = 16;
        const MAX: usize = 256;
        // Finding the count reads several files. A `OnceLock` would hang a child forked meanwhile.
        static CORES: AtomicUsize = AtomicUsize::new(0);
        if self.0 != 0 {
            return self.0.min(MAX);
        }
        if CORES.load(Relaxed) == 0 {
            CORES.store(thread::available_parallelism().map_or(1, usize::from), Relaxed);
        }
        CORES.load(Relaxed).min(MAX_BY_DEFAULT)
    }
}

/// A poisoned lock means that a panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each of `jobs`, on up to `threads` threads of which this is one. Each thread has an
/// `S` of its own to reuse. The error is that of the earliest job to fail.
pub(crate) fn for_each<J, S: Default>(
    threads: usize,
    jobs: &mut (dyn Iterator<Item = J> + Send),
    work: &(dyn Fn(J, &mut S) -> Result<()> + Sync),
) -> Result<()> {
    let queue = Mutex::new(jobs.enumerate());
    let first_error: Mutex<Option<(usize, Error)>> = Mutex::new(None);
    let run = || {
        let mut state = S::default();
        while lock(&first_error).is_none() {
            let Some((number, job)) = lock(&queue).next() else { break };
            if let Err(error) = interrupt::check().and_then(|()| work(job, &mut state)) {
                let mut first = lock(&first_error);
                if first.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
                    *first = Some((number, error));
                }
            }
        }
    };
    run_on(threads, &run);
    lock(&first_error).take().map_or(Ok(()), |(_, error)| Err(error))
}

/// Runs `work` on this thread and on up to `threads - 1` others.
pub(crate) fn run_on(threads: usize, work: &(dyn Fn() + Sync)) {
    if threads <= 1 {
        return work();
    }
    thread::scope(|scope| {
        for _ in 1..threads {
            let _ = Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

/// Cuts `bytes` into one chunk for each thread, and returns what `work` makes of each, in order.
#[cfg(feature = "npz")]
pub(crate) fn map_chunks<T: Default + Send>(
    bytes: &[u8],
    threads: usize,
    work: &(dyn Fn(&[u8]) -> T + Sync),
) -> Vec<T> {
    let chunks = bytes.chunks(bytes.len().div_ceil(threads).max(1));
    let mut results: Vec<T> = chunks.clone().map(|_| T::default()).collect();
    let queue = Mutex::new(chunks.zip(&mut results));
    run_on(threads, &|| {
        // The lock must not be held during the work, as it would be in a `while let`.
        let next = || lock(&queue).next();
        std::iter::from_fn(next).for_each(|(chunk, result)| *result = work(chunk));
    });
    results
}

/// Makes block `number` in a buffer. It may keep state, since each thread has its own.
pub(crate) type Maker<'a> = Box<dyn FnMut(usize, &mut Buffer) -> Result<()> + 'a>;

/// Makes `count` blocks on other threads, each at most `depth` ahead, and takes them in order on
/// this one, which is the only one that may touch the caller's writer.
pub(crate) fn in_order<'a>(
    count: usize,
    threads: usize,
    depth: usize,
    new_maker: &(dyn Fn() -> Maker<'a> + Sync),
    take: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let threads = threads.clamp(1, count.max(1));
    thread::scope(|scope| {
        let start = |first: usize| -> Option<(Sender<Buffer>, Receiver<Result<Buffer>>)> {
            let (give_empty, empties) = channel::<Buffer>();
            let (give_full, fulls) = channel();
            let work = move || {
                let mut make = new_maker();
                let buffers = (0..depth).map(|_| Buffer::default()).chain(empties);
                for (number, mut buffer) in (first..count).step_by(threads).zip(buffers) {
                    if give_full.send(make(number, &mut buffer).map(|()| buffer)).is_err() {
                        break;
                    }
                }
            };
            Builder::new().spawn_scoped(scope, work).ok().map(|_| (give_empty, fulls))
        };
        let workers: Vec<_> =
            (0..threads).map(|first| (threads > 1).then(|| start(first))?).collect();
        let mut own: Option<(Maker<'a>, Buffer)> = None;
        for number in 0..count {
            interrupt::check()?;
            let worker = workers[number % threads].as_ref();
            if let Some((give_empty, Ok(buffer))) = worker.map(|(give, fulls)| (give, fulls.recv()))
            {
                let buffer = buffer?;
                take(&buffer)?;
                // A worker that has made its last block is gone.
                let _ = give_empty.send(buffer);
            } else {
                let (make, buffer) = own.get_or_insert_with(|| (new_maker(), Buffer::default()));
                make(number, buffer)?;
                take(buffer)?;
            }
        }
        Ok(())
    })
}

/// Runs `aside` on another thread while this one runs `own`, or after it if no thread starts.
#[cfg(feature = "npz")]
pub(crate) fn join<A: Send, B>(aside: impl Fn() -> A + Sync, own: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper = Builder::new().spawn_scoped(scope, &aside);
        let own = own();
        (helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(&aside), own)
    })
}
