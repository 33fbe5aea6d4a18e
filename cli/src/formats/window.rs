//! A part of a file, as a source of its own.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use ndnpy::ReadAt;

/// Each clone has a position of its own for `Read` and `Seek`.
#[derive(Clone)]
pub struct Window {
    file: Arc<dyn ReadAt + Send + Sync>,
    start: u64,
    len: u64,
    position: u64,
}

impl Window {
    pub fn whole(file: Arc<dyn ReadAt + Send + Sync>) -> io::Result<Self> {
        Ok(Self { len: file.size()?, file, start: 0, position: 0 })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn part(&self, start: u64, len: u64) -> io::Result<Self> {
        self.check_holds(start, len)?;
        Ok(Self { file: self.file.clone(), start: self.start + start, len, position: 0 })
    }

    /// The length is checked before any memory is taken for it.
    pub fn read_range(&self, start: u64, len: u64) -> io::Result<Vec<u8>> {
        let mut part = self.part(start, len)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX))?;
        part.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn check_holds(&self, start: u64, len: u64) -> io::Result<()> {
        let end = start.saturating_add(len);
        if end > self.len {
            let message = format!("the file is cut short: it has {} of {end} bytes", self.len);
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Window")
            .field("start", &self.start)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

impl ReadAt for Window {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.check_holds(offset, buffer.len() as u64)?;
        self.file.fill_at(buffer, self.start + offset)
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let moved = ranges.iter_mut().map(|(offset, buffer)| {
            self.check_holds(*offset, buffer.len() as u64)
                .map(|()| (self.start + *offset, &mut **buffer))
        });
        self.file.fill_ranges(&mut moved.collect::<io::Result<Vec<_>>>()?)
    }

    fn request_cost(&self) -> usize {
        self.file.request_cost()
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.len.saturating_sub(self.position).min(buffer.len() as u64);
        if len != 0 {
            self.fill_at(&mut buffer[..len as usize], self.position)?;
        }
        self.position += len;
        Ok(len as usize)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.len.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
