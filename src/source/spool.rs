//! A copy of a source that can only be read forwards, for reads in another order.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{BLOCK, ReadAt, Window};
use crate::error::{Error, Result};
use crate::sys::{self, CacheLock, Plain};

/// Copies `range` of `source` to the same offsets of a new source: into memory if it is small, and
/// otherwise into a temporary file.
pub(crate) fn spool(
    source: &dyn ReadAt,
    range: Range<u64>,
) -> Result<Box<dyn ReadAt + Send + Sync>> {
    const MAX_IN_MEMORY: u64 = 16 << 20;
    if range.end <= MAX_IN_MEMORY {
        let bytes: Vec<u8> = Plain::NUMBER.build(range.end as usize, |bytes| {
            Ok(source.fill_at(&mut bytes[range.start as usize..], range.start)?)
        })?;
        return Ok(Box::new(bytes));
    }
    let file = sys::scratch_file().map_err(explain)?;
    copy(source, range, &file, 0)?;
    Ok(Box::new(file))
}

/// One temporary file for the copies of many sources.
#[derive(Default)]
pub(crate) struct SharedSpool(CacheLock<Option<SpoolFile>>);

struct SpoolFile {
    file: Arc<File>,
    taken: u64,
    /// The process that may add to it. Forked children would write over each other's copies.
    owner: u32,
}

impl SharedSpool {
    /// As [`spool`], into a new part of the file.
    pub fn add(&self, source: &dyn ReadAt, range: Range<u64>) -> Result<Window<Arc<File>>> {
        let (file, start) = {
            // WebAssembly has no process ID, and no forks.
            let (mut slot, owner) =
                (self.0.lock(), if cfg!(unix) { std::process::id() } else { 0 });
            let spool = match slot.take().filter(|spool| spool.owner == owner) {
                Some(spool) => slot.insert(spool),
                None => slot.insert(SpoolFile {
                    file: Arc::new(sys::scratch_file().map_err(explain)?),
                    taken: 0,
                    owner,
                }),
            };
            spool.taken += range.end;
            (spool.file.clone(), spool.taken - range.end)
        };
        copy(source, range.clone(), &file, start)?;
        Ok(Window::over(file, start, range.end))
    }
}

fn copy(source: &dyn ReadAt, range: Range<u64>, file: &File, shift: u64) -> Result<()> {
    let mut block = vec![0; BLOCK];
    for offset in range.clone().step_by(BLOCK) {
        let block = &mut block[..(range.end - offset).min(BLOCK as u64) as usize];
        source.fill_at(block, offset)?;
        sys::file::write_at(file, shift + offset, block).map_err(explain)?;
    }
    Ok(())
}

fn explain(error: io::Error) -> Error {
    let why = "this order of reading needs a temporary copy of the data, which failed";
    Error::explain_io(error, format_args!("{why}"))
}
