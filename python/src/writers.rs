//! The writers that take an array in parts.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use ndnpy::{AnyArray, Cast, Error, ErrorKind, NpyAppender, Order, WriteNpyError, WriteOptions};
use pyo3::prelude::*;

use crate::arrays::{self, Values};
use crate::calls::{Result, run};
use crate::dataset::{Take, slice_of};

fn options(descr: Option<&str>) -> Result<WriteOptions> {
    let dtype = descr.map(str::parse).transpose()?;
    Ok(dtype.into_iter().fold(WriteOptions::new().cast(Cast::Round), WriteOptions::dtype))
}

#[pyclass(frozen)]
pub struct SliceWriter(ndnpy::SliceWriter<AnyArray>);

#[pymethods]
impl SliceWriter {
    #[staticmethod]
    fn create(
        py: Python<'_>,
        path: PathBuf,
        descr: &str,
        shape: Vec<usize>,
        fortran: bool,
    ) -> Result<Self> {
        let options = options(Some(descr))?.order(Order::column_major(fortran));
        run(py, || ndnpy::SliceWriter::create_with(path, &shape, &options)).map(Self)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, descr: &str) -> Result<Self> {
        let options = options(Some(descr))?;
        run(py, || ndnpy::SliceWriter::open_with(path, &options)).map(Self)
    }

    fn file_id(&self) -> Result<String> {
        Ok(self.0.file_id()?)
    }

    fn is_file(&self, file_id: &str) -> Result<bool> {
        Ok(self.0.is_file(file_id)?)
    }

    fn write(&self, py: Python<'_>, takes: Vec<Take>, values: &Values) -> Result<()> {
        values.with_view(py, |view| run(py, || self.0.write_slice(slice_of(&takes), view)))
    }

    fn sync(&self, py: Python<'_>) -> Result<()> {
        run(py, || self.0.sync())
    }
}

type Log = NpyAppender<AnyArray>;

#[pyclass(frozen)]
pub struct Appender {
    /// `None` once closed.
    log: Mutex<Option<Log>>,
    /// A forked child has a copy of the waiting frames and of the count, and must write neither.
    owner: u32,
}

#[pymethods]
impl Appender {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        descr: Option<&str>,
        frame_shape: Option<Vec<usize>>,
    ) -> Result<Self> {
        let options = options(descr)?;
        let log = run(py, || match frame_shape {
            Some(shape) => Log::open_or_create_with(path, &shape, &options),
            None => Log::open_with(path, &options),
        })?;
        Ok(Self { log: Mutex::new(Some(log)), owner: std::process::id() })
    }

    fn describe<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyAny>, Vec<usize>)> {
        let (dtype, shape) =
            self.with_log(py, |log| Ok((log.dtype().clone(), log.frame_shape().to_vec())))?;
        Ok((arrays::numpy_dtype(py, &dtype)?, shape))
    }

    fn count(&self, py: Python<'_>) -> Result<usize> {
        self.with_log(py, |log| Ok(log.len()))
    }

    fn extend(&self, py: Python<'_>, frames: &Values) -> Result<()> {
        frames.with_view(py, |view| self.with_log(py, |log| log.push_batch(view)))
    }

    fn truncate(&self, py: Python<'_>, len: usize) -> Result<()> {
        self.with_log(py, |log| log.truncate(len))
    }

    fn flush(&self, py: Python<'_>) -> Result<()> {
        self.with_log(py, Log::flush)
    }

    fn sync(&self, py: Python<'_>) -> Result<()> {
        self.with_log(py, Log::sync)
    }

    fn close(&self, py: Python<'_>) -> Result<()> {
        if self.owner != std::process::id() {
            return Ok(());
        }
        run(py, || {
            self.log
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take()
                .map_or(Ok(()), Log::finish)
        })
    }
}

impl Appender {
    /// The lock is taken without the GIL, which its holder may need.
    fn with_log<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Log) -> std::result::Result<T, WriteNpyError> + Send,
    ) -> Result<T> {
        let refusal = |why| Error::new(ErrorKind::NotAppendable, why);
        if self.owner != std::process::id() {
            return Err(refusal("only the process that has opened an appender can use it").into());
        }
        run(py, || match &mut *self.log.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(log) => work(log).map_err(Error::from),
            None => Err(refusal("the appender is closed")),
        })
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        if self.owner != std::process::id() {
            std::mem::forget(self.log.get_mut().map(Option::take));
        }
    }
}
