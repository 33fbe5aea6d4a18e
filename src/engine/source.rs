//! Where bytes come from.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use super::{BLOCK, Budget};
use crate::error::{ErrorDetail, Result, error};
use crate::format::literal::Tuple;
use crate::format::{Field, Header, Preamble};
use crate::sys::{self, Buffer};

/// What a coming read will ask of a source.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "compressed_npz"), expect(dead_code))]
pub(crate) struct Need<'a> {
    /// No byte from here on.
    pub end: u64,
    /// Whether it wants the whole array at once, and would use [`Source::fork`] for it.
    pub threaded: bool,
    pub budget: &'a Budget,
}

/// The bytes of an NPY file, by their offset in it.
pub(crate) trait Source {
    /// Fills `buf`. If the input is too short, the error is [`ErrorDetail::ended_at`], and `buf`
    /// starts with what there was.
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()>;

    /// The length, or `None` if it is not known to be less than `wanted`.
    fn known_len(&mut self, wanted: u64) -> Result<Option<u64>>;

    /// Whether offsets may fall at no cost. Otherwise they must rise.
    fn is_random(&self) -> bool {
        true
    }

    /// A second handle, for another thread.
    fn fork(&self) -> Option<Box<dyn Source + Send + '_>> {
        None
    }

    /// All the bytes, if they can be used where they lie.
    fn in_memory(&self) -> Option<&[u8]> {
        None
    }

    /// Gets ready, and returns how many bytes of the need it has already charged to the budget.
    fn prepare(&mut self, _need: Need<'_>) -> Result<u64> {
        Ok(0)
    }

    /// Says that the reads to come will cover the array, and be followed by [`Self::verify`].
    fn start_checksum(&mut self) {}

    /// Checks the checksum, reading whatever it has not seen yet.
    fn verify(&mut self, _budget: &Budget) -> Result<()> {
        Ok(())
    }

    /// Leaves a stream just after an array that ends at `end`.
    fn leave_at(&mut self, _end: u64) -> Result<()> {
        Ok(())
    }

    /// Gives up a shortcut after a failure, and says whether it is worth trying again without.
    fn retreat(&mut self) -> bool {
        false
    }

    /// The bytes that the input takes where it is stored, if that is less than its length.
    #[cfg(feature = "pickle")]
    fn packed_len(&self) -> Option<u64> {
        None
    }
}

impl dyn Source + '_ {
    /// Fails if the input is known to end before `end`.
    pub fn check_reaches(&mut self, end: u64) -> Result<()> {
        let short = self.known_len(end)?.filter(|&len| len < end);
        short.map_or(Ok(()), |len| Err(ErrorDetail::ended_at(len)))
    }

    /// Gets ready for a read whose result takes `cost` bytes, and charges them.
    pub fn admit(&mut self, need: Need<'_>, cost: u64) -> Result<()> {
        let charged = self.prepare(need)?;
        need.budget.spend(cost.saturating_sub(charged))
    }
}

impl Source for &[u8] {
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|at| self.get(at..)).unwrap_or_default();
        let len = rest.len().min(buf.len());
        buf[..len].copy_from_slice(&rest[..len]);
        if len == buf.len() { Ok(()) } else { Err(ErrorDetail::ended_at(self.len() as u64)) }
    }

    fn known_len(&mut self, _wanted: u64) -> Result<Option<u64>> {
        Ok(Some(self.len() as u64))
    }

    fn fork(&self) -> Option<Box<dyn Source + Send + '_>> {
        Some(Box::new(*self))
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self)
    }
}

/// A regular file.
impl<F: std::borrow::Borrow<File> + IsFile> Source for F {
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()> {
        let file: &File = (*self).borrow();
        match sys::file::read_at(file, offset, buf)? {
            len if len == buf.len() => Ok(()),
            _ => Err(ErrorDetail::ended_at(file.metadata()?.len())),
        }
    }

    fn known_len(&mut self, _wanted: u64) -> Result<Option<u64>> {
        let file: &File = (*self).borrow();
        Ok(Some(file.metadata()?.len()))
    }

    fn fork(&self) -> Option<Box<dyn Source + Send + '_>> {
        let file: &File = self.borrow();
        sys::file::SHARED_READS.then(|| Box::new(file) as _)
    }
}

pub(crate) trait IsFile {}
impl IsFile for File {}
impl IsFile for &File {}

/// Any reader. It takes no byte beyond those asked for.
#[derive(Debug)]
pub(crate) struct Stream<R> {
    pub reader: R,
    state: StreamState,
}

#[derive(Debug, Default)]
struct StreamState {
    /// The bytes taken from the reader.
    taken: u64,
    /// The last of them, if they were read ahead.
    ahead: Vec<u8>,
    /// After an error from the reader, nobody knows where it stands.
    lost: bool,
}

impl<R: Read> Stream<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, state: StreamState::default() }
    }
}

impl<R: Read> Source for Stream<R> {
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()> {
        self.state.read_at(&mut self.reader, offset, buf)
    }

    fn known_len(&mut self, wanted: u64) -> Result<Option<u64>> {
        self.state.look_ahead(&mut self.reader, wanted)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn leave_at(&mut self, end: u64) -> Result<()> {
        self.state.skip_to(&mut self.reader, end)
    }
}

impl StreamState {
    fn take(&mut self, reader: &mut dyn Read, buf: &mut [u8]) -> Result<()> {
        if self.lost {
            return Err(error!(Io, "the reader failed earlier, so its position is unknown"));
        }
        self.lost = true;
        let len = sys::file::fill(buf, |_, rest| reader.read(rest))?;
        self.lost = false;
        self.taken += len as u64;
        if len == buf.len() { Ok(()) } else { Err(ErrorDetail::ended_at(self.taken)) }
    }

    fn skip_to(&mut self, reader: &mut dyn Read, offset: u64) -> Result<()> {
        while self.taken < offset {
            let mut skipped = std::mem::take(&mut self.ahead);
            skipped.resize((offset - self.taken).min(BLOCK as u64) as usize, 0);
            self.take(reader, &mut skipped)?;
            skipped.clear();
            self.ahead = skipped;
        }
        Ok(())
    }

    fn read_at(&mut self, reader: &mut dyn Read, offset: u64, mut buf: &mut [u8]) -> Result<()> {
        if offset < self.taken && !buf.is_empty() {
            let back = usize::try_from(self.taken - offset).unwrap_or(usize::MAX);
            let Some(start) = self.ahead.len().checked_sub(back) else {
                return Err(error!(
                    Slice,
                    "the stream has passed this data; to read an array more than once, use \
                     `NpyReader::open` or `NpyReader::from_bytes`"
                ));
            };
            let (front, rest) = buf.split_at_mut(back.min(buf.len()));
            front.copy_from_slice(&self.ahead[start..][..front.len()]);
            buf = rest;
        }
        if buf.is_empty() {
            return Ok(());
        }
        self.skip_to(reader, offset)?;
        self.ahead.clear();
        self.take(reader, buf)
    }

    /// A stream has no length to check. Looking a little ahead still keeps a tiny file that claims
    /// a huge shape from causing an allocation.
    fn look_ahead(&mut self, reader: &mut dyn Read, wanted: u64) -> Result<Option<u64>> {
        const AHEAD: usize = 1 << 20;
        let at_start = self.ahead.is_empty() && self.taken < 16 * AHEAD as u64;
        if at_start && wanted.saturating_sub(self.taken) > 16 * AHEAD as u64 {
            let mut ahead = vec![0; AHEAD];
            match self.take(reader, &mut ahead) {
                Ok(()) => self.ahead = ahead,
                Err(error) => return error.input_len().map(Some).ok_or(error),
            }
        }
        Ok(None)
    }
}

/// Reads the header, and returns it with the offset of the data.
pub(crate) fn read_header(source: &mut dyn Source, budget: &Budget) -> Result<(Header, u64)> {
    let cut_short = |error: ErrorDetail, wanted: usize| match error.input_len() {
        Some(len) => {
            error!(Truncated, "the header is cut short: expected {wanted} bytes, found {len}")
        }
        None => error,
    };
    let mut start = [0; Preamble::MIN_LEN];
    if let Err(error) = source.read_at(0, &mut start) {
        if let Some(len) = error.input_len() {
            Preamble::check_magic(&start[..start.len().min(len as usize)])?;
        }
        return Err(cut_short(error, start.len()));
    }
    let preamble = Preamble::parse(&start)?;
    let text_offset = preamble.text_offset();

    // Nearly every header fits on the stack.
    let mut small = [0; 256];
    small[..start.len()].copy_from_slice(&start);
    if text_offset > start.len() {
        let rest = &mut small[start.len()..text_offset];
        source.read_at(start.len() as u64, rest).map_err(|error| cut_short(error, text_offset))?;
    }
    let text_len = preamble.text_len(&small)?;
    let end = text_offset + text_len;
    let mut large;
    let text = match small.get_mut(..text_len) {
        Some(text) => text,
        None => {
            source.check_reaches(end as u64).map_err(|error| cut_short(error, end))?;
            source.admit(Need { end: end as u64, threaded: false, budget }, 0)?;
            large = Buffer::zeroed(text_len, 1)?;
            &mut large[..]
        }
    };
    source.read_at(text_offset as u64, text).map_err(|error| cut_short(error, end))?;
    let header = Header::parse(preamble, text)?;
    if i64::try_from(end as u64 + header.data_len()).is_err() {
        return Err(error!(Header, "the shape {} overflows any file", Tuple(header.shape())));
    }
    if text_len > 4 << 10 {
        budget.spend((header.dtype().field_count() * size_of::<Field>()) as u64)?;
    }
    Ok((header, end as u64))
}

/// Fails if an input of `len` bytes cannot hold the data that `header` declares.
pub(crate) fn check_data_len(header: &Header, data_offset: u64, len: u64) -> Result<()> {
    let (expected, found) = (header.data_len(), len.saturating_sub(data_offset));
    if found >= expected {
        return Ok(());
    }
    let (shape, item_size) = (Tuple(header.shape()), header.dtype().item_size());
    Err(error!(
        Truncated,
        "the data is cut short: expected {expected} bytes, found {found} \
         (shape {shape}, {item_size} bytes an item)"
    ))
}

/// A copy of a source that can only rise, for reads that cannot.
struct InMemory(Buffer);

impl Source for InMemory {
    fn read_at(&mut self, offset: u64, buf: &mut [u8]) -> Result<()> {
        (&self.0[..]).read_at(offset, buf)
    }

    fn known_len(&mut self, _wanted: u64) -> Result<Option<u64>> {
        Ok(Some(self.0.len() as u64))
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(&self.0)
    }
}

/// Copies `range` of `source` to where it can be read in any order, at the same offsets: into
/// memory if it is small, and otherwise into a temporary file.
pub(crate) fn spool(
    source: &mut dyn Source,
    range: Range<u64>,
) -> Result<Box<dyn Source + Send + Sync>> {
    if range.end <= super::TRANSPOSE_BLOCK as u64 {
        let mut bytes = Buffer::zeroed(range.end as usize, 1)?;
        source.read_at(range.start, &mut bytes[range.start as usize..])?;
        return Ok(Box::new(InMemory(bytes)));
    }
    let explain = |error| {
        let why = "this order of reading needs a temporary copy of the data, which failed";
        ErrorDetail::explain_io(error, format_args!("{why}"))
    };
    let file = sys::scratch_file().map_err(explain)?;
    let mut block = vec![0; BLOCK];
    for offset in range.clone().step_by(BLOCK) {
        let block = &mut block[..(range.end - offset).min(BLOCK as u64) as usize];
        source.read_at(offset, block)?;
        sys::file::write_at(&file, offset, block).map_err(explain)?;
    }
    Ok(Box::new(file))
}
