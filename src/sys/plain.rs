//! Seeing elements as bytes and bytes as elements, in code that is generic over all elements.

use std::marker::PhantomData;
use std::slice;

use super::Buffer;
use crate::error::{Result, error};

/// Proof that `A` has no padding, and that any bytes make an `A` or else that it consists of
/// `bool`s. Unlike a trait bound, it can be optional.
#[derive(Debug)]
pub struct Plain<A> {
    pub(super) bools: bool,
    element: PhantomData<fn(A) -> A>,
}

impl<A> Clone for Plain<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Plain<A> {}

impl<A: bytemuck::Pod> Plain<A> {
    pub(crate) const NUMBER: Self = Self { bools: false, element: PhantomData };
}

impl Plain<bool> {
    pub(crate) const BOOL: Self = Self { bools: true, element: PhantomData };
}

impl<A> Plain<A> {
    /// # Safety
    ///
    /// `A` must be a transparent wrapper around an `i64` that allows every value.
    pub(crate) const unsafe fn wrapping_i64() -> Self {
        Self { bools: false, element: PhantomData }
    }

    pub(crate) const fn array<const N: usize>(self) -> Plain<[A; N]> {
        Plain { bools: self.bools, element: PhantomData }
    }

    /// Makes `len` elements from the bytes that `fill` writes over zeros.
    pub(crate) fn build(
        self,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Vec<A>> {
        let mut bytes = Buffer::aligned(len, size_of::<A>(), align_of::<A>())?;
        fill(&mut bytes)?;
        Ok(self.take(bytes).unwrap_or_else(|empty| {
            assert!(empty.is_empty());
            // SAFETY: there are no bytes, so either `len` is zero or `A` takes no memory.
            unsafe { Vec::from_raw_parts(std::ptr::dangling_mut(), len, len) }
        }))
    }

    /// Takes `bytes` over as elements, if they were allocated for this type and there are any. As
    /// in NumPy, a `bool` is true for every byte but zero.
    pub(crate) fn take(self, mut bytes: Buffer) -> Result<Vec<A>, Buffer> {
        if self.bools && !all_bools(&bytes) {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        let (start, len) = bytes.into_allocation::<A>()?;
        // SAFETY: the global allocator gave this block for exactly `len` elements. Every byte is
        // initialised, and makes a valid `A` by the proof that `self` is.
        Ok(unsafe { Vec::from_raw_parts(start.as_ptr(), len, len) })
    }

    /// Views `bytes` as elements. The position of an invalid `bool` is its byte offset.
    pub(crate) fn cast(self, bytes: &[u8]) -> Result<&[A]> {
        let Some(len) = self.count(bytes)? else { return Ok(&[]) };
        // SAFETY: `count` checked the alignment and the values, and `len` elements fit.
        Ok(unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), len) })
    }

    pub(crate) fn cast_mut(self, bytes: &mut [u8]) -> Result<&mut [A]> {
        let Some(len) = self.count(bytes)? else { return Ok(&mut []) };
        // SAFETY: as in `cast`; and `A` has no padding, so writing one leaves the bytes initialised.
        Ok(unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), len) })
    }

    /// How many valid elements `bytes` holds, or `None` for none, when alignment does not matter.
    fn count(self, bytes: &[u8]) -> Result<Option<usize>> {
        let len = bytes.len().checked_div(size_of::<A>()).filter(|&len| len != 0);
        if len.is_some() && !bytes.as_ptr().cast::<A>().is_aligned() {
            return Err(error!(Misaligned, "the data is not aligned for its type"));
        }
        if self.bools && !all_bools(bytes) {
            let at = bytes.iter().take_while(|&&byte| byte <= 1).count();
            let byte = bytes[at];
            let error =
                error!(Value, "the byte {byte} is no Rust bool; `read_npy` reads it as true");
            return Err(error.at_position(at as u64));
        }
        Ok(len)
    }
}

/// No early exit, so that the loop becomes vector code.
fn all_bools(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |seen, byte| seen | byte) <= 1
}

/// Declares a wrapper around `ticks: i64` with the proof, `PLAIN`, that it is plain.
macro_rules! tick_count {
    ($(#[$doc:meta])* pub struct $name:ident;) => {
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<U, const N: u32 = 1> {
            ticks: i64,
            unit: std::marker::PhantomData<fn() -> U>,
        }

        #[allow(unsafe_code)]
        impl<U, const N: u32> $name<U, N> {
            // SAFETY: the struct is declared just above.
            const PLAIN: $crate::sys::Plain<Self> = unsafe { $crate::sys::Plain::wrapping_i64() };
        }
    };
}
pub(crate) use tick_count;
