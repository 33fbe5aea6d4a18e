//! Reading a stored member, and finding its CRC from pieces that come in any order.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::backing::ReadAt;
use super::directory::Extent;
use super::join_crcs;
use crate::engine::BLOCK;
use crate::engine::threads::lock;
use crate::error::Result;

/// Clones share one tally.
#[derive(Clone, Default)]
pub(super) struct Stored {
    tally: Option<Arc<Mutex<Tally>>>,
}

/// A CRC is linear: that of the whole is the XOR of those of its pieces, each moved up by the
/// bytes that follow it. So threads can add pieces while these are still in their cache.
#[derive(Default)]
struct Tally {
    crc: u32,
    bytes: u64,
    span: Option<Range<u64>>,
}

impl Stored {
    pub fn start_checksum(&mut self, extent: &Extent) {
        self.tally = extent.cached.is_none().then(Arc::default);
    }

    pub fn is_checksumming(&self) -> bool {
        self.tally.is_some()
    }

    pub fn read_at(
        &self,
        archive: &dyn ReadAt,
        extent: &Extent,
        offset: u64,
        buf: &mut [u8],
    ) -> Result<()> {
        let Some(tally) = &self.tally else { return extent.read_at(archive, offset, buf) };
        let mut hasher = crc32fast::Hasher::new();
        let mut end = offset;
        for block in buf.chunks_mut(BLOCK) {
            extent.read_at(archive, end, block)?;
            hasher.update(block);
            end += block.len() as u64;
        }
        let moved_up = join_crcs(hasher.finalize(), 0, extent.len - end);
        let mut tally = lock(tally);
        tally.crc ^= moved_up;
        tally.bytes += end - offset;
        tally.span = Some(
            tally.span.take().map_or(offset..end, |span| span.start.min(offset)..span.end.max(end)),
        );
        Ok(())
    }

    pub fn verify(&mut self, archive: &dyn ReadAt, extent: &Extent) -> Result<()> {
        let tally =
            self.tally.take().map(|tally| std::mem::take(&mut *lock(&tally))).unwrap_or_default();
        if let Some(span) = tally.span.filter(|span| span.end - span.start == tally.bytes) {
            let header =
                join_crcs(crc_of(archive, extent, 0..span.start)?, 0, extent.len - span.start);
            if header ^ tally.crc ^ crc_of(archive, extent, span.end..extent.len)? == extent.crc {
                return Ok(());
            }
        }
        // The reads left gaps or overlapped, as for one field; or else this finds the damage too.
        extent.check_crc(crc_of(archive, extent, 0..extent.len)?)
    }
}

fn crc_of(archive: &dyn ReadAt, extent: &Extent, range: Range<u64>) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    let mut block = Vec::new();
    for offset in range.clone().step_by(BLOCK) {
        block.resize((range.end - offset).min(BLOCK as u64) as usize, 0);
        extent.read_at(archive, offset, &mut block)?;
        hasher.update(&block);
    }
    Ok(hasher.finalize())
}
