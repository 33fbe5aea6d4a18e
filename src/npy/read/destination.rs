//! The types that a read can fill.

use std::cell::RefMut;
use std::sync::{MutexGuard, RwLockWriteGuard};

use ndarray::{ArrayBase, ArrayRef, ArrayViewMutD, DataMut, Dimension};

/// What [`Dataset::read_into`](crate::Dataset::read_into) and its like can fill with elements of `A`: an
/// array or a mutable view, which may stand behind a reference, a box or a lock's guard.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no array of `{A}` to read into",
    note = "pass `&mut array`, or `&mut array.view_mut()`"
)]
pub trait Destination<A> {
    #[doc(hidden)]
    fn npy_view_mut(&mut self) -> ArrayViewMutD<'_, A>;
}

impl<A, D: Dimension> Destination<A> for ArrayRef<A, D> {
    fn npy_view_mut(&mut self) -> ArrayViewMutD<'_, A> {
        self.view_mut().into_dyn()
    }
}

impl<A, S: DataMut<Elem = A>, D: Dimension> Destination<A> for ArrayBase<S, D> {
    fn npy_view_mut(&mut self) -> ArrayViewMutD<'_, A> {
        self.view_mut().into_dyn()
    }
}

macro_rules! fill_through_pointer {
    ($($type:ty),*) => {$(
        impl<A, T: Destination<A> + ?Sized> Destination<A> for $type {
            fn npy_view_mut(&mut self) -> ArrayViewMutD<'_, A> {
                (**self).npy_view_mut()
            }
        }
    )*};
}
fill_through_pointer!(&mut T, Box<T>, RefMut<'_, T>, MutexGuard<'_, T>, RwLockWriteGuard<'_, T>);
