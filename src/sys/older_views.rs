//! Views of earlier versions of ndarray as views of ours, without a copy.

use ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, StrideShape};

/// A view that another version of ndarray has made.
pub(crate) trait OlderView {
    type Current;

    fn into_current(self) -> Self::Current;
}

/// ndarray makes a view only from strides that are not negative. This gives those, how far the item with
/// the lowest address lies from the first, and the axes to invert afterwards.
fn upwards(shape: &[usize], strides: &[isize]) -> (StrideShape<IxDyn>, isize, Vec<Axis>) {
    let inverted: Vec<Axis> =
        (0..shape.len()).filter(|&axis| strides[axis] < 0).map(Axis).collect();
    let reach = |&Axis(axis): &Axis| strides[axis] * (shape[axis] - 1) as isize;
    let mut lengths = IxDyn(shape);
    strides.iter().enumerate().for_each(|(axis, stride)| lengths[axis] = stride.unsigned_abs());
    (IxDyn(shape).strides(lengths), inverted.iter().map(reach).sum(), inverted)
}

macro_rules! older_views {
    ($ndarray:ident) => {
        older_views!($ndarray, ArrayView, ArrayViewD, as_ptr, &[]);
        older_views!($ndarray, ArrayViewMut, ArrayViewMutD, as_mut_ptr, &mut []);
    };
    ($ndarray:ident, $older:ident, $current:ident, $pointer:ident, $nothing:expr) => {
        impl<'a, A, D: $ndarray::Dimension> OlderView for $ndarray::$older<'a, A, D> {
            type Current = $current<'a, A>;

            #[allow(unused_mut)]
            fn into_current(mut self) -> $current<'a, A> {
                if self.is_empty() {
                    return $current::from_shape(self.shape(), $nothing).expect("it has no items");
                }
                let (shape, to_lowest, inverted) = upwards(self.shape(), self.strides());
                let lowest = self.$pointer().wrapping_offset(to_lowest);
                let mut view: $current<'a, A>;
                // SAFETY: it has the items of the old view, which it replaces for the same lifetime.
                unsafe { view = $current::from_shape_ptr(shape, lowest) };
                inverted.into_iter().for_each(|axis| view.invert_axis(axis));
                view
            }
        }
    };
}

#[cfg(feature = "ndarray-0_15")]
older_views!(ndarray_0_15);
#[cfg(feature = "ndarray-0_16")]
older_views!(ndarray_0_16);
