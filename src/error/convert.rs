//! From the inner error to the public ones. The place where an error arises chooses its [`Cause`],
//! and each table here names every cause, so a new one cannot end up in a variant by accident.

use super::{Cause, ErrorDetail, FoundShape, ReadNpyError, ViewNpyError, WriteNpyError};
#[cfg(feature = "npz")]
use super::{ReadNpzError, WriteNpzError};

impl ReadNpyError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause().clone() {
            Cause::Io | Cause::NotAppendable => Self::Io(detail.into_io()),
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
            Cause::Value | Cause::Misaligned => Self::ParseData(detail),
            Cause::Archive | Cause::Name => Self::BadMember(detail),
            Cause::Limit => Self::LimitExceeded(detail),
            Cause::Memory => Self::OutOfMemory(detail),
        }
    }
}

impl WriteNpyError {
    #[cold]
    pub(crate) fn new(detail: ErrorDetail) -> Self {
        match detail.cause() {
            Cause::Io => Self::Io(detail.into_io()),
            // The input of a `LazyArray` failed.
            Cause::EndOfStream
            | Cause::NotNpy
            | Cause::Truncated
            | Cause::Archive
            | Cause::Name => Self::Io(detail.into_io()),
            Cause::Header => Self::FormatHeader(detail),
            Cause::Limit => Self::LimitExceeded(detail),
            Cause::Value | Cause::Misaligned => Self::FormatData(detail),
            Cause::DType => Self::WrongDescriptor(detail),
            Cause::Shape | Cause::Slice | Cause::Rank { .. } => Self::WrongShape(detail),
            Cause::NotAppendable => Self::NotAppendable(detail),
            Cause::Memory => Self::OutOfMemory(detail),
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
            Cause::Io | Cause::Memory | Cause::NotAppendable => Self::Io(detail.into_io()),
            Cause::NotNpy | Cause::Header | Cause::Limit => Self::ParseHeader(detail),
            Cause::EndOfStream | Cause::Truncated => Self::Truncated(detail),
            Cause::DType | Cause::Shape | Cause::Slice => Self::WrongDescriptor(detail),
            Cause::Rank { wanted, found } => {
                Self::WrongNdim(Some(wanted), FoundShape { shape: found, detail })
            }
            Cause::Value | Cause::Archive | Cause::Name => Self::InvalidData(detail),
            Cause::Misaligned => Self::MisalignedData,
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
            // Every other cause is about the array in the member, and has its place in that table.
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
            // Every other cause is about the array in the member, and has its place in that table.
            _ => Self::Npy(WriteNpyError::new(detail)),
        }
    }
}
