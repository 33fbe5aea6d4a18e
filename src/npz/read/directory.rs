//! Which members an archive has, and where each one's bytes lie.

use std::collections::HashSet;
use std::collections::hash_map::{self, HashMap};
use std::io;
use std::sync::{Arc, OnceLock};

use super::end::{RawDirectory, find_directory};
use crate::error::{Error, ErrorKind, Hint, Result, error, list_names};
use crate::format::{MAGIC, signature};
use crate::npz::names::{self, key};
use crate::npz::records::{ENTRY_SIGNATURE, Entry, LocalHeader};
use crate::source::{FILE_COST, ReadAt, Window};
use crate::sys::check_headroom;

pub(in crate::npz) struct Directory {
    raw: RawDirectory,
    /// The names as they stand in the archive, with `.npy`. A repeated name is listed once.
    file_names: Vec<Arc<str>>,
    /// Where the entry for each of those starts in the raw bytes. Of a repeated name, the last counts.
    entry_starts: Vec<usize>,
    by_file_name: HashMap<Arc<str>, usize>,
    /// For each entry that a later one hides, the index of the member with that name.
    hidden: Vec<usize>,
    /// Where the first member starts.
    first_offset: u64,
    archive_len: u64,
    /// Whether no two entries point at one member. It is computed only if an entry has a Unicode
    /// name, since the check of local names cannot rule it out then.
    are_distinct: OnceLock<bool>,
}

impl Directory {
    pub fn read(archive: &dyn ReadAt, len: u64) -> Result<Self> {
        let directory =
            find_directory(archive, len)?.map(|raw| Self::parse(raw, len)).transpose()?;
        let directory = match directory {
            Some(directory) if directory.first_offset == 0 => return Ok(directory),
            directory => directory,
        };
        let mut start = vec![0; len.min(signature::TAR_LEN as u64) as usize];
        archive.fill_at(&mut start, 0)?;
        match (directory, signature::describe(&start)) {
            // An NPY file whose data holds an archive must not be taken for one.
            (Some(directory), _) if !start.starts_with(MAGIC) => Ok(directory),
            _ if len == 0 => Err(error!(Archive, "no archive: the input is empty")),
            _ if start.starts_with(b"PK") => {
                Err(error!(Archive, "the archive is cut short or damaged: it has no directory")
                    .with_hint(Hint::Repair))
            }
            (_, Some(other)) => Err(other.with_kind(ErrorKind::Archive)),
            (_, None) => Err(error!(Archive, "not an NPZ archive: it has no ZIP directory")),
        }
    }

    /// Takes every entry, whatever the end record counts, as Python's zipfile does.
    pub(super) fn parse(raw: RawDirectory, archive_len: u64) -> Result<Self> {
        // The names, in UTF-8, and the tables that find them.
        let memory = raw.bytes.len().saturating_mul(4);
        check_headroom(memory, memory)?;
        let expected = (raw.end.count as usize).min(raw.bytes.len() / Entry::LEN);
        let (mut file_names, mut entry_starts) =
            (Vec::with_capacity(expected), Vec::with_capacity(expected));
        let (mut by_file_name, mut hidden) = (HashMap::with_capacity(expected), Vec::new());
        let mut first_offset = raw.end.directory_offset;
        let mut rest = &raw.bytes[..];
        while !rest.is_empty() {
            let start = raw.bytes.len() - rest.len();
            let Some((entry, after)) = Entry::parse(rest) else {
                // Some writers count a signature or padding as part of the directory.
                if (file_names.len() + hidden.len()) as u64 == raw.end.count
                    && !rest.starts_with(ENTRY_SIGNATURE)
                {
                    break;
                }
                let at = raw.start + start as u64;
                return Err(error!(Archive, "the archive's directory is damaged at byte {at}")
                    .with_hint(Hint::Repair));
            };
            match by_file_name.entry(Arc::<str>::from(names::decode(&entry))) {
                hash_map::Entry::Occupied(earlier) => {
                    entry_starts[*earlier.get()] = start;
                    hidden.push(*earlier.get());
                }
                hash_map::Entry::Vacant(new) => {
                    file_names.push(new.key().clone());
                    new.insert(entry_starts.len());
                    entry_starts.push(start);
                }
            }
            (first_offset, rest) = (first_offset.min(entry.offset), after);
        }
        if ((file_names.len() + hidden.len()) as u64) < raw.end.count.min(u64::from(u16::MAX) - 1) {
            let (found, count) = (file_names.len() + hidden.len(), raw.end.count);
            return Err(error!(
                Archive,
                "the archive's directory is damaged: it has {found} of {count} entries"
            )
            .with_hint(Hint::Repair));
        }
        let first_offset = first_offset.saturating_add(raw.shift());
        let are_distinct = OnceLock::new();
        Ok(Self {
            raw,
            file_names,
            entry_starts,
            by_file_name,
            hidden,
            first_offset,
            archive_len,
            are_distinct,
        })
    }

    pub fn file_names(&self) -> &[Arc<str>] {
        &self.file_names
    }

    /// The file name of each entry that a later one hides.
    pub fn hidden(&self) -> impl ExactSizeIterator<Item = &str> {
        self.hidden.iter().map(|&index| &*self.file_names[index])
    }

    pub fn prefix_len(&self) -> u64 {
        self.first_offset
    }

    pub fn comment(&self) -> &[u8] {
        &self.raw.end.comment
    }

    /// Every entry, hidden ones too, in the order of the directory.
    pub fn all_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let first = Entry::parse(&self.raw.bytes);
        let parsed = std::iter::successors(first, |(_, rest)| Entry::parse(rest));
        parsed.map(|(entry, _)| entry.moved_by(self.raw.shift()))
    }

    pub fn archive_len(&self) -> u64 {
        self.archive_len
    }

    pub fn find_exact(&self, file_name: &str) -> Option<usize> {
        self.by_file_name.get(file_name).copied()
    }

    /// NumPy's rule: the exact name first, and then the name with `.npy`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_exact(name).or_else(|| self.find_exact(&format!("{name}.npy")))
    }

    /// Where the directory itself starts.
    pub fn start(&self) -> u64 {
        self.raw.start
    }

    /// The offsets of the bytes that follow the archive.
    pub fn suffix(&self) -> std::ops::Range<u64> {
        self.raw.archive_end.min(self.archive_len)..self.archive_len
    }

    pub fn index_of(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names = list_names(self.file_names.iter().map(|name| key(name)));
            not_found(error!(Name, "no member is named {name:?}; the archive has {names}"))
        })
    }

    pub fn entry(&self, index: usize) -> Result<Entry<'_>> {
        let parsed =
            self.entry_starts.get(index).and_then(|&at| Entry::parse(&self.raw.bytes[at..]));
        let Some((entry, _)) = parsed else {
            let len = self.file_names.len();
            return Err(not_found(error!(
                Name,
                "no member has index {index}; the archive has {len}"
            )));
        };
        Ok(entry.moved_by(self.raw.shift()))
    }

    /// Reads the entry's local header, and returns the member's bytes as they lie in the archive.
    pub fn locate<S: ReadAt>(&self, archive: S, entry: &Entry<'_>) -> Result<Window<S>> {
        let (start, front, header_len) = self.read_local_header(&archive, entry)?;
        let head = front.get(header_len..).unwrap_or_default();
        Ok(Window::member(archive, start, entry.compressed_len, head))
    }

    /// Returns where the data starts, the bytes read, and the length of the header in them. The same
    /// request brings the first bytes of the data, where an array's header is.
    fn read_local_header(
        &self,
        archive: &dyn ReadAt,
        entry: &Entry<'_>,
    ) -> Result<(u64, Vec<u8>, usize)> {
        const USUAL_EXTRA: usize = 96;
        let Entry { offset, compressed_len, name, .. } = *entry;
        let wanted = LocalHeader::LEN
            + name.len()
            + USUAL_EXTRA
            + compressed_len.min(FILE_COST as u64) as usize;
        let mut front =
            vec![0; self.archive_len.saturating_sub(offset).min(wanted as u64) as usize];
        if !front.is_empty() {
            Window::member(archive, offset, front.len() as u64, &[]).fill_at(&mut front, 0)?;
        }
        let Some(header) = LocalHeader::parse(&front) else {
            return Err(error!(
                Archive,
                "the archive is damaged: no member starts at byte {offset}"
            ));
        };
        // No CRC covers names. This also keeps many entries from sharing one member's bytes.
        let local_name = front.get(LocalHeader::LEN..LocalHeader::LEN + header.name_len);
        if local_name != Some(name)
            || (names::unicode_name(entry).is_some() && !self.are_distinct())
        {
            return Err(error!(
                Archive,
                "the archive is damaged: the member has another name in its own header"
            ));
        }
        let start = offset + header.len as u64;
        let found = self.archive_len.saturating_sub(start);
        if compressed_len > found {
            return Err(error!(
                Archive,
                "the member is cut short: expected {compressed_len} bytes, found {found}"
            ));
        }
        Ok((start, front, header.len))
    }

    fn are_distinct(&self) -> bool {
        *self.are_distinct.get_or_init(|| {
            let mut offsets = HashSet::new();
            let mut entries = (0..self.file_names.len()).flat_map(|index| self.entry(index));
            entries.all(|entry| offsets.insert(entry.offset))
        })
    }
}

fn not_found(error: Error) -> Error {
    error.with_io_kind(io::ErrorKind::NotFound)
}
