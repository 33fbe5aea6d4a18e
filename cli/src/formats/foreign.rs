//! Arrays of other formats, as entries of a tree. The library then slices, casts and prints them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use anyhow::{Result, bail};
use ndarray::Order;
use ndnpy::{DType, Dataset, Entry, Header, ReadAt};

use super::dtypes;
use crate::error::{catch_panic, for_library};
use crate::options::Limits;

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
type Open = Box<dyn Fn() -> Result<Box<dyn ReadAt + Send + Sync>> + Send + Sync>;

pub struct Foreign {
    header: Header,
    open: Open,
}

impl Foreign {
    pub fn new<S: ReadAt + Send + Sync + 'static>(
        dtype: &DType,
        shape: &[usize],
        open: impl Fn() -> Result<S> + Send + Sync + 'static,
    ) -> Result<Self> {
        let header = Header::new(dtype.clone(), shape, Order::C)?;
        Ok(Self { header, open: Box::new(move || Ok(Box::new(open()?))) })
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

    fn into_entry(self, name: String, limits: Limits) -> Entry {
        Entry::new(name, self.header.clone(), move || {
            // A decoder may take memory for all of the array, whatever part is read.
            let data = limits.check(self.header.data_len()).and_then(|()| catch_panic(&self.open));
            Dataset::from_raw(self.header.clone(), data.map_err(for_library)?)
        })
    }
}

pub fn into_entries(listed: Vec<Listed>, limits: Limits) -> impl Iterator<Item = Entry> {
    let mut names = UniqueNames::default();
    listed.into_iter().map(move |(name, array)| match array {
        Ok(array) => array.into_entry(names.add(name), limits),
        Err(error) => Entry::unreadable(names.add(name), for_library(error)),
    })
}

/// The names of a listing so far.
#[derive(Default)]
pub struct UniqueNames {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl UniqueNames {
    /// A name that is used again becomes `name#2`, `name#3` and so on.
    pub fn add(&mut self, name: String) -> String {
        let mut unique = name.clone();
        while !self.taken.insert(unique.clone()) {
            let number = self.uses.entry(name.clone()).or_insert(1);
            *number += 1;
            unique = format!("{name}#{number}");
        }
        unique
    }
}

pub fn has_bytes(file: &impl ReadAt, offset: u64, expected: &[u8]) -> io::Result<bool> {
    if offset + expected.len() as u64 > file.size()? {
        return Ok(false);
    }
    let mut found = vec![0; expected.len()];
    file.fill_at(&mut found, offset)?;
    Ok(found == expected)
}
