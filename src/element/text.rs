//! Text and bytes as elements.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::{Decoder, Element, Encoder, Form, Widths, WritableElement};
use crate::engine::plan::text;
use crate::error::Result;
use crate::format::Kind;
use crate::sys::out_of_memory;

/// A value of dtype `S` or `V`: NumPy's `np.bytes_` and `np.void`.
///
/// Read from `S`, it loses the zeros at its end, as in NumPy; read from `V`, it keeps every byte.
/// It is written as `S` unless a dtype is stated.
///
/// ```
/// use ndnpy::{ByteString, ReadNpyExt, WriteNpyExt};
///
/// let mut file = Vec::new();
/// ByteString::from("csr").write_npy(&mut file)?;
/// assert_eq!(*ByteString::read_npy(&file[..])?, *b"csr");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteString(Vec<u8>);

impl Deref for ByteString {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for ByteString {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl AsRef<[u8]> for ByteString {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for ByteString {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<&[u8]> for ByteString {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl<const N: usize> From<&[u8; N]> for ByteString {
    fn from(bytes: &[u8; N]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for ByteString {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<ByteString> for Vec<u8> {
    fn from(bytes: ByteString) -> Self {
        bytes.0
    }
}

impl fmt::Debug for ByteString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}

impl WritableElement for ByteString {
    const NPY_SIZE: usize = 0;
    const NPY_TEXTS: usize = 1;

    fn npy_form() -> Form {
        Form::Bytes
    }

    #[inline]
    fn npy_measure(bytes: &Self, widths: &mut Widths<'_>) {
        widths.update(bytes.len(), || bytes.len());
    }

    fn npy_encode(bytes: &Self, out: &mut Encoder<'_>) -> Result<()> {
        out.text(|_, value| text::pad(bytes, value))
    }
}

impl Element for ByteString {
    fn npy_decode(input: &mut Decoder<'_>) -> Result<Self> {
        input.text(|kind, value| {
            let value = if kind == Kind::Void { value } else { text::trim_padding(value) };
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(value.len()).map_err(|_| out_of_memory(value.len(), 1))?;
            bytes.extend_from_slice(value);
            Ok(Self(bytes))
        })
    }
}

macro_rules! writable_text {
    ($($type:ty),*) => {$(
        impl WritableElement for $type {
            const NPY_SIZE: usize = 0;
            const NPY_TEXTS: usize = 1;

            fn npy_form() -> Form {
                Form::Text
            }

            #[inline]
            fn npy_measure(string: &Self, widths: &mut Widths<'_>) {
                widths.update(string.len(), || string.chars().count());
            }

            fn npy_encode(string: &Self, out: &mut Encoder<'_>) -> Result<()> {
                out.text(|kind, value| match kind {
                    Kind::Text => text::encode(string, value),
                    _ => text::pad(string.as_bytes(), value),
                })
            }
        }
    )*};
}
writable_text!(String, &str);

impl Element for String {
    fn npy_decode(input: &mut Decoder<'_>) -> Result<Self> {
        input.text(text::decode)
    }
}
