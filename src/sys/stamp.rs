//! Telling one version of a file from another.

use std::fs::File;
use std::io;
use std::time::SystemTime;

/// What the file system says about one version of a file. Two are equal for one version only while
/// the file stays open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub len: u64,
    /// The device and the inode, or on Windows the volume and the file's index.
    identity: (u64, u64),
    modified: Option<SystemTime>,
    /// A new file often gets the inode of one that was just deleted.
    created: Option<SystemTime>,
}

impl Stamp {
    pub fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino())
        };
        #[cfg(windows)]
        let identity = super::windows::FileInformation::of(file)?.identity();
        #[cfg(not(any(unix, windows)))]
        let identity = (0, 0);
        let (modified, created) = (metadata.modified().ok(), metadata.created().ok());
        Ok(Self { len: metadata.len(), identity, modified, created })
    }

    /// Whether a file that is known to be the same one has not been written to since.
    pub fn is_unchanged(&self, file: &File) -> io::Result<bool> {
        Ok(self.has_size_and_dates_of(&Self::of(file)?))
    }

    /// Whether `file`, which was opened after this version had been closed, is this version.
    pub fn is_reopened_as(&self, file: &File) -> io::Result<bool> {
        Ok(self.is_same_version(&Self::of(file)?, || renumbers_files(file)))
    }

    /// The stamp of `file` as any machine that mounts it would write it. Devices are numbered by each
    /// machine, and not all can tell when a file was made.
    pub fn to_text(self, file: &File) -> String {
        let modified = self.modified.and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
        let (nanos, number) = (modified.unwrap_or_default().as_nanos(), self.lasting_number(file));
        format!("{} {nanos} {}", self.len, number.unwrap_or(0))
    }

    /// The inode of `file`, unless it may be another when the file is opened again.
    fn lasting_number(self, file: &File) -> Option<u64> {
        (!renumbers_files(file)).then_some(self.identity.1)
    }

    fn is_same_version(&self, now: &Self, renumbers_files: impl FnOnce() -> bool) -> bool {
        self.has_size_and_dates_of(now) && (self.identity == now.identity || renumbers_files())
    }

    fn has_size_and_dates_of(&self, other: &Self) -> bool {
        (self.len, self.modified, self.created) == (other.len, other.modified, other.created)
    }
}

/// What stays the same of a file while it is written to, with `?` for what is not known. An inode alone
/// is often used again at once.
pub(crate) fn file_id(file: &File) -> io::Result<String> {
    let stamp = Stamp::of(file)?;
    let created = stamp.created.and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
    let parts = [
        stamp.lasting_number(file).map(u128::from),
        generation(file),
        created.map(|at| at.as_nanos()),
    ];
    Ok(parts.map(|part| part.map_or("?".to_owned(), |part| part.to_string())).join(" "))
}

/// A machine that mounts a folder may know less than the one that has it.
pub(crate) fn is_same_file(id: &str, other: &str) -> bool {
    let agree = |(own, other): (&str, &str)| own == other || own == "?" || other == "?";
    id.split(' ').count() == other.split(' ').count()
        && id.split(' ').zip(other.split(' ')).all(agree)
}

/// The number that tells the uses of one inode apart.
#[cfg(target_os = "linux")]
fn generation(file: &File) -> Option<u128> {
    let (descriptor, mut generation) = (std::os::fd::AsRawFd::as_raw_fd(file), 0u64);
    // SAFETY: the call writes at most a `long`, and the descriptor is open while `file` is borrowed.
    let status = unsafe { libc::ioctl(descriptor, libc::FS_IOC_GETVERSION, &raw mut generation) };
    (status == 0 && !renumbers_files(file)).then_some(generation.into())
}

#[cfg(not(target_os = "linux"))]
fn generation(_file: &File) -> Option<u128> {
    None
}

/// Whether the file system may make up inode numbers, and forget them once a file is closed.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn renumbers_files(file: &File) -> bool {
    // SAFETY: the struct is made of numbers, the call writes only to it, and the descriptor is open
    // while `file` is borrowed.
    let (status, facts) = unsafe {
        let mut facts: libc::statfs = std::mem::zeroed();
        (libc::fstatfs(std::os::fd::AsRawFd::as_raw_fd(file), &mut facts), facts)
    };
    #[cfg(target_os = "linux")]
    let is_listed = {
        const FUSE: u32 = 0x6573_5546;
        const CIFS: u32 = 0xff53_4d42;
        const SMB2: u32 = 0xfe53_4d42;
        const FAT: u32 = 0x4d44;
        const EXFAT: u32 = 0x2011_bab0;
        [FUSE, CIFS, SMB2, FAT, EXFAT].contains(&(facts.f_type as u32))
    };
    #[cfg(target_os = "macos")]
    let is_listed = {
        let name = facts.f_fstypename.map(|letter| letter as u8);
        let name = String::from_utf8_lossy(&name);
        ["fuse", "smbfs", "msdos", "exfat"].iter().any(|kind| name.contains(kind))
    };
    status == 0 && is_listed
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn renumbers_files(_file: &File) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_inode_number_means_a_new_version_only_where_numbers_last() {
        let old = Stamp::of(&tempfile::tempfile().unwrap()).unwrap();
        let renumbered = Stamp { identity: (old.identity.0, !old.identity.1), ..old };
        assert!(old.is_same_version(&renumbered, || true));
        assert!(!old.is_same_version(&renumbered, || false));
        assert!(!old.is_same_version(&Stamp { len: 1, ..renumbered }, || true));
        assert!(!old.is_same_version(&Stamp { modified: None, ..renumbered }, || true));
    }
}
