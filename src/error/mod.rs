//! The public error enums.

mod convert;
mod detail;
mod traits;

use std::{fmt, io};

pub use detail::ErrorDetail;
pub(crate) use detail::{Cause, Place, Result, error, list_names, shorten};

/// An error from reading an array.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadNpyError {
    /// The file or reader failed. The error keeps its [`kind`](io::Error::kind).
    Io(io::Error),
    /// The input had no bytes at all: an empty file, or the clean end of a stream of arrays.
    EndOfStream(ErrorDetail),
    /// The input is something else, such as an NPZ archive.
    NotNpy(ErrorDetail),
    /// The header is malformed, or describes an array that cannot exist.
    ParseHeader(ErrorDetail),
    /// The input ends inside the header or the data.
    Truncated(ErrorDetail),
    /// The stored dtype is not the one wanted, and the [`Cast`](crate::Cast) does not bridge them,
    /// or a field is missing. No data has been read.
    WrongDescriptor(ErrorDetail),
    /// The number of axes wanted, and the shape found. No data has been read.
    WrongNdim(Option<usize>, FoundShape),
    /// The array to read into has another shape.
    WrongShape(ErrorDetail),
    /// A slice, row index or batch size does not suit the array.
    InvalidSlice(ErrorDetail),
    /// A value does not fit the type wanted, or a pickle is malformed.
    ParseData(ErrorDetail),
    /// The archive member that holds the array is damaged or cannot be unpacked.
    BadMember(ErrorDetail),
    /// The input goes beyond a limit of this crate or the caller's `max_bytes`.
    LimitExceeded(ErrorDetail),
    /// There is not enough memory for the result.
    OutOfMemory(ErrorDetail),
}

/// An error from writing or appending an array.
#[derive(Debug)]
#[non_exhaustive]
pub enum WriteNpyError {
    /// The file or writer failed, or so did the input of a [`LazyArray`](crate::LazyArray).
    Io(io::Error),
    /// NumPy could not load an array of this shape or dtype.
    FormatHeader(ErrorDetail),
    /// A value does not fit the dtype to store.
    FormatData(ErrorDetail),
    /// The elements cannot be stored as the dtype asked for, or as that of the file to append to.
    WrongDescriptor(ErrorDetail),
    /// A frame's shape is not that of the file's frames.
    WrongShape(ErrorDetail),
    /// The file cannot grow: it is damaged, in Fortran order, in use, or its header has no room.
    NotAppendable(ErrorDetail),
    /// The array goes beyond a limit of this crate, or a [`LazyArray`](crate::LazyArray) beyond
    /// its reader's `max_bytes`.
    LimitExceeded(ErrorDetail),
    /// There is not enough memory.
    OutOfMemory(ErrorDetail),
}

/// An error from viewing bytes or a mapped file as an array.
#[derive(Debug)]
#[non_exhaustive]
pub enum ViewNpyError {
    /// The file could not be opened or mapped.
    Io(io::Error),
    /// The bytes do not start with a valid NPY header.
    ParseHeader(ErrorDetail),
    /// The bytes end inside the header or the data.
    Truncated(ErrorDetail),
    /// The stored dtype or byte order is not that of the element type.
    WrongDescriptor(ErrorDetail),
    /// The number of axes wanted, and the shape found.
    WrongNdim(Option<usize>, FoundShape),
    /// A `bool` is stored as a byte other than 0 or 1.
    InvalidData(ErrorDetail),
    /// The data does not start at a multiple of the element type's alignment.
    MisalignedData,
}

/// An error from reading an archive.
#[cfg(feature = "npz")]
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadNpzError {
    /// The file or reader failed. The error keeps its [`kind`](io::Error::kind).
    Io(io::Error),
    /// The input is no ZIP archive, is damaged, or uses a feature that is not supported.
    Zip(ErrorDetail),
    /// No member has this name or index. The message lists the names that exist.
    NotFound(ErrorDetail),
    /// The member was found, but could not be read as asked.
    Npy(ReadNpyError),
}

/// An error from writing an archive.
#[cfg(feature = "npz")]
#[derive(Debug)]
#[non_exhaustive]
pub enum WriteNpzError {
    /// The file or writer failed. The error keeps its [`kind`](io::Error::kind).
    Io(io::Error),
    /// The ZIP container could not be made.
    Zip(ErrorDetail),
    /// The name is taken, too long or holds a NUL, or no member to copy or remove has it.
    InvalidName(ErrorDetail),
    /// The array could not be stored.
    Npy(WriteNpyError),
}

/// An error from parsing a [`DType`](crate::DType).
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ParseDTypeError(pub(crate) ErrorDetail);

/// An error from converting a time value that is NaT, out of range, or has no fixed length.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(pub(crate) &'static str);

/// The shape of an array that has the wrong number of axes. It displays as, and compares equal
/// to, that number.
pub struct FoundShape {
    shape: Vec<usize>,
    detail: ErrorDetail,
}

impl FoundShape {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The message, path and member.
    pub fn detail(&self) -> &ErrorDetail {
        &self.detail
    }
}

impl fmt::Display for FoundShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.shape.len(), f)
    }
}

impl fmt::Debug for FoundShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.detail, f)
    }
}

impl PartialEq<usize> for FoundShape {
    fn eq(&self, ndim: &usize) -> bool {
        self.shape.len() == *ndim
    }
}
