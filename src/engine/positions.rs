//! Where the items that a read wants lie in a source.

use std::ops::Range;

use crate::geometry::{Axis, Layout};
use crate::sys::StridedMut;

/// A layout, along one axis of which the indices may come from a list.
#[derive(Clone, Debug)]
pub(super) struct Positions<'a> {
    /// With rows, their axis has the length of the list and the stride of one stored row.
    pub layout: Layout,
    pub rows: Option<Rows<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rows<'a> {
    pub axis: usize,
    pub indices: &'a [usize],
}

impl<'a> Positions<'a> {
    /// The items of `layout`, or only those in `rows` of its first axis.
    pub fn new(mut layout: Layout, rows: Option<&'a [usize]>) -> Self {
        let Some(indices) = rows else { return Self { layout, rows: None } };
        let first = &mut layout.axes[0];
        first.len = indices.len();
        let Some(step) = even_step(indices) else {
            return Self { layout, rows: Some(Rows { axis: 0, indices }) };
        };
        // Evenly spaced rows are a slice, which takes less work.
        layout.offset += indices.first().map_or(0, |&row| row as i64 * first.stride);
        first.stride *= step;
        Self { layout, rows: None }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.layout.shape()
    }

    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// The byte offset of the first item, if all follow it without gaps in C order.
    pub fn contiguous_start(&self, item_size: usize) -> Option<u64> {
        let is_contiguous = self.rows.is_none() && self.layout.is_contiguous(item_size, false);
        is_contiguous.then_some(self.layout.offset as u64)
    }

    /// Whether offsets never fall as the items are visited in C order.
    pub fn is_ascending(&self) -> bool {
        let Some(Rows { axis, indices }) = self.rows else { return self.layout.is_ascending() };
        self.layout.is_ascending()
            && self.layout.axes[axis].stride > 0
            && indices.is_sorted_by(|a, b| a < b)
    }

    /// How far from the first item the index `index` on `axis` leads.
    pub fn step(&self, axis: usize, index: usize) -> i64 {
        let index =
            self.rows.filter(|rows| rows.axis == axis).map_or(index, |rows| rows.indices[index]);
        index as i64 * self.layout.axes[axis].stride
    }

    /// The offset of the item that comes at `position` in C order.
    pub fn offset_of(&self, mut position: usize) -> u64 {
        let mut offset = self.layout.offset;
        for (number, axis) in self.layout.axes.iter().enumerate().rev() {
            offset += self.step(number, position % axis.len);
            position /= axis.len;
        }
        offset as u64
    }

    /// Just past the last byte of any item. There must be an item.
    pub fn end(&self, item_size: usize) -> u64 {
        let mut layout = self.layout.clone();
        if let Some(Rows { axis, indices }) = self.rows {
            layout.offset +=
                (0..indices.len()).map(|index| self.step(axis, index)).max().unwrap_or(0);
            layout.axes[axis] = Axis { len: 1, stride: 0 };
        }
        layout.span(item_size).end as u64
    }

    pub fn narrow(&self, region: &[Range<usize>]) -> Self {
        let Some(Rows { axis, indices }) = self.rows else {
            return Self { layout: self.layout.narrow(region), rows: None };
        };
        let indices = &indices[region[axis].clone()];
        let mut region = region.to_vec();
        region[axis] = 0..indices.len();
        Self { layout: self.layout.narrow(&region), rows: Some(Rows { axis, indices }) }
    }

    /// See [`Layout::in_order`].
    pub fn in_order(mut self, fortran: bool) -> Self {
        if let Some(rows) = self.rows.as_mut().filter(|_| fortran) {
            rows.axis = self.layout.axes.len() - 1 - rows.axis;
        }
        Self { layout: self.layout.in_order(fortran), ..self }
    }

    /// Puts the axes of this and of `to` in the order of the source. See [`Layout::align`].
    pub fn align(&mut self, to: &mut StridedMut<'_>) {
        let axis = to.align_to(&mut self.layout, self.rows.map(|rows| rows.axis));
        self.rows = self.rows.zip(axis).map(|(rows, axis)| Rows { axis, ..rows });
    }
}

/// The distance from each index to the next, if that is always the same and not zero.
fn even_step(indices: &[usize]) -> Option<i64> {
    let mut steps = indices.windows(2).map(|pair| pair[1] as i64 - pair[0] as i64);
    let first = steps.next().unwrap_or(1);
    (first != 0 && steps.all(|step| step == first)).then_some(first)
}
