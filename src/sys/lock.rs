//! Locks on files, which keep out other writers of this crate.
//!
//! They keep out no reader, except on an SMB share that Unix has mounted: its server enforces them.

use std::fs::File;
use std::io;
use std::ops::Deref;

use super::file::is_unsupported;

/// A file with a lock on it. On a file system without locks, it is just the file: those of clusters
/// are often mounted so.
#[derive(Debug)]
pub(crate) struct Locked(File);

impl Locked {
    /// `None` if someone else has the lock.
    pub fn try_new(file: File) -> io::Result<Option<Self>> {
        match platform::lock(&file, false) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            outcome => Self::after(outcome, file).map(Some),
        }
    }

    /// Waits until nobody else has the lock.
    #[cfg(feature = "npz")]
    pub fn new(file: File) -> io::Result<Self> {
        Self::after(platform::lock(&file, true), file)
    }

    fn after(locking: io::Result<()>, file: File) -> io::Result<Self> {
        match locking {
            Err(error) if !is_unsupported(&error) => Err(error),
            _ => Ok(Self(file)),
        }
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    /// Closing is not enough: a process that another thread is starting has the file open too.
    fn drop(&mut self) {
        platform::unlock(&self.0);
    }
}

#[cfg(not(windows))]
mod platform {
    use super::{File, io};

    pub fn lock(file: &File, waits: bool) -> io::Result<()> {
        if waits { file.lock() } else { Ok(file.try_lock()?) }
    }

    pub fn unlock(file: &File) {
        let _ = file.unlock();
    }
}

/// On Windows, nobody else can read bytes that are locked, and the standard library locks them all.
/// This locks one byte that no file is long enough to have.
#[cfg(windows)]
mod platform {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    use super::{File, io};

    #[repr(C)]
    struct Overlapped {
        internal: [usize; 2],
        offset_low: u32,
        offset_high: u32,
        event: RawHandle,
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LockFileEx(
            file: RawHandle,
            flags: u32,
            reserved: u32,
            len_low: u32,
            len_high: u32,
            at: *mut Overlapped,
        ) -> i32;
        fn UnlockFile(
            file: RawHandle,
            offset_low: u32,
            offset_high: u32,
            len_low: u32,
            len_high: u32,
        ) -> i32;
    }

    const OFFSET_HIGH: u32 = 0x7fff_ffff;

    pub fn lock(file: &File, waits: bool) -> io::Result<()> {
        const FAIL_IMMEDIATELY: u32 = 1;
        const EXCLUSIVE: u32 = 2;
        const LOCK_VIOLATION: i32 = 33;
        let flags = if waits { EXCLUSIVE } else { EXCLUSIVE | FAIL_IMMEDIATELY };
        let mut at = Overlapped {
            internal: [0; 2],
            offset_low: 0,
            offset_high: OFFSET_HIGH,
            event: std::ptr::null_mut(),
        };
        // SAFETY: the handle is open while `file` is borrowed. We open no file for overlapped I/O, so
        // the call is done with `at` when it returns.
        if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut at) } != 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        Err(if error.raw_os_error() == Some(LOCK_VIOLATION) {
            io::ErrorKind::WouldBlock.into()
        } else {
            error
        })
    }

    pub fn unlock(file: &File) {
        // SAFETY: the call takes no pointer, and the handle is open while `file` is borrowed.
        unsafe { UnlockFile(file.as_raw_handle(), 0, OFFSET_HIGH, 1, 0) };
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// No file system here lacks locks, so the errors that NFS and macOS give are made up.
    #[test]
    fn a_file_system_without_locks_is_no_error() {
        let after = |code| {
            Locked::after(Err(io::Error::from_raw_os_error(code)), tempfile::tempfile().unwrap())
        };
        assert!(
            [libc::ENOLCK, libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS]
                .into_iter()
                .all(|code| after(code).is_ok())
        );
        assert!(after(libc::EIO).is_err());
    }
}
