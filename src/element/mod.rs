//! Rust types as dtypes.
//!
//! Between a Rust value and the stored bytes stands an intermediate form, called its *wire* form as
//! in serialisation libraries. It has native byte order, no padding, and the fields in the order of
//! the Rust type. The engine converts between the wire dtype and the stored dtype. A number already
//! has its wire form in memory; other types are decoded from it and encoded to it.

mod form;
mod number;
mod option;
mod read;
mod subarray;
mod text;
mod time;
pub mod units;
mod wire;
mod write;

pub use form::Form;
pub(crate) use form::Wire;
pub(crate) use read::{read_into, read_vec};
pub use text::ByteString;
pub use time::{DateTime64, TimeDelta64};
pub use wire::{Decoder, Encoder, Widths};
pub(crate) use write::{with_rows, with_values};

use crate::error::Result;
use crate::format::DType;
use crate::sys::Plain;

/// A type that arrays can be written from: every [`Element`], and `&str`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no NumPy dtype",
    label = "not an element type of ndnpy",
    note = "use a number, `bool`, `String`, `ByteString`, a time type, an array such as `[f32; 3]`, or a struct with `#[derive(Element)]`",
    note = "if this is a reference to an array, pass it without a second `&`"
)]
pub trait WritableElement: Sized + Send + Sync {
    /// The size of the wire form, not counting text.
    #[doc(hidden)]
    const NPY_SIZE: usize;

    /// How many of its parts are text or bytes, whose width is known only at run time.
    #[doc(hidden)]
    const NPY_TEXTS: usize = 0;

    /// Present if the type's memory is its wire form.
    #[doc(hidden)]
    const NPY_PLAIN: Option<Plain<Self>> = None;

    #[doc(hidden)]
    fn npy_form() -> Form;

    #[doc(hidden)]
    #[inline]
    fn npy_measure(_value: &Self, _widths: &mut Widths<'_>) {}

    #[doc(hidden)]
    fn npy_encode(value: &Self, out: &mut Encoder<'_>) -> Result<()>;
}

/// A type that arrays can be read as and written from: the Rust side of a NumPy dtype.
///
/// | Rust | NumPy |
/// |---|---|
/// | `bool`, `i8` to `i64`, `u8` to `u64`, `isize`, `usize`, `f32`, `f64` | the same |
/// | `Complex<f32>`, `Complex<f64>` | `complex64`, `complex128` |
/// | `half::f16`, `half::bf16` (feature `half`) | `float16`, `ml_dtypes.bfloat16` |
/// | `String` | `U`, and `S` that is UTF-8 |
/// | [`ByteString`] | `S`, `V` |
/// | [`DateTime64`], [`TimeDelta64`] | `datetime64`, `timedelta64` |
/// | `Option<T>` | `T`, where NaN, NaT or a missing value of pandas is `None` |
/// | `[T; N]` | a subarray, or the array's last axis |
/// | a struct with `#[derive(Element)]` (feature `derive`) | a record |
///
/// Implement it only by deriving: its items are hidden, and may change in any release.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no NumPy dtype",
    label = "not an element type of ndnpy",
    note = "use a number, `bool`, `String`, `ByteString`, a time type, an array such as `[f32; 3]`, or a struct with `#[derive(Element)]`",
    note = "for an object array, call `Dataset::unpickle` or `read_objects`"
)]
pub trait Element: WritableElement {
    #[doc(hidden)]
    fn npy_decode(input: &mut Decoder<'_>) -> Result<Self>;
}

/// An [`Element`] whose stored bytes can be used in place: numbers, `bool` and time values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be viewed in place",
    note = "only numbers, `bool` and time values can; use `read_npy` for other types"
)]
pub trait ViewElement: Element {
    #[doc(hidden)]
    const NPY_VIEW: (Plain<Self>, DType);
}

impl DType {
    /// The dtype of a number, `bool` or time type, in native byte order: NumPy's
    /// `np.dtype(np.float32)`.
    pub fn of<A: ViewElement>() -> Self {
        A::NPY_VIEW.1
    }
}
