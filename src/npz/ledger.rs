//! What the zip crate writes to.
//!
//! It keeps headers in memory until they are drained, and only counts the data that goes past it.
//! So the zip crate never meets an I/O error, which would leave it in an unknown state and make it
//! print to stderr, and its many small writes and seeks cost no system calls.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use super::backing::seek_target;
use crate::engine::threads::lock;
use crate::sys;

/// Clones share one ledger.
#[derive(Clone, Default)]
pub(super) struct Ledger(Arc<Mutex<Entries>>);

#[derive(Default)]
pub(super) struct Entries {
    /// The bytes that the real writer has taken.
    drained: u64,
    /// Those that come next.
    pub pending: Vec<u8>,
    /// Changes to bytes that are already drained. Only an archive in a file has any.
    patches: Vec<(u64, Vec<u8>)>,
    pub position: u64,
    /// Whether the bytes that arrive have already gone to the real writer.
    pub only_counting: bool,
}

/// Where an archive really goes.
pub(super) struct Destination<'a> {
    pub writer: &'a mut dyn Write,
    /// The same, if it is a file of our own.
    pub file: Option<&'a File>,
}

impl Destination<'_> {
    /// Unlike `write_all`, also tells how much was written before an error.
    pub fn write(&mut self, bytes: &[u8]) -> (usize, io::Result<()>) {
        let mut done = 0;
        while done < bytes.len() {
            match self.writer.write(&bytes[done..]) {
                Ok(0) => return (done, Err(ErrorKind::WriteZero.into())),
                Ok(len) => done += len,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return (done, Err(error)),
            }
        }
        (done, Ok(()))
    }
}

impl Ledger {
    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        lock(&self.0)
    }
}

impl Entries {
    pub fn end(&self) -> u64 {
        self.drained + self.pending.len() as u64
    }

    /// After an error, what was not written is still here for the next try.
    pub fn drain(&mut self, to: &mut Destination<'_>) -> io::Result<()> {
        let (done, outcome) = to.write(&self.pending);
        self.pending.drain(..done);
        self.drained += done as u64;
        outcome?;
        for (offset, bytes) in &self.patches {
            sys::file::write_at(to.file.ok_or(ErrorKind::NotSeekable)?, *offset, bytes)?;
        }
        self.patches.clear();
        Ok(())
    }

    /// Forgets all from the position on, and gives its disk space back.
    pub fn cut(&mut self, mut file: &File) -> io::Result<()> {
        let end = self.position;
        self.patches.retain(|&(offset, _)| offset < end);
        self.pending.truncate(end.saturating_sub(self.drained) as usize);
        self.drained = self.drained.min(end);
        file.seek(SeekFrom::Start(self.drained))?;
        file.set_len(self.drained)
    }
}

impl Write for Ledger {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        let entries = &mut *self.entries();
        if entries.only_counting {
            entries.drained += bytes.len() as u64;
        } else if let Some(at) = entries.position.checked_sub(entries.drained) {
            let mut pending = io::Cursor::new(&mut entries.pending);
            pending.set_position(at);
            pending.write_all(bytes)?;
        } else {
            bytes = &bytes[..(entries.drained - entries.position).min(bytes.len() as u64) as usize];
            entries.patches.push((entries.position, bytes.to_vec()));
        }
        entries.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Ledger {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let entries = &mut *self.entries();
        entries.position = seek_target(to, entries.position, entries.end())?;
        Ok(entries.position)
    }
}
