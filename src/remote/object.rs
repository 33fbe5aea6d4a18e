//! Fetching the bytes of one object.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::{IF_MATCH, RANGE};
use http::{HeaderMap, HeaderValue};
use object_store::path::Path;
use reqwest::Response;
use url::{Position, Url};

use super::connection::Connection;
use super::errors::{cut_short, invalid, no_ranges, replaced, wrong_range};
use super::per_process::PerProcess;
use super::reply::{Content, Version, is_folder};
use super::retry::{Failure, Retries};
use super::{Options, redirect, signer};
use crate::error::{Result, error};

/// The request that opens a file brings this much, which holds any usual header.
const HEAD: u64 = 4 << 10;
/// The clouds allow 1,024 characters.
const MAX_KEY_LEN: usize = 4096;

pub(super) struct Object {
    url: Url,
    /// The name in a bucket. It is empty for a web server.
    key: Path,
    options: Options,
    connection: PerProcess<OnceLock<Arc<Connection>>>,
}

impl Object {
    /// `url` is what `text` parses to.
    pub fn new(text: &str, url: &Url, options: &Options) -> Result<Self> {
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("a name or password goes into the options, and not into the URL"));
        }
        let key = match url.scheme() {
            "http" | "https" => Path::default(),
            "s3" | "gs" | "az" => key(text, url)?,
            _ => return Err(invalid("the URL must start with http, https, s3, gs or az")),
        };
        Ok(Self { url: url.clone(), key, options: options.clone(), connection: PerProcess::new() })
    }

    fn connection(&self) -> Result<&Connection> {
        let own = self.connection.get();
        if let Some(connection) = own.get() {
            return Ok(connection);
        }
        let connection = Connection::to(&self.url[..Position::BeforePath], &self.options)?;
        Ok(own.get_or_init(|| connection))
    }

    /// Finds the current version, and its first bytes.
    pub async fn fetch_head(&self) -> Result<(Version, Bytes)> {
        let _permit = self.connection()?.permits.acquire().await;
        let mut retries = Retries::new(self.options.retries);
        loop {
            match self.try_head().await {
                Ok(found) => return Ok(found),
                Err(failure) => retries.wait_after(failure).await?,
            }
        }
    }

    async fn try_head(&self) -> Result<(Version, Bytes), Failure> {
        let mut response = self.get(Some(0..HEAD), None).await?;
        // An empty file has no range, and a server need not cut one from a file this short.
        if let Content::NoRange = Content::of(&response) {
            response = self.get(None, None).await?;
        }
        let (len, size) = match Content::of(&response) {
            Content::Whole { size: Some(size) } if size > HEAD => return Err(no_ranges().into()),
            Content::Whole { size } => (size, size),
            Content::Part { range, size } if range.start == 0 && range.end <= HEAD => {
                (Some(range.end), Some(size))
            }
            Content::Part { .. } | Content::NoRange => return Err(wrong_range().into()),
            Content::Changed | Content::Refusal => return Err(Failure::of_refusal(response).await),
        };
        if is_folder(&response) {
            let error = error!(Io, "there is no such object, only a folder of that name");
            return Err(error.with_io_kind(ErrorKind::NotFound).into());
        }
        let mut head = Vec::new();
        while let Some(bytes) = response.chunk().await? {
            head.extend_from_slice(&bytes);
            if head.len() as u64 > len.unwrap_or(HEAD) {
                return Err(if len.is_some() { wrong_range() } else { no_ranges() }.into());
            }
        }
        if len.is_some_and(|len| len != head.len() as u64) {
            return Err(Failure::transient(cut_short()));
        }
        Ok((Version::of(&response, size.unwrap_or(head.len() as u64)), head.into()))
    }

    /// Hands the bytes of `range` to `deliver` as they come. After a failure it asks for the rest.
    pub async fn fetch(
        &self,
        version: &Version,
        mut range: Range<u64>,
        deliver: impl Fn(Bytes),
    ) -> Result<()> {
        let _permit = self.connection()?.permits.acquire().await;
        let mut retries = Retries::new(self.options.retries);
        // A server may also send less than was asked for, and say so.
        while !range.is_empty() {
            if let Err(failure) = self.try_range(version, &mut range, &deliver).await {
                retries.wait_after(failure).await?;
            }
        }
        Ok(())
    }

    /// Moves the start of `wanted` past what is delivered, which on success is at least a byte.
    async fn try_range(
        &self,
        version: &Version,
        wanted: &mut Range<u64>,
        deliver: &impl Fn(Bytes),
    ) -> Result<(), Failure> {
        let mut response = self.get(Some(wanted.clone()), version.strong_etag()).await?;
        let (sent, size, if_unwanted): (_, _, fn() -> _) = match Content::of(&response) {
            Content::Whole { size } => (0..version.size, size.unwrap_or(version.size), no_ranges),
            Content::Part { range, size } => (range, size, wrong_range),
            Content::NoRange if response.status().is_success() => return Err(wrong_range().into()),
            Content::NoRange | Content::Changed => return Err(replaced().into()),
            Content::Refusal => return Err(Failure::of_refusal(response).await),
        };
        // `If-Match` is not enough: it needs a strong ETag, and some servers ignore it.
        if !version.is_same(&Version::of(&response, size)) {
            return Err(replaced().into());
        }
        if sent.start != wanted.start || sent.end > wanted.end {
            return Err(if_unwanted().into());
        }
        while let Some(bytes) = response.chunk().await? {
            if bytes.len() as u64 > sent.end - wanted.start {
                return Err(wrong_range().into());
            }
            wanted.start += bytes.len() as u64;
            deliver(bytes);
        }
        if wanted.start == sent.end { Ok(()) } else { Err(Failure::transient(cut_short())) }
    }

    /// Each try is signed anew, since a signature expires.
    async fn get(
        &self,
        range: Option<Range<u64>>,
        if_match: Option<&str>,
    ) -> Result<Response, Failure> {
        let connection = self.connection()?;
        let (url, own_headers) = match &connection.store {
            Some(store) => signer::sign(&**store, &self.key, range, if_match).await?,
            None => (self.url.clone(), web_headers(range, if_match)),
        };
        let mut headers = connection.headers.clone();
        headers.extend(own_headers);
        redirect::get(&connection.client, url, headers).await
    }
}

fn web_headers(range: Option<Range<u64>>, if_match: Option<&str>) -> HeaderMap {
    let range = range.map(|range| format!("bytes={}-{}", range.start, range.end - 1));
    let headers = [(RANGE, range.as_deref()), (IF_MATCH, if_match)].into_iter();
    headers.filter_map(|(name, text)| Some((name, HeaderValue::from_str(text?).ok()?))).collect()
}

/// As in the clouds' own tools, a key is taken as it is written, `%`, `#` and `?` included. One that
/// object_store would tidy up is refused, since that would name another object.
fn key(text: &str, url: &Url) -> Result<Path> {
    let after_scheme = text.split_once("://").map_or("", |(_, rest)| rest);
    let (bucket, key) = after_scheme.split_once('/').unwrap_or_default();
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte);
    let is_bucket =
        url.host_str() == Some(bucket) && bucket.bytes().all(is_name) && !bucket.starts_with('.');
    if !is_bucket || !(1..=MAX_KEY_LEN).contains(&key.len()) {
        return Err(invalid("the URL names no valid object"));
    }
    Path::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
        invalid(
            "the URL names no valid object: a key cannot have a control character, or a part \
             between slashes that is empty, `.` or `..`",
        )
    })
}
