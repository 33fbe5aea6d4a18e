//! Writing NPY files.

mod appender;
mod growing_file;
mod options;
mod sink;
mod whole;
mod zeroed;

pub use appender::{Frame, NpyAppender};
pub use options::WriteOptions;
pub use whole::{WriteNpyExt, create_new_npy, write_npy};
pub use zeroed::write_zeroed_npy;
#[cfg(feature = "mmap")]
pub(super) use zeroed::write_zeros;
