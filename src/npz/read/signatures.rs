//! One pass over a damaged archive that notes every signature, so that no member has to search for
//! its own end.

use std::collections::HashMap;

use crate::error::Result;
use crate::npz::records::{
    DESCRIPTOR_SIGNATURE, Descriptor, ENTRY_SIGNATURE, LOCAL_SIGNATURE, LocalHeader,
};
use crate::source::{BLOCK, ReadAt};
use crate::sys::check_headroom;

/// Some of these may be only data that looks like a record, or lie inside a member.
#[derive(Default)]
pub(super) struct Signatures {
    /// Where each local header starts, in ascending order.
    pub headers: Vec<u64>,
    /// The data descriptors, by where their data would start.
    pub descriptors: HashMap<u64, Descriptor>,
}

/// Up to `wanted` bytes from `offset` on, of an archive that has `len`.
pub(super) fn bytes_at(
    archive: &dyn ReadAt,
    len: u64,
    offset: u64,
    wanted: usize,
) -> Result<Vec<u8>> {
    let mut bytes = vec![0; len.saturating_sub(offset).min(wanted as u64) as usize];
    archive.fill_at(&mut bytes, offset.min(len))?;
    Ok(bytes)
}

impl Signatures {
    pub fn scan(archive: &dyn ReadAt, len: u64) -> Result<Self> {
        const MARGIN: usize = Descriptor::MAX_LEN;
        let mut found = Self::default();
        for start in (0..len).step_by(BLOCK) {
            let base = start.saturating_sub(MARGIN as u64);
            let first = (start - base) as usize;
            let block = bytes_at(archive, len, base, first + BLOCK + MARGIN)?;
            let memory = 64 * (found.headers.len() + found.descriptors.len());
            check_headroom(memory, memory)?;
            for at in (first..block.len().min(first + BLOCK)).filter(|&at| block[at] == b'P') {
                let (rest, offset) = (&block[at..], base + at as u64);
                let is_header = rest.starts_with(LOCAL_SIGNATURE);
                found.headers.extend(is_header.then_some(offset));
                for is_zip64 in [true, false] {
                    let len = Descriptor::fields_len(is_zip64);
                    if rest.starts_with(DESCRIPTOR_SIGNATURE) {
                        found.note(&rest[4..], is_zip64, offset, offset + 4 + len as u64);
                    } else if (is_header || rest.starts_with(ENTRY_SIGNATURE)) && at >= len {
                        // A descriptor's signature is optional, so one may end at any record.
                        found.note(&block[at - len..], is_zip64, offset - len as u64, offset);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Notes the descriptor whose fields start `bytes`, if its data would start just after a header.
    fn note(&mut self, bytes: &[u8], is_zip64: bool, data_end: u64, end: u64) {
        const MAX_HEADER: u64 = LocalHeader::LEN as u64 + 2 * u16::MAX as u64;
        let Some(descriptor) = Descriptor::parse(bytes, is_zip64, end) else { return };
        // The short descriptor of an empty member can pass for a long one, with the next record in it.
        if descriptor.compressed_len == 0 && descriptor.len != 0 {
            return;
        }
        let Some(start) = data_end.checked_sub(descriptor.compressed_len) else { return };
        let before = self.headers.partition_point(|&header| header < start);
        if self.headers[..before].last().is_some_and(|header| start - header <= MAX_HEADER) {
            self.descriptors.entry(start).or_insert(descriptor);
        }
    }
}
