//! The sink for a writer or a new file.

use std::fs::File;
use std::io::Write;

use crate::engine::Sink;
use crate::error::Result;
use crate::sys;

pub(super) struct WriterSink<'a> {
    pub writer: &'a mut dyn Write,
    /// The file behind the writer, if it is known to be ours and empty.
    pub new_file: Option<&'a File>,
}

impl Sink for WriterSink<'_> {
    fn reserve(&mut self, header_len: usize, data_len: u64) -> Result<()> {
        if let Some(file) = self.new_file {
            sys::file::preallocate(file, 0, header_len as u64 + data_len);
        }
        Ok(())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.writer.write_all(bytes)?)
    }
}
