//! Finding the members of a damaged archive: first by its directory, and then by their local headers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use super::NpzReader;
use super::directory::Directory;
use super::end::RawDirectory;
use super::member::MemberSource;
use super::signatures::{Signatures, bytes_at};
use crate::budget::Budget;
use crate::error::{Error, ErrorKind, Place, ReadNpzError, Result, error};
use crate::npz::names::{self, key};
use crate::npz::records::{
    END_SIGNATURE, End, Entry, HAS_DESCRIPTOR, LocalHeader, UNICODE_NAME_ID, directory_record_len,
    put_extra_field,
};
use crate::source::{Checksum, ReadAt};
use crate::sys::Buffer;
use crate::threads::Threads;

impl NpzReader<File> {
    /// Opens an archive that is cut short or damaged, by searching all of it for members. The reader
    /// has each member whose CRC holds. The list has an error for each other one, and for bytes that
    /// belong to none.
    ///
    /// Members that the directory hides or leaves out are found too. One that may not be what
    /// was last saved under its name becomes `name~1`, `name~2` and so on: it has a later namesake,
    /// lies inside a damaged member, or comes from a save before the one that was cut short.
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
            let (directory, lost) = Search::run(storage.bytes(), path)?;
            Ok((
                Self { path: Some(path.to_owned()), ..Self::with_directory(storage, directory) },
                lost,
            ))
        };
        recover().map_err(|error: Error| ReadNpzError::from(error.at_path(path)))
    }
}

/// A member that is whole.
struct Found {
    /// Its entry for the directory.
    encoded: Vec<u8>,
    name: String,
    crc: u32,
    end: u64,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The directory or a chain of whole members leads to it.
    Archive,
    /// It lies inside a damaged member, and so may be part of that one's data.
    InsideDamage,
}

/// A member that is not whole.
struct Damaged {
    name: String,
    /// Where it ends, if anything says so.
    end: Option<u64>,
    error: Error,
}

struct Search<'a> {
    archive: &'a dyn ReadAt,
    len: u64,
    path: &'a Path,
    signatures: Signatures,
    directory: Option<&'a Directory>,
    /// By where each starts.
    found: BTreeMap<u64, Found>,
    /// Members that the directory lists wrongly or in vain. A local header may still save one.
    damaged: BTreeMap<u64, Damaged>,
    /// Where the last header with each name starts, whether or not its member is whole.
    last_named: HashMap<String, u64>,
    /// Where the last save starts, if the file has several.
    last_save: u64,
    lost: Vec<ReadNpzError>,
    /// The bytes that may still be read, since false members can overlap without end.
    read_allowance: u64,
}

impl Search<'_> {
    fn run(archive: &dyn ReadAt, path: &Path) -> Result<(Directory, Vec<ReadNpzError>)> {
        let len = archive.size()?;
        let directory = Directory::read(archive, len).ok();
        let mut search = Search {
            archive,
            len,
            path,
            signatures: Signatures::scan(archive, len)?,
            directory: directory.as_ref(),
            found: BTreeMap::new(),
            damaged: BTreeMap::new(),
            last_named: HashMap::new(),
            last_save: 0,
            lost: Vec::new(),
            read_allowance: len.saturating_mul(16).max(1 << 20),
        };
        search.check_listed()?;
        search.walk()?;
        let comment = directory.as_ref().map_or(&[][..], Directory::comment);
        Ok((directory_of(&search.named_entries(), len, comment)?, search.lost))
    }

    fn bytes_at(&self, offset: u64, wanted: usize) -> Result<Vec<u8>> {
        bytes_at(self.archive, self.len, offset, wanted)
    }

    /// NumPy goes by the directory, whatever else a local header says.
    fn check_listed(&mut self) -> Result<()> {
        for entry in self.directory.into_iter().flat_map(Directory::all_entries) {
            if self.found.contains_key(&entry.offset) {
                continue;
            }
            let header = LocalHeader::parse(&self.bytes_at(entry.offset, LocalHeader::LEN)?);
            let start = entry.offset.saturating_add(header.map_or(0, |header| header.len as u64));
            if let Some(damaged) = self.check(entry, start, Origin::Archive)? {
                self.damaged.insert(entry.offset, damaged);
            }
        }
        Ok(())
    }

    /// Tries each local header that lies in no whole member, and accounts for the bytes between.
    fn walk(&mut self) -> Result<()> {
        let mut starts = std::mem::take(&mut self.signatures.headers);
        starts.extend(self.damaged.keys());
        starts.sort_unstable();
        starts.dedup();
        // Up to these offsets reach the whole members, the damaged ones, and all that is accounted for.
        let (mut whole_end, mut damage_end, mut accounted) = (0, 0, 0);
        for (number, &offset) in starts.iter().enumerate() {
            let listed = self.damaged.remove(&offset);
            if offset < whole_end && listed.is_none() && !self.found.contains_key(&offset) {
                continue;
            }
            let origin = if offset < damage_end { Origin::InsideDamage } else { Origin::Archive };
            let damaged = self.try_header(offset, origin)?;
            let found = self.found.get(&offset).map(|found| (found.name.clone(), found.end));
            // If the two headers disagree on the name, nothing tells which is right.
            let listed =
                listed.filter(|listed| found.as_ref().is_none_or(|(name, _)| *name != listed.name));
            let damaged = listed.or(damaged);
            let Some(name) =
                found.as_ref().map(|(name, _)| name).or(damaged.as_ref().map(|lost| &lost.name))
            else {
                continue;
            };
            if origin == Origin::Archive {
                self.last_named.insert(name.clone(), offset);
            }
            self.account_for(accounted, offset.min(self.len))?;
            if let Some((_, end)) = found {
                (whole_end, accounted) = (whole_end.max(end), accounted.max(end));
            }
            let Some(Damaged { name, end, error }) = damaged else { continue };
            if offset >= whole_end {
                let next = starts.get(number + 1).copied();
                let limit = self.directory.map_or(self.len, Directory::start);
                damage_end = damage_end.max(end.unwrap_or(limit));
                accounted = accounted.max(end.or(next).unwrap_or(limit).min(limit)).max(offset);
            }
            self.lose(Some(key(&name).to_owned()), error);
        }
        self.account_for(accounted, self.len)
    }

    fn try_header(&mut self, offset: u64, origin: Origin) -> Result<Option<Damaged>> {
        let header = LocalHeader::parse(&self.bytes_at(offset, LocalHeader::LEN)?);
        let Some(header) = header.filter(|_| !self.found.contains_key(&offset)) else {
            return Ok(None);
        };
        let bytes = self.bytes_at(offset, header.len)?;
        self.spend(bytes.len() as u64)?;
        let Some(mut entry) = Entry::from_local_header(&bytes, offset) else { return Ok(None) };
        let start = offset + header.len as u64;
        let name = names::decode(&entry).into_owned();
        let endless = |error| Ok(Some(Damaged { name, end: None, error }));
        if entry.flags & HAS_DESCRIPTOR != 0 {
            let Some(sizes) = self.signatures.descriptors.get(&start) else {
                return endless(error!(
                    Archive,
                    "the member is cut short: no sizes follow its data"
                ));
            };
            (entry.crc, entry.len, entry.compressed_len) =
                (sizes.crc, sizes.len, sizes.compressed_len);
        }
        // A writer that can seek notes the sizes last. Until then they are zero.
        if entry.len == 0
            && (entry.name.ends_with(b".npy")
                || !self.record_starts_at(self.end_of(&entry, start))?)
        {
            return endless(error!(
                Archive,
                "the member's writer stopped before it had noted a size and CRC"
            ));
        }
        self.check(entry, start, origin)
    }

    /// Whether the next bytes suit a member that is empty, and not one whose data follows.
    fn record_starts_at(&self, offset: u64) -> Result<bool> {
        Ok(b"PK".starts_with(&self.bytes_at(offset, 2)?))
    }

    /// Keeps the member whose data begins at `start`, if it is whole.
    fn check(&mut self, entry: Entry<'_>, start: u64, origin: Origin) -> Result<Option<Damaged>> {
        let (encoded, end) = (entry.encode(), self.end_of(&entry, start));
        let (name, budget) = (names::decode(&entry).into_owned(), Budget::default());
        let member = MemberSource::open(
            self.archive,
            &directory_of(&encoded, self.len, &[])?,
            &entry,
            &budget,
        );
        if member.is_ok() {
            self.spend(entry.compressed_len)?;
        }
        let verified = member.and_then(|member| {
            let source = member.source(Threads(1));
            Checksum::new(entry.crc, &source, Threads(1)).verify(&source, &budget)
        });
        match verified {
            Ok(()) => {
                self.found
                    .insert(entry.offset, Found { encoded, name, crc: entry.crc, end, origin });
                Ok(None)
            }
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            Err(error) => Ok(Some(Damaged { name, end: Some(end), error })),
        }
    }

    fn end_of(&self, entry: &Entry<'_>, start: u64) -> u64 {
        let descriptor = self.signatures.descriptors.get(&start).filter(|descriptor| {
            entry.flags & HAS_DESCRIPTOR != 0 && descriptor.compressed_len == entry.compressed_len
        });
        descriptor.map_or(start.saturating_add(entry.compressed_len), |descriptor| descriptor.end)
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        let left = self.read_allowance.checked_sub(bytes);
        self.read_allowance = left
            .ok_or_else(|| error!(Limit, "the file has too many false headers to try them all"))?;
        Ok(())
    }

    /// Reports the bytes between members that are no part of a directory.
    fn account_for(&mut self, mut start: u64, end: u64) -> Result<()> {
        let last = self.directory.map(|last| last.start()..last.suffix().start);
        if let Some(last) = last.filter(|last| (start..end).contains(&last.start)) {
            self.account_for(start, last.start)?;
            start = last.end;
        }
        while start < end {
            let bytes = self
                .bytes_at(start, Entry::LEN.min((end - start).min(u64::from(u16::MAX)) as usize))?;
            let is_cut_short = self.directory.is_none();
            let Some(len) = directory_record_len(&bytes)
                .filter(|_| is_cut_short || bytes.len() >= END_SIGNATURE.len())
            else {
                self.lose(
                    None,
                    error!(Archive, "bytes {start} to {end} belong to no whole member"),
                );
                break;
            };
            start += len;
            if bytes.starts_with(END_SIGNATURE)
                && (end < self.len || self.bytes_at(start, 2)? == b"PK")
            {
                self.last_save = start;
            }
        }
        Ok(())
    }

    fn lose(&mut self, member: Option<String>, error: Error) {
        let place = Place { path: Some(self.path.to_owned()), member };
        self.lost.push(ReadNpzError::from(error.with_hint(None).at(&place)));
    }

    /// Whether the member at `offset` is what was last saved under its name.
    fn keeps_name(&self, offset: u64, found: &Found) -> bool {
        let is_last = found.origin != Origin::InsideDamage
            && self.last_named.get(&found.name) == Some(&offset);
        let Some(directory) = self.directory else { return is_last && offset >= self.last_save };
        match directory.find_exact(&found.name).and_then(|index| directory.entry(index).ok()) {
            Some(listed) if listed.offset == offset => true,
            // The directory's offset may be what is damaged.
            Some(listed) => {
                let is_taken =
                    self.found.get(&listed.offset).is_some_and(|other| other.name == found.name);
                is_last && listed.crc == found.crc && !is_taken
            }
            None => is_last,
        }
    }

    /// Joins the encoded entries. A new name goes into the Unicode field, since the plain name must
    /// still match the local header. A copy of the member gets it as its plain name.
    fn named_entries(&self) -> Vec<u8> {
        let listed = self.directory.into_iter().flat_map(Directory::file_names);
        let taken: HashSet<&str> = self
            .found
            .values()
            .map(|found| &*found.name)
            .chain(listed.map(|name| &**name))
            .chain(self.last_named.keys().map(String::as_str))
            .collect();
        let (mut numbers, mut joined) = (HashMap::new(), Vec::new());
        for (&offset, found) in &self.found {
            let Some((mut entry, _)) = Entry::parse(&found.encoded) else { continue };
            let mut extra = Vec::new();
            if entry.has_broken_name() || !self.keeps_name(offset, found) {
                let (stem, suffix) = found.name.split_at(key(&found.name).len());
                let number = numbers.entry(&found.name).or_insert(0u64);
                let new_name = loop {
                    *number += 1;
                    let new_name = format!("{stem}~{number}{suffix}");
                    if !taken.contains(&*new_name) {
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
            joined.extend(entry.without_false_demands().encode());
        }
        joined
    }
}

fn directory_of(entries: &[u8], archive_len: u64, comment: &[u8]) -> Result<Directory> {
    let mut bytes = Buffer::zeroed(entries.len(), 1)?;
    bytes.copy_from_slice(entries);
    let directory_len = entries.len() as u64;
    let end =
        End { count: 0, directory_len, directory_offset: archive_len, comment: comment.to_vec() };
    Directory::parse(
        RawDirectory { bytes, start: archive_len, end, archive_end: archive_len },
        archive_len,
    )
}
