//! What Windows needs to tell files apart, and to replace one that others use.
//!
//! Only on NTFS, and since Windows 10, can a file be replaced while it is open. Elsewhere, as on
//! exFAT and network shares, the rename is refused.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::Path;
use std::time::{Duration, Instant};

const SHARING_VIOLATION: i32 = 32;

/// `BY_HANDLE_FILE_INFORMATION`, of which the standard library has no stable form.
#[derive(Default)]
#[repr(C)]
pub(super) struct FileInformation {
    attributes: u32,
    times: [[u32; 2]; 3],
    volume: u32,
    size: [u32; 2],
    pub links: u32,
    index_high: u32,
    index_low: u32,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetFileInformationByHandle(file: RawHandle, information: *mut FileInformation) -> i32;
}

impl FileInformation {
    pub fn of(file: &File) -> io::Result<Self> {
        let mut information = Self::default();
        // SAFETY: the call writes only to `information`, which has the layout that it expects, and
        // the handle is open while `file` is borrowed.
        match unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(information),
        }
    }

    pub fn identity(&self) -> (u64, u64) {
        (self.volume.into(), u64::from(self.index_high) << 32 | u64::from(self.index_low))
    }
}

/// Renames, and outwaits whoever has either file open for a moment, as virus scanners do.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs::rename(from, to))
}

/// Waits until no other update of the file at `path` is finishing, and keeps the others waiting for
/// as long as the returned file is open. The system deletes that however the process ends.
#[cfg(feature = "npz")]
pub(crate) fn wait_for_turn(path: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    // Every link to the file, and every spelling of its name, must lead to the same turn.
    let path = patiently(|| path.canonicalize())?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    let turn = path.with_file_name(format!(".ndnpy-{:08x}.tmp", crc32fast::hash(name.as_bytes())));
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(DELETE_ON_CLOSE);
    loop {
        match patiently(|| options.open(&turn)) {
            Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => {}
            outcome => return outcome,
        }
    }
}

/// Repeats `attempt` for a second while it is refused. A file that is in use or about to be deleted
/// gives the same error as one that we have no right to.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let may_pass = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(SHARING_VIOLATION)
    };
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if may_pass(&error) && start.elapsed() < Duration::from_secs(1) => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
