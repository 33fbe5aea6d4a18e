//! All of a writer that does not depend on its type: the members so far, and where they go.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use super::compression::Compression;
use super::container::{Container, Destination};
use super::update::Update;
#[cfg(feature = "compressed_npz")]
use crate::deflate::Deflater;
use crate::engine::WriteSettings;
use crate::error::{Error, Place, Result, error, shorten};
use crate::npz::names::{self, key};
use crate::npz::records::Entry;
use crate::source::ReadAt;
use crate::sys::{Existing, PendingFile, Wait};
use crate::threads::Threads;

#[derive(Default)]
pub(crate) struct Archive {
    pub(super) container: Container,
    /// The encoded directory entry of each member that was written. One that was removed or replaced
    /// afterwards is `None`.
    pub(super) entries: Vec<Option<Vec<u8>>>,
    pub(super) by_file_name: HashMap<String, usize>,
    /// The file names of members that were started, and neither finished nor reported as failed.
    pub(super) unfinished: Vec<String>,
    pub(super) comment: Option<Vec<u8>>,
    pub(super) compression: Compression,
    pub(super) threads: Threads,
    #[cfg(feature = "compressed_npz")]
    pub(super) deflater: Deflater,
    /// The new file, for an archive at a path.
    pub(super) target: Option<PendingFile>,
    pub(super) update: Option<Update>,
    pub(super) place: Place,
}

impl Archive {
    pub(super) fn create(path: &Path) -> Result<Self> {
        let target = PendingFile::create(path, Existing::Replace, Wait::default())?;
        Ok(Self { target: Some(target), ..Self::default() })
    }

    /// Starts the archive that will replace the one at `path`.
    pub(super) fn update(path: &Path) -> Result<Self> {
        let (update, old) = Update::start(path)?;
        let target = PendingFile::create(path, Existing::Replace, Wait::default())?;
        if target.regular_file().is_none() {
            return Err(error!(Io, "only a regular file can be updated"));
        }
        let mut container = Container::default();
        container.put_all(&update.prefix(&old), &mut Destination::Path(&target))?;
        Ok(Self { container, target: Some(target), update: Some(update), ..Self::default() })
    }

    pub fn with_threads(&self, settings: WriteSettings) -> WriteSettings {
        let threads = if settings.threads.0 == 0 { self.threads } else { settings.threads };
        WriteSettings { threads, ..settings }
    }

    /// Adds a member of another archive, whose bytes are `data`.
    pub(super) fn add_copy(
        &mut self,
        writer: &mut dyn Write,
        file_name: &str,
        entry: Entry<'_>,
        data: &dyn ReadAt,
    ) -> Result<()> {
        self.check_name(file_name)?;
        // Python before 3.12 ignores the Unicode field, so the name must stand in the entry itself.
        let mut extra = Vec::new();
        let is_named = names::unicode_name(&entry).is_none() && names::decode(&entry) == file_name;
        let entry = if is_named { entry } else { entry.renamed(file_name, &mut extra) };
        let to = &mut Destination::new(writer, &self.target);
        let entry =
            self.container.copy(entry, data, to).inspect_err(|_| drop(self.container.abandon(to)));
        self.record(file_name.to_owned(), entry.map_err(|error| self.in_member(file_name, error))?);
        Ok(())
    }

    /// Lists a member that has been written.
    pub fn record(&mut self, file_name: String, entry: Vec<u8>) {
        self.unfinished.retain(|name| *name != file_name);
        if let Some(replaced) = self.by_file_name.insert(file_name, self.entries.len()) {
            self.entries[replaced] = None;
        }
        self.entries.push(Some(entry));
    }

    /// Takes out the member with exactly this name, and says whether there was one.
    pub fn remove(&mut self, file_name: &str) -> Result<bool> {
        let own = self.by_file_name.get(file_name).copied();
        if let Some(index) = own {
            if self.target.as_ref().and_then(PendingFile::regular_file).is_none() {
                let error = error!(
                    Name,
                    "the member is already written; only an archive at a path can take one back"
                );
                return Err(self.in_member(file_name, error));
            }
            self.by_file_name.remove(file_name);
            self.entries[index] = None;
        }
        let was_unfinished = self.unfinished.extract_if(.., |name| name == file_name).count() != 0;
        // Giving up a replacement keeps the member that it was to replace.
        if was_unfinished {
            return Ok(true);
        }
        let was_old = self.update.as_mut().is_some_and(|update| update.remove(file_name));
        Ok(own.is_some() || was_old)
    }

    pub fn check_name(&self, file_name: &str) -> Result<()> {
        // A ZIP header counts its name and extra fields in 16 bits.
        const MAX_BYTES: usize = 65_000;
        let refusal = if self.update.is_none() && self.by_file_name.contains_key(file_name) {
            error!(Name, "the archive already has a member with this name")
        } else if file_name.contains('\0') {
            error!(Name, "a name cannot hold a NUL, where NumPy would cut it short")
        } else if file_name.len() > MAX_BYTES {
            error!(Name, "a name cannot be longer than {MAX_BYTES} bytes")
        } else {
            return Ok(());
        };
        Err(self.in_member(file_name, refusal))
    }

    pub fn in_member(&self, file_name: &str, error: Error) -> Error {
        error.at(&Place { member: Some(shorten(key(file_name))), ..self.place.clone() })
    }

    pub fn path(&self) -> Option<&Path> {
        self.place.path.as_deref()
    }

    /// How many members have been added, with those that were taken back.
    pub fn added_count(&self) -> usize {
        self.entries.len()
    }

    /// The file names that a new member would replace, which only an update has.
    pub fn replaceable_names(&self) -> impl Iterator<Item = &str> {
        let own = || self.by_file_name.keys().map(String::as_str);
        self.update.iter().flat_map(move |update| update.old_file_names().chain(own()))
    }
}
