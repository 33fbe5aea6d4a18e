//! NPZ archives. The zip crate reads and writes the container; the members' bytes go past it, so
//! that they move at the speed of plain files.

mod backing;
#[cfg(feature = "compressed_npz")]
mod chunks;
mod compression;
mod container;
#[cfg(feature = "compressed_npz")]
mod deflate;
mod directory;
#[cfg(feature = "compressed_npz")]
mod inflate;
mod ledger;
mod listing;
mod member;
#[cfg(feature = "compressed_npz")]
mod pack;
mod reader;
mod sink;
mod stored;
mod writer;

pub use compression::Compression;
pub use listing::Member;
pub use member::MemberReader;
pub use reader::NpzReader;
pub use writer::NpzWriter;

use crate::error::{ErrorDetail, error};

/// The CRC of two pieces in a row, from that of each.
fn join_crcs(first: u32, second: u32, second_len: u64) -> u32 {
    let mut joined = crc32fast::Hasher::new_with_initial(first);
    joined.combine(&crc32fast::Hasher::new_with_initial_len(second, second_len));
    joined.finalize()
}

fn zip_error(error: zip::result::ZipError) -> ErrorDetail {
    match error {
        zip::result::ZipError::Io(error) => error.into(),
        error => error!(Archive, "{error}"),
    }
}
