//! Numbers and `bool` as elements.

use super::{Decoder, Element, Encoder, Form, ViewElement, WritableElement};
use crate::error::Result;
use crate::format::{DType, Kind};
use crate::sys::Plain;

/// Makes an element of a type whose memory is its wire form.
macro_rules! plain_element {
    ([$($generics:tt)*] $type:ty, $kind:expr, $plain:expr, $to_wire:expr, $from_wire:expr) => {
        impl<$($generics)*> WritableElement for $type {
            const NPY_SIZE: usize = size_of::<Self>();
            const NPY_PLAIN: Option<Plain<Self>> = Some($plain);

            #[inline]
            fn npy_form() -> Form {
                Form::Fixed(DType::of::<Self>())
            }

            #[inline(always)]
            fn npy_encode(value: &Self, out: &mut Encoder<'_>) -> Result<()> {
                out.number($to_wire(*value))
            }
        }

        impl<$($generics)*> Element for $type {
            #[inline(always)]
            fn npy_decode(input: &mut Decoder<'_>) -> Result<Self> {
                Ok($from_wire(input.number()))
            }
        }

        impl<$($generics)*> ViewElement for $type {
            const NPY_VIEW: (Plain<Self>, DType) = ($plain, DType::native($kind, size_of::<Self>()));
        }
    };
}
pub(super) use plain_element;

macro_rules! numbers {
    ($kind:ident: $($type:ty),*) => {$(
        plain_element!([] $type, Kind::$kind, Plain::NUMBER, Self::from, std::convert::identity::<Self>);
    )*};
}

numbers!(Int: i8, i16, i32, i64, isize);
numbers!(UInt: u8, u16, u32, u64, usize);
numbers!(Float: f32, f64);
#[cfg(feature = "num-complex-0_4")]
numbers!(Complex: num_complex::Complex<f32>, num_complex::Complex<f64>);
#[cfg(feature = "half")]
numbers!(Float: half::f16);
#[cfg(feature = "half")]
numbers!(BFloat16: half::bf16);

plain_element!([] bool, Kind::Bool, Plain::BOOL, u8::from, |byte: u8| byte != 0);
