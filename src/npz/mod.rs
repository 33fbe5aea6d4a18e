//! NPZ archives: ZIP files whose members are NPY files.

mod names;
mod read;
mod records;
mod write;

pub use read::{Member, MemberReader, NpzReader};
pub use write::{Compression, NpzWriter};
