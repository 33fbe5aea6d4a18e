//! Saying where an error arose, and turning a dependency's panic into an error.

use std::cell::Cell;
use std::error::Error;
use std::fmt::{self, Display};
use std::io;
use std::panic::{self, AssertUnwindSafe};

use ndnpy::{ReadNpyError, ReadNpzError, WriteNpyError, WriteNpzError};

use crate::{Failure, Result, terminal};

/// The file or member in which its cause arose.
#[derive(Debug)]
struct Context {
    place: String,
    cause: Failure,
}

impl Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Passing the formatter on keeps `{:#}`, with which the library's errors add their causes.
        write!(f, "{}: ", self.place).and_then(|()| self.cause.fmt(f))
    }
}

impl Error for Context {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}

pub fn in_context(place: impl Display, cause: impl Into<Failure>) -> Failure {
    Box::new(Context { place: place.to_string(), cause: cause.into() })
}

/// The kind of an error that is a failure of input or output.
pub fn io_kind(error: &(dyn Error + 'static)) -> Option<io::ErrorKind> {
    if let Some(Context { cause, .. }) = error.downcast_ref() {
        io_kind(&**cause)
    } else if let Some(ReadNpyError::Io(error)) = error.downcast_ref() {
        Some(error.kind())
    } else if let Some(ReadNpzError::Io(error)) = error.downcast_ref() {
        Some(error.kind())
    } else if let Some(WriteNpyError::Io(error)) = error.downcast_ref() {
        Some(error.kind())
    } else if let Some(WriteNpzError::Io(error)) = error.downcast_ref() {
        Some(error.kind())
    } else {
        error.downcast_ref().map(io::Error::kind)
    }
}

/// Whether the system has failed, as against a file being damaged.
pub fn is_system_error(error: &(dyn Error + 'static)) -> bool {
    io_kind(error).is_some_and(|kind| kind != io::ErrorKind::InvalidData)
}

/// For a source, which can only fail with an I/O error.
pub fn invalid_data(error: Failure) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, terminal::message(&*error))
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panics that [`catch_panic`] reports from being printed as well.
pub fn silence_caught_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_CATCHING.get() {
            usual(info);
        }
    }));
}

/// The crates that decode other formats may panic on a damaged file.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(format!("the file is damaged, or of a kind that its decoder fails on ({text})").into())
    })
}
