//! A deflate stream as a source of its inflated bytes.
//!
//! A read starts from the nearest place before it that it can: where an earlier read stopped, the
//! start of a chunk, or a restart point. Reads that start from different places run on several threads.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::cursor::{Compressed, Cursor, Stretch};
use super::decode::{Input, State};
use super::{CHUNK, Index};
use crate::error::{Error, Result};
use crate::source::{BLOCK, FILE_COST, ReadAt, past_the_end};
use crate::sys::{Buffer, CacheLock};
use crate::threads::{self, Threads};

/// An offset, and the memory that the bytes from there should fill.
type Target<'a> = (u64, &'a mut [u8]);

pub(crate) struct Inflated<S> {
    compressed: S,
    stream: Stream,
}

/// All that does not depend on the type of the source.
struct Stream {
    /// Without an index, the whole stream is one.
    chunks: Vec<Chunk>,
    threads: AtomicUsize,
    /// Tells this stream's cursors from the others in a pool.
    id: u64,
    own_pool: Pool,
    /// `None` unless the stream is read again and again.
    restart_points: Option<CacheLock<BTreeMap<u64, Arc<RestartPoint>>>>,
}

struct Chunk {
    range: Range<u64>,
    compressed: Range<u64>,
    crc: Option<u32>,
    is_checked: AtomicBool,
}

struct RestartPoint {
    state: State,
    window: Box<[u8]>,
}

/// Cursors that no read is using, oldest first, each with its stream and chunk.
type Pool = CacheLock<VecDeque<((u64, usize), Cursor)>>;

/// Streams with restart points lose little with a cursor, and there may be thousands of them.
static SHARED_POOL: Pool = CacheLock::new(VecDeque::new());

/// The targets that one cursor fills, in ascending order.
struct Job<'a, 'out> {
    chunk: usize,
    /// All the input that they can need.
    compressed: Range<u64>,
    targets: &'a mut [Target<'out>],
}

impl<S> Inflated<S> {
    /// With an index, every read is checked against the CRCs of the chunks that it touches.
    pub fn new(compressed: S, compressed_len: u64, len: u64, index: Option<Index>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut chunks: Vec<Chunk> = Vec::new();
        let mut add = |len, compressed_len, crc| {
            let (start, first) =
                chunks.last().map_or((0, 0), |last| (last.range.end, last.compressed.end));
            chunks.push(Chunk {
                range: start..start + len,
                compressed: first..first + compressed_len,
                crc,
                is_checked: false.into(),
            });
        };
        match index {
            Some(index) => index
                .0
                .iter()
                .for_each(|chunk| add(chunk.len, chunk.compressed_len, Some(chunk.crc))),
            None => add(len, compressed_len, None),
        }
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self {
            compressed,
            stream: Stream {
                chunks,
                threads: 0.into(),
                id,
                own_pool: Pool::default(),
                restart_points: None,
            },
        }
    }

    /// Makes reads leave restart points, so that coming back to any place is cheap.
    pub fn keep_restart_points(&mut self) {
        self.stream.restart_points = Some(CacheLock::default());
    }

    pub fn len(&self) -> u64 {
        self.stream.len()
    }

    pub fn checks_every_read(&self) -> bool {
        self.stream.chunks[0].crc.is_some()
    }

    pub fn set_threads(&self, threads: Threads) {
        self.stream.threads.store(threads.0, Relaxed);
    }
}

impl<S: ReadAt> ReadAt for Inflated<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len())
    }

    fn version(&self) -> Option<String> {
        self.compressed.version()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.fill_ranges(&mut [(offset, buffer)])
    }

    fn fill_ranges(&self, ranges: &mut [Target<'_>]) -> io::Result<()> {
        self.stream.fill(&self.compressed, ranges).map_err(Error::into_io)
    }

    /// Skipping bytes is hardly quicker than reading them, and large reads suit the threads.
    fn request_cost(&self) -> usize {
        BLOCK
    }
}

impl Stream {
    fn len(&self) -> u64 {
        self.chunks.last().map_or(0, |last| last.range.end)
    }

    fn fill(&self, source: &dyn ReadAt, ranges: &mut [Target<'_>]) -> Result<()> {
        let (starts, mut targets): (Vec<_>, Vec<_>) = self.split(ranges)?.into_iter().unzip();
        let mut rest = &mut targets[..];
        let mut jobs: Vec<Job<'_, '_>> = Vec::new();
        for same in starts.chunk_by(|a, b| a == b) {
            let (chunk, compressed) = same[0].clone();
            let Some(targets) = rest.split_off_mut(..same.len()) else { break };
            let job = Job { chunk, compressed, targets };
            if self.is_remembered(&job) {
                self.run(job, Compressed::of(source), Threads(1))?;
            } else {
                jobs.push(job);
            }
        }
        let limit = Threads(self.threads.load(Relaxed));
        let work = jobs.iter().map(|job| job.compressed.end - job.compressed.start);
        if work.filter(|&len| len > FILE_COST as u64).nth(1).is_none() && jobs.len() <= 2 {
            return jobs
                .into_iter()
                .try_for_each(|job| self.run(job, Compressed::of(source), limit));
        }
        let threads = limit.limit().min(jobs.len());
        match source.for_threads().filter(|source| source.request_cost() <= FILE_COST) {
            Some(source) => {
                threads::for_each(threads, &mut in_runs(jobs, threads), &|run, (): &mut ()| {
                    run.into_iter()
                        .try_for_each(|job| self.run(job, Compressed::of(&*source), Threads(1)))
                })
            }
            None => self.fetch_and_run(source, jobs, threads),
        }
    }

    /// For a source that threads cannot share, or whose requests are expensive: the input of many jobs
    /// is fetched at once.
    fn fetch_and_run(
        &self,
        source: &dyn ReadAt,
        jobs: Vec<Job<'_, '_>>,
        threads: usize,
    ) -> Result<()> {
        const MAX_FETCH: u64 = 32 << 20;
        let (mut jobs, mut buffer) = (VecDeque::from(jobs), Buffer::default());
        while !jobs.is_empty() {
            let (mut count, mut total) = (0, 0);
            let mut ranges: Vec<Range<u64>> = Vec::new();
            for Range { start, end } in jobs.iter().map(|job| job.compressed.clone()) {
                if total + (end - start) > MAX_FETCH {
                    break;
                }
                (count, total) = (count + 1, total + (end - start));
                match ranges.last_mut() {
                    Some(last) if last.end >= start => last.end = end,
                    _ => ranges.push(start..end),
                }
            }
            if count == 0 {
                jobs.drain(..1)
                    .try_for_each(|job| self.run(job, Compressed::Source(source), Threads(1)))?;
                continue;
            }
            let mut free = buffer.reuse(total as usize, 1)?;
            let room = |range: &Range<u64>| {
                Some((range.start, free.split_off_mut(..(range.end - range.start) as usize)?))
            };
            let mut fetched: Vec<Target<'_>> = ranges.iter().filter_map(room).collect();
            source.fill_ranges(&mut fetched)?;
            threads::for_each(threads, &mut jobs.drain(..count), &|job, (): &mut ()| {
                let (start, bytes) = &fetched
                    [fetched.partition_point(|&(start, _)| start <= job.compressed.start) - 1];
                self.run(job, Compressed::Memory(Input { bytes, start: *start }), Threads(1))
            })?;
        }
        Ok(())
    }

    /// Cuts `ranges` wherever a read can start, and sorts them. Each piece comes with its chunk, and
    /// with the input between the places before and after it.
    #[expect(clippy::type_complexity)]
    fn split<'a>(
        &self,
        ranges: &'a mut [Target<'_>],
    ) -> Result<Vec<((usize, Range<u64>), Target<'a>)>> {
        let points = self.restart_points.as_ref().map(CacheLock::lock);
        let mut pieces = Vec::new();
        for (offset, bytes) in ranges {
            let (mut offset, mut rest) = (*offset, &mut **bytes);
            while !rest.is_empty() {
                let number = self.chunks.partition_point(|chunk| chunk.range.end <= offset);
                let chunk =
                    self.chunks.get(number).ok_or_else(|| past_the_end(offset, rest.len()))?;
                let (mut compressed, mut end) = (chunk.compressed.clone(), chunk.range.end);
                if let Some(points) = points.as_ref().filter(|_| !chunk.needs_check()) {
                    if let Some((_, before)) = points.range(chunk.range.start..=offset).next_back()
                    {
                        compressed.start = before.state.bit / 8;
                    }
                    if let Some((&position, after)) = points.range(offset + 1..end).next() {
                        (compressed.end, end) = (after.state.bit.div_ceil(8), position);
                    }
                }
                let piece;
                (piece, rest) = rest.split_at_mut((end - offset).min(rest.len() as u64) as usize);
                offset += piece.len() as u64;
                pieces.push(((number, compressed), (offset - piece.len() as u64, piece)));
            }
        }
        pieces.sort_by_key(|&(_, (offset, _))| offset);
        Ok(pieces)
    }

    fn run(&self, job: Job<'_, '_>, compressed: Compressed<'_>, threads: Threads) -> Result<()> {
        let chunk = &self.chunks[job.chunk];
        let on_pass = |position, state: &State, window: &[u8]| {
            self.keep_point(chunk, position, state, window)
        };
        let is_worth_threads = job.targets.iter().any(|(_, bytes)| bytes.len() >= CHUNK);
        // Several threads in one stream pass no place in order, so they could leave no points.
        let threads =
            if is_worth_threads && self.restart_points.is_none() { threads.limit() } else { 1 };
        let stretch = Stretch {
            compressed,
            range: chunk.range.clone(),
            compressed_range: chunk.compressed.clone(),
            input_end: job.compressed.end,
            threads,
            on_pass: &on_pass,
        };

        let mut cursor = None;
        let unchecked_crc = chunk.crc.filter(|_| chunk.needs_check());
        if unchecked_crc.is_some() {
            cursor = Some(chunk.first_cursor(true));
        }
        let mut done: Option<&[u8]> = None;
        let mut done_start = 0;
        for (offset, bytes) in job.targets.iter_mut() {
            // Targets may overlap by more than a cursor remembers.
            let shared = done
                .and_then(|done| done.get((*offset - done_start) as usize..))
                .unwrap_or_default();
            let (front, rest) = bytes.split_at_mut(shared.len().min(bytes.len()));
            front.copy_from_slice(&shared[..front.len()]);
            if !rest.is_empty() {
                let start = *offset + front.len() as u64;
                cursor
                    .get_or_insert_with(|| self.cursor_for(job.chunk, start))
                    .read(&stretch, rest, start)?;
                (done, done_start) = (Some(&**bytes), *offset);
            }
        }
        let Some(mut cursor) = cursor else { return Ok(()) };
        if let Some(crc) = unchecked_crc {
            cursor.check_chunk(&stretch, crc, job.chunk + 1 == self.chunks.len())?;
            chunk.is_checked.store(true, Relaxed);
        }
        let (pool, capacity) = self.pool();
        let mut pool = pool.lock();
        pool.push_back(((self.id, job.chunk), cursor));
        if pool.len() > capacity {
            pool.pop_front();
        }
        Ok(())
    }

    /// Whether an idle cursor has all of a job's bytes, so that it needs no input.
    fn is_remembered(&self, job: &Job<'_, '_>) -> bool {
        let has_all = |recent: Range<u64>| {
            job.targets.iter().all(|(offset, bytes)| {
                recent.start <= *offset && offset + bytes.len() as u64 <= recent.end
            })
        };
        self.pool()
            .0
            .lock()
            .iter()
            .any(|(key, cursor)| *key == (self.id, job.chunk) && has_all(cursor.recent()))
    }

    fn pool(&self) -> (&Pool, usize) {
        if self.restart_points.is_some() { (&SHARED_POOL, 32) } else { (&self.own_pool, 4) }
    }

    /// The cursor that has the least to inflate before `offset`.
    fn cursor_for(&self, chunk_number: usize, offset: u64) -> Cursor {
        let chunk = &self.chunks[chunk_number];
        let point = self.restart_points.as_ref().and_then(|points| {
            points
                .lock()
                .range(chunk.range.start..=offset)
                .next_back()
                .map(|(&position, point)| (position, point.clone()))
        });
        let floor = point.as_ref().map_or(chunk.range.start, |&(position, _)| position);
        let mut pool = self.pool().0.lock();
        let usable = pool.iter().enumerate().filter(|(_, (key, cursor))| {
            *key == (self.id, chunk_number)
                && cursor.recent().start <= offset
                && cursor.recent().end > floor
        });
        let best = usable.max_by_key(|(_, (_, cursor))| cursor.recent().end).map(|(at, _)| at);
        let idle = best.and_then(|at| pool.remove(at));
        drop(pool);
        match (idle, point) {
            (Some((_, cursor)), _) => cursor,
            (None, Some((position, point))) => {
                Cursor::new(position, point.state.clone(), &point.window, false)
            }
            (None, None) => chunk.first_cursor(false),
        }
    }

    /// A point takes 32 KiB. There is one for each MiB, and fewer where that would make over 256 MiB.
    fn keep_point(&self, chunk: &Chunk, position: u64, state: &State, window: &[u8]) {
        const MAX_POINTS: u64 = 8000;
        let Some(points) = &self.restart_points else { return };
        let spacing = (self.len() / MAX_POINTS).max(1).next_multiple_of(CHUNK as u64);
        if (position - chunk.range.start).is_multiple_of(spacing) && position < chunk.range.end {
            points.lock().entry(position).or_insert_with(|| {
                Arc::new(RestartPoint { state: state.clone(), window: window.into() })
            });
        }
    }
}

/// Groups neighbouring jobs, into runs that get shorter towards the end. Threads that took turns at single
/// chunks would meet in each huge page of a fresh result, and both would clear it.
fn in_runs<J>(jobs: Vec<J>, threads: usize) -> impl Iterator<Item = Vec<J>> {
    const LONGEST: usize = 16;
    let mut jobs = jobs.into_iter();
    std::iter::from_fn(move || {
        let len = (jobs.len() / (2 * threads)).clamp(1, LONGEST);
        Some(Vec::from_iter(jobs.by_ref().take(len))).filter(|run| !run.is_empty())
    })
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.restart_points.is_some() {
            SHARED_POOL.lock().retain(|((id, _), _)| *id != self.id);
        }
    }
}

impl Chunk {
    fn needs_check(&self) -> bool {
        self.crc.is_some() && !self.is_checked.load(Relaxed)
    }

    fn first_cursor(&self, is_checked: bool) -> Cursor {
        Cursor::new(self.range.start, State::at_block(8 * self.compressed.start), &[], is_checked)
    }
}

impl<'a> Compressed<'a> {
    fn of(source: &'a dyn ReadAt) -> Self {
        source
            .in_memory()
            .map_or(Self::Source(source), |bytes| Self::Memory(Input { bytes, start: 0 }))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::sys::holds_in_child;

    #[test]
    fn a_child_reads_whatever_was_locked_when_it_was_forked() {
        let stored_block = &b"\x01\x04\x00\xfb\xffdata"[..];
        let [own, mut shared] = [(); 2].map(|()| Inflated::new(stored_block, 9, 4, None));
        shared.keep_restart_points();
        let points = shared.stream.restart_points.as_ref().unwrap();
        let hold = || (SHARED_POOL.lock(), own.stream.own_pool.lock(), points.lock());
        let reads = |source: &dyn ReadAt| {
            let mut bytes = [0; 4];
            source.fill_at(&mut bytes, 0).is_ok() && bytes == *b"data"
        };
        assert!(holds_in_child(hold, || reads(&own) && reads(&shared)));
    }
}
