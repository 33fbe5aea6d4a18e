//! Where bytes come from: [`ReadAt`], streams, and the layers that wrap one source in another.

#[cfg(feature = "npz")]
mod checksum;
#[cfg(feature = "compressed_npz")]
mod gzip;
#[cfg(feature = "mmap")]
mod mapped;
mod open_file;
mod pooled_file;
mod read_at;
mod seekable;
mod spool;
mod stream;
mod window;

use std::sync::atomic::{AtomicU64, Ordering};

#[cfg(feature = "npz")]
pub(crate) use checksum::{Checksum, join_crcs};
#[cfg(feature = "compressed_npz")]
pub(crate) use gzip::{Gunzip, is_gzip};
pub(crate) use pooled_file::PooledFile;
#[cfg(any(feature = "mmap", all(feature = "npz", feature = "pickle")))]
pub(crate) use pooled_file::open_regular;
pub use read_at::ReadAt;
#[cfg(feature = "npz")]
pub(crate) use read_at::forward;
pub(crate) use read_at::{DEFAULT_COST, FILE_COST, block_size, past_the_end};
pub(crate) use seekable::Seekable;
pub(crate) use spool::{SharedSpool, spool};
pub(crate) use stream::{Forward, ReadOnce, Stream, StreamState};
#[cfg(feature = "npz")]
pub(crate) use window::SharedBytes;
pub use window::Window;

use crate::budget::Budget;
use crate::error::{Error, Result, error};

/// The bytes worked on at once, so that they stay in the cache from one step to the next.
pub(crate) const BLOCK: usize = 256 << 10;

/// The bytes of an NPY file, and what a read must know about them.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub bytes: &'a dyn ReadAt,
    pub access: Access<'a>,
    /// The CRC of all the bytes, for an archive member.
    #[cfg(feature = "npz")]
    pub crc: Option<u32>,
    /// Whether `bytes` checks each read by itself, with the CRCs of its parts.
    #[cfg(feature = "npz")]
    pub checks_reads: bool,
    /// A source of the caller's that lies under `bytes`, and its size when it was opened.
    pub watched: Option<(&'a dyn ReadAt, u64)>,
}

/// In what order a source can be read.
#[derive(Clone, Copy)]
pub(crate) enum Access<'a> {
    /// In any order. `len` is the size when it was opened.
    Random { len: u64 },
    /// Best in ascending order, since the bytes before an offset may have to be inflated too.
    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    Compressed {
        len: u64,
        #[cfg_attr(not(feature = "pickle"), allow(dead_code))]
        compressed_len: u64,
        /// How far the bytes have been charged to the budget.
        charged: &'a AtomicU64,
    },
    /// Only in ascending order, and once.
    Stream(&'a dyn Forward),
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a dyn ReadAt, access: Access<'a>) -> Self {
        Self {
            bytes,
            access,
            #[cfg(feature = "npz")]
            crc: None,
            #[cfg(feature = "npz")]
            checks_reads: false,
            watched: None,
        }
    }

    pub fn random(bytes: &'a dyn ReadAt, len: u64) -> Self {
        Self::new(bytes, Access::Random { len })
    }

    /// A source of the caller's, which must keep the size `len`.
    pub fn watched(bytes: &'a dyn ReadAt, len: u64) -> Self {
        Self { watched: Some((bytes, len)), ..Self::random(bytes, len) }
    }

    pub fn is_random(&self) -> bool {
        matches!(self.access, Access::Random { .. })
    }

    /// The size when it was opened, which a stream does not know.
    pub fn len(&self) -> Option<u64> {
        match self.access {
            Access::Random { len } | Access::Compressed { len, .. } => Some(len),
            Access::Stream(_) => None,
        }
    }

    pub fn fill_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        Ok(self.bytes.fill_at(buffer, offset)?)
    }

    /// Fails with [`Error::ended_at`] if the input is known to end before `end`.
    pub fn check_reaches(&self, end: u64) -> Result<()> {
        match self.access {
            Access::Stream(stream) => stream.look_ahead(end),
            Access::Random { len } | Access::Compressed { len, .. } if len >= end => Ok(()),
            // A file that is still being written may have grown.
            _ => match self.bytes.size()? {
                len if len >= end => Ok(()),
                len => Err(Error::ended_at(len)),
            },
        }
    }

    /// Charges a read that stops before `end`, and whose result takes `result_len` bytes. Bytes that
    /// must be inflated count too, but not a second time as part of the result.
    pub fn charge(&self, budget: &Budget, end: u64, result_len: u64) -> Result<()> {
        let Access::Compressed { len, charged, .. } = self.access else {
            return budget.spend(result_len);
        };
        let end = end.min(len);
        budget.spend(end.saturating_sub(charged.load(Ordering::Relaxed)).max(result_len))?;
        charged.fetch_max(end, Ordering::Relaxed);
        Ok(())
    }

    /// Leaves a stream at `end`, where whatever follows the array begins.
    pub fn skip_to(&self, end: u64) -> Result<()> {
        match self.access {
            Access::Stream(stream) => stream.skip_to(end),
            _ => Ok(()),
        }
    }

    /// Reads a stream to its end, if it has a checksum there.
    pub fn check_rest(&self) -> Result<()> {
        match self.access {
            Access::Stream(stream) => stream.check_rest(),
            _ => Ok(()),
        }
    }

    /// Fails if the caller's source has changed its size, after a read of `read_len()` bytes.
    ///
    /// Asking for the size is one more request, so it is skipped after a small read from a large
    /// source whose requests are expensive.
    pub fn check_unchanged(&self, read_len: impl FnOnce() -> u64) -> Result<()> {
        let Some((source, opened_len)) = self.watched else { return Ok(()) };
        let cost = source.request_cost();
        let large = (cost as u64).saturating_mul(16);
        if cost > FILE_COST && opened_len > large && read_len() < large {
            return Ok(());
        }
        match source.size()? {
            len if len == opened_len => Ok(()),
            len => Err(error!(
                Io,
                "the source changed its size from {opened_len} to {len} bytes; open it again"
            )),
        }
    }
}
