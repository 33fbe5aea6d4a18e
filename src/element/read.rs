//! Reading a part as elements. Only the loop that decodes is compiled for each type.

use ndarray::{ArrayRef, Dimension};

use super::{Decoder, Element, Form, Wire};
use crate::engine::plan::{CastFailure, Plan};
use crate::engine::{Part, Receiver};
use crate::error::{Error, Result, error};
use crate::format::literal::Tuple;
use crate::sys::{Slots, StridedMut, build_vec, check_headroom};

/// How many bytes of an element were decoded, and why the last of them failed.
type Failure = (usize, Error);

/// A read that is ready to run: its element type and rank have been checked against the file.
struct Reading {
    wire: Wire,
    plan: Plan,
    /// With the axes of an element that is itself an array.
    full_shape: Vec<usize>,
}

impl Reading {
    /// Checks the dtype and then the rank.
    fn new(part: &mut Part<'_>, form: Form, ndim: Option<usize>) -> Result<Self> {
        let wire = Wire::for_reading(form, part.dtype(), part.settings)?;
        let plan = part.plan(&wire.dtype, &wire.stated)?;
        let full_shape = part.shape();
        if !wire.inner.is_empty() {
            let along_rows = part.rows.is_some() && full_shape.len() == wire.inner.len();
            if !full_shape.ends_with(&wire.inner) || along_rows {
                let (shape, inner) = (Tuple(&full_shape), Tuple(&wire.inner));
                return Err(error!(
                    DType,
                    "found shape {shape}, but the element type needs rows of {inner}"
                ));
            }
            part.fortran = false;
        }
        let reading = Self { wire, plan, full_shape };
        Part::check_rank(reading.shape(), ndim)?;
        Ok(reading)
    }

    fn shape(&self) -> &[usize] {
        &self.full_shape[..self.full_shape.len() - self.wire.inner.len()]
    }

    /// The most that one element's text can take on the heap.
    fn text_size<A: Element>(&self) -> usize {
        self.wire.size() - A::NPY_SIZE
    }

    /// Fails where the strings in a block of `items` might not get their memory.
    fn check_room_for_text<A: Element>(&self, items: usize) -> Result<()> {
        // What an allocator takes for even the shortest string.
        const MIN_ALLOCATION: usize = 32;
        if A::NPY_TEXTS == 0 {
            return Ok(());
        }
        let per_element = self.text_size::<A>() + A::NPY_TEXTS * MIN_ALLOCATION;
        let bytes_for = |elements: usize| elements.saturating_mul(per_element);
        check_headroom(
            bytes_for(items / self.wire.inner_len()),
            bytes_for(self.shape().iter().product()),
        )
    }

    /// The elements in a block of `items`.
    #[inline]
    fn decode<'a, A: Element>(
        &'a self,
        bytes: &'a [u8],
        items: usize,
    ) -> impl Iterator<Item = Result<A, Failure>> + 'a {
        let size = if A::NPY_TEXTS == 0 { A::NPY_SIZE } else { self.wire.size() };
        (0..items / self.wire.inner_len()).map(move |number| {
            let mut input =
                Decoder { bytes: &bytes[number * size..][..size], texts: &self.wire.texts };
            A::npy_decode(&mut input).map_err(|error| (size - input.bytes.len(), error))
        })
    }

    fn failure(&self, (number, (decoded, error)): (usize, Failure)) -> CastFailure {
        // The decoder stands just after the part that did not fit.
        let within = decoded.saturating_sub(1) / self.wire.dtype.item_size().max(1);
        CastFailure { item: number * self.wire.inner_len() + within, error }
    }
}

/// The elements in the order that `part.fortran` tells afterwards, and their shape.
pub(crate) fn read_vec<A: Element>(
    part: &mut Part<'_>,
    ndim: Option<usize>,
) -> Result<(Vec<A>, Vec<usize>)> {
    let mut reading = Reading::new(part, A::npy_form(), ndim)?;
    part.reserve(reading.shape(), size_of::<A>() + reading.text_size::<A>())?;
    let len = reading.shape().iter().product();
    let elements = match A::NPY_PLAIN {
        Some(plain) => plain
            .build(len, |bytes| part.read_contiguous(&reading.plan, &reading.full_shape, bytes)),
        None => build_vec(len, |slots| decode_into(part, &reading, slots)),
    }?;
    reading.full_shape.truncate(reading.shape().len());
    Ok((elements, reading.full_shape))
}

fn decode_into<A: Element>(
    part: &mut Part<'_>,
    reading: &Reading,
    mut slots: Slots<'_, A>,
) -> Result<()> {
    let wire = &reading.wire;
    if wire.inner_len() == 0 {
        let empty = || A::npy_decode(&mut Decoder { bytes: &[], texts: &wire.texts });
        return slots.extend(std::iter::repeat_with(empty)).map_err(|(_, error)| error);
    }
    part.read_blocks(&reading.plan, wire.inner.len(), false, &mut |items| {
        let mut slots = slots.split_off(items / wire.inner_len());
        Box::new(move |bytes, items| {
            reading.check_room_for_text::<A>(items)?;
            slots.extend(reading.decode(bytes, items)).map_err(|e| reading.failure(e))
        })
    })
}

pub(crate) fn read_into<A: Element, D: Dimension>(
    part: &mut Part<'_>,
    out: &mut ArrayRef<A, D>,
) -> Result<()> {
    // Elements that are decoded arrive one by one, best in the order of the file.
    part.fortran = !part.is_ascending();
    let reading = Reading::new(part, A::npy_form(), Some(out.ndim()))?;
    if reading.shape() != out.shape() {
        let (found, wanted) = (Tuple(reading.shape()), Tuple(out.shape()));
        return Err(error!(Shape, "found shape {found}, but the array to read into has {wanted}"));
    }
    part.reserve(reading.shape(), size_of::<A>() + reading.text_size::<A>())?;
    let wire = &reading.wire;
    let plain = A::NPY_PLAIN
        .and_then(|plain| StridedMut::of_array(out, plain, &wire.inner, wire.dtype.item_size()));
    if let Some(to) = plain {
        return part.read_into(&reading.plan, to);
    }
    let view = if part.fortran { out.view_mut().reversed_axes() } else { out.view_mut() };
    let (reading, mut places) = (&reading, Some(view.into_iter()));
    part.read_blocks(&reading.plan, wire.inner.len(), true, &mut |_| -> Receiver<'_> {
        let mut places = places.take().into_iter().flatten();
        Box::new(move |bytes, items| {
            reading.check_room_for_text::<A>(items)?;
            for ((number, element), place) in
                reading.decode(bytes, items).enumerate().zip(&mut places)
            {
                *place = element.map_err(|error| reading.failure((number, error)))?;
            }
            Ok(())
        })
    })
}
