//! Object arrays as plain data.
//!
//! A pickle is a program. The machine here follows its steps but calls nothing: it only notes
//! which calls the program asks for. The few that build NumPy's arrays and Python's plain values
//! are then recognised by name, and every other becomes an inert value.

mod arrays;
mod cells;
mod dates;
mod display;
mod dtype;
mod from;
mod graph;
mod input;
mod items;
mod libraries;
mod lines;
mod machine;
mod meter;
mod missing_key;
mod numpy;
mod object;
mod ragged;
mod read;
mod resolve;
mod standard;
mod unpickle;
mod value;
mod write;

#[cfg(feature = "npz")]
pub(crate) use arrays::{objects_dataset, objects_header};
pub(crate) use from::from_arrays;
pub use object::{Instance, Object, Record};
#[cfg(feature = "npz")]
pub(crate) use object::{Origin, TIMESTAMP};
