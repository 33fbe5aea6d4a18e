//! Giving a new file the owner, permissions and extended attributes of the one that it replaces.

use std::fs::File;
use std::io;

/// Copies all that decides who may use `old`, and its other extended attributes, to `new`.
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let permissions = copy_owner(old, new)?;
    copy_attributes(old, new)?;
    // A file system that has one mode for all files refuses any attempt to set it.
    if new.metadata()?.permissions() != permissions {
        new.set_permissions(permissions)?;
    }
    Ok(())
}

/// Returns the permissions that `new` should have.
#[cfg(unix)]
fn copy_owner(old: &File, new: &File) -> io::Result<std::fs::Permissions> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    let old = old.metadata()?;
    // Only root may change the owner, but anyone may choose a group that they belong to.
    let _ = fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())));
    let mut mode = old.mode();
    if new.metadata()?.gid() != old.gid() {
        // The group is now another one, which must get no more rights than everyone had.
        let everyone = mode & 0o007;
        mode &= !0o070 | (everyone << 3);
    }
    Ok(PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn copy_owner(old: &File, _new: &File) -> io::Result<std::fs::Permissions> {
    Ok(old.metadata()?.permissions())
}

/// Linux keeps a file's ACL in an extended attribute whose name starts with `system.`.
#[cfg(target_os = "linux")]
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    use std::ffi::CStr;
    const ACL: &CStr = c"system.posix_acl_access";
    /// These vouch for the old contents, so writing in place would not keep them either.
    const OF_CONTENTS: [&CStr; 3] = [c"security.capability", c"security.ima", c"security.evm"];

    let list = match linux::names(old) {
        Err(error) if super::file::is_unsupported(&error) => return Ok(()),
        list => list?,
    };
    let names = list.split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul);
    // The folder's default ACL may have given the new file entries that the old one lacks.
    if linux::get(new, ACL).is_ok() {
        linux::remove(new, ACL)?;
    }
    for name in names.filter(|name| !OF_CONTENTS.contains(name)) {
        let copied = linux::get(old, name).and_then(|value| linux::set(new, name, &value));
        let Err(error) = copied else { continue };
        // An attribute such as a security label may be beyond this user's rights. Losing an ACL
        // could widen access, so that is always an error.
        let is_acl = name.to_bytes().starts_with(b"system.");
        let is_refused = is_refused(&error) && !is_acl;
        let was_just_removed = error.raw_os_error() == Some(libc::ENODATA);
        if !is_refused && !was_just_removed {
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn is_refused(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied || super::file::is_unsupported(error)
}

#[cfg(target_os = "macos")]
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let copy = |what| {
        // SAFETY: both descriptors are open while the files are borrowed, and the state may be null.
        let status = unsafe {
            libc::fcopyfile(old.as_raw_fd(), new.as_raw_fd(), std::ptr::null_mut(), what)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    match copy(libc::COPYFILE_XATTR) {
        Err(error) if !is_refused(&error) => return Err(error),
        _ => {}
    }
    match copy(libc::COPYFILE_ACL) {
        Err(error) if super::file::is_unsupported(&error) => Ok(()),
        outcome => outcome,
    }
}

#[cfg(windows)]
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    windows::copy_security(old, new)
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn copy_attributes(_old: &File, _new: &File) -> io::Result<()> {
    Ok(())
}

/// The system calls for extended attributes.
#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::CStr;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    /// The names of the attributes, each ended by a zero byte.
    pub fn names(file: &File) -> io::Result<Vec<u8>> {
        // SAFETY: the descriptor is open, and the call writes at most `out.len()` bytes to `out`.
        fetch(|out| unsafe {
            libc::flistxattr(file.as_raw_fd(), out.as_mut_ptr().cast(), out.len())
        })
    }

    pub fn get(file: &File, name: &CStr) -> io::Result<Vec<u8>> {
        // SAFETY: the descriptor is open, the name ends in a zero byte, and the call writes at most
        // `out.len()` bytes to `out`.
        fetch(|out| unsafe {
            libc::fgetxattr(file.as_raw_fd(), name.as_ptr(), out.as_mut_ptr().cast(), out.len())
        })
    }

    pub fn set(file: &File, name: &CStr, value: &[u8]) -> io::Result<()> {
        // SAFETY: the descriptor is open, the name ends in a zero byte, and the call reads only
        // `value.len()` bytes of `value`.
        let status = unsafe {
            libc::fsetxattr(file.as_raw_fd(), name.as_ptr(), value.as_ptr().cast(), value.len(), 0)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub fn remove(file: &File, name: &CStr) -> io::Result<()> {
        // SAFETY: the descriptor is open, and the name ends in a zero byte.
        let status = unsafe { libc::fremovexattr(file.as_raw_fd(), name.as_ptr()) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Runs a call that fills a buffer and returns the length, or only returns it for an empty one.
    fn fetch(call: impl Fn(&mut [u8]) -> isize) -> io::Result<Vec<u8>> {
        /// The kernel's limit on a value and on a list. Either may grow between the two calls.
        const MAX_LEN: usize = 64 << 10;
        let len =
            |out: &mut [u8]| usize::try_from(call(out)).map_err(|_| io::Error::last_os_error());
        if len(&mut [])? == 0 {
            return Ok(Vec::new());
        }
        let mut bytes = vec![0; MAX_LEN];
        let filled = len(&mut bytes)?;
        bytes.truncate(filled);
        Ok(bytes)
    }
}

/// The calls for a file's security descriptor, which holds its owner and its ACL.
#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle, RawHandle};

    /// A part of a descriptor, and the right that it takes to set it.
    #[derive(Clone, Copy)]
    struct Part {
        information: u32,
        right: u32,
    }

    const OWNER: Part = Part { information: 1, right: 0x8_0000 };
    const ACL: Part = Part { information: 4, right: 0x4_0000 };

    #[link(name = "advapi32")]
    unsafe extern "system" {
        fn GetKernelObjectSecurity(
            file: RawHandle,
            information: u32,
            descriptor: *mut u32,
            len: u32,
            needed: *mut u32,
        ) -> i32;
        fn SetKernelObjectSecurity(
            file: RawHandle,
            information: u32,
            descriptor: *const u32,
        ) -> i32;
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn ReOpenFile(file: RawHandle, access: u32, sharing: u32, flags: u32) -> HandleOrInvalid;
    }

    pub fn copy_security(old: &File, new: &File) -> io::Result<()> {
        const INVALID_FUNCTION: i32 = 1;
        const NOT_SUPPORTED: i32 = 50;
        match copy(old, new, ACL) {
            // FAT has no ACLs. Elsewhere, losing one could widen access, so that is an error.
            Err(error)
                if matches!(error.raw_os_error(), Some(INVALID_FUNCTION | NOT_SUPPORTED)) => {}
            outcome => outcome?,
        }
        // Only an administrator may give a file away.
        let _ = copy(old, new, OWNER);
        Ok(())
    }

    fn copy(old: &File, new: &File, part: Part) -> io::Result<()> {
        // The flags are the upper half of a descriptor's first word.
        const IS_AUTO_INHERITED: u32 = 0x400 << 16;
        const KEEP_AUTO_INHERITED: u32 = 0x100 << 16;
        const SHARE_ALL: u32 = 7;
        let mut descriptor = get(old, part)?;
        // Most files have just what they inherit, and a share may allow no change to that.
        if descriptor == get(new, part)? {
            return Ok(());
        }
        if descriptor[0] & IS_AUTO_INHERITED != 0 {
            descriptor[0] |= KEEP_AUTO_INHERITED;
        }
        // SAFETY: the call takes no pointer, and the handle is open while `new` is borrowed.
        let handle = unsafe { ReOpenFile(new.as_raw_handle(), part.right, SHARE_ALL, 0) };
        let handle = OwnedHandle::try_from(handle).map_err(|_| io::Error::last_os_error())?;
        // SAFETY: the handle is open, and the call only reads the descriptor, which the system made.
        let status = unsafe {
            SetKernelObjectSecurity(handle.as_raw_handle(), part.information, descriptor.as_ptr())
        };
        if status != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// The descriptor is held in words, since it must be aligned. There is at least one.
    fn get(file: &File, part: Part) -> io::Result<Vec<u32>> {
        let mut words = vec![0; 256];
        loop {
            let (len, mut needed) = (4 * words.len() as u32, 0);
            // SAFETY: the handle is open, and the call writes only to `needed` and to `len` bytes of
            // `words`.
            let status = unsafe {
                let (handle, out) = (file.as_raw_handle(), words.as_mut_ptr());
                GetKernelObjectSecurity(handle, part.information, out, len, &mut needed)
            };
            if status != 0 {
                return Ok(words);
            }
            if needed <= len {
                return Err(io::Error::last_os_error());
            }
            words.resize(needed.div_ceil(4) as usize, 0);
        }
    }
}
