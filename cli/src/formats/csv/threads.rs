//! Working on pieces of a table at the same time.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

/// Each takes memory for a piece of text, and for what it finds there.
const MAX_THREADS: usize = 16;

pub fn count() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    MAX_THREADS.min(*CORES)
}

/// The results are in the order of the jobs.
pub fn map<J: Send, R: Send>(jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
    let helpers = count().min(jobs.len()).saturating_sub(1);
    let queue = Mutex::new(jobs.into_iter().zip(&mut results));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run = || std::iter::from_fn(next).for_each(|(job, result)| *result = Some(work(job)));
    thread::scope(|scope| {
        for _ in 0..helpers {
            // If no thread starts, this one does all of the work.
            let _ = thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
    results.into_iter().flatten().collect()
}
