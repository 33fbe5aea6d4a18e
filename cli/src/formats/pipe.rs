//! A long array in a pipe, which is read as it arrives instead of being copied to a file first.

use std::cell::RefCell;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::bail;
use ndnpy::{ErrorKind, Header, NpyReader};

use super::{Layout, NPY_MAGIC, NamedArrays, stem};
use crate::Result;
use crate::array::Array;
use crate::entry::Entry;
use crate::options::{Limits, OpenOptions};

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

pub struct Pipe {
    path: PathBuf,
    header: Header,
    /// The bytes of the header, which the pipe cannot give again.
    start: Vec<u8>,
    /// Limited to the data, so that what follows can be counted.
    data: RefCell<io::Take<Box<dyn Read>>>,
    limits: Limits,
}

impl Pipe {
    pub fn new(
        path: &Path,
        (header, file_len): (Header, u64),
        start: Vec<u8>,
        rest: Box<dyn Read>,
        options: &OpenOptions,
    ) -> Self {
        let data = RefCell::new(rest.take(file_len - start.len() as u64));
        Self { path: path.to_owned(), header, start, data, limits: options.limits }
    }
}

/// The data, for each of the readers that a command makes.
struct Data<'a>(&'a RefCell<dyn Read>);

impl Read for Data<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buf)
    }
}

impl NamedArrays for Pipe {
    fn layout(&self) -> Layout {
        Layout::Single
    }

    fn entries(&self) -> Vec<Entry> {
        vec![Entry::new(0, stem(&self.path), Ok(self.header.clone()))]
    }

    /// Only one of the readers that this returns may read data.
    fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        let npy = self.limits.apply(NpyReader::new(NamedArrays::bytes(self, entry)?)?);
        Ok(Array::new(npy).labelled(self.path.display().to_string()))
    }

    fn bytes(&self, _: &Entry) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(Cursor::new(&self.start).chain(Data(&self.data))))
    }

    fn is_sequential(&self, _: &Entry) -> bool {
        true
    }

    /// Uses up the pipe.
    fn trailing_len(&self, _: &Entry) -> Result<u64> {
        let mut data = self.data.borrow_mut();
        io::copy(&mut *data, &mut io::sink())?;
        if let missing @ 1.. = data.limit() {
            let why = format!(
                "the data is cut short by {missing} bytes; `npy repair` saves the whole rows"
            );
            bail!("{}: {why}", self.path.display());
        }
        let mut next = Vec::new();
        data.get_mut().take(NPY_MAGIC.len() as u64).read_to_end(&mut next)?;
        if next == NPY_MAGIC {
            let why =
                "more arrays follow, but a pipe that starts with a long array gives only that";
            bail!("{}: {why}; save it to a file first", self.path.display());
        }
        Ok(next.len() as u64 + io::copy(data.get_mut(), &mut io::sink())?)
    }
}
