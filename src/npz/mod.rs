//! NPZ archives: ZIP files whose members are NPY files.

mod names;
mod read;
mod records;
pub(crate) mod structs;
mod write;

pub use read::{Member, MemberReader, NpzReader};
pub use structs::{FromNpz, ToNpz, read_npz, write_npz};
pub use write::{Compression, MemberWriter, NpzWriter};
