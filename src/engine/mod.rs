//! Moves items between sources, memory and sinks. It knows dtypes and bytes, never Rust element
//! types or reader types, so all of it is compiled once.

mod header;
mod load;
mod part;
pub(crate) mod plan;
mod positions;
mod ranges;
mod rows;
mod scatter;
mod select;
mod store;

pub(crate) use header::{check_data_len, find_data, read_header};
pub use part::Part;
pub(crate) use part::{ReadSettings, Receiver};
pub(crate) use scatter::scatter;
pub(crate) use select::Selection;
pub use store::Values;
pub(crate) use store::{Items, Output, Produce, Sink, WriteSettings};

/// The most bytes held at once to turn one order into another.
const TRANSPOSE_BLOCK: usize = 16 << 20;
