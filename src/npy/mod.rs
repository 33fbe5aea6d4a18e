//! The public interface to NPY files.

mod any;
mod appender;
mod batches;
mod lazy;
mod log;
#[cfg(feature = "mmap")]
mod mapped;
mod options;
mod query;
mod read;
mod reader;
mod view;
mod write;

pub use any::AnyArray;
pub use appender::{Frame, NpyAppender};
pub use batches::Batches;
pub use lazy::LazyArray;
#[cfg(feature = "mmap")]
pub use mapped::{MappedArray, MappedArrayMut};
#[cfg(feature = "npz")]
pub(crate) use options::Produce;
pub use options::WriteOptions;
pub(crate) use query::Wanted;
pub use read::{FromNpy, ReadNpyExt, read_npy};
#[cfg(feature = "npz")]
pub(crate) use reader::Input;
pub use reader::NpyReader;
#[cfg(feature = "npz")]
pub(crate) use view::view_bytes;
pub use view::{ViewMutNpyExt, ViewNpyExt, write_zeroed_npy};
pub use write::{WriteNpyExt, create_new_npy, write_npy};
