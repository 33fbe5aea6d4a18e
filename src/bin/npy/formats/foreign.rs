//! Arrays of other formats, presented as NPY files. The library then slices, casts and prints them.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ndnpy::{Assume, DType, Header, Kind, NpyReader, ReadAt, SourceReader};

use super::{Layout, NamedArrays};
use crate::array::Array;
use crate::entry::Entry;
use crate::error::{catch_panic, in_context};
use crate::options::{Limits, OpenOptions};
use crate::terminal::{self, tuple};
use crate::{Result, dtypes};

/// A name, and the array or why it cannot be read.
pub type Listed = (String, Result<Foreign>);

/// Makes the items of an array, in C order. What it has decoded is freed with the source.
type Open = Box<dyn Fn() -> Result<Box<dyn ReadAt>>>;

pub struct Foreign {
    header: Header,
    header_bytes: Rc<[u8]>,
    open: Open,
}

impl Foreign {
    pub fn new<S: ReadAt + 'static>(
        dtype: &DType,
        shape: &[usize],
        open: impl Fn() -> Result<S> + 'static,
    ) -> Result<Self> {
        let (descr, shape) = (dtypes::literal(dtype), tuple(shape));
        let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
        let len = u32::try_from(text.len())?.to_le_bytes();
        // Version 3 is the one whose header is UTF-8.
        let header_bytes: Rc<[u8]> =
            [super::NPY_MAGIC, &[3, 0], &len, text.as_bytes()].concat().into();
        let header = keep_bfloat16(NpyReader::new(&*header_bytes)?, dtype).selected_header()?;
        Ok(Self { header, header_bytes, open: Box::new(move || Ok(Box::new(open()?))) })
    }

    /// Strings of any length, as the dtype `U`.
    #[cfg(feature = "import")]
    pub fn of_strings(strings: Vec<String>, shape: &[usize]) -> Result<Self> {
        use super::slabs::Slabs;

        if strings.len() != shape.iter().product::<usize>() {
            return Err("the number of strings does not fit the shape".into());
        }
        let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        let strings = Rc::new(strings);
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
        Ok(keep_bfloat16(NpyReader::from_source(source)?, self.header.dtype()))
    }
}

/// A header spells `bfloat16` as any two bytes.
pub fn keep_bfloat16<R: Read>(npy: NpyReader<R>, dtype: &DType) -> NpyReader<R> {
    if dtype.kind() == Kind::BFloat16 { npy.assume(Assume::BFloat16) } else { npy }
}

/// An NPY header, followed by data.
pub struct AsNpy {
    header: Rc<[u8]>,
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
    /// A name that is used again becomes `name#2`, `name#3` and so on.
    pub fn new(listed: Vec<Listed>, layout: Layout, path: &Path, options: &OpenOptions) -> Self {
        let mut taken = HashSet::new();
        let mut uses = HashMap::new();
        let mut arrays = Vec::new();
        for (name, array) in listed {
            let mut unique = name.clone();
            while !taken.insert(unique.clone()) {
                let number: &mut usize = uses.entry(name.clone()).or_insert(1);
                *number += 1;
                unique = format!("{name}#{number}");
            }
            arrays.push((unique, array.map_err(|error| terminal::message(&*error))));
        }
        Self { arrays, layout, path: path.to_owned(), limits: options.limits }
    }

    fn reader(&self, entry: &Entry) -> Result<NpyReader<SourceReader<AsNpy>>> {
        let array = self.arrays[entry.index].1.as_ref().map_err(String::as_str)?;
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
