//! Writing a whole array in one call, and the types that can be written.

use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayRef, Data, Dimension, aview0};

use super::{Row, WriteOptions};
use crate::element::{WritableElement, with_values};
use crate::engine::{Items, Values, find_data};
use crate::error::{Result, WriteNpyError};
use crate::npy::AnyArray;
use crate::sys::{Existing, Strided};

/// Saves an array as an NPY file, with the same bytes as NumPy's `np.save(path, array)`. No
/// extension is added to the path.
///
/// The save is all or nothing: whatever goes wrong, a file that had the name stays whole. So that this
/// holds through a power cut, a save that replaces a file waits for the disk. [`WriteOptions`] changes
/// that, or stores another dtype or order.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.npy");
/// ndnpy::write_npy(&path, &ndarray::array![[1.0, 2.0], [3.0, 4.0]])?;
/// ndnpy::write_npy(&path, &vec!["cat", "dog"])?;
/// ndnpy::write_npy(&path, &0.01)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the file cannot be written, is read-only, or no file can be made in its folder; or if a value
/// does not fit a stated dtype.
pub fn write_npy<P, T>(path: P, array: &T) -> Result<(), WriteNpyError>
where
    P: AsRef<Path>,
    T: WriteNpyExt + ?Sized,
{
    WriteOptions::new().save(path, array)
}

/// As [`write_npy`], but never replaces a file: `np.save(open(path, "xb"), array)`.
///
/// # Errors
///
/// As [`write_npy`], and [`WriteNpyError::Io`] of kind `AlreadyExists` if the name is taken.
pub fn create_new_npy<P, T>(path: P, array: &T) -> Result<(), WriteNpyError>
where
    P: AsRef<Path>,
    T: WriteNpyExt + ?Sized,
{
    WriteOptions::new()
        .save_as(path.as_ref(), Existing::Refuse, &|consume| array.npy_values(consume))
}

/// Writes a value to a stream in NPY format: NumPy's `np.save(file, array)`.
///
/// Arrays and views with any strides can be written; slices and `Vec`s become 1-d arrays, or
/// stack their [rows](Row), and a single element or a `str` becomes a 0-d one. An array may stand behind `&`, `Box`, `Rc` or `Arc`.
/// A type of your own may implement this by calling
/// one of those. Its output is then held in memory on the way to a path or an archive.
///
/// ```
/// use ndnpy::WriteNpyExt;
///
/// let mut bytes = Vec::new();
/// ndarray::array![[1u8, 2], [3, 4]].t().write_npy(&mut bytes)?;
/// assert!(bytes.starts_with(b"\x93NUMPY") && bytes.ends_with(&[1, 2, 3, 4]));
/// # Ok::<(), ndnpy::WriteNpyError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as an NPY file",
    note = "use an array, a slice, a `Vec`, a single element or `AnyArray`; a struct needs `#[derive(Element)]`",
    label = "its elements must be `ndnpy::Element`, so a type parameter for them needs that bound",
    note = "for an array of ndarray 0.16 or 0.15, enable the feature `ndarray-0_16` or `ndarray-0_15`"
)]
pub trait WriteNpyExt {
    /// Writes the header and the data, and flushes. `writer` needs no buffering.
    ///
    /// # Errors
    ///
    /// If the writer fails, or a value does not fit a stated dtype.
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError>;

    #[doc(hidden)]
    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        let mut bytes = Vec::new();
        self.write_npy(&mut bytes).map_err(crate::Error::from)?;
        let (header, data) = find_data(&bytes)?;
        let (data, size) = (&bytes[data], header.dtype().item_size());
        let items = Strided::contiguous(data, header.shape(), size, header.fortran_order());
        consume(Values::unchanged(&header, Items::Plain(items)))
    }
}

/// Implements the trait for a type, given how to see it as an ndarray view.
macro_rules! write_as_view {
    ($([$($generics:tt)*] $type:ty: $view:expr;)*) => {$(
        impl<$($generics)*> WriteNpyExt for $type {
            fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                WriteOptions::new().write(writer, self)
            }

            fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
                with_values($view(&self).into_dyn(), consume)
            }
        }
    )*};
}

write_as_view! {
    [A: WritableElement, D: Dimension] ArrayRef<A, D>: ArrayRef::view;
    [A: WritableElement, S: Data<Elem = A>, D: Dimension] ArrayBase<S, D>: ArrayRef::<A, D>::view;
    [A: WritableElement] A: aview0::<A>;
    [] str: aview0::<&str>;
}

macro_rules! write_as_rows {
    ($($type:ty),*) => {$(
        impl<R: Row> WriteNpyExt for $type {
            fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                WriteOptions::new().write(writer, self)
            }

            fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
                R::npy_stack(self, consume)
            }
        }
    )*};
}
write_as_rows!([R], Vec<R>, &[R], Box<[R]>, &Vec<R>);

// An array of elements is an element itself, so only these two remain.
macro_rules! write_as_slice {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<A: WritableElement, const N: usize, $($generics)*> WriteNpyExt for $type {
            fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                self[..].write_npy(writer)
            }

            fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
                self[..].npy_values(consume)
            }
        }
    )*};
}
write_as_slice! {
    [] [Vec<A>; N];
    [S: Data<Elem = A> + Sync, D: Dimension] [ArrayBase<S, D>; N];
}

/// Implements the trait for a pointer, by that of what it points to.
macro_rules! write_through_pointer {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> WriteNpyExt for $type {
            fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                (**self).write_npy(writer)
            }

            fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
                (**self).npy_values(consume)
            }
        }
    )*};
}

// A program may have impls of its own for `&Mine` and `Box<Mine>`, so those two name their targets.
write_through_pointer! {
    [T: WriteNpyExt + ?Sized] Rc<T>;
    [T: WriteNpyExt + ?Sized] Arc<T>;
    [A: WritableElement, D: Dimension] &ArrayRef<A, D>;
    [A: WritableElement, S: Data<Elem = A>, D: Dimension] &ArrayBase<S, D>;
    [A: WritableElement, S: Data<Elem = A>, D: Dimension] Box<ArrayBase<S, D>>;
    [] &AnyArray;
    [] Box<AnyArray>;
    [] Box<str>;
}
