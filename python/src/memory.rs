//! The memory of a NumPy array, as an array of bytes whose last axis runs over one item.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use ndnpy::ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, StrideShape};
use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;

/// While it lives, NumPy neither frees nor moves the array's memory.
pub struct Memory<'py> {
    /// Python may store its address, so it must not move.
    buffer: Box<ffi::Py_buffer>,
    attached: PhantomData<Python<'py>>,
}

impl<'py> Memory<'py> {
    pub fn of(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        Self::borrow(array, ffi::PyBUF_STRIDES)
    }

    /// No format is asked for, since NumPy has none for times. The caller knows the dtype.
    fn borrow(array: &Bound<'py, PyAny>, flags: std::ffi::c_int) -> PyResult<Self> {
        let mut buffer = Box::new(ffi::Py_buffer::new());
        // SAFETY: the thread is attached, and both pointers are valid.
        if unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), &mut *buffer, flags) } != 0 {
            return Err(PyErr::fetch(array.py()));
        }
        Ok(Self { buffer, attached: PhantomData })
    }

    /// Lets `fill` write all of a contiguous array that was just made, and that nothing else refers to.
    pub fn fill<T>(
        array: &Bound<'py, PyAny>,
        fill: impl FnOnce(ArrayViewMutD<'_, u8>) -> T,
    ) -> PyResult<T> {
        let memory = Self::borrow(array, ffi::PyBUF_WRITABLE | ffi::PyBUF_STRIDES)?;
        let (shape, _) = memory.axes();
        if shape.contains(&0) {
            return Ok(fill(ArrayViewMutD::from_shape(shape, &mut []).map_err(too_large)?));
        }
        let (layout, lowest) = memory.rising_layout();
        // SAFETY: these are the array's own bytes, its items are apart, and the caller has the only reference.
        Ok(fill(unsafe { ArrayViewMutD::from_shape_ptr(layout, lowest) }))
    }

    pub fn view(&self) -> PyResult<ArrayViewD<'_, u8>> {
        let (shape, strides) = self.axes();
        if shape.contains(&0) {
            return ArrayViewD::from_shape(shape, &[]).map_err(too_large);
        }
        let (layout, lowest) = self.rising_layout();
        // SAFETY: the memory lasts as long as `self`. As in NumPy's own calls that release the GIL, the
        // program must not write to an array while it is being saved.
        let mut view = unsafe { ArrayViewD::from_shape_ptr(layout, lowest) };
        (0..shape.len())
            .filter(|&axis| strides[axis] < 0)
            .for_each(|axis| view.invert_axis(Axis(axis)));
        Ok(view)
    }

    fn axes(&self) -> (Vec<usize>, Vec<isize>) {
        let ffi::Py_buffer { ndim, shape, strides, itemsize, .. } = *self.buffer;
        // SAFETY: with `PyBUF_STRIDES`, both lists have `ndim` entries.
        let axis = |number: usize| unsafe { (*shape.add(number) as usize, *strides.add(number)) };
        (0..ndim as usize).map(axis).chain([(itemsize as usize, 1)]).unzip()
    }

    /// ndarray starts from the lowest address, with no negative stride. The array must have some bytes.
    fn rising_layout(&self) -> (StrideShape<IxDyn>, *mut u8) {
        let (shape, strides) = self.axes();
        let below =
            shape.iter().zip(&strides).map(|(&len, &stride)| (len as isize - 1) * stride.min(0));
        let lowest = self.buffer.buf.cast::<u8>().wrapping_offset(below.sum());
        let steps: Vec<usize> = strides.iter().map(|stride| stride.unsigned_abs()).collect();
        (IxDyn(&shape).strides(IxDyn(&steps)), lowest)
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffer was filled, and `'py` shows that the thread is attached.
        unsafe { ffi::PyBuffer_Release(&mut *self.buffer) }
    }
}

fn too_large(error: ndnpy::ndarray::ShapeError) -> PyErr {
    PyValueError::new_err(error.to_string())
}
