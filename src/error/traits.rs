//! What the public errors have in common: their message, their source, and their `io::Error`.

use std::error::Error;
use std::fmt;
use std::io::{self, ErrorKind};

use super::detail::{display_io, source_of_io};
use super::{ErrorDetail, ReadNpyError, ViewNpyError, WriteNpyError};
#[cfg(feature = "npz")]
use super::{ReadNpzError, WriteNpzError};

/// What a variant holds.
enum Contents<'a> {
    Io(&'a io::Error),
    Detail(&'a ErrorDetail),
    Message(&'static str),
}

impl ReadNpyError {
    fn contents(&self) -> Contents<'_> {
        match self {
            Self::Io(error) => Contents::Io(error),
            Self::WrongNdim(_, found) => Contents::Detail(found.detail()),
            Self::EndOfStream(detail)
            | Self::NotNpy(detail)
            | Self::ParseHeader(detail)
            | Self::Truncated(detail)
            | Self::WrongDescriptor(detail)
            | Self::WrongShape(detail)
            | Self::InvalidSlice(detail)
            | Self::ParseData(detail)
            | Self::BadMember(detail)
            | Self::LimitExceeded(detail)
            | Self::OutOfMemory(detail) => Contents::Detail(detail),
        }
    }
}

impl WriteNpyError {
    fn contents(&self) -> Contents<'_> {
        match self {
            Self::Io(error) => Contents::Io(error),
            Self::FormatHeader(detail)
            | Self::FormatData(detail)
            | Self::WrongDescriptor(detail)
            | Self::WrongShape(detail)
            | Self::NotAppendable(detail)
            | Self::LimitExceeded(detail)
            | Self::OutOfMemory(detail) => Contents::Detail(detail),
        }
    }
}

impl ViewNpyError {
    fn contents(&self) -> Contents<'_> {
        match self {
            Self::Io(error) => Contents::Io(error),
            Self::WrongNdim(_, found) => Contents::Detail(found.detail()),
            Self::ParseHeader(detail)
            | Self::Truncated(detail)
            | Self::WrongDescriptor(detail)
            | Self::InvalidData(detail) => Contents::Detail(detail),
            Self::MisalignedData => Contents::Message(
                "the data is not aligned for its type; read it with `read_npy`, which copies",
            ),
        }
    }
}

#[cfg(feature = "npz")]
impl ReadNpzError {
    fn contents(&self) -> Contents<'_> {
        match self {
            Self::Io(error) => Contents::Io(error),
            Self::Zip(detail) | Self::NotFound(detail) => Contents::Detail(detail),
            Self::Npy(error) => error.contents(),
        }
    }
}

#[cfg(feature = "npz")]
impl WriteNpzError {
    fn contents(&self) -> Contents<'_> {
        match self {
            Self::Io(error) => Contents::Io(error),
            Self::Zip(detail) | Self::InvalidName(detail) => Contents::Detail(detail),
            Self::Npy(error) => error.contents(),
        }
    }
}

impl Contents<'_> {
    fn io_kind(&self) -> ErrorKind {
        match self {
            Self::Io(error) => error.kind(),
            Self::Detail(detail) => detail.io_kind(),
            Self::Message(_) => ErrorKind::InvalidData,
        }
    }
}

macro_rules! public_error {
    ($name:ident) => {
        impl $name {
            /// Whether the file, its folder or the archive member does not exist.
            pub fn is_not_found(&self) -> bool {
                self.contents().io_kind() == ErrorKind::NotFound
            }
        }

        /// `{:#}` adds the causes.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.contents() {
                    Contents::Io(error) => display_io(error, f),
                    Contents::Detail(detail) => detail.fmt(f),
                    Contents::Message(message) => f.write_str(message),
                }
            }
        }

        impl Error for $name {
            fn source(&self) -> Option<&(dyn Error + 'static)> {
                match self.contents() {
                    Contents::Io(error) => source_of_io(error),
                    Contents::Detail(detail) => detail.source(),
                    Contents::Message(_) => None,
                }
            }
        }

        impl From<io::Error> for $name {
            fn from(error: io::Error) -> Self {
                Self::Io(error)
            }
        }

        /// An I/O error comes back as it is. Any other is wrapped, with the kind that suits it.
        impl From<$name> for io::Error {
            fn from(error: $name) -> Self {
                match error {
                    $name::Io(error) => error,
                    error => Self::new(error.contents().io_kind(), error),
                }
            }
        }
    };
}

public_error!(ReadNpyError);
public_error!(WriteNpyError);
public_error!(ViewNpyError);
#[cfg(feature = "npz")]
public_error!(ReadNpzError);
#[cfg(feature = "npz")]
public_error!(WriteNpzError);

#[cfg(feature = "npz")]
impl From<ReadNpyError> for ReadNpzError {
    fn from(error: ReadNpyError) -> Self {
        Self::Npy(error)
    }
}

#[cfg(feature = "npz")]
impl From<WriteNpyError> for WriteNpzError {
    fn from(error: WriteNpyError) -> Self {
        Self::Npy(error)
    }
}
