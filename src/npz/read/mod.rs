//! Reading archives.

pub(super) mod by_name;
mod directory;
mod end;
mod listing;
mod member;
mod open;
mod reader;
mod recover;
mod shared;
mod signatures;
mod storage;
mod unpacked;
#[cfg(feature = "npz-methods")]
mod zstandard;

pub(super) use directory::Directory;
pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
