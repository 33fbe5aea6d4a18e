//! Arrays that own a memory-mapped file.

// Only to pass the caller's promise on to `Mapping::new`; the unsafe operations are in `sys`.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use ndarray::{ArrayView, ArrayViewMut, Dimension, IntoDimension, Order, Shape};

use super::view::{check_header, locate, shape_of};
use super::write::write_zeros;
use crate::element::ViewElement;
use crate::engine::find_data;
use crate::error::{Result, ViewNpyError, WriteNpyError};
use crate::format::{DType, Header};
use crate::sys::map::{Mapped, Mapping};
use crate::sys::{Existing, PendingFile, Wait};

const CHECKED: &str = "the shape was checked when the file was mapped";

/// An NPY file, mapped read-only: NumPy's `np.load(path, mmap_mode="r")`.
///
/// ```
/// use ndarray::Ix2;
/// use ndnpy::MappedArray;
///
/// // SAFETY: nothing changes this file while we run.
/// let mapped = unsafe { MappedArray::<f32, Ix2>::open("fixtures/example.npy")? };
/// assert_eq!(mapped.view().dim(), (4, 3));
/// # Ok::<(), ndnpy::ViewNpyError>(())
/// ```
#[derive(Debug)]
pub struct MappedArray<A, D> {
    mapped: Mapped<A>,
    shape: Shape<D>,
}

/// An NPY file, mapped so that changes go to the file: NumPy's `np.lib.format.open_memmap`.
///
/// ```
/// use ndarray::Order;
/// use ndnpy::MappedArrayMut;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("grid.npy");
///
/// // SAFETY: the file is new, and nothing else knows of it.
/// let mut grid = unsafe { MappedArrayMut::<f32, _>::create(&path, (1000, 3), Order::C)? };
/// grid.view_mut().row_mut(7).fill(1.0);
/// grid.sync()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct MappedArrayMut<A, D>(MappedArray<A, D>);

impl<A: ViewElement, D: Dimension> MappedArray<A, D> {
    /// Maps the file at `path`.
    ///
    /// # Safety
    ///
    /// Nothing, in this process or another, may write to the file or shorten it while it is
    /// mapped. Rust assumes that borrowed values do not change, and touching a page that is gone
    /// kills the process. Saving to the same path with this crate is safe, since that makes a new
    /// file and leaves the mapped one alone; `np.save` writes in place, and is not.
    ///
    /// # Errors
    ///
    /// If the file cannot be mapped, and as [`ViewNpyExt::view_npy`](crate::ViewNpyExt::view_npy).
    pub unsafe fn open<P: AsRef<Path>>(path: P) -> Result<Self, ViewNpyError> {
        // SAFETY: the caller makes the same promise.
        unsafe { Self::map_path(path.as_ref(), false) }
    }

    /// The array.
    pub fn view(&self) -> ArrayView<'_, A, D> {
        ArrayView::from_shape(self.shape.clone(), self.mapped.elements()).expect(CHECKED)
    }

    /// # Safety
    ///
    /// As [`Mapping::new`].
    unsafe fn map_path(path: &Path, writable: bool) -> Result<Self, ViewNpyError> {
        let map = || {
            let file = File::options().read(true).write(writable).open(path)?;
            // SAFETY: the caller makes the same promise.
            Self::new(unsafe { Mapping::new(&file, writable) }?)
        };
        map().map_err(|error| ViewNpyError::from(error.at_path(path)))
    }

    fn new(mapping: Mapping) -> Result<Self> {
        let (header, data) = find_data(mapping.bytes())?;
        check_header::<A>(&header, D::NDIM)?;
        let shape = shape_of::<D>(&header);
        let mapped =
            mapping.into_elements(data, A::NPY_VIEW.0).map_err(|error| locate(error, &header))?;
        Ok(Self { mapped, shape })
    }
}

impl<A: ViewElement, D: Dimension> MappedArrayMut<A, D> {
    /// Maps the file at `path`: `mode="r+"`.
    ///
    /// # Safety
    ///
    /// As [`MappedArray::open`], and nothing else may map the file either.
    ///
    /// # Errors
    ///
    /// As [`MappedArray::open`].
    pub unsafe fn open<P: AsRef<Path>>(path: P) -> Result<Self, ViewNpyError> {
        // SAFETY: the caller makes the same promise.
        unsafe { MappedArray::map_path(path.as_ref(), true) }.map(Self)
    }

    /// Makes a file of zeros, replacing any at `path`, and maps it: `mode="w+"`.
    ///
    /// # Safety
    ///
    /// As [`open`](Self::open). The file takes disk space only as it is written, and writing to it
    /// when the disk is full kills the process.
    ///
    /// # Errors
    ///
    /// If the shape overflows, or the file cannot be made or mapped.
    pub unsafe fn create<P, Sh>(path: P, shape: Sh, order: Order) -> Result<Self, WriteNpyError>
    where
        P: AsRef<Path>,
        Sh: IntoDimension<Dim = D>,
    {
        let (path, shape) = (path.as_ref(), shape.into_dimension());
        let create = || {
            let axes = (0..shape.ndim()).map(|axis| shape[axis]).collect();
            let header = Header::checked(DType::of::<A>(), axes, order.is_column_major())?;
            let pending = PendingFile::create(path, Existing::Replace, Wait::default())?;
            write_zeros(pending.file(), &header)?;
            // SAFETY: the caller makes the same promise.
            let array = MappedArray::new(unsafe { Mapping::new(pending.file(), true) }?)?;
            pending.publish().map(|()| Self(array))
        };
        create().map_err(|error| WriteNpyError::from(error.at_path(path)))
    }

    /// The array.
    pub fn view(&self) -> ArrayView<'_, A, D> {
        self.0.view()
    }

    /// The array, to change. Other readers of the file see changes at once. The file's date need not
    /// change, so a [`Dataset`](crate::Dataset) that has it open cannot tell, and may mix old and new.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, A, D> {
        ArrayViewMut::from_shape(self.0.shape.clone(), self.0.mapped.elements_mut()).expect(CHECKED)
    }

    /// Waits until the changes are on the disk: NumPy's `memmap.flush`.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> io::Result<()> {
        self.0.mapped.sync()
    }
}
