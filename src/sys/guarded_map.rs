//! A map of a file that only the kernel reads, so that it needs no promise from the caller.
//!
//! If the file is cut, a program that touches its map gets `SIGBUS`. The kernel gets an error instead, and
//! passes that on. `process_vm_writev` to our own process has it copy any number of rows in one call.

pub(crate) use platform::GuardedMap;

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod platform {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

    use crate::sys::simd;

    /// A process may have some 65,000 maps and, on some processors, only 512 GiB of addresses, or else
    /// 128 TiB. Most of each is left to the program.
    const MAX_MAPS: usize = 4096;
    const MAX_BYTES: usize = if cfg!(target_arch = "x86_64") { 4 << 40 } else { 128 << 30 };
    /// Each map counts as at least this long, so that one sum keeps both limits.
    const MIN_CHARGE: usize = MAX_BYTES / MAX_MAPS;
    static CHARGED: AtomicUsize = AtomicUsize::new(0);
    /// Set once a sandbox or an emulator has refused the call.
    static IS_REFUSED: AtomicBool = AtomicBool::new(false);

    pub(crate) struct GuardedMap {
        /// Only an address: no reference to these bytes is ever made.
        start: usize,
        len: usize,
    }

    impl GuardedMap {
        pub fn new(file: &File, len: u64) -> Option<Self> {
            let len = usize::try_from(len).ok()?;
            if IS_REFUSED.load(Relaxed) || has_limit_on_addresses() {
                return None;
            }
            let add =
                |sum: usize| sum.checked_add(len.max(MIN_CHARGE)).filter(|&sum| sum <= MAX_BYTES);
            CHARGED.fetch_update(Relaxed, Relaxed, add).ok()?;
            // SAFETY: a new map at an address of the kernel's choice disturbs no other memory.
            let start = unsafe {
                libc::mmap(
                    std::ptr::null_mut(),
                    len,
                    libc::PROT_READ,
                    libc::MAP_SHARED,
                    file.as_raw_fd(),
                    0,
                )
            };
            if start == libc::MAP_FAILED {
                CHARGED.fetch_sub(len.max(MIN_CHARGE), Relaxed);
                return None;
            }
            // SAFETY: it is only a hint, that a page which is not cached should be loaded alone.
            unsafe { libc::madvise(start, len, libc::MADV_RANDOM) };
            Some(Self { start: start.expose_provenance(), len })
        }

        /// Fills each buffer from its offset, and says whether all are filled. Past the end of a file that
        /// was cut, the rest of the last page gives zeros.
        pub fn copy_to(&self, ranges: &mut [(u64, &mut [u8])]) -> bool {
            // The call takes up to 1,024, but what is prefetched must stay in the cache until it is copied.
            const AT_ONCE: usize = 256;
            const PREFETCHED: usize = 512;
            let process = std::process::id() as libc::pid_t;
            let (mut from, mut to) = (Vec::with_capacity(AT_ONCE), Vec::<libc::iovec>::new());
            ranges.chunks_mut(AT_ONCE).all(|ranges| {
                from.clear();
                to.clear();
                for (offset, buffer) in ranges {
                    let (offset, iov_len) = (*offset as usize, buffer.len());
                    if offset.checked_add(iov_len).is_none_or(|end| end > self.len) {
                        return false;
                    }
                    let row = std::ptr::with_exposed_provenance_mut::<u8>(self.start + offset);
                    simd::prefetch_at(row, iov_len.min(PREFETCHED));
                    from.push(libc::iovec { iov_base: row.cast(), iov_len });
                    // The kernel pins each target anew, so neighbours become one.
                    let iov_base = buffer.as_mut_ptr().cast::<libc::c_void>();
                    match to.last_mut() {
                        Some(last)
                            if last.iov_base.addr() + last.iov_len
                                == iov_base.expose_provenance() =>
                        {
                            last.iov_len += iov_len
                        }
                        _ => to.push(libc::iovec { iov_base, iov_len }),
                    }
                }
                // SAFETY: the call reads within the map, where any fault becomes an error, and writes only to
                // the buffers, which are borrowed exclusively.
                let copied = unsafe {
                    libc::process_vm_writev(
                        process,
                        from.as_ptr(),
                        from.len() as _,
                        to.as_ptr(),
                        to.len() as _,
                        0,
                    )
                };
                if copied == -1
                    && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
                {
                    IS_REFUSED.store(true, Relaxed);
                }
                usize::try_from(copied) == Ok(to.iter().map(|target| target.iov_len).sum())
            })
        }
    }

    impl Drop for GuardedMap {
        fn drop(&mut self) {
            // SAFETY: the map is ours, and nothing refers to it.
            unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), self.len) };
            CHARGED.fetch_sub(self.len.max(MIN_CHARGE), Relaxed);
        }
    }

    /// Under `ulimit -v`, a map would take from what the program may allocate.
    fn has_limit_on_addresses() -> bool {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only to `limit`.
        let status = unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        status != 0 || limit.rlim_cur != libc::RLIM_INFINITY
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod platform {
    pub(crate) enum GuardedMap {}

    impl GuardedMap {
        pub fn new(_file: &std::fs::File, _len: u64) -> Option<Self> {
            None
        }

        pub fn copy_to(&self, _ranges: &mut [(u64, &mut [u8])]) -> bool {
            match *self {}
        }
    }
}
