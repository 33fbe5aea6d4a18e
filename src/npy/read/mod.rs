//! Reading NPY files.

mod arrays;
mod batches;
mod input;
mod lazy;
mod open;
mod pickle_end;
mod query;
mod reader;
mod reading;
mod whole;

pub use arrays::Arrays;
pub use batches::Batches;
pub use input::BorrowedInput;
pub(crate) use input::Input;
pub use lazy::LazyArray;
pub(crate) use query::{Query, Wanted};
pub use reader::NpyReader;
pub(crate) use reading::{ReadState, Reading, keep_result};
pub use whole::{FromNpy, ReadNpyExt, read_npy};
pub(super) use whole::{dimension, refused_shape};
