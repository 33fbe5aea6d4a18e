//! One shard of a join, as the bytes that it would have in the join's dtype and in C order.

use std::fs::File;
use std::sync::Arc;

use ndarray::SliceInfoElem;

use crate::engine::plan::{Plan, Rules};
use crate::engine::{Part, Selection};
use crate::error::Result;
use crate::format::DType;
use crate::npy::Dataset;
use crate::npy::read::{Pass, Reading};
use crate::source::{Access, BLOCK, SharedSpool, Source, Window};
use crate::sys::{Buffer, CacheLock};

/// An offset, and the memory that the bytes from there should fill.
pub(super) type Target<'a> = (u64, &'a mut [u8]);

pub(super) struct Shard {
    dataset: Dataset,
    access: ShardAccess,
    /// Present if the source should only be read forwards, but a join would go back and forth in it.
    /// The first read then makes a copy.
    copy: Option<CacheLock<Option<Window<Arc<File>>>>>,
    pub request_cost: usize,
}

enum ShardAccess {
    /// The bytes lie in its source as they are, from this offset on.
    Direct(u64),
    /// They must be gathered, and go through this plan.
    Gathered(Plan),
}

impl Shard {
    pub fn new(dataset: Dataset, dtype: &DType, rules: &Rules) -> Result<Self> {
        let (selection, own) = (dataset.query.selection()?, &*rules.interpret(dataset.dtype()));
        let layout = selection.layout()?;
        let access = if own == dtype && layout.is_contiguous(dtype.item_size(), false) {
            ShardAccess::Direct(layout.offset as u64)
        } else {
            ShardAccess::Gathered(Plan::new(own, dtype, rules, &[])?)
        };
        let (needs_copy, request_cost) = dataset.reading(|Reading { source, .. }| {
            let needs_copy = match source.access {
                Access::Random { .. } => false,
                Access::Compressed { len, .. } => {
                    len > BLOCK as u64 && !selection.is_ascending(false)
                }
                Access::Stream(_) => true,
            };
            (needs_copy, source.bytes.request_cost())
        });
        Ok(Self { copy: needs_copy.then(CacheLock::default), dataset, access, request_cost })
    }

    /// Begins a pass over all that is selected. A shard that is copied has its CRC checked then.
    pub fn begin(&self) -> Pass {
        self.dataset
            .reading(|reading| reading.begin(!reading.query.has_gaps && self.copy.is_none()))
    }

    pub fn end(&self, pass: &Pass) -> Result<()> {
        self.dataset.reading(|reading| reading.end_series(pass))
    }

    /// Converts an offset in the shard's own C order to the offset that [`Self::fill`] takes.
    pub fn own_offset(&self, offset: u64) -> u64 {
        match self.access {
            ShardAccess::Direct(start) => start + offset,
            ShardAccess::Gathered(_) => offset,
        }
    }

    /// Fills `targets`. With `may_defer`, it returns the indices of those that are still loading.
    pub fn fill(
        &self,
        pass: &Pass,
        spool: &SharedSpool,
        targets: &mut [Target<'_>],
        may_defer: bool,
        are_rows: bool,
    ) -> Result<Vec<usize>> {
        let query = &self.dataset.query;
        let mut deferred = None;
        let mut fill = |source: Source<'_>| {
            source.check_reaches(query.data_end())?;
            source.charge(&query.settings.budget, query.data_end(), 0)?;
            match &self.access {
                ShardAccess::Gathered(plan) => {
                    self.gather(source, plan, query.selection()?, targets)?
                }
                ShardAccess::Direct(_) => {
                    let quicker = are_rows.then(|| source.bytes.npy_for_rows()).flatten();
                    if may_defer {
                        let bytes = quicker.as_deref().map_or(source.bytes, |quicker| quicker);
                        deferred = bytes.npy_fill_cached(targets)?;
                    }
                    if deferred.is_none() {
                        source.bytes.fill_ranges(targets)?;
                    }
                }
            }
            source.check_unchanged(|| targets.iter().map(|(_, bytes)| bytes.len() as u64).sum())
        };
        self.dataset.reading(|reading| {
            let filled = match self.copy_in(spool, reading) {
                Ok(Some(copy)) => fill(Source::random(&copy, query.data_end())),
                Ok(None) => reading.with_layers(pass, &mut fill),
                Err(error) => Err(error),
            };
            filled.map_err(|error| query.explain(&reading.source, error))
        })?;
        Ok(deferred.unwrap_or_default())
    }

    fn copy_in(
        &self,
        spool: &SharedSpool,
        reading: &Reading<'_>,
    ) -> Result<Option<Window<Arc<File>>>> {
        let Some(mut slot) = self.copy.as_ref().map(CacheLock::lock) else { return Ok(None) };
        if slot.is_none() {
            let (query, mut copy) = (reading.query, None);
            reading.pass_over_data(&mut |bytes| {
                spool.add(bytes, query.data_offset..query.data_end()).map(|made| copy = Some(made))
            })?;
            *slot = copy;
        }
        Ok(slot.clone())
    }

    /// Fills `targets`, whose offsets count in the C order of `selection`, from the rows they touch.
    fn gather(
        &self,
        source: Source<'_>,
        plan: &Plan,
        selection: &Selection,
        targets: &mut [Target<'_>],
    ) -> Result<()> {
        const MAX_BYTES: u64 = 4 << 20;
        let (mut shape, item_size) = (selection.shape(), plan.output_size());
        let row_len = shape[1..].iter().product::<usize>() as u64 * item_size as u64;
        let mut pieces =
            targets.iter_mut().flat_map(|(offset, bytes)| split_at_rows(*offset, bytes, row_len));
        if row_len > MAX_BYTES && shape.len() > 1 {
            // A row this large is an array with rows of its own.
            return pieces.try_for_each(|(row, target)| {
                let mut slice = vec![SliceInfoElem::from(..); shape.len()];
                slice[0] = SliceInfoElem::Index(row as isize);
                self.gather(source, plan, &selection.slice(&slice)?, &mut [target])
            });
        }

        let (query, mut buffer) = (&self.dataset.query, Buffer::default());
        let max_rows = (MAX_BYTES / row_len).clamp(1, 1 << 14) as usize;
        loop {
            let group: Vec<_> = pieces.by_ref().take(max_rows).collect();
            let mut rows: Vec<usize> = group.iter().map(|&(row, _)| row).collect();
            rows.dedup();
            if rows.is_empty() {
                return Ok(());
            }
            let mut part = Part::new(source, selection, query.data_end(), &query.settings)?;
            (part.rows, shape[0]) = (Some(&rows[..]), rows.len());
            part.read_contiguous(plan, &shape, buffer.reuse(rows.len(), row_len as usize)?)?;
            let mut place = 0;
            for (row, (offset, bytes)) in group {
                place += usize::from(rows[place] != row);
                bytes.copy_from_slice(
                    &buffer[place * row_len as usize + offset as usize..][..bytes.len()],
                );
            }
        }
    }
}

/// Cuts a target where rows end. Each piece comes with its row, and its offset counts from there.
fn split_at_rows(
    mut offset: u64,
    mut bytes: &mut [u8],
    row_len: u64,
) -> impl Iterator<Item = (usize, Target<'_>)> {
    std::iter::from_fn(move || {
        let (row, within) = (offset / row_len, offset % row_len);
        let piece = bytes.split_off_mut(..(row_len - within).min(bytes.len() as u64) as usize)?;
        offset += piece.len() as u64;
        (!piece.is_empty()).then_some((row as usize, (within, piece)))
    })
}
