//! What the writers that take an array in parts have in common: the parts, and how they are stored.

use super::WriteNpyExt;
use crate::element::{Wire, WritableElement};
use crate::engine::WriteSettings;
use crate::engine::plan::{Cast, Plan};
use crate::error::{Result, error, shorten};
use crate::format::DType;
use crate::format::literal::Tuple;

/// A part of an array of `A`, for [`NpyAppender`](crate::NpyAppender) and the other writers that take
/// parts: an array, view, slice or `Vec` of `A`, or a single `A`. It cannot be implemented elsewhere.
pub trait Frame<A>: WriteNpyExt + sealed::MadeOf<A> {}

impl<A, T: WriteNpyExt + sealed::MadeOf<A> + ?Sized> Frame<A> for T {}

pub(crate) mod sealed {
    use std::ops::Deref;

    use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

    use crate::element::WritableElement;
    use crate::npy::{FlatArray, Row};

    #[diagnostic::on_unimplemented(message = "`{Self}` is no frame for an appender of `{A}`")]
    pub trait MadeOf<A> {}

    impl<A: WritableElement, D: Dimension> MadeOf<A> for ArrayRef<A, D> {}
    impl<A: WritableElement, S: Data<Elem = A>, D: Dimension> MadeOf<A> for ArrayBase<S, D> {}
    impl<A: WritableElement, V: Deref<Target = [A]>> MadeOf<A> for FlatArray<V> {}
    impl<R: Row> MadeOf<R::NpyElement> for [R] {}
    impl<A: WritableElement, const N: usize> MadeOf<A> for [A; N] {}
    impl<R: Row> MadeOf<R::NpyElement> for Vec<R> {}
    impl<A: WritableElement> MadeOf<A> for A {}
    impl MadeOf<String> for str {}
}

/// How parts with one element type are to be stored, decided before the first of them comes.
pub(crate) struct FrameFormat {
    wire: Wire,
    /// The dtype for a new file.
    dtype: DType,
    /// Whether that would change with the length of some text.
    lacks_width: bool,
    settings: WriteSettings,
}

impl FrameFormat {
    pub fn of<A: WritableElement>(given: Option<&WriteSettings>) -> Result<Self> {
        let mut settings = given.cloned().unwrap_or_default();
        if settings.dtype.is_none() {
            settings.rules.cast = Cast::Exact;
        }
        let form = A::npy_form();
        let (wire, own) = Wire::for_writing(&form, &[])?;
        let dtype = settings.dtype_for(&own);
        Plan::new(&wire.dtype, &dtype, &settings.rules, &wire.stated)?;
        let lacks_width =
            settings.dtype.is_none() && Wire::for_writing(&form, &vec![2; A::NPY_TEXTS])?.1 != own;
        Ok(Self { wire, dtype, lacks_width, settings })
    }

    /// `shape`, followed by the axes of an element that is itself an array.
    pub fn full_shape(&self, shape: &[usize]) -> Vec<usize> {
        [shape, &self.wire.inner].concat()
    }

    /// The dtype for a new file. `with_options` names the caller's call that takes a dtype.
    pub fn new_dtype(&self, with_options: &str) -> Result<DType> {
        if self.lacks_width {
            return Err(error!(
                DType,
                "text that is written in parts needs a stated width; give each text field a \
                 `#[npy(dtype = \"U16\")]`, or pass a dtype to `{with_options}`"
            ));
        }
        Ok(self.dtype.clone())
    }

    /// Fails unless the parts can go into an existing file of this dtype.
    pub fn check_dtype(&self, found: &DType, with_options: &str) -> Result<()> {
        let Self { wire, settings, dtype, .. } = self;
        let suits = match settings.dtype {
            // As text, because a header spells `bfloat16` as opaque bytes.
            Some(_) => found.to_string() == dtype.to_string(),
            None => Plan::new(&wire.dtype, found, &settings.rules, &wire.stated).is_ok(),
        };
        if suits {
            return Ok(());
        }
        let (found, wanted) = (shorten(found), shorten(dtype));
        Err(error!(
            DType,
            "found dtype {found}, wanted {wanted}; to convert, pass the file's dtype to `{with_options}`"
        ))
    }

    /// The settings that write each part as a file of this dtype and order needs it.
    pub fn into_settings(self, stored: &DType, fortran: bool) -> WriteSettings {
        let dtype = if self.settings.dtype.is_some() { self.dtype } else { stored.clone() };
        WriteSettings {
            dtype: Some(dtype),
            byte_order: None,
            fortran: Some(fortran),
            ..self.settings
        }
    }
}

/// The number of frames in a part of this `shape`, which must be one frame or a batch of them.
pub(crate) fn count_frames(
    shape: &[usize],
    frame_shape: &[usize],
    is_batch: bool,
) -> Result<usize> {
    match shape {
        [frames, frame @ ..] if is_batch && frame == frame_shape => Ok(*frames),
        frame if !is_batch && frame == frame_shape => Ok(1),
        _ => {
            let (what, other) = if is_batch {
                ("batch", "one frame goes to `push`")
            } else {
                ("frame", "a batch goes to `push_batch`")
            };
            let (shape, wanted) = (Tuple(shape), Tuple(frame_shape));
            Err(error!(
                Shape,
                "the {what} has shape {shape}, but the file's frames have {wanted}; {other}"
            ))
        }
    }
}
