//! Deflate streams (RFC 1951): bytes in and bytes out, with no ZIP and no arrays.
//!
//! Our own streams are cut into chunks. Each ends on a whole byte, with an empty stored block, and
//! refers to nothing before it, so threads can share them and a read can start at any. An [`Index`]
//! lists them. To any other inflater they are one ordinary stream.

mod cursor;
mod decode;
mod deflater;
mod encode;
mod format;
mod index;
mod inflated;

pub(crate) use deflater::Deflater;
pub(crate) use index::Index;
pub(crate) use inflated::Inflated;

/// The usual size of a chunk, before compression.
const CHUNK: usize = 1 << 20;
