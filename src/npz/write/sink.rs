//! A member on its way into an archive. Its bytes are compressed and checksummed as they pass.

use std::io::{Read, Write};

use super::archive::Archive;
use super::compression::{Compression, Method};
use super::container::Destination;
use crate::engine::{Produce, Sink, WriteSettings};
use crate::error::{Error, Result};
use crate::npz::names::key;
use crate::npz::records::{self, Entry, HAS_DESCRIPTOR};
use crate::source::{BLOCK, join_crcs};
use crate::sys;
use crate::threads::join;

pub(super) struct NewMember {
    pub file_name: String,
    is_array: bool,
    /// The bytes so far, before compression, and their CRC if they are stored.
    pub len: u64,
    crc: u32,
}

impl NewMember {
    pub fn array(name: String) -> Self {
        Self { is_array: true, ..Self::file(name + ".npy") }
    }

    pub fn file(file_name: String) -> Self {
        Self { file_name, is_array: false, len: 0, crc: 0 }
    }
}

pub(super) struct MemberSink<'a> {
    pub archive: &'a mut Archive,
    pub writer: &'a mut dyn Write,
    pub member: &'a mut NewMember,
}

impl Archive {
    pub fn add_array(
        &mut self,
        writer: &mut dyn Write,
        name: String,
        settings: &WriteSettings,
        array: Produce<'_>,
    ) -> Result<()> {
        let settings = self.with_threads(settings.clone());
        self.add(writer, NewMember::array(name), &mut |sink| {
            array(&mut |values| values.write_file(&settings, sink))
        })
    }

    pub fn add_file(
        &mut self,
        writer: &mut dyn Write,
        file_name: String,
        contents: &mut dyn Read,
    ) -> Result<()> {
        self.add(writer, NewMember::file(file_name), &mut |sink| {
            let mut block = vec![0; BLOCK];
            let mut len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            // The file may well start with a header, such as an array's.
            sink.begin((len < BLOCK).then_some(len as u64), 4 << 10)?;
            while len == BLOCK {
                sink.put(&block)?;
                len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            }
            sink.put(&block[..len])
        })
    }

    /// Has `fill` begin the member and put all its bytes, and then ends it or takes it back.
    fn add(
        &mut self,
        writer: &mut dyn Write,
        mut member: NewMember,
        fill: &mut dyn FnMut(&mut MemberSink<'_>) -> Result<()>,
    ) -> Result<()> {
        self.check_name(&member.file_name)?;
        let mut sink = MemberSink { archive: self, writer, member: &mut member };
        fill(&mut sink).and_then(|()| sink.end()).map_err(|error| sink.fail(error))
    }
}

impl MemberSink<'_> {
    /// `len` is the length before compression, if it is known.
    #[cfg_attr(not(feature = "compressed_npz"), expect(unused_variables))]
    pub fn begin(&mut self, len: Option<u64>, header_len: usize) -> Result<()> {
        let archive = &mut *self.archive;
        let to = &mut Destination::new(self.writer, &archive.target);
        let entry = new_entry(&self.member.file_name, archive.compression, to);
        match archive.compression.0 {
            Method::Stored => {
                archive.container.begin(entry, len.unwrap_or(u64::MAX), to)?;
                archive.container.reserve(len.unwrap_or(0), to);
            }
            #[cfg(feature = "compressed_npz")]
            Method::Deflated(level) => {
                // Deflate adds far less than a quarter to data that it cannot shrink.
                let max_len = len.map_or(u64::MAX, |len| len.saturating_add(len / 4));
                archive.container.begin(entry, max_len, to)?;
                // A smaller member is read whole in no time, and an index would add to its size.
                const INDEXED_FROM: u64 = 128 << 10;
                let header_len = len.is_none_or(|len| len >= INDEXED_FROM).then_some(header_len);
                archive.deflater.start(level, archive.threads, header_len);
            }
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        let (archive, member) = (&mut *self.archive, &*self.member);
        let to = &mut Destination::new(self.writer, &archive.target);
        let mut entry = new_entry(&member.file_name, archive.compression, to);
        (entry.len, entry.crc) = (member.len, member.crc);
        #[cfg(feature = "compressed_npz")]
        let mut extra = Vec::new();
        #[cfg(feature = "compressed_npz")]
        if archive.compression.0 != Method::Stored {
            let index = archive.deflater.finish(&mut |bytes| archive.container.put(bytes, to))?;
            if let Some(bytes) = index.encode() {
                records::put_extra_field(&mut extra, records::INDEX_ID, &bytes);
            }
            (entry.crc, entry.extra) = (index.crc(), &extra);
        }
        let entry = archive.container.end(entry, to.file())?;
        // An old member with the same name but for `.npy` would be found in place of this one.
        let name = key(&member.file_name);
        if let Some(update) =
            archive.update.as_mut().filter(|_| member.is_array && key(name) == name)
        {
            update.remove(name);
        }
        archive.record(member.file_name.clone(), entry);
        Ok(())
    }

    /// Takes the member back, because of `error`.
    pub fn fail(&mut self, error: Error) -> Error {
        let Archive { container, target, unfinished, .. } = self.archive;
        // The member is off the directory even if this fails, and the first error is the cause.
        let _ = container.abandon(&Destination::new(self.writer, target));
        unfinished.retain(|name| *name != self.member.file_name);
        self.archive.in_member(&self.member.file_name, error)
    }

    fn store(&mut self, bytes: &[u8]) -> Result<()> {
        let Archive { container, target, threads, .. } = self.archive;
        let to = &mut Destination::new(self.writer, target);
        if threads.for_work(bytes.len() as u64, 4 * BLOCK) > 1 {
            let (crc, outcome) = join(|| crc32fast::hash(bytes), || container.put(bytes, to));
            self.member.crc = join_crcs(self.member.crc, crc, bytes.len() as u64);
            return outcome;
        }
        // Each block is written while the checksum has it in the cache.
        let mut hasher = crc32fast::Hasher::new_with_initial(self.member.crc);
        for block in bytes.chunks(2 * BLOCK) {
            hasher.update(block);
            container.put(block, to)?;
        }
        self.member.crc = hasher.finalize();
        Ok(())
    }
}

fn new_entry<'a>(file_name: &'a str, compression: Compression, to: &Destination<'_>) -> Entry<'a> {
    let method = if compression.0 == Method::Stored { records::STORED } else { records::DEFLATED };
    let mut entry = Entry::new(file_name, method);
    if to.file().is_none() {
        entry.flags |= HAS_DESCRIPTOR;
    }
    entry
}

impl Sink for MemberSink<'_> {
    fn reserve(&mut self, header_len: usize, data_len: u64) -> Result<()> {
        self.begin(Some(header_len as u64 + data_len), header_len)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.member.len += bytes.len() as u64;
        match self.archive.compression.0 {
            Method::Stored => self.store(bytes),
            #[cfg(feature = "compressed_npz")]
            Method::Deflated(_) => {
                let Archive { container, target, deflater, .. } = self.archive;
                let to = &mut Destination::new(self.writer, target);
                deflater.put(bytes, &mut |deflated| container.put(deflated, to))
            }
        }
    }
}
