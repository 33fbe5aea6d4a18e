//! Sharing work among scoped threads. If a thread cannot start, the others do its part.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Builder};

use super::Source;
use crate::error::{ErrorDetail, Result};
use crate::sys::Buffer;

/// The most threads that the caller allows, or zero for the default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Threads(pub usize);

impl Threads {
    /// How many to use for `bytes` of work, if each must get at least `share`.
    pub fn for_work(self, bytes: u64, share: usize) -> usize {
        match usize::try_from(bytes / share as u64).unwrap_or(usize::MAX) {
            0 | 1 => 1,
            shares => shares.min(self.most()),
        }
    }

    pub fn most(self) -> usize {
        // Memory is saturated well before this.
        const MAX_BY_DEFAULT: usize = 16;
        const MOST: usize = 256;
        // Finding the count reads several files.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = || thread::available_parallelism().map_or(1, usize::from).min(MAX_BY_DEFAULT);
        if self.0 == 0 { *CORES.get_or_init(cores) } else { self.0.min(MOST) }
    }
}

/// A poisoned lock means that a panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The memory that one thread reuses from block to block.
#[derive(Default)]
pub(crate) struct Scratch {
    pub window: Buffer,
    pub input: Buffer,
    pub output: Buffer,
    pub wire: Buffer,
}

pub(super) type Job<'a> = Box<dyn FnOnce(&mut dyn Source, &mut Scratch) -> Result<()> + 'a>;
type Jobs<'a, 'job> = &'a mut (dyn Iterator<Item = Job<'job>> + Send);

/// Runs `jobs`, each with a handle on `source`. The error is that of the earliest job to fail.
pub(super) fn run_jobs(source: &mut dyn Source, threads: usize, jobs: Jobs<'_, '_>) -> Result<()> {
    let forks: Vec<_> = (0..threads).map_while(|_| source.fork().filter(|_| threads > 1)).collect();
    if forks.is_empty() {
        drop(forks);
        let mut scratch = Scratch::default();
        for job in jobs {
            job(source, &mut scratch)?;
        }
        return Ok(());
    }
    let queue = Mutex::new(jobs.enumerate());
    let first_error: Mutex<Option<(usize, ErrorDetail)>> = Mutex::new(None);
    let work = |mut source: Box<dyn Source + Send + '_>| {
        let mut scratch = Scratch::default();
        while lock(&first_error).is_none() {
            let Some((number, job)) = lock(&queue).next() else { break };
            if let Err(error) = job(&mut *source, &mut scratch) {
                let mut first = lock(&first_error);
                if first.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
                    *first = Some((number, error));
                }
            }
        }
    };
    thread::scope(|scope| {
        let mut forks = forks.into_iter();
        let own = forks.next();
        for fork in forks {
            let _ = Builder::new().spawn_scoped(scope, || work(fork));
        }
        own.map(work);
    });
    lock(&first_error).take().map_or(Ok(()), |(_, error)| Err(error))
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

/// Runs `aside` on another thread while this one runs `own`.
#[cfg(feature = "npz")]
pub(crate) fn join<A: Send, B>(aside: impl Fn() -> A + Sync, own: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper = Builder::new().spawn_scoped(scope, &aside);
        let own = own();
        (helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(&aside), own)
    })
}
