//! Rust arrays as subarrays.

use super::{Decoder, Element, Encoder, Form, Widths, WritableElement};
use crate::error::Result;
use crate::sys::Plain;

// All the items of an array have the same text widths, so the list of text parts is rewound for each.

impl<A: WritableElement, const N: usize> WritableElement for [A; N] {
    const NPY_SIZE: usize = A::NPY_SIZE * N;
    const NPY_TEXTS: usize = A::NPY_TEXTS;
    const NPY_PLAIN: Option<Plain<Self>> = match A::NPY_PLAIN {
        Some(plain) => Some(plain.array()),
        None => None,
    };

    fn npy_form() -> Form {
        Form::Array(Box::new(A::npy_form()), N)
    }

    #[inline]
    fn npy_measure(items: &Self, widths: &mut Widths<'_>) {
        let first = widths.next;
        for item in items {
            widths.next = first;
            A::npy_measure(item, widths);
        }
        widths.next = first + A::NPY_TEXTS;
    }

    #[inline]
    fn npy_encode(items: &Self, out: &mut Encoder<'_>) -> Result<()> {
        let texts = out.texts;
        for item in items {
            out.texts = texts;
            A::npy_encode(item, out)?;
        }
        out.texts = &texts[A::NPY_TEXTS..];
        Ok(())
    }
}

impl<A: Element, const N: usize> Element for [A; N] {
    #[inline]
    fn npy_decode(input: &mut Decoder<'_>) -> Result<Self> {
        let texts = input.texts;
        let mut first_error = None;
        let items: [Option<A>; N] = std::array::from_fn(|_| {
            input.texts = texts;
            // After an error the cursor may be in the middle of an item, so nothing more is decoded.
            let item = first_error.is_none().then(|| A::npy_decode(input))?;
            item.map_err(|error| first_error = Some(error)).ok()
        });
        input.texts = &texts[A::NPY_TEXTS..];
        first_error.map_or_else(|| Ok(items.map(|item| item.expect("no item failed"))), Err)
    }
}
