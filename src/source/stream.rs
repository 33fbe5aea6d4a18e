//! Any `Read`, as a source whose offsets only ascend.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};

use super::{BLOCK, FILE_COST, ReadAt};
use crate::error::{Error, Hint, Result, error};
use crate::sys;

/// A reader that a [`Stream`] takes its bytes from.
pub(crate) trait Sequence: Read {
    /// Goes back to the first byte, and returns whether that is possible.
    fn restart(&mut self) -> bool {
        false
    }

    /// Whether a checksum at the end has yet to be reached.
    fn awaits_check(&self) -> bool {
        false
    }

    /// See [`ReadAt::packed_size`].
    fn packed_size(&self) -> Option<u64> {
        None
    }

    /// See [`ReadAt::version`].
    fn version(&self) -> Option<String> {
        None
    }
}

/// A reader of which nothing more is known.
pub(crate) struct ReadOnce<'a>(pub &'a mut dyn Read);

impl Read for ReadOnce<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Sequence for ReadOnce<'_> {}

/// What a stream can do besides being read.
pub(crate) trait Forward {
    /// A stream has no length to check. Reading a little ahead before a large read still keeps a
    /// tiny file that claims a huge shape from causing an allocation.
    fn look_ahead(&self, end: u64) -> Result<()>;

    /// Reads and drops the bytes before `offset`.
    fn skip_to(&self, offset: u64) -> Result<()>;

    /// Reads on to the end, if there is a checksum there.
    fn check_rest(&self) -> Result<()>;

    /// The bytes taken from the reader so far.
    #[cfg(feature = "pickle")]
    fn position(&self) -> u64;
}

/// What a stream remembers from one read to the next.
#[derive(Debug, Default)]
pub(crate) struct StreamState {
    /// The bytes taken from the reader.
    taken: u64,
    /// The last of them, if they were read ahead.
    ahead: Vec<u8>,
    /// After an error from the reader, nobody knows where it stands.
    has_failed: bool,
}

/// A reader with its state, for the length of one read. It takes no byte beyond those asked for. If
/// the input is too short, the error is [`Error::ended_at`], and the buffer starts with what
/// there was.
pub(crate) struct Stream<'a>(RefCell<Cursor<'a>>);

struct Cursor<'a> {
    reader: &'a mut dyn Sequence,
    state: &'a mut StreamState,
}

impl<'a> Stream<'a> {
    pub fn new(reader: &'a mut dyn Sequence, state: &'a mut StreamState) -> Self {
        Self(RefCell::new(Cursor { reader, state }))
    }
}

impl ReadAt for Stream<'_> {
    fn size(&self) -> io::Result<u64> {
        Err(ErrorKind::NotSeekable.into())
    }

    fn version(&self) -> Option<String> {
        self.0.borrow().reader.version()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.borrow_mut().fill_at(buffer, offset).map_err(Error::into_io)
    }

    fn request_cost(&self) -> usize {
        FILE_COST
    }

    fn packed_size(&self) -> Option<u64> {
        self.0.borrow().reader.packed_size()
    }
}

impl Forward for Stream<'_> {
    fn look_ahead(&self, end: u64) -> Result<()> {
        const AHEAD: usize = 1 << 20;
        const LARGE: u64 = 16 << 20;
        let mut cursor = self.0.borrow_mut();
        let StreamState { taken, ref ahead, .. } = *cursor.state;
        if ahead.is_empty() && taken < LARGE && end.saturating_sub(taken) > LARGE {
            let mut ahead = vec![0; AHEAD];
            cursor.take(&mut ahead)?;
            cursor.state.ahead = ahead;
        }
        Ok(())
    }

    fn skip_to(&self, offset: u64) -> Result<()> {
        self.0.borrow_mut().skip_to(offset)
    }

    fn check_rest(&self) -> Result<()> {
        let mut cursor = self.0.borrow_mut();
        if !cursor.reader.awaits_check() {
            return Ok(());
        }
        cursor
            .skip_to(u64::MAX)
            .or_else(|end| if end.input_len().is_some() { Ok(()) } else { Err(end) })
    }

    #[cfg(feature = "pickle")]
    fn position(&self) -> u64 {
        self.0.borrow().state.taken
    }
}

impl Cursor<'_> {
    #[inline]
    fn take(&mut self, buffer: &mut [u8]) -> Result<()> {
        if self.state.has_failed {
            return Err(error!(Io, "the reader failed earlier, so its position is unknown"));
        }
        self.state.has_failed = true;
        let len = sys::file::fill(buffer, |_, rest| self.reader.read(rest))?;
        self.state.has_failed = false;
        self.state.taken += len as u64;
        if len == buffer.len() { Ok(()) } else { Err(Error::ended_at(self.state.taken)) }
    }

    #[inline]
    fn skip_to(&mut self, offset: u64) -> Result<()> {
        if self.state.taken < offset { self.pass_over(offset) } else { Ok(()) }
    }

    fn pass_over(&mut self, offset: u64) -> Result<()> {
        while self.state.taken < offset {
            let mut skipped = std::mem::take(&mut self.state.ahead);
            skipped.resize((offset - self.state.taken).min(BLOCK as u64) as usize, 0);
            self.take(&mut skipped)?;
            skipped.clear();
            self.state.ahead = skipped;
        }
        Ok(())
    }

    #[inline]
    fn fill_at(&mut self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let StreamState { taken, ref ahead, has_failed } = *self.state;
        let is_next = offset == taken && ahead.is_empty() && !has_failed && !buffer.is_empty();
        if is_next { self.take(buffer) } else { self.fill_elsewhere(buffer, offset) }
    }

    #[inline(never)]
    fn fill_elsewhere(&mut self, mut buffer: &mut [u8], offset: u64) -> Result<()> {
        let has_passed = offset + (self.state.ahead.len() as u64) < self.state.taken;
        if (has_passed || self.state.has_failed) && !buffer.is_empty() && self.reader.restart() {
            *self.state = StreamState::default();
        }
        let StreamState { taken, ref ahead, .. } = *self.state;
        if offset < taken && !buffer.is_empty() {
            let back = usize::try_from(taken - offset).unwrap_or(usize::MAX);
            let Some(start) = ahead.len().checked_sub(back) else {
                let advice = "to read an array more than once, use `NpyReader::open`, `from_seekable` or \
                              `from_bytes`";
                return Err(
                    error!(Slice, "the stream has passed this data").with_hint(Hint::Call(advice))
                );
            };
            let (front, rest) = buffer.split_at_mut(back.min(buffer.len()));
            front.copy_from_slice(&ahead[start..][..front.len()]);
            buffer = rest;
        }
        if buffer.is_empty() {
            return Ok(());
        }
        self.skip_to(offset)?;
        self.state.ahead.clear();
        self.take(buffer)
    }
}
