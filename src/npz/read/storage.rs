//! The bytes of an opened archive, which any number of members read at once.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use crate::source::{PooledFile, ReadAt, Seekable, SharedBytes, forward};

pub(in crate::npz) enum Storage<R> {
    /// A reader of which nothing is known but that it seeks.
    Seekable(Arc<Seekable<R>>),
    /// A reader, the way to read it by offset, and the way to share it with a dataset.
    Direct(R, fn(&R) -> &dyn ReadAt, Sharing<R>),
    #[cfg(feature = "mmap")]
    Mapped(Arc<crate::sys::map::Mapping>),
}

pub(in crate::npz) enum Sharing<R> {
    /// The reader is a cheap handle.
    Clone(fn(&R) -> R),
    /// The reader is this file.
    File(Arc<PooledFile>, fn(&R) -> &File),
    Impossible,
}

impl<R: Read + Seek> Storage<R> {
    pub fn bytes(&self) -> &dyn ReadAt {
        match self {
            Self::Seekable(reader) => reader,
            Self::Direct(reader, bytes, _) => bytes(reader),
            #[cfg(feature = "mmap")]
            Self::Mapped(mapping) => mapping,
        }
    }

    pub fn share(&self) -> io::Result<Option<SharedBytes>>
    where
        R: Send + Sync + 'static,
    {
        Ok(Some(match self {
            Self::Seekable(reader) => reader.clone(),
            Self::Direct(reader, bytes, Sharing::Clone(clone)) => {
                Arc::new(Self::Direct(clone(reader), *bytes, Sharing::Impossible))
            }
            Self::Direct(reader, _, Sharing::File(pooled, file)) => {
                pooled.adopt(file(reader).try_clone()?);
                pooled.clone()
            }
            Self::Direct(_, _, Sharing::Impossible) => return Ok(None),
            #[cfg(feature = "mmap")]
            Self::Mapped(mapping) => mapping.clone(),
        }))
    }

    pub fn into_inner(self) -> Option<R> {
        match self {
            Self::Seekable(reader) => Arc::into_inner(reader).map(Seekable::into_inner),
            Self::Direct(reader, ..) => Some(reader),
            #[cfg(feature = "mmap")]
            Self::Mapped(_) => None,
        }
    }
}

forward! {
    [R: Read + Seek] Storage<R>, |storage| storage.bytes();
}
