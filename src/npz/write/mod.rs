//! Writing archives.

mod archive;
mod compression;
mod container;
mod finish;
mod member_writer;
mod sink;
mod update;
mod writer;

pub(crate) use archive::Archive;
pub use compression::Compression;
pub use member_writer::MemberWriter;
pub use writer::NpzWriter;
