//! Getting what was written onto the disk, so that it lasts through a power cut.

use std::fs::File;
use std::io;
use std::path::Path;

use super::file::is_unsupported;

/// When a writer waits for the disk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Wait {
    /// Only where a power cut could otherwise damage what was there before.
    #[default]
    IfReplacing,
    /// Until the file and its name are on the disk.
    Always,
    Never,
}

impl Wait {
    /// What the public builders mean by `sync(true)` and `sync(false)`.
    pub fn from_sync(sync: bool) -> Self {
        if sync { Self::Always } else { Self::Never }
    }

    /// Waits until the file is on the disk. A file system that has no call for that is an error only
    /// if the caller asked to wait.
    pub fn sync(self, file: &File) -> io::Result<()> {
        match self {
            Self::Never => Ok(()),
            Self::Always => sync(file),
            Self::IfReplacing => {
                sync(file).or_else(|error| if cannot_sync(&error) { Ok(()) } else { Err(error) })
            }
        }
    }
}

fn cannot_sync(error: &io::Error) -> bool {
    const WINDOWS_INVALID_FUNCTION: i32 = 1;
    const WINDOWS_NOT_SUPPORTED: i32 = 50;
    if cfg!(windows) {
        return matches!(
            error.raw_os_error(),
            Some(WINDOWS_INVALID_FUNCTION | WINDOWS_NOT_SUPPORTED)
        );
    }
    is_unsupported(error) || error.kind() == io::ErrorKind::InvalidInput
}

/// Waits until the file is on the disk.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS that call is `F_FULLFSYNC`, which network shares lack. They do have `fsync`.
        #[cfg(target_vendor = "apple")]
        Err(error) if is_unsupported(&error) || error.raw_os_error() == Some(libc::ENOTTY) => {
            // SAFETY: the call takes no pointer, and the descriptor is open while `file` is borrowed.
            let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        }
        outcome => outcome,
    }
}

/// Makes `path` last through a power cut as the name of `file`.
pub(crate) fn sync_name(file: &File, path: &Path) -> io::Result<()> {
    let sync_folder = || {
        let path = path.canonicalize()?;
        sync(&File::open(path.parent().unwrap_or(&path))?)
    };
    // Only Unix can sync a folder, and there too it may be one that we can write to and not read.
    if cfg!(unix) && sync_folder().is_ok() {
        return Ok(());
    }
    sync_file_system(file)
}

#[cfg(target_os = "linux")]
fn sync_file_system(file: &File) -> io::Result<()> {
    // SAFETY: the call takes no pointer, and the descriptor is open while `file` is borrowed.
    if unsafe { libc::syncfs(std::os::fd::AsRawFd::as_raw_fd(file)) } == 0 {
        return Ok(());
    }
    // The failure may be that of any other file on the disk.
    sync(file)
}

/// A file system with a journal commits a file's new name along with the file.
#[cfg(not(target_os = "linux"))]
fn sync_file_system(file: &File) -> io::Result<()> {
    sync(file)
}

/// Has the disk start on what was written so far, so that a later [`sync`] has little left to wait
/// for. Only a hint: that call reports any failure.
#[cfg(target_os = "linux")]
pub(super) fn start_writeback(file: &File) {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the call takes no pointer, and the descriptor is open while `file` is borrowed.
    unsafe { libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub(super) fn start_writeback(_file: &File) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_synced_fails_only_a_caller_who_asked() {
        let file = File::open("/proc/self/comm").unwrap();
        assert!(Wait::IfReplacing.sync(&file).is_ok() && Wait::Always.sync(&file).is_err());
    }
}
