//! Saving all or nothing: a file is written beside its target, and takes the name when complete.

use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{ErrorDetail, Result};

/// What to do about a file that already has the target's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Existing {
    Replace,
    Refuse,
}

/// The name under which a file is being written. Dropping this removes the file.
#[derive(Debug)]
pub(crate) struct PendingFile {
    /// `None` once published, or if the target is written in place.
    temporary: Option<PathBuf>,
    target: PathBuf,
    existing: Existing,
}

impl PendingFile {
    pub fn create(path: &Path, existing: Existing) -> Result<(File, Self)> {
        if existing == Existing::Refuse && path.symlink_metadata().is_ok() {
            return Err(io::Error::from(ErrorKind::AlreadyExists).into());
        }
        let replaced = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let special = replaced.as_ref().is_some_and(|metadata| !metadata.is_file());
        let Some(target) = follow_links(path)?.filter(|_| !special) else {
            // Appending keeps what a redirected standard output already holds.
            let redirected = replaced.as_ref().is_some_and(Metadata::is_file);
            let file = OpenOptions::new().write(true).append(redirected).open(path)?;
            return Ok((file, Self { temporary: None, target: path.to_owned(), existing }));
        };
        if let Some(metadata) = &replaced {
            // A rename needs no right to the file itself, so ask for that right first.
            if metadata.permissions().readonly() {
                let refusal = io::Error::new(ErrorKind::PermissionDenied, "the file is read-only");
                return Err(refusal.into());
            }
            OpenOptions::new().write(true).open(&target)?;
        }

        let folder = target.parent().unwrap_or(&target);
        let (file, temporary) = create_in(folder, replaced.is_some()).map_err(|error| {
            let advice = match folder.is_dir() {
                false => "does the folder exist?",
                true => "to overwrite in place instead, open a `File` and write into that",
            };
            ErrorDetail::explain_io(error, format_args!("cannot make a file beside it ({advice})"))
        })?;
        let pending = Self { temporary: Some(temporary), target, existing };
        if let Some(metadata) = replaced {
            inherit(&file, &metadata)?;
        }
        Ok((file, pending))
    }

    /// Whether the file is a new regular one, which can be sought in and cut.
    pub fn is_regular(&self) -> bool {
        self.temporary.is_some()
    }

    /// Gives `file` the target's name. With `sync`, both are on the disk when this returns.
    pub fn publish(mut self, file: &File, sync: bool) -> Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        if sync { super::file::sync(file) } else { super::file::check_close(file) }?;
        // A link, unlike a rename, fails if someone took the name meanwhile.
        let link =
            (self.existing == Existing::Refuse).then(|| fs::hard_link(temporary, &self.target));
        match link {
            Some(Ok(())) => fs::remove_file(temporary)?,
            Some(Err(error)) if self.target.symlink_metadata().is_ok() => return Err(error.into()),
            // Some file systems have no links.
            Some(Err(_)) | None => fs::rename(temporary, &self.target)?,
        }
        self.temporary = None;
        if sync {
            super::file::sync_name(&self.target)?;
        }
        Ok(())
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            // The failure that led here is the one to report.
            let _ = fs::remove_file(temporary);
        }
    }
}

/// The absolute path that `path` leads to, which need not exist. `None` if it names an open
/// descriptor, as `/dev/stdout` does: whoever holds that would not see a replaced file.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(&path);
        if folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        {
            return Ok(None);
        }
        if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Makes a file with a fresh, short name: the target's own may be as long as names can be.
fn create_in(folder: &Path, private: bool) -> io::Result<(File, PathBuf)> {
    let path = folder.join(format!(".ndnpy-{:016x}.tmp", RandomState::new().hash_one(folder)));
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true);
    if private {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    Ok((options.open(&path)?, path))
}

fn inherit(file: &File, replaced: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may hand it to a group of theirs.
        let _ = fchown(file, Some(replaced.uid()), Some(replaced.gid()))
            .or_else(|_| fchown(file, None, Some(replaced.gid())));
    }
    // File systems with one mode for all files refuse any change.
    if file.metadata()?.permissions() != replaced.permissions() {
        file.set_permissions(replaced.permissions())?;
    }
    Ok(())
}

/// A file in the temporary folder that has no name, and so vanishes when closed.
pub(crate) fn scratch_file() -> io::Result<File> {
    if !cfg!(any(unix, windows)) {
        return Err(ErrorKind::Unsupported.into());
    }
    let (file, path) = create_in(&std::env::temp_dir(), true)?;
    fs::remove_file(path)?;
    Ok(file)
}
