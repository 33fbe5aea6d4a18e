//! Making HTTP clients.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy};

/// Stops a server that sends just enough never to be silent.
const MAX_REQUEST_TIME: Duration = Duration::from_secs(3600);

/// What a cloud's own variables say about the way to it. reqwest reads `HTTPS_PROXY` and its like.
#[derive(Clone, Default)]
pub(super) struct Network {
    proxy_url: Option<String>,
    proxy_certificate: Option<String>,
    proxy_excludes: Option<String>,
    accepts_any_certificate: bool,
    pub forbids_http: bool,
}

impl Network {
    /// `prefix` is such as `AWS`.
    pub fn from_environment(prefix: &str) -> Self {
        let variable = |name: &str| std::env::var(format!("{prefix}_{name}")).ok();
        let switch = |name: &str| {
            let value = variable(name)?.to_ascii_lowercase();
            Some(matches!(&*value, "1" | "true" | "on" | "yes" | "y"))
        };
        Self {
            proxy_url: variable("PROXY_URL"),
            proxy_certificate: variable("PROXY_CA_CERTIFICATE"),
            proxy_excludes: variable("PROXY_EXCLUDES"),
            accepts_any_certificate: switch("ALLOW_INVALID_CERTIFICATES") == Some(true),
            forbids_http: switch("ALLOW_HTTP") == Some(false),
        }
    }

    /// A client that follows no redirect, and fails after `silence` without a byte.
    pub fn client(&self, silence: Duration) -> reqwest::Result<ClientBuilder> {
        let silence = silence.min(MAX_REQUEST_TIME);
        let mut builder = Client::builder()
            .user_agent(concat!("ndnpy/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(silence)
            .read_timeout(silence)
            .timeout(MAX_REQUEST_TIME)
            // HTTP/2 would put all ranges on one connection, which seldom fills a link.
            .http1_only()
            // Ranges count stored bytes, and another crate may have turned these features on.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .tls_danger_accept_invalid_certs(self.accepts_any_certificate);
        if let Some(url) = &self.proxy_url {
            let excluded = self.proxy_excludes.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
            if let Some(pem) = &self.proxy_certificate {
                builder = builder.tls_certs_merge([Certificate::from_pem(pem.as_bytes())?]);
            }
        }
        Ok(builder)
    }
}
