//! Reading archives.

mod directory;
mod end;
mod listing;
mod member;
mod open;
mod reader;
mod shared;
mod storage;

pub(super) use directory::Directory;
pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
pub(crate) use shared::SharedMember;
