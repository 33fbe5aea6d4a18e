//! All platform code and all unsafe code, behind safe interfaces.

#![allow(unsafe_code)]

mod access;
mod cache_lock;
mod copy;
pub(crate) mod disk;
pub(crate) mod file;
pub(crate) mod forks;
mod guarded_map;
#[cfg(feature = "npz")]
pub(crate) mod lent;
mod lock;
#[cfg(feature = "mmap")]
pub(crate) mod map;
mod memory;
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) mod older_views;
mod plain;
mod replace;
pub(crate) mod simd;
mod slots;
mod stamp;
mod strided;
mod temporary;
#[cfg(windows)]
pub(crate) mod windows;

pub(crate) use cache_lock::CacheLock;
#[cfg(all(test, unix))]
pub(crate) use cache_lock::holds_in_child;
pub(crate) use disk::Wait;
pub(crate) use guarded_map::GuardedMap;
pub(crate) use lock::Locked;
#[cfg(feature = "pickle")]
pub(crate) use memory::advise_growing;
#[cfg(feature = "compressed_npz")]
pub(crate) use memory::with_prefaulting;
pub(crate) use memory::{Buffer, check_headroom, out_of_memory};
pub use plain::Plain;
pub(crate) use plain::tick_count;
pub(crate) use replace::{Existing, PendingFile};
pub(crate) use slots::{Slots, build_vec};
pub(crate) use stamp::{Stamp, file_id, is_same_file};
pub(crate) use strided::{Strided, StridedMut};
pub(crate) use temporary::scratch_file;
