//! An NPY file. Calling `np.save` again and again on one open file makes it a series of arrays.

use std::io::Read;
use std::path::{Path, PathBuf};

use ndnpy::{ErrorKind, Header, NpyReader};

use super::window::Window;
use super::{Layout, NamedArrays, check_reaches_end, is_regular_file, stem};
use crate::Result;
use crate::array::Array;
use crate::entry::Entry;
use crate::error::in_context;
use crate::options::{Limits, OpenOptions};
use crate::terminal;

pub struct NpyFile {
    file: Window,
    path: PathBuf,
    arrays: Vec<Stored>,
    trailing_len: u64,
    limits: Limits,
}

/// An array and the bytes that it takes. One that is damaged takes the rest of the file.
struct Stored {
    header: Result<Header, String>,
    start: u64,
    end: u64,
}

impl NpyFile {
    pub fn open(file: Window, path: &Path, options: &OpenOptions) -> Result<Self> {
        let (path, limits) = (path.to_owned(), options.limits);
        let mut this = Self { file, path, arrays: Vec::new(), trailing_len: 0, limits };
        if is_regular_file(&this.path) {
            this.list(NpyReader::open(&this.path)?);
        } else {
            let npy = NpyReader::from_source(this.file.clone());
            this.list(npy.map_err(|error| in_context(this.path.display(), error))?);
        }
        Ok(this)
    }

    fn list(&mut self, mut npy: NpyReader<impl Read>) {
        let (mut start, file_len) = (0, self.file.len());
        while start < file_len {
            // Reading the array will tell what is wrong with one that has no end.
            let end = npy.data_end().map_or(file_len, |end| end.min(file_len));
            self.arrays.push(Stored { header: Ok(npy.header().clone()), start, end });
            if end == file_len {
                return;
            }
            start = end;
            match npy.next_array() {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) if error.kind() == ErrorKind::NotNpy => {
                    return self.trailing_len = file_len - end;
                }
                Err(error) => {
                    let header = Err(terminal::message(&error.into()));
                    return self.arrays.push(Stored { header, start, end: file_len });
                }
            }
        }
    }

    fn window(&self, entry: &Entry) -> Result<Window> {
        let Stored { start, end, .. } = self.arrays[entry.index];
        Ok(self.file.part(start, end - start)?)
    }
}

impl NamedArrays for NpyFile {
    fn layout(&self) -> Layout {
        if self.arrays.len() > 1 { Layout::Series } else { Layout::Single }
    }

    fn entries(&self) -> Vec<Entry> {
        let name = |index: usize| match self.layout() {
            Layout::Single => stem(&self.path),
            _ => format!("arr_{index}"),
        };
        let arrays = self.arrays.iter().enumerate();
        arrays.map(|(index, array)| Entry::new(index, name(index), array.header.clone())).collect()
    }

    fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        // By its path, the library follows a file that is still growing.
        if self.layout() == Layout::Single && is_regular_file(&self.path) {
            return Ok(Array::new(self.limits.apply(NpyReader::open(&self.path)?)));
        }
        let label = entry.label(&self.path, self.layout());
        let npy = NpyReader::from_source(self.window(entry)?);
        let npy = npy.map_err(|error| in_context(&label, error))?;
        Ok(Array::new(self.limits.apply(npy)).labelled(label))
    }

    fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.window(entry)?))
    }

    fn check_whole(&self, entry: &Entry) -> Result<()> {
        if entry.index + 1 < self.arrays.len() {
            return Ok(());
        }
        if self.layout() == Layout::Single && is_regular_file(&self.path) {
            return check_reaches_end(NpyReader::open(&self.path)?, self.file.len());
        }
        let window = self.window(entry)?;
        let len = window.len();
        check_reaches_end(NpyReader::from_source(window)?, len)
            .map_err(|error| in_context(entry.label(&self.path, self.layout()), error))
    }

    fn trailing_len(&self, entry: &Entry) -> Result<u64> {
        Ok(if entry.index + 1 == self.arrays.len() { self.trailing_len } else { 0 })
    }

    fn lost_if_replaced(&self) -> Option<&'static str> {
        // A writer that has the file open would go on writing to the old, deleted one.
        let loss = "it is a series, so any arrays that its writer has yet to add";
        (self.layout() == Layout::Series).then_some(loss)
    }
}
