//! Python's file objects as readers, writers and sources.
//!
//! Bytes pass through `bytes` objects, a piece at a time. A view of our own memory would spare that
//! copy, but a file object may keep what it is given.

use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndnpy::ReadAt;
use pyo3::exceptions::{PyOSError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::calls::call_back;

/// It stays in the cache between the two copies.
const PIECE: usize = 256 << 10;

/// Copies what a file object's `read` has returned, and gives its length.
fn receive(data: &Bound<'_, PyAny>, buffer: &mut [u8]) -> PyResult<usize> {
    if data.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err("the file gives text; open it with \"rb\""));
    }
    let data = data.py().get_type::<PyBytes>().call1((data,))?.cast_into::<PyBytes>()?;
    let too_many = || PyOSError::new_err("the file gave more bytes than were asked for");
    let data = data.as_bytes();
    buffer.get_mut(..data.len()).ok_or_else(too_many)?.copy_from_slice(data);
    Ok(data.len())
}

pub struct Reader {
    file: Py<PyAny>,
    /// The first bytes that were read, which a pipe cannot give again.
    head: Mutex<Vec<u8>>,
}

impl Reader {
    pub fn new(file: Py<PyAny>) -> Self {
        Self { file, head: Mutex::default() }
    }

    /// All that was read, if the crate has refused the file by its first bytes.
    pub fn head(&self) -> Vec<u8> {
        self.head.lock().map(|head| head.clone()).unwrap_or_default()
    }
}

impl Read for &Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const MAX_HEAD: usize = 512;
        let len = call_back(|py| {
            let data =
                self.file.bind(py).call_method1(intern!(py, "read"), (buffer.len().min(PIECE),))?;
            receive(&data, buffer)
        })?;
        if let Ok(mut head) = self.head.lock() {
            let room = MAX_HEAD - head.len();
            head.extend_from_slice(&buffer[..len.min(room)]);
        }
        Ok(len)
    }
}

/// A `Source` of `ndnpy/_files.py`.
#[derive(FromPyObject)]
pub struct Source {
    size: u64,
    read_at: Py<PyAny>,
}

impl ReadAt for Source {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn fill_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let wanted = (offset, buffer.len().min(PIECE));
            let len = call_back(|py| receive(&self.read_at.bind(py).call1(wanted)?, buffer))?;
            if len == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            (buffer, offset) = (&mut buffer[len..], offset + len as u64);
        }
        Ok(())
    }
}

pub struct Writer {
    file: Py<PyAny>,
    is_abandoned: AtomicBool,
}

impl Writer {
    pub fn new(file: Py<PyAny>) -> Self {
        Self { file, is_abandoned: false.into() }
    }

    /// Refuses all further bytes, so that a failed save does not end like a whole one.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }
}

impl Write for &Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_abandoned.load(Relaxed) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let piece = &bytes[..bytes.len().min(PIECE)];
        call_back(|py| {
            let file = self.file.bind(py);
            let count = file.call_method1(intern!(py, "write"), (PyBytes::new(py, piece),))?;
            // Only a raw file may take less than it is given. Others return all sorts of things.
            if !file
                .is_instance(&py.import(intern!(py, "io"))?.getattr(intern!(py, "RawIOBase"))?)?
            {
                return Ok(piece.len());
            }
            Ok(count.extract::<Option<usize>>()?.unwrap_or(0).min(piece.len()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        call_back(|py| {
            let flush = self.file.bind(py).getattr_opt(intern!(py, "flush"))?;
            flush.map_or(Ok(()), |flush| flush.call0().map(drop))
        })
    }
}
