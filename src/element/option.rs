//! `Option` as an element. Its wire form is a flag and then the value, which the engine sets and obeys.

use super::{Decoder, Element, Encoder, Form, Widths, WritableElement};
use crate::error::Result;

impl<A: WritableElement> WritableElement for Option<A> {
    const NPY_SIZE: usize = 1 + A::NPY_SIZE;
    const NPY_TEXTS: usize = A::NPY_TEXTS;

    fn npy_form() -> Form {
        Form::Optional(Box::new(A::npy_form()))
    }

    #[inline]
    fn npy_measure(option: &Self, widths: &mut Widths<'_>) {
        match option {
            Some(value) => A::npy_measure(value, widths),
            None => widths.next += A::NPY_TEXTS,
        }
    }

    #[inline]
    fn npy_encode(option: &Self, out: &mut Encoder<'_>) -> Result<()> {
        out.number(u8::from(option.is_none()))?;
        match option {
            Some(value) => A::npy_encode(value, out),
            None => {
                out.zeros(A::NPY_SIZE, A::NPY_TEXTS);
                Ok(())
            }
        }
    }
}

impl<A: Element> Element for Option<A> {
    #[inline]
    fn npy_decode(input: &mut Decoder<'_>) -> Result<Self> {
        if input.number::<u8>() == 0 {
            return A::npy_decode(input).map(Some);
        }
        input.skip(A::NPY_SIZE, A::NPY_TEXTS);
        Ok(None)
    }
}
