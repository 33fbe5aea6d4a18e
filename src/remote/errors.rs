//! Errors that name the cause and keep secrets. Those of object_store print the URL with its query,
//! and the server's answer, which may repeat it. So they are read here and never passed on.

use std::error::Error as StdError;
use std::io::ErrorKind;

use object_store::client::{HttpError, HttpErrorKind};

use crate::error::{Error, error, shorten};

pub(super) fn replaced() -> Error {
    error!(Io, "the object was changed or replaced after it was opened; open it again")
}

pub(super) fn invalid(message: &str) -> Error {
    error!(Io, "{message}").with_io_kind(ErrorKind::InvalidInput)
}

/// The server's status, and what it said.
fn answer(error: &object_store::Error) -> Option<(u16, String)> {
    let text = chain(error).last()?.to_string();
    let (status, body) =
        text.strip_prefix("Server returned non-2xx status code: ")?.split_at_checked(3)?;
    Some((status.parse().ok()?, body.to_owned()))
}

/// Whether a request for the whole object might succeed where that for a range failed.
pub(super) fn is_about_range(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotSupported { .. })
        || chain(error).any(|cause| cause.to_string().starts_with("Received non-partial response"))
        || answer(error).is_some_and(|(status, _)| status == 416)
}

pub(super) fn no_ranges() -> Error {
    error!(Io, "the server does not serve ranges; download the file, and open that")
        .with_io_kind(ErrorKind::Unsupported)
}

pub(super) fn explain(error: &object_store::Error) -> Error {
    if let Some((status, body)) = answer(error) {
        let (meaning, kind) = match status {
            401 | 403 => (
                "access was refused; check the credentials, or whether the URL has expired",
                ErrorKind::PermissionDenied,
            ),
            404 => ("there is no such object", ErrorKind::NotFound),
            412 | 416 => return replaced(),
            _ => ("the request failed", ErrorKind::Other),
        };
        // The stores name the cause in one word, such as `ExpiredToken`.
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
        let code = code.map(|(code, _)| code).filter(|code| code.chars().all(char::is_alphabetic));
        let code = code.map_or(String::new(), |code| format!(" ({})", shorten(code)));
        return error!(Io, "the server answered {status}{code}: {meaning}").with_io_kind(kind);
    }
    if is_about_range(error) {
        return no_ranges();
    }
    let root = chain(error).last().map_or(String::new(), ToString::to_string);
    let words = root.split(' ').filter(|word| !word.contains("://") && !word.contains('?'));
    let cause = shorten(words.collect::<Vec<_>>().join(" "));
    let (what, kind) = match chain(error)
        .find_map(|cause| cause.downcast_ref())
        .map(HttpError::kind)
    {
        Some(HttpErrorKind::Timeout) => ("no answer came in time", ErrorKind::TimedOut),
        Some(HttpErrorKind::Connect) => ("cannot connect to the server", ErrorKind::NotConnected),
        Some(_) => ("the connection failed", ErrorKind::ConnectionAborted),
        None => ("the request failed", ErrorKind::Other),
    };
    error!(Io, "{what}: {cause}").with_io_kind(kind)
}

fn chain(error: &object_store::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&error| error.source())
}
