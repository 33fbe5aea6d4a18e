//! Packing bits into bytes, from the low end, as deflate does.

/// The end of a stream that is being written.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits {
    /// The whole bytes so far.
    len: usize,
    pending: u64,
    pending_len: u32,
}

impl Bits {
    /// Makes sure that `out` has room for `bytes` more.
    pub fn reserve<'a>(&self, bytes: usize, out: &'a mut Vec<u8>) -> &'a mut [u8] {
        out.resize(out.len().max(self.len + bytes + 16), 0);
        out
    }

    /// At most 56 bits may be added between two stores.
    #[inline(always)]
    pub fn add(&mut self, bits: u64, len: u32) {
        self.pending |= bits.wrapping_shl(self.pending_len);
        self.pending_len += len;
    }

    #[inline(always)]
    pub fn store(&mut self, out: &mut [u8]) {
        out[self.len..self.len + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += (self.pending_len / 8) as usize;
        self.pending >>= self.pending_len & 56;
        self.pending_len %= 8;
    }

    /// Goes on with a writer for many codes, which must take less than `N` bytes. `out` must have room for
    /// eight more than that, and all bits so far must have been stored.
    #[inline(always)]
    pub fn stretch<const N: usize>(self, out: &mut [u8]) -> Stretch<'_, N> {
        Stretch {
            out: &mut out[self.len..][..N + 8],
            start: self.len,
            pending: self.pending,
            position: self.pending_len,
        }
    }

    /// Ends on a whole byte with an empty stored block, and returns the stream's length.
    pub fn finish(mut self, out: &mut Vec<u8>) -> usize {
        self.pending_len = (self.pending_len + 3).next_multiple_of(8) + 16;
        self.add(0xffff, 16);
        let out = self.reserve(8, out);
        self.store(out);
        self.len
    }
}

/// One count of bits says where the next go. With a power of two for `N`, no store needs a check.
pub(super) struct Stretch<'a, const N: usize> {
    out: &'a mut [u8],
    start: usize,
    pending: u64,
    position: u32,
}

impl<const N: usize> Stretch<'_, N> {
    /// Adds and stores at most 56 bits.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, len: u32) {
        let word = self.pending | bits << (self.position % 8);
        self.out[self.position as usize / 8 % N..][..8].copy_from_slice(&word.to_le_bytes());
        self.pending = word >> ((self.position % 8 + len) & 56);
        self.position += len;
    }

    #[inline(always)]
    pub fn end(self) -> Bits {
        Bits {
            len: self.start + self.position as usize / 8,
            pending: self.pending,
            pending_len: self.position % 8,
        }
    }
}
