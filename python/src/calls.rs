//! Running the crate without the GIL, and turning its errors into exceptions.

use std::cell::RefCell;
use std::error::Error as _;
use std::io;

use ndnpy::{Error, ReadNpyError, ReadNpzError, WriteNpyError, WriteNpzError};
use pyo3::prelude::*;

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    Library(Error),
    Python(PyErr),
}

thread_local! {
    /// What a signal handler or a file object has raised during the current call. The crate only
    /// learns that it must stop.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` while other threads of Python go on, and stops it if a signal handler raises.
pub fn run<T: Send, E: Into<Error> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T> {
    let should_stop = || call_back(|_| Ok(())).is_err();
    let outcome = py.detach(|| ndnpy::interruptible(should_stop, work));
    match RAISED.take() {
        Some(exception) => Err(Failure::Python(exception)),
        None => outcome.map_err(|error| Failure::Library(error.into())),
    }
}

/// Calls into Python from within [`run`], which raises any exception when it returns.
pub fn call_back<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    if RAISED.with_borrow(Option::is_none) {
        match Python::attach(|py| py.check_signals().and_then(|()| work(py))) {
            Ok(value) => return Ok(value),
            Err(exception) => RAISED.set(Some(exception)),
        }
    }
    Err(io::Error::other("Python has raised an exception"))
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(exception) => exception,
            Failure::Library(error) => Python::attach(|py| {
                exception_for(py, &error).map_or_else(|own| own, Self::from_value)
            }),
        }
    }
}

fn exception_for<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let facts = (
        format!("{:?}", error.kind()),
        error.message(),
        causes.map(ToString::to_string).collect::<Vec<_>>(),
        error.hint().map(|hint| format!("{hint:?}")),
        (error.path().map(|path| path.as_os_str()), error.member()),
        error.io_error().and_then(io::Error::raw_os_error),
        format!("{:?}", io::Error::from(error.clone()).kind()),
    );
    py.import("ndnpy._errors")?.call_method1("exception_for", facts)
}

impl From<PyErr> for Failure {
    fn from(exception: PyErr) -> Self {
        Self::Python(exception)
    }
}

macro_rules! from_library {
    ($($type:ty),*) => {$(
        impl From<$type> for Failure {
            fn from(error: $type) -> Self {
                Self::Library(error.into())
            }
        }
    )*};
}
from_library!(Error, ReadNpyError, ReadNpzError, WriteNpyError, WriteNpzError);
