//! Which items of a stored array a read wants.

use ndarray::SliceInfoElem;

use super::plan::Plan;
use crate::error::{Result, error, list_names, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Field, Header, check_shape};
use crate::geometry::{Axis, Layout};

/// Items of one dtype, by their offsets in the source.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selection {
    pub dtype: DType,
    layout: Layout,
    /// The dtype of the whole array, if it holds an object anywhere. The data is then one pickle,
    /// and `layout` gives a shape but no true offsets, even for a field that is a number.
    pickled: Option<DType>,
}

impl Selection {
    #[inline]
    pub fn whole(header: &Header, data_offset: u64) -> Self {
        let dtype = header.dtype().clone();
        let layout = Layout::contiguous(header.shape(), dtype.item_size(), header.fortran_order());
        let pickled = dtype.has_objects().then(|| dtype.clone());
        Self { dtype, layout: Layout { offset: data_offset as i64, ..layout }, pickled }
    }

    /// The same items, in an array whose objects have become cells of a fixed width.
    pub fn unpickled(self) -> Self {
        Self { pickled: None, ..self }
    }

    /// Where the items lie. This is the only way to their offsets, and it fails for pickled data.
    #[inline]
    pub fn layout(&self) -> Result<&Layout> {
        self.pickled.as_ref().map_or(Ok(()), Plan::refuse_objects)?;
        Ok(&self.layout)
    }

    pub fn shape(&self) -> Vec<usize> {
        self.layout.shape()
    }

    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// Whether the source has the items in this order.
    pub fn is_ascending(&self, fortran: bool) -> bool {
        self.layout.clone().in_order(fortran).is_ascending()
    }

    fn with(&self, dtype: &DType, layout: Layout) -> Self {
        Self { dtype: dtype.clone(), layout, pickled: self.pickled.clone() }
    }

    /// One field of each record. As in NumPy, the axes of a subarray join the shape.
    pub fn field(&self, name: &str) -> Result<Self> {
        let Some(field) = self.dtype.field(name) else {
            return Err(match self.dtype.fields() {
                [] => {
                    error!(DType, "no field {name:?}: the dtype {} has none", shorten(&self.dtype))
                }
                fields => {
                    let names = list_names(fields.iter().map(Field::name));
                    error!(DType, "no field {name:?}; the fields are {names}")
                }
            });
        };
        let (item, axes) = field.dtype().base();
        let mut layout = self.layout.clone();
        layout.offset = layout.offset.saturating_add(field.offset() as i64);
        layout.axes.extend(Layout::contiguous(&axes, item.item_size(), false).axes);
        check_shape(&layout.shape(), item.item_size())?;
        Ok(self.with(item, layout))
    }

    /// Slices as ndarray does, but gives an error where that panics.
    pub fn slice(&self, slice: &[SliceInfoElem]) -> Result<Self> {
        let given = slice.iter().filter(|elem| !elem.is_new_axis()).count();
        if given != self.layout.axes.len() {
            let shape = self.layout.shape();
            return Err(error!(
                Slice,
                "the slice has {given} axes, but the shape {} has {}; write `..` for a whole axis",
                Tuple(&shape),
                shape.len()
            ));
        }
        let mut layout = Layout { offset: self.layout.offset, axes: Vec::new() };
        let mut number = 0;
        for &elem in slice {
            let (start, end, step) = match elem {
                SliceInfoElem::Slice { start, end, step } => (start, end, step),
                SliceInfoElem::Index(index) => (index, None, 1),
                SliceInfoElem::NewAxis => {
                    layout.axes.push(Axis { len: 1, stride: 0 });
                    continue;
                }
            };
            let Axis { len, stride } = self.layout.axes[number];
            let outside =
                || error!(Slice, "{elem} is out of range for axis {number}, of length {len}");
            let resolve = |index: isize| {
                let index =
                    if index < 0 { len.checked_add_signed(index) } else { Some(index as usize) };
                index
                    .filter(|&index| index < len + usize::from(elem.is_slice()))
                    .ok_or_else(outside)
            };
            let (start, end) = (resolve(start)?, end.map_or(Ok(len), resolve)?);
            if step == 0 {
                return Err(error!(Slice, "the step on axis {number} is zero"));
            }
            let count = end.saturating_sub(start).div_ceil(step.unsigned_abs());
            if count != 0 {
                let first = if step < 0 { end - 1 } else { start };
                layout.offset = layout.offset.saturating_add(stride.saturating_mul(first as i64));
            }
            if elem.is_slice() {
                let stride = if count > 1 { stride.saturating_mul(step as i64) } else { 0 };
                layout.axes.push(Axis { len: count, stride });
            }
            number += 1;
        }
        check_shape(&layout.shape(), self.dtype.item_size())?;
        Ok(self.with(&self.dtype, layout))
    }

    pub fn narrow(&self, region: &[std::ops::Range<usize>]) -> Self {
        self.with(&self.dtype, self.layout.narrow(region))
    }

    /// The length of the first axis, for a read that goes along it.
    pub fn row_count(&self) -> Result<usize> {
        let first = self.layout.axes.first();
        first
            .map(|axis| axis.len)
            .ok_or_else(|| error!(Slice, "a 0-d array has no rows; use `read`"))
    }

    /// An array whose row `i` is the `width` rows that start at `i`. There must be that many.
    pub fn windows(&self, width: usize) -> Self {
        let mut layout = self.layout.clone();
        let Axis { len, stride } = layout.axes[0];
        layout.axes.splice(..1, [len - width + 1, width].map(|len| Axis { len, stride }));
        self.with(&self.dtype, layout)
    }

    /// Whether each row ends before the next begins, as in C order.
    pub fn rows_follow_each_other(&self) -> bool {
        let Some((first, rest)) = self.layout.axes.split_first() else { return true };
        let lies_within_a_row = |axis: &Axis| axis.len <= 1 || axis.stride.abs() <= first.stride;
        first.len <= 1 || (first.stride >= 0 && rest.iter().all(lies_within_a_row))
    }
}
