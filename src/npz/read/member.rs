//! One member of an archive as a source, so that it can do all that a file can.

use std::fmt;
use std::io::{self, Read, Seek};
#[cfg(feature = "compressed_npz")]
use std::sync::atomic::AtomicU64;

use super::directory::Directory;
use super::storage::Storage;
use super::unpacked::Unpacked;
use crate::budget::Budget;
#[cfg(feature = "compressed_npz")]
use crate::deflate::{Index, Inflated};
use crate::error::{Hint, Place, Result, error};
use crate::npy::read::{Input, Visit};
#[cfg(feature = "compressed_npz")]
use crate::npz::records::INDEX_ID;
use crate::npz::records::{
    BZIP2, DEFLATE64, DEFLATED, ENCRYPTED, Entry, LZMA, STORED, XZ, ZSTANDARD,
};
#[cfg(feature = "compressed_npz")]
use crate::source::Access;
use crate::source::{Checksum, ReadAt, Source, Window};
use crate::threads::Threads;

/// The uncompressed bytes of a member of the archive `S`.
pub(super) struct MemberSource<S> {
    bytes: Layers<S>,
    crc: u32,
}

enum Layers<S> {
    Stored(Window<S>),
    Packed(Box<Unpacked<S>>),
    #[cfg(feature = "compressed_npz")]
    Deflated {
        inflated: Box<Inflated<Window<S>>>,
        compressed_len: u64,
        charged: AtomicU64,
    },
}

impl<S: ReadAt> MemberSource<S> {
    pub fn open(
        archive: S,
        directory: &Directory,
        entry: &Entry<'_>,
        budget: &Budget,
    ) -> Result<Self> {
        check_readable(entry)?;
        Ok(Self::new(directory.locate(archive, entry)?, entry, budget))
    }

    /// `window` has the bytes of a member that [`check_readable`] has passed.
    pub fn new(window: Window<S>, entry: &Entry<'_>, budget: &Budget) -> Self {
        let bytes = match entry.method {
            STORED => Layers::Stored(window),
            #[cfg(feature = "compressed_npz")]
            DEFLATED => {
                let Entry { len, compressed_len, crc, .. } = *entry;
                let index = entry
                    .extra_field(INDEX_ID)
                    .and_then(|bytes| Index::parse(bytes, len, compressed_len, crc));
                let inflated = Box::new(Inflated::new(window, compressed_len, len, index));
                Layers::Deflated { inflated, compressed_len, charged: AtomicU64::new(0) }
            }
            _ => Layers::Packed(Box::new(Unpacked::new(window, entry, budget))),
        };
        Self { bytes, crc: entry.crc }
    }

    /// Prepares for many reads in any order, at some cost in memory.
    pub fn expect_random_reads(&mut self) {
        #[cfg(feature = "compressed_npz")]
        if let Layers::Deflated { inflated, .. } = &mut self.bytes {
            inflated.keep_restart_points();
        }
    }

    /// Where the bytes start in the archive, if they lie there as they are.
    pub fn stored_at(&self) -> Option<u64> {
        if let Layers::Stored(window) = &self.bytes { Some(window.start()) } else { None }
    }

    pub fn len(&self) -> u64 {
        match &self.bytes {
            Layers::Stored(window) => window.len(),
            Layers::Packed(unpacked) => unpacked.len(),
            #[cfg(feature = "compressed_npz")]
            Layers::Deflated { inflated, .. } => inflated.len(),
        }
    }

    /// The member as a source that may inflate on up to `threads` threads.
    #[cfg_attr(not(feature = "compressed_npz"), expect(unused_variables))]
    pub fn source(&self, threads: Threads) -> Source<'_> {
        let source = match &self.bytes {
            Layers::Stored(window) => Source::random(window, window.len()),
            Layers::Packed(unpacked) => unpacked.source(),
            #[cfg(feature = "compressed_npz")]
            Layers::Deflated { inflated, compressed_len, charged } => {
                inflated.set_threads(threads);
                let (len, compressed_len) = (inflated.len(), *compressed_len);
                let source =
                    Source::new(inflated, Access::Compressed { len, compressed_len, charged });
                Source { checks_reads: inflated.checks_every_read(), ..source }
            }
        };
        Source { crc: Some(self.crc), ..source }
    }
}

/// Fails for a member that we cannot decompress, or whose sizes cannot be true.
pub(super) fn check_readable(entry: &Entry<'_>) -> Result<()> {
    const WAY_OUT: Hint = Hint::Call("`read_compressed_bytes` gives its bytes as they are");
    let Entry { len, compressed_len, .. } = *entry;
    if entry.flags & ENCRYPTED != 0 {
        return Err(error!(Archive, "the member is encrypted").with_hint(WAY_OUT));
    }
    let unsupported = |hint| {
        #[expect(deprecated)]
        let method = zip::CompressionMethod::from_u16(entry.method);
        Err(error!(Archive, "the compression method {method} is not supported").with_hint(hint))
    };
    let is_possible = match entry.method {
        STORED => len == compressed_len,
        DEFLATED | DEFLATE64 if !cfg!(feature = "compressed_npz") => {
            return unsupported(Hint::Feature("compressed_npz"));
        }
        BZIP2 | LZMA | XZ | ZSTANDARD if !cfg!(feature = "npz-methods") => {
            return unsupported(Hint::Feature("npz-methods"));
        }
        // At best, deflate spends two bits on 258 bytes.
        DEFLATED => len / 1032 <= compressed_len,
        DEFLATE64 | BZIP2 | LZMA | XZ | ZSTANDARD => true,
        _ => return unsupported(WAY_OUT),
    };
    if is_possible {
        return Ok(());
    }
    Err(error!(
        Archive,
        "the member claims {len} bytes, which {compressed_len} bytes in the archive cannot hold"
    ))
}

/// The uncompressed bytes of one archive member, from
/// [`NpzReader::open_member`](crate::NpzReader::open_member): Python's `ZipFile.open`. The read that
/// reaches the end checks the CRC.
pub struct MemberReader<'a, R> {
    pub(super) member: MemberSource<&'a Storage<R>>,
    /// The archive and its size, if it is a source of the caller's.
    pub(super) watched: Option<(&'a Storage<R>, u64)>,
    pub(super) place: Place,
    pub(super) budget: Budget,
    pub(super) threads: Threads,
    pub(super) position: u64,
    /// The check of the bytes before `position`.
    pub(super) checksum: Option<Checksum>,
}

impl<R: Read + Seek> MemberReader<'_, R> {
    pub(super) fn source(&self, threads: Threads) -> Source<'_> {
        let watched = self.watched.map(|(archive, len)| (archive.bytes(), len));
        Source { watched, ..self.member.source(threads) }
    }

    /// Fills `buffer`, or as much of it as the member has bytes left for.
    pub(super) fn read_next(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = (self.member.len() - self.position).min(buffer.len() as u64) as usize;
        let end = self.position + len as u64;
        let checksum = self.checksum.take();
        let source = self.source(self.threads);
        let checksum =
            checksum.unwrap_or_else(|| Checksum::new(self.member.crc, &source, self.threads));
        checksum.layer(source.bytes).fill_at(&mut buffer[..len], self.position)?;
        if end == self.member.len() && (len != 0 || end == 0) {
            checksum.verify(&source, &self.budget)?;
        }
        (self.position, self.checksum) = (end, Some(checksum));
        Ok(len)
    }

    /// Charges the next `len` bytes to the budget.
    pub(super) fn charge(&self, len: u64) -> Result<()> {
        let len = len.min(self.member.len() - self.position);
        self.source(self.threads).charge(&self.budget, self.position + len, len)
    }

    /// Reads all of the member for its CRC alone.
    pub(super) fn verify(&self) -> Result<()> {
        let source = self.source(self.threads);
        let checksum = Checksum::new(self.member.crc, &source, self.threads);
        checksum.verify(&source, &self.budget).map_err(|error| error.at(&self.place))
    }
}

impl<R: Read + Seek> Input for MemberReader<'_, R> {
    fn npy_lend(&self, visit: Visit<'_>) {
        let source = self.source(visit.threads);
        visit.source(source);
    }
}

impl<R: Read + Seek> Read for MemberReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = self.charge(buffer.len() as u64).and_then(|()| self.read_next(buffer));
        outcome.map_err(|error| error.at(&self.place).into_io())
    }
}

impl<R> fmt::Debug for MemberReader<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemberReader").field("place", &self.place).finish_non_exhaustive()
    }
}
