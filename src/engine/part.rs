//! One read: a selection of a source, on its way into memory that the caller provides.

use std::sync::Mutex;

use super::load::{JOB, load, load_threaded};
use super::plan::{CastFailure, Plan, Rules};
use super::select::Selection;
use super::threads::{Job, Scratch, Threads, lock, run_jobs};
use super::{BLOCK, Budget, Need, Source, TRANSPOSE_BLOCK};
use crate::error::{Result, error};
use crate::format::literal::Tuple;
use crate::format::{DType, check_shape};
use crate::geometry::{Grid, Layout};
use crate::sys::{Buffer, Strided, StridedMut};

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    pub rules: Rules,
    pub threads: Threads,
    pub budget: Budget,
}

/// Takes the next `count` items, which the plan has made.
pub(crate) type Receiver<'a> = Box<dyn FnMut(&[u8], usize) -> Result<(), CastFailure> + 'a>;

/// What a read will return, before any data has been touched.
pub struct Part<'a> {
    pub(crate) source: &'a mut dyn Source,
    pub(crate) selection: &'a Selection,
    /// Indices on the first axis, all in range, if only those are wanted.
    pub(crate) rows: Option<&'a [usize]>,
    /// The order that the result should have.
    pub(crate) fortran: bool,
    /// Whether this covers all of the array.
    pub(crate) whole: bool,
    /// Whether an earlier attempt has paid for the result.
    pub(crate) is_retry: bool,
    /// Where the array ends, which the source must reach.
    pub(crate) data_end: u64,
    pub(crate) settings: &'a ReadSettings,
}

impl std::fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.selection.fmt(f)
    }
}

impl Part<'_> {
    pub(crate) fn dtype(&self) -> &DType {
        &self.selection.dtype
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        let mut shape = self.selection.layout.shape();
        if let Some(rows) = self.rows {
            shape[0] = rows.len();
        }
        shape
    }

    /// Checks that the source holds the array, and that the budget allows a result that takes
    /// `cost_per_item`. Call this after checking the type and before allocating.
    pub(crate) fn admit(&mut self, shape: &[usize], cost_per_item: usize) -> Result<()> {
        self.source.check_reaches(self.data_end)?;
        check_shape(shape, cost_per_item)?;
        let cost = shape.iter().product::<usize>() as u64 * cost_per_item as u64;
        let (layout, item_size) = (&self.selection.layout, self.dtype().item_size());
        let end = if layout.count() == 0 { 0 } else { layout.span(item_size).end as u64 };
        let threaded = self.whole && self.threads(item_size) > 1;
        let need = Need { end, threaded, budget: &self.settings.budget };
        self.source.admit(need, if self.is_retry { 0 } else { cost })
    }

    fn threads(&self, item_size: usize) -> usize {
        let bytes = (self.selection.layout.count() as u64).saturating_mul(item_size as u64);
        self.settings.threads.for_work(bytes, JOB)
    }

    /// Reads into packed memory of the result's shape and order.
    pub(crate) fn read_packed(
        &mut self,
        plan: &Plan,
        shape: &[usize],
        out: &mut [u8],
    ) -> Result<()> {
        let layout = &self.selection.layout;
        let as_stored = plan.is_identity() && layout.is_contiguous(plan.input_size(), self.fortran);
        if as_stored && self.rows.is_none() && (1..JOB).contains(&out.len()) {
            return self.source.read_at(layout.offset as u64, out);
        }
        self.read_into(plan, StridedMut::contiguous(out, shape, plan.output_size(), self.fortran))
    }

    pub(crate) fn read_into(&mut self, plan: &Plan, to: StridedMut<'_>) -> Result<()> {
        let from = &self.selection.layout;
        match self.rows {
            Some(rows) => load_rows(self.source, plan, from, rows, to),
            None => {
                let threads = self.threads(plan.widest_item());
                load_threaded(self.source, threads, plan, from.clone(), to)
            }
        }
    }

    /// Hands the items to receivers in the result's order, a block at a time. `receiver_for` is
    /// called with the number of items of each stretch in turn; with `alone`, there is only one.
    /// No block divides the last `inner_axes` axes.
    pub(crate) fn read_blocks<'r>(
        &mut self,
        plan: &Plan,
        inner_axes: usize,
        alone: bool,
        receiver_for: &mut (dyn FnMut(usize) -> Receiver<'r> + Send),
    ) -> Result<()> {
        let shape = self.shape();
        let count: usize = shape.iter().product();
        if count == 0 {
            return Ok(());
        }
        let item_size = plan.widest_item();
        let inner: usize = shape[shape.len() - inner_axes..].iter().product();
        if let Some(rows) = self.rows {
            return self.read_row_blocks(plan, rows, receiver_for(count));
        }
        let from = self.selection.layout.clone().in_order(self.fortran);
        let block_items = match (from.is_ascending(), self.source.is_random()) {
            (true, _) => BLOCK / item_size,
            (false, true) => TRANSPOSE_BLOCK / 2 / item_size,
            (false, false) => count,
        }
        .max(inner);
        let threads = if alone { 1 } else { self.threads(item_size) };
        let job_items = if threads == 1 { count } else { block_items.max(JOB / item_size) };

        let receiver_for = Mutex::new(receiver_for);
        let mut jobs = Grid::slabs(from.shape(), job_items).regions().map(|region| -> Job<'_> {
            let from = from.narrow(&region);
            let mut receiver = lock(&receiver_for)(from.count());
            Box::new(move |source, scratch| {
                Grid::slabs(from.shape(), block_items).regions().try_for_each(|region| {
                    let from = from.narrow(&region);
                    let mut wire = std::mem::take(&mut scratch.wire);
                    let block = wire.reuse(from.count(), plan.output_size())?;
                    let to =
                        StridedMut::contiguous(block, &from.shape(), plan.output_size(), false);
                    load(source, scratch, plan, from.clone(), to)?;
                    scratch.wire = wire;
                    receiver(&scratch.wire, from.count())
                        .map_err(|failure| failure.at(|item| from.offset_of(item) as u64))
                })
            })
        });
        run_jobs(self.source, threads, &mut jobs)
    }

    fn read_row_blocks(
        &mut self,
        plan: &Plan,
        rows: &[usize],
        mut receiver: Receiver<'_>,
    ) -> Result<()> {
        let (mut shape, from) = (self.shape(), &self.selection.layout);
        let row_items: usize = shape[1..].iter().product();
        let rows_at_once = match self.source.is_random() && !self.fortran {
            true => (JOB / plan.widest_item() / row_items).max(1),
            false => rows.len(),
        };
        let mut wire = Buffer::default();
        for rows in rows.chunks(rows_at_once) {
            shape[0] = rows.len();
            let block = wire.reuse(rows.len() * row_items, plan.output_size())?;
            let to = StridedMut::contiguous(block, &shape, plan.output_size(), self.fortran);
            load_rows(self.source, plan, from, rows, to)?;
            receiver(block, rows.len() * row_items).map_err(|failure| {
                failure.at(|item| {
                    let mut index = crate::format::index_at(item as u64, &shape, self.fortran);
                    index[0] = rows[index[0]];
                    from.narrow(&index.iter().map(|&i| i..i + 1).collect::<Vec<_>>()).offset as u64
                })
            })?;
        }
        Ok(())
    }

    /// Fails unless the result has `wanted` axes.
    pub(crate) fn check_rank(shape: &[usize], wanted: Option<usize>) -> Result<()> {
        let Some(wanted) = wanted.filter(|&wanted| wanted != shape.len()) else { return Ok(()) };
        let (ndim, tuple) = (shape.len(), Tuple(shape));
        let advice =
            if ndim <= 6 { format!("`Array{ndim}` or `ArrayD`") } else { "`ArrayD`".into() };
        let error = error!(
            Shape,
            "found a {ndim}-d array of shape {tuple}, wanted {wanted}-d; use {advice}"
        );
        Err(error.with_cause(crate::error::Cause::Rank { wanted, found: shape.to_vec() }))
    }
}

/// Reads each of `rows` once, in rising order, wherever and however often it is wanted.
fn load_rows(
    source: &mut dyn Source,
    plan: &Plan,
    from: &Layout,
    rows: &[usize],
    mut to: StridedMut<'_>,
) -> Result<()> {
    if to.layout().count() == 0 {
        return Ok(());
    }
    let mut wanted: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
    wanted.sort_unstable();
    let mut region: Vec<_> = from.axes.iter().map(|axis| 0..axis.len).collect();
    let mut at = |row: usize| {
        region[0] = row..row + 1;
        region.clone()
    };
    let (mut scratch, mut repeated) = (Scratch::default(), Buffer::default());
    for same in wanted.chunk_by(|a, b| a.0 == b.0) {
        let row = from.narrow(&at(same[0].0));
        if let [(_, place)] = same {
            load(source, &mut scratch, plan, row, to.narrow(&at(*place)))?;
            continue;
        }
        let (shape, size) = (row.shape(), plan.output_size());
        let bytes = repeated.reuse(row.count(), size)?;
        load(source, &mut scratch, plan, row, StridedMut::contiguous(bytes, &shape, size, false))?;
        for &(_, place) in same {
            to.narrow(&at(place)).copy_from(&Strided::contiguous(bytes, &shape, size, false));
        }
    }
    Ok(())
}
