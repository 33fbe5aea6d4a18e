//! Writing an array while it is being read.

use std::cell::RefCell;
use std::fmt;
use std::io::{Read, Write};
use std::sync::Mutex;

use super::query::Wanted;
use super::{NpyReader, WriteNpyExt, WriteOptions};
use crate::engine::plan::Plan;
use crate::engine::threads::lock;
use crate::engine::{Items, Values};
use crate::error::{Result, WriteNpyError};
use crate::geometry::Region;

/// What a reader has selected, to be read block by block while it is written somewhere else. This
/// converts, slices or packs files that are larger than memory.
///
/// ```
/// use ndarray::s;
/// use ndnpy::{Cast, NpyReader, WriteOptions};
///
/// let rows = NpyReader::open("fixtures/example.npy")?.slice(s![..2, ..]).into_lazy();
/// let mut halves = Vec::new();
/// WriteOptions::new().dtype("f2".parse()?).cast(Cast::Lossy).write(&mut halves, &rows)?;
/// assert_eq!(halves.len(), 128 + 2 * 3 * 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LazyArray<R> {
    reader: Mutex<NpyReader<R>>,
    progress: Box<dyn Fn(u64) + Send + Sync>,
}

impl<R> LazyArray<R> {
    /// Calls `progress` after each block with the number of bytes that it had.
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }
}

impl<R> fmt::Debug for LazyArray<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LazyArray").field("reader", &self.reader).finish_non_exhaustive()
    }
}

impl<R: Read> NpyReader<R> {
    /// Makes something that can be written like an array, in its stored dtype, without being held
    /// in memory.
    pub fn into_lazy(self) -> LazyArray<R> {
        LazyArray { reader: Mutex::new(self), progress: Box::new(drop) }
    }
}

impl<R: Read> WriteNpyExt for LazyArray<R> {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        let NpyReader { input, query } = &mut *lock(&self.reader);
        let source = input.source();
        let header = query.selected_header()?;
        Plan::refuse_objects(query.header.dtype()).map_err(|error| error.at(&query.place))?;
        // Disk space is about to be reserved for it.
        source.check_reaches(query.data_end()).map_err(|error| query.explain(error))?;
        let item_size = header.dtype().item_size();

        let mut begun = false;
        let mut pull = |region: &Region, fortran: bool, out: &mut [u8]| {
            // Only the first block tells which order the writer wants.
            if !std::mem::replace(&mut begun, true) {
                let rises = query.blocks(1, fortran)?.1;
                query.begin_series(source, rises)?;
            }
            query.read(source, Wanted::Region(region, fortran), &mut |part| {
                let shape = part.shape();
                part.admit(&shape, item_size)?;
                part.read_packed(&Plan::identity(item_size), &shape, out)
            })?;
            (self.progress)(out.len() as u64);
            Ok(())
        };
        consume(Values::unchanged(&header, Items::Pulled(RefCell::new(&mut pull))))?;
        query.end_series(source)
    }
}
