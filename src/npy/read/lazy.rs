//! Writing an array while it is being read.

use std::cell::RefCell;
use std::fmt;
use std::io::Write;

use super::reading::Reading;
use super::{Dataset, Input};
use crate::engine::plan::Plan;
use crate::engine::{Items, Values};
use crate::error::{Result, WriteNpyError};
use crate::geometry::Region;
use crate::npy::{WriteNpyExt, WriteOptions};

/// What a dataset has selected, to be read block by block while it is written somewhere else. This
/// converts, slices or compresses files that are larger than memory.
///
/// ```
/// use ndarray::s;
/// use ndnpy::{Cast, NpyReader, WriteOptions};
///
/// let rows = NpyReader::open("fixtures/example.npy")?.slice(s![..2, ..]).into_lazy();
/// let mut halves = Vec::new();
/// WriteOptions::new().dtype("f2".parse()?).cast(Cast::Round).write(&mut halves, &rows)?;
/// assert_eq!(halves.len(), 128 + 2 * 3 * 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LazyArray<I: ?Sized = dyn Input + Send + Sync> {
    reader: Dataset<I>,
    progress: Box<dyn Fn(u64) + Send + Sync>,
}

impl<I: ?Sized> LazyArray<I> {
    /// Calls `progress` after each block with the number of bytes that it had.
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }
}

impl<I: ?Sized> fmt::Debug for LazyArray<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LazyArray").field("reader", &self.reader).finish_non_exhaustive()
    }
}

impl<I: ?Sized> Dataset<I> {
    /// Makes something that can be written like an array, in its stored dtype, without being held
    /// in memory.
    pub fn into_lazy(self) -> LazyArray<I> {
        LazyArray { reader: self, progress: Box::new(drop) }
    }
}

impl<I: Input + ?Sized> WriteNpyExt for LazyArray<I> {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        self.reader.reading(|reading| offer_values(reading, &self.progress, consume))
    }
}

fn offer_values(
    reading: &Reading<'_>,
    progress: &dyn Fn(u64),
    consume: &mut dyn FnMut(Values<'_>) -> Result<()>,
) -> Result<()> {
    let query = reading.query;
    let (header, selection) = (query.selected_header()?, query.selection()?);
    // Disk space is about to be reserved for the array, so make sure that the source really holds
    // it.
    selection.layout().map_err(|error| error.at(&query.place))?;
    reading.check_reaches_end()?;
    let item_size = header.dtype().item_size();

    let mut begun = None;
    let mut pull = |region: &Region, fortran: bool, out: &mut [u8]| {
        // Only the first block tells which order the writer wants.
        let pass = match &begun {
            Some(pass) => pass,
            None => begun.insert(reading.begin_series(selection.is_ascending(fortran))?),
        };
        reading.read_region(pass, region, fortran, &mut |part| {
            let shape = part.shape();
            part.reserve(&shape, item_size)?;
            part.read_contiguous(&Plan::identity(item_size), &shape, out)
        })?;
        progress(out.len() as u64);
        Ok(())
    };
    consume(Values::unchanged(&header, Items::Pulled(RefCell::new(&mut pull))))?;
    let pass = begun.map_or_else(|| reading.begin_series(true), Ok)?;
    reading.end_series(&pass)
}
