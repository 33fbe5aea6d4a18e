//! The five error enums, with the names and variants that programs for ndarray-npy match on. Each is
//! only a way to sort an [`Error`].

use std::path::Path;
use std::{fmt, io};

use super::data::{Error, error};
use super::kind::{ErrorKind, Hint};

/// An error from reading an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadNpyError {
    /// The file, reader or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input had no bytes at all: an empty file, or the clean end of a stream of arrays.
    #[error(transparent)]
    EndOfStream(Error),
    /// The header is malformed, or describes an array that cannot exist.
    #[error(transparent)]
    ParseHeader(Error),
    /// The stored dtype is not the one wanted, or a field is missing. No data has been read.
    #[error(transparent)]
    WrongDescriptor(Error),
    /// The number of axes wanted, and the shape found. No data has been read.
    #[error(fmt = display_rank)]
    WrongNdim(Option<usize>, FoundShape),
    /// A value does not fit the type wanted, or a pickle is malformed.
    #[error(transparent)]
    ParseData(Error),
    /// Any other cause, which `kind` tells.
    #[error(transparent)]
    Other(Error),
}

/// An error from writing or appending an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteNpyError {
    /// The file, reader or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// NumPy could not load an array of this shape or dtype.
    #[error(transparent)]
    FormatHeader(Error),
    /// A value does not fit the dtype to store.
    #[error(transparent)]
    FormatData(Error),
    /// Any other cause, which `kind` tells.
    #[error(transparent)]
    Other(Error),
}

/// An error from viewing bytes or a mapped file as an array.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewNpyError {
    /// The file, reader or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The header is malformed, or describes an array that cannot exist.
    #[error(transparent)]
    ParseHeader(Error),
    /// The stored dtype or byte order is not that of the element type.
    #[error(transparent)]
    WrongDescriptor(Error),
    /// The number of axes wanted, and the shape found. No data has been read.
    #[error(fmt = display_rank)]
    WrongNdim(Option<usize>, FoundShape),
    /// A `bool` is stored as a byte other than 0 or 1.
    #[error(transparent)]
    InvalidData(Error),
    /// The data does not start at a multiple of the element type's alignment.
    #[error("{}", misaligned())]
    MisalignedData,
    /// Any other cause, which `kind` tells.
    #[error(transparent)]
    Other(Error),
}

/// An error from reading an archive.
#[cfg(feature = "npz")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadNpzError {
    /// The file, reader or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is no ZIP archive, is damaged, or uses a feature that is not supported.
    #[error(transparent)]
    Zip(Error),
    /// No member has this name or index. The message lists the names that exist.
    #[error(transparent)]
    NotFound(Error),
    /// The member was found, but could not be read as asked.
    #[error(transparent)]
    Npy(#[from] ReadNpyError),
}

/// An error from writing an archive.
#[cfg(feature = "npz")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteNpzError {
    /// The file, reader or writer failed. The error keeps its [`kind`](io::Error::kind).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The ZIP container could not be made, or cannot take this name.
    #[error(transparent)]
    Zip(Error),
    /// The array could not be stored.
    #[error(transparent)]
    Npy(#[from] WriteNpyError),
}

/// The shape of an array that has the wrong number of axes. It displays as, and compares equal
/// to, that number.
pub struct FoundShape(Error);

impl FoundShape {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.rank().map_or(&[], |(_, found)| found)
    }
}

impl fmt::Display for FoundShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape().len().fmt(f)
    }
}

impl fmt::Debug for FoundShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PartialEq<usize> for FoundShape {
    fn eq(&self, ndim: &usize) -> bool {
        self.shape().len() == *ndim
    }
}

fn display_rank(_: &Option<usize>, found: &FoundShape, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    fmt::Display::fmt(&found.0, f)
}

/// ndarray-npy's variant for this holds nothing.
fn misaligned() -> Error {
    error!(Misaligned, "the data is not aligned for its type")
        .with_hint(Hint::Call("read it with `read_npy`, which copies"))
}

fn carried_by(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

/// Sorts an `Error` into an enum and takes it out again. After the table of kinds and variants comes
/// the variant for every other kind, and then any that holds no plain `Error`.
macro_rules! sorted {
    (
        $name:ident { $($($kind:ident)|+ => $variant:ident,)* } else $other:ident $(by $inner:ident)?
        $(, rank $rank:ident)? $(, misaligned $misaligned:ident)?
    ) => {
        impl $name {
            /// The cause.
            pub fn kind(&self) -> ErrorKind {
                match self.carried() {
                    Some(error) => error.kind(),
                    $(None if matches!(self, Self::$misaligned) => ErrorKind::Misaligned,)?
                    None => ErrorKind::Io,
                }
            }

            /// What would get round the error, if anything is known to.
            pub fn hint(&self) -> Option<Hint> {
                self.carried()?.hint()
            }

            /// The file that was being read or written, if it has a name.
            pub fn path(&self) -> Option<&Path> {
                self.carried()?.path()
            }

            /// Whether the file, its folder or the archive member does not exist.
            pub fn is_not_found(&self) -> bool {
                match self {
                    Self::Io(error) => error.kind() == io::ErrorKind::NotFound,
                    _ => self.carried().is_some_and(Error::is_not_found),
                }
            }

            fn carried(&self) -> Option<&Error> {
                match self {
                    Self::Io(error) => carried_by(error),
                    $(Self::$variant(error) => Some(error),)*
                    Self::$other(error) => sorted!(@carried error $($inner)?),
                    $(Self::$rank(_, found) => Some(&found.0),)?
                    $(Self::$misaligned => None,)?
                }
            }
        }

        impl From<Error> for $name {
            #[cold]
            fn from(error: Error) -> Self {
                match error.kind() {
                    ErrorKind::Io => Self::Io(error.into()),
                    $($(ErrorKind::$kind)|+ => Self::$variant(error),)*
                    $(ErrorKind::Rank => {
                        Self::$rank(error.rank().map(|(wanted, _)| wanted), FoundShape(error))
                    })?
                    $(ErrorKind::Misaligned => Self::$misaligned,)?
                    _ => Self::$other(error.into()),
                }
            }
        }

        impl From<$name> for Error {
            fn from(error: $name) -> Self {
                match error {
                    $name::Io(error) => error.into(),
                    $($name::$variant(error) => error,)*
                    $name::$other(error) => error.into(),
                    $($name::$rank(_, found) => found.0,)?
                    $($name::$misaligned => misaligned(),)?
                }
            }
        }

        /// An I/O error comes back as it is. Any other is wrapped, with the kind that suits it.
        impl From<$name> for io::Error {
            fn from(error: $name) -> Self {
                Error::from(error).into()
            }
        }
    };
    (@carried $error:ident) => { Some($error) };
    (@carried $error:ident $inner:ident) => { $inner::carried($error) };
}

sorted!(ReadNpyError {
    EndOfStream => EndOfStream,
    Header => ParseHeader,
    DType => WrongDescriptor,
    Value => ParseData,
} else Other, rank WrongNdim);
sorted!(WriteNpyError { Header => FormatHeader, Value => FormatData, } else Other);
sorted!(ViewNpyError {
    Header | NotNpy => ParseHeader,
    DType => WrongDescriptor,
    Value => InvalidData,
} else Other, rank WrongNdim, misaligned MisalignedData);
#[cfg(feature = "npz")]
sorted!(ReadNpzError { Archive => Zip, Name => NotFound, } else Npy by ReadNpyError);
#[cfg(feature = "npz")]
sorted!(WriteNpzError { Archive | Name => Zip, } else Npy by WriteNpyError);

impl Error {
    /// The error of this crate that `error` is or carries, for a program that has it as a trait
    /// object, as anyhow's `chain` gives it. `None` for a bare `io::Error`.
    pub fn within<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Self> {
        let found = error.downcast_ref().or_else(|| carried_by(error.downcast_ref()?));
        #[cfg(feature = "npz")]
        let found = found
            .or_else(|| error.downcast_ref::<ReadNpzError>()?.carried())
            .or_else(|| error.downcast_ref::<WriteNpzError>()?.carried());
        found
            .or_else(|| error.downcast_ref::<ReadNpyError>()?.carried())
            .or_else(|| error.downcast_ref::<WriteNpyError>()?.carried())
            .or_else(|| error.downcast_ref::<ViewNpyError>()?.carried())
    }
}
