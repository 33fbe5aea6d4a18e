//! Rewriting the count in a header with one write that a kill cannot tear.
//!
//! The system copies a write page by page, and a kill can stop it between two. NumPy puts the count
//! after the dtype, so with some large record dtypes it lies across two pages.

use std::ops::Range;

/// The bytes from the first that differs to the last.
pub(super) fn difference(old: &[u8], new: &[u8]) -> Range<usize> {
    let differs = |(old, new): (&u8, &u8)| old != new;
    let start = old.iter().zip(new).position(differs).unwrap_or(0);
    start..old.iter().zip(new).rposition(differs).map_or(0, |last| last + 1)
}

/// Whether a write of these bytes of a file happens whole or not at all.
pub(super) fn lies_in_one_page(range: &Range<usize>) -> bool {
    /// Larger pages are multiples of this.
    const PAGE: usize = 4096;
    // Windows completes a write before it ends the process.
    cfg!(windows) || range.end <= (range.start / PAGE + 1) * PAGE
}

/// Rearranges a header that we encoded, so that the shape and the padding come before the other keys.
/// A new count then changes only the first page.
pub(super) fn count_first(header: &[u8]) -> Option<Vec<u8>> {
    const KEY: &[u8] = b"'shape': ";
    const FIRST_KEY: &[u8] = b"{'descr'";
    // The length of the header, which comes before the text, may itself hold a brace.
    let start = header.windows(FIRST_KEY.len()).position(|text| text == FIRST_KEY)? + 1;
    let shape = header.windows(KEY.len()).rposition(|text| text == KEY)?;
    let brace = header.iter().rposition(|&byte| byte == b'}')?;
    let padding = header.get(brace + 1..header.len() - 1)?;
    let (others, shape) = (header.get(start..shape)?, header.get(shape..brace)?);
    Some([&header[..start], shape, padding, others, b"}\n"].concat())
}
