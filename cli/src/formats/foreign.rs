//! Arrays of other formats, presented as NPY files. The library then slices, casts and prints them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use ndnpy::{DType, Header, NpyReader, ReadAt, SourceReader};

use super::{Layout, NamedArrays};
use crate::array::Array;
use crate::entry::{Entry, UniqueNames};
use crate::error::{catch_panic, in_context};
use crate::options::{Limits, OpenOptions};
use crate::terminal::{self, tuple};
use crate::{Result, dtypes};

/// A name, and the array or why it cannot be read.
pub type Listed = (String, Result<Foreign>);

/// All that a file of another format holds.
#[derive(Default)]
pub struct Contents {
    pub arrays: Vec<Listed>,
    /// What gives the numbers their meaning, by the name of an array or a group. The file's own
    /// attributes have the name "".
    pub attributes: serde_json::Map<String, serde_json::Value>,
    /// Warnings of what was left out or would mislead. Each has the name of its array, or "".
    pub notes: Vec<(String, String)>,
}

impl From<Vec<Listed>> for Contents {
    fn from(arrays: Vec<Listed>) -> Self {
        Self { arrays, ..Self::default() }
    }
}

/// Makes the items of an array, in C order. What it has decoded is freed with the source.
type Open = Box<dyn Fn() -> Result<Box<dyn ReadAt>>>;

pub struct Foreign {
    header: Header,
    header_bytes: Arc<[u8]>,
    open: Open,
}

impl Foreign {
    pub fn new<S: ReadAt + Send + Sync + 'static>(
        dtype: &DType,
        shape: &[usize],
        open: impl Fn() -> Result<S> + Send + Sync + 'static,
    ) -> Result<Self> {
        let header_bytes: Arc<[u8]> = encode_header(dtype, shape, false)?.into();
        let header = keep_ml_dtype(NpyReader::new(&*header_bytes)?, dtype).selected_header()?;
        Ok(Self { header, header_bytes, open: Box::new(move || Ok(Box::new(open()?))) })
    }

    /// Strings of any length, as the dtype `U`.
    pub fn of_strings(strings: Vec<String>, shape: &[usize]) -> Result<Self> {
        use super::slabs::Slabs;

        if strings.len() != shape.iter().product::<usize>() {
            bail!("the number of strings does not fit the shape");
        }
        let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        let strings = Arc::new(strings);
        Self::new(&format!("<U{width}").parse()?, shape, move || {
            let strings = strings.clone();
            Ok(Slabs::flat(strings.len(), 4 * width, move |range, out| {
                for (text, item) in strings[range].iter().zip(out.chunks_exact_mut(4 * width)) {
                    dtypes::encode_text(text.chars(), item);
                }
                Ok(())
            }))
        })
    }

    pub fn reader(&self) -> Result<NpyReader<SourceReader<AsNpy>>> {
        let (header, data_len) = (self.header_bytes.clone(), self.header.data_len());
        let source = AsNpy { header, data_len, data: catch_panic(&self.open)? };
        Ok(keep_ml_dtype(NpyReader::from_source(source)?, self.header.dtype()))
    }
}

/// The start of an NPY file, for a reader to parse.
pub fn encode_header(dtype: &DType, shape: &[usize], is_fortran: bool) -> Result<Vec<u8>> {
    let (descr, shape) = (dtypes::literal(dtype), tuple(shape));
    let order = if is_fortran { "True" } else { "False" };
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}\n");
    let len = u32::try_from(text.len())?.to_le_bytes();
    // Version 3 is the one whose header is UTF-8.
    Ok([super::NPY_MAGIC, &[3, 0], &len, text.as_bytes()].concat())
}

/// A header spells the types of ml_dtypes as any one or two bytes.
pub fn keep_ml_dtype<R: Read>(npy: NpyReader<R>, dtype: &DType) -> NpyReader<R> {
    match dtype.ml_dtypes_name().and_then(|name| name.parse().ok()) {
        Some(assume) => npy.assume(assume),
        None => npy,
    }
}

/// An NPY header, followed by data.
pub struct AsNpy {
    header: Arc<[u8]>,
    data: Box<dyn ReadAt>,
    data_len: u64,
}

impl ReadAt for AsNpy {
    fn size(&self) -> io::Result<u64> {
        Ok(self.header.len() as u64 + self.data_len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let header_len = self.header.len() as u64;
        let in_header = header_len.saturating_sub(offset).min(buffer.len() as u64);
        let (header, data) = buffer.split_at_mut(in_header as usize);
        self.header.fill_at(header, offset.min(header_len))?;
        if data.is_empty() {
            return Ok(());
        }
        self.data.fill_at(data, offset.saturating_sub(header_len))
    }

    fn request_cost(&self) -> usize {
        self.data.request_cost()
    }
}

pub struct ForeignArrays {
    arrays: Vec<(String, Result<Foreign, String>)>,
    layout: Layout,
    path: PathBuf,
    limits: Limits,
}

impl ForeignArrays {
    pub fn new(listed: Vec<Listed>, layout: Layout, path: &Path, options: &OpenOptions) -> Self {
        let (mut names, mut arrays) = (UniqueNames::default(), Vec::new());
        for (name, array) in listed {
            arrays.push((names.add(name), array.map_err(|error| terminal::message(&error))));
        }
        Self { arrays, layout, path: path.to_owned(), limits: options.limits }
    }

    fn reader(&self, entry: &Entry) -> Result<NpyReader<SourceReader<AsNpy>>> {
        let array = self.arrays[entry.index].1.as_ref().map_err(|why| anyhow::anyhow!("{why}"))?;
        self.limits.check(array.header.data_len())?;
        array.reader()
    }
}

impl NamedArrays for ForeignArrays {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn entries(&self) -> Vec<Entry> {
        let entries = self.arrays.iter().enumerate().map(|(index, (name, array))| {
            let header = array.as_ref().map(|array| array.header.clone()).map_err(String::clone);
            Entry::new(index, name.clone(), header)
        });
        entries.collect()
    }

    fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        let label = entry.label(&self.path, self.layout);
        let npy = self.reader(entry).map_err(|error| in_context(&label, error))?;
        Ok(Array::new(npy).labelled(label))
    }

    fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.reader(entry)?.into_inner()))
    }

    /// Going back in data that is decoded in slabs would decode them again.
    fn is_sequential(&self, _: &Entry) -> bool {
        true
    }

    fn lost_if_replaced(&self) -> Option<&'static str> {
        Some("all in it that is not an array")
    }
}
