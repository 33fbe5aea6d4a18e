//! A [`ReadAt`] as `Read` and `Seek`.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use super::ReadAt;

/// A [`ReadAt`] with a position, which makes it `Read` and `Seek`. It is the type parameter of an
/// archive from `NpzReader::from_source`.
#[derive(Clone, Debug)]
pub struct SourceReader<S> {
    source: S,
    position: u64,
}

impl<S> SourceReader<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, position: 0 }
    }

    #[cfg(feature = "npz")]
    pub(crate) fn source(&self) -> &S {
        &self.source
    }

    }

impl<S: ReadAt> Read for SourceReader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.source.size()?.saturating_sub(self.position);
        let len = left.min(buffer.len() as u64) as usize;
        if len != 0 {
            self.source.fill_at(&mut buffer[..len], self.position)?;
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl<S: ReadAt> Seek for SourceReader<S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.source.size()?.checked_add_signed(offset),
        };
        self.position = target.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
