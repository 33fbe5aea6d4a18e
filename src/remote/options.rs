//! How to reach a server, and whom to ask as.

use std::time::Duration;
use std::{fmt, io};

use super::RemoteFile;

/// Settings for opening remote files. Each takes the place of what the environment says.
///
/// Files that are open at the same time with equal options, in one bucket or on one server, share
/// their connections and their limit on requests.
///
/// ```no_run
/// use std::time::Duration;
///
/// use ndnpy::remote::Options;
///
/// let own_store = Options::new()
///     .endpoint("http://localhost:9000")
///     .credentials("key id", "secret key")
///     .timeout(Duration::from_secs(5))
///     .retries(2)
///     .max_requests(16);
/// let images = own_store.open("s3://bucket/images.npy")?;
///
/// let public = Options::new().region("eu-west-1").anonymous(true);
/// let labels = public.open("s3://other/labels.npy")?;
///
/// let web = Options::new().token("bearer token").header("x-project", "vision");
/// let masks = web.open("https://example.com/masks.npy")?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(super) endpoint: Option<String>,
    pub(super) region: Option<String>,
    pub(super) credentials: Option<(String, String)>,
    pub(super) token: Option<String>,
    pub(super) is_anonymous: bool,
    pub(super) headers: Vec<(String, String)>,
    pub(super) timeout: Duration,
    pub(super) retries: usize,
    pub(super) max_requests: usize,
}

impl Options {
    /// The settings of [`open`](super::open).
    pub fn new() -> Self {
        Self {
            endpoint: None,
            region: None,
            credentials: None,
            token: None,
            is_anonymous: false,
            headers: Vec::new(),
            timeout: Duration::from_secs(30),
            retries: 5,
            max_requests: 64,
        }
    }

    /// Sets the address of the service that holds a bucket, such as `http://localhost:9000`.
    pub fn endpoint(self, url: &str) -> Self {
        Self { endpoint: Some(url.to_owned()), ..self }
    }

    /// Sets the region of an S3 bucket.
    pub fn region(self, region: &str) -> Self {
        Self { region: Some(region.to_owned()), ..self }
    }

    /// Sets the key's ID and its secret for S3, or the account and its key for Azure. Google's store
    /// takes a [`token`](Self::token) instead.
    pub fn credentials(self, id: &str, secret: &str) -> Self {
        Self { credentials: Some((id.to_owned(), secret.to_owned())), ..self }
    }

    /// Sets the session token that goes with S3's credentials, or the bearer token for any other URL.
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// Reads a public bucket: no credentials are looked for or sent.
    pub fn anonymous(self, is_anonymous: bool) -> Self {
        Self { is_anonymous, ..self }
    }

    /// Adds a header to each request. Like credentials, it does not follow a redirect to another
    /// scheme, host or port.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets how long a server may be silent before the request fails. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how often a request is tried again after a transient failure. The default is 5, with waits
    /// that grow from 0.1 seconds. A server's `Retry-After` is obeyed up to 60 seconds, and a longer
    /// one is an error.
    pub fn retries(self, retries: usize) -> Self {
        Self { retries, ..self }
    }

    /// Sets the most requests that are under way at once. The default is 64.
    pub fn max_requests(self, requests: usize) -> Self {
        Self { max_requests: requests.clamp(1, 1 << 16), ..self }
    }

    /// Opens a file with these settings.
    ///
    /// # Errors
    ///
    /// As [`open`](super::open), and if the settings do not suit the URL.
    pub fn open(&self, url: &str) -> io::Result<RemoteFile> {
        RemoteFile::open(url, self)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out all that may be secret.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Options");
        out.field("timeout", &self.timeout).field("retries", &self.retries);
        out.field("max_requests", &self.max_requests).finish_non_exhaustive()
    }
}
