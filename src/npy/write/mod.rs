//! Writing NPY files.

mod appender;
mod count;
pub(crate) mod frames;
mod growing_file;
mod options;
pub(crate) mod rows;
mod sink;
mod slice_writer;
mod whole;
mod zeroed;

pub use appender::NpyAppender;
pub use frames::{Frame, FrameItem};
pub use options::WriteOptions;
pub use rows::Row;
pub use slice_writer::SliceWriter;
pub use whole::{WriteNpyExt, create_new_npy, write_npy};
pub use zeroed::write_zeroed_npy;
#[cfg(feature = "mmap")]
pub(super) use zeroed::write_zeros;
