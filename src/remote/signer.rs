//! Getting signed requests out of object_store.
//!
//! It knows each cloud's credentials and signatures, but has no call that only signs. So it is asked
//! to read, through a connector that keeps the request instead of sending it. Redirects, retries and
//! replies are then treated alike for buckets and web servers.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::{ClientConfigKey, ClientOptions, GetOptions, HeaderMap, ObjectStore};
use url::Url;

use super::client::Network;
use super::errors::{invalid, no_credentials};
use crate::error::Result;
use crate::threads::lock;

/// Marks a request as one to keep, and receives it.
#[derive(Clone, Default)]
struct Slot(Arc<Mutex<Option<HttpRequest>>>);

/// The URL and the headers of a GET request. `store` must have been built with a [`Connector`].
pub(super) async fn sign(
    store: &dyn ObjectStore,
    path: &Path,
    range: Option<Range<u64>>,
    if_match: Option<&str>,
) -> Result<(Url, HeaderMap)> {
    let slot = Slot::default();
    let mut options = GetOptions::new().with_range(range).with_if_match(if_match);
    options.extensions.insert(slot.clone());
    let failure = store.get_opts(path, options).await.err();
    let Some(request) = lock(&slot.0).take() else {
        return Err(no_credentials(failure));
    };
    let url = Url::parse(&request.uri().to_string());
    Ok((url.map_err(|_| invalid("the endpoint is not a URL"))?, request.into_parts().0.headers))
}

/// Keeps the requests for objects, and sends those for credentials.
#[derive(Clone)]
pub(super) struct Connector {
    network: Network,
    timeout: Duration,
    /// Whether the service is the cloud machine's own, which speaks plain HTTP.
    is_local: bool,
}

impl Connector {
    pub fn new(network: Network, timeout: Duration) -> Self {
        Self { network, timeout, is_local: false }
    }

    /// Credentials last for many minutes, so a client is not kept.
    fn client(&self) -> reqwest::Result<reqwest::Client> {
        let builder = self.network.client(self.timeout)?;
        if self.is_local {
            // Outside a cloud nothing answers there, which should not take long to find.
            builder.connect_timeout(Duration::from_secs(1)).build()
        } else {
            builder.https_only(true).build()
        }
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let allows_http = options.get_config_value(&ClientConfigKey::AllowHttp);
        let is_local = allows_http.as_deref() == Some("true");
        Ok(HttpClient::new(Self { is_local, ..self.clone() }))
    }
}

#[async_trait]
impl HttpService for Connector {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if let Some(slot) = request.extensions_mut().remove::<Slot>() {
            *lock(&slot.0) = Some(request);
            // object_store does not try again after an error of this kind.
            return Err(HttpError::new_boxed(HttpErrorKind::Unknown, "only signed".into()));
        }
        let client =
            self.client().map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?;
        let mut response = client.call(request).await?;
        if !response.status().is_success() {
            // The body would become part of a message, and may repeat a secret.
            *response.body_mut() = String::new().into();
        }
        Ok(response)
    }
}

/// Leaves out the proxy, whose URL may hold a password.
impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector").finish_non_exhaustive()
    }
}
