//! Handing an array of elements to the engine to be written.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{ArrayViewD, Slice};

use super::{Encoder, Widths, Wire, WritableElement};
use crate::engine::{Items, Values};
use crate::error::Result;
use crate::format::{Header, index_at};
use crate::geometry::Region;
use crate::sys::{Buffer, Strided, StridedMut};

pub(crate) fn with_values<A: WritableElement>(
    array: ArrayViewD<'_, A>,
    consume: &mut dyn FnMut(Values<'_>) -> Result<()>,
) -> Result<()> {
    let mut longest = vec![0; A::NPY_TEXTS];
    if A::NPY_TEXTS != 0 {
        array.for_each(|value| {
            A::npy_measure(value, &mut Widths { longest: &mut longest, next: 0 })
        });
    }
    let (wire, stored) = Wire::for_writing(&A::npy_form(), &longest)?;
    let fortran =
        wire.inner.is_empty() && !array.is_standard_layout() && array.t().is_standard_layout();
    let header =
        Header::checked(wire.dtype.clone(), [array.shape(), &wire.inner].concat(), fortran)?;

    let encode = |region: &Region, fortran, out: &mut [u8]| match wire.inner.is_empty() {
        true => encode(&array, &wire, region, fortran, out),
        false => encode_arrays(&array, &wire, region, fortran, out),
    };
    let items = match A::NPY_PLAIN {
        Some(plain) => {
            Items::Plain(Strided::of_array(&array, plain, &wire.inner, wire.dtype.item_size()))
        }
        None => Items::Encoded(&encode),
    };
    let (header, stated) = (Cow::Borrowed(&header), wire.stated.clone());
    consume(Values { header, stored: Some(stored), stated, items })
}

/// Where each element is itself an array, `region` has its axes too, and may take only part of it.
fn encode_arrays<A: WritableElement>(
    array: &ArrayViewD<'_, A>,
    wire: &Wire,
    region: &Region,
    fortran: bool,
    out: &mut [u8],
) -> Result<()> {
    let (outer, inner) = region.split_at(array.ndim());
    let lens: Vec<usize> = outer.iter().map(Range::len).collect();
    let mut whole = Buffer::zeroed(lens.iter().product(), wire.size())?;
    encode(array, wire, outer, false, &mut whole)?;
    let size = wire.dtype.item_size();
    let within: Region = lens.iter().map(|&len| 0..len).chain(inner.iter().cloned()).collect();
    let part = Strided::contiguous(&whole, &[&lens[..], &wire.inner].concat(), size, false)
        .narrow(&within);
    StridedMut::contiguous(out, &part.layout().shape(), size, fortran).copy_from(&part);
    Ok(())
}

fn encode<A: WritableElement>(
    array: &ArrayViewD<'_, A>,
    wire: &Wire,
    region: &[Range<usize>],
    fortran: bool,
    out: &mut [u8],
) -> Result<()> {
    let part = array.slice_each_axis(|axis| Slice::from(region[axis.axis.index()].clone()));
    let size = if A::NPY_TEXTS == 0 { A::NPY_SIZE } else { wire.size() };
    let one = |(number, value): (usize, &A)| {
        let mut out = Encoder { bytes: &mut out[number * size..][..size], texts: &wire.texts };
        A::npy_encode(value, &mut out).map_err(|error| (number, size - out.bytes.len(), error))
    };
    let in_order = if fortran { part.t() } else { part.view() };
    let outcome = match in_order.as_slice() {
        Some(values) => values.iter().enumerate().try_for_each(one),
        None => in_order.iter().enumerate().try_for_each(one),
    };
    outcome.map_err(|(number, encoded, error)| {
        error.at_position(number as u64).locate(|number| {
            let within = index_at(number, part.shape(), fortran);
            let outer = within.iter().zip(region).map(|(index, range)| range.start + index);
            // The encoder stands just after the part that did not fit.
            let item = encoded.saturating_sub(1) / wire.dtype.item_size().max(1);
            outer.chain(index_at(item as u64, &wire.inner, false)).collect()
        })
    })
}
