//! The write loop: gather a block, run the plan, and hand the result to a sink.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;

use super::TRANSPOSE_BLOCK;
use super::plan::{Cast, Plan, Rules, Stated};
use crate::error::{Result, error, shorten};
use crate::format::{ByteOrder, DType, Header, index_at};
use crate::geometry::{Grid, Region};
use crate::source::BLOCK;
use crate::sys::{Buffer, Strided, StridedMut};
use crate::threads::{Maker, Threads, in_order};

/// Where the bytes of an NPY file go.
pub(crate) trait Sink {
    /// Announces how many bytes will come: first those of the header, and then those of the data.
    fn reserve(&mut self, header_len: usize, data_len: u64) -> Result<()>;

    fn put(&mut self, bytes: &[u8]) -> Result<()>;
}

/// Fills a buffer with a region of an array, in Fortran order if the flag is set.
type Encode<'a> = dyn Fn(&Region, bool, &mut [u8]) -> Result<()> + Sync + 'a;
/// The same, for a reader, which one thread calls with the regions in order.
type Pull<'a> = dyn FnMut(&Region, bool, &mut [u8]) -> Result<()> + 'a;

/// How to get at the items of an array.
pub(crate) enum Items<'a> {
    /// Their memory already holds the bytes to write.
    Plain(Strided<'a>),
    /// They must be encoded, which any thread can do.
    Encoded(&'a Encode<'a>),
    /// They come from a reader, in order.
    Pulled(RefCell<&'a mut Pull<'a>>),
    /// They are objects, and this is their pickle.
    Pickled(&'a [u8]),
}

/// An array with its type erased: a function that hands the values to a consumer.
pub(crate) type Produce<'a> = &'a dyn Fn(&mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()>;

/// The items of an array and their dtype, before anything is decided about how to store them.
pub struct Values<'a> {
    /// The dtype in which `items` come, and the array's shape and order.
    pub(crate) header: Cow<'a, Header>,
    /// The dtype to store, if it is another.
    pub(crate) stored: Option<DType>,
    pub(crate) stated: Vec<Stated>,
    pub(crate) items: Items<'a>,
}

impl fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.header.fmt(f)
    }
}

impl<'a> Values<'a> {
    /// Items that are stored as they are.
    pub(crate) fn unchanged(header: &'a Header, items: Items<'a>) -> Self {
        Self { header: Cow::Borrowed(header), stored: None, stated: Vec::new(), items }
    }

    /// Writes a whole NPY file. This is the only way for a pickle, which has no [`Output`], since
    /// nothing can convert it or add to it.
    pub(crate) fn write_file(self, settings: &WriteSettings, sink: &mut dyn Sink) -> Result<()> {
        let Items::Pickled(pickle) = self.items else {
            return Output::new(self, settings)?.write_file(sink);
        };
        if settings.dtype.is_some() || settings.byte_order.is_some() || settings.fortran.is_some() {
            return Err(error!(
                DType,
                "objects are pickled as they are, in no other dtype or order"
            ));
        }
        let header = self.header.encode()?;
        sink.reserve(header.len(), pickle.len() as u64)?;
        sink.put(&header)?;
        sink.put(pickle)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct WriteSettings {
    pub dtype: Option<DType>,
    pub byte_order: Option<ByteOrder>,
    pub fortran: Option<bool>,
    pub rules: Rules,
    pub threads: Threads,
}

impl Default for WriteSettings {
    fn default() -> Self {
        let rules = Rules { cast: Cast::Checked, writing: true, ..Rules::default() };
        Self { dtype: None, byte_order: None, fortran: None, rules, threads: Threads::default() }
    }
}

impl WriteSettings {
    /// The dtype to store for items that would otherwise be stored as `own`.
    pub fn dtype_for(&self, own: &DType) -> DType {
        let dtype = self.dtype.as_ref().unwrap_or(own);
        self.byte_order.map_or_else(|| dtype.clone(), |order| dtype.with_byte_order(order))
    }
}

/// An array that is ready to write. Its header and cast are fixed; a value can still fail the cast.
pub(crate) struct Output<'a> {
    pub header: Header,
    plan: Plan,
    items: Items<'a>,
    threads: Threads,
}

impl<'a> Output<'a> {
    pub fn new(values: Values<'a>, settings: &WriteSettings) -> Result<Self> {
        let own = &values.header;
        let dtype = settings.dtype_for(values.stored.as_ref().unwrap_or(own.dtype()));
        if dtype.subarray().is_some() {
            return Err(error!(
                DType,
                "{} is a subarray, which only a field can be",
                shorten(dtype)
            ));
        }
        let plan = Plan::new(own.dtype(), &dtype, &settings.rules, &values.stated)?;
        let fortran = settings.fortran.unwrap_or(own.fortran_order());
        let header = Header::checked(dtype, own.shape().to_vec(), fortran)?;
        Ok(Self { header, plan, items: values.items, threads: settings.threads })
    }

    /// Writes a whole NPY file.
    pub fn write_file(self, sink: &mut dyn Sink) -> Result<()> {
        let header = self.header.encode()?;
        sink.reserve(header.len(), self.header.data_len())?;
        sink.put(&header)?;
        self.write_data(&mut |bytes| sink.put(bytes))
    }

    pub fn write_data(self, put: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Self { header, plan, items, threads } = self;
        if header.is_empty() {
            return Ok(());
        }
        let fortran = header.fortran_order();
        let mut shape = header.shape().to_vec();
        if fortran {
            shape.reverse();
        }
        let original = |region: &Region| -> Region {
            if fortran { region.iter().rev().cloned().collect() } else { region.clone() }
        };
        let threads =
            threads.for_work(header.item_count() as u64 * plan.widest_item() as u64, 16 * BLOCK);
        let blocks = |bytes: usize| {
            let grid = Grid::slabs(shape.clone(), bytes / plan.widest_item());
            Blocks { grid, header: &header, plan: &plan }
        };
        match items {
            Items::Pickled(pickle) => put(pickle),
            Items::Plain(items) => {
                let items = items.in_order(fortran);
                if let Some(bytes) = items.as_bytes().filter(|_| plan.is_identity()) {
                    return put(bytes);
                }
                let size = gather_block(&items, &plan);
                let blocks = blocks(size);
                let new_maker = || -> Maker<'_> {
                    let (mut input, blocks, items) = (Buffer::default(), &blocks, &items);
                    Box::new(move |number, out| blocks.gather(number, items, &mut input, out))
                };
                let depth = if size > TRANSPOSE_BLOCK / 2 { 1 } else { 2 };
                in_order(blocks.grid.count(), threads, depth, &new_maker, put)
            }
            Items::Encoded(encode) => {
                let blocks = blocks(4 * BLOCK);
                let new_maker = || -> Maker<'_> {
                    let (mut input, blocks) = (Buffer::default(), &blocks);
                    let mut fill = move |region: &Region, out: &mut [u8]| {
                        encode(&original(region), fortran, out)
                    };
                    Box::new(move |number, out| blocks.fill(number, &mut fill, &mut input, out))
                };
                in_order(blocks.grid.count(), threads, 2, &new_maker, put)
            }
            Items::Pulled(pull) => {
                let (blocks, pull) = (blocks(TRANSPOSE_BLOCK / 2), pull.into_inner());
                let mut fill =
                    |region: &Region, out: &mut [u8]| pull(&original(region), fortran, out);
                let (mut input, mut out) = (Buffer::default(), Buffer::default());
                (0..blocks.grid.count()).try_for_each(|number| {
                    blocks.fill(number, &mut fill, &mut input, &mut out)?;
                    put(&out)
                })
            }
        }
    }
}

/// Chooses how many bytes to gather at once. When the order changes, a block should be large enough
/// to use all of each cache line that it touches, or the next block would load that line again.
fn gather_block(items: &Strided<'_>, plan: &Plan) -> usize {
    const CACHE_LINE: usize = 64;
    let axes = &items.layout().axes;
    let moving = (0..axes.len()).rev().filter(|&axis| axes[axis].len > 1 && axes[axis].stride != 0);
    let densest = moving.min_by_key(|&axis| axes[axis].stride.unsigned_abs()).unwrap_or(0);
    let per_line = (CACHE_LINE / plan.input_size().max(1)).max(1);
    let wanted = axes.iter().skip(densest + 1).fold(per_line, |n, axis| n.saturating_mul(axis.len));
    let limit = if plan.is_identity() { TRANSPOSE_BLOCK } else { TRANSPOSE_BLOCK / 2 };
    wanted.saturating_mul(plan.widest_item()).clamp(4 * BLOCK, limit)
}

/// The blocks of an array in the order of its file.
struct Blocks<'a> {
    grid: Grid,
    header: &'a Header,
    plan: &'a Plan,
}

impl Blocks<'_> {
    fn gather(
        &self,
        number: usize,
        items: &Strided<'_>,
        input: &mut Buffer,
        out: &mut Buffer,
    ) -> Result<()> {
        let region = self.grid.region(number);
        let block = items.narrow(&region);
        if let Some(bytes) = block.as_bytes() {
            return self.convert(&region, bytes, out);
        }
        let mut fill = |_: &Region, out: &mut [u8]| {
            let shape = block.layout().shape();
            StridedMut::contiguous(out, &shape, self.plan.input_size(), false).copy_from(&block);
            Ok(())
        };
        self.fill(number, &mut fill, input, out)
    }

    fn fill(
        &self,
        number: usize,
        fill: &mut dyn FnMut(&Region, &mut [u8]) -> Result<()>,
        input: &mut Buffer,
        out: &mut Buffer,
    ) -> Result<()> {
        let region = self.grid.region(number);
        let count = region.iter().map(|range| range.len()).product();
        let first = if self.plan.is_identity() { &mut *out } else { &mut *input };
        fill(&region, first.reuse(count, self.plan.input_size())?)?;
        if self.plan.is_identity() { Ok(()) } else { self.convert(&region, input, out) }
    }

    fn convert(&self, region: &Region, input: &[u8], out: &mut Buffer) -> Result<()> {
        let count = region.iter().map(|range| range.len()).product();
        self.plan.run(input, out.reuse(count, self.plan.output_size())?, count).map_err(|failure| {
            let starts = region.iter().zip(self.grid.shape());
            let first = starts.fold(0, |first, (range, len)| first * len + range.start);
            let error = failure.at(|item| (first + item) as u64);
            error.locate(|at| index_at(at, self.header.shape(), self.header.fortran_order()))
        })
    }
}
