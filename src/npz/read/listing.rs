//! What an archive says about a member.

use crate::error::{Error, ErrorKind};
use crate::format::Header;
use crate::npz::names::key;
use crate::npz::records::{DEFLATED, STORED};

/// One line of an archive's listing, from [`NpzReader::members`](crate::NpzReader::members):
/// Python's `ZipInfo`, with the array's header.
#[derive(Debug)]
pub struct Member {
    pub(super) file_name: String,
    pub(super) size: u64,
    pub(super) compressed_size: u64,
    pub(super) method: u16,
    pub(super) data_offset: Option<u64>,
    pub(crate) header: Result<Header, Error>,
}

impl Member {
    /// The name as NumPy lists it, without `.npy`.
    pub fn name(&self) -> &str {
        key(&self.file_name)
    }

    /// The name as it stands in the archive. A lookup by this always finds this member.
    pub fn file_name(&self) -> &str {
        &self.file_name
    }

    /// The member's bytes once decompressed, with its NPY header.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The member's bytes in the archive.
    pub fn compressed_size(&self) -> u64 {
        self.compressed_size
    }

    /// Whether it is compressed by any method but "stored".
    pub fn is_compressed(&self) -> bool {
        self.method != STORED
    }

    /// Whether it is compressed as NumPy does it, which every reader of ZIP can unpack.
    pub fn is_deflated(&self) -> bool {
        self.method == DEFLATED
    }

    /// Whether it is an NPY file at all, rather than a folder or some other file. One that cannot
    /// be decompressed counts as an array, whose [`error`](Self::error) tells what is wrong.
    pub fn is_array(&self) -> bool {
        !matches!(
            self.error().map(|error| error.kind()),
            Some(ErrorKind::NotNpy | ErrorKind::EndOfStream)
        )
    }

    /// The array's dtype, shape and order, unless it is no array or its header cannot be read.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref().ok()
    }

    /// Where the array's items lie in the archive, for a program that maps them. `None` unless the member
    /// is stored and holds a whole array without objects.
    pub fn data_offset(&self) -> Option<u64> {
        self.data_offset
    }

    /// Why there is no [`header`](Self::header).
    pub fn error(&self) -> Option<&Error> {
        self.header.as_ref().err()
    }
}
