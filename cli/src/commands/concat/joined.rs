//! The data of several arrays, read as if it were that of their join.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::Order;
use ndnpy::{Cast, DType, Header, NpyReader, ReadAt, WriteOptions};

use crate::Result;
use crate::array::{Array, Target};
use crate::formats::foreign::keep_ml_dtype;
use crate::formats::window::Window;

/// One of the arrays, as an NPY file in C order.
pub struct Piece {
    pub header: Header,
    pub label: String,
    place: Place,
    data_offset: u64,
}

enum Place {
    /// It is opened for each read, so that there may be more inputs than open files.
    File(PathBuf),
    Spooled(Window),
}

impl Piece {
    pub fn in_file(path: &Path, header: Header, label: String) -> Result<Self> {
        let data_offset = NpyReader::open(path)?.data_offset();
        let piece = Self { header, label, place: Place::File(path.to_owned()), data_offset };
        let data = piece.file()?.part(data_offset, piece.header.data_len());
        data.map_err(|error| crate::error::in_context(&piece.label, error))?;
        Ok(piece)
    }

    fn file(&self) -> io::Result<Window> {
        match &self.place {
            Place::File(path) => Window::whole(Arc::new(File::open(path)?)),
            Place::Spooled(window) => Ok(window.clone()),
        }
    }

    pub fn array(&self) -> Result<Array<'static>> {
        let npy = keep_ml_dtype(NpyReader::from_source(self.file()?)?, self.header.dtype());
        Ok(Array::new(npy).labelled(self.label.clone()))
    }
}

/// One temporary file for all the pieces that cannot be used where they lie.
#[derive(Default)]
pub struct Spool(Option<Arc<File>>);

impl Spool {
    pub fn add(
        &mut self,
        array: Array<'_>,
        dtype: DType,
        cast: Cast,
        label: String,
    ) -> Result<Piece> {
        let file = match &self.0 {
            Some(file) => file,
            None => self.0.insert(Arc::new(tempfile::tempfile()?)),
        };
        let start = file.size()?;
        let options = WriteOptions::new().dtype(dtype.clone()).cast(cast).order(Order::C);
        array.copy(Target::Stream(&mut Appender(file)), &options)?;
        let whole = Window::whole(file.clone())?;
        let window = whole.part(start, whole.len() - start)?;
        let npy = keep_ml_dtype(NpyReader::from_source(window.clone())?, &dtype);
        let (header, data_offset) = (npy.selected_header()?, npy.data_offset());
        Ok(Piece { header, label, place: Place::Spooled(window), data_offset })
    }
}

/// Writes at the end of a file. On Windows, reading another piece of it moves its position.
struct Appender<'a>(&'a File);

impl io::Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.seek(SeekFrom::End(0))?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A row is all that has one index of the axes before the joined one. It has a run of each piece.
#[derive(Clone)]
pub struct Joined {
    /// With each piece, where its run starts in a row, and its length.
    runs: Arc<[(Piece, u64, u64)]>,
    row_len: u64,
    rows: u64,
}

impl Joined {
    pub fn new(pieces: Vec<Piece>, rows: u64) -> Self {
        let (mut runs, mut row_len) = (Vec::new(), 0);
        for piece in pieces {
            let len = piece.header.data_len() / rows.max(1);
            runs.push((piece, row_len, len));
            row_len += len;
        }
        Self { runs: runs.into(), row_len, rows }
    }
}

impl ReadAt for Joined {
    fn size(&self) -> io::Result<u64> {
        Ok(self.rows * self.row_len)
    }

    /// Any range of the join takes one range of each piece.
    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let end = offset + buffer.len() as u64;
        for &(ref piece, start, len) in self.runs.iter().filter(|run| run.2 != 0) {
            let in_piece = |at: u64| {
                at / self.row_len * len + (at % self.row_len).saturating_sub(start).min(len)
            };
            let (mut from, to) = (in_piece(offset), in_piece(end));
            if from == to {
                continue;
            }
            let bytes = piece.file()?.read_range(piece.data_offset + from, to - from)?;
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let (run, later) = rest.split_at((len - from % len).min(to - from) as usize);
                let at = from / len * self.row_len + start + from % len - offset;
                buffer[at as usize..][..run.len()].copy_from_slice(run);
                from += run.len() as u64;
                rest = later;
            }
        }
        Ok(())
    }

    /// Each request may open every input.
    fn request_cost(&self) -> usize {
        1 << 20
    }
}
