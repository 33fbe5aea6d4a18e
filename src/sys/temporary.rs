//! Files that exist only while they are being written.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A new, random path in `folder`. It leaves out the target's name, which may already be as long
/// as names can be.
pub(super) fn fresh_path(folder: &Path) -> PathBuf {
    folder.join(format!(".ndnpy-{:016x}.tmp", RandomState::new().hash_one(folder)))
}

/// With `private`, only the owner may open the file.
fn options(private: bool) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    if private {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options
}

pub(super) fn create_named(folder: &Path, private: bool) -> io::Result<(File, PathBuf)> {
    let path = fresh_path(folder);
    Ok((options(private).create_new(true).open(&path)?, path))
}

/// Makes a file in `folder` that has no name until [`link`] gives it one. Until then, the system
/// removes it however the process ends. `None` where that is not possible, as on NFS.
#[cfg(target_os = "linux")]
pub(super) fn create_unnamed(folder: &Path, private: bool) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = options(private).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    // `link` needs /proc, which a chroot may lack.
    Path::new(&descriptor_path(&file)).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn create_unnamed(_folder: &Path, _private: bool) -> Option<File> {
    None
}

#[cfg(target_os = "linux")]
fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}

/// Gives a file from [`create_unnamed`] a name that is not taken yet.
#[cfg(target_os = "linux")]
pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
    use std::ffi::CString;
    let from = CString::new(descriptor_path(file))?;
    let to = CString::new(path.as_os_str().as_encoded_bytes())?;
    let here = libc::AT_FDCWD;
    // SAFETY: both paths end in a zero byte, and outlive the call.
    let status =
        unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn link(_file: &File, _path: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// A file in the system's temporary folder that has no name, and so is removed when it is closed.
pub(crate) fn scratch_file() -> io::Result<File> {
    if !cfg!(any(unix, windows)) {
        return Err(ErrorKind::Unsupported.into());
    }
    let (file, path) = create_named(&std::env::temp_dir(), true)?;
    fs::remove_file(path)?;
    Ok(file)
}

/// A scratch file as a handle that can only write, and one that can read, each with its own position.
pub(super) fn scratch_pair() -> io::Result<(File, File)> {
    let (reader, path) = create_named(&std::env::temp_dir(), true)?;
    let writer = OpenOptions::new().write(true).open(&path);
    fs::remove_file(path)?;
    Ok((writer?, reader))
}
