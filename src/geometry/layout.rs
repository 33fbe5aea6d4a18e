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
    #[inline]
    pub fn contiguous(shape: &[usize], item_size: usize, fortran: bool) -> Self {
        let mut axes: Vec<Axis> = shape.iter().map(|&len| Axis { len, stride: 0 }).collect();
        let mut stride = item_size as i64;
        let place = |axis: &mut Axis| {
            axis.stride = stride;
            // Only an empty array can saturate, and its strides are never followed.
            stride = stride.saturating_mul(axis.len as i64);
        };
        if fortran {
            axes.iter_mut().for_each(place);
        } else {
            axes.iter_mut().rev().for_each(place);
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
    ///
    /// The axis `fixed` is sorted but neither flipped nor merged. Returns where it is afterwards.
    pub fn align(&mut self, other: &mut Self, fixed: Option<usize>) -> Option<usize> {
        struct Pair {
            own: Axis,
            other: Axis,
            is_fixed: bool,
        }
        assert!(self.axes.iter().map(|a| a.len).eq(other.axes.iter().map(|a| a.len)));
        let mut pairs: Vec<Pair> = (self.axes.drain(..).zip(other.axes.drain(..)).enumerate())
            .map(|(number, (own, other))| Pair { own, other, is_fixed: fixed == Some(number) })
            .filter(|pair| pair.is_fixed || pair.own.len != 1)
            .collect();
        for pair in pairs.iter_mut().filter(|pair| !pair.is_fixed && pair.own.stride < 0) {
            self.offset += pair.own.flip();
            other.offset += pair.other.flip();
        }
        pairs.sort_by_key(|pair| -pair.own.stride.abs());
        pairs.dedup_by(|inner, outer| {
            let merges = !(inner.is_fixed || outer.is_fixed)
                && outer.own.continues(inner.own)
                && outer.other.continues(inner.other);
            if merges {
                let len = outer.own.len * inner.own.len;
                (outer.own, outer.other) = (Axis { len, ..inner.own }, Axis { len, ..inner.other });
            }
            merges
        });
        self.axes.extend(pairs.iter().map(|pair| pair.own));
        other.axes.extend(pairs.iter().map(|pair| pair.other));
        pairs.iter().position(|pair| pair.is_fixed)
    }
}

impl Axis {
    /// Reverses the direction, and returns how far that moves the first item.
    fn flip(&mut self) -> i64 {
        let moved = self.stride * (self.len as i64 - 1);
        self.stride = -self.stride;
        moved
    }

    /// Whether one step along this axis lands where the axis `inner` ends.
    fn continues(self, inner: Self) -> bool {
        inner.stride.checked_mul(inner.len as i64) == Some(self.stride)
    }
}
