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
mod storage;

pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
