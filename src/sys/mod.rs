//! All platform code and all unsafe code, behind safe interfaces.

#![allow(unsafe_code)]

mod copy;
pub(crate) mod file;
#[cfg(feature = "mmap")]
pub(crate) mod map;
mod memory;
mod plain;
mod replace;
pub(crate) mod simd;
mod slots;
mod strided;

pub(crate) use memory::{Buffer, out_of_memory};
pub use plain::Plain;
pub(crate) use plain::tick_count;
pub(crate) use replace::{Existing, PendingFile, scratch_file};
pub(crate) use slots::{Slots, build_vec};
pub(crate) use strided::{Strided, StridedMut};
