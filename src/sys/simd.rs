//! Instructions that depend on the processor: vector code chosen at run time, and prefetching.

/// Runs `kernel`, compiled for the widest vectors that are worth having and that this processor
/// has. Only code that is inlined into it gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn widest<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: the processor has both.
        return unsafe { with_avx2(kernel) };
    }
    kernel()
}

/// Asks the processor to bring the start of `bytes` into its cache. It follows on by itself.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    const CACHE_LINE: usize = 64;
    const MAX_LINES: usize = 16;
    for line in bytes.chunks(CACHE_LINE).take(MAX_LINES) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch has no effect but on the cache, and every x86-64 has SSE.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}
