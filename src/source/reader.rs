//! A [`ReadAt`] as `Read` and `Seek`.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use super::ReadAt;

/// A [`ReadAt`] with a position, which makes it `Read` and `Seek`. It is the type parameter of a
/// reader made by `from_source`, and what that reader's `into_inner` gives.
///
/// ```
/// use ndnpy::NpyReader;
///
/// let file = std::fs::read("fixtures/example.npy")?;
/// let npy = NpyReader::from_source(file.clone())?;
/// assert_eq!(npy.into_inner().into_inner(), file);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SourceReader<S> {
    source: S,
    position: u64,
}

impl<S> SourceReader<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, position: 0 }
    }

    pub(crate) fn source(&self) -> &S {
        &self.source
    }

    /// Gives the source back.
    pub fn into_inner(self) -> S {
        self.source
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
