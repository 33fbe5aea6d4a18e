//! Filling one file from many threads or processes.

use std::fmt;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use ndarray::{Order, SliceInfoElem};

use super::frames::{Frame, FrameFormat, FrameItem};
use super::growing_file::read_whole_header;
use super::{WriteOptions, zeroed::write_zeros};
use crate::engine::{Output, Selection, Values, WriteSettings, scatter};
use crate::error::{Error, Result, WriteNpyError, error};
use crate::format::Header;
use crate::format::literal::Tuple;
use crate::sys::{self, Existing, PendingFile};

/// Writes slices of an NPY file in place: NumPy's `open_memmap(path, "r+")[slice] = part`, without a
/// map and without `unsafe`.
///
/// Any number of threads and processes can write at once. No byte outside a slice is ever written,
/// so slices that do not overlap cannot undo each other. Each run of neighbouring items is one
/// write, so split the work along the first axis of a file in C order, and the last in Fortran order.
///
/// ```
/// use ndarray::{Array2, Order, s};
/// use ndnpy::SliceWriter;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("grid.npy");
///
/// let grid = SliceWriter::<i32>::create(&path, &[4, 3], Order::C)?;
/// std::thread::scope(|scope| {
///     let top = scope.spawn(|| grid.write_slice(s![..2, ..], &Array2::from_elem((2, 3), 1)));
///     grid.write_slice(s![2.., ..], &Array2::from_elem((2, 3), 2)).and(top.join().unwrap())
/// })?;
///
/// // Another process opens the file instead.
/// let grid = SliceWriter::<i32>::open(&path)?;
/// assert_eq!(grid.header().shape(), [4, 3]);
/// grid.write_slice(s![0, ..], &[0, 0, 0])?;
/// grid.sync()?;
/// assert_eq!(ndnpy::read_npy::<_, Array2<i32>>(&path)?.sum(), 15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SliceWriter<A> {
    file: SlicedFile,
    element: PhantomData<fn(&A)>,
}

/// All of a writer that does not depend on the element type.
struct SlicedFile {
    file: File,
    path: PathBuf,
    header: Header,
    data_offset: u64,
    settings: WriteSettings,
    /// The number of axes that belong to an element that is itself an array.
    element_axes: usize,
}

impl<A: FrameItem> SliceWriter<A> {
    /// Makes a file of zeros, replacing any at `path`. Others may [`open`](Self::open) it as soon as
    /// this returns. The zeros take no disk space where the file system allows.
    ///
    /// # Errors
    ///
    /// If the file cannot be made, or the shape overflows. Text needs a stated width.
    pub fn create<P: AsRef<Path>>(
        path: P,
        shape: &[usize],
        order: Order,
    ) -> Result<Self, WriteNpyError> {
        Self::create_with(path, shape, &WriteOptions::new().order(order))
    }

    /// As [`create`](Self::create), in the dtype, byte order and order of `options`, under their cast.
    ///
    /// ```
    /// use ndnpy::{Cast, SliceWriter, WriteOptions};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("small.npy");
    ///
    /// let as_f32 = WriteOptions::new().dtype("f4".parse()?).cast(Cast::Round);
    /// SliceWriter::<f64>::create_with(&path, &[3], &as_f32)?;
    /// SliceWriter::<f64>::open_with(&path, &as_f32)?.write_slice(ndarray::s![1..], &[0.1, 0.2])?;
    /// assert_eq!(ndnpy::read_npy::<_, Vec<f32>>(&path)?, [0.0, 0.1, 0.2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`create`](Self::create), and if no cast leads to the dtype.
    pub fn create_with<P: AsRef<Path>>(
        path: P,
        shape: &[usize],
        options: &WriteOptions,
    ) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), options, &|path, format| {
            SlicedFile::create(path, shape, format, options)
        })
    }

    /// Opens a file of any order, which NumPy may have written.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is damaged, or has another dtype.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, WriteNpyError> {
        Self::open_with(path, &WriteOptions::new())
    }

    /// As [`open`](Self::open), converting to the dtype of `options`, under their cast.
    /// [`create_with`](Self::create_with) has an example.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and if a stated dtype is not the file's.
    pub fn open_with<P: AsRef<Path>>(
        path: P,
        options: &WriteOptions,
    ) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), options, &SlicedFile::open)
    }

    fn start(
        path: &Path,
        options: &WriteOptions,
        start: &dyn Fn(&Path, FrameFormat) -> Result<SlicedFile>,
    ) -> Result<Self, WriteNpyError> {
        let file =
            FrameFormat::of::<A>(Some(&options.settings)).and_then(|format| start(path, format));
        Ok(Self {
            file: file.map_err(|error| WriteNpyError::from(error.at_path(path)))?,
            element: PhantomData,
        })
    }

    /// Writes `part` to a slice, given as ndarray's [`s!`](ndarray::s). Nothing is buffered.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape), before a byte changes, if the slice is out of
    /// range or has another shape than `part`. If a value does not fit or the disk fails, some of the
    /// slice may have been written.
    pub fn write_slice<T: Frame<A> + ?Sized>(
        &self,
        slice: impl AsRef<[SliceInfoElem]>,
        part: &T,
    ) -> Result<(), WriteNpyError> {
        let outcome = part.npy_values(&mut |values| self.file.write(slice.as_ref(), values));
        outcome.map_err(|error| self.file.report(error))
    }
}

impl<A> SliceWriter<A> {
    /// The dtype, shape and order of the file.
    pub fn header(&self) -> &Header {
        &self.file.header
    }

    /// Text that tells the file from any that takes its name later, for [`is_file`](Self::is_file).
    ///
    /// # Errors
    ///
    /// If the file system fails.
    pub fn file_id(&self) -> Result<String, WriteNpyError> {
        sys::file_id(&self.file.file).map_err(|error| self.file.report(error.into()))
    }

    /// Whether this is the file that has given `file_id`, in any process or on another machine, as far as
    /// the file system tells.
    ///
    /// # Errors
    ///
    /// If the file system fails.
    pub fn is_file(&self, file_id: &str) -> Result<bool, WriteNpyError> {
        Ok(sys::is_same_file(&self.file_id()?, file_id))
    }

    /// Waits until what has been written is on the disk. On a network file system, other machines
    /// may not see it before.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> Result<(), WriteNpyError> {
        let SlicedFile { file, path, .. } = &self.file;
        let synced = sys::disk::sync(file).and_then(|()| sys::disk::sync_name(file, path));
        synced.map_err(|error| self.file.report(error.into()))
    }
}

impl SlicedFile {
    fn create(
        path: &Path,
        shape: &[usize],
        format: FrameFormat,
        options: &WriteOptions,
    ) -> Result<Self> {
        let fortran = options.settings.fortran.unwrap_or(false);
        let header =
            Header::checked(format.new_dtype("create_with")?, format.full_shape(shape), fortran)?;
        let pending = PendingFile::create(path, Existing::Replace, options.wait)?;
        let Some(file) = pending.regular_file() else {
            return Err(error!(Io, "only a regular file can be written in slices"));
        };
        write_zeros(file, &header)?;
        let data_offset = header.encode()?.len() as u64;
        let sliced = Self::new(file.try_clone()?, path, header, data_offset, format)?;
        pending.publish().map(|()| sliced)
    }

    fn open(path: &Path, format: FrameFormat) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let (header, data_offset) = read_whole_header(&file)?;
        format.check_dtype(header.dtype(), "open_with")?;
        Self::new(file, path, header, data_offset, format)
    }

    fn new(
        file: File,
        path: &Path,
        header: Header,
        data_offset: u64,
        format: FrameFormat,
    ) -> Result<Self> {
        let element_axes = format.full_shape(&[]).len();
        let settings = format.into_settings(header.dtype(), header.fortran_order());
        Ok(Self {
            file,
            path: std::path::absolute(path)?,
            header,
            data_offset,
            settings,
            element_axes,
        })
    }

    fn write(&self, slice: &[SliceInfoElem], values: Values<'_>) -> Result<()> {
        let slice = [slice, &vec![SliceInfoElem::from(..); self.element_axes]].concat();
        let selection = Selection::whole(&self.header, self.data_offset).slice(&slice)?;
        let output = Output::new(values, &self.settings)?;
        if output.header.shape() != selection.shape() {
            let (found, wanted) = (output.header.shape(), selection.shape());
            return Err(error!(
                Shape,
                "the part has shape {}, but the slice has {}",
                Tuple(found),
                Tuple(&wanted)
            ));
        }
        let layout = selection.layout()?.clone().in_order(self.header.fortran_order());
        scatter(output, layout, &self.file)?;
        if sys::file::has_lost_name(&self.file, &self.path)? {
            return Err(error!(Io, "the file was deleted or replaced while it was open"));
        }
        Ok(())
    }

    fn report(&self, error: Error) -> WriteNpyError {
        WriteNpyError::from(error.at_path(&self.path))
    }
}

impl<A> fmt::Debug for SliceWriter<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("SliceWriter");
        out.field("path", &self.file.path).field("header", self.header()).finish_non_exhaustive()
    }
}
