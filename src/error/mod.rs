//! The public error enums.

mod detail;

use std::{fmt, io};

pub use detail::ErrorDetail;
pub(crate) use detail::{Cause, Place, Result, error, list_names, shorten};

/// An error from reading an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadNpyError {
    /// The file or reader failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input had no bytes at all: an empty file, or the clean end of a stream of arrays.
    #[error(transparent)]
    EndOfStream(ErrorDetail),
    /// The input is something else, such as an NPZ archive.
    #[error(transparent)]
    NotNpy(ErrorDetail),
    /// The header is malformed, or describes an array that cannot exist.
    #[error(transparent)]
    ParseHeader(ErrorDetail),
    /// The input ends inside the header or the data.
    #[error(transparent)]
    Truncated(ErrorDetail),
    /// The stored dtype is not the one wanted, and the [`Cast`](crate::Cast) does not bridge them,
    /// or a field is missing. No data has been read.
    #[error(transparent)]
    WrongDescriptor(ErrorDetail),
    /// The number of axes wanted, and the shape found. No data has been read.
    #[error("{}", .1.detail)]
    WrongNdim(Option<usize>, FoundShape),
    /// The array to read into has another shape.
    #[error(transparent)]
    WrongShape(ErrorDetail),
    /// A slice, row index or batch size does not suit the array.
    #[error(transparent)]
    InvalidSlice(ErrorDetail),
    /// A value does not fit the type wanted, or a pickle is malformed.
    #[error(transparent)]
    ParseData(ErrorDetail),
    /// The archive member that holds the array is damaged or cannot be unpacked.
    #[error(transparent)]
    BadMember(ErrorDetail),
    /// The input goes beyond a limit of this crate or the caller's `max_bytes`.
    #[error(transparent)]
    LimitExceeded(ErrorDetail),
    /// There is not enough memory for the result.
    #[error(transparent)]
    OutOfMemory(ErrorDetail),
}

/// An error from writing or appending an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteNpyError {
    /// The file or writer failed, or so did the input of a [`LazyArray`](crate::LazyArray).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// NumPy could not load an array of this shape or dtype.
    #[error(transparent)]
    FormatHeader(ErrorDetail),
    /// A value does not fit the dtype to store.
    #[error(transparent)]
    FormatData(ErrorDetail),
    /// The elements cannot be stored as the dtype asked for, or as that of the file to append to.
    #[error(transparent)]
    WrongDescriptor(ErrorDetail),
    /// A frame's shape is not that of the file's frames.
    #[error(transparent)]
    WrongShape(ErrorDetail),
    /// The file cannot grow: it is damaged, in Fortran order, in use, or its header has no room.
    #[error(transparent)]
    NotAppendable(ErrorDetail),
    /// The array goes beyond a limit of this crate, or a [`LazyArray`](crate::LazyArray) beyond
    /// its reader's `max_bytes`.
    #[error(transparent)]
    LimitExceeded(ErrorDetail),
    /// There is not enough memory.
    #[error(transparent)]
    OutOfMemory(ErrorDetail),
}

/// An error from viewing bytes or a mapped file as an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewNpyError {
    /// The file could not be opened or mapped.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The bytes do not start with a valid NPY header.
    #[error(transparent)]
    ParseHeader(ErrorDetail),
    /// The bytes end inside the header or the data.
    #[error(transparent)]
    Truncated(ErrorDetail),
    /// The stored dtype or byte order is not that of the element type.
    #[error(transparent)]
    WrongDescriptor(ErrorDetail),
    /// The number of axes wanted, and the shape found.
    #[error("{}", .1.detail)]
    WrongNdim(Option<usize>, FoundShape),
    /// A `bool` is stored as a byte other than 0 or 1.
    #[error(transparent)]
    InvalidData(ErrorDetail),
    /// The data does not start at a multiple of the element type's alignment.
    #[error("the data is not aligned for its type; read it with `read_npy`, which copies")]
    MisalignedData,
}

/// An error from reading an archive.
#[cfg(feature = "npz")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadNpzError {
    /// The file or reader failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is no ZIP archive, is damaged, or uses a feature that is not supported.
    #[error(transparent)]
    Zip(ErrorDetail),
    /// No member has this name or index. The message lists the names that exist.
    #[error(transparent)]
    NotFound(ErrorDetail),
    /// The member was found, but could not be read as asked.
    #[error(transparent)]
    Npy(#[from] ReadNpyError),
}

/// An error from writing an archive.
#[cfg(feature = "npz")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteNpzError {
    /// The file or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The ZIP container could not be made.
    #[error(transparent)]
    Zip(ErrorDetail),
    /// The name is taken, too long, or holds a NUL.
    #[error(transparent)]
    InvalidName(ErrorDetail),
    /// The array could not be stored.
    #[error(transparent)]
    Npy(#[from] WriteNpyError),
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

impl ReadNpyError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause().clone() {
            Cause::EndOfStream => Self::EndOfStream(detail),
            Cause::NotNpy => Self::NotNpy(detail),
            Cause::Header => Self::ParseHeader(detail),
            Cause::Truncated => Self::Truncated(detail),
            Cause::DType => Self::WrongDescriptor(detail),
            Cause::Rank { wanted, found } => {
                Self::WrongNdim(Some(wanted), FoundShape { shape: found, detail })
            }
            Cause::Shape => Self::WrongShape(detail),
            Cause::Slice => Self::InvalidSlice(detail),
            Cause::Value => Self::ParseData(detail),
            #[cfg(feature = "npz")]
            Cause::Archive => Self::BadMember(detail),
            Cause::Limit => Self::LimitExceeded(detail),
            Cause::Memory => Self::OutOfMemory(detail),
            _ => Self::Io(detail.into_io()),
        }
    }
}

impl WriteNpyError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause() {
            Cause::Header => Self::FormatHeader(detail),
            Cause::Limit => Self::LimitExceeded(detail),
            Cause::Value => Self::FormatData(detail),
            Cause::DType => Self::WrongDescriptor(detail),
            Cause::Shape | Cause::Slice => Self::WrongShape(detail),
            Cause::NotAppendable => Self::NotAppendable(detail),
            Cause::Memory => Self::OutOfMemory(detail),
            _ => Self::Io(detail.into_io()),
        }
    }

    /// Takes back an error that came through a caller's own `WriteNpyExt`.
    pub(crate) fn into_detail(self) -> ErrorDetail {
        match self {
            Self::Io(error) => error.into(),
            Self::FormatHeader(detail)
            | Self::FormatData(detail)
            | Self::WrongDescriptor(detail)
            | Self::WrongShape(detail)
            | Self::NotAppendable(detail)
            | Self::LimitExceeded(detail)
            | Self::OutOfMemory(detail) => detail,
        }
    }
}

impl ViewNpyError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause().clone() {
            Cause::NotNpy | Cause::Header | Cause::Limit => Self::ParseHeader(detail),
            Cause::EndOfStream | Cause::Truncated => Self::Truncated(detail),
            Cause::DType => Self::WrongDescriptor(detail),
            Cause::Rank { wanted, found } => {
                Self::WrongNdim(Some(wanted), FoundShape { shape: found, detail })
            }
            Cause::Value => Self::InvalidData(detail),
            Cause::Misaligned => Self::MisalignedData,
            _ => Self::Io(detail.into_io()),
        }
    }
}

#[cfg(feature = "npz")]
impl ReadNpzError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause() {
            Cause::Io => Self::Io(detail.into_io()),
            Cause::Archive => Self::Zip(detail),
            Cause::Name => Self::NotFound(detail),
            _ => Self::Npy(ReadNpyError::new(detail)),
        }
    }
}

#[cfg(feature = "npz")]
impl WriteNpzError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause() {
            Cause::Io => Self::Io(detail.into_io()),
            Cause::Archive => Self::Zip(detail),
            Cause::Name => Self::InvalidName(detail),
            _ => Self::Npy(WriteNpyError::new(detail)),
        }
    }
}
