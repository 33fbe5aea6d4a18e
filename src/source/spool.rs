//! A copy of a source that can only be read forwards, for reads in another order.

use std::ops::Range;

use super::{BLOCK, ReadAt};
use crate::error::{Error, Result};
use crate::sys::{self, Plain};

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
    let explain = |error| {
        let why = "this order of reading needs a temporary copy of the data, which failed";
        Error::explain_io(error, format_args!("{why}"))
    };
    let file = sys::scratch_file().map_err(explain)?;
    let mut block = vec![0; BLOCK];
    for offset in range.clone().step_by(BLOCK) {
        let block = &mut block[..(range.end - offset).min(BLOCK as u64) as usize];
        source.fill_at(block, offset)?;
        sys::file::write_at(&file, offset, block).map_err(explain)?;
    }
    Ok(Box::new(file))
}
