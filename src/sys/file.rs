//! The calls on files that differ by platform.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::interrupt;

/// The most bytes for one system call, so that a long read or write can be interrupted.
pub(super) const PIECE: usize = 32 << 20;

/// Whether several threads can read one `File` at different offsets.
pub(crate) const SHARED_READS: bool = cfg!(any(unix, windows));

/// Fills `buf` from `offset`, and returns less than its length only at the end of the file.
pub(crate) fn read_at(file: &File, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
    fill(buf, |done, rest| read_once(file, offset + done as u64, rest))
}

/// The size of a file, or of a block device, for which the metadata says zero.
pub(crate) fn size(mut file: &File) -> io::Result<u64> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok(metadata.len())
    } else {
        io::Seek::seek(&mut file, io::SeekFrom::End(0))
    }
}

/// Opens a file to read. A FIFO would otherwise keep this waiting until it has a writer.
pub(crate) fn open_without_waiting(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

/// The most files that the process may have open.
pub(crate) fn open_file_limit() -> usize {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only to `limit`.
        if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) } == 0 {
            return usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX);
        }
    }
    4096
}

/// Fills those of `ranges` that are in the page cache, asks the system to start loading the others,
/// and returns their numbers. The disk then works on all of them at once rather than one by one.
/// `None` if the file system cannot tell them apart.
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
pub(crate) fn read_cached(file: &File, ranges: &mut [(u64, &mut [u8])]) -> Option<Vec<usize>> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    let mut missed = Vec::new();
    for (number, (offset, buffer)) in ranges.iter_mut().enumerate() {
        let len = buffer.len();
        let vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: len };
        // SAFETY: the one vector is `buffer`, which is ours to write, and the descriptor is open
        // while `file` is borrowed. The C library has this call only since 2.26, hence `syscall`.
        let read = unsafe {
            let (count, offset, high_offset) = (1i64, (*offset).min(i64::MAX as u64), 0i64);
            let (descriptor, flags) = (i64::from(descriptor), i64::from(libc::RWF_NOWAIT));
            libc::syscall(libc::SYS_preadv2, descriptor, &vector, count, offset, high_offset, flags)
        };
        if read == -1 && is_unsupported(&io::Error::last_os_error()) {
            return None;
        }
        // Any other failure counts as a miss. If it is a real one, the plain read will report it.
        if read != len as i64 {
            missed.push(number);
            advise_loading(file, *offset, len);
        }
    }
    Some(missed)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
pub(crate) fn read_cached(_file: &File, _ranges: &mut [(u64, &mut [u8])]) -> Option<Vec<usize>> {
    None
}

/// Asks the system to start loading all of `ranges`, and returns their numbers. `None` if it has no
/// call for that.
pub(crate) fn start_loading(file: &File, ranges: &[(u64, &mut [u8])]) -> Option<Vec<usize>> {
    ranges.iter().for_each(|(offset, buffer)| advise_loading(file, *offset, buffer.len()));
    cfg!(target_os = "linux").then(|| (0..ranges.len()).collect())
}

#[cfg(target_os = "linux")]
fn advise_loading(file: &File, offset: u64, len: usize) {
    if let (Ok(offset), Ok(len @ 1..)) = (offset.try_into(), len.try_into()) {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        // SAFETY: the call takes no pointer, and is only a hint.
        unsafe { libc::posix_fadvise(descriptor, offset, len, libc::POSIX_FADV_WILLNEED) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_loading(_file: &File, _offset: u64, _len: usize) {}

/// Calls `read` with the count so far and the rest of `buf`, until that is full or the input ends.
pub(crate) fn fill(
    buf: &mut [u8],
    mut read: impl FnMut(usize, &mut [u8]) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut done = 0;
    while done < buf.len() {
        if done != 0 {
            interrupt::check()?;
        }
        let end = buf.len().min(done + PIECE);
        match read(done, &mut buf[done..end]) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => interrupt::check_now()?,
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

#[cfg(unix)]
fn read_once(file: &File, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buf, offset)
}

#[cfg(windows)]
fn read_once(file: &File, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buf, offset)
}

#[cfg(not(any(unix, windows)))]
fn read_once(mut file: &File, offset: u64, buf: &mut [u8]) -> io::Result<usize> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read(&mut file, buf)
}

/// Writes `bytes` at `offset`. Only on Unix does the file's own position stay where it was.
pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    for (number, piece) in bytes.chunks(PIECE).enumerate() {
        if number != 0 {
            interrupt::check()?;
        }
        write_piece(file, offset + (number * PIECE) as u64, piece)?;
    }
    Ok(())
}

#[cfg(unix)]
fn write_piece(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_piece(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match std::os::windows::fs::FileExt::seek_write(file, bytes, offset)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => (offset, bytes) = (offset + len as u64, &bytes[len..]),
        }
    }
    Ok(())
}

#[cfg(not(any(unix, windows)))]
fn write_piece(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    // No platform that lacks such a call can fork.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Write::write_all(&mut file, bytes)
}

/// Reserves disk blocks for a coming write, which spares the file system finding them page by
/// page. Only a hint: if the disk is full or cannot do this, the write itself will tell.
#[cfg(target_os = "linux")]
pub(crate) fn preallocate(file: &File, offset: u64, len: u64) {
    use std::os::fd::AsRawFd;
    const WORTHWHILE: u64 = 1 << 20;
    if let (WORTHWHILE.., Ok(offset), Ok(len)) = (len, offset.try_into(), len.try_into()) {
        // SAFETY: the call takes no pointer, and the descriptor is open while `file` is borrowed.
        unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, offset, len) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn preallocate(_file: &File, _offset: u64, _len: u64) {}

/// Whether the error says that the file system lacks a feature, such as locks. NFS without its lock
/// daemon gives `ENOLCK`, and macOS has two codes for "not supported".
pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    if let Some(code) = error.raw_os_error() {
        return [libc::ENOLCK, libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS].contains(&code);
    }
    error.kind() == io::ErrorKind::Unsupported
}

/// Whether the file that was opened at `path` has been deleted or replaced.
#[cfg(unix)]
pub(crate) fn has_lost_name(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    // Some file systems count no links at all.
    Ok(file.metadata()?.nlink() == 0 && !path.metadata().is_ok_and(|now| now.nlink() == 0))
}

#[cfg(windows)]
pub(crate) fn has_lost_name(file: &File, path: &Path) -> io::Result<bool> {
    let has_no_links = |file: &File| Ok(super::windows::FileInformation::of(file)?.links == 0);
    // Some file systems count no links at all.
    Ok(has_no_links(file)? && !File::open(path).and_then(|now| has_no_links(&now)).unwrap_or(false))
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn has_lost_name(_file: &File, _path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Network file systems report a full disk only on closing, and dropping a `File` ignores that.
#[cfg(target_os = "linux")]
pub(super) fn check_close(file: &File) -> io::Result<()> {
    let descriptor = std::os::fd::IntoRawFd::into_raw_fd(file.try_clone()?);
    // SAFETY: this copy of the descriptor is ours alone.
    if unsafe { libc::close(descriptor) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn check_close(_file: &File) -> io::Result<()> {
    Ok(())
}

/// How often this thread has had to wait for a page to be loaded. Zero if the system does not say.
pub(crate) fn major_faults() -> u64 {
    #[cfg(unix)]
    {
        #[cfg(target_os = "linux")]
        let whose = libc::RUSAGE_THREAD;
        #[cfg(not(target_os = "linux"))]
        let whose = libc::RUSAGE_SELF;
        // SAFETY: the struct is made of numbers, and the call writes only to it.
        unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage.ru_majflt as u64
        }
    }
    #[cfg(not(unix))]
    0
}
