//! Finishing an archive: its directory, the members that an update keeps, and its name.

use std::fs::File;
use std::io::{self, Seek, Write};

use super::archive::Archive;
use super::container::Destination;
use super::update::Update;
use crate::error::{Result, error};
use crate::npz::names;
use crate::npz::read::Directory;
use crate::source::ReadAt;
use crate::sys::{Existing, PendingFile, Wait};

impl Archive {
    pub fn finish(mut self, writer: &mut dyn Write) -> Result<()> {
        let unfinished = self.unfinished.first().map(|file_name| {
            let advice = "call its `finish`, or `remove` it";
            self.in_member(file_name, error!(Shape, "the member was dropped unfinished; {advice}"))
        });
        let place = self.place.clone();
        let finished = match self.target.take() {
            Some(target) => match unfinished {
                Some(error) => return Err(error),
                None => self.finish_at_path(target),
            },
            // The other members have already been written, so they get their directory even after
            // an error.
            None => self
                .write_directory(&mut Destination::Writer(writer))
                .and(unfinished.map_or(Ok(()), Err)),
        };
        finished.map_err(|error| error.at(&place))
    }

    fn write_directory(&mut self, to: &mut Destination<'_>) -> Result<()> {
        let mut entries = self.entries.iter().flatten().map(Vec::as_slice);
        std::mem::take(&mut self.container).finish(
            &mut entries,
            self.comment.clone().unwrap_or_default(),
            to,
        )
    }

    fn finish_at_path(mut self, mut target: PendingFile) -> Result<()> {
        if self.entries.contains(&None) {
            self.compact(&target)?;
        }
        let to = &mut Destination::Path(&target);
        let Some(update) = self.update.take() else {
            self.write_directory(to)?;
            return target.publish();
        };
        // Windows cannot always replace a file that is open, so the lock that lasts is on another.
        #[cfg(windows)]
        let _turn = crate::sys::windows::wait_for_turn(&update.path)?;
        let (current, stamp) = update.lock_current()?;
        let directory = Directory::read(&*current, current.size()?)?;
        self.copy_untouched(&update, &current, &directory, to)?;
        self.write_directory(to)?;
        // What follows the archive may be another array, so it is kept too.
        let mut old: &File = &current;
        old.seek(io::SeekFrom::Start(directory.suffix().start))?;
        io::copy(&mut old, &mut &target)?;
        #[cfg(windows)]
        drop(current);
        // The wait comes first, so that little time passes between the last check and the rename.
        target.settle()?;
        update.check_unchanged(stamp)?;
        target.rename()?;
        target.sync_name()
    }

    /// Copies the members of `current` that stay. A replaced member keeps its place in the directory.
    fn copy_untouched(
        &mut self,
        update: &Update,
        current: &File,
        directory: &Directory,
        to: &mut Destination<'_>,
    ) -> Result<()> {
        update.check_conflicts(directory, self.by_file_name.keys(), self.comment.is_some())?;
        let mut listed = Vec::new();
        for entry in directory.all_entries() {
            let file_name = names::decode(&entry);
            if let Some(&index) = self.by_file_name.get(&*file_name) {
                listed.push(self.entries[index].take());
            } else if !update.removed.contains(&*file_name) {
                let data = directory.locate(current, &entry);
                let copied = data.and_then(|data| self.container.copy(entry, &data, to));
                listed.push(Some(copied.map_err(|error| self.in_member(&file_name, error))?));
            }
        }
        listed.append(&mut self.entries);
        self.entries = listed;
        self.comment.get_or_insert_with(|| directory.comment().to_vec());
        Ok(())
    }

    /// Writes the members again, without the bytes of those that were taken back. Readers that walk
    /// the local headers would still find these.
    fn compact(&mut self, target: &PendingFile) -> Result<()> {
        let to = &mut Destination::Path(target);
        self.write_directory(to)?;
        // Beside the target there is more likely to be room than in the folder for temporary files.
        let path = self.place.path.as_deref().expect("a target has a path");
        let discarded = PendingFile::create(path, Existing::Replace, Wait::Never)?;
        let (mut file, mut copy) = (target.file(), discarded.file());
        file.rewind()?;
        let len = io::copy(&mut file, &mut copy)?;
        file.set_len(0)?;
        file.rewind()?;

        let directory = Directory::read(copy, len)?;
        if let Some(update) = &self.update {
            self.container.put_all(&update.prefix(copy), to)?;
        }
        for (entry, slot) in directory.all_entries().zip(self.entries.iter_mut().flatten()) {
            *slot = self.container.copy(entry, &directory.locate(copy, &entry)?, to)?;
        }
        Ok(())
    }
}
