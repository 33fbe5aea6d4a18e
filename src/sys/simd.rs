//! Choosing vector code at run time.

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
