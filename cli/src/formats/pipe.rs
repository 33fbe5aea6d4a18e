//! A long array in a pipe, which is read as it arrives instead of being copied to a file first.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};
use ndnpy::{Entry, ErrorKind, Header, Loss, NpyReader};

use super::detect::NPY_MAGIC;
use crate::location::stem;

/// The bytes of data from which an array counts as long.
const LONG: u64 = 64 << 20;

pub struct Start {
    /// All that has been taken from the pipe.
    pub bytes: Vec<u8>,
    /// The header, and the bytes of the whole NPY file, if the pipe begins with a long array.
    pub long_array: Option<(Header, u64)>,
}

/// Keeps a copy of all that is read through it.
struct Recorder<'a, R>(R, &'a mut Vec<u8>);

impl<R: Read> Read for Recorder<'_, R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buf)?;
        self.1.extend_from_slice(&buf[..len]);
        Ok(len)
    }
}

pub fn read_start(stream: impl Read) -> Result<Start> {
    let mut bytes = Vec::new();
    let long_array = match NpyReader::new(Recorder(stream, &mut bytes)) {
        Ok(npy) if npy.header().data_len() >= LONG && !npy.header().dtype().has_objects() => {
            Some((npy.header().clone(), npy.data_offset() + npy.header().data_len()))
        }
        Ok(_) => None,
        Err(error) if matches!(error.kind(), ErrorKind::NotNpy | ErrorKind::EndOfStream) => None,
        Err(error) => return Err(error.into()),
    };
    Ok(Start { bytes, long_array })
}

/// The data after the header, limited to the array so that what follows can be counted.
#[derive(Clone)]
pub struct Pipe(Arc<Mutex<io::Take<Box<dyn Read + Send>>>>);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).read(buffer)
    }
}

impl Pipe {
    /// Only one of the datasets that the entry gives may read data.
    pub fn new(
        path: &Path,
        (header, file_len): (Header, u64),
        start: Vec<u8>,
        rest: Box<dyn Read + Send>,
    ) -> (Self, Entry) {
        let pipe = Self(Arc::new(Mutex::new(rest.take(file_len - start.len() as u64))));
        let data = pipe.clone();
        let open = move || {
            Ok(NpyReader::new(Cursor::new(start.clone()).chain(data.clone()))?.into_shared())
        };
        (pipe, Entry::new(stem(path), header, open))
    }

    /// Uses up the pipe, and tells of any bytes after the array.
    pub fn finish(&self) -> Result<Option<Loss>> {
        let mut data = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        io::copy(&mut *data, &mut io::sink())?;
        if let missing @ 1.. = data.limit() {
            bail!("the data is cut short by {missing} bytes; `npy repair` saves the whole rows");
        }
        let mut next = Vec::new();
        data.get_mut().take(NPY_MAGIC.len() as u64).read_to_end(&mut next)?;
        if next == NPY_MAGIC {
            bail!(
                "more arrays follow, but a pipe that starts with a long array gives only that; save it to a file first"
            );
        }
        let len = next.len() as u64 + io::copy(data.get_mut(), &mut io::sink())?;
        Ok((len != 0).then_some(Loss::BytesAfterData(len)))
    }
}
