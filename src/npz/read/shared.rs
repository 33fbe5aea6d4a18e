//! A member that outlives the reader of its archive.

use std::io::{Read, Seek};
use std::sync::Arc;

use super::NpzReader;
use super::member::{MemberSource, check_readable};
use super::storage::SharedBytes;
use crate::error::Result;
use crate::source::{ReadAt, Source, Window};
use crate::sys::Plain;
use crate::threads::Threads;

pub(crate) struct SharedMember {
    member: MemberSource<SharedBytes>,
    /// The archive and its size, if it is a source of the caller's.
    watched: Option<(SharedBytes, u64)>,
}

impl SharedMember {
    pub fn source(&self, threads: Threads) -> Source<'_> {
        let watched = self.watched.as_ref().map(|(archive, len)| (archive as &dyn ReadAt, *len));
        Source { watched, ..self.member.source(threads) }
    }
}

impl<R: Read + Seek + Send + Sync + 'static> NpzReader<R> {
    pub(crate) fn share_member(&self, index: usize) -> Result<SharedMember> {
        let entry = self.directory.entry(index)?;
        check_readable(&entry)?;
        let (window, archive) =
            (self.directory.locate(&self.storage, &entry)?, self.storage.share()?);
        let window = match &archive {
            Some(archive) => window.on(archive.clone()),
            None => {
                let copy: Vec<u8> = Plain::NUMBER
                    .build(window.len() as usize, |bytes| Ok(window.fill_at(bytes, 0)?))?;
                Window::new(Arc::new(copy) as SharedBytes, 0, window.len())
            }
        };
        let watched = archive
            .filter(|_| self.is_watched)
            .map(|archive| (archive, self.directory.archive_len()));
        let mut member = MemberSource::new(window, &entry);
        #[cfg(feature = "npz-methods")]
        {
            member = member.within(&self.settings.budget);
        }
        member.expect_random_reads();
        Ok(SharedMember { member, watched })
    }
}
