//! Growing an NPY file one frame at a time.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use super::WriteOptions;
use super::frames::{Frame, FrameFormat, FrameItem};
use super::growing_file::GrowingFile;
use crate::engine::WriteSettings;
use crate::error::{Result, WriteNpyError, error};
use crate::format::DType;
use crate::format::literal::Tuple;
use crate::sys::{Existing, Wait};

/// Grows an NPY file along its first axis, one frame at a time. NumPy has no such call, but the
/// file is what `np.save(path, np.stack(frames))` would write.
///
/// The file is a valid array at every moment, and this crate's readers can watch it grow. If the
/// process is killed, `np.load` gives every frame that was flushed and nothing wrong, and opening it
/// again here goes on from there. While an appender has a file open, a second one is refused.
///
/// ```
/// use ndarray::{Array2, Array3};
/// use ndnpy::NpyAppender;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("log.npy");
///
/// let mut log = NpyAppender::<u32>::open_or_create(&path, &[37, 11])?;
/// log.push(&Array2::zeros((37, 11)))?;
/// log.push_batch(&Array3::ones((4, 37, 11)))?;
/// assert_eq!(log.len(), 5);
/// log.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Dropping it flushes too, but cannot report an error, and leaves the file its length.
pub struct NpyAppender<A> {
    file: GrowingFile,
    settings: WriteSettings,
    element: PhantomData<fn(&A)>,
}

/// Which of opening and creating a constructor allows.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Create,
    Open,
    Either,
}

impl<A: FrameItem> NpyAppender<A> {
    /// Makes a file without frames, replacing any at `path`. For single values, the frame shape
    /// is `&[]`.
    ///
    /// # Errors
    ///
    /// If the file cannot be made, or another appender has it open. Text needs a stated width: a
    /// `dtype` attribute, or [`open_or_create_with`](Self::open_or_create_with).
    pub fn create<P: AsRef<Path>>(path: P, frame_shape: &[usize]) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), Mode::Create, frame_shape, None)
    }

    /// Resumes a file, which NumPy may have written. It goes on after the last whole frame that the
    /// header counts and the file holds: after a power cut, the header may count more.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::DType`](crate::ErrorKind::DType) if the file has another dtype, and
    /// [`ErrorKind::NotAppendable`](crate::ErrorKind::NotAppendable) if it is damaged, in Fortran
    /// order or in use. The file is then left as it was.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), Mode::Open, &[], None)
    }

    /// As [`open`](Self::open), converting as [`open_or_create_with`](Self::open_or_create_with) does.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and if a stated dtype is not the file's.
    pub fn open_with<P: AsRef<Path>>(
        path: P,
        options: &WriteOptions,
    ) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), Mode::Open, &[], Some(options))
    }

    /// Resumes the file if there is one that is not empty, and otherwise creates it.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open) and [`create`](Self::create), and
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape) if the file's frames have another shape.
    pub fn open_or_create<P: AsRef<Path>>(
        path: P,
        frame_shape: &[usize],
    ) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), Mode::Either, frame_shape, None)
    }

    /// As [`open_or_create`](Self::open_or_create), storing frames in the dtype and byte order of
    /// `options`, under their cast. The order is always C.
    ///
    /// # Errors
    ///
    /// As [`open_or_create`](Self::open_or_create), and if a stated dtype is not the file's.
    pub fn open_or_create_with<P: AsRef<Path>>(
        path: P,
        frame_shape: &[usize],
        options: &WriteOptions,
    ) -> Result<Self, WriteNpyError> {
        Self::start(path.as_ref(), Mode::Either, frame_shape, Some(options))
    }

    fn start(
        path: &Path,
        mode: Mode,
        frame_shape: &[usize],
        options: Option<&WriteOptions>,
    ) -> Result<Self, WriteNpyError> {
        let wait = options.map_or(Wait::default(), |options| options.wait);
        let started = FrameFormat::of::<A>(options.map(|options| &options.settings))
            .and_then(|format| start(path, mode, frame_shape, format, wait));
        let (file, settings) = started.map_err(|error| WriteNpyError::from(error.at_path(path)))?;
        Ok(Self { file, settings, element: PhantomData })
    }

    /// Adds one frame. Small ones wait in a buffer until it is full or flushed.
    ///
    /// # Errors
    ///
    /// If the shape is not the file's, a value does not fit, an old file's header has no room for
    /// the count, or the disk fails. The appender is then as it was.
    pub fn push<T: Frame<A> + ?Sized>(&mut self, frame: &T) -> Result<(), WriteNpyError> {
        let outcome = frame.npy_values(&mut |values| self.file.push(values, false, &self.settings));
        self.report(outcome)
    }

    /// Adds all the frames along the first axis of `batch`, or none of them.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_batch<T: Frame<A> + ?Sized>(&mut self, batch: &T) -> Result<(), WriteNpyError> {
        let outcome = batch.npy_values(&mut |values| self.file.push(values, true, &self.settings));
        self.report(outcome)
    }
}

impl<A> NpyAppender<A> {
    /// The number of frames, flushed or not, with those that the file already had.
    pub fn len(&self) -> usize {
        self.file.len
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The dtype of the file.
    pub fn dtype(&self) -> &DType {
        self.file.dtype()
    }

    /// The shape of the file without its first axis.
    pub fn frame_shape(&self) -> &[usize] {
        self.file.frame_shape()
    }

    /// Keeps only the first `len` frames, and flushes: back to a checkpoint. If the process is killed
    /// meanwhile, the file has the frames from before or those from after.
    ///
    /// The file keeps its length until [`finish`](Self::finish), since a shorter one would kill a
    /// process that has the dropped frames mapped. This call waits for the disk, and so does each
    /// flush until the new frames have covered the old, so that a power cut cannot mix the two.
    /// [`WriteOptions::sync`] turns that off.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("loss.npy");
    /// let mut log = ndnpy::NpyAppender::<f32>::create(&path, &[])?;
    /// log.push_batch(&[0.9, 0.5, f32::NAN][..])?;
    /// log.truncate(2)?;
    /// assert_eq!(ndnpy::read_npy::<_, Vec<f32>>(&path)?, [0.9, 0.5]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape) if there are fewer frames than `len`, which
    /// means that the file is older than the checkpoint; otherwise as [`flush`](Self::flush).
    pub fn truncate(&mut self, len: usize) -> Result<(), WriteNpyError> {
        let outcome = self.file.truncate(len);
        self.report(outcome)
    }

    /// Makes every frame so far visible to readers, and safe if the process dies.
    ///
    /// # Errors
    ///
    /// If the disk fails; the frames are kept, and the call can be repeated. On Unix, also if the
    /// file has been deleted or replaced.
    pub fn flush(&mut self) -> Result<(), WriteNpyError> {
        let outcome = self.file.flush();
        self.report(outcome)
    }

    /// Flushes, and waits until the frames are on the disk. For a file that `np.load` takes after
    /// any power cut, call this in place of every [`flush`](Self::flush), and before the first frame
    /// and [`finish`](Self::finish).
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&mut self) -> Result<(), WriteNpyError> {
        let outcome = self.file.sync();
        self.report(outcome)
    }

    /// Flushes, cuts off whatever follows the last frame, and closes the file.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn finish(mut self) -> Result<(), WriteNpyError> {
        let outcome = self.file.finish();
        self.report(outcome)
    }

    fn report(&self, outcome: Result<()>) -> Result<(), WriteNpyError> {
        outcome.map_err(|error| WriteNpyError::from(error.at_path(&self.file.path)))
    }
}

fn start(
    path: &Path,
    mode: Mode,
    frame_shape: &[usize],
    format: FrameFormat,
    wait: Wait,
) -> Result<(GrowingFile, WriteSettings)> {
    const WITH_OPTIONS: &str = "open_or_create_with";
    let frame_shape = format.full_shape(frame_shape);
    let create = match mode {
        Mode::Create => Some(Existing::Replace),
        Mode::Open => None,
        Mode::Either => GrowingFile::creation_mode(path),
    };
    let mut file = if let Some(existing) = create {
        GrowingFile::create(path, format.new_dtype(WITH_OPTIONS)?, &frame_shape, existing, wait)?
    } else {
        let file = GrowingFile::open(path, wait)?;
        format.check_dtype(file.dtype(), WITH_OPTIONS)?;
        if mode == Mode::Either && file.frame_shape() != frame_shape {
            let (found, wanted) = (Tuple(file.frame_shape()), Tuple(&frame_shape));
            return Err(error!(Shape, "found frames of shape {found}, wanted {wanted}"));
        }
        file
    };
    file.flush()?;
    let settings = format.into_settings(file.dtype(), false);
    Ok((file, settings))
}

impl<A> Drop for NpyAppender<A> {
    fn drop(&mut self) {
        let _ = self.file.flush();
    }
}

impl<A> fmt::Debug for NpyAppender<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpyAppender")
            .field("path", &self.file.path)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
