//! An NPZ archive.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use ndnpy::NpzReader;

use super::{Layout, NamedArrays, check_reaches_end, is_regular_file};
use crate::Result;
use crate::array::Array;
use crate::entry::Entry;
use crate::error::in_context;
use crate::options::OpenOptions;

pub fn open(file: File, path: &Path, options: &OpenOptions) -> Result<NpzReader<File>> {
    let npz = if is_regular_file(path) {
        NpzReader::open(path)?
    } else {
        NpzReader::new(file).map_err(|error| in_context(path.display(), error))?
    };
    Ok(match options.limits.max_bytes {
        Some(bytes) => npz.max_bytes(bytes),
        None => npz,
    })
}

impl NamedArrays for NpzReader<File> {
    fn layout(&self) -> Layout {
        Layout::Named
    }

    fn entries(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.members().map(Entry::of_member).collect();
        let mut uses: HashMap<String, usize> = HashMap::new();
        for entry in &entries {
            *uses.entry(entry.name.clone()).or_default() += 1;
        }
        for entry in &mut entries {
            entry.is_ambiguous = uses[&entry.name] > 1;
        }
        entries
    }

    /// By NumPy's rule: the exact name first, then the name without `.npy`.
    fn entry(&self, name: &str) -> Result<Option<Entry>> {
        Ok(Some(Entry::of_member(self.member(name)?)))
    }

    fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        Ok(Array::new(NpzReader::array(self, entry.file_name())?))
    }

    fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.open_member(entry.file_name())?))
    }

    fn check_whole(&self, entry: &Entry) -> Result<()> {
        match &entry.member {
            // The end of a pickle is known only once it has been read.
            Some(member) if !entry.has_objects() => {
                check_reaches_end(NpzReader::array(self, entry.file_name())?, member.size())
            }
            _ => Ok(()),
        }
    }

    fn archive(&self) -> Option<&NpzReader<File>> {
        Some(self)
    }

    fn trailing_len(&self, entry: &Entry) -> Result<u64> {
        let size = entry.member.as_ref().map_or(0, |member| member.size());
        // A member that cannot be read has no end to go by, and reading it says why.
        let end = NpzReader::array(self, entry.file_name()).map(|mut npy| npy.data_end());
        Ok(if let Ok(Ok(end)) = end { size.saturating_sub(end) } else { 0 })
    }

    fn hidden(&self) -> Vec<String> {
        let duplicate = |name| format!("a member {name:?} is hidden by a later one of that name");
        let mut hidden: Vec<String> = self.hidden_members().map(duplicate).collect();
        if self.prefix_len() != 0 {
            let guess = "perhaps an earlier archive, from a second `np.savez` into one file";
            hidden.push(format!("{} bytes come before the archive, {guess}", self.prefix_len()));
        }
        hidden
    }
}
