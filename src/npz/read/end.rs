//! Finding an archive's directory, from the end record that points to it.

use std::ops::Range;

use crate::error::{Hint, Result, error};
use crate::npz::records::{END_SIGNATURE, ENTRY_SIGNATURE, End, LOCAL_SIGNATURE};
use crate::source::{DEFAULT_COST, ReadAt};
use crate::sys::Buffer;

/// The bytes of a directory, not yet parsed.
pub(super) struct RawDirectory {
    pub bytes: Buffer,
    /// Where it starts in the source.
    pub start: u64,
    pub end: End,
    /// Just past the end record and its comment.
    pub archive_end: u64,
}

impl RawDirectory {
    /// The bytes in front of the archive that its offsets do not count.
    pub fn shift(&self) -> u64 {
        self.start.saturating_sub(self.end.directory_offset)
    }
}

/// The directory of the archive that ends the file.
///
/// In a file that is cut short, the last end record may be that of an earlier save, or of an archive
/// that is itself a member. Its arrays would pass for the lost ones, so that is an error.
pub(super) fn find_directory(archive: &dyn ReadAt, len: u64) -> Result<Option<RawDirectory>> {
    let Some(raw) = find_last(archive, len)? else { return Ok(None) };
    let starts_with = |offset: u64, signature: &[u8]| -> Result<bool> {
        let mut bytes = vec![0; signature.len()];
        Ok(offset + bytes.len() as u64 <= len
            && archive.fill_at(&mut bytes, offset).map(|()| bytes == signature)?)
    };
    let shift = raw.shift();
    let whose = if starts_with(raw.archive_end, b"PK")? {
        "an earlier save"
    } else if shift != 0
        && starts_with(0, LOCAL_SIGNATURE)?
        && find_last(archive, shift)?.is_none_or(|before| before.archive_end != shift)
    {
        "an archive inside it"
    } else {
        return Ok(Some(raw));
    };
    let error = error!(
        Archive,
        "the archive is cut short or damaged: the last directory is that of {whose}"
    );
    Err(error.with_hint(Hint::Repair))
}

/// Searches backwards, since a comment or other bytes may follow the end record. Like Python, it goes
/// as far as the longest comment would. One read of the tail usually brings the directory too.
fn find_last(archive: &dyn ReadAt, len: u64) -> Result<Option<RawDirectory>> {
    const REACH: usize = End::LEN + (1 << 16);
    // Each false end record costs requests, and chance makes only one in every 4 GiB.
    const MAX_CANDIDATES: usize = 256;
    let cost = archive.request_cost();
    // Where requests are expensive, more is read for the directory's sake.
    let whole = (End::ZIP64_LEN + REACH).max(cost.saturating_mul(2).min(1 << 20));
    // Where they are cheap, start with less: few archives have a comment, and copying the whole tail
    // would dominate the time to open a small one.
    let short = (cost < DEFAULT_COST).then_some(4 << 10);
    let (mut searched_from, mut candidates) = (len, 0);
    for tail_len in short.into_iter().chain([whole]) {
        let start = len.saturating_sub(tail_len as u64);
        let mut tail = Tail { archive, start, bytes: Buffer::zeroed((len - start) as usize, 1)? };
        archive.fill_at(&mut tail.bytes, start)?;
        // A record this near the front might have ZIP64 records before it.
        let margin = if start == 0 { 0 } else { End::ZIP64_LEN };
        let first = margin.max(tail.bytes.len().saturating_sub(REACH));
        for at in (first..(searched_from - start) as usize).rev() {
            if !tail.bytes[at..].starts_with(END_SIGNATURE) {
                continue;
            }
            candidates += 1;
            let directory = tail.directory_for(at, candidates == 1)?;
            if directory.is_some() || candidates == MAX_CANDIDATES {
                return Ok(directory);
            }
        }
        searched_from = start + first as u64;
    }
    Ok(None)
}

/// The bytes of `archive` from `start` that are being searched.
struct Tail<'a> {
    archive: &'a dyn ReadAt,
    start: u64,
    bytes: Buffer,
}

impl Tail<'_> {
    /// The directory that an end record points to. `None` if the signature is only data that looks
    /// like one.
    fn directory_for(&self, signature_at: usize, is_likely: bool) -> Result<Option<RawDirectory>> {
        let Some((end, at)) = End::parse(&self.bytes, signature_at) else { return Ok(None) };
        let archive_end = self.start + (signature_at + End::LEN + end.comment.len()) as u64;
        let Some(just_before) = (self.start + at as u64).checked_sub(end.directory_len) else {
            return Ok(None);
        };
        if end.directory_len == 0 {
            let empty =
                RawDirectory { bytes: Buffer::default(), start: just_before, end, archive_end };
            return Ok(Some(empty).filter(|empty| empty.end.count == 0));
        }
        // The stated offset does not count bytes that were later put in front of the archive.
        for start in [just_before, end.directory_offset] {
            if (end.directory_offset..=just_before).contains(&start)
                && let Some(bytes) = self.entries(start..start + end.directory_len, is_likely)?
            {
                return Ok(Some(RawDirectory { bytes, start, end, archive_end }));
            }
        }
        Ok(None)
    }

    /// The bytes in `range`, if they start with a directory entry.
    fn entries(&self, range: Range<u64>, is_likely: bool) -> Result<Option<Buffer>> {
        const READ_ON_TRUST: u64 = 4 << 20;
        let len = range.end - range.start;
        if len > READ_ON_TRUST || !is_likely {
            let mut signature = [0; 4];
            self.archive.fill_at(&mut signature, range.start)?;
            if signature != *ENTRY_SIGNATURE {
                return Ok(None);
            }
        }
        let mut bytes = Buffer::zeroed(usize::try_from(len).unwrap_or(usize::MAX), 1)?;
        let missing = self.start.saturating_sub(range.start).min(len) as usize;
        let (front, back) = bytes.split_at_mut(missing);
        if !front.is_empty() {
            self.archive.fill_at(front, range.start)?;
        }
        self.bytes.fill_at(back, range.start.saturating_sub(self.start))?;
        Ok(bytes.starts_with(ENTRY_SIGNATURE).then_some(bytes))
    }
}
