//! The public interface to NPY files.

mod any;
mod any_view;
mod flat;
#[cfg(feature = "mmap")]
mod mapped;
pub(crate) mod read;
mod view;
pub(crate) mod write;

pub use any::AnyArray;
pub use any_view::AnyView;
pub use flat::FlatArray;
#[cfg(feature = "mmap")]
pub use mapped::{MappedArray, MappedArrayMut};
pub use read::{
    Arrays, Batches, Dataset, Destination, FromNpy, Input, LazyArray, NpyReader, ReadNpyExt,
    read_npy,
};
#[cfg(feature = "npz")]
pub(crate) use view::view_bytes;
pub use view::{ViewMutNpyExt, ViewNpyExt};
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use view::{viewed_elements, viewed_elements_mut};
pub use write::{
    Frame, FrameItem, NpyAppender, Row, SliceWriter, WriteNpyExt, WriteOptions, create_new_npy,
    write_npy, write_zeroed_npy,
};
