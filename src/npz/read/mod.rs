//! Reading archives.

mod directory;
mod end;
mod listing;
mod member;
#[cfg(feature = "npz-methods")]
mod methods;
mod open;
mod reader;
mod recover;
mod shared;
mod storage;

pub(super) use directory::Directory;
pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
pub(crate) use shared::SharedMember;
