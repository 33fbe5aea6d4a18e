//! Saving all or nothing: a file is written beside its target, and takes the name when complete.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::disk::{self, Wait};
use super::{access, temporary};
use crate::error::{Error, Hint, Result, error};
use crate::interrupt;

/// What to do about a file that already has the target's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Existing {
    Replace,
    Refuse,
}

/// A save that is under way. Dropping it before [`publish`](Self::publish) discards the new file.
#[derive(Debug)]
pub(crate) struct PendingFile {
    file: File,
    draft: Draft,
    target: PathBuf,
    existing: Existing,
    pub wait: Wait,
    /// Whether a file has been seen under the target's name.
    replaces: bool,
    /// The bytes written since the disk was last told to start on them.
    dirty: AtomicUsize,
}

/// Where the new contents are until they are published.
#[derive(Debug)]
enum Draft {
    /// In a file without a name in the target's folder. Even a kill leaves nothing behind.
    Unnamed,
    /// In this file in the target's folder.
    Named(PathBuf),
    /// In a scratch file, to be copied over a target that cannot be replaced.
    Scratch { contents: File, target: File },
    /// In the target itself.
    None,
    /// In a new file that has taken the target's name.
    Renamed,
}

/// What a path leads to.
enum Destination {
    /// An absolute path that is no link. It need not exist.
    Path(PathBuf),
    /// An open descriptor, as `/dev/fd/3` is. Its holder would not see a replaced file.
    Descriptor { is_standard_output: bool },
}

impl PendingFile {
    pub fn create(path: &Path, existing: Existing, wait: Wait) -> Result<Self> {
        if existing == Existing::Refuse && path.symlink_metadata().is_ok() {
            return Err(io::Error::from(ErrorKind::AlreadyExists).into());
        }
        let destination = follow_links(path)?;
        let old = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let open_target = |append| OpenOptions::new().write(true).append(append).open(path);
        let pending = |file, draft| Self::new(file, draft, path.to_owned(), existing, wait);
        // Windows would only say that access is denied.
        if cfg!(windows) && path.is_dir() {
            return Err(io::Error::from(ErrorKind::IsADirectory).into());
        }
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(pending(open_target(false)?, Draft::None));
        }
        match destination {
            // Appending keeps what the program has already printed.
            Destination::Descriptor { is_standard_output: true } => {
                Ok(pending(open_target(true)?, Draft::None))
            }
            Destination::Descriptor { is_standard_output: false } => {
                let target = open_target(false)?;
                // The caller's handle cannot read, so it cannot be mapped in place of the target.
                let (file, contents) = temporary::scratch_pair()?;
                Ok(pending(file, Draft::Scratch { contents, target }))
            }
            Destination::Path(target) => {
                if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
                    let refusal = ErrorKind::PermissionDenied.into();
                    return Err(Error::explain_io(refusal, format_args!("the file is read-only")));
                }
                // A rename needs no right to the file itself, so this checks for that right.
                let old = old.map(|_| open_target(false)).transpose()?;
                Self::create_beside(target, old, existing, wait)
            }
        }
    }

    fn new(file: File, draft: Draft, target: PathBuf, existing: Existing, wait: Wait) -> Self {
        Self { file, draft, target, existing, wait, replaces: false, dirty: 0.into() }
    }

    fn create_beside(
        target: PathBuf,
        old: Option<File>,
        existing: Existing,
        wait: Wait,
    ) -> Result<Self> {
        let folder = folder_of(&target);
        // The old file may be secret, so the new one is private until it has the same permissions.
        let private = old.is_some();
        let (file, draft) = match temporary::create_unnamed(folder, private) {
            Some(file) => (file, Draft::Unnamed),
            None => {
                let (file, path) = temporary::create_named(folder, private)
                    .map_err(|error| explain_failed_create(error, folder))?;
                (file, Draft::Named(path))
            }
        };
        let mut pending = Self::new(file, draft, target, existing, wait);
        pending.replaces = old.is_some();
        if let Some(old) = old {
            access::copy(&old, &pending.file).map_err(|error| {
                let what = "cannot keep the file's permissions and attributes";
                Error::explain_io(error, format_args!("{what}")).with_hint(Hint::WriteInPlace)
            })?;
        }
        Ok(pending)
    }

    /// The file that takes the new contents.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// That file, if it is a new regular one that will become the target, so that the caller may
    /// seek in it and cut it.
    pub fn regular_file(&self) -> Option<&File> {
        matches!(self.draft, Draft::Unnamed | Draft::Named(_)).then_some(&self.file)
    }

    /// Whether [`settle`](Self::settle) is going to wait for the disk, as far as is known yet.
    pub fn waits(&self) -> bool {
        let is_wanted = match self.wait {
            Wait::IfReplacing => self.replaces,
            Wait::Always => true,
            Wait::Never => false,
        };
        is_wanted && self.regular_file().is_some()
    }

    /// Gives the file the target's name. Callers that need a step between them make the three calls.
    pub fn publish(mut self) -> Result<()> {
        self.settle()?;
        self.rename()?;
        self.sync_name()
    }

    /// Makes sure that the file system has taken the contents. Those that replace a file go to the
    /// disk now: otherwise the rename could get there first, and a power cut would leave neither.
    pub fn settle(&mut self) -> Result<()> {
        if self.regular_file().is_none() {
            return Ok(());
        }
        if self.wait == Wait::IfReplacing && !self.replaces {
            // Someone may have taken the name since the save began.
            self.replaces = self.target.symlink_metadata().is_ok();
        }
        if self.waits() {
            self.wait.sync(&self.file)?;
        }
        super::file::check_close(&self.file)?;
        interrupt::check_now()
    }

    /// Puts the settled file in the target's place.
    pub fn rename(&mut self) -> Result<()> {
        let draft_path = match &mut self.draft {
            Draft::None | Draft::Renamed => return Ok(()),
            Draft::Scratch { contents, target } => {
                target.set_len(0)?;
                // On macOS the position is shared with the descriptor's holder.
                target.rewind()?;
                io::copy(contents, target)?;
                if self.wait == Wait::Always {
                    disk::sync(target)?;
                }
                return Ok(super::file::check_close(target)?);
            }
            Draft::Named(path) => path.clone(),
            // A link cannot replace a file, so the draft gets a name of its own first.
            Draft::Unnamed => {
                let path = temporary::fresh_path(folder_of(&self.target));
                temporary::link(&self.file, &path)?;
                self.draft = Draft::Named(path.clone());
                path
            }
        };
        self.move_to_target(&draft_path)?;
        self.draft = Draft::Renamed;
        Ok(())
    }

    /// Waits until the rename is on the disk, if the caller asked for that.
    pub fn sync_name(&self) -> Result<()> {
        if self.wait != Wait::Always || !matches!(self.draft, Draft::Renamed) {
            return Ok(());
        }
        // This fails only if the disk, which has just taken the contents, now takes nothing at all.
        disk::sync_name(&self.file, &self.target).map_err(|error| {
            let what = "the file is saved, but the disk then failed, so a power cut may undo that";
            Error::explain_io(error, format_args!("{what}"))
        })
    }

    fn move_to_target(&self, draft: &Path) -> Result<()> {
        if self.existing == Existing::Refuse {
            // A link, unlike a rename, fails if someone has taken the name in the meantime.
            match fs::hard_link(draft, &self.target) {
                Ok(()) => {
                    // The save has taken effect, so a name too many is no reason to fail it.
                    let _ = fs::remove_file(draft);
                    return Ok(());
                }
                Err(error) if self.target.symlink_metadata().is_ok() => return Err(error.into()),
                // Some file systems have no links.
                Err(_) => {}
            }
        }
        #[cfg(windows)]
        use super::windows::rename;
        #[cfg(not(windows))]
        use fs::rename;
        rename(draft, &self.target)
            .map_err(|error| explain_failed_rename(error, folder_of(&self.target)))
    }
}

/// If the save is going to wait for the disk, the disk works on each part while the next is written.
impl Write for &PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const PART: usize = 8 << 20;
        interrupt::check()?;
        if !self.waits() {
            return (&self.file).write(&bytes[..bytes.len().min(super::file::PIECE)]);
        }
        let len = (&self.file).write(&bytes[..bytes.len().min(PART)])?;
        if self.dirty.fetch_add(len, Relaxed) + len >= PART {
            self.dirty.store(0, Relaxed);
            disk::start_writeback(&self.file);
        }
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Draft::Named(path) = &self.draft {
            // The failure that led here is the one to report.
            let _ = fs::remove_file(path);
        }
    }
}

fn explain_failed_create(error: io::Error, folder: &Path) -> Error {
    if !folder.is_dir() {
        return Error::explain_io(
            error,
            format_args!("cannot make a file beside it (does the folder exist?)"),
        );
    }
    Error::explain_io(error, format_args!("cannot make a file beside it"))
        .with_hint(Hint::WriteInPlace)
}

fn explain_failed_rename(error: io::Error, folder: &Path) -> Error {
    if error.kind() == ErrorKind::PermissionDenied && is_sticky(folder) {
        let why = "the folder has the sticky bit, so only the file's owner may replace it";
        return Error::explain_io(error, format_args!("{why}")).with_hint(Hint::WriteInPlace);
    }
    if error.kind() == ErrorKind::ResourceBusy && cfg!(unix) {
        let why = "the file is mounted on its own, as in a container, and cannot be replaced \
                   unless its folder is mounted instead";
        return Error::explain_io(error, format_args!("{why}")).with_hint(Hint::WriteInPlace);
    }
    if error.kind() == ErrorKind::PermissionDenied && cfg!(windows) {
        let why = "not every file system can replace a file that is open";
        return Error::explain_io(error, format_args!("cannot replace the file ({why})"));
    }
    error.into()
}

#[cfg(unix)]
fn is_sticky(folder: &Path) -> bool {
    folder
        .metadata()
        .is_ok_and(|folder| std::os::unix::fs::MetadataExt::mode(&folder) & 0o1000 != 0)
}

#[cfg(not(unix))]
fn is_sticky(_folder: &Path) -> bool {
    false
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn follow_links(path: &Path) -> Result<Destination> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path);
        if folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        {
            let is_standard_output = path.ends_with("1") || path.ends_with("2");
            return Ok(Destination::Descriptor { is_standard_output });
        }
        if !path.is_symlink() {
            return Ok(Destination::Path(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(error!(Io, "too many levels of symbolic links"))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// It takes two users to provoke the refusal itself, which tests do not have.
    #[test]
    fn a_refusal_in_a_sticky_folder_says_why() {
        let folder = tempfile::tempdir().unwrap();
        let message = || {
            explain_failed_rename(io::Error::from_raw_os_error(libc::EPERM), folder.path())
                .to_string()
        };
        assert!(!message().contains("sticky"));
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o1777)).unwrap();
        assert!(message().contains("sticky bit") && message().contains("open a `File`"));
    }

    fn pending(path: &Path, wait: Wait) -> PendingFile {
        PendingFile::create(path, Existing::Replace, wait).unwrap()
    }

    #[test]
    fn by_default_only_a_save_that_replaces_a_file_waits() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x");
        let waits = || {
            [Wait::IfReplacing, Wait::Always, Wait::Never].map(|wait| pending(&path, wait).waits())
        };
        assert_eq!(waits(), [false, true, false]);

        let mut overtaken = pending(&path, Wait::IfReplacing);
        fs::write(&path, "saved meanwhile").unwrap();
        overtaken.settle().unwrap();
        assert!(overtaken.waits());
        assert_eq!(waits(), [true, true, false]);
    }
}
