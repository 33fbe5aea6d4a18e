//! One member of an archive as a source, so that it can do all that a file can.

use std::fmt;
use std::io::{self, Read, Seek};

use super::backing::{Backing, ReadAt, Shared};
use super::directory::{Extent, Method};
#[cfg(feature = "compressed_npz")]
use super::inflate::Inflater;
use super::stored::Stored;
use crate::engine::{Budget, Need, Source};
use crate::error::{ErrorDetail, Place, Result};

enum Codec {
    Stored(Stored),
    #[cfg(feature = "compressed_npz")]
    Deflated(Box<Inflater>),
}

pub(super) struct Unpacker<B> {
    archive: B,
    extent: Extent,
    codec: Codec,
}

impl<B> Unpacker<B> {
    pub fn new(archive: B, extent: Extent, method: Method) -> Self {
        let codec = match method {
            Method::Stored => Codec::Stored(Stored::default()),
            #[cfg(feature = "compressed_npz")]
            Method::Deflated => Codec::Deflated(Box::default()),
        };
        Self { archive, extent, codec }
    }

    pub fn len(&self) -> u64 {
        self.extent.len
    }
}

impl<B: ReadAt> Source for Unpacker<B> {
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()> {
        let Self { archive, extent, codec } = self;
        let (wanted, len) =
            (buf.len(), extent.len.saturating_sub(offset).min(buf.len() as u64) as usize);
        match codec {
            _ if len == 0 => {}
            Codec::Stored(stored) => stored.read_at(archive, extent, offset, &mut buf[..len])?,
            #[cfg(feature = "compressed_npz")]
            Codec::Deflated(inflater) => {
                inflater.read_at(archive, extent, offset, &mut buf[..len])?
            }
        }
        if len == wanted { Ok(()) } else { Err(ErrorDetail::ended_at(extent.len)) }
    }

    fn known_len(&mut self, _wanted: u64) -> Result<Option<u64>> {
        Ok(Some(self.extent.len))
    }

    fn is_random(&self) -> bool {
        matches!(self.codec, Codec::Stored(_))
    }

    fn fork(&self) -> Option<Box<dyn Source + Send + '_>> {
        let codec = match &self.codec {
            Codec::Stored(stored) => Codec::Stored(stored.clone()),
            #[cfg(feature = "compressed_npz")]
            Codec::Deflated(inflater) => Codec::Deflated(Box::new(inflater.fork()?)),
        };
        Some(Box::new(Unpacker {
            archive: self.archive.shared()?,
            extent: self.extent.clone(),
            codec,
        }))
    }

    fn in_memory(&self) -> Option<&[u8]> {
        match (&self.codec, self.archive.shared()?) {
            (Codec::Stored(stored), Shared::Memory(bytes)) if !stored.is_checksumming() => {
                bytes.get(self.extent.start as usize..)?.get(..self.extent.len as usize)
            }
            _ => None,
        }
    }

    #[cfg_attr(not(feature = "compressed_npz"), expect(unused_variables))]
    fn prepare(&mut self, need: Need<'_>) -> Result<u64> {
        match &mut self.codec {
            Codec::Stored(_) => Ok(0),
            #[cfg(feature = "compressed_npz")]
            Codec::Deflated(inflater) => inflater.prepare(&self.archive, &self.extent, need),
        }
    }

    fn start_checksum(&mut self) {
        match &mut self.codec {
            Codec::Stored(stored) => stored.start_checksum(&self.extent),
            #[cfg(feature = "compressed_npz")]
            Codec::Deflated(_) => {}
        }
    }

    #[cfg_attr(not(feature = "compressed_npz"), expect(unused_variables))]
    fn verify(&mut self, budget: &Budget) -> Result<()> {
        match &mut self.codec {
            Codec::Stored(stored) => stored.verify(&self.archive, &self.extent),
            #[cfg(feature = "compressed_npz")]
            Codec::Deflated(inflater) => inflater.verify(&self.archive, &self.extent, budget),
        }
    }

    #[cfg(feature = "compressed_npz")]
    fn retreat(&mut self) -> bool {
        match &mut self.codec {
            Codec::Stored(_) => false,
            Codec::Deflated(inflater) => inflater.retreat(),
        }
    }

    #[cfg(feature = "pickle")]
    fn packed_len(&self) -> Option<u64> {
        Some(self.extent.packed_len)
    }
}

/// The unpacked bytes of one archive member, from [`NpzReader::open_member`](crate::NpzReader::open_member):
/// Python's `ZipFile.open`. The read that reaches the end checks the CRC.
pub struct MemberReader<'a, R> {
    pub(super) unpacker: Unpacker<&'a Backing<R>>,
    pub(super) place: Place,
    pub(super) budget: Budget,
    pub(super) position: u64,
}

impl<R: Read + Seek> MemberReader<'_, R> {
    pub(super) fn source(&mut self) -> &mut dyn Source {
        &mut self.unpacker
    }

    fn read_next(&mut self, buf: &mut [u8]) -> Result<usize> {
        let len = (self.unpacker.len() - self.position).min(buf.len() as u64) as usize;
        let (end, budget) = (self.position + len as u64, &self.budget);
        if self.position == 0 {
            self.unpacker.start_checksum();
        }
        <dyn Source>::admit(&mut self.unpacker, Need { end, threaded: false, budget }, len as u64)?;
        self.unpacker.read_at(self.position, &mut buf[..len])?;
        if end == self.unpacker.len() && (len != 0 || end == 0) {
            self.unpacker.verify(budget)?;
        }
        self.position = end;
        Ok(len)
    }
}

impl<R: Read + Seek> Read for MemberReader<'_, R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.read_next(buf).map_err(|error| error.at(&self.place).into_io())
    }
}

impl<R> fmt::Debug for MemberReader<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemberReader").field("place", &self.place).finish_non_exhaustive()
    }
}
