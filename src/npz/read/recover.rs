//! Finding the members of an archive by their local headers, where the directory is of no use.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use super::NpzReader;
use super::directory::Directory;
use super::end::RawDirectory;
use super::member::MemberSource;
use crate::budget::Budget;
use crate::engine::ReadSettings;
use crate::error::{Error, ErrorKind, Place, ReadNpzError, Result, error};
use crate::npz::names::{self, key};
use crate::npz::records::{
    DESCRIPTOR_SIGNATURE, Descriptor, END_SIGNATURE, ENTRY_SIGNATURE, End, Entry, HAS_DESCRIPTOR,
    LOCAL_SIGNATURE, LocalHeader, UNICODE_NAME_ID, put_extra_field,
};
use crate::source::{BLOCK, Checksum, ReadAt};
use crate::sys::{Buffer, check_headroom};
use crate::threads::Threads;

impl NpzReader<File> {
    /// Opens an archive that is cut short or damaged, by searching all of it for members. The reader
    /// has each member whose CRC holds. The list has an error for each other one, and for bytes that
    /// belong to none.
    ///
    /// Members that the directory hides or leaves out are found too. Of those that share a name, the
    /// last keeps it, and the earlier ones become `name~1`, `name~2` and so on.
    ///
    /// ```
    /// use ndnpy::{NpzReader, NpzWriter};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("cut.npz");
    ///
    /// let mut out = NpzWriter::new(Vec::new());
    /// out.add_array("step", &7i64)?;
    /// out.add_array("loss", &vec![0.5; 1000])?;
    /// std::fs::write(&path, &out.finish()?[..1000])?;
    ///
    /// let (npz, lost) = NpzReader::recover(&path)?;
    /// assert_eq!(npz.read::<i64>("step")?, 7);
    /// assert!(lost[0].to_string().contains("loss"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has so many false headers that trying them would never end.
    pub fn recover<P: AsRef<Path>>(path: P) -> Result<(Self, Vec<ReadNpzError>), ReadNpzError> {
        let path = path.as_ref();
        let recover = || {
            let storage = Self::storage_for(File::open(path)?, path)?;
            let mut search = Search::new(storage.bytes(), path)?;
            search.run()?;
            let directory = directory_of(&with_distinct_names(&search.found), search.len)?;
            let lost = search.lost;
            let (path, settings) = (Some(path.to_owned()), ReadSettings::default());
            Ok((Self { storage, directory, is_watched: false, path, settings }, lost))
        };
        recover().map_err(|error: Error| ReadNpzError::from(error.at_path(path)))
    }
}

struct Search<'a> {
    archive: &'a dyn ReadAt,
    len: u64,
    path: &'a Path,
    /// Where each local signature is. Some may be only data that looks like one, or lie inside a
    /// member.
    headers: Vec<u64>,
    /// What may be data descriptors, by where their data would start.
    descriptors: HashMap<u64, Descriptor>,
    /// The encoded directory entry of each sound member.
    found: Vec<Vec<u8>>,
    lost: Vec<ReadNpzError>,
    /// The bytes that may still be read for members that turn out to be damaged.
    read_allowance: u64,
}

impl<'a> Search<'a> {
    fn new(archive: &'a dyn ReadAt, path: &'a Path) -> Result<Self> {
        let len = archive.size()?;
        Ok(Self {
            archive,
            len,
            path,
            headers: Vec::new(),
            descriptors: HashMap::new(),
            found: Vec::new(),
            lost: Vec::new(),
            read_allowance: len.saturating_mul(16),
        })
    }

    /// Up to `wanted` bytes from `offset` on.
    fn bytes_at(&self, offset: u64, wanted: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(offset).min(wanted as u64) as usize];
        self.archive.fill_at(&mut bytes, offset.min(self.len))?;
        Ok(bytes)
    }

    /// Notes every signature in one pass, so that no member has to search for its own end.
    fn scan(&mut self) -> Result<()> {
        const MARGIN: usize = Descriptor::MAX_LEN;
        for start in (0..self.len).step_by(BLOCK) {
            let base = start.saturating_sub(MARGIN as u64);
            let first = (start - base) as usize;
            let block = self.bytes_at(base, first + BLOCK + MARGIN)?;
            let memory = 64 * (self.headers.len() + self.descriptors.len());
            check_headroom(memory, memory)?;
            let places = (first..block.len().min(first + BLOCK)).filter(|&at| block[at] == b'P');
            for at in places {
                let (rest, offset) = (&block[at..], base + at as u64);
                let is_header = rest.starts_with(LOCAL_SIGNATURE);
                self.headers.extend(is_header.then_some(offset));
                for is_zip64 in [true, false] {
                    let len = Descriptor::fields_len(is_zip64);
                    if rest.starts_with(DESCRIPTOR_SIGNATURE) {
                        self.note(&rest[4..], is_zip64, offset, offset + 4 + len as u64);
                    } else if (is_header || rest.starts_with(ENTRY_SIGNATURE)) && at >= len {
                        // A descriptor's signature is optional, so one may end at any record.
                        self.note(&block[at - len..], is_zip64, offset - len as u64, offset);
                    }
                }
            }
        }
        Ok(())
    }

    /// Notes the descriptor whose fields start `bytes`, if its data would start just after a header.
    fn note(&mut self, bytes: &[u8], is_zip64: bool, data_end: u64, end: u64) {
        const MAX_HEADER: u64 = LocalHeader::LEN as u64 + 2 * u16::MAX as u64;
        let Some(descriptor) = Descriptor::parse(bytes, is_zip64, end) else { return };
        // The short descriptor of an empty member can pass for a long one, with the next record in it.
        if descriptor.compressed_len == 0 && descriptor.len != 0 {
            return;
        }
        let Some(start) = data_end.checked_sub(descriptor.compressed_len) else { return };
        let before = self.headers.partition_point(|&header| header < start);
        if self.headers[..before].last().is_some_and(|header| start - header <= MAX_HEADER) {
            self.descriptors.entry(start).or_insert(descriptor);
        }
    }

    fn run(&mut self) -> Result<()> {
        self.scan()?;
        // Where the last sound member ends, and whether a lost one accounts for what follows it.
        let (mut end, mut is_explained) = (0, false);
        for offset in std::mem::take(&mut self.headers) {
            if offset < end {
                continue;
            }
            let Some(header) = LocalHeader::parse(&self.bytes_at(offset, LocalHeader::LEN)?) else {
                continue;
            };
            let bytes = self.bytes_at(offset, header.len)?;
            let Some(entry) = Entry::from_local_header(&bytes, offset) else { continue };
            if !is_explained {
                self.note_gap(end, offset)?;
            }
            let name = key(&names::decode(&entry)).to_owned();
            match self.check(entry, offset + header.len as u64) {
                Ok(member_end) => (end, is_explained) = (member_end, false),
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                Err(error) => {
                    self.lose(Some(name), error);
                    self.spend(header.len as u64);
                    is_explained = true;
                }
            }
            if self.read_allowance == 0 {
                return Err(error!(Limit, "the file has too many false headers to try them all"));
            }
        }
        if is_explained { Ok(()) } else { self.note_gap(end, self.len) }
    }

    /// Keeps the member whose data begins at `start` if it is sound, and returns where it ends.
    fn check(&mut self, mut entry: Entry<'_>, start: u64) -> Result<u64> {
        let mut end = start.saturating_add(entry.compressed_len);
        if entry.flags & HAS_DESCRIPTOR != 0 {
            let Some(descriptor) = self.descriptors.get(&start) else {
                return Err(error!(Archive, "the member is cut short: no sizes follow its data"));
            };
            (entry.crc, entry.len) = (descriptor.crc, descriptor.len);
            (entry.compressed_len, end) = (descriptor.compressed_len, descriptor.end);
        }
        if entry.len == 0 && entry.name.ends_with(b".npy") {
            return Err(error!(
                Archive,
                "the member's writer stopped before it had noted a size and CRC"
            ));
        }
        let encoded = entry.encode();
        let member = MemberSource::open(self.archive, &directory_of(&encoded, self.len)?, 0)?;
        let source = member.source(Threads(1));
        let checksum = Checksum::new(entry.crc, &source, Threads(1));
        checksum.verify(&source, &Budget::default()).inspect_err(|_| self.spend(end - start))?;
        self.found.push(encoded);
        Ok(end)
    }

    fn spend(&mut self, bytes: u64) {
        self.read_allowance = self.read_allowance.saturating_sub(bytes);
    }

    /// Reports bytes between members, unless they are a directory.
    fn note_gap(&mut self, start: u64, end: u64) -> Result<()> {
        let bytes = self.bytes_at(start, (end - start).min(4) as usize)?;
        if !ENTRY_SIGNATURE.starts_with(&bytes) && !END_SIGNATURE.starts_with(&bytes) {
            self.lose(None, error!(Archive, "bytes {start} to {end} belong to no whole member"));
        }
        Ok(())
    }

    fn lose(&mut self, member: Option<String>, error: Error) {
        let place = Place { path: Some(self.path.to_owned()), member };
        self.lost.push(ReadNpzError::from(error.at(&place)));
    }
}

/// Joins encoded entries. One that a later one would hide gets a new name in the Unicode field, since
/// its plain name must still match its local header.
fn with_distinct_names(encoded: &[Vec<u8>]) -> Vec<u8> {
    let entries: Vec<Entry<'_>> =
        encoded.iter().filter_map(|bytes| Some(Entry::parse(bytes)?.0)).collect();
    let last: HashMap<_, _> =
        entries.iter().map(|entry| (names::decode(entry), entry.offset)).collect();
    let mut numbers = HashMap::new();
    let mut joined = Vec::new();
    for mut entry in entries {
        let (name, mut extra) = (names::decode(&entry), Vec::new());
        if last[&name] != entry.offset {
            let (stem, suffix) = name.split_at(key(&name).len());
            let number = numbers.entry(name.to_string()).or_insert(0u64);
            let new_name = loop {
                *number += 1;
                let new_name = format!("{stem}~{number}{suffix}");
                if !last.contains_key(&*new_name) {
                    break new_name;
                }
            };
            let crc = crc32fast::hash(entry.name).to_le_bytes();
            put_extra_field(
                &mut extra,
                UNICODE_NAME_ID,
                &[&[1], &crc[..], new_name.as_bytes()].concat(),
            );
            entry.extra = &extra;
        }
        joined.extend(entry.encode());
    }
    joined
}

fn directory_of(entries: &[u8], archive_len: u64) -> Result<Directory> {
    let mut bytes = Buffer::zeroed(entries.len(), 1)?;
    bytes.copy_from_slice(entries);
    let directory_len = entries.len() as u64;
    let end = End { count: 0, directory_len, directory_offset: archive_len, comment: Vec::new() };
    Directory::parse(
        RawDirectory { bytes, start: archive_len, end, archive_end: archive_len },
        archive_len,
    )
}
