//! The arrays of ndarray 0.16 and 0.15, wherever those of our own version can stand. A read moves its
//! `Vec` into the older type, and everything else goes through a view.

use std::io::Write;

use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::element::{Element, ViewElement, WritableElement, read_vec, with_values};
use crate::engine::{Part, Values, find_data};
use crate::error::{Result, ViewNpyError, WriteNpyError, error};
use crate::npy::read::read_each_row;
use crate::npy::write::frames::sealed::MadeOf;
use crate::npy::write::rows::axes_or_none;
use crate::npy::{
    AnyArray, Destination, FromNpy, Row, ViewMutNpyExt, ViewNpyExt, WriteNpyExt, WriteOptions,
    viewed_elements, viewed_elements_mut,
};
use crate::sys::older_views::OlderView;

macro_rules! support {
    ($module:ident, $ndarray:ident) => {
        mod $module {
            use $ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, DataOwned, Dimension};
            use $ndarray::{Shape, ShapeBuilder, ShapeError};

            use super::*;

            /// `lens` must have the rank of `D`.
            fn shape<D: Dimension>(lens: &[usize], fortran: bool) -> Shape<D> {
                let mut dimension = D::zeros(lens.len());
                lens.iter().enumerate().for_each(|(axis, &len)| dimension[axis] = len);
                dimension.set_f(fortran)
            }

            fn refused(error: ShapeError) -> crate::Error {
                error!(Header, "ndarray refuses the shape: {error}")
            }

            impl<A: Element, S: DataOwned<Elem = A>, D: Dimension> FromNpy for ArrayBase<S, D> {
                fn from_part(part: &mut Part<'_>) -> Result<Self> {
                    let (elements, lens) = read_vec(part, D::NDIM)?;
                    Self::from_shape_vec(shape(&lens, part.fortran), elements).map_err(refused)
                }
            }

            impl<A: Element, S: DataOwned<Elem = A>, D: Dimension> FromNpy for Vec<ArrayBase<S, D>> {
                fn from_part(part: &mut Part<'_>) -> Result<Self> {
                    read_each_row(part, D::NDIM, |row, lens| {
                        ArrayBase::from_shape_vec(shape(lens, false), row).map_err(refused)
                    })
                }
            }

            impl<'a, A: ViewElement, D: Dimension> ViewNpyExt<'a> for ArrayView<'a, A, D> {
                fn view_npy(buf: &'a [u8]) -> Result<Self, ViewNpyError> {
                    let (header, data) = find_data(buf)?;
                    let elements = viewed_elements(&header, D::NDIM, &buf[data])?;
                    Ok(Self::from_shape(shape(header.shape(), header.fortran_order()), elements).map_err(refused)?)
                }
            }

            impl<'a, A: ViewElement, D: Dimension> ViewMutNpyExt<'a> for ArrayViewMut<'a, A, D> {
                fn view_mut_npy(buf: &'a mut [u8]) -> Result<Self, ViewNpyError> {
                    let (header, data) = find_data(buf)?;
                    let elements = viewed_elements_mut(&header, D::NDIM, &mut buf[data])?;
                    Ok(Self::from_shape(shape(header.shape(), header.fortran_order()), elements).map_err(refused)?)
                }
            }

            impl<A, S: DataMut<Elem = A>, D: Dimension> Destination<A> for ArrayBase<S, D> {
                fn npy_view_mut(&mut self) -> ArrayViewMutD<'_, A> {
                    self.view_mut().into_current()
                }
            }

            support!(@written ArrayBase<S, D>, &ArrayBase<S, D>, Box<ArrayBase<S, D>>);

            impl<A: WritableElement, S: Data<Elem = A>, D: Dimension> MadeOf<A> for ArrayBase<S, D> {}

            impl<A: WritableElement, S: Data<Elem = A>, D: Dimension> TryFrom<ArrayBase<S, D>> for AnyArray {
                type Error = WriteNpyError;

                fn try_from(array: ArrayBase<S, D>) -> Result<Self, WriteNpyError> {
                    Self::new(&array)
                }
            }

            #[cfg(feature = "pickle")]
            crate::pickle::from_arrays!($ndarray);
            #[cfg(feature = "npz")]
            impl<S: DataOwned, D> crate::npz::PartsOf<ArrayBase<S, D>> for (S, D) {}
            #[cfg(feature = "npz")]
            crate::structs::read_as_array! {
                [A: Element, S: DataOwned<Elem = A>, D: Dimension] ArrayBase<S, D>;
            }
        }
    };
    (@written $($type:ty),*) => {$(
        impl<A: WritableElement, S: Data<Elem = A>, D: Dimension> WriteNpyExt for $type {
            fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                WriteOptions::new().write(writer, self)
            }

            fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
                with_values(self.view().into_current(), consume)
            }
        }

        impl<A: WritableElement, S: Data<Elem = A> + Sync, D: Dimension> Row for $type {
            type NpyElement = A;
            const NPY_AXES: usize = axes_or_none(D::NDIM);

            fn npy_view(&self) -> ArrayViewD<'_, A> {
                self.view().into_current()
            }
        }

        #[cfg(feature = "npz")]
        crate::structs::write_as_array! {
            [A: WritableElement, S: Data<Elem = A>, D: Dimension] $type;
        }
    )*};
}

#[cfg(feature = "ndarray-0_15")]
support!(v0_15, ndarray_0_15);
#[cfg(feature = "ndarray-0_16")]
support!(v0_16, ndarray_0_16);
