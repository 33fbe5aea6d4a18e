//! The file formats. Each presents its contents as named arrays, so the commands treat all alike.
//!
//! NPY, NPZ and a long pipe implement [`NamedArrays`] themselves. Every other format lists
//! [`Foreign`](foreign::Foreign) arrays: a dtype, a shape, and the bytes that an NPY file would have.

pub mod csv;
mod dtypes;
mod fits;
pub mod foreign;
mod grib;
mod hdf5;
mod netcdf;
mod npy;
mod npz;
mod pipe;
#[cfg(feature = "remote")]
mod remote;
pub mod safetensors;
mod scalar;
mod scientific;
mod slabs;
pub mod window;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use ndnpy::{ErrorKind, NpyReader, ReadAt};

use crate::Result;
use crate::array::Array;
use crate::entry::Entry;
use crate::error::{catch_panic, in_context};
use crate::location::Location;
use crate::options::OpenOptions;
use foreign::ForeignArrays;
pub use npz::OpenArchive;
pub(crate) use npz::with_reader;
use window::Window;

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const ZIP_MAGIC: &[u8] = b"PK";

/// How the arrays of a file are told apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// There is only one, which is named after the file.
    Single,
    /// They follow each other in an NPY file, and are named `arr_0`, `arr_1` and so on.
    Series,
    /// The file gives each a name.
    Named,
}

/// The contents of an open file.
pub trait NamedArrays {
    fn layout(&self) -> Layout;

    fn entries(&self) -> Vec<Entry>;

    /// `None` if no entry has this name.
    fn entry(&self, name: &str) -> Result<Option<Entry>> {
        Ok(self.entries().into_iter().find(|entry| entry.name == name))
    }

    fn array(&self, entry: &Entry) -> Result<Array<'_>>;

    /// The entry as a file, to be copied unchanged.
    fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>>;

    /// `None` unless the file is an NPZ archive.
    fn archive(&self) -> Option<&OpenArchive> {
        None
    }

    /// Whether the entry is best read, or can only be read, from start to end.
    fn is_sequential(&self, entry: &Entry) -> bool {
        entry.is_compressed()
    }

    /// Fails if the array's data is cut short, which needs none of it to be decoded.
    fn check_whole(&self, _entry: &Entry) -> Result<()> {
        Ok(())
    }

    /// The bytes after an array's data that belong to no array.
    fn trailing_len(&self, _entry: &Entry) -> Result<u64> {
        Ok(0)
    }

    /// Describes each thing in the file that may hold arrays, but that no entry reaches.
    fn hidden(&self) -> Vec<String> {
        Vec::new()
    }

    /// What would be lost if the entries were written over the file, whatever they hold.
    fn lost_if_replaced(&self) -> Option<&'static str> {
        None
    }
}

/// Fails if an NPY file of `len` bytes ends before its first array does.
fn check_reaches_end(mut npy: NpyReader<impl Read>, len: u64) -> Result<()> {
    if npy.data_end().is_ok_and(|end| end <= len) {
        return Ok(());
    }
    // The library knows best what is missing, and whether the file has grown since.
    match npy.next_array() {
        Err(error) if error.kind() == ErrorKind::Truncated => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn is_regular_file(path: &Path) -> bool {
    !is_standard_stream(path) && path.is_file()
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// The name of an array that is alone in its file.
pub fn stem(path: &Path) -> String {
    let stem = path.file_stem().filter(|_| !is_standard_stream(path));
    stem.map_or("arr_0".into(), |stem| stem.to_string_lossy().into_owned())
}

pub fn open(path: &Location, options: &OpenOptions) -> Result<Box<dyn NamedArrays>> {
    let with_path = |error: io::Error| in_context(path.display(), error);
    if path.url().is_some() || is_regular_file(path) {
        return open_file(open_window(path)?, path, options);
    }
    let mut stream: Box<dyn Read> = if is_standard_stream(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&**path).map_err(with_path)?)
    };
    let start = pipe::read_start(&mut stream).map_err(|error| in_context(path.display(), error))?;
    if let Some(header) = start.long_array {
        return Ok(Box::new(pipe::Pipe::new(path, header, start.bytes, stream, options)));
    }
    // What a file holds is known only at its end, so a pipe must be read to the end first.
    let mut copy = tempfile::tempfile().map_err(with_path)?;
    io::copy(&mut Cursor::new(start.bytes).chain(stream), &mut copy).map_err(with_path)?;
    open_file(Window::whole(Arc::new(copy)).map_err(with_path)?, path, options)
}

/// Opens a regular file or a URL.
pub fn open_window(path: &Location) -> Result<Window> {
    let with_path = |error: io::Error| in_context(path.display(), error);
    let file: Arc<dyn ReadAt + Send + Sync> = match path.url() {
        None => Arc::new(File::open(&**path).map_err(with_path)?),
        #[cfg(feature = "remote")]
        Some(url) => Arc::new(remote::ReadAhead::open(url)?),
        #[cfg(not(feature = "remote"))]
        Some(_) => {
            let advice = "install it with `cargo install --path cli --features remote`";
            return Err(in_context(
                path.display(),
                anyhow::anyhow!("this build of `npy` reads no URLs; {advice}"),
            ));
        }
    };
    Window::whole(file).map_err(with_path)
}

fn open_file(whole: Window, path: &Path, options: &OpenOptions) -> Result<Box<dyn NamedArrays>> {
    let with_path = |error: io::Error| in_context(path.display(), error);
    let format = detect(&whole, path, options).map_err(with_path)?;
    let read = || match format {
        Format::Scientific(format) => {
            let contents = scientific::read(format, &whole, path, options)?;
            for (name, text) in &contents.notes {
                crate::terminal::warn(format!("{}: {name}: {text}", path.display()));
            }
            Ok(contents.arrays)
        }
        _ => csv::read(&whole, path, options),
    };
    Ok(match format {
        Format::Npy => Box::new(npy::NpyFile::open(whole, path, options)?),
        Format::Npz => Box::new(OpenArchive::open(whole, path, options)?),
        _ => {
            let arrays = catch_panic(read).map_err(|error| in_context(path.display(), error))?;
            let layout = if format == Format::Csv { Layout::Single } else { Layout::Named };
            Box::new(ForeignArrays::new(arrays, layout, path, options))
        }
    })
}

pub fn attributes(path: &Location, options: &OpenOptions) -> Result<serde_json::Value> {
    let file = open_window(path)?;
    let Some(format) = scientific::detect(&file, path)? else { anyhow::bail!("no attributes") };
    Ok(scientific::read(format, &file, path, options)?.attributes.into())
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Npz,
    Csv,
    Scientific(scientific::Format),
}

/// Whether a regular file starts as a ZIP archive does.
pub fn is_archive(path: &Path) -> bool {
    // Opening a FIFO to look at it would block.
    path.is_file()
        && File::open(path).is_ok_and(|file| has_bytes(&file, 0, ZIP_MAGIC).unwrap_or(false))
}

pub fn has_bytes(file: &impl ReadAt, offset: u64, expected: &[u8]) -> io::Result<bool> {
    if offset + expected.len() as u64 > file.size()? {
        return Ok(false);
    }
    let mut found = vec![0; expected.len()];
    file.fill_at(&mut found, offset)?;
    Ok(found == expected)
}

/// Goes by the content, and by the name only where the format has no signature.
fn detect(file: &Window, path: &Path, options: &OpenOptions) -> io::Result<Format> {
    let is_named_text = options.csv.csv || matches!(&*extension(path), "csv" | "tsv");
    // The first two letters of an archive could also begin a table.
    let zip_magic = if is_named_text { b"PK\x03\x04" } else { ZIP_MAGIC };
    Ok(if has_bytes(file, 0, NPY_MAGIC)? {
        Format::Npy
    } else if has_bytes(file, 0, zip_magic)? {
        Format::Npz
    } else if let Some(format) = scientific::detect(file, path)? {
        Format::Scientific(format)
    } else if is_named_text {
        Format::Csv
    } else {
        Format::Npy
    })
}
