//! Where the items of an N-d array lie among bytes.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axis {
    pub len: usize,
    /// In bytes. Not `isize`, because a file may be larger than the address space.
    pub stride: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    /// The byte offset of the item whose indices are all zero.
    pub offset: i64,
    pub axes: Vec<Axis>,
}

impl Layout {
    /// Items side by side from offset zero, in C or Fortran order.
    pub fn contiguous(shape: &[usize], item_size: usize, fortran: bool) -> Self {
        let mut axes: Vec<Axis> = shape.iter().map(|&len| Axis { len, stride: 0 }).collect();
        let mut stride = item_size as i64;
        let place = |axis: &mut Axis| {
            axis.stride = stride;
            // Only an empty array can saturate, and its strides are never followed.
            stride = stride.saturating_mul(axis.len as i64);
        };
        match fortran {
            true => axes.iter_mut().for_each(place),
            false => axes.iter_mut().rev().for_each(place),
        }
        Self { offset: 0, axes }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    /// The number of items.
    pub fn count(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.len))
    }

    /// Whether the items lie side by side in this order, by NumPy's rule.
    pub fn is_contiguous(&self, item_size: usize, fortran: bool) -> bool {
        let mut stride = item_size as i64;
        let follows = |axis: &Axis| {
            let follows = axis.len == 1 || axis.stride == stride;
            stride = stride.saturating_mul(axis.len as i64);
            follows
        };
        self.count() == 0
            || match fortran {
                true => self.axes.iter().all(follows),
                false => self.axes.iter().rev().all(follows),
            }
    }

    /// Whether offsets never fall as the items are visited in C order.
    pub fn is_ascending(&self) -> bool {
        let moving = self.axes.iter().filter(|axis| axis.len > 1).map(|axis| axis.stride);
        moving.chain([0]).is_sorted_by(|outer, inner| outer >= inner)
    }

    /// From the lowest byte of any item to just past the highest. There must be an item.
    pub fn span(&self, item_size: usize) -> Range<i64> {
        let mut span = self.offset..self.offset + item_size as i64;
        for axis in &self.axes {
            let reach = axis.stride * (axis.len as i64 - 1);
            span.start += reach.min(0);
            span.end += reach.max(0);
        }
        span
    }

    /// The offset of the item that comes at `position` in C order.
    pub fn offset_of(&self, mut position: usize) -> i64 {
        self.axes.iter().rev().fold(self.offset, |offset, axis| {
            let index = position % axis.len;
            position /= axis.len;
            offset + index as i64 * axis.stride
        })
    }

    pub fn narrow(&self, region: &[Range<usize>]) -> Self {
        assert_eq!(region.len(), self.axes.len());
        let mut part = self.clone();
        for (axis, range) in part.axes.iter_mut().zip(region) {
            assert!(range.start <= range.end && range.end <= axis.len);
            part.offset += range.start as i64 * axis.stride;
            axis.len = range.len();
        }
        part
    }

    /// With the axes reversed if `fortran`, so that C order on the result is the order asked for.
    pub fn in_order(mut self, fortran: bool) -> Self {
        if fortran {
            self.axes.reverse();
        }
        self
    }

    /// Flips, sorts and merges the axes of two layouts of one non-empty shape, so that C order
    /// walks `self` upwards in runs as long as possible. Items stay paired as they were.
    pub fn align(&mut self, other: &mut Self) {
        assert!(self.axes.iter().map(|a| a.len).eq(other.axes.iter().map(|a| a.len)));
        let pairs = self.axes.drain(..).zip(other.axes.drain(..));
        let mut pairs: Vec<(Axis, Axis)> = pairs.filter(|(axis, _)| axis.len != 1).collect();
        for (lead, follow) in pairs.iter_mut().filter(|(lead, _)| lead.stride < 0) {
            for (offset, axis) in [(&mut self.offset, lead), (&mut other.offset, follow)] {
                *offset += axis.stride * (axis.len as i64 - 1);
                axis.stride = -axis.stride;
            }
        }
        pairs.sort_by_key(|(lead, _)| -lead.stride);
        let continues = |outer: &Axis, inner: &Axis| {
            inner.stride.checked_mul(inner.len as i64) == Some(outer.stride)
        };
        pairs.dedup_by(|inner, outer| {
            let merge = continues(&outer.0, &inner.0) && continues(&outer.1, &inner.1);
            if merge {
                let len = outer.0.len * inner.0.len;
                *outer = (Axis { len, ..inner.0 }, Axis { len, ..inner.1 });
            }
            merge
        });
        for (lead, follow) in pairs {
            self.axes.push(lead);
            other.axes.push(follow);
        }
    }
}
