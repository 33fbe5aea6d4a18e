//! What a file holds that its entries do not.

use std::fmt;

/// Something in a file that a copy of its entries would not have. A program that writes them elsewhere
/// should say so, and one that would replace the file should refuse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// A member with this file name is hidden by a later one.
    HiddenMember(String),
    /// This many bytes come before the archive.
    BytesBeforeArchive(u64),
    /// This many bytes follow the archive.
    BytesAfterArchive(u64),
    /// This many bytes follow an array's data, and are no array.
    BytesAfterData(u64),
    /// An instance of this class has been taken apart, and only Python could make it again.
    Class(String),
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HiddenMember(name) => {
                write!(f, "a member {name:?} is hidden by a later one of that name")
            }
            Self::BytesBeforeArchive(len) => write!(
                f,
                "{len} bytes come before the archive, perhaps an earlier archive, from a second `np.savez` into one file"
            ),
            Self::BytesAfterArchive(len) => write!(f, "{len} bytes follow the archive"),
            Self::BytesAfterData(len) => write!(f, "{len} bytes follow the data"),
            Self::Class(class) => {
                write!(f, "it holds a value of the class {class:?}, which cannot be saved again")
            }
        }
    }
}
