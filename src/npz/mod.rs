//! NPZ archives: ZIP files whose members are NPY files.

mod names;
mod read;
mod records;
mod write;

#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use read::by_name::PartsOf;
pub use read::{Member, MemberReader, NpzReader};
pub(crate) use write::Archive;
pub use write::{Compression, MemberWriter, NpzWriter};
