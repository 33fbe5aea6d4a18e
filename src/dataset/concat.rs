//! Shards joined along their first axis. Together they are one more source: the data of an array in
//! C order, as if it were in one file. So the engine reads it as it reads any other.

use std::io;
use std::sync::Arc;

use ndarray::SliceInfoElem;

use super::{Dataset, SharedSource};
use crate::engine::plan::{Plan, Rules};
use crate::engine::{Part, Selection};
use crate::error::{Error, Place, ReadNpyError, Result, error, shorten};
use crate::format::literal::Tuple;
use crate::format::{ByteOrder, Header};
use crate::npy::read::Query;
use crate::source::{DEFAULT_COST, ReadAt, Source, past_the_end};
use crate::sys::Buffer;
use crate::threads::{self, Threads};

/// An offset, and the memory that the bytes from there should fill.
type Target<'a> = (u64, &'a mut [u8]);

impl Dataset {
    /// Joins shards along their first axis: NumPy's `np.concatenate`, without reading anything.
    ///
    /// They may differ in byte order, memory order and container, and may be empty. Each gives what
    /// it has selected. The result has the byte order and the settings of the first. It never reads
    /// a member as a whole, so a CRC is checked only in large members that this crate deflated.
    ///
    /// # Errors
    ///
    /// If there is no shard, or one is 0-d or has another dtype or row shape than the first. The
    /// error names that shard.
    pub fn concat(shards: impl IntoIterator<Item = Self>) -> Result<Self, ReadNpyError> {
        join(shards.into_iter().collect()).map_err(ReadNpyError::from)
    }
}

fn join(datasets: Vec<Dataset>) -> Result<Dataset> {
    let first =
        datasets.first().ok_or_else(|| error!(Shape, "there must be at least one shard"))?.clone();
    let mut joined = Joined { shards: Vec::new(), len: 0, request_cost: 0 };
    let mut rows = 0usize;
    for (number, dataset) in datasets.into_iter().enumerate() {
        let place = dataset.query.place.clone();
        let blame = |error: Error| error.with_prefix(&format!("shard {number}: ")).at(&place);
        let shard = Shard::new(dataset, &first, joined.len).map_err(blame)?;
        rows = rows
            .checked_add(shard.dataset.len())
            .ok_or_else(|| error!(Shape, "the shards have too many rows"))?;
        joined.len = shard.end;
        if shard.end != shard.start {
            joined.request_cost = joined.request_cost.max(shard.source().bytes.request_cost());
            joined.shards.push(shard);
        }
    }
    let header =
        Header::checked(first.dtype().clone(), [&[rows], &first.shape()[1..]].concat(), false)?;
    let mut query = Query::new(header, 0, Place::default(), first.query.settings.clone());
    query.fortran = first.query.fortran;
    Ok(Dataset::new(Arc::new(joined), query))
}

struct Joined {
    /// The shards that are not empty.
    shards: Vec<Shard>,
    len: u64,
    request_cost: usize,
}

struct Shard {
    dataset: Dataset,
    /// Its place among the joined bytes.
    start: u64,
    end: u64,
    access: ShardAccess,
}

enum ShardAccess {
    /// The joined bytes lie in its source as they are, from this offset on.
    Direct(u64),
    /// They must be gathered, and go through this plan for their byte order.
    Gathered(Plan),
}

impl Shard {
    fn new(dataset: Dataset, first: &Dataset, start: u64) -> Result<Self> {
        let selection = dataset.query.selection()?;
        selection.row_count()?;
        // What was assumed for the first shard holds for the result, and so for every shard.
        let (dtype, wanted) =
            (&*first.query.settings.rules.interpret(dataset.dtype()), first.dtype());
        if dtype.with_byte_order(ByteOrder::NATIVE) != wanted.with_byte_order(ByteOrder::NATIVE) {
            let [found, wanted] = [dtype, wanted].map(|dtype| {
                dtype.ml_dtypes_name().map_or_else(|| shorten(dtype).to_string(), String::from)
            });
            return Err(error!(DType, "found dtype {found}, but the first shard has {wanted}"));
        }
        if dataset.shape()[1..] != first.shape()[1..] {
            let (found, wanted) = (Tuple(&dataset.shape()[1..]), Tuple(&first.shape()[1..]));
            return Err(error!(
                Shape,
                "found rows of shape {found}, but the first shard has {wanted}"
            ));
        }
        let layout = selection.layout()?;
        let access = if dtype == wanted && layout.is_contiguous(dtype.item_size(), false) {
            ShardAccess::Direct(layout.offset as u64)
        } else {
            ShardAccess::Gathered(Plan::new(dtype, wanted, &Rules::default(), &[])?)
        };
        let end = start.saturating_add(dataset.selected.data_len());
        Ok(Self { dataset, start, end, access })
    }

    fn source(&self) -> Source<'_> {
        self.dataset.source.source(self.dataset.query.settings.threads)
    }

    /// Converts an offset in the joined bytes to the offset that [`Self::fill`] takes.
    fn own_offset(&self, joined: u64) -> u64 {
        match self.access {
            ShardAccess::Direct(offset) => offset + (joined - self.start),
            ShardAccess::Gathered(_) => joined - self.start,
        }
    }

    /// Fills `targets`. With `may_defer`, it returns the indices of those that are still loading.
    fn fill(&self, targets: &mut [Target<'_>], may_defer: bool) -> Result<Vec<usize>> {
        let (query, source) = (&self.dataset.query, self.source());
        let mut fill = || {
            source.charge(&query.settings.budget, query.data_end(), 0)?;
            let mut deferred = None;
            match &self.access {
                ShardAccess::Gathered(plan) => self.gather(plan, query.selection()?, targets)?,
                ShardAccess::Direct(_) => {
                    deferred =
                        if may_defer { source.bytes.npy_fill_cached(targets)? } else { None };
                    if deferred.is_none() {
                        source.bytes.fill_ranges(targets)?;
                    }
                }
            }
            source.check_unchanged(|| targets.iter().map(|(_, bytes)| bytes.len() as u64).sum())?;
            Ok(deferred.unwrap_or_default())
        };
        fill().map_err(|error| query.explain(&source, error))
    }

    /// Fills `targets`, whose offsets count in the C order of `selection`, from the rows they touch.
    fn gather(&self, plan: &Plan, selection: &Selection, targets: &mut [Target<'_>]) -> Result<()> {
        const MAX_BYTES: u64 = 4 << 20;
        let (mut shape, item_size) = (selection.shape(), selection.dtype.item_size());
        let row_len = shape[1..].iter().product::<usize>() as u64 * item_size as u64;
        let mut pieces =
            targets.iter_mut().flat_map(|(offset, bytes)| split_at_rows(*offset, bytes, row_len));
        if row_len > MAX_BYTES && shape.len() > 1 {
            // A row this large is an array with rows of its own.
            return pieces.try_for_each(|(row, target)| {
                let mut slice = vec![SliceInfoElem::from(..); shape.len()];
                slice[0] = SliceInfoElem::Index(row as isize);
                self.gather(plan, &selection.slice(&slice)?, &mut [target])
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
            let mut part = Part::new(self.source(), selection, query.data_end(), &query.settings)?;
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

impl Joined {
    fn fill(&self, ranges: &mut [Target<'_>]) -> Result<()> {
        const MAX_WAITING_THREADS: usize = 64;
        let (numbers, mut targets): (Vec<usize>, Vec<Target<'_>>) =
            self.split(ranges)?.into_iter().unzip();
        let mut rest = &mut targets[..];
        let mut by_shard = numbers
            .chunk_by(usize::eq)
            .filter_map(|same| Some((&self.shards[same[0]], rest.split_off_mut(..same.len())?)));
        if self.request_cost > DEFAULT_COST {
            // Each shard waits for a server or inflates a chunk, so shards are read on several
            // threads.
            let threads = numbers.chunk_by(usize::eq).count().min(MAX_WAITING_THREADS);
            return threads::for_each(threads, &mut by_shard, &|(shard, targets), (): &mut ()| {
                shard.fill(targets, false).map(drop)
            });
        }
        // Start loading the uncached ranges of every shard before waiting for any of them.
        let may_defer = numbers.len() > 1;
        let mut loading = Vec::new();
        for (shard, targets) in by_shard {
            let deferred = shard.fill(targets, may_defer)?;
            loading.extend((!deferred.is_empty()).then_some((shard, targets, deferred)));
        }
        for (shard, targets, deferred) in loading {
            let source = shard.source();
            for number in deferred {
                let (offset, bytes) = &mut targets[number];
                source
                    .fill_at(bytes, *offset)
                    .map_err(|error| shard.dataset.query.explain(&source, error))?;
            }
        }
        Ok(())
    }

    /// Cuts `ranges` where shards end, and sorts the pieces by the number of their shard.
    fn split<'a>(&self, ranges: &'a mut [Target<'_>]) -> Result<Vec<(usize, Target<'a>)>> {
        let mut pieces = Vec::with_capacity(ranges.len());
        for (offset, bytes) in ranges {
            let (mut offset, mut rest) = (*offset, &mut **bytes);
            while !rest.is_empty() {
                let number = self.shards.partition_point(|shard| shard.end <= offset);
                let shard =
                    self.shards.get(number).ok_or_else(|| past_the_end(offset, rest.len()))?;
                let len = (shard.end - offset).min(rest.len() as u64);
                let piece;
                (piece, rest) = rest.split_at_mut(len as usize);
                pieces.push((number, (shard.own_offset(offset), piece)));
                offset += len;
            }
        }
        pieces.sort_unstable_by_key(|&(number, (offset, _))| (number, offset));
        Ok(pieces)
    }
}

impl ReadAt for Joined {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.fill_ranges(&mut [(offset, buffer)])
    }

    fn fill_ranges(&self, ranges: &mut [Target<'_>]) -> io::Result<()> {
        self.fill(ranges).map_err(Error::into_io)
    }

    fn request_cost(&self) -> usize {
        self.request_cost
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        // Expensive shards spread a large read over threads or connections themselves.
        (self.request_cost <= DEFAULT_COST).then(|| Box::new(self) as _)
    }
}

impl SharedSource for Joined {
    fn source(&self, _threads: Threads) -> Source<'_> {
        Source::random(self, self.len)
    }
}
