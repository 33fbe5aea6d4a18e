//! Errors that name the cause and keep secrets. Those of reqwest and object_store print the URL with
//! its query, and a server's answer may repeat it. So they are read here and never passed on.

use std::error::Error as StdError;
use std::io::ErrorKind;
use std::time::Duration;

use reqwest::Response;

use crate::error::{Error, error, shorten};

pub(super) fn replaced() -> Error {
    error!(Io, "the object was changed or replaced after it was opened; open it again")
}

pub(super) fn invalid(message: &str) -> Error {
    error!(Io, "{message}").with_io_kind(ErrorKind::InvalidInput)
}

pub(super) fn no_ranges() -> Error {
    error!(Io, "the server does not serve ranges; download the file, and open that")
        .with_io_kind(ErrorKind::Unsupported)
}

pub(super) fn wrong_range() -> Error {
    error!(Io, "the server sent other bytes than were asked for")
}

pub(super) fn cut_short() -> Error {
    error!(Io, "the connection ended before all bytes had come")
        .with_io_kind(ErrorKind::ConnectionAborted)
}

pub(super) fn bad_settings(error: &(dyn StdError + 'static)) -> Error {
    invalid(&format!("the settings do not allow a request: {}", root_cause(error)))
}

/// Whatever a service for credentials answers, it says nothing of whether the object exists.
pub(super) fn no_credentials(error: Option<object_store::Error>) -> Error {
    let cause = error.map_or(String::new(), |error| root_cause(&error));
    error!(Io, "cannot get credentials: {}", cause.trim_end_matches([':', ' ']))
        .with_io_kind(ErrorKind::PermissionDenied)
}

pub(super) fn transport(error: &reqwest::Error) -> Error {
    let (what, kind) = if error.is_timeout() {
        ("no answer came in time", ErrorKind::TimedOut)
    } else if error.is_connect() {
        ("cannot connect to the server", ErrorKind::NotConnected)
    } else {
        ("the connection failed", ErrorKind::ConnectionAborted)
    };
    error!(Io, "{what}: {}", root_cause(error)).with_io_kind(kind)
}

pub(super) async fn refusal(response: Response) -> Error {
    let status = response.status().as_u16();
    let (meaning, kind) = match status {
        301 => ("the object is elsewhere; check the bucket's region", ErrorKind::Other),
        401 | 403 => (
            "access was refused; check the credentials, or whether the URL has expired",
            ErrorKind::PermissionDenied,
        ),
        404 => ("there is no such object", ErrorKind::NotFound),
        429 => ("there were too many requests", ErrorKind::Other),
        _ => ("the request failed", ErrorKind::Other),
    };
    let code = error_code(response).await.map_or(String::new(), |code| format!(" ({code})"));
    error!(Io, "the server answered {status}{code}: {meaning}").with_io_kind(kind)
}

pub(super) fn wait_too_long(refusal: &Error, told: Duration, most: Duration) -> Error {
    let (refusal, told, most) = (refusal.message(), told.as_secs(), most.as_secs());
    error!(Io, "{refusal}; it asks for a wait of {told} seconds, and the limit is {most}")
}

/// The stores name the cause in one word, such as `ExpiredToken`, near the start of the body.
async fn error_code(mut response: Response) -> Option<String> {
    let mut body = Vec::new();
    while body.len() < 4096
        && let Ok(Some(bytes)) = response.chunk().await
    {
        body.extend_from_slice(&bytes);
    }
    let body = String::from_utf8_lossy(&body);
    let code = body.split_once("<Code>")?.1.split_once("</Code>")?.0;
    code.chars().all(char::is_alphabetic).then(|| shorten(code))
}

/// The words of the innermost error, without any that could be part of a URL.
fn root_cause(mut error: &(dyn StdError + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    let text = error.to_string();
    let words = text.split(' ').filter(|word| !word.contains("://") && !word.contains('?'));
    shorten(words.collect::<Vec<_>>().join(" "))
}
