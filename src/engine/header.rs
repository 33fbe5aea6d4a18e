//! Reading a header from a source.

use std::ops::Range;

use super::plan::Plan;
use crate::budget::Budget;
use crate::error::{Error, Hint, Result, error};
use crate::format::literal::Tuple;
use crate::format::{Header, Preamble};
use crate::source::Source;
use crate::sys::{Buffer, check_headroom};

/// Nearly every header fits in this many bytes, which one read puts on the stack.
const USUAL_LEN: usize = 512;

/// Reads the header that begins at `start`, and returns it with the offset of the data.
pub(crate) fn read_header(
    source: &Source<'_>,
    start: u64,
    budget: &Budget,
) -> Result<(Header, u64)> {
    let mut outcome = read_once(source, start, budget);
    if source.bytes.can_grow() {
        // An appender rewrites the count in place, and a read at that moment can get digits of both
        // the old count and the new. A count that fits the size of the file exactly is true.
        // Any other is taken only once it has been read twice in a row.
        const MAX_READS: usize = 100;
        for _ in 1..MAX_READS {
            let end = outcome.as_ref().ok().map(|(header, offset)| offset + header.data_len());
            if end == source.len() || outcome.as_ref().is_ok_and(|found| is_final(&found.0)) {
                break;
            }
            let earlier = std::mem::replace(&mut outcome, read_once(source, start, budget));
            if earlier.as_ref().ok() == outcome.as_ref().ok() {
                break;
            }
        }
    }
    let (header, data_offset) = outcome?;
    budget.spend_on_header(header.dtype().heap_size() as u64)?;
    Ok((header, data_offset))
}

/// Whether no appender could have this array open.
fn is_final(header: &Header) -> bool {
    header.fortran_order() || header.shape().is_empty() || header.dtype().has_objects()
}

fn read_once(source: &Source<'_>, start: u64, budget: &Budget) -> Result<(Header, u64)> {
    let cut_short = |error: Error, wanted: usize| match error.input_len() {
        Some(len) => {
            let len = len.saturating_sub(start);
            error!(Truncated, "the header is cut short: expected {wanted} bytes, found {len}")
        }
        None => error,
    };
    let mut front = Front { source, start, bytes: [0; USUAL_LEN], len: 0 };
    if let Err(error) = front.read(Preamble::MIN_LEN) {
        if let Some(len) = error.input_len() {
            Preamble::check_magic(&front.bytes[..len.saturating_sub(start) as usize])?;
        }
        return Err(cut_short(error, Preamble::MIN_LEN));
    }
    let preamble = Preamble::parse(&front.bytes[..front.len])?;
    let text_start = preamble.text_offset();
    front.read(text_start).map_err(|error| cut_short(error, text_start))?;
    let len = text_start + preamble.text_len(&front.bytes)?;
    let end = start + len as u64;

    let large;
    let text = if len <= USUAL_LEN {
        front.read(len).map_err(|error| cut_short(error, len))?;
        &front.bytes[text_start..len]
    } else {
        large = front.read_large(len, budget).map_err(|error| cut_short(error, len))?;
        let memory = Header::memory_to_parse(&large);
        budget.check_room_for_header(memory as u64)?;
        check_headroom(memory, memory)?;
        &large[text_start..]
    };
    if text.ends_with(b"\r") && next_byte_is_newline(source, end) {
        return Err(error!(
            Header,
            "the file was written in text mode, which put a carriage return before each byte 10 \
             and so shifted the data (opening it with \"wb\" prevents that)"
        )
        .with_hint(Hint::Repair));
    }
    let header = Header::parse(preamble, text)?;
    if end.checked_add(header.data_len()).is_none_or(|end| i64::try_from(end).is_err()) {
        return Err(error!(Header, "the shape {} overflows any file", Tuple(header.shape())));
    }
    Ok((header, end))
}

fn next_byte_is_newline(source: &Source<'_>, offset: u64) -> bool {
    // On a stream the newline is assumed, since a byte cannot be put back. That is safe, because
    // no writer ends a header with a bare carriage return.
    let mut next = [0];
    source.len().is_none() || (source.fill_at(&mut next, offset).is_ok() && next == *b"\n")
}

/// The first bytes of an NPY file, as far as they have been read.
struct Front<'a> {
    source: &'a Source<'a>,
    start: u64,
    bytes: [u8; USUAL_LEN],
    len: usize,
}

impl Front<'_> {
    /// Reads on until there are `wanted` bytes. If the input ends before, it reads what there is.
    fn read(&mut self, wanted: usize) -> Result<()> {
        if self.len >= wanted {
            return Ok(());
        }
        // A stream must not lose the bytes after the header, and compressed ones would take time.
        let ahead = if self.source.is_random() { USUAL_LEN } else { wanted };
        let available = self.source.len().map_or(u64::MAX, |len| len.saturating_sub(self.start));
        let end = available.min(ahead as u64) as usize;
        if end > self.len {
            self.source.fill_at(&mut self.bytes[self.len..end], self.start + self.len as u64)?;
            self.len = end;
        }
        if end < wanted { Err(Error::ended_at(self.start + end as u64)) } else { Ok(()) }
    }

    fn read_large(&self, len: usize, budget: &Budget) -> Result<Buffer> {
        let end = self.start + len as u64;
        self.source.check_reaches(end)?;
        self.source.charge(budget, end, 0)?;
        let mut bytes = Buffer::zeroed(len, 1)?;
        let (known, rest) = bytes.split_at_mut(self.len);
        known.copy_from_slice(&self.bytes[..self.len]);
        self.source.fill_at(rest, self.start + self.len as u64)?;
        Ok(bytes)
    }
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
    )
    .with_hint(Hint::Repair))
}

/// The header of a whole file in memory, and where its data lies.
pub(crate) fn find_data(file: &[u8]) -> Result<(Header, Range<usize>)> {
    let len = file.len() as u64;
    let (header, offset) = read_header(&Source::random(&file, len), 0, &Budget::default())?;
    Plan::refuse_objects(header.dtype())?;
    check_data_len(&header, offset, len)?;
    let data = offset as usize..(offset + header.data_len()) as usize;
    Ok((header, data))
}
