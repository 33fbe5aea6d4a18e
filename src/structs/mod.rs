//! Rust's structs, `Vec`s and maps as members with names such as `layers/0/w`.

// What is public here without a description is only for the code that the derive writes.
#![allow(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

mod collections;
mod fields;
#[cfg(feature = "serde")]
mod finite;
mod items;
#[cfg(feature = "serde")]
mod json;
mod node;
mod slot;
mod whole;

pub use fields::{Attributes, ReadField, ReadStruct, Stored, WriteField, WriteStruct, precedence};
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use fields::{read_as_array, write_as_array};
#[cfg(feature = "serde")]
pub use json::Json;
pub use node::Node;
pub use slot::Slot;
pub use whole::{FromNpz, ToNpz, read_npz, write_npz};
