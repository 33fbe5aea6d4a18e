//! Moves items between sources, memory and sinks. It knows dtypes and bytes, never Rust element
//! types or reader types, so all of it is compiled once.

mod budget;
mod load;
mod part;
pub(crate) mod plan;
pub(crate) mod select;
mod source;
mod store;
pub(crate) mod threads;

pub(crate) use budget::Budget;
pub use part::Part;
pub(crate) use part::{ReadSettings, Receiver};
pub(crate) use source::{Need, Source, Stream, check_data_len, read_header, spool};
pub use store::Values;
pub(crate) use store::{Items, Output, Sink, WriteSettings};

/// The bytes worked on at once, so that they stay in the cache from one step to the next.
pub(crate) const BLOCK: usize = 256 << 10;
/// The most bytes held at once to turn one order into another.
const TRANSPOSE_BLOCK: usize = 16 << 20;
