//! The bytes of a join, from those of its shards.
//!
//! A *stripe* is all that has one index on the axes before the joined one. It has a run of each shard.
//! Along the first axis there is only one stripe.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::list::List;
use super::shard::{Shard, Target};
use crate::engine::plan::Rules;
use crate::error::{Error, Result};
use crate::format::{DType, Header};
use crate::npy::Input;
use crate::npy::read::{Pass, Shards, Visit};
use crate::source::{DEFAULT_COST, ReadAt, SharedSpool, Source, past_the_end};
use crate::sys::Buffer;
use crate::threads;

pub(super) struct Joined {
    pub list: Arc<List>,
    pub axis: usize,
    pub rules: Rules,
    /// Whether the caller chose the dtype, so that it may change values.
    pub is_cast: bool,
    dtype: DType,
    len: u64,
    stripes: u64,
    /// Made for the first read, since a join may be only a step on the way to a larger one.
    runs: OnceLock<Result<Runs>>,
    spool: SharedSpool,
}

struct Runs {
    /// Each shard that is not empty, and its place in a stripe.
    shards: Vec<(Shard, Range<u64>)>,
    request_cost: usize,
}

impl Joined {
    pub fn new(list: Arc<List>, header: &Header, axis: usize, rules: Rules, is_cast: bool) -> Self {
        let stripes = header.shape()[..axis].iter().product::<usize>().max(1) as u64;
        let (dtype, len) = (header.dtype().clone(), header.data_len());
        Self {
            list,
            axis,
            rules,
            is_cast,
            dtype,
            len,
            stripes,
            runs: OnceLock::new(),
            spool: SharedSpool::default(),
        }
    }

    fn runs(&self) -> Result<&Runs> {
        let make = || {
            let (mut runs, mut start) = (Runs { shards: Vec::new(), request_cost: 0 }, 0);
            for dataset in self.list.shards() {
                let items = dataset.query.selected().item_count() as u64;
                let end = start + items / self.stripes * self.dtype.item_size() as u64;
                if end != start {
                    let shard = Shard::new(dataset.clone(), &self.dtype, &self.rules)?;
                    runs.request_cost = runs.request_cost.max(shard.request_cost);
                    runs.shards.push((shard, std::mem::replace(&mut start, end)..end));
                }
            }
            Ok(runs)
        };
        self.runs.get_or_init(make).as_ref().map_err(Error::clone)
    }

    fn shards(&self) -> impl Iterator<Item = &Shard> {
        self.runs().into_iter().flat_map(|runs| &runs.shards).map(|(shard, _)| shard)
    }
}

impl Input for Joined {
    fn npy_lend(&self, visit: Visit<'_>) {
        visit.join(
            Source::random(&Bytes { joined: self, passes: &[], has_rows: false }, self.len),
            self,
        );
    }
}

impl Shards for Joined {
    fn begin(&self) -> Vec<Pass> {
        self.shards().map(Shard::begin).collect()
    }

    fn with_layers(
        &self,
        passes: &[Pass],
        work: &mut dyn FnMut(&dyn ReadAt) -> Result<()>,
    ) -> Result<()> {
        work(&Bytes { joined: self, passes, has_rows: false })
    }

    fn end(&self, passes: &[Pass]) -> Result<()> {
        self.shards().zip(passes).try_for_each(|(shard, pass)| shard.end(pass))
    }
}

struct Bytes<'a> {
    joined: &'a Joined,
    /// A pass over each shard, or none if the read does not cover them.
    passes: &'a [Pass],
    /// Whether the ranges are scattered rows.
    has_rows: bool,
}

impl Bytes<'_> {
    fn fill_shard(
        &self,
        number: usize,
        targets: &mut [Target<'_>],
        may_defer: bool,
    ) -> Result<Vec<usize>> {
        let ((shard, _), spool) = (&self.joined.runs()?.shards[number], &self.joined.spool);
        shard.fill(
            self.passes.get(number).unwrap_or(&Pass::default()),
            spool,
            targets,
            may_defer,
            self.has_rows,
        )
    }

    fn fill_one_stripe(&self, runs: &Runs, ranges: &mut [Target<'_>]) -> Result<()> {
        const MAX_WAITING_THREADS: usize = 64;
        let (numbers, mut targets): (Vec<usize>, Vec<Target<'_>>) =
            split(runs, ranges)?.into_iter().unzip();
        let mut rest = &mut targets[..];
        let mut by_shard = numbers
            .chunk_by(usize::eq)
            .filter_map(|same| Some((same[0], rest.split_off_mut(..same.len())?)));
        if runs.request_cost > DEFAULT_COST {
            // Each shard waits for a server or inflates a chunk, so shards are read on several
            // threads.
            let threads = numbers.chunk_by(usize::eq).count().min(MAX_WAITING_THREADS);
            return threads::for_each(threads, &mut by_shard, &|(number, targets), (): &mut ()| {
                self.fill_shard(number, targets, false).map(drop)
            });
        }
        // Start loading the uncached ranges of every shard before waiting for any of them.
        let may_defer = numbers.len() > 1;
        let mut loading = Vec::new();
        for (number, targets) in by_shard {
            let deferred = self.fill_shard(number, targets, may_defer)?;
            loading.extend((!deferred.is_empty()).then_some((number, targets, deferred)));
        }
        for (number, targets, deferred) in loading {
            for at in deferred {
                self.fill_shard(number, &mut targets[at..=at], false)?;
            }
        }
        Ok(())
    }

    /// Any range of the join takes one range of each shard, however short its runs are.
    fn fill_across_stripes(
        &self,
        runs: &Runs,
        out: &mut [u8],
        offset: u64,
        buffer: &mut Buffer,
    ) -> Result<()> {
        let (stripe_len, end) = (self.joined.len / self.joined.stripes, offset + out.len() as u64);
        if end > self.joined.len {
            return Err(past_the_end(offset, out.len()).into());
        }
        for (number, (shard, run)) in runs.shards.iter().enumerate() {
            let len = run.end - run.start;
            let in_shard = |at: u64| {
                at / stripe_len * len + (at % stripe_len).saturating_sub(run.start).min(len)
            };
            let (mut from, to) = (in_shard(offset), in_shard(end));
            if from == to {
                continue;
            }
            let bytes = buffer.reuse((to - from) as usize, 1)?;
            self.fill_shard(number, &mut [(shard.own_offset(from), &mut *bytes)], false)?;
            let mut rest = &*bytes;
            while let Some(piece @ [_, ..]) =
                rest.split_off(..(len - from % len).min(to - from) as usize)
            {
                let at = from / len * stripe_len + run.start + from % len - offset;
                out[at as usize..][..piece.len()].copy_from_slice(piece);
                from += piece.len() as u64;
            }
        }
        Ok(())
    }

    fn fill(&self, ranges: &mut [Target<'_>]) -> Result<()> {
        const MAX_BUFFER: usize = 8 << 20;
        let (runs, mut buffer) = (self.joined.runs()?, Buffer::default());
        if self.joined.stripes == 1 {
            return self.fill_one_stripe(runs, ranges);
        }
        for (offset, out) in ranges {
            for (out, offset) in out.chunks_mut(MAX_BUFFER).zip((*offset..).step_by(MAX_BUFFER)) {
                self.fill_across_stripes(runs, out, offset, &mut buffer)?;
            }
        }
        Ok(())
    }
}

/// Cuts `ranges` where shards end, and sorts the pieces by the number of their shard.
fn split<'a>(runs: &Runs, ranges: &'a mut [Target<'_>]) -> Result<Vec<(usize, Target<'a>)>> {
    let mut pieces = Vec::with_capacity(ranges.len());
    for (offset, bytes) in ranges {
        let (mut offset, mut rest) = (*offset, &mut **bytes);
        while !rest.is_empty() {
            let number = runs.shards.partition_point(|(_, run)| run.end <= offset);
            let (shard, run) =
                runs.shards.get(number).ok_or_else(|| past_the_end(offset, rest.len()))?;
            let len = (run.end - offset).min(rest.len() as u64);
            let piece;
            (piece, rest) = rest.split_at_mut(len as usize);
            pieces.push((number, (shard.own_offset(offset - run.start), piece)));
            offset += len;
        }
    }
    pieces.sort_unstable_by_key(|&(number, (offset, _))| (number, offset));
    Ok(pieces)
}

impl ReadAt for Bytes<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.joined.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.fill_ranges(&mut [(offset, buffer)])
    }

    fn fill_ranges(&self, ranges: &mut [Target<'_>]) -> io::Result<()> {
        self.fill(ranges).map_err(Error::into_io)
    }

    fn npy_for_rows(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        (!self.has_rows).then(|| Box::new(Bytes { has_rows: true, ..*self }) as _)
    }

    fn request_cost(&self) -> usize {
        self.joined.runs().map_or(0, |runs| runs.request_cost)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        // Expensive shards spread a large read over threads or connections themselves.
        (self.request_cost() <= DEFAULT_COST).then(|| Box::new(self) as _)
    }
}
