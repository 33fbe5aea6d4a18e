//! One read: a selection of a source, on its way into memory that the caller provides.

use std::sync::{Arc, Mutex};

use super::TRANSPOSE_BLOCK;
use super::load::{JOB, Loader, ROWS_PER_JOB, Scratch, scattered_rows};
use super::plan::{CastFailure, Cells, Plan, Rules, Stated};
use super::positions::Positions;
use super::ranges::read_ranges;
use super::rows::load_sorted;
use super::select::Selection;
use crate::budget::Budget;
use crate::error::{Result, error};
use crate::format::literal::Tuple;
use crate::format::{DType, check_shape};
use crate::geometry::{Grid, Layout, Region};
use crate::source::{Access, Source};
use crate::sys::{Buffer, StridedMut};
use crate::threads::{self, Threads, lock};

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    pub rules: Rules,
    pub threads: Threads,
    pub budget: Budget,
    /// Present once the array has been unpickled.
    pub cells: Option<Arc<dyn Cells>>,
    /// Whether an instance of an unknown class keeps what was pickled.
    #[cfg(feature = "pickle")]
    pub keeps_state: bool,
    /// Present if the file may hold several pickles.
    #[cfg(feature = "pickle")]
    pub allowance: Option<Arc<crate::budget::Allowance>>,
}

impl ReadSettings {
    /// Makes the pickles that are read with these settings, or with a clone, share one default limit.
    pub fn share_pickle_allowance(&mut self) {
        #[cfg(feature = "pickle")]
        self.allowance.get_or_insert_default();
    }
}

/// Takes the next `count` items, which the plan has made.
pub(crate) type Receiver<'a> = Box<dyn FnMut(&[u8], usize) -> Result<(), CastFailure> + 'a>;

/// What a read will return, before any data has been touched.
pub struct Part<'a> {
    source: Source<'a>,
    dtype: &'a DType,
    layout: &'a Layout,
    /// Indices on the first axis, all in range, if only those are wanted.
    pub(crate) rows: Option<&'a [usize]>,
    /// Whether the result should be in Fortran order.
    pub(crate) fortran: bool,
    /// Where the array ends, which the source must reach.
    data_end: u64,
    pub(crate) settings: &'a ReadSettings,
}

impl std::fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Part").field("dtype", self.dtype).field("shape", &self.shape()).finish()
    }
}

impl<'a> Part<'a> {
    /// Fails for pickled data. Every read of items goes through here.
    #[inline]
    pub(crate) fn new(
        source: Source<'a>,
        selection: &'a Selection,
        data_end: u64,
        settings: &'a ReadSettings,
    ) -> Result<Self> {
        let (dtype, layout) = (&selection.dtype, selection.layout()?);
        Ok(Self { source, dtype, layout, rows: None, fortran: false, data_end, settings })
    }

    pub(crate) fn dtype(&self) -> &DType {
        self.dtype
    }

    /// The plan from the stored items to items of `to`.
    #[inline]
    pub(crate) fn plan(&self, to: &DType, stated: &[Stated]) -> Result<Plan> {
        match &self.settings.cells {
            Some(cells) => Plan::with_cells(self.dtype, to, &self.settings.rules, stated, cells),
            None => Plan::new(self.dtype, to, &self.settings.rules, stated),
        }
    }

    /// The dtype for a read that names none, and the plan to it. That is the stored dtype, except
    /// that unpickled objects get the one that holds their values.
    pub(crate) fn own_dtype(&self) -> Result<(DType, Plan)> {
        let Some(cells) = self.settings.cells.as_ref().filter(|_| self.dtype.has_objects()) else {
            return Ok((self.dtype.clone(), Plan::identity(self.dtype.item_size())));
        };
        let dtype =
            cells.plain_dtype(self.dtype, &self.read_stored()?, self.settings.rules.cast)?;
        self.plan(&dtype, &[]).map(|plan| (dtype, plan))
    }

    /// The items as they are stored, in the result's order.
    pub(crate) fn read_stored(&self) -> Result<Buffer> {
        let (shape, size) = (self.shape(), self.dtype.item_size());
        self.reserve(&shape, size)?;
        let mut items = Buffer::zeroed(shape.iter().product(), size)?;
        self.read_contiguous(&Plan::identity(size), &shape, &mut items)?;
        Ok(items)
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        let mut shape = self.layout.shape();
        if let Some(rows) = self.rows {
            shape[0] = rows.len();
        }
        shape
    }

    /// The bytes that the items take in the source.
    pub(crate) fn stored_len(&self) -> u64 {
        (self.positions().count() as u64).saturating_mul(self.dtype.item_size() as u64)
    }

    /// Whether the source has the items in C order.
    pub(crate) fn is_ascending(&self) -> bool {
        self.layout.is_ascending()
    }

    fn positions(&self) -> Positions<'a> {
        Positions::new(self.layout.clone(), self.rows)
    }

    fn loader<'p>(&'p self, plan: &'p Plan) -> Loader<'p> {
        Loader { source: self.source.bytes, is_random: self.source.is_random(), plan }
    }

    /// Checks that the source holds the array, and charges a result of this shape to the budget.
    /// Call this after checking the type and before allocating.
    pub(crate) fn reserve(&self, shape: &[usize], bytes_per_item: usize) -> Result<()> {
        self.source.check_reaches(self.data_end)?;
        check_shape(shape, bytes_per_item)?;
        let result_len = shape.iter().product::<usize>() as u64 * bytes_per_item as u64;
        // Only a compressed source charges for how far a read goes.
        let is_compressed = matches!(self.source.access, Access::Compressed { .. });
        let positions = is_compressed.then(|| self.positions());
        let end = positions
            .filter(|from| from.count() != 0)
            .map_or(0, |from| from.end(self.dtype.item_size()));
        self.source.charge(&self.settings.budget, end, result_len)
    }

    fn threads(&self, from: &Positions<'_>, item_size: usize) -> usize {
        let threads = self.settings.threads;
        let calls = scattered_rows(self.source.bytes, from) as u64;
        let for_bytes =
            threads.for_work((from.count() as u64).saturating_mul(item_size as u64), JOB);
        for_bytes.max(threads.for_work(calls, 2 * ROWS_PER_JOB))
    }

    /// Reads into contiguous memory of the result's shape and order.
    pub(crate) fn read_contiguous(
        &self,
        plan: &Plan,
        shape: &[usize],
        out: &mut [u8],
    ) -> Result<()> {
        let as_stored =
            plan.is_identity() && self.layout.is_contiguous(plan.input_size(), self.fortran);
        if as_stored && self.rows.is_none() && (1..JOB).contains(&out.len()) {
            return self.source.fill_at(out, self.layout.offset as u64);
        }
        self.read_into(plan, StridedMut::contiguous(out, shape, plan.output_size(), self.fortran))
    }

    pub(crate) fn read_into(&self, plan: &Plan, to: StridedMut<'_>) -> Result<()> {
        let from = self.positions();
        if let Some(quicker) = from.rows.and_then(|_| self.source.bytes.npy_for_rows()) {
            let part = Part { source: Source { bytes: &*quicker, ..self.source }, ..*self };
            return part.read_into(plan, to);
        }
        match from.rows.filter(|_| self.must_sort(&from)) {
            Some(rows) => load_sorted(self.loader(plan), &from, rows, to),
            None => {
                self.loader(plan).load_threaded(self.threads(&from, plan.widest_item()), from, to)
            }
        }
    }

    fn must_sort(&self, from: &Positions<'_>) -> bool {
        !self.source.is_random() && from.count() != 0 && !from.is_ascending()
    }

    /// Reads the stored bytes of the items that come at `positions` in C order.
    pub(crate) fn read_items(&self, positions: impl Iterator<Item = usize>) -> Result<Buffer> {
        let (from, size) = (self.positions(), self.dtype.item_size());
        let offsets = positions.map(|position| from.offset_of(position));
        let ranges: Vec<_> = offsets.map(|offset| offset..offset + size as u64).collect();
        self.reserve(&[ranges.len()], size)?;
        let mut items = Buffer::zeroed(ranges.len(), size)?;
        if size != 0 {
            read_ranges(self.source.bytes, &ranges, &mut items, &mut Buffer::default())?;
        }
        Ok(items)
    }

    /// Hands the items to receivers in the result's order, a block at a time. `receiver_for` is
    /// called with the number of items of each stretch in turn; with `single`, there is only one.
    /// No block divides the last `inner_axes` axes.
    pub(crate) fn read_blocks<'r>(
        &self,
        plan: &Plan,
        inner_axes: usize,
        single: bool,
        receiver_for: &mut (dyn FnMut(usize) -> Receiver<'r> + Send),
    ) -> Result<()> {
        let (shape, from) = (self.shape(), self.positions().in_order(self.fortran));
        if from.count() == 0 {
            return Ok(());
        }
        let (item_size, is_random) = (plan.widest_item(), self.source.is_random());
        let block_items = if !is_random && !from.is_ascending() {
            from.count()
        } else if from.layout.is_ascending() {
            self.loader(plan).block_size(&from) / item_size
        } else {
            TRANSPOSE_BLOCK / 2 / item_size
        };
        let block_items = block_items.max(shape[shape.len() - inner_axes..].iter().product());
        let sorts = self.must_sort(&from);

        let read = |loader: Loader<'_>,
                    from: Positions<'_>,
                    mut receiver: Receiver<'_>,
                    memory: &mut (Scratch, Buffer)| {
            let (scratch, block) = memory;
            Grid::slabs(from.shape(), block_items).regions().try_for_each(|region| {
                let from = from.narrow(&region);
                let block = block.reuse(from.count(), plan.output_size())?;
                let to = StridedMut::contiguous(block, &from.shape(), plan.output_size(), false);
                match from.rows.filter(|_| sorts) {
                    Some(rows) => load_sorted(loader, &from, rows, to)?,
                    None => loader.load(scratch, from.clone(), to)?,
                }
                receiver(block, from.count())
                    .map_err(|failure| failure.at(|item| from.offset_of(item)))
            })
        };
        let threads = if single { 1 } else { self.threads(&from, item_size) };
        let shared = if threads > 1 { self.source.bytes.for_threads() } else { None };
        let Some(source) = shared.as_deref() else {
            let receiver = receiver_for(from.count());
            return read(self.loader(plan), from, receiver, &mut Default::default());
        };
        // Stretches must get their receivers in order, so that happens as each is handed out.
        let receiver_for = Mutex::new(receiver_for);
        let stretches = Grid::slabs(from.shape(), block_items.max(JOB / item_size)).regions();
        let mut jobs = stretches.map(|region: Region| {
            let from = from.narrow(&region);
            let receiver = lock(&receiver_for)(from.count());
            (from, receiver)
        });
        threads::for_each(threads, &mut jobs, &|(from, receiver), memory| {
            read(Loader { source, is_random, plan }, from, receiver, memory)
        })
    }

    /// Fails unless the result has `wanted` axes.
    pub(crate) fn check_rank(shape: &[usize], wanted: Option<usize>) -> Result<()> {
        let Some(wanted) = wanted.filter(|&wanted| wanted != shape.len()) else { return Ok(()) };
        let (ndim, tuple) = (shape.len(), Tuple(shape));
        let advice =
            if ndim <= 6 { format!("`Array{ndim}` or `ArrayD`") } else { "`ArrayD`".into() };
        let error = error!(
            Rank,
            "found a {ndim}-d array of shape {tuple}, wanted {wanted}-d; use {advice}"
        );
        Err(error.with_rank(wanted, shape))
    }
}
