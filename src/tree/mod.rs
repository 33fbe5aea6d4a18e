//! A file as named arrays, whether it is one array, a series, an archive or a saved dict.

mod entry;
mod listing;
mod loss;
mod open;
mod parts;
mod plain;
mod unfold;

pub use entry::Entry;
pub use listing::{Layout, Tree};
pub use loss::Loss;
pub(crate) use parts::{CLASS, STATE, split};
pub use unfold::Unfold;
