//! The bytes of an opened archive, which any number of members read at once.

use std::io::{self, Read, Seek};
use std::sync::Arc;

use crate::source::{ReadAt, Seekable};

pub(super) enum Storage<R> {
    /// A reader of which nothing is known but that it seeks.
    Seekable(Arc<Seekable<R>>),
    /// A reader, and the way to read it by offset.
    Direct(R, fn(&R) -> &dyn ReadAt),
    #[cfg(feature = "mmap")]
    Mapped(Arc<crate::sys::map::Mapping>),
}

impl<R: Read + Seek> Storage<R> {
    pub fn bytes(&self) -> &dyn ReadAt {
        match self {
            Self::Seekable(reader) => reader,
            Self::Direct(reader, bytes) => bytes(reader),
            #[cfg(feature = "mmap")]
            Self::Mapped(mapping) => mapping,
        }
    }

    pub fn into_inner(self) -> Option<R> {
        match self {
            Self::Seekable(reader) => Arc::into_inner(reader).map(Seekable::into_inner),
            Self::Direct(reader, _) => Some(reader),
            #[cfg(feature = "mmap")]
            Self::Mapped(_) => None,
        }
    }
}

crate::source::forward! {
    [R: Read + Seek] Storage<R>, |storage| storage.bytes();
}
