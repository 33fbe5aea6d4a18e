//! What a response says about the object. A header that no read depends on is never looked at.

use std::ops::Range;

use http::header::{CONTENT_RANGE, ETAG, LAST_MODIFIED};
use http::{HeaderValue, StatusCode};
use reqwest::Response;

/// What tells one version of an object from another.
pub(super) struct Version {
    pub size: u64,
    etag: Option<HeaderValue>,
    /// It is only compared, so its form does not matter.
    date: Option<HeaderValue>,
}

impl Version {
    pub fn of(response: &Response, size: u64) -> Self {
        let header = |name| response.headers().get(name).cloned();
        Self { size, etag: header(ETAG), date: header(LAST_MODIFIED) }
    }

    /// Replicas may differ in their dates, so these count only where there is no ETag.
    pub fn is_same(&self, other: &Self) -> bool {
        self.size == other.size
            && self.etag == other.etag
            && (self.etag.is_some() || self.date == other.date)
    }

    /// Equal for two that [are the same](Self::is_same).
    pub fn to_text(&self) -> String {
        let name = self.etag.as_ref().or(self.date.as_ref()).map_or(&[][..], HeaderValue::as_bytes);
        format!("{} {}", self.size, name.escape_ascii())
    }

    /// The value for `If-Match`, in which a weak ETag never matches.
    pub fn strong_etag(&self) -> Option<&str> {
        self.etag.as_ref()?.to_str().ok().filter(|etag| !etag.starts_with("W/"))
    }
}

/// Which bytes of the object a response has.
pub(super) enum Content {
    /// All of them. A chunked body does not state its size.
    Whole {
        size: Option<u64>,
    },
    /// At least one.
    Part {
        range: Range<u64>,
        size: u64,
    },
    /// The object has no such range, or the server does not say which one it sends.
    NoRange,
    /// The object is no longer the version that was asked for.
    Changed,
    Refusal,
}

impl Content {
    pub fn of(response: &Response) -> Self {
        match response.status() {
            StatusCode::OK => Self::Whole { size: response.content_length() },
            StatusCode::PARTIAL_CONTENT => Self::part(response).unwrap_or(Self::NoRange),
            StatusCode::RANGE_NOT_SATISFIABLE => Self::NoRange,
            StatusCode::PRECONDITION_FAILED => Self::Changed,
            _ => Self::Refusal,
        }
    }

    /// Parses `bytes 0-99/1000`.
    fn part(response: &Response) -> Option<Self> {
        let text = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
        let (unit, numbers) = text.split_once(' ')?;
        let (range, size) = numbers.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let (first, last, size) = (number(first)?, number(last)?, number(size)?);
        let is_valid = unit.eq_ignore_ascii_case("bytes") && first <= last && last < size;
        is_valid.then(|| Self::Part { range: first..last + 1, size })
    }
}

/// Azure answers for a folder as it does for an empty file.
pub(super) fn is_folder(response: &Response) -> bool {
    response.headers().get("x-ms-resource-type").is_some_and(|kind| kind != "file")
}
