//! A file that grows along its first axis, and is a valid array at every moment.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::frames::count_frames;
use crate::budget::Budget;
use crate::engine::plan::Plan;
use crate::engine::{Output, Values, WriteSettings, check_data_len, read_header};
use crate::error::{ErrorKind, Result, error};
use crate::format::{DType, Header, MAGIC};
use crate::source::{BLOCK, ReadAt, Source};
use crate::sys::file::{has_lost_name, read_at, sync, sync_name, write_at};
use crate::sys::{Existing, Locked, PendingFile};

#[derive(Debug)]
pub(super) struct GrowingFile {
    file: Locked,
    pub path: PathBuf,
    /// The header in the file, and its bytes.
    header: Header,
    header_bytes: Vec<u8>,
    /// The frames accepted, which the header may not count yet.
    pub len: usize,
    /// The most frames whose count the header has room for.
    max_frames: usize,
    /// The data that is in the file. What follows it is in `buffer`.
    written: u64,
    buffer: Vec<u8>,
    /// Whether the file may go on after `written`.
    has_tail: bool,
    /// Whether the caller has called `sync`. From then on `push` leaves the header alone, or the new
    /// count could reach the disk before the frames that it counts.
    syncs: bool,
}

fn lock(file: File) -> Result<Locked> {
    Locked::try_new(file)?
        .ok_or_else(|| error!(NotAppendable, "another appender has the file open"))
}

impl GrowingFile {
    pub fn create(
        path: &Path,
        dtype: DType,
        frame_shape: &[usize],
        existing: Existing,
    ) -> Result<Self> {
        let header = Header::checked(dtype, [&[0], frame_shape].concat(), false)?;
        let (file, pending) = PendingFile::create(path, existing)?;
        if !pending.is_regular() {
            return Err(error!(NotAppendable, "only a regular file can grow"));
        }
        // Lock the file that is about to be replaced, or another appender could go on writing to it
        // after it has lost its name. NFS locks only what is open for writing.
        let replaced = File::options().write(true).open(path).ok().map(lock).transpose()?;
        // Windows cannot always replace a file that is open. An appender that opens it in between
        // makes the rename fail, or is told that its file was replaced.
        let _replaced = replaced.filter(|_| !cfg!(windows));
        let file = lock(file)?;
        let header_bytes = header.encode()?;
        write_at(&file, 0, &header_bytes)?;
        pending.publish(&file, false)?;
        Self::resume(file, path, header, header_bytes)
    }

    /// Changes nothing in the file, so the caller can still refuse it.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(error!(NotAppendable, "only a regular file can grow"));
        }
        let file = lock(file)?;
        let (header, data_offset) =
            read_whole_header(&file).map_err(|error| match error.kind() {
                ErrorKind::Io => error,
                _ => error.with_kind(ErrorKind::NotAppendable),
            })?;
        if header.fortran_order() {
            let advice = "save it again with `WriteOptions::order(Order::C)`";
            return Err(error!(
                NotAppendable,
                "in Fortran order, new rows cannot go at the end; {advice}"
            ));
        }
        if header.shape().is_empty() {
            return Err(error!(NotAppendable, "a 0-d array has no axis to grow along"));
        }
        let mut after = [0; MAGIC.len()];
        read_at(&file, data_offset + header.data_len(), &mut after)?;
        if after == *MAGIC {
            return Err(error!(
                NotAppendable,
                "another array follows in the file, and would be lost"
            ));
        }
        let mut header_bytes = vec![0; data_offset as usize];
        read_at(&file, 0, &mut header_bytes)?;
        Self::resume(file, path, header, header_bytes)
    }

    /// How to create the file, if there is nothing to resume.
    pub fn creation_mode(path: &Path) -> Option<Existing> {
        match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                Some(Existing::Refuse)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(Existing::Replace),
            Ok(metadata) if metadata.is_file() && metadata.len() == 0 => Some(Existing::Replace),
            _ => None,
        }
    }

    fn resume(file: Locked, path: &Path, header: Header, header_bytes: Vec<u8>) -> Result<Self> {
        let (len, written) = (header.shape()[0], header.data_len());
        let has_tail = file.metadata()?.len() > header_bytes.len() as u64 + written;
        let path = std::path::absolute(path)?;
        let buffer = Vec::new();
        let mut log = Self {
            file,
            path,
            header,
            header_bytes,
            len,
            max_frames: len,
            written,
            buffer,
            has_tail,
            syncs: false,
        };
        // A binary search for the largest count that fits the header and does not overflow the array.
        let mut too_many = usize::MAX;
        while log.max_frames + 1 < too_many {
            let middle = log.max_frames.midpoint(too_many);
            if log.header_for(middle).is_some() {
                log.max_frames = middle;
            } else {
                too_many = middle;
            }
        }
        Ok(log)
    }

    pub fn dtype(&self) -> &DType {
        self.header.dtype()
    }

    pub fn frame_shape(&self) -> &[usize] {
        &self.header.shape()[1..]
    }

    fn header_for(&self, len: usize) -> Option<(Header, Vec<u8>)> {
        let header =
            Header::checked(self.dtype().clone(), [&[len], self.frame_shape()].concat(), false)
                .ok()?;
        let bytes = header.encode_within(self.header_bytes.len())?;
        Some((header, bytes))
    }

    /// Adds one frame, or a batch of them. After an error, the file is as it was.
    pub fn push(
        &mut self,
        values: Values<'_>,
        is_batch: bool,
        settings: &WriteSettings,
    ) -> Result<()> {
        let output = Output::new(values, settings)?;
        let frames = count_frames(output.header.shape(), self.frame_shape(), is_batch)?;
        if frames > self.max_frames - self.len {
            return Err(error!(
                NotAppendable,
                "the header has no room to count more than {} frames; finish, then read the \
                 file and save it again, which leaves room",
                self.max_frames
            ));
        }
        let (len, end, written) = (self.len, self.written + self.buffer.len() as u64, self.written);
        let outcome = output.write_data(&mut |bytes| self.put(bytes)).and_then(|()| {
            self.len += frames;
            // If data has gone from the buffer to the file, the header can count it now.
            if self.written == written || self.syncs { Ok(()) } else { self.flush() }
        });
        if outcome.is_err() {
            self.len = len;
            self.written = self.written.min(end);
            self.buffer.truncate((end - self.written) as usize);
            self.has_tail = true;
        }
        outcome
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() <= BLOCK {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.write_buffer()?;
        write_at(&self.file, self.header_bytes.len() as u64 + self.written, bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }

    fn write_buffer(&mut self) -> Result<()> {
        write_at(&self.file, self.header_bytes.len() as u64 + self.written, &self.buffer)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// The header goes first, so that it never counts a frame that is gone.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            return Err(error!(
                Shape,
                "cannot keep {len} frames, since there are only {}", self.len
            ));
        }
        self.check_name()?;
        if len < self.header.shape()[0] {
            self.write_count(len)?;
        }
        let frame_len = (self.written + self.buffer.len() as u64).checked_div(self.len as u64);
        let end = frame_len.unwrap_or(0) * len as u64;
        (self.len, self.written, self.has_tail) = (len, self.written.min(end), true);
        self.buffer.truncate((end - self.written) as usize);
        if self.syncs { self.sync() } else { self.flush() }
    }

    /// The data goes first, so the header never counts a frame that is not there.
    pub fn flush(&mut self) -> Result<()> {
        self.check_name()?;
        self.write_buffer()?;
        if self.has_tail {
            self.file.set_len(self.header_bytes.len() as u64 + self.written)?;
            self.has_tail = false;
        }
        self.write_count(self.len)
    }

    fn check_name(&self) -> Result<()> {
        if has_lost_name(&self.file, &self.path)? {
            return Err(error!(
                NotAppendable,
                "the file was deleted or replaced while it was open"
            ));
        }
        Ok(())
    }

    fn write_count(&mut self, len: usize) -> Result<()> {
        if len == self.header.shape()[0] {
            return Ok(());
        }
        let (header, bytes) = self.header_for(len).ok_or_else(|| {
            error!(
                NotAppendable,
                "the header has no room to be rewritten; read the file and save it again"
            )
        })?;
        // Only the bytes that differ: one small write is not cut short by a kill.
        let differs = |(old, new): (&u8, &u8)| old != new;
        let start = self.header_bytes.iter().zip(&bytes).position(differs).unwrap_or(0);
        let last = self.header_bytes.iter().zip(&bytes).rposition(differs).unwrap_or(0);
        write_at(&self.file, start as u64, &bytes[start..=last])?;
        (self.header, self.header_bytes) = (header, bytes);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.syncs = true;
        self.write_buffer()?;
        sync(&self.file)?;
        self.flush()?;
        sync(&self.file)?;
        Ok(sync_name(&self.path)?)
    }
}

/// The header and the offset of the data, if the file holds all of an array without objects.
pub(super) fn read_whole_header(file: &File) -> Result<(Header, u64)> {
    let len = file.size()?;
    let (header, data_offset) = read_header(&Source::random(file, len), 0, &Budget::default())?;
    Plan::refuse_objects(header.dtype())?;
    check_data_len(&header, data_offset, len)?;
    Ok((header, data_offset))
}
