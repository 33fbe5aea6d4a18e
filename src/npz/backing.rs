//! The bytes of an opened archive, which any number of members read at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Mutex;

use crate::engine::threads::lock;
use crate::error::{Result, error};
use crate::sys;

pub(super) enum Backing<R> {
    Locked(Mutex<R>),
    File(File),
    Memory(R, fn(&R) -> &[u8]),
    #[cfg(feature = "mmap")]
    Mapped(sys::map::Mapping),
}

/// A backing that needs no lock, and so can go to other threads whatever `R` is.
#[derive(Clone, Copy)]
pub(super) enum Shared<'a> {
    File(&'a File),
    Memory(&'a [u8]),
}

pub(super) trait ReadAt {
    /// Returns less than the length of `buf` only at the end.
    fn read_some_at(&self, offset: u64, buf: &mut [u8]) -> io::Result<usize>;

    fn shared(&self) -> Option<Shared<'_>>;

    fn read_at(&self, offset: u64, buf: &mut [u8]) -> Result<()> {
        match self.read_some_at(offset, buf)? {
            len if len == buf.len() => Ok(()),
            _ => Err(error!(Archive, "the archive ends inside the member")),
        }
    }
}

impl ReadAt for Shared<'_> {
    fn read_some_at(&self, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
        match *self {
            Self::File(file) => sys::file::read_at(file, offset, buf),
            Self::Memory(bytes) => usize::try_from(offset)
                .ok()
                .and_then(|at| bytes.get(at..))
                .unwrap_or_default()
                .read(buf),
        }
    }

    fn shared(&self) -> Option<Shared<'_>> {
        Some(*self)
    }
}

impl<R: Read + Seek> ReadAt for &Backing<R> {
    fn read_some_at(&self, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
        let Backing::Locked(reader) = self else {
            return self.shared().map_or(Ok(0), |shared| shared.read_some_at(offset, buf));
        };
        let mut reader = lock(reader);
        reader.seek(SeekFrom::Start(offset))?;
        sys::file::fill(buf, |_, rest| reader.read(rest))
    }

    fn shared(&self) -> Option<Shared<'_>> {
        match self {
            Backing::File(file) => Some(Shared::File(file)),
            _ => self.in_memory().map(Shared::Memory),
        }
    }
}

impl<R> Backing<R> {
    pub fn in_memory(&self) -> Option<&[u8]> {
        match self {
            Self::Locked(_) | Self::File(_) => None,
            Self::Memory(reader, bytes) => Some(bytes(reader)),
            #[cfg(feature = "mmap")]
            Self::Mapped(mapping) => Some(mapping.bytes()),
        }
    }
}

/// A cursor for the zip crate, which is thus compiled for one reader only, and never sees a short
/// or interrupted read.
pub(super) struct Cursor<'a> {
    pub archive: &'a dyn ReadAt,
    pub len: u64,
    pub position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        // A damaged offset may be too large for the system to take.
        let len = if self.position < self.len {
            self.archive.read_some_at(self.position, buf)?
        } else {
            0
        };
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = seek_target(to, self.position, self.len)?;
        Ok(self.position)
    }
}

pub(super) fn seek_target(to: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    let target = match to {
        SeekFrom::Start(offset) => Some(offset),
        SeekFrom::Current(offset) => position.checked_add_signed(offset),
        SeekFrom::End(offset) => len.checked_add_signed(offset),
    };
    target.ok_or_else(|| {
        io::Error::new(io::ErrorKind::UnexpectedEof, "an offset lies outside the archive")
    })
}
