//! The range planner: it turns the positions of items into batches of byte ranges, and reads over a
//! gap wherever that costs less than another request.
//!
//! It works in two steps. The inner axes whose gaps are short form a *piece*, which is one range
//! with all its gaps. The outer axes repeat that piece, and ranges that then lie close are merged.

use std::ops::Range;

use super::positions::Positions;
use crate::error::Result;
use crate::geometry::{Axis, Grid, Layout};
use crate::interrupt;
use crate::source::{ReadAt, block_size};
use crate::sys::{Buffer, Strided, StridedMut};

/// The most pieces in a batch, which bounds the memory that their list takes.
const MAX_PIECES: usize = 1 << 16;
/// Even in memory, copying a gap of a few cache lines is quicker than listing one more range.
const MIN_GAP: usize = 256;

/// The memory that one thread's batches reuse.
#[derive(Default)]
pub(super) struct RangeBuffers {
    /// Pieces with their gaps.
    pieces: Buffer,
    /// Ranges that were merged.
    merged: Buffer,
}

/// How the items of one read fall into pieces and batches.
pub(super) struct RangePlan<'a> {
    from: &'a Positions<'a>,
    item_size: usize,
    /// The first of the axes that lie within a piece.
    piece_axis: usize,
    batch_shape: Vec<usize>,
}

/// Pieces that follow each other in the C order of the read.
pub(super) struct Batch {
    /// Their bytes in the source. Pieces that touch share a range.
    pub ranges: Vec<Range<u64>>,
    /// Where the items lie once those ranges have been put side by side.
    pub layout: Layout,
}

impl<'a> RangePlan<'a> {
    /// Pieces are longest if the axes of `from` are in the order of the source. A piece has no gap over `max_gap`,
    /// and a batch whose pieces have any gaps takes at most `max_bytes`.
    pub fn new(
        from: &'a Positions<'a>,
        item_size: usize,
        max_gap: usize,
        max_bytes: usize,
    ) -> Self {
        let axes = &from.layout.axes;
        let (max_gap, max_bytes) = (max_gap.min(max_bytes) as i64, max_bytes as i64);
        let (mut piece_axis, mut span, mut has_gaps) = (axes.len(), item_size as i64, false);
        for (number, axis) in axes.iter().enumerate().rev() {
            let gap = if axis.len > 1 { axis.stride - span } else { 0 };
            let is_close =
                gap == 0 || ((0..=max_gap).contains(&gap) && span + axis.stride <= max_bytes);
            if !is_close || from.rows.is_some_and(|rows| rows.axis == number) {
                break;
            }
            (piece_axis, has_gaps) = (number, has_gaps || gap != 0);
            span += axis.stride * (axis.len as i64 - 1);
        }

        // Pieces without gaps go straight to where they are wanted, so their size does not matter.
        let max_bytes = if has_gaps { max_bytes } else { i64::MAX };
        let mut batch_shape = vec![1; axes.len()];
        let (mut span, mut pieces) = (item_size as i64, 1);
        for (number, axis) in axes.iter().enumerate().rev() {
            let room = if number >= piece_axis {
                ((max_bytes - span).max(0) / axis.stride.max(1)).saturating_add(1)
            } else {
                (max_bytes / span).clamp(1, MAX_PIECES as i64) / pieces
            };
            let len = (axis.len as i64).min(room);
            batch_shape[number] = len as usize;
            if number >= piece_axis {
                span += axis.stride * (len - 1);
            } else {
                pieces *= len;
            }
            if batch_shape[number] < axis.len {
                break;
            }
        }
        Self { from, item_size, piece_axis, batch_shape }
    }

    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        let regions = Grid::new(self.from.shape(), self.batch_shape.clone()).regions();
        regions.map(|region| self.batch(&self.from.narrow(&region)))
    }

    fn batch(&self, part: &Positions<'_>) -> Batch {
        let (outer, inner) = part.layout.axes.split_at(self.piece_axis);
        let piece_len = Layout { offset: 0, axes: inner.to_vec() }.span(self.item_size).end as u64;
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for_each_offset(part, 0..outer.len(), part.layout.offset, &mut |start| match ranges
            .last_mut()
        {
            Some(last) if last.end == start => last.end += piece_len,
            _ => ranges.push(start..start + piece_len),
        });
        let outer_shape: Vec<usize> = outer.iter().map(|axis: &Axis| axis.len).collect();
        let mut layout = Layout::contiguous(&outer_shape, piece_len as usize, false);
        layout.axes.extend(inner);
        Batch { ranges, layout }
    }
}

/// Visits, in C order, the offsets that `axes` of `part` lead to from `start`.
fn for_each_offset(
    part: &Positions<'_>,
    mut axes: Range<usize>,
    start: i64,
    visit: &mut impl FnMut(u64),
) {
    let Some(axis) = axes.next() else { return visit(start as u64) };
    for index in 0..part.layout.axes[axis].len {
        let offset = start + part.step(axis, index);
        if axes.is_empty() {
            visit(offset as u64);
        } else {
            for_each_offset(part, axes.clone(), offset, visit);
        }
    }
}

/// Fills `out` with the items at `from`, whose axes must be in the order of the source.
pub(super) fn fetch(
    source: &dyn ReadAt,
    buffers: &mut RangeBuffers,
    from: &Positions<'_>,
    item_size: usize,
    mut out: &mut [u8],
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    if let Some(start) = from.contiguous_start(item_size) {
        return Ok(source.fill_at(out, start)?);
    }
    let gather = |out: &mut [u8], bytes: &[u8], layout: Layout| {
        let mut out = StridedMut::contiguous(out, &layout.shape(), item_size, false);
        out.copy_from(&Strided::new(bytes, layout, item_size));
    };
    if from.rows.is_none()
        && let Some(bytes) = source.in_memory()
        && bytes.len() as u64 >= from.end(item_size)
    {
        gather(out, bytes, from.layout.clone());
        return Ok(());
    }
    let max_gap = source.request_cost().max(MIN_GAP);
    for Batch { ranges, layout } in
        RangePlan::new(from, item_size, max_gap, block_size(source)).batches()
    {
        interrupt::check()?;
        let items;
        (items, out) = out.split_at_mut(layout.count() * item_size);
        if layout.is_contiguous(item_size, false) {
            read_ranges(source, &ranges, items, &mut buffers.merged)?;
        } else {
            let pieces = buffers.pieces.reuse(layout.span(item_size).end as usize, 1)?;
            read_ranges(source, &ranges, pieces, &mut buffers.merged)?;
            gather(items, pieces, layout);
        }
    }
    Ok(())
}

/// An offset, and the memory that the bytes from there should fill.
type Target<'a> = (u64, &'a mut [u8]);

/// Fills `out` with `ranges`, side by side. The source is asked for them in ascending order.
pub(super) fn read_ranges(
    source: &dyn ReadAt,
    ranges: &[Range<u64>],
    mut out: &mut [u8],
    merged: &mut Buffer,
) -> Result<()> {
    let mut targets: Vec<Target<'_>> = Vec::with_capacity(ranges.len());
    for range in ranges {
        let target;
        (target, out) = out.split_at_mut((range.end - range.start) as usize);
        targets.push((range.start, target));
    }
    let (max_gap, max_bytes) = (source.request_cost() as u64, block_size(source) as u64);
    if max_gap == 0 {
        return Ok(source.fill_ranges(&mut targets)?);
    }
    targets.sort_unstable_by_key(|&(offset, _)| offset);

    let (mut requests, mut merged_len) = (Vec::with_capacity(targets.len()), 0);
    let mut rest = &mut targets[..];
    while !rest.is_empty() {
        let request = Request::take_from(&mut rest, max_gap, max_bytes);
        if merged_len + request.merged_len > max_bytes as usize {
            send(source, &mut requests, merged.reuse(merged_len, 1)?)?;
            requests.clear();
            merged_len = 0;
        }
        merged_len += request.merged_len;
        requests.push(request);
    }
    send(source, &mut requests, merged.reuse(merged_len, 1)?)
}

/// One range to ask the source for, and the targets that it serves.
struct Request<'a, 'out> {
    targets: &'a mut [Target<'out>],
    /// The length of the range if it serves several targets, and zero if it goes straight to one.
    merged_len: usize,
}

impl<'a, 'out> Request<'a, 'out> {
    /// Takes the first of `targets`, which are sorted, and those that lie close after it.
    fn take_from(targets: &mut &'a mut [Target<'out>], max_gap: u64, max_bytes: u64) -> Self {
        let start = targets[0].0;
        let (mut end, mut count) = (start + targets[0].1.len() as u64, 1);
        for (offset, target) in &targets[1..] {
            let new_end = end.max(offset + target.len() as u64);
            if offset.saturating_sub(end) > max_gap || new_end - start > max_bytes {
                break;
            }
            (end, count) = (new_end, count + 1);
        }
        let taken;
        (taken, *targets) = std::mem::take(targets).split_at_mut(count);
        Self { targets: taken, merged_len: if count == 1 { 0 } else { (end - start) as usize } }
    }
}

/// Asks the source for all of `requests` at once, and copies the merged ones to their targets.
fn send(source: &dyn ReadAt, requests: &mut [Request<'_, '_>], merged: &mut [u8]) -> Result<()> {
    let mut free = &mut *merged;
    let mut batch: Vec<Target<'_>> = Vec::with_capacity(requests.len());
    for request in requests.iter_mut() {
        let (offset, first) = &mut request.targets[0];
        let room;
        (room, free) = free.split_at_mut(request.merged_len);
        batch.push((*offset, if room.is_empty() { first } else { room }));
    }
    source.fill_ranges(&mut batch)?;

    let mut merged = &*merged;
    for request in requests.iter_mut().filter(|request| request.merged_len != 0) {
        let start = request.targets[0].0;
        for (offset, target) in request.targets.iter_mut() {
            target.copy_from_slice(&merged[(*offset - start) as usize..][..target.len()]);
        }
        merged = &merged[request.merged_len..];
    }
    Ok(())
}
