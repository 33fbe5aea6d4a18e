//! Handing an array of elements to the engine to be written.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{ArrayViewD, Slice};

use super::{Encoder, Widths, Wire, WritableElement};
use crate::engine::{Items, Values};
use crate::error::Result;
use crate::format::{DType, Header, index_at};
use crate::geometry::Region;
use crate::sys::{Buffer, Strided, StridedMut};

pub(crate) fn with_values<A: WritableElement>(
    array: ArrayViewD<'_, A>,
    consume: &mut dyn FnMut(Values<'_>) -> Result<()>,
) -> Result<()> {
    let (wire, stored) = wire_for([array.view()].into_iter())?;
    let fortran =
        wire.inner.is_empty() && !array.is_standard_layout() && array.t().is_standard_layout();
    let header =
        Header::checked(wire.dtype.clone(), [array.shape(), &wire.inner].concat(), fortran)?;

    let encode =
        |region: &Region, fortran, out: &mut [u8]| fill(&array, &wire, region, fortran, out);
    let items = match A::NPY_PLAIN {
        Some(plain) => {
            Items::Plain(Strided::of_array(&array, plain, &wire.inner, wire.dtype.item_size()))
        }
        None => Items::Encoded(&encode),
    };
    let (header, stated) = (Cow::Borrowed(&header), wire.stated.clone());
    consume(Values { header, stored: Some(stored), stated, items })
}

/// As [`with_values`], for `len` arrays of `row_shape` that are stacked without being copied first.
pub(crate) fn with_rows<'a, A: WritableElement + 'a>(
    len: usize,
    row_shape: &[usize],
    row: &(dyn Fn(usize) -> ArrayViewD<'a, A> + Sync),
    consume: &mut dyn FnMut(Values<'_>) -> Result<()>,
) -> Result<()> {
    let (wire, stored) = wire_for((0..len).map(row))?;
    let header =
        Header::checked(wire.dtype.clone(), [&[len], row_shape, &wire.inner].concat(), false)?;
    let in_c_order = |region: &Region, out: &mut [u8]| -> Result<()> {
        let (numbers, within) = (region[0].clone(), &region[1..]);
        let places = out.chunks_mut((out.len() / numbers.len().max(1)).max(1));
        numbers.zip(places).try_for_each(|(number, out)| {
            fill(&row(number), &wire, within, false, out).map_err(|error| error.in_row(number))
        })
    };
    let encode = |region: &Region, fortran: bool, out: &mut [u8]| {
        if !fortran {
            return in_c_order(region, out);
        }
        let mut rows = Buffer::zeroed(out.len(), 1)?;
        in_c_order(region, &mut rows)?;
        let (shape, size) = (Vec::from_iter(region.iter().map(Range::len)), wire.dtype.item_size());
        StridedMut::contiguous(out, &shape, size, true)
            .copy_from(&Strided::contiguous(&rows, &shape, size, false));
        Ok(())
    };
    let (header, stated) = (Cow::Borrowed(&header), wire.stated.clone());
    consume(Values { header, stored: Some(stored), stated, items: Items::Encoded(&encode) })
}

/// The wire form and the dtype to store, with room for the longest text in `arrays`.
fn wire_for<'a, A: WritableElement + 'a>(
    arrays: impl Iterator<Item = ArrayViewD<'a, A>>,
) -> Result<(Wire, DType)> {
    let mut longest = vec![0; A::NPY_TEXTS];
    if A::NPY_TEXTS != 0 {
        for array in arrays {
            array.for_each(|value| {
                A::npy_measure(value, &mut Widths { longest: &mut longest, next: 0 })
            });
        }
    }
    Wire::for_writing(&A::npy_form(), &longest)
}

/// Fills `out` with the wire form of a region of `array`.
fn fill<A: WritableElement>(
    array: &ArrayViewD<'_, A>,
    wire: &Wire,
    region: &[Range<usize>],
    fortran: bool,
    out: &mut [u8],
) -> Result<()> {
    let size = wire.dtype.item_size();
    match A::NPY_PLAIN {
        Some(plain) => {
            let part = Strided::of_array(array, plain, &wire.inner, size).narrow(region);
            StridedMut::contiguous(out, &part.layout().shape(), size, fortran).copy_from(&part);
            Ok(())
        }
        None if wire.inner.is_empty() => encode(array, wire, region, fortran, out),
        None => encode_arrays(array, wire, region, fortran, out),
    }
}

/// Where each element is itself an array, `region` has its axes too, and may take only part of it.
fn encode_arrays<A: WritableElement>(
    array: &ArrayViewD<'_, A>,
    wire: &Wire,
    region: &[Range<usize>],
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
