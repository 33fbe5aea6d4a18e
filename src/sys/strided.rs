//! Views of N-d arrays whose items are just bytes, so that the code on them is compiled once.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use ndarray::{ArrayRef, Dimension};

use super::Plain;
use super::copy::copy_items;
use crate::geometry::{Axis, Grid, Layout, Region};

/// Every item that `layout` reaches from `base` is initialised and borrowed for `'a`.
#[derive(Clone, Debug)]
pub(crate) struct Strided<'a> {
    base: *const u8,
    layout: Layout,
    item_size: usize,
    borrow: PhantomData<&'a [u8]>,
}

/// As [`Strided`], and the items are borrowed exclusively, do not overlap, and may hold any bytes.
#[derive(Debug)]
pub(crate) struct StridedMut<'a> {
    base: *mut u8,
    layout: Layout,
    item_size: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: this is a `&[u8]` with gaps.
unsafe impl Sync for Strided<'_> {}
// SAFETY: this is a `&mut [u8]` with gaps.
unsafe impl Send for StridedMut<'_> {}

/// The layout of `array` in bytes, with the axes of an element that is itself an array at the end.
fn layout_of<A>(shape: &[usize], strides: &[isize], inner: &[usize], item_size: usize) -> Layout {
    let inner = Layout::contiguous(inner, item_size, false);
    assert_eq!(inner.count().checked_mul(item_size), Some(size_of::<A>()));
    let outer = shape.iter().zip(strides).map(|(&len, &stride)| {
        // An axis that is never stepped along may have any stride.
        Axis { len, stride: (stride as i64).wrapping_mul(size_of::<A>() as i64) }
    });
    Layout { offset: 0, axes: outer.chain(inner.axes).collect() }
}

/// The layout of bytes without its last axis, if that runs over the adjacent bytes of one item.
fn without_last_axis(mut bytes: Layout, item_size: usize) -> Option<Layout> {
    let is_empty = bytes.count() == 0;
    let last = bytes.axes.pop()?;
    (last.len == item_size && (last.stride == 1 || item_size == 1 || is_empty)).then_some(bytes)
}

impl<'a> Strided<'a> {
    /// Takes single bytes along the last axis for one item.
    pub fn group_last_axis(self, item_size: usize) -> Option<Self> {
        assert_eq!(self.item_size, 1);
        Some(Self { layout: without_last_axis(self.layout, item_size)?, item_size, ..self })
    }

    pub fn new(bytes: &'a [u8], layout: Layout, item_size: usize) -> Self {
        if layout.count() != 0 {
            // In `i128`, so that no layout can pass by overflowing.
            let (mut low, mut high) = (i128::from(layout.offset), i128::from(layout.offset));
            for axis in &layout.axes {
                let reach = i128::from(axis.stride) * (axis.len as i128 - 1);
                low = low.saturating_add(reach.min(0));
                high = high.saturating_add(reach.max(0));
            }
            assert!(low >= 0 && high <= bytes.len() as i128 - item_size as i128);
        }
        Self { base: bytes.as_ptr(), layout, item_size, borrow: PhantomData }
    }

    pub fn contiguous(bytes: &'a [u8], shape: &[usize], item_size: usize, fortran: bool) -> Self {
        Self::new(bytes, Layout::contiguous(shape, item_size, fortran), item_size)
    }

    /// Each element counts as `inner` axes of items.
    pub fn of_array<A, D: Dimension>(
        array: &'a ArrayRef<A, D>,
        _: Plain<A>,
        inner: &[usize],
        item_size: usize,
    ) -> Self {
        let layout = layout_of::<A>(array.shape(), array.strides(), inner, item_size);
        Self { base: array.as_ptr().cast(), layout, item_size, borrow: PhantomData }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn in_order(self, fortran: bool) -> Self {
        Self { layout: self.layout.in_order(fortran), ..self }
    }

    pub fn narrow(&self, region: &[Range<usize>]) -> Self {
        Self { layout: self.layout.narrow(region), ..*self }
    }

    /// The items in C order, if they lie side by side.
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        match contiguous_len(&self.layout, self.item_size)? {
            0 => Some(&[]),
            // SAFETY: the items are borrowed for `'a`, and they cover exactly these bytes.
            len => Some(unsafe {
                slice::from_raw_parts(self.base.offset(self.layout.offset as isize), len)
            }),
        }
    }
}

impl<'a> StridedMut<'a> {
    pub fn contiguous(
        bytes: &'a mut [u8],
        shape: &[usize],
        item_size: usize,
        fortran: bool,
    ) -> Self {
        let layout = Layout::contiguous(shape, item_size, fortran);
        assert_eq!(layout.count().checked_mul(item_size), Some(bytes.len()));
        Self { base: bytes.as_mut_ptr(), layout, item_size, borrow: PhantomData }
    }

    /// The bytes at `within` of each of the first `count` records.
    pub fn column(
        records: &'a mut [u8],
        count: usize,
        record_size: usize,
        within: Range<usize>,
    ) -> Self {
        let fits = count.checked_mul(record_size).is_some_and(|len| len <= records.len());
        assert!(fits && within.end <= record_size);
        let axes = vec![Axis { len: count, stride: record_size as i64 }];
        let layout = Layout { offset: within.start as i64, axes };
        Self { base: records.as_mut_ptr(), layout, item_size: within.len(), borrow: PhantomData }
    }

    /// `None` for `bool`s, which must not hold every byte, even for a moment.
    pub fn of_array<A, D: Dimension>(
        array: &'a mut ArrayRef<A, D>,
        plain: Plain<A>,
        inner: &[usize],
        item_size: usize,
    ) -> Option<Self> {
        let layout = layout_of::<A>(array.shape(), array.strides(), inner, item_size);
        let base = array.as_mut_ptr().cast();
        (!plain.bools).then_some(Self { base, layout, item_size, borrow: PhantomData })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// See [`Strided::group_last_axis`].
    pub fn group_last_axis(self, item_size: usize) -> Option<Self> {
        assert_eq!(self.item_size, 1);
        Some(Self { layout: without_last_axis(self.layout, item_size)?, item_size, ..self })
    }

    /// See [`Layout::align`].
    pub fn align_to(&mut self, lead: &mut Layout, fixed: Option<usize>) -> Option<usize> {
        lead.align(&mut self.layout, fixed)
    }

    pub fn narrow(&mut self, region: &[Range<usize>]) -> StridedMut<'_> {
        StridedMut { layout: self.layout.narrow(region), borrow: PhantomData, ..*self }
    }

    /// Splits this into the tiles of `grid`, which can go to different threads.
    pub fn tiles(self, grid: Grid) -> impl Iterator<Item = (Region, StridedMut<'a>)> + Send {
        assert_eq!(grid.shape(), self.layout.shape());
        grid.regions().map(move |region| {
            // Each region comes once and they are disjoint, so each item has one borrower.
            let whole = &self;
            let tile = StridedMut { layout: whole.layout.narrow(&region), ..*whole };
            (region, tile)
        })
    }

    /// The items in C order, if they lie side by side.
    pub fn as_bytes(&mut self) -> Option<&mut [u8]> {
        match contiguous_len(&self.layout, self.item_size)? {
            0 => Some(&mut []),
            // SAFETY: the items are ours alone, and they cover exactly these bytes.
            len => Some(unsafe {
                slice::from_raw_parts_mut(self.base.offset(self.layout.offset as isize), len)
            }),
        }
    }

    pub fn copy_from(&mut self, from: &Strided<'_>) {
        assert_eq!(self.item_size, from.item_size);
        if self.item_size == 0 || self.layout.count() == 0 {
            return;
        }
        let (mut to_layout, mut from_layout) = (self.layout.clone(), from.layout.clone());
        to_layout.align(&mut from_layout, None);
        // SAFETY: `align` checked that the shapes are equal, and keeps both layouts on their own
        // items, which cannot overlap since ours are borrowed exclusively.
        unsafe { copy_items(from.base, &from_layout, self.base, &to_layout, self.item_size) }
    }
}

fn contiguous_len(layout: &Layout, item_size: usize) -> Option<usize> {
    layout.is_contiguous(item_size, false).then(|| layout.count() * item_size)
}
