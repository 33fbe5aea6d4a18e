//! The ZIP file that is being written: it puts the records around each member's bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};

use crate::error::Result;
use crate::npz::records::{ALIGNMENT, ENCRYPTED, End, Entry, HAS_DESCRIPTOR, STORED, ZIP64_FROM};
use crate::source::{BLOCK, ReadAt, block_size};
use crate::sys::{self, Buffer, PendingFile};

/// Where an archive's bytes go.
pub(super) enum Destination<'a> {
    Writer(&'a mut dyn Write),
    Path(&'a PendingFile),
}

impl<'a> Destination<'a> {
    /// The `target` of an archive at a path, and otherwise the caller's `writer`.
    pub fn new(writer: &'a mut dyn Write, target: &'a Option<PendingFile>) -> Self {
        target.as_ref().map_or(Self::Writer(writer), Self::Path)
    }

    /// The file, if it is a new one of our own. Sizes and CRCs then go back into the local headers.
    /// Otherwise they follow each member, as when NumPy writes to a pipe.
    pub fn file(&self) -> Option<&'a File> {
        match self {
            Self::Writer(_) => None,
            Self::Path(pending) => pending.regular_file(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Writer(writer) => writer,
            Self::Path(pending) => pending,
        }
    }
}

#[derive(Default)]
pub(super) struct Container {
    /// The bytes that the writer has taken.
    written: u64,
    /// The bytes that come next. Small pieces gather here, and stay if the writer fails.
    pending: Vec<u8>,
    open: Option<OpenMember>,
}

/// The member that has been begun and not ended.
#[derive(Clone, Copy)]
struct OpenMember {
    offset: u64,
    header_len: usize,
    /// Whether its local header has room for sizes of 4 GiB and more.
    is_zip64: bool,
}

impl Container {
    fn position(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// Begins a member of which neither size will pass `max_len`.
    pub fn begin(
        &mut self,
        mut entry: Entry<'_>,
        max_len: u64,
        to: &mut Destination<'_>,
    ) -> Result<()> {
        // A panic in the caller's writer may have left a member open.
        self.abandon(to)?;
        if self.pending.len() > BLOCK {
            self.flush_pending(to)?;
        }
        entry.offset = self.position();
        let is_zip64 = max_len >= ZIP64_FROM;
        let alignment = if entry.method == STORED { ALIGNMENT } else { 1 };
        let header_len = entry.local_header_len(is_zip64, alignment);
        entry.encode_local_header(is_zip64, header_len, &mut self.pending);
        self.open = Some(OpenMember { offset: entry.offset, header_len, is_zip64 });
        Ok(())
    }

    /// Reserves disk space for the `len` bytes that come next.
    pub fn reserve(&self, len: u64, to: &Destination<'_>) {
        if let Some(file) = to.file() {
            sys::file::preallocate(file, self.position(), len);
        }
    }

    /// Adds bytes to the open member, as they are to lie in the archive.
    pub fn put(&mut self, bytes: &[u8], to: &mut Destination<'_>) -> Result<()> {
        let is_small = bytes.len() <= BLOCK / 4;
        if !is_small || self.pending.len() > BLOCK {
            self.flush_pending(to)?;
        }
        if is_small {
            self.pending.extend_from_slice(bytes);
            return Ok(());
        }
        Ok(write_counted(to.writer(), bytes, &mut self.written)?)
    }

    /// Adds all the bytes of `source`.
    pub fn put_all(&mut self, source: &dyn ReadAt, to: &mut Destination<'_>) -> Result<()> {
        let (len, step) = (source.size()?, block_size(source).max(4 * BLOCK));
        self.reserve(len, to);
        let mut block = Buffer::default();
        for offset in (0..len).step_by(step) {
            source.fill_at(block.reuse((len - offset).min(step as u64) as usize, 1)?, offset)?;
            self.put(&block, to)?;
        }
        Ok(())
    }

    /// Adds a member of another archive, whose bytes are `data`, under a new local header. Returns
    /// what [`Self::end`] does.
    pub fn copy(
        &mut self,
        mut entry: Entry<'_>,
        data: &dyn ReadAt,
        to: &mut Destination<'_>,
    ) -> Result<Vec<u8>> {
        // The check of an encrypted member's password depends on this flag.
        if entry.flags & ENCRYPTED == 0 {
            entry.flags &= !HAS_DESCRIPTOR;
        }
        self.begin(entry, entry.len.max(entry.compressed_len), to)?;
        self.put_all(data, to)?;
        // The local header was complete from the start, so there is no need to go back to it.
        self.end(entry, None)
    }

    /// Ends the open member, whose `entry` now has its CRC and length. They go into its local header in
    /// `file`, if that is given. Returns the encoded entry for the directory.
    pub fn end(&mut self, mut entry: Entry<'_>, file: Option<&File>) -> Result<Vec<u8>> {
        let OpenMember { offset, header_len, is_zip64 } = self.open.expect("a member was begun");
        (entry.offset, entry.compressed_len) =
            (offset, self.position() - offset - header_len as u64);
        if entry.flags & HAS_DESCRIPTOR != 0 {
            entry.encode_descriptor(is_zip64, &mut self.pending);
        } else if let Some(file) = file {
            // The simplest readers know no ZIP64, so room for it that was not needed becomes padding.
            let mut header = Vec::with_capacity(header_len);
            entry.encode_local_header(entry.has_large_sizes(), header_len, &mut header);
            self.overwrite(offset, &header, file)?;
        }
        self.open = None;
        Ok(entry.encode())
    }

    fn overwrite(&mut self, offset: u64, bytes: &[u8], mut file: &File) -> io::Result<()> {
        let in_file = self.written.saturating_sub(offset).min(bytes.len() as u64) as usize;
        let (front, back) = bytes.split_at(in_file);
        let start = offset.saturating_sub(self.written) as usize;
        self.pending[start..][..back.len()].copy_from_slice(back);
        sys::file::write_at(file, offset, front)?;
        if cfg!(not(unix)) {
            file.seek(SeekFrom::Start(self.written))?;
        }
        Ok(())
    }

    /// Takes back the open member, if there is one.
    pub fn abandon(&mut self, to: &Destination<'_>) -> Result<()> {
        let Some(OpenMember { offset, is_zip64, .. }) = self.open else { return Ok(()) };
        let is_unwritten = offset >= self.written;
        if let Some(mut file) = to.file() {
            // Cutting the file also frees the space that was reserved.
            let len = offset.min(self.written);
            file.set_len(len)?;
            self.written = file.seek(SeekFrom::Start(len))?;
        }
        if is_unwritten || to.file().is_some() {
            self.pending.truncate((offset - self.written) as usize);
        } else {
            // The writer already has the bytes, so the member can only be left off the directory.
            // For readers that go by the local headers, they get a length of zero and a CRC that no
            // empty member has.
            let mut broken = Entry::new("", STORED);
            broken.crc = u32::MAX;
            broken.encode_descriptor(is_zip64, &mut self.pending);
        }
        self.open = None;
        Ok(())
    }

    /// Writes the directory, of entries that [`Self::end`] gave, and flushes.
    pub fn finish(
        mut self,
        entries: &mut dyn Iterator<Item = &[u8]>,
        comment: Vec<u8>,
        to: &mut Destination<'_>,
    ) -> Result<()> {
        self.abandon(to)?;
        let mut end =
            End { count: 0, directory_len: 0, directory_offset: self.position(), comment };
        for entry in entries {
            self.put(entry, to)?;
            (end.count, end.directory_len) =
                (end.count + 1, end.directory_len + entry.len() as u64);
        }
        end.encode(&mut self.pending);
        self.flush_pending(to)?;
        Ok(to.writer().flush()?)
    }

    fn flush_pending(&mut self, to: &mut Destination<'_>) -> io::Result<()> {
        /// Drops what was written from the buffer, even if the writer panics.
        struct Flush<'a>(&'a mut Container, u64);
        impl Drop for Flush<'_> {
            fn drop(&mut self) {
                let Self(container, written_before) = self;
                container.pending.drain(..(container.written - *written_before) as usize);
            }
        }
        let written_before = self.written;
        let Flush(container, _) = &mut Flush(self, written_before);
        write_counted(to.writer(), &container.pending, &mut container.written)
    }
}

/// Like `write_all`, but counts what the writer took before it failed.
fn write_counted(writer: &mut dyn Write, mut bytes: &[u8], count: &mut u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match writer.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(len) => (bytes, *count) = (&bytes[len..], *count + len as u64),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
