//! Deflate streams (RFC 1951): bytes in and bytes out, with no ZIP and no arrays.

mod deflater;
mod encode;
mod inflated;

pub(crate) use deflater::Deflater;
pub(crate) use inflated::Inflated;

const CHUNK: usize = 1 << 20;
const EMPTY_STORED_BLOCK: [u8; 5] = [0, 0, 0, 0xff, 0xff];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];
