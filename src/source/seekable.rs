//! A `Read + Seek` as a [`ReadAt`].

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use super::{ReadAt, past_the_end};
use crate::sys;
use crate::threads::lock;

/// The bytes of a reader from `start` on. The lock keeps each seek together with its read.
pub(crate) struct Seekable<R> {
    reader: Mutex<R>,
    start: u64,
}

impl<R> Seekable<R> {
    pub fn new(reader: R, start: u64) -> Self {
        Self { reader: Mutex::new(reader), start }
    }

    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    pub fn into_inner(self) -> R {
        self.reader.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Read + Seek> ReadAt for Seekable<R> {
    fn size(&self) -> io::Result<u64> {
        Ok(lock(&self.reader).seek(SeekFrom::End(0))?.saturating_sub(self.start))
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut reader = lock(&self.reader);
        reader.seek(SeekFrom::Start(self.start.saturating_add(offset)))?;
        match sys::file::fill(buffer, |_, rest| reader.read(rest))? {
            len if len == buffer.len() => Ok(()),
            _ => Err(past_the_end(offset, buffer.len())),
        }
    }
}
