//! What an update knows of the archive that it changes, and how it notices the changes of others.
//!
//! An update writes its new members to a new file first. The untouched ones are copied only at the
//! end, under a lock, from whatever archive then has the name. So updates that run at the same time
//! all take effect, unless two of them change the same thing.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, error};
use crate::npz::names;
use crate::npz::read::Directory;
use crate::source::{ReadAt, Window};
use crate::sys::file::open_without_waiting;
use crate::sys::{Locked, Stamp};

pub(super) struct Update {
    pub path: PathBuf,
    /// The archive as it was when the update began.
    original: Directory,
    /// The file names of its members that are to go.
    pub removed: HashSet<String>,
}

impl Update {
    /// Also returns the archive at `path`.
    pub fn start(path: &Path) -> Result<(Self, File)> {
        let old = open_without_waiting(path)?;
        let original = Directory::read(&old, old.size()?)?;
        Ok((Self { path: std::path::absolute(path)?, original, removed: HashSet::new() }, old))
    }

    /// What stands before the first member in `file`. It may be an earlier archive, so it is kept.
    pub fn prefix<'a>(&self, file: &'a File) -> Window<&'a File> {
        Window::over(file, 0, self.original.prefix_len())
    }

    pub fn old_file_names(&self) -> impl Iterator<Item = &str> {
        self.original
            .file_names()
            .iter()
            .map(|name| &**name)
            .filter(|name| !self.removed.contains(*name))
    }

    /// Says whether the old archive has a member with exactly this name that was not removed before.
    pub fn remove(&mut self, file_name: &str) -> bool {
        self.original.find_exact(file_name).is_some() && self.removed.insert(file_name.to_owned())
    }

    /// Locks the file that has the name now. Whoever had the lock before may have replaced it.
    pub fn lock_current(&self) -> Result<(Locked, Stamp)> {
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

    /// Fails if the file that has the name is no longer the one that was locked. Other programs take
    /// no lock, and some file systems have none.
    pub fn check_unchanged(&self, locked: Stamp) -> Result<()> {
        if self.current_stamp()? == locked { Ok(()) } else { Err(conflict("the file")) }
    }

    /// Fails if someone else has changed what this update changes too.
    pub fn check_conflicts<'a>(
        &'a self,
        current: &Directory,
        added: impl Iterator<Item = &'a String>,
        sets_comment: bool,
    ) -> Result<()> {
        let differs = |file_name: &str| {
            let [before, now] = [&self.original, current].map(|directory| {
                Some(directory.entry(directory.find_exact(file_name)?).ok()?.fingerprint())
            });
            before != now
        };
        // A reader finds `x` and `x.npy` under one name, so either can hide the other.
        let mut keys = added.chain(&self.removed).map(|file_name| names::key(file_name));
        if let Some(key) = keys.find(|key| differs(key) || differs(&format!("{key}.npy"))) {
            return Err(conflict(&format!("the member {key:?}")));
        }
        if sets_comment && current.comment() != self.original.comment() {
            return Err(conflict("the comment"));
        }
        if current.prefix_len() != self.original.prefix_len() {
            return Err(conflict("the file"));
        }
        Ok(())
    }
}

fn conflict(what: &str) -> Error {
    error!(
        Archive,
        "someone else changed {what} during this update, which was therefore not saved; start it again"
    )
}
