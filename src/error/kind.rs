//! What a program can learn from an error without reading its message.

use std::fmt;

use crate::cast::{Assume, Cast};

/// The cause of an [`Error`](crate::Error).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, reader or writer failed.
    Io,
    /// The input had no bytes at all: an empty file, or the clean end of a stream of arrays.
    EndOfStream,
    /// The input is some other kind of file.
    NotNpy,
    /// The header is malformed, or describes an array that cannot exist.
    Header,
    /// The input ends inside the header or the data.
    Truncated,
    /// The dtype is not the one wanted and the [`Cast`] does not bridge them, or a field is missing.
    DType,
    /// The array has another number of axes.
    Rank,
    /// Two shapes that must agree do not.
    Shape,
    /// A slice, a row index or a batch size does not suit the array.
    Slice,
    /// A value does not fit the type wanted, or a pickle is malformed.
    Value,
    /// The data does not start at a multiple of the element type's alignment.
    Misaligned,
    /// The input goes beyond a limit of this crate, or the caller's `max_bytes`.
    Limit,
    /// There is not enough memory.
    Memory,
    /// The file cannot grow: it is damaged, in Fortran order, in use, or its header has no room.
    NotAppendable,
    /// The archive or a member is damaged, or cannot be unpacked.
    Archive,
    /// No member has this name, or a new member cannot have it.
    Name,
    /// The caller has [stopped](crate::interruptible) the call.
    Interrupted,
}

/// What would get round an [`Error`](crate::Error).
///
/// It displays as advice to a Rust programmer. A front end words it as its own flag or argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hint {
    /// Allow this cast, which is the narrowest that would do.
    Cast(Cast),
    /// Say what the bytes mean. This is the likeliest meaning.
    Assume(Assume),
    /// Raise the limit on bytes, if the file can be trusted.
    MaxBytes,
    /// Unpickle the array first.
    Unpickle,
    /// Read Python's values as they are.
    ReadObjects,
    /// Read the items as arrays of different lengths.
    ReadRagged,
    /// Choose one field of the records.
    Field,
    /// Open the file as an archive.
    Archive,
    /// Repair the file.
    Repair,
    /// Give the dtype and shape, if the file is raw data.
    RawData,
    /// Read the file as a table in text.
    Csv,
    /// Write into the file, in place of replacing it.
    WriteInPlace,
    /// Build with this Cargo feature.
    Feature(&'static str),
    /// Make another call of the Rust API, which these words describe. Other front ends leave it out.
    Call(&'static str),
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cast(cast) => return write!(f, "`.cast(Cast::{cast:?})` allows that"),
            Self::Assume(assume) => return write!(f, "say so with `.assume(Assume::{assume:?})`"),
            Self::Feature(feature) => return write!(f, "enable the feature `{feature}`"),
            Self::MaxBytes => "if you trust the file, raise `max_bytes`",
            Self::Unpickle => {
                "`unpickle` reads numbers, text and tables, `read_ragged` arrays, `read_object` a \
                 dict, and `read_objects` any value (feature `pickle`); none of them runs code"
            }
            Self::ReadObjects => "`read_objects` gives any value",
            Self::ReadRagged => "`read_ragged` reads arrays of any length",
            Self::Field => "derive `Element` for a struct, or read one column with `field`",
            Self::Archive => "use `NpzReader`",
            Self::Repair => "`npy repair` saves what can be saved",
            Self::RawData => {
                "if it is raw data, from `tofile` or `np.memmap`, `Dataset::open_raw` reads it, and \
                 `npy repair` adds a header"
            }
            Self::Csv => "if it is a table, `npy convert --csv` makes an array of it",
            Self::WriteInPlace => "to overwrite in place instead, open a `File` and write into that",
            Self::Call(words) => words,
        })
    }
}
