//! Errors: one type with a kind, a place and a hint, and the enums that ndarray-npy has for it.

mod data;
mod enums;
mod kind;
mod text;

pub use data::Error;
pub(crate) use data::{Place, Result, error};
pub use enums::{FoundShape, ReadNpyError, ViewNpyError, WriteNpyError};
#[cfg(feature = "npz")]
pub use enums::{ReadNpzError, WriteNpzError};
pub use kind::{ErrorKind, Hint};
pub(crate) use text::{list_names, shorten};

/// An error from converting a time value that is NaT, out of range, or has no fixed length.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(pub(crate) &'static str);
