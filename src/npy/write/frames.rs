//! What the writers that take an array in parts have in common: the parts, and how they are stored.

use super::WriteNpyExt;
use crate::element::Wire;
use crate::engine::WriteSettings;
use crate::engine::plan::{Cast, Plan};
use crate::error::{Result, error, shorten};
use crate::format::DType;
use crate::format::literal::Tuple;

/// A part of an array of `A`, for [`NpyAppender`](crate::NpyAppender) and the other writers that take
/// parts: an array, view, slice or `Vec` of `A`, or a single `A`. Where `A` is `AnyArray`, it is one of
/// those or an [`AnyView`](crate::AnyView). It cannot be implemented elsewhere.
pub trait Frame<A>: WriteNpyExt + sealed::MadeOf<A> {}

impl<A, T: WriteNpyExt + sealed::MadeOf<A> + ?Sized> Frame<A> for T {}

/// What an [`NpyAppender`](crate::NpyAppender) or a [`SliceWriter`](crate::SliceWriter) is made for: an
/// element type, or [`AnyArray`](crate::AnyArray) for a dtype that is known only at run time. That is the one in the
/// options, or else the file's.
///
/// ```
/// use ndnpy::{AnyArray, NpyAppender, WriteOptions};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("log.npy");
///
/// let options = WriteOptions::new().dtype("u1".parse()?);
/// let mut log = NpyAppender::<AnyArray>::open_or_create_with(&path, &[2], &options)?;
/// log.push(&AnyArray::new(&[1i64, 2])?)?;
/// assert_eq!(log.dtype().item_size(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait FrameItem: sealed::Item {}

impl<A: sealed::Item> FrameItem for A {}

pub(crate) mod sealed {
    use std::ops::Deref;

    use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

    use crate::element::{Form, WritableElement};
    use crate::npy::{AnyArray, AnyView, FlatArray, Row};

    pub trait Item {
        /// The form of the element type, and how many texts it has.
        fn npy_item() -> Option<(Form, usize)>;
    }

    impl<A: WritableElement> Item for A {
        fn npy_item() -> Option<(Form, usize)> {
            Some((A::npy_form(), A::NPY_TEXTS))
        }
    }

    impl Item for AnyArray {
        fn npy_item() -> Option<(Form, usize)> {
            None
        }
    }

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
    impl MadeOf<AnyArray> for AnyArray {}
    impl MadeOf<AnyArray> for AnyView<'_> {}
}

/// How parts with one element type are to be stored, decided before the first of them comes.
pub(crate) struct FrameFormat {
    /// `None` if each part tells its own dtype.
    wire: Option<Wire>,
    /// The dtype for a new file, if anything tells it.
    dtype: Option<DType>,
    /// Whether that would change with the length of some text.
    lacks_width: bool,
    settings: WriteSettings,
}

impl FrameFormat {
    pub fn of<A: FrameItem>(given: Option<&WriteSettings>) -> Result<Self> {
        let mut settings = given.cloned().unwrap_or_default();
        let Some((form, texts)) = A::npy_item() else {
            let dtype = settings.dtype.as_ref().map(|stated| settings.dtype_for(stated));
            dtype.iter().try_for_each(Plan::refuse_objects)?;
            return Ok(Self { wire: None, dtype, lacks_width: false, settings });
        };
        if settings.dtype.is_none() {
            settings.rules.cast = Cast::Exact;
        }
        let (wire, own) = Wire::for_writing(&form, &[])?;
        let dtype = settings.dtype_for(&own);
        Plan::new(&wire.dtype, &dtype, &settings.rules, &wire.stated)?;
        let lacks_width =
            settings.dtype.is_none() && Wire::for_writing(&form, &vec![2; texts])?.1 != own;
        Ok(Self { wire: Some(wire), dtype: Some(dtype), lacks_width, settings })
    }

    /// `shape`, followed by the axes of an element that is itself an array.
    pub fn full_shape(&self, shape: &[usize]) -> Vec<usize> {
        [shape, self.wire.as_ref().map_or(&[], |wire| &wire.inner)].concat()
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
        let unknown = || error!(DType, "a new file needs a dtype; pass one to `{with_options}`");
        self.dtype.clone().ok_or_else(unknown)
    }

    /// Fails unless the parts can go into an existing file of this dtype.
    pub fn check_dtype(&self, found: &DType, with_options: &str) -> Result<()> {
        let Self { wire, settings, dtype: Some(dtype), .. } = self else {
            return Plan::refuse_objects(found);
        };
        let suits = match wire.as_ref().filter(|_| settings.dtype.is_none()) {
            Some(wire) => Plan::new(&wire.dtype, found, &settings.rules, &wire.stated).is_ok(),
            // As text, because a header spells `bfloat16` as opaque bytes.
            None => found.to_string() == dtype.to_string(),
        };
        if suits {
            return Ok(());
        }
        let (found, wanted) = (shorten(found), shorten(dtype));
        let advice = format!("; to convert, pass the file's dtype to `{with_options}`");
        let advice = if wire.is_some() { &advice } else { "" };
        Err(error!(DType, "found dtype {found}, wanted {wanted}{advice}"))
    }

    /// The settings that write each part as a file of this dtype and order needs it.
    pub fn into_settings(self, stored: &DType, fortran: bool) -> WriteSettings {
        let stated = self.dtype.filter(|_| self.settings.dtype.is_some());
        WriteSettings {
            dtype: stated.or_else(|| Some(stored.clone())),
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
