//! Instructions that depend on the processor: vector code chosen at run time, and prefetching.

/// Runs `kernel`, compiled for the widest vectors that are worth having and that this processor
/// has. Only code that is inlined into it gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn widest<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("lzcnt")
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
        fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: the processor has them all.
        return unsafe { with_avx2(kernel) };
    }
    kernel()
}

/// Asks the processor to bring the start of `bytes` into its cache. It follows on by itself.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    const MAX_LEN: usize = 1024;
    prefetch_at(bytes.as_ptr(), bytes.len().min(MAX_LEN));
}

/// As [`prefetch`], for all of `len` bytes, which need not be valid memory.
#[inline(always)]
pub(super) fn prefetch_at(start: *const u8, len: usize) {
    const CACHE_LINE: usize = 64;
    for line in (0..len).step_by(CACHE_LINE).map(|at| start.wrapping_add(at)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch has no effect but on the cache, and every x86-64 has SSE.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(line.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}

/// A bit for each of 16 positions, from the low end, that is set where the two have the same byte.
#[cfg(feature = "compressed_npz")]
#[inline(always)]
pub(crate) fn equal_bytes(a: [u8; 16], b: [u8; 16]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: these take no pointer, and every x86-64 has SSE2.
    unsafe {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_movemask_epi8};
        _mm_movemask_epi8(_mm_cmpeq_epi8(bytemuck::cast(a), bytemuck::cast(b))) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        // Multiplying by this gathers the top bit of each byte in the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        let [a, b] = [a, b].map(bytemuck::cast::<_, [u64; 2]>);
        (0..2).fold(0, |mask, at| {
            let difference = u64::from_le(a[at] ^ b[at]);
            let zero_bytes = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
            mask | ((zero_bytes.wrapping_mul(GATHER) >> 56) as u32) << (8 * at)
        })
    }
}
