//! An open file of any format, with the user's choices about how to read it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndnpy::{Cast, DType, Header, NpyReader, WriteOptions};

use crate::array::{Array, Target};
use crate::entry::Entry;
use crate::error::in_context;
use crate::formats::foreign::keep_bfloat16;
use crate::formats::window::Window;
use crate::formats::{self, Layout, NamedArrays, is_standard_stream};
use crate::options::ReadOptions;
use crate::{Result, slice, terminal};

pub struct Input {
    pub path: PathBuf,
    contents: Box<dyn NamedArrays>,
    options: ReadOptions,
}

impl Input {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let contents = formats::open(path, &options.opening)?;
        Ok(Self { path: path.to_owned(), contents, options: options.clone() })
    }

    /// Arrays that the command has made itself.
    pub fn of_arrays(path: &Path, contents: impl NamedArrays + 'static) -> Self {
        Self { path: path.to_owned(), contents: Box::new(contents), options: Default::default() }
    }

    pub fn layout(&self) -> Layout {
        self.contents.layout()
    }

    pub fn has_members(&self) -> bool {
        self.layout() != Layout::Single
    }

    /// Whether the entry is best read, or can only be read, from start to end.
    pub fn is_sequential(&self, entry: &Entry) -> bool {
        self.contents.is_sequential(entry)
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.contents.entries()
    }

    pub fn entry(&self, name: &str) -> Result<Entry> {
        let path = self.path.display();
        if !self.has_members() {
            return Err(format!("{path}: the file is one array, and has no members").into());
        }
        let missing =
            || format!("{path}: no array is named {name:?}; `npy info` lists them").into();
        self.contents.entry(name)?.ok_or_else(missing)
    }

    /// The array, or the field of it that the user has chosen.
    pub fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        let mut array = self.contents.array(entry)?;
        if self.options.bfloat16 {
            array = array.assume_bfloat16();
        }
        Ok(self.options.fields.iter().fold(array, |array, name| array.field(name)))
    }

    /// As [`array`](Self::array), with a slice in NumPy's notation if there is one.
    pub fn sliced(&self, entry: &Entry, text: Option<&str>) -> Result<Array<'_>> {
        let array = self.array(entry)?;
        let Some(text) = text else { return Ok(array) };
        let slice = slice::parse(text, array.header()?.shape());
        Ok(array.slice(&slice.map_err(|error| in_context(self.label(entry), error))?))
    }

    pub fn selects_field(&self) -> bool {
        !self.options.fields.is_empty()
    }

    /// The entry as a file, to be copied unchanged.
    pub fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        self.contents.bytes(entry)
    }

    /// Reading only a part of a member skips its CRC. This checks it.
    pub fn verify(&self, entry: &Entry) -> Result<()> {
        if entry.member.is_some() {
            io::copy(&mut self.bytes(entry)?, &mut io::sink())?;
        }
        Ok(())
    }

    /// Names the entry in a line of output.
    pub fn label(&self, entry: &Entry) -> String {
        entry.label(&self.path, self.layout())
    }

    /// Describes each thing in the file that may hold arrays, but that cannot be read.
    pub fn hidden(&self) -> Vec<String> {
        self.contents.hidden()
    }

    /// Tells of what the file holds besides its arrays, and after these. Call it when they have been
    /// read, because it uses up a pipe.
    pub fn warnings<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<Vec<String>> {
        let in_file = |what| terminal::escape(format_args!("{}: {what}", self.path.display()));
        let mut warnings: Vec<String> = self.hidden().into_iter().map(in_file).collect();
        for entry in read {
            if let (Ok(header), len @ 1..) = (&entry.header, self.contents.trailing_len(entry)?) {
                let (label, rows) = (self.label(entry), as_rows(len, header));
                warnings.push(format!(
                    "{label}: {len} bytes follow the data{rows}; is the header right?"
                ));
            }
        }
        Ok(warnings)
    }

    /// Prints the [`warnings`](Self::warnings).
    pub fn warn<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        self.warnings(read)?.iter().for_each(terminal::warn);
        Ok(())
    }

    /// Fails if writing the input's entries over the input would lose something.
    pub fn check_replaceable(&self) -> Result<()> {
        if is_standard_stream(&self.path) {
            return Err("to convert a file onto itself, give its name in place of `-`".into());
        }
        let mut loss = self.contents.lost_if_replaced();
        for entry in self.entries() {
            if self.contents.trailing_len(&entry)? != 0 {
                loss = Some("bytes follow an array and");
            }
        }
        let refuse = |loss| format!("{loss} would be lost; write to another file");
        loss.map_or(Ok(()), |loss| Err(in_context(self.path.display(), refuse(loss))))
    }
}

/// How many more rows `len` bytes would make. In Fortran order, data grows along the last axis.
fn as_rows(len: u64, header: &Header) -> String {
    let (row_shape, row) = match header.shape() {
        [others @ .., _] if header.fortran_order() => (others, "column"),
        [_, others @ ..] => (others, "row"),
        [] => (&[][..], "value"),
    };
    let row_len = row_shape
        .iter()
        .fold(header.dtype().item_size() as u64, |size, &len| size.saturating_mul(len as u64));
    match len.checked_div(row_len).filter(|_| !header.dtype().has_objects()) {
        None => String::new(),
        Some(1) => format!(", which would make 1 whole {row}"),
        Some(rows) => format!(", which would make {rows} whole {row}s"),
    }
}

/// Writes an array to a temporary file, from which it can be read in any order and many times.
pub struct TemporaryCopy {
    file: Window,
    dtype: DType,
}

impl TemporaryCopy {
    pub fn new(array: Array<'_>, dtype: Option<DType>, cast: Cast) -> Result<Self> {
        let dtype = dtype.unwrap_or(array.header()?.dtype().clone());
        let mut file = tempfile::tempfile()?;
        array.copy(
            Target::Stream(&mut file),
            &WriteOptions::new().dtype(dtype.clone()).cast(cast),
        )?;
        Ok(Self { file: Window::whole(Arc::new(file))?, dtype })
    }

    pub fn array<'a>(&self) -> Result<Array<'a>> {
        let npy = NpyReader::from_source(self.file.clone())?;
        Ok(Array::new(keep_bfloat16(npy, &self.dtype)))
    }
}
