//! The read loop: fetch a block of stored items, run the plan, and put the result in its place.

use super::plan::Plan;
use super::threads::{Job, Scratch, run_jobs};
use super::{BLOCK, Source, TRANSPOSE_BLOCK};
use crate::error::Result;
use crate::geometry::{Grid, Layout};
use crate::sys::{Buffer, Strided, StridedMut};

/// The bytes that a thread takes at a time: several huge pages, so that two threads seldom wait
/// for the same one.
pub(super) const JOB: usize = 8 << 20;
/// Reading over a gap this long costs about as much as another call.
const GAP: i64 = 4 << 10;

/// Reads the items at `from` into `to`, on several threads if the source allows.
pub(super) fn load_threaded(
    source: &mut dyn Source,
    threads: usize,
    plan: &Plan,
    mut from: Layout,
    mut to: StridedMut<'_>,
) -> Result<()> {
    if threads == 1 || from.count() == 0 {
        return load(source, &mut Scratch::default(), plan, from, to);
    }
    to.align_to(&mut from);
    let grid = match transposed_tile(to.layout(), plan).filter(|_| source.is_random()) {
        // A band of tiles, so that each thread has its own part of the result.
        Some(mut tile) => {
            let last = tile.len() - 1;
            let others: usize = tile[..last].iter().product();
            tile[last] = tile[last].max(JOB / plan.widest_item() / others);
            Grid::new(from.shape(), tile)
        }
        None => {
            let transposes = transposed_tile(to.layout(), plan).is_some();
            Grid::slabs(
                from.shape(),
                if transposes { TRANSPOSE_BLOCK } else { JOB } / plan.widest_item(),
            )
        }
    };
    let from = &from;
    let mut jobs = to.tiles(grid).map(|(region, to)| -> Job<'_> {
        Box::new(move |source, scratch| load(source, scratch, plan, from.narrow(&region), to))
    });
    run_jobs(source, threads, &mut jobs)
}

/// Reads the items at `from` into `to`. On a source that is not random, offsets only rise.
pub(super) fn load(
    source: &mut dyn Source,
    scratch: &mut Scratch,
    plan: &Plan,
    mut from: Layout,
    mut to: StridedMut<'_>,
) -> Result<()> {
    if from.count() == 0 {
        return Ok(());
    }
    to.align_to(&mut from);
    if let Some(bytes) = to.as_bytes().filter(|_| plan.is_identity()) {
        return fetch(source, &mut scratch.window, &from, plan.input_size(), bytes);
    }
    let grid = match transposed_tile(to.layout(), plan) {
        Some(tile) if source.is_random() => Grid::new(from.shape(), tile),
        Some(_) => {
            Grid::slabs(from.shape(), TRANSPOSE_BLOCK / (plan.input_size() + plan.widest_item()))
        }
        None => Grid::slabs(from.shape(), BLOCK / plan.widest_item()),
    };
    for region in grid.regions() {
        load_block(source, scratch, plan, &from.narrow(&region), to.narrow(&region))?;
    }
    Ok(())
}

fn load_block(
    source: &mut dyn Source,
    scratch: &mut Scratch,
    plan: &Plan,
    from: &Layout,
    mut to: StridedMut<'_>,
) -> Result<()> {
    let count = from.count();
    let in_place = source.in_memory().is_some() && from.is_contiguous(plan.input_size(), false);
    if !in_place {
        let stored = scratch.input.reuse(count, plan.input_size())?;
        fetch(source, &mut scratch.window, from, plan.input_size(), stored)?;
    }
    let stored = match source.in_memory().filter(|_| in_place) {
        Some(bytes) => &bytes[from.offset as usize..][..count * plan.input_size()],
        None => &scratch.input[..],
    };
    let convert = |output: &mut [u8]| {
        plan.run(stored, output, count)
            .map_err(|failure| failure.at(|item| from.offset_of(item) as u64))
    };
    if let Some(output) = to.as_bytes() {
        return convert(output);
    }
    let converted = if plan.is_identity() {
        stored
    } else {
        convert(scratch.output.reuse(count, plan.output_size())?)?;
        &scratch.output[..]
    };
    to.copy_from(&Strided::contiguous(converted, &from.shape(), plan.output_size(), false));
    Ok(())
}

/// If `to` runs in another direction than the source, whose order its axes are in: a tile with
/// runs that are long enough both for one read and for the cache lines of the result.
fn transposed_tile(to: &Layout, plan: &Plan) -> Option<Vec<usize>> {
    const TILE: usize = 1 << 20;
    const RESULT_RUN: usize = 512;
    let mut by_density: Vec<usize> = (0..to.axes.len()).collect();
    by_density.sort_by_key(|&axis| to.axes[axis].stride.unsigned_abs());
    if *by_density.first()? == to.axes.len() - 1 {
        return None;
    }
    let mut tile = vec![1; to.axes.len()];
    let mut grow = |axes: &mut dyn Iterator<Item = usize>, most_items: usize| {
        for axis in axes {
            let others = tile.iter().product::<usize>() / tile[axis];
            tile[axis] = (most_items / others).clamp(tile[axis], to.axes[axis].len);
        }
    };
    grow(&mut by_density.into_iter(), RESULT_RUN / plan.output_size().max(1));
    grow(&mut (0..to.axes.len()).rev(), TILE / plan.widest_item());
    Some(tile)
}

/// Fills `out` with the items at `from`, whose offsets rise. Items that are close share a read.
fn fetch(
    source: &mut dyn Source,
    window: &mut Buffer,
    from: &Layout,
    item_size: usize,
    mut out: &mut [u8],
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    if from.is_contiguous(item_size, false) {
        return source.read_at(from.offset as u64, out);
    }
    let gather = |out: &mut [u8], bytes: &[u8], layout: Layout| {
        let mut out = StridedMut::contiguous(out, &layout.shape(), item_size, false);
        out.copy_from(&Strided::new(bytes, layout, item_size));
    };
    if let Some(bytes) = source.in_memory() {
        gather(out, bytes, from.clone());
        return Ok(());
    }
    for region in Grid::new(from.shape(), one_read(from, item_size)).regions() {
        let piece = from.narrow(&region);
        let front;
        (front, out) = out.split_at_mut(piece.count() * item_size);
        if piece.is_contiguous(item_size, false) {
            source.read_at(piece.offset as u64, front)?;
        } else {
            let span = piece.span(item_size);
            let bytes = window.reuse((span.end - span.start) as usize, 1)?;
            source.read_at(span.start as u64, bytes)?;
            gather(front, bytes, Layout { offset: 0, ..piece });
        }
    }
    Ok(())
}

/// The shape of the largest piece of `from` that is worth one read.
fn one_read(from: &Layout, item_size: usize) -> Vec<usize> {
    let mut piece = vec![1; from.axes.len()];
    let (mut span, mut dense) = (item_size as i64, true);
    for (len, axis) in piece.iter_mut().zip(&from.axes).rev().filter(|(_, axis)| axis.len > 1) {
        dense &= axis.stride == span;
        if axis.stride - span > GAP {
            break;
        }
        let room = (BLOCK as i64 - span).max(0) / axis.stride + 1;
        *len = if dense { axis.len } else { axis.len.min(room as usize) };
        span += (*len as i64 - 1) * axis.stride;
        if *len < axis.len {
            break;
        }
    }
    piece
}
