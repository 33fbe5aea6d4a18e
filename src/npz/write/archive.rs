//! All of a writer that does not depend on its type: the members so far, and the one being added.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};

use super::compression::{Compression, Method};
use super::container::{Container, Destination};
#[cfg(feature = "compressed_npz")]
use crate::deflate::Deflater;
use crate::engine::{Produce, Sink};
use crate::error::{ErrorDetail, Place, Result, WriteNpzError, error, shorten};
use crate::npy::WriteOptions;
use crate::npz::names::key;
use crate::npz::records::{self, Entry, HAS_DESCRIPTOR};
use crate::source::{BLOCK, join_crcs};
use crate::sys::{self, PendingFile};
use crate::threads::{Threads, join};

pub(super) struct Archive {
    container: Container,
    /// The encoded directory entry of each member.
    entries: Vec<Vec<u8>>,
    file_names: HashSet<String>,
    pub compression: Compression,
    pub threads: Threads,
    pub sync: bool,
    #[cfg(feature = "compressed_npz")]
    deflater: Deflater,
    /// For `create`: a second handle on the file, and its name to be.
    pub target: Option<(File, PendingFile)>,
    pub place: Place,
}

/// A member on its way into an archive. Its bytes are compressed and checksummed as they pass.
pub(super) struct MemberSink<'a> {
    archive: &'a mut Archive,
    writer: &'a mut dyn Write,
    file_name: String,
    /// The bytes so far, before compression, and their CRC if they are stored.
    len: u64,
    crc: u32,
}

impl Archive {
    pub fn new(target: Option<(File, PendingFile)>, place: Place) -> Self {
        Self {
            container: Container::default(),
            entries: Vec::new(),
            file_names: HashSet::new(),
            compression: Compression::default(),
            threads: Threads::default(),
            sync: false,
            #[cfg(feature = "compressed_npz")]
            deflater: Deflater::default(),
            target,
            place,
        }
    }

    pub fn add_array(
        &mut self,
        writer: &mut dyn Write,
        file_name: String,
        options: &WriteOptions,
        array: Produce<'_>,
    ) -> Result<(), WriteNpzError> {
        let mut settings = options.settings.clone();
        if settings.threads.0 == 0 {
            settings.threads = self.threads;
        }
        MemberSink::new(self, writer, file_name)?
            .fill(&mut |sink| array(&mut |values| values.write_file(&settings, sink)))
    }

    pub fn add_file(
        &mut self,
        writer: &mut dyn Write,
        file_name: String,
        contents: &mut dyn Read,
    ) -> Result<(), WriteNpzError> {
        MemberSink::new(self, writer, file_name)?.fill(&mut |sink| {
            let mut block = vec![0; BLOCK];
            let mut len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            sink.begin((len < BLOCK).then_some(len as u64))?;
            while len == BLOCK {
                sink.put(&block)?;
                len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            }
            sink.put(&block[..len])
        })
    }

    pub fn finish(self, writer: &mut dyn Write) -> Result<(), WriteNpzError> {
        let Self { container, entries, target, sync, place, .. } = self;
        let mut entries = entries.iter().map(Vec::as_slice);
        let finished =
            container.finish(&mut entries, Vec::new(), &mut destination(writer, &target));
        let publish = |()| target.map_or(Ok(()), |(file, pending)| pending.publish(&file, sync));
        finished.and_then(publish).map_err(|error| WriteNpzError::new(error.at(&place)))
    }

    fn check_name(&self, file_name: &str) -> Result<()> {
        // A ZIP header counts its name and extra fields in 16 bits.
        const MAX_BYTES: usize = 65_000;
        if self.file_names.contains(file_name) {
            Err(error!(Name, "the archive already has a member with this name"))
        } else if file_name.contains('\0') {
            Err(error!(Name, "a name cannot hold a NUL, where NumPy would cut it short"))
        } else if file_name.len() > MAX_BYTES {
            Err(error!(Name, "a name cannot be longer than {MAX_BYTES} bytes"))
        } else {
            Ok(())
        }
    }

    fn error_in(&self, file_name: &str, error: ErrorDetail) -> WriteNpzError {
        let place = Place { member: Some(shorten(key(file_name))), ..self.place.clone() };
        WriteNpzError::new(error.at(&place))
    }
}

fn destination<'a>(
    writer: &'a mut dyn Write,
    target: &'a Option<(File, PendingFile)>,
) -> Destination<'a> {
    let own_file = target.as_ref().filter(|(_, pending)| pending.is_regular());
    Destination { writer, file: own_file.map(|(file, _)| file) }
}

impl<'a> MemberSink<'a> {
    pub fn new(
        archive: &'a mut Archive,
        writer: &'a mut dyn Write,
        file_name: String,
    ) -> Result<Self, WriteNpzError> {
        archive.check_name(&file_name).map_err(|error| archive.error_in(&file_name, error))?;
        Ok(Self { archive, writer, file_name, len: 0, crc: 0 })
    }

    /// Has `work` begin the member and put all its bytes, and then ends it or takes it back.
    fn fill(mut self, work: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<(), WriteNpzError> {
        work(&mut self).and_then(|()| self.end()).map_err(|error| self.fail(error))
    }

    /// Takes the member back, because of `error`.
    pub fn fail(&mut self, error: ErrorDetail) -> WriteNpzError {
        let Archive { container, target, .. } = self.archive;
        // The member is off the directory even if this fails, and the first error is the cause.
        let _ = container.abandon(&destination(self.writer, target));
        self.archive.error_in(&self.file_name, error)
    }

    /// `len` is the length before compression, if it is known.
    fn begin(&mut self, len: Option<u64>) -> Result<()> {
        let archive = &mut *self.archive;
        let to = &mut destination(self.writer, &archive.target);
        let entry = new_entry(&self.file_name, archive.compression, to);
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
                archive.deflater.start(level, archive.threads);
            }
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        let archive = &mut *self.archive;
        let to = &mut destination(self.writer, &archive.target);
        let mut entry = new_entry(&self.file_name, archive.compression, to);
        entry.len = self.len;
        entry.crc = match archive.compression.0 {
            Method::Stored => self.crc,
            #[cfg(feature = "compressed_npz")]
            Method::Deflated(_) => {
                archive.deflater.finish(&mut |bytes| archive.container.put(bytes, to))?
            }
        };
        archive.entries.push(archive.container.end(entry, to)?);
        archive.file_names.insert(std::mem::take(&mut self.file_name));
        Ok(())
    }

    fn store(&mut self, bytes: &[u8]) -> Result<()> {
        let Archive { container, target, threads, .. } = self.archive;
        let to = &mut destination(self.writer, target);
        if threads.for_work(bytes.len() as u64, 4 * BLOCK) > 1 {
            let (crc, outcome) = join(|| crc32fast::hash(bytes), || container.put(bytes, to));
            self.crc = join_crcs(self.crc, crc, bytes.len() as u64);
            return outcome;
        }
        // Each block is written while the checksum has it in the cache.
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
        for block in bytes.chunks(2 * BLOCK) {
            hasher.update(block);
            container.put(block, to)?;
        }
        self.crc = hasher.finalize();
        Ok(())
    }
}

fn new_entry<'a>(file_name: &'a str, compression: Compression, to: &Destination<'_>) -> Entry<'a> {
    let method = if compression.0 == Method::Stored { records::STORED } else { records::DEFLATED };
    let mut entry = Entry::new(file_name, method);
    if to.file.is_none() {
        entry.flags |= HAS_DESCRIPTOR;
    }
    entry
}

impl Sink for MemberSink<'_> {
    fn reserve(&mut self, len: u64) -> Result<()> {
        self.begin(Some(len))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        match self.archive.compression.0 {
            Method::Stored => self.store(bytes),
            #[cfg(feature = "compressed_npz")]
            Method::Deflated(_) => {
                let Archive { container, target, deflater, .. } = self.archive;
                let to = &mut destination(self.writer, target);
                deflater.put(bytes, &mut |deflated| container.put(deflated, to))
            }
        }
    }
}
