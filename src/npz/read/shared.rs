//! A member that outlives the reader of its archive.

use std::io::{Read, Seek};
use std::sync::Arc;

use super::NpzReader;
use super::member::{MemberSource, check_readable};
use crate::error::{ReadNpzError, Result};
use crate::npy::read::{Dataset, Input, Visit};
use crate::source::{ReadAt, SharedBytes, Source, Window};

struct SharedMember {
    member: MemberSource<SharedBytes>,
    /// The archive and its size, if it is a source of the caller's.
    watched: Option<(SharedBytes, u64)>,
}

impl Input for SharedMember {
    fn npy_lend(&self, visit: Visit<'_>) {
        let watched = self.watched.as_ref().map(|(archive, len)| (archive as &dyn ReadAt, *len));
        let source = Source { watched, ..self.member.source(visit.threads) };
        visit.source(source);
    }
}

impl<R: Read + Seek + Send + Sync + 'static> NpzReader<R> {
    /// As [`array`](Self::array), but the dataset outlives this reader. If the archive came from
    /// [`from_bytes`](Self::from_bytes), the member's bytes are copied.
    ///
    /// ```
    /// use ndnpy::{NpzReader, NpzWriter};
    ///
    /// let mut out = NpzWriter::new(Vec::new());
    /// out.add_array("labels", &[3, 1, 4])?;
    /// let labels = NpzReader::from_source(out.finish()?)?.dataset("labels")?;
    /// assert_eq!(labels.read_rows::<Vec<i32>>(&[2, 0])?, [4, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such member, or it is no whole array without objects.
    pub fn dataset(&self, name: &str) -> Result<Dataset, ReadNpzError> {
        self.with_index(name, |index| {
            let mut member = self.share_member(index)?;
            member.member.expect_random_reads();
            self.start_shared(member, index)?.with(|query| query.keeps_copy = false).whole()
        })
    }

    /// A member that may hold objects, or be cut short.
    #[cfg(feature = "pickle")]
    pub(crate) fn shared_array_at(&self, index: usize) -> Result<Dataset> {
        let member =
            self.share_member(index).map_err(|error| error.at(&self.place(Some(index))))?;
        self.start_shared(member, index)
    }

    fn start_shared(&self, member: SharedMember, index: usize) -> Result<Dataset> {
        let dataset = Dataset::start(member, self.place(Some(index)), self.settings.clone());
        Ok(dataset.map_err(|error| self.unless_damaged(index, error))?.into_shared())
    }

    fn share_member(&self, index: usize) -> Result<SharedMember> {
        let entry = self.directory.entry(index)?;
        check_readable(&entry)?;
        let (window, archive) =
            (self.directory.locate(&self.storage, &entry)?, self.storage.share()?);
        let window = match &archive {
            Some(archive) => window.on(archive.clone()),
            None => Window::over(Arc::new(window.to_vec()?) as SharedBytes, 0, window.len()),
        };
        let watched = archive
            .filter(|_| self.is_watched)
            .map(|archive| (archive, self.directory.archive_len()));
        Ok(SharedMember {
            member: MemberSource::new(window, &entry, &self.settings.budget),
            watched,
        })
    }
}
