//! Reading archives.

mod directory;
mod end;
mod listing;
mod member;
mod open;
mod reader;
mod storage;

pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
