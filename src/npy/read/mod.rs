//! Reading NPY files.

mod batches;
mod dataset;
mod destination;
mod input;
mod lazy;
mod open;
mod pickle_end;
mod query;
mod reader;
mod reading;
mod series;
mod whole;

pub use batches::Batches;
pub use dataset::Dataset;
pub use destination::Destination;
pub use input::Input;
pub(crate) use input::{Visit, Whole};
pub use lazy::LazyArray;
pub(crate) use query::{Query, Wanted};
pub use reader::NpyReader;
#[cfg(feature = "npz")]
pub(crate) use reading::read_once;
pub(crate) use reading::{Pass, Reading, Shards};
pub use series::Arrays;
#[cfg(feature = "npz")]
pub(crate) use whole::check_row_count;
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use whole::read_each_row;
pub use whole::{FromNpy, ReadNpyExt, read_npy};
pub(super) use whole::{dimension, refused_shape};
