//! An NPZ archive.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use ndnpy::{NpzReader, SourceReader};

use super::window::Window;
use super::{Layout, NamedArrays, check_reaches_end, is_regular_file};
use crate::Result;
use crate::array::Array;
use crate::entry::Entry;
use crate::error::in_context;
use crate::options::OpenOptions;

/// By its path, the library reads an archive on several threads, and names it in errors.
pub enum OpenArchive {
    File(NpzReader<File>),
    Other(NpzReader<SourceReader<Arc<Window>>>),
}

/// Evaluates the body with the reader of either kind.
macro_rules! with_reader {
    ($archive:expr, |$npz:ident| $body:expr) => {
        match $archive {
            $crate::formats::OpenArchive::File($npz) => $body,
            $crate::formats::OpenArchive::Other($npz) => $body,
        }
    };
}
pub(crate) use with_reader;

impl OpenArchive {
    pub fn open(file: Window, path: &Path, options: &OpenOptions) -> Result<Self> {
        fn limited<R: Read + Seek>(npz: NpzReader<R>, options: &OpenOptions) -> NpzReader<R> {
            options.limits.max_bytes.into_iter().fold(npz, NpzReader::max_bytes)
        }
        if is_regular_file(path) {
            return Ok(Self::File(limited(NpzReader::open(path)?, options)));
        }
        let npz =
            NpzReader::from_source(file).map_err(|error| in_context(path.display(), error))?;
        Ok(Self::Other(limited(npz, options)))
    }

    pub fn comment(&self) -> &[u8] {
        with_reader!(self, |npz| npz.comment())
    }
}

impl NamedArrays for OpenArchive {
    fn layout(&self) -> Layout {
        Layout::Named
    }

    fn entries(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> =
            with_reader!(self, |npz| npz.members().map(Entry::of_member).collect());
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
        Ok(Some(Entry::of_member(with_reader!(self, |npz| npz.member(name))?)))
    }

    fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        Ok(with_reader!(self, |npz| Array::new(npz.array(entry.file_name())?)))
    }

    fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        with_reader!(self, |npz| Ok(Box::new(npz.open_member(entry.file_name())?)))
    }

    fn check_whole(&self, entry: &Entry) -> Result<()> {
        match &entry.member {
            // The end of a pickle is known only once it has been read.
            Some(member) if !entry.has_objects() => {
                with_reader!(self, |npz| check_reaches_end(
                    npz.array(entry.file_name())?,
                    member.size()
                ))
            }
            _ => Ok(()),
        }
    }

    fn archive(&self) -> Option<&OpenArchive> {
        Some(self)
    }

    fn trailing_len(&self, entry: &Entry) -> Result<u64> {
        let size = entry.member.as_ref().map_or(0, |member| member.size());
        // A member that cannot be read has no end to go by, and reading it says why.
        let end =
            with_reader!(self, |npz| npz.array(entry.file_name()).map(|mut npy| npy.data_end()));
        Ok(if let Ok(Ok(end)) = end { size.saturating_sub(end) } else { 0 })
    }

    fn hidden(&self) -> Vec<String> {
        let duplicate = |name| format!("a member {name:?} is hidden by a later one of that name");
        let mut hidden: Vec<String> =
            with_reader!(self, |npz| npz.hidden_members().map(duplicate).collect());
        if let len @ 1.. = with_reader!(self, |npz| npz.prefix_len()) {
            let guess = "perhaps an earlier archive, from a second `np.savez` into one file";
            hidden.push(format!("{len} bytes come before the archive, {guess}"));
        }
        hidden
    }
}
