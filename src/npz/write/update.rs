//! Finishing an archive at a path, which may be the update of an old one.
//!
//! An update writes its new members to a new file first. The untouched ones are copied only at the
//! end, under a lock, from whatever archive then has the name. So updates that run at the same time
//! all take effect, unless two of them change the same member.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::archive::{Archive, Target};
use super::container::{Container, Destination};
use crate::error::{Error, Result, error};
use crate::npz::names;
use crate::npz::read::Directory;
use crate::source::{ReadAt, Window};
use crate::sys::file::{Stamp, open_without_waiting};
use crate::sys::{Existing, Locked, PendingFile};

pub(super) struct Update {
    path: PathBuf,
    /// The archive as it was when the update began.
    original: Directory,
    /// The file names of its members that are to go.
    removed: HashSet<String>,
}

impl Target {
    pub fn create(path: &Path) -> Result<Self> {
        let (file, pending) = PendingFile::create(path, Existing::Replace)?;
        Ok(Self { file, pending })
    }
}

impl Update {
    /// Starts the archive that will replace the one at `path`.
    pub fn start(path: &Path) -> Result<Archive> {
        let old = open_without_waiting(path)?;
        let original = Directory::read(&old, old.size()?)?;
        let target = Target::create(path)?;
        if !target.pending.is_regular() {
            return Err(error!(Io, "only a regular file can be updated"));
        }
        let mut container = Container::default();
        copy_prefix(&old, original.prefix_len(), &mut container, &target.file)?;
        let update = Self { path: std::path::absolute(path)?, original, removed: HashSet::new() };
        Ok(Archive { container, target: Some(target), update: Some(update), ..Archive::default() })
    }

    /// Says whether the old archive has a member with exactly this name that was not removed before.
    pub fn remove(&mut self, file_name: &str) -> bool {
        self.original.find_exact(file_name).is_some() && self.removed.insert(file_name.to_owned())
    }

    /// Locks the file that has the name now. Whoever had the lock before may have replaced it.
    fn lock_current(&self) -> Result<(Locked, Stamp)> {
        loop {
            // NFS locks only what is open for writing.
            let locked = Locked::new(File::options().read(true).write(true).open(&self.path)?)?;
            let stamp = Stamp::of(&locked)?;
            if stamp == self.current_stamp()? {
                return Ok((locked, stamp));
            }
        }
    }

    fn current_stamp(&self) -> Result<Stamp> {
        Ok(Stamp::of(&open_without_waiting(&self.path)?)?)
    }

    /// Fails if someone else has changed a member that this update changes too.
    fn check_conflicts<'a>(
        &'a self,
        current: &Directory,
        added: impl Iterator<Item = &'a String>,
    ) -> Result<()> {
        let contents = |directory: &Directory, file_name: &str| {
            let entry = directory.entry(directory.find_exact(file_name)?).ok()?;
            Some((entry.len, entry.crc))
        };
        let mut changed = added.chain(&self.removed);
        match changed.find(|name| contents(&self.original, name) != contents(current, name)) {
            Some(name) => Err(conflict(&format!("the member {:?}", names::key(name)))),
            None if current.prefix_len() != self.original.prefix_len() => Err(conflict("the file")),
            None => Ok(()),
        }
    }
}

fn conflict(what: &str) -> Error {
    error!(
        Archive,
        "someone else changed {what} during this update, which was therefore not saved; start it again"
    )
}

/// What stands before the first member may be an earlier archive, so it is kept.
fn copy_prefix(from: &File, len: u64, container: &mut Container, file: &File) -> Result<()> {
    container.put_all(
        &Window::new(from, 0, len),
        &mut Destination { writer: &mut &*file, file: Some(file) },
    )
}

impl Archive {
    pub(super) fn finish_at_path(mut self, Target { file, pending }: Target) -> Result<()> {
        if self.entries.contains(&None) {
            self.compact(&file)?;
        }
        let to = &mut Destination {
            writer: &mut &file,
            file: Some(&file).filter(|_| pending.is_regular()),
        };
        let Some(update) = self.update.take() else {
            self.write_directory(to)?;
            return pending.publish(&file, self.sync);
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
        io::copy(&mut old, &mut &file)?;
        #[cfg(windows)]
        drop(current);
        if self.sync {
            // Sync first, so that little time passes between the last check and the rename.
            crate::sys::file::sync(&file)?;
        }
        // Other programs take no lock, and some file systems have none.
        if update.current_stamp()? != stamp {
            return Err(conflict("the file"));
        }
        pending.publish(&file, self.sync)
    }

    /// Copies the members of `current` that stay. A replaced member keeps its place in the directory.
    fn copy_untouched(
        &mut self,
        update: &Update,
        current: &File,
        directory: &Directory,
        to: &mut Destination<'_>,
    ) -> Result<()> {
        update.check_conflicts(directory, self.by_file_name.keys())?;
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
    fn compact(&mut self, mut file: &File) -> Result<()> {
        self.write_directory(&mut Destination { writer: &mut &*file, file: Some(file) })?;
        // Beside the target there is more likely to be room than in the folder for temporary files.
        let Target { file: mut copy, pending: _discarded } =
            Target::create(self.place.path.as_deref().expect("a target has a path"))?;
        file.rewind()?;
        let len = io::copy(&mut file, &mut copy)?;
        file.set_len(0)?;
        file.rewind()?;

        let directory = Directory::read(&copy, len)?;
        let prefix_len = self.update.as_ref().map_or(0, |update| update.original.prefix_len());
        copy_prefix(&copy, prefix_len, &mut self.container, file)?;
        let to = &mut Destination { writer: &mut &*file, file: Some(file) };
        for (entry, slot) in directory.all_entries().zip(self.entries.iter_mut().flatten()) {
            *slot = self.container.copy(entry, &directory.locate(&copy, &entry)?, to)?;
        }
        Ok(())
    }
}
