//! Saying where an error arose, and turning a dependency's panic into an error.

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Error, Result, anyhow};
use ndnpy::ErrorKind;

use crate::terminal;

pub fn in_context(place: impl Display, cause: impl Into<Error>) -> Error {
    cause.into().context(place.to_string())
}

/// The kind of an error that is a failure of input or output.
pub fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    error.chain().find_map(|cause| match ndnpy::Error::within(cause) {
        Some(own) if own.kind() == ErrorKind::Io => Some(io::Error::from(own.clone()).kind()),
        Some(_) => None,
        None => bare_io_error(cause).map(io::Error::kind),
    })
}

/// The `Io` variants pass for the error that they hold, and so hide it from the chain.
fn bare_io_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a io::Error> {
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(ndnpy::ReadNpyError::Io(error)), ..)
        | (_, Some(ndnpy::ReadNpzError::Io(error)), ..)
        | (_, _, Some(ndnpy::WriteNpyError::Io(error)), _)
        | (.., Some(ndnpy::WriteNpzError::Io(error))) => Some(error),
        _ => error.downcast_ref(),
    }
}

/// The cause of an error from the library.
pub fn kind_of(error: &Error) -> Option<ErrorKind> {
    error.chain().find_map(ndnpy::Error::within).map(ndnpy::Error::kind)
}

/// Whether the system has failed, as against a file being damaged.
pub fn is_system_error(error: &Error) -> bool {
    io_kind(error).is_some_and(|kind| kind != io::ErrorKind::InvalidData)
}

/// The error of another format's decoder, for the library to pass on.
pub fn for_library(error: Error) -> ndnpy::Error {
    let kind = if is_system_error(&error) { ErrorKind::Io } else { ErrorKind::Value };
    ndnpy::Error::new(kind, terminal::message(&error))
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
        Err(anyhow!("the file is damaged, or of a kind that its decoder fails on ({text})"))
    })
}
