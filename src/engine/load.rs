//! The read loop: fetch a block of stored items, run the plan, and put the result in its place.

use super::TRANSPOSE_BLOCK;
use super::plan::Plan;
use super::positions::Positions;
use super::ranges::{RangeBuffers, fetch};
use crate::error::Result;
use crate::geometry::{Grid, Layout};
use crate::source::{FILE_COST, ReadAt, block_size};
use crate::sys::{Buffer, Strided, StridedMut};
use crate::{interrupt, threads};

/// The bytes that a thread takes at a time: several huge pages, so that two threads seldom wait
/// for the same one.
pub(super) const JOB: usize = 8 << 20;

/// The scattered rows that a thread takes at a time. Reading them takes as long as starting a thread.
pub(super) const ROWS_PER_JOB: usize = 64;

/// The number of rows that need a system call each. The calls, not the bytes, dominate their time.
pub(super) fn scattered_rows(source: &dyn ReadAt, from: &Positions<'_>) -> usize {
    let Some(rows) = from.rows.filter(|_| (1..=FILE_COST).contains(&source.request_cost())) else {
        return 0;
    };
    let (first, last) = (rows.indices.iter().min(), rows.indices.iter().max());
    let apart = last.zip(first).map_or(0, |(last, first)| (last - first) as u64);
    let span = apart * from.layout.axes[rows.axis].stride.unsigned_abs();
    // Rows that lie close share a call.
    (rows.indices.len() as u64).min(span / (2 * FILE_COST as u64)) as usize
}

/// The memory that one thread reuses from block to block.
#[derive(Default)]
pub(super) struct Scratch {
    ranges: RangeBuffers,
    stored: Buffer,
    converted: Buffer,
}

/// Reads items from one source through one plan.
#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    pub source: &'a dyn ReadAt,
    /// If not, the offsets of the blocks must ascend.
    pub is_random: bool,
    pub plan: &'a Plan,
}

impl Loader<'_> {
    /// Reads the items at `from` into `to`, on up to `threads` threads if the source allows.
    pub fn load_threaded(
        self,
        threads: usize,
        mut from: Positions<'_>,
        mut to: StridedMut<'_>,
    ) -> Result<()> {
        let shared =
            if threads > 1 && from.count() != 0 { self.source.for_threads() } else { None };
        let Some(source) = shared.as_deref() else {
            return self.load(&mut Scratch::default(), from, to);
        };
        let Self { is_random, plan, .. } = self;
        let mut job_items = JOB / plan.widest_item();
        from.align(&mut to);
        if let calls @ ROWS_PER_JOB.. = scattered_rows(source, &from)
            && from.rows.is_some_and(|rows| rows.axis == 0)
        {
            let per_job = ROWS_PER_JOB.max(calls / (4 * threads));
            job_items = job_items.min(from.count().div_ceil(calls).saturating_mul(per_job));
        }
        let grid = match transposed_tile(to.layout(), plan) {
            // A band of tiles, so that each thread has its own part of the result.
            Some(mut tile) if self.reads_tiles(&from) => {
                let last = tile.len() - 1;
                let others: usize = tile[..last].iter().product();
                tile[last] = tile[last].max(JOB / plan.widest_item() / others);
                Grid::new(from.shape(), tile)
            }
            Some(_) => Grid::slabs(from.shape(), TRANSPOSE_BLOCK / plan.widest_item()),
            None => Grid::slabs(from.shape(), job_items),
        };
        threads::for_each(threads, &mut to.tiles(grid), &|(region, to), scratch| {
            Loader { source, is_random, plan }.load(scratch, from.narrow(&region), to)
        })
    }

    /// Reads the items at `from` into `to`, on this thread.
    pub fn load(
        self,
        scratch: &mut Scratch,
        mut from: Positions<'_>,
        mut to: StridedMut<'_>,
    ) -> Result<()> {
        if from.count() == 0 {
            return Ok(());
        }
        let plan = self.plan;
        from.align(&mut to);
        if let Some(bytes) = to.as_bytes().filter(|_| plan.is_identity()) {
            return fetch(self.source, &mut scratch.ranges, &from, plan.input_size(), bytes);
        }
        let grid = match transposed_tile(to.layout(), plan) {
            Some(tile) if self.reads_tiles(&from) => Grid::new(from.shape(), tile),
            Some(_) => Grid::slabs(
                from.shape(),
                TRANSPOSE_BLOCK / (plan.input_size() + plan.widest_item()),
            ),
            None => Grid::slabs(from.shape(), self.block_size(&from) / plan.widest_item()),
        };
        grid.regions().try_for_each(|region| {
            interrupt::check()?;
            self.load_block(scratch, &from.narrow(&region), to.narrow(&region))
        })
    }

    /// The bytes to convert at once. Rows from a file come in larger batches, so that the disk can
    /// load many at a time.
    pub fn block_size(self, from: &Positions<'_>) -> usize {
        const FOR_ROWS: usize = 1 << 20;
        let are_rows_of_a_file = from.rows.is_some() && self.source.request_cost() != 0;
        block_size(self.source).max(if are_rows_of_a_file { FOR_ROWS } else { 0 })
    }

    /// A tile is many short reads, which only a source with cheap requests is good at.
    fn reads_tiles(self, from: &Positions<'_>) -> bool {
        self.is_random && self.source.request_cost() <= FILE_COST && from.rows.is_none()
    }

    fn load_block(
        self,
        scratch: &mut Scratch,
        from: &Positions<'_>,
        mut to: StridedMut<'_>,
    ) -> Result<()> {
        let Self { source, plan, .. } = self;
        let (count, item_size) = (from.count(), plan.input_size());
        let in_place = || {
            let start = usize::try_from(from.contiguous_start(item_size)?).ok()?;
            source.in_memory()?.get(start..)?.get(..count * item_size)
        };
        let stored = match in_place() {
            Some(bytes) => bytes,
            None => {
                let stored = scratch.stored.reuse(count, item_size)?;
                fetch(source, &mut scratch.ranges, from, item_size, stored)?;
                stored
            }
        };
        let convert = |output: &mut [u8]| {
            plan.run(stored, output, count)
                .map_err(|failure| failure.at(|item| from.offset_of(item)))
        };
        if let Some(output) = to.as_bytes() {
            return convert(output);
        }
        let converted = if plan.is_identity() {
            stored
        } else {
            convert(scratch.converted.reuse(count, plan.output_size())?)?;
            &scratch.converted[..]
        };
        to.copy_from(&Strided::contiguous(converted, &from.shape(), plan.output_size(), false));
        Ok(())
    }
}

/// Chooses the tile for a read that changes memory order, or `None` if the orders agree. The axes of
/// `to` must be in the order of the source.
///
/// The tile is long enough along the result's densest axes to fill whole cache lines there, and the
/// rest of its size goes to the source's densest axes, so that each read is long.
fn transposed_tile(to: &Layout, plan: &Plan) -> Option<Vec<usize>> {
    const TILE: usize = 1 << 20;
    const RESULT_RUN: usize = 512;
    let mut by_density: Vec<usize> = (0..to.axes.len()).collect();
    by_density.sort_by_key(|&axis| to.axes[axis].stride.unsigned_abs());
    if *by_density.first()? == to.axes.len() - 1 {
        return None;
    }
    let mut tile = vec![1; to.axes.len()];
    let mut grow = |axes: &mut dyn Iterator<Item = usize>, max_items: usize| {
        for axis in axes {
            let others = tile.iter().product::<usize>() / tile[axis];
            tile[axis] = (max_items / others).clamp(tile[axis], to.axes[axis].len);
        }
    };
    grow(&mut by_density.into_iter(), RESULT_RUN / plan.output_size().max(1));
    grow(&mut (0..to.axes.len()).rev(), TILE / plan.widest_item());
    Some(tile)
}
