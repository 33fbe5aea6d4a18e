//! Writing archives.

mod archive;
mod compression;
mod container;
mod writer;

pub use compression::Compression;
pub use writer::NpzWriter;
