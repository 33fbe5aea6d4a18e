//! A file that grows along its first axis, and is a valid array at every moment.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::count::{count_first, difference, lies_in_one_page};
use super::frames::count_frames;
use crate::budget::Budget;
use crate::engine::plan::Plan;
use crate::engine::{Output, Values, WriteSettings, check_data_len, read_header};
use crate::error::{ErrorKind, Result, error};
use crate::format::{DType, Header, MAGIC};
use crate::source::{BLOCK, ReadAt, Source};
use crate::sys::disk::{sync, sync_name};
use crate::sys::file::{has_lost_name, read_at, write_at};
use crate::sys::{Existing, Locked, PendingFile, Wait};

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
    /// How much data a reader may have mapped. Touching a page that was cut off would kill it, so
    /// only `finish` makes the file shorter than this.
    mapped_len: u64,
    /// Up to here, the disk may hold the bytes of frames that were dropped.
    stale_len: u64,
    /// Whether a push that failed may have left bytes after `written`.
    has_tail: bool,
    /// Whether the disk may still have a higher count than the header.
    is_count_unsettled: bool,
    wait: Wait,
    /// Whether the caller has called `sync`. From then on `push` leaves the header alone, or the new
    /// count could reach the disk before the frames that it counts.
    syncs: bool,
}

fn lock(file: File) -> Result<Locked> {
    Locked::try_new(file)?
        .ok_or_else(|| error!(NotAppendable, "another appender has the file open"))
}

fn lock_draft(pending: &PendingFile) -> Result<Locked> {
    match pending.regular_file() {
        Some(file) => lock(file.try_clone()?),
        None => Err(error!(NotAppendable, "only a regular file can grow")),
    }
}

impl GrowingFile {
    pub fn create(
        path: &Path,
        dtype: DType,
        frame_shape: &[usize],
        existing: Existing,
        wait: Wait,
    ) -> Result<Self> {
        let header = Header::checked(dtype, [&[0], frame_shape].concat(), false)?;
        let pending = PendingFile::create(path, existing, wait)?;
        let file = lock_draft(&pending)?;
        // Lock the file that is about to be replaced, or another appender could go on writing to it
        // after it has lost its name. NFS locks only what is open for writing.
        let replaced = File::options().write(true).open(path).ok().map(lock).transpose()?;
        // Windows cannot always replace a file that is open. An appender that opens it in between
        // makes the rename fail, or is told that its file was replaced.
        let _replaced = replaced.filter(|_| !cfg!(windows));
        let header_bytes = header.encode()?;
        write_at(&file, 0, &header_bytes)?;
        let log = Self::resume(file, path, header, header_bytes, wait)?;
        pending.publish().map(|()| log)
    }

    /// Changes nothing in the file, so the caller can still refuse it.
    pub fn open(path: &Path, wait: Wait) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(error!(NotAppendable, "only a regular file can grow"));
        }
        let file = lock(file)?;
        let (header, data_offset) =
            read_plain_header(&file).map_err(|error| match error.kind() {
                ErrorKind::Io => error,
                _ => error.with_kind(ErrorKind::NotAppendable),
            })?;
        if header.fortran_order() {
            let advice = "save it again in C order";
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
        Self::resume(file, path, header, header_bytes, wait)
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

    fn resume(
        file: Locked,
        path: &Path,
        header: Header,
        header_bytes: Vec<u8>,
        wait: Wait,
    ) -> Result<Self> {
        let found = file.metadata()?.len().saturating_sub(header_bytes.len() as u64);
        let (mut len, mut written) = (header.shape()[0], header.data_len());
        if found < written {
            // A power cut has let the count reach the disk, and not all the frames.
            let frame_len = written / len as u64;
            (len, written) = ((found / frame_len) as usize, found - found % frame_len);
        }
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
            mapped_len: found,
            stale_len: found,
            has_tail: false,
            is_count_unsettled: false,
            wait,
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
            self.stale_len = self.stale_len.max(self.data_in_file().unwrap_or(u64::MAX));
            self.written = self.written.min(end);
            self.buffer.truncate((end - self.written) as usize);
            self.has_tail = true;
        }
        outcome
    }

    fn data_in_file(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len().saturating_sub(self.header_bytes.len() as u64))
    }

    /// Cuts off what follows the first `len` bytes of data, if anything does.
    fn cut(&self, len: u64) -> io::Result<()> {
        if self.data_in_file()? > len {
            self.file.set_len(self.header_bytes.len() as u64 + len)?;
        }
        Ok(())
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
        self.settle_count()?;
        write_at(&self.file, self.header_bytes.len() as u64 + self.written, &self.buffer)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    /// Lowers the count, and leaves the bytes for new frames to overwrite.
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
        if end < self.written {
            (self.stale_len, self.written) = (self.stale_len.max(self.written), end);
        }
        self.len = len;
        self.buffer.truncate((end - self.written) as usize);
        if self.syncs { self.sync() } else { self.flush() }
    }

    /// The data goes first, so the header never counts a frame that is not there.
    pub fn flush(&mut self) -> Result<()> {
        self.check_name()?;
        self.write_buffer()?;
        if self.has_tail {
            self.cut(self.written.max(self.mapped_len))?;
            self.has_tail = false;
        }
        self.write_count(self.len)?;
        self.settle_count()
    }

    /// Flushes, and leaves the file as `np.save` would write it.
    pub fn finish(&mut self) -> Result<()> {
        if self.wait == Wait::Always {
            self.sync()?;
        } else {
            self.flush()?;
        }
        if let Some((_, usual)) = self.header_for(self.len)
            && count_first(&usual).is_some_and(|bytes| bytes == self.header_bytes)
            // The file is a valid array as it is, so a copy that fails is no reason to fail this.
            && self.replace_header(&usual).is_ok()
        {
            self.header_bytes = usual;
            if self.syncs {
                return self.sync();
            }
        }
        Ok(self.cut(self.written)?)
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
        let old_len = self.header.shape()[0];
        if len == old_len {
            return Ok(());
        }
        let (header, bytes) = self.header_for(len).ok_or_else(|| {
            error!(
                NotAppendable,
                "the header has no room to be rewritten; read the file and save it again"
            )
        })?;
        // The disk takes pages in any order, so the count could get there before the new frames
        // and vouch for the dropped ones that lie in their place.
        if len > old_len && self.header.data_len() < self.stale_len {
            self.wait.sync(&self.file)?;
        }
        self.header_bytes = self.write_header(bytes)?;
        self.mapped_len = self.mapped_len.max(header.data_len());
        self.header = header;
        self.is_count_unsettled |= len < old_len;
        Ok(())
    }

    /// Waits until a lowered count is on the disk. Before that, a dropped frame must not be touched.
    fn settle_count(&mut self) -> Result<()> {
        if self.is_count_unsettled {
            self.wait.sync(&self.file)?;
            self.is_count_unsettled = false;
        }
        Ok(())
    }

    /// Changes the header in a way that a kill cannot cut short. Returns the bytes that it now has.
    fn write_header(&mut self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let mut changed = difference(&self.header_bytes, &bytes);
        if !lies_in_one_page(&changed) {
            bytes = count_first(&bytes).unwrap_or(bytes);
            changed = difference(&self.header_bytes, &bytes);
        }
        if lies_in_one_page(&changed) {
            write_at(&self.file, changed.start as u64, &bytes[changed])?;
        } else {
            self.replace_header(&bytes)?;
        }
        Ok(bytes)
    }

    /// Saves a copy of the file with another header of the same length, and goes on in the copy.
    fn replace_header(&mut self, bytes: &[u8]) -> Result<()> {
        let mut pending = PendingFile::create(&self.path, Existing::Replace, self.wait)?;
        let copy = lock_draft(&pending)?;
        (&pending).write_all(bytes)?;
        let mut old: &File = &self.file;
        old.seek(SeekFrom::Start(bytes.len() as u64))?;
        io::copy(&mut old.take(self.written), &mut pending.file())?;
        pending.settle()?;
        self.check_name()?;
        pending.rename()?;
        (self.file, self.mapped_len, self.stale_len) = (copy, self.written, self.written);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.syncs = true;
        self.write_buffer()?;
        sync(&self.file)?;
        self.flush()?;
        sync(&self.file)?;
        Ok(sync_name(&self.file, &self.path)?)
    }
}

/// The header and the offset of the data, if the file holds all of an array without objects.
pub(super) fn read_whole_header(file: &File) -> Result<(Header, u64)> {
    let (header, data_offset) = read_plain_header(file)?;
    check_data_len(&header, data_offset, file.size()?)?;
    Ok((header, data_offset))
}

fn read_plain_header(file: &File) -> Result<(Header, u64)> {
    let source = Source::random(file, file.size()?);
    let (header, data_offset) = read_header(&source, 0, &Budget::default())?;
    Plan::refuse_objects(header.dtype())?;
    Ok((header, data_offset))
}
