//! How our deflate streams are cut into chunks that threads can work on, and finding them again.
//!
//! Each chunk holds [`CHUNK`] bytes of the member, refers to nothing before it, and ends with an
//! empty stored block. Each but the first starts with one too. To any inflater, the chunks and a
//! last empty block are one ordinary stream.

use std::sync::OnceLock;

use memchr::memmem::Finder;

use super::backing::ReadAt;
use super::directory::Extent;
use crate::error::Result;

pub(super) const CHUNK: usize = 1 << 20;
pub(super) const EMPTY_STORED_BLOCK: [u8; 5] = [0, 0, 0, 0xff, 0xff];
pub(super) const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];
/// Where two chunks meet. The first four bytes alone would often occur by chance.
const SEAM: [u8; 9] = [0, 0, 0xff, 0xff, 0, 0, 0, 0xff, 0xff];
/// Deflate adds at most an eighth to data that it cannot shrink.
pub(super) const MAX_PACKED: usize = CHUNK + CHUNK / 4;

/// Where the chunks of a member seem to start. This is a hint until each has been inflated.
pub(super) struct Chunks {
    /// One for each chunk, and then the end.
    pub bounds: Vec<u64>,
    /// The CRC of each chunk that has been inflated to its end and found to be one.
    pub crcs: Vec<OnceLock<u32>>,
}

impl Chunks {
    /// `None` if the seams do not suit the member's length. A stream from another writer shows
    /// that within its first megabytes.
    pub fn find(archive: &dyn ReadAt, extent: &Extent) -> Result<Option<Self>> {
        const WINDOW: usize = 128 << 10;
        let count = extent.len.div_ceil(CHUNK as u64) as usize;
        let finder = Finder::new(&SEAM);
        let (mut bounds, mut window) = (vec![0], Vec::new());
        for offset in (0..extent.packed_len).step_by(WINDOW) {
            if bounds.len() > count
                || offset.saturating_sub(bounds[bounds.len() - 1]) > MAX_PACKED as u64
            {
                return Ok(None);
            }
            window.resize(
                (extent.packed_len - offset).min((WINDOW + SEAM.len() - 1) as u64) as usize,
                0,
            );
            extent.read_at(archive, offset, &mut window)?;
            bounds.extend(finder.find_iter(&window).map(|at| offset + (at + SEAM.len()) as u64));
        }
        let suits = bounds.len() == count && bounds.is_sorted();
        bounds.push(extent.packed_len);
        Ok(suits.then(|| Self { bounds, crcs: vec![OnceLock::new(); count] }))
    }
}
