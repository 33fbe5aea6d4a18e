//! Following redirects without giving secrets away.
//!
//! reqwest removes only the few headers that it knows to be secret, restores them on the next hop,
//! and puts the query in `Referer`. So its own following is turned off.

use http::HeaderMap;
use http::header::{IF_MATCH, LOCATION, RANGE};
use reqwest::{Client, Response};
use url::Url;

use super::retry::Failure;
use crate::error::{Result, error};

const MAX_REDIRECTS: usize = 10;

/// Sends a GET request, and returns the first response that is not a redirect.
pub(super) async fn get(
    client: &Client,
    mut url: Url,
    mut headers: HeaderMap,
) -> Result<Response, Failure> {
    for _ in 0..=MAX_REDIRECTS {
        let response = client.get(url.clone()).headers(headers.clone()).send().await?;
        let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
        let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else {
            return Ok(response);
        };
        let next = target(&url, location.as_bytes())?;
        // What is dropped stays dropped, since the other origin chooses where the next hop goes.
        if next.origin() != url.origin() {
            let kept = headers.iter().filter(|(name, _)| [RANGE, IF_MATCH].contains(name));
            headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        url = next;
    }
    Err(error!(Io, "the server redirected more than {MAX_REDIRECTS} times").into())
}

fn target(from: &Url, location: &[u8]) -> Result<Url> {
    let url = str::from_utf8(location).ok().and_then(|location| from.join(location).ok());
    match url {
        Some(url) if url.scheme() == "https" => Ok(url),
        Some(url) if url.scheme() == "http" && from.scheme() == "http" => Ok(url),
        Some(url) if url.scheme() == "http" => {
            Err(error!(Io, "the server redirected from https to http, which is not secure"))
        }
        _ => Err(error!(Io, "the server redirected to something that is not a web address")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn https_never_leads_to_http() {
        let secure = Url::parse("https://a.invalid/x?secret").unwrap();
        for location in ["http://a.invalid/x", "HTTP://b.invalid", " http:b.invalid", "file:///x"] {
            assert!(target(&secure, location.as_bytes()).is_err(), "{location}");
        }
        assert_eq!(target(&secure, b"//b.invalid/y").unwrap().as_str(), "https://b.invalid/y");
    }
}
